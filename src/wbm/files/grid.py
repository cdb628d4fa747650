"""The cells of a CSV, TSV, xlsx or Parquet file, with the line that each row is on."""

import csv
import gzip
import io
import re
import zlib
from array import array
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import closing
from dataclasses import dataclass, field, replace
from itertools import islice
from pathlib import Path
from typing import Any
from zipfile import BadZipFile

import numpy as np
import pandas as pd
import pyarrow as pa

from wbm.errors import InputError, require
from wbm.files import limits
from wbm.files.options import NO_VALUE
from wbm.files.wording import counted, folded, listed

TEXT = pd.ArrowDtype(pa.string())
HEAD = 40  # rows in which the separator and the header are looked for
UNCOMPUTED = "#FORMULA!"  # stands for a formula whose value the workbook does not hold
NO_RESULT = ("f", "n", None)  # such a cell's type, and its type and value as computed
OTHER_FORMATS = (".xls", ".ods", ".json", ".zip", ".npy", ".npz", ".h5", ".hdf5")
DAMAGE = (OSError, EOFError, KeyError, SyntaxError, BadZipFile, zlib.error, pa.ArrowException)
TOTAL = re.compile(r"((grand )?totals?|sum|average|mean):?", re.IGNORECASE)


@dataclass
class Grid:
    cells: pd.DataFrame  # indexed by line
    names: list[str]  # also of the columns that were not read
    notes: list[str] = field(default_factory=list)
    separator: str | None = None


def read_grid(
    path: Path, expected: Sequence[str], encodings: list[str], wanted: Callable[[str], bool]
) -> Grid:
    """``expected`` column names tell the header from a title, and the sheet from other sheets."""
    limits.check_file(path)
    suffix = path.suffix.lower()
    require(suffix not in OTHER_FORMATS, f"{path}: a table must be CSV, TSV, Parquet or xlsx")
    try:
        if suffix in (".parquet", ".pq"):
            return _read_parquet(path, wanted)
        if suffix in (".xlsx", ".xlsm"):
            return _read_workbook(path, expected)
        return _read_text(path, expected, encodings)
    except DAMAGE as error:
        raise InputError(f"{path} is not a readable {suffix[1:]} file: {error}") from None


def column_names(owner: object, header: Iterable[Any]) -> list[str]:
    names = [" ".join(str(name).split()) for name in header]
    repeated = [repr(name) for name, count in Counter(names).items() if name and count > 1]
    require(not repeated, f"{owner} has more than one column named {listed(repeated)}")
    return names


def _read_parquet(path: Path, wanted: Callable[[str], bool]) -> Grid:
    import pyarrow.parquet as pq

    def exact(kind: pa.DataType) -> pd.ArrowDtype | None:  # NumPy would round integers with gaps
        return pd.ArrowDtype(kind) if pa.types.is_integer(kind) else None

    pa.array(pd.PeriodIndex([], freq="D").array)  # from here on, Arrow knows pandas' periods
    with pq.ParquetFile(path) as file:
        counters = (f.name for f in file.schema_arrow if exact(f.type))
        row_numbers = {name for name in counters if name.startswith("__index_level_")}
        stored = [name for name in file.schema_arrow.names if name not in row_numbers]
        names, read = column_names(path, stored), list(filter(wanted, stored))
        limits.check_parquet(path, file, read)
        cells = file.read(read).to_pandas(ignore_metadata=True, types_mapper=exact)
    cells.index, cells.columns = range(1, len(cells) + 1), column_names(path, read)
    return Grid(cells, names)


def _read_workbook(path: Path, expected: Sequence[str]) -> Grid:
    from openpyxl import load_workbook

    def rows(title: str, width: int) -> Iterator[tuple[int, list[Any]]]:
        book[title].reset_dimensions()  # some programs write wrong ones
        computed[title].reset_dimensions()
        results = enumerate(computed[title].iter_rows(max_col=width), 1)  # parsed only if needed
        for line, cells in enumerate(book[title].iter_rows(max_col=width), 1):
            values = [cell.value for cell in cells]
            if any(cell.data_type == "f" for cell in cells):
                stored = next(row for number, row in results if number == line)
                values = [
                    UNCOMPUTED if (c.data_type, s.data_type, s.value) == NO_RESULT else s.value
                    for c, s in zip(cells, stored, strict=True)
                ]
            while values and values[-1] is None:
                values.pop()
            yield line, values

    limits.check_workbook(path)
    with (
        closing(load_workbook(path, read_only=True)) as book,
        closing(load_workbook(path, read_only=True, data_only=True)) as computed,
    ):
        titles, widest = [sheet.title for sheet in book.worksheets], limits.MAX_COLUMNS + 1
        heads = {title: [row for _, row in islice(rows(title, widest), HEAD)] for title in titles}
        title = max(titles, key=lambda t: (_header(heads[t], expected)[0], len(heads[t])))
        width, filled = max([1, *map(len, heads[title])]), {}
        for line, values in rows(title, width):
            if values:
                filled[line] = values + [None] * (width - len(values))
                limits.check_table(path, len(filled), width)
    cells = pd.DataFrame(list(filled.values()), list(filled), dtype=object)
    grid = _table(path, cells.where(cells.notna(), ""), expected)
    if len(titles) > 1:
        grid.notes.append(f"Read the sheet {title!r}, of {len(titles)}.")
    return grid


def _read_text(path: Path, expected: Sequence[str], encodings: list[str]) -> Grid:
    from bs4 import UnicodeDammit

    def rows(separator: str, strict: bool) -> Any:
        lines = io.TextIOWrapper(io.BytesIO(data), "utf-8", newline="")
        return csv.reader(lines, delimiter=separator, skipinitialspace=True, strict=strict)

    def fit(separator: str) -> tuple[int, bool, int]:
        head = list(islice(rows(separator, strict=False), HEAD)) or [[]]
        matches, start = _header(head, expected)
        return matches, len(head[start]) > 1, sum(len(row) == len(head[start]) for row in head)

    with gzip.open(path) if path.suffix.lower() == ".gz" else path.open("rb") as file:
        limits.check_stream(path, file)
        text = UnicodeDammit(file.read(), user_encodings=encodings).unicode_markup or ""
    data = text.replace("\0", "").encode()  # fixed-width exports pad with NUL
    del text

    # pandas tells neither a row's line nor that it was short, so a first pass counts.
    lines, widths, widest = array("q", [1]), array("q"), 1
    try:
        reader = rows(separator := max(",\t|;", key=fit), strict=True)
        for row in reader:
            lines.append(reader.line_num + 1)
            widths.append(len(row))
            if len(row) > widest or len(widths) % 10_000 == 0:
                limits.check_table(path, len(widths), widest := max(widest, len(row)))
    except csv.Error as error:
        raise InputError(f"{path}, line {lines[-1]}: {error}. Is a quote out of place?") from None
    limits.check_table(path, len(widths) - 1, widest)
    cells = pd.read_csv(
        io.BytesIO(data),
        sep=separator,
        names=range(widest),
        dtype=TEXT,
        na_filter=False,
        skip_blank_lines=False,
        skipinitialspace=True,
    ).set_axis(np.array(lines[:-1]))
    data = b""
    grid = _table(path, cells, expected, pd.Series(np.array(widths), cells.index))
    return replace(grid, separator=separator)


def _header(head: list[list[Any]], expected: Sequence[str]) -> tuple[int, int]:
    """The count of expected names in the header, and its place: the first wide row with most."""
    filled = [{folded(str(cell)) for cell in row if cell is not None} - {""} for row in head]
    widths = sorted(len(row) for row in filled if row) or [0]
    half, names = widths[len(widths) // 2] / 2, set(map(folded, expected))
    scores = [(len(row & names), len(row) > half) for row in filled] or [(0, False)]
    return max(scores)[0], scores.index(max(scores))


def _table(
    path: Path, cells: pd.DataFrame, expected: Sequence[str], widths: pd.Series | None = None
) -> Grid:
    """The rows below the header, without those that only lay the table out."""
    texts = cells if widths is not None else cells.astype(str)
    filled = pd.DataFrame({n: text.str.strip() != "" for n, text in texts.items()}, dtype=bool)
    require(filled.any(axis=None), f"{path} has no header and no rows")
    start = _header(cells[:HEAD].to_numpy().tolist(), expected)[1]
    top, header = cells.index[start], cells.iloc[start]
    names = pd.Series(column_names(path, header))
    named = names.index[names != ""]
    notes = [f"The header is on line {top}; what is above it is left out."] * (start > 0)

    repeated = np.all([(texts[n] == texts[n][top]).to_numpy(bool) for n in named], axis=0)
    comment = texts[0].str.startswith("# ") & (filled.sum(axis=1) == 1) & (len(named) > 1)
    kept = cells.index[(filled.any(axis=1) & ~repeated & ~comment) & (cells.index > top)]
    if skipped := (cells.index > top).sum() - len(kept):
        notes.append(f"Left out {counted(skipped, 'row')} without data.")
    if len(kept) > 2 and _holds_units(texts.loc[kept[:HEAD], named]):
        notes.append(f"Left out line {kept[0]}, which holds units or more of the header.")
        kept = kept[1:]
    while len(kept) > 1:
        column = texts[filled.loc[kept[-1]].argmax()]
        label = column[kept[-1]]
        if not TOTAL.fullmatch(label.strip()) or (column == label).sum() > 1:
            break  # a word that recurs is a category
        notes.append(f"Left out line {kept[-1]}, a summary row ({label!r}).")
        kept = kept[:-1]

    if widths is not None:
        ragged = (widths <= named[-1]) | filled.iloc[:, widths[top] :].any(axis=1)
        for line in kept[ragged[kept]][:1]:
            found = counted(widths[line], "cell")
            raise InputError(f"{path}, line {line}: {found} under a header of {named[-1] + 1}")
    if unnamed := [n + 1 for n in names.index.difference(named) if filled[n][kept].any()]:
        notes.append(f"Left out for want of a name: column {listed(unnamed)}.")
    body = cells[named].set_axis(names[named], axis=1)
    span = body.loc[kept[0] : kept[-1]] if len(kept) else body  # a slice copies nothing
    body = span if len(span) == len(kept) else body.loc[kept]
    return Grid(body, list(body.columns), notes)


def _holds_units(rows: pd.DataFrame) -> bool:
    """Whether the first row has no number and no cell of a later row, and a word above numbers."""
    first, *later = ([cell.strip().lower() for cell in row] for row in rows.to_numpy().tolist())
    if set(first) <= {"", "-"}:  # quantities without a unit
        return True
    words = [
        (cell, below) for cell, *below in zip(first, *later, strict=True) if cell not in NO_VALUE
    ]
    if any(re.search(r"(?<![a-z^])\d", cell) or cell in below for cell, below in words):
        return False
    return any(all(re.fullmatch(r"-?[\d.,]+", cell) for cell in below[:2]) for _, below in words)
