"""The activations of the CNO: alias-free, and the plain one to compare it with."""

import functools
import logging

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from wbm.errors import require
from wbm.models.filters import GAIN, SLOPE, resampling_matrices
from wbm.models.tracing import is_traced
from wbm.replay import replayable

GPU_LIMIT = 64  # the size up to which the GPU kernel can hold a whole channel

log = logging.getLogger(__name__)


class Activation(nn.Module):
    """A learned bias per channel, then a nonlinearity that keeps, halves or doubles the size."""

    def __init__(self, channels: int, in_size: int, out_size: int) -> None:
        super().__init__()
        require(channels >= 1, f"channels must be at least 1, got {channels}")
        require(
            in_size >= 1 and out_size in (in_size / 2, in_size, 2 * in_size),
            f"an activation keeps, halves or doubles a positive size, got {in_size} to {out_size}",
        )
        self.channels, self.in_size, self.out_size = channels, in_size, out_size
        self.bias = nn.Parameter(torch.zeros(channels))

    def forward(self, x: Tensor) -> Tensor:
        shape = (self.channels, self.in_size, self.in_size)
        require(
            x.shape[1:] == shape,
            f"this activation takes samples of shape {shape}, got {tuple(x.shape[1:])}",
        )
        return self.activate(x)

    def activate(self, x: Tensor) -> Tensor:
        raise NotImplementedError

    def biased(self, x: Tensor) -> Tensor:
        return x + self.bias.to(x.dtype)[:, None, None]

    def extra_repr(self) -> str:
        return f"{self.channels}, {self.in_size}, {self.out_size}"


@replayable
class AliasFreeActivation(Activation):
    """A LeakyReLU applied on a finer grid, so that the frequencies it creates do not fold back.

    Maps ``(batch, channels, in_size, in_size)`` to ``(batch, channels, out_size, out_size)``.
    Each channel ``X`` with bias ``b`` becomes ``sqrt(2) D lrelu(U (X + b) U') D'``, with slope 0.2.
    ``U`` interpolates to twice the larger size, and ``D`` filters and samples. Derivatives of any
    order exist.

    Reference:
        Raonic et al., Convolutional Neural Operators for robust and accurate learning of PDEs,
        NeurIPS 2023, after Karras et al., Alias-Free Generative Adversarial Networks, NeurIPS 2021.
    """

    up: Tensor
    down: Tensor

    def __init__(self, channels: int, in_size: int, out_size: int) -> None:
        super().__init__(channels, in_size, out_size)
        up, down = resampling_matrices(in_size, out_size)
        self.register_buffer("up", up, persistent=False)
        self.register_buffer("down", down, persistent=False)

    def activate(self, x: Tensor) -> Tensor:
        # The kernels are imported on first use, since LLVM and Triton are large.
        if x.dtype == torch.float64 or is_traced():
            return self.by_matrices(x)
        if x.is_cpu:
            from wbm.models.cpu_kernel import activate
        elif x.is_cuda and max(self.in_size, self.out_size) <= GPU_LIMIT and _has_triton(x.device):
            from wbm.models.gpu_kernel import activate
        else:
            return self.by_matrices(x)
        kernel = torch.compiler.disable(activate) if torch.compiler.is_compiling() else activate
        return kernel(x, self.bias, self.out_size)

    def by_matrices(self, x: Tensor) -> Tensor:
        """The formula as four dense products, for any device and precision."""
        # With the two axes of the grid outermost, each product is a plain one, not a batched one.
        rows = self.biased(x).permute(2, 0, 1, 3).contiguous() @ self.up.T
        fine = F.leaky_relu_(self.up @ rows.flatten(1), SLOPE)
        rows = (self.down @ fine).view(self.out_size, *rows.shape[1:])
        return (rows @ self.down.T).permute(1, 2, 0, 3)


@replayable
class PlainActivation(Activation):
    """``sqrt(2) lrelu(X + b)``, then 2 x 2 averages to halve or repeated pixels to double."""

    def activate(self, x: Tensor) -> Tensor:
        x = F.leaky_relu_(GAIN * self.biased(x), SLOPE)
        if self.out_size < self.in_size:
            return F.avg_pool2d(x, 2)
        return F.interpolate(x, self.out_size) if self.out_size > self.in_size else x


@functools.cache
def _has_triton(device: torch.device) -> bool:
    """Triton comes with torch for CUDA, but it needs a C compiler, and our kernel needs TF32."""
    if torch.version.hip or torch.cuda.get_device_capability(device) < (8, 0):
        return False
    try:
        from triton.runtime import driver

        driver.active.get_current_target()
    except Exception as error:
        log.warning("Triton does not start, so the CNO uses slower matrix products: %s", error)
        return False
    return True
