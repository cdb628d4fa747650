"""A table as samples: one row each."""

import re
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd

from wbm.errors import require
from wbm.files.oddities import is_running_number, undeclared_markers
from wbm.files.options import Names, Notation, Roles
from wbm.files.samples import Samples, TableLayout, check_targets
from wbm.files.sheet import Sheet, label
from wbm.files.wording import counted, listed

MAX_LEVELS = 10_000
OTHER = -1  # the code of a category that is not among the levels
REMEDY = ", or give the column to --drop or --categorical"


def read_table(path: Path, roles: Roles, notation: Notation) -> Samples:
    sheet = Sheet(path, [*roles.targets, *roles.inputs, *roles.drop], notation, skip=roles.drop)
    names, group = sheet.find(roles.targets), sheet.find([roles.group] if roles.group else [])
    candidates = sheet.candidates(roles, names + group)
    targets = {name: sheet.numbers(name) for name in names}
    samples, kept = table_samples(sheet, targets, candidates, roles)
    check_targets(path, dict(zip(names, samples.targets.T, strict=True)), "rows")
    require(
        bool(samples.layout.inputs),
        " ".join([f"{path} has no column to learn from.", *sheet.notes]),
    )
    if not group:
        return samples
    labels = sheet.labels(group[0])[kept]
    absent = samples.places[labels.isna()]
    require(not len(absent), f"{path}, line {listed(absent)}: the group {group[0]!r} is missing")
    return replace(samples, groups=labels.factorize()[0])


def table_samples(
    sheet: Sheet, targets: dict[str, np.ndarray], candidates: Names, roles: Roles
) -> tuple[Samples, np.ndarray]:
    """Decide what each column is. Also returns which rows have a target, and so are samples."""
    categorical, asked = sheet.find(roles.categorical), sheet.find(roles.inputs)
    kinds = {name: "text" if name in categorical else sheet.kind(name) for name in candidates}
    numbers = {name: sheet.numbers(name, REMEDY) for name in kinds if kinds[name] == "number"}
    markers = blank_markers(sheet, numbers | targets, undeclared_markers(numbers | targets))
    stacked, kept = _complete(sheet, targets)

    levels: dict[str, Names] = {}
    inputs: dict[str, np.ndarray] = {}
    for name, kind in kinds.items():
        reason = ""
        if kind == "text":
            labels = sheet.labels(name)[kept]
            levels[name] = _levels(labels)
            values = _codes(labels, levels[name])
            if name not in categorical and (values >= 0).sum() < (values == OTHER).sum():
                different = counted(labels.nunique(), "different value")
                reason = f"with {different} it looks like an identifier"
        else:
            values = (_days(sheet, name) if kind == "date" else numbers.pop(name))[kept]
            optional = kind == "number" and name not in asked and len(kinds) > 1
            if optional and is_running_number(name, values):
                reason = "it looks like a running number. To keep it, name the inputs with --input"
        if np.isnan(values).all() or (values == values[0]).all():
            reason = reason or "it is empty or constant"
        if reason:
            sheet.notes.append(f"Left out the column {name!r}: {reason}.")
            levels.pop(name, None)
        else:
            inputs[name] = values
    if levels:
        sizes = (f"{name} ({len(found):,})" for name, found in levels.items())
        sheet.notes.append(f"Categories, with their number of levels: {listed(sizes, 20)}.")
    if dates := tuple(name for name in inputs if kinds[name] == "date"):
        sheet.notes.append(f"Dates, read as a trend and a place in the calendar: {listed(dates)}.")

    layout = TableLayout(
        inputs=tuple(inputs),
        targets=tuple(targets),
        notation=sheet.notation,
        levels=levels,
        as_written=False,
        dates=dates,
        markers=markers,
    )
    columns = _stack(sheet, layout, list(inputs.values()), len(stacked))
    return Samples(layout, columns, stacked, sheet.lines[kept], notes=sheet.notes), kept


def table_inputs(sheet: Sheet, layout: TableLayout) -> np.ndarray:
    """The inputs of every row of another file, with the columns matched by name."""
    columns = {}
    for name in layout.inputs:
        (found,) = sheet.find([name])
        if name not in layout.levels:
            columns[name] = _days(sheet, found) if name in layout.dates else sheet.numbers(found)
        elif layout.as_written:
            columns[name] = _codes_as_written(sheet, found, layout.levels[name])
        else:
            columns[name] = _codes(sheet.labels(found), layout.levels[name])
    blank_markers(sheet, columns, layout.markers)
    return _stack(sheet, layout, list(columns.values()), len(sheet.lines))


def labelled_rows(sheet: Sheet, layout: TableLayout) -> Samples:
    """The rows of another file that have the targets too."""
    targets = {name: sheet.numbers(sheet.find([name])[0]) for name in layout.targets}
    blank_markers(sheet, targets, layout.markers)
    blank_markers(sheet, targets, undeclared_markers(targets))
    stacked, kept = _complete(sheet, targets)
    inputs = table_inputs(sheet, layout)[kept]
    return Samples(layout, inputs, stacked, sheet.lines[kept], notes=sheet.notes)


def blank_markers(
    sheet: Sheet, columns: dict[str, np.ndarray], markers: dict[str, tuple[float, ...]]
) -> dict[str, tuple[float, ...]]:
    places: dict[float, list[str]] = {}
    for name, values in columns.items():
        for marker in markers.get(name, ()):
            if (marked := values == marker).any():
                values[marked] = np.nan
                places.setdefault(marker, []).append(f"{name} ({marked.sum():,})")
    for marker, where in places.items():
        sheet.notes.append(
            f"Took {marker:.7g} for a marker of missing values, as it lies far from all others: "
            f"{listed(where, 20)}."
        )
    return markers


def _complete(sheet: Sheet, targets: dict[str, np.ndarray]) -> tuple[np.ndarray, np.ndarray]:
    stacked = np.column_stack(list(targets.values()))
    kept = ~np.isnan(stacked).any(1)
    require(bool(kept.any()), f"{sheet.path} has no row with a value of {listed(targets)}")
    if not kept.all():
        sheet.notes.append(
            f"Left out {counted((~kept).sum(), 'row')} with a missing target: "
            f"line {listed(sheet.lines[~kept])}."
        )
    return stacked[kept], kept


def _days(sheet: Sheet, name: str) -> np.ndarray:
    """By the clock on the wall, which is what daily habits follow."""
    times = sheet.dates(name, REMEDY).dt.tz_localize(None).to_numpy("datetime64[ms]")
    return (times - np.datetime64(0, "ms")) / np.timedelta64(1, "D")


def _levels(labels: pd.Series) -> Names:
    """The commonest values that recur."""
    counts = labels.value_counts().sort_index().sort_values(ascending=False, kind="stable")
    return tuple(sorted(counts[counts > 1].index[:MAX_LEVELS]))


def _codes(labels: pd.Series, levels: Names) -> np.ndarray:
    return np.where(labels.isna(), np.nan, pd.Index(levels, dtype="string").get_indexer(labels))


def _codes_as_written(sheet: Sheet, name: str, levels: Names) -> np.ndarray:
    """Format 1 tells ``Park`` from ``park``. Numbers and booleans have no spelling of their own."""
    codes = _codes(sheet.text(name), levels)
    spelled = (label(level) for level in levels)
    plain = {s: code for code, s in enumerate(spelled) if re.fullmatch(r"-?[\d.]+|true|false", s)}
    again = sheet.labels(name).map(plain).to_numpy(float, na_value=OTHER)
    return np.where(codes == OTHER, again, codes)


def _stack(
    sheet: Sheet, layout: TableLayout, columns: Sequence[np.ndarray], rows: int
) -> np.ndarray:
    inputs = np.reshape(columns, (len(columns), rows)).T  # they are read column by column
    absent = np.isnan(inputs)
    is_category = np.array([name in layout.levels for name in layout.inputs], bool)
    other = (absent | (inputs == OTHER)) & is_category
    for cells, message in (
        (absent & ~is_category, "Filled in missing inputs of {} with the column's median: {}."),
        (other, "In {}, a missing, rare or new category counts as 'other': {}."),
    ):
        if cells.any():
            counts = zip(layout.inputs, cells.sum(0), strict=True)
            where = listed((f"{name} ({count:,})" for name, count in counts if count), 20)
            sheet.notes.append(message.format(counted(cells.any(1).sum(), "row"), where))
    return inputs
