"""The model of the noise: a target is its sample's, another sample's, or junk."""

import math
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from wbm.losses.evidence.batch import TINY, Batch, ramp
from wbm.losses.evidence.exchange import Exchange, held_out, name
from wbm.losses.evidence.junk import REMOTE, Junk
from wbm.losses.evidence.pace import SHORTEST
from wbm.losses.evidence.pairing import CUTOFF, Pairing
from wbm.losses.evidence.skew import Skew

FLOOR = 0.03  # the least weight, so that no target is given up for good
HEDGE = 0.4  # the least weight of far targets that may be a second level
FADE_IN, SLOW_FADE_IN = 100, 700  # steps; the second at batch 64
FIT_EVERY = 8  # steps
HELD_OUT_WEIGHT = 0.1  # of the pairs that stay out of the probe, which would undo what it learns
MOST_GAIN = 12.0


class Options(NamedTuple):
    """What the caller knows or wants. ``RobustWBMLoss`` explains the first three."""

    cutoff: float = CUTOFF
    anchored: bool = True
    patience: int | None = None
    exchanged: bool = False  # targets may have changed places in this batch
    gridded: bool = False  # they are fields or series


class Reading(NamedTuple):
    """What the model makes of a batch. Each array has one entry per target."""

    owner: np.ndarray
    weight: np.ndarray
    distance: np.ndarray  # from the owner's prediction, in typical distances
    wrong: np.ndarray  # the probability that the target is not its own sample's, or is junk
    sum_limit: float = 0.0  # above 0: also fit the batch's sum, with residuals clipped to this


@dataclass
class NoiseModel:
    steps: int = 0
    entries: int = 0
    pairing: Pairing = field(default_factory=Pairing)
    exchange: Exchange = field(default_factory=Exchange)
    junk: Junk = field(default_factory=Junk)
    skew: Skew = field(default_factory=Skew)

    def read(
        self, predictions: np.ndarray, targets: np.ndarray, learn: bool, options: Options
    ) -> Reading:
        """For two arrays ``(samples, entries)``, in which an unknown target is NaN."""
        batch, rows = Batch.of(predictions, targets)
        count, entries = targets.shape
        whole = Reading(np.arange(count), np.ones(count), np.zeros(count), np.zeros(count))
        if learn and self.entries != entries:
            self._start_again(entries)
        if len(rows) == 0:
            return whole
        found = self._read(batch, learn and len(rows) > 1, options)
        whole.owner[rows], whole.weight[rows] = rows[found.owner], found.weight
        whole.distance[rows], whole.wrong[rows] = found.distance, found.wrong
        return whole._replace(sum_limit=found.sum_limit)

    def _start_again(self, entries: int) -> None:
        """All but the evidence on pairs is of targets with another number of entries."""
        self.steps, self.entries = 0, entries
        self.exchange, self.junk, self.skew = Exchange(), Junk(), Skew()

    def _read(self, batch: Batch, learn: bool, options: Options) -> Reading:
        pairing, step, cutoff = self.pairing, self.steps, options.cutoff
        least_weight = max(self._patient_weight(options), self._hedged_weight)
        probing = learn and self.exchange.probing(batch)
        trying = probing and not held_out(name(batch))
        free = trying or not options.anchored
        matching = free or options.exchanged or self.exchange.found
        samples = np.arange(len(batch.targets))
        owner = pairing.match(batch, cutoff, not free) if matching else samples
        residuals = batch.residuals(owner)
        matched = residuals.sum(1) / batch.counts
        typical = pairing.width(matched, 1)

        junk = self.junk if self.entries == batch.targets.shape[1] else Junk()
        relative_sizes = junk.measure(batch, owner, residuals, learn)
        doubt = junk.doubt(relative_sizes)
        discount, foreign = junk.credible * doubt, (owner != samples).astype(float)
        if not matching and (share := pairing.estimate(exchanged=False)[0]):
            # A weak model shows a target from elsewhere by its direction, before its size does.
            foreign = 1 - pairing.own_chance(batch, matched, step, cutoff) / (1 - share + TINY)
            belief = ramp(share, 0.2, 0.45) * junk.scattered
            discount = np.maximum(discount, belief * foreign)
        weight = 1 - (1 - FLOOR) * self._faded_in(len(owner)) * discount
        if haste := self._haste(options):
            # A full pull of the remote ones would hide the pattern that the discount waits for.
            remote = (2 * relative_sizes / REMOTE - 1.5).clip(0, 1)
            weight = np.minimum(weight, 1 - (1 - HEDGE) * haste * junk.stalled * remote)
        weight = np.maximum(weight, least_weight)
        if probing and not trying:
            weight *= HELD_OUT_WEIGHT

        if learn:
            pairing.learn(batch, matched, step, cutoff)
            self._learn(batch, owner, weight)
        wrong = np.maximum(doubt, foreign)
        return Reading(owner, weight, matched / typical, wrong, cutoff * typical * trying)

    def _learn(self, batch: Batch, owner: np.ndarray, weight: np.ndarray) -> None:
        self.exchange.learn(batch, self.steps)
        if self.steps % 2:
            self.skew.learn(batch, owner, weight)
        if self.steps % FIT_EVERY == 0:
            self.junk.fit()
        self.steps += 1

    def _faded_in(self, rows: int) -> float:
        """From 0 to 1: how much of the discount applies at this step.

        Few entries do not say where a sample lies, so a pattern that the model has yet to learn
        looks like scattered junk. It gets more time then, unless L1 is near its breakdown.
        """
        unsure = ramp(self.entries, 16, 4) * ramp(self.junk.share, 0.45, 0.35)
        return min(1, self.steps / max(FADE_IN, unsure * SLOW_FADE_IN * math.sqrt(64 / rows)))

    def _haste(self, options: Options) -> float:
        """From 0 to 1: how soon the model will know junk by heart, as that of a field does."""
        return ramp(self.entries * options.gridded, 64, 256)

    def _patient_weight(self, options: Options) -> float:
        """It falls slowly after so many steps, or a rare regime would be given up with the junk.

        L1 near its breakdown cannot afford that, nor can a model that soon knows junk by heart.
        """
        # Junk on one side breaks L1 sooner, and with a single entry that is always assumed.
        frail = max(self.skew.one_sided, ramp(self.entries, 4, 1))
        affordable = ramp(self.junk.share, 0.58 - 0.08 * frail, 0.5 - 0.12 * frail)
        affordable = max(affordable, self.junk.spotty)  # L1 breaks down entry by entry
        affordable *= 1 - self._haste(options)
        if (patience := options.patience) is None:
            # Where most targets are foreign, it is they that hold the model up.
            swamped = self.pairing.estimate(exchanged=False)[0] > 0.5 and not self.junk.spotty
            patience = SHORTEST if swamped else self.junk.pace.patience
        return affordable * min(1, patience / (self.steps + 1)) ** 1.5

    @property
    def _hedged_weight(self) -> float:
        """Far targets on one side may be a true second level, which no test can tell from junk.

        Among wide residuals, the median then lies well off the main level. A little weight goes
        a part of that way, and costs little if they are junk.
        """
        return HEDGE * self.skew.one_sided * ramp(self.junk.relative_error, 0.2, 0.3)

    @property
    def delta(self) -> float:
        """Where the loss turns from quadratic to linear.

        A quadratic core pays where the good residuals are small, gather evenly around zero, and
        have little junk beside them that keeps its weight. Elsewhere it would overfit, or leave the
        median for the mean.
        """
        junk = self.junk
        small, gathered = ramp(junk.relative_error, 0.3, 0.15), ramp(junk.hollow, 0.5, 0.42)
        even, pure = ramp(self.skew.size, 0.16, 0.1), (1 - junk.share) ** (8 - 6 * junk.credible)
        pure *= ramp(junk.far_entries, 0.11, 0.06)
        return 2.5 * junk.typical_entry * small * gathered * even * pure

    @property
    def gain(self) -> float:
        """A likelihood's gradient grows as its scale shrinks. This does too, within bounds."""
        return min(MOST_GAIN, max(1.0, 0.4 / self.junk.relative_error**0.75))
