"""The figures of docs/own-data.md: the quality of compare's pick, real files, and speed."""

import argparse
import os
import subprocess
import sys
import tempfile
import time
from dataclasses import replace
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.csv
import torch
from sklearn.datasets import make_friedman1
from sklearn.ensemble import HistGradientBoostingRegressor
from sklearn.linear_model import HuberRegressor

from wbm.files.features import TableFeatures, incomplete_columns
from wbm.files.options import Notation, Roles
from wbm.files.samples import Samples, TableLayout
from wbm.files.scaling import scalings
from wbm.files.series import read_series
from wbm.files.splitting import split
from wbm.files.table import read_table
from wbm.fitting.compare import TRIVIAL, compare
from wbm.fitting.fit import fit_model
from wbm.fitting.settings import LOSSES, Settings
from wbm.noise import Cauchy, Mispair
from wbm.seeding import stream

# Targets, Gaussian noise, the share hit by Cauchy noise, the share mis-paired, and the group size.
# Without a group size, targets are mis-paired across the whole table.
TRIALS = [
    (1, 0.0, 0.3, 0.3, 16),
    (1, 0.0, 0.3, 0.3, None),
    (1, 0.3, 0.1, 0.6, 16),
    (1, 0.3, 0.3, 0.1, None),
    (1, 0.6, 0.1, 0.2, 32),
    (3, 0.0, 0.3, 0.3, 16),
    (3, 0.0, 0.3, 0.3, None),
    (3, 0.3, 0.1, 0.75, 32),
    (3, 0.3, 0.3, 0.5, None),
    (3, 0.6, 0.05, 0.1, 32),
]
ROWS, TEST_ROWS, SIGMA = 1600, 5000, 0.5


def friedman(count: int, targets: int, seed: int) -> tuple[np.ndarray, np.ndarray]:
    """Friedman's first problem, standardized. Each further target reads shifted columns."""
    x = np.random.default_rng(seed).random((count, 10))
    a, b, c, d, e = (x[:, column : column + targets] for column in range(5))
    y = 10 * np.sin(np.pi * a * b) + 20 * (c - 0.5) ** 2 + 10 * d + 5 * e
    return x, (y - y.mean(0)) / y.std(0)


def measure_pick(_: argparse.Namespace) -> None:
    print("trial: clean test MAE of each loss, in compare's order; the pick's excess over the best")
    excesses = []
    for seed, (targets, gaussian, spiked, mispaired, size) in enumerate(TRIALS):
        x, y = friedman(ROWS + TEST_ROWS, targets, seed)
        groups = torch.arange(ROWS) // size if size else None
        generator = stream(seed, "noise")
        noisy = torch.from_numpy(y[:ROWS]) + gaussian * torch.randn(
            ROWS, targets, generator=generator
        )
        noisy = Cauchy(sigma=SIGMA, fraction=spiked)(noisy, generator)
        noisy = Mispair(fraction=mispaired)(noisy, generator, groups)
        layout = TableLayout(inputs=tuple("abcdefghij"), targets=tuple("xyz"[:targets]))
        codes = None if groups is None else groups.numpy()
        samples = Samples(layout, x[:ROWS], noisy.numpy(), np.arange(ROWS), codes)
        result = compare(samples, list(LOSSES), 5, Settings(seed=seed))
        clean = {
            name: np.mean([mae(m.predict(x[ROWS:]), y[ROWS:]) for m in result.models[name]])
            for name in result.errors
            if name != TRIVIAL
        }
        # The second figure shows that the ranking does more than always name one strong loss.
        others = [error for name, error in clean.items() if name != "robust_wbm"]
        excesses.append([errors[0] / min(errors) - 1 for errors in (list(clean.values()), others)])
        shown = ", ".join(f"{name} {error:.3f}" for name, error in clean.items())
        print(
            f"{TRIALS[seed]}: {shown}; {excesses[-1][0]:.1%}; "
            f"estimated share {result.mispaired_share:.2f}; clear: {not result.ties}",
            flush=True,
        )
    within = (np.array(excesses) <= 0.1).sum(0)
    print(f"Within 10% of the best: {within[0]} of {len(TRIALS)}; without robust_wbm: {within[1]}")


def measure_real(options: argparse.Namespace) -> None:
    air, marker = options.folder / "AirQualityUCI.csv", Notation(missing=("-200",))
    wine = options.folder / "winequality-white.csv"
    forecast = Roles(targets=("CO(GT)",), time=("Date",), horizon=24)
    for name, samples in {
        "air quality": read_table(air, Roles(targets=("CO(GT)",)), marker),
        "wine": read_table(wine, Roles(targets=("quality",)), Notation()),
        "air quality, 24 hours ahead": read_series(air, forecast, marker).samples(),
    }.items():
        print(f"{name}: test MAE with clean and with noisy training targets, mean of 3 seeds")
        runs = [[score_all(samples, seed, noisy) for seed in range(3)] for noisy in (False, True)]
        for method in runs[0][0]:
            clean, noisy = (np.mean([run[method] for run in side]) for side in runs)
            print(f"  {method:18} {clean:.3f}  {noisy:.3f}  {noisy / clean - 1:+.1%}", flush=True)


def score_all(samples: Samples, seed: int, noisy: bool) -> dict[str, float]:
    train, validation, held = split(samples, seed, folds=1)
    seen, test = np.concatenate([train, validation]), samples[held]
    if noisy:
        targets = samples.targets.copy()
        noise = Cauchy(sigma=SIGMA * targets[seen].std(), fraction=0.3)
        targets[seen] = noise(torch.from_numpy(targets[seen]), stream(seed, "noise")).numpy()
        samples = replace(samples, targets=targets)
    known = samples[seen]
    model = fit_model(samples, train, validation, Settings(seed=seed))
    predictions = {"default": model.predict(test.inputs), "median": np.median(known.targets, 0)}
    if isinstance(samples.layout, TableLayout):
        scaling = scalings(known)[0]
        expand = TableFeatures(samples.layout, incomplete_columns(known.inputs))
        x, x_test = (
            expand(torch.from_numpy(scaling.apply(s.inputs))).numpy() for s in (known, test)
        )
        boosting = HistGradientBoostingRegressor(
            loss="absolute_error", max_iter=500, early_stopping=True, random_state=seed
        )
        for name, baseline in {
            "HuberRegressor": HuberRegressor(max_iter=1000),
            "gradient boosting": boosting,
        }.items():
            predictions[name] = baseline.fit(x, known.targets[:, 0]).predict(x_test)[:, None]
    return {name: mae(prediction, test.targets) for name, prediction in predictions.items()}


def mae(prediction: np.ndarray, target: np.ndarray) -> float:
    return float(np.abs(prediction - target).mean())


def measure_speed(_: argparse.Namespace) -> None:
    for command, rows in (("compare", 10_000), ("fit", 10_000), ("fit", 10**5), ("fit", 10**6)):
        with tempfile.TemporaryDirectory() as folder:
            x, y = make_friedman1(rows, 19, noise=1.0, random_state=0)
            columns = {f"x{index}": column.round(6) for index, column in enumerate(x.T)}
            pyarrow.csv.write_csv(pa.table(columns | {"y": y.round(6)}), f"{folder}/table.csv")
            del x, y, columns  # a child's peak memory starts from what its parent holds
            arguments = [command, "table.csv", "--target", "y"]
            arguments += ["--out", "model"] * (command == "fit")
            started = time.perf_counter()
            program = [sys.executable, "-c", "from wbm.cli.main import main; main()", *arguments]
            child = subprocess.Popen(program, cwd=folder, stdout=subprocess.DEVNULL)
            _pid, status, usage = os.wait4(child.pid, 0)
        if status:
            sys.exit(f"wbm {command} failed")
        print(
            f"{command} on {rows:,} rows of 20 columns: {time.perf_counter() - started:.0f} s, "
            f"{usage.ru_utime + usage.ru_stime:.0f} CPU s, {usage.ru_maxrss * 1024 / 1e9:.2f} GB",
            flush=True,
        )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    sections = parser.add_subparsers(required=True)
    sections.add_parser("pick").set_defaults(measure=measure_pick)
    sections.add_parser("speed", help="needs Linux").set_defaults(measure=measure_speed)
    real = sections.add_parser("real")
    real.add_argument("folder", type=Path, help="holds AirQualityUCI.csv, winequality-white.csv")
    real.set_defaults(measure=measure_real)
    options = parser.parse_args()
    torch.set_num_threads(1)
    options.measure(options)


if __name__ == "__main__":
    main()
