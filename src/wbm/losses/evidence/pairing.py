"""Whose is a target? What its distances from the predictions of its batch say."""

import math
from dataclasses import dataclass, field

import numpy as np

from wbm.losses.evidence.batch import TINY, Batch, quantile, spread_rows

# The hypotheses among which the evidence decides.
SHARES = np.array([0, 0.01, 0.03, 0.1, 0.2, 0.3, 0.45, 0.6, 0.75, 0.9, 1])
SHARPNESSES = np.array([0, *(2 ** (half / 2) for half in range(21))])
MARGIN = 1.0  # nats within which two shares explain the pairs equally well
SAMPLED = 32  # one side of a table of distances, which keeps its cost linear in the batch
RIVALS = 128  # the other side, when it learns
MEMORY = 16  # of the evidence, in the batches that add to it
CUTOFF = 3.0


def cost(distances: np.ndarray, width: float) -> np.ndarray:
    """A Student-t kernel: quadratic among plausible owners, and almost flat for a spike."""
    return np.log1p(np.minimum(distances / width, 1e18) ** 2) / 2


def own_odds(own: np.ndarray, costs: np.ndarray, sharpness: np.ndarray | float) -> np.ndarray:
    """How much likelier each target is under its own prediction than under an average one.

    ``costs`` has a row for each target, with its ``own`` cost among them. With an array of
    sharpnesses, the result has a row for each.
    """
    least = costs.min(1)
    factor = -np.asarray(sharpness, np.float32)[..., None]
    excess = (costs - least[:, None]).astype(np.float32)
    # The floor keeps denormal numbers out, which are a hundred times slower.
    weights = np.exp(np.maximum(factor[..., None] * excess, -60))
    return np.exp(factor * (own - least)) / weights.mean(-1)


def log_likelihood(
    costs: np.ndarray, samples: np.ndarray, shares: np.ndarray = SHARES
) -> np.ndarray:
    """By share and sharpness, against random pairs. Row ``j`` is the target of ``samples[j]``."""
    odds = own_odds(costs[np.arange(len(costs)), samples], costs, SHARPNESSES)
    shares = shares[:, None, None]
    return np.log((1 - shares) * odds + shares + 1e-9).sum(2)


def plausible(likelihood: np.ndarray) -> np.ndarray:
    """The rows of the shares that the evidence allows, in rising order."""
    best = likelihood.max(1)
    return np.flatnonzero(best >= best.max() - MARGIN)


@dataclass
class Pairing:
    """The share of targets that say nothing about their own sample, and what a distance says."""

    evidence: np.ndarray = field(default_factory=lambda: np.zeros((len(SHARES), len(SHARPNESSES))))
    typical: float = 0.0  # the running median distance of a target from its owner's prediction

    def estimate(self, exchanged: bool) -> tuple[float, float]:
        """The share and the sharpness. Doubt favours a large share only after an exchange."""
        row = plausible(self.evidence)[-1 if exchanged else 0]
        return float(SHARES[row]), float(SHARPNESSES[self.evidence[row].argmax()])

    def width(self, distances: np.ndarray, cutoff: float) -> float:
        return cutoff * (self.typical or _typical(distances)) + TINY

    def own_chance(self, batch: Batch, own: np.ndarray, step: int, cutoff: float) -> np.ndarray:
        """The probability that each target is its sample's, given its distance ``own`` from it."""
        share, sharpness = self.estimate(exchanged=False)
        rivals, width = spread_rows(len(own), SAMPLED, step), self.width(own, cutoff)
        distances = batch.distances(rivals)
        absent = np.isin(np.arange(len(own)), rivals, invert=True, kind="table")
        distances[absent, 0] = own[absent]
        odds = (1 - share) * own_odds(cost(own, width), cost(distances, width), sharpness)
        return odds / (odds + share + TINY)

    def match(self, batch: Batch, cutoff: float, anchored: bool) -> np.ndarray:
        """The sample that each target goes to, if targets are exchanged."""
        from scipy.optimize import linear_sum_assignment

        samples = np.arange(len(batch.targets))
        share, sharpness = self.estimate(exchanged=True) if anchored else (1, 1)
        if share == 1:  # as WBM does
            spread = batch.predictions - batch.predictions.mean(0)
            return linear_sum_assignment(-batch.targets @ spread.T)[1]
        if share == 0:
            return samples
        distances = batch.distances(samples)
        price = max(sharpness, 1) * cost(distances, self.width(distances.diagonal(), cutoff))
        # The prior odds of staying. The first factor relaxes them where most targets have moved:
        # a model trained on those stays too weak to outweigh the full odds, and never gets better.
        price[samples, samples] -= (1 - share) * math.log1p((1 - share) * len(samples) / share)
        return linear_sum_assignment(price)[1]

    def learn(self, batch: Batch, matched: np.ndarray, step: int, cutoff: float) -> None:
        """``matched`` holds each target's distance from its owner's prediction."""
        if step % 2 == 0:  # twice as often is dearer, and no better
            rows = spread_rows(len(matched), SAMPLED, step // 2)
            others = np.setdiff1d(spread_rows(len(matched), RIVALS, step), rows, assume_unique=True)
            some = Batch(batch.predictions, batch.targets[rows], batch.known[rows])
            costs = cost(
                some.distances(np.concatenate([rows, others])), self.width(matched, cutoff)
            )
            found = log_likelihood(costs, np.arange(len(rows)))
            self.evidence = (1 - 1 / MEMORY) * self.evidence + found
        # Half of a small batch can be spikes, and its median is then one of them.
        seen = _typical(matched)
        self.typical += (min(seen, 2 * self.typical) - self.typical) / 4 if self.typical else seen


def _typical(distances: np.ndarray) -> float:
    positive = distances[distances > 0]
    return quantile(positive, 0.499) if len(positive) else 0.0
