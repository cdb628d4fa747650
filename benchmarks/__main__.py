"""Time the models and losses, and print the Markdown tables of docs/performance.md."""

import argparse
import os
import sys
from pathlib import Path

from benchmarks.measure import Settings
from wbm.errors import InputError


def main() -> None:
    # Imported here because the processes that measure memory load this file too.
    from benchmarks.suite import DEFAULT, SECTIONS, run

    parser = argparse.ArgumentParser(description=__doc__)
    add = parser.add_argument
    add("sections", nargs="*", help=f"of {', '.join(SECTIONS)} (default: not the last three)")
    add("--official", type=Path, metavar="PATH", help="a checkout of the official CNO, to include")
    add("--threads", type=int, default=Settings.threads, help="default: %(default)s")
    add("--cpu-time", action="store_true", help="for a busy machine, with --threads 1")
    add("--device", choices=["cpu", "cuda"], default="cpu", help="where the CNO runs")
    add("--data-dir", type=Path, default=os.environ.get("WBM_DATA_DIR", "data"), help="for ETTh1")
    options = vars(parser.parse_args())
    try:
        run(options.pop("sections") or DEFAULT, Settings(**options))
    except InputError as error:
        sys.exit(f"error: {error}")


if __name__ == "__main__":
    main()
