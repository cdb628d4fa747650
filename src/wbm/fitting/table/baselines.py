"""What a table's model is held against: the median, a linear model and gradient boosting."""

import numpy as np

from wbm.files.encoding import Encoding
from wbm.files.samples import Samples, TableLayout
from wbm.files.splitting import thinned
from wbm.fitting.kind import TRIVIAL

MOST_VALUES = 10**6  # that the linear model is fitted on
MOST_BOOSTED = 100_000  # rows
ROUNDS = 20  # of reweighting
RIDGE = 1e-3
CHUNK = 2**14


def fit(encoding: Encoding, samples: Samples) -> dict[str, np.ndarray]:
    """The linear model minimizes the absolute error, by reweighted least squares."""
    width = _design(encoding, samples.inputs[:1]).shape[1]
    some = samples[thinned(np.arange(len(samples)), max(2000, MOST_VALUES // width))]
    design, columns = _design(encoding, some.inputs), []
    median = np.median(samples.targets, axis=0)
    for offsets in (some.targets - median).T:
        errors, weights = np.abs(offsets), np.zeros(width)
        for _ in range(ROUNDS if errors.any() else 0):
            floor = 0.1 * np.median(errors[errors > 0]) if errors.any() else 1
            weighted = design.T * (floor / np.maximum(errors, floor))
            weights = np.linalg.solve(weighted @ design + RIDGE * np.eye(width), weighted @ offsets)
            errors = np.abs(offsets - design @ weights)
        columns.append(weights)
    return {"median": median, "linear": np.column_stack(columns)}


def predict(
    fitted: dict[str, np.ndarray], encoding: Encoding, inputs: np.ndarray
) -> dict[str, np.ndarray]:
    chunks = (inputs[start : start + CHUNK] for start in range(0, len(inputs), CHUNK))
    offsets = np.concatenate([_design(encoding, chunk) @ fitted["linear"] for chunk in chunks])
    median = np.broadcast_to(fitted["median"], offsets.shape)
    return {"linear": median + offsets, TRIVIAL: median}


def boosted(known: Samples, inputs: np.ndarray, seed: int) -> np.ndarray:
    """scikit-learn's, with the absolute error and early stopping."""
    from sklearn.ensemble import HistGradientBoostingRegressor  # slow to import

    layout = known.layout
    assert isinstance(layout, TableLayout)
    # It takes no more levels than it has bins. Longer lists of them go in as numbers.
    categories = np.array([0 < len(layout.levels.get(name, ())) < 250 for name in layout.inputs])
    varied = ~np.isnan(known.inputs).all(0)
    booster = HistGradientBoostingRegressor(
        loss="absolute_error",
        max_iter=500,
        min_samples_leaf=min(20, 1 + len(known) // 10),  # the usual 20 leave a tiny table unsplit
        categorical_features=categories[varied],
        early_stopping=len(known) >= 100,
        random_state=seed,
    )
    fits = (booster.fit(known.inputs[:, varied], target) for target in known.targets.T)
    return np.column_stack([each.predict(inputs[:, varied]) for each in fits])


def _design(encoding: Encoding, inputs: np.ndarray) -> np.ndarray:
    return np.column_stack([np.ones(len(inputs)), encoding.plain(encoding.apply(inputs))])
