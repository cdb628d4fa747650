"""The files that Raonić et al. (2023) published with the CNO, under CC BY 4.0."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import torch
from torch import Tensor

from wbm.errors import InputError, require
from wbm.storage import sha256

RECORD = "https://zenodo.org/records/10406879"
SIZE = 64


@dataclass(frozen=True)
class File:
    """An HDF5 file with one group per sample, which holds ``input`` and ``output``."""

    name: str
    group: str = "Sample_{}"

    def fingerprint(self, folder: Path) -> str:
        path = self._find(folder)
        try:
            return sha256(path)
        except OSError as error:
            raise InputError(f"Cannot read {path}: {error}") from error

    def read(self, folder: Path, numbers: Sequence[int]) -> Tensor:
        """Samples (len(numbers), 2, 64, 64), each an input and its target."""
        import h5py

        path = self._find(folder)
        # By number, because the file lists Sample_10 before Sample_2.
        keys = [f"{self.group.format(i)}/{part}" for i in numbers for part in ("input", "output")]
        fields = torch.empty(len(keys), SIZE, SIZE, dtype=torch.float32)
        try:
            with h5py.File(path, "r", locking=False) as file:
                for key, field in zip(keys, fields, strict=True):
                    stored = file.get(key)
                    require(isinstance(stored, h5py.Dataset), f"{path} has no array {key}")
                    require(
                        stored.shape == (SIZE, SIZE) and stored.dtype.kind in "fiu",
                        f"{key} in {path} must hold {SIZE} x {SIZE} numbers, "
                        f"not {stored.shape} of {stored.dtype}",
                    )
                    stored.read_direct(field.numpy())
                    require(bool(field.isfinite().all()), f"{key} in {path} is not finite")
        except OSError as error:
            raise InputError(f"{path} is cut off, damaged or not HDF5: {error}") from error
        return fields.unflatten(0, (-1, 2))

    def _find(self, folder: Path) -> Path:
        path = folder / self.name
        require(
            path.is_file(),
            f"{path} is missing. Download data.zip (2.4 GB) from {RECORD} and put its "
            f"data/{self.name} there, or use dataset.source=generated.",
        )
        return path
