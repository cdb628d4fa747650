"""Test errors beside the peers', and the coverage of intervals."""

import time
from collections.abc import Sequence
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
from scipy.stats import gmean

from benchmarks.tables import data, peers
from benchmarks.tables.cache import Cache, Scores
from wbm import RobustRegressor

METHODS = ("wbm", *peers.REGRESSORS)


def measure(data_dir: Path, method: str, name: str, noise: str, seed: int) -> Scores:
    task, started, scores = data.task(data_dir, name, noise, seed), time.process_time(), {}
    truth = task.test_targets
    if method == "wbm":
        model = RobustRegressor(random_state=seed).fit(task.inputs, task.targets)
        prediction = model.predict(task.test_inputs)
        low, high = model.predict_interval(task.test_inputs, 0.9)
        scores["coverage"] = float(np.mean((low <= truth) & (truth <= high)))
    else:
        prediction = peers.REGRESSORS[method](task, seed)
    error = float(np.abs(prediction - truth).mean())
    return scores | {"mae": error, "seconds": round(time.process_time() - started, 1)}


def report(
    data_dir: Path, cache: Cache, seeds: Sequence[int], tables: Sequence[str], noises: Sequence[str]
) -> None:
    rows = [
        {"method": method, "table": name, "noise": noise, "seed": seed} | scores
        for seed in seeds
        for method in METHODS
        for noise in noises
        for name in tables
        if (
            scores := cache.get(
                method,
                name,
                noise,
                seed,
                measure=partial(measure, data_dir, method, name, noise, seed),
            )
        )
    ]
    cells = pd.DataFrame(rows)
    if not {"wbm", "catboost"} <= set(cells.get("method", ())):
        print("The tables of errors need both wbm and catboost.")
        return
    keys = ["table", "noise", "seed"]
    reference = cells[cells.method == "catboost"].set_index(keys).mae.rename("reference")
    cells = cells.join(reference, keys, how="inner")
    means = cells.groupby(["method", "noise", "table"])[["mae", "reference"]].mean()
    ratios = (means.mae / means.reference).unstack().drop("catboost")
    main = ratios.drop(columns=list(data.FURTHER), errors="ignore")
    summary = {"cells": cells.groupby(["method", "noise"]).size()}
    if not main.empty:
        untuned = main.reindex(columns=data.UNTUNED)
        means = {"mean": main.apply(gmean, axis=1), "untuned": untuned.apply(gmean, axis=1)}
        summary |= means | {"worst": main.max(axis=1)}
    print("\nTest MAE over CatBoost's. The means are geometric.")
    print(ratios.assign(**summary).round(2).reset_index().to_markdown(index=False))
    coverage = cells[cells.method == "wbm"].pivot_table("coverage", "noise", "table")
    print("\nClean test targets within the 90% interval, in percent.")
    print((100 * coverage).round(1).to_markdown())
    print("\nCPU seconds to fit and predict.")
    print(cells.groupby("method").seconds.agg(["mean", "max"]).round(1).to_markdown())
