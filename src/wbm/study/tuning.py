"""The choice from each baseline's grid, recomputed from the validation scores."""

import math
from dataclasses import dataclass

import pandas as pd

from wbm.analysis.runs import column, pick, varying
from wbm.study.study import Study

USERS = ("wdrl_cauchy", "wdrl_gaussian", "dro")  # the experiments that hold the choices


@dataclass(frozen=True)
class Choice:
    method: str
    option: str
    scores: dict[float, float]  # validation MAE by value; NaN where the run is missing
    seconds: float  # that the whole grid took to train
    used: dict[str, float]  # by experiment

    @property
    def best(self) -> float | None:
        complete = not any(map(math.isnan, self.scores.values()))
        return min(self.scores, key=self.scores.__getitem__) if complete else None

    @property
    def mismatches(self) -> list[str]:
        return [
            f"Validation chooses {self.option}={self.best:g} for {self.method}, "
            f"but experiment={experiment} uses {value:g}."
            for experiment, value in self.used.items()
            if self.best is not None and value != self.best
        ]


def choices(study: Study) -> dict[str, Choice]:
    grids = study.runs("tuning").groupby("method", sort=False)
    return {method: _choice(study, method, grid) for method, grid in grids}


def _choice(study: Study, method: str, grid: pd.DataFrame) -> Choice:
    (option,) = varying(grid)
    # The validation targets are as noisy as the training ones, and MAE stands their spikes.
    scores = column(grid, "metrics.validation_mae").mask(grid.status == "diverged", math.inf)
    users = {name: pick(study.runs(name), method=method) for name in USERS}
    used = {name: runs[option].iloc[0] for name, runs in users.items() if len(runs)}
    seconds = grid.train_seconds.where(grid.error.notna()).sum(skipna=False)
    return Choice(method, option, dict(zip(grid[option], scores, strict=True)), seconds, used)
