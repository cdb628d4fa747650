"""CIFAR-10 and CIFAR-100 (Krizhevsky 2009), from their binary version."""

import hashlib
import math
import tarfile
from dataclasses import dataclass
from pathlib import Path
from typing import ClassVar, Literal

import numpy as np
import torch
from pydantic import NonNegativeInt, PositiveInt
from torch import Tensor
from torch.nn.functional import one_hot

from wbm.data.base import Dataset, Folders, Kind, Split
from wbm.data.download import Download
from wbm.errors import InputError, require
from wbm.seeding import stream
from wbm.storage import sha256
from wbm.validation import Validated

IMAGE_SHAPE = (3, 32, 32)
MAX_SHIFT = 4


@dataclass(frozen=True)
class Layout:
    """Files of records: the label bytes, of which the last is the class, then the pixels."""

    archive: Download
    folder: str
    train_files: tuple[str, ...]
    test_file: str
    label_bytes: int


def _archive(name: str, digest: str) -> Download:
    return Download(f"https://www.cs.toronto.edu/~kriz/{name}", name, digest)


# The checksums are those that TensorFlow Datasets pins for the same addresses.
LAYOUTS = {
    10: Layout(
        _archive(
            "cifar-10-binary.tar.gz",
            "c4a38c50a1bc5f3a1c5537f2155ab9d68f9f25eb1ed8d9ddda3db29a59bca1dd",
        ),
        folder="cifar-10-batches-bin",
        train_files=tuple(f"data_batch_{i}.bin" for i in range(1, 6)),
        test_file="test_batch.bin",
        label_bytes=1,
    ),
    100: Layout(
        _archive(
            "cifar-100-binary.tar.gz",
            "58a81ae192c23a4be8b1804d68e518ed807d710a4eb253b1f2a199162a40d8ec",
        ),
        folder="cifar-100-binary",
        train_files=("train.bin",),
        test_file="test.bin",
        label_bytes=2,
    ),
}


def mirror_and_shift(images: Tensor, generator: torch.Generator) -> Tensor:
    """Mirror each image (n, channels, height, width) with probability 1/2, and shift it by up to
    4 pixels along each axis, reflecting at the border.
    """
    n, _, height, width = images.shape

    def shifted(size: int) -> Tensor:
        shift = torch.randint(-MAX_SHIFT, MAX_SHIFT + 1, (n, 1), generator=generator)
        last = size - 1
        return last - (last - (torch.arange(size) + shift).abs()).abs()

    rows, columns = shifted(height), shifted(width)
    columns = torch.where(torch.rand(n, 1, generator=generator) < 0.5, columns.flip(1), columns)
    pixels = (rows[:, :, None] * width + columns[:, None, :]).to(images.device, non_blocking=True)
    return images.flatten(2).take_along_dim(pixels.view(n, 1, -1), dim=2).view(images.shape)


@dataclass(frozen=True, kw_only=True)
class CIFAR(Validated):
    """Images in [-1, 1] -> one-hot classes.

    ``train`` and ``validation`` images are drawn from the training files by the run's seed, and do
    not overlap. The ``test`` images (all of them for None) are the same for every seed.

    An unpacked folder is read as it is, even if it holds a subset, and is identified by its
    content. Without one, the official archive is downloaded, verified and read without unpacking,
    so its checksum identifies the data before any download.
    """

    classes: Literal[10, 100] = 10
    train: PositiveInt = 5000
    validation: NonNegativeInt = 0
    test: PositiveInt | None = None

    kind: ClassVar[Kind] = "image"
    section = "dataset"

    @property
    def layout(self) -> Layout:
        return LAYOUTS[self.classes]

    def fingerprint(self, folders: Folders) -> str:
        if not (paths := self._unpacked(folders)):
            return self.layout.archive.sha256
        listing = "".join(f"{sha256(path)} {path.name}\n" for path in paths)
        return hashlib.sha256(listing.encode()).hexdigest()

    def load(self, folders: Folders, seed: int) -> Dataset:
        paths = self._unpacked(folders)
        origin = paths[0].parent if paths else self.layout.archive.fetch(folders.data)
        try:
            files = {p.name: p.read_bytes() for p in paths} if paths else self._extract(origin)
        except OSError as error:
            raise InputError(f"Cannot read {origin}: {error}") from error
        records = {name: self._records(files[name], origin / name) for name in sorted(files)}
        test_pool = records.pop(self.layout.test_file)
        train_pool = np.concatenate(list(records.values()))

        test = len(test_pool) if self.test is None else self.test
        require(
            self.train + self.validation <= len(train_pool),
            f"dataset.train={self.train} and dataset.validation={self.validation} ask for more "
            f"than the {len(train_pool)} training images in {origin}",
        )
        require(
            test <= len(test_pool),
            f"dataset.test={test} asks for more than the {len(test_pool)} test images in {origin}",
        )
        order = torch.randperm(len(train_pool), generator=stream(seed, "data"))
        # Drawn, because a folder may be sorted by class.
        test_order = torch.randperm(len(test_pool), generator=stream(0, "test images"))
        facts = {
            "source": "unpacked folder" if paths else "official archive",
            "train_images": self.train,
            "validation_images": self.validation,
            "test_images": test,
            "available_train_images": len(train_pool),
            "available_test_images": len(test_pool),
        }
        return Dataset(
            self.kind,
            self._split(train_pool, order[: self.train]),
            self._split(train_pool, order.flip(0)[: self.validation]),
            self._split(test_pool, test_order[:test].sort().values),
            facts,
            mirror_and_shift,
        )

    def _unpacked(self, folders: Folders) -> list[Path]:
        """The files of the unpacked folder, or none if there is no such folder."""
        layout = self.layout
        folder = folders.data / layout.folder
        if not folder.exists():
            return []
        for name in (layout.train_files[0], layout.test_file):
            require(
                (folder / name).is_file(),
                f"{folder / name} is missing. Unpack it from {layout.archive.url}, "
                "or move the folder away, and that archive is downloaded.",
            )
        paths = (folder / name for name in (*layout.train_files, layout.test_file))
        return [path for path in paths if path.is_file()]

    def _extract(self, archive: Path) -> dict[str, bytes]:
        with tarfile.open(archive) as tar:
            return {
                Path(member.name).name: file.read()
                for member in tar
                if member.name.endswith(".bin") and (file := tar.extractfile(member))
            }

    def _records(self, content: bytes, path: Path) -> np.ndarray:
        length = self.layout.label_bytes + math.prod(IMAGE_SHAPE)
        require(
            len(content) > 0 and len(content) % length == 0,
            f"{path} is cut off or not binary CIFAR-{self.classes}: "
            f"its {len(content)} bytes are not whole records of {length}",
        )
        records = np.frombuffer(content, np.uint8).reshape(-1, length)
        highest = int(records[:, self.layout.label_bytes - 1].max())
        require(
            highest < self.classes,
            f"{path} is not binary CIFAR-{self.classes}: it has the label {highest}",
        )
        return records

    def _split(self, pool: np.ndarray, chosen: Tensor) -> Split:
        records = torch.from_numpy(pool[chosen.numpy()])
        labels = records[:, self.layout.label_bytes - 1].long()
        pixels = records[:, self.layout.label_bytes :].unflatten(1, IMAGE_SHAPE)
        return Split(pixels.float().div_(127.5).sub_(1), one_hot(labels, self.classes).float())
