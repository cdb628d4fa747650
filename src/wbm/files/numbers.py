"""Numbers as people write them: with either decimal mark, thousands marks, a sign and a unit."""

from collections.abc import Sequence
from contextlib import suppress

import numpy as np
import pandas as pd
import pyarrow as pa

from wbm.files.options import Mark

MARKS: dict[Mark, tuple[str, str]] = {"point": (".", ","), "comma": (",", ".")}  # and thousands
DIGITS = {
    style: rf"(?:(?:\d+|[1-9]\d{{0,2}}(?:[{other}]\d\d)*(?:[{other} ']\d{{3}})+)"
    rf"(?:[{mark}]\d*)?|[{mark}]\d+)(?:[eE][+-]?\d{{1,3}})?"
    for style, (mark, other) in MARKS.items()
}
# Such as -$5, (3.1), 12 %, 53 mg and 4-.
AMOUNT = (
    r"^[(+-]? ?(?P<before>[A-Z]{0,2}[$€£¥₹]|(?:USD|EUR|GBP|CHF) )? ?[(+-]?(?P<digits>%s)"
    r" ?(?P<after>[%%‰$€£¥₹]|[A-Za-zµμ°Ω][A-Za-zµμ/²³]*[23]?)?[)-]?$"
)
NEGATIVE = r"^\D*-|-$|\(.*\)"
CODE = r"\d+([A-Z]+|st|nd|rd|th)"  # 3A and 4th are labels, and no amounts


def mostly_numbers(text: pd.Series) -> bool:
    """Whether half of the cells are numbers, or nearly: ``<0.1`` is no category either."""
    parts = _parts(text.str.lstrip("<>≤≥~= "), "|".join(DIGITS.values()))
    amounts = parts.digits.notna() & ~text.str.fullmatch(CODE)
    words = parts.unit.str.contains("^[A-Za-z]+$", na=False)
    if 10 * max(parts.unit[words].value_counts(), default=0) < 9 * words.sum():
        amounts &= ~words  # such as 2 bed and 2 bath
    return 2 * amounts.sum() >= len(text)


def evident_mark(text: pd.Series) -> Mark | None:
    """The decimal mark that more of these cells fit."""
    point, comma = (_plain(text).str.match(AMOUNT % digits).sum() for digits in DIGITS.values())
    return None if point == comma else "point" if point > comma else "comma"


def parse(text: pd.Series, style: Mark) -> tuple[np.ndarray, pd.Series | None]:
    """The values, with NaN for what is no number, and their units unless all are plain numbers."""
    mark, other = MARKS[style]
    with suppress(pa.ArrowInvalid):  # plain numbers, as nearly all are, need no pattern
        if not text.str.contains(other, regex=False).any():
            return _floats(text if mark == "." else text.str.replace(mark, ".")), None
    parts = _parts(text, DIGITS[style])
    values = _floats(
        parts.digits.str.replace(f"[{other} ']", "", regex=True).str.replace(mark, ".")
    )
    values[_plain(text).str.contains(NEGATIVE, na=False).to_numpy(bool)] *= -1
    return values, parts.unit


def _plain(text: pd.Series) -> pd.Series:
    return text.str.replace("\N{MINUS SIGN}", "-").str.replace("\u2019", "'")


def _parts(text: pd.Series, digits: str) -> pd.DataFrame:
    parts = _plain(text).str.extract(AMOUNT % digits)
    return parts.assign(unit=parts.before.str.strip() + parts.after)


def _floats(text: pd.Series) -> np.ndarray:
    return np.asarray(pa.array(text).cast(pa.float64())).copy()


def is_marker(values: np.ndarray, markers: Sequence[float]) -> np.ndarray:
    """A marker is rounded as the values' type rounded it."""
    with np.errstate(over="ignore"):
        return np.isin(
            values, np.array(markers, values.dtype if values.dtype.kind == "f" else float)
        )
