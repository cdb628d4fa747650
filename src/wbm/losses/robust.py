"""Robust WBM: matching as inference. It is this project's method, not the paper's."""

import math
from collections.abc import Iterator
from dataclasses import is_dataclass
from functools import cache, partial
from typing import Any, Literal, NamedTuple

import numpy as np
import torch
from torch import Tensor, nn

from wbm.errors import require
from wbm.losses.evidence.batch import TINY, spread_rows
from wbm.losses.evidence.model import NoiseModel, Options, Reading
from wbm.losses.evidence.pairing import CUTOFF
from wbm.losses.pointwise import REGRESSION, as_points
from wbm.replay import on_host, replayable

MOST_ENTRIES = 256  # of each sample that the model of the noise looks at, which bounds its cost


class Diagnosis(NamedTuple):
    """What the loss makes of a batch. Each tensor has one entry per target."""

    owner: Tensor  # the sample that the target was given to
    distance: Tensor  # from that sample's prediction, in typical distances
    repaired: Tensor  # the owner is another sample
    outlying: Tensor  # the distance is past the cutoff
    probability: Tensor  # that the target is junk or another sample's


@replayable
class RobustWBMLoss(nn.Module):
    """A loss that learns which targets are wrong, and re-pairs or discounts them.

    Takes tensors of any shape ``(batch, ...)``. It starts as L1, and fits a model of the noise as
    it trains: a target is its sample's, another sample's, or junk. Use one instance for one
    training. It learns only in training mode with gradients enabled, and its ``state_dict`` holds
    all that it has learned. ``docs/robust-wbm.md`` explains the method.

    Args:
        cutoff: In typical distances. A target farther than this from a prediction is outlying, and
            says little about whose it is.
        anchored: False, for the ablation, matches freely, as WBM does.
        squared: True, for the ablation, charges WBM's squared error.
        discount: False, for the ablation, gives every target its full weight.
        gain: In training, scale the loss up to twelvefold as the error falls. That helps Adam. For
            SGD at a constant rate, pass False.
        reduction: With ``"none"``, the loss of each entry of each target, in the targets' shape.
        patience: Calls after which the weight of junk starts to fall, except in large fields and
            series, or where about half of the targets are junk throughout. By default it is 250 to
            2,500, and longer the more slowly the model learns.

    Example:
        >>> prediction = torch.linspace(0, 1, 32).requires_grad_()
        >>> target = prediction.detach() + 0.01 * torch.arange(32).cos()
        >>> target[5] = 100.0
        >>> loss = RobustWBMLoss()
        >>> loss(prediction, target).backward()
        >>> loss.diagnose(prediction, target).outlying.nonzero()
        tensor([[5]])
    """

    kinds = REGRESSION
    smallest_batch = 2

    def __init__(
        self,
        cutoff: float = CUTOFF,
        anchored: bool = True,
        squared: bool = False,
        discount: bool = True,
        gain: bool = True,
        reduction: Literal["mean", "sum", "none"] = "mean",
        patience: int | None = None,
    ) -> None:
        super().__init__()
        require(1 <= cutoff <= 1e6, f"the cutoff must be from 1 to 1e6, got {cutoff}")
        require(
            reduction in ("mean", "sum", "none"),
            f"reduction must be mean, sum or none, got {reduction!r}",
        )
        require(
            patience is None or patience >= 0,
            f"the patience must be zero or more steps, got {patience}",
        )
        self.cutoff, self.anchored, self.squared = cutoff, anchored, squared
        self.patience = patience
        self.discount, self.gain, self.reduction = discount, gain, reduction
        # Not in buffers: DistributedDataParallel would overwrite them, and `.half()` round them.
        self.noise = NoiseModel()

    def forward(
        self,
        prediction: Tensor,
        target: Tensor,
        weight: Tensor | None = None,
        mask: Tensor | None = None,
    ) -> Tensor:
        """The loss of a batch. A weight and a mask go with their target when it is re-paired.

        Args:
            weight: One for each target, zero or more. The mean is then a weighted one.
            mask: True where an entry of the target is known. The others may hold anything, NaN too.
        """
        points, targets = as_points(prediction, target)
        counts = _counts(target, weight, mask)
        learn = self.training and torch.is_grad_enabled()
        work = torch.compiler.disable(self._plan) if torch.compiler.is_compiling() else self._plan
        work = partial(work, learn=learn, gridded=target.ndim > 2)
        plan = on_host(work, _sample(points, targets, counts))
        owner, factor, delta, sum_limit = plan.unbind(1)

        residuals = points.index_select(0, owner.long()) - targets
        if counts is not None:
            residuals = residuals.where(counts > 0, 0)
        errors = residuals.square() if self.squared else _smooth_l1(residuals, delta[0])
        errors = errors * factor[:, None]
        if not plan.is_cpu or sum_limit[0]:  # on a GPU, to ask would be to wait
            errors = errors + residuals.clamp(-sum_limit[0], sum_limit[0]).mean(0).abs()
        if counts is not None:
            errors = errors * counts
        if self.reduction == "none":
            return errors.reshape(target.shape)
        if self.reduction == "sum":
            return errors.sum()
        return errors.mean() if counts is None else errors.sum() / counts.sum().clamp(min=TINY)

    def diagnose(self, prediction: Tensor, target: Tensor, mask: Tensor | None = None) -> Diagnosis:
        """What the loss makes of the targets of this batch. It learns nothing from them."""
        points, targets = as_points(prediction, target)
        sample = _sample(points, targets, _counts(target, None, mask))
        reading = self._read(sample.cpu(), learn=False)
        owner, distance = _like(reading.owner, points, torch.long), _like(reading.distance, points)
        repaired = owner != torch.arange(len(owner), device=owner.device)
        probability = _like(reading.wrong, points)
        return Diagnosis(owner, distance, repaired, distance > self.cutoff, probability)

    @property
    def mispaired_share(self) -> float:
        """The estimated share of targets that changed places within their batches."""
        return self.noise.pairing.estimate(True)[0] if self.noise.exchange.found else 0.0

    @property
    def junk_share(self) -> float:
        """The estimated share of targets that do not fit their owner."""
        return float(self.noise.junk.share)

    def _read(self, sample: Tensor, learn: bool, gridded: bool = False) -> Reading:
        predictions, targets = sample.double().numpy()
        options = Options(self.cutoff, self.anchored, self.patience, gridded=gridded)
        return self.noise.read(predictions, targets, learn, options)

    def _plan(self, sample: Tensor, learn: bool, gridded: bool) -> Tensor:
        """All that the device needs from the host, with a row for each target."""
        delta, gain = self.noise.delta, self.noise.gain if learn and self.gain else 1.0
        reading = self._read(sample, learn, gridded)
        factor = gain * (reading.weight if self.discount else 1)
        columns = np.broadcast_arrays(reading.owner, factor, max(delta, TINY), reading.sum_limit)
        return torch.from_numpy(np.stack(columns, 1)).to(sample.dtype)

    def _save_to_state_dict(self, state: dict[str, Any], prefix: str, keep_vars: bool) -> None:
        for key, part, name in _fields(self.noise, prefix + "noise"):
            state[key] = torch.from_numpy(np.array(getattr(part, name)))

    def _load_from_state_dict(
        self, state: dict[str, Any], prefix: str, _: Any, strict: bool, *faults: list[str]
    ) -> None:
        missing, unexpected, _ = faults
        if prefix + "evidence" in state:
            self.noise = _from_format_1(state[prefix + "evidence"], state[prefix + "typical"])
            return
        fields = list(_fields(self.noise, prefix + "noise"))
        unexpected += {key for key in state if key.startswith(prefix)} - {f[0] for f in fields}
        for key, part, name in fields:
            if (value := state.get(key)) is None:
                missing.append(key)
            else:
                setattr(part, name, value.cpu().numpy().copy() if value.ndim else value.item())


def _counts(target: Tensor, weight: Tensor | None, mask: Tensor | None) -> Tensor | None:
    """How much each entry counts, of shape ``(batch, entries)``. None if all count once."""
    if weight is None and mask is None:
        return None
    counts = torch.ones(len(target), target[0].numel(), device=target.device)
    if weight is not None:
        require(
            weight.shape == target.shape[:1],
            f"weight must have the shape ({len(target)},), got {tuple(weight.shape)}",
        )
        if weight.is_cpu:  # on a GPU, to ask would be to wait
            valid = weight.isfinite() & (weight >= 0)
            require(bool(valid.all()), "each weight must be finite, and zero or more")
        counts = counts * weight[:, None]
    if mask is not None:
        sizes = zip(reversed(mask.shape), reversed(target.shape), strict=False)
        fits = mask.ndim <= target.ndim and all(own in (1, other) for own, other in sizes)
        require(
            mask.dtype == torch.bool and fits,
            f"mask must be boolean and fit the shape {tuple(target.shape)}, "
            f"got {mask.dtype} {tuple(mask.shape)}",
        )
        counts = counts * mask.expand_as(target).reshape(counts.shape)
    return counts


@torch.no_grad()
def _sample(points: Tensor, targets: Tensor, counts: Tensor | None) -> Tensor:
    """What the model of the noise sees of both. An entry that does not count is NaN."""
    parts = [points, targets if counts is None else targets.where(counts > 0, math.nan)]
    if points.shape[1] > MOST_ENTRIES:
        chosen = _spread(points.shape[1], points.device)
        parts = [part.index_select(1, chosen) for part in parts]
    return torch.stack(parts)


def _smooth_l1(residuals: Tensor, delta: Tensor) -> Tensor:
    """torch's own takes ``delta`` as a number, which a replayed step could not change."""
    slopes = (residuals.detach() / delta).clamp(-1, 1)
    return slopes * (residuals - delta / 2 * slopes)


def _like(values: np.ndarray, other: Tensor, dtype: torch.dtype | None = None) -> Tensor:
    return torch.from_numpy(values).to(other.device, dtype or other.dtype, non_blocking=True)


@cache
def _spread(entries: int, device: torch.device) -> Tensor:
    """Some of the entries, at random, so that they line up with no row, column or channel."""
    return torch.from_numpy(spread_rows(entries, MOST_ENTRIES, 0)).to(device, non_blocking=True)


def _fields(part: Any, path: str) -> Iterator[tuple[str, Any, str]]:
    """Each number and array in nested data classes: its dotted key, its holder and its name."""
    for name, value in vars(part).items():
        key = f"{path}.{name}"
        yield from _fields(value, key) if is_dataclass(value) else [(key, part, name)]


def _from_format_1(evidence: Tensor, typical: Tensor) -> NoiseModel:
    """It has the evidence on pairs and the typical distance. The rest is learned anew."""
    noise = NoiseModel()
    # Its likelihoods lack the share 1, and a factor, which is their value at sharpness 0.
    noise.pairing.evidence[:-1] = (evidence - evidence[0, 0]).cpu().numpy()
    noise.pairing.typical = typical.item()
    return noise
