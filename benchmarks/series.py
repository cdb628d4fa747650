"""Measure the forecaster, and print the tables of docs/series.md.

Each case runs ``wbm fit``'s pipeline on the first 70% of a file, and forecasts the rest from every
step. Measurements are kept, so a run that was stopped goes on where it was.
"""

import argparse
import os
import tempfile
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
import torch

from benchmarks import measure
from benchmarks.tables.cache import Cache, Scores
from wbm.files.options import Notation, Roles
from wbm.files.splitting import thinned
from wbm.fitting.fit import fit
from wbm.fitting.series.baselines import LAST, RIDGE, SEASONAL
from wbm.fitting.series.kind import KIND
from wbm.fitting.settings import Settings

FITTED, SPIKED, MOST_WINDOWS = 0.7, 0.1, 6000
BASELINES, HORIZONS, SPIKES = (LAST, SEASONAL, RIDGE), (1, 24, 96), ("large", "cauchy")
HOURS = (10**3, 10**4, 10**5, 10**6)
GENERATED = {"monthly": 12, "daily": 14, "walk": 7, "counts": 7, "shops": 7}  # and their horizons


def real(folder: Path, name: str) -> pd.DataFrame:
    if name == "ETTh1":
        return pd.read_csv(folder / "ett/ETTh1.csv").rename(columns={"date": "time", "OT": "y"})
    table = pd.read_csv(folder / "tables/AirQualityUCI.csv", sep=";", decimal=",")
    table = table.dropna(how="all").dropna(axis=1, how="all").replace(-200, np.nan)
    times = pd.to_datetime(table.pop("Date") + table.pop("Time"), format="%d/%m/%Y%H.%M.%S")
    return table.assign(time=times).rename(columns={"CO(GT)": "y"})


def generated(name: str, rng: np.random.Generator) -> pd.DataFrame:
    count = {"monthly": 120, "shops": 90}.get(name, 730)
    steps, times = np.arange(count), pd.date_range("2015", periods=count, freq="D")
    noise, walk = rng.normal(size=count), rng.normal(size=count).cumsum()
    week = np.resize(rng.normal(size=7), count)
    if name == "shops":  # of sizes from 1 to 1,000
        sizes = 10 ** rng.uniform(0, 3, 50)
        levels = np.exp(0.03 * rng.normal(size=(count, 50)).cumsum(0) + 0.3 * week[:, None])
        table = pd.DataFrame(rng.poisson(sizes * levels), pd.Index(times, name="time"))
        return table.melt(var_name="shop", value_name="y", ignore_index=False).reset_index()
    if name == "monthly":
        times, year = pd.date_range("2015", periods=count, freq="MS"), rng.normal(size=12)
        values = 100 * np.exp(
            0.008 * steps + 0.1 * np.resize(year, count) + 0.01 * walk + 0.03 * noise
        )
    elif name == "counts":
        values = rng.poisson(np.exp(0.5 + 0.5 * week + 0.02 * walk))
    else:
        values = walk + (name == "daily") * (0.05 * steps + 3 * week + 2 * noise)
    return pd.DataFrame({"time": times, "y": values})


def with_spikes(table: pd.DataFrame, kind: str, rng: np.random.Generator) -> pd.DataFrame:
    """In standard deviations: from 3 to 8 on either side, or Cauchy's with a scale of 1."""
    count = len(table)
    large = rng.choice([-1, 1], count) * rng.uniform(3, 8, count)
    sizes = large if kind == "large" else rng.standard_cauchy(count)
    return table.assign(y=table.y + (rng.random(count) < SPIKED) * table.y.std() * sizes)


def backtest(clean: pd.DataFrame, horizon: int, spikes: str, seed: int) -> Scores:
    """The MAEs are against the clean readings, whatever the model reads."""
    table = with_spikes(clean, spikes, np.random.default_rng(seed)) if spikes else clean
    times = pd.to_datetime(table.time)
    cut = times.quantile(FITTED, interpolation="lower")
    roles = Roles(
        targets=("y",), time=("time",), horizon=horizon, series="shop" if "shop" in table else None
    )
    with tempfile.TemporaryDirectory() as folder:
        paths = [Path(folder, f"{name}.parquet") for name in ("early", "whole", "clean")]
        for path, part in zip(paths, (table[times < cut], table, clean), strict=True):
            part.to_parquet(path)
        started = time.process_time()
        model = fit(KIND.read(paths[0], roles, Notation()), Settings(seed=seed)).model
        seconds = time.process_time() - started
        seen, true = (KIND.read_labelled(model, path, Notation()) for path in paths[1:])
    later = np.flatnonzero(seen.places >= (cut - pd.Timestamp(0)) / pd.Timedelta(days=1))
    rows = thinned(later, MOST_WINDOWS)
    windows = seen.inputs[rows]
    targets, forecast = true.targets[rows], KIND.predict(model, windows)
    low, high = model.interval(windows, forecast, 0.9)
    forecasts = {"wbm": forecast} | KIND.baselines(model, windows)
    scores = {name: np.nanmean(np.abs(values - targets)) for name, values in forecasts.items()}
    coverage = ((low <= targets) & (targets <= high)).mean(where=~np.isnan(targets))
    return scores | {"coverage": coverage, "seconds": seconds}


def kept(cache: Cache, *cell: object, measure: Callable[[], Scores]) -> Scores:
    return cache.get("wbm", *cell, measure=measure) or {}


def over_best(scores: Scores) -> float:
    return scores["wbm"] / min(scores[name] for name in BASELINES)


def report_real(cache: Cache, folder: Path, seed: int) -> None:
    rows, ratios = [], []
    for name, horizon in ((name, h) for name in ("ETTh1", "Air quality") for h in HORIZONS):
        clean, *spiked = (
            kept(
                cache,
                name,
                horizon,
                spikes,
                seed,
                measure=partial(backtest, real(folder, name), horizon, spikes, seed),
            )
            for spikes in ("", *SPIKES)
        )
        ratios.append(over_best(clean))
        rows.append(
            [name, horizon, *(f"{clean[method]:.3f}" for method in ("wbm", *BASELINES))]
            + [f"{ratio:.3f}" for ratio in (ratios[-1], *(s["wbm"] / clean["wbm"] for s in spiked))]
            + [f"{clean['coverage']:.0%}"]
        )
    header = ["", "Steps", "Ours", *map(str.capitalize, BASELINES), "Over the best"]
    print(measure.table([*header, "Large spikes", "Cauchy spikes", "Coverage"], rows))
    print(f"\nOver the best baseline, on average: {np.mean(ratios):.3f}")


def report_generated(cache: Cache, seed: int) -> None:
    rows = []
    for name, horizon in GENERATED.items():
        found = [
            kept(
                cache,
                name,
                own,
                measure=partial(
                    backtest, generated(name, np.random.default_rng(own)), horizon, "", own
                ),
            )
            for own in range(seed, seed + 5)
        ]
        ratios, coverage = list(map(over_best, found)), [each["coverage"] for each in found]
        span = f"{np.mean(coverage):.0%} ({min(coverage):.0%} to {max(coverage):.0%})"
        rows.append([name, horizon, f"{np.mean(ratios):.2f} ({max(ratios):.2f})", span])
    print(measure.table(["", "Steps", "Over the best (worst)", "Coverage"], rows))


def _fit_hours(count: int, path: Path) -> Callable[[], object]:
    hours = np.arange(count)
    values = np.sin(hours * np.pi / 12) + 0.2 * np.random.default_rng(0).normal(size=count)
    times = pd.date_range("1900", periods=count, freq="h")
    pd.DataFrame({"time": times, "y": values.round(3)}).to_csv(path, index=False)
    roles = Roles(targets=("y",), time=("time",), horizon=24)
    return lambda: fit(KIND.read(path, roles, Notation()), Settings())


def report_speed(cache: Cache) -> None:
    def cost(count: int) -> Scores:
        with tempfile.TemporaryDirectory() as folder:
            seconds, peak = measure.cost(partial(_fit_hours, count, Path(folder, "hours.csv")))
        return {"seconds": seconds, "peak": peak}

    costs = {n: kept(cache, "speed", n, measure=partial(cost, n)) for n in HOURS}
    rows = [(f"{n:,}", f"{c['seconds']:.0f} s", f"{c['peak']:,.0f} MiB") for n, c in costs.items()]
    print(measure.table(["Hours", "CPU time", "Peak memory"], rows))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    add = parser.add_argument
    add("section", choices=("real", "generated", "speed"))
    add("--seed", type=int, default=0)
    add("--data-dir", type=Path, default=os.environ.get("WBM_DATA_DIR", "data"))
    add("--cache", type=Path, default=Path("cache/series"), help="delete it to measure anew")
    options = parser.parse_args()
    torch.set_num_threads(1)
    cache = Cache(options.cache, ["wbm"])
    if options.section == "real":
        report_real(cache, options.data_dir, options.seed)
    elif options.section == "generated":
        report_generated(cache, options.seed)
    else:
        report_speed(cache)


if __name__ == "__main__":
    main()
