"""How a kernel gets its code, its arguments and its threads."""

import subprocess
import sys

import pytest
import torch
from numba.extending import register_jitable

from wbm.models import CNO, AliasFreeActivation, compiling, launching
from wbm.models.launching import Kernel, empty


@register_jitable
def scale(x, y, factor, negated, scratch, thread):
    for sample in range(len(x)):
        if sample % len(scratch) == thread:
            y[sample] += x[sample, 1, 2, 0] * (-factor if negated else factor)


@register_jitable
def complain(x, y, factor, negated, scratch, thread):
    if factor < 0:
        raise ValueError("only Python can report this")
    scale(x, y, factor, negated, scratch, thread)


def check(kernel, threads=1):
    x, y = torch.arange(120.0).view(5, 2, 3, 4), empty(5).zero_()
    kernel(x, y, 0.5, True, threads=threads, scratch=1)
    assert y.equal(-0.5 * x[:, 0, 1, 2])


@pytest.fixture
def cache(tmp_path, monkeypatch):
    monkeypatch.setenv("NUMBA_CACHE_DIR", str(tmp_path))
    return tmp_path


def test_damaged_code_is_compiled_again_and_sound_code_is_not(cache, monkeypatch):
    check(Kernel(lambda: scale))
    (path,) = cache.iterdir()
    path.write_bytes(path.read_bytes()[:-9] + bytes(9))
    check(Kernel(lambda: scale))
    monkeypatch.delattr(compiling, "entry_point")
    check(kernel := Kernel(lambda: scale), threads=3)
    with pytest.raises(ValueError, match="on meta"):
        kernel(torch.empty(1, device="meta"), threads=1, scratch=1)


def test_code_is_reused_only_from_the_same_compiler(cache, monkeypatch):
    check(Kernel(lambda: scale))
    monkeypatch.delattr(compiling, "entry_point")
    monkeypatch.setenv("NUMBA_NUM_THREADS", "7")
    check(Kernel(lambda: scale))
    installed = launching.version
    for change in (
        lambda patch: patch.setenv("NUMBA_OPT", "0"),
        lambda patch: patch.setattr(launching, "version", lambda n: n == "numba" or installed(n)),
        lambda patch: patch.setattr(launching, "version", lambda n: n != "numba" or installed(n)),
    ):
        with monkeypatch.context() as patch, pytest.raises(ImportError, match="entry_point"):
            change(patch)
            check(Kernel(lambda: scale))


def test_a_process_whose_source_was_edited_caches_nothing(cache, monkeypatch):
    (cache / "loops.py").write_text("newer")
    (cache / ".#loops.py").symlink_to("an editor's lock")
    monkeypatch.setattr(launching, "__file__", str(cache / "launching.py"))
    check(Kernel(lambda: scale))
    assert not list(cache.glob("*.kernel"))


def test_code_that_needs_numba_runs_and_is_not_cached(cache, caplog):
    check(Kernel(lambda: complain))
    assert "compiles at every start" in caplog.text and not list(cache.iterdir())


def test_a_later_process_trains_without_numba_and_scipy():
    step = "CNO(8, 1, 2, 0, 0, lift_channels=2)(torch.ones(1, 1, 8, 8)).sum().backward()"
    code = f"import sys, torch; from wbm.models import CNO; torch.set_num_threads(1); {step}"
    threads = torch.get_num_threads()
    CNO(8, 1, 2, 0, 0, lift_channels=2)(torch.ones(threads, 1, 8, 8)).sum().backward()
    loaded = subprocess.check_output([sys.executable, "-c", f"{code}; print(*sys.modules)"])
    assert {b"llvmlite", b"numba", b"scipy"}.intersection(loaded.split()) == {b"llvmlite"}


@pytest.mark.parametrize("openmp", [launching.OPENMP, None], ids=["torch's", "python's"])
def test_threads_change_no_bit_of_the_activation(openmp, monkeypatch):
    monkeypatch.setattr(launching, "OPENMP", openmp)
    layer, x = AliasFreeActivation(20, 8, 16), torch.randn(3, 20, 8, 8, requires_grad=True)

    def results(threads):
        monkeypatch.setattr(torch, "get_num_threads", lambda: threads)
        y = layer(x)
        with torch.no_grad():
            assert layer(x).equal(y)
        return y, torch.autograd.grad(y, x, y)

    for threads in (2, 3):
        torch.testing.assert_close(results(threads), results(1), rtol=0, atol=0)
