"""How fast does the model learn? A slow one needs longer to find a rare regime among junk."""

from dataclasses import dataclass

import numpy as np

from wbm.losses.evidence.batch import closeness

SHORTEST, LONGEST = 250, 2500  # steps of patience
RARE_OVER_COMMON = 12  # how much longer a rare regime takes to learn than the first pattern
FIRST_PATTERN = 0.7  # own residuals over those of random pairs, once something is learned
HEAD_START = 5  # steps; a pattern that shows so soon was learned before this training
FEW = 8  # targets in a call, whose quantiles are too noisy to show a pace


@dataclass
class Pace:
    """Counts the steps until the model has learned its first pattern."""

    steps: int = 0
    closeness: float = 1.0  # smoothed over a few steps

    def learn(self, sizes: np.ndarray, stranger_sizes: np.ndarray) -> None:
        if self.closeness > FIRST_PATTERN and self.patience < LONGEST:
            self.closeness *= (closeness(sizes, stranger_sizes) / self.closeness) ** 0.25
            self.steps += 1
            head_start = self.closeness <= FIRST_PATTERN and self.steps <= HEAD_START
            if head_start or (self.steps == 1 and len(sizes) <= FEW):
                self.steps = LONGEST  # the pace is unknown, and to wait is the safe side

    @property
    def patience(self) -> int:
        return min(LONGEST, max(SHORTEST, RARE_OVER_COMMON * self.steps))
