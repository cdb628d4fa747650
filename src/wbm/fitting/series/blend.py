"""Weighing forecasts by their held-out errors."""

import torch
from torch import Tensor

from wbm.fitting.series import linear

MOST_VALUES = 60_000
# Where there is little to go by, the weights stay near these. One for each of the `EXPERTS`.
PRIOR = (0.1, 0.3, 0.14, 0.06, 0.24, 0.08, 0.02, 0.04, 0.02)
PRIOR_WINDOWS = 2.0


def shares(logits: Tensor, horizon: int) -> Tensor:
    """``(horizon, experts)``. The second row of ``logits`` is their change with the distance."""
    ahead = torch.arange(1, horizon + 1, device=logits.device).log()
    return (logits[0] + (ahead - ahead.mean())[:, None] * logits[1]).softmax(1)


def blend(experts: Tensor, logits: Tensor) -> Tensor:
    return (experts * shares(logits, experts.shape[1])).sum(-1)


def fit_blend(experts: Tensor, targets: Tensor, weights: Tensor, squared: bool) -> Tensor:
    """For held-out ``experts`` of shape ``(windows, horizon, experts)``."""
    count, horizon = targets.shape
    rows = torch.linspace(0, count - 1, min(count, max(500, MOST_VALUES // horizon))).long()
    experts, targets, weights = experts[rows], targets[rows], weights[rows, None]
    weights, size = weights * targets.isfinite(), linear.typical(experts[..., 1] - targets)
    prior, targets = experts.new_tensor(PRIOR), targets.nan_to_num()
    logits = torch.stack([prior.log(), 0 * prior]).requires_grad_()

    def error() -> Tensor:
        errors = blend(experts, logits) - targets
        smooth = (errors.square() + (0.05 * size).square()).sqrt()
        return (weights * (errors.square() if squared else linear.charge(smooth, size))).mean()

    # Windows that overlap say less than their number.
    strength, optimizer = (
        PRIOR_WINDOWS * horizon**0.5 / count,
        torch.optim.LBFGS([logits], max_iter=30, line_search_fn="strong_wolfe"),
    )

    def cost() -> Tensor:
        optimizer.zero_grad()
        own = shares(logits, horizon)
        total = (error() + 1e-12).log() + strength * (own * (own / prior + 1e-12).log()).sum(
            1
        ).mean()
        total.backward()
        return total

    optimizer.step(cost)
    return logits.detach()
