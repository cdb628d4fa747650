import multiprocessing
import os
import time
from pathlib import Path

import pytest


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
def wait_until():
    def wait(condition, seconds=150, pause=0.02):
        deadline = time.monotonic() + seconds
        while not condition():
            assert time.monotonic() < deadline, "waited in vain"
            time.sleep(pause)

    return wait
