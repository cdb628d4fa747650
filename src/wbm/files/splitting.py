"""Which samples train, which stop the training, and which are held out."""

import numpy as np
import pandas as pd

from wbm.errors import require
from wbm.files.samples import Samples, SeriesLayout

MAX_GROUP = 128  # matching is cubic in the batch, and a group stays within one
VALIDATION = 0.15
HELD_OUT_FUTURE = 0.3  # the end of a series, which the folds share out


def blocks(groups: np.ndarray, most: int) -> np.ndarray:
    """Number the groups from 0, cutting those of more than ``most`` evenly, in file order."""
    _, group, sizes = np.unique(groups, return_inverse=True, return_counts=True)
    rank = np.empty(len(group), dtype=np.int64)
    rank[group.argsort(kind="stable")] = np.arange(len(group)) - np.repeat(
        sizes.cumsum() - sizes, sizes
    )
    pieces = -(-sizes // most)
    return (pieces.cumsum() - pieces)[group] + rank * pieces[group] // sizes[group]


def batch_groups(samples: Samples) -> np.ndarray | None:
    """The groups, cut to what a batch can match, and so that every split can have some."""
    if samples.groups is None:
        return None
    return blocks(samples.groups, min(MAX_GROUP, max(2, len(samples) // 20)))


def split(
    samples: Samples, seed: int, fold: int = 0, folds: int = 0
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The indices of the training, validation and held-out samples. No folds: none is held out.

    At one seed the held-out folds are disjoint. A group stays on one side. A series is split in
    time order, and no time step is a target on two sides.
    """
    if isinstance(samples.layout, SeriesLayout):
        return _in_time_order(samples.places, samples.layout.horizon, fold, folds)
    groups = batch_groups(samples)
    unit = np.arange(len(samples)) if groups is None else groups
    count = unit.max() + 1
    require(folds <= count / 2, f"Too few samples or groups for {folds} seeds: {count}")
    position = np.random.default_rng(seed).permutation(count)[unit]
    parts = max(folds, 5)  # with fewer folds, each is still a fifth, and leaves enough to train on
    start, end = (count * fold // parts, count * (fold + 1) // parts) if folds else (0, 0)
    position, held = (position - start) % count, end - start
    stop = held + max(1, round(VALIDATION * (count - held)))
    train, validation = position >= stop, (position >= held) & (position < stop)
    return np.flatnonzero(train), np.flatnonzero(validation), np.flatnonzero(position < held)


def _in_time_order(
    starts: np.ndarray, horizon: int, fold: int, folds: int
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    def before(index: int) -> int:
        """How many windows end before the targets of this one start."""
        return int(np.searchsorted(starts, starts[index] - horizon, side="right"))

    held, end = np.arange(0), len(starts)
    if folds:
        held = np.array_split(np.arange(round(end * (1 - HELD_OUT_FUTURE)), end), folds)[fold]
        require(len(held) > 0, f"Too few windows for {folds} seeds: {len(starts)}")
        end = before(held[0])
    validation = np.arange(int(end * (1 - VALIDATION)), end)
    require(
        len(validation) > 0 and before(validation[0]) >= 8,
        f"Too few rows: {len(starts)} windows with a horizon of {horizon} cannot be split in time "
        "order without overlap. Use a shorter --horizon or --look-back",
    )
    return np.arange(before(validation[0])), validation, held


def copies(inputs: np.ndarray, targets: np.ndarray) -> np.ndarray:
    """A number for each row of a table, which it shares with its exact copies.

    Where a table's columns have few values, rows are equal by chance, and none counts as a copy.
    """
    of_inputs = pd.util.hash_pandas_object(pd.DataFrame(inputs), index=False)
    of_rows = pd.util.hash_pandas_object(pd.DataFrame(targets).assign(x=of_inputs), index=False)
    distinct, numbers = np.unique(of_rows, return_inverse=True)
    by_chance = of_inputs.nunique() < 0.9 * len(distinct) or 5 * len(distinct) < len(inputs)
    return np.arange(len(inputs)) if by_chance else numbers


def deal(samples: Samples, folds: int, seed: int) -> np.ndarray:
    """The fold of each row of a table. Copies share one, since each would give the others away."""
    unit = copies(samples.inputs, samples.targets)
    return np.random.default_rng(seed).permutation(unit.max() + 1)[unit] % folds


def thinned(rows: np.ndarray, most: int) -> np.ndarray:
    """At most so many of the rows, in their order. At random, so that they follow no cycle."""
    if len(rows) <= most:
        return rows
    return rows[np.sort(np.random.default_rng(0).choice(len(rows), most, replace=False))]
