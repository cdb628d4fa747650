"""Named arrays from an NPZ, HDF5 or MATLAB file. Their headers are checked before they are read."""

import math
import zlib
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any, NamedTuple
from zipfile import BadZipFile, ZipFile

import numpy as np

from wbm.errors import InputError, require
from wbm.files import limits
from wbm.files.wording import find_name

SUFFIXES = (".npz", ".h5", ".hdf5", ".hdf", ".mat")
MATLAB_NUMBERS = ("double", "single", "logical", "int", "uint")


class _Stored(NamedTuple):
    size: int  # in bytes, once it is read
    read: Callable[[], np.ndarray]


def read_arrays(path: Path, keys: Sequence[str]) -> dict[str, np.ndarray]:
    suffix = path.suffix.lower()
    require(suffix in SUFFIXES, f"Fields are read from NPZ, HDF5 or MATLAB files, not from {path}")
    limits.check_file(path)
    opened = {".npz": _npz, ".mat": _matlab}.get(suffix, _hdf5)
    try:
        with opened(path, keys) as stored:
            limits.check_bytes(path, sum(each.size for each in stored), limits.MAX_FIELD_BYTES)
            return {key: each.read() for key, each in zip(keys, stored, strict=True)}
    except InputError:
        raise
    except (
        OSError,
        ValueError,
        TypeError,
        EOFError,
        RuntimeError,
        BadZipFile,
        zlib.error,
    ) as error:
        raise InputError(f"{path} is not a readable NPZ, HDF5 or MATLAB file: {error}") from None


def _size(shape: Sequence[int], dtype: Any) -> int:
    """Narrower numbers become float32."""
    return math.prod(shape) * max(np.dtype(dtype).itemsize, 4)


@contextmanager
def _npz(path: Path, keys: Sequence[str]) -> Iterator[list[_Stored]]:
    def stored(key: str) -> _Stored:
        name, npy = find_name(key, names, path, "key") + ".npy", np.lib.format
        with archive.open(name) as member:
            old = npy.read_magic(member) == (1, 0)
            shape, _, dtype = (npy.read_array_header_1_0 if old else npy.read_array_header_2_0)(
                member
            )
        return _Stored(_size(shape, dtype), lambda: npy.read_array(archive.open(name)))

    with ZipFile(path) as archive:
        names = [name.removesuffix(".npy") for name in archive.namelist() if name.endswith(".npy")]
        yield [stored(key) for key in keys]


@contextmanager
def _hdf5(path: Path, keys: Sequence[str]) -> Iterator[list[_Stored]]:
    import h5py

    def stored(key: str) -> _Stored:
        # A path may lead through a link to a group, which a visit does not enter.
        array = file.get(key if key in file else find_name(key.lstrip("/"), names, path, "key"))
        require(array is not None, f"{path}: {key!r} is a link to something that does not exist")
        require(
            isinstance(array, h5py.Dataset) and array.shape is not None,
            f"{path}: {key!r} is not an array. It has {names[:20]}",
        )
        size = max(_size(shape, array.dtype) for shape in (array.shape, array.chunks or ()))
        return _Stored(size, lambda: np.asarray(array[()]))

    with h5py.File(path) as file:
        links: list[str] = []
        file.visit_links(links.append)
        names = [name for name in links if isinstance(file.get(name), h5py.Dataset)]
        yield [stored(key) for key in keys]


@contextmanager
def _matlab(path: Path, keys: Sequence[str]) -> Iterator[list[_Stored]]:
    import h5py
    from scipy.io.matlab import MatReadError, loadmat, whosmat

    def stored(key: str) -> _Stored:
        shape, kind = found[name := find_name(key, list(found), path, "key")]
        require(kind.startswith(MATLAB_NUMBERS), f"{path}: {key!r} is a {kind} array, not numbers")
        size = _size(shape, "float64" if kind == "double" or "64" in kind else "float32")
        return _Stored(size, lambda: loadmat(path, variable_names=[name])[name])

    def turned(array: _Stored) -> _Stored:
        return array._replace(read=lambda: array.read().T)

    if h5py.is_hdf5(path):  # version 7.3, which stores the axes in reverse
        with _hdf5(path, keys) as arrays:
            yield [turned(array) for array in arrays]
        return
    try:
        found = {name: (shape, kind) for name, shape, kind in whosmat(path)}
    except (MatReadError, IndexError) as error:
        raise ValueError(error) from None
    yield [stored(key) for key in keys]
