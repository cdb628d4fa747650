"""``wbm train`` and ``python train.py``."""

import re
import signal
import sys
from argparse import Namespace
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import hydra
from hydra._internal.utils import get_args_parser
from hydra.core.hydra_config import HydraConfig
from omegaconf import DictConfig
from pydantic import StrictBool

from wbm.errors import InputError, require
from wbm.runs.config import Config, parse, searched_folders
from wbm.runs.records import Record, is_final
from wbm.runs.summary import summarize
from wbm.sweeps.grids import parse_overrides
from wbm.sweeps.plan import searching
from wbm.validation import validated

ASKS_FOR_SWEEP = re.compile(r"(experiment|launcher|dry_run|add_loss)[=.]")


def main() -> None:
    # Hydra's own sweeper would first apply `loss.alpha=0.2` to the default loss, and stop there.
    arguments = get_args_parser().parse_intermixed_args()
    overrides = arguments.overrides
    with _one_line_errors():
        parse_overrides(overrides)
    only_shows = arguments.help or arguments.hydra_help or arguments.cfg or arguments.info
    if only_shows or not (arguments.multirun or any(map(ASKS_FOR_SWEEP.match, overrides))):
        with _one_line_errors():
            _check_flags(arguments)
        return train_one()
    from wbm.sweeps.sweep import sweep

    with _one_line_errors():
        sys.exit(0 if sweep([*overrides, *searching(arguments.config_dir)]) else 1)


def _check_flags(arguments: Namespace) -> None:
    """Hydra refuses these too, but with a traceback."""
    if arguments.help or arguments.hydra_help:
        return
    modes = ("multirun", "run", "cfg", "info", "shell_completion")
    given = [f"--{mode.replace('_', '-')}" for mode in modes if getattr(arguments, mode)]
    advice = ". Leave out -m to see the config, or sum up the sweep with dry_run=true"
    require(
        len(given) <= 1, f"{' and '.join(given)} cannot be combined" + advice * arguments.multirun
    )
    require(bool(arguments.cfg) or not arguments.resolve, "--resolve needs --cfg job")


@hydra.main(config_path="pkg://wbm.configs", config_name="config", version_base="1.3")
def train_one(composed: DictConfig) -> None:
    with _one_line_errors():
        config = parse(composed, searched_folders(HydraConfig.get()))
        force = validated(StrictBool, composed.force, "force")
        record, folder, reused = _run(config, force)
    print(record.get("traceback", ""), end="", file=sys.stderr)
    print(summarize(record, folder))
    if reused:
        ended = f" of {record['ended'][:10]}" if record["ended"] else ""
        print(f"  This is an earlier result{ended}, reused. force=true trains it again.")
    if record["status"] != "done":
        sys.exit(1)


def _run(config: Config, force: bool) -> tuple[Record, Path, bool]:
    """The record, its folder, and whether it was there before."""
    from wbm.runs import build, neutral  # torch is slow to import
    from wbm.runs.force import set_aside
    from wbm.runs.locate import locate
    from wbm.runs.run import run
    from wbm.runs.training import Training

    build.check(config)
    training = Training(config)
    if force:
        _ = training.trainer  # bad input surfaces here, before a result is set aside
        set_aside([config])
    elif not is_final(locate(config).record):
        neutral.recognize([config])
    place = locate(config)
    if place.edited:
        print(f"Training anew, after an edit to {' and '.join(place.edited)}.", flush=True)
    return run(config, training), place.folder, is_final(place.record)


@contextmanager
def _one_line_errors() -> Iterator[None]:
    # SIGTERM ends a process on the spot, which would leave a sweep's workers behind.
    earlier = signal.signal(signal.SIGTERM, signal.default_int_handler)
    try:
        yield
    except (InputError, OSError) as error:
        sys.exit(f"error: {error}")
    except KeyboardInterrupt:
        is_forced = "force=true" in map(str.lower, sys.argv)
        again = "The same command" + " without force=true" * is_forced
        print(f"Interrupted. {again} resumes from the last checkpoint.", file=sys.stderr)
        sys.exit(130)
    finally:
        signal.signal(signal.SIGTERM, earlier)
