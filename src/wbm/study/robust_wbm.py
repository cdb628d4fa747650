"""Robust WBM, this project's own method, against the goals that were set for it."""

from collections import Counter, defaultdict
from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

from wbm.analysis import plots, style
from wbm.analysis.captions import labelled, series, small_print
from wbm.analysis.findings import Finding, compare
from wbm.analysis.pictures import Picture, panels
from wbm.analysis.runs import column, omit, pick
from wbm.analysis.statistics import summary
from wbm.analysis.style import title
from wbm.analysis.tables import ABSENT, Table, interval, number, typical
from wbm.analysis.verdict import Region, Verdict
from wbm.study.parts import Part, Section, judged
from wbm.study.study import Study

OURS = "robust_wbm"
RIVALS = ["mse", "l1", "huber", "student_t", "barron", "wbm"]
ORACLES = ["mse+oracle", "l1+oracle"]
DATA = ("friedman", "oscillator", "etth1", "wave", "navier_stokes")
EXPERIMENTS = tuple(f"robust_{name}" for name in DATA)
HARD = {
    "zeros20": "20% zeros",
    "zeros35": "35% zeros",
    "zeros80": "80% zeros",
    "level": "a hidden second level",
    "step": "a step",
    "rare": "a rare regime",
    "log_normal": "log-normal",
    "discrete": "discrete",
    "uneven": "input-dependent noise",
    "weak": "a weak signal",
    "sorted": "sorted batches",
}
DETECTION = {
    "Average precision": "average_precision",
    "Share of junk": "junk_share",
    "Share exchanged": "mispaired_share",
    "Re-paired: precision": "repaired_precision",
    "Re-paired: recall": "repaired_recall",
}
OUTCOMES = {
    Verdict.REPRODUCED: "met",
    Verdict.NOT_REPRODUCED: "missed",
    Verdict.INCONCLUSIVE: "inconclusive",
    Verdict.NOT_RUN: "not run",
}
FARTHEST = 8  # times robust WBM's error, in the figure
Row = dict[str, str]


class Goal(NamedTuple):
    group: str
    rivals: list[str]
    most: float  # of the best rival's error

    @property
    def against(self) -> str:
        if len(self.rivals) == 1:
            return title(self.rivals[0])
        return "the oracle" if self.rivals == ORACLES else "the best rival"


HARD_DATA = Goal("Hard targets, no corruption", ["l1"], 1.05)
EVERYWHERE = Goal("Clean, or noise on every sample", RIVALS, 1.1)
SOME = [Goal("30% hit", ORACLES, 1.15), Goal("30% hit", RIVALS, 1.05)]
ONE_SIDED = Goal("30% hit", ["l1"], 1 / 2)
MOST = Goal("60% hit", ORACLES, 1.3)
EXCHANGED = Goal("75% or all mis-paired in groups", ["wbm"], 1.1)
BOTH = Goal("Cauchy and 75% mis-paired", RIVALS, 1 / 2)
GOALS = [HARD_DATA, EVERYWHERE, *SOME, ONE_SIDED, MOST, EXCHANGED, BOTH]
HALVED = {("friedman", "shift"), ("friedman", "stuck"), ("wave", "correlated")}


def _describe(run: pd.Series) -> tuple[str, list[Goal]]:
    """A condition in words, and the goals in it."""
    if run.hard in HARD:
        return HARD[run.hard], [HARD_DATA]
    if run.noise == "none":
        return "clean", [EVERYWHERE]
    if run.noise == "cauchy+mispair":
        return BOTH.group, [BOTH]
    share = run["noise.fraction"]
    words = f"{title(run.noise)} on {share:.0%}"
    if run.noise == "mispair":
        if run["noise.scope"] == "group":
            return f"{words}, in groups", [EXCHANGED]
        words += ", across the set"
    if share > 0.3:
        return words, [EVERYWHERE if share == 1 else MOST]
    return words, SOME + [ONE_SIDED] * ((run.dataset, run.noise) in HALVED)


def _conditions(runs: pd.DataFrame) -> Iterator[tuple[Row, pd.DataFrame]]:
    """The start of a table's row for each condition, and its runs."""
    found = []
    for _, ones in runs.groupby("condition", sort=False):
        run = ones.iloc[0]
        words, goals = _describe(run)
        order = DATA.index(run.dataset), GOALS.index(goals[0]), words.lower()
        found.append((order, {"Data": run.data, "Condition": words}, ones))
    for _, start, ones in sorted(found, key=lambda condition: condition[0]):
        yield start, ones


def _started(study: Study) -> pd.DataFrame:
    """The data sets with most of robust WBM's noisy runs. A few come from other experiments."""
    runs = study.runs(*EXPERIMENTS)
    noisy = omit(pick(runs, method=OURS), noise="none")
    done = noisy.error.notna().groupby(noisy.dataset).mean()
    return runs[runs.dataset.isin(done.index[done > 0.5])]


def _judge(runs: pd.DataFrame, goal: Goal) -> tuple[str, Finding]:
    """The best rival, by its median test error, and the finding against it."""
    medians = runs.groupby("method").error.agg(pd.Series.median, skipna=False)[goal.rivals]
    best = goal.rivals[np.argmin(medians.to_numpy())]  # one with a run missing comes first
    sides = pick(runs, method=OURS), pick(runs, method=best)
    return best, compare(*sides, Region(high=goal.most), runs)


def goals(study: Study) -> Part:
    started, planned = judged(_started(study)), study.runs(*EXPERIMENTS)
    rows, found = [], defaultdict(list)
    for start, runs in _conditions(started):
        for goal in _describe(runs.iloc[0])[1]:
            best, finding = _judge(runs, goal)
            found[GOALS.index(goal)].append((finding, start))
            rival = title(best.partition("+")[0]) + " (oracle)" * (best in ORACLES)
            row = {"Against": rival, "Ratio": interval(finding.effect), "Goal": f"≤ {goal.most:g}"}
            rows.append(start | row | {"Outcome": OUTCOMES[finding.verdict]})
    if waiting := sorted(set(planned.data) - set(started.data)):
        yield f"**Not run, and not counted below: {', '.join(waiting)}.**"
    caption = (
        "Robust WBM's goals, by the rule of the papers' claims: met if the whole interval of the "
        "paired ratio is within the goal, and missed if none of it is. The best rival is the best "
        "of six losses on the test set. The oracle is the better of L1 and MSE, trained for the "
        "same number of epochs on the uncorrupted samples alone."
    )
    yield Table("robust_summary", caption, [_sum_up(GOALS[i], found[i]) for i in sorted(found)])
    yield Table("robust_goals", "Each goal: robust WBM's test error over the other's.", rows)


def _sum_up(goal: Goal, found: list[tuple[Finding, Row]]) -> Row:
    counts = Counter(finding.verdict for finding, _ in found)
    row = {"Conditions": goal.group, "Goal": f"≤ {goal.most:g} of {goal.against}"}
    row |= {words.capitalize(): str(counts[verdict]) for verdict, words in OUTCOMES.items()}
    medians = [(f.effect.median, ", ".join(start.values())) for f, start in found if f.effect]
    within = sum(median <= goal.most for median, _ in medians)
    worst = f"{number(max(medians)[0])}: {max(medians)[1]}" if medians else ABSENT
    return row | {"Median within": f"{within} of {len(medians)}", "Worst median": worst}


def lock_in(study: Study) -> Part:
    """Matching can settle on a wrong model."""
    rows = []
    for start, runs in _conditions(judged(study.runs("robust_seeds"))):
        if not runs.error.hasnans:
            worst = number((runs.error / runs.trivial).max())
            rows.append(start | {"Seeds": str(len(runs)), "Worst": worst})
    yield Table("robust_seeds", "The worst seed's test error, over the trivial predictor's.", rows)


def _errors(start: Row, runs: pd.DataFrame, parts: dict[str, pd.DataFrame]) -> Row:
    errors = {name: typical(ones.error) for name, ones in parts.items()}
    return start | errors | {"Trivial": number(runs.trivial.median())}


def _beside_ours(conditions: list[tuple[Row, pd.DataFrame]]) -> Picture:
    """A panel for each data set, and a line through all panels for each condition."""
    names = list(dict.fromkeys(start["Data"] for start, _ in conditions))
    by_goal = sorted(conditions, key=lambda found: GOALS.index(_describe(found[1].iloc[0])[1][0]))
    lines = list(dict.fromkeys(start["Condition"] for start, _ in by_goal))
    figure = Figure((3 + 2 * len(names), 7.5))
    row = figure.subplots(1, len(names), sharey=True, squeeze=False)[0]
    all_axes = dict(zip(names, row, strict=True))
    for start, runs in conditions:
        ours = pick(runs, method=OURS).error.median()
        for look, ones in series(runs):
            if ones.method.iloc[0] != OURS and (e := summary(ones.error / ours)):
                hollow = {"mfc": "none", "ms": 7} if ones.oracle.iloc[0] else {}
                mark: dict[str, Any] = look.line | {"ls": ""} | hollow
                place = min(e.median, FARTHEST), lines.index(start["Condition"])
                all_axes[start["Data"]].plot(*place, **mark)
    for name, axes in all_axes.items():
        for line in range(0, len(lines), 2):
            axes.axhspan(line - 0.5, line + 0.5, color="#F4F4F4", lw=0)
        axes.axvline(1, color=style.look(OURS).colour, lw=1.2, label=title(OURS), zorder=1)
        axes.set_yticks(range(len(lines)), lines)
        axes.set(title=name, ylim=(len(lines) - 0.5, -0.5), xscale="log", xlabel="Error / ours")
    heading = "Other losses against robust WBM, this project's method. Left of the line, they win"
    note = f"Median test error over robust WBM's, cut off at {FARTHEST}. An empty line was not run."
    return Picture("robust_wbm", figure, heading, note)


def errors(study: Study) -> Part:
    """Every loss in every condition."""
    runs, rows = _started(study), []
    if runs.empty:
        return
    scaled = pick(runs, loss__relative=True)
    # The data decide on the scaling, so it makes no second loss for the legend.
    runs = labelled(runs.drop(columns="loss.relative", errors="ignore"))
    looks, conditions = [look for look, _ in series(runs)], list(_conditions(runs))
    yield _beside_ours(conditions)
    for start, condition in conditions:
        losses = dict(series(condition))
        parts = {look.title: losses.get(look, condition[:0]) for look in looks}
        rows.append(_errors(start, condition, parts))
    caption = (
        "Median test error with its interval: relative L1 (%) on the fields, and MAE elsewhere. "
        "σ is 1 for shift and slip, 1.5 for stuck, and 0.5 for the other noises."
    )
    if len(scaled):
        caption += (
            f" On {' and '.join(scaled.data.unique())}, these are divided by the batch's mean "
            f"squared target: {', '.join(map(title, scaled.loss.unique()))}."
        )
    yield Table("robust_errors", caption, rows)


def breakdown(study: Study) -> Part:
    planned = study.runs("robust_breakdown")
    if pick(planned, method=OURS).error.hasnans:
        return
    runs = labelled(planned)
    cases = list(omit(runs, noise="none").groupby(["data", "noise"]))
    figure, all_axes = panels(len(cases), shared="y")
    for axes, ((data, noise), own) in zip(all_axes, cases, strict=True):
        clean = pick(runs, data=data, noise="none").assign(**{"noise.fraction": 0})
        plots.curves(axes, pd.concat([clean, own]), "noise.fraction", among=runs)
        axes.set_title(f"{data}, {title(str(noise))}")
    heading = "Where each loss breaks down: a shift of σ = 1, and mis-pairing across the whole set"
    yield Picture("robust_breakdown", figure, heading, small_print(runs))


def ablation(study: Study) -> Part:
    rows = []
    planned = judged(study.runs("robust_ablation"))
    for start, runs in _conditions(planned) if planned.error.notna().any() else ():
        parts = {
            "No discount": pick(runs, loss__discount=False),
            "No gain": pick(runs, loss__gain=False),
            "Free matching": pick(runs, loss__anchored=False),
            "Squared error": pick(runs, loss__squared=True),
        }
        whole = runs.drop(pd.concat(parts.values()).index)
        rows.append(_errors(start, runs, {"Robust WBM": whole} | parts))
    yield Table("robust_ablation", "The ablation: median test error with its interval.", rows)


def detection(study: Study) -> Part:
    def median(runs: pd.DataFrame, metric: str) -> str:
        values = column(runs, f"metrics.{metric}").astype(float)
        if values.isna().all() or runs.error.hasnans:
            return ABSENT
        return f"{values.median():.2f}" + f" ({values.count()} seeds)" * values.hasnans

    rows = [
        start | {heading: median(runs, metric) for heading, metric in DETECTION.items()}
        for start, runs in _conditions(pick(judged(_started(study)), method=OURS))
        if runs.error.notna().any() and runs["noise.fraction"].iloc[0] < 1  # or all are hits
    ]
    caption = (
        "The loss's report against the injected corruption: medians over the seeds at which a "
        "score is defined. Precision needs a flagged sample, and recall a corrupted one."
    )
    yield Table("robust_detection", caption, rows)


def slopes(study: Study) -> Part:
    rows = []
    for method in ["mse", "l1", "huber", "wbm", OURS] if study.measured else []:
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
    [goals, errors, breakdown, ablation, detection, lock_in, slopes],
)
