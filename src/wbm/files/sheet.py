"""The columns of a table as numbers, dates or labels. No cell is guessed at silently."""

import re
from collections.abc import Sequence
from dataclasses import replace
from decimal import Decimal
from functools import cached_property
from pathlib import Path
from typing import Any, Literal, Self

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from wbm.errors import InputError, require
from wbm.files import dates, numbers
from wbm.files.grid import TEXT, UNCOMPUTED, read_grid
from wbm.files.labels import clashes, label
from wbm.files.layout import Grid, column_names
from wbm.files.options import NO_LABEL, NO_VALUE, Mark, Names, Notation, Roles, numeric_markers
from wbm.files.wording import counted, find_name, folded, listed
from wbm.files.writing import FORMULA

LIMIT = r"(?i)[<>≤≥].*|n\.?d\.?|b?lo[dq]|bdl"
SAMPLE = 2000  # cells that decide what a column holds


class Sheet:
    """A table's columns by name.

    ``notation`` is what the user says, and always holds. ``remembered`` is the ``notation`` of an
    earlier sheet, and settles what this one leaves open. Columns in ``skip``, or not in ``only``,
    are still among the ``names`` but may be left unread.
    """

    def __init__(
        self,
        path: Path,
        expected: Sequence[str],
        notation: Notation,
        remembered: Notation | None = None,
        *,
        only: Sequence[str] = (),
        skip: Sequence[str] = (),
    ) -> None:
        def wanted(name: str) -> bool:
            chosen = not only or folded(name) in map(folded, only)
            return chosen and folded(name) not in map(folded, skip)

        legacy = (remembered and remembered.encoding) or "windows-1252"
        encodings = [notation.encoding] if notation.encoding else ["utf-8", legacy]
        self._hold(path, read_grid(path, expected, encodings, wanted), notation, remembered)

    @classmethod
    def of(
        cls,
        frame: pd.DataFrame,
        notation: Notation | None = None,
        remembered: Notation | None = None,
    ) -> Self:
        """Every row of a DataFrame. Its ``lines`` are positions, from 0."""
        sheet, names = cls.__new__(cls), column_names("The DataFrame", frame.columns)
        grid = Grid(frame.reset_index(drop=True).set_axis(names, axis=1), names)
        sheet._hold("The DataFrame", grid, notation or Notation(), remembered)
        return sheet

    def _hold(
        self, path: Path | str, grid: Grid, given: Notation, earlier: Notation | None
    ) -> None:
        require(len(grid.cells) > 0, f"{path} has no rows")
        self.path, self.names, self.notes = path, tuple(grid.names), grid.notes
        self.read: Names = tuple(grid.cells.columns)  # the names, but for those left unread
        self.lines = grid.cells.index.to_numpy()
        self._cells, self.separator = grid.cells.reset_index(drop=True), grid.separator
        self._given, self._earlier = given, earlier or Notation()
        self._later = earlier is not None
        missing = tuple(dict.fromkeys(self._earlier.missing + given.missing))
        self.notation = replace(given, missing=missing)  # gains what reading the columns settles

    def find(self, names: Sequence[str]) -> Names:
        return tuple(dict.fromkeys(find_name(name, self.names, self.path) for name in names))

    def at(self, row: int) -> str:
        return f"{self.path}, {'line' if isinstance(self.path, Path) else 'row'} {self.lines[row]}"

    def candidates(self, roles: Roles, taken: Names) -> Names:
        """The columns that may be inputs, given those ``taken`` for other roles."""
        dropped = self.find(roles.drop)
        twice = [repr(name) for name in taken if (taken + dropped).count(name) > 1]
        require(not twice, f"The column {listed(set(twice))} is given two roles")
        return tuple(n for n in self.find(roles.inputs) or self.names if n not in taken + dropped)

    def cells(self, name: str) -> pd.Series:
        """As the file has them, for ``write_csv``."""
        return self._cells[name]

    def text(self, name: str) -> pd.Series:
        """Trimmed, with NA for an empty cell or a marker of the user's."""
        text = _tidy(self._cells[name])
        return text.mask(text.isin(["", *self.notation.missing]))

    def kind(self, name: str) -> Literal["number", "date", "text"]:
        """What most cells hold. A column without any values counts as numbers."""
        if self._cells[name].dtype.kind not in "iuf":
            sample = self._sample(name)
            if dates.mostly_dates(sample):
                return "date"
            if not numbers.mostly_numbers(sample[sample != UNCOMPUTED]):
                return "text"
        dated = re.search("(?<![a-z])(date|datum|fecha|timestamp)(?![a-z])", folded(name))
        return "date" if dated and dates.from_numbers(self.numbers(name)) is not None else "number"

    def numbers(self, name: str, remedy: str = "") -> np.ndarray:
        """Float64, with NaN where missing. Other text is an error, which ends with ``remedy``."""
        column, markers = self._cells[name], numeric_markers(self.notation.missing)
        if column.dtype.kind in "iuf":
            values = column.to_numpy(np.float64, na_value=np.nan, copy=True)
            if column.dtype.kind == "f":  # a float32 holds the marker rounded
                markers = np.array(markers, f"f{column.dtype.itemsize}").tolist()
        else:
            stored = _stored(column)
            text = self._present(column.mask(stored) if stored.any() else column)
            values = self._parse(name, text, remedy)
            values[stored] = column[stored].astype(float)
            if unit := dict(self.notation.units).get(folded(name)):  # 0.58 among 58% and 59%
                bare = stored & (np.abs(values) > 0) & ~np.isin(values, markers)
                self._refuse(name, bare, f"a number in {unit}", remedy)
        values[np.isin(values, markers)] = np.nan
        self._refuse(name, np.isinf(values), "a finite number", remedy)
        self._check_percent(name, values)
        return values

    def dates(self, name: str, remedy: str = "") -> pd.Series:
        """With NaT where missing, and in the file's zone if it has one."""
        column = self._cells[name]
        if isinstance(column.dtype, pd.PeriodDtype):
            return column.dt.start_time
        if column.dtype.kind == "M" and not isinstance(column.dtype, pd.ArrowDtype):
            return column
        if self._sample(name).str.fullmatch(r"\d+([.,]\d+)?").all():
            times = dates.from_numbers(values := self.numbers(name, remedy))
            self._refuse(
                name, ~np.isnan(values) & (times is None or times.isna()), "a date", remedy
            )
            return pd.Series(times)
        text = self._present(column)
        codes, distinct = text.factorize()
        distinct = pd.Series(distinct.to_numpy(object))
        evident, unclear = dates.evident_order(distinct)
        order = self._given.dates or evident or self.notation.dates or self._earlier.dates
        if unclear.any() and not order:
            row = (codes == unclear.argmax()).argmax()
            raise InputError(
                f"{self.at(row)}: the date {text[row]!r} is ambiguous, and no other settles it. "
                "Say --dates day-first or --dates month-first"
            )
        if unclear.any():
            self.notation = replace(self.notation, dates=order)
        times = pd.Series(dates.from_text(distinct, order).array.take(codes, allow_fill=True))
        wanted = "a date, such as 2024-01-31" if times.dt.tz is None else "a time with a zone"
        self._refuse(name, (times.isna() & text.notna()).to_numpy(), wanted, remedy)
        return times

    def labels(self, name: str) -> pd.Series:
        """Categories, each in the one spelling that ``label`` gives it, with NA where missing."""
        column = self._cells[name]
        text = self._present(column, NO_LABEL)
        typed = _stored(column).any()
        style = "point" if typed else self._mark(text) or self._earlier.decimal or "point"
        codes, distinct = text.factorize()
        spellings = distinct.tolist()
        found = [label(cell, style) for cell in spellings]
        if not self._later and (clashing := tuple(clashes(spellings, found))):
            self._remember("distinct", name, clashing)
        apart = set(dict(self._earlier.distinct + self.notation.distinct).get(folded(name), ()))
        found = [cell if one in apart else one for cell, one in zip(spellings, found, strict=True)]
        labels = pd.Series(pd.array(found, "string").take(codes, allow_fill=True))
        return labels.mask(labels.isin({label(marker, style) for marker in self.notation.missing}))

    def _remember(self, topic: str, name: str, value: Any) -> None:
        known = dict(getattr(self.notation, topic)) | {folded(name): value}
        changes: dict[str, Any] = {topic: tuple(known.items())}
        self.notation = replace(self.notation, **changes)

    def _present(self, column: pd.Series, blanks: Sequence[str] = NO_VALUE) -> pd.Series:
        text = _tidy(column)
        absent = pc.ascii_lower(pa.array([*blanks, *self.notation.missing]))
        gaps = np.asarray(pc.is_in(pc.ascii_lower(pa.array(text)), absent))
        return text.mask(gaps) if gaps.any() else text

    def _sample(self, name: str) -> pd.Series:
        column = self._cells[name]
        sample = self._present(_spread(column)).dropna()
        return sample if 10 * len(sample) > SAMPLE else _spread(self._present(column).dropna())

    def _parse(self, name: str, text: pd.Series, remedy: str) -> np.ndarray:
        style = self._mark(text) or self._usual_mark(name, text)
        if _spread(text).str.contains("[.,]").any():
            self.notation = replace(self.notation, decimal=self.notation.decimal or style)
        values, units = numbers.parse(text, style)
        self._refuse(name, np.isnan(values) & text.notna().to_numpy(), "a number", remedy)
        if units is None:
            return values
        unit = next(iter(units[values != 0].mode()), "")
        unit = unit and dict(self._earlier.units).get(folded(name), unit)
        unlike = (units != unit).to_numpy(bool, na_value=False) & (values != 0)
        self._refuse(name, unlike, f"a number in {unit}" if unit else "a number", remedy)
        if unit and (folded(name), unit) not in self.notation.units:
            self._remember("units", name, unit)
            self.notes.append(f"Read the column {name!r} as numbers in {unit}.")
        return values

    def _check_percent(self, name: str, values: np.ndarray) -> None:
        """A workbook holds 58% as 0.58, so a bare number may be either."""
        before, now = ((folded(name), "%") in n.units for n in (self._earlier, self.notation))
        if not self._later or before == now or not len(sizes := abs(values[abs(values) > 0])):
            return
        require(
            before,
            f"{self.path}: the column {name!r} is in %, and was fitted on bare numbers. Write 58% "
            "as that file did: 0.58 (as a workbook holds it) or 58",
        )
        require(
            float(np.median(sizes)) > 2,  # as fractions, most would be over 200%
            f"{self.path}: the column {name!r} was fitted in %, and seems to hold fractions. "
            "Write 0.58 as 58%",
        )

    def _mark(self, text: pd.Series) -> Mark | None:
        """The decimal mark that the user names, or that these cells show."""
        if (marked := _spread(text)).str.contains("[.,]").sum() < SAMPLE / 10:
            marked = _spread(text[text.str.contains("[.,]", na=False)])
        return self._given.decimal or numbers.evident_mark(marked)

    @cached_property
    def _marks(self) -> set[Mark]:
        texts = (_spread(column) for _, column in self._cells.items())
        return {m for text in texts if (m := self._mark(_tidy(text[~_stored(text)])))}

    def _usual_mark(self, name: str, text: pd.Series) -> Mark:
        """For ``1,234``: the mark of the other columns, or else of the earlier file."""
        unclear = text.str.contains(r"\d[.,]\d{3}", na=False).to_numpy(bool)
        if not unclear.any():
            return "point"
        if len(self._marks) == 1:
            return next(iter(self._marks))
        doubtful = self._marks or self.separator == ";" or text.str.contains(",").any()
        if doubtful and not self._earlier.decimal:
            row = int(unclear.argmax())
            raise InputError(
                f"{self.at(row)}: {text[row]!r} in the column {name!r} may have a decimal mark or "
                "a thousands mark. Say --decimal point or --decimal comma"
            )
        return self._earlier.decimal or "point"

    def _refuse(self, name: str, stray: np.ndarray, wanted: str, remedy: str) -> None:
        if not len(rows := np.flatnonzero(stray)):
            return
        cell = str(self._cells[name][rows[0]]).strip()[:60]
        advice = f"Correct it, or name it with --missing{remedy}"
        if cell == UNCOMPUTED:
            advice = "It is a formula with no stored value: open and save it in a spreadsheet"
        elif re.fullmatch(LIMIT, cell):
            advice = (
                "It looks like a detection limit. Write a number for it, such as the limit or half "
                "of it: leaving such rows out would bias the model"
            )
        elif rows.tolist() == [0]:
            advice += ". If the row holds units or more of the header, delete it"
        others = f", nor {counted(len(rows) - 1, 'later cell')}" if len(rows) > 1 else ""
        raise InputError(
            f"{self.at(rows[0])}: {cell!r} in the column {name!r} is not {wanted}{others}. {advice}"
        )


def _tidy(column: pd.Series) -> pd.Series:
    text = pa.array(column if column.dtype == TEXT else column.astype("string")).cast(pa.string())
    if not pc.all(pc.string_is_ascii(text)).as_py():
        text = pc.replace_substring_regex(pc.utf8_normalize(text, "NFC"), r"\p{Zs}", " ")
    if pc.any(
        pc.starts_with(text, "'")
    ).as_py():  # as `write_csv` guards -5 mg against spreadsheets
        text = pc.replace_substring_regex(text, f"^'{FORMULA.removeprefix('^')}", r"\1")
    return pd.Series(pc.ascii_trim(text, " \t\r\n\v\f\0"), column.index, TEXT)


def _stored(column: pd.Series) -> np.ndarray:
    """Which cells are numbers already, as in a workbook. No decimal mark applies to those."""

    def is_number(cell: Any) -> bool:
        return isinstance(cell, int | float | Decimal | np.number) and not isinstance(cell, bool)

    if column.dtype == object or column.dtype == "category":
        return np.fromiter(map(is_number, column), bool, len(column))
    return np.full(len(column), column.dtype.kind in "iuf")


def _spread(column: pd.Series) -> pd.Series:
    if len(column) <= SAMPLE:
        return column
    return column.iloc[np.sort(np.random.default_rng(0).integers(len(column), size=SAMPLE))]
