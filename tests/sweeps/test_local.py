"""Sweeps in worker processes. The GPUs are made up, and the workers train on the CPU."""

import os
import signal

import pytest
import torch

from wbm.errors import InputError
from wbm.runs.config import load
from wbm.sweeps import local, sweep
from wbm.sweeps.launcher import choose_launcher

OPTIONAL = ["wandb", "ot", "pooch", "bs4", "openpyxl", "submitit"]


@pytest.fixture
def gpus(monkeypatch):
    def make_up(count, visible=None):
        monkeypatch.setattr(torch.cuda, "device_count", lambda: count)
        monkeypatch.setattr(torch.cuda, "_lazy_init", lambda: pytest.fail("CUDA was started"))
        monkeypatch.delenv("CUDA_VISIBLE_DEVICES", raising=False)
        if visible:
            monkeypatch.setenv("CUDA_VISIBLE_DEVICES", visible)

    return make_up


@pytest.fixture
def starts(tmp_path):
    """The trouble, the process and the card of each training, in the order in which they began."""
    return lambda: [line.split() for line in (tmp_path / "starts").read_text().splitlines()]


def cards(line):
    overrides = line.split()
    launcher = choose_launcher(overrides)
    return local.worker_cards([[load([f"device={d}" for d in launcher.devices[:1]])]], launcher)


@pytest.mark.parametrize(
    ("count", "visible", "line", "expected"),
    [
        (4, None, "", ["0", "1", "2", "3"]),
        (2, "5, GPU-ab,-1,7", "", ["5", "GPU-ab"]),
        (2, None, "launcher.runs_per_gpu=2", ["0", "1", "0", "1"]),
        (2, None, "launcher.runs_per_gpu=2 launcher.workers=3", ["0", "1", "0"]),
        (2, None, "device=cuda launcher.workers=8", ["0", "1"]),
        (3, "4,5,6", "device=cuda:1", ["5"]),
        (3, "4,5,6", "device=cuda:0,cuda:2", ["4", "6"]),
        (2, None, "device=cpu", [None] * 6),
        (0, None, "launcher.runs_per_gpu=2", [None] * 6),
        (0, None, "launcher.workers=2", [None] * 2),
    ],
)
def test_which_card_each_worker_gets(gpus, monkeypatch, count, visible, line, expected):
    gpus(count, visible)
    monkeypatch.setattr(local, "cpu_count", lambda: 6)
    assert cards(line) == expected


def test_a_card_that_is_not_there_is_refused(gpus):
    gpus(2)
    with pytest.raises(InputError, match=r"device=cuda:2, but torch .* 2 GPUs"):
        cards("device=cuda:0,cuda:2")


def test_each_worker_keeps_to_its_card(wbm, troubled, gpus, starts, monkeypatch):
    gpus(3, "GPU-a,GPU-spared,GPU-b")
    on_cpu = {"device": "cpu"}
    monkeypatch.setattr(local, "on_gpu", lambda runs: [c.model_copy(update=on_cpu) for c in runs])
    assert wbm("train", "-m", *troubled, "device=cuda:0,cuda:2", "seed=range(6)")[0] == 0
    workers = {(process, card) for _, process, card in starts()}
    assert sorted(card for _, card in workers) == ["GPU-a", "GPU-b"] and len(starts()) == 6
    assert len({process for process, _ in workers} - {str(os.getpid())}) == 2


def test_a_worker_whose_card_does_not_work_does_not_train_on_the_cpu(wbm, tiny, gpus):
    gpus(1, "GPU-broken")
    code, printed = wbm("train", "-m", *tiny, "device=auto")
    assert code == 1 and "device=cuda, but torch" in printed and "1 failed" in printed


def test_runs_start_seed_by_seed(wbm, tiny):
    printed = wbm("train", "-m", *tiny, "launcher.workers=1", "loss=l1,mse", "seed=0,1")[1]
    ended = [line.split("-")[1:3] for line in printed.splitlines() if line.startswith("done")]
    assert ended == [["l1", "seed0"], ["mse", "seed0"], ["l1", "seed1"], ["mse", "seed1"]]


@pytest.mark.parametrize("stop", [signal.SIGTERM, signal.SIGINT])
def test_a_signal_to_the_sweep_stops_its_workers(
    start_sweep, troubled, starts, tmp_path, wait_until, stop
):
    hear = "import signal; signal.signal(signal.SIGINT, signal.default_int_handler)"
    grid = [*troubled, "+loss.trouble=hold_a,hold_b,later", "launcher.workers=2"]
    launcher = start_sweep(*grid, before=hear)  # a background job would ignore SIGINT
    wait_until(lambda: len(list(tmp_path.glob("*.waiting"))) == 2)
    launcher.send_signal(stop)
    printed = launcher.communicate(timeout=60)[0]
    assert launcher.returncode == 130 and "Interrupted" in printed and "Traceback" not in printed
    assert sorted(trouble for trouble, _, _ in starts()) == ["hold_a", "hold_b"]
    for _, process, _ in starts():
        with pytest.raises(ProcessLookupError):
            os.kill(int(process), 0)


def test_two_identical_sweeps_share_the_work(start_sweep, troubled, starts, tmp_path, wait_until):
    grid = [*troubled, "+loss.trouble=hold_a,hold_b,c,d", "launcher.workers=1"]
    # Each has planned before either starts to train.
    meet = f"""
import os, pathlib, time, wbm.sweeps.local as local
def launch(*given, launch=local.launch, folder=pathlib.Path({str(tmp_path)!r})):
    (folder / f"{{os.getpid()}}.planned").touch()
    while len(list(folder.glob("*.planned"))) < 2:
        time.sleep(0.01)
    launch(*given)
local.launch = launch
"""
    both = [start_sweep(*grid, before=meet) for _ in range(2)]
    wait_until(lambda: len(list(tmp_path.glob("*.waiting"))) == 2)
    (tmp_path / "go").touch()
    for launcher in both:
        printed = launcher.communicate(timeout=60)[0]
        assert launcher.returncode == 0 and "4 runs: 4 done" in printed, printed
    assert sorted(trouble for trouble, _, _ in starts()) == ["c", "d", "hold_a", "hold_b"]


def test_a_line_now_and_then_while_no_run_ends(start_sweep, troubled, tmp_path):
    often = f"import {sweep.__name__} as sweep; sweep.PROGRESS_SECONDS = 0.05"
    launcher = start_sweep(*troubled, "+loss.trouble=a,hold", "launcher.workers=1", before=often)
    lines = (line for line in launcher.stdout if "2 runs: 1 done, 1 running" in line)
    assert next(lines).startswith("After 0:") and next(lines).startswith("After 0:")


def test_a_sweep_needs_no_package_that_it_does_not_use(start_sweep, tiny, tmp_path, monkeypatch):
    hidden = [*OPTIONAL, "hydra_plugins.hydra_submitit_launcher"]
    (tmp_path / "sitecustomize.py").write_text(f"""
import sys
from importlib.metadata import Distribution, PackageNotFoundError
sys.modules.update(dict.fromkeys({hidden}))
def from_name(name, find=Distribution.from_name):
    if name.lower() in {[*OPTIONAL, "pot"]}:
        raise PackageNotFoundError(name)
    return find(name)
Distribution.from_name = from_name
""")
    monkeypatch.setenv("PYTHONPATH", str(tmp_path), prepend=os.pathsep)
    grid = [*tiny, "dataset=wave", "loss=wbm,robust_wbm", "wandb.mode=auto", "launcher.workers=2"]
    launcher = start_sweep(*grid, before="import sys; assert sys.modules['ot'] is None")
    printed = launcher.communicate(timeout=120)[0]
    assert launcher.returncode == 0 and "2 runs: 2 done" in printed, printed
    assert "W&B" not in printed and not any(tmp_path.glob("runs/*/wandb"))
