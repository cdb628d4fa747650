"""Noise that gives a sample the target of another."""

from dataclasses import dataclass
from typing import Literal

import torch
from torch import Tensor

from wbm.errors import require
from wbm.noise.base import Noise


@dataclass(frozen=True, kw_only=True)
class Mispair(Noise):
    """``fraction`` of the targets change places, within each group or across the whole set."""

    scope: Literal["group", "set"] = "group"

    corrupts = ("targets",)

    @property
    def needs_groups(self) -> bool:
        return self.scope == "group"

    def __call__(
        self, values: Tensor, generator: torch.Generator, groups: Tensor | None = None
    ) -> Tensor:
        """Without ``groups``, all samples form one group."""
        source = torch.arange(len(values))
        blocks: tuple[Tensor, ...] = (source.clone(),)
        if self.needs_groups and groups is not None:
            sizes = groups.unique(return_counts=True)[1]
            blocks = groups.argsort(stable=True).cpu().split(sizes.tolist())
        largest = max(map(len, blocks))
        require(
            self.fraction == 0 or round(self.fraction * largest) >= 2,
            f"noise.fraction={self.fraction} mis-pairs nothing in groups of {largest}: "
            "it takes two targets to change places",
        )
        for members in blocks:
            hit = members[self.choose(len(members), generator)]
            source[hit] = hit.roll(1)  # one cycle, so that no target stays where it was
        return values[source.to(values.device, non_blocking=True)]


def random_groups(count: int, size: int, generator: torch.Generator) -> Tensor:
    """Deal ``count`` samples into groups of ``size``; the last group takes what is left."""
    return torch.randperm(count, generator=generator) // size
