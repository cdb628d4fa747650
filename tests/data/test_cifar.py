import shutil
from dataclasses import replace
from itertools import product
from pathlib import Path

import numpy as np
import pytest
import torch
from torch.nn.functional import pad

from wbm.data import cifar
from wbm.data.base import Folders
from wbm.data.cifar import CIFAR, mirror_and_shift
from wbm.errors import InputError

FILES = {
    10: {
        **{
            f"cifar-10-batches-bin/data_batch_{i + 1}.bin": range(20 * i, 20 * i + 20)
            for i in range(5)
        },
        "cifar-10-batches-bin/test_batch.bin": range(100, 130),
    },
    100: {"cifar-100-binary/train.bin": range(100), "cifar-100-binary/test.bin": range(100, 130)},
}


def write(folder, classes):
    """Image i has the class i mod classes, i in its first pixel, and one green pixel at (2, 5)."""
    for name, numbers in FILES[classes].items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        with (folder / name).open("wb") as file:
            for i in numbers:
                pixels = bytearray(3072)
                pixels[0], pixels[1024 + 2 * 32 + 5] = i, 255
                file.write(bytes([i % 10] if classes == 10 else [19, i % 100]) + pixels)
    return Folders(folder, folder / "cache")


def numbers(split):
    return ((split.inputs[:, 0, 0, 0] + 1) * 127.5).round().long().tolist()


@pytest.mark.parametrize("classes", [10, 100])
def test_images_keep_their_pixels_and_labels(classes, tmp_path):
    data = CIFAR(classes=classes, train=70, validation=30).load(write(tmp_path, classes), 0)
    assert sorted(numbers(data.train) + numbers(data.validation)) == list(range(100))
    assert numbers(data.test) == list(range(100, 130))
    assert (data.facts["train_images"], data.facts["test_images"]) == (70, 30)
    for split in (data.train, data.validation, data.test):
        assert torch.equal(split.targets, torch.eye(classes)[np.array(numbers(split)) % classes])
        assert (split.inputs[:, 1, 2, 5] == 1).all()
        assert (split.inputs[:, 2] == -1).all()


def test_the_seed_draws_nested_training_sets_and_leaves_the_test_set(tmp_path):
    folders, source = write(tmp_path, 10), CIFAR(train=20, test=10)
    first, second = source.load(folders, 0), source.load(folders, 1)
    assert set(numbers(first.train)) != set(numbers(second.train))
    assert numbers(first.test) == numbers(second.test)
    assert numbers(CIFAR(train=50).load(folders, 0).train)[:20] == numbers(first.train)
    assert first.validation.inputs.shape == (0, 3, 32, 32)


@pytest.mark.parametrize("classes", [10, 100])
def test_the_archive_is_identified_before_its_download(classes, tmp_path, serve, monkeypatch):
    unpacked = write(tmp_path / "unpacked", classes)
    content = Path(shutil.make_archive(str(tmp_path / "a"), "gztar", unpacked.data)).read_bytes()
    layout = replace(cifar.LAYOUTS[classes], archive=serve("cifar.tar.gz", content))
    monkeypatch.setitem(cifar.LAYOUTS, classes, layout)
    source, folders = CIFAR(classes=classes, train=100), Folders(tmp_path / "data", tmp_path)

    before = source.fingerprint(folders)
    assert not folders.data.exists()
    assert torch.equal(source.load(folders, 0).train.inputs, source.load(unpacked, 0).train.inputs)
    assert source.fingerprint(folders) == before


def test_a_folder_is_identified_by_its_content(tmp_path):
    official = CIFAR().fingerprint(Folders(tmp_path, tmp_path))
    folders = write(tmp_path, 10)
    whole = CIFAR().fingerprint(folders)
    (tmp_path / "cifar-10-batches-bin/data_batch_5.bin").write_bytes(bytes(3073))
    assert len({official, whole, CIFAR().fingerprint(folders)}) == 3


@pytest.mark.parametrize(
    ("content", "message"),
    [(None, "missing"), (b"", "cut off"), (bytes(4000), "cut off"), (b"\n" * 3073, "label 10")],
    ids=["missing", "empty", "cut", "label"],
)
def test_a_bad_file_is_named(content, message, tmp_path):
    folders, path = write(tmp_path, 10), tmp_path / "cifar-10-batches-bin/test_batch.bin"
    path.unlink()
    if content is not None:
        path.write_bytes(content)
    with pytest.raises(InputError, match=rf"test_batch\.bin.*{message}"):
        CIFAR(train=10).load(folders, 0)


@pytest.mark.parametrize(
    "settings",
    [{"classes": 20}, {"train": 0}, {"train": 101}, {"validation": 91}, {"test": 0}, {"test": 31}],
)
def test_impossible_counts_are_named(settings, tmp_path):
    with pytest.raises(InputError, match=f"dataset.{next(iter(settings))}"):
        CIFAR(**{"train": 10} | settings).load(write(tmp_path, 10), 0)


def test_real_images(external, tmp_path):
    data = CIFAR().load(Folders(external("data/cifar-10-batches-bin").parent, tmp_path), 0)
    assert data.train.inputs.shape == (5000, 3, 32, 32)
    centres = (
        data.train.targets.T @ data.train.inputs.flatten(1) / data.train.targets.sum(0)[:, None]
    )
    nearest = torch.cdist(data.test.inputs.flatten(1), centres).argmin(1)
    assert (nearest == data.test.targets.argmax(1)).float().mean() > 0.2  # chance is 0.1


def test_augmentation_draws_every_mirror_and_reflected_shift_and_nothing_else():
    image = torch.arange(3 * 10 * 12.0).view(1, 3, 10, 12)
    padded = pad(image, (4, 4, 4, 4), mode="reflect")[0]
    crops = [padded[:, y : y + 10, x : x + 12] for y, x in product(range(9), repeat=2)]
    expected = torch.stack(crops + [crop.flip(-1) for crop in crops])

    def augment():
        return mirror_and_shift(image.expand(2000, -1, -1, -1), torch.Generator().manual_seed(0))

    assert torch.equal(augment().unique(dim=0), expected.unique(dim=0))
    assert torch.equal(augment(), augment())


def test_augmentation_follows_the_device_of_the_images():
    images = torch.empty(4, 3, 32, 32, device="meta")
    result = mirror_and_shift(images, torch.Generator())
    assert (result.device, result.shape) == (images.device, images.shape)
