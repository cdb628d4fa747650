"""``wbm pull``."""

import argparse
from collections import Counter
from collections.abc import Sequence
from functools import cache
from pathlib import Path

from hydra import compose
from hydra.errors import MissingConfigException

from wbm.errors import require
from wbm.runs import identity
from wbm.runs.pull import Wanted, pull
from wbm.runs.records import Record
from wbm.sweeps.plan import composing, plan, quoted, searching


def main() -> None:
    parser = argparse.ArgumentParser(description="Rebuild run records from a W&B project.")
    parser.add_argument("project", metavar="[ENTITY/]PROJECT")
    parser.add_argument("--runs-dir", type=Path, default=Path("runs"), help="default: runs")
    parser.add_argument("--group", help="only this experiment, or this W&B group")
    parser.add_argument(
        "overrides", nargs="*", metavar="KEY=VALUE", help="those that the experiment was run with"
    )
    parser.add_argument("--config-dir", help="a folder of your own configs, as for training")
    arguments = parser.parse_intermixed_args()
    require(bool(arguments.group) or not arguments.overrides, "Overrides need --group")
    wanted = _in_group(arguments.group, arguments.overrides, searching(arguments.config_dir))
    counts: Counter[str] = Counter()
    for name, outcome in pull(arguments.project, arguments.runs_dir, wanted):
        counts[outcome] += 1
        if outcome != "kept":
            print(f"{outcome:11}{name}", flush=True)
    outcomes = "".join(f", {count} {outcome}" for outcome, count in sorted(counts.items()))
    print(f"{counts.total()} runs in {arguments.project}{outcomes}")


def _in_group(group: str | None, overrides: Sequence[str], search: Sequence[str]) -> Wanted:
    """A run that experiments share is in the group of the one that trained it, so ask the plan."""

    @cache
    def planned(profile: str) -> set[str]:
        asked = [*search, f"experiment={quoted(group)}", f"profile={quoted(profile)}"]
        with composing():
            try:
                compose("config", asked)
            except MissingConfigException:  # a group that is no experiment, or another's profile
                return set()
        return {identity.key(config.described()) for config in plan([*asked, *overrides])}

    def wanted(own: str | None, record: Record | None) -> bool:
        if group in (None, own):
            return True
        return record is not None and record["key"] in planned(record["config"]["profile"])

    return wanted
