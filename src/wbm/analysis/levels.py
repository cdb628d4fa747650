"""The errors by noise level, or by another number that the runs vary."""

from collections.abc import Iterator
from dataclasses import asdict
from typing import Any

import pandas as pd

from wbm.analysis import conditions
from wbm.analysis.captions import caption, measure, series, setup
from wbm.analysis.statistics import summary
from wbm.analysis.tables import ABSENT, Bold, Table, number, typical


def by_level(name: str, runs: pd.DataFrame, x: str, apart: bool = True) -> Table:
    """A row for each loss, and a column for each value of ``x``.

    Runs that differ in other settings get rows ``apart``, unless those follow from ``x``.
    """
    groups = conditions.along(runs, x) if apart else {"": runs}
    rows, numbers = [], list[dict[str, Any]]()
    symbol = "σ" if x == "sigma" else x
    headings = runs[x].map(
        lambda level: f"No {symbol}" if pd.isna(level) else f"{symbol} = {level:g}"
    )
    blank = dict.fromkeys(headings[runs[x].sort_values().index], ABSENT)
    for group, own in groups.items():
        start = {"Condition": group} if len(groups) > 1 else {}
        cells = {look.title: dict(blank) for look, _ in series(own)}
        cells["Trivial predictor"] = dict(blank)
        for heading, level in own.groupby(headings):
            for label, text in scores(level).items():
                cells[label][heading] = text
            numbers += [{"condition": group} | row for row in _numbers(level, x)]
        rows += [start | {"Loss": label} | row for label, row in cells.items()]
    words = caption(runs, f"{measure(runs)}, with the lowest median of each condition in bold.")
    return Table(f"{name}_levels", words, rows, numbers, detail=True)


def scores(runs: pd.DataFrame) -> dict[str, str]:
    """Each method's error in one condition, with the best in bold, and the trivial predictor's."""
    errors = {look.title: ones.error for look, ones in series(runs)}
    medians = pd.Series({label: values.median(skipna=False) for label, values in errors.items()})
    best = medians.eq(medians.min()) & medians.lt(float("inf"))
    texts = {label: (Bold if best[label] else str)(typical(e)) for label, e in errors.items()}
    return texts | {"Trivial predictor": number(runs.trivial.median())}


def _numbers(runs: pd.DataFrame, x: str) -> Iterator[dict[str, Any]]:
    for look, ones in series(runs):
        if estimate := summary(ones.error):
            run = ones.iloc[0]
            head = {x: run[x], "loss": look.title, "metric": run.metric}
            yield head | asdict(estimate) | {"trivial": ones.trivial.median(), "setup": setup(ones)}
