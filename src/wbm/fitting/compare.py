"""Ranking losses on a user's samples, without clean targets."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np
from scipy.special import stdtrit
from tabulate import tabulate

from wbm.errors import require
from wbm.files.samples import Samples
from wbm.files.scaling import scalings
from wbm.fitting.fit import judge_entries
from wbm.fitting.kind import TRIVIAL, kind_named
from wbm.fitting.settings import Loss, Settings
from wbm.fitting.training import Progress, silent
from wbm.training import Diverged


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
    errors: dict[str, np.ndarray]  # for each fold, the best method first
    rivals: list[str]  # the methods that are no losses, such as the trivial predictor
    unit: str
    doubted_share: float  # of the held-out targets
    diverged: list[str]

    @property
    def pick(self) -> str:
        """The loss with the lowest estimated error, clearly or not."""
        return next(name for name in self.errors if name not in self.rivals)

    def behind(self, name: str) -> Interval:
        """By how much ``name`` is worse than the pick, from paired differences."""
        return interval(self.errors[name] - self.errors[self.pick])

    @property
    def ties(self) -> list[str]:
        others = (name for name in self.errors if name == TRIVIAL or name not in self.rivals)
        return [name for name in others if name != self.pick and self.behind(name).low <= 0]

    @property
    def recommendation(self) -> str:
        ahead = [name for name in self.rivals if name != TRIVIAL and self.behind(name).high < 0]
        caveat = f" But {' and '.join(ahead)} did clearly better here." if ahead else ""
        if TRIVIAL in self.ties:
            verdict = "No clear winner: no loss clearly beats the trivial predictor on this data."
        elif self.ties:
            ties = ", ".join(self.ties)
            verdict = f"No clear winner: {self.pick} is ahead, but not clearly of {ties}."
        else:
            alone = len(self.errors) + len(self.diverged) == len(self.rivals) + 1
            others = (
                "the trivial predictor. No other loss was tried" if alone else "every other loss"
            )
            verdict = f"Recommendation: --loss {self.pick}. It is clearly ahead of {others}."
        return verdict + caveat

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
        headers = ("", "method", "error [95% interval]", f"behind {self.pick}")
        return tabulate(rows, headers, "plain", disable_numparse=True)


def compare(
    samples: Samples,
    losses: Mapping[str, Loss],
    seeds: int,
    settings: Settings,
    progress: Progress = silent,
) -> Comparison:
    """Each seed holds out another fold, and gives all losses the same weights and batches."""
    require(seeds >= 2, f"An interval needs at least 2 seeds, not {seeds}")
    kind = kind_named(samples.layout.kind)
    folds = kind.folds(samples, settings.seed, seeds)
    found, diverged = {}, []
    for index, (name, loss) in enumerate(losses.items()):

        def advance(share: float, done: int = index) -> None:
            progress((done + share) / (len(losses) + 1))

        try:
            found[name] = kind.cross_validate(samples, replace(settings, loss=loss), seeds, advance)
        except Diverged:
            diverged.append(name)
    require(bool(found), "Training diverged with every loss")
    rivals = kind.rivals(samples, settings.seed, seeds)
    predictions = {name: np.concatenate(parts) for name, parts in (found | rivals).items()}

    scale, unit = scalings(samples)[1].scale, "robust standard deviations"  # no model sees it
    held = samples[np.concatenate(folds)]
    errors, doubt = believed_errors(held, predictions, scale)
    known = ~np.isnan(held.targets)
    if scale.size == 1:
        errors = {name: values * scale.item() for name, values in errors.items()}
        unit = f"units of {samples.layout.targets[0]}"
    ends = np.cumsum([len(rows) for rows in folds])[:-1]
    trust = np.split(known * (1 - doubt), ends)
    means = {
        name: np.array(
            [
                np.nansum(e) / max(t.sum(), 1e-9)
                for e, t in zip(np.split(values, ends), trust, strict=True)
            ]
        )
        for name, values in errors.items()
    }
    ranked = dict(sorted(means.items(), key=lambda item: item[1].mean()))
    return Comparison(ranked, list(rivals), unit, float(doubt[known].mean()), diverged)


def believed_errors(
    held: Samples, predictions: dict[str, np.ndarray], scale: np.ndarray
) -> tuple[dict[str, np.ndarray], np.ndarray]:
    """Each method's absolute errors, times the probability that their targets are right.

    Wrong targets would favour a method that leans towards them. All methods get the same
    probabilities, from the mean of the two best, so that no method chooses its own test.
    """
    errors = {name: np.abs(values - held.targets) / scale for name, values in predictions.items()}
    best = sorted(errors, key=lambda name: np.nanmean(np.log(errors[name] + 0.05)))[:2]
    best = [name for name in best if name != TRIVIAL]
    consensus = np.mean([predictions[name] for name in best], axis=0)
    doubt = judge_entries(kind_named(held.layout.kind), held, consensus)[1].probability
    return {name: values * (1 - doubt) for name, values in errors.items()}, doubt
