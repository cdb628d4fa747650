"""What a forecaster must beat: the last value, the last season, and a ridge regression on lags."""

import numpy as np

from wbm.files.samples import Samples, SeriesLayout
from wbm.files.series.windows import Windows, chunks, filled_past, windows_of
from wbm.files.splitting import thinned

LAST, SEASONAL, RIDGE = "last value", "seasonal naive", "ridge on lags"
PENALTIES = 10.0 ** np.arange(-5, 2.5, 0.5)  # in the lags' mean squares
MOST_LAGS, MOST_VALUES = 400, 8 * 10**6
VALIDATION = 0.25


def fit(samples: Samples, scales: np.ndarray) -> dict[str, np.ndarray]:
    """``scales`` has each window's, for each target, so that every series counts alike."""
    layout = windows_of(samples).layout
    rows = thinned(np.arange(len(samples)), MOST_VALUES // (_lags(layout) + layout.horizon))
    past = np.concatenate([_past(layout, chunk) for chunk in chunks(windows_of(samples)[rows])])
    fitted: dict[str, np.ndarray] = {}
    for index in range(len(layout.targets)):
        x, y, scale = past[..., index], samples.targets[rows, :, index], scales[rows, index, None]
        seasons = [season for season in layout.seasons if season <= x.shape[1]] or [1]
        season = min(seasons, key=lambda s: _error(_repeat(x, s, layout.horizon), y, scale))
        fitted |= {f"season {index}": np.array(season), f"ridge {index}": _ridge(x, y, scale)}
    return fitted


def predict(
    fitted: dict[str, np.ndarray], layout: SeriesLayout, windows: Windows | np.ndarray
) -> dict[str, np.ndarray]:
    found: dict[str, list[np.ndarray]] = {}
    for chunk in chunks(windows):
        columns = []
        for index, x in enumerate(np.moveaxis(_past(layout, chunk), -1, 0)):
            own = {LAST: _repeat(x, 1, layout.horizon)}
            if (weights := fitted.get(f"ridge {index}")) is not None:  # format 1 has none
                if layout.seasons != (1,):
                    own[SEASONAL] = _repeat(x, int(fitted[f"season {index}"]), layout.horizon)
                own[RIDGE] = x @ weights[:-1] + weights[-1]
            columns.append(own)
        for name in columns[0]:
            found.setdefault(name, []).append(np.stack([own[name] for own in columns], -1))
    return {name: np.concatenate(parts) for name, parts in found.items()}


def _lags(layout: SeriesLayout) -> int:
    longest = max(layout.seasons, default=1)
    wanted = max(min(max(2 * longest, 2 * layout.horizon, 24), MOST_LAGS), longest + 1)
    return min(wanted, layout.look_back)


def _past(layout: SeriesLayout, windows: np.ndarray) -> np.ndarray:
    return filled_past(layout, windows)[:, -_lags(layout) :].copy()


def _repeat(x: np.ndarray, season: int, horizon: int) -> np.ndarray:
    return x[:, np.arange(horizon) % season - season]


def _error(forecast: np.ndarray, y: np.ndarray, scale: np.ndarray) -> float:
    return float(np.nansum(np.abs(forecast - y) / scale))


def _ridge(x: np.ndarray, y: np.ndarray, scale: np.ndarray) -> np.ndarray:
    """The weights of the lags, and a last row of intercepts.

    The last windows choose the penalty, the number of lags, and whether to shrink towards the
    last value or the mean.
    """
    cut = int(len(x) * (1 - VALIDATION))
    end = max(cut - y.shape[1] + 1, cut // 2)  # no target on both sides, if there is room
    most = min(x.shape[1], max(2, end // 2))  # a few windows cannot judge many lags
    counts = {min(most, max(3, count)) for count in (most, most // 2 + 2, most // 8)}
    tried = {
        (count, anchored, index): _error(x[cut:] @ w[:-1] + w[-1], y[cut:], scale[cut:])
        for count in sorted(counts)
        for anchored in (True, False)
        for index, w in enumerate(_solutions(x[:end], y[:end], scale[:end], count, anchored))
    }
    count, anchored, index = min(tried, key=lambda key: tried[key])
    return _solutions(x, y, scale, count, anchored)[index]


def _solutions(
    x: np.ndarray, y: np.ndarray, scale: np.ndarray, count: int, anchored: bool
) -> list[np.ndarray]:
    """One for each penalty."""
    anchor, weights, known = x[:, -1:] * anchored, scale[:, 0] ** -2.0, ~np.isnan(y)
    usual = weights @ np.nan_to_num(y - x[:, -1:]) / (weights @ known + 1e-300)
    lags, y = x[:, -count:] - anchor, np.where(known, y, x[:, -1:] + usual) - anchor
    centre = np.average(lags, 0, weights)
    lags = (lags - centre) / scale
    values, vectors = np.linalg.eigh(lags.T @ lags)
    unit = values.mean() + 1e-12

    def solve(cross: np.ndarray, penalty: float) -> np.ndarray:
        return vectors @ (cross / (values.clip(min=0) + penalty * unit)[:, None])

    for _ in range(0 if known.all() else 6):  # an unknown target becomes its own forecast
        mean = np.average(y, 0, weights)
        own = solve(vectors.T @ (lags.T @ ((y - mean) / scale)), 0.01)
        y = np.where(known, y, mean + scale * (lags @ own))
    mean = np.average(y, 0, weights)
    y = (y - mean) / scale
    cross, solutions = vectors.T @ (lags.T @ y), []
    for penalty in PENALTIES:
        own = solve(cross, penalty)
        full = np.vstack([np.zeros((x.shape[1] - count, y.shape[1])), own, mean - centre @ own])
        full[-2] += anchored * (1 - own.sum(0))
        solutions.append(full)
    return solutions
