"""The activations of the CNO: alias-free, and the plain one to compare it with."""

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from wbm.errors import require
from wbm.models.filters import filter_matrix
from wbm.models.tiled import GAIN, SLOPE, filtered_leaky_relu

# On a CPU, a fine grid up to this size and with up to this many entries in the batch is filtered by
# dense matrices: their zeros cost less than setting up convolutions, and it is cheap to keep.
DENSE_SIZE, DENSE_ENTRIES = 74, 5 * 2**18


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
        return self.nonlinearity(x + self.bias.to(x.dtype)[:, None, None])

    def nonlinearity(self, x: Tensor) -> Tensor:
        raise NotImplementedError

    def extra_repr(self) -> str:
        return f"{self.channels}, {self.in_size}, {self.out_size}"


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
        rate = 2 * max(in_size, out_size)
        self.strides = (rate // in_size, rate // out_size)
        up = self.strides[0] * filter_matrix(in_size, self.strides[0]).T
        down = GAIN**0.5 * filter_matrix(out_size, self.strides[1])
        self.register_buffer("up", up.float().contiguous(), persistent=False)
        self.register_buffer("down", down.float(), persistent=False)

    def nonlinearity(self, x: Tensor) -> Tensor:
        fine = len(self.up)
        small = fine <= DENSE_SIZE and len(x) * self.channels * fine**2 <= DENSE_ENTRIES
        if not x.is_cpu or x.dtype == torch.float64 or len(x) == 0:
            return self.by_matrices(x)
        if small and x.dtype == torch.float32 and not torch.is_autocast_enabled("cpu"):
            return self.by_matrices(x).contiguous(memory_format=torch.channels_last)
        return self.by_tiles(x)

    def by_tiles(self, x: Tensor) -> Tensor:
        activate = filtered_leaky_relu
        if torch.compiler.is_compiling():  # tracing would unroll every tile, which takes minutes
            activate = torch.compiler.disable(activate)
        return activate(x.permute(0, 2, 3, 1), *self.strides).permute(0, 3, 1, 2)

    def by_matrices(self, x: Tensor) -> Tensor:
        """Four dense products over the whole batch: more arithmetic, but few and large kernels."""
        # With the two axes of the grid outermost, each product is a plain one, not a batched one.
        rows = x.permute(2, 0, 1, 3).contiguous() @ self.up.T
        fine = F.leaky_relu_(self.up @ rows.flatten(1), SLOPE)
        rows = (self.down @ fine).view(self.out_size, *rows.shape[1:])
        return (rows @ self.down.T).permute(1, 2, 0, 3)


class PlainActivation(Activation):
    """``sqrt(2) lrelu(X + b)``, then 2 x 2 averages to halve or repeated pixels to double."""

    def nonlinearity(self, x: Tensor) -> Tensor:
        x = F.leaky_relu_(GAIN * x, SLOPE)
        if self.out_size < self.in_size:
            return F.avg_pool2d(x, 2)
        return F.interpolate(x, self.out_size) if self.out_size > self.in_size else x
