"""Centres and scales that a minority of spikes does not move."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from wbm.files.samples import FieldLayout, Samples, SeriesLayout

LARGEST = 1e6  # in scales; keeps a spike's square within float32
NORMAL_RANGE = 2.563  # from the 10% to the 90% quantile of a standard normal
WIDEST = 20  # in median offsets; binds where over a tenth of the values are spikes on one side


@dataclass(frozen=True)
class Scaling:
    """``(values - centre) / scale``, for each column or channel."""

    centre: np.ndarray
    scale: np.ndarray

    @classmethod
    def of_columns(cls, values: np.ndarray) -> Self:
        """The median and the spread of the middle 80% along the last axis, ignoring NaN."""
        columns = np.moveaxis(values, -1, 0)
        centre, scale = np.array([_locate(column[~np.isnan(column)]) for column in columns]).T
        return cls(centre.copy(), scale.copy())

    @classmethod
    def of_fields(cls, values: np.ndarray) -> Self:
        """A field may be flat almost everywhere, so the scale is a typical sample's mean offset."""
        found = []
        for channel in values.swapaxes(0, 1):
            known = ~np.isnan(channel)
            centre = np.median(channel[known]) if known.any() else 0.0
            sums = np.abs(channel - centre).sum((1, 2), where=known)
            found.append((centre, _typical(sums / known.sum((1, 2)).clip(min=1))))
        centres, scales = np.array(found, np.float64).T[..., None, None]
        return cls(centres.copy(), scales.copy())

    def apply(self, values: np.ndarray) -> np.ndarray:
        scaled = values - self.centre
        scaled /= self.scale
        return scaled.clip(-LARGEST, LARGEST, out=scaled).astype(np.float32, order="C")

    def undo(self, values: np.ndarray) -> np.ndarray:
        return values * self.scale + self.centre


def scalings(samples: Samples) -> tuple[Scaling, Scaling]:
    """For the inputs and for the targets."""
    layout = samples.layout
    if isinstance(layout, FieldLayout):
        return Scaling.of_fields(samples.inputs), Scaling.of_fields(samples.targets)
    if isinstance(layout, SeriesLayout):
        return (Scaling.of_columns(samples.targets[:, 0]),) * 2  # it forecasts what it reads
    return Scaling.of_columns(samples.inputs), Scaling.of_columns(samples.targets)


def known_median(values: np.ndarray, fallback: np.ndarray) -> np.ndarray:
    """Over the samples, ignoring NaN. An entry that is never known gets the ``fallback``."""
    ordered, counts = np.sort(values, axis=0), (~np.isnan(values)).sum(0, keepdims=True)
    low, high = (np.take_along_axis(ordered, i, 0)[0] for i in ((counts - 1) // 2, counts // 2))
    return np.where(counts[0] > 0, (low + high) / 2, fallback)


def _locate(values: np.ndarray) -> tuple[float, float]:
    if not len(values):
        return 0.0, 1.0
    low, centre, high = np.quantile(values, [0.1, 0.5, 0.9])
    typical = _typical(np.abs(values - centre))
    return centre, min((high - low) / NORMAL_RANGE, WIDEST * typical) or typical


def _typical(offsets: np.ndarray) -> float:
    return float(np.median(offsets[offsets > 0])) if offsets.any() else 1.0
