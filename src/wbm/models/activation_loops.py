"""The loops of the activation's CPU kernel, for Numba to compile.

Only one row of the fine grid exists at a time.
"""

import numpy as np
from numba.extending import register_jitable

from wbm.models import filters
from wbm.models.cpu_kernel import ZEROS
from wbm.models.filters import MARGIN, TAPS, low_pass
from wbm.models.launching import LANES
from wbm.models.simd import (
    Array,
    add,
    larger,
    load,
    load_some,
    positive,
    reloaded,
    select,
    store,
    store_some,
    symmetric_sum,
    times,
    weighted_sum,
)

Taps = tuple[np.float32, ...]

SLOPE = np.float32(filters.SLOPE)
BY_2, BY_4 = (tuple(low_pass(stride).float().numpy()) for stride in (2, 4))
# Upsampling in polyphase form: each new sample meets six of the taps, and no inserted zero.
PHASES_2 = tuple(BY_2[phase::2][::-1] for phase in range(2))
PHASES_4 = tuple(BY_4[phase::4][::-1] for phase in range(4))
HALF_2, HALF_4 = BY_2[:TAPS], BY_4[: 2 * TAPS]  # the filters are symmetric


@register_jitable
def filter_bundles(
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
            _filter(x, bias, y, own, known, gain, memory, bundle, PHASES_2, HALF_2)
        elif m < n:
            _filter(x, bias, y, own, known, gain, memory, bundle, PHASES_2, HALF_4)
        else:
            _filter(x, bias, y, own, known, gain, memory, bundle, PHASES_4, HALF_2)


@register_jitable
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
    half: Taps,
) -> None:
    n, m, channels, fine = x.shape[1], y.shape[1], len(bias), len(signs)
    up, down = len(phases), 2 * len(half) // TAPS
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
        above = planes + (row + up_reach) // up * in_row
        weights = reloaded(phases[(row + up_reach) % up])
        for j in range(n):
            values = weighted_sum(memory, above + j * LANES, in_row, weights)
            store(memory, coarse_row + (ZEROS + j) * LANES, values)
        # One phase and one case at a time: AVX2 has registers for no more taps.
        for phase in range(up):
            weights, first = reloaded(phases[phase]), phase + MARGIN - up_reach
            if known:
                for j in range(n + ZEROS):
                    values = weighted_sum(memory, coarse_row + j * LANES, LANES, weights)
                    kept = signs[row, np.uint64(first + j * up)]
                    values = select(kept, values, times(values, SLOPE))
                    store(memory, fine_row + (first + j * up) * LANES, values)
            else:
                for j in range(n + ZEROS):
                    values = weighted_sum(memory, coarse_row + j * LANES, LANES, weights)
                    signs[row, np.uint64(first + j * up)] = positive(values)
                    values = larger(values, times(values, SLOPE))
                    store(memory, fine_row + (first + j * up) * LANES, values)
        taps = reloaded(half)
        for j in range(m):
            first = fine_row + (j * down + MARGIN - down_reach) * LANES
            values = symmetric_sum(memory, first, LANES, taps)
            store(memory, narrowed + (MARGIN + row) * out_row + j * LANES, values)

    for i in range(m):
        above = narrowed + (i * down + MARGIN - down_reach) * out_row
        for sample in samples:
            lane, mask = _lanes(sample, channels, start)
            place, taps = (sample * m + i) * m * channels - lane, reloaded(half)
            for j in range(m):
                values = times(symmetric_sum(memory, above + j * LANES, out_row, taps), gain)
                store_some(y, place + j * channels, mask, values)


@register_jitable
def _lanes(sample: int, channels: int, start: int) -> tuple[int, int]:
    """The lane of a sample's first channel, which may lie before the bundle, and its mask."""
    lane = sample * channels - start
    return lane, (1 << min(lane + channels, LANES)) - (1 << max(lane, 0))
