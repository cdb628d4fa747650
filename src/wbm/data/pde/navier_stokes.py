"""A perturbed double shear layer, which rolls up into vortices."""

import math
from dataclasses import dataclass
from typing import Any, ClassVar

import torch
from pydantic import NonNegativeInt, PositiveFloat, PositiveInt
from torch import Tensor

from wbm.data.pde import published
from wbm.data.pde.benchmark import Benchmark
from wbm.data.pde.spectral import Flow, truncate
from wbm.errors import require
from wbm.seeding import stream

STEPS_PER_CELL = 1.5  # time steps while a unit speed crosses one cell
STABLE_SPEED = 2.5  # the |u| + |v| up to which such steps are stable


def shear_layer(number: int, n: int) -> Tensor:
    """The velocity (2, n, n) of a sample before its projection.

    With y' = y + 0.025 sum_(k=1..10) a_k sin(2 pi k x + b_k), a ~ U[0, 1] and b ~ U[0, 2 pi]:
    u = tanh(2 pi (y' - 0.25) / 0.1) for y' < 0.5, else tanh(2 pi (0.75 - y') / 0.1), and v = 0.
    """
    a, b = torch.rand(2, 10, 1, generator=stream(number, "navier_stokes"), dtype=torch.float64)
    grid = torch.arange(n, dtype=torch.float64) / n
    k = torch.arange(1, 11)[:, None]
    y = grid[:, None] + 0.025 * (a * torch.sin(2 * math.pi * (k * grid + b))).sum(0)
    u = torch.tanh(2 * math.pi * (0.25 - (y - 0.5).abs()) / 0.1)
    return torch.stack([u, torch.zeros_like(u)])


def spectral_viscosity(k: Tensor, n: int) -> Tensor:
    """The damping rate at wave number |k|, which spares the scales below sqrt(n)."""
    return 0.05 / n * (2 * math.pi * k) ** 2 * (1 - torch.exp(-((k / math.sqrt(n)) ** 18)))


@dataclass(frozen=True, kw_only=True)
class NavierStokes(Benchmark):
    """The horizontal velocity at time 0 -> at ``time``, solved on a grid of ``resolution``."""

    train: PositiveInt = 250
    validation: NonNegativeInt = 128
    test: PositiveInt = 128
    time: PositiveFloat = 1.0
    resolution: int = 128

    splits: ClassVar = {
        "train": range(750),
        "validation": range(768, 896),
        "test": range(896, 1024),
    }
    published_file: ClassVar = published.File("NavierStokes_64x64_IN.h5")
    block_size: ClassVar = 8  # spreads the cost of each call, and still fits in the CPU cache

    def __post_init__(self) -> None:
        super().__post_init__()
        require(
            self.resolution >= self.size,
            f"dataset.resolution={self.resolution} is below dataset.size={self.size}",
        )
        require(
            self.source == "generated" or (self.time, self.resolution) == (1, 128),
            "The published file has dataset.time=1 and dataset.resolution=128, "
            f"not {self.time} and {self.resolution}",
        )

    @property
    def recipe(self) -> str:
        return f"navier_stokes-v1-n{self.resolution}-t{self.time}"

    @property
    def facts(self) -> dict[str, Any]:
        return {"time": self.time, "resolution": self.resolution}

    def generate(self, numbers: range) -> Tensor:
        n = self.resolution
        flow = Flow(n, lambda k: spectral_viscosity(k, n))
        start = torch.stack([shear_layer(number, n) for number in numbers]).float()
        steps = math.ceil(STEPS_PER_CELL * n * self.time)
        end = flow.advance(start, self.time, steps)
        fast = ~(end.abs().sum(1) <= STABLE_SPEED).flatten(1).all(1)  # or not finite
        if fast.any():
            end[fast] = flow.advance(start[fast], self.time, 2 * steps)
        require(bool(end.isfinite().all()), f"The solver is unstable for {self.recipe}")
        pairs = torch.stack([flow.project(start)[:, 0], end[:, 0]], dim=1)
        return truncate(pairs, min(n, published.SIZE))

    def resize(self, pairs: Tensor) -> Tensor:
        return truncate(pairs, self.size)
