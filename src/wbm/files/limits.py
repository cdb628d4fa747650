"""How small and how large a file may be. Sizes are checked before the values are read."""

from pathlib import Path

from wbm.errors import require

MIN_SAMPLES = 30
MAX_BYTES = 10**9
MAX_WORKBOOK_BYTES = 2 * 10**8  # unpacked; a workbook reads far more slowly than text
MAX_VALUES = 5 * 10**7
MAX_COLUMNS = 2000


def check_file(path: Path) -> None:
    require(path.is_file(), f"{path} is not a file" if path.exists() else f"{path} does not exist")
    require(path.stat().st_size > 0, f"{path} is empty")
    check_bytes(path, path.stat().st_size, MAX_BYTES)


def check_bytes(path: Path, size: int, limit: int) -> None:
    require(size <= limit, f"{path} holds {size / 1e6:,.0f} MB; the limit is {limit / 1e6:,.0f} MB")


def check_values(path: Path, count: int) -> None:
    require(count <= MAX_VALUES, f"{path} holds {count:,} values; the limit is {MAX_VALUES:,}")


def check_table(path: Path, rows: int, columns: int) -> None:
    require(columns <= MAX_COLUMNS, f"{path} has {columns:,} columns; the limit is {MAX_COLUMNS:,}")
    check_values(path, rows * columns)
