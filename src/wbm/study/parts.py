"""How a study is written down.

A part is a function that picks its runs once, and yields its figures, claims, tables and text.
A `Section` lists parts, and opens with the verdicts on their claims.
"""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass

import pandas as pd

from wbm.analysis import plots
from wbm.analysis.captions import situation, small_print
from wbm.analysis.findings import Claim, Finding, compare
from wbm.analysis.page import Block
from wbm.analysis.pictures import Picture, panels
from wbm.analysis.runs import pick
from wbm.analysis.style import title
from wbm.analysis.verdict import HIGHER, LOWER, SAME, Region
from wbm.study.study import Study

Part = Iterator[Claim | Block | None]  # None stands for what has no result to show yet
WORDS = {LOWER: "beats", HIGHER: "is worse than", SAME: "does as well as"}


@dataclass(frozen=True)
class Section:
    name: str  # of its table of verdicts
    heading: str
    about: str
    parts: Sequence[Callable[[Study], Part]]


def plot(
    name: str,
    runs: pd.DataFrame,
    draw: Callable[..., None] = plots.curves,
    x: str = "sigma",
    label: str = "",
) -> Picture | None:
    """A figure of one panel, once two points have all of their seeds, and not only clean ones."""
    clean = runs.noise == "none"
    complete = runs.error.notna().groupby([clean, runs.condition, runs.method]).all()
    if complete.sum() < 2 or not (clean.all() or complete.loc[False].any()):
        return None
    figure, (axes,) = panels()
    draw(axes, runs, x)
    axes.set_xlabel(label or title(x))
    return Picture(name, figure, situation(runs), small_print(runs))


def judged(runs: pd.DataFrame) -> pd.DataFrame:
    """Without the runs of ``add_loss=``, which could make a condition count that did not."""
    return runs[~runs.added]


def versus(
    runs: pd.DataFrame, method: str, other: str, region: Region = LOWER, score: str = "error"
) -> Finding:
    runs = judged(runs)
    return compare(pick(runs, method=method), pick(runs, method=other), region, runs, score)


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
    ratio, finding = (
        f"test error, {title(method)} / {title(other)}",
        versus(runs, method, other, region),
    )
    return Claim(key, source, claim, ratio, region, finding, variants or {})
