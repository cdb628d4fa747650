"""Samples as rows of the input, the target, the prediction and the error."""

from collections.abc import Sequence

import numpy as np
from matplotlib import colormaps
from matplotlib.axes import Axes
from matplotlib.figure import SubFigure

from wbm.fitting.picture import BLUE, GREY, ORANGE, short

ROWS = 3
TITLES = ("Input", "Target", "Prediction", "Prediction less target")


def draw_fields(
    figure: SubFigure,
    names: tuple[Sequence[str], Sequence[str]],
    places: np.ndarray,
    fields: tuple[np.ndarray, np.ndarray, np.ndarray],
) -> None:
    """``fields`` are the inputs, targets and predictions, and ``names`` those of their channels.

    One target gets its best, median and worst sample. Several get their median samples.
    """
    inputs, targets, prediction = fields
    ranks = np.ma.masked_invalid(abs(prediction - targets)).mean((2, 3))
    shown = [(0, "Best", 0.0), (0, "Median", 0.5), (0, "Worst", 1.0)]
    if targets.shape[1] > 1:
        shown = [(channel, "Median", 0.5) for channel in range(min(ROWS, targets.shape[1]))]
    panels = figure.subplots(len(shown), 4, squeeze=False)
    for row, (channel, label, level) in zip(panels, shown, strict=True):
        order = ranks[:, channel].argsort()[: ranks[:, channel].count() or None]
        sample, source = order[round(level * (len(order) - 1))], channel % inputs.shape[1]
        theirs, ours = targets[sample, channel], prediction[sample, channel]
        draw = _lines if len(ours) == 1 else _planes
        draw(figure, row, inputs[sample, source], theirs, ours)
        row[0].set_ylabel(f"{label} error: index {places[sample]}")
        for axes, title in zip(row, TITLES, strict=True):
            name = names[0][source] if axes is row[0] else names[1][channel]
            axes.set_title(f"{title}\n{short(name, 22)}", size=10)


def _lines(
    figure: SubFigure, row: np.ndarray, given: np.ndarray, target: np.ndarray, ours: np.ndarray
) -> None:
    for axes, values, colour in zip(
        row, (given, target, ours, ours - target), (GREY, "black", BLUE, ORANGE), strict=True
    ):
        axes.plot(values[0], color=colour, lw=1)
        axes.tick_params(labelsize=8)
    row[2].sharey(row[1])
    row[1].autoscale()
    row[3].axhline(0, color=GREY, lw=0.5)


def _planes(
    figure: SubFigure, row: np.ndarray, given: np.ndarray, target: np.ndarray, ours: np.ndarray
) -> None:
    def show(axes: Axes, values: np.ndarray, colours: str, limits: np.ndarray | None) -> None:
        missing_grey = colormaps[colours].with_extremes(bad="0.6")
        aspect = "equal" if max(values.shape) <= 3 * min(values.shape) else "auto"
        image = axes.imshow(values, missing_grey, origin="lower", aspect=aspect)  # type: ignore[arg-type]
        image.set_clim(*(() if limits is None else limits))
        bar = figure.colorbar(image, cax=axes.inset_axes((0, -0.1, 1, 0.05)), location="bottom")
        bar.ax.tick_params(labelsize=8)
        bar.ax.locator_params(nbins=3)
        axes.set(xticks=[], yticks=[])

    # Quantiles, so that a spike takes no scale over.
    both = np.nanquantile([target, np.where(np.isnan(target), np.nan, ours)], [0.005, 0.995])
    worst = np.nanquantile(abs(ours - target), 0.995)
    show(row[0], given, "magma", None)
    show(row[1], target, "viridis", both)
    show(row[2], ours, "viridis", both)
    show(row[3], ours - target, "RdBu_r", np.array([-worst, worst]))
