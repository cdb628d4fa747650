"""Taking spikes out of a window of history, and filling its holes, from that window alone.

Once the season is taken out, each reading is either good, and lies a likely step from the last good
one, or is a spike. That is a hidden Markov model, whose state is the length of the current run of
spikes. The sizes of steps and of spikes are histograms, fitted by expectation-maximization, so a
series without spikes is hardly touched. A level shift is one unlikely step, where it would be many
unlikely spikes. A peak that recurs is part of the season, or lies in a ``recurring`` calendar slot.
"""

from typing import NamedTuple, Self

import numpy as np
from pydantic import BaseModel
from scipy import special

from wbm.files.series.calendar import SLOTS, slots

STATES = 5  # so a run of spikes is up to four long
BINS, PER_UNIT = 25, 2.5  # on each side, of asinh(distance in typical steps)
EDGES = np.sinh((np.arange(-BINS, BINS + 2) - 0.5) / PER_UNIT)
CENTRES = np.abs(np.sinh(np.arange(-BINS, BINS + 1) / PER_UNIT))
NEAREST = 3.5  # typical steps within which nothing is a spike
BLOCK = 24  # the fewest steps that give a local level and a local size of steps
PRIOR_STEPS = 200  # the weight of the histograms that hold before any reading is seen
PRIOR_SPIKES, PRIOR_JUMPS = 0.004, 0.001
ROUNDS = 10


class Cleaned(NamedTuple):
    """Each of shape ``(windows, steps)``."""

    values: np.ndarray  # without spikes or holes
    expected: np.ndarray  # from the season and the good neighbours
    doubt: np.ndarray  # the probability of a spike
    shift: np.ndarray  # brings what came before a level shift to the new level


class Spikes(BaseModel, frozen=True):
    """What the spikes of one column are like."""

    season: int
    unit: float | None  # of the spikes; None, for series of many sizes, is each window's own
    steps: list[list[float]]  # the share of each bin, between good readings 1, 2, ... apart
    spikes: list[float]  # likewise, from the last good reading; they sum to the share of spikes
    momentum: float  # the share of a step that the next one repeats; below zero for noise
    recurring: list[int] = []

    @classmethod
    def of(cls, windows: np.ndarray, clock: np.ndarray | None, season: int, alike: bool) -> Self:
        """``clock`` has the windows' shape, if the times are dates. ``alike``: of one series."""
        rest = windows - _season(windows, season)
        unit = float(median(_units(rest, season)[0].T)[0]) if alike else None
        chain = _Chain(rest, season, unit)
        prior_steps, prior_spikes = _priors()
        steps, spikes = prior_steps, prior_spikes * 10
        for _ in range(ROUNDS):
            states = chain.states(steps, spikes)
            good = states[:, 0] * chain.known
            steps = PRIOR_STEPS * prior_steps
            for lag in range(1, STATES + 1):
                steps[lag - 1] += _count(chain.step_bins[lag:, lag - 1], good[lag:] * good[:-lag])
            steps /= steps.sum(1, keepdims=True)
            counts = np.convolve(_count(chain.spike_bins, states[:, 1:]), [0.2, 0.6, 0.2], "same")
            spikes = counts * (CENTRES > NEAREST) + PRIOR_STEPS * prior_spikes
            spikes /= chain.known.sum() + PRIOR_STEPS
        flagged = chain.doubt(states) > 0.5
        recurring = [] if clock is None else _recurring(flagged, rest, clock)
        moves = np.diff(np.where(flagged, np.nan, rest))
        signs = np.nan_to_num(np.sign(moves[:, 1:] * moves[:, :-1]))
        return cls(
            season=season,
            unit=unit,
            steps=steps.tolist(),
            spikes=spikes.tolist(),
            momentum=np.sin(np.pi / 2 * signs.sum() / (np.abs(signs).sum() + 20)),
            recurring=recurring,
        )

    def clean(self, windows: np.ndarray, clock: np.ndarray | None) -> Cleaned:
        """Readings in ``recurring`` slots are taken out too, but are not doubted."""
        season = _season(windows, self.season)
        rest = windows - season
        chain = _Chain(rest, self.season, self.unit)
        doubt = chain.doubt(chain.states(np.array(self.steps), np.array(self.spikes)))
        peaks = self.recurs(clock) if clock is not None else np.zeros(windows.shape, bool)
        wrong = np.isnan(windows) | peaks | (doubt > 0.5)
        expected = season + _between_neighbours(rest, ~wrong, self.momentum)
        values = np.where(wrong, expected, windows)
        return Cleaned(values, expected, doubt * ~peaks, _shift(values - season, ~wrong))

    def recurs(self, clock: np.ndarray) -> np.ndarray:
        if not self.recurring:
            return np.zeros(clock.shape, bool)
        return np.any(np.isin(slots(clock), self.recurring), axis=0)


def median(values: np.ndarray) -> np.ndarray:
    """Along the last axis, without NaN. Of two middle values the smaller in size, and of none 0."""
    count = (~np.isnan(values)).sum(-1, keepdims=True)
    ordered = np.sort(values)
    low, high = (np.take_along_axis(ordered, i, -1)[..., 0] for i in ((count - 1) // 2, count // 2))
    return np.nan_to_num(np.where(np.abs(low) < np.abs(high), low, high))


def in_cycles(values: np.ndarray, length: int) -> np.ndarray:
    """``(windows, cycles, length)``, with the last cycle ending where the window does."""
    padded = np.pad(values, ((0, 0), (-values.shape[1] % length, 0)), constant_values=np.nan)
    return padded.reshape(len(values), -1, length)


def _season(windows: np.ndarray, season: int) -> np.ndarray:
    """The window's drift, and the median over its cycles of each phase's offset."""
    length = windows.shape[1]
    drift = median((windows[:, season:] - windows[:, :-season]) if length > season else 0 * windows)
    line = drift[:, None] / season * np.arange(1 - length, 1) + median(windows)[:, None]
    if season == 1 or length < 2 * season:
        return line
    cycles = in_cycles(windows - line, season)
    offsets = median((cycles - median(cycles)[..., None]).swapaxes(1, 2))
    return line + offsets[:, np.arange(-length, 0) % season]


def _units(rest: np.ndarray, season: int) -> tuple[np.ndarray, np.ndarray]:
    """A window's typical step, and the factor for each place's stretch of time and phase."""
    length = rest.shape[1]
    sizes = np.abs(np.diff(rest, prepend=np.nan))
    sizes[sizes <= 1e-9 * median(np.abs(rest))[:, None]] = np.nan  # counts often stay put
    block, usual = season * -(-BLOCK // season), median(sizes)[:, None] + 1e-30
    local = median(in_cycles(sizes, block)).repeat(block, 1)[:, -length:]
    phases = median(in_cycles(sizes, season).swapaxes(1, 2)) / usual
    # Where spikes crowd together, most steps are theirs, so both have a limit.
    by_phase = 1 + length / (length + 8 * season) * (phases.clip(max=3) - 1) * (phases > 0)
    by_time = 1 + ((local / usual).clip(max=2.5) - 1) * (local > 0) / 2
    return usual, by_time * by_phase[:, np.arange(-length, 0) % season]


class _Chain:
    """The readings of each window, closed up over its holes. Time is the first axis."""

    def __init__(self, rest: np.ndarray, season: int, unit: float | None) -> None:
        self.order = (~np.isnan(rest)).argsort(1, kind="stable")
        usual, factor = _units(rest, season)
        own = usual if unit is None else np.clip(unit, usual / 30, usual * 30)
        rest, self.factor = (
            np.ascontiguousarray(np.take_along_axis(part, self.order, 1).T, np.float32)
            for part in ((rest / own).clip(-1e12, 1e12), factor * usual / own)
        )
        self.known = ~np.isnan(rest)
        earlier = np.pad(rest, ((STATES, 0), (0, 0)), constant_values=np.nan)
        distances = np.stack([rest - earlier[STATES - k : -k] for k in range(1, STATES + 1)], 1)
        # Steps are larger at some times than at others, but spikes take no notice.
        self.step_bins = _bins(distances / self.factor[:, None])
        self.spike_bins = _bins(distances[:, :-1])

    def states(self, steps: np.ndarray, spikes: np.ndarray) -> np.ndarray:
        """Their probabilities ``(time, states, windows)``, by the forward-backward algorithm."""
        # The last bin is for a reading with none before it, which must be good.
        widths = np.diff(EDGES)
        of_steps = np.column_stack([(1 - spikes.sum()) * steps / widths, np.ones(STATES)])
        good = np.empty(self.step_bins.shape, np.float32)
        for run, densities in enumerate(of_steps.astype(np.float32)):
            good[:, run] = densities[self.step_bins[:, run]]
        bad = (
            np.append(spikes / widths, 0).astype(np.float32)[self.spike_bins] * self.factor[:, None]
        )
        forward, state = np.empty_like(good), np.zeros_like(good[0])
        state[0] = 1
        for time, new in enumerate(forward):
            new[0], new[1:] = (state * good[time]).sum(0), state[:-1] * bad[time]
            state = np.divide(new, new.sum(0), out=new)
        backward = np.ones_like(state)
        for time in reversed(range(len(good))):
            forward[time] *= backward
            earlier = good[time] * backward[0]
            earlier[:-1] += bad[time] * backward[1:]
            backward = earlier / earlier.sum(0) + 1e-20
        return forward / forward.sum(1, keepdims=True)

    def doubt(self, states: np.ndarray) -> np.ndarray:
        """The probability of a spike, with each reading back in its place."""
        values = np.empty(self.order.shape)
        np.put_along_axis(values, self.order, 1 - states[:, 0].T, 1)
        return values


def _bins(distances: np.ndarray) -> np.ndarray:
    sizes = np.abs(distances).clip(max=1e9)
    bent = np.copysign(np.log(sizes + np.sqrt(sizes * sizes + 1)), distances)  # a faster arcsinh
    bins = (PER_UNIT * bent + BINS + 0.5).clip(0, 2 * BINS)
    return np.fmin(bins, 2 * BINS + 1).astype(np.uint8)


def _count(bins: np.ndarray, weights: np.ndarray) -> np.ndarray:
    return np.bincount(bins.ravel(), weights.ravel(), 2 * BINS + 2)[:-1]


def _priors() -> tuple[np.ndarray, np.ndarray]:
    """Steps are Student's, or seldom a jump. A jump or a spike may have any large size."""
    far = (CENTRES > NEAREST) * (1 + CENTRES) ** -0.25
    scales = 1.4 * np.arange(1, STATES + 1)[:, None] ** 0.3
    steps = np.diff(special.stdtr(4, EDGES / scales)) + PRIOR_JUMPS * far / far.sum()
    return steps, PRIOR_SPIKES * far / far.sum()


def _between_neighbours(values: np.ndarray, good: np.ndarray, momentum: float) -> np.ndarray:
    """Each step's place on the line between the nearest other good readings, or past the last."""
    length = values.shape[1]
    steps, edge = np.arange(length), np.ones((len(values), 1), int)
    left = np.maximum.accumulate(np.hstack([-edge, np.where(good, steps, -1)[:, :-1]]), 1)
    right = np.hstack([np.where(good, steps, length)[:, 1:], length * edge])
    right = np.minimum.accumulate(right[:, ::-1], 1)[:, ::-1]
    padded = np.pad(values, ((0, 0), (0, 1)), constant_values=np.nan)
    first, second = (np.take_along_axis(padded, side, 1) for side in (left, right))
    line = first + (second - first) * ((steps - left) / (right - left))
    last = np.where(good[:, -1:], length - 1, left[:, -1:])
    earlier = np.take_along_axis(left, last, 1)
    move = np.diff(np.take_along_axis(padded, np.hstack([earlier, last]), 1)) / (
        last - earlier
    ).clip(min=1)
    onward = np.cumsum(np.append(0, momentum ** np.arange(1, 5)))[(steps - last).clip(0, 4)]
    first += np.nan_to_num(move) * onward
    return np.nan_to_num(np.where(np.isnan(line), np.fmax(first, second), line))


def _shift(rest: np.ndarray, good: np.ndarray) -> np.ndarray:
    """A lasting step to a new level that dwarfs all other steps, for each reading before it."""
    steps, rows = np.diff(rest, prepend=rest[:, :1]), np.arange(len(rest))[:, None]
    length = steps.shape[1]
    place = np.abs(steps).argmax(1, keepdims=True)
    lags = np.arange(length) - place
    # Readings that were taken out spread a step over its neighbours.
    others = np.abs(np.where(np.abs(lags) > 2, steps, 0)).max(1)
    around = rest[rows, (place + np.arange(-5, 5)).clip(0, length - 1)]
    earlier, later, after = median(around[:, :5]), median(around[:, 5:]), good & (lags >= 0)
    size = later - earlier
    lasting = np.abs(median(rest[:, -3:]) - later) < np.abs(size) / 2
    enough = (after.sum(1) >= 3) & (good.sum(1) >= BLOCK)
    # A series that has been near that level before may well come back from it.
    new = np.where(lags < -2, np.abs(rest - later[:, None]), np.inf).min(1) > np.abs(size) / 4
    return (size * (lasting & enough & new & (np.abs(size) > 2 * others)))[:, None] * (lags < 0)


def _recurring(flagged: np.ndarray, rest: np.ndarray, clock: np.ndarray) -> list[int]:
    """The calendar's slots in which most readings stand out, too often for chance."""
    known = ~np.isnan(rest)
    places, flagged = slots(clock[known]), flagged[known]

    def standing_out(own: np.ndarray) -> tuple[float, list[int]]:
        hits, counts = np.bincount(own[flagged], minlength=SLOTS), np.bincount(own, minlength=SLOTS)
        chance = special.bdtrc(hits - 1, counts, max(flagged.mean(), 0.01))
        rare = chance < 1e-3 / np.count_nonzero(counts)
        new = np.flatnonzero(rare & (hits > 0.6 * counts) & (counts < 0.2 * len(own)))
        return (2 * hits - counts)[new].sum(), new.tolist()

    found: list[int] = []
    # The kind of slot that explains most goes first: a month's 31st is also its last day.
    while len(flagged) and (new := max(map(standing_out, places))[1]):
        left = ~np.isin(places, new).any(0)
        places, flagged, found = places[:, left], flagged[left], found + new
    return found
