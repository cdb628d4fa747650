"""What every data set provides."""

from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Literal, Protocol

import torch
from torch import Tensor

Kind = Literal["field", "series", "image", "table"]
Augmentation = Callable[[Tensor, torch.Generator], Tensor]


@dataclass(frozen=True)
class Split:
    """Scaled float32 samples along the first axis.

    ====== ============================== ==========================
    Kind   Inputs                         Targets
    ====== ============================== ==========================
    field  (n, channels, size, size)      (n, channels, size, size)
    series (n, look-back, channels)       (n, horizon, channels)
    image  (n, 3, 32, 32)                 (n, classes), one-hot
    table  (n, features)                  (n, targets)
    ====== ============================== ==========================

    ``groups`` numbers the blocks within which targets may be mis-paired. A block stays in one
    batch.
    """

    inputs: Tensor
    targets: Tensor
    groups: Tensor | None = None

    def __len__(self) -> int:
        return len(self.inputs)


@dataclass(frozen=True)
class Dataset:
    kind: Kind
    train: Split
    validation: Split
    test: Split
    # What a reader of the run record must know, such as the origin of the data.
    facts: dict[str, Any] = field(default_factory=dict)
    augment: Augmentation | None = None


@dataclass(frozen=True)
class Folders:
    data: Path  # downloaded files; may be read-only
    cache: Path  # generated files


class DataSource(Protocol):
    """A recipe for a data set. Its constructor checks its arguments and touches no file."""

    @property
    def kind(self) -> Kind: ...

    def fingerprint(self, folders: Folders) -> str:
        """A cheap string that changes whenever the data would, for the same arguments."""

    def load(self, folders: Folders, seed: int) -> Dataset: ...
