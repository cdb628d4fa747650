"""What a reader returns: values in original units, and how to find them again in another file."""

from dataclasses import dataclass, field, replace
from typing import Annotated, Any, Literal, Self

import numpy as np
from pydantic import BaseModel, Field, PositiveInt

from wbm.errors import require
from wbm.files.limits import MIN_SAMPLES
from wbm.files.options import Names, Notation


class _Layout(BaseModel, frozen=True):
    inputs: Names
    targets: Names
    notation: Notation = Notation()  # of the file that was fitted
    missing: Names = ()  # all that format 1 kept of that

    @property
    def remembered(self) -> Notation:
        return replace(self.notation, missing=self.notation.missing or self.missing)


class TableLayout(_Layout, frozen=True):
    kind: Literal["table"] = "table"
    levels: dict[str, Names] = {}  # of the inputs that are categories
    as_written: bool = True  # format 1 spells levels as its file did, and not as `Sheet.labels`
    dates: Names = ()
    markers: dict[str, tuple[float, ...]] = {}  # of missing values, which nobody had declared


class SeriesLayout(_Layout, frozen=True):
    """Its inputs start with the targets."""

    kind: Literal["series"] = "series"
    time: Names
    step: str | float  # a pandas frequency, or the increment of a numeric time
    look_back: PositiveInt
    horizon: PositiveInt
    dates: Literal["day-first", "month-first"] | None = None
    series: str | None = None  # the column that names each row's series
    seasons: tuple[PositiveInt, ...] = ()  # in steps; (1,) if there is none, and empty in format 1
    markers: dict[str, tuple[float, ...]] = {}


class FieldLayout(_Layout, frozen=True):
    kind: Literal["field"] = "field"
    shapes: dict[str, tuple[int, ...]]  # of one sample of each key, with its axes as in the file

    @property
    def axes(self) -> str:
        return self.notation.axes or "ncxy"  # the only order of format 1


Layout = Annotated[TableLayout | SeriesLayout | FieldLayout, Field(discriminator="kind")]


@dataclass(frozen=True)
class Samples:
    """Arrays with the shapes of ``wbm.data.base.Split``, in original units.

    A table's missing inputs are NaN, its dates are days since 1970, and its categories are indices
    into the layout's levels, or -1 for any other.
    ``places`` holds each sample's line in the file, its index in an array file, or, for a window
    of a series, the time at which its forecast starts.
    """

    layout: Layout
    inputs: np.ndarray
    targets: np.ndarray
    places: np.ndarray
    groups: np.ndarray | None = None
    notes: list[str] = field(default_factory=list)
    weights: np.ndarray | None = None
    source: Any = None  # what the samples were cut from, such as a whole series

    def __len__(self) -> int:
        return len(self.inputs)

    def __getitem__(self, rows: np.ndarray) -> Self:
        return replace(
            self,
            inputs=self.inputs[rows],
            targets=self.targets[rows],
            places=self.places[rows],
            groups=None if self.groups is None else self.groups[rows],
            weights=None if self.weights is None else self.weights[rows],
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
