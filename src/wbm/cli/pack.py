"""``wbm pack``."""

import argparse
from pathlib import Path

from wbm.errors import require
from wbm.runs import fields, packs, records


def main() -> None:
    parser = argparse.ArgumentParser(
        description=f"Copy each result in a folder of runs into {packs.RECORDS} and "
        f"{packs.HISTORIES}, which are all that git needs. It deletes nothing."
    )
    parser.add_argument(
        "runs_dir", type=Path, nargs="?", default=Path("runs"), help="default: runs"
    )
    parser.add_argument(
        "--every", type=int, default=1, metavar="N", help="copy one epoch in N of each history"
    )
    parser.add_argument(
        "--fields",
        action="append",
        default=[],
        metavar="PATTERN",
        help=f"copy the predicted field of the runs named like '*-seed0-*' into {fields.PACK}",
    )
    options = parser.parse_args()
    runs_dir = options.runs_dir
    require(options.every >= 1, f"--every must be 1 or more, got {options.every}")
    require(runs_dir.is_dir(), f"There is no folder {runs_dir}")
    added = records.pack(runs_dir, options.every)
    fields.pack(runs_dir, options.fields)
    print(f"{len(packs.records(runs_dir))} runs in {runs_dir / packs.RECORDS}, {added} of them new")
