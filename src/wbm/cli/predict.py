"""``wbm predict``: a fitted model's predictions for a file, in original units."""

from argparse import ArgumentParser
from pathlib import Path

from wbm.cli import own_data
from wbm.errors import require
from wbm.files.writing import check_output
from wbm.fitting.settings import MODEL_FILE, check_level


def main() -> None:
    parser = ArgumentParser(description="Apply a fitted model to a file.")
    parser.add_argument("model", type=Path, help="the folder that `wbm fit` wrote")
    parser.add_argument("file", type=Path, help="it needs the model's input columns, in any order")
    parser.add_argument("--out", type=Path, required=True, help="CSV; for fields NPZ, HDF5 or MAT")
    own_data.add_keep(parser, "the output")
    parser.add_argument(
        "--interval",
        type=float,
        metavar="LEVEL",
        help="add the low and high ends that hold this share of good targets, such as 0.9",
    )
    options = own_data.parse(parser)
    if options.interval is not None:
        check_level(options.interval)
    sources = [options.file, options.model, options.model / MODEL_FILE]
    check_output(options.out, options.force, sources)

    from wbm.fitting.kind import Request
    from wbm.fitting.model import Model  # torch is slow to import

    model = Model.load(options.model)
    model = model.kind.as_told(model, own_data.notation(options))
    suffixes = model.kind.suffixes
    require(options.out.suffix.lower() in suffixes, f"--out must end in {' or '.join(suffixes)}")
    notation, keep = own_data.notation(options), tuple(options.keep)
    request = Request(options.file, options.out, notation, keep, options.interval, options.force)
    written, notes = model.kind.predict_file(model, request)
    own_data.report(f"Wrote {options.out}: {written}", notes)
