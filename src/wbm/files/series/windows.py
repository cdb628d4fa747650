"""A panel as samples: windows of the past, each with the targets that follow it."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Any, Self, cast

import numpy as np
import pandas as pd

from wbm.errors import require
from wbm.files.samples import Samples, SeriesLayout
from wbm.files.series.reading import Panel, first_notes
from wbm.files.splitting import thinned
from wbm.files.wording import counted

MOST_TARGETS = 5 * 10**6  # values, over all windows
FEWEST_WINDOWS = 4  # to train on
HELD_OUT = 0.3  # the end of the file, which the folds of a backtest share out
MOST_HELD_OUT = 6000  # windows of a backtest
CHUNK = 2**20  # values that are cut at a time


@dataclass(frozen=True)
class Windows:
    """Stands for an array ``(windows, look-back + horizon, inputs + 1)``, which is cut on demand.

    The last channel is the clock, in days since 1970, and is all that the horizon's rows hold. A
    window that starts before its series does is filled up with NaN.
    """

    layout: SeriesLayout
    values: np.ndarray  # of every series in turn, each followed by a horizon of empty rows
    firsts: np.ndarray  # the row at which each series starts
    origins: np.ndarray  # the row at which each forecast starts

    @classmethod
    def of(cls, panel: Panel) -> Self:
        """A window after every step."""
        horizon = panel.layout.horizon
        parts = [
            np.column_stack(
                [
                    np.pad(each.values, ((0, horizon), (0, 0)), constant_values=np.nan),
                    each.axis.clock(horizon),
                ]
            )
            for each in panel.series
        ]
        firsts = np.cumsum([0, *map(len, parts)])[:-1]
        origins = [
            f + 1 + np.arange(len(s.values)) for f, s in zip(firsts, panel.series, strict=True)
        ]
        return cls(panel.layout, np.concatenate(parts), firsts, np.concatenate(origins))

    def __len__(self) -> int:
        return len(self.origins)

    def __getitem__(self, rows: Any) -> Any:
        if isinstance(rows, int):
            return self[[rows]].copy()[0]
        return replace(self, origins=self.origins[rows])

    @property
    def series(self) -> np.ndarray:
        return self.firsts.searchsorted(self.origins, "right") - 1

    def copy(self) -> np.ndarray:
        """The array itself."""
        look_back = self.layout.look_back
        rows = self.origins[:, None] + np.arange(-look_back, self.layout.horizon)
        windows = self.values[rows.clip(min=0)]
        windows[rows < self.firsts[self.series, None]] = np.nan
        windows[:, look_back:, :-1] = np.nan
        return windows

    def targets(self) -> np.ndarray:
        rows = self.origins[:, None] + np.arange(self.layout.horizon)
        return self.values[:, : len(self.layout.targets)][rows]

    def readings(self, start: int, stop: int) -> np.ndarray:
        """How many each target has in that range of steps from each window's origin."""
        known = ~np.isnan(self.values[:, : len(self.layout.targets)])
        totals = np.pad(known.cumsum(0), ((1, 0), (0, 0)))
        return (
            totals[self.origins + stop]
            - totals[np.maximum(self.origins + start, self.firsts[self.series])]
        )


def chunks(windows: Windows | np.ndarray) -> Iterator[np.ndarray]:
    size = max(1, CHUNK // windows[0].size)
    return (windows[start : start + size].copy() for start in range(0, len(windows), size))


def filled_past(layout: SeriesLayout, windows: np.ndarray) -> np.ndarray:
    """The targets' readings as they are, with each hole filled by the reading before it."""
    past = windows[:, : layout.look_back, : len(layout.targets)].swapaxes(0, 1)
    filled = pd.DataFrame(past.reshape(len(past), -1)).ffill().bfill().fillna(0).to_numpy()
    return filled.reshape(past.shape).swapaxes(0, 1)


def samples_of(panel: Panel, fewest: int | None = None) -> Samples:
    """In time order: the windows that have a recent reading, and a target to score."""
    layout, windows = panel.layout, Windows.of(panel)
    lengths = np.array([len(each.values) for each in panel.series])
    # Early windows would teach the model to do without a history that it will always have.
    wanted = min(
        layout.look_back,
        max(2 * layout.seasons[0], 8, layout.look_back // 4)
        if layout.seasons
        else layout.look_back,
    )
    history = fewest or np.clip(lengths // 3, 2, wanted)[windows.series]
    usable = windows.origins - windows.firsts[windows.series] >= history
    usable &= windows.readings(0, layout.horizon).any(1)
    usable &= windows.readings(-min(max(layout.horizon, 3), layout.look_back), 0).all(1)
    usable &= (windows.readings(-layout.look_back, 0) >= 2).all(1)
    require(
        bool(usable.any()),
        f"{panel.path} has too few rows: no reading follows {np.min(history)} steps of history",
    )
    most = max(1000, MOST_TARGETS // (layout.horizon * len(layout.targets)))
    notes = list(panel.notes)
    if usable.sum() > most:
        notes.append(f"Using a random {most:,} of {usable.sum():,} overlapping windows.")
    windows = windows[thinned(np.flatnonzero(usable), most)]
    windows = windows[windows.values[windows.origins, -1].argsort(kind="stable")]
    places = windows.values[windows.origins, -1]
    return Samples(
        layout, cast(np.ndarray, windows), windows.targets(), places, None, notes, source=panel
    )


def windows_of(samples: Samples) -> Windows:
    return cast(Windows, samples.inputs)


def before(samples: Samples, time: float) -> Samples:
    """What was known then: the earlier windows, without their targets from that time on."""
    known = samples[np.flatnonzero(samples.places < time)]
    windows = windows_of(known)
    clock = windows.values[:, -1][windows.origins[:, None] + np.arange(windows.layout.horizon)]
    targets = np.where(clock[..., None] < time, known.targets, np.nan)
    return replace(known, targets=targets)[np.flatnonzero(~np.isnan(targets).all((1, 2)))]


def training_set(samples: Samples, time: float) -> Samples:
    """What was known before that time, if it is enough for a backtest."""
    known, horizon = before(samples, time), samples.targets.shape[1]
    reach = (~np.isnan(known.targets)).any(0).sum(0).min()
    require(
        len(known) >= FEWEST_WINDOWS and reach == horizon,
        f"Too few rows for a backtest: {counted(len(known), 'window')} would be left to train on, "
        f"with a horizon of {horizon}. Use a shorter --horizon",
    )
    return known


def backtest_folds(samples: Samples, count: int, share: float = HELD_OUT) -> list[np.ndarray]:
    """The last windows, in consecutive parts. Windows of one time stay together."""
    times = np.unique(samples.places[int(len(samples) * (1 - share)) :])
    require(
        len(times) >= count, f"Too few rows for {count} folds: the backtest has {len(times)} times"
    )
    starts = samples.places.searchsorted([part[0] for part in np.array_split(times, count)])
    return np.split(np.arange(len(samples)), starts)[1:]


def latest(panel: Panel, fewest: int) -> tuple[Windows, list[str]]:
    """The window that ends with each series' last reading, and notes on those that have none."""
    layout, windows = panel.layout, Windows.of(panel)
    origins, refusals, notes = [], [], []
    for first, series in zip(windows.firsts, panel.series, strict=True):
        owner = f"{layout.series} {series.name!r}" if layout.series else panel.path
        known = ~np.isnan(series.values[:, : len(layout.targets)])
        empty = np.where(known.any(0), known[::-1].argmax(0), len(known))
        end = len(known) - empty.min()
        recent = known[max(0, end - layout.look_back) : end].sum(0).min()
        if empty.max() > layout.horizon:
            refusals.append(
                f"{owner} has no reading of {layout.targets[empty.argmax()]!r} in its last "
                f"{counted(empty.max(), 'step')}, and the model reaches {layout.horizon} past the "
                "last one. Add readings, cut the empty rows, or fit with a longer --horizon"
            )
        elif end < fewest or recent < 2:
            refusals.append(
                f"{owner} has too few rows: {counted(recent, 'recent reading')}, and the model "
                f"needs {fewest}"
            )
        else:
            origins.append(first + end)
            last = known[max(0, end - max(layout.horizon, 8)) : end]
            if empty.min():
                notes.append(
                    f"{owner} ends with {counted(empty.min(), 'row')} without a target: "
                    "the forecast starts there."
                )
            if last.mean() < 0.5:
                notes.append(f"Warning: {owner} misses most of its last {len(last)} readings.")
    require(bool(origins), next(iter(refusals), ""))
    warnings = [f"Warning: no forecast, as {refusal}." for refusal in refusals]
    notes = first_notes(warnings, "Warning: {} more series have no forecast.") + first_notes(notes)
    return replace(windows, origins=np.array(origins)), notes
