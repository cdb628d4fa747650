"""The kinds of plot that figures are made of. Each takes the frame of `wbm.analysis.runs`."""

import math
import textwrap
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.ticker import NullLocator
from matplotlib.transforms import offset_copy
from numpy.typing import ArrayLike

from wbm.analysis.captions import measure, series
from wbm.analysis.runs import pick
from wbm.analysis.statistics import summary
from wbm.analysis.style import GREY, look, title
from wbm.analysis.tables import number

TRIVIAL: dict[str, Any] = {"color": GREY, "ls": (0, (4, 3)), "lw": 1, "label": "Trivial predictor"}


def curves(
    axes: Axes,
    runs: pd.DataFrame,
    x: str,
    y: str = "error",
    every_seed: bool = False,
    among: pd.DataFrame | None = None,
) -> None:
    """Medians and intervals against a setting. A point needs all of its seeds.

    The y axis has room for the runs ``among`` which these are shown.
    """
    drawn = [line for line in series(runs) if line[1][y].notna().any()]
    if among is not None:
        scale_axis(axes, "y", [*among[y], *(among.trivial if y == "error" else [])])
    else:
        _fit(axes, [at[y] for _, ones in drawn for _, at in ones.groupby(x)], runs, y, every_seed)
    _level_axis(axes, np.unique(runs[x].astype(float)))
    for index, (shown, ones) in enumerate(drawn):
        points = {level: e for level, at in ones.groupby(x) if (e := summary(at[y]))}
        levels = np.array(list(points), dtype=float)
        median, low, high = np.reshape(
            [(e.median, e.low, e.high) for e in points.values()], (-1, 3)
        ).T
        # Side by side, so that methods with the same error stay visible.
        shift = 3 * (index - (len(drawn) - 1) / 2)
        moved: Any = offset_copy(axes.transData, axes.figure, shift, units="points")  # type: ignore[arg-type]
        style: dict[str, Any] = {"color": shown.colour, "transform": moved}
        axes.plot(levels, median, **shown.line | style)
        if every_seed:
            axes.plot(ones[x], ones[y], ".", ms=4, alpha=0.5, mew=0, **style)
        top = axes.get_ylim()[1]
        for level, start, end in zip(levels, low, high, strict=True):
            axes.plot([level] * 2, np.minimum([start, end], top), lw=0.9, **style)
        if len(diverged := ones[x][np.isinf(ones[y])]):
            axes.plot(diverged, [top] * len(diverged), "x", clip_on=False, **style)
    if every_seed:
        axes.plot([], [], ".", ms=4, color=GREY, label="One seed")
    if np.isinf(runs[y]).any():
        axes.plot([], [], "x", color=GREY, label="Diverged")
    if y == "error" and len(trivial := runs.groupby(x).trivial.median().dropna()):
        if np.allclose(trivial, trivial.iloc[0], rtol=0.01):
            trivial_line(axes, trivial.median())
        else:
            axes.plot(trivial.index, trivial, **TRIVIAL)
    axes.set(xlabel=title(x), ylabel=measure(runs) if y == "error" else title(y))
    axes.grid(axis="y")


def _fit(axes: Axes, points: list[pd.Series], runs: pd.DataFrame, y: str, every_seed: bool) -> None:
    """Fit the y axis to what is drawn, and to the trivial predictor unless that flattens it."""
    estimates = [e for point in points if (e := summary(point))]
    values = np.ravel([(e.low, e.median, e.high) for e in estimates])
    values = np.append(values, runs[y] if every_seed else [])
    values = values[np.isfinite(values)]
    if y == "error" and len(values):
        values = np.append(values, runs.trivial[runs.trivial < values.max() + np.ptp(values)])
    scale_axis(axes, "y", values)


def trivial_line(axes: Axes, error: float) -> None:
    if error <= axes.get_ylim()[1]:
        axes.axhline(error, **TRIVIAL)
    else:
        axes.plot([], [], ls="", label=f"Trivial predictor:\n{number(error)}, off the scale")


def ratios(axes: Axes, runs: pd.DataFrame, x: str, reference: str = "mse") -> None:
    """Each method's error over the reference's at the same seed: what the verdicts rest on."""
    pair = ["condition", "seed"]
    theirs = pick(runs, method=reference).drop_duplicates(pair).set_index(pair).error
    runs = runs.join(theirs.rename("theirs"), on=pair)
    both_diverged = np.isinf(runs.error) & np.isinf(runs.theirs)
    runs = runs.assign(ratio=(runs.error / runs.theirs).mask(both_diverged, 1))
    curves(axes, runs[runs.method != reference], x, "ratio", every_seed=True)
    low, high = axes.get_ylim()
    room = 1 + min(high - low, 1) / 10  # around the line at 1
    axes.set_ylim(min(low, 1 / room), max(high, room))
    axes.axhline(1, color=look(reference).colour, lw=1, label=title(reference), zorder=1)
    axes.set_ylabel(f"Error / {title(reference)}'s at the same seed")


def bars(axes: Axes, runs: pd.DataFrame, among: pd.DataFrame | None = None) -> None:
    """The methods of one condition, from the top down."""
    shown = [(own, e) for own, ones in series(runs) if (e := summary(ones.error))]
    values = (runs if among is None else among)[["error", "trivial"]].to_numpy().ravel()
    values = values[np.isfinite(values)]
    least, most = (values.min(), values.max()) if len(values) else (0, 1)
    if least > 0 and most > 30 * least:
        scale_axis(axes, "x", values)
        axes.set_xlim(least / 2, most * (most / least) ** 0.25)
    else:
        axes.set_xlim(0, most * 1.2)
    end = axes.get_xlim()[1]
    for place, (own, e) in enumerate(shown):
        if math.isinf(e.median):
            axes.annotate(
                "diverged", (0.02, place), xycoords=("axes fraction", "data"), va="center"
            )
            continue
        if axes.get_xscale() == "log":  # a bar has no start there, so its length means nothing
            axes.plot([e.median], [place], marker=own.marker, ms=7, color=own.colour)
        else:
            axes.barh(place, e.median, 0.62, color=own.colour)
        if e.count > 1:
            axes.plot([e.low, min(e.high, end)], [place] * 2, color="black", lw=0.9)
        tip = (e.high if math.isfinite(e.high) else e.median, place)
        backing = {"facecolor": "white", "edgecolor": "none", "pad": 0.8}
        place_text: dict[str, Any] = {"textcoords": "offset points", "va": "center"}
        axes.annotate(number(e.median), tip, (6, 0), bbox=backing, **place_text)
    if runs.trivial.notna().any():
        axes.axvline(runs.trivial.median(), **TRIVIAL)
    axes.set_yticks(range(len(shown)), [textwrap.fill(own.title, 20) for own, _ in shown])
    axes.set(ylim=(max(len(shown), 1) - 0.4, -0.6), xlabel=f"{measure(runs)}, lower is better")


def scale_axis(axes: Axes, name: str, values: ArrayLike) -> None:
    """Fit an axis to the finite values, with a log scale if they span a factor of 6."""
    finite = np.asarray(values, dtype=float)
    finite = finite[np.isfinite(finite)]
    low, high = (finite.min(), finite.max()) if len(finite) else (0.0, 1.0)
    if low > 0 and high > 6 * low:
        room = (high / low) ** 0.06
        axes.set(**{f"{name}scale": "log", f"{name}lim": (low / room, high * room)})
    else:
        room = 0.08 * (high - low) or 0.05 * abs(high) or 1
        axes.set(**{f"{name}lim": (low - room, high + room)})


def _level_axis(axes: Axes, levels: np.ndarray) -> None:
    positive = levels[levels > 0]
    even = len(levels) > 2 and np.allclose(np.diff(levels), levels[1] - levels[0], atol=0)
    if not even and len(positive) and positive[-1] >= 4 * positive[0]:
        gap = np.log10(positive[-1] / positive[0]) / (len(positive) - 1)  # from 0 to the first
        axes.set_xscale("symlog", linthresh=positive[0], linscale=0.8 * gap)
    scale = axes.xaxis.get_transform()
    start, end = scale.transform(levels[[0, -1]])
    room = 0.1 * (end - start) or 0.5
    axes.set_xlim(*scale.inverted().transform(np.array([start - room, end + room])))
    axes.set_xticks(levels, [f"{level:g}" for level in levels])
    axes.xaxis.set_minor_locator(NullLocator())
