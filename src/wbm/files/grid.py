"""The cells of a CSV, TSV, xlsx or Parquet file, with the line that each row is on."""

import csv
import statistics
import zipfile
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import closing
from dataclasses import dataclass, field
from itertools import chain, islice
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from wbm.errors import InputError, require
from wbm.files import limits
from wbm.files.wording import counted, folded, listed

Row = tuple[int, list[str]]  # the line on which it starts, and its cells

HEAD = 40  # rows in which the dialect and the header are looked for
CHUNK = 4096  # rows that are held as Python strings at a time
ENCODINGS = ["utf_8", "utf_16", "cp1252"]
TOTALS = {"total", "totals", "grand total", "sum", "average", "mean"}


@dataclass
class Grid:
    columns: dict[str, pa.ChunkedArray]  # trimmed text without nulls, or float64
    lines: np.ndarray
    notes: list[str] = field(default_factory=list)
    delimiter: str | None = None


def read_grid(path: Path, expected: Sequence[str], encoding: str | None = None) -> Grid:
    """``expected`` column names tell the header from a title, and the sheet from other sheets."""
    limits.check_file(path)
    suffix = path.suffix.lower()
    require(
        suffix not in (".xls", ".ods", ".json", ".gz", ".zip", ".npy", ".npz", ".h5", ".hdf5"),
        f"{path}: a table must be CSV, TSV, Parquet or xlsx, not {suffix}",
    )
    if suffix in (".parquet", ".pq"):
        grid = _read_parquet(path)
    elif suffix in (".xlsx", ".xlsm"):
        grid = _read_workbook(path, expected)
    else:
        grid = _read_text(path, expected, encoding)
    require(len(grid.lines) > 0, f"{path} has a header but no rows")
    return grid


def _read_text(path: Path, expected: Sequence[str], encoding: str | None) -> Grid:
    import charset_normalizer
    from clevercsv import Detector

    if encoding is None:
        match = charset_normalizer.from_path(path, cp_isolation=ENCODINGS, threshold=0.5).best()
        if match is None:
            raise InputError(f"{path} is not text in a known encoding; name one with --encoding")
        encoding = match.encoding.replace("utf_8", "utf_8_sig")
        del match  # it holds the whole file
    try:
        with path.open(encoding=encoding, newline="") as file:
            lines = (line.replace("\0", "") for line in file)  # fixed-width exports pad with NUL
            head = list(islice(lines, HEAD))
            sample = "\n".join(line.rstrip("\r\n") for line in head if line.strip())
            dialect = Detector().detect(sample[:20_000], delimiters=list(",;\t|"))
            delimiter = (dialect and dialect.delimiter) or ","
            width = statistics.median_high([line.count(delimiter) + 1 for line in head] or [0])
            limits.check_table(path, _count_line_ends(path) - 1, width)
            grid = _collect(path, _text_rows(path, chain(head, lines), delimiter), expected, True)
    except (UnicodeError, LookupError) as error:
        raise InputError(f"{path} cannot be read as {encoding}: {error}. See --encoding") from None
    grid.delimiter = delimiter
    if encoding == "cp1252":
        grid.notes.append("Read as Windows-1252 text; --encoding names another encoding.")
    return grid


def _count_line_ends(path: Path) -> int:
    with path.open("rb") as file:
        blocks = iter(lambda: file.read(2**24), b"")
        return sum(block.count(b"\n") or block.count(b"\r") for block in blocks)


def _text_rows(path: Path, lines: Iterator[str], delimiter: str) -> Iterator[Row]:
    reader = csv.reader(lines, delimiter=delimiter, skipinitialspace=True, strict=True)
    line = 1
    try:
        for cells in reader:
            yield line, cells
            line = reader.line_num + 1
    except csv.Error as error:
        raise InputError(f"{path}, line {line}: {error}. Is a quote out of place?") from None


def _read_workbook(path: Path, expected: Sequence[str]) -> Grid:
    import openpyxl

    def rows(sheet: openpyxl.worksheet.worksheet.Worksheet) -> Iterator[Row]:
        sheet.reset_dimensions()  # some programs write wrong ones
        for line, cells in enumerate(sheet.iter_rows(values_only=True), 1):
            yield line, ["" if cell is None else str(cell) for cell in cells]

    def matches(sheet: openpyxl.worksheet.worksheet.Worksheet) -> tuple[int, bool]:
        head = [cells for _, cells in islice(rows(sheet), HEAD)]
        return max((_matches(cells, expected) for cells in head), default=0), len(head) == HEAD

    try:
        with zipfile.ZipFile(path) as archive:
            unpacked = sum(member.file_size for member in archive.infolist())
        limits.check_bytes(path, unpacked, limits.MAX_WORKBOOK_BYTES)
        with closing(openpyxl.load_workbook(path, read_only=True, data_only=True)) as book:
            sheet = max(book.worksheets, key=matches)
            grid = _collect(path, rows(sheet), expected, False)
            if len(book.worksheets) > 1:
                grid.notes.append(f"Read the sheet {sheet.title!r}, of {len(book.worksheets)}.")
            return grid
    except (zipfile.BadZipFile, KeyError, SyntaxError) as error:
        raise InputError(f"{path} is not a readable xlsx workbook: {error}") from None


def _read_parquet(path: Path) -> Grid:
    import pyarrow.parquet as pq

    def plain(name: str, column: pa.ChunkedArray) -> pa.ChunkedArray:
        kind = column.type
        require(not pa.types.is_nested(kind), f"{path}: the column {name!r} holds {kind} values")
        if pa.types.is_integer(kind) or pa.types.is_floating(kind) or pa.types.is_decimal(kind):
            return column.cast(pa.float64(), safe=False)
        return _tidy(column.cast(pa.string()).fill_null(""))

    try:
        with pq.ParquetFile(path) as file:
            limits.check_table(path, file.metadata.num_rows, file.metadata.num_columns)
            table = file.read()
        names = _distinct(path, table.column_names)
        columns = {
            name: plain(name, column)
            for name, column in zip(names, table.columns, strict=True)
            if not (name.startswith("__index_level_") and pa.types.is_integer(column.type))
        }
    except (pa.ArrowException, OSError) as error:
        raise InputError(f"{path} is not a readable Parquet file: {error}") from None
    return Grid(columns, np.arange(1, len(table) + 1))


def _collect(path: Path, rows: Iterator[Row], expected: Sequence[str], exact: bool) -> Grid:
    """Find the header and gather the rows below it. With ``exact``, a ragged row is an error."""
    head = list(islice(rows, HEAD))
    start = _header_position(path, [cells for _, cells in head], expected)
    names = _distinct(path, head[start][1])
    limits.check_table(path, 0, len(names))
    width, named = len(names), max(index for index, name in enumerate(names) if name) + 1
    notes = [f"The header is on line {head[start][0]}; what is above it is left out."] * (start > 0)

    chunks: list[list[pa.Array]] = [[] for _ in names]
    lines, empty, total = [], 0, 0
    rows = chain(head[start + 1 :], rows)
    while chunk := list(islice(rows, CHUNK)):
        filled = [row for row in chunk if "".join(row[1]).strip()]
        empty, total = empty + len(chunk) - len(filled), total + len(filled)
        limits.check_values(path, total * width)
        for line, cells in filled:
            if len(cells) != width:
                require(
                    not exact or (len(cells) >= named and not "".join(cells[width:]).strip()),
                    f"{path}, line {line}: {counted(len(cells), 'cell')} under a header of {named}",
                )
                cells[:] = (cells + [""] * width)[:width]
        lines.append(np.array([line for line, _ in filled], dtype=np.int64))
        for parts, column in zip(chunks, zip(*(c for _, c in filled), strict=True), strict=False):
            parts.append(_tidy(pa.array(column, pa.string())))
    require(total > 0, f"{path} has a header but no rows")
    if empty:
        notes.append(f"Left out {counted(empty, 'empty row')}.")

    columns = [pa.chunked_array(parts) for parts in chunks]
    pairs = list(zip(names, columns, strict=True))
    unnamed = [i for i, (name, c) in enumerate(pairs, 1) if not name and pc.max(c).as_py()]
    if unnamed:
        notes.append(f"Left out for want of a name: column {listed(unnamed)}.")
    grid = Grid({name: column for name, column in pairs if name}, np.concatenate(lines), notes)
    _drop_totals(grid)
    return grid


def _header_position(path: Path, head: list[list[str]], expected: Sequence[str]) -> int:
    widths = [sum(bool(cell.strip()) for cell in cells) for cells in head]
    require(any(widths), f"{path} has no header and no rows")
    usual = statistics.median_high(width for width in widths if width)
    return max(range(len(head)), key=lambda i: (_matches(head[i], expected), widths[i] > usual / 2))


def _matches(cells: list[str], expected: Sequence[str]) -> int:
    return len(set(map(folded, cells)) & set(map(folded, expected)))


def _distinct(path: Path, header: list[str]) -> list[str]:
    names = [" ".join(name.split()) for name in header]
    repeated = [repr(name) for name, count in Counter(names).items() if name and count > 1]
    require(not repeated, f"{path} has more than one column named {listed(repeated)}")
    return names


def _tidy(text: pa.Array) -> pa.Array:
    if not pc.all(pc.string_is_ascii(text)).as_py():
        text = pc.replace_substring_regex(pc.utf8_normalize(text, "NFC"), r"\p{Zs}", " ")
    return pc.utf8_trim_whitespace(text)


def _drop_totals(grid: Grid) -> None:
    """A spreadsheet's last row often sums the others up."""
    first = next(iter(grid.columns.values()))
    label = first[-1].as_py()
    if folded(label).rstrip(":") in TOTALS and pc.sum(pc.equal(first, label)).as_py() == 1:
        grid.notes.append(f"Left out line {grid.lines[-1]}, a summary row ({label!r}).")
        grid.columns = {name: column[:-1] for name, column in grid.columns.items()}
        grid.lines = grid.lines[:-1]
