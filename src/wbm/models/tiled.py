"""Upsample, LeakyReLU, downsample: the CPU form, a few samples at a time.

The fine grid has five times the entries of the input. Here only one tile of it exists at once,
and stays in cache. The backward pass keeps one byte of each entry: its sign.
Tiles are filtered in float32 whatever the input's type: these convolutions are slower in bfloat16.

Once the signs are fixed the map is linear, and its transpose is the same map with the two strides
exchanged. So ``_gated`` is its own derivative, to any order. Both functions are registered as
operators, so that ``torch.compile`` calls them as they are.
"""

import math
from typing import Any

import torch
import torch.nn.functional as F
from torch import Tensor

from wbm.models.filters import downsample, fine_size, upsample

SLOPE = 0.2
GAIN = math.sqrt(2)
TILE = 3 * 2**18  # entries of the fine grid; smaller tiles lose more to the cost of a call


def filtered_leaky_relu(x: Tensor, up: int, down: int) -> Tensor:
    """``(batch, n, n, channels)`` to ``(batch, m, m, channels)``, with ``m = n up / down``."""
    return _activate(x, up, down, torch.is_grad_enabled() and x.requires_grad)[0]


@torch.library.custom_op("wbm::activate", mutates_args=(), device_types="cpu")
def _activate(x: Tensor, up: int, down: int, keep_signs: bool) -> tuple[Tensor, Tensor]:
    y, signs = _allocate(x, up, down, keep_signs)
    with torch.autocast("cpu", enabled=False):
        for tile in _tiles(x, up):
            fine = F.leaky_relu_(upsample(x[tile].float(), up), SLOPE)
            y[tile] = downsample(fine, down, GAIN)
            if keep_signs:
                signs[tile] = fine.sign_()  # several times faster than a comparison into bool
    return y, signs


@torch.library.custom_op("wbm::gated", mutates_args=(), device_types="cpu")
def _gated(x: Tensor, signs: Tensor, up: int, down: int, gain: float) -> Tensor:
    y = _output(x, up, down)
    with torch.autocast("cpu", enabled=False):
        for tile in _tiles(x, up):
            fine = upsample(x[tile].float(), up)
            torch.ops.aten.leaky_relu_backward.grad_input(
                fine, signs[tile].float(), SLOPE, False, grad_input=fine
            )
            y[tile] = downsample(fine, down, gain)
    return y


def _tiles(x: Tensor, up: int) -> list[slice]:
    batch, size, _, channels = x.shape
    count = min(batch, math.ceil(batch * fine_size(size, up) ** 2 * channels / TILE))
    return [slice(batch * i // count, batch * (i + 1) // count) for i in range(count)]


def _output(x: Tensor, up: int, down: int) -> Tensor:
    batch, size, _, channels = x.shape
    return x.new_empty(batch, size * up // down, size * up // down, channels)


def _allocate(x: Tensor, up: int, down: int, keep_signs: bool) -> tuple[Tensor, Tensor]:
    batch, size, _, channels = x.shape
    fine = fine_size(size, up) if keep_signs else 0
    return _output(x, up, down), x.new_empty(batch, fine, fine, channels, dtype=torch.int8)


def _remember_activate(ctx: Any, inputs: tuple, output: tuple[Tensor, Tensor]) -> None:
    x, up, down, _ = inputs
    _remember_gated(ctx, (x, output[1], up, down, GAIN), output[0])


def _remember_gated(ctx: Any, inputs: tuple, output: Tensor) -> None:
    _, signs, ctx.up, ctx.down, ctx.gain = inputs
    ctx.save_for_backward(signs)
    ctx.set_materialize_grads(False)  # or each call would fill a gradient for the signs


def _transposed(ctx: Any, gradient: Tensor | None) -> Tensor | None:
    if gradient is None:
        return None
    gain = ctx.gain * (ctx.up / ctx.down) ** 2
    return _gated(gradient, ctx.saved_tensors[0], ctx.down, ctx.up, gain)


_activate.register_fake(_allocate)
_activate.register_autograd(
    lambda ctx, gradient, _: (_transposed(ctx, gradient), None, None, None),
    setup_context=_remember_activate,
)
_gated.register_fake(lambda x, signs, up, down, gain: _output(x, up, down))
_gated.register_autograd(
    lambda ctx, gradient: (_transposed(ctx, gradient), None, None, None, None),
    setup_context=_remember_gated,
)
