"""What the size of a forecast's error goes by, so that intervals suit any level and any series."""

from typing import Any

import numpy as np

from wbm.files.series.spikes import median
from wbm.files.series.windows import chunks

STEPS = 30  # typical ones, which stand for the targets' spread where errors are told from junk


def units(windows: Any, horizon: int, targets: int) -> np.ndarray:
    """``(windows, horizon, targets)``: each window's recent steps, growing with the distance."""
    sizes = []
    for chunk in chunks(windows):
        past = chunk[:, :-horizon, :targets].swapaxes(1, 2)
        steps = np.abs(np.diff(past))
        usual = median(np.where(steps > 0, steps, np.nan))
        weights = ~np.isnan(steps) * np.exp(np.arange(-steps.shape[2], 0) / max(2 * horizon, 36))
        steps = np.nan_to_num(steps).clip(max=4 * usual[..., None])  # which spikes exceed
        recent = (weights * steps).sum(2) / (weights.sum(2) + 1e-300)
        sizes.append(recent + 0.2 * usual + 1e-9 * np.abs(median(past)) + 1e-30)
    return STEPS * np.concatenate(sizes)[:, None] * np.arange(1, horizon + 1)[:, None] ** 0.25


def covariates(windows: Any, prediction: np.ndarray) -> np.ndarray:
    """The distance, and where the first target's forecast lies within its recent range."""
    horizon = prediction.shape[1]
    recent = np.concatenate([chunk[:, :-horizon, 0][:, -200:].copy() for chunk in chunks(windows)])
    offsets = prediction[..., 0] - median(recent)[:, None]
    spread = median(np.abs(recent - median(recent)[:, None]))[:, None]
    place = offsets / (np.abs(offsets) + spread + 1e-30)
    return np.column_stack([np.tile(np.log1p(np.arange(horizon)), len(place)), place.ravel()])
