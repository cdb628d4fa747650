"""Weighing forecasts by their held-out errors."""

import torch
from torch import Tensor

from wbm.files.series.features import PATHS
from wbm.fitting.series import linear

# Where there is little to go by, the experts' shares stay near these.
PRIOR = {
    "network": 0.1,
    "smoothing": 0.3,
    "lags": 0.14,
    "last value": 0.06,
} | dict(zip(PATHS, (0.24, 0.08, 0.02, 0.04, 0.02), strict=True))
PRIOR_WINDOWS = 2.0
MOST_VALUES = 60_000
CLEAR_GAIN, PARTS = 0.08, 12  # over the last value; a smaller one must hold in most parts
TESTABLE = 250  # windows; far fewer could show no gain, even if there is one


def fit_blend(experts: Tensor, targets: Tensor, weights: Tensor, squared: bool) -> Tensor:
    """Shares ``(horizon, experts)``, from held-out forecasts ``(windows, horizon, experts)``."""
    count, horizon = targets.shape
    rows = torch.linspace(0, count - 1, min(count, max(500, MOST_VALUES // horizon))).long()
    experts, targets, weights = experts[rows], targets[rows], weights[rows, None]
    weights, size = weights * targets.isfinite(), linear.typical(experts[..., 1] - targets)
    prior, targets = experts.new_tensor(list(PRIOR.values())), targets.nan_to_num()
    ahead = torch.arange(1, horizon + 1, device=experts.device).log()[:, None]
    logits = torch.stack([prior.log(), 0 * prior]).requires_grad_()
    optimizer = torch.optim.LBFGS([logits], max_iter=30, line_search_fn="strong_wolfe")

    def shares() -> Tensor:
        return (logits[0] + (ahead - ahead.mean()) * logits[1]).softmax(1)

    def costs(shares: Tensor) -> Tensor:
        squares = ((experts * shares).sum(-1) - targets).square()
        smooth = (squares + (0.05 * size).square()).sqrt()
        return (weights * (squares if squared else linear.charge(smooth, size))).mean(1) + 1e-12

    def total() -> Tensor:
        optimizer.zero_grad()
        own = shares()
        departure = (own * (own / prior + 1e-12).log()).sum(1).mean()
        # Windows that overlap say less than their number.
        value = costs(own).mean().log() + PRIOR_WINDOWS * horizon**0.5 / count * departure
        value.backward()
        return value

    optimizer.step(total)
    fitted, last = shares().detach(), prior.new_tensor([name == "last value" for name in PRIOR])
    return last.lerp(fitted, _trust(costs(fitted), costs(last)))


def _trust(ours: Tensor, last: Tensor) -> float:
    """In hindsight any random walk has a drift and a level, so a small gain must be consistent."""
    parts = (last - ours).tensor_split(min(PARTS, len(ours)))
    gains = torch.stack([part.mean() for part in parts]) / last.mean()
    evidence = gains.mean() / (gains.std() / len(gains) ** 0.5 + 1e-9)
    untestable = max(0, 1 - len(ours) / TESTABLE)
    return min(1, max(float(gains.mean()) / CLEAR_GAIN, (float(evidence) - 1) / 2.5, untestable))
