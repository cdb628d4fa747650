"""The loops of the convolution's CPU kernels, for Numba to compile.

They copy one sample at a time into a padded buffer that stays in the cache, laid out as (block of
channels, row, column, lane). A vector holds a block of output channels.
"""

import numpy as np
from numba.extending import register_jitable

from wbm.models.convolution import TILE
from wbm.models.launching import LANES
from wbm.models.simd import (
    Array,
    add,
    add_correlated,
    add_filtered,
    load,
    load_some,
    store,
    store_some,
)


@register_jitable
def convolve(
    x: Array,
    weight: Array,
    bias: Array,
    y: Array,
    periodic: bool,
    transposed: bool,
    scratch: Array,
    thread: int,
) -> None:
    """One thread's samples. Its memory holds a vector of zeros, the weights and a sample."""
    (batch, rows, columns, inputs), outputs = x.shape, y.shape[3]
    memory, row, blocks = scratch[thread], (columns + 2) * LANES, -(-outputs // LANES)
    padded = LANES + blocks * inputs * 9 * LANES
    memory[:] = 0
    for output in range(outputs):
        for channel in range(inputs):
            place = _packed(output // LANES, channel, inputs) + output % LANES
            for tap in range(9):
                value = (
                    weight[channel, output, 8 - tap] if transposed else weight[output, channel, tap]
                )
                memory[np.uint64(place + tap * LANES)] = value

    for sample in range(thread * batch // len(scratch), (thread + 1) * batch // len(scratch)):
        _pad(x, sample, memory, padded, periodic)
        for block in range(blocks):
            mask = _mask(block, outputs)
            b = load_some(bias, block * LANES, mask, load(memory, 0))
            for i in range(rows):
                for j in range(0, columns, TILE):
                    sums = (b, b, b, b, b, b, b, b)
                    for channel in range(inputs):
                        pixel = padded + _plane(channel, rows, row) + i * row + j * LANES
                        taps = _packed(block, channel, inputs)
                        sums = add_filtered(sums, memory, pixel, memory, taps)
                        sums = add_filtered(sums, memory, pixel + row, memory, taps + 3 * LANES)
                        sums = add_filtered(sums, memory, pixel + 2 * row, memory, taps + 6 * LANES)
                    place = ((sample * rows + i) * columns + j) * outputs + block * LANES
                    for k in range(TILE):
                        store_some(y, place + k * outputs, mask, sums[k])


@register_jitable
def correlate(
    x: Array,
    slope: Array,
    by_weight: Array,
    by_bias: Array,
    periodic: bool,
    scratch: Array,
    thread: int,
) -> None:
    """The sum over one thread's samples. Its memory holds zeros, the sums and a pair of samples."""
    (batch, rows, columns, inputs), outputs = x.shape, slope.shape[3]
    memory, row, blocks = scratch[thread], (columns + 2) * LANES, -(-outputs // LANES)
    slopes = LANES + blocks * inputs * 9 * LANES
    padded = slopes + blocks * (rows + 2) * row
    memory[:] = 0
    by_bias[thread] = 0
    z = load(memory, 0)
    for sample in range(thread * batch // len(scratch), (thread + 1) * batch // len(scratch)):
        _pad(x, sample, memory, padded, periodic)
        _pad(slope, sample, memory, slopes, False)
        for block in range(blocks):
            inside = slopes + (block * (rows + 2) + 1) * row + LANES
            total = z
            for place in range(inside, inside + rows * row, LANES):
                total = add(total, load(memory, place))
            place, mask = thread * outputs + block * LANES, _mask(block, outputs)
            store_some(by_bias, place, mask, add(total, load_some(by_bias, place, mask, z)))
            for channel in range(inputs):
                sums, plane = (z, z, z, z, z, z, z, z, z), padded + _plane(channel, rows, row)
                for i in range(rows):
                    for j in range(0, columns, TILE):
                        at = i * row + j * LANES
                        sums = add_correlated(sums, memory, plane + at, row, memory, inside + at)
                for tap in range(9):
                    place = _packed(block, channel, inputs) + tap * LANES
                    store(memory, place, add(load(memory, place), sums[tap]))

    for output in range(outputs):
        for channel in range(inputs):
            place = _packed(output // LANES, channel, inputs) + output % LANES
            for tap in range(9):
                value = memory[np.uint64(place + tap * LANES)]
                by_weight[thread, output, channel, tap // 3, tap % 3] = value


@register_jitable
def _pad(x: Array, sample: int, memory: Array, start: int, periodic: bool) -> None:
    """Copy a sample into blocks of channels. Unless periodic, their borders stay as they are."""
    _, rows, columns, channels = x.shape
    row, zeros = (columns + 2) * LANES, load(memory, 0)
    for block in range(-(-channels // LANES)):
        top, mask = start + block * (rows + 2) * row, _mask(block, channels)
        for i in range(rows):
            source = (sample * rows + i) * columns * channels + block * LANES
            left = top + (i + 1) * row
            for j in range(columns):
                values = load_some(x, source + j * channels, mask, zeros)
                store(memory, left + (j + 1) * LANES, values)
            if periodic:
                store(memory, left, load(memory, left + columns * LANES))
                store(memory, left + (columns + 1) * LANES, load(memory, left + LANES))
        if periodic:
            for place in range(top, top + row, LANES):
                store(memory, place, load(memory, place + rows * row))
                store(memory, place + (rows + 1) * row, load(memory, place + row))


@register_jitable
def _packed(block: int, channel: int, inputs: int) -> int:
    """Where the nine taps from one channel to a block of outputs start."""
    return LANES + (block * inputs + channel) * 9 * LANES


@register_jitable
def _plane(channel: int, rows: int, row: int) -> int:
    return channel // LANES * (rows + 2) * row + channel % LANES


@register_jitable
def _mask(block: int, channels: int) -> int:
    return (1 << min(channels - block * LANES, LANES)) - 1
