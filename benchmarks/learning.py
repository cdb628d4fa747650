"""How well the `cpu` profile learns, and how soon our best recipe catches up with an FNO."""

import time
from collections.abc import Callable
from statistics import median
from typing import NamedTuple

from torch import Tensor, nn

from benchmarks.measure import Settings, table
from wbm.data.base import Dataset, Split
from wbm.models.centring import Centring
from wbm.runs import build
from wbm.runs.config import Config, load
from wbm.seeding import seeded
from wbm.training import Trainer, predict, trivial_prediction

DATASETS = ("navier_stokes", "wave")
SEEDS, RACE_SEEDS, TUNING_SEED = range(5), range(3), 100
RATES = (0.0025, 0.005, 0.01, 0.02)  # each side gets the best of these, by its validation error
FNO_EPOCHS, TUNING_EPOCHS, LADDER = 20, 10, range(4, 31, 2)

Build = Callable[[Config, Dataset], nn.Module]


class Outcome(NamedTuple):
    """The errors are shares of the trivial predictor's."""

    validation: float
    test: float
    seconds: float  # of CPU time


class CentredFNO(nn.Module):
    """neuraloperator's, with the help that our CNO gets."""

    def __init__(self, config: Config, _data: Dataset) -> None:
        from neuralop.models import FNO

        super().__init__()
        with seeded(config.seed, "weights"):
            self.network = FNO((16, 16), in_channels=1, out_channels=1, hidden_channels=16)
        self.centring = Centring(1, 1, config.dataset["size"])
        self.fit_statistics = self.centring.fit

    def forward(self, x: Tensor) -> Tensor:
        return self.centring(self.network, x)


def _cno(config: Config, data: Dataset) -> nn.Module:
    return build.build_model(config, **build.shapes(data))


def _prepare(make: Build, **overrides: object) -> tuple[Trainer, Dataset]:
    config = load(["loss=mse", *(f"{key}={value}" for key, value in overrides.items())])
    data = build.load_data(config)
    model, objective = make(config, data), build.build_objective(config)
    return Trainer(model, objective, data.train, build.build_recipe(config), config.seed), data


def _train(make: Build, **overrides: object) -> Outcome:
    trainer, data = _prepare(make, **overrides)
    model = trainer.model
    started = time.process_time()
    trainer.fit()
    seconds = time.process_time() - started

    def share(split: Split) -> float:
        guesses = predict(model, split.inputs), trivial_prediction(data.train.targets, len(split))
        error, trivial = ((guess - split.targets).abs().mean() for guess in guesses)
        return (error / trivial).nan_to_num(float("inf")).item()

    return Outcome(share(data.validation), share(data.test), seconds)


def _typical(make: Build, seeds: range, **overrides: object) -> Outcome:
    outcomes = [_train(make, seed=seed, **overrides) for seed in seeds]
    return Outcome(*map(median, zip(*outcomes, strict=True)))


def profile(_settings: Settings) -> str:
    outcomes = {dataset: _typical(_cno, SEEDS, dataset=dataset) for dataset in DATASETS}
    rows = [(name, f"{o.test:.3f}", f"{o.seconds:.0f} s") for name, o in outcomes.items()]
    return table(("`cpu` profile, clean, MSE", "Test error / trivial", "Time"), rows)


def _best_rate(make: Build, **overrides: object) -> float:
    def error(rate: float) -> float:
        return _train(make, seed=TUNING_SEED, learning_rate=rate, **overrides).validation

    return min(RATES, key=error)


def _shortest(goal: float, **overrides: object) -> tuple[int, float]:
    """The fewest epochs with which the CNO reaches a test error, and the error that it has then."""

    def error(epochs: int) -> float:
        return _typical(_cno, RACE_SEEDS, epochs=epochs, **overrides).test

    for epochs in LADDER:
        if (reached := error(epochs)) <= goal:
            sooner = error(epochs - 1)
            return (epochs - 1, sooner) if sooner <= goal else (epochs, reached)
    return epochs, reached


def _side_by_side(*trainers: Trainer) -> list[float]:
    """Each one's CPU time. They take turns by the epoch, so that a slow spell meets them all."""
    seconds, steps = dict.fromkeys(trainers, 0.0), {t: t.steps() for t in trainers}
    while waiting := [t for t in trainers if not t.finished]:
        behind = min(waiting, key=lambda t: len(t.history) / t.recipe.epochs)
        started = time.process_time()
        next(done for done in steps[behind] if done.is_integer())
        seconds[behind] += time.process_time() - started
    return list(seconds.values())


def against_fno(_settings: Settings) -> str:
    rows = []
    for dataset in DATASETS:
        theirs: dict[str, object] = {"dataset": dataset, "epochs": FNO_EPOCHS}
        theirs["learning_rate"] = _best_rate(CentredFNO, **theirs)
        goal = _typical(CentredFNO, RACE_SEEDS, **theirs).test
        ours: dict[str, object] = {"dataset": dataset, "optimizer": "muon"}
        ours["learning_rate"] = _best_rate(_cno, epochs=TUNING_EPOCHS, **ours)
        ours["epochs"], reached = _shortest(goal, **ours)
        fno, cno = _side_by_side(_prepare(CentredFNO, **theirs)[0], _prepare(_cno, **ours)[0])
        sides = ("FNO", theirs, goal, fno), ("CNO, Muon", ours, reached, cno)
        for name, recipe, error, seconds in sides:
            figures = f"{error:.3f}", f"{seconds:.1f} s", f"{seconds / fno:.2f}"
            rows.append((f"{dataset}: {name}", recipe["learning_rate"], recipe["epochs"], *figures))
    header = ("To the FNO's error", "Rate", "Epochs", "Test error / trivial", "Time", "/ FNO")
    return table(header, rows)
