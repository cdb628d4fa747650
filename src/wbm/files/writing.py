"""Writing results: whole or not at all, over nothing unless asked, and never as a formula."""

import re
import tempfile
from collections.abc import Iterable, Sequence
from itertools import count
from pathlib import Path
from typing import Any

import numpy as np

from wbm.errors import InputError, require
from wbm.files.wording import folded
from wbm.storage import replacing

FORMULA = "^([\\s\\pZ]*[=+\\-@\uff1d\uff0b\uff0d\uff20]|[\t\r\n])"
PLAIN_NUMBER = r"^[+-]?(\d+([.,]\d{3})*([.,]\d*)?|[.,]\d+)([eE][+-]?\d+| ?%)?$"


def check_output(path: Path, force: bool, inputs: Sequence[Path] = ()) -> None:
    """Call this before the work, so that a refusal costs nothing."""
    try:
        real = path.resolve()  # `absent/../in.csv` does not exist, yet it is `in.csv`
        if real.exists():
            require(not real.is_dir(), f"{path} is a folder")
            for source in inputs:
                require(not (source.exists() and real.samefile(source)), f"{path} is also an input")
            require(force, f"{path} exists. Use --force to replace it")
        folder = next(parent for parent in real.parents if parent.exists())
        require(folder.is_dir(), f"Cannot write {path}: {folder} is not a folder")
        # Only trying tells, with a name as long as the one that `replacing` will use.
        tempfile.NamedTemporaryFile(prefix=f".partial--{path.name}", dir=folder).close()
    except OSError as error:
        raise InputError(f"Cannot write {path}: {error.strerror}") from None


def write_csv(path: Path, columns: Sequence[tuple[str, Any]], separator: str = ",") -> None:
    """Each column is a name and an array, a Series or a list. NaN and NA become empty cells."""
    import pyarrow as pa
    from pyarrow import csv

    names = _inert(_distinct(name for name, _ in columns)).to_pylist()
    table = pa.table([_inert(cells) for _, cells in columns], names)
    with replacing(path) as partial, partial.open("wb") as file:
        # It quotes all text, so no line end in it can start a cell.
        csv.write_csv(table, file, csv.WriteOptions(delimiter=separator))


def _distinct(names: Iterable[str]) -> list[str]:
    """A name that an earlier column has gets a number: ``y``, ``y (2)``."""
    names = list(names)
    taken, result = set(map(folded, names)), []
    for index, name in enumerate(names):
        if folded(name) in map(folded, names[:index]):
            name = next(new for n in count(2) if folded(new := f"{name} ({n})") not in taken)
            taken.add(folded(name))
        result.append(name)
    return result


def _inert(cells: Any) -> Any:
    """An Arrow array, with an apostrophe before text that a spreadsheet would evaluate."""
    import pandas as pd
    import pyarrow as pa
    import pyarrow.compute as pc

    column = pd.Series(pd.array(cells) if isinstance(cells, list) else cells)
    if column.dtype.kind in "iuf":
        return pa.array(column)
    text = pa.array(column.astype("string"), pa.string())
    risky = pc.and_not(*(pc.match_substring_regex(text, p) for p in (FORMULA, PLAIN_NUMBER)))
    return pc.if_else(risky, pc.binary_join_element_wise("'", text, ""), text)


def write_arrays(path: Path, arrays: dict[str, Any]) -> None:
    with replacing(path) as partial:
        if path.suffix.lower() == ".npz":
            with partial.open("wb") as file:
                np.savez(file, **arrays)
        elif path.suffix.lower() == ".mat":
            from scipy.io import savemat

            named = {re.sub(r"\W", "_", key).lstrip("_"): array for key, array in arrays.items()}
            with partial.open("wb") as file:
                savemat(file, named)
        else:
            import h5py

            with h5py.File(partial, "w") as store:
                store.update(arrays)


def rounded(values: np.ndarray, scale: float) -> np.ndarray:
    """Without the digits below float32's precision at the target's scale."""
    return values.astype(np.float64).round(6 - int(np.floor(np.log10(scale)))) + 0.0  # no -0
