"""``wbm fit``: a saved model, and the rows that it does not believe."""

from __future__ import annotations

from argparse import ArgumentParser, Namespace
from collections import Counter
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from wbm.cli import own_data
from wbm.errors import InputError, require
from wbm.files.wording import counted, listed
from wbm.files.writing import check_output, rounded, write_csv
from wbm.fitting.settings import MODEL_FILE, THRESHOLD, Settings

if TYPE_CHECKING:
    from wbm.files.samples import Samples
    from wbm.files.sheet import Sheet
    from wbm.fitting.fit import Fit
    from wbm.fitting.suspects import Suspects

SUSPECTS_FILE = "suspects.csv"


def main() -> None:
    options = _parse()
    settings = own_data.settings(options, own_data.find_loss(options.loss, options.config_dir))
    outputs = [options.out / MODEL_FILE, options.out / SUSPECTS_FILE]
    if options.cleaned:
        require(options.cleaned.suffix.lower() == ".csv", "--cleaned must end in .csv")
        taken = [path.resolve() for path in (options.out, *outputs)]
        require(options.cleaned.resolve() not in taken, "--cleaned needs a name of its own")
        outputs.append(options.cleaned)
    for path in outputs:
        check_output(path, options.force, [options.file])
    require(0 <= options.threshold <= 1, "--threshold is a probability, from 0 to 1")
    samples = own_data.read(options)
    sheet = _own_columns(options, samples)

    # These are slow to import, and bad input has been refused by now.
    from wbm.fitting.fit import fit
    from wbm.training import Diverged

    with own_data.progress_bar() as progress:
        try:
            result = fit(samples, settings, progress)
        except Diverged as error:
            raise InputError(f"Training diverged: {error}. Try another --loss") from None
    result.model.save(options.out)
    _print_scores(result, samples)
    print(f"Wrote {options.out / MODEL_FILE}")
    suspects = result.review.suspects(options.threshold)
    _list_suspects(options.out / SUSPECTS_FILE, result, suspects, sheet, options.keep)
    if options.cleaned and sheet:
        _write_cleaned(options.cleaned, result, sheet, max(options.threshold, THRESHOLD))


def _parse() -> Namespace:
    parser = ArgumentParser(description="Fit a model to a file, and list the rows that look wrong.")
    own_data.add_training_options(parser)
    parser.add_argument(
        "--loss", default=Settings.loss, help=f"{own_data.LOSS_HELP} (default: %(default)s)"
    )
    parser.add_argument("--out", type=Path, required=True, help="the folder for the model")
    group = parser.add_argument_group("the rows that look wrong")
    own_data.add_keep(group, SUSPECTS_FILE)
    group.add_argument(
        "--threshold",
        type=float,
        default=THRESHOLD,
        metavar="P",
        help="list those that are wrong with this probability; 0 lists all (default: %(default)s)",
    )
    group.add_argument(
        "--cleaned", type=Path, metavar="CSV", help="copy the table, without the suspects' targets"
    )
    return own_data.parse(parser)


def _own_columns(options: Namespace, samples: Samples) -> Sheet | None:
    """The file again, as it has its cells, and with the columns that training leaves out."""
    from wbm.files.sheet import Sheet

    if not (options.keep or options.cleaned):
        return None
    layout = samples.layout
    require(layout.kind != "field", "--keep and --cleaned apply to tables and series, not fields")
    only = () if options.cleaned else (*layout.targets, *options.keep)
    expected = (*layout.targets, *layout.inputs, *options.drop, *options.time)  # the same sheet
    sheet = Sheet(options.file, expected, own_data.notation(options), only=only)
    sheet.find(options.keep)
    return sheet


def _print_scores(result: Fit, samples: Samples) -> None:
    from wbm.fitting.kind import TRIVIAL

    model, (rows, prediction, rivals) = result.model, result.held
    kind, targets = model.kind, samples.targets[rows]
    trivial = (rivals or kind.baselines(model, samples.inputs[rows[:1]]))[TRIVIAL]
    arrays = np.abs(prediction - targets), np.abs(trivial - targets), 1 - result.doubt, targets
    by_target = (np.moveaxis(array, kind.target_axis, 0) for array in arrays)
    names = kind.target_names(model.layout)
    any_listed = result.review.verdict.probability.max() >= THRESHOLD
    for index, (name, *parts) in enumerate(zip(names, *by_target, strict=True)):
        ours, theirs, trust, values = (part[~np.isnan(parts[-1])] for part in parts)
        print(
            f"Validation MAE of {name}: {ours.mean():.4g}, "
            f"against {theirs.mean():.4g} for the median target."
        )
        believed, against = (np.average(errors, weights=trust + 1e-12) for errors in (ours, theirs))
        if any_listed and believed < 0.9 * ours.mean():
            print(f"  Without the targets that look wrong: {believed:.4g}, against {against:.4g}.")
        if believed >= against:
            print("  Warning: the model is no better than that trivial predictor.")
        _print_rivals(rivals or {}, targets, index, ours.mean())
        zeros = np.mean(values == 0)
        if zeros >= 0.15 and model.loss in ("robust_wbm", "l1", "student_t", "barron"):
            print(
                f"  {zeros:.0%} of the targets are zero. The model predicts the median, which is "
                "zero wherever most are. For the mean, as totals need, use --loss mse."
            )
    for remark in kind.remarks(model):
        print(remark)


def _print_rivals(
    rivals: dict[str, np.ndarray], targets: np.ndarray, index: int, ours: float
) -> None:
    """The baselines of a series, in the same backtest."""
    from wbm.fitting.kind import TRIVIAL

    errors = {
        k: np.nanmean(np.abs(v - targets)[..., index]) for k, v in rivals.items() if k != TRIVIAL
    }
    if errors:
        print(f"  In that rolling backtest: {listed(f'{k} {v:.4g}' for k, v in errors.items())}.")
        best = min(errors, key=lambda name: errors[name])
        if errors[best] < ours:
            print(f"  Warning: the {best} baseline did better, by {1 - errors[best] / ours:.1%}.")


def _list_suspects(
    path: Path, result: Fit, found: Suspects, sheet: Sheet | None, keep: list[str]
) -> None:
    model, review = result.model, result.review
    place, places = model.kind.place, review.places[found.rows]
    columns: list[tuple[str, Any]] = [
        (place, places),
        ("reason", found.reasons),
        ("probability", found.probabilities.round(3)),
        ("distance", found.distances.round(1)),
    ]
    if review.groups is not None:
        owners = [int(review.places[row]) if row >= 0 else None for row in found.owners]
        columns.append((f"fits_{place}", owners))
    if review.targets.ndim == 2:
        for index, name in enumerate(model.layout.targets):
            predicted = rounded(review.prediction[found.rows, index], model.targets.scale[index])
            columns += [(name, review.targets[found.rows, index]), (f"predicted {name}", predicted)]
    if review.by_target is not None and len(names := np.array(model.layout.targets)) > 1:
        doubted = review.by_target[found.rows] >= THRESHOLD
        columns.append(("doubted", np.array(["; ".join(names[row]) for row in doubted], str)))
    if sheet:
        rows = sheet.lines.searchsorted(places)
        columns += [(name, sheet.cells(name).iloc[rows]) for name in sheet.find(keep)]
    write_csv(path, columns)
    wrong = found.probabilities >= THRESHOLD
    own_data.report(
        f"Wrote {path}: {wrong.sum():,} of {len(review.places):,} targets look wrong",
        (
            f"{count:,} {reason}: {place} {listed(places[found.reasons == reason])}"
            for reason, count in Counter(found.reasons.tolist()).items()
        ),
    )


def _write_cleaned(path: Path, result: Fit, sheet: Sheet, threshold: float) -> None:
    review, layout = result.review, result.model.layout
    assert review.by_target is not None
    doubted = review.by_target >= threshold
    columns = {name: sheet.cells(name) for name in sheet.names}
    for name, rows in zip(layout.targets, doubted.T, strict=True):
        wrong = np.isin(sheet.lines, review.places[rows])
        values = sheet.numbers(name)  # a declared marker is NaN already
        marked = np.isnan(values) | np.isin(values, getattr(layout, "markers", {}).get(name, ()))
        columns[name] = columns[name].convert_dtypes().mask(wrong | marked)
    # Between commas, a reader would take the thousands mark of 1.234 for a decimal point.
    write_csv(path, list(columns.items()), ";" if sheet.separator == ";" else ",")
    print(f"Wrote {path}: every row, with {counted(doubted.sum(), 'suspect target')} emptied")
