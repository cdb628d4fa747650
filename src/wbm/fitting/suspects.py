"""The samples whose targets a fitted model does not believe."""

import math
from itertools import cycle, islice
from typing import NamedTuple

import numpy as np

from wbm.files.series import Series, windows
from wbm.files.splitting import MAX_GROUP, blocks
from wbm.fitting.model import Model
from wbm.losses.evidence.model import NoiseModel

CALIBRATION_BATCHES = 64


class Suspects(NamedTuple):
    """One entry per suspect, the farthest first."""

    rows: np.ndarray
    reasons: np.ndarray
    distances: np.ndarray  # from the row's own prediction, in typical distances
    owners: np.ndarray  # the row that a mis-paired target fits, or -1


def find_suspects(
    prediction: np.ndarray, targets: np.ndarray, scale: np.ndarray, groups: np.ndarray | None
) -> Suspects:
    """With ``groups``, matching tells mis-paired targets from outlying ones.

    Without, any row might own a target, so only one beyond all predictions is surely outlying.
    """
    points, values = ((array / scale).reshape(len(array), -1) for array in (prediction, targets))
    own = np.abs(points - values).mean(1)
    owners = np.arange(len(own)) if groups is None else _owners(points, values, groups)
    matched = np.abs(points[owners] - values).mean(1)
    typical = max(float(np.median(matched)), 1e-3)
    # For one Gaussian target that is 4 standard deviations. A mean of many errors varies less.
    limit = (3 + 3 / math.sqrt(points.shape[1])) * typical
    rows = np.flatnonzero(own > limit)
    rows = rows[np.argsort(-own[rows], kind="stable")]
    repaired = matched[rows] <= limit
    if groups is None:
        beyond = np.abs(values[rows] - values[rows].clip(points.min(0), points.max(0))).mean(1)
        reasons = np.where(beyond > limit, "outlying", "outlying or mis-paired")
    else:
        reasons = np.where(repaired, "mis-paired", "outlying")
    return Suspects(rows, reasons, own[rows] / typical, np.where(repaired, owners[rows], -1))


def one_step_ahead(model: Model, series: Series) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The forecast, the reading and the line of each complete row that has a look-back."""
    look_back = series.layout.look_back
    past = windows(series.history()[:-1], look_back)
    starts = range(0, len(past), 4096)
    forecast = np.concatenate([model.predict(past[i : i + 4096])[:, 0].copy() for i in starts])
    readings = series.values[look_back:, : len(series.layout.targets)]
    read = ~np.isnan(readings).any(1)
    return forecast[read], readings[read], series.lines[look_back:][read]


def _owners(points: np.ndarray, values: np.ndarray, groups: np.ndarray) -> np.ndarray:
    block = blocks(groups, MAX_GROUP)
    members = np.split(block.argsort(kind="stable"), np.bincount(block).cumsum()[:-1])
    members = [rows for rows in members if len(rows) > 1]
    noise = NoiseModel()

    def owner(rows: np.ndarray, learn: bool) -> np.ndarray:
        return noise.read(points[rows], values[rows], learn, exchanged=True).owner

    order = np.random.default_rng(0).permutation(len(members))
    for index in islice(cycle(order), CALIBRATION_BATCHES):
        owner(members[index], learn=True)
    owners = np.arange(len(points))
    for rows in members:
        owners[rows] = rows[owner(rows, learn=False)]
    return owners
