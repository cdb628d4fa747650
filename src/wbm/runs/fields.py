"""One predicted field of each run on fields, for reports: a test sample's target and prediction."""

from collections.abc import Sequence
from fnmatch import fnmatchcase
from pathlib import Path
from zipfile import BadZipFile

import numpy as np
from numpy.typing import ArrayLike

from wbm.errors import InputError
from wbm.storage import locked_file, replacing

FILE, PACK = "field.npz", "fields.npz"  # in a run's folder, and beside the packed records


def write(folder: Path, target: ArrayLike, prediction: ArrayLike) -> None:
    save(folder / FILE, {"pair": np.array([np.asarray(target), np.asarray(prediction)], "float32")})


def read(folder: Path) -> np.ndarray | None:
    """The target and the prediction, of shape (2, height, width), if the run stored them."""
    return load(folder / FILE).get("pair", load(folder.with_name(PACK)).get(folder.name))


def pack(runs_dir: Path, patterns: Sequence[str]) -> None:
    """Add the fields of the runs whose names match one of the patterns."""
    paths = sorted(runs_dir.glob(f"*/{FILE}"))
    chosen = [path for path in paths if any(fnmatchcase(path.parent.name, p) for p in patterns)]
    if chosen:
        with locked_file(runs_dir / PACK):
            added = {path.parent.name: load(path)["pair"] for path in chosen}
            save(runs_dir / PACK, load(runs_dir / PACK) | added)


def load(path: Path) -> dict[str, np.ndarray]:
    if not path.exists():
        return {}
    try:
        with np.load(path) as arrays:
            return dict(arrays)
    except (ValueError, EOFError, BadZipFile) as error:
        raise InputError(f"{path} is damaged ({error}); delete it") from None


def save(path: Path, arrays: dict[str, np.ndarray]) -> None:
    with replacing(path) as partial:
        np.savez_compressed(partial, allow_pickle=False, **dict(sorted(arrays.items())))
