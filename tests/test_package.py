"""Which way imports point, what they cost, and whether the package works away from its checkout."""

import ast
import json
import shutil
import subprocess
import sys
import venv
from importlib import metadata
from pathlib import Path

import nbformat
import pytest
from nbclient import NotebookClient

ROOT = Path(__file__).parent.parent
LAYERS = [  # each imports only from those below it
    "cli",
    "study",
    "analysis sweeps",
    "runs",
    "fitting",
    "training files",
    "objectives",
    "losses models noise data",
    "replay seeding storage validation",
    "errors",
]


def call(*command, cwd=None):
    finished = subprocess.run(list(map(str, command)), cwd=cwd, capture_output=True, text=True)
    assert finished.returncode == 0, finished.stdout + finished.stderr
    return finished.stdout


def imported(path):
    """The dotted names that a file imports, each with at least two parts."""
    for node in ast.walk(ast.parse(path.read_bytes())):
        if isinstance(node, ast.Import | ast.ImportFrom):
            start = node.module.split(".") if isinstance(node, ast.ImportFrom) else []
            yield from ([*start, *alias.name.split("."), ""] for alias in node.names)


@pytest.mark.parametrize(
    ("module", "spared"),
    [
        ("wbm.losses", {"hydra", "wandb", "pandas", "matplotlib", "sklearn"}),
        ("wbm.cli.train", {"torch", "wandb", "pandas", "matplotlib"}),
    ],
)
def test_an_import_loads_no_more_than_it_needs(module, spared):
    loaded = call(sys.executable, "-c", f"import sys, {module}; print(*sys.modules)").split()
    assert module in loaded and not spared.intersection(loaded)


def test_imports_point_one_way():
    layer = {name: index for index, names in enumerate(LAYERS) for name in names.split()}
    wrong, package = set(), ROOT / "src/wbm"
    for path in set(package.rglob("*.py")) - {package / "__init__.py"}:
        own = path.relative_to(package).parts[0].removesuffix(".py")
        for first, second, *_ in imported(path):
            if first == "wbm" and second != own and layer[second] <= layer[own]:
                wrong.add(f"{path} imports wbm.{second}")
            if first in ("hydra", "omegaconf", "wandb") and own not in ("cli", "sweeps", "runs"):
                wrong.add(f"{path} imports {first}")
    assert not wrong


@pytest.mark.slow
@pytest.mark.parametrize("origin", ["wheel", "git"])
def test_an_installed_package_trains(origin, tmp_path):
    source = f"git+file://{ROOT}"
    if origin == "wheel":
        call(sys.executable, "-m", "build", "--outdir", tmp_path, ROOT)
        (source,) = tmp_path.glob("*.whl")
    home = tmp_path / "environment"
    venv.create(home)
    (packages,) = home.glob("lib/*/site-packages")
    # The dependencies are borrowed. A folder named like this does not run its own .pth files, so
    # the editable install stays out of sight.
    (packages / "borrowed.pth").write_text(str(metadata.distribution("torch").locate_file("")))
    pip = [sys.executable, "-m", "pip", "--python", home / "bin/python"]
    call(*pip, "install", "--no-deps", "--ignore-installed", source, cwd=tmp_path)
    place = call(home / "bin/python", "-c", "import wbm; print(wbm.__file__)", cwd=tmp_path)
    assert place.startswith(str(packages))
    data = "dataset=wave" if origin == "wheel" else "dataset=friedman"  # one compilation is enough
    call(home / "bin/wbm", "train", "profile=smoke", data, "noise=cauchy", cwd=tmp_path)
    (result,) = tmp_path.glob("runs/*/result.json")
    assert json.loads(result.read_text())["status"] == "done"


@pytest.mark.slow
def test_setup_clears_an_environment_only_if_its_interpreter_is_another(tmp_path):
    for name in ("Makefile", "constraints.txt"):
        shutil.copy(ROOT / name, tmp_path)
    (tmp_path / "pyproject.toml").write_text("[")  # pip stops at once, and installs nothing
    python, package = tmp_path / ".venv/bin/python", tmp_path / ".venv/package"
    python.parent.mkdir(parents=True)
    python.write_text("#!/bin/sh\necho Python 3.14.0")
    python.chmod(0o755)
    for survives in (False, True):
        package.touch()
        subprocess.run(["make", "setup", f"PYTHON={sys.executable}"], cwd=tmp_path, check=False)
        assert call(python, "-V") == call(sys.executable, "-V") and package.exists() == survives


@pytest.mark.slow
@pytest.mark.parametrize("name", ["matching", "results"])
def test_a_notebook_runs_and_draws(name):
    notebook = nbformat.read(ROOT / "notebooks" / f"{name}.ipynb", as_version=4)
    NotebookClient(notebook, resources={"metadata": {"path": ROOT / "notebooks"}}).execute()
    outputs = [output for cell in notebook.cells for output in cell.get("outputs", [])]
    assert any("image/png" in output.get("data", {}) for output in outputs)
