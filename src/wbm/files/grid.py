"""The cells of a CSV, TSV, xlsx or Parquet file, with the line that each row is on."""

import csv
import gzip
import io
import re
import zlib
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import closing
from dataclasses import dataclass, field
from itertools import chain, islice
from pathlib import Path
from typing import Any
from zipfile import BadZipFile, ZipFile

import pandas as pd
import pyarrow as pa

from wbm.errors import InputError, require
from wbm.files import limits
from wbm.files.wording import counted, folded, listed

Row = tuple[int, list[Any]]  # the line on which it starts, and its cells

TEXT = pd.ArrowDtype(pa.string())
HEAD = 40  # rows in which the separator and the header are looked for
CHUNK = 10**5  # cells that are held as Python objects at a time
UNCOMPUTED = "#FORMULA!"  # stands for a formula whose value the workbook does not hold
OTHER_FORMATS = (".xls", ".ods", ".json", ".zip", ".npy", ".npz", ".h5", ".hdf5")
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
    except (
        OSError,
        EOFError,
        KeyError,
        SyntaxError,
        BadZipFile,
        zlib.error,
        pa.ArrowException,
    ) as e:
        raise InputError(f"{path} is not a readable {suffix[1:]} file: {e}") from None


def column_names(owner: object, header: Iterable[Any]) -> list[str]:
    names = [" ".join(str(name).split()) for name in header]
    repeated = [repr(name) for name, count in Counter(names).items() if name and count > 1]
    require(not repeated, f"{owner} has more than one column named {listed(repeated)}")
    return names


def _read_parquet(path: Path, wanted: Callable[[str], bool]) -> Grid:
    import pyarrow.parquet as pq

    with pq.ParquetFile(path) as file:
        fields = [f for f in file.schema_arrow if not re.fullmatch(r"__index_level_\d+__", f.name)
                  or not pa.types.is_integer(f.type)]  # fmt: skip
        names = column_names(path, (f.name for f in fields))
        read = [f.name for f in fields if wanted(f.name)]
        limits.check_parquet(path, file, read)
    cells = pd.read_parquet(path, columns=read, dtype_backend="numpy_nullable")
    for level, name in enumerate(cells.index.names):  # pandas may have made one of them the index
        if (name := name or f"__index_level_{level}__") in read and name not in cells:
            cells[name] = cells.index.get_level_values(level)
    cells.index, cells.columns = range(1, len(cells) + 1), column_names(path, cells.columns)
    return Grid(cells, names)


def _read_workbook(path: Path, expected: Sequence[str]) -> Grid:
    from openpyxl import load_workbook

    def cells_of(sheet: Any) -> Iterator[tuple[int, Any]]:
        sheet.reset_dimensions()  # some programs write wrong ones
        return enumerate(sheet.iter_rows(), 1)

    def rows(title: str) -> Iterator[Row]:
        results = cells_of(computed[title])  # parsed only as far as there are formulas
        for line, cells in cells_of(book[title]):
            values = [cell.value for cell in cells]
            if any(cell.data_type == "f" for cell in cells):
                stored = next(row for number, row in results if number == line)
                values = [
                    UNCOMPUTED
                    if (c.data_type, s.data_type, s.value) == ("f", "n", None)
                    else s.value
                    for c, s in zip(cells, stored, strict=True)
                ]
            yield line, ["" if value is None else value for value in values]

    def fit(title: str) -> tuple[int, bool]:
        head = list(islice(rows(title), HEAD))
        return _header(head, expected)[0], len(head) == HEAD

    with ZipFile(path) as archive:
        unpacked = sum(member.file_size for member in archive.infolist())
    limits.check_bytes(path, unpacked, limits.MAX_WORKBOOK_BYTES)
    with (
        closing(load_workbook(path, read_only=True)) as book,
        closing(load_workbook(path, read_only=True, data_only=True)) as computed,
    ):
        title = max((sheet.title for sheet in book.worksheets), key=fit)
        grid = _gather(path, rows(title), expected, None)
        if len(book.worksheets) > 1:
            grid.notes.append(f"Read the sheet {title!r}, of {len(book.worksheets)}.")
    return grid


def _read_text(path: Path, expected: Sequence[str], encodings: list[str]) -> Grid:
    from bs4 import UnicodeDammit

    def rows(separator: str, strict: bool) -> Iterator[Row]:
        lines = io.TextIOWrapper(io.BytesIO(data), "utf-8", newline="")
        reader = csv.reader(lines, delimiter=separator, skipinitialspace=True, strict=strict)
        line = 1
        try:
            for cells in reader:
                yield line, cells
                line = reader.line_num + 1
        except csv.Error as error:
            require(not strict, f"{path}, line {line}: {error}. Is a quote out of place?")

    def fit(separator: str) -> tuple[int, bool, int]:
        head = list(islice(rows(separator, strict=False), HEAD))
        matches, start = _header(head, expected)
        width = len(head[start][1]) if head else 0
        return matches, width > 1, sum(len(cells) == width for _, cells in head)

    with gzip.open(path) if path.suffix.lower() == ".gz" else path.open("rb") as file:
        limits.check_stream(path, file)
        text = UnicodeDammit(file.read(), user_encodings=encodings).unicode_markup or ""
    data = text.replace("\0", "").encode()  # fixed-width exports pad with NUL
    del text
    separator = max(",\t|;", key=fit)
    return _gather(path, rows(separator, strict=True), expected, separator)


def _header(head: list[Row], expected: Sequence[str]) -> tuple[int, int]:
    """The count of expected names in the header, and its place: the first wide row with most."""
    filled = [{folded(str(cell)) for cell in cells if cell != ""} - {""} for _, cells in head]
    widths = sorted(len(cells) for cells in filled if cells) or [0]
    half, names = widths[len(widths) // 2] / 2, set(map(folded, expected))
    scores = [(len(cells & names), len(cells) > half) for cells in filled] or [(0, False)]
    return max(scores)[0], scores.index(max(scores))


def _gather(
    path: Path, rows: Iterator[Row], expected: Sequence[str], separator: str | None
) -> Grid:
    """The rows below the header, without those that only lay the table out."""
    head = list(islice(rows, HEAD))
    require(any(cells for _, cells in head), f"{path} has no header and no rows")
    start = _header(head, expected)[1]
    top, header = head[start]
    names = column_names(path, header)
    named = [index for index, name in enumerate(names) if name]
    require(bool(named), f"{path} has no header and no rows")
    width, skipped, totals = named[-1] + 1, [], []
    unnamed: set[int] = set()
    limits.check_table(path, 0, len(named))
    nameless = [index for index, name in enumerate(names[:width]) if not name]

    def body() -> Iterator[Row]:
        for line, cells in chain(head[start + 1 :], rows):
            first = next((text for cell in cells if (text := str(cell).strip())), "")
            if not first or cells == header or (first[0] == "#" and len(cells) == 1 < width):
                skipped.append(line)
                continue
            if TOTAL.fullmatch(first):
                totals.append((line, first))
            if len(cells) != width or nameless:
                extra = [i for i in (*nameless, *range(width, len(cells)))
                         if i < len(cells) and str(cells[i]).strip()]  # fmt: skip
                unnamed.update(index + 1 for index in extra)
                whole = len(cells) >= width and max(extra, default=0) < len(header)
                require(
                    whole or not separator or bool(TOTAL.fullmatch(first)),
                    f"{path}, line {line}: {counted(len(cells), 'cell')} under a header of {width}",
                )
                cells = (cells + [""] * width)[:width]
            yield line, cells

    parts, count, remaining = [], 0, body()
    while chunk := dict(islice(remaining, CHUNK // width + 1)):
        limits.check_table(path, count := count + len(chunk), len(named))
        part = pd.DataFrame(list(chunk.values()), list(chunk), dtype=object)[named]
        parts.append(part.astype(TEXT) if separator else part)
    require(count > 0, f"{path} has a header but no rows")
    cells = pd.concat(parts).set_axis([names[index] for index in named], axis=1)

    notes = [f"The header is on line {top}; what is above it is left out."] * (start > 0)
    if skipped:
        notes.append(
            f"Left out {counted(len(skipped), 'row')} without data: line {listed(skipped)}."
        )
    if unnamed:
        notes.append(f"Left out for want of a name: column {listed(sorted(unnamed))}.")
    labels = Counter(label for _, label in totals)  # one that recurs is a category
    for line, label in reversed(totals):
        if labels[label] == 1 and line == cells.index[-1] and len(cells) > 1:
            notes.append(f"Left out line {line}, a summary row ({label!r}).")
            cells = cells.iloc[:-1]
    return Grid(cells, list(cells.columns), notes, separator)
