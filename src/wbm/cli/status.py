"""``wbm status``."""

import argparse

from wbm.errors import require
from wbm.sweeps import status
from wbm.sweeps.plan import plan, quoted, searching


def main() -> None:
    parser = argparse.ArgumentParser(
        description="Show the runs of a sweep, given its overrides. With none, or only a folder, "
        "show every run that was started in that folder."
    )
    parser.add_argument("overrides", nargs="*", metavar="KEY=VALUE")
    parser.add_argument("--all", action="store_true", help="list the runs that are done, too")
    parser.add_argument("--traceback", action="store_true", help="print each failure's traceback")
    parser.add_argument("--config-dir", help="a folder of your own configs, as for training")
    arguments = parser.parse_intermixed_args()
    overrides = [o if "=" in o else f"runs_dir={quoted(o)}" for o in arguments.overrides]
    configs = plan([*overrides, *searching(arguments.config_dir)])
    if all(override.startswith("runs_dir=") for override in overrides):
        folders = [config.runs_dir.expanduser() for config in configs]
        for folder in folders:
            require(folder.is_dir(), f"There is no folder {folder}; name one with runs_dir=")
        statuses = [run for folder in folders for run in status.found(folder)]
    else:
        statuses = list(status.planned(configs))
    for run in sorted(statuses, key=lambda run: status.STATES.index(run.state)):
        if arguments.all or run.state != "done":
            print(run)
        if arguments.traceback:
            print(run.traceback, end="")
    print(status.tally(statuses))
