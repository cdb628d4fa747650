"""The cells of a CSV, TSV, xlsx or Parquet file, with the line that each row is on."""

import csv
import gzip
import io
import zlib
from collections.abc import Callable, Iterator, Sequence
from contextlib import closing
from dataclasses import replace
from itertools import islice
from pathlib import Path
from typing import Any
from zipfile import BadZipFile

import pandas as pd
import pyarrow as pa

from wbm.errors import InputError, require
from wbm.files import limits
from wbm.files.layout import HEAD, Grid, Row, collect, column_names, find_header

TEXT = pd.ArrowDtype(pa.string())
UNCOMPUTED = "#FORMULA!"  # stands for a formula whose value the workbook does not hold
OTHER_FORMATS = (".xls", ".ods", ".json", ".zip", ".npy", ".npz", ".h5", ".hdf5")
DAMAGE = (OSError, EOFError, KeyError, SyntaxError, BadZipFile, zlib.error, pa.ArrowException)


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


def _read_text(path: Path, expected: Sequence[str], encodings: list[str]) -> Grid:
    from bs4 import UnicodeDammit

    def rows(separator: str, strict: bool = False) -> Iterator[Row]:
        # Neither pandas nor Arrow tells the line of a row, and pandas pads a short one silently.
        lines, line = io.TextIOWrapper(io.BytesIO(data), "utf-8", newline=""), 1
        reader = csv.reader(lines, delimiter=separator, skipinitialspace=True, strict=strict)
        try:
            for cells in reader:
                yield line, cells
                line = reader.line_num + 1
        except csv.Error as error:
            raise InputError(f"{path}, line {line}: {error}. Is a quote out of place?") from None

    def fit(separator: str) -> tuple[int, bool, int, int]:
        head = list(islice(rows(separator), HEAD)) or [(1, [])]
        matches, start = find_header(head, expected)
        width = len(head[start][1])
        return matches, width > 1, sum(len(cells) == width for _, cells in head), width

    with gzip.open(path) if path.suffix.lower() == ".gz" else path.open("rb") as file:
        limits.check_stream(path, file)
        text = UnicodeDammit(file.read(), user_encodings=encodings).unicode_markup or ""
    data = text.encode()  # a StringIO would take four bytes a character
    del text
    separator = max(",\t|;", key=lambda separator: fit(separator)[:3])
    limits.check_table(path, max(map(data.count, b"\r\n")) - 1, fit(separator)[3])
    return replace(collect(path, rows(separator, strict=True), expected, TEXT), separator=separator)


def _read_workbook(path: Path, expected: Sequence[str]) -> Grid:
    from openpyxl import load_workbook  # calamine reads errors and bare formulas as empty cells

    def value(cell: Any, computed: Any) -> Any:
        if computed.value is not None:
            return computed.value
        return UNCOMPUTED if (cell.data_type, computed.data_type) == ("f", "n") else ""

    def rows(title: str, width: int) -> Iterator[Row]:
        book[title].reset_dimensions()  # some programs write wrong ones
        results[title].reset_dimensions()
        computed = enumerate(results[title].iter_rows(max_col=width), 1)  # parsed only if needed
        for line, cells in enumerate(book[title].iter_rows(max_col=width), 1):
            formulas = any(cell.data_type == "f" for cell in cells)
            stored = next(row for at, row in computed if at == line) if formulas else cells
            yield line, list(map(value, cells, stored))

    limits.check_workbook(path)
    with (
        closing(load_workbook(path, read_only=True)) as book,
        closing(load_workbook(path, read_only=True, data_only=True)) as results,
    ):
        titles, widest = [sheet.title for sheet in book.worksheets], limits.MAX_COLUMNS + 1
        heads = {title: list(islice(rows(title, widest), HEAD)) for title in titles}
        title = max(titles, key=lambda t: (find_header(heads[t], expected)[0], len(heads[t])))
        filled = (n for _, cells in heads[title] for n, cell in enumerate(cells, 1) if cell != "")
        grid = collect(path, rows(title, max(filled, default=1)), expected, object)
    if len(titles) > 1:
        grid.notes.append(f"Read the sheet {title!r}, of {len(titles)}.")
    return grid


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
