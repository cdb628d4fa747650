"""Learning curves: the validation error after each epoch."""

import math

import pandas as pd
from matplotlib.axes import Axes
from matplotlib.ticker import MaxNLocator

from wbm.analysis.captions import series
from wbm.analysis.runs import column, pick
from wbm.runs.records import read_history


def by_epoch(runs: pd.DataFrame, score: str) -> pd.DataFrame:
    """A score of the histories, with a row for each epoch and a column for each run.

    It is NaN for a run that did not record it, and infinite once a run has diverged.
    """
    curves = {}
    for index, run in pick(runs, status=["done", "diverged"]).iterrows():
        history = pd.DataFrame(read_history(run.folder), dtype=float)
        values = column(history, score).set_axis(column(history, "epoch"))
        values = (100 - values if score.endswith("accuracy") else values).reindex(
            range(1, (len(history) if pd.isna(run.epochs) else int(run.epochs)) + 1)
        )
        curves[index] = values.fillna(math.inf) if run.status == "diverged" else values
    return pd.DataFrame(curves).reindex(columns=runs.index)


def medians(runs: pd.DataFrame, score: str) -> pd.DataFrame:
    """A row for each method and epoch at which all seeds have the score, and none for one epoch."""
    scores, rows = by_epoch(runs, score), []
    for look, ones in series(runs):
        median = scores[ones.index].median(axis=1, skipna=False)
        if median.lt(math.inf).sum() > 1:
            rows += [(look, epoch, value) for epoch, value in median.dropna().items()]
    return pd.DataFrame(rows, columns=["look", "epoch", "error"])


def draw(axes: Axes, curves: pd.DataFrame) -> None:
    for look, own in curves.groupby("look", sort=False):
        axes.plot(own.epoch, own.error, markevery=0.2, **look.line)
    axes.xaxis.set_major_locator(MaxNLocator(5, integer=True))
    axes.set_xlabel("Epoch")
    axes.grid(axis="y")
