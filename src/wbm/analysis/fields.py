"""Predicted fields side by side: a row for each condition, and a column for each loss."""

import textwrap

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

from wbm.analysis.captions import labelled, measure, series, setup, situation
from wbm.analysis.pictures import Picture
from wbm.analysis.runs import pick
from wbm.analysis.tables import number
from wbm.runs import fields

MOST_ROWS, MOST_LOSSES = 6, 8


def predicted(name: str, runs: pd.DataFrame, rows: dict[str, pd.DataFrame]) -> Picture | None:
    """The ``rows`` are parts of ``runs``. It shows the first seed, never the best-looking one."""
    first = pick(runs, seed=runs.seed.min(), status="done")
    pairs = {i: p for i, folder in first.folder.items() if (p := fields.read(folder)) is not None}
    shown = {title: own[own.index.isin(pairs)] for title, own in rows.items()}
    shown = dict([(title, own) for title, own in shown.items() if len(own)][:MOST_ROWS])
    if not shown:
        return None
    drawn = labelled(pd.concat(shown.values()))
    losses = list(series(drawn))[:MOST_LOSSES]
    size = max(5, 1.55 * len(losses) + 2.6), 1.7 * len(shown) + 0.95
    figure = Figure(size)
    grid = figure.subplots(len(shown), len(losses) + 1, squeeze=False)
    for row, (title, own) in zip(grid, shown.items(), strict=True):
        target = pairs[own.index[0]][0]
        cells = {0: ("True field", target)}
        for place, (look, ones) in enumerate(losses, 1):
            for index in ones.index.intersection(own.index):
                words = f"{textwrap.fill(look.title, 18)}: {number(ones.error[index])}"
                cells[place] = words, pairs[index][1]
        for place, axes in enumerate(row):
            axes.set(xticks=[], yticks=[], frame_on=False)
            if place in cells:
                axes.set_title(cells[place][0], size=8.5)
                limits = np.percentile(target, [0.5, 99.5])
                axes.imshow(cells[place][1], origin="lower", cmap="RdBu_r", clim=limits)
        row[0].set_ylabel(textwrap.fill(title, 24))
        figure.colorbar(row[0].images[0], ax=row, shrink=0.9, aspect=12, pad=0.02, extend="both")
    small_print = (
        f"Profile {drawn.profile.iloc[0]}, {setup(drawn)}, seed {runs.seed.min()}. "
        f"The first test sample, in scaled units. Beside each loss: {measure(drawn)} of that run."
    )
    return Picture(name, figure, situation(drawn), small_print)
