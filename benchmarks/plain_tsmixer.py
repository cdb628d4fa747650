"""TSMixer as one would first write it: the baseline for speed, and the tests' oracle."""

import torch
from torch import Tensor, nn


class PlainTSMixer(nn.Module):
    """The function and the ``state_dict`` of ``wbm.models.TSMixer``, from stock layers."""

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
        self.scale = nn.Parameter(torch.ones(channels, 1))
        self.shift = nn.Parameter(torch.zeros(channels, 1))
        self.blocks = nn.Sequential(
            *(_Block(channels, look_back, hidden, dropout) for _ in range(blocks))
        )
        self.forecast = nn.Linear(look_back, horizon)

    def forward(self, x: Tensor) -> Tensor:
        mean = x.mean(1, keepdim=True)
        deviation = (x.var(1, correction=0, keepdim=True) + 1e-5).sqrt()
        x = (x - mean) / deviation * self.scale.T + self.shift.T
        y = self.forecast(self.blocks(x).mT).mT
        return (y - self.shift.T) / self.scale.T * deviation + mean


class _Block(nn.Module):
    def __init__(self, channels: int, look_back: int, hidden: int, dropout: float) -> None:
        super().__init__()
        self.time_norm = nn.BatchNorm1d(channels * look_back)
        self.time = nn.Linear(look_back, look_back)
        self.channel_norm = nn.BatchNorm1d(channels * look_back)
        self.expand = nn.Linear(channels, hidden)
        self.contract = nn.Linear(hidden, channels)
        self.dropout = nn.Dropout(dropout)

    def forward(self, x: Tensor) -> Tensor:
        normalized = self.time_norm(x.mT.flatten(1)).view(x.mT.shape)
        x = x + self.dropout(self.time(normalized).relu().mT)
        normalized = self.channel_norm(x.mT.flatten(1)).view(x.mT.shape)
        return x + self.dropout(self.contract(self.dropout(self.expand(normalized.mT).relu())))
