"""Do the residuals lean to one side? A quadratic core would then pull the fit that way."""

import math
from dataclasses import dataclass, field

import numpy as np

from wbm.losses.evidence.batch import HUGE, TINY, Batch, quantile, ramp

MEMORY = 24  # in the batches that add to it
REACH = 4.0  # in median residuals; a farther one counts as this far


@dataclass
class Skew:
    """The running mean of each entry's residuals, measured from their median in the batch.

    The median takes out the jitter of the model, which moves all residuals of a step alike.
    """

    lean: np.ndarray = field(default_factory=lambda: np.zeros(1))  # in median residuals
    square: float = 0.0  # the mean square of one batch's lean

    def learn(self, batch: Batch, owner: np.ndarray, weight: np.ndarray) -> None:
        if len(owner) < 3:  # the median of two is their mean
            return
        residuals, counts = batch.targets - batch.predictions[owner], batch.known.sum(0).clip(min=1)
        ordered = np.sort(np.where(batch.known, residuals, HUGE), 0)
        residuals -= np.take_along_axis(ordered, np.stack([counts, counts - 1]) // 2, 0).mean(0)
        reach = REACH * quantile(np.abs(residuals[batch.known]), 0.5) + TINY
        lean = weight @ (residuals.clip(-reach, reach) * batch.known) * (REACH / reach / counts)
        self.lean = self.lean + (lean - self.lean) / MEMORY
        self.square += (lean @ lean / len(lean) - self.square) / MEMORY

    @property
    def size(self) -> float:
        """The root mean square of the leans, less what chance gives a running mean."""
        if not self.square:  # nothing is known, so assume the worst
            return math.inf
        return math.sqrt(max(0, self.lean @ self.lean / len(self.lean) - self.square / 2 / MEMORY))

    @property
    def one_sided(self) -> float:
        """From 0 to 1: how clearly the far targets lie on one side."""
        return ramp(self.size, 0.05, 0.15)
