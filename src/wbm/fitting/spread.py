"""How large a model's errors are near each sample, and the intervals that follow from that."""

from typing import Self

import numpy as np
from pydantic import BaseModel

from wbm.files.scaling import Scaling
from wbm.fitting.settings import check_level

LEVELS = np.linspace(0, 1, 1001)
LEAST_SCALE = 0.002  # of the targets' own spread, so that an exact fit has a scale too


class Warp(BaseModel, frozen=True):
    """The scale on which a target's errors are measured: linear, or logarithmic beyond a knee."""

    knee: float | None = None
    centre: float = 0.0
    scale: float = 1.0

    @classmethod
    def of(cls, targets: np.ndarray, knee: float | None) -> Self:
        scaling = Scaling.of_columns(cls(knee=knee).apply(targets)[:, None])
        return cls(knee=knee, centre=scaling.centre.item(), scale=scaling.scale.item())

    def apply(self, values: np.ndarray) -> np.ndarray:
        bent = np.arcsinh(values / self.knee) if self.knee else values
        return ((bent - self.centre) / self.scale).clip(-1e12, 1e12)

    def undo(self, values: np.ndarray) -> np.ndarray:
        bent = values * self.scale + self.centre
        return self.knee * np.sinh(bent.clip(-300, 300)) if self.knee else bent

    def log_slope(self, values: np.ndarray) -> np.ndarray:
        return -np.log(self.scale * (np.hypot(self.knee, values) if self.knee else 1 + 0 * values))


class Curve(BaseModel, frozen=True):
    """What one covariate adds to the logarithm of the scale. Column -1 is the prediction."""

    column: int
    knots: list[float]
    effects: list[float]


class Spread(BaseModel, frozen=True):
    """Of one target. Errors are measured after the ``warp``, and divided by the local scale."""

    warp: Warp
    base: float
    curves: list[Curve]
    quantiles: list[float] = []  # of the good errors, at the `LEVELS`
    lowest: float | None = None  # if the target was never negative, 0

    def scale(self, prediction: np.ndarray, covariates: np.ndarray) -> np.ndarray:
        logarithm = np.full(len(prediction), self.base)
        for curve in self.curves:
            values = prediction if curve.column < 0 else covariates[:, curve.column]
            logarithm += np.nan_to_num(np.interp(values, curve.knots, curve.effects))
        return np.exp(logarithm) + LEAST_SCALE

    def interval(
        self, prediction: np.ndarray, covariates: np.ndarray, level: float
    ) -> tuple[np.ndarray, np.ndarray]:
        check_level(level)
        quantiles, tail = np.array(self.quantiles), (1 - level) / 2
        # Where errors tie at one end, as those of many zeros do, the other end takes its share.
        low, high = np.interp([tail, 1 - tail], LEVELS, quantiles)
        below, above = (quantiles < low).mean(), (quantiles > high).mean()
        if low == 0 and below < tail:
            high = np.interp(level + below, LEVELS, quantiles)
        elif high == 0 and above < tail:
            low = np.interp(1 - level - above, LEVELS, quantiles)
        centre, scale = self.warp.apply(prediction), self.scale(prediction, covariates)
        lower, upper = (
            self.warp.undo(centre + end * scale) if end else prediction for end in (low, high)
        )
        lower = lower if self.lowest is None else lower.clip(min=self.lowest)
        return np.minimum(lower, prediction), np.maximum(upper, prediction)
