"""The CNO's 3 x 3 convolution as Numba kernels, with zero or circular padding.

oneDNN reorders both operands at every call, and has no circular padding. These kernels copy one
sample at a time into a padded buffer that stays in the cache, laid out as (block of channels, row,
column, lane). A vector holds a block of output channels.
"""

from typing import Any

import numpy as np
import torch
from numba import njit, prange
from torch import Tensor

from wbm.models.compiling import (
    Array,
    channels_last,
    empty_fields,
    kernel,
    per_channel,
    scratch_for,
)
from wbm.models.convolution import TILE
from wbm.models.simd import (
    LANES,
    add,
    add_correlated,
    add_filtered,
    load,
    load_some,
    store,
    store_some,
)


def convolve(x: Tensor, weight: Tensor, bias: Tensor | None, periodic: bool) -> Tensor:
    """For float32 and rows of whole tiles, which is not checked. The result is channels last."""
    return _Convolved.apply(x, weight, bias, periodic, False)


class _Convolved(torch.autograd.Function):
    """A convolution or its transpose. With ``_Correlated``, it has derivatives of any order."""

    @staticmethod
    def forward(
        ctx: Any, x: Tensor, weight: Tensor, bias: Tensor | None, periodic: bool, transposed: bool
    ) -> Tensor:
        ctx.save_for_backward(x, weight)
        ctx.periodic, ctx.transposed = periodic, transposed
        return _convolved(x, weight, bias, periodic, transposed)

    @staticmethod
    def backward(ctx: Any, gradient: Tensor) -> tuple[Tensor | None, ...]:
        x, weight = ctx.saved_tensors
        again = torch.is_grad_enabled()  # otherwise autograd's wrapper would only cost time
        by_x = by_weight = by_bias = None
        if ctx.needs_input_grad[0]:
            convolved = _Convolved.apply if again else _convolved
            by_x = convolved(gradient, weight, None, ctx.periodic, not ctx.transposed)
        if ctx.needs_input_grad[1] and _is_wanted(ctx.next_functions[1][0]):
            inputs, slope = (gradient, x) if ctx.transposed else (x, gradient)
            if again:
                by_weight = _Correlated.apply(inputs, slope, ctx.periodic)
            else:
                by_weight, by_bias = _correlated(inputs, slope, ctx.periodic)
        if ctx.needs_input_grad[2] and by_bias is None:
            by_bias = gradient.sum((0, 2, 3))
        return by_x, by_weight, by_bias if ctx.needs_input_grad[2] else None, None, None


def _is_wanted(node: Any) -> bool:
    """False for a weight while a gradient penalty asks for the gradient of the inputs alone."""
    try:
        return torch._C._will_engine_execute_node(node)
    except RuntimeError:  # how torch answers for a leaf that autograd.grad is to return
        return True


class _Correlated(torch.autograd.Function):
    """The gradient of a convolution's weight, from its input and the gradient of its output."""

    @staticmethod
    def forward(ctx: Any, x: Tensor, slope: Tensor, periodic: bool) -> Tensor:
        ctx.save_for_backward(x, slope)
        ctx.periodic = periodic
        return _correlated(x, slope, periodic)[0]

    @staticmethod
    def backward(ctx: Any, gradient: Tensor) -> tuple[Tensor | None, ...]:
        x, slope = ctx.saved_tensors
        by_x = _Convolved.apply(slope, gradient, None, ctx.periodic, True)
        return by_x, _Convolved.apply(x, gradient, None, ctx.periodic, False), None


def _convolved(
    x: Tensor, weight: Tensor, bias: Tensor | None, periodic: bool, transposed: bool
) -> Tensor:
    samples, taps = channels_last(x), np.ascontiguousarray(weight.numpy(force=True))
    outputs = taps.shape[1 if transposed else 0]
    y, results = empty_fields(len(samples), outputs, *samples.shape[1:3])
    packed = _blocks(outputs) * samples.shape[3] * 9 * LANES
    _convolve_all(
        samples,
        taps.reshape(*taps.shape[:2], 9),
        per_channel(bias, outputs),
        results,
        periodic,
        transposed,
        scratch_for(_threads(samples), LANES + packed + _padded_size(samples)),
    )
    return y


def _correlated(x: Tensor, slope: Tensor, periodic: bool) -> tuple[Tensor, Tensor]:
    """The gradients of the weight and of the bias."""
    samples, slopes = channels_last(x), channels_last(slope)
    threads, outputs, inputs = _threads(samples), slopes.shape[3], samples.shape[3]
    by_weight = np.empty((threads, outputs, inputs, 9), np.float32)
    by_bias = np.zeros((threads, outputs), np.float32)
    floats = LANES + _blocks(outputs) * inputs * 9 * LANES
    floats += _padded_size(samples) + _padded_size(slopes)
    _correlate_all(samples, slopes, by_weight, by_bias, periodic, scratch_for(threads, floats))
    return _total(by_weight.reshape(threads, outputs, inputs, 3, 3)), _total(by_bias)


def _total(shares: Array) -> Tensor:
    return torch.from_numpy(shares[0] if len(shares) == 1 else shares.sum(0))


def _threads(x: Array) -> int:
    return max(1, min(torch.get_num_threads(), len(x)))


def _blocks(channels: int) -> int:
    return -(-channels // LANES)


def _padded_size(x: Array) -> int:
    _, rows, columns, channels = x.shape
    return _blocks(channels) * (rows + 2) * (columns + 2) * LANES


@kernel("f4[:,:,:,::1], f4[:,:,::1], f4[::1], f4[:,:,:,::1], b1, b1, f4[:,::1]")
def _convolve_all(
    x: Array, weight: Array, bias: Array, y: Array, periodic: bool, transposed: bool, scratch: Array
) -> None:
    for thread in prange(len(scratch)):
        signed: Any = np.int64(thread)  # Numba makes a float of unsigned times signed
        _convolve(x, weight, bias, y, periodic, transposed, scratch, signed)


@njit
def _convolve(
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


@kernel("f4[:,:,:,::1], f4[:,:,:,::1], f4[:,:,:,::1], f4[:,::1], b1, f4[:,::1]")
def _correlate_all(
    x: Array, slope: Array, by_weight: Array, by_bias: Array, periodic: bool, scratch: Array
) -> None:
    for thread in prange(len(scratch)):
        signed: Any = np.int64(thread)
        _correlate(x, slope, by_weight, by_bias, periodic, scratch, signed)


@njit
def _correlate(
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
                by_weight[thread, output, channel, tap] = memory[np.uint64(place + tap * LANES)]


@njit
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


@njit
def _packed(block: int, channel: int, inputs: int) -> int:
    """Where the nine taps from one channel to a block of outputs start."""
    return LANES + (block * inputs + channel) * 9 * LANES


@njit
def _plane(channel: int, rows: int, row: int) -> int:
    return channel // LANES * (rows + 2) * row + channel % LANES


@njit
def _mask(block: int, channels: int) -> int:
    return (1 << min(channels - block * LANES, LANES)) - 1
