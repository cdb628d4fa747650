"""The paper's claims on training time, and the tuning of its baselines."""

import math
from dataclasses import replace
from functools import partial

import pandas as pd

from wbm.analysis.captions import situation
from wbm.analysis.findings import Claim, compare, name_missing
from wbm.analysis.plots import curves
from wbm.analysis.runs import column, pick, varying
from wbm.analysis.style import title
from wbm.analysis.tables import ABSENT, Table, interval, number, typical
from wbm.analysis.verdict import LOWER, NO_HIGHER, Region
from wbm.study.parts import Part, Section, judged, plot
from wbm.study.study import Study

DORO, TENTH = "chi_square_doro", Region(high=0.1)
TUNED = ("wdrl_cauchy", "wdrl_gaussian", "dro")  # the experiments that hold the choices


def _time(
    key: str, source: str, claim: str, runs: pd.DataFrame, other: str, region: Region
) -> Claim:
    pair = pick(judged(runs), method="wbm"), pick(judged(runs), method=other)
    finding = compare(*pair, region, score="train_seconds")
    return Claim(key, source, claim, f"training time, WBM / {title(other)}", region, finding)


def figures_21_and_22(study: Study) -> Part:
    seconds, claim = partial(curves, y="train_seconds"), f"WBM takes no longer than {title(DORO)}"
    runs = pick(study.runs("timing"), dataset="navier_stokes")
    yield plot("fig21", runs, seconds, "batch_size")
    yield _time("fig21", "Fig. 21", f"{claim}, across batch sizes", runs, DORO, NO_HIGHER)
    runs = pick(study.runs("timing"), dataset="wave")
    sized = runs.assign(entries=runs["dataset.size"] ** 2)
    yield plot("fig22", sized, seconds, "entries", "Entries of a target")
    yield _time("fig22", "Fig. 22", f"{claim}, across dimensions", runs, DORO, NO_HIGHER)


def table_1(study: Study) -> Part:
    runs = judged(study.runs("ns_gaussian", "wdrl_gaussian", "dro"))
    runs = pick(runs, noise="gaussian", sigma=0.5)
    for other, region, words in ((DORO, NO_HIGHER, "no longer"), ("wdrl", LOWER, "less time")):
        claim = f"One WBM training takes {words} than one of {title(other)}"
        yield _time(f"table1-{other}", "Table 1", claim, runs, other, region)

    grids = dict(iter(judged(study.runs("tuning")).groupby("method", sort=False)))
    spent = {m: g.train_seconds.where(g.error.notna()).sum(skipna=False) for m, g in grids.items()}
    tuned = runs.assign(train_seconds=runs.train_seconds + [spent.get(m, 0) for m in runs.method])
    for other, grid in grids.items():
        claim = f"WBM is ten times cheaper than {title(other)} once tuning is counted"
        timed = _time(f"tuning-{other}", "Sec. 6.1, App. F", claim, tuned, other, TENTH)
        finding = timed.finding
        if missing := name_missing(grid):
            finding = replace(finding, missing=missing + name_missing(pick(runs, method=other)))
        yield replace(timed, ratio=f"{timed.ratio} with its grid of {len(grid)}", finding=finding)

    def over_wbm(runs: pd.DataFrame, method: str) -> str:
        pair = pick(runs, method=method), pick(runs, method="wbm")
        return interval(compare(*pair, score="train_seconds").effect)

    rows = [
        {
            "Method": title(method),
            "One training (s)": typical(pick(runs, method=method).train_seconds),
            "Its grid (s)": number(spent.get(method, 0)),
            "Over WBM": over_wbm(runs, method),
            "With the grid, over WBM": over_wbm(tuned, method),
        }
        for method in ("mse", "wbm", *grids)
    ]
    caption = (
        f"Table 1: training time. {situation(runs)}. The ratios are paired by seed. The cost with "
        "tuning grows with the grid: a method as fast as WBM is ten times dearer once its grid has "
        "nine values."
    )
    if runs.error.notna().any():
        yield Table("table1", caption, rows)


def tuning(study: Study) -> Part:
    """The choice from each baseline's grid, recomputed from the validation scores."""
    rows = []
    for method, grid in judged(study.runs("tuning")).groupby("method", sort=False):
        (option,) = varying(grid)
        # The validation targets are as noisy as the training ones, and MAE stands their spikes.
        scores = column(grid, "metrics.validation_mae").mask(grid.status == "diverged", math.inf)
        scores = scores.set_axis(grid[option])
        best = None if scores.hasnans else scores.idxmin()
        users = {name: pick(judged(study.runs(name)), method=method) for name in TUNED}
        used = {name: runs[option].iloc[0] for name, runs in users.items() if len(runs)}
        for experiment, value in used.items():
            if best not in (None, value):
                study.warnings.append(
                    f"Validation chooses {option}={best:g} for {method}, "
                    f"but experiment={experiment} uses {value:g}."
                )
        edge = " (edge)" * (best in (scores.index.min(), scores.index.max()))
        listed = ", ".join(f"{value:g}: {score:.5g}" for value, score in scores.items())
        rows.append(
            {
                "Method": title(method),
                "Option": option,
                "Validation MAE": listed.replace("nan", ABSENT),
                "Chosen": ABSENT if best is None else f"{best:g}{edge}",
                "Used": ", ".join(f"{value:g}" for value in sorted(set(used.values()))),
            }
        )
    caption = (
        "The baselines' grids on Navier-Stokes, at one noise level and a seed that no figure uses. "
        "The validation targets are noisy. Past a choice at the edge, a better value may lie."
    )
    if study.runs("tuning").error.notna().any():
        yield Table("tuning", caption, rows)


SECTION = Section(
    "cost_claims",
    "The WBM paper: cost",
    "Times are those spent in training steps. Runs may share their machine with others, so read "
    "the paired ratios and not the seconds.",
    [table_1, tuning, figures_21_and_22],
)
