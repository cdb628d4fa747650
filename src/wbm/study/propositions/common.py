"""What the checks share."""

from typing import Any

import numpy as np
import torch

from wbm.losses import WBMLoss

Measurements = dict[str, Any]  # numbers and arrays, by name


def wbm(prediction: np.ndarray, target: np.ndarray) -> float:
    return WBMLoss()(torch.from_numpy(prediction), torch.from_numpy(target)).item()


def mse(prediction: np.ndarray, target: np.ndarray) -> float:
    return float(np.mean((prediction - target) ** 2))


def match_by_rank(prediction: np.ndarray, target: np.ndarray) -> np.ndarray:
    """The targets in WBM's order, for many batches (..., batch) of scalars at once."""
    return np.take_along_axis(np.sort(target), prediction.argsort().argsort(), -1)


def exponent(x: np.ndarray, y: np.ndarray) -> float:
    """The ``p`` of the best fit ``|y| = c x^p``."""
    return float(np.polyfit(np.log(x), np.log(np.abs(y)), 1)[0])
