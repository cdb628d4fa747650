"""How well the suspects agree with errors that were planted, that are absent, and that are real."""

from collections.abc import Callable, Mapping, Sequence
from functools import partial
from pathlib import Path

import pandas as pd
from sklearn.metrics import average_precision_score

from benchmarks.tables import data, peers
from benchmarks.tables.cache import Cache, Scores
from wbm import RobustRegressor

RIVERS = ("mendon_temp", "mainstreet_do", "blacksmithfork_do")


def planted(data_dir: Path, name: str, seed: int) -> Scores:
    task = data.task(data_dir, name, "clean", seed)
    targets, wrong = data.moved(task.targets, seed)
    listed = RobustRegressor(random_state=seed).fit(task.inputs, targets).suspects_.rows
    hits = int(wrong[listed].sum())
    return {"precision": hits / max(len(listed), 1), "recall": hits / int(wrong.sum())}


def absent(name: str, seed: int) -> Scores:
    inputs, targets = data.faultless(name, seed)
    listed = RobustRegressor(random_state=seed).fit(inputs, targets).suspects_.rows
    return {"percent listed": 100 * len(listed) / len(targets)}


def real(data_dir: Path, method: str, name: str, seed: int) -> Scores:
    """Both methods get the other sensors and the hour. Rows that read -9999 are left out."""
    table = pd.read_csv(data_dir / "rivers" / f"{name}.csv")
    table = table[table.raw.notna() & (table.raw != -9999)]
    inputs = table.drop(columns=["datetime", "raw", "corrected", "wrong"])
    if method == "cleanlab":
        doubts = {
            f"cleanlab, {folds}": peers.cleanlab(inputs, table.raw.to_numpy(), seed, shuffle)
            for folds, shuffle in (("folds in order", False), ("shuffled folds", True))
        }
    else:
        doubts = {"wbm": RobustRegressor(random_state=seed).fit(inputs, table.raw).probabilities_}
    return {k: float(average_precision_score(table.wrong, doubt)) for k, doubt in doubts.items()}


def report_planted(
    data_dir: Path, cache: Cache, seeds: Sequence[int], names: Sequence[str]
) -> None:
    print("\nWith 5% of the targets moved by 2 to 4 standard deviations.")
    _show(cache, "planted", {"wbm": partial(planted, data_dir)}, names, seeds)


def report_absent(cache: Cache, seeds: Sequence[int]) -> None:
    print("\nSimulated targets without errors.")
    _show(cache, "absent", {"wbm": absent}, data.FAULTLESS, seeds)


def report_rivers(data_dir: Path, cache: Cache, seeds: Sequence[int]) -> None:
    print("\nThe average precision of the ranking, for the real errors of river sensors.")
    methods = {method: partial(real, data_dir, method) for method in ("wbm", "cleanlab")}
    _show(cache, "rivers", methods, RIVERS, seeds)


def _show(
    cache: Cache,
    section: str,
    methods: Mapping[str, Callable[[str, int], Scores]],
    names: Sequence[str],
    seeds: Sequence[int],
) -> None:
    rows = [
        {"data": name} | scores
        for seed in seeds
        for method, measure in methods.items()
        for name in names
        if (scores := cache.get(method, section, name, seed, measure=partial(measure, name, seed)))
    ]
    if rows:
        means = pd.DataFrame(rows).groupby("data").mean()
        means.loc["mean"] = means.mean()
        print(means.round(3).to_markdown(), f"({len(rows)} fits)", sep="\n")
