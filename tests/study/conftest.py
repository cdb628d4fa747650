import shutil
from pathlib import Path

import pytest

from wbm.analysis.findings import Claim
from wbm.runs import plans
from wbm.study.study import Study

RUNS = Path(__file__).parents[2] / "results/runs"


@pytest.fixture(scope="session")
def planned():
    """The configs of some experiments, from the stored plans: composing them takes far longer."""
    stored = plans.read_all(RUNS, "cpu")
    return lambda *names: [run["config"] for name in names or stored for run in stored[name]]


@pytest.fixture
def folder(tmp_path):
    """With the plans of the study, and none of its records."""
    shutil.copy(RUNS / plans.FILE, tmp_path)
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
