"""Predicting on another grid: the inputs go to the fitted one, and the prediction comes back."""

from collections.abc import Callable, Sequence

import numpy as np
from scipy.interpolate import make_interp_spline

from wbm.files.options import Placement

ON_WALL, NEAR_WALL = 0.15, 0.8  # how much an edge varies between samples, over the row beside it
POINTWISE = 0.8  # of the variance of a prediction's detail, which the inputs' detail must explain


def find_placement(targets: np.ndarray) -> Placement:
    """An edge whose target hardly varies lies on a wall. One that varies less lies near a wall."""
    votes: list[Placement] = []
    for axis in (2, 3) if targets.shape[2] > 1 else (3,):
        edges = np.ma.masked_invalid(np.moveaxis(targets.take([0, -1, 1, -2], axis), axis, 1))
        varying = np.ma.median(abs(edges - np.ma.median(edges, 0)), 0).mean(-1).filled(0)
        first, last = ((varying[:2] + 1e-30) / (varying[2:] + 1e-30)).min(1)
        if first < ON_WALL < last < NEAR_WALL:
            votes.append("start")
        elif min(first, last) < ON_WALL:
            votes.append("edges")
    return votes[0] if votes else "cells"


def resample(
    fields: np.ndarray, grid: Sequence[int], placement: Placement, periodic: bool
) -> np.ndarray:
    """By cubic splines. Around missing values it is linear, and uses only the known ones."""

    def interpolated(values: np.ndarray, degree: int) -> np.ndarray:
        for axis, size in enumerate(grid, 2):
            if size != values.shape[axis]:
                values = _along(values, axis, size, placement, periodic, degree)
        return values

    known = ~np.isnan(fields)
    filled = np.where(known, fields, 0)
    result, holed = interpolated(filled, 3), ~known.all((2, 3))
    if holed.any():
        sums, shares = (
            interpolated(each[holed][:, None], 1)[:, 0] for each in (filled, 1.0 * known)
        )
        result[holed] = sums / np.where(shares >= 0.5, shares, np.nan)
    return result


def predict_resampled(
    predict: Callable[[np.ndarray], np.ndarray],
    inputs: np.ndarray,
    fitted: Sequence[int],
    placement: Placement,
    periodic: bool,
) -> np.ndarray:
    """Detail that the fitted grid cannot hold is kept where the model passes detail on as it is."""
    grid, seen = inputs.shape[2:], resample(inputs, fitted, placement, periodic)
    prediction = predict(seen)
    lost = np.nan_to_num(inputs - resample(seen, grid, placement, periodic))
    detail = np.einsum("nio,nihw->nohw", _detail_gains(seen, prediction), lost)
    return resample(prediction, grid, placement, periodic) + detail


def _detail_gains(inputs: np.ndarray, prediction: np.ndarray) -> np.ndarray:
    """Least squares on each sample's fourth differences: ``(samples, inputs, outputs)``."""
    order = min(4, inputs.shape[3] - 2)
    x, y = (
        np.diff(a, order).reshape(*a.shape[:2], -1).swapaxes(1, 2) for a in (inputs, prediction)
    )
    x, y = np.nan_to_num(x), np.where(np.isnan(x).any(2, keepdims=True), 0, y)
    gains = np.linalg.pinv(x, 1e-6) @ y
    explained = np.square(y - x @ gains).sum(1) < (1 - POINTWISE) * np.square(y).sum(1)
    return gains * explained[:, None] * (x.shape[1] >= 8 * x.shape[2])


def _along(
    values: np.ndarray, axis: int, size: int, placement: Placement, periodic: bool, degree: int
) -> np.ndarray:
    def places(count: int) -> np.ndarray:
        if placement == "edges":
            return np.linspace(0, 1, count)
        return (np.arange(count) + 0.5 * (placement == "cells")) / count

    old, new = places(values.shape[axis]), places(size)
    if periodic and placement != "edges":
        around = np.arange(-4, len(old) + 4)
        old, values = old[0] + around / len(old), values.take(around, axis, mode="wrap")
    ends = "natural" if degree == 3 else None  # which goes on in a straight line
    return make_interp_spline(old, values, degree, bc_type=ends, axis=axis)(new)
