"""The step between ascending times: a number, a length of time, or a unit of the calendar."""

import warnings
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from pandas import offsets
from pandas.tseries.frequencies import to_offset

Step = str | float  # a pandas frequency, working days such as "Sun Mon Tue Wed Thu", or a number

JITTER = 0.25  # of a step
DAY = pd.Timedelta(days=1)
WEEK = np.array(["Mon", "Tue", "Wed", "Thu", "Fri", "Sat", "Sun"])
ROUND = [pd.Timedelta(n, u) for u in ("ms", "s", "min", "h") for n in (1, 2, 5, 10, 15, 20, 30)]
ROUND += [pd.Timedelta(hours=n) for n in (3, 4, 6, 8, 12, 24, 48, 168, 336)]


class Fit(NamedTuple):
    step: Step
    jumps: np.ndarray  # whole steps from each time to the next
    errors: np.ndarray  # the fraction of a step that is left over


def fit(times: pd.Index, known: Step | None) -> Fit:
    """Count ``known`` steps, or else those that suit the times. These have no zone."""
    if isinstance(times, pd.DatetimeIndex):
        with warnings.catch_warnings(action="ignore"):  # of the type that pandas 4 will return
            step = known or pd.infer_freq(times)
        exact = step and pd.date_range(times[0], periods=len(times), freq=_offset(str(step)))
        if step and times.equals(exact):
            return Fit(step, np.ones(len(times) - 1), np.zeros(len(times) - 1))
        step = known or _calendar(times) or _length(times)
        ratios = _count(times, str(step))
    else:
        lengths = np.diff(times)
        single = lengths[np.abs(lengths / _usual(lengths) - 1) <= 2 * JITTER]
        step = known or float(single.mean())
        ratios = lengths / float(step)
    return Fit(step, ratios.round(), ratios - ratios.round())


def covering(step: Step, times: pd.Index) -> Step:
    """Working days gain the other days of the week on which there are times."""
    return (_working_days(times) or "D") if _is_working_day(step) else step


def around(time: Any, step: Step, before: int, after: int) -> pd.Index:
    """The time, with so many steps before and after it."""
    if not isinstance(step, str):
        return pd.Index(time + step * np.arange(-before, after + 1))
    offset = _offset(step)
    if isinstance(offset, offsets.MonthBegin) and time.day > 1:  # on some day of each month
        months = range(-before * offset.n, (after + 1) * offset.n, offset.n)
        return pd.DatetimeIndex([time + pd.DateOffset(months=count) for count in months])
    if isinstance(offset, offsets.Week):  # on any day of the week
        offset = offsets.Day(7 * offset.n)
    earlier = pd.date_range(end=time, periods=before + 1, freq=offset)
    return earlier.append(pd.date_range(earlier[-1], periods=after + 1, freq=offset)[1:])


def rounded(time: Any, step: Step, jitter: float) -> Any:
    """The round time that a reading was meant for, if one is within ``jitter`` steps of it."""
    if isinstance(step, str) and (length := _fixed(step)):
        for unit in sorted((unit for unit in ROUND if unit <= min(length, DAY)), reverse=True):
            if abs(time.round(unit) - time) <= 1.01 * jitter * length:
                return time.round(unit)
    return time


def cycles(step: Step) -> list[int]:
    """The steps in a day, a week or a year, where that is a season of at least two."""
    if not isinstance(step, str):
        return []
    days = (around(pd.Timestamp("2024-01-01"), step, 0, 60)[[0, -1]].diff()[1] / 60) / DAY
    whole = [round(count) for count in (1 / days, 7 / days) if abs(count - round(count)) < 0.02]
    return [count for count in whole if count >= 2] or [round(365.25 / days)] * (days < 200)


def describe(step: Step) -> str:
    if not isinstance(step, str):
        return f"{step:g}"
    if length := _fixed(step):
        return f"{length.days} d" if length % DAY == pd.Timedelta(0) else to_offset(length).freqstr
    return "one working day" if _is_working_day(step) else f"{step} (a pandas frequency)"


def _is_working_day(step: Step) -> bool:
    return step == "B" or " " in str(step)


def _working_days(times: pd.DatetimeIndex) -> str | None:
    days = " ".join(WEEK[np.unique(times.day_of_week)])
    return None if days == " ".join(WEEK) else "B" if days == " ".join(WEEK[:5]) else days


def _usual(lengths: Any) -> Any:
    """The median among the shorter jumps, since gaps make only longer ones."""
    ordered = np.sort(lengths)
    short = ordered[ordered <= ordered[len(ordered) // 4] * 1.75]
    return short[len(short) // 2]


def _length(times: pd.DatetimeIndex) -> str:
    lengths = times[1:] - times[:-1]
    usual = pd.Timedelta(_usual(lengths))
    nearest = min(ROUND, key=lambda length: abs(length / usual - 1))
    near = abs(nearest / usual - 1) < 0.05 and (lengths == usual).mean() < 0.75
    usual = nearest if near else usual
    return (offsets.Day(usual.days) if usual % DAY == pd.Timedelta(0) else to_offset(usual)).freqstr


def _calendar(times: pd.DatetimeIndex) -> str | None:
    """Working days, or half months, months and more, which are regular but not equally long."""
    usual = pd.Timedelta(_usual(times[1:] - times[:-1])) / DAY
    if 0.75 < usual < 1.25 and len(times) >= 15 and times.normalize().is_unique:
        return _working_days(times)
    if 12 < usual < 18:
        halves = (f"{unit}-{day}" for unit in ("SMS", "SME") for day in (15, 16))
        return next((u for u in halves if all(map(to_offset(u).is_on_offset, times))), None)
    months = np.diff(times.year * 12 + times.month)
    count = round(usual / 30.44)
    if usual < 27 or not months.all() or (months % count).any():
        return None
    units = (u for u in ("MS", "ME", "BMS", "BME") if all(map(to_offset(u).is_on_offset, times)))
    return to_offset(f"{count}{next(units, 'MS')}").freqstr


def _count(times: pd.DatetimeIndex, step: str) -> np.ndarray:
    """Steps from each time to the next. A time off the calendar counts half a step."""
    if length := _fixed(step):
        return np.asarray((times[1:] - times[:-1]) / length)
    offset = _offset(step)
    if isinstance(offset, offsets.MonthBegin) and not times.is_month_end.all():
        return np.diff(times.year * 12 + times.month) / offset.n
    times = times if isinstance(offset, offsets.BusinessHour) else times.normalize()
    grid = pd.date_range(times[0], times[-1], freq=offset)
    placed = times.isin(grid)
    return np.where(placed[1:] & placed[:-1], np.diff(grid.searchsorted(times)), 0.5)


def _fixed(step: str) -> pd.Timedelta | None:
    offset = _offset(step)
    if isinstance(offset, offsets.Day | offsets.Week):
        return offset.n * DAY * (7 if isinstance(offset, offsets.Week) else 1)
    return pd.Timedelta(offset) if isinstance(offset, offsets.Tick) else None


def _offset(step: str) -> pd.DateOffset:
    return offsets.CustomBusinessDay(weekmask=step) if " " in step else to_offset(step)
