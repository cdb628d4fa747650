"""One time series, or the many of a long table, on even steps."""

from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
import pandas as pd

from wbm.errors import InputError, require
from wbm.files.oddities import undeclared_markers
from wbm.files.options import Notation, Roles
from wbm.files.samples import SeriesLayout, check_targets
from wbm.files.series.seasons import find_seasons, usual_look_back
from wbm.files.sheet import Sheet
from wbm.files.steps import Step, covering
from wbm.files.table import blank_markers
from wbm.files.times import FEWEST_ROWS, FITTED, Axis, read_axis, read_times, time_columns
from wbm.files.wording import listed

MOST_COLUMNS = 200
MOST_NOTES = 3  # of one kind, on the series of a long table


@dataclass(frozen=True)
class Series:
    name: str  # as the file spells it; empty if the file is one series
    axis: Axis
    values: np.ndarray  # (steps, inputs), with NaN where missing
    lines: np.ndarray  # 0 in a gap


@dataclass(frozen=True)
class Panel:
    """All the series of a file."""

    path: Path | str
    layout: SeriesLayout
    series: list[Series]
    notes: list[str]


def read_panel(path: Path, roles: Roles, notation: Notation) -> Panel:
    horizon = roles.horizon or 0
    require(horizon >= 1, "A time series needs --horizon, the steps to forecast: 1 or more")
    require(roles.look_back is None or roles.look_back >= 2, "--look-back must be 2 or more")
    require(not roles.group, "--group does not apply to a time series. Did you mean --series?")
    require(not roles.categorical, "--categorical does not apply to a time series")
    sheet = Sheet(path, [*roles.targets, *roles.time], notation, skip=roles.drop)
    targets, time = sheet.find(roles.targets), time_columns(sheet, roles.time)
    key = sheet.find([roles.series] if roles.series else [])
    columns = {name: sheet.numbers(name) for name in targets}
    for name in sheet.candidates(roles, targets + time + key):
        if sheet.kind(name) == "number":
            columns[name] = sheet.numbers(name, ", or give the column to --drop")
        else:
            sheet.notes.append(f"Left out the column {name!r}: a series reads numbers only.")
    markers = blank_markers(sheet, columns, undeclared_markers(columns))
    check_targets(path, {name: columns[name][~np.isnan(columns[name])] for name in targets}, "rows")
    for name, values in list(columns.items())[len(targets) :]:
        if np.isnan(values).mean() > 0.5 or np.nanmin(values) == np.nanmax(values):
            sheet.notes.append(f"Left out the column {name!r}: it is mostly missing, or constant.")
            del columns[name]
    require(
        len(columns) <= MOST_COLUMNS,
        f"A series reads up to {MOST_COLUMNS} columns, not {len(columns):,}: choose with --input",
    )
    series = _split(sheet, read_times(sheet, time), next(iter(key), None), None, columns)
    step = series[0].axis.step
    clocks = [each.axis.clock(0) for each in series]
    seasons = find_seasons(step, [each.values[:, 0] for each in series], clocks)
    longest = max(len(each.values) for each in series)
    layout = SeriesLayout(
        inputs=tuple(columns),
        targets=targets,
        time=time,
        series=next(iter(key), None),
        step=step,
        seasons=seasons,
        look_back=min(roles.look_back or usual_look_back(seasons, horizon), longest),
        horizon=horizon,
        notation=sheet.notation,
        dates=sheet.notation.dates,
        markers=markers,
    )
    return Panel(path, layout, series, sheet.notes)


def continue_panel(source: Path | pd.DataFrame, layout: SeriesLayout, notation: Notation) -> Panel:
    """Other data, with the columns and the time step that a model was fitted on."""
    key = (layout.series,) if layout.series else ()
    needed, remembered = layout.inputs + layout.time, replace(layout.remembered, dates=layout.dates)
    if isinstance(source, Path):
        sheet = Sheet(source, needed, notation, remembered, only=needed + key)
    else:
        sheet = Sheet.of(source, notation, remembered)
    times = read_times(sheet, sheet.find(layout.time), layout.step)
    columns = {name: sheet.numbers(*sheet.find([name])) for name in layout.inputs}
    blank_markers(sheet, columns, layout.markers)
    if layout.seasons:  # format 1 knew declared markers only
        blank_markers(sheet, columns, undeclared_markers(columns))
    for name, values in columns.items():
        require(not np.isnan(values).all(), f"The column {name!r} of {sheet.path} has no values")
    series = _split(sheet, times, next(iter(sheet.find(key)), None), layout.step, columns)
    return Panel(sheet.path, layout, series, sheet.notes)


def first_notes(notes: list[str], others: str = "There are {} more such notes.") -> list[str]:
    """A single further note is no longer than its count."""
    more = len(notes) - MOST_NOTES
    return [*notes[:MOST_NOTES], others.format(f"{more:,}")] if more > 1 else notes


def _split(
    sheet: Sheet,
    times: pd.Index,
    key: str | None,
    step: Step | None,
    columns: dict[str, np.ndarray],
) -> list[Series]:
    axes = _axes(sheet, times, key, step) if key else [("", read_axis(sheet, times, step))]
    notes = [f"{name}: {note}" if key else note for name, axis in axes for note in axis.notes]
    sheet.notes.extend(first_notes(notes) if key else notes)
    counts = {name: np.isnan(values).sum() for name, values in columns.items()}
    if absent := [f"{name} ({count:,})" for name, count in counts.items() if count]:
        sheet.notes.append(
            f"Missing readings are estimated from the others, not scored: {listed(absent, 20)}."
        )
    return [
        Series(
            name,
            axis,
            np.column_stack([axis.take(values) for values in columns.values()]),
            axis.take(sheet.lines, 0),
        )
        for name, axis in axes
    ]


def _axes(sheet: Sheet, times: pd.Index, key: str, step: Step | None) -> list[tuple[str, Axis]]:
    """In the order of the file. The longest series sets the step for all."""
    spelled = sheet.text(key)
    labels = sheet.labels(key).fillna(spelled.astype("string"))  # NA may be North America
    require(not labels.hasnans, f"{sheet.at(labels.isna().argmax())}: the {key!r} is missing")
    groups = sorted(labels.groupby(labels).indices.values(), key=lambda rows: rows[0])
    longest = max(groups, key=len)
    whose = FITTED if step else "the longest series has"
    step = step or covering(read_axis(sheet, times, None, longest).step, times)
    axes, unread = [], []
    for rows in groups:
        name = spelled[rows[0]]
        if len(rows) < FEWEST_ROWS and rows is not longest:
            unread.append(name)
            continue
        try:
            axes.append((name, read_axis(sheet, times, step, rows, whose)))
        except InputError as error:
            raise InputError(f"{key} {name!r}: {error}") from None
    if unread:
        sheet.notes.append(
            f"Warning: left out {listed(map(repr, unread))}, with under {FEWEST_ROWS} rows each."
        )
    sheet.notes.append(f"The column {key!r} names {len(axes):,} series.")
    return axes
