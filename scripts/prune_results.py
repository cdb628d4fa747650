"""Remove the packed runs that the papers' report no longer uses, after a study was run anew.

It keeps the records that a stored plan asks for, in the version that the report takes. Git keeps
the others. Usage: python scripts/prune_results.py results
"""

import argparse
from pathlib import Path

from wbm.errors import require
from wbm.runs import fields, packs
from wbm.storage import locked_file
from wbm.study.study import Study


def prune(folder: Path) -> int:
    """Return how many records were removed."""
    study, runs_dir = Study(folder), folder / "runs"
    require(bool(study.plans), f"{folder} has no stored plan, so nothing would be left")
    planned = {run["key"] for plan in study.plans.values() for run in plan}
    used = {record["name"] for record in study.records if record["key"] in planned}
    with locked_file(runs_dir / packs.RECORDS):
        unused = set(packs.records(runs_dir)) - used
        for path in (runs_dir / packs.RECORDS, runs_dir / packs.HISTORIES):
            packs.write_lines(path, [r for r in packs.read_lines(path) if r["name"] not in unused])
        stored = fields.load(runs_dir / fields.PACK)
        if unused & set(stored):
            fields.save(runs_dir / fields.PACK, {k: stored[k] for k in set(stored) - unused})
    return len(unused)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path, help="such as results; no sweep may be at work in it")
    print(f"Removed {prune(parser.parse_args().folder)} records.")
