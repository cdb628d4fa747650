"""The alias-free activation as one Triton kernel. The fine grid exists in registers only.

One program filters one channel of one sample, by matrix products on the tensor cores. The backward
pass computes the fine grid's signs again, so it keeps nothing but the input.
"""

import functools
from typing import Any

import torch
import torch.nn.functional as F
import triton
import triton.language as tl
from torch import Tensor

from wbm.models.filters import SLOPE, resampling_matrices
from wbm.models.tracing import in_memory

SMALLEST_TILE = 16  # of a tensor core's product
# By the padded size of the larger grid: rows and columns of a tile of the fine grid, and warps.
TILES = {16: (16, 16, 1), 32: (32, 16, 2), 64: (64, 16, 4)}


def activate(x: Tensor, bias: Tensor, out_size: int) -> Tensor:
    """``(batch, channels, n, n)`` to ``(batch, channels, out_size, out_size)``."""
    return _Activation.apply(x, bias, out_size)


class _Activation(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, x: Tensor, bias: Tensor, out_size: int) -> Tensor:
        ctx.save_for_backward(x, bias)
        return _launch(None, x, bias, out_size, transposed=False)

    @staticmethod
    def backward(ctx: Any, gradient: Tensor) -> tuple[Tensor | None, ...]:
        x, bias = (saved.detach() for saved in ctx.saved_tensors)
        by_x = _Slope.apply(gradient, x, bias, gradient.shape[-1], True)
        by_bias = by_x.sum((0, 2, 3), dtype=bias.dtype) if ctx.needs_input_grad[1] else None
        return by_x, by_bias, None


class _Slope(torch.autograd.Function):
    """The activation's derivative at ``x``, applied to ``z``. It is linear, so its own derivative
    is its transpose, to any order.
    """

    @staticmethod
    def forward(
        ctx: Any, z: Tensor, x: Tensor, bias: Tensor, out_size: int, transposed: bool
    ) -> Tensor:
        ctx.save_for_backward(x, bias)
        ctx.opposite = out_size, not transposed
        return _launch(z, x, bias, out_size, transposed)

    @staticmethod
    def backward(ctx: Any, gradient: Tensor) -> tuple[Tensor | None, ...]:
        return _Slope.apply(gradient, *ctx.saved_tensors, *ctx.opposite), None, None, None, None


def _launch(z: Tensor | None, x: Tensor, bias: Tensor, out_size: int, transposed: bool) -> Tensor:
    batch, channels, in_size, _ = x.shape
    tf32 = torch.backends.cudnn.allow_tf32  # as precise as the convolutions around it
    up, down, fine = _matrices(in_size, out_size, x.device, tf32)
    first, last, size = (down, up, in_size) if transposed else (up, down, out_size)
    result = torch.empty(
        (batch, channels, size, size),
        dtype=x.dtype,
        device=x.device,
        memory_format=torch.contiguous_format if x.is_contiguous() else torch.channels_last,
    )
    source = x if z is None else in_memory(z)
    rows, columns, warps = TILES[max(up.shape[1], down.shape[1])]
    with torch.cuda.device(x.device):
        _kernel[(batch * channels,)](
            *(x, x.stride(), in_size, up),
            *(source, source.stride(), source.shape[-1], first),
            *(result, result.stride(), size, last),
            *(bias, channels, fine),
            X=up.shape[1],
            Z=first.shape[1],
            Y=last.shape[1],
            ROWS=rows,
            COLUMNS=columns,
            Z_IS_X=z is None,
            SLOPE=SLOPE,
            PRECISION="tf32" if tf32 else "tf32x3",
            num_warps=warps,
            num_stages=2,
        )
    return result


@functools.cache
def _matrices(n: int, m: int, device: torch.device, tf32: bool) -> tuple[Tensor, Tensor, int]:
    """``U`` and ``D'``, padded with zeros so that no tile needs a mask, and the fine size."""

    def padded(matrix: Tensor) -> Tensor:
        width = max(SMALLEST_TILE, triton.next_power_of_2(matrix.shape[1]))
        matrix = F.pad(matrix, (0, width - matrix.shape[1], 0, -len(matrix) % 64)).contiguous()
        if tf32:
            matrix = (matrix.view(torch.int32) + 0x1000 & ~0x1FFF).view(torch.float32)
        return matrix.to(device)

    up, down = resampling_matrices(n, m)
    return padded(up), padded(down.T), len(up)


@triton.jit(do_not_specialize=["x_size", "z_size", "y_size", "channels", "fine"])
def _kernel(  # type: ignore[no-untyped-def]
    x, x_strides, x_size, up,
    z, z_strides, z_size, first,
    y, y_strides, y_size, last,
    bias, channels, fine,
    X: tl.constexpr, Z: tl.constexpr, Y: tl.constexpr,
    ROWS: tl.constexpr, COLUMNS: tl.constexpr,
    Z_IS_X: tl.constexpr, SLOPE: tl.constexpr, PRECISION: tl.constexpr,
):  # fmt: skip
    """``y = last' (slope(up (x + bias) up') * (first z first')) last``, for one plane."""
    sample, channel = tl.program_id(0).to(tl.int64) // channels, tl.program_id(0) % channels
    places, inside = _plane(x, x_strides, x_size, sample, channel, X)
    plane = tl.load(places, inside, 0.0).to(tl.float32) + tl.load(bias + channel).to(tl.float32)
    plane = _rounded(plane, PRECISION)
    if not Z_IS_X:
        z_places, z_inside = _plane(z, z_strides, z_size, sample, channel, Z)
        other = _rounded(tl.load(z_places, z_inside, 0.0).to(tl.float32), PRECISION)

    result = tl.zeros((Y, Y), tl.float32)
    for i in range(0, fine, ROWS):
        strip = tl.dot(_rows(up, i, ROWS, X), plane, input_precision=PRECISION)
        strip = _rounded(strip, PRECISION)
        if not Z_IS_X:
            other_strip = tl.dot(_rows(first, i, ROWS, Z), other, input_precision=PRECISION)
            other_strip = _rounded(other_strip, PRECISION)
        narrowed = tl.zeros((ROWS, Y), tl.float32)
        for j in range(0, fine, COLUMNS):
            signs = tl.dot(strip, _rows(up, j, COLUMNS, X).T, input_precision=PRECISION)
            if Z_IS_X:
                tile = signs
            else:
                tile = tl.dot(other_strip, _rows(first, j, COLUMNS, Z).T, input_precision=PRECISION)
            tile = _rounded(tl.where(signs > 0, tile, SLOPE * tile), PRECISION)
            narrowed = tl.dot(tile, _rows(last, j, COLUMNS, Y), narrowed, input_precision=PRECISION)
        narrowed = _rounded(narrowed, PRECISION)
        result = tl.dot(_rows(last, i, ROWS, Y).T, narrowed, result, input_precision=PRECISION)

    y_places, y_inside = _plane(y, y_strides, y_size, sample, channel, Y)
    tl.store(y_places, result, y_inside)


@triton.jit
def _plane(tensor, strides, size, sample, channel, PADDED: tl.constexpr):  # type: ignore[no-untyped-def]
    rows, columns = tl.arange(0, PADDED)[:, None], tl.arange(0, PADDED)[None, :]
    start = tensor + sample * strides[0] + channel * strides[1]
    return start + rows * strides[2] + columns * strides[3], (rows < size) & (columns < size)


@triton.jit
def _rows(matrix, start, COUNT: tl.constexpr, WIDTH: tl.constexpr):  # type: ignore[no-untyped-def]
    return tl.load(matrix + (start + tl.arange(0, COUNT))[:, None] * WIDTH + tl.arange(0, WIDTH))


@triton.jit
def _rounded(values, PRECISION: tl.constexpr):  # type: ignore[no-untyped-def]
    """A tensor core cuts off the digits beyond TF32, which would shrink every result."""
    if PRECISION == "tf32":
        values = tl.inline_asm_elementwise(
            "cvt.rna.tf32.f32 $0, $1;", "=r,r", [values], tl.float32, True, 1
        )
    return values
