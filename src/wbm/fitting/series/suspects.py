"""Which readings of a series are spikes?"""

import numpy as np

from wbm.files.series.features import Features
from wbm.files.series.prepared import tiled
from wbm.files.series.reading import Panel
from wbm.files.series.windows import Windows, chunks
from wbm.fitting.mixture import Verdict, fit_errors
from wbm.fitting.suspects import Review, worst


def review(features: Features, panel: Panel) -> Review:
    """Each reading against what the season and its neighbours on both sides make of it.

    It must be a spike to the forecaster, and also too far out for the errors' own long tail.
    """
    look_back, count = panel.layout.look_back, len(panel.layout.targets)
    windows = Windows.of(panel)
    tiles = tiled(windows, max(1, look_back // 2))
    tiles = tiles[tiles.origins.argsort()]
    expected, doubt = np.zeros((2, len(windows.values), count))
    for index, spikes in enumerate(features.spikes):
        pasts = (chunk[:, :look_back] for chunk in chunks(tiles))
        parts = [spikes.clean(past[..., index], past[..., -1]) for past in pasts]
        rows = (row for part in parts for row in zip(part.expected, part.doubt, strict=True))
        for end, first, row in zip(tiles.origins, tiles.firsts[tiles.series], rows, strict=True):
            # A window judges poorly at its edges, so the next one takes over a quarter way in.
            length = min(end - first, look_back - look_back // 4)
            expected[end - length : end, index] = row[0][-length:]
            doubt[end - length : end, index] = row[1][-length:]
    steps = windows.origins - 1
    readings, expected, doubt = windows.values[steps, :count], expected[steps], doubt[steps]
    verdicts = []
    for ours, theirs, spike in zip(expected.T, readings.T, doubt.T, strict=True):
        known, verdict = ~np.isnan(theirs), np.zeros((2, len(theirs)))
        verdict[:, known] = fit_errors(ours[known], theirs[known], np.empty((known.sum(), 0)))[1]
        verdicts.append(Verdict(np.minimum(verdict[0], spike), verdict[1]))
    lines = np.concatenate([series.lines for series in panel.series])
    read = np.flatnonzero(~np.isnan(readings).all(1))
    each = Verdict(*(np.column_stack(part)[read] for part in zip(*verdicts, strict=True)))
    judged = lines[read], readings[read], expected[read]
    return Review(*judged, worst(each), exchangeable=False, by_target=each.probability)
