"""Running the training loop for ``wbm fit``, whatever the kind of data."""

import copy
from collections.abc import Callable

import torch
from torch import Tensor, nn

from wbm.data.base import Split
from wbm.errors import InputError
from wbm.fitting.objective import build_objective
from wbm.fitting.score import Judge
from wbm.fitting.settings import Settings
from wbm.objectives.masked import for_targets
from wbm.seeding import seeded
from wbm.training import Diverged, Recipe, Trainer, predict

Progress = Callable[[float], object]  # gets the share of the work that is done

CHECKS = 16  # looks at the validation samples during a whole training
PATIENCE = 8  # checks without a new best that end it


def silent(share: float) -> None:
    pass


def train(
    build: Callable[[], nn.Module],
    data: Split,
    recipe: Recipe,
    settings: Settings,
    progress: Progress = silent,
    validation: Split | None = None,
    with_weights: bool = False,
) -> nn.Module:
    """The trained network, on the CPU. With ``validation``, it has its best weights."""
    device = _device(settings.device)
    # The trainer reseeds torch's global generators at each step; the caller's state is put back.
    gpus = range(torch.cuda.device_count()) if device.type == "cuda" else []
    with torch.random.fork_rng(devices=gpus), torch.enable_grad():
        with seeded(settings.seed, "weights"):
            network = build()
        objective = for_targets(build_objective(settings.loss, with_weights), data.targets)
        trainer = Trainer(network, objective, data, recipe, settings.seed, device)
        best = _Best(validation, objective) if validation else None
        checks = 0
        for epochs_done in trainer.steps():
            progress(epochs_done / recipe.epochs)
            if best and int(CHECKS * epochs_done / recipe.epochs) > checks:
                checks = int(CHECKS * epochs_done / recipe.epochs)
                if best.consider(trainer.scored_model) >= PATIENCE:
                    break
    return (best.network if best else trainer.scored_model).cpu().eval()


class _Best:
    """The weights with the lowest validation error so far."""

    network: nn.Module

    def __init__(self, validation: Split, objective: nn.Module) -> None:
        self.inputs = validation.inputs
        self.judge = Judge.of_training(copy.deepcopy(objective).cpu(), validation.targets)
        self.prediction: Tensor | None = None
        self.age = 0

    def consider(self, network: nn.Module) -> int:
        """Return for how many checks the best has stood."""
        prediction = predict(network, self.inputs)
        if not prediction.isfinite().all():
            raise Diverged("the validation predictions are not finite")
        self.age += 1
        if self.prediction is None or self.judge.behind(prediction, self.prediction) <= 0:
            self.network, self.prediction, self.age = copy.deepcopy(network), prediction, 0
        return self.age


def _device(name: str) -> torch.device:
    try:
        return torch.zeros(1, device=name).device
    except (AssertionError, RuntimeError) as error:
        raise InputError(f"The device {name!r} cannot be used: {error}") from None
