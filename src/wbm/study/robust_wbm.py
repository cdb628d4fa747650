"""Robust WBM, this project's own method, against the goals that were set for it."""

import math
from collections import Counter
from collections.abc import Iterator

import numpy as np
import pandas as pd

from wbm.analysis import plots
from wbm.analysis.captions import series, small_print
from wbm.analysis.findings import compare
from wbm.analysis.pictures import Picture, panels
from wbm.analysis.runs import column, omit, pick
from wbm.analysis.statistics import summary
from wbm.analysis.style import title
from wbm.analysis.tables import ABSENT, Table, interval, number, typical
from wbm.analysis.verdict import HIGHER, Region, informative
from wbm.study.parts import Part, Section, judged
from wbm.study.study import Study

OURS, OTHERS = "robust_wbm", ["mse", "l1", "huber", "wbm"]
EXPERIMENTS = ("robust_wave", "robust_etth1", "robust_friedman", "robust_navier_stokes")
FIELDS = ("wave", "navier_stokes")
DETECTION = {
    "Re-paired: precision": "repaired_precision",
    "Re-paired: recall": "repaired_recall",
    "Outlying: precision": "outlying_precision",
    "Outlying: recall": "outlying_recall",
    "Share mis-paired": "mispaired_share",
}
Row = dict[str, str]


def _conditions(runs: pd.DataFrame) -> Iterator[tuple[Row, pd.DataFrame]]:
    """The start of a table's row for each condition, and its runs."""
    order = runs.assign(noisy=runs.noise != "none").sort_values(
        ["data", "noisy", "noise", "condition"]
    )
    for _, ones in order.groupby("condition", sort=False):
        run = ones.iloc[0]
        name = {"none": "clean", "cauchy+mispair": "Cauchy and mis-paired"}.get(run.noise)
        if run.noise == "mispair":
            where = "in groups" if run["noise.scope"] == "group" else "across the set"
            name = f"{run['noise.fraction']:.0%} mis-paired {where}"
        yield {"Data": run.data, "Condition": name or title(run.noise)}, ones


def _rivals(run: pd.Series) -> list[tuple[list[str], float]]:
    """The losses to beat in a condition, and the share of the best one's error to stay under."""
    if run.noise == "cauchy+mispair":
        return [(OTHERS, 1 / 2)]
    if run.noise == "mispair":
        return [(["l1"], 1.1)] if run["noise.scope"] == "set" else [(["l1"], 1 / 2), (["wbm"], 1.1)]
    return [(OTHERS, 1.1)] + [(["wbm"], 1 / 3)] * (run.noise == "cauchy" and run.dataset in FIELDS)


def _against(runs: pd.DataFrame, rivals: list[str]) -> tuple[float, Row]:
    """Robust WBM's median error over the best rival's, as a number and as part of a row."""
    medians = runs.groupby("method").error.agg(pd.Series.median, skipna=False)
    best = rivals[np.argmin(medians[rivals].to_numpy())]
    ratio = float(medians[OURS] / medians[best])
    rival, paired = title(best) if len(rivals) == 1 else "the best other", None
    if not math.isnan(ratio):
        rival += f" ({title(best)})" * (len(rivals) > 1)
        paired = compare(pick(runs, method=OURS), pick(runs, method=best)).effect
    row = {"Measure": f"error / {rival}", "Measured": number(ratio)}
    return ratio, row | {"Paired ratio": interval(paired)}


def _outcome(value: float, goal: Region, note: str = "") -> Row:
    outcome = "not run" if math.isnan(value) else ("met" if value in goal else "missed") + note
    return {"Measured": number(value), "Goal": str(goal), "Outcome": outcome}


def goals(study: Study) -> Part:
    rows, defeats, compared = [], [], judged(study.runs(*EXPERIMENTS))
    telling = informative(compared)
    for start, runs in _conditions(compared):
        run = runs.iloc[0]
        note = "" if run.condition in telling else ", but no loss beats the trivial predictor"
        for rivals, most in _rivals(run):
            ratio, row = _against(runs, rivals)
            rows.append(start | row | _outcome(ratio, Region(high=most), note))
        ratio, row = _against(runs, OTHERS)
        defeats += [start | row] * (ratio in HIGHER)
    for start, runs in _conditions(judged(study.runs("robust_seeds"))):
        worst = (runs.error / runs.trivial).max(skipna=False)
        measure = {"Measure": f"worst of {len(runs)} seeds / trivial predictor"}
        rows.append(start | measure | _outcome(worst, Region(high=1)))
    line = {"Data": "y = x + N(0, 1)", "Condition": "batch 32", "Measure": "fitted slope"}
    rows.append(line | _outcome(np.median(study.measured[f"slopes.{OURS}"]), Region(0.95, 1.05)))
    counts = Counter(row["Outcome"].partition(",")[0] for row in rows)
    outcomes = ", ".join(f"{counts[outcome]} {outcome}" for outcome in ("met", "missed", "not run"))
    yield f"Of its {len(rows)} goals: {outcomes}."
    caption = (
        "Robust WBM against its goals. A goal for the error is on the ratio of the medians over "
        "seeds, and the best other loss is the best on the test set. The paired ratio shows how "
        "firm that is."
    )
    yield Table("robust_goals", caption, rows)
    caption = "Where robust WBM loses: its median error is over 1% above another loss's."
    yield Table("robust_losses", caption, defeats)


def _errors(start: Row, runs: pd.DataFrame, parts: dict[str, pd.DataFrame]) -> Row:
    errors = {name: typical(ones.error) for name, ones in parts.items()}
    seeds = {"Seeds": str(runs.seed.nunique())}
    return start | seeds | errors | {"Trivial": number(runs.trivial.median())}


def errors(study: Study) -> Part:
    """Every loss in every condition."""
    runs = study.runs(*EXPERIMENTS)
    runs = runs[runs.dataset.isin(omit(runs, status="missing").dataset)]
    if pick(runs, method=OURS).error.isna().all():
        return
    figure, all_axes = panels(runs.dataset.nunique(), height=4.6)
    figure.set_figwidth(figure.get_figwidth() + 2)
    rows = []
    for axes, (data, own) in zip(all_axes, runs.groupby("data"), strict=True):
        conditions = list(_conditions(own))
        plots.scale_axis(axes, "x", [*(own.error / own.trivial), 1])
        end = axes.get_xlim()[1]
        for place, (start, condition) in enumerate(conditions):
            losses = list(series(condition))
            rows.append(_errors(start, condition, {look.title: ones for look, ones in losses}))
            axes.axhspan(place - 0.5, place + 0.5, color="#F4F4F4", lw=0, visible=place % 2 == 0)
            for index, (look, ones) in enumerate(losses):
                if e := summary(ones.error / ones.trivial):
                    y = place + 0.8 * ((index + 0.5) / len(losses) - 0.5)
                    axes.plot(np.minimum([e.low, e.high], end), [y, y], color=look.colour, lw=0.9)
                    axes.plot(min(e.median, end), y, ms=3.5, **look._replace(dashes="").line)
        axes.axvline(1, **plots.TRIVIAL)
        axes.set_yticks(range(len(conditions)), [start["Condition"] for start, _ in conditions])
        axes.set(title=data, ylim=(len(conditions) - 0.5, -0.5))
        axes.set_xlabel("Test error / trivial predictor's")
    heading = "Robust WBM, this project's method, and other losses at σ = 0.5"
    yield Picture("robust_wbm", figure, heading, small_print(runs))
    caption = (
        "Median test error with its interval, at σ = 0.5: relative L1 (%) on the fields, and MAE "
        "elsewhere. On the fields, MSE and WBM are divided by the batch's mean y²."
    )
    yield Table("robust_errors", caption, rows)


def ablation(study: Study) -> Part:
    rows = []
    planned = judged(study.runs("robust_ablation"))
    for start, runs in _conditions(planned) if planned.error.notna().any() else ():
        parts = {
            "Neither (WBM)": pick(runs, method="wbm"),
            "Cost only": pick(runs, loss__anchored=False),
            "Anchor only": pick(runs, loss__squared=True),
            "Both": pick(runs, loss__anchored=True, loss__squared=False),
        }
        rows.append(_errors(start, runs, parts))
    caption = (
        "The ablation: median test error with its interval. On wave, only WBM is divided by the "
        "batch's mean y²."
    )
    yield Table("robust_ablation", caption, rows)


def detection(study: Study) -> Part:
    def median(runs: pd.DataFrame, metric: str) -> str:
        values = column(runs, f"metrics.{metric}").astype(float)
        if values.isna().all() or runs.error.hasnans:
            return ABSENT
        return f"{values.median():.2f}" + f" ({values.count()} seeds)" * values.hasnans

    rows = [
        start | {heading: median(runs, metric) for heading, metric in DETECTION.items()}
        for start, runs in _conditions(pick(judged(study.runs(*EXPERIMENTS)), method=OURS))
        if runs.error.notna().any()
    ]
    caption = (
        "The loss's report against the injected corruption: medians over the seeds at which a "
        "score is defined. Precision needs a flagged sample, and recall a corrupted one."
    )
    yield Table("robust_detection", caption, rows)


def slopes(study: Study) -> Part:
    rows = []
    for method in [*OTHERS, OURS] if study.measured else []:
        fitted = study.measured[f"slopes.{method}"]
        row = {"Loss": title(method), "Absolute slope": typical(abs(fitted))}
        rows.append(row | {"Seeds with the wrong sign": f"{sum(fitted < 0)} of {len(fitted)}"})
    caption = "The line fitted to y = x + N(0, 1) at batch 32, from a random start. The truth is 1."
    yield Table("robust_slopes", caption, rows)


SECTION = Section(
    "robust_claims",
    "Robust WBM",
    "**This is this project's own method.** It is in neither paper, and nothing in this section "
    "counts toward the verdicts.",
    [goals, errors, ablation, detection, slopes],
)
