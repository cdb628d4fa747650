"""The time axis of a series: each row's time, and its place on an even grid of steps."""

import re
from dataclasses import dataclass
from functools import reduce

import numpy as np
import pandas as pd

from wbm.errors import InputError, require
from wbm.files import dates, steps
from wbm.files.grid import TEXT
from wbm.files.options import Names
from wbm.files.sheet import Sheet
from wbm.files.steps import Step
from wbm.files.wording import counted, folded

TIME_OF_DAY = rf"{dates.CLOCK} ?(Z|[+-]\d\d:?\d\d)?"
FEWEST_ROWS = 3
FITTED = "the model was fitted on"  # whose a known step is
DAY_SECONDS = 86_400
FEWEST_CLOSED, BY_CHANCE = 3, 1e-3  # days or weeks without a row at some hour, and how likely
HOUR_NAME = r"h|hr|he|hours?|hour.(of.day|ending)|stunde|heure|hora"


@dataclass(frozen=True)
class Axis:
    times: pd.Index  # of every step, ascending
    rows: np.ndarray  # of the sheet, for each step; -1 in a gap
    step: Step
    notes: list[str]
    local: bool = True  # the steps follow the zone's clock when it changes

    def take(self, values: np.ndarray, gap: float = np.nan) -> np.ndarray:
        """One of the sheet's columns, step by step."""
        return np.where(self.rows >= 0, values[self.rows], gap)

    def later(self, count: int, start: int | None = None) -> pd.Index:
        """So many times after the last, or from the step ``start`` on."""
        last, zone = _on_clock(self.times[-1:], self.local)[0], getattr(self.times, "tz", None)
        later = _in_zone(steps.around(last, self.step, 0, count), zone, self.local)[1:]
        return later if start is None else self.times[start:].append(later)[:count]

    def following(self, count: int, start: int | None = None) -> list[str] | list[float]:
        """The same, as ISO text or as numbers."""
        times = self.later(count, start)
        if isinstance(self.step, str):  # beside its neighbours, midnight keeps its time of day
            return self.times[-2:].append(times).astype(str)[2:].tolist()
        numbers = (float(f"{time:.15g}") for time in times)
        return [int(number) if number.is_integer() else number for number in numbers]

    def clock(self, ahead: int) -> np.ndarray:
        """Each step, and so many more, as a number: for a date, days since 1970 on its clock."""
        times = _on_clock(self.times.append(self.later(ahead)), local=True)
        if isinstance(self.step, str):
            times = (times - pd.Timestamp("1970")) / steps.DAY
        return np.asarray(times, float)

    def closed(self, count: int, start: int) -> np.ndarray:
        """Which of those times are at an hour of the day or the week that never has a row."""
        found, present = np.zeros(count, bool), self.rows >= 0
        if present.all() or not isinstance(self.step, str):
            return found
        seconds = (self.clock(count) * DAY_SECONDS).round()
        for days in (1, 7):
            phases, phase = np.unique(seconds % (days * DAY_SECONDS), return_inverse=True)
            passed, read = (
                np.bincount(phase[: len(present)], w, len(phases)) for w in (None, present)
            )
            gaps = 1 - read.sum() / (passed[read > 0].sum() + 1)  # their share at other hours
            never = (read == 0) & (passed >= FEWEST_CLOSED) & (gaps**passed < BY_CHANCE)
            found |= never[phase[start : start + count]]
        return found


def time_columns(sheet: Sheet, names: Names) -> Names:
    """The named columns. A repeating day also gets the file's one column of times of day."""

    def tells_time(name: str) -> bool:
        if re.fullmatch(HOUR_NAME, folded(name)) and sheet.kind(name) == "number":
            return bool(np.isin(sheet.numbers(name), range(25)).all())
        return sheet.kind(name) != "number" and _is_clock(sheet, name)

    found = sheet.find(names)
    if len(found) == 1 and 2 * sheet.text(found[0]).nunique() <= len(sheet.lines) + 1:
        clocks = [name for name in sheet.read if name != found[0] and tells_time(name)]
        if len(clocks) == 1 and not sheet.text(found[0]).str.contains(r":[1-9]|[1-9]0?:").any():
            sheet.notes.append(f"The time is {found[0]!r} together with {clocks[0]!r}.")
            return (*found, *clocks)
    return found


def read_times(sheet: Sheet, names: Names, known: Step | None = None) -> pd.Index:
    """Each row's date and time, or number. ``known`` is the step that a model was fitted on."""
    for name in names:
        absent = sheet.text(name).isna()
        require(not absent.any(), f"{sheet.at(absent.argmax())}: the time is missing")
    first, *others = sorted(names, key=lambda name: _is_clock(sheet, name))
    require(
        not _is_clock(sheet, first),
        f"{sheet.at(0)}: {sheet.text(first)[0]!r} has no date. "
        "Give --time once for the date's column and once for this one",
    )
    if others:
        times = pd.Index(_joined(sheet, first, others))
    elif isinstance(known, float) and isinstance(sheet.cells(first).dtype, pd.PeriodDtype):
        times = pd.Index(sheet.cells(first).astype("int64").astype(float))  # as version 1 read them
    elif _is_count(sheet, first, known):
        times = pd.Index(sheet.numbers(first))
        sheet.notes.append(f"The time {first!r} is a number, not a date, and is continued as one.")
    else:
        times = pd.Index(sheet.dates(first))
        if sheet.cells(first).dtype.kind in "iuf" or sheet.text(first)[0].isdigit():
            sheet.notes.append(f"Read {first!r} as dates: {sheet.text(first)[0]} is {times[0]}.")
    require(not times.hasnans, f"{sheet.at(times.isna().argmax())}: the time is missing")
    dated = isinstance(times, pd.DatetimeIndex)
    require(
        known is None or isinstance(known, str) == dated,
        f"{sheet.path}: the model was fitted on times that are {'numbers' if dated else 'dates'}",
    )
    return times


def read_axis(
    sheet: Sheet,
    times: pd.Index,
    known: Step | None = None,
    rows: np.ndarray | None = None,
    whose: str = FITTED,
) -> Axis:
    """The axis of the whole sheet, or of the ``rows`` that are one series of a long table."""
    rows = np.arange(len(times)) if rows is None else rows
    notes = [] if times[rows].is_monotonic_increasing else ["Sorted the rows by time."]
    rows = _without_repeats(sheet, times, rows[times[rows].argsort(kind="stable")], notes)
    require(
        len(rows) >= FEWEST_ROWS, f"{sheet.path} has too few rows for a time series: {len(rows)}"
    )
    times = times[rows]

    def between(position: int) -> str:
        first, second = sheet.lines[rows[position : position + 2]]
        span = f"from {times[position]} to {times[position + 1]}"
        return f"{sheet.path}, lines {first} and {second}: {span}"

    # Hours are even in UTC, but days and shifts are even on the local clock.
    zone = getattr(times, "tz", None)
    daily = zone is None or (times[1:] - times[:-1]).median() > pd.Timedelta(hours=22)
    clocks = {local: _on_clock(times, local) for local in (daily, not daily)[: 2 if zone else 1]}
    fits = {local: steps.fit(clock, known) for local, clock in clocks.items() if clock.is_unique}
    local = min(fits, key=lambda local: np.abs(fits[local].errors).sum())
    step, jumps, errors = fits[local]

    shown = steps.describe(step)
    uneven = (jumps < 1) | ((np.abs(errors) > steps.JITTER) & (jumps + errors < 2))
    if known is not None and (np.median(np.abs(errors)) > 0.01 or uneven.any() or min(jumps) > 1):
        own = steps.describe(steps.fit(clocks[local], None).step)
        require(own == shown, f"{sheet.path} has a time step of {own}, and {whose} {shown}")
    if uneven.any():
        raise InputError(
            f"{between(int(uneven.argmax()))} is an uneven step, where the usual one is {shown} "
            f"({uneven.sum():,} in all). Correct the time, or resample the file to one step"
        )
    places = np.concatenate([[0], jumps.cumsum()]).astype(np.int64)
    absent, longest = places[-1] + 1 - len(rows), between(int(jumps.argmax()))
    require(
        absent <= len(rows),
        f"{longest} is the longest gap, and {absent:,} of {places[-1] + 1:,} steps of {shown} have "
        "no row. Correct the time, cut the file there, or resample it to a longer step",
    )
    if absent:
        notes.append(
            f"No row for {counted(absent, 'step')} of {shown}, as after a holiday, a clock change "
            f"or an outage: they count as missing. The longest gap is in {longest}."
        )
    last = clocks[local][-1]
    if jitter := np.abs(errors[np.abs(errors) <= steps.JITTER]).max(initial=0).round(6):
        notes.append(f"The times stray by up to {jitter:.2%} of a step of {shown}; taken as even.")
        last = steps.rounded(last, step, jitter)
    grid = _in_zone(steps.around(last, step, places[-1], 0), zone, local)
    taken = np.full(len(grid), -1)
    taken[places] = rows
    return Axis(grid, taken, step, notes, local)


def _is_clock(sheet: Sheet, name: str) -> bool:
    text = sheet.text(name).dropna()
    return text.str.fullmatch(TIME_OF_DAY).mean() > 0.9 if len(text) else False


def _is_count(sheet: Sheet, name: str, known: Step | None) -> bool:
    """Numbers stay numbers, unless they spell dates or are a spreadsheet's serials."""
    if sheet.kind(name) != "number" and not sheet.text(name).str.fullmatch(r"\d+([.,]\d+)?").all():
        return False
    if known is not None:
        return not isinstance(known, str)
    values = sheet.numbers(name)
    if ((values >= dates.SERIALS[0]) & (values <= dates.SERIALS[1])).all():
        return not re.search("date|datum|fecha|time|day|month|week", folded(name))
    if sheet.text(name).str.fullmatch(dates.COMPACT).all():
        return False
    weekly = sheet.text(name).str.fullmatch(r"(19|20)\d\d(0[1-9]|[1-4]\d|5[0-3])").all()
    require(
        not (weekly and np.ptp(values // 100) > 0),
        f"{sheet.at(0)}: {values[0]:.0f} looks like a year and a week. Write it as 2024-W05",
    )
    return True


def _joined(sheet: Sheet, first: str, others: list[str]) -> pd.Series:
    """A day, or a year, a month and a day; then a clock time, or an hour and a minute."""
    parts = [
        sheet.text(name).str.replace(r"^(\d+)\.0+$", r"\1", regex=True) for name in (first, *others)
    ]
    if parts[0].str.fullmatch(r"\d{4}").all():
        day, clock = parts[0].str.cat(parts[1:3], sep="-"), parts[3:]
    else:
        day, clock = sheet.dates(first).dt.strftime("%Y-%m-%d"), parts[1:]
    if clock and not _is_clock(sheet, others[-1]):
        clock = [part.str.pad(2, fillchar="0") for part in clock]
        clock = clock if clock[1:] else [clock[0] + ":00"]
    text = (day.astype(TEXT) + " " + reduce(lambda a, b: a + ":" + b, clock)) if clock else day
    text = text.astype(object)
    times = pd.Series(dates.from_text(text, None))
    if times.hasnans:
        row = int(times.isna().argmax())
        raise InputError(
            f"{sheet.at(row)}: {text[row]!r} is not a date or a time. "
            "Give the --time columns in order, from the year to the minute"
        )
    return times


def _without_repeats(
    sheet: Sheet, times: pd.Index, rows: np.ndarray, notes: list[str]
) -> np.ndarray:
    """Only the hour that the clock passes twice in autumn may occur twice."""
    again = times[rows].duplicated()
    twice = times[rows][again]
    if not len(twice):
        return rows
    wrong = np.ones(len(twice), bool)
    if isinstance(twice, pd.DatetimeIndex) and twice.tz is None and twice.is_unique:
        once = (twice.tz_localize(z, "NaT", "shift_forward").notna() for z in dates.ZONES)
        wrong = min(once, key=np.sum)
    if wrong.any():
        place = np.flatnonzero(again)[wrong.argmax()]
        first, second = sheet.lines[rows[place - 1 : place + 1]]
        raise InputError(
            f"{sheet.path}, lines {first} and {second}: duplicate time {times[rows[place]]} "
            f"({wrong.sum():,} in all). A series needs one row per time. If another column "
            "completes the time, give --time for it too. If it tells several series apart, such "
            "as sites, give it to --series"
        )
    notes.append(
        f"Daylight saving ends at {twice[0]}: left out the second row of "
        f"{counted(len(twice), 'repeated time')}."
    )
    return rows[~again]


def _on_clock(times: pd.Index, local: bool) -> pd.Index:
    if getattr(times, "tz", None) is None:
        return times
    return times.tz_localize(None) if local else times.tz_convert(None)


def _in_zone(times: pd.Index, zone: object, local: bool) -> pd.Index:
    if zone is None:
        return times
    if local:
        return times.tz_localize(zone, np.ones(len(times), bool), "shift_forward")
    return times.tz_localize("UTC").tz_convert(zone)
