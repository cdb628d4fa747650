"""How the kernel is compiled and cached. Each needs a process of its own."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

import wbm

pytestmark = pytest.mark.slow

CHECK = """
import torch
from wbm.models import AliasFreeActivation
layer, x = AliasFreeActivation(20, 8, 16), torch.randn(3, 20, 8, 8, requires_grad=True)
torch.testing.assert_close(layer(x), layer.by_matrices(x))
"""
LOADED = CHECK + "import sys; assert not {'numba', 'scipy'} & set(sys.modules)"
CONVOLUTION = """
import torch.nn.functional as F
from wbm.models.cpu_convolution import convolve
torch.set_num_threads(2)
w, b = torch.randn(19, 20, 3, 3, requires_grad=True), torch.randn(19, requires_grad=True)
pair = convolve(x, w, b, False), F.conv2d(x, w, b, padding=1)
ours, exact = ((y, torch.autograd.grad(y.mean() + y.std(), (x, w, b))) for y in pair)
torch.testing.assert_close(ours, exact, atol=1e-4, rtol=1e-4)
"""
# LLVM splits a vector that is wider than the registers, so any CPU can run either width.
WIDTH = """
import torch
torch.backends.cpu.get_cpu_capability = lambda: "AVX512" if {lanes} == 16 else "DEFAULT"
from wbm.models import launching
assert launching.LANES == {lanes}
launching.processor = lambda: ("generic", "")
"""
BACKWARD = """
pair = layer(x), layer.by_matrices(x)
torch.testing.assert_close(*(torch.autograd.grad(y.sum(), x) for y in pair))
"""


def start(code, **environment):
    return subprocess.Popen(
        [sys.executable, "-c", code],
        env=os.environ | {name: str(value) for name, value in environment.items()},
        stderr=subprocess.PIPE,
        text=True,
    )


def complaints(process):
    text = process.communicate()[1]
    assert process.returncode == 0, text
    return text


@pytest.fixture
def unwritable(tmp_path):
    """An install that takes no cache. Root writes anywhere, so a file blocks the folder's name."""
    ignore = shutil.ignore_patterns("__pycache__")
    shutil.copytree(Path(wbm.__file__).parent, tmp_path / "wbm", ignore=ignore)
    (tmp_path / "wbm/models/__pycache__").touch()
    return {"PYTHONPATH": tmp_path, "NUMBA_CACHE_DIR": ""}


def test_jobs_that_start_at_once_leave_a_cache_in_the_home(unwritable, tmp_path):
    place = unwritable | {"XDG_CACHE_HOME": tmp_path / "home"}
    assert not any(map(complaints, [start(CHECK, **place) for _ in range(3)]))
    assert not complaints(start(LOADED, **place))
    assert len(list((tmp_path / "home").rglob("*.kernel"))) == 1


def test_it_works_where_nothing_can_be_written(unwritable, tmp_path):
    (tmp_path / "home").touch()
    process = start(CHECK, XDG_CACHE_HOME=tmp_path / "home", **unwritable)
    assert "set NUMBA_CACHE_DIR" in complaints(process)


@pytest.mark.parametrize("lanes", [8, 16])
def test_both_widths_work_on_two_threads_and_without_wide_vectors(lanes, tmp_path):
    code = WIDTH.format(lanes=lanes) + CHECK + BACKWARD + CONVOLUTION
    assert not complaints(start(code, NUMBA_CPU_NAME="generic", NUMBA_CACHE_DIR=tmp_path))
