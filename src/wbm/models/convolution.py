"""The CNO's 3 x 3 convolution, on a plane or on a torus."""

from typing import Any

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from wbm.models.tracing import is_traced
from wbm.replay import replayable

AVX2 = torch.backends.cpu.get_cpu_capability() == "AVX2"  # where our kernel was measured to pay
TILE = 8  # neighbouring pixels whose sums it keeps in registers


@replayable
class Convolution(nn.Conv2d):
    """``nn.Conv2d(inputs, outputs, 3, padding=1)``, with circular padding if ``periodic``."""

    def __init__(self, inputs: int, outputs: int, periodic: bool = False) -> None:
        super().__init__(inputs, outputs, 3, padding=0 if periodic else 1)
        self.periodic = periodic

    def forward(self, x: Tensor) -> Tensor:
        if is_traced():
            return super().forward(F.pad(x, (1, 1, 1, 1), "circular") if self.periodic else x)
        if self._kernel_pays(x):
            from wbm.models.cpu_convolution import convolve  # LLVM is large

            return convolve(x, self.weight, self.bias, self.periodic)
        return super().forward(_Wrap.apply(x) if self.periodic else x)

    def _kernel_pays(self, x: Tensor) -> bool:
        """Our kernel gains on the backward pass and the padding. A thread takes whole samples."""
        if not (AVX2 and x.is_cpu) or torch.compiler.is_compiling():
            return False
        return (
            (self.periodic or torch.is_grad_enabled())
            and x.dtype == self.weight.dtype == torch.float32
            and not torch.is_autocast_enabled("cpu")
            and x.ndim == 4
            and x.numel() > 0
            and x.shape[0] % torch.get_num_threads() == 0
            and x.shape[1] == self.in_channels
            and x.shape[3] % TILE == 0
        )


class _Wrap(torch.autograd.Function):
    """Surrounds the grid with its opposite edges, which torch's padding does far more slowly."""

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
