"""After how many steps a series repeats, and how much of its past a forecast needs."""

import numpy as np
import pandas as pd
from scipy.signal import correlate

from wbm.files import steps

LONGEST = 1500  # steps of a season
MOST_STEPS, MOST_SERIES = 20_000, 200  # that are searched for one
USUAL_MOST = 1024  # steps of a look-back
SEARCHED = 0.7  # of the readings, by time; the rest is the backtest's


def find_seasons(
    step: steps.Step, series: list[np.ndarray], clocks: list[np.ndarray]
) -> tuple[int, ...]:
    """One or two, the shorter first: the calendar's, unless the readings have a clearer one."""
    longest = max(map(len, series))
    usual = [count for count in steps.cycles(step) if count <= min(LONGEST, longest / 2)][:2]
    pairs = list(zip(series, clocks, strict=True))
    read = np.sort(np.concatenate([clock[~np.isnan(values)] for values, clock in pairs]))
    end = read[int(SEARCHED * len(read))] if len(read) else -np.inf
    earlier = [values[clock < end][-MOST_STEPS:] for values, clock in pairs if clock[0] < end]
    found = _clearest(earlier[:MOST_SERIES], usual)
    return (found,) if found else tuple(usual) or (1,)


def usual_look_back(seasons: tuple[int, ...], horizon: int) -> int:
    """Enough cycles for a steady profile, but few of a very long season."""
    short, long = seasons[0], seasons[-1]
    wanted = max(min(16 * short, 112), 6 * short, 4 * long, 64)
    affordable = max(USUAL_MOST, 3 * short, 2 * long + 2)
    return max(min(wanted, affordable), min(4 * horizon, USUAL_MOST))


def _clearest(series: list[np.ndarray], usual: list[int]) -> int | None:
    """The lag at which the autocorrelation rises farthest above what shorter lags have."""
    lags = min(LONGEST + 1, max(map(len, series), default=0) // 3)
    if lags < 4:
        return None
    sums, counts = np.zeros(2 * lags), np.zeros(2 * lags)
    for values in series:
        level = pd.Series(values).rolling(lags, center=True, min_periods=1).median()
        ranks = (values - level).rank().to_numpy()  # which no spike can sway
        if (known := ~np.isnan(ranks)).sum() > 8 and np.nanstd(ranks):
            scores = np.nan_to_num((ranks - np.nanmean(ranks)) / np.nanstd(ranks))
            for total, part in ((sums, scores), (counts, known.astype(float))):
                products = correlate(part, part)[len(part) - 1 :][: 2 * lags]
                total[: len(products)] += products
    likeness = sums / counts.clip(min=1)
    rise = (likeness - np.minimum.accumulate(likeness))[:lags].clip(max=likeness[:lags])
    # Bartlett's standard error: a wandering series has chance cycles.
    chance = np.sqrt((2 * np.cumsum(likeness[:lags] ** 2) - 1).clip(min=1) / max(counts[0], 1))
    peaks = np.flatnonzero((likeness[1 : lags + 1] <= likeness[:lags]) & (rise > 0.8 * rise.max()))
    if not len(peaks):
        return None
    lag = int(peaks[0])
    # Its multiples tell its length more exactly.
    near = range(max(2, lag - 1 - lag // 20), min(lags, lag + 2 + lag // 20))
    multiples = np.arange(1, min(8, (2 * lags - 1) // max(near, default=lag)) + 1)
    lag = max(near, key=lambda own: likeness[own * multiples].sum(), default=lag)
    # A true season comes round again, and about as clearly.
    clear = rise[lag] > max(0.25, 2.5 * chance[lag]) and likeness[2 * lag] > 0.6 * likeness[lag]
    known = any(
        abs(lag - count) <= 0.1 * count or (count < lags and rise[count] > 0.5 * rise[lag])
        for count in usual
    )
    return lag if clear and not known else None
