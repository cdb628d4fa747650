"""Lets a network of fields start from the typical target, and learn only what varies."""

from collections.abc import Callable

import torch
from torch import Tensor, nn

from wbm.replay import replayable


@replayable
class Centring(nn.Module):
    """``median target + its spread * network((x - mean) / deviation)``.

    The targets may be noisy, so they enter through medians alone. Each channel has its own spread.
    Until ``fit``, it changes nothing.
    """

    input_mean: Tensor
    input_spread: Tensor
    target_median: Tensor
    target_spread: Tensor

    def __init__(self, in_channels: int, out_channels: int, size: int) -> None:
        super().__init__()
        self.register_buffer("input_mean", torch.zeros(in_channels, 1, 1))
        self.register_buffer("input_spread", torch.ones(in_channels, 1, 1))
        self.register_buffer("target_median", torch.zeros(out_channels, size, size))
        self.register_buffer("target_spread", torch.ones(out_channels, 1, 1))

    @torch.no_grad()
    def fit(self, inputs: Tensor, targets: Tensor) -> None:
        spread, mean = torch.std_mean(inputs, (0, 2, 3))
        self.input_mean.copy_(mean[:, None, None])
        self.input_spread.copy_(_or_one(spread))
        median = targets.cpu().median(0).values
        # A mean within a sample, since most of a field may never vary. A median across them.
        distances = (targets.cpu() - median).abs().mean((2, 3))
        self.target_median.copy_(median)
        self.target_spread.copy_(_or_one(distances.median(0).values))

    def forward(self, network: Callable[[Tensor], Tensor], x: Tensor) -> Tensor:
        change = network((x - self.input_mean) / self.input_spread)
        return torch.addcmul(self.target_median, self.target_spread, change)


def _or_one(spreads: Tensor) -> Tensor:
    return spreads.where(spreads > 0, 1)[:, None, None]
