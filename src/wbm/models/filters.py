"""The low-pass filters of the alias-free activation.

A filter links a grid to one that is ``stride`` (2 or 4) times finer. The finer grid has a margin
of ``MARGIN`` samples on each side for the filter's tails. Filters act on one axis at a time.
"""

import math

import torch
import torch.nn.functional as F
from torch import Tensor

TAPS = 6  # the length of a filter, in samples of the coarser grid
MARGIN = 5
SLOPE = 0.2  # of the LeakyReLU between the filters
GAIN = math.sqrt(2)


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
    reach = (TAPS - 1) * stride // 2 - MARGIN  # of the outermost filter, beyond the margin
    responses = F.conv1d(impulses, low_pass(stride)[None, None], None, stride, reach)
    return responses[:, 0].T.contiguous()


def resampling_matrices(in_size: int, out_size: int) -> tuple[Tensor, Tensor]:
    """``U`` and ``D`` in float32, with which the activation is ``D lrelu(U X U') D'``."""
    rate = 2 * max(in_size, out_size)
    up = rate // in_size * filter_matrix(in_size, rate // in_size).T
    down = GAIN**0.5 * filter_matrix(out_size, rate // out_size)
    return up.float().contiguous(), down.float()
