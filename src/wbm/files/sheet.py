"""The columns of a file as numbers or text. No cell is guessed at silently."""

from collections.abc import Sequence
from functools import cached_property
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from wbm.errors import InputError, require
from wbm.files.grid import read_grid
from wbm.files.options import Names, Notation, Roles
from wbm.files.wording import counted, find_name, listed

NO_NUMBER = ["", "na", "n/a", "#n/a", "nan", "null", "none", "-", "?"]
MARKS = {"point": (".", ","), "comma": (",", ".")}  # the decimal mark, and the one for thousands
NUMBER = {
    style: rf"[+\-\x{{2212}}]?((\d+|[1-9]\d{{0,2}}([{other} '\x{{2019}}]\d{{3}})+)([{mark}]\d*)?"
    rf"|[{mark}]\d+)([eE][+-]?\d+)?"
    for style, (mark, other) in MARKS.items()
}
# Such as 12%, $5, (3.1) and <0.1: no numbers as they stand, but surely no categories either.
ALMOST_NUMBER = rf"[\p{{Sc}}(<>~ -]*({'|'.join(NUMBER.values())})[\p{{Sc}}%) -]*"
DAY = r"(\d{4}[./-]\d\d?[./-]\d\d?|\d\d?[./-]\d\d?[./-]\d{4}|\d\d?/\d\d?/\d\d"
DATE = DAY + r"|\d\d?[ -]\pL{3,9}[ -]\d{2,4}|\pL{3,9} \d\d?, \d{4})([ T].*)?"
SAMPLE = 5000  # cells that decide what a column holds


class Sheet:
    def __init__(self, path: Path, expected: Sequence[str], notation: Notation) -> None:
        self.path, self.notation = path, notation
        self.grid = read_grid(path, expected, notation.encoding)
        self.lines, self.notes = self.grid.lines, self.grid.notes

    def find(self, names: Sequence[str]) -> Names:
        found = (find_name(name, list(self.grid.columns), self.path) for name in names)
        return tuple(dict.fromkeys(found))

    def at(self, row: int) -> str:
        return f"{self.path}, line {self.lines[row]}"

    def candidates(self, roles: Roles, taken: Names) -> Names:
        """The columns that may be inputs, given those ``taken`` for other roles."""
        dropped = self.find(roles.drop)
        twice = [repr(name) for name in taken if (taken + dropped).count(name) > 1]
        require(not twice, f"The column {listed(set(twice))} is given two roles")
        names = self.find(roles.inputs) or tuple(self.grid.columns)
        return tuple(name for name in names if name not in taken + dropped)

    def cells(self, name: str) -> list[str]:
        return self.grid.columns[name].cast(pa.string()).fill_null("").to_pylist()

    def text(self, name: str) -> pa.ChunkedArray:
        """A column as text, with null where it is empty or holds a marker of the user's."""
        column = self.grid.columns[name].cast(pa.string())
        absent = pc.is_in(column, pa.array(["", *self.notation.missing]))
        return pc.if_else(absent, None, column)

    def mostly(self, name: str, pattern: str) -> bool:
        """Whether half of the cells that hold something match the pattern."""
        column = self._present(name).drop_null()
        spread = column.take(np.arange(0, len(column), len(column) // SAMPLE + 1))
        return 2 * _count(_matches(spread, pattern)) >= len(spread)

    def is_numeric(self, name: str) -> bool:
        return self.grid.columns[name].type != pa.string() or self.mostly(name, ALMOST_NUMBER)

    def numbers(self, name: str, remedy: str = "") -> np.ndarray:
        """A column as float64, with NaN where it is missing. Any other text is an error."""
        column = self.grid.columns[name]
        if column.type == pa.string():
            column = self._parse(name, remedy)
        values = np.array(column.to_numpy(), dtype=np.float64)
        values[np.isin(values, numeric_markers(self.notation.missing))] = np.nan
        self._refuse(name, np.isinf(values), "a finite number", remedy)
        return values

    def _present(self, name: str) -> pa.ChunkedArray:
        column = self.text(name)
        return pc.if_else(pc.is_in(pc.ascii_lower(column), pa.array(NO_NUMBER)), None, column)

    def _parse(self, name: str, remedy: str) -> pa.ChunkedArray:
        column = self._present(name)
        fits = {style: _matches(column, pattern) for style, pattern in NUMBER.items()}
        style = self.notation.decimal or self._decimal(name, column, fits)
        self._refuse(name, ~fits[style].fill_null(True).to_numpy(), "a number", remedy)
        mark, other = MARKS[style]
        column = pc.replace_substring_regex(column, rf"[{other} '\x{{2019}}]|^\+", "")
        column = pc.replace_substring(
            pc.replace_substring(column, "\N{MINUS SIGN}", "-"), mark, "."
        )
        return column.cast(pa.float64())

    def _decimal(self, name: str, column: pa.ChunkedArray, fits: dict[str, pa.Array]) -> str:
        """A column's own cells decide, then the other columns. ``1,234`` alone cannot."""
        point, comma = _count(fits["point"]), _count(fits["comma"])
        if point != comma:
            return "point" if point > comma else "comma"
        unclear = pc.and_(pc.match_substring_regex(column, "[.,]"), fits["point"])
        if not _count(pc.and_(unclear, fits["comma"])):
            return "point"
        if len(self._decimals) == 1:
            return next(iter(self._decimals))
        if self.grid.delimiter != ";" and not _count(pc.match_substring(column, ",")):
            return "point"
        row = pc.index(unclear, True).as_py()
        raise InputError(
            f"{self.at(row)}: {column[row].as_py()!r} in the column {name!r} may have a decimal "
            "mark or a thousands mark. Say --decimal point or --decimal comma"
        )

    @cached_property
    def _decimals(self) -> set[str]:
        styles = set()
        for column in self.grid.columns.values():
            if column.type == pa.string():
                point, comma = (_count(_matches(column[:SAMPLE], NUMBER[s])) for s in MARKS)
                styles |= {"point" if point > comma else "comma"} if point != comma else set()
        return styles

    def _refuse(self, name: str, stray: np.ndarray, wanted: str, remedy: str) -> None:
        rows = np.flatnonzero(stray)
        if len(rows):
            cell = str(self.grid.columns[name][rows[0]].as_py())[:60]
            others = f", nor {counted(len(rows) - 1, 'later cell')}" if len(rows) > 1 else ""
            raise InputError(
                f"{self.at(rows[0])}: {cell!r} in the column {name!r} is not {wanted}{others}. "
                f"Correct it, or name it with --missing{remedy}"
            )


def numeric_markers(markers: Sequence[str]) -> list[float]:
    """The markers that are numbers, so that -200 also finds -200.0."""
    numbers = []
    for marker in markers:
        try:
            numbers.append(float(marker.replace(",", ".")))
        except ValueError:
            continue
    return numbers


def _matches(column: pa.ChunkedArray, pattern: str) -> pa.ChunkedArray:
    return pc.match_substring_regex(column, f"^({pattern})$")


def _count(flags: pa.ChunkedArray) -> int:
    return pc.sum(flags).as_py() or 0
