"""Telling a table's header and data from the rows that only lay it out."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from itertools import chain, islice, takewhile
from pathlib import Path
from typing import Any

import pandas as pd
import pyarrow as pa

from wbm.errors import InputError, require
from wbm.files import limits
from wbm.files.wording import counted, folded, listed

Row = tuple[int, list[Any]]  # the line on which it starts, and its cells

HEAD = 40  # rows in which the header is looked for
CHUNK = 200_000  # cells that are held as Python objects at a time
SUMMARY = re.compile(r"(?i)((grand )?totals?|sum|average|mean):?")


@dataclass
class Grid:
    cells: pd.DataFrame  # indexed by line
    names: list[str]  # also of the columns that were not read
    notes: list[str] = field(default_factory=list)
    separator: str | None = None


def column_names(owner: object, header: Iterable[Any]) -> list[str]:
    names = [" ".join(_trimmed(name).split()) for name in header]
    repeated = [repr(name) for name, count in Counter(names).items() if name and count > 1]
    require(not repeated, f"{owner} has more than one column named {listed(repeated)}")
    require(
        "\0" not in "".join(names),
        f"{owner} has NUL characters in its header. If it is UTF-16, say --encoding utf-16-le",
    )
    return names


def find_header(head: list[Row], expected: Sequence[str]) -> tuple[int, int]:
    """The count of expected names in the header, and its place: the first wide row with most."""
    filled = [{folded(_trimmed(cell)) for cell in cells} - {""} for _, cells in head]
    widths = sorted(len(row) for row in filled if row) or [0]
    half, names = widths[len(widths) // 2] / 2, set(map(folded, expected))
    scores = [(len(row & names), len(row) > half) for row in filled] or [(0, False)]
    return max(scores)[0], scores.index(max(scores))


def collect(path: Path, rows: Iterator[Row], expected: Sequence[str], dtype: Any) -> Grid:
    """The named columns of the rows of data, with a note on all that is left out."""
    head = list(islice(rows, HEAD))
    start = find_header(head, expected)[1]
    top, header = head[start] if head else (1, [])
    names = column_names(path, header)
    require(any(names), f"{path} has no header and no rows")
    notes = [f"The header is on line {top}; what is above it is left out."] * (start > 0)

    body, width = _body(path, chain(head[start + 1 :], rows), header, notes), len(names)
    parts: list[pd.DataFrame] = []
    while len(part := _frame(islice(body, CHUNK // width + 1), width, dtype)):
        parts.append(part)
        limits.check_table(path, sum(map(len, parts)), width)
    require(bool(parts), f"{path} has a header but no rows")
    cells = _without_summaries(pd.concat(parts), notes)

    if unnamed := [n + 1 for n in cells if not names[n] and any(map(_trimmed, cells[n].unique()))]:
        notes.append(f"Left out for want of a name: column {listed(unnamed)}.")
    cells = cells.set_axis(names, axis=1).drop(columns="", errors="ignore")
    return Grid(cells, list(cells.columns), notes)


def _body(path: Path, rows: Iterable[Row], header: list[Any], notes: list[str]) -> Iterator[Row]:
    """The rows that hold data, each as wide as the header."""
    width, skipped = len(header), 0
    named = max(place for place, name in enumerate(header, 1) if _trimmed(name))
    for line, cells in rows:
        if cells == header or not any(map(_trimmed, cells)):
            skipped += 1
        elif len(cells) == width:
            yield line, cells
        elif len(cells) >= named and not any(map(_trimmed, cells[width:])):
            yield line, (cells + [""] * width)[:width]
        else:
            found = counted(len(cells), "cell")
            raise InputError(f"{path}, line {line}: {found} under a header of {named}")
    if skipped:
        notes.append(f"Left out {counted(skipped, 'row')} without data.")


def _frame(rows: Iterable[Row], width: int, dtype: Any) -> pd.DataFrame:
    lines, cells = [], []  # one long list converts several times faster than a list of rows
    for line, row in rows:
        lines.append(line)
        cells += row
    flat = pd.array(cells if dtype is object else pa.array(cells, pa.string()), dtype)
    return pd.DataFrame({n: flat[n::width] for n in range(width)}, lines, dtype=dtype)


def _without_summaries(cells: pd.DataFrame, notes: list[str]) -> pd.DataFrame:
    """Last rows such as ``Total``, unless they look like the others: it may be a category."""
    last = cells[1:][-HEAD:].map(_trimmed)
    labels = last.apply(lambda row: next(filter(None, row)), axis=1, result_type="reduce")
    lines = list(takewhile(lambda line: SUMMARY.fullmatch(labels[line]), last.index[::-1]))
    above = cells[: len(cells) - len(lines)]
    lines = [line for line in lines[::-1] if _sums_up(last.loc[line], labels[line], above)]
    notes += [f"Left out line {line}, a summary row ({labels[line]!r})." for line in lines]
    return cells.drop(index=lines) if lines else cells


def _sums_up(row: pd.Series, label: str, above: pd.DataFrame) -> bool:
    def as_numbers(cells: pd.Series) -> pd.Series:
        return pd.to_numeric(cells.str.replace(",", "."), errors="coerce")

    above = above[:: len(above) // 10_000 + 1].map(_trimmed)
    column, numbers = above[(row == label).argmax()], as_numbers(row).dropna()
    if (column == label).any():
        return False
    gaps = ((row == "") & (above != "").all()).any()
    if gaps or numbers.empty or column.str.contains(r"^$|\d").all():  # such as dates, or S1, S2
        return True
    others = above[numbers.index].apply(as_numbers)
    if re.match("(?i)average|mean", label):
        return ((numbers - others.mean()).abs() <= others.std() / 20).mean() >= 0.5
    return not numbers.between(others.min(), others.max()).all()


def _trimmed(cell: Any) -> str:
    return str(cell).strip("\0").strip()  # fixed-width exports pad with NUL
