"""The runs that each experiment asks for, stored beside the records as ``plans.jsonl``.

A line holds one config of one experiment, with its seeds.
"""

from collections import defaultdict
from collections.abc import Container, Iterable
from pathlib import Path
from typing import Any

from wbm.runs import identity
from wbm.runs.edits import Edits
from wbm.runs.packs import read_lines, write_lines
from wbm.runs.records import edits_under
from wbm.storage import locked_file

FILE = "plans.jsonl"

Planned = dict[str, Any]  # `key` and `config` as in the run's record, and whether it was `added`


def store(
    runs_dir: Path,
    experiment: str,
    profile: str,
    configs: Iterable[dict[str, Any]],
    added: Container[str] = (),
) -> None:
    """Replace the plan of an experiment at one profile. ``added`` holds the keys of added runs."""
    lines: dict[str, dict[str, Any]] = {}
    for config in configs:
        shared = {k: v for k, v in config.items() if k != "seed" and k not in identity.INCIDENTAL}
        line: dict[str, Any] = {
            "name": experiment,
            "profile": profile,
            "seeds": [],
            "config": shared,
        }
        line |= {"added": True} if added and identity.key(config) in added else {}
        lines.setdefault(repr(shared), line)["seeds"].append(config["seed"])

    def owner(line: dict[str, Any]) -> tuple[str, str]:
        return line["name"], line["profile"]

    path = runs_dir / FILE
    stored = [line for line in read_lines(path) if owner(line) == (experiment, profile)]
    if _meaning(stored) != _meaning(lines.values()):  # so launching again leaves git's copy alone
        with locked_file(path):
            others = [line for line in read_lines(path) if owner(line) != (experiment, profile)]
            write_lines(path, sorted([*others, *lines.values()], key=owner))


def _meaning(lines: Iterable[dict[str, Any]]) -> dict[str, Any]:
    """The runs and their labels, whatever their order and the options that they do not use."""
    runs = ((line["config"] | {"seed": seed}, line) for line in lines for seed in line["seeds"])
    return {identity.key(run): (identity.parts(run), "added" in line) for run, line in runs}


def read_all(folder: Path | str, profile: str) -> dict[str, list[Planned]]:
    """The runs of each experiment that has a plan anywhere under a folder, in order of seed."""
    edits = edits_under(Path(folder))
    plans: dict[str, dict[str, Planned]] = defaultdict(dict)
    for path in sorted(Path(folder).rglob(FILE)):
        for line in read_lines(path):
            for seed in line["seeds"] if line["profile"] == profile else ():
                run = planned(line["config"] | {"seed": seed}, edits, "added" in line)
                plans[line["name"]].setdefault(run["key"], run)
    return {
        name: sorted(runs.values(), key=lambda run: run["config"]["seed"])
        for name, runs in plans.items()
    }


def planned(config: dict[str, Any], edits: Edits, added: bool = False) -> Planned:
    """A run of a plan, from ``Config.described()``."""
    key = identity.key(config, edits.neutral)
    return {"key": key, "config": edits.completed(config), "added": added}
