"""A table as samples: one row each."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from wbm.errors import require
from wbm.files.options import Names, Notation, Roles
from wbm.files.samples import Samples, TableLayout, check_targets
from wbm.files.sheet import Sheet
from wbm.files.wording import counted, listed

MAX_LEVELS = 256
REMEDY = ", or give the column to --drop or --categorical"


def read_table(path: Path, roles: Roles, notation: Notation) -> Samples:
    sheet = Sheet(path, [*roles.targets, *roles.inputs, *roles.drop], notation, skip=roles.drop)
    names, group = sheet.find(roles.targets), sheet.find([roles.group] if roles.group else [])
    candidates, categorical = sheet.candidates(roles, names + group), sheet.find(roles.categorical)

    targets = np.column_stack([sheet.numbers(name) for name in names])
    kept = ~np.isnan(targets).any(1)
    if not kept.all():
        sheet.notes.append(
            f"Left out {counted((~kept).sum(), 'row')} with a missing target: "
            f"line {listed(sheet.lines[~kept])}."
        )
    check_targets(path, dict(zip(names, targets[kept].T, strict=True)), "rows")

    levels: dict[str, Names] = {}
    inputs: dict[str, np.ndarray] = {}
    for name in candidates:
        if name not in categorical and sheet.kind(name) == "number":
            values = sheet.numbers(name, REMEDY)[kept]
        elif found := _levels(sheet, name, kept, name in categorical):
            levels[name] = found
            values = _codes(_text(sheet, name), found)[kept]
        else:
            continue
        if np.isnan(values).all() or (values == values[0]).all():
            sheet.notes.append(f"Left out the column {name!r}: it is empty or constant.")
            levels.pop(name, None)
        else:
            inputs[name] = values
    require(bool(inputs), " ".join([f"{path} has no column to learn from.", *sheet.notes]))
    if levels:
        sizes = (f"{name} ({len(found)})" for name, found in levels.items())
        sheet.notes.append(f"Categories, with their number of levels: {listed(sizes, 20)}.")

    layout = TableLayout(
        inputs=tuple(inputs), targets=names, levels=levels, missing=notation.missing
    )
    stacked = _stack(sheet, layout, list(inputs.values()))
    groups = _groups(sheet, group[0], kept) if group else None
    return Samples(layout, stacked, targets[kept], sheet.lines[kept], groups, sheet.notes)


def table_inputs(sheet: Sheet, layout: TableLayout) -> np.ndarray:
    """The inputs of every row of another file, with the columns matched by name."""
    columns = [
        _codes(_text(sheet, found), layout.levels[name])
        if name in layout.levels
        else sheet.numbers(found)
        for name in layout.inputs
        for found in sheet.find([name])
    ]
    return _stack(sheet, layout, columns)


def _levels(sheet: Sheet, name: str, kept: np.ndarray, asked: bool) -> Names:
    """The commonest values that recur, or none if the column is no category."""
    if not asked and sheet.kind(name) == "date":
        sheet.notes.append(
            f"Left out the column {name!r}: it holds dates. See --time and --categorical."
        )
        return ()
    column = _text(sheet, name).filter(kept).drop_null()
    counts = pa.Table.from_struct_array(pc.value_counts(column))
    common = counts.sort_by([("counts", "descending"), ("values", "ascending")])[:MAX_LEVELS]
    recurring = {row["values"]: row["counts"] for row in common.to_pylist() if row["counts"] > 1}
    if not recurring or (not asked and 2 * sum(recurring.values()) < len(column)):
        sheet.notes.append(
            f"Left out the column {name!r}: with {counted(len(counts), 'different value')} it "
            "looks like an identifier."
        )
        return ()
    return tuple(sorted(recurring))


def _text(sheet: Sheet, name: str) -> pa.ChunkedArray:
    return pa.chunked_array(pa.array(sheet.text(name)))


def _codes(column: pa.ChunkedArray, levels: Names) -> np.ndarray:
    return pc.index_in(column, pa.array(levels)).cast(pa.float64()).to_numpy()


def _stack(sheet: Sheet, layout: TableLayout, columns: Sequence[np.ndarray]) -> np.ndarray:
    inputs = np.column_stack(columns)
    absent = np.isnan(inputs)
    is_category = np.array([name in layout.levels for name in layout.inputs])
    for chosen, message in (
        (~is_category, "Filled in missing inputs of {} with the column's median: {}."),
        (is_category, "In {}, a missing, rare or new category counts as 'other': {}."),
    ):
        cells = absent & chosen
        if cells.any():
            counts = zip(layout.inputs, cells.sum(0), strict=True)
            where = listed((f"{name} ({count:,})" for name, count in counts if count), 20)
            sheet.notes.append(message.format(counted(cells.any(1).sum(), "row"), where))
    return inputs


def _groups(sheet: Sheet, name: str, kept: np.ndarray) -> np.ndarray:
    column = _text(sheet, name).filter(kept)
    require(
        column.null_count == 0,
        f"{sheet.path}, line {listed(sheet.lines[kept][column.is_null().to_numpy()])}: "
        f"the group {name!r} is missing",
    )
    return pc.index_in(column, column.unique()).to_numpy().astype(np.int64)
