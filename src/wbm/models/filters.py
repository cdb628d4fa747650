"""The low-pass filters of the alias-free activation, and resampling with them.

A filter links a grid to one that is ``stride`` (2 or 4) times finer. The finer grid has a margin
of ``MARGIN`` samples on each side for the filter's tails. Filters act on one axis at a time, in
two equal forms: depthwise convolutions, which skip every zero and suit a CPU, and matrices.
"""

import functools
import math

import torch
import torch.nn.functional as F
from torch import Tensor

TAPS = 6  # the length of a filter, in samples of the coarser grid
MARGIN = 5


def low_pass(stride: int) -> Tensor:
    """A Kaiser-windowed sinc that sums to one, with its cutoff at the coarser grid's limit."""
    length = TAPS * stride
    cutoff = 1 / 2.0001  # in cycles per coarse sample, as is the transition band
    transition = 2 * (0.8 - cutoff)
    # Kaiser's design formulas. Importing scipy.signal for them would cost each run half a second.
    decibels = 2.285 * (length - 1) * 2 * math.pi * transition / stride + 7.95
    window = torch.kaiser_window(length, False, 0.1102 * (decibels - 8.7), dtype=torch.float64)
    position = (torch.arange(length, dtype=torch.float64) - (length - 1) / 2) / stride
    taps = window * torch.sinc(2 * cutoff * position)
    return taps / taps.sum()


def fine_size(size: int, stride: int) -> int:
    return size * stride + 2 * MARGIN


def filter_matrix(size: int, stride: int) -> Tensor:
    """The banded ``(size, fine size)`` matrix that downsamples one axis.

    Its transpose, times ``stride``, upsamples.
    """
    impulses = torch.eye(fine_size(size, stride), dtype=torch.float64)[:, None]
    responses = F.conv1d(impulses, low_pass(stride)[None, None], None, stride, _overhang(stride))
    return responses[:, 0].T.contiguous()


def upsample(x: Tensor, stride: int) -> Tensor:
    """``(batch, size, size, channels)`` to ``(batch, fine size, fine size, channels)``."""
    batch, size, _, channels = x.shape
    fine, overhang = fine_size(size, stride), _overhang(stride)

    # Along rows, in polyphase form. Each copy of the channels meets its own six taps, and in this
    # layout the results already lie interleaved.
    copies = _channels_first(torch.cat([x] * stride, dim=3))
    phases = _phase_kernel(stride, channels)
    x = _channels_last(F.conv2d(copies, phases, padding=(0, TAPS - 1), groups=stride * channels))
    x = x.reshape(batch, size, -1, channels)[:, :, overhang : overhang + fine]

    # Along columns, all entries of a row are alike, so regroup them to fill vector registers.
    lanes = math.gcd(fine * channels, 64)
    x = _channels_first(x.reshape(batch, size, -1, lanes))
    kernel = _kernel(stride, lanes, stride).view(lanes, 1, -1, 1)
    x = F.conv_transpose2d(x, kernel, stride=(stride, 1), padding=(overhang, 0), groups=lanes)
    return _channels_last(x).reshape(batch, fine, fine, channels)


def downsample(x: Tensor, stride: int, gain: float) -> Tensor:
    """``(batch, fine size, fine size, channels)`` to ``(batch, size, size, channels)``."""
    batch, fine, _, channels = x.shape
    x = _decimate(x.reshape(batch, 1, fine, fine * channels), stride, 1.0)
    return _decimate(x.reshape(batch, -1, fine, channels), stride, gain)


def _decimate(x: Tensor, stride: int, gain: float) -> Tensor:
    """Filter the last axis but one, and keep every ``stride``-th sample."""
    lanes = x.shape[3]
    kernel = _kernel(stride, lanes, gain)
    x = F.conv2d(_channels_first(x), kernel, None, (1, stride), (0, _overhang(stride)), 1, lanes)
    return _channels_last(x)


def _overhang(stride: int) -> int:
    """How far the filter of the outermost coarse sample reaches beyond the margin."""
    return (TAPS - 1) * stride // 2 - MARGIN


@functools.cache
def _kernel(stride: int, lanes: int, gain: float) -> Tensor:
    return (gain * low_pass(stride)).float().repeat(lanes, 1, 1, 1)


@functools.cache
def _phase_kernel(stride: int, channels: int) -> Tensor:
    phases = stride * low_pass(stride).view(TAPS, stride).flip(0).T
    return phases.float().repeat_interleave(channels, dim=0).view(-1, 1, 1, TAPS)


def _channels_first(x: Tensor) -> Tensor:
    return x.permute(0, 3, 1, 2)


def _channels_last(x: Tensor) -> Tensor:
    return x.permute(0, 2, 3, 1)
