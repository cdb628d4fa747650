"""Writing results: whole or not at all, over nothing unless asked, and never as a formula."""

import csv
import re
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from wbm.errors import require
from wbm.storage import replacing

FORMULA = re.compile(r"\s*[=+\-@\uff1d\uff0b\uff0d\uff20]|[\t\r\n]")
PLAIN_NUMBER = re.compile(r"[+-]?\d+([.,]\d*)?([eE][+-]?\d+)?")


def check_output(path: Path, force: bool, inputs: Sequence[Path] = ()) -> None:
    """Call this before the work, so that a refusal costs nothing."""
    folder = next(parent for parent in path.absolute().parents if parent.exists())
    require(folder.is_dir(), f"Cannot write {path}: {folder} is not a folder")
    if path.exists():
        require(not path.is_dir(), f"{path} is a folder")
        for source in inputs:
            require(not (source.exists() and path.samefile(source)), f"{path} is also an input")
        require(force, f"{path} exists. Use --force to replace it")


def inert(cell: Any) -> Any:
    """Put an apostrophe before text that a spreadsheet would evaluate."""
    if isinstance(cell, str) and FORMULA.match(cell) and not PLAIN_NUMBER.fullmatch(cell):
        return f"'{cell}"
    return cell


def write_csv(path: Path, columns: Sequence[tuple[str, Iterable[Any]]]) -> None:
    # Text is always quoted, so that no line end inside it can start a new cell.
    with replacing(path) as partial, partial.open("w", encoding="utf-8", newline="") as file:
        writer = csv.writer(file, quoting=csv.QUOTE_NONNUMERIC, lineterminator="\n")
        writer.writerow(inert(name) for name, _ in columns)
        writer.writerows(zip(*(map(inert, cells) for _, cells in columns), strict=True))


def write_arrays(path: Path, arrays: dict[str, Any]) -> None:
    with replacing(path) as partial:
        if path.suffix.lower() == ".npz":
            with partial.open("wb") as file:
                np.savez(file, **arrays)
        else:
            import h5py

            with h5py.File(partial, "w") as store:
                store.update(arrays)


def rounded(values: np.ndarray, scale: float) -> list[float]:
    """Without the digits below float32's precision at the target's scale."""
    return values.round(6 - int(np.floor(np.log10(scale)))).tolist()
