"""A time series as samples: windows of the past, each with the targets that follow it."""

from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
import pandas as pd
from numpy.lib.stride_tricks import sliding_window_view

from wbm.errors import require
from wbm.files.limits import MIN_SAMPLES
from wbm.files.options import Notation, Roles
from wbm.files.samples import Samples, SeriesLayout, check_targets
from wbm.files.sheet import Sheet
from wbm.files.times import Axis, read_axis, read_times, time_columns
from wbm.files.wording import counted, listed

LONGEST_FILL = 3  # steps for which a repeated reading may stand in as a target
MAX_WINDOW_VALUES = 2 * 10**7
SPIKE = 3.0  # widths of the recent 10% to 90% range by which an input may leave that range


@dataclass(frozen=True)
class Series:
    layout: SeriesLayout
    axis: Axis
    values: np.ndarray  # (time, inputs), with NaN where missing
    lines: np.ndarray  # 0 in a gap
    notes: list[str]

    def history(self) -> np.ndarray:
        """What the network reads: holes filled and spikes clipped, both from the past alone."""
        history = np.empty_like(self.values)
        for channel, values in enumerate(self.values.T):
            filled = pd.Series(values).ffill().bfill()  # only a leading hole looks ahead
            recent = filled.rolling(max(self.layout.look_back, 32), min_periods=16)
            low, high = recent.quantile(0.1), recent.quantile(0.9)
            room = (SPIKE * (high - low)).where(high > low)
            history[:, channel] = filled.clip(low - room, high + room)
        return history

    def samples(self) -> Samples:
        look_back, horizon = self.layout.look_back, self.layout.horizon
        count = len(self.values) - look_back - horizon + 1
        require(
            count >= MIN_SAMPLES,
            f"Too few rows: a look-back of {look_back} and a horizon of {horizon} need at least "
            f"{look_back + horizon + MIN_SAMPLES - 1}, and there are {len(self.values)}",
        )
        targets = pd.DataFrame(self.values[:, : len(self.layout.targets)])
        future = windows(targets.ffill(limit=LONGEST_FILL).to_numpy()[look_back:], horizon)
        starts = np.flatnonzero(~np.isnan(future.sum((1, 2))))
        notes = list(self.notes)
        if len(starts) < count:
            notes.append(
                f"Left out {count - len(starts):,} of {counted(count, 'window')}: a target is "
                f"missing for more than {LONGEST_FILL} steps."
            )
        require(len(starts) >= MIN_SAMPLES, f"Too few windows remain. {notes and notes[-1]}")
        most = MAX_WINDOW_VALUES // ((look_back + horizon) * self.values.shape[1])
        require(most >= 10 * MIN_SAMPLES, "A window is too large: use fewer columns or steps")
        if len(starts) > most:
            notes.append(f"Using a random {most:,} of {len(starts):,} overlapping windows.")
            starts = np.sort(np.random.default_rng(0).choice(starts, most, replace=False))
        past = windows(self.history(), look_back)
        return Samples(self.layout, past[starts], future[starts], starts + look_back, notes=notes)


def windows(values: np.ndarray, length: int) -> np.ndarray:
    """``(time, channels) -> (windows, length, channels)``, as a view."""
    return sliding_window_view(values, length, axis=0).transpose(0, 2, 1)


def read_series(path: Path, roles: Roles, notation: Notation) -> Series:
    horizon = roles.horizon or 0
    require(horizon >= 1, "A time series needs --horizon, the steps to forecast: 1 or more")
    require(roles.look_back is None or roles.look_back >= 2, "--look-back must be 2 or more")
    require(not roles.group, "--group does not apply to a time series")
    require(not roles.categorical, "--categorical does not apply to a time series")
    sheet = Sheet(path, [*roles.targets, *roles.time], notation, skip=roles.drop)
    targets, time = sheet.find(roles.targets), time_columns(sheet, roles.time)
    candidates = sheet.candidates(roles, targets + time)
    columns = {name: sheet.numbers(name) for name in targets}
    check_targets(path, {name: v[~np.isnan(v)] for name, v in columns.items()}, "rows")
    for name in candidates:
        if sheet.kind(name) != "number":
            sheet.notes.append(f"Left out the column {name!r}: a series reads numbers only.")
            continue
        values = sheet.numbers(name, ", or give the column to --drop")
        if np.isnan(values).mean() > 0.5 or np.nanmin(values) == np.nanmax(values):
            sheet.notes.append(f"Left out the column {name!r}: it is mostly missing, or constant.")
        else:
            columns[name] = values
    axis = read_axis(sheet, read_times(sheet, time))
    layout = SeriesLayout(
        inputs=tuple(columns),
        targets=targets,
        time=time,
        step=axis.step,
        look_back=roles.look_back or min(max(2 * horizon, 48), 336, len(axis.rows) // 5),
        horizon=horizon,
        notation=sheet.notation,
        dates=sheet.notation.dates,
    )
    return _assemble(sheet, layout, axis, list(columns.values()))


def continue_series(path: Path, layout: SeriesLayout, notation: Notation) -> Series:
    """A file with the columns and the time step that a model was fitted on."""
    needed = layout.inputs + layout.time
    sheet = Sheet(
        path, needed, notation, replace(layout.remembered, dates=layout.dates), only=needed
    )
    axis = read_axis(sheet, read_times(sheet, sheet.find(layout.time), layout.step), layout.step)
    columns = [sheet.numbers(found) for name in layout.inputs for found in sheet.find([name])]
    require(
        len(axis.rows) >= layout.look_back,
        f"{path} has too few rows: {len(axis.rows)}, and the model reads {layout.look_back}",
    )
    for name, values in zip(layout.inputs, columns, strict=True):
        require(not np.isnan(values).all(), f"The column {name!r} of {path} has no values")
    return _assemble(sheet, layout, axis, columns)


def _assemble(sheet: Sheet, layout: SeriesLayout, axis: Axis, columns: list[np.ndarray]) -> Series:
    values = np.column_stack([axis.take(column) for column in columns])
    sheet.notes.extend(axis.notes)
    absent = np.isnan(values)
    if absent.any():
        counts = zip(layout.inputs, absent.sum(0), strict=True)
        sheet.notes.append(
            f"Filled in missing values of {counted(absent.any(1).sum(), 'row')} with the previous "
            f"reading: {listed((f'{name} ({count:,})' for name, count in counts if count), 20)}."
        )
    return Series(layout, axis, values, axis.take(sheet.lines, 0), sheet.notes)
