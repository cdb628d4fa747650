"""What every noise provides."""

from dataclasses import dataclass
from typing import ClassVar

import torch
from torch import Tensor

from wbm.validation import Share, Validated


@dataclass(frozen=True, kw_only=True)
class Noise(Validated):
    """Corrupts ``fraction`` of the samples of a ``(samples, ...)`` tensor, and returns a copy.

    All draws come from the CPU generator that is passed in, whatever the tensor's device.
    """

    fraction: Share = 0.3

    corrupts: ClassVar[tuple[str, ...]] = ("inputs", "targets")
    section = "noise"

    def __call__(
        self, values: Tensor, generator: torch.Generator, groups: Tensor | None = None
    ) -> Tensor:
        raise NotImplementedError

    @property
    def needs_groups(self) -> bool:
        return False

    def choose(self, count: int, generator: torch.Generator) -> Tensor:
        """The indices of the samples that are hit, in random order."""
        return torch.randperm(count, generator=generator)[: round(self.fraction * count)]
