"""Distributionally robust losses: the worst re-weighting of a batch, found in closed form.

The weights are computed in float64 without a branch on the data, so nothing here waits for a GPU.
"""

import math
from collections.abc import Callable

import torch
from torch import Tensor, nn

from wbm.errors import require
from wbm.losses.pointwise import MSELoss, PointwiseLoss, scale
from wbm.replay import replayable


def cvar(losses: Tensor, alpha: float, epsilon: float = 0.0) -> Tensor:
    """Conditional value at risk: the mean of the worst ``alpha`` share of the losses.

    The maximum of ``sum_i p_i l_i`` over probability vectors with ``p_i <= 1 / (alpha m)``. The
    gradient is the maximizing ``p``.

    Args:
        losses: One loss per sample, of shape ``(m,)``.
        alpha: In (0, 1]. At 1 the result is the mean; at ``1 / m`` or less, the maximum.
        epsilon: DORO (Zhai et al., 2021): first drop the ``floor(epsilon m)`` largest losses.

    >>> cvar(torch.tensor([1.0, 2.0, 3.0, 4.0]), alpha=0.5)
    tensor(3.5000)
    """
    _check_alpha(alpha)
    return _worst_case(losses, epsilon, lambda ordered: _cvar_weights(ordered, alpha))


def chi_square(losses: Tensor, rho: float, epsilon: float = 0.0) -> Tensor:
    """The worst mean loss in a chi-square ball around the uniform weights.

    The maximum of ``sum_i p_i l_i`` over probability vectors with
    ``sum_i (m p_i - 1)^2 / (2 m) <= rho`` (Duchi and Namkoong, 2021). The gradient is the
    maximizing ``p``.

    Args:
        losses: One loss per sample, of shape ``(m,)``.
        rho: At least 0. At 0 the result is the mean; at ``(m - 1) / 2`` or more, the maximum.
        epsilon: DORO (Zhai et al., 2021): first drop the ``floor(epsilon m)`` largest losses.

    >>> chi_square(torch.tensor([1.0, 3.0]), rho=0.125)
    tensor(2.5000)
    """
    _check_rho(rho)
    return _worst_case(losses, epsilon, lambda ordered: _chi_square_weights(ordered, rho))


class _ReweightedLoss(nn.Module):
    def __init__(self, base: PointwiseLoss | None, epsilon: float, relative: bool) -> None:
        super().__init__()
        _check_epsilon(epsilon)
        self.base = plain_base(MSELoss() if base is None else base)
        self.epsilon = epsilon
        self.relative = relative

    def reduce(self, losses: Tensor) -> Tensor:
        raise NotImplementedError

    def forward(self, prediction: Tensor, target: Tensor) -> Tensor:
        losses = self.base.per_sample(prediction, target)
        # An infinite target has a NaN gradient even where DORO drops it, so the value must show it.
        value = self.reduce(losses).masked_fill(losses.isinf().any(), math.nan)
        return scale(value, target, self.relative)


@replayable
class CVaRLoss(_ReweightedLoss):
    """:func:`cvar` of ``base`` (default MSE), for tensors of any shape ``(batch, ...)``."""

    def __init__(
        self,
        alpha: float = 0.5,
        epsilon: float = 0.0,
        base: PointwiseLoss | None = None,
        relative: bool = False,
    ) -> None:
        super().__init__(base, epsilon, relative)
        _check_alpha(alpha)
        self.alpha = alpha

    def reduce(self, losses: Tensor) -> Tensor:
        return cvar(losses, self.alpha, self.epsilon)


@replayable
class ChiSquareLoss(_ReweightedLoss):
    """:func:`chi_square` of ``base`` (default MSE), for tensors of any shape ``(batch, ...)``."""

    def __init__(
        self,
        rho: float = 0.5,
        epsilon: float = 0.0,
        base: PointwiseLoss | None = None,
        relative: bool = False,
    ) -> None:
        super().__init__(base, epsilon, relative)
        _check_rho(rho)
        self.rho = rho

    def reduce(self, losses: Tensor) -> Tensor:
        return chi_square(losses, self.rho, self.epsilon)


def plain_base(base: PointwiseLoss) -> PointwiseLoss:
    """Check a loss that is used sample by sample, where a batch's scale would be ignored."""
    require(
        isinstance(base, PointwiseLoss),
        f"base must be a pointwise loss, such as MSELoss(), not {type(base).__name__}",
    )
    require(not base.relative, "base must have relative=false: it is used sample by sample")
    return base


def _worst_case(losses: Tensor, epsilon: float, weigh: Callable[[Tensor], Tensor]) -> Tensor:
    _check_epsilon(epsilon)
    require(
        losses.ndim == 1 and len(losses) > 0 and losses.is_floating_point(),
        f"expected one floating-point loss per sample, got {losses.dtype} {tuple(losses.shape)}",
    )
    # The margin keeps 0.29 * 100 from rounding down to 28.
    dropped = min(math.floor(epsilon * len(losses) + 1e-9), len(losses) - 1)
    kept = losses.sort(descending=True, stable=True).values[dropped:].double()
    value = (weigh(kept.detach()) * kept).sum().to(losses.dtype)
    # NaN sorts as the largest loss, so DORO would hide it.
    return value.masked_fill(losses.isnan().any(), math.nan)


def _cvar_weights(ordered: Tensor, alpha: float) -> Tensor:
    tail = alpha * len(ordered)
    ranks = torch.arange(len(ordered), dtype=ordered.dtype, device=ordered.device)
    return (tail - ranks).clamp(0, 1) / tail


def _chi_square_weights(ordered: Tensor, rho: float) -> Tensor:
    """Weights proportional to ``(l - eta)+``, with ``eta`` where ``|p|^2`` meets its bound."""
    bound = (1 + 2 * rho) / len(ordered)
    tiny = torch.finfo(ordered.dtype).tiny
    # Distances from the largest loss: a common offset cannot cancel the digits that matter.
    gaps = ordered[0] - ordered
    counts = torch.ones_like(gaps).cumsum(0)

    # |p|^2 grows with eta. So loss k has weight if eta = l_k would still break the bound.
    sums = counts * gaps - gaps.cumsum(0)
    squares = counts * gaps.square() - 2 * gaps * gaps.cumsum(0) + gaps.square().cumsum(0)
    active = (squares >= bound * sums.square()).to(gaps.dtype)

    # From uniform weights on those, move along their centred losses as far as the bound allows.
    size = active.sum()
    centred = active * ((active * gaps).sum() / size - gaps)
    reach = (bound - 1 / size).clamp_min(0).sqrt()
    weights = (active / size + reach * centred / centred.norm().clamp_min(tiny)).clamp_min(0)
    return weights / weights.sum()


def _check_alpha(alpha: float) -> None:
    require(0 < alpha <= 1, f"alpha must be in (0, 1], got {alpha}")


def _check_rho(rho: float) -> None:
    require(0 <= rho < math.inf, f"rho must be finite and at least 0, got {rho}")


def _check_epsilon(epsilon: float) -> None:
    require(0 <= epsilon < 1, f"epsilon must be in [0, 1), got {epsilon}")
