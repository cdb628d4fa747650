"""Did targets change places within their batches? A test on the sums of a batch.

Junk and a target from elsewhere say nothing about the other samples of a batch. An exchanged target
does: it resembles the prediction for one of them. So the test is on the sum of ``target_j .
prediction_k`` over ``j != k``, which is zero on average unless targets were exchanged.
"""

import math
import zlib
from dataclasses import dataclass, field

import numpy as np

from wbm.losses.evidence.batch import TINY, Batch, quantile

WINDOW, FEWEST = 64, 6  # different batches in the test
# The p-values needed. Where the pairs have taught nothing, a false alarm costs little.
TO_START, TO_START_WITHOUT_SIGNAL, TO_GO_ON, PROMISING = 2e-4, 5e-3, 0.02, 0.2
PROBE_STEPS = range(48, 300)
PROBE_ENTRIES = 4  # the sums of fewer entries cannot teach a model
PROBE_ROWS = 256  # matching is cubic in them
# The columns of `Exchange.batches`.
NAME, OWN, OTHERS, ALIKE = range(4)


@dataclass
class Exchange:
    found: bool = False
    signal: bool = False  # whether predictions have ever clearly followed their own targets
    probed: bool = False
    age: int = 0  # steps in which the predictions were at the targets' level, and so could learn
    centres: np.ndarray = field(default_factory=lambda: np.zeros((3, 0)))
    # One row for each recent batch. A batch that comes again replaces its row: it is no new proof.
    batches: np.ndarray = field(default_factory=lambda: np.zeros((0, 4)))

    def probing(self, batch: Batch) -> bool:
        """Whether to try what an exchange would call for, as the pairs have taught nothing."""
        rows, entries = batch.targets.shape
        possible = rows <= PROBE_ROWS and entries >= PROBE_ENTRIES and len(self.batches) >= FEWEST
        return possible and self.age in PROBE_STEPS and not (self.found or self.signal)

    def learn(self, batch: Batch, step: int) -> None:
        if self.age >= PROBE_STEPS.stop and step % 2 == 0:  # the haste is over, and this is dear
            return
        predictions, targets = self._centred(batch, step)
        own, total = np.vdot(predictions, targets), predictions.sum(0)
        row = [name(batch), own, total @ targets.sum(0) - own, total @ total - 1]
        earlier = self.batches[self.batches[:, NAME] != row[NAME]]
        self.batches = np.vstack([earlier[1 - WINDOW :], row])
        if step % 4 == 3:
            self._test()
        self.probed |= self.probing(batch)

    def _centred(self, batch: Batch, step: int) -> tuple[np.ndarray, np.ndarray]:
        """Less their running centres, with spikes clipped, and each batch at length 1."""
        if step == 0:
            first = [batch.predictions.mean(0), np.median(batch.targets, 0)]
            self.centres = np.stack([*first, np.zeros_like(first[0])])
        predictions = batch.predictions - self.centres[0]
        clipped = (batch.targets - self.centres[1]) * batch.known
        if limit := 2 * quantile(np.abs(clipped), 0.7):
            clipped = clipped.clip(-limit, limit)
        self.age += bool(np.abs(self.centres[0] - self.centres[1]).mean() < limit / 4)
        targets = _unit(clipped) - self.centres[2]  # clipping moves the mean of skewed targets
        rates = np.maximum([[1 / 4], [1 / 32], [1 / 32]], 1 / (step + 1))  # predictions move
        self.centres = self.centres + rates * [v.mean(0) for v in (predictions, clipped, targets)]
        return _unit(predictions), targets

    def _test(self) -> None:
        rows = self.batches
        if self.probed and not self.found:  # the probe has trained on the other half
            rows = rows[held_out(rows[:, NAME])]
        if len(rows) < FEWEST:
            return
        # Predictions that are alike resemble each other's targets without any exchange.
        chance = _p_value(rows[:, OTHERS] - rows[:, OWN].mean() * rows[:, ALIKE])
        # A probe that works makes predictions follow their own targets too, through the sums.
        promising = self.probed and chance < PROMISING
        if self.age < PROBE_STEPS.stop and not (self.signal or promising):
            self.signal = _p_value(self.batches[-16:, OWN]) < 1e-3
        if self.found:
            self.found = chance < TO_GO_ON
        elif rows[:, ALIKE].mean() < 1:  # in sorted batches, the test does not hold
            hopeless = self.probed and not self.signal
            self.found = chance < (TO_START_WITHOUT_SIGNAL if hopeless else TO_START)


def name(batch: Batch) -> int:
    """The same for the same targets, in any order."""
    return zlib.crc32(np.sort(batch.names).tobytes())


def held_out(names: np.ndarray | int) -> np.ndarray | bool:
    """Half of the batches stay out of the probe, so that the test on them stays honest."""
    return names % 2 == 1


def _unit(values: np.ndarray) -> np.ndarray:
    return values / (math.sqrt(np.vdot(values, values)) + TINY)


def _p_value(values: np.ndarray) -> float:
    """Of Student's test that the mean is above zero."""
    from scipy.special import stdtr

    count = len(values)
    statistic = values.mean() * math.sqrt(count - 1) / (values.std() + TINY)
    return float(stdtr(count - 1, -statistic)) if count >= FEWEST else 1.0
