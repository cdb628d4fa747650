"""What the size of a forecast's error goes by, so that intervals suit any level and any series."""

from typing import Any

import numpy as np

from wbm.files.series.spikes import median
from wbm.files.series.windows import chunks

STEPS = 30  # typical ones, which stand for the targets' spread where errors are told from junk
GROWTH = 0.25  # the power of the distance; the fitted spread corrects it
FAR_SHARE = 0.8


def units(windows: Any, horizon: int, targets: int) -> np.ndarray:
    """``(windows, horizon, targets)``, growing with the distance.

    Near errors go by a window's recent steps, and far ones by its changes over the whole horizon:
    a calm hour says little about the next week.
    """
    ahead, found = np.arange(1, horizon + 1)[:, None], []
    for chunk in chunks(windows):
        past = chunk[:, :-horizon, :targets].swapaxes(1, 2)
        recent, usual, _ = _changes(past, 1, memory=max(2 * horizon, 36))
        near = recent + 0.2 * usual + 1e-30
        lag = max(1, min(horizon, past.shape[2] // 2))
        far, _, count = _changes(past, lag, memory=np.inf)
        far = (count * far / lag**GROWTH + lag / 4 * near) / (count + lag / 4)
        reach = FAR_SHARE * (np.log(ahead) / np.log(max(lag, 2))).clip(max=1)
        found.append(near[:, None] * (far / near)[:, None] ** reach)
    return STEPS * np.concatenate(found) * ahead**GROWTH


def _changes(past: np.ndarray, lag: int, memory: float) -> tuple[np.ndarray, ...]:
    """Over ``lag`` steps: the mean size, with older ones fading, the median, and their count."""
    sizes = np.abs(past[..., lag:] - past[..., :-lag])
    usual, known = median(np.where(sizes > 0, sizes, np.nan)), ~np.isnan(sizes)
    weights = known * np.exp(np.arange(-sizes.shape[2], 0) / memory)
    sizes = np.nan_to_num(sizes).clip(max=4 * usual[..., None])  # which spikes exceed
    return (weights * sizes).sum(2) / (weights.sum(2) + 1e-300), usual, known.sum(2)


def covariates(windows: Any, prediction: np.ndarray) -> np.ndarray:
    """The distance, and where the first target's forecast lies within its recent range."""
    horizon = prediction.shape[1]
    recent = np.concatenate([chunk[:, :-horizon, 0][:, -200:].copy() for chunk in chunks(windows)])
    offsets = prediction[..., 0] - median(recent)[:, None]
    spread = median(np.abs(recent - median(recent)[:, None]))[:, None]
    place = offsets / (np.abs(offsets) + spread + 1e-30)
    return np.column_stack([np.tile(np.log1p(np.arange(horizon)), len(place)), place.ravel()])
