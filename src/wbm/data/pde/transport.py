"""A disk carried along by a constant velocity: data with a discontinuity."""

from dataclasses import dataclass
from typing import Any, ClassVar

import torch
from pydantic import NonNegativeInt, PositiveInt
from torch import Tensor

from wbm.data.pde import published
from wbm.data.pde.benchmark import Benchmark
from wbm.seeding import stream

VELOCITY = 0.2  # along each axis
TIME = 1.0


def disk(number: int, size: int, time: float) -> Tensor:
    """A sample on linspace(0, 1, size)^2: one inside a disk and zero outside.

    The radius is U(0.1, 0.2), and the centre starts in U(0.2, 0.4)^2.
    """
    draws = torch.rand(3, generator=stream(number, "transport"), dtype=torch.float64)
    radius = 0.1 + 0.1 * draws[0]
    x, y = 0.2 + 0.2 * draws[1:] + VELOCITY * time
    grid = torch.linspace(0, 1, size, dtype=torch.float64)
    return (torch.hypot(grid - x, grid[:, None] - y) <= radius).float()


@dataclass(frozen=True, kw_only=True)
class Transport(Benchmark):
    """The disk -> the same disk, moved by (0.2, 0.2)."""

    train: PositiveInt = 512
    validation: NonNegativeInt = 256
    test: PositiveInt = 256

    splits: ClassVar = {
        "train": range(512),
        "validation": range(512, 768),
        "test": range(768, 1024),
    }
    published_file: ClassVar = published.File("DiscTranslation_64x64_IN.h5")

    @property
    def recipe(self) -> str:
        return f"transport-v1-size{self.size}"

    @property
    def facts(self) -> dict[str, Any]:
        return {"time": TIME}

    def generate(self, numbers: range) -> Tensor:
        fields = [disk(number, self.size, t) for number in numbers for t in (0, TIME)]
        return torch.stack(fields).unflatten(0, (-1, 2))
