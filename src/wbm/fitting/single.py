"""What series and fields share: one network, which stops early on a part of the samples."""

import math
from abc import abstractmethod
from dataclasses import replace
from typing import ClassVar, NamedTuple

import numpy as np
import torch

from wbm.data.base import Split
from wbm.files.samples import Samples
from wbm.files.scaling import scalings
from wbm.files.splitting import batch_groups, split, thinned
from wbm.fitting.kind import TRIVIAL, Architecture, HeldOut, Kind
from wbm.fitting.model import Model
from wbm.fitting.settings import Settings
from wbm.fitting.training import Progress, silent, train
from wbm.training import Recipe, predict

MAX_VALIDATION, MAX_HELD_OUT = 4096, 20_000
VALUES_PER_CHUNK = 2**18


class Budget(NamedTuple):
    """Training takes ``steps``, unless that is outside the range of epochs."""

    steps: int
    fewest_epochs: int
    most_epochs: int
    recipe: Recipe  # but for its epochs

    def recipe_for(self, data: Split, epochs: int | None) -> Recipe:
        batch_size = self.recipe.batch_size * (2 if len(data) > 50_000 else 1)
        batches = math.ceil(len(data) / batch_size)
        if data.groups is not None:
            batches = min(batches, len(data.groups.unique()))
        usual = min(max(round(self.steps / batches), self.fewest_epochs), self.most_epochs)
        return replace(self.recipe, epochs=epochs or usual, batch_size=batch_size)


class SingleNetwork(Kind):
    budget: ClassVar[Budget]

    @abstractmethod
    def architecture(self, samples: Samples) -> Architecture: ...

    def train(
        self, samples: Samples, settings: Settings, progress: Progress
    ) -> tuple[Model, HeldOut]:
        training, validation, _ = split(samples, settings.seed)
        model = self.train_on(samples, training, validation, settings, progress)
        rows = thinned(validation, MAX_HELD_OUT)
        return model, HeldOut(rows, self.predict(model, samples.inputs[rows]))

    def train_on(
        self,
        samples: Samples,
        training: np.ndarray,
        validation: np.ndarray,
        settings: Settings,
        progress: Progress = silent,
    ) -> Model:
        samples = replace(samples, groups=batch_groups(samples))
        known = samples[training]
        inputs, targets = scalings(known)
        data, watched = (
            Split(
                torch.from_numpy(inputs.apply(part.inputs)),
                torch.from_numpy(targets.apply(part.targets)),
                None if part.groups is None else torch.from_numpy(part.groups),
            )
            for part in (known, samples[thinned(validation, MAX_VALIDATION)])
        )
        layout, architecture = samples.layout, self.architecture(known)
        recipe = self.budget.recipe_for(data, settings.epochs)
        network = train(
            lambda: self.network(layout, architecture), data, recipe, settings, progress, watched
        )
        baselines = {"median": np.median(known.targets, axis=0)}
        return Model(
            layout, architecture, settings.loss_name, network, inputs, targets, [], baselines
        )

    def _splits(self, samples: Samples, seed: int, count: int) -> list[tuple[np.ndarray, ...]]:
        splits = (split(samples, seed, fold, count) for fold in range(count))
        return [(*known, thinned(held, MAX_HELD_OUT)) for *known, held in splits]

    def folds(self, samples: Samples, seed: int, count: int) -> list[np.ndarray]:
        return [held for *_, held in self._splits(samples, seed, count)]

    def cross_validate(
        self, samples: Samples, settings: Settings, count: int, progress: Progress
    ) -> list[np.ndarray]:
        predictions = []
        splits = self._splits(samples, settings.seed, count)
        for fold, (training, validation, held) in enumerate(splits):
            own = replace(settings, seed=settings.seed + fold)
            model = self.train_on(samples, training, validation, own)
            predictions.append(self.predict(model, samples.inputs[held]))
            progress((fold + 1) / count)
        return predictions

    def rivals(self, samples: Samples, seed: int, count: int) -> dict[str, list[np.ndarray]]:
        medians = [
            np.broadcast_to(np.median(samples.targets[training], 0), samples.targets[held].shape)
            for training, _, held in self._splits(samples, seed, count)
        ]
        return {TRIVIAL: medians}

    def predict(self, model: Model, inputs: np.ndarray) -> np.ndarray:
        size = min(8192, max(1, VALUES_PER_CHUNK // inputs[0].size))
        chunks = (inputs[start : start + size] for start in range(0, len(inputs), size))
        scaled = (torch.from_numpy(model.inputs.apply(chunk)) for chunk in chunks)
        return np.concatenate(
            [model.targets.undo(predict(model.network, x).numpy()) for x in scaled]
        )
