"""The tables, their splits and what is done to their targets."""

from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd
import torch

from wbm.noise import Cauchy, Mispair, Shift
from wbm.seeding import stream

TUNED = ("bike", "california", "concrete", "cpu_act")  # at seeds from 100
UNTUNED = ("airfoil", "diamonds", "kin8nm", "pol")
FURTHER = ("wine", "air quality")  # neither tuned on, nor in the means
MOST_TRAINING, MOST_TEST = 4000, 10_000
NOISES = {  # of targets with a standard deviation of 1
    "clean": None,
    "cauchy": Cauchy(sigma=0.5, fraction=0.3),
    "swapped": Mispair(fraction=0.3),
    "shifted": Shift(sigma=1.0, fraction=0.3),
}


class Task(NamedTuple):
    inputs: pd.DataFrame
    targets: np.ndarray
    test_inputs: pd.DataFrame
    test_targets: np.ndarray  # always clean


def read(data_dir: Path, name: str) -> pd.DataFrame:
    """The target is the last column."""
    folder = data_dir / "tables"
    if name == "wine":
        return pd.read_csv(folder / "winequality-white.csv", sep=";")
    if name != "air quality":
        return pd.read_csv(folder / "benchmark" / f"{name}.csv")
    table = pd.read_csv(folder / "AirQualityUCI.csv", sep=";", decimal=",", na_values=[-200])
    table = table.dropna(subset="CO(GT)").dropna(axis=1, how="all").drop(columns="Date")
    return table.assign(Time=table["Time"].str[:2].astype(int), CO=table.pop("CO(GT)")).drop(
        columns="CO(GT)", errors="ignore"
    )


def task(data_dir: Path, name: str, noise: str, seed: int) -> Task:
    table = read(data_dir, name).drop_duplicates()
    table = table.iloc[np.random.default_rng(seed).permutation(len(table))]
    count = min(MOST_TRAINING, int(0.8 * len(table)))
    train, test = table[:count], table[count : count + MOST_TEST]
    targets = np.array(train.iloc[:, -1], float)
    if corrupt := NOISES[noise]:
        before = torch.from_numpy(targets / targets.std())
        after = corrupt(before, stream(seed, name, noise))
        noisy = (after.numpy() * targets.std()).round(8)
        targets = np.where(after == before, targets, noisy)
    return Task(train.iloc[:, :-1], targets, test.iloc[:, :-1], np.array(test.iloc[:, -1], float))


def moved(targets: np.ndarray, seed: int) -> tuple[np.ndarray, np.ndarray]:
    """With 5% moved up or down by 2 to 4 standard deviations, and which those are."""
    rng = np.random.default_rng([seed, 1])
    wrong = rng.permutation(len(targets)) < 0.05 * len(targets)
    moves = rng.choice([-1, 1], len(targets)) * rng.uniform(2, 4, len(targets)) * targets.std()
    return targets + wrong * moves, wrong


def faultless(name: str, seed: int, count: int = 2000) -> tuple[np.ndarray, np.ndarray]:
    """Simulated targets that are hard, but right."""
    rng = np.random.default_rng(seed)
    x, normal = rng.uniform(-1, 1, (count, 5)), rng.normal(size=count)
    signal = np.sin(2 * x[:, 0]) + x[:, 1] * x[:, 2]
    present = rng.random(count) < 1 / (1 + np.exp(1 - 2 * x[:, 3]))
    return x, {
        "log-normal": np.exp(signal + 0.7 * normal),
        "additive skew": signal + 0.3 * rng.exponential(size=count),
        "zero-inflated": present * np.exp(signal + 0.4 * normal),
        "counts": rng.poisson(np.exp(signal)).astype(float),
        "peaky": signal + 6 * np.exp(-((x[:, 3] / 0.04) ** 2)) + 0.1 * normal,
        "uneven noise": signal + 0.2 * np.exp(2 * x[:, 4]) * normal,
    }[name]


FAULTLESS = ("log-normal", "additive skew", "zero-inflated", "counts", "peaky", "uneven noise")
