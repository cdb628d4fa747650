"""Is a target junk? The size of its residual, beside those of samples with like predictions."""

import math
from dataclasses import dataclass, field
from functools import partial

import numpy as np

from wbm.losses.evidence.batch import LOW, TINY, Batch, closeness, quantile, ramp, spread_rows
from wbm.losses.evidence.pace import Pace

REMEMBERED = 512  # targets
NEIGHBOURS, NEAREST = 32, 8  # for the local scale, and for the test of clustering
LANDMARKS = 96  # recent places at which the local scale is measured
PLACE_ENTRIES = 16  # of a prediction, which say where it lies
STRANGERS = np.array([0, 1, 2, 4])  # other samples, whose distances show how far junk lies
# Sizes in local scales are counted in bins of their logarithm.
PER_UNIT = 8
LOGS = np.arange(-6, 12, 1 / PER_UNIT)
SIZES = np.exp(LOGS)
NEAR = 1 / (1 + (SIZES / 3.5) ** 4)  # the first guess of the chance that a size is good
ROUNDS = 10  # of expectation-maximization
REMOTE = 8.0  # local scales; a target so far off stands out before anything is learned

_zeros = partial(np.zeros, REMEMBERED)


@dataclass
class Junk:
    """Recent residuals, and a mixture of good ones and junk that is fitted to them."""

    count: int = 0  # targets seen
    pace: Pace = field(default_factory=Pace)
    # What is remembered of each target.
    places: np.ndarray = field(default_factory=lambda: np.zeros((REMEMBERED, 0)))
    names: np.ndarray = field(default_factory=_zeros)
    sizes: np.ndarray = field(default_factory=_zeros)
    stranger_sizes: np.ndarray = field(default_factory=lambda: np.zeros((REMEMBERED, 4)))
    scales: np.ndarray = field(default_factory=_zeros)
    entries: np.ndarray = field(default_factory=_zeros)  # one residual of each
    # The fit.
    landmarks: np.ndarray = field(default_factory=lambda: np.zeros((0, 0)))
    landmark_scales: np.ndarray = field(default_factory=lambda: np.zeros(0))
    good: np.ndarray = field(default_factory=lambda: np.ones(len(LOGS)))  # the chance in each bin
    share: float = 0.0
    clustering: float = 1.0  # 0 if junk strikes at random, 1 if its neighbours are all junk too
    closeness: float = 1.0
    relative_error: float = 1.0  # the median good size, over that of the strangers' sizes
    typical_entry: float = 0.0  # the median good residual
    far_entries: float = 0.0  # their share over four times that, as where single entries are junk
    hollow: float = 0.0  # their 20% quantile over that: 0.4 or less, unless they avoid zero
    spared: float = 0.0  # the share of junk's entries that are as near as good ones
    stalled: float = 0.0  # from 0 to 1: remote targets may keep the model from learning the others

    def measure(
        self, batch: Batch, owner: np.ndarray, residuals: np.ndarray, learn: bool
    ) -> np.ndarray:
        """Each target's size in local scales, from its absolute residuals to its owner."""
        sizes, places = batch.sizes(residuals), batch.predictions[owner, :PLACE_ENTRIES]
        if len(self.landmarks):
            scales = self.landmark_scales[_gaps(places, self.landmarks).argmin(1)]
        else:
            scales = np.full(len(sizes), quantile(sizes, LOW))
        if learn:
            rows = np.arange(len(sizes))
            strangers = owner[(rows + 1 + STRANGERS[:, None] % (len(rows) - 1)) % len(rows)]
            stranger_sizes = batch.sizes(batch.residuals(strangers)).T
            self.pace.learn(sizes, stranger_sizes)
            self._remember(
                places=places,
                names=batch.names,
                sizes=sizes,
                stranger_sizes=stranger_sizes,
                scales=scales,
                entries=residuals[rows, batch.some_entry(self.count)],
            )
        return sizes / scales

    def doubt(self, relative_sizes: np.ndarray) -> np.ndarray:
        """The probability that each target is junk."""
        return 1 - self.good[_bins(relative_sizes)]

    def _remember(self, **found: np.ndarray) -> None:
        if self.count == 0:
            self.places = np.zeros((REMEMBERED, found["places"].shape[1]))
        count = min(len(found["sizes"]), REMEMBERED)
        rows = spread_rows(len(found["sizes"]), count, self.count)
        slots = (self.count + np.arange(count)) % REMEMBERED
        for name, values in found.items():
            getattr(self, name)[slots] = values[rows]
        self.count += count

    def fit(self) -> None:
        if self.count < REMEMBERED:
            return
        newest = (self.count - 1 - np.arange(LANDMARKS)) % REMEMBERED
        self.landmarks = self.places[newest]
        neighbours = _nearest(_gaps(self.landmarks, self.places))
        place = int(min(LOW, (1 - self.share) / 3) * NEIGHBOURS)  # of a good neighbour
        local = np.sort(self.sizes[neighbours], 1)[:, place]
        self.landmark_scales = np.maximum(local, quantile(self.sizes, LOW))
        self.closeness = closeness(self.sizes, self.stranger_sizes)
        relative_sizes, nearest = self.sizes / self.scales, neighbours[:, : NEAREST + 1]
        self.stalled = self._stalled(relative_sizes > REMOTE, newest, nearest)
        if self.count < 2 * REMEMBERED:  # until then, some scales are not local
            return

        strangers = _histogram(self.stranger_sizes / self.scales[:, None])
        self.good, share = fit_mixture(_histogram(relative_sizes), strangers)
        doubt = self.doubt(relative_sizes)
        self._smooth(0.25, clustering=self._clustering(doubt, newest, nearest))
        good = doubt <= max(0.5, doubt.min())
        self.typical_entry = quantile(self.entries[good], 0.5)
        hollow = quantile(self.entries[good], 0.2) / (self.typical_entry + TINY)
        far = (self.entries[good] > 4 * self.typical_entry).mean()
        near = self.entries[~good] <= self.typical_entry  # as half of the good ones are
        spared = 2 * near.sum() / max(len(near), 1)
        self._smooth(0.3, share=share, hollow=hollow, far_entries=far, spared=spared)
        own, others = (quantile(sizes[good], 0.5) for sizes in (self.sizes, self.stranger_sizes))
        self.relative_error = own / others

    def _stalled(self, remote: np.ndarray, rows: np.ndarray, nearest: np.ndarray) -> float:
        """Many are remote, and at random, while nothing is learned."""
        found = ramp(remote.mean(), 0.12, 0.22) * (1 - self.learned)
        if found:
            # Where the others are mostly one value, such as zero, the remote ones are the signal.
            repeats = np.unique(self.names[~remote], return_counts=True)[1]
            found *= repeats.max(initial=0) < REMEMBERED / 4
            found *= ramp(self._clustering(remote, rows, nearest), 0.25, 0.1)
        return (self.stalled + found) / 2 * (self.learned < 1)

    def _smooth(self, rate: float, **found: float) -> None:
        for name, value in found.items():
            setattr(self, name, getattr(self, name) + rate * (value - getattr(self, name)))

    def _clustering(self, doubt: np.ndarray, rows: np.ndarray, nearest: np.ndarray) -> float:
        """The slope of the neighbours' doubt against a target's own."""
        # A small data set comes round within the memory, and a target is no witness for itself.
        # A value that is common, such as a class, is not the same target.
        names, ordered = self.names[rows], np.sort(self.names)
        rare = ordered.searchsorted(names, "right") - ordered.searchsorted(names) < REMEMBERED / 20
        itself = (self.names[nearest] == names[:, None]) & rare[:, None]
        counted = ~itself & (nearest != rows[:, None])
        around = (doubt[nearest] * counted).sum(1) / np.maximum(counted.sum(1), 1)
        own = doubt[rows] - doubt[rows].mean()
        return (own @ around) / (own @ own + 1e-3)

    @property
    def scattered(self) -> float:
        """From 0 to 1: how sure it is that far targets strike at random, as hard ones do not."""
        return ramp(self.clustering, 0.2, 0.1)

    @property
    def spotty(self) -> float:
        """From 0 to 1: how clearly junk strikes single entries, and not whole targets."""
        return ramp(self.spared, 0.25, 0.4)

    @property
    def learned(self) -> float:
        """From 0 to 1: how clearly the model has learned something."""
        return ramp(self.closeness, 0.7, 0.5)

    @property
    def credible(self) -> float:
        """From 0 to 1: how safe it is to give up on the far targets. A few do little harm."""
        return ramp(self.share, 0.12, 0.26) * self.learned * self.scattered


def fit_mixture(own: np.ndarray, strangers: np.ndarray) -> tuple[np.ndarray, float]:
    """The chance in each bin that a size is good, and the share of junk, from two histograms.

    Good sizes have a gamma distribution. Junk is as far from its own prediction as a stranger's
    target is, or, where it is a damaged copy of the right target, ``e`` times nearer.
    """
    far = np.convolve(strangers, [1, 2, 3, 2, 1], "same") / 9 + 1e-6
    damaged = np.append(far[PER_UNIT:], np.zeros(PER_UNIT)) * (1 - NEAR)
    kinds = np.stack([far / far.sum(), damaged / damaged.sum()])
    good, mix = NEAR, np.array([0.5, 0.5])
    for _ in range(ROUNDS):
        counts = own * good + TINY
        share = min(counts.sum(), 1.0)
        density = share * _gamma(counts / counts.sum())
        total = density + (1 - share) * mix @ kinds + TINY
        good, mix = density / total, mix * (kinds @ (own / total)) + TINY
        mix /= mix.sum()
    good = np.maximum.accumulate(good[::-1])[::-1]  # a nearer target is never less believed
    return (good / (good[SIZES.searchsorted(1)] + TINY)).clip(max=1), 1 - share


def _gamma(histogram: np.ndarray) -> np.ndarray:
    """The gamma distribution that fits best, with tails no heavier than the exponential's."""
    mean = histogram @ SIZES
    gap = max(math.log(mean) - histogram @ LOGS, 1e-3)
    shape = max(1, (3 - gap + math.sqrt((gap - 3) ** 2 + 24 * gap)) / (12 * gap))  # Minka, 2002
    density = np.exp(np.maximum(shape * (LOGS - math.log(mean) - SIZES / mean + 1), -200))
    return density / density.sum()


def _gaps(places: np.ndarray, others: np.ndarray) -> np.ndarray:
    """In each row, the squared distances to the ``others``, less a constant."""
    places, others = places - others[0], others - others[0]  # an offset would cancel digits
    return np.einsum("ij,ij->i", others, others) - np.dot(2 * places, others.T)


def _nearest(gaps: np.ndarray) -> np.ndarray:
    """The columns of each row's smallest gaps, the smallest first."""
    near, rows = np.argpartition(gaps, NEIGHBOURS, 1)[:, :NEIGHBOURS], np.arange(len(gaps))
    return near[rows[:, None], gaps[rows[:, None], near].argsort(1)]


def _bins(sizes: np.ndarray) -> np.ndarray:
    return ((np.log(sizes) - LOGS[0]) * PER_UNIT + 0.5).clip(0, len(LOGS) - 1).astype(int)


def _histogram(sizes: np.ndarray) -> np.ndarray:
    return np.bincount(_bins(sizes).ravel(), minlength=len(LOGS)) / sizes.size
