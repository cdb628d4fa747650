"""TSMixer (Chen et al., 2023) with reversible instance normalization (Kim et al., 2022)."""

import torch
from torch import Tensor, nn

from wbm.errors import require
from wbm.models.dropout import Dropout
from wbm.models.heap import keep_freed_memory

EPSILON = 1e-5


class TSMixer(nn.Module):
    """Forecasts ``(batch, horizon, channels)`` from ``(batch, look_back, channels)``.

    Each channel of each window is standardized over time, then scaled and shifted by learned
    values. Every block mixes over time with one linear map, and over channels with an MLP of
    ``hidden`` units. A linear map over time gives the forecast, and the normalization is undone.

    Reference:
        Chen et al., TSMixer: An All-MLP Architecture for Time Series Forecasting, TMLR 2023.
    """

    def __init__(
        self,
        channels: int,
        look_back: int,
        horizon: int,
        blocks: int = 2,
        hidden: int = 64,
        dropout: float = 0.9,
    ) -> None:
        super().__init__()
        sizes = {"channels": channels, "look_back": look_back, "horizon": horizon, "hidden": hidden}
        for name, value in sizes.items():
            require(value >= 1, f"a TSMixer's {name} must be at least 1, got {value}")
        require(blocks >= 0, f"a TSMixer's blocks must be at least 0, got {blocks}")
        keep_freed_memory()
        self.input_shape = (look_back, channels)
        self.scale = nn.Parameter(torch.ones(channels, 1))
        self.shift = nn.Parameter(torch.zeros(channels, 1))
        self.blocks = nn.Sequential(
            *(_Block(channels, look_back, hidden, dropout) for _ in range(blocks))
        )
        self.forecast = nn.Linear(look_back, horizon)

    def forward(self, x: Tensor) -> Tensor:
        require(
            x.shape[1:] == self.input_shape,
            f"this TSMixer takes windows of shape {self.input_shape}, got {tuple(x.shape[1:])}",
        )
        x = x.mT.contiguous()  # time last, where the large products and the statistics want it
        mean = x.mean(2, keepdim=True)
        x = x - mean
        deviation = (x.square().mean(2, keepdim=True) + EPSILON).sqrt()
        y = self.forecast(self.blocks(torch.addcmul(self.shift, x, self.scale / deviation)))
        return torch.addcmul(mean, y - self.shift, deviation / self.scale).mT.contiguous()


class _Block(nn.Module):
    """Acts on ``(batch, channels, time)``."""

    def __init__(self, channels: int, look_back: int, hidden: int, dropout: float) -> None:
        super().__init__()
        self.time_norm = nn.BatchNorm1d(channels * look_back)
        self.time = nn.Linear(look_back, look_back)
        self.channel_norm = nn.BatchNorm1d(channels * look_back)
        self.expand = nn.Linear(channels, hidden)
        self.contract = nn.Linear(hidden, channels)
        self.dropout = Dropout(dropout)

    def forward(self, x: Tensor) -> Tensor:
        mixed, factor = self.dropout.after_relu_(self.time(_normalize(self.time_norm, x)))
        x = x.add(mixed, alpha=factor)
        hidden = _mix_channels(self.expand, _normalize(self.channel_norm, x))
        return x + self.dropout(_mix_channels(self.contract, *self.dropout.after_relu_(hidden)))


def _normalize(norm: nn.BatchNorm1d, x: Tensor) -> Tensor:
    """Every pair of a channel and a time has its own statistics."""
    return norm(x.flatten(1)).view_as(x)


def _mix_channels(layer: nn.Linear, x: Tensor, factor: float = 1.0) -> Tensor:
    """``layer(factor * x)`` along the middle axis. With few channels, this way round is faster."""
    return torch.baddbmm(layer.bias[:, None], (factor * layer.weight).expand(len(x), -1, -1), x)
