"""Empty data in the shape and the amount of a data set, without downloading or generating it."""

import torch

from wbm.data import cifar, ett
from wbm.data.base import Dataset, DataSource, Folders, Split
from wbm.data.friedman import Friedman
from wbm.data.oscillator import Oscillator
from wbm.data.pde.benchmark import Benchmark
from wbm.errors import InputError

CIFAR_TEST_IMAGES = 10_000


def stand_in(source: DataSource, folders: Folders) -> Dataset:
    """For its sizes alone: the samples need not have values."""
    inputs: tuple[int, ...]
    targets: tuple[int, ...]
    augment = None
    match source:
        case Benchmark():
            inputs = targets = (1, source.size, source.size)
            counts = [source.train, source.validation, source.test]
        case cifar.CIFAR():
            inputs, targets, augment = cifar.IMAGE_SHAPE, (source.classes,), cifar.mirror_and_shift
            counts = [source.train, source.validation, source.test or CIFAR_TEST_IMAGES]
        case ett.ETT():
            inputs, targets = ((n, len(ett.CHANNELS)) for n in (source.look_back, source.horizon))
            starts = (source.look_back, ett.TRAIN_END, ett.VALIDATION_END)
            ends = (ett.TRAIN_END, ett.VALIDATION_END, ett.TEST_END)
            counts = [
                len(range(start, end - source.horizon + 1, source.stride))
                for start, end in zip(starts, ends, strict=True)
            ]
        case _ if isinstance(source, Friedman | Oscillator) or hasattr(source, "path"):
            return source.load(folders, 0)  # quick, or a user's file that is at hand
        case _:
            raise InputError("its size is unknown until it is loaded")
    train, validation, test = (
        Split(torch.empty(n, *inputs, device="meta"), torch.empty(n, *targets, device="meta"))
        for n in counts
    )
    return Dataset(source.kind, train, validation, test, augment=augment)
