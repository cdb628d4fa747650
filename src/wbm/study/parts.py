"""How a study is written down.

A part is a function that picks its runs once, and yields its figures, claims, tables and text.
A `Section` lists parts, and opens with the verdicts on their claims.
"""

import textwrap
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace

import pandas as pd

from wbm.analysis import plots
from wbm.analysis.captions import labelled, situation, small_print
from wbm.analysis.conditions import scaled, usual_scaling
from wbm.analysis.findings import Claim, Finding, compare
from wbm.analysis.levels import by_level
from wbm.analysis.page import Block
from wbm.analysis.pictures import Picture, panels
from wbm.analysis.runs import pick
from wbm.analysis.style import title
from wbm.analysis.verdict import HIGHER, LOWER, SAME, Region, Verdict
from wbm.study.limits import at_limits
from wbm.study.study import Study

Part = Iterator[Claim | Block | None]  # None stands for what has no result to show yet
MEDIAN = "test_median_relative_l1"  # finite under Cauchy noise on the inputs, unlike the mean
WORDS = {LOWER: "beats", HIGHER: "is worse than", SAME: "does as well as"}


@dataclass(frozen=True)
class Section:
    name: str  # of its table of verdicts
    heading: str
    about: str
    parts: Sequence[Callable[[Study], Part]]
    paper: str = ""  # whose claims these are


def has_curve(runs: pd.DataFrame) -> bool:
    """Whether two points have all of their seeds, and not only clean ones."""
    clean = runs.noise == "none"
    complete = runs.error.notna().groupby([clean, runs.condition, runs.method]).all()
    return bool(complete.sum() >= 2 and (clean.all() or complete.loc[False].any()))


def plot(
    name: str,
    runs: pd.DataFrame,
    draw: Callable[..., None] = plots.curves,
    x: str = "sigma",
    label: str = "",
) -> Picture | None:
    """A figure of one panel, once there is a curve to draw."""
    if not has_curve(runs):
        return None
    figure, (axes,) = panels()
    draw(axes, runs, x)
    axes.set_xlabel(label or title(x))
    return Picture(name, figure, situation(runs), small_print(runs))


def errors(
    name: str,
    source: str,
    runs: pd.DataFrame,
    paired: Sequence[str] = ("wbm",),
    x: str = "sigma",
    note: str = "",
) -> Part:
    """The errors as a figure and a table. A second panel has the ``paired`` methods over MSE."""
    if not has_curve(pick(runs, method="mse")):
        return
    runs = labelled(runs)
    compared = runs[runs.method.isin(paired) | runs.added]
    figure, (left, *right) = panels(1 + has_curve(compared))
    plots.curves(left, runs, x)
    for axes in right:
        plots.ratios(axes, pd.concat([pick(runs, method="mse"), compared]), x)
    words = " ".join([small_print(runs), *at_limits(runs), note]).strip()
    yield Picture(name, figure, situation(runs), words, source)
    yield by_level(name, runs, x)


def cases(
    name: str, source: str, heading: str, shown: dict[str, pd.DataFrame], x: str, label: str = ""
) -> Part:
    """A panel and a table for each of several cases, under its title."""
    shown = {words: runs for words, runs in shown.items() if has_curve(runs)}
    if not shown:
        return
    together = labelled(pd.concat(shown.values()).drop_duplicates("key"))
    figure, all_axes = panels(len(shown), shared="y")
    for number, (axes, (words, runs)) in enumerate(zip(all_axes, shown.items(), strict=True), 1):
        runs = together.loc[together.index.intersection(runs.index)]
        plots.curves(axes, runs, x, among=together)
        axes.set(title=textwrap.fill(words, 40), xlabel=label or title(x))
        table = by_level(f"{name}_{number}", runs, x, apart=False)
        yield replace(table, caption=f"{words}. {table.caption}")
    yield Picture(name, figure, heading, small_print(together), source)


def judged(runs: pd.DataFrame) -> pd.DataFrame:
    """Without the runs of ``add_loss=``."""
    return runs[~runs.added]


def versus(
    runs: pd.DataFrame, method: str, other: str, region: Region = LOWER, score: str = "error"
) -> Finding:
    """Two methods on equal terms: both scaled if the runs allow it, and else both not."""
    runs = judged(runs)
    ours, theirs = pick(runs, method=method), pick(runs, method=other)
    terms = [set(zip(side.setup, scaled(side), strict=True)) for side in (ours, theirs)]
    if common := {is_scaled for _, is_scaled in terms[0] & terms[1]}:
        ours, theirs = (side[scaled(side) == max(common)] for side in (ours, theirs))
    elif set(ours.setup) & set(theirs.setup):
        return Finding(Verdict.NOT_RUN, notes=["Only one side has run with relative scaling."])
    return compare(ours, theirs, region, runs, score)


def unequal(runs: pd.DataFrame, method: str, other: str, region: Region) -> dict[str, Finding]:
    """The variant in which one side is scaled and the other is not, as in the authors' script."""
    runs = usual_scaling(judged(runs))
    ours, theirs = pick(runs, method=method), pick(runs, method=other)
    if scaled(ours).any() == scaled(theirs).any():
        return {}
    name = f"only {title(method if scaled(ours).any() else other)} is scaled"
    return {name: compare(ours, theirs, region, runs)}


def ordering(
    key: str,
    source: str,
    runs: pd.DataFrame,
    method: str = "wbm",
    region: Region = LOWER,
    other: str = "mse",
    variants: dict[str, Finding] | None = None,
) -> Claim:
    """A claim on the test errors of two methods, over runs with one kind of noise."""
    run = runs.iloc[0]
    data = run.data + " (the published file)" * (run.get("dataset.source") == "published")
    hit = "noise on the test inputs" if run.get("noise.where") == "test" else "training noise"
    noise = "without noise" if run.noise == "none" else f"with {title(run.noise)} {hit}"
    claim = f"{title(method)} {WORDS[region]} {title(other)} on {data} {noise}"
    error = "median error of a hit sample" if run.metric == MEDIAN else "test error"
    ratio = f"{error}, {title(method)} / {title(other)}"
    variants = (variants or {}) | unequal(runs, method, other, region)
    finding = versus(runs, method, other, region)
    if finding.effect:
        limits = at_limits(pick(runs, method=[method, other]))
        finding = replace(finding, notes=finding.notes + limits)
    return Claim(key, source, claim, ratio, region, finding, variants)
