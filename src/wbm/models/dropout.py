"""Dropout with cheap masks. On a CPU, ``nn.Dropout`` costs more than all the rest of a TSMixer."""

import numpy as np
import torch
import torch.nn.functional as F
from torch import Tensor, nn

from wbm.errors import require

LEVELS = 2**16


class Dropout(nn.Module):
    """Zeroes each entry with probability ``rate``, and scales the others to keep the mean.

    On a CPU, an entry costs 16 bits of a fast generator, so the rate is rounded to a multiple of
    ``2 ** -16``. Each mask is seeded from torch's global generator, whose state thus fixes it.
    """

    def __init__(self, rate: float) -> None:
        super().__init__()
        require(0 <= rate < 1, f"dropout must be at least 0 and below 1, got {rate}")
        self.rate = rate
        self.dropped_levels = min(round(rate * LEVELS), LEVELS - 1)

    def forward(self, x: Tensor) -> Tensor:
        if not self._draws_own_mask(x):
            return F.dropout(x, self.rate, self.training)
        return x * (self._mask(x) * self._scale)

    def after_relu_(self, x: Tensor) -> tuple[Tensor, float]:
        """``dropout(relu(x))`` as a tensor and a factor, which the caller can apply more cheaply.

        Overwrites ``x``.
        """
        if not self._draws_own_mask(x):
            return F.dropout(x.relu(), self.rate, self.training), 1.0
        # ReLU passes no gradient where its result is zero, so autograd need not know of the mask.
        x.detach().mul_(self._mask(x))
        return x.relu_(), self._scale

    def extra_repr(self) -> str:
        return str(self.rate)

    @property
    def _scale(self) -> float:
        return LEVELS / (LEVELS - self.dropped_levels)

    def _draws_own_mask(self, x: Tensor) -> bool:
        return self.training and self.rate > 0 and x.is_cpu and not torch.compiler.is_compiling()

    def _mask(self, x: Tensor) -> Tensor:
        generator = np.random.SFC64(int(torch.randint(2**62, ())))
        levels = generator.random_raw(x.numel() // 4 + 1).view(np.uint16)[: x.numel()]
        kept = (levels >= self.dropped_levels).view(np.int8)  # converts faster than bool
        return torch.from_numpy(kept).view(x.shape).to(x.dtype)
