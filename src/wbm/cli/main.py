"""Finds the command. Each is a module of this package with a ``main()`` that reads ``sys.argv``."""

import argparse
import sys
from importlib import import_module

from wbm.errors import InputError

COMMANDS = {
    "compare": "find the loss that suits your file",
    "fit": "fit a model to your file, and list the rows that look wrong",
    "predict": "apply a fitted model to a file",
    "train": "train one model or a sweep, with the arguments of train.py",
    "status": "show which runs are done, running, diverged, failed or missing",
    "evaluate": "score a fitted model on a labelled file, or a trained run on other test data",
    "harmless": "declare that an edit to a class changed none of its results",
    "pack": "gather the results in a folder of runs into two files, for git",
    "pull": "rebuild run records from a W&B project",
    "report": "make tables and figures from run records",
    "propositions": "check the propositions of the papers numerically",
}


def main() -> None:
    parser = argparse.ArgumentParser(prog="wbm", description="Regression on noisy data.")
    commands = parser.add_subparsers(dest="command", required=True, metavar="COMMAND")
    for name, purpose in COMMANDS.items():
        commands.add_parser(name, help=purpose)
    command = parser.parse_args(sys.argv[1:2]).command
    sys.argv[:2] = [f"wbm {command}"]
    try:
        import_module(f"wbm.cli.{command}").main()
    except (InputError, OSError) as error:
        sys.exit(f"error: {error}")
    except KeyboardInterrupt:
        sys.exit(130)
