"""A table with many targets whose clean values are known exactly."""

import math
from dataclasses import dataclass
from typing import ClassVar

import torch
from pydantic import PositiveInt
from torch import Tensor

from wbm.data.base import Dataset, Folders, Kind, Split
from wbm.data.friedman import Rows
from wbm.seeding import stream
from wbm.validation import Validated


@dataclass(frozen=True)
class Oscillator(Validated):
    """A damped oscillation on a drifting base line, read at ``readings`` times from 0 to 1.

    The eight inputs are uniform on [0, 1]. Six set the curve, and two play no part. Each seed draws
    new rows.
    """

    train: Rows = 2048
    validation: Rows = 512
    test: Rows = 2048
    readings: PositiveInt = 16

    kind: ClassVar[Kind] = "table"
    section = "dataset"

    def fingerprint(self, folders: Folders) -> str:
        return "oscillator-v1"

    def load(self, folders: Folders, seed: int) -> Dataset:
        counts = {"train": self.train, "validation": self.validation, "test": self.test}
        rows = [torch.rand(n, 8, generator=stream(seed, "data", s)) for s, n in counts.items()]
        spread, centre = torch.std_mean(self._curves(rows[0]), dim=0)
        splits = [Split((x - 0.5) * 12**0.5, (self._curves(x) - centre) / spread) for x in rows]
        return Dataset(self.kind, splits[0], splits[1], splits[2], {"source": "generated"})

    def _curves(self, inputs: Tensor) -> Tensor:
        amplitude, damping, frequency, phase, level, drift = inputs[:, :6].split(1, dim=1)
        time = torch.linspace(0, 1, self.readings)
        angle = 2 * math.pi * ((1 + frequency) * time + phase)
        return (0.5 + amplitude) * (-2 * damping * time).exp() * angle.cos() + level + drift * time
