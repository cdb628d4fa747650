"""The tables of the reproduction."""

from collections.abc import Iterable

import pandas as pd

from wbm.analysis import plots
from wbm.analysis.findings import Claim, Finding, compare
from wbm.analysis.runs import pick
from wbm.analysis.style import title
from wbm.analysis.tables import ABSENT, Table, interval, number, summary
from wbm.analysis.verdict import LOWER
from wbm.study import claims
from wbm.study.study import Study
from wbm.study.tuning import Choice

RESULT = ["Median [interval]", "Seeds (confidence)", "Verdict"]


def _result(finding: Finding) -> list[str]:
    effect = finding.effect
    seeds = f"{effect.count} ({effect.confidence:.0%})" if effect else ABSENT
    return [interval(effect), seeds, finding.verdict.replace("_", " ")]


def verdicts(name: str, caption: str, judged: Iterable[Claim]) -> Table:
    rows = [
        [c.source, c.claim, c.ratio, str(c.region), *_result(c.finding), " ".join(c.finding.notes)]
        for c in judged
    ]
    header = ["Source", "Claim", "Ratio", "Claimed", *RESULT, "Notes"]
    if not any(row[-1] for row in rows):
        header, rows = header[:-1], [row[:-1] for row in rows]
    return Table(name, caption, header, rows)


def other_readings(judged: Iterable[Claim]) -> Table:
    rows = [
        [claim.source, claim.claim, reading, *_result(finding)]
        for claim in judged
        for reading, finding in claim.readings.items()
        if finding.effect
    ]
    caption = "The same tests under other readings. These verdicts are not in the count."
    return Table("readings", caption, ["Source", "Claim", "Reading", *RESULT], rows)


def two_by_two(study: Study) -> Table:
    read = claims.readings(study, "navier_stokes", "cauchy")
    off, on = read["no relative scaling"], read["as in the figure"]

    def ratio(runs: pd.DataFrame, others: pd.DataFrame) -> str:
        return interval(compare(runs, others, LOWER, None).effect)

    cells = [[pick(runs, method=method) for runs in (off, on)] for method in ("mse", "wbm")]
    rows = [
        [
            name,
            interval(summary(plain.error)),
            interval(summary(scaled.error)),
            ratio(scaled, plain),
        ]
        for name, (plain, scaled) in zip(("MSE", "WBM"), cells, strict=True)
    ]
    rows.append(["WBM / MSE", *map(ratio, cells[1], cells[0]), ""])
    caption = (
        f"Matching against relative scaling. {plots.situation(on)}. {plots.measure(on)}; the "
        f"trivial predictor has {number(on.trivial.median())}. "
        f"{plots.small_print(pd.concat([off, on]))}"
    )
    return Table("two_by_two", caption, ["", "Not scaled", "Scaled", "Scaled / not scaled"], rows)


def tuning(grids: dict[str, Choice]) -> Table:
    rows = []
    for choice in grids.values():
        scores = ", ".join(f"{value:g}: {score:.5g}" for value, score in choice.scores.items())
        chosen = ABSENT if choice.best is None else f"{choice.best:g}"
        chosen += " (edge)" * (choice.best in (min(choice.scores), max(choice.scores)))
        used = ", ".join(f"{value:g}" for value in sorted(set(choice.used.values())))
        used += " (MISMATCH)" * bool(choice.mismatches)
        rows.append(
            [title(choice.method), choice.option, scores.replace("nan", ABSENT), chosen, used]
        )
    caption = (
        "The baselines' grids on Navier-Stokes, at one noise level and a seed that no figure uses. "
        "The validation targets are noisy. Past a choice at the edge, a better value may lie."
    )
    return Table("tuning", caption, ["Method", "Option", "Validation MAE", "Chosen", "Used"], rows)


def times(study: Study, grids: dict[str, Choice]) -> Table:
    runs, rows = claims.timed(study), []
    wbm = pick(runs, method="wbm")
    for method in ("mse", "wbm", *grids):
        ones = pick(runs, method=method)
        over = [
            interval(compare(ones, wbm, LOWER, None, s).effect) for s in ("train_seconds", "cost")
        ]
        grid = number(grids[method].seconds) if method in grids else "0"
        rows.append([title(method), interval(summary(ones.train_seconds)), grid, *over])
    caption = f"Table 1: training time. {plots.situation(runs)}. The ratios are paired by seed."
    header = ["Method", "One training (s)", "Its grid (s)", "Over WBM", "With the grid, over WBM"]
    return Table("table1", caption, header, rows)


def accuracies(study: Study) -> Table:
    runs = pd.concat([claims.images(study, e) for e in ("cifar10", "cifar10_sizes", "cifar100")])
    methods = [method for pair in claims.KWON_PAIRS.items() for method in reversed(pair)]
    rows = [
        [title(dataset), f"{size:g}", f"{sigma:.0%}"]
        + [interval(summary(pick(cell, method=method).accuracy)) for method in methods]
        for (dataset, size, sigma), cell in runs.groupby(["dataset", "dataset.train", "sigma"])
        if cell.error.notna().any()
    ]
    caption = "Kwon et al.: test accuracy (%), as the median over seeds with its interval."
    header = ["Data", "Training images", "Salt and pepper", *map(title, methods)]
    return Table("kwon_accuracy", caption, header, rows)
