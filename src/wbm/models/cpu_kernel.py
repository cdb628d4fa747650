"""The alias-free activation as one kernel for a CPU.

The kernel works on bundles of planes, one in each lane of a vector: some channels of a sample, or
the channels of several samples. The backward pass keeps one bit of each fine entry, its sign.
"""

import math
from typing import Any

import torch
from torch import Tensor

from wbm.models.filters import GAIN, MARGIN, TAPS, fine_size
from wbm.models.launching import LANES, Kernel, empty, per_channel, threads_for

ZEROS = TAPS - 1  # around the input
MASK = torch.uint16 if LANES == 16 else torch.uint8


def activate(x: Tensor, bias: Tensor, out_size: int) -> Tensor:
    """``(batch, channels, n, n)`` to ``(batch, channels, out_size, out_size)``, channels last."""
    keep = torch.is_grad_enabled() and (x.requires_grad or bias.requires_grad)
    return _Filtered.apply(x.float(), bias.float(), out_size, None, keep).to(x.dtype)


class _Filtered(torch.autograd.Function):
    """Takes each fine entry's slope from ``signs``, or from the entry itself if there are none.

    Once the signs are fixed the map is linear, and its transpose is the same map with the two
    sizes exchanged. So this function is its own derivative, to any order.
    """

    @staticmethod
    def forward(
        ctx: Any,
        x: Tensor,
        bias: Tensor | None,
        m: int,
        signs: Tensor | None,
        keep: bool,
        gain: float | None = None,
    ) -> Tensor:
        batch, channels, n, _ = x.shape
        up = 2 * max(n, m) // n
        gain = gain or GAIN * up**2  # the inserted zeros dilute the signal
        fine, bundles = fine_size(n, up), math.ceil(batch * channels / LANES)
        threads = threads_for(bundles)
        known = signs is not None
        if signs is None:
            kept = bundles if keep else threads
            signs = empty(kept, fine, fine + 2 * MARGIN, dtype=MASK)
        y = empty(batch, channels, m, m)
        rows = (n + 2 * ZEROS) * (n + 1) + (fine + 2 * MARGIN) * (m + 2) + n + 2 * ZEROS
        _all_bundles(
            x,
            per_channel(bias, channels),
            y,
            signs,
            known,
            gain,
            threads=threads,
            scratch=(1 + rows) * LANES,
        )
        ctx.save_for_backward(signs)
        ctx.size, ctx.gain = n, gain
        return y

    @staticmethod
    def backward(ctx: Any, gradient: Tensor) -> tuple[Tensor | None, ...]:
        by_x = _Filtered.apply(gradient, None, ctx.size, *ctx.saved_tensors, True, ctx.gain)
        by_bias = by_x.sum((0, 2, 3)) if ctx.needs_input_grad[1] else None
        return by_x, by_bias, None, None, None, None


@Kernel
def _all_bundles() -> Any:
    from wbm.models.activation_loops import filter_bundles

    return filter_bundles
