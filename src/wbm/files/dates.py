"""Dates as people and spreadsheets spell them, by strict formats: pandas alone would guess."""

from datetime import timezone

import numpy as np
import pandas as pd
import pyarrow as pa

from wbm.files.options import Order

ARROW_TEXT = pd.ArrowDtype(pa.string())  # whose patterns run without Python
CLOCK = r"\d\d?(?::\d\d(?::\d\d(?:[.,]\d+)?)?|\.\d\d\.\d\d)(?: ?[AaPp][Mm])?"
ZONE = r"Z|UTC|GMT|(?:UTC|GMT)?[+-]\d\d?(?::?\d\d)?"
STAMP = rf"^(?P<day>.*?)(?:[ T,]+(?P<clock>{CLOCK}|\d\d? ?[AaPp][Mm]) ?(?P<zone>{ZONE})?)?$"
RESPELLINGS = {
    r"^(?i:mon|tue|wed|thu|fri|sat|sun)[a-z]*\.?,? ": "",
    rf"^([A-Za-z]+ +\d\d?) ({CLOCK}) (\d{{4}})$": r"\1 \3 \2",  # as C's ctime writes it
    r"^(\d{4})(\d\d)(\d\d)([ T])": r"\1-\2-\3\4",
    r"(\dT\d\d)(\d\d)(\d\d)": r"\1:\2:\3",
    r"(\dT\d\d)(\d\d)": r"\1:\2",
    r"(-\d\d-\d\d[ T]\d\d)$": r"\1:00",
}
# These leave a day's words and numbers with one space between them, for the formats below.
WORDS = {
    r"^([\d ]*[.,]?\d*|\W.*)$": "",  # 2024.5 is a number
    r"(?i)(?<=\d)(st|nd|rd|th)\b|(?<=sep)t\b": "",
    r"[ ./,'-]+|(?<=\d)(?=[A-Za-z])|(?<=[A-Za-z])(?=\d)": " ",
    r" $": "",
    r"(W \d+)$": r"\1 1",
    **{rf"Q {quarter + 1}\b": str(3 * quarter + 1) for quarter in range(4)},
}
FORMATS = [
    *("%Y %m %d", "%Y %b %d", "%d %b %Y", "%d %b %y", "%b %d %Y", "%b %d %y", "%G W %V %u"),
    *("%Y %m", "%Y M %m", "%m %Y", "%Y %b", "%b %Y"),
]
ORDERED = {"day-first": ["%d %m %Y", "%d %m %y"], "month-first": ["%m %d %Y", "%m %d %y"]}
# A word, a number, a version such as 1.2.10, and Jan-05 may all be something else.
NO_DATE = r"\D*|-?\d*[.,]?\d+|\d\.\d+\.\d\d|\d+\.\d\.\d\d|\D+\d\d?"
YEAR_LAST = r"^(?:[A-Za-z]+,? )?(?P<first>\d\d?)[./-](?P<second>\d\d?)[./-](?:\d{4}|\d\d)\b"
COMPACT = r"(19|20)\d\d(0[1-9]|1[0-2])([0-3]\d(\d\d){0,3})?"  # 202401, 20240131, 2024013123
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
    parts = text.astype(ARROW_TEXT).str.extract(YEAR_LAST).astype("Float64").astype(float)
    first, second = parts["first"], parts["second"]
    lead = (first > 12).sum() - (second > 12).sum()
    order: Order = "day-first" if lead >= 0 else "month-first"
    return order if (first > 12).any() or (second > 12).any() else None, (first - second).abs() > 0


def mostly_dates(text: pd.Series) -> bool:
    text = text[:: len(text) // 100 + 1].astype(object)
    if not 10 * text.str.fullmatch(NO_DATE).sum() < len(text):
        return False
    return from_text(text, evident_order(text)[0]).notna().mean() > 0.5


def from_text(text: pd.Series, order: Order | None) -> pd.DatetimeIndex:
    """NaT for what is no date. Times with an offset stay in their zone."""
    text = text.astype(ARROW_TEXT)
    for spelling, plain in RESPELLINGS.items():
        text = text.str.replace(spelling, plain, regex=True)
    parts = text.str.extract(STAMP).fillna("")
    (day, days), (clock, clocks), (zone, zones) = (
        pd.factorize(column.to_numpy(object)) for _, column in parts.items()
    )
    wall = _days(pd.Series(days), order)[day] + _clocks(pd.Series(clocks))[clock]
    if not any(zones):
        return wall
    offsets = _offsets(pd.Series(zones))[zone]
    times = (wall - offsets).tz_localize("UTC")
    if not (known := times.notna()).any():
        return times
    fixed = timezone(offsets[times.argmax()])
    fitting = (
        z for z in (fixed, *ZONES) if (times.tz_convert(z).tz_localize(None) == wall)[known].all()
    )
    return times.tz_convert(next(fitting, fixed))


def _days(text: pd.Series, order: Order | None) -> pd.DatetimeIndex:
    for spelling, plain in WORDS.items():
        text = text.str.replace(spelling, plain, regex=True)
    formats = FORMATS + ORDERED[order or "month-first"]
    # Jan-05 may be a day. It is a month if the names change faster than the numbers.
    months = text.str.extract(r"^([A-Za-z]+) (\d\d)$").dropna()
    changes = (months != months.shift()).sum()
    if changes[0] > changes[1] or (months[1].astype(int) > 31).any():
        formats.append("%b %y")
    days = pd.Series(pd.NaT, text.index, "datetime64[us]")
    for form in dict.fromkeys(f.replace("%b", month) for f in formats for month in ("%b", "%B")):
        if len(unread := text[days.isna() & (text != "")]):
            days[unread.index] = pd.to_datetime(unread, format=form, errors="coerce")
    code = (text.str.count(" ") == 1) & ~days.dt.year.between(1900, 2099)  # such as 4711-05
    return pd.DatetimeIndex(days.mask(code))


def _clocks(text: pd.Series) -> pd.TimedeltaIndex:
    text = text.replace("", "00:00").str.replace(r"^(\d+)\.(\d+)\.", r"\1:\2:", regex=True)
    times = pd.to_datetime("1970-01-01 " + text, format="mixed", errors="coerce")
    ends = text.str.fullmatch("24:00(:00)?")
    return pd.TimedeltaIndex((times - pd.Timestamp("1970")).mask(ends, pd.Timedelta(days=1)))


def _offsets(text: pd.Series) -> pd.TimedeltaIndex:
    parts = text.str.extract(r"([+-])(\d\d?):?(\d\d)?$").fillna("0").to_numpy()
    minutes = np.where(parts[:, 0] == "-", -1, 1) * (parts[:, 1:].astype(int) @ [60, 1])
    return pd.to_timedelta(minutes, "min").where((text != "") & (abs(minutes) < 24 * 60))
