"""Paired fields from an NPZ or HDF5 file: arrays ``(samples, [channels,] size, size)``."""

import math
import zipfile
import zlib
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from wbm.errors import InputError, require
from wbm.files import limits
from wbm.files.options import Notation, Roles, numeric_markers
from wbm.files.samples import FieldLayout, Samples, check_targets
from wbm.files.wording import counted, find_name, listed

SUFFIXES = (".npz", ".h5", ".hdf5", ".hdf")


def read_fields(path: Path, roles: Roles, notation: Notation) -> Samples:
    require(bool(roles.inputs), f"Name the input fields of {path} with --input KEY")
    require(
        not (roles.time or roles.drop or roles.categorical),
        "--time, --drop and --categorical apply to tables, not to fields",
    )
    keys = roles.inputs + roles.targets
    require(len(set(keys)) == len(keys), f"A key is named twice: {listed(keys)}")
    arrays = _load(path, [*keys, *filter(None, [roles.group])])
    inputs = _channels(path, arrays, roles.inputs, notation)
    targets = _channels(path, arrays, roles.targets, notation)
    require(
        inputs.shape[-1] == targets.shape[-1],
        f"{path}: inputs and targets must share a grid, and have sizes {inputs.shape[-1]} and "
        f"{targets.shape[-1]}",
    )
    kept = np.isfinite(inputs).all((1, 2, 3)) & np.isfinite(targets).all((1, 2, 3))
    notes = [
        f"Left out {counted((~kept).sum(), 'sample')} with missing or infinite values: "
        f"index {listed(np.flatnonzero(~kept))}."
    ] * (not kept.all())
    check_targets(path, {name: arrays[name][kept] for name in roles.targets}, "samples")
    groups = None
    if roles.group:
        require(arrays[roles.group].ndim == 1, f"{path}: {roles.group!r} must have one axis")
        groups = np.unique(arrays[roles.group][kept], return_inverse=True)[1]
    layout = FieldLayout(
        inputs=roles.inputs,
        targets=roles.targets,
        shapes={name: arrays[name].shape[1:] for name in keys},
        notation=notation,
    )
    return Samples(layout, inputs[kept], targets[kept], np.flatnonzero(kept), groups, notes)


def field_inputs(path: Path, layout: FieldLayout, notation: Notation) -> np.ndarray:
    """The inputs of every sample of another file, with NaN where a value is missing."""
    require(path.suffix.lower() in SUFFIXES, f"This model reads NPZ or HDF5 fields, not {path}")
    arrays = _load(path, layout.inputs)
    for name, array in arrays.items():
        require(
            array.shape[1:] == layout.shapes[name],
            f"{path}: the samples of {name!r} have the shape {array.shape[1:]}, and the model was "
            f"fitted on {layout.shapes[name]}",
        )
    return _channels(path, arrays, layout.inputs, notation)


def by_key(layout: FieldLayout, targets: np.ndarray) -> dict[str, np.ndarray]:
    """Undo the stacking of the targets' channels."""
    shapes = [layout.shapes[name] for name in layout.targets]
    parts = np.split(targets, np.cumsum([math.prod(shape[:-2]) for shape in shapes])[:-1], axis=1)
    return {
        name: part.reshape(len(part), *shape)
        for name, part, shape in zip(layout.targets, parts, shapes, strict=True)
    }


def _load(path: Path, keys: Sequence[str]) -> dict[str, np.ndarray]:
    limits.check_file(path)
    try:
        arrays = (_load_npz if path.suffix.lower() == ".npz" else _load_hdf5)(path, keys)
    except InputError:
        raise
    except (OSError, ValueError, EOFError, zipfile.BadZipFile, zlib.error) as error:
        raise InputError(f"{path} is not a readable NPZ or HDF5 file: {error}") from None
    counts = {name: len(array) if array.ndim else 0 for name, array in arrays.items()}
    require(
        len(set(counts.values())) == 1 and all(counts.values()),
        f"{path}: the keys must hold equally many samples, and hold {counts}",
    )
    return arrays


def _load_npz(path: Path, keys: Sequence[str]) -> dict[str, np.ndarray]:
    def size(archive: zipfile.ZipFile, name: str) -> int:
        with archive.open(f"{name}.npy") as member:
            old = np.lib.format.read_magic(member) == (1, 0)
            read = (
                np.lib.format.read_array_header_1_0 if old else np.lib.format.read_array_header_2_0
            )
            return math.prod(read(member)[0])

    with zipfile.ZipFile(path) as archive:
        names = [name.removesuffix(".npy") for name in archive.namelist() if name.endswith(".npy")]
        found = {key: find_name(key, names, path, "key") for key in keys}
        limits.check_values(path, sum(size(archive, name) for name in found.values()))
    with np.load(path, allow_pickle=False) as file:
        return {key: file[name] for key, name in found.items()}


def _load_hdf5(path: Path, keys: Sequence[str]) -> dict[str, np.ndarray]:
    import h5py

    with h5py.File(path) as file:
        names: list[str] = []
        file.visit(names.append)
        names = [name for name in names if isinstance(file[name], h5py.Dataset)]
        found = {key: file[find_name(key.lstrip("/"), names, path, "key")] for key in keys}
        limits.check_values(path, sum(array.size or 0 for array in found.values()))
        return {key: np.asarray(array[()]) for key, array in found.items()}


def _channels(
    path: Path, arrays: dict[str, np.ndarray], keys: Sequence[str], notation: Notation
) -> np.ndarray:
    parts = []
    for key in keys:
        array = arrays[key]
        require(
            array.dtype.kind in "fiub", f"{path}: {key!r} holds {array.dtype}, not real numbers"
        )
        require(
            array.ndim in (3, 4) and array.shape[-1] == array.shape[-2] >= 4 and array.size > 0,
            f"{path}: {key!r} has the shape {array.shape}. A field is (samples, size, size) or "
            "(samples, channels, size, size), with a size of 4 or more",
        )
        part = array.reshape(len(array), -1, *array.shape[-2:])
        part = part.astype(np.result_type(part.dtype, np.float32))
        markers = np.array(numeric_markers(notation.missing), part.dtype)
        part[np.isin(part, markers) | np.isinf(part)] = np.nan
        parts.append(part)
    require(
        len({part.shape[-1] for part in parts}) == 1, f"{path}: {listed(keys)} must share a grid"
    )
    return np.concatenate(parts, axis=1)
