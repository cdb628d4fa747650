"""A 3 x 3 convolution on a torus. torch's circular padding would cost as much as the rest of it."""

from typing import Any

import torch
from torch import Tensor, nn


class PeriodicConvolution(nn.Conv2d):
    """``nn.Conv2d(inputs, outputs, 3, padding=1, padding_mode="circular")``, channels last."""

    def __init__(self, inputs: int, outputs: int) -> None:
        super().__init__(inputs, outputs, 3)

    def forward(self, x: Tensor) -> Tensor:
        return super().forward(_Wrap.apply(x))


class _Wrap(torch.autograd.Function):
    """Surrounds the grid with its opposite edges."""

    @staticmethod
    def forward(ctx: Any, x: Tensor) -> Tensor:
        shape = (*x.shape[:2], x.shape[2] + 2, x.shape[3] + 2)
        y = torch.empty(shape, dtype=x.dtype, device=x.device, memory_format=torch.channels_last)
        y[..., 1:-1, 1:-1] = x
        y[..., 1:-1, 0], y[..., 1:-1, -1] = x[..., -1], x[..., 0]
        y[..., 0, :], y[..., -1, :] = y[..., -2, :], y[..., 1, :]
        return y

    @staticmethod
    def backward(ctx: Any, gradient: Tensor) -> Tensor:
        y = gradient[..., 1:-1, :].clone(memory_format=torch.channels_last)
        y[..., 0, :].add_(gradient[..., -1, :])
        y[..., -1, :].add_(gradient[..., 0, :])
        x = y[..., 1:-1].clone(memory_format=torch.channels_last)
        x[..., 0].add_(y[..., -1])
        x[..., -1].add_(y[..., 0])
        return x
