"""The kinds of plot that figures are made of. Each takes the frame of `wbm.analysis.runs`."""

import math
import textwrap
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.axis import Axis
from matplotlib.figure import Figure
from matplotlib.ticker import FuncFormatter, LogLocator, NullFormatter, NullLocator
from matplotlib.transforms import offset_copy

from wbm.analysis.runs import column, pick, spell, varying
from wbm.analysis.statistics import coverage, median_interval
from wbm.analysis.style import GREY, look, rank, title
from wbm.analysis.tables import number, summary

DASHES = ("-", "--", ":", "-.")  # for the settings of one method
TRIVIAL: dict[str, Any] = {"color": GREY, "ls": (0, (4, 3)), "lw": 1, "label": "Trivial predictor"}


def panels(count: int = 1, height: float = 3.5, width: float = 5.6) -> tuple[Figure, list[Axes]]:
    columns = min(count, 2 if count == 4 else 3)
    rows = math.ceil(count / columns)
    size = max(width, 3.3 * columns + 1.2), height + 2.6 * (rows - 1)
    figure = Figure(size, layout="constrained")
    return figure, [figure.add_subplot(rows, columns, index + 1) for index in range(count)]


def finish(figure: Figure, heading: str, footnote: str, legend: bool = True) -> Figure:
    """Add the title, one legend for all panels, and the small print."""
    characters = figure.get_figwidth() * 13
    figure.suptitle(textwrap.fill(heading, int(characters)), fontsize=10)
    entries: dict[str, Any] = {}
    for axes in figure.axes:
        handles, labels = axes.get_legend_handles_labels()
        entries |= dict(zip(labels, handles, strict=True))
    if legend and entries:
        figure.legend(entries.values(), entries, loc="outside right center")
    lines = textwrap.wrap(footnote, int(characters * 1.4))
    figure.text(0.5, 0.01, "\n".join(lines), ha="center", va="bottom", size=7, color="#555555")
    room = (0.05 + 0.12 * len(lines)) / figure.get_figheight()
    figure.set_layout_engine("constrained", rect=(0, room, 1, 1 - room))
    return figure


def small_print(runs: pd.DataFrame) -> str:
    """The profile, the seeds, and whatever would make the comparison unfair if unsaid."""
    counts = {len(ones) for _, _, of in series(runs) for _, ones in of.groupby("condition")}
    seeds = " to ".join(map(str, sorted({min(counts), max(counts)})))
    text = f"Profile {runs.profile.iloc[0]}, {seeds} seed{'s' * (max(counts) > 1)}"
    if max(counts) > 1:
        levels = [median_interval(np.ones(n)).confidence for n in counts if coverage(n, 0) > 0]
        least = "at least " * (len(levels) > 1)
        text += f": medians with intervals of {least}{min(levels):.0%}"
    horizons = column(pick(runs, dataset="navier_stokes"), "dataset.time").unique()
    if len(horizons) == 1:
        text += f". Navier-Stokes to time {horizons[0]:g}"
    scaled = pick(runs, loss__relative=True)
    if len(scaled) and "loss.relative" not in varying(pick(runs, method=list(scaled.method))):
        names = ", ".join(map(title, sorted(set(scaled.method), key=rank)))
        text += f". Divided by the batch's mean y²: {names}"
    if diverged := (runs.status == "diverged").sum():
        text += f". Diverged runs, counted as infinite: {diverged}"
    if missing := runs.error.isna().sum():
        text += f". Runs missing: {missing} of {len(runs)}"
    return text + "."


def series(runs: pd.DataFrame) -> Iterator[tuple[str, str, pd.DataFrame]]:
    """Each method, once for each setting of its options: the method, a label, and the runs."""
    for method in sorted(set(runs.method), key=rank):
        ones = runs[runs.method == method]
        options = [name for name in varying(ones) if name.startswith("loss.")]
        for _, variant in ones.groupby(options, dropna=False) if options else [((), ones)]:
            words = spell(variant.iloc[0], options).replace("loss.", "")
            yield method, f"{title(method)} {words}".strip(), variant


def curves(
    axes: Axes, runs: pd.DataFrame, x: str, y: str = "error", every_seed: bool = False
) -> None:
    """Medians and intervals against a setting. A point needs all of its seeds."""
    drawn = [line for line in series(runs) if line[2][y].notna().any()]
    scale_axis(axes, "y", [*runs[y], *(runs.trivial if y == "error" else [])])
    _level_axis(axes, np.unique(runs[x].astype(float)))
    arrows = []
    for index, (method, label, ones) in enumerate(drawn):
        points = {level: e for level, at in ones.groupby(x) if (e := summary(at[y]))}
        levels = np.array(list(points), dtype=float)
        median, low, high = np.reshape(
            [(e.median, e.low, e.high) for e in points.values()], (-1, 3)
        ).T
        # Side by side, so that methods with the same error stay visible.
        shift = 3 * (index - (len(drawn) - 1) / 2)
        moved: Any = offset_copy(axes.transData, axes.figure, shift, units="points")  # type: ignore[arg-type]
        _, colour, marker = look(method)
        style: dict[str, Any] = {"color": colour, "transform": moved}
        dashes = DASHES[[line[0] for line in drawn[:index]].count(method) % len(DASHES)]
        axes.plot(levels, median, marker=marker, ls=dashes, label=label, **style)
        if every_seed:
            axes.plot(ones[x], ones[y], ".", ms=4, alpha=0.5, mew=0, **style)
        top = axes.get_ylim()[1]
        for level, start, end in zip(levels, low, high, strict=True):
            axes.plot([level] * 2, np.minimum([start, end], top), lw=0.9, **style)
        arrows.append((ones[x][np.isinf(ones[y])], style))
    for levels, style in arrows:
        axes.plot(levels, [axes.get_ylim()[1]] * len(levels), "x", clip_on=False, **style)
    if any(len(levels) for levels, _ in arrows):
        axes.plot([], [], "x", color=GREY, label="Diverged")
    if y == "error":
        trivial = runs.groupby(x).trivial.median().dropna()
        if np.allclose(trivial, trivial.iloc[0], rtol=0.01):
            axes.axhline(trivial.median(), **TRIVIAL)
        else:
            axes.plot(trivial.index, trivial, **TRIVIAL)
    axes.set(xlabel=title(x), ylabel=measure(runs) if y == "error" else title(y))
    axes.grid(axis="y")


def ratios(axes: Axes, runs: pd.DataFrame, x: str, reference: str = "mse") -> None:
    """Each method's error over the reference's at the same seed: what the verdicts rest on."""
    pair = ["condition", "seed"]
    theirs = pick(runs, method=reference).set_index(pair).error.rename("theirs")
    runs = runs.join(theirs, on=pair)
    both_diverged = np.isinf(runs.error) & np.isinf(runs.theirs)
    runs = runs.assign(ratio=(runs.error / runs.theirs).mask(both_diverged, 1))
    curves(axes, runs[runs.method != reference], x, "ratio", every_seed=True)
    low, high = axes.get_ylim()
    axes.set_ylim(min(low, 0.98), max(high, 1.02))
    axes.axhline(1, color=look(reference).colour, lw=1, label=title(reference), zorder=1)
    axes.set_ylabel(f"Test error / {title(reference)}'s at the same seed")


def bars(axes: Axes, runs: pd.DataFrame) -> None:
    """The methods of one condition, from the top down."""
    shown = [(m, label, e) for m, label, ones in series(runs) if (e := summary(ones.error))]
    trivial = runs.trivial.median()
    values = np.array([trivial, *(v for _, _, e in shown for v in (e.median, e.low, e.high))])
    least, most = values.min(), values[np.isfinite(values)].max()
    if least > 0 and most > 30 * least:
        scale_axis(axes, "x", values)
        axes.set_xlim(least / 2, most * (most / least) ** 0.25)
    else:
        axes.set_xlim(0, most * 1.2)
    end = axes.get_xlim()[1]
    for place, (method, _, e) in enumerate(shown):
        if math.isinf(e.median):
            axes.annotate(
                "diverged", (0.02, place), xycoords=("axes fraction", "data"), va="center"
            )
            continue
        axes.barh(place, e.median, 0.62, color=look(method).colour)
        if e.count > 1:
            axes.plot([e.low, min(e.high, end)], [place] * 2, color="black", lw=0.9)
        tip = (e.high if math.isfinite(e.high) else e.median, place)
        backing = {"facecolor": "white", "edgecolor": "none", "pad": 0.8}
        place_text: dict[str, Any] = {"textcoords": "offset points", "va": "center"}
        axes.annotate(number(e.median), tip, (4, 0), bbox=backing, **place_text)
    axes.axvline(trivial, **TRIVIAL)
    axes.annotate(
        f"Trivial predictor: {number(trivial)}",
        (trivial, 1.01),
        xycoords=("data", "axes fraction"),
        ha="center",
        va="bottom",
        color="#555555",
        fontsize=8,
    )
    axes.set_yticks(range(len(shown)), [label for _, label, _ in shown])
    axes.set(ylim=(len(shown) - 0.4, -0.6), xlabel=f"{measure(runs)}, lower is better")


def scale_axis(axes: Axes, name: str, values: Sequence[float] | np.ndarray) -> None:
    """Fit an axis to the finite values, with a log scale if they span a factor of 6."""
    finite = np.asarray(values, dtype=float)
    finite = finite[np.isfinite(finite)]
    low, high = (finite.min(), finite.max()) if len(finite) else (0.0, 1.0)
    if low > 0 and high > 6 * low:
        room = (high / low) ** 0.06
        axes.set(**{f"{name}scale": "log", f"{name}lim": (low / room, high * room)})
        if high < 1e4 * low:
            plain_log_ticks(getattr(axes, f"{name}axis"), (1, 2, 5) if high < 200 * low else (1,))
    else:
        room = 0.08 * (high - low) or 0.05 * abs(high) or 1
        axes.set(**{f"{name}lim": (low - room, high + room)})


def plain_log_ticks(axis: Axis, steps: Sequence[float]) -> None:
    axis.set_major_locator(LogLocator(subs=steps))
    axis.set_major_formatter(FuncFormatter(lambda value, _: f"{value:g}"))
    axis.set_minor_formatter(NullFormatter())


def _level_axis(axes: Axes, levels: np.ndarray) -> None:
    positive = levels[levels > 0]
    if len(positive) and positive[-1] > 10 * positive[0]:
        axes.set_xscale("symlog", linthresh=positive[0], linscale=0.4)
    scale = axes.xaxis.get_transform()
    start, end = scale.transform(levels[[0, -1]])
    room = 0.1 * (end - start) or 0.5
    axes.set_xlim(*scale.inverted().transform(np.array([start - room, end + room])))
    axes.set_xticks(levels, [f"{level:g}" for level in levels])
    axes.xaxis.set_minor_locator(NullLocator())


def measure(runs: pd.DataFrame) -> str:
    return next(iter(runs.measure.dropna()), "Test error")


def situation(runs: pd.DataFrame) -> str:
    """Such as "Wave, Cauchy noise on 30% of the training targets", for runs with one noise."""
    dataset, noisy = title(runs.dataset.iloc[0]), runs[runs.noise != "none"]
    if noisy.empty:
        return f"{dataset}, no noise"
    first, shares = noisy.iloc[0], column(noisy, "noise.fraction").dropna().unique()
    kinds = " and ".join(map(title, first.noise.split("+")))
    level = f" of σ = {first.sigma:g}" if runs.sigma.nunique() == 1 and first.sigma > 0 else ""
    share = f"{shares[0]:.0%} of " if len(shares) == 1 and shares[0] < 1 else ""
    entries = "entries of the " * (first.get("noise.unit") == "entry")
    hit = "test inputs" if first["noise.where"] == "test" else "training targets"
    return f"{dataset}, {kinds} noise{level} on {share}the {entries}{hit}"
