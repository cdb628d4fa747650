"""What a reader returns: values in original units, and how to find them again in another file."""

from dataclasses import dataclass, field, replace
from typing import Annotated, Literal, Self

import numpy as np
from pydantic import BaseModel, Field, PositiveInt

from wbm.errors import require
from wbm.files.limits import MIN_SAMPLES
from wbm.files.options import Names


class TableLayout(BaseModel, frozen=True):
    kind: Literal["table"] = "table"
    inputs: Names
    targets: Names
    levels: dict[str, Names] = {}  # of the inputs that are categories
    missing: Names = ()


class SeriesLayout(BaseModel, frozen=True):
    kind: Literal["series"] = "series"
    inputs: Names  # the targets come first
    targets: Names
    time: Names
    step: str | float  # a pandas frequency, or the increment of a numeric time
    look_back: PositiveInt
    horizon: PositiveInt
    missing: Names = ()
    dates: Literal["day-first", "month-first"] | None = None


class FieldLayout(BaseModel, frozen=True):
    kind: Literal["field"] = "field"
    inputs: Names
    targets: Names
    shapes: dict[str, tuple[int, ...]]  # of one sample of each key
    missing: Names = ()


Layout = Annotated[TableLayout | SeriesLayout | FieldLayout, Field(discriminator="kind")]


@dataclass(frozen=True)
class Samples:
    """Arrays with the shapes of ``wbm.data.base.Split``, in original units.

    A table's missing inputs are NaN, and its categories are indices into the layout's levels.
    ``places`` holds each sample's line in the file, its index in an array file, or, for a window
    of a series, the time step at which its forecast starts.
    """

    layout: Layout
    inputs: np.ndarray
    targets: np.ndarray
    places: np.ndarray
    groups: np.ndarray | None = None
    notes: list[str] = field(default_factory=list)

    def __len__(self) -> int:
        return len(self.inputs)

    def __getitem__(self, rows: np.ndarray) -> Self:
        return replace(
            self,
            inputs=self.inputs[rows],
            targets=self.targets[rows],
            places=self.places[rows],
            groups=None if self.groups is None else self.groups[rows],
        )


def check_targets(owner: object, targets: dict[str, np.ndarray], noun: str) -> None:
    for name, values in targets.items():
        require(
            len(values) >= MIN_SAMPLES,
            f"{owner} has too few {noun} with a target: {len(values)} of {MIN_SAMPLES} needed",
        )
        require(
            bool((values != values[0]).any()),
            f"The target {name!r} of {owner} is constant, so there is nothing to learn",
        )
