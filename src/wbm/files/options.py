"""What the user says about a file."""

from dataclasses import dataclass
from typing import Literal

Names = tuple[str, ...]


@dataclass(frozen=True, kw_only=True)
class Notation:
    """How the file writes its values. What is ``None`` is taken from the file."""

    missing: Names = ()
    decimal: Literal["point", "comma"] | None = None
    dates: Literal["day-first", "month-first"] | None = None
    encoding: str | None = None


@dataclass(frozen=True, kw_only=True)
class Roles:
    """What the columns of a table, or the keys of an array file, are for."""

    targets: Names
    inputs: Names = ()  # empty: every column that has no other role
    drop: Names = ()
    categorical: Names = ()
    group: str | None = None
    time: Names = ()
    horizon: int | None = None
    look_back: int | None = None
