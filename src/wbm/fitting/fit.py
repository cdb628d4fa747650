"""Training one model on a user's samples, and keeping its best weights."""

import copy
import math
from collections.abc import Callable
from typing import Literal, NamedTuple

import numpy as np
import torch
from torch import nn

from wbm import losses
from wbm.data.base import Split
from wbm.errors import InputError
from wbm.files.samples import Samples
from wbm.files.scaling import scalings
from wbm.files.splitting import batch_groups
from wbm.fitting.model import Description, Model
from wbm.fitting.networks import build_network, choose_architecture
from wbm.fitting.score import Evidence, HeldOut, mispaired_share
from wbm.fitting.settings import LOSSES, Settings
from wbm.objectives import Supervised
from wbm.seeding import seeded
from wbm.training import Diverged, Recipe, Trainer, predict

CHECKS = 16  # looks at the validation samples during a whole training
PATIENCE = 8  # checks without a new best that end it
MAX_VALIDATION = 4096


class Budget(NamedTuple):
    """Training takes ``steps``, unless that is outside the range of epochs."""

    steps: int
    fewest_epochs: int
    most_epochs: int
    batch_size: int
    learning_rate: float
    weight_decay: float
    average: float
    optimizer: Literal["adamw", "muon"] = "adamw"


BUDGETS = {
    "table": Budget(1500, 3, 150, 64, 1e-2, 0.05, 0.95),
    "series": Budget(500, 2, 60, 64, 3e-3, 0.0, 0.9),
    "field": Budget(320, 3, 60, 16, 1e-2, 1e-6, 0.5, "muon"),
}


def fit_model(
    samples: Samples,
    train: np.ndarray,
    validation: np.ndarray,
    settings: Settings,
    progress: Callable[[float], object] = lambda share: None,
) -> Model:
    """Train on the rows ``train``. Without ``validation`` rows, the last weights are kept."""
    groups = batch_groups(samples)
    training = samples[train]
    inputs, targets = scalings(training)
    description = Description(
        layout=samples.layout,
        architecture=choose_architecture(training, settings),
        loss=settings.loss,
    )
    data = Split(
        torch.from_numpy(inputs.apply(training.inputs)),
        torch.from_numpy(targets.apply(training.targets)),
        None if groups is None else torch.from_numpy(groups[train]),
    )
    del training
    watched = samples[thinned(validation, samples.groups, MAX_VALIDATION)]
    best = None
    if len(watched):
        exchangeable = samples.layout.kind != "series"
        held_out = HeldOut(targets.apply(watched.targets), watched.groups, exchangeable)
        best = _Best(torch.from_numpy(inputs.apply(watched.inputs)), held_out)

    device = _device(settings.device)
    # The trainer reseeds torch's global generators at each step; the caller's state is put back.
    gpus = range(torch.cuda.device_count()) if device.type == "cuda" else []
    with torch.random.fork_rng(devices=gpus), torch.enable_grad():
        with seeded(settings.seed, "weights"):
            network = build_network(samples.layout, description.architecture)
        objective = Supervised(getattr(losses, LOSSES[settings.loss])())
        recipe = _recipe(BUDGETS[samples.layout.kind], data, settings.epochs)
        trainer = Trainer(network, objective, data, recipe, settings.seed, device)
        checks = 0
        for epochs_done in trainer.steps():
            if int(CHECKS * epochs_done / recipe.epochs) > checks:
                checks = int(CHECKS * epochs_done / recipe.epochs)
                progress(checks / CHECKS)
                if best and best.consider(trainer.scored_model) >= PATIENCE:
                    break
    network = best.network if best else trainer.scored_model
    return Model(description, network.cpu().eval(), inputs, targets)


def thinned(rows: np.ndarray, groups: np.ndarray | None, most: int) -> np.ndarray:
    """About ``most`` of the rows at most, in runs that keep the members of a group together."""
    if len(rows) <= most:
        return rows
    run = 1
    if groups is not None:
        rows, run = rows[groups[rows].argsort(kind="stable")], 128
    return rows[np.arange(len(rows)) // run % math.ceil(len(rows) / most) == 0]


class _Best:
    """The weights with the lowest estimated error so far."""

    network: nn.Module

    def __init__(self, inputs: torch.Tensor, held_out: HeldOut) -> None:
        self.inputs, self.held_out = inputs, held_out
        self.seen: list[Evidence] = []
        self.index = 0

    def consider(self, network: nn.Module) -> int:
        """Return for how many checks the best has stood."""
        prediction = predict(network, self.inputs)
        if not prediction.isfinite().all():
            raise Diverged("the validation predictions are not finite")
        self.seen.append(self.held_out.weigh(prediction))
        share = mispaired_share(evidence.likelihood for evidence in self.seen)
        if self.seen[-1].errors(share).mean() <= self.seen[self.index].errors(share).mean():
            self.network, self.index = copy.deepcopy(network), len(self.seen) - 1
        return len(self.seen) - 1 - self.index


def _recipe(budget: Budget, data: Split, epochs: int | None) -> Recipe:
    batch_size = budget.batch_size * (2 if len(data) > 50_000 else 1)
    if epochs is None:
        batches = math.ceil(len(data) / batch_size)
        if data.groups is not None:
            batches = min(batches, len(data.groups.unique()))
        epochs = min(max(round(budget.steps / batches), budget.fewest_epochs), budget.most_epochs)
    return Recipe(
        epochs,
        batch_size,
        learning_rate=budget.learning_rate,
        weight_decay=budget.weight_decay,
        schedule="cosine",
        average=budget.average,
        optimizer=budget.optimizer,
    )


def _device(name: str) -> torch.device:
    try:
        return torch.zeros(1, device=name).device
    except (AssertionError, RuntimeError) as error:
        raise InputError(f"The device {name!r} cannot be used: {error}") from None
