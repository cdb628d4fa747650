"""Dates as people and spreadsheets spell them. pandas parses; this only keeps it from guessing."""

import warnings
from datetime import timezone

import numpy as np
import pandas as pd

from wbm.files.options import Order

CLOCK = r"\d\d?(:\d\d(:\d\d(\.\d+)?)?|\.\d\d\.\d\d)( ?[AaPp][Mm])?"
MONTH = (
    r"(?i:jan(?:uary)?|feb(?:ruary)?|mar(?:ch)?|apr(?:il)?|may|june?|july?|aug(?:ust)?"
    r"|sep(?:t|tember)?|oct(?:ober)?|(?:nov|dec)(?:ember)?)\.?"
)
YEAR_LAST = r"^(\d\d?)[./-](\d\d?)[./-](\d{4}|\d\d)\b"
DAY = (
    r"\d{4}[./-]\d\d?[./-]\d\d?|\d\d?[./-]\d\d?[./-]\d{4}|\d\d?/\d\d?/\d\d"
    r"|(0[1-9]|[12]\d|3[01])(\.(0[1-9]|1[0-2])\.|-[0-3]\d-)\d\d"  # and no 18.00.00, which is a time
    rf"|(\w+,? )?(\d\d?\w*\.?[ /-]?{MONTH}|{MONTH}[ -]\d\d?\w*),?[ /-]?\d{{2,4}}|\d{{8}}T\d+Z?"
    rf"|\d{{4}}[ /-]{MONTH}[ /-]\d\d?|\d{{8}} {CLOCK}|\w+ {MONTH} +\d\d? {CLOCK} \d{{4}}"
)
PERIOD = (
    rf"(19|20)\d\d([/M-](0?[1-9]|1[0-2])|[ -]?Q[1-4]|-?W\d\d|[ -]{MONTH})"
    rf"|({MONTH}|Q[1-4]|\d\d?)[ /-](19|20)\d\d"
)
DATE = rf"({DAY})([ T,].*)?|{PERIOD}"
SHORT_MONTH = rf"^({MONTH})[ /-]'?(\d\d)$"  # Jan-05: a month of 2005, or a day of January
COMPACT = r"(19|20)\d\d(0[1-9]|1[0-2])([0-3]\d(\d\d){0,3})?"  # 202401, 20240131, 2024013123
OFFSET = r"(:\d\d(?:\.\d+)?|[AP]M|T\d+) ?(?:Z|UTC|GMT|(?:UTC|GMT)?[+-]\d\d?(?::?\d\d)?)$"
DAY_END = r"[ T]24[:.]00(?:[:.]00)?"
RESPELLINGS = {
    r"([ T]\d\d?)\.(\d\d)\.(\d\d)$": r"\1:\2:\3",
    r"^(Q\d)[ /-](\d{4})$": r"\2\1",
    r"^(\d{4}) (Q\d)$": r"\1\2",
    r"^(\d{4})M(\d\d?)$": r"\1-\2",
}
SERIALS = (25569, 62000)
# Numbers that count time: the range of about 1970 to 2070, the unit and the start of the count.
COUNTS = [
    (*SERIALS, "D", "1899-12-30"),
    (1e8, 3.2e9, "s", "unix"),
    (1e11, 3.2e12, "ms", "unix"),
]
# One zone for each widespread rule of daylight saving.
ZONES = [
    *(f"Europe/{city}" for city in ("Berlin", "London", "Athens")),
    *(f"America/{city}" for city in ("New_York", "Chicago", "Denver", "Los_Angeles", "Anchorage")),
    *("America/Halifax", "America/Santiago", "Asia/Jerusalem", "Africa/Cairo"),
    *("Australia/Sydney", "Australia/Adelaide", "Pacific/Auckland"),
]


def from_numbers(values: np.ndarray) -> pd.DatetimeIndex | None:
    """20240131, a spreadsheet's serials or Unix time; ``None`` if the numbers are none of these."""
    known = pd.Series(values).dropna()
    if known.between(190001, 3e13).all() and (known % 1 == 0).all():
        digits = known.astype("int64").astype(str)
        if digits.str.fullmatch(COMPACT).all():
            full = digits.mask(digits.str.len() == 6, digits + "01").str.ljust(14, "0")
            times = pd.to_datetime(full, format="%Y%m%d%H%M%S", errors="coerce")
            return pd.DatetimeIndex(times.reindex(range(len(values))))
    for low, high, unit, origin in COUNTS:
        if known.between(low, high).all():
            times = pd.to_datetime(values, unit=unit, origin=origin)
            return times.round("s") if unit == "D" else times
    return None


def evident_order(text: pd.Series) -> tuple[Order | None, pd.Series]:
    """The order that days above 12 show, and which cells depend on the order."""
    first, second = (text.str.extract(YEAR_LAST)[part].astype(float) for part in (0, 1))
    lead = (first > 12).sum() - (second > 12).sum()
    order: Order = "day-first" if lead >= 0 else "month-first"
    return order if (first > 12).any() or (second > 12).any() else None, (first - second).abs() > 0


def mostly_dates(text: pd.Series) -> bool:
    """Whether nine cells in ten are dates, and not only shaped like one, as 1234-56-78 is."""
    if not 10 * text.str.fullmatch(f"({DATE})").sum() > 9 * len(text):
        return False
    text = pd.Series(text.to_numpy(object)[:: len(text) // 100 + 1])
    return from_text(text, evident_order(text)[0]).notna().mean() > 0.5


def from_text(text: pd.Series, order: Order | None) -> pd.DatetimeIndex:
    """NaT for what is no date. Times with an offset stay in their zone."""
    months = text.str.extract(SHORT_MONTH).dropna()
    changes = (months != months.shift()).sum()
    if changes[0] > changes[1] or (months[1].astype(int) > 31).any():  # so the number is a year
        text = text.copy()
        text[months.index] = pd.to_datetime(
            months[0].str[:3] + months[1], format="%b%y"
        ).dt.strftime("%Y-%m")
    text = text.where(text.str.fullmatch(rf"{DATE}|{YEAR_LAST}.*") & ~text.str.match(SHORT_MONTH))
    late = pd.to_timedelta(text.str.contains(DAY_END, na=False).to_numpy(int), "D")
    text = text.str.replace(DAY_END, " 00:00", regex=True)
    weeks = pd.to_datetime(text.str.replace("-", "") + "1", format="%GW%V%u", errors="coerce")
    text = text.mask(weeks.notna(), weeks.astype(str))
    # pandas would swap a day and a month that do not fit, so it gets them year first.
    iso = r"\3-\2-\1" if order == "day-first" else r"\3-\1-\2"
    text = text.str.replace(r"^(\d\d?[./-]\d\d?[./-])(69|[7-9]\d)\b", r"\g<1>19\2", regex=True)
    text = text.str.replace(r"^(\d\d?[./-]\d\d?[./-])(\d\d)\b", r"\g<1>20\2", regex=True)
    for spelling, plain in {**RESPELLINGS, YEAR_LAST: iso}.items():
        text = text.str.replace(spelling, plain, regex=True)
    text = text.mask(text.str.match(r"\d{4}[./-](1[3-9]|[2-9]\d)[./-]", na=False))
    local = text.str.replace(OFFSET, r"\1", regex=True)
    zoned = (local != text) & text.notna()
    wall = _parse(local).tz_localize(None) + late
    if not zoned.any():
        return wall
    times = _parse(text.where(zoned).str.replace(r"(UTC|GMT)(?=[+-])", "", regex=True)) + late
    if times.isna().all():
        return times
    last = times.argmax()
    fixed = timezone(wall[last] - times[last].tz_localize(None))
    known = times.notna()
    fitting = (
        z for z in (fixed, *ZONES) if (times.tz_convert(z).tz_localize(None) == wall)[known].all()
    )
    return times.tz_convert(next(fitting, fixed))


def _parse(text: pd.Series) -> pd.DatetimeIndex:
    with warnings.catch_warnings(action="ignore"):
        return pd.DatetimeIndex(pd.to_datetime(text, format="mixed", errors="coerce", utc=True))
