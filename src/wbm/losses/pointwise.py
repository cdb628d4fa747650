"""Losses that compare each prediction with its own target."""

import math
from typing import Literal

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from wbm.errors import require
from wbm.replay import replayable

REGRESSION = ("field", "series", "table")


def as_points(prediction: Tensor, target: Tensor) -> tuple[Tensor, Tensor]:
    """Two ``(batch, ...)`` tensors as ``(batch, entries)``, refusing to broadcast.

    Both get one type, of float32 at least, since the squares of residuals overflow float16.
    """
    require(
        prediction.shape == target.shape and prediction.ndim > 0 and prediction.numel() > 0,
        "prediction and target must have one non-empty shape (batch, ...), "
        f"got {tuple(prediction.shape)} and {tuple(target.shape)}",
    )
    wide = torch.promote_types(torch.result_type(prediction, target), torch.float32)
    return prediction.reshape(len(target), -1).to(wide), target.reshape(len(target), -1).to(wide)


def scale(loss: Tensor, target: Tensor, relative: bool) -> Tensor:
    """With ``relative``, divide a batch's loss by its mean squared target, unless that is zero."""
    if not relative:
        return loss
    # The square of 256 overflows float16, and integers have no mean.
    power = target.detach().to(torch.promote_types(target.dtype, torch.float32)).square().mean()
    return loss / power.masked_fill(power == 0, 1)


class PointwiseLoss(nn.Module):
    """The mean of ``per_sample`` over a batch."""

    kinds: tuple[str, ...] = REGRESSION

    def __init__(self, relative: bool = False) -> None:
        super().__init__()
        self.relative = relative

    def per_sample(self, prediction: Tensor, target: Tensor) -> Tensor:
        """The loss of each sample, of shape ``(batch,)``, without relative scaling."""
        raise NotImplementedError

    def forward(self, prediction: Tensor, target: Tensor) -> Tensor:
        return scale(self.per_sample(prediction, target).mean(), target, self.relative)


@replayable
class MSELoss(PointwiseLoss):
    """``mean (f - y)^2``."""

    def per_sample(self, prediction: Tensor, target: Tensor) -> Tensor:
        return F.mse_loss(*as_points(prediction, target), reduction="none").mean(1)


@replayable
class L1Loss(PointwiseLoss):
    """``mean |f - y|``."""

    def per_sample(self, prediction: Tensor, target: Tensor) -> Tensor:
        return F.l1_loss(*as_points(prediction, target), reduction="none").mean(1)


@replayable
class HuberLoss(PointwiseLoss):
    """``r^2 / 2`` for residuals up to ``delta``, and ``delta (|r| - delta / 2)`` beyond.

    With ``delta="auto"``, it is twice the batch's median absolute residual. For Gaussian residuals
    that is Huber's 1.345 standard deviations.
    """

    def __init__(self, delta: float | Literal["auto"] = 1.0, relative: bool = False) -> None:
        super().__init__(relative)
        require(
            delta == "auto" or (not isinstance(delta, str) and 0 < delta < math.inf),
            f"Huber's delta must be positive or auto, got {delta}",
        )
        self.delta = delta

    def per_sample(self, prediction: Tensor, target: Tensor) -> Tensor:
        points, targets = as_points(prediction, target)
        if self.delta != "auto":
            return F.huber_loss(points, targets, reduction="none", delta=self.delta).mean(1)
        sizes = (points - targets).abs()
        # Zeros are left out, or half a batch that fits exactly would end the training.
        positive = sizes.detach().where(sizes > 0, math.nan).flatten().sort().values
        middle = ((sizes > 0).sum() - 1).clamp(min=0) // 2  # `nanmedian` would wait for a GPU
        core = sizes.minimum(2 * positive.gather(0, middle[None]).nan_to_num(0))
        return (core * (sizes - core / 2)).mean(1)


@replayable
class CrossEntropyLoss(PointwiseLoss):
    """Logits against class probabilities, both ``(batch, classes)``."""

    kinds = ("image",)

    def __init__(self, smoothing: float = 0.0) -> None:
        super().__init__()
        require(0 <= smoothing < 1, f"label smoothing must be in [0, 1), got {smoothing}")
        self.smoothing = smoothing

    def per_sample(self, prediction: Tensor, target: Tensor) -> Tensor:
        points = as_points(prediction, target)
        return F.cross_entropy(*points, reduction="none", label_smoothing=self.smoothing)
