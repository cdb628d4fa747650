"""The time axis of a series: parsed without guessing, and checked for duplicates and gaps."""

import warnings
from dataclasses import dataclass
from typing import Literal

import numpy as np
import pandas as pd

from wbm.errors import InputError, require
from wbm.files.options import Names
from wbm.files.sheet import Sheet

Order = Literal["day-first", "month-first"]

CLOCK = r"\d\d?(:\d\d(:\d\d(\.\d+)?)?|\.\d\d\.\d\d)( ?[AaPp][Mm])?"
YEAR_LAST = r"^(\d\d?)[./-](\d\d?)[./-](\d{4}|\d\d)\b"
COMPACT = r"(19|20)\d\d(0[1-9]|1[0-2])[0-3]\d(\d\d){0,3}"  # 20240131, perhaps with a time
ZONE = r":\d\d(?:\.\d+)? ?(?:Z|UTC|[+-]\d\d(?::?\d\d)?)$"


@dataclass(frozen=True)
class Axis:
    times: pd.Index  # ascending
    rows: np.ndarray  # of the sheet, in that order
    step: str | float
    dates: Order | None

    def following(self, count: int) -> list[str] | list[float]:
        """The next times, as ISO text or as numbers."""
        if isinstance(self.step, str):
            times = pd.date_range(self.times[-1], periods=count + 1, freq=self.step)
            return times.astype(str)[1:].tolist()
        numbers = (float(f"{self.times[-1] + self.step * i:.15g}") for i in range(1, count + 1))
        return [int(number) if number.is_integer() else number for number in numbers]


def time_columns(sheet: Sheet, names: Names) -> Names:
    """The named columns. A repeating date also gets the file's one column of times of day."""
    found = sheet.find(names)
    if len(found) == 1 and len(sheet.text(found[0]).unique()) < len(sheet.lines):
        others = [name for name in sheet.names if name != found[0]]
        clocks = [n for n in others if sheet.text(n).str.fullmatch(CLOCK).all()]
        if len(clocks) == 1:
            sheet.notes.append(f"The time is {found[0]!r} together with {clocks[0]!r}.")
            return (*found, *clocks)
    return found


def read_axis(
    sheet: Sheet, names: Names, step: str | float | None = None, usual: Order | None = None
) -> Axis:
    """``step`` and the ``usual`` order of day and month are those that a model was fitted on."""
    parts = [sheet.text(name).astype(object) for name in names]
    text = parts[0].str.cat(parts[1:], sep=" ") if len(parts) > 1 else parts[0]
    require(not text.isna().any(), f"{sheet.at(text.isna().argmax())}: the time is missing")
    dates = None
    if (
        len(names) == 1
        and sheet.kind(names[0]) == "number"
        and not text.str.fullmatch(COMPACT).all()
    ):
        times = pd.Index(sheet.numbers(names[0]))
        sheet.notes.append(
            f"The time {names[0]!r} is a number, not a date, and is continued as one."
        )
    else:
        times, dates = _parse(sheet, text, usual)
    if times.hasnans:
        row = times.isna().argmax()
        raise InputError(f"{sheet.at(row)}: {text[row]!r} is not a date or a time")
    rows = times.argsort(kind="stable")
    if not times.is_monotonic_increasing:
        sheet.notes.append("Sorted the rows by time.")
    return Axis(times[rows], rows, _step(sheet, times[rows], rows, step), dates)


def _parse(sheet: Sheet, text: pd.Series, usual: Order | None) -> tuple[pd.Index, Order | None]:
    written = text.str.replace(r"([ T]\d\d?)\.(\d\d)\.(\d\d)$", r"\1:\2:\3", regex=True)
    written = written.mask(written.str.fullmatch(COMPACT), written.str.ljust(14, "0"))
    undated = written.str.fullmatch(CLOCK)
    require(
        not undated.any(),
        f"{sheet.at(undated.argmax())}: {text[undated.argmax()]!r} has no date. "
        "Give --time once for the date's column and once for this one",
    )
    parts = written.str.extract(YEAR_LAST).astype(float)
    order = None
    if parts[0].notna().any():
        order = sheet.notation.dates or _order(sheet, text, parts[0], parts[1], usual)
        month = parts[1 if order == "day-first" else 0]
        written = written.mask(month > 12)  # pandas would swap the two without a word
        if order == "day-first":
            written = written.str.replace(YEAR_LAST, r"\2/\1/\3", regex=True)
    zoned = written.str.contains(ZONE, na=False)
    require(
        zoned.all() or not zoned.any(),
        f"{sheet.at((zoned != zoned[0]).argmax())}: some times have a time zone and some have none",
    )
    with warnings.catch_warnings(action="ignore", category=UserWarning):
        times = pd.to_datetime(written, format="mixed", errors="coerce", utc=bool(zoned.any()))
    return pd.DatetimeIndex(times), order


def _order(
    sheet: Sheet, text: pd.Series, first: pd.Series, second: pd.Series, usual: Order | None
) -> Order:
    days_first, days_second = (first > 12).sum(), (second > 12).sum()
    if days_first or days_second:
        return "day-first" if days_first >= days_second else "month-first"
    if usual:
        return usual
    row = ((first - second).abs() > 0).argmax()
    raise InputError(
        f"{sheet.at(row)}: the date {text[row]!r} is ambiguous, and no other settles it. "
        "Say --dates day-first or --dates month-first"
    )


def _step(
    sheet: Sheet, times: pd.Index, rows: np.ndarray, known: str | float | None
) -> str | float:
    def between(position: int) -> str:
        first, second = sheet.lines[rows[position : position + 2]]
        return f"{sheet.path}, lines {first} and {second}"

    require(len(times) >= 3, f"{sheet.path} has too few rows for a time series: {len(times)}")
    dated = isinstance(times, pd.DatetimeIndex)
    require(
        known is None or isinstance(known, str) == dated,
        f"{sheet.path}: the model was fitted on times that are {'numbers' if dated else 'dates'}",
    )
    jumps = (times[1:] - times[:-1]).total_seconds() if dated else times[1:] - times[:-1]
    jumps = jumps.to_numpy()
    if (jumps == 0).any():
        first = (jumps == 0).argmax()
        raise InputError(
            f"{between(first)}: duplicate time {times[first]} ({(jumps == 0).sum():,} in all). "
            "A series needs one row per time"
        )
    usual = float(np.sort(jumps)[(len(jumps) - 1) // 2])
    shown = pd.Timedelta(seconds=usual) if dated else f"{usual:g}"
    uneven = np.abs(jumps / usual - 1)
    if dated:
        # A calendar's months and working days are regular without being equally long.
        for step in filter(None, (known, pd.infer_freq(times))):
            if (pd.date_range(times[0], periods=len(times), freq=step) == times).all():
                break
        else:
            step = None
    else:
        step = float(jumps.mean()) if uneven.max() < 0.01 else None
    if step is None:
        gaps = uneven > (0.25 if uneven.max() > 0.25 else 0)
        first = gaps.argmax()
        raise InputError(
            f"{between(first)}: a gap or an uneven step in time, from {times[first]} to "
            f"{times[first + 1]}, where the usual step is {shown} ({gaps.sum():,} in all). "
            "Add a row for each missing time; its other cells may be empty"
        )
    require(
        known in (None, step) or (not dated and abs(float(step) / float(known or step) - 1) < 0.01),
        f"{sheet.path} has a time step of {step}, and the model was fitted on {known}",
    )
    return step
