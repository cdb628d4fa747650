"""The paper's claims on training time, and the tuning of its baselines."""

import math
from functools import partial

import pandas as pd

from wbm.analysis.captions import setup, situation
from wbm.analysis.findings import Claim, compare
from wbm.analysis.plots import curves
from wbm.analysis.runs import column, pick, varying
from wbm.analysis.style import title
from wbm.analysis.tables import ABSENT, Table, interval, typical
from wbm.analysis.verdict import LOWER, NO_HIGHER, Region
from wbm.study.limits import LIMITS
from wbm.study.parts import Part, Section, judged, plot
from wbm.study.study import Study

DORO = "chi_square_doro"
BASELINES = ("wdrl", "cvar", "chi_square", DORO)
TUNED = ("wdrl_cauchy", "wdrl_gaussian", "dro")  # the experiments that hold the choices


def _time(
    key: str, source: str, claim: str, runs: pd.DataFrame, other: str, region: Region
) -> Claim:
    pair = pick(judged(runs), method="wbm"), pick(judged(runs), method=other)
    finding = compare(*pair, region, score="train_seconds")
    ratio = f"training time, WBM / {title(other)}"
    return Claim(key, source, claim, ratio, region, finding, kind="cost")


def figures_21_and_22(study: Study) -> Part:
    seconds, claim = partial(curves, y="train_seconds"), f"WBM takes no longer than {title(DORO)}"
    timed = study.runs("timing")
    timed = timed[timed.method.isin(["wbm", DORO]) | timed.added]
    runs = pick(timed, dataset="navier_stokes")
    yield plot("fig21", runs, seconds, "batch_size")
    yield _time("fig21", "Fig. 21", f"{claim}, across batch sizes", runs, DORO, NO_HIGHER)
    runs = pick(timed, dataset="wave")
    sized = runs.assign(entries=runs["dataset.size"] ** 2)
    yield plot("fig22", sized, seconds, "entries", "Entries of a target")
    yield _time("fig22", "Fig. 22", f"{claim}, across dimensions", runs, DORO, NO_HIGHER)


def table_1(study: Study) -> Part:
    runs = judged(study.runs("timing"))
    runs = runs[runs.condition.isin(pick(runs, method="wdrl").condition)]
    for other, region, words in ((DORO, NO_HIGHER, "no longer"), ("wdrl", LOWER, "less time")):
        claim = f"One WBM training takes {words} than one of {title(other)}"
        yield _time(f"table1-{other}", "Table 1", claim, runs, other, region)
    if runs.error.isna().all():
        return
    rows = []
    for method in ("mse", "wbm", *BASELINES):
        own = pick(runs, method=method)
        effect = compare(own, pick(runs, method="wbm"), score="train_seconds").effect
        size = str(math.ceil(10 / effect.median)) if effect and method in BASELINES else ABSENT
        row = {"Method": title(method), "One training (s)": typical(own.train_seconds)}
        rows.append(row | {"Over WBM": interval(effect), "Break-even grid": size})
    caption = (
        f"Table 1: training time. {situation(runs)}; {setup(runs)}. The ratios are paired by seed. "
        'The paper calls WBM "ten times cheaper" once tuning is counted. That depends on the grid '
        "that one chooses, so it gets no verdict. It holds from the break-even grid on: the number "
        "of values that take ten times as long to train as WBM does once."
    )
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
        alike = {"method": method, "setup": grid.setup.iloc[0]}  # no other set-up takes its choice
        users = {name: pick(judged(study.runs(name)), **alike) for name in TUNED}
        used = {name: runs[option].iloc[0] for name, runs in users.items() if len(runs)}
        for experiment, value in used.items():
            if best not in (None, value):
                study.warnings.append(
                    f"Validation chooses {option}={best:g} for {method}, "
                    f"but experiment={experiment} uses {value:g}."
                )
        place = "inside the grid"
        if (limit := LIMITS.get(str(method))) and best == limit.value:
            place = f"the method's limit: it is {limit.loss}"
        elif best in (scores.index.min(), scores.index.max()):
            place = "at the grid's edge: a better value may lie past it"
        listed = ", ".join(f"{value:g}: {score:.5g}" for value, score in scores.items())
        rows.append(
            {
                "Method": title(method),
                "Option": option,
                "Validation MAE": listed.replace("nan", ABSENT),
                "Chosen": ABSENT if best is None else f"{best:g}, {place}",
                "Used": ", ".join(f"{value:g}" for value in sorted(set(used.values()))),
            }
        )
    caption = (
        "The baselines' grids on Navier-Stokes, at one noise level and a seed that no figure uses; "
        f"{setup(study.runs('tuning'))}. The validation targets are noisy."
    )
    if study.runs("tuning").error.notna().any():
        yield Table("tuning", caption, rows)


SECTION = Section(
    "cost_claims",
    "The WBM paper: cost",
    "Times are those spent in training steps. Runs may share their machine with others, so read "
    "the paired ratios and not the seconds.",
    [table_1, tuning, figures_21_and_22],
    "WBM",
)
