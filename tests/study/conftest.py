from functools import cache
from pathlib import Path

import pytest

from wbm.analysis.findings import Claim
from wbm.runs import packs, plans
from wbm.study.study import Study
from wbm.sweeps.plan import plan

ROOT = Path(__file__).parents[2]
RUNS = ROOT / "results/runs"


@cache
def stored():
    return plans.read_all(RUNS, "cpu")


@cache
def todays(name):
    """At five seeds, and without the losses that no claim is about: composing is slow."""
    text = (ROOT / f"configs/experiment/{name}.yaml").read_text()
    narrowed = ["loss=mse,wbm"] * ("l1," in text) + ["seed=range(5)"] * (name != "tuning")
    return [config.described() for config in plan([f"experiment={name}", *narrowed])]


@pytest.fixture
def planned(folder):
    """The configs of some experiments, whose plans it puts in the folder."""

    def configs(name):
        is_large = name.startswith("robust_")  # too large to compose
        found = [run["config"] for run in stored()[name]] if is_large else todays(name)
        plans.store(folder, name, "cpu", found)
        return found

    return lambda *names: [config for name in names for config in configs(name)]


@cache
def outline():
    """Enough of each stored plan that a study need not compose it."""
    lines = {}
    for index, line in enumerate(packs.read_lines(RUNS / plans.FILE)):
        is_large = line["name"].startswith("robust_")
        place = (line["name"], line["config"]["loss"]["name"]) if is_large else index
        lines.setdefault(place, line | {"seeds": line["seeds"][:1]})
    return list(lines.values())


@pytest.fixture
def folder(tmp_path):
    """With a plan for each experiment, and no records."""
    packs.write_lines(tmp_path / plans.FILE, outline())
    return tmp_path


@pytest.fixture
def yielded(folder):
    """What some parts yield on the folder: findings by id, tables and pictures by kind and name."""

    def collect(*parts):
        study = Study(folder)
        items = [item for part in parts for item in part(study) if item]
        claims = {item.id: item.finding for item in items if isinstance(item, Claim)}
        shown = {(type(item).__name__, item.name): item for item in items if hasattr(item, "name")}
        return claims | shown | {"warnings": study.warnings}

    return collect
