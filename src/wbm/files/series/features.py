"""What the forecaster reads of a window: its cleaned past, and simple forecasts to correct.

All of it is relative to the window's last good reading and to the size of its recent steps, so one
model serves any level, and series of any size.
"""

from typing import NamedTuple, Self

import numpy as np
from pydantic import BaseModel

from wbm.files.samples import SeriesLayout
from wbm.files.series import calendar
from wbm.files.series.spikes import Spikes, in_cycles, median

# The simple forecasts. The first ones are forecasts of their own, and the others are terms.
PATHS = ("smooth", "seasonal", "long seasonal", "usual", "median")
TERMS = ("profile", "recent profile", "long profile", "growth", "drift", "recent drift")
RATES = (0.6, 0.3, 0.1, 0.03, 0.0)  # at which the levels forget
MOST_LAGS, RECENT_LAGS = 200, 48
FARTHEST = 300.0  # units; more than that is cut off


class Parts(NamedTuple):
    """Of one target, as arrays or tensors with a first axis of windows."""

    frame: np.ndarray  # the anchor and the unit, of which all the rest is free
    levels: np.ndarray
    context: np.ndarray  # the size of the steps, what was cleaned, and the other inputs
    paths: np.ndarray  # (windows, horizon, `PATHS` and `TERMS`)
    peaks: np.ndarray  # (windows, horizon), which recur in the calendar, and come on top
    waves: np.ndarray  # (windows, horizon, any)
    lags: np.ndarray  # the latest last


class Features(BaseModel, frozen=True):
    """All that was fitted to make them."""

    spikes: list[Spikes]  # for each target
    cycles: list[float]
    centres: list[float] | None  # of the targets, if the file is one series

    @classmethod
    def of(cls, layout: SeriesLayout, tiles: np.ndarray, clock: np.ndarray) -> Self:
        """From windows that do not overlap, and the times of all."""
        past, dated = tiles[:, : layout.look_back], isinstance(layout.step, str)
        columns = [past[..., index] for index in range(len(layout.targets))]
        times = past[..., -1] if dated else None
        return cls(
            spikes=[
                Spikes.of(column, times, layout.seasons[0], not layout.series) for column in columns
            ],
            cycles=calendar.cycles_seen(clock) if dated else [],
            centres=None if layout.series else [float(median(c.ravel())) for c in columns],
        )

    def apply(self, layout: SeriesLayout, windows: np.ndarray) -> list[Parts]:
        past, clock = windows[:, : layout.look_back, :-1], windows[:, layout.look_back :, -1]
        others = _changes(past[:, -max(3 * min(layout.seasons[0], 48), 24) :])
        waves, found = calendar.waves(clock, self.cycles), []
        for index, spikes in enumerate(self.spikes):
            raw, times = np.ascontiguousarray(past[..., index]), windows[:, : layout.look_back, -1]
            values, expected, doubt, shift = spikes.clean(raw, times)
            values = values + shift
            started = np.maximum.accumulate(~np.isnan(raw), 1)
            anchor, unit = values[:, -1:], _unit(values, started)
            scaled = ((values - anchor) / unit).clip(-1e6, 1e6).astype(np.float32)
            levels, paths = _paths(scaled, started, anchor / unit, layout)
            removed = np.nan_to_num(raw - values)[:, -2:] / unit
            centre = self.centres[index] if self.centres else anchor
            context = np.column_stack(
                [
                    (centre - anchor) / unit / 10,
                    np.arcsinh(removed),
                    doubt[:, -2:],
                    np.isnan(raw[:, -1]),
                    _roughness(scaled, started, layout.seasons),
                    np.delete(others, index, 1).reshape(len(raw), -1),
                ]
            )
            heights = np.where(spikes.recurs(times), raw - expected, np.nan)
            peaks = spikes.recurs(clock) * (median(heights)[:, None] if spikes.recurring else 0)
            rest = levels, context, paths, peaks / unit, waves, scaled[:, lags(layout)]
            limited = (part.clip(-FARTHEST, FARTHEST).astype(np.float32) for part in rest)
            found.append(Parts(np.hstack([anchor, unit]), *limited))
        return found


def lags(layout: SeriesLayout) -> np.ndarray:
    """As negative indices: all recent steps, and fewer of the older ones."""
    count = min(layout.look_back, max(layout.seasons[-1] + layout.seasons[0], RECENT_LAGS))
    older = np.linspace(RECENT_LAGS, count, MOST_LAGS - RECENT_LAGS).round().astype(int)
    return np.unique(-np.append(np.arange(1, RECENT_LAGS), older).clip(max=count))


def _fading(length: int, rate: float) -> np.ndarray:
    return ((1 - rate) ** np.arange(length)[::-1]).clip(min=1e-12).astype(np.float32)


def _mean(values: np.ndarray, known: np.ndarray, rate: float) -> np.ndarray:
    """Along the last axis. Each step back weighs less, by the ``rate``."""
    weights = _fading(values.shape[-1], rate)
    return (values * known) @ weights / (known @ weights + 1e-20)


def _unit(values: np.ndarray, started: np.ndarray) -> np.ndarray:
    steps = _mean(np.abs(np.diff(values)), started[:, :-1], 4 / values.shape[1] / 2)
    return np.maximum(steps, 1e-9 * np.abs(values[:, -1]) + 1e-30)[:, None]


def _paths(
    values: np.ndarray, started: np.ndarray, height: np.ndarray, layout: SeriesLayout
) -> tuple[np.ndarray, np.ndarray]:
    """The levels without the season, and the paths. ``height`` is the anchor's, above zero."""
    length, short, long = values.shape[1], layout.seasons[0], layout.seasons[-1]
    past, ahead = np.arange(-length, 0), np.arange(layout.horizon)
    known = started.astype(np.float32)
    lag = min(short, length - 1)
    changes, both = (values[:, lag:] - values[:, :-lag]) / lag, known[:, :-lag]
    drift, recent_drift = (_mean(changes, both, rate)[:, None] for rate in (0, 1 / (lag + 8)))

    lasting, recent = _profiles(values, known, short, (0.1, 0.4))
    profile = 0.6 * lasting + 0.4 * recent
    # The drift counts as far as it stands out from chance.
    scatter = _mean((changes - drift) ** 2, both, 0) * lag / (both.sum(1) + 1e-9)
    trend = 0.9 * drift**3 / (drift**2 + 4 * scatter[:, None] + 1e-20)
    rest = values - profile[:, past % short]
    (long_profile,) = _profiles(rest, known, long if long > short else 1, (0.15,))
    levels = np.column_stack([_mean(rest, known, rate) for rate in RATES]) - rest[:, -1:]

    def onward(cycle: np.ndarray) -> np.ndarray:
        return cycle[:, ahead % cycle.shape[1]] - cycle[:, -1:]

    def last_cycle(season: int) -> np.ndarray:
        return values[:, ahead % season - season] if season <= length else 0 * onward(profile)

    # A season that grows with the level is now larger than its mean over the window.
    mean = _mean(values, known, 0.1 / short)[:, None]
    positive = (values.min(1, keepdims=True) + height > 0) & (height + mean > 0)
    growth = np.where(positive, (levels[:, 1:2] - profile[:, -1:] - mean), 0) / np.where(
        positive, height + mean, 1
    )
    growth = growth.clip(-1, 1)
    masked = np.where(started, values, np.nan)
    usual = median(in_cycles(masked, short)[:, -8:].swapaxes(1, 2))
    paths = (
        _level(rest - trend * past, known)
        - rest[:, -1:]
        + trend * ahead
        + onward(profile) * (1 + 0.7 * growth),
        last_cycle(short),
        last_cycle(long),
        usual[:, ahead % short],
        median(masked[:, -max(2 * short, 28) :])[:, None] + 0 * ahead,
        onward(profile),
        onward(recent) - onward(profile),
        onward(long_profile),
        onward(profile) * growth,
        drift * (ahead + 1),
        (recent_drift - drift) * 10 * (1 - 0.9 ** (ahead + 1)),
    )
    levels = np.column_stack(
        [levels, rest[:, -2] - rest[:, -1], profile[:, -1], long_profile[:, -1]]
    )
    return levels, np.stack(paths, -1, dtype=np.float32)


def _level(values: np.ndarray, known: np.ndarray) -> np.ndarray:
    """Exponential smoothing, at the rate that suits a random walk under this much noise."""
    lag = min(4, values.shape[1] - 1)
    one, more = (
        _mean(np.abs(values[:, k:] - values[:, :-k]), known[:, :-k], 0.01) ** 2 for k in (1, lag)
    )
    walk = ((more - one) / 3).clip(0.06 * one, 0.9 * one) + 1e-20
    rate = 2 / (1 + np.sqrt(1 + 2 * (one - walk).clip(min=0) / walk))
    values, known = values[:, -32:], known[:, -32:]
    weights = known * (1 - rate[:, None]) ** np.arange(values.shape[1])[::-1]
    return (values * weights).sum(1, keepdims=True) / (weights.sum(1, keepdims=True) + 1e-20)


def _profiles(
    values: np.ndarray, known: np.ndarray, season: int, rates: tuple[float, ...]
) -> list[np.ndarray]:
    """Each phase's mean offset from the moving average over a cycle. Phase 0 is the next step."""
    length = values.shape[1]
    if season == 1 or length <= season:
        return [np.zeros((len(values), season), np.float32) for _ in rates]
    totals = np.pad(values, ((0, 0), (1, 0))).cumsum(1, dtype=np.float64)
    averages = ((totals[:, season:] - totals[:, :-season]) / season).astype(np.float32)
    # Centred where it can be. Near the ends of the readings it is the nearest whole cycle's.
    first = (known == 0).sum(1, keepdims=True)
    middle = np.maximum(np.arange(length) - season // 2, first).clip(max=length - season)
    slope = (averages[:, -1:] - np.take_along_axis(averages, middle[:, :1], 1)) / np.maximum(
        length - season - middle[:, :1], season
    )
    trend = np.take_along_axis(averages, middle, 1) + slope * (
        np.arange(length) - middle - (season - 1) / 2
    )
    offsets, weights = (
        np.nan_to_num(in_cycles(part.astype(np.float32), season)).swapaxes(1, 2)
        for part in (values - trend, known)
    )
    profiles = [_mean(offsets, weights, rate) for rate in rates]
    # James and Stein's shrinkage, since noise alone would give a profile too.
    count = weights.sum((1, 2))
    noise = (weights * (offsets - profiles[0][..., None]) ** 2).sum((1, 2)) / (count - season).clip(
        min=1
    )
    chance = noise / (count / season).clip(1, 2 / rates[0])
    kept = (1 - chance / (profiles[0].var(1) + 1e-20)).clip(min=0)[:, None]
    return [kept * (profile - profile.mean(1, keepdims=True)) for profile in profiles]


def _roughness(values: np.ndarray, started: np.ndarray, seasons: tuple[int, ...]) -> np.ndarray:
    """How well the last value would have done at a few lags, and lately. It tells series apart."""
    length = values.shape[1]
    sizes = []
    for lag, rate in ((1, 0.15), (2, 0.02), (5, 0.02), (seasons[0], 0.02), (seasons[-1], 0.01)):
        lag = min(lag, length - 1)
        sizes.append(_mean(np.abs(values[:, lag:] - values[:, :-lag]), started[:, :-lag], rate))
    return np.log(np.column_stack(sizes) + 0.1)


def _changes(recent: np.ndarray) -> np.ndarray:
    """``(windows, inputs, 4)``: the last steps of each input, and its offset from its median."""
    recent = recent.swapaxes(1, 2)
    steps = np.diff(recent, prepend=np.nan)[..., -max(3, recent.shape[-1]) :]
    offsets = recent - median(recent)[..., None]
    found = [
        part[..., -count:] / (median(np.abs(np.where(part == 0, np.nan, part)))[..., None] + 1e-30)
        for part, count in ((steps, 3), (offsets, 1))
    ]
    return 3 * np.tanh(np.nan_to_num(np.concatenate(found, -1)) / 6)
