"""Putting a run's noise on its data. The draws depend on the seed, and never on the loss."""

from dataclasses import replace
from typing import NamedTuple

import torch
from torch import Tensor

from wbm.data.base import Dataset, Split
from wbm.errors import require
from wbm.noise import Mispair, Noise, random_groups
from wbm.runs.build import build_noises
from wbm.runs.config import Config
from wbm.seeding import stream
from wbm.training.loop import Transform


class Injected(NamedTuple):
    """For each training target, what the noise did to it."""

    mispaired: Tensor  # it belongs to another sample
    beyond_repair: Tensor  # its values changed, or it came from outside its group


class Corruption:
    def __init__(self, config: Config) -> None:
        self.config = config
        # By name, so that noise=[a,b] and noise=[b,a], which share a record, share their draws.
        self.noises: dict[str, Noise] = dict(sorted(build_noises(config).items()))

    def apply(self, data: Dataset) -> Dataset:
        """The data as the model meets it. Test targets always stay clean."""
        if not self.noises:
            return data
        if self.config.noise.where == "test":
            inputs = self._corrupt(data.test.inputs, None, "test")
            return replace(data, test=replace(data.test, inputs=inputs))
        train = self._corrupt_targets(data.train, "train")
        return replace(
            data,
            train=_untouched(train, data.train) if self.config.oracle else train,
            validation=self._corrupt_targets(data.validation, "validation"),
        )

    def transform(self, clean: Dataset) -> Transform:
        """What happens to each training batch: augmentation, and noise that is redrawn."""

        def change(inputs: Tensor, targets: Tensor, step: int) -> tuple[Tensor, Tensor]:
            if clean.augment:
                inputs = clean.augment(inputs, stream(self.config.seed, "augment", step))
            if self.config.noise.redraw:
                targets = self._corrupt(targets, None, step)
            return inputs, targets

        return change

    def injected(self, clean: Split) -> Injected:
        """What ``apply`` does to the training split. It repeats the same draws."""
        mispaired, beyond_repair = torch.zeros(2, len(clean), dtype=torch.bool)
        groups, values = self._groups(clean, "train"), clean.targets
        for name, noise in self.noises.items():
            noisy = _on_known(noise, values, self._draws(name, "train"), groups)
            if isinstance(noise, Mispair):
                source = noise(torch.arange(len(clean)), self._draws(name, "train"), groups)
                mispaired = source != torch.arange(len(clean))
                beyond_repair = beyond_repair[source] | (mispaired & (noise.scope == "set"))
            else:
                beyond_repair = beyond_repair | differs(noisy, values)
            values = noisy
        return Injected(mispaired, beyond_repair)

    def _corrupt_targets(self, split: Split, name: str) -> Split:
        if len(split) == 0 or (name == "train" and self.config.noise.redraw):
            return split
        groups = self._groups(split, name)
        return Split(split.inputs, self._corrupt(split.targets, groups, name), groups)

    def _groups(self, split: Split, name: str) -> Tensor | None:
        if split.groups is None and any(noise.needs_groups for noise in self.noises.values()):
            generator = stream(self.config.seed, "groups", name)
            assert self.config.batch_size, "the config must be sized"
            return random_groups(len(split), self.config.batch_size, generator)
        return split.groups

    def _corrupt(self, values: Tensor, groups: Tensor | None, purpose: str | int) -> Tensor:
        for name, noise in self.noises.items():
            values = _on_known(noise, values, self._draws(name, purpose), groups)
        return values

    def _draws(self, name: str, purpose: str | int) -> torch.Generator:
        return stream(self.config.seed, "noise", name, purpose)


def differs(first: Tensor, second: Tensor) -> Tensor:
    """For each sample. An entry that is missing in both is the same."""
    return ~first.isclose(second, 0, 0, equal_nan=True).flatten(1).all(1)


def _on_known(
    noise: Noise, values: Tensor, draws: torch.Generator, groups: Tensor | None
) -> Tensor:
    """A missing entry stays missing, and spoils no statistic that the noise takes."""
    if isinstance(noise, Mispair):
        return noise(values, draws, groups)
    missing = values.isnan()
    return noise(values.masked_fill(missing, 0), draws, groups).where(~missing, values)


def _untouched(noisy: Split, clean: Split) -> Split:
    """What the oracle trains on."""
    kept = ~differs(noisy.targets, clean.targets)
    require(int(kept.sum()) >= 2, "oracle=true has nothing to train on: the noise hit every sample")
    groups = None if clean.groups is None else clean.groups[kept]
    return Split(clean.inputs[kept], clean.targets[kept], groups)
