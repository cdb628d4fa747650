"""Medians over seeds, with intervals that assume nothing about the distribution.

A score is positive, lower is better, and a diverged run scores infinity. Only the order of the
seeds' values enters an interval, so no spike, however large, weighs more than one seed.
"""

import math
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from wbm.errors import require

WANTED_CONFIDENCE = 0.9


@dataclass(frozen=True)
class Estimate:
    median: float
    low: float
    high: float
    confidence: float  # the exact chance that [low, high] holds the median over all seeds
    count: int


def coverage(count: int, trimmed: int) -> float:
    """The chance that the true median lies within ``count`` draws, less ``trimmed`` at each end.

    It lies outside when at most ``trimmed`` draws fall on one side of it: the sign test.
    """
    return 1 - 2 * sum(math.comb(count, k) for k in range(trimmed + 1)) / 2**count


def median_interval(values: ArrayLike) -> Estimate:
    """The narrowest pair of order statistics that reaches 90%, or else the whole range.

    Fewer than 5 values cannot reach it, and ``confidence`` says what they do reach. NaN stands
    for a value that could be anything: it widens both ends, and counts as 1 in the median.
    """
    values = np.asarray(values, dtype=float)
    count, unknown = len(values), np.isnan(values)
    require(count > 0, "a median needs at least one value")
    trimmed = 0
    while coverage(count, trimmed + 1) >= WANTED_CONFIDENCE:
        trimmed += 1
    return Estimate(
        median=float(np.median(np.where(unknown, 1, values))),
        low=float(np.sort(np.where(unknown, 0, values))[trimmed]),
        high=float(np.sort(np.where(unknown, np.inf, values))[-1 - trimmed]),
        confidence=coverage(count, trimmed),
        count=count,
    )


def summary(values: ArrayLike) -> Estimate | None:
    """The median over seeds, unless one is missing."""
    values = np.asarray(values, dtype=float)
    return median_interval(values) if len(values) and not np.isnan(values).any() else None


def paired_ratio(scores: ArrayLike, references: ArrayLike) -> Estimate:
    """The median over seeds of score / reference, from arrays (seeds,) or (conditions, seeds).

    Conditions share seeds, so they are no further evidence: each seed gives one geometric mean.
    A run that diverged loses to any that did not. Where both did, the ratio is unknown.
    """
    scores, references = np.atleast_2d(scores), np.atleast_2d(references)
    require(scores.shape == references.shape, "paired scores need the same conditions and seeds")
    with np.errstate(divide="ignore", invalid="ignore"):
        return median_interval(np.prod(scores / references, axis=0) ** (1 / len(scores)))
