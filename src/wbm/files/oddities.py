"""Numbers in a table that are no measurements: markers of missing values, and running numbers."""

import re
from collections.abc import Mapping

import numpy as np

from wbm.files.wording import folded

# -99, 999.9, -9999, -32768, 1e30 and the like.
USUAL_MARKER = re.compile(r"-?(9{2,}(\.9+|\.25)?|3276[78]|65535|2.147484e\+09|[\d.]+e\+[23]\d)")
TIME_WORD = re.compile(r"(?<![a-z])(year|month|week|day|hour|time|age)s?(?![a-z])")


def undeclared_markers(columns: Mapping[str, np.ndarray]) -> dict[str, tuple[float, ...]]:
    """The values that stand for missing ones, for each column that has any.

    A marker lies at one end of its column, far from all the rest. Less distance is asked of a
    value that is a marker in another column, or that is spelled like one.
    """
    found = {name: _markers(values, set()) for name, values in columns.items()}
    if known := set().union(*found.values()):
        found = {name: _markers(values, known) for name, values in columns.items()}
    return {name: markers for name, markers in found.items() if markers}


def _markers(column: np.ndarray, known: set[float]) -> tuple[float, ...]:
    values, counts = np.unique(column[~np.isnan(column)], return_counts=True)
    if len(values) < 6:
        return ()
    # Spikes may lie beyond a marker, and a column may have two.
    ends = {*range(3), *range(len(values) - 3, len(values)), *np.argsort(counts)[-3:].tolist()}
    candidates = [i for i in sorted(ends) if values[i] in known or _looks(values[i], counts[i])]
    if not candidates or len(values) - len(candidates) < 3:
        return ()
    rest, weights = np.delete(values, candidates), np.delete(counts, candidates)
    low, high = np.quantile(rest, [0.01, 0.99], weights=weights, method="inverted_cdf")
    markers = []
    for index in candidates:
        value = float(values[index])
        gap, width = max(low - value, value - high), max(high - low, 1e-30)
        alone = weights[np.abs(rest - value) < gap / 2].sum() <= counts[index] / 10
        usual = value in known or bool(USUAL_MARKER.fullmatch(f"{value:.7g}"))
        needed = (0 if low >= 0 else 1) if usual and value < 0 else 3 if usual else 5
        if gap > needed * width and alone and (usual or low >= 0):
            markers.append(value)
    return tuple(markers)


def _looks(value: float, count: int) -> bool:
    """Like a usual marker, or a round negative number that recurs."""
    if USUAL_MARKER.fullmatch(f"{value:.7g}"):
        return count >= 3 or abs(value) >= 999
    return count >= 5 and value <= -100 and value % 100 == 0


def is_running_number(name: str, values: np.ndarray) -> bool:
    """Whole numbers that lie too densely to be all different by chance, unless they count time."""
    if TIME_WORD.search(folded(name)) or (values != values.round()).any():
        return False
    ordered = np.sort(values)
    steps = np.diff(ordered)
    if not steps.all():
        return False
    expected_ties = len(values) / (2 * np.median(steps))
    return bool(expected_ties >= 10)
