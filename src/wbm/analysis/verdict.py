"""The rule that turns paired seeds into a verdict. docs/reproduction.md gives its reasons."""

import math
from dataclasses import dataclass
from enum import StrEnum

from wbm.analysis.statistics import Estimate

FEWEST_SEEDS = 5
SMALLEST_GAIN = 0.01  # a smaller difference is not "better"
TOLERANCE = 0.10  # a smaller difference is "the same"
TRIVIAL_MARGIN = 0.15  # by how much the clean MSE run must beat the trivial predictor


class Verdict(StrEnum):
    REPRODUCED = "reproduced"
    NOT_REPRODUCED = "not_reproduced"
    INCONCLUSIVE = "inconclusive"
    NOT_RUN = "not_run"

    @property
    def words(self) -> str:
        return self.replace("_", " ")


@dataclass(frozen=True)
class Region:
    """Where a claim puts the median ratio, both ends included."""

    low: float = 0.0
    high: float = math.inf

    def __contains__(self, value: float) -> bool:
        return self.low <= value <= self.high

    def __str__(self) -> str:
        if self.low == 0:
            return f"≤ {self.high:.3g}"
        return (
            f"≥ {self.low:.3g}" if self.high == math.inf else f"{self.low:.3g} to {self.high:.3g}"
        )


LOWER = Region(high=1 - SMALLEST_GAIN)
HIGHER = Region(low=1 / (1 - SMALLEST_GAIN))
SAME = Region(1 / (1 + TOLERANCE), 1 + TOLERANCE)
NO_HIGHER = Region(high=1 + TOLERANCE)


def judge(effect: Estimate, claimed: Region) -> Verdict:
    """Reproduced if the whole interval is in the region, and not reproduced if none of it is."""
    if effect.count < FEWEST_SEEDS:
        return Verdict.INCONCLUSIVE
    if effect.low in claimed and effect.high in claimed:
        return Verdict.REPRODUCED
    if effect.high < claimed.low or effect.low > claimed.high:
        return Verdict.NOT_REPRODUCED
    return Verdict.INCONCLUSIVE


def learns(clean_share: float) -> bool:
    """Whether a set-up can learn, from its clean MSE run's error over the trivial predictor's."""
    return clean_share <= 1 - TRIVIAL_MARGIN
