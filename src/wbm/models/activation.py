"""The activations of the CNO: alias-free, and the plain one to compare it with."""

import math

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from wbm.errors import require
from wbm.models.filters import resampling_matrices

SLOPE = 0.2
GAIN = math.sqrt(2)


class Activation(nn.Module):
    """Adds a learned bias to each channel, applies a LeakyReLU, and may halve or double the size."""

    def __init__(self, channels: int, in_size: int, out_size: int) -> None:
        super().__init__()
        require(channels >= 1, f"channels must be at least 1, got {channels}")
        require(
            in_size >= 1 and out_size in (in_size / 2, in_size, 2 * in_size),
            f"an activation keeps, halves or doubles a positive size, got {in_size} to {out_size}",
        )
        self.channels, self.in_size, self.out_size = channels, in_size, out_size
        self.bias = nn.Parameter(torch.zeros(channels))

    def extra_repr(self) -> str:
        return f"{self.channels}, {self.in_size}, {self.out_size}"


class AliasFreeActivation(Activation):
    """``sqrt(2) D lrelu(U (X + b) U') D'`` for each channel ``X``."""

    up: Tensor
    down: Tensor

    def __init__(self, channels: int, in_size: int, out_size: int) -> None:
        super().__init__(channels, in_size, out_size)
        up, down = resampling_matrices(in_size, out_size)
        self.register_buffer("up", torch.tensor(up).float(), persistent=False)
        self.register_buffer("down", torch.tensor(down * GAIN**0.5).float(), persistent=False)

    def forward(self, x: Tensor) -> Tensor:
        x = x + self.bias[:, None, None]
        fine = F.leaky_relu(self.up @ x @ self.up.T, SLOPE, inplace=True)
        return self.down @ (fine @ self.down.T)


class PlainActivation(Activation):
    """``sqrt(2) lrelu(X + b)``, then 2 x 2 averages to halve or repeated pixels to double."""

    def forward(self, x: Tensor) -> Tensor:
        x = F.leaky_relu(torch.add(GAIN * self.bias[:, None, None], x, alpha=GAIN), SLOPE, True)
        if self.out_size < self.in_size:
            return F.avg_pool2d(x, 2)
        return F.interpolate(x, self.out_size) if self.out_size > self.in_size else x
