"""The alias-free activation's resampling filters, written as banded matrices."""

import functools

import numpy as np
from numpy.typing import NDArray

TAPS = 6  # the length of a filter, in samples of the grid that it belongs to
# Zeros before and after the upsampled signal, by out_size / in_size.
PADDING = {0.5: (16, 15), 1.0: (11, 10), 2.0: (18, 15)}


def low_pass(size: int, rate: int) -> NDArray[np.float64]:
    """The Kaiser-windowed sinc, sampled at ``rate``, that keeps what ``size`` samples can hold."""
    from scipy.signal import firwin  # half a second that other models need not pay

    cutoff = size / 2.0001
    return firwin(TAPS * rate // size, cutoff, width=2 * (0.8 * size - cutoff), fs=rate)


@functools.cache
def resampling_matrices(
    in_size: int, out_size: int
) -> tuple[NDArray[np.float64], NDArray[np.float64]]:
    """``U`` of shape ``(inner, in_size)`` and ``D`` of shape ``(out_size, inner)``.

    ``U`` puts zeros between the samples, pads, and filters. ``D`` filters and skips samples. The
    inner grid has twice the rate of the finer of the two, and a margin for the filter of ``D``.
    """
    rate = 2 * max(in_size, out_size)
    up, down = rate // in_size, rate // out_size
    before, after = PADDING[out_size / in_size]
    stuffed = np.zeros((before + rate + after, in_size))
    stuffed[before : before + rate : up] = up * np.eye(in_size)
    upsample = _convolution(low_pass(in_size, rate), len(stuffed)) @ stuffed
    return upsample, _convolution(low_pass(out_size, rate), len(upsample))[::down]


def _convolution(taps: NDArray[np.float64], length: int) -> NDArray[np.float64]:
    """The matrix of a convolution without padding."""
    rows = length - len(taps) + 1
    return np.stack([np.pad(taps[::-1], (row, rows - 1 - row)) for row in range(rows)])
