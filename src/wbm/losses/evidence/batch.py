"""A batch as the model of the noise sees it, and the two ways to measure its residuals."""

import math
from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np

TINY, HUGE = 1e-30, 1e100  # the squares of larger numbers would overflow
LOW = 0.25  # a quantile that is good while up to three quarters of the targets are not


@dataclass
class Batch:
    """Three arrays of shape ``(samples, entries)``. A target is 0 where it is not ``known``."""

    predictions: np.ndarray
    targets: np.ndarray
    known: np.ndarray

    @classmethod
    def of(cls, predictions: np.ndarray, targets: np.ndarray) -> tuple[Self, np.ndarray]:
        """The rows that have a finite prediction and some finite target, and their numbers."""
        known = np.abs(targets) < HUGE
        rows = np.flatnonzero(known.any(1) & (np.abs(predictions) < HUGE).all(1))
        return cls(predictions[rows], np.where(known, targets, 0)[rows], known[rows]), rows

    @cached_property
    def counts(self) -> np.ndarray:
        """Of each target's known entries."""
        return self.known.sum(1)

    def distances(self, samples: np.ndarray) -> np.ndarray:
        """The mean absolute difference of each target (row) from each of these predictions."""
        from scipy.spatial.distance import cdist  # slow to import, and most losses skip it

        predictions = self.predictions[samples]
        sums = cdist(self.targets, predictions, "cityblock")
        if not self.known.all():
            sums = (sums - ~self.known @ np.abs(predictions).T).clip(min=0)
        return sums / self.counts[:, None]

    @cached_property
    def names(self) -> np.ndarray:
        """A number for each target, which differs between different ones."""
        return (self.targets * np.sqrt(np.arange(2, self.targets.shape[1] + 2))).sum(1)

    def residuals(self, samples: np.ndarray) -> np.ndarray:
        """Absolute, of target ``j`` from the prediction ``samples[..., j]``."""
        return np.abs(self.predictions[samples] - self.targets) * self.known

    def sizes(self, residuals: np.ndarray) -> np.ndarray:
        """The squared mean root, in which one spike does not outweigh many good entries."""
        return (np.sqrt(residuals).sum(-1) / self.counts) ** 2 + TINY

    def some_entry(self, turn: int) -> np.ndarray:
        """A known entry of each target. Over the turns, all are visited evenly."""
        place = (turn + np.arange(len(self.counts))) * (math.sqrt(5) - 1) / 2 % 1 * self.counts
        if self.known.all():
            return place.astype(int)
        return (self.known.cumsum(1) > place[:, None]).argmax(1)


def quantile(values: np.ndarray, share: float) -> float:
    """Without interpolation, and several times quicker than NumPy's on small arrays."""
    place = int(share * values.size)
    return float(np.partition(values, place, axis=None)[place])


def ramp(value: float, none: float, full: float) -> float:
    """From 0 at ``none`` to 1 at ``full``, and constant beyond them."""
    return min(1.0, max(0.0, (value - none) / (full - none)))


def spread_rows(rows: int, most: int, turn: int) -> np.ndarray:
    """At most so many rows, others at each ``turn``, so that no place in a batch counts more."""
    if rows <= most:
        return np.arange(rows)
    return np.random.default_rng(turn).choice(rows, most, replace=False)


def closeness(sizes: np.ndarray, stranger_sizes: np.ndarray) -> float:
    """The low residuals over those of random pairs: 1 until the model has learned something."""
    return quantile(sizes, LOW) / quantile(stranger_sizes, LOW)
