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

CHECKS = 8  # looks at the validation samples during a whole training
CLEARLY = 2.0  # standard errors by which earlier weights must beat the last ones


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
        trainer = Trainer(
            network, objective, data, recipe, settings.seed, device, validation=validation
        )
        best = _Best(validation, objective) if validation else None
        checks = 0
        for epochs_done in trainer.steps():
            progress(epochs_done / recipe.epochs)
            if best and int(CHECKS * epochs_done / recipe.epochs) > checks:
                checks = int(CHECKS * epochs_done / recipe.epochs)
                best.consider(trainer.scored_model)
    return (best.network if best else trainer.scored_model).cpu().eval()


class _Best:
    """The last weights, unless earlier ones are clearly better on most validation samples.

    Each sample has one vote, since junk targets would favour weights that lean towards them.
    """

    network: nn.Module
    lowest: tuple[nn.Module, Tensor] | None = None  # the best so far, and its prediction

    def __init__(self, validation: Split, objective: nn.Module) -> None:
        self.inputs = validation.inputs
        self.judge = Judge.of_training(copy.deepcopy(objective).cpu(), validation.targets)

    def consider(self, network: nn.Module) -> None:
        prediction = predict(network, self.inputs)
        if not prediction.isfinite().all():
            raise Diverged("the validation predictions are not finite")
        behind = self.judge.behind(prediction, self.lowest[1], by_votes=True) if self.lowest else 0
        if behind <= 0:
            self.lowest = copy.deepcopy(network), prediction
        self.network = self.lowest[0] if self.lowest and behind > CLEARLY else network


def _device(name: str) -> torch.device:
    try:
        return torch.zeros(1, device=name).device
    except (AssertionError, RuntimeError) as error:
        raise InputError(f"The device {name!r} cannot be used: {error}") from None
