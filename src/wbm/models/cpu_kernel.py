"""The alias-free activation as one Numba kernel. Only one row of the fine grid exists at a time.

The kernel works on bundles of 16 planes, one in each lane of a vector: 16 channels of a sample, or
the channels of several samples. The backward pass keeps one bit of each fine entry, its sign.
"""

import functools
import logging
import math
import types
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numba
import numpy as np
import torch
from llvmlite.binding import get_host_cpu_name
from numba import njit, prange
from torch import Tensor

from wbm.models import filters, simd
from wbm.models.filters import GAIN, MARGIN, TAPS, fine_size, low_pass
from wbm.models.simd import (
    LANES,
    add,
    load,
    load_some,
    positive,
    select,
    store,
    store_some,
    times,
    weighted_sum,
)
from wbm.storage import sha256

Array = np.ndarray
Taps = tuple[np.float32, ...]

SLOPE = np.float32(filters.SLOPE)
BY_2, BY_4 = (tuple(low_pass(stride).float().numpy()) for stride in (2, 4))
# Upsampling in polyphase form: each new sample meets six of the taps, and no inserted zero.
PHASES_2 = tuple(BY_2[phase::2][::-1] for phase in range(2))
PHASES_4 = tuple(BY_4[phase::4][::-1] for phase in range(4))
ZEROS = TAPS - 1  # around the input

log = logging.getLogger(__name__)


def activate(x: Tensor, bias: Tensor, out_size: int) -> Tensor:
    """``(batch, channels, n, n)`` to ``(batch, channels, out_size, out_size)``, channels last."""
    keep = torch.is_grad_enabled() and (x.requires_grad or bias.requires_grad)
    bias = bias.float().expand(x.shape[1])  # the kernel checks no index
    return _Filtered.apply(x.float(), bias, out_size, None, keep).to(x.dtype)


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
        threads = max(1, min(torch.get_num_threads(), bundles))
        known = signs is not None
        if signs is None:
            kept = bundles if keep else threads
            signs = torch.empty(kept, fine, fine + 2 * MARGIN, dtype=torch.uint16)
        y = torch.empty((batch, channels, m, m), memory_format=torch.channels_last, dtype=x.dtype)
        rows = (n + 2 * ZEROS) * (n + 1) + (fine + 2 * MARGIN) * (m + 2) + n + 2 * ZEROS
        _kernel(threads)(
            x.detach().permute(0, 2, 3, 1).contiguous().numpy(),
            np.zeros(channels, np.float32) if bias is None else bias.detach().contiguous().numpy(),
            y.permute(0, 2, 3, 1).numpy(),
            signs.numpy(),
            known,
            gain,
            torch.empty(threads, (1 + rows) * LANES, dtype=x.dtype).numpy(),  # aligned for vectors
        )
        ctx.save_for_backward(signs)
        ctx.size, ctx.gain = n, gain
        return y

    @staticmethod
    def backward(ctx: Any, gradient: Tensor) -> tuple[Tensor | None, ...]:
        by_x = _Filtered.apply(gradient, None, ctx.size, *ctx.saved_tensors, True, ctx.gain)
        by_bias = by_x.sum((0, 2, 3)) if ctx.needs_input_grad[1] else None
        return by_x, by_bias, None, None, None, None


def _kernel(threads: int) -> Callable[..., None]:
    if threads == 1:  # starts no thread pool, after which a process could not fork
        return _compiled(parallel=False)
    wanted = torch.get_num_threads()
    numba.set_num_threads(min(threads, numba.config.NUMBA_NUM_THREADS))  # type: ignore[attr-defined]
    if torch.get_num_threads() != wanted:  # they share OpenMP, which Numba resets as it starts
        torch.set_num_threads(wanted)
    return _compiled(parallel=True)


@functools.cache
def _compiled(parallel: bool) -> Callable[..., None]:
    # Numba names a cache file after the function. With one name for each machine code, jobs that
    # start at once can only overwrite a file with its equal.
    sources = "".join(sha256(Path(str(module.__file__)))[:6] for module in (filters, simd))
    function = types.FunctionType(_all_bundles.__code__, globals())
    function.__qualname__ = f"{'threads' if parallel else 'alone'}_{get_host_cpu_name()}_{sources}"
    signature = "void(f4[:,:,:,::1], f4[::1], f4[:,:,:,::1], u2[:,:,::1], b1, f4, f4[:,::1])"
    compile_ = functools.partial(njit, signature, parallel=parallel, nogil=True)
    try:
        return compile_(cache=True)(function)
    except (RuntimeError, OSError) as error:  # neither the package nor the home can be written
        log.warning("The CNO compiles at every start; set NUMBA_CACHE_DIR to a folder. %s", error)
        return compile_()(function)


def _all_bundles(
    x: Array, bias: Array, y: Array, signs: Array, known: bool, gain: float, scratch: Array
) -> None:
    for thread in prange(len(scratch)):
        signed: Any = np.int64(thread)  # Numba makes a float of unsigned times signed
        _share(x, bias, y, signs, known, gain, scratch, signed)


@njit
def _share(
    x: Array,
    bias: Array,
    y: Array,
    signs: Array,
    known: bool,
    gain: float,
    scratch: Array,
    thread: int,
) -> None:
    """One thread's bundles. Each ratio of sizes gets its own code, with its taps as constants."""
    bundles, threads = -(-len(x) * len(bias) // LANES), len(scratch)
    memory, n, m = scratch[thread], x.shape[1], y.shape[1]
    memory[:] = 0  # the margins stay zero
    for bundle in range(thread * bundles // threads, (thread + 1) * bundles // threads):
        own = signs[bundle if len(signs) == bundles else thread]
        if m == n:
            _filter(x, bias, y, own, known, gain, memory, bundle, PHASES_2, BY_2)
        elif m < n:
            _filter(x, bias, y, own, known, gain, memory, bundle, PHASES_2, BY_4)
        else:
            _filter(x, bias, y, own, known, gain, memory, bundle, PHASES_4, BY_2)


@njit
def _filter(
    x: Array,
    bias: Array,
    y: Array,
    signs: Array,
    known: bool,
    gain: float,
    memory: Array,
    bundle: int,
    phases: tuple[Taps, ...],
    taps: Taps,
) -> None:
    n, m, channels, fine = x.shape[1], y.shape[1], len(bias), len(signs)
    up, down = len(phases), len(taps) // TAPS
    # How far the outermost filters reach beyond the fine grid.
    up_reach, down_reach = ZEROS * up // 2 - MARGIN, ZEROS * down // 2 - MARGIN
    # A vector of zeros, then four buffers. Their rows are one vector longer than needed: a power
    # of two apart, they would evict each other from the cache.
    in_row, out_row = (n + 1) * LANES, (m + 1) * LANES
    planes = LANES
    coarse_row = planes + (n + 2 * ZEROS) * in_row
    fine_row = coarse_row + (n + 2 * ZEROS) * LANES
    narrowed = fine_row + (fine + 2 * MARGIN) * LANES
    start, stop = bundle * LANES, min((bundle + 1) * LANES, len(x) * channels)
    samples = range(start // channels, (stop - 1) // channels + 1)

    for sample in samples:
        lane, mask = _lanes(sample, channels, start)
        shift = load_some(bias, -lane, mask, load(memory, 0))
        for i in range(n):
            source, place = (sample * n + i) * n * channels - lane, planes + (ZEROS + i) * in_row
            for j in range(n):
                values = add(load_some(x, source + j * channels, mask, shift), shift)
                store_some(memory, place + j * LANES, mask, values)

    for row in range(fine):
        above, weights = planes + (row + up_reach) // up * in_row, phases[(row + up_reach) % up]
        for j in range(n):
            values = weighted_sum(memory, above + j * LANES, in_row, weights)
            store(memory, coarse_row + (ZEROS + j) * LANES, values)
        for j in range(n + ZEROS):
            for phase in range(up):
                column = j * up + phase + MARGIN - up_reach
                values = weighted_sum(memory, coarse_row + j * LANES, LANES, phases[phase])
                if known:
                    kept = signs[row, np.uint64(column)]
                else:
                    kept = signs[row, np.uint64(column)] = positive(values)
                store(memory, fine_row + column * LANES, select(kept, values, times(values, SLOPE)))
        for j in range(m):
            first = fine_row + (j * down + MARGIN - down_reach) * LANES
            values = weighted_sum(memory, first, LANES, taps)
            store(memory, narrowed + (MARGIN + row) * out_row + j * LANES, values)

    for i in range(m):
        above = narrowed + (i * down + MARGIN - down_reach) * out_row
        for sample in samples:
            lane, mask = _lanes(sample, channels, start)
            place = (sample * m + i) * m * channels - lane
            for j in range(m):
                values = times(weighted_sum(memory, above + j * LANES, out_row, taps), gain)
                store_some(y, place + j * channels, mask, values)


@njit
def _lanes(sample: int, channels: int, start: int) -> tuple[int, int]:
    """The lane of a sample's first channel, which may lie before the bundle, and its mask."""
    lane = sample * channels - start
    return lane, (1 << min(lane + channels, LANES)) - (1 << max(lane, 0))
