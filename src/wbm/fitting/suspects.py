"""The samples whose targets a fitted model does not believe."""

from dataclasses import dataclass
from itertools import cycle, islice
from typing import NamedTuple

import numpy as np
from scipy.special import expit

from wbm.files.splitting import MAX_GROUP, blocks
from wbm.fitting.mixture import LEAST_JUNK, NEAR, ROUNDS, Verdict
from wbm.fitting.settings import THRESHOLD
from wbm.losses.evidence.model import NoiseModel, Options

CALIBRATION_BATCHES = 64
LEAST_WIDTH, JUNK_RANGE = 0.25, 4.0  # of the logarithms of whole samples' errors


class Suspects(NamedTuple):
    """One entry per suspect, the surest first."""

    rows: np.ndarray
    reasons: np.ndarray
    distances: np.ndarray  # from the row's own prediction, in typical errors of like rows
    owners: np.ndarray  # the row that a mis-paired target fits, or -1
    probabilities: np.ndarray  # that the target is wrong


@dataclass(frozen=True)
class Review:
    """Every row, reading or field of a file, with what the model makes of its target."""

    places: np.ndarray  # in the file
    targets: np.ndarray
    prediction: np.ndarray
    verdict: Verdict
    groups: np.ndarray | None = None
    exchangeable: bool = True  # whether a target can be another sample's
    in_stretch: np.ndarray | None = None  # of neighbouring rows that are off together
    by_target: np.ndarray | None = None  # the probability for each of a row's targets

    def suspects(self, threshold: float = THRESHOLD) -> Suspects:
        """With ``groups``, matching tells mis-paired targets from outlying ones.

        Without, any row might own a target, so only one beyond all predictions is surely outlying.
        """
        probability, distance = self.verdict
        rows = np.flatnonzero(probability >= threshold)
        rows = rows[np.lexsort([-distance[rows], -probability[rows].round(3)])]
        reasons, owners = np.full(len(rows), "outlying", object), np.full(len(rows), -1)
        if self.exchangeable and len(rows):
            points, values = self._comparable()
            own = _apart(points, values)
            limit = 2 * NEAR * own[rows] / np.maximum(distance[rows], 1e-9)
            if self.groups is None:
                inside = values[rows].clip(points.min(0), points.max(0))
                reasons[_apart(values[rows], inside) <= limit] = "outlying or mis-paired"
            else:
                found = _owners(points, values, self.groups, rows)[rows]
                fits = (found != rows) & (_apart(points[found], values[rows]) <= limit)
                reasons[fits], owners[fits] = "mis-paired", found[fits]
        if self.in_stretch is not None:
            reasons[self.in_stretch[rows]], owners[self.in_stretch[rows]] = "stretch", -1
        right = probability[rows] < THRESHOLD
        reasons[right], owners[right] = "probably right", -1
        return Suspects(rows, reasons.astype(str), distance[rows], owners, probability[rows])

    def _comparable(self) -> tuple[np.ndarray, np.ndarray]:
        """Flat, with each target in units of its predictions' spread."""
        others = (0, *range(2, self.prediction.ndim))
        scale = self.prediction.std(others, keepdims=True) + 1e-30
        points, values = (
            a.reshape(len(a), -1) for a in (self.prediction / scale, self.targets / scale)
        )
        return points, values


def worst(verdict: Verdict) -> Verdict:
    """For ``(rows, targets)``: a row is as doubtful as the worst of its targets."""
    return Verdict(*(part.max(1) for part in verdict))


def _apart(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    """The mean distance for each sample, over the entries that are known."""
    return np.nanmean(np.abs(first - second).reshape(len(first), -1), 1)


def judge_whole(
    prediction: np.ndarray, targets: np.ndarray, scale: np.ndarray, unseen: np.ndarray
) -> Verdict:
    """For samples of many entries, such as fields: whose mean error is unusually large?

    The ``unseen`` samples did not train, so their errors are larger, and are compared apart.
    """
    sizes = _apart(prediction / scale, targets / scale) + 1e-6
    distance = sizes / np.where(unseen, np.median(sizes[unseen]), np.median(sizes[~unseen]))
    logs = np.log(distance)
    weights, share = 1.0 * (distance < NEAR), 0.05
    # Good sizes are log-normal. Junk lies anywhere from `NEAR` typical errors upwards.
    for _ in range(ROUNDS):
        centre = np.average(logs, weights=weights)
        width = max(np.sqrt(np.average((logs - centre) ** 2, weights=weights)), LEAST_WIDTH)
        good = np.exp(-(((logs - centre) / width) ** 2) / 2) / (width * np.sqrt(2 * np.pi))
        junk = share * expit(8 * (logs - centre - np.log(NEAR))) / JUNK_RANGE * (logs > centre)
        probability = junk / (junk + (1 - share) * good + 1e-300)
        weights, share = 1 - probability, np.clip(probability.mean(), LEAST_JUNK, 0.5)
    return Verdict(probability, distance / np.exp(centre))


def _owners(
    points: np.ndarray, values: np.ndarray, groups: np.ndarray, wanted: np.ndarray
) -> np.ndarray:
    """By the loss's own matching, in the groups of the ``wanted`` rows."""
    block = blocks(groups, MAX_GROUP)
    members = np.split(block.argsort(kind="stable"), np.bincount(block).cumsum()[:-1])
    noise = NoiseModel()

    def owner(rows: np.ndarray, learn: bool) -> np.ndarray:
        return noise.read(points[rows], values[rows], learn, Options(exchanged=True)).owner

    order = [i for i in np.random.default_rng(0).permutation(len(members)) if len(members[i]) > 1]
    for index in islice(cycle(order), CALIBRATION_BATCHES):
        owner(members[index], learn=True)
    owners = np.arange(len(points))
    for rows in (members[index] for index in np.unique(block[wanted])):
        owners[rows] = rows[owner(rows, learn=False)]
    return owners
