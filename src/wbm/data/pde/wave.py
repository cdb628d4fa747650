"""A vibrating square membrane with fixed edges, from the exact solution."""

import math
from dataclasses import dataclass
from typing import Any, ClassVar

import torch
from pydantic import NonNegativeInt, PositiveInt
from torch import Tensor

from wbm.data.pde import published
from wbm.data.pde.benchmark import Benchmark
from wbm.seeding import stream

MODES = 24
SPEED = 0.1
TIME = 5.0


def displacement(number: int, size: int, time: float) -> Tensor:
    """A sample on linspace(0, 1, size)^2. With a ~ U[-1, 1], K modes and the speed c:

    u = pi/K^2 sum_ij a_ij / (i^2 + j^2) sin(pi i x) sin(pi j y) cos(c pi t sqrt(i^2 + j^2)).
    """
    a = 2 * torch.rand(MODES, MODES, generator=stream(number, "wave"), dtype=torch.float64) - 1
    k = torch.arange(1, MODES + 1, dtype=torch.float64)
    squared = k[:, None] ** 2 + k**2
    amplitudes = a / squared * torch.cos(SPEED * math.pi * time * squared.sqrt())
    sines = torch.sin(math.pi * torch.linspace(0, 1, size, dtype=torch.float64)[:, None] * k)
    return math.pi / MODES**2 * sines @ amplitudes @ sines.T


@dataclass(frozen=True, kw_only=True)
class Wave(Benchmark):
    """The displacement at time 0 -> at time 5."""

    train: PositiveInt = 512
    validation: NonNegativeInt = 128
    test: PositiveInt = 256

    splits: ClassVar = {
        "train": range(512),
        "validation": range(1024, 1152),
        "test": range(1152, 1408),
    }
    published_file: ClassVar = published.File("WaveData_64x64_IN.h5", "Sample_{}_t_5")

    @property
    def recipe(self) -> str:
        return f"wave-v1-size{self.size}"

    @property
    def facts(self) -> dict[str, Any]:
        return {"time": TIME}

    def generate(self, numbers: range) -> Tensor:
        fields = [displacement(number, self.size, t) for number in numbers for t in (0, TIME)]
        return torch.stack(fields).unflatten(0, (-1, 2)).float()
