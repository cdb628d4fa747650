"""``wbm fit``: a saved model, and the rows that it does not believe."""

from __future__ import annotations

from argparse import ArgumentParser
from collections import Counter
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from wbm.cli import own_data
from wbm.errors import InputError
from wbm.files.wording import listed
from wbm.files.writing import check_output, rounded, write_csv
from wbm.fitting.settings import LOSSES, MODEL_FILE, Settings

if TYPE_CHECKING:
    from wbm.files.samples import Samples
    from wbm.files.series import Series
    from wbm.fitting.model import Model

SUSPECTS_FILE = "suspects.csv"


def main() -> None:
    parser = ArgumentParser(description="Fit a model to a file, and list the rows that look wrong.")
    own_data.add_training_options(parser)
    parser.add_argument(
        "--loss", choices=LOSSES, default=Settings.loss, help="default: %(default)s"
    )
    parser.add_argument("--out", type=Path, required=True, help="the folder for the model")
    options = own_data.parse(parser)
    settings = own_data.settings(options, options.loss)
    for name in (MODEL_FILE, SUSPECTS_FILE):
        check_output(options.out / name, options.force, [options.file])
    samples, series = own_data.read(options)

    # These are slow to import, and bad input has been refused by now.
    from tqdm import tqdm

    from wbm.files.splitting import split
    from wbm.fitting.compare import validate
    from wbm.fitting.fit import fit_model
    from wbm.training import Diverged

    own_data.limit_threads(samples.layout.kind)
    train, validation, _ = split(samples, settings.seed)
    layout = "{bar} {percentage:.0f}% [{elapsed}<{remaining}]"
    with tqdm(total=1.0, bar_format=layout, leave=False, disable=None) as bar:
        try:
            model = fit_model(samples, train, validation, settings, lambda s: bar.update(s - bar.n))
        except Diverged as error:
            raise InputError(f"Training diverged: {error}. Try another --loss") from None
    model.save(options.out)
    ours, trivial, unit = validate(model, samples, train, validation)
    print(f"Validation error {ours:.4g}, against {trivial:.4g} for the median target, in {unit}.")
    if ours >= trivial:
        print("Warning: the model is no better than that trivial predictor.")
    print(f"Wrote {options.out / MODEL_FILE}")
    _list_suspects(options.out / SUSPECTS_FILE, model, samples, series)


def _list_suspects(path: Path, model: Model, samples: Samples, series: Series | None) -> None:
    from wbm.fitting.suspects import find_suspects, one_step_ahead

    if series:
        prediction, targets, places = one_step_ahead(model, series)
    else:
        prediction, targets, places = model.predict(samples.inputs), samples.targets, samples.places
    found = find_suspects(prediction, targets, model.targets.scale, samples.groups)
    if series:  # a reading has no partner to change places with
        found = found._replace(reasons=np.full(len(found.rows), "outlying"))
    place = "index" if samples.layout.kind == "field" else "line"
    columns = [
        (place, places[found.rows].tolist()),
        ("reason", found.reasons.tolist()),
        ("distance", found.distances.round(1).tolist()),
    ]
    if samples.groups is not None:
        owners = [int(places[row]) if row >= 0 else "" for row in found.owners]
        columns.append((f"fits_{place}", owners))
    if samples.layout.kind != "field":
        for index, name in enumerate(samples.layout.targets):
            predicted = rounded(prediction[found.rows, index], model.targets.scale[index])
            columns += [
                (name, targets[found.rows, index].tolist()),
                (f"predicted {name}", predicted),
            ]
    write_csv(path, columns)
    own_data.report(
        f"Wrote {path}: {len(found.rows):,} of {len(targets):,} targets look wrong",
        (
            f"{count:,} {reason}: {place} {listed(places[found.rows[found.reasons == reason]])}"
            for reason, count in Counter(found.reasons.tolist()).items()
        ),
    )
