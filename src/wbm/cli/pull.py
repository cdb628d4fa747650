"""``wbm pull``."""

import argparse
from collections import Counter
from pathlib import Path

from wbm.runs.pull import pull


def main() -> None:
    parser = argparse.ArgumentParser(description="Rebuild run records from a W&B project.")
    parser.add_argument("project", metavar="[ENTITY/]PROJECT")
    parser.add_argument("--runs-dir", type=Path, default=Path("runs"), help="default: runs")
    parser.add_argument("--group", help="only this W&B group, which is an experiment's name")
    arguments = parser.parse_args()
    counts: Counter[str] = Counter()
    for name, outcome in pull(arguments.project, arguments.runs_dir, arguments.group):
        counts[outcome] += 1
        if outcome != "kept":
            print(f"{outcome:11}{name}", flush=True)
    outcomes = "".join(f", {count} {outcome}" for outcome, count in counts.items())
    print(f"{counts.total()} runs in {arguments.project}{outcomes}")
