"""A row that lacks an input is not accused of a target that some value of that input explains."""

from collections.abc import Callable

import numpy as np

from wbm.fitting.mixture import Verdict

DONORS = 48  # values that are tried for each missing input
MOST_ROWS = 10_000  # the nearest suspects; where gaps are commoner, the errors' scale knows them


def excused(
    verdict: Verdict,
    inputs: np.ndarray,
    targets: np.ndarray,
    predict: Callable[[np.ndarray], np.ndarray],
) -> Verdict:
    """No doubt is left of a target within the range of its row's predictions with gaps filled."""
    rows = np.flatnonzero(np.isnan(inputs).any(1) & (verdict.probability.max(1) > 0.01))
    rows = rows[verdict.distance[rows].max(1).argsort()[:MOST_ROWS]]
    if not len(rows):
        return verdict
    own, random = inputs[rows], np.random.default_rng(0)
    donors = inputs[random.integers(len(inputs), size=DONORS)]
    filled = np.where(np.isnan(own), donors[:, None], own)
    possible = predict(filled.reshape(-1, inputs.shape[1])).reshape(DONORS, len(rows), -1)
    low, high = possible.min(0), possible.max(0)
    margin = (high - low) / 10  # the donors miss the most extreme values
    probability = verdict.probability.copy()
    probability[rows] *= (targets[rows] < low - margin) | (targets[rows] > high + margin)
    return verdict._replace(probability=probability)
