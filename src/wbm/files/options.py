"""What the user says about a file."""

import codecs
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from typing import Literal

from wbm.errors import InputError, require

Names = tuple[str, ...]
Mark = Literal["point", "comma"]
Order = Literal["day-first", "month-first"]
Placement = Literal["cells", "edges", "start"]

# Where the points of a field's grid lie, which matters when it is resampled.
PLACEMENTS = {
    "cells": "hold the centres of cells",
    "edges": "include both edges",
    "start": "include the first edge but not the last",
}

# Cells that are missing without being named. "None" and a dash may be categories.
NO_LABEL = ["", "na", "n/a", "#n/a", "nan", "null", "?"]
NO_VALUE = [*NO_LABEL, "none", "nat", "-", "\N{EN DASH}", "\N{EM DASH}"]


@dataclass(frozen=True, kw_only=True)
class Notation:
    """How the file writes its values. What is ``None`` is taken from the file."""

    missing: Names = ()
    decimal: Mark | None = None
    dates: Order | None = None
    encoding: str | None = None
    units: tuple[tuple[str, str], ...] = ()  # column and unit, where the cells had one
    axes: str | None = None  # of fields, such as "nxyc"
    grid: Placement | None = None
    distinct: tuple[tuple[str, Names], ...] = ()  # column, and labels whose spellings stay apart

    def __post_init__(self) -> None:
        require(
            self.axes is None or "".join(sorted(self.axes)) in ("nx", "cnx", "nxy", "cnxy"),
            f"--axes {self.axes}: give n (samples) and x, and any of y and c (channels), each once "
            "and in the order of the array's axes, such as nxyc",
        )
        try:
            codecs.lookup(self.encoding or "utf-8")
        except LookupError:
            raise InputError(f"--encoding {self.encoding} is not a known encoding") from None


@dataclass(frozen=True, kw_only=True)
class Roles:
    """What the columns of a table, or the keys of an array file, are for."""

    targets: Names
    inputs: Names = ()  # empty: every column that has no other role
    drop: Names = ()
    categorical: Names = ()
    group: str | None = None
    time: Names = ()
    series: str | None = None
    horizon: int | None = None
    look_back: int | None = None


def numeric_markers(markers: Sequence[str]) -> list[float]:
    """The markers that are numbers, so that -200 also finds -200.0."""
    numbers = []
    for marker in markers:
        with suppress(ValueError):
            numbers.append(float(marker.replace(",", ".")))
    return numbers
