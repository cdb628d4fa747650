"""``wbm predict``: a fitted model's predictions for a file, in original units."""

from __future__ import annotations

from argparse import ArgumentParser, Namespace
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from wbm.cli import own_data
from wbm.errors import require
from wbm.files.samples import FieldLayout, SeriesLayout, TableLayout
from wbm.files.wording import counted
from wbm.files.writing import check_output, rounded, write_arrays, write_csv
from wbm.fitting.settings import MODEL_FILE

if TYPE_CHECKING:
    from wbm.fitting.model import Model


def main() -> None:
    parser = ArgumentParser(description="Apply a fitted model to a file.")
    parser.add_argument("model", type=Path, help="the folder that `wbm fit` wrote")
    parser.add_argument("file", type=Path, help="it needs the model's input columns, in any order")
    parser.add_argument("--out", type=Path, required=True, help="CSV; for fields NPZ or HDF5")
    parser.add_argument(
        "--keep",
        action="append",
        default=[],
        metavar="NAME",
        help="a column of a table to copy to the output" + own_data.REPEAT,
    )
    options = own_data.parse(parser)
    sources = [options.file, options.model, options.model / MODEL_FILE]
    check_output(options.out, options.force, sources)

    from wbm.files.fields import SUFFIXES
    from wbm.fitting.model import Model  # torch is slow to import

    model = Model.load(options.model)
    layout = model.description.layout
    suffixes = SUFFIXES if isinstance(layout, FieldLayout) else (".csv",)
    require(options.out.suffix.lower() in suffixes, f"--out must end in {' or '.join(suffixes)}")
    require(not options.keep or layout.kind == "table", "--keep applies to tables only")
    own_data.limit_threads(layout.kind)
    if isinstance(layout, TableLayout):
        _predict_table(options, model, layout)
    elif isinstance(layout, SeriesLayout):
        _forecast(options, model, layout)
    else:
        _predict_fields(options, model, layout)


def _predict_table(options: Namespace, model: Model, layout: TableLayout) -> None:
    from wbm.files.sheet import Sheet
    from wbm.files.table import table_inputs

    sheet = Sheet(options.file, layout.inputs, own_data.notation(options, layout.missing))
    kept = [(name, sheet.cells(name)) for name in sheet.find(options.keep)]
    prediction = model.predict(table_inputs(sheet, layout))
    columns = [("line", sheet.lines), *kept, *_predicted(model, prediction)]
    write_csv(options.out, columns)
    own_data.report(f"Wrote {options.out}: {counted(len(prediction), 'row')}", sheet.notes)


def _forecast(options: Namespace, model: Model, layout: SeriesLayout) -> None:
    from wbm.files.series import continue_series

    series = continue_series(options.file, layout, own_data.notation(options, layout.missing))
    forecast = model.predict(series.history()[None, -layout.look_back :])[0]
    times = series.axis.following(layout.horizon)
    write_csv(options.out, [(" ".join(layout.time), times), *_predicted(model, forecast)])
    own_data.report(f"Wrote {options.out}: from {times[0]} to {times[-1]}", series.notes)


def _predict_fields(options: Namespace, model: Model, layout: FieldLayout) -> None:
    from wbm.files.fields import by_key, field_inputs

    inputs = field_inputs(options.file, layout, own_data.notation(options, layout.missing))
    write_arrays(options.out, by_key(layout, model.predict(inputs)))
    holed = np.isnan(inputs).any((1, 2, 3)).sum()
    notes = [f"Filled in missing values of {counted(holed, 'sample')} with the channel's median."]
    own_data.report(
        f"Wrote {options.out}: {counted(len(inputs), 'sample')}", notes if holed else []
    )


def _predicted(model: Model, prediction: np.ndarray) -> list[tuple[str, np.ndarray]]:
    parts = zip(model.description.layout.targets, prediction.T, model.targets.scale, strict=True)
    return [(name, rounded(values, scale)) for name, values, scale in parts]
