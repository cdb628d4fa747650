"""Losses that compare each prediction with its own target."""

import math

import torch.nn.functional as F
from torch import Tensor, nn

from wbm.errors import require
from wbm.replay import replayable

REGRESSION = ("field", "series", "table")


def as_points(prediction: Tensor, target: Tensor) -> tuple[Tensor, Tensor]:
    """Flatten two ``(batch, ...)`` tensors to ``(batch, entries)``, refusing to broadcast."""
    require(
        prediction.shape == target.shape and prediction.ndim > 0 and prediction.numel() > 0,
        "prediction and target must have one non-empty shape (batch, ...), "
        f"got {tuple(prediction.shape)} and {tuple(target.shape)}",
    )
    return prediction.reshape(len(target), -1), target.reshape(len(target), -1)


def scale(loss: Tensor, target: Tensor, relative: bool) -> Tensor:
    """With ``relative``, divide a batch's loss by its mean squared target, unless that is zero."""
    if not relative:
        return loss
    power = target.detach().square().mean()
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
    """``r^2 / 2`` for residuals up to ``delta``, and ``delta (|r| - delta / 2)`` beyond."""

    def __init__(self, delta: float = 1.0, relative: bool = False) -> None:
        super().__init__(relative)
        require(0 < delta < math.inf, f"Huber's delta must be positive, got {delta}")
        self.delta = delta

    def per_sample(self, prediction: Tensor, target: Tensor) -> Tensor:
        points = as_points(prediction, target)
        return F.huber_loss(*points, reduction="none", delta=self.delta).mean(1)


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
