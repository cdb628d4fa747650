"""The options that the commands for a user's file share, and the reading they ask for."""

from __future__ import annotations

import io
import runpy
import sys
from argparse import ArgumentParser, Namespace
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Any

from wbm.errors import InputError, require
from wbm.files.options import PLACEMENTS, Notation, Roles
from wbm.files.writing import check_output
from wbm.fitting.settings import LOSSES, Loss, Settings

if TYPE_CHECKING:
    from wbm.files.samples import Samples

REPEAT = "; may be repeated"
LOSS_HELP = f"{', '.join(LOSSES)}, another loss of train.py, or your own as FILE.py:NAME"


def add_training_options(parser: ArgumentParser) -> None:
    parser.add_argument("file", type=Path, help="CSV, TSV, Parquet or xlsx; NPZ, HDF5 or MAT")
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
    roles.add_argument("--series", metavar="NAME", help="tells the series of a long table apart")
    roles.add_argument("--horizon", type=int, metavar="STEPS", help="how far to forecast")
    roles.add_argument("--look-back", type=int, metavar="STEPS", help="how much past to read")
    training = parser.add_argument_group("training")
    training.add_argument("--epochs", type=int, help="default: from the size of the data")
    training.add_argument("--seed", type=int, default=0)
    training.add_argument("--device", default="cpu", help="cpu (the default) or cuda")
    training.add_argument("--config-dir", help="a folder with the YAML file of your own loss")


def add_keep(parser: Any, where: str) -> None:
    purpose = f"a column of a table to copy to {where}"
    parser.add_argument(
        "--keep", action="append", default=[], metavar="NAME", help=purpose + REPEAT
    )


def add_picture(parser: ArgumentParser, name: str) -> None:
    parser.add_argument(
        "--out", type=Path, default=Path(name), help=f"the picture (default: {name})"
    )


def check_picture(options: Namespace) -> None:
    require(options.out.suffix.lower() in (".png", ".pdf", ".svg"), "--out must be PNG, PDF or SVG")
    check_output(options.out, options.force, [options.file])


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
    group.add_argument("--axes", help="of fields, such as nxyc: samples, the grid, channels")
    group.add_argument("--grid", choices=PLACEMENTS, help="where the points of fields lie")
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")  # column names on an ASCII terminal
    return parser.parse_args()


def notation(options: Namespace) -> Notation:
    return Notation(
        missing=tuple(options.missing),
        decimal=options.decimal,
        dates=options.dates,
        encoding=options.encoding,
        axes=options.axes,
        grid=options.grid,
    )


def find_loss(name: str, config_dir: str | None) -> Loss:
    if name in LOSSES and config_dir is None:
        return name
    file, _, member = name.rpartition(":")
    if file:
        require(Path(file).is_file(), f"--loss {name}: there is no file {file}")
        found = runpy.run_path(file).get(member)
        if not callable(found):
            raise InputError(f"--loss {name}: {file} has no class or function {member!r}")
        return found
    # Hydra and torch are slow to import.
    from wbm.objectives import Supervised
    from wbm.runs import build
    from wbm.sweeps.plan import plan, searching

    require(name.replace("-", "_").isidentifier(), f"--loss {name}: it must be {LOSS_HELP}")
    (config,) = plan([*searching(config_dir), "dataset=friedman", f"loss={name}"])
    build.check(config)
    objective = build.build_objective(config)
    return objective.loss if type(objective) is Supervised else objective


def settings(options: Namespace, loss: Loss) -> Settings:
    """On a GPU, this also makes a seed repeat. That is for the whole process, so no library may."""
    if options.device.startswith("cuda"):
        from wbm.runs.device import set_arithmetic  # torch is slow to import

        set_arithmetic(tf32=True, deterministic=True)
    return Settings(loss=loss, epochs=options.epochs, seed=options.seed, device=options.device)


def read(options: Namespace) -> Samples:
    """Read the file, and say what was made of it."""
    from wbm.files.wording import counted, listed
    from wbm.fitting.kind import kind_of_file  # slow to import

    roles = Roles(
        targets=tuple(options.target),
        inputs=tuple(options.input),
        drop=tuple(options.drop),
        categorical=tuple(options.categorical),
        group=options.group,
        time=tuple(options.time),
        series=options.series,
        horizon=options.horizon,
        look_back=options.look_back,
    )
    require(
        bool(roles.time) or {roles.horizon, roles.look_back, roles.series} == {None},
        "--horizon, --look-back and --series need --time, the column that orders the rows",
    )
    kind = kind_of_file(options.file, roles)
    samples = kind.read(options.file, roles, notation(options))
    layout = samples.layout
    report(
        f"{options.file}: {counted(len(samples), kind.noun)}, to predict {listed(layout.targets)} "
        f"from {listed(layout.inputs, 20)}",
        samples.notes,
    )
    limit_threads(layout.kind)
    return samples


@contextmanager
def progress_bar() -> Iterator[Callable[[float], object]]:
    """Yields a function of the share of the work that is done."""
    from tqdm import tqdm

    layout = "{bar} {percentage:.0f}% [{elapsed}<{remaining}]"
    with tqdm(total=1.0, bar_format=layout, leave=False, disable=None) as bar:
        yield lambda share: bar.update(share - bar.n)


def report(headline: str, notes: Iterable[str]) -> None:
    print(headline, *notes, sep="\n  ", flush=True)


def limit_threads(kind: str) -> None:
    """A small MLP's steps are too short to share out: more threads only wait for each other."""
    import torch

    if kind == "table":
        torch.set_num_threads(1)
