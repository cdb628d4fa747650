"""The forecaster: simple forecasts, two linear paths and a small network, blended."""

import math
from typing import Any

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from wbm.data.base import Split
from wbm.files.series.features import PATHS, RECENT_LAGS, Parts
from wbm.files.series.prepared import MEMBERS
from wbm.fitting.score import Judge
from wbm.fitting.series import linear
from wbm.fitting.series.blend import PRIOR, fit_blend

EXPERTS = tuple(PRIOR)
CHUNK = 2**16  # forecast values at a time


class Forecaster(nn.Module):
    """Reads what ``wbm.files.series.prepared`` makes, and gives ``(batch, horizon, targets)``.

    Each of its members holds out a stretch of time. ``fit_statistics`` solves their linear paths,
    and the loop trains their networks to correct those. At the end, ``review`` weighs the
    ``EXPERTS`` by their forecasts of the held-out stretches.
    """

    def __init__(
        self, shapes: list[list[int]], targets: int, width: int = 64, step_width: int = 24
    ) -> None:
        super().__init__()
        self.columns = nn.ModuleList(_Column(shapes, width, step_width) for _ in range(targets))

    def _each(self) -> list[tuple[int, Any]]:
        return list(enumerate(self.columns))

    def forward(self, inputs: Tensor) -> Tensor:
        return torch.stack([column(inputs[..., index]) for index, column in self._each()], -1)

    @torch.no_grad()
    def fit_statistics(self, inputs: Tensor, targets: Tensor) -> None:
        for index, column in self._each():
            column.solve(inputs[..., index], targets[..., index])

    def review(self, data: Split, objective: nn.Module, epoch: int, epochs: int) -> None:
        if epoch == epochs:
            squared = not Judge.of_training(objective, data.targets).wants_median
            for index, column in self._each():
                column.weigh(data.inputs[..., index], data.targets[..., index], squared)


class _Layer(nn.Module):
    """A linear layer for each member."""

    def __init__(self, inputs: int, outputs: int, gain: float = 1.0) -> None:
        super().__init__()
        self.weight = nn.Parameter(torch.randn(MEMBERS, inputs, outputs) * gain / math.sqrt(inputs))
        self.bias = nn.Parameter(torch.zeros(MEMBERS, 1, outputs))

    def forward(self, x: Tensor, member: Tensor) -> Tensor:
        if x.ndim == 3:
            return torch.baddbmm(self.bias[member], x, self.weight.index_select(0, member))
        return (x @ self.weight + self.bias)[member, torch.arange(len(x), device=x.device)]


class _Column(nn.Module):
    """Forecasts one target."""

    step_weights: Tensor
    lag_weights: Tensor
    size: Tensor
    shares: Tensor

    def __init__(self, shapes: list[list[int]], width: int, step_width: int) -> None:
        super().__init__()
        self.shapes = shapes
        _, (levels,), (context,), (horizon, paths), _, (_, waves), (lags,) = shapes
        self.register_buffer("step_weights", torch.zeros(MEMBERS, horizon, 1 + levels + paths - 3))
        self.register_buffer(
            "lag_weights", torch.zeros(MEMBERS, horizon, 1 + context + waves + lags)
        )
        self.register_buffer("size", torch.ones(horizon))  # of the linear paths' errors
        self.register_buffer("shares", torch.zeros(horizon, len(EXPERTS)))
        self.shares[:, 0] = 1  # until `weigh`, the network is all
        self.first = _Layer(levels + context + waves + min(lags, RECENT_LAGS), width)
        self.second = _Layer(width, 2 * step_width)
        self.step = _Layer(paths + 1 + waves + 1, step_width)
        self.last = _Layer(step_width, len(EXPERTS), gain=0)

    def forward(self, rows: Tensor) -> Tensor:
        parts = self._parts(rows)
        if self.training:
            # Each window trains one of the members that may see it.
            member = (rows[:, 1 : MEMBERS + 1] + torch.rand_like(rows[:, :MEMBERS])).argmax(1)
            forecast = self._experts(parts, member)[..., 0]
        else:
            members = torch.arange(MEMBERS, device=rows.device)[:, None].expand(-1, len(rows))
            experts = torch.stack([self._experts(parts, member) for member in members]).mean(0)
            forecast = (experts * self.shares).sum(-1)
        return parts.frame[:, :1] + parts.frame[:, 1:] * (forecast + parts.peaks)

    def solve(self, rows: Tensor, targets: Tensor) -> None:
        parts, stretch, allowed = self._parts(rows), rows[:, 0].long(), rows[:, 1 : MEMBERS + 1].T
        targets, weights = _relative(parts, targets)
        smooth, features = parts.paths[..., 0], _step_features(parts)
        self.step_weights = linear.fit_steps(features, targets - smooth, weights, allowed, stretch)
        guess = self._linear(parts, stretch)[0]
        self.lag_weights = linear.fit_lags(
            _lag_features(parts), targets, guess, weights, allowed, stretch
        )
        sizes = linear.typical(targets - guess)
        self.size = sizes.cummax(0).values.minimum(2 * sizes.median())

    def weigh(self, rows: Tensor, targets: Tensor, squared: bool) -> None:
        self.eval()
        with torch.no_grad():
            pieces = rows.split(max(1, CHUNK // len(self.size)))
            experts = torch.cat([self._experts(self._parts(p), p[:, 0].long()) for p in pieces])
        self.shares = fit_blend(experts, *_relative(self._parts(rows), targets), squared)

    def _parts(self, rows: Tensor) -> Any:
        pieces = rows[:, MEMBERS + 1 :].split([math.prod(shape) for shape in self.shapes], 1)
        return Parts(*(p.reshape(len(p), *s) for p, s in zip(pieces, self.shapes, strict=True)))

    def _linear(self, parts: Any, member: Tensor) -> tuple[Tensor, Tensor]:
        steps = (_step_features(parts) * self.step_weights[member]).sum(-1)
        lags = _lag_features(parts) @ self.lag_weights.mT
        return parts.paths[..., 0] + steps, lags[
            member, torch.arange(len(member), device=member.device)
        ]

    def _experts(self, parts: Any, member: Tensor) -> Tensor:
        """``(windows, horizon, experts)``, each window by the member that is given for it."""
        smoothing, lags = self._linear(parts, member)
        base, size = (smoothing + lags)[..., None] / 2, self.size[:, None]
        simple = torch.stack([smoothing, lags, torch.zeros_like(lags)], -1)
        simple = torch.cat([simple, parts.paths[..., : len(PATHS)]], -1)
        past = torch.cat([parts.levels, parts.lags[:, -RECENT_LAGS:]], 1)
        state = torch.cat([_squash(past / 2), _squash(parts.context), parts.waves[:, 0]], 1)
        state = F.dropout(F.silu(self.first(state, member)), 0.1, self.training)
        gain, shift = self.second(state, member)[:, None].chunk(2, -1)
        ahead = torch.linspace(1, 10, len(size), device=size.device).log().expand_as(lags)
        steps = [
            _squash(torch.cat([base, parts.paths - base], -1) / (3 * size)),
            parts.waves,
            ahead[..., None] - 1,
        ]
        hidden = F.silu(torch.addcmul(shift, self.step(torch.cat(steps, -1), member), 1 + gain / 2))
        # It moves the linear forecast by an amount, and some of the way to each other expert.
        moves = torch.cat([size.expand_as(base), (simple - base) / 4], -1)
        network = base + (self.last(hidden, member) * moves).sum(-1, keepdim=True)
        return torch.cat([network, simple], -1)


def _squash(values: Tensor) -> Tensor:
    return values * (1 + values.square() / 4).rsqrt()


def _relative(parts: Any, targets: Tensor) -> tuple[Tensor, Tensor]:
    """The targets in each window's own frame, and what an error there counts for."""
    anchor, unit = parts.frame[:, :1], parts.frame[:, 1:].clamp(min=1e-6)
    weights = unit[:, 0].clamp(max=3 * unit.quantile(0.8))
    return ((targets - anchor) / unit - parts.peaks).clamp(-1e4, 1e4), weights / weights.mean()


def _step_features(parts: Any) -> Tensor:
    smooth, horizon = parts.paths[..., :1], parts.paths.shape[1]
    shared = F.pad(parts.levels, (1, 0), value=1.0)[:, None].expand(-1, horizon, -1)
    return torch.cat([shared, parts.paths[..., 1:3] - smooth, parts.paths[..., len(PATHS) :]], -1)


def _lag_features(parts: Any) -> Tensor:
    return F.pad(
        torch.cat([parts.context, 3 * parts.waves[:, 0], parts.lags], 1), (1, 0), value=3.0
    )
