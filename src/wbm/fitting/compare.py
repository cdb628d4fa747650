"""Ranking losses on a user's samples, without clean targets."""

import math
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np
import torch
from scipy.special import stdtrit
from tabulate import tabulate

from wbm.errors import require
from wbm.files.samples import Samples
from wbm.files.scaling import Scaling, scalings
from wbm.files.splitting import split
from wbm.fitting.fit import fit_model, thinned
from wbm.fitting.model import Model
from wbm.fitting.score import Evidence, HeldOut, mispaired_share
from wbm.fitting.settings import Settings
from wbm.training import Diverged

TRIVIAL = "trivial"
SPIKE = 2.0  # in target scales: a miss by every model beyond this is the target's fault
MAX_HELD_OUT = 20_000


class Interval(NamedTuple):
    mean: float
    low: float
    high: float


def interval(values: np.ndarray) -> Interval:
    """Student's 95% interval for the mean."""
    half = stdtrit(len(values) - 1, 0.975) * values.std(ddof=1) / math.sqrt(len(values))
    return Interval(values.mean(), values.mean() - half, values.mean() + half)


@dataclass(frozen=True)
class Comparison:
    errors: dict[str, np.ndarray]  # per seed, best first; includes the trivial predictor
    unit: str
    mispaired_share: float
    models: dict[str, list[Model]]
    diverged: list[str]

    @property
    def pick(self) -> str:
        """The loss with the lowest estimated error, clearly or not."""
        return next(name for name in self.errors if name != TRIVIAL)

    def behind(self, name: str) -> Interval:
        """By how much ``name`` is worse than the pick, from paired differences."""
        return interval(self.errors[name] - self.errors[self.pick])

    @property
    def ties(self) -> list[str]:
        return [name for name in self.errors if name != self.pick and self.behind(name).low <= 0]

    @property
    def recommendation(self) -> str:
        if TRIVIAL in self.ties:
            return "No clear winner: no loss clearly beats the trivial predictor on this data."
        if self.ties:
            return (
                f"No clear winner: {self.pick} is ahead, but not clearly of {', '.join(self.ties)}."
            )
        return f"Recommendation: --loss {self.pick}. It is clearly ahead of every other."

    def table(self) -> str:
        digits = max(0, 2 - math.floor(math.log10(abs(self.errors[self.pick].mean()) or 1)))

        def shown(value: Interval, sign: str = "") -> str:
            mean, low, high = (f"{number:{sign}.{digits}f}" for number in value)
            return f"{mean} [{low}, {high}]"

        rows = []
        for rank, (name, errors) in enumerate(self.errors.items(), 1):
            behind = "" if name == self.pick else shown(self.behind(name), "+")
            rows.append((str(rank), name, shown(interval(errors)), behind))
        rows += [("", name, "diverged", "") for name in self.diverged]
        headers = ("", "loss", "error [95% interval]", f"behind {self.pick}")
        return tabulate(rows, headers, "plain", disable_numparse=True)


def compare(
    samples: Samples,
    losses: Sequence[str],
    seeds: int,
    settings: Settings,
    progress: Callable[[], object] = lambda: None,
) -> Comparison:
    """Each seed holds out another fold, and gives all losses the same weights and batches."""
    require(seeds >= 2, f"An interval needs at least 2 seeds, not {seeds}")
    runs = [replace(settings, loss=name) for name in dict.fromkeys(losses)]
    folds = [split(samples, settings.seed, fold, seeds) for fold in range(seeds)]
    judge = _Judge(samples, scalings(samples)[1])  # one unit for all folds; no model sees it
    models: dict[str, list[Model]] = {run.loss: [] for run in runs}
    for fold, (train, validation, held) in enumerate(folds):
        for run in runs:
            with suppress(Diverged):
                model = fit_model(samples, train, validation, replace(run, seed=run.seed + fold))
                models[run.loss].append(model)
            progress()
        judge.add_fold(
            {n: found[fold] for n, found in models.items() if len(found) > fold}, train, held
        )
    share, errors = judge.estimate()
    require(len(errors) > 1, "Training diverged with every loss")
    ranked = dict(sorted(errors.items(), key=lambda item: item[1].mean()))
    return Comparison(ranked, judge.unit, share, models, [n for n in models if n not in errors])


def validate(
    model: Model, samples: Samples, train: np.ndarray, held: np.ndarray
) -> tuple[float, float, str]:
    """The estimated errors of the model and of the trivial predictor, and their unit."""
    judge = _Judge(samples, model.targets)
    judge.add_fold({"model": model}, train, held)
    errors = judge.estimate()[1]
    return errors["model"].item(), errors[TRIVIAL].item(), judge.unit


class _Judge:
    """Gathers the evidence of each fold, and corrects all errors for one share of mis-pairing."""

    def __init__(self, samples: Samples, scaling: Scaling) -> None:
        self.samples, self.scaling = samples, scaling
        self.folds: list[dict[str, Evidence]] = []
        self.factor, self.unit = 1.0, "robust standard deviations"
        if scaling.scale.size == 1:
            self.factor, self.unit = scaling.scale.item(), f"units of {samples.layout.targets[0]}"

    def add_fold(self, models: dict[str, Model], train: np.ndarray, held: np.ndarray) -> None:
        test = self.samples[thinned(held, self.samples.groups, MAX_HELD_OUT)]
        targets = self.scaling.apply(test.targets)
        held_out = HeldOut(targets, test.groups, test.layout.kind != "series")
        predictions = {name: model.predict(test.inputs) for name, model in models.items()}
        # The median, since spikes would make the mean too easy to beat.
        median = np.median(self.samples.targets[train], axis=0)
        predictions[TRIVIAL] = np.broadcast_to(median, targets.shape)
        scaled = {name: self.scaling.apply(values) for name, values in predictions.items()}
        self.folds.append({name: held_out.weigh(torch.from_numpy(v)) for name, v in scaled.items()})

    def estimate(self) -> tuple[float, dict[str, np.ndarray]]:
        names = [name for name in self.folds[0] if all(name in fold for fold in self.folds)]
        share = mispaired_share(
            np.sum([fold[name].likelihood for fold in self.folds], 0) for name in names
        )
        errors = []
        for fold in self.folds:
            # The same comes off every model, so the level is readable and no difference moves.
            spikes = (torch.stack([fold[name].own for name in names]).amin(0) - SPIKE).clamp(min=0)
            errors.append([(fold[name].errors(share) - spikes).mean().item() for name in names])
        return share, dict(zip(names, self.factor * np.array(errors).T, strict=True))
