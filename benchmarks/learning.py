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
FNO_EPOCHS, TUNING_EPOCHS, LADDER = 20, 10, (4, 6, 8, 10, 12, 14, 17, 20, 25, 30)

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


def _train(make: Build, **overrides: object) -> Outcome:
    config = load(["loss=mse", *(f"{key}={value}" for key, value in overrides.items())])
    data = build.load_data(config)
    model, objective = make(config, data), build.build_objective(config)
    trainer = Trainer(model, objective, data.train, build.build_recipe(config), config.seed)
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


def against_fno(_settings: Settings) -> str:
    rows = []
    for dataset in DATASETS:
        theirs = {"dataset": dataset, "epochs": FNO_EPOCHS}
        rate = _best_rate(CentredFNO, **theirs)
        goal = _typical(CentredFNO, RACE_SEEDS, learning_rate=rate, **theirs)
        rows.append((f"{dataset}: FNO", rate, FNO_EPOCHS, goal, goal))
        ours = {"dataset": dataset, "optimizer": "muon"}
        rate = _best_rate(_cno, epochs=TUNING_EPOCHS, **ours)
        for epochs in LADDER:
            reached = _typical(_cno, RACE_SEEDS, learning_rate=rate, epochs=epochs, **ours)
            if reached.test <= goal.test:
                break
        rows.append((f"{dataset}: CNO, Muon", rate, epochs, reached, goal))
    return table(
        ("To the FNO's error", "Rate", "Epochs", "Test error / trivial", "Time", "/ FNO"),
        [
            (*head, f"{own.test:.3f}", f"{own.seconds:.1f} s", f"{own.seconds / fno.seconds:.2f}")
            for *head, own, fno in rows
        ],
    )
