import os
import sys
from pathlib import Path

import pytest
import torch

from wbm.cli.main import main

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
