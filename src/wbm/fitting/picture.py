"""The pictures of a comparison and of an evaluation. A name from a file is never math."""

from collections.abc import Sequence
from pathlib import Path
from textwrap import fill
from typing import Any

import numpy as np
from matplotlib import rc_context
from matplotlib.figure import Figure, SubFigure

from wbm.files.splitting import thinned
from wbm.fitting.compare import Comparison, interval
from wbm.fitting.evaluate import Evaluation
from wbm.fitting.kind import TRIVIAL, kind_named
from wbm.storage import replacing

BLUE, ORANGE, GREY = "#0072B2", "#D55E00", "0.5"
MOST_TARGETS, MOST_INPUTS, MOST_POINTS = 3, 15, 4000
AS_TEXT: Any = {"text.parse_math": False}


@rc_context(AS_TEXT)
def draw_comparison(path: Path, comparison: Comparison) -> None:
    names, pick = list(comparison.errors), comparison.pick
    figure = Figure((9, 1.7 + 0.4 * len(names)), layout="constrained")
    levels, differences = figure.subplots(1, 2, sharey=True)
    for row, (name, errors) in enumerate(comparison.errors.items()):
        colour = BLUE if name == pick else GREY if name in comparison.rivals else ORANGE
        panels = [(levels, errors)]
        # The trivial predictor would dwarf the other differences.
        if name not in (pick, TRIVIAL):
            panels.append((differences, errors - comparison.errors[pick]))
        for axes, values in panels:
            mean, _, high = interval(values)
            axes.errorbar(mean, row, xerr=high - mean, fmt="o", color=colour, capsize=3)
            axes.plot(values, np.full(len(values), row + 0.25), "|", color=colour, alpha=0.6)
    differences.axvline(0, color=BLUE, lw=1)
    levels.set(yticks=range(len(names)), yticklabels=names, ylim=(len(names) - 0.4, -0.5))
    levels.set_xlabel(short(f"Estimated error, in {comparison.unit}", 55))
    differences.set_xlabel(f"Paired difference from {pick}")
    figure.suptitle(fill(comparison.recommendation, 90))
    figure.supxlabel("Means with 95% intervals. A tick is one fold.", size="small")
    with replacing(path) as partial:
        figure.savefig(partial, dpi=120)


@rc_context(AS_TEXT)
def draw_evaluation(path: Path, evaluation: Evaluation) -> None:
    samples, kind = evaluation.samples, kind_named(evaluation.samples.layout.kind)
    rows = min(kind.picture_rows(len(evaluation.scores)), MOST_TARGETS)
    figure = Figure((12.5, 1 + 3.1 * rows), layout="constrained")
    main, side = figure.subfigures(1, 2, squeeze=False, width_ratios=[2.3, 1])[0]
    kind.draw(main, samples, evaluation.prediction)
    shown, axes = list(evaluation.importance.items())[:MOST_INPUTS], side.subplots()
    places = range(len(shown))
    axes.barh(places, [ratio - 1 for _, ratio in shown], left=1, height=0.6, color=BLUE)
    axes.set_yticks(places, [short(name, 22) for name, _ in shown])
    axes.set(ylim=(max(len(shown), 5) - 0.5, -0.5), title="Which inputs matter")
    axes.set_xlabel("MAE with it shuffled,\nover the MAE")
    with replacing(path) as partial:
        figure.savefig(partial, dpi=120)


def draw_errors(
    figure: SubFigure, names: Sequence[str], predictions: np.ndarray, targets: np.ndarray
) -> None:
    """A row of panels for each target, which is along the first axis of both arrays."""
    panels = figure.subplots(min(len(names), MOST_TARGETS), 2, squeeze=False)
    for (left, right), name, ours, theirs in zip(panels, names, predictions, targets, strict=False):
        some = thinned(np.arange(ours.size), MOST_POINTS)
        ours, theirs, name = ours.ravel()[some], theirs.ravel()[some], short(name, 30)
        for axes, values in ((left, theirs), (right, theirs - ours)):
            # A few spikes would flatten all the rest, so they are drawn at the edge.
            low, high = np.quantile(values, [0.05, 0.95])
            room = max(3 * (high - low), np.ptp(ours)) or np.inf
            inside = values.clip(low - room, high + room)
            far = inside != values
            alpha = min(0.8, 15 / np.sqrt(len(ours)))
            axes.plot(ours[~far], values[~far], ".", color=BLUE, alpha=alpha, markersize=4)
            if far.any():
                axes.plot(
                    ours[far], inside[far], "x", color=ORANGE, label="farther out", markersize=4
                )
                axes.legend(fontsize="small")
            axes.set_xlabel(f"Predicted {name}")
        left.axline((ours[0], ours[0]), slope=1, color=GREY, lw=1)
        right.axhline(0, color=GREY, lw=1)
        left.set_ylabel(name)
        right.set_ylabel("Target less prediction")
    panels[0, 0].set_title("Predictions")
    panels[0, 1].set_title("Residuals")


def short(text: str, most: int) -> str:
    text = " ".join(text.split())
    return text if len(text) <= most else text[: most - 1] + "\N{HORIZONTAL ELLIPSIS}"
