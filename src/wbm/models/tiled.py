"""Upsample, LeakyReLU, downsample: the CPU form, a few samples at a time.

The fine grid has several times the entries of the input. Here only one tile of it exists at once,
and stays in cache. The backward pass keeps one byte of each entry: its sign.
"""

import math
from typing import Any

import torch
import torch.nn.functional as F
from torch import Tensor

from wbm.models.filters import downsample, fine_size, upsample

SLOPE = 0.2
GAIN = math.sqrt(2)
TILE = 3 * 2**19  # entries of the fine grid; smaller tiles lose more to the cost of each call


def filtered_leaky_relu(x: Tensor, up: int, down: int) -> Tensor:
    """``(batch, n, n, channels)`` to ``(batch, m, m, channels)``, with ``m = n up / down``."""
    # These convolutions are slower in bfloat16, and the taps would lose their precision.
    with torch.autocast("cpu", enabled=False):
        return _Filtered.apply(x.float(), up, down, GAIN, ()).to(x.dtype)


class _Filtered(torch.autograd.Function):
    """Takes each entry's slope from ``signs``, or from the entry itself if there are none.

    Once the signs are fixed the map is linear, and its transpose is the same map with the two
    strides exchanged. So this function is its own derivative, to any order.
    """

    @staticmethod
    def forward(
        ctx: Any, x: Tensor, up: int, down: int, gain: float, signs: tuple[Tensor, ...]
    ) -> Tensor:
        batch, size, _, channels = x.shape
        entries = batch * fine_size(size, up) ** 2 * channels
        tiles = x.tensor_split(len(signs) or min(batch, math.ceil(entries / TILE)))
        outputs, found = [], []
        for index, tile in enumerate(tiles):
            fine = upsample(tile, up)
            if signs:
                torch.ops.aten.leaky_relu_backward.grad_input(
                    fine, signs[index].float(), SLOPE, False, grad_input=fine
                )
            else:
                F.leaky_relu_(fine, SLOPE)
            outputs.append(downsample(fine, down, gain))
            if not signs and ctx.needs_input_grad[0]:
                found.append(fine.sign_().to(torch.int8))  # several times faster than `fine > 0`
            del fine  # so that the next tile gets this memory, still in cache
        ctx.save_for_backward(*(signs or found))
        ctx.transposed = (down, up, gain * (up / down) ** 2)
        return torch.cat(outputs) if len(outputs) > 1 else outputs[0]

    @staticmethod
    def backward(ctx: Any, gradient: Tensor) -> tuple[Tensor | None, ...]:
        with torch.autocast("cpu", enabled=False):
            gradient = _Filtered.apply(gradient, *ctx.transposed, ctx.saved_tensors)
        return gradient, None, None, None, None
