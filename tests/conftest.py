import multiprocessing
import os
import subprocess
import sys
import time
from pathlib import Path

import pytest
import torch

from wbm.cli.main import main
from wbm.runs import identity, packs, records
from wbm.runs.code import digest

ROOT = Path(__file__).parent.parent

os.environ.update(WANDB_MODE="offline", WANDB_ERROR_REPORTING="false", OMP_NUM_THREADS="1")
torch.set_num_threads(1)


@pytest.fixture(scope="session")
def external():
    """Look up a file that the repository does not carry, and skip the test without it."""
    folder = Path(os.environ.get("WBM_TEST_FILES", ROOT.parent / "shared")).resolve()

    def find(name):
        if not (folder / name).exists():
            pytest.skip(f"{name} is not in the folder that WBM_TEST_FILES names")
        return folder / name

    return find


@pytest.fixture
def wbm(monkeypatch, capfd):
    """Run the ``wbm`` command in this process. Returns its exit code and all that it printed."""

    def call(*arguments):
        monkeypatch.setattr(sys, "argv", ["wbm", *map(str, arguments)])
        code = 0
        try:
            main()
        except SystemExit as end:
            code = end.code
        printed = "".join(capfd.readouterr())
        return (1, printed + code) if isinstance(code, str) else (code, printed)

    return call


@pytest.fixture
def tiny(tmp_path):
    """Overrides for a run of 24 steps that takes a few hundredths of a second."""
    return [
        "profile=smoke",
        "dataset=friedman",
        "picture=false",
        "wandb.mode=disabled",
        "device=cpu",
        f"runs_dir={tmp_path / 'runs'}",
        f"cache_dir={tmp_path / 'cache'}",
    ]


@pytest.fixture
def troubled(tiny, tmp_path, monkeypatch):
    """``tiny`` with the loss of importable/troubled.py. Add ``+loss.trouble=...``."""
    folder = str(Path(__file__).parent / "importable")
    monkeypatch.syspath_prepend(folder)
    monkeypatch.setenv("PYTHONPATH", folder, prepend=os.pathsep)
    monkeypatch.setenv("TROUBLE", str(tmp_path))
    return [*tiny, "loss=mse", "loss._target_=troubled.Troubled"]


@pytest.fixture
def fork():
    """Start a function in a copy of this process, which has torch loaded already."""
    children = []

    def start(function, *arguments):
        children.append(multiprocessing.get_context("fork").Process(None, function, args=arguments))
        children[-1].start()
        return children[-1]

    yield start
    for child in children:
        child.kill()
        child.join()


@pytest.fixture
def start_sweep():
    """Start ``train.py -m`` in a process of its own, after running the code in ``before``."""
    started = []

    def start(*overrides, before=""):
        code = f"{before}\nfrom wbm.cli.train import main; main()"
        pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.STDOUT}
        command = [sys.executable, "-c", code, "-m", *overrides]
        started.append(subprocess.Popen(command, text=True, **pipes))
        return started[-1]

    yield start
    for sweep in started:
        sweep.terminate()
        sweep.wait()


@pytest.fixture
def wait_until():
    def wait(condition, seconds=150, pause=0.02):
        deadline = time.monotonic() + seconds
        while not condition():
            assert time.monotonic() < deadline, "waited in vain"
            time.sleep(pause)

    return wait


@pytest.fixture(scope="session")
def made_up():
    """Store records for configs, with the errors that a function gives them.

    The trivial predictor's error is 10. An error of None is a run that diverged, and "missing" is
    no record. The function may also return a dict: ``error``, ``history`` and fields of the record.
    """

    def write(folder, configs, outcome, code=None, fingerprint="data"):
        runs = []
        for config in configs:
            fields = outcome(config)
            fields = dict(fields) if isinstance(fields, dict) else {"error": fields}
            error, history = fields.pop("error"), fields.pop("history", [])
            if error == "missing":
                continue
            metrics = fields.pop("metrics", {})
            for prefix, value in (("baseline_test", 10), ("test", error), ("validation", error)):
                if value is not None and "classes" in config["dataset"]:
                    metrics[f"{prefix}_accuracy"] = 100 - value
                elif value is not None:
                    scores = {"mae": value, "relative_l1": value, "mse": value**2}
                    metrics |= {f"{prefix}_{name}": score for name, score in scores.items()}
            parts = identity.parts(config).items()
            digests = {p: (code or {}).get(identity.class_name(node), "first") for p, node in parts}
            record = {
                "format_version": records.FORMAT_VERSION,
                "name": f"{identity.words(config)}-{digest([config, digests, fingerprint])}",
                "key": identity.key(config),
                "code": digests,
                "fingerprint": fingerprint,
                "ended": records.now(),
                "status": "diverged" if error is None else "done",
                "metrics": metrics,
                "config": config,
                "train_seconds": 1.0,
                "device": "cpu",
            }
            runs.append((record | fields, history))
        packs.add(folder, runs)

    return write
