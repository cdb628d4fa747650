"""Scoring a fitted model on labelled samples, beside its baselines."""

from dataclasses import dataclass

import numpy as np
from tabulate import tabulate

from wbm.files.samples import Samples
from wbm.files.splitting import thinned
from wbm.fitting.model import Model

MODEL = "model"
LEVEL = 0.9
MOST_SHUFFLED, MOST_SHUFFLED_VALUES = 2000, 2 * 10**7  # samples, and over all inputs' shuffles


@dataclass(frozen=True)
class Evaluation:
    samples: Samples
    prediction: np.ndarray
    scores: dict[str, dict[str, dict[str, float]]]  # by target, by method and by name
    coverage: float | None  # of the intervals at the `LEVEL`
    importance: dict[str, float]  # by how many times shuffling an input raises the MAE; most first

    def table(self) -> str:
        rows = [
            {"target": target, "": method} | {name: f"{v:.4g}" for name, v in values.items()}
            for target, methods in self.scores.items()
            for method, values in methods.items()
        ]
        return tabulate(rows, "keys", "plain", disable_numparse=True)

    def warnings(self) -> list[str]:
        return [
            f"Warning: for {target}, the model's MAE is no lower than the {best} baseline's."
            for target, methods in self.scores.items()
            if (best := min(reversed(methods), key=lambda name: methods[name]["MAE"])) != MODEL
        ]


def evaluate(model: Model, samples: Samples) -> Evaluation:
    prediction, coverage = model.kind.predict(model, samples.inputs), None
    if model.kind.has_intervals(model, samples.inputs):
        low, high = model.interval(samples.inputs, prediction, LEVEL)
        inside = (low <= samples.targets) & (samples.targets <= high)
        coverage = float(inside.mean(where=~np.isnan(samples.targets)))
    scores = score(model, samples, prediction)
    return Evaluation(samples, prediction, scores, coverage, importance(model, samples))


def score(
    model: Model, samples: Samples, prediction: np.ndarray
) -> dict[str, dict[str, dict[str, float]]]:
    kind = model.kind
    scores: dict[str, dict[str, dict[str, float]]] = {
        name: {} for name in kind.target_names(model.layout)
    }
    for method, values in ({MODEL: prediction} | kind.baselines(model, samples.inputs)).items():
        errors = np.moveaxis(np.abs(values - samples.targets), kind.target_axis, 0)
        targets = np.moveaxis(samples.targets, kind.target_axis, 0)
        for methods, sizes, theirs in zip(scores.values(), errors, targets, strict=True):
            methods[method] = {
                "MAE": np.nanmean(sizes),
                "median error": np.nanmedian(sizes),
                "RMSE": np.sqrt(np.nanmean(np.square(sizes))),
            } | kind.own_scores(sizes, theirs)
    return scores


def importance(model: Model, samples: Samples) -> dict[str, float]:
    """Each input in turn is shuffled among the samples. Inputs that are alike cover for it."""
    parts = list(model.kind.input_parts(model.layout))
    affordable = MOST_SHUFFLED_VALUES // (len(parts) * samples.inputs[0].size)
    some = samples[thinned(np.arange(len(samples)), min(MOST_SHUFFLED, max(64, affordable)))]
    order = np.random.default_rng(0).permutation(len(some))

    def error(inputs: np.ndarray) -> float:
        errors = abs(model.kind.predict(model, inputs) - some.targets)
        return float(np.nanmean(errors / model.targets.scale))

    usual, ratios = max(error(some.inputs), 1e-9), {}
    for name, part in parts:
        shuffled = some.inputs.copy()
        shuffled[part] = shuffled[part][order]
        ratios[name] = error(shuffled) / usual
    return dict(sorted(ratios.items(), key=lambda item: -item[1]))
