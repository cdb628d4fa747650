"""Which samples train, which stop the training, and which are held out."""

import numpy as np
import pandas as pd

from wbm.errors import require
from wbm.files.samples import Samples

MAX_GROUP = 128  # matching is cubic in the batch, and a group stays within one
MOST_COMPARED = 256  # entries of a sample, about, by which its copies are known
VALIDATION = 0.15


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

    At one seed the held-out folds are disjoint. A group stays on one side, and so do copies:
    they go with the group of the first.
    """
    groups = batch_groups(samples)
    some = np.s_[:, :: max(1, samples.inputs[0].size // MOST_COMPARED) | 1]
    sides = (side.reshape(len(side), -1)[some] for side in (samples.inputs, samples.targets))
    unit = pd.factorize(copies(*sides))[0]
    if groups is not None:
        first = np.unique(unit, return_index=True)[1]
        unit = np.unique(groups[first[unit]], return_inverse=True)[1]
    count = unit.max() + 1
    require(folds <= count / 2, f"Too few samples or groups for {folds} seeds: {count}")
    position = np.random.default_rng(seed).permutation(count)[unit]
    parts = max(folds, 5)  # with fewer folds, each is still a fifth, and leaves enough to train on
    start, end = (count * fold // parts, count * (fold + 1) // parts) if folds else (0, 0)
    position, held = (position - start) % count, end - start
    stop = held + max(1, round(VALIDATION * (count - held)))
    train, validation = position >= stop, (position >= held) & (position < stop)
    return np.flatnonzero(train), np.flatnonzero(validation), np.flatnonzero(position < held)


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
