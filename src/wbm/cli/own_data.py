"""The options that ``compare``, ``fit`` and ``predict`` share, and the reading they ask for."""

from __future__ import annotations

import io
import sys
from argparse import ArgumentParser, Namespace
from collections.abc import Iterable
from pathlib import Path
from typing import TYPE_CHECKING

from wbm.errors import require
from wbm.files.options import Notation, Roles
from wbm.fitting.settings import Settings

if TYPE_CHECKING:
    from wbm.files.samples import Samples
    from wbm.files.series import Series

REPEAT = "; may be repeated"


def add_training_options(parser: ArgumentParser) -> None:
    parser.add_argument("file", type=Path, help="CSV, TSV, Parquet or xlsx; for fields NPZ or HDF5")
    roles = parser.add_argument_group("what the columns, or the keys, are for")
    for name, purpose in {
        "target": "what to predict",
        "input": "what to predict from (for a table, by default all other columns)",
        "drop": "a column to leave out",
        "categorical": "a column of codes that are categories, not amounts",
        "time": "the time column, which makes the file a time series",
    }.items():
        roles.add_argument(
            f"--{name}",
            action="append",
            default=[],
            required=name == "target",
            metavar="NAME",
            help=purpose + REPEAT,
        )
    roles.add_argument(
        "--group", metavar="NAME", help="blocks within which targets may be mixed up"
    )
    roles.add_argument("--horizon", type=int, metavar="STEPS", help="how far to forecast")
    roles.add_argument("--look-back", type=int, metavar="STEPS", help="how much past to read")
    training = parser.add_argument_group("training")
    training.add_argument("--epochs", type=int, help="default: from the size of the data")
    training.add_argument("--seed", type=int, default=0)
    training.add_argument("--device", default="cpu", help="cpu (the default) or cuda")


def parse(parser: ArgumentParser) -> Namespace:
    """Add the options that every command has, and read the command line."""
    parser.add_argument("--force", action="store_true", help="replace existing output")
    group = parser.add_argument_group("how the file is written")
    group.add_argument(
        "--missing",
        action="append",
        default=[],
        metavar="MARKER",
        help="a value that stands for a missing one, such as -200" + REPEAT,
    )
    group.add_argument("--decimal", choices=["point", "comma"], help="if the file cannot tell")
    group.add_argument("--dates", choices=["day-first", "month-first"], help="likewise")
    group.add_argument("--encoding", help="if it is not UTF-8, UTF-16 or Windows-1252")
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")  # column names on an ASCII terminal
    return parser.parse_args()


def notation(options: Namespace, missing: Iterable[str] = ()) -> Notation:
    return Notation(
        missing=(*missing, *options.missing),
        decimal=options.decimal,
        dates=options.dates,
        encoding=options.encoding,
    )


def settings(options: Namespace, loss: str) -> Settings:
    """On a GPU, this also makes a seed repeat. That is for the whole process, so no library may."""
    if options.device.startswith("cuda"):
        from wbm.runs.device import set_arithmetic  # torch is slow to import

        set_arithmetic(tf32=True, deterministic=True)
    return Settings(loss=loss, epochs=options.epochs, seed=options.seed, device=options.device)


def read(options: Namespace) -> tuple[Samples, Series | None]:
    """Read the file, and say what was made of it."""
    from wbm.files import fields, series, table  # slow to import
    from wbm.files.wording import counted, listed

    roles = Roles(
        targets=tuple(options.target),
        inputs=tuple(options.input),
        drop=tuple(options.drop),
        categorical=tuple(options.categorical),
        group=options.group,
        time=tuple(options.time),
        horizon=options.horizon,
        look_back=options.look_back,
    )
    require(
        bool(roles.time) or (roles.horizon is None and roles.look_back is None),
        "--horizon and --look-back need --time, the column that orders the rows",
    )
    whole = None
    if options.file.suffix.lower() in fields.SUFFIXES:
        samples, noun = fields.read_fields(options.file, roles, notation(options)), "sample"
    elif roles.time:
        whole = series.read_series(options.file, roles, notation(options))
        samples, noun = whole.samples(), "window"
    else:
        samples, noun = table.read_table(options.file, roles, notation(options)), "row"
    layout = samples.layout
    report(
        f"{options.file}: {counted(len(samples), noun)}, to predict {listed(layout.targets)} "
        f"from {listed(layout.inputs, 20)}",
        samples.notes,
    )
    return samples, whole


def report(headline: str, notes: Iterable[str]) -> None:
    print(headline, *notes, sep="\n  ", flush=True)


def limit_threads(kind: str) -> None:
    """A small MLP's steps are too short to share out: more threads only wait for each other."""
    import torch

    if kind == "table":
        torch.set_num_threads(1)
