"""Robust WBM, this project's own method, against the targets that were set for it."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

from wbm.analysis import plots
from wbm.analysis.findings import compare, learned
from wbm.analysis.runs import column, omit, pick
from wbm.analysis.statistics import Estimate, median_interval
from wbm.analysis.style import look, title
from wbm.analysis.tables import ABSENT, Table, interval, number, summary
from wbm.analysis.verdict import HIGHER, LOWER
from wbm.study.paper_figures import Figures
from wbm.study.proposition_claims import Measured
from wbm.study.study import Study

OURS, OTHERS = "robust_wbm", ["mse", "l1", "huber", "wbm"]
DATASETS = ("wave", "etth1", "friedman", "navier_stokes")
FIELDS = ("wave", "navier_stokes")
DETECTION = ("repaired_precision", "repaired_recall", "outlying_precision", "outlying_recall")


@dataclass(frozen=True)
class Target:
    data: str
    condition: str
    measure: str
    goal: str
    value: float  # NaN while a run is missing
    met: bool
    paired: Estimate | None = None
    note: str = ""

    @property
    def outcome(self) -> str:
        return "not run" if np.isnan(self.value) else ("met" if self.met else "missed") + self.note


def cells(runs: pd.DataFrame) -> Iterator[tuple[str, str, pd.DataFrame]]:
    """The data set, the name and the runs of each condition."""
    for _, cell in runs.groupby("condition", sort=False):
        run = cell.iloc[0]
        if run.noise == "mispair":
            where = "in groups" if run["noise.scope"] == "group" else "across the set"
            name = f"{run['noise.fraction']:.0%} mis-paired {where}"
        else:
            name = {"none": "clean", "cauchy+mispair": "Cauchy and mis-paired"}.get(run.noise, "")
        yield run.dataset, name or title(run.noise), cell


def compared(study: Study) -> pd.DataFrame:
    return study.runs(*(f"robust_{dataset}" for dataset in DATASETS))


def _median(runs: pd.DataFrame, method: str, score: str = "error") -> float:
    return pick(runs, method=method)[score].median(skipna=False)


def _goals(dataset: str, run: pd.Series) -> list[tuple[list[str], float]]:
    """The losses to beat in a condition, and the share of the best one's error to stay under."""
    if run.noise == "cauchy+mispair":
        return [(OTHERS, 1 / 2)]
    if run.noise == "mispair":
        return [(["l1"], 1.1)] if run["noise.scope"] == "set" else [(["l1"], 1 / 2), (["wbm"], 1.1)]
    return [(OTHERS, 1.1)] + [(["wbm"], 1 / 3)] * (run.noise == "cauchy" and dataset in FIELDS)


def _against(dataset: str, name: str, cell: pd.DataFrame, rivals: list[str], most: float) -> Target:
    errors = np.array([_median(cell, rival) for rival in rivals])
    best = rivals[errors.argmin()]
    ratio = float(_median(cell, OURS) / errors.min())
    finding = compare(pick(cell, method=OURS), pick(cell, method=best), LOWER, None)
    rival = title(best) if len(rivals) == 1 else "the best other"
    rival += f" ({title(best)})" * (len(rivals) > 1 and not np.isnan(ratio))
    note = "" if learned(cell, cell.condition.iloc[0]) else ", but no loss learned"
    paired = None if np.isnan(ratio) else finding.effect
    goal = f"≤ {most:.3g}"
    return Target(
        title(dataset), name, f"error / {rival}", goal, ratio, ratio <= most, paired, note
    )


def targets(study: Study, measured: Measured) -> Iterator[Target]:
    for dataset, name, cell in cells(compared(study)):
        for rivals, most in _goals(dataset, cell.iloc[0]):
            yield _against(dataset, name, cell, rivals, most)
    for dataset, name, cell in cells(study.runs("robust_seeds")):
        worst = (cell.error / cell.trivial).max(skipna=False)
        measure = f"worst of {len(cell)} seeds / trivial predictor"
        yield Target(title(dataset), name, measure, "≤ 1", worst, worst <= 1)
    slope = np.median(measured.get(f"slopes.{OURS}", np.nan))
    near = bool(abs(slope - 1) <= 0.05)
    yield Target("y = x + N(0, 1)", "batch 32", "fitted slope", "0.95 to 1.05", slope, near)


def target_table(rows: list[Target]) -> Table:
    caption = (
        "Robust WBM against its targets. A target for the error is on the ratio of the medians "
        "over seeds, and the best other loss is the best on the test set. The paired ratio shows "
        "how firm that is."
    )
    header = ["Data", "Condition", "Measure", "Measured", "Target", "Outcome", "Paired ratio"]
    lines = [
        [t.data, t.condition, t.measure, number(t.value), t.goal, t.outcome, interval(t.paired)]
        for t in rows
    ]
    return Table("robust_targets", caption, header, lines)


def losing(study: Study) -> Table:
    rows = []
    for dataset, name, cell in cells(compared(study)):
        target = _against(dataset, name, cell, OTHERS, 1)
        if target.value in HIGHER:
            rows.append(
                [target.data, name, target.measure, number(target.value), interval(target.paired)]
            )
    caption = "Where robust WBM loses: its median error is over 1% above another loss's."
    header = ["Data", "Condition", "Measure", "Measured", "Paired ratio"]
    return Table("robust_losses", caption, header, rows)


def errors(study: Study) -> Table:
    methods = [*OTHERS, OURS]
    rows = [
        [title(dataset), name, str(cell.seed.nunique())]
        + [interval(summary(pick(cell, method=method).error)) for method in methods]
        + [number(cell.trivial.median())]
        for dataset, name, cell in cells(compared(study))
    ]
    caption = (
        "Median test error with its interval, at σ = 0.5: relative L1 (%) on the fields, and MAE "
        "elsewhere. On the fields, MSE and WBM are divided by the batch's mean y²."
    )
    header = ["Data", "Condition", "Seeds", *map(title, methods), "Trivial"]
    return Table("robust_errors", caption, header, rows)


def ablation(study: Study) -> Table:
    rows = []
    for dataset, name, cell in cells(study.runs("robust_ablation")):
        parts = [
            pick(cell, method="wbm"),
            pick(cell, loss__anchored=False),
            pick(cell, loss__squared=True),
            pick(cell, loss__anchored=True, loss__squared=False),
        ]
        scores = [interval(summary(part.error)) for part in parts]
        seeds = str(cell.seed.nunique())
        rows.append([title(dataset), name, seeds, *scores, number(cell.trivial.median())])
    caption = (
        "The ablation: median test error with its interval. On wave, only WBM is divided by the "
        "batch's mean y²."
    )
    parts_shown = ["Neither (WBM)", "Cost only", "Anchor only", "Both"]
    header = ["Data", "Condition", "Seeds", *parts_shown, "Trivial"]
    return Table("robust_ablation", caption, header, rows)


def detection(study: Study) -> Table:
    rows = []
    for dataset, name, cell in cells(pick(compared(study), method=OURS)):
        scores = [
            column(cell, f"metrics.{m}").astype(float) for m in (*DETECTION, "mispaired_share")
        ]
        texts = [
            ABSENT
            if values.isna().all() or cell.error.isna().any()
            else f"{values.median():.2f}" + f" ({values.count()} seeds)" * values.hasnans
            for values in scores
        ]
        rows.append([title(dataset), name, *texts])
    caption = (
        "The loss's report against the injected corruption: medians over the seeds at which a "
        "score is defined. Precision needs a flagged sample, and recall a corrupted one."
    )
    header = ["Re-paired: precision", "recall", "Outlying: precision", "recall", "Share mis-paired"]
    return Table("robust_detection", caption, ["Data", "Condition", *header], rows)


def slopes(measured: Measured) -> Table:
    fitted = {method: measured[f"slopes.{method}"] for method in [*OTHERS, OURS] if measured}
    rows = [
        [
            title(method),
            interval(median_interval(abs(values))),
            f"{sum(values < 0)} of {len(values)}",
        ]
        for method, values in fitted.items()
    ]
    caption = "The line fitted to y = x + N(0, 1) at batch 32, from a random start. The truth is 1."
    return Table(
        "robust_slopes", caption, ["Loss", "Absolute slope", "Seeds with the wrong sign"], rows
    )


def figures(study: Study) -> Figures:
    yield "robust_wbm", overview(study)


def overview(study: Study) -> Figure | None:
    """Every loss in every condition, as a share of the trivial predictor's error."""
    runs = compared(study)
    if pick(runs, method=OURS).error.isna().all():
        return None
    runs = runs[runs.dataset.isin(omit(runs, status="missing").dataset)]
    runs = runs.assign(share=runs.error / runs.trivial)
    figure, panels = plots.panels(runs.dataset.nunique(), height=4.6)
    figure.set_figwidth(figure.get_figwidth() + 2)
    for axes, (dataset, own) in zip(panels, runs.groupby("dataset", sort=False), strict=True):
        conditions = list(cells(own))
        plots.scale_axis(axes, "x", [*own.share, 1])
        end = axes.get_xlim()[1]
        for place, (_, _, cell) in enumerate(conditions):
            axes.axhspan(place - 0.5, place + 0.5, color="#F4F4F4", lw=0, visible=place % 2 == 0)
            for index, (method, label, ones) in enumerate(plots.series(cell)):
                if e := summary(ones.share):
                    y, (_, colour, marker) = place + 0.16 * (index - 2), look(method)
                    axes.plot(np.minimum([e.low, e.high], end), [y, y], color=colour, lw=0.9)
                    axes.plot(min(e.median, end), y, marker, color=colour, ms=3.5, label=label)
        axes.axvline(1, **plots.TRIVIAL)
        axes.set_yticks(range(len(conditions)), [name for _, name, _ in conditions])
        axes.set(title=title(dataset), ylim=(len(conditions) - 0.5, -0.5))
        axes.set_xlabel("Test error / trivial predictor's")
    heading = "Robust WBM, this project's method, and four other losses at σ = 0.5"
    return plots.finish(figure, heading, plots.small_print(runs))
