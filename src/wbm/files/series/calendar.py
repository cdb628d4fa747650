"""Where a time lies in the day, the week, the month and the year. Times are days since 1970."""

import numpy as np

YEAR = 365.2425
KINDS = 4
SLOTS = KINDS * 10_000
WAVES = {1.0: 3, 7.0: 3, YEAR: 2}  # each cycle in days, with its number of harmonics


def slots(clock: np.ndarray) -> np.ndarray:
    """Along a new first axis: the hour of the week, of the month from each end, and of the year."""
    hours = (np.nan_to_num(clock) * 24 + 1e-4).astype(np.int64).astype("datetime64[h]")
    month = hours.astype("datetime64[M]")
    in_month = (hours - month).astype(int)
    in_year = month.astype(int) % 12 * 744 + in_month
    kinds = hours.astype(int) % 168, in_month, (month + 1 - hours).astype(int), in_year
    return np.stack([kind + index * SLOTS // KINDS for index, kind in enumerate(kinds)])


def cycles_seen(clock: np.ndarray) -> list[float]:
    """The cycles that these times resolve, and pass through about twice or more."""
    times = np.unique(clock[~np.isnan(clock)])
    step, span = np.median(np.diff(times)), np.ptp(times)
    return [cycle for cycle in WAVES if 2 * step <= cycle <= span / 1.9]


def waves(clock: np.ndarray, cycles: list[float]) -> np.ndarray:
    """Sines and cosines, along a new last axis."""
    turns = [clock / cycle % 1 * k for cycle in cycles for k in range(1, WAVES[cycle] + 1)]
    angles = 2 * np.pi * np.moveaxis(np.array(turns, np.float32).reshape(-1, *clock.shape), 0, -1)
    return np.concatenate([np.sin(angles), np.cos(angles)], -1)
