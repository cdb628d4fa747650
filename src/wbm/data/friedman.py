"""A table with a scalar target whose clean value is known exactly."""

import math
from dataclasses import dataclass
from typing import Annotated, ClassVar

import torch
from pydantic import Field

from wbm.data.base import Dataset, Folders, Kind, Split
from wbm.seeding import stream
from wbm.validation import Validated

Rows = Annotated[int, Field(ge=2)]


@dataclass(frozen=True)
class Friedman(Validated):
    """Friedman's first problem: ``10 sin(pi a b) + 20 (c - 1/2)^2 + 10 d + 5 e``.

    The ten inputs are uniform on [0, 1], and five of them play no part. Each seed draws new rows.
    """

    train: Rows = 2048
    validation: Rows = 512
    test: Rows = 2048

    kind: ClassVar[Kind] = "table"
    section = "dataset"

    def fingerprint(self, folders: Folders) -> str:
        return "friedman-v1"

    def load(self, folders: Folders, seed: int) -> Dataset:
        counts = {"train": self.train, "validation": self.validation, "test": self.test}
        rows = [torch.rand(n, 10, generator=stream(seed, "data", s)) for s, n in counts.items()]
        spread, centre = torch.std_mean(_target(rows[0]))
        splits = (Split((x - 0.5) * math.sqrt(12), (_target(x) - centre) / spread) for x in rows)
        return Dataset(self.kind, next(splits), next(splits), next(splits), {"source": "generated"})


def _target(inputs: torch.Tensor) -> torch.Tensor:
    a, b, c, d, e = inputs[:, :5].split(1, dim=1)
    return 10 * torch.sin(math.pi * a * b) + 20 * (c - 0.5) ** 2 + 10 * d + 5 * e
