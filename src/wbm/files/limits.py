"""How small and how large a file may be. Sizes are checked before the values are read."""

from io import BufferedIOBase
from pathlib import Path
from typing import Any
from zipfile import ZipFile

from wbm.errors import require

MIN_SAMPLES = 30
MAX_BYTES = 10**9
MAX_WORKBOOK_BYTES = 2 * 10**8  # unpacked; a workbook reads far more slowly than text
MAX_FIELD_BYTES = 4 * 10**8  # once read. Training holds several copies
MAX_VALUES = 5 * 10**7
MAX_COLUMNS = 2000


def check_file(path: Path) -> None:
    require(path.is_file(), f"{path} is not a file" if path.exists() else f"{path} does not exist")
    require(path.stat().st_size > 0, f"{path} is empty")
    check_bytes(path, path.stat().st_size, MAX_BYTES)


def check_bytes(path: Path | str, size: int, limit: int) -> None:
    require(size <= limit, f"{path} holds {size / 1e6:,.0f} MB; the limit is {limit / 1e6:,.0f} MB")


def check_workbook(path: Path) -> None:
    with ZipFile(path) as archive:
        check_bytes(path, sum(part.file_size for part in archive.infolist()), MAX_WORKBOOK_BYTES)


def check_stream(path: Path, file: BufferedIOBase) -> None:
    """Measure text, which may be compressed, without holding it."""
    size = 0
    while block := file.read(2**22):
        _check_unpacked(path, size := size + len(block))
    file.seek(0)


def check_parquet(path: Path, file: Any, columns: list[str]) -> None:
    """A long text that repeats is stored once, so only unpacking it shows the size."""
    import pyarrow as pa

    check_table(path, file.metadata.num_rows, len(columns))
    kinds = {name: file.schema_arrow.field(name).type for name in columns}
    for name, kind in kinds.items():
        require(not pa.types.is_nested(kind), f"{path}: the column {name!r} holds {kind} values")
    texts = [name for name, kind in kinds.items() if not pa.types.is_primitive(kind)]
    size = 8 * file.metadata.num_rows * (len(columns) - len(texts))
    for batch in file.iter_batches(256, columns=texts) if texts else ():
        plain = (c.dictionary_decode() if pa.types.is_dictionary(c.type) else c for c in batch)
        _check_unpacked(path, size := size + sum(column.nbytes for column in plain))


def _check_unpacked(path: Path, size: int) -> None:
    require(
        size <= MAX_BYTES, f"{path} unpacks to too much: the limit is {MAX_BYTES / 1e6:,.0f} MB"
    )


def check_values(path: Path, count: int) -> None:
    require(count <= MAX_VALUES, f"{path} holds {count:,} values; the limit is {MAX_VALUES:,}")


def check_table(path: Path, rows: int, columns: int) -> None:
    require(columns <= MAX_COLUMNS, f"{path} has {columns:,} columns; the limit is {MAX_COLUMNS:,}")
    check_values(path, rows * columns)
