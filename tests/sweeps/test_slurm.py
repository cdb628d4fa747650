"""Sweeps on a real SLURM. scripts/test_slurm.sh starts one and runs these tests."""

import os
import subprocess

import pytest
import torch

from wbm.runs import records
from wbm.runs.run import run, run_folder
from wbm.sweeps.plan import plan

pytestmark = [
    pytest.mark.slurm,
    pytest.mark.skipif("WBM_TEST_SLURM" not in os.environ, reason="run scripts/test_slurm.sh"),
]

# With at most 10 minutes, submitit counts every warning signal as a time-out.
SLURM = "launcher=slurm launcher.gpus=0 launcher.threads=1 launcher.memory_gb=1 launcher.minutes=10"


def slurm(line):
    return subprocess.run(line.split(), check=True, capture_output=True, text=True).stdout.strip()


@pytest.fixture
def launch(tmp_path, start_sweep):
    yield lambda *overrides: start_sweep(*SLURM.split(), *overrides)
    slurm("scancel --me")
    for path in sorted(tmp_path.glob("runs/.sweeps/*/*/*.out")):
        print(path, path.read_text(), sep="\n")  # shown if the test fails


def test_an_array_outlives_a_time_out_and_a_preemption(
    launch, troubled, tmp_path, wait_until, monkeypatch
):
    grid = [*troubled, "checkpoint_seconds=0", "+loss.trouble=hold_timed,hold_preempted"]
    launcher = launch(
        *grid, "launcher.partition=low", "launcher.account=lab", "launcher.array_width=2"
    )
    wait_until(lambda: len(list(tmp_path.glob("*.waiting"))) == 2 or launcher.poll() is not None)
    assert launcher.poll() is None, launcher.communicate()[0]
    timed, preempted = sorted(slurm("squeue --noheader --array --format=%i").split())
    for setting in ("Partition=low", "Account=lab", "ArrayTaskThrottle=2", "TimeLimit=00:10:00"):
        assert setting in slurm(f"scontrol show job {timed}")

    def wait_for_requeue(job):
        state = f"squeue --noheader --format=%T --job={job}"
        wait_until(lambda: slurm(state) == "PENDING", pause=0.3)

    # Only now that the job is in mid-training does its end draw near, however slow its start was.
    slurm(f"scontrol update JobId={timed} EndTime=now+59")
    wait_for_requeue(timed)
    slurm("sbatch --partition=high --exclusive --mem=1 --output=/dev/null --wrap=true")
    wait_for_requeue(preempted)
    for job in (timed, preempted):  # a requeued job would otherwise wait for two minutes
        slurm(f"scontrol update JobId={job} TimeLimit=10 StartTime=now")

    printed = launcher.communicate(timeout=150)[0]
    assert launcher.returncode == 0 and "2 runs: 2 done" in printed, printed
    logs = {
        j: next(tmp_path.glob(f"runs/.sweeps/*/{j}/*.out")).read_text() for j in (timed, preempted)
    }
    assert "this job is timed-out" in logs[timed]
    assert "DUE TO PREEMPTION" in logs[preempted]
    # Each of the 24 steps was taken once: neither run started over.
    assert [path.stat().st_size for path in tmp_path.glob("*.steps")] == [24, 24]

    monkeypatch.delenv("TROUBLE")
    for config in plan(grid):
        whole = config.model_copy(update={"runs_dir": tmp_path / "uninterrupted"})
        assert run(whole)["metrics"] == records.read_result(run_folder(config))["metrics"]
        folders = run_folder(config), run_folder(whole)
        assert records.read_history(folders[0]) == records.read_history(folders[1])
        models = (torch.load(folder / records.CHECKPOINT)["trainer"]["model"] for folder in folders)
        torch.testing.assert_close(*models, rtol=0, atol=0)


def test_jobs_that_raise_or_are_killed_are_shown_as_failed(launch, troubled, wbm):
    grid = [*troubled, "+loss.trouble=die,raise"]
    launcher = launch(*grid, "launcher.array_width=1")  # the second starts after the first's death
    printed = launcher.communicate(timeout=150)[0]
    assert launcher.returncode == 1 and "0 running, 0 diverged, 2 failed" in printed, printed
    _, shown = wbm("status", *grid, "--traceback")
    assert "RuntimeError: the loss broke\nTraceback" in shown and "troubled.py" in shown
    assert "has not produced any output (state: FAILED)" in shown


def test_a_suspended_job_is_waited_for_and_one_that_preemption_cancels_has_failed(
    launch, troubled, tmp_path, wait_until
):
    grid = [*troubled, "+loss.trouble=hold_suspended"]
    suspended = launch(*grid)
    wait_until((tmp_path / "hold_suspended.waiting").exists)
    job = slurm("squeue --noheader --format=%i")
    slurm(f"scontrol suspend {job}")

    doomed = launch(*troubled, "+loss.trouble=hold_cancelled", "launcher.partition=cancel")
    wait_until((tmp_path / "hold_cancelled.waiting").exists)
    slurm("sbatch --partition=high --cpus-per-task=4 --mem=1 --output=/dev/null --wrap=true")
    printed = doomed.communicate(timeout=200)[0]
    assert doomed.returncode == 1 and "(state: PREEMPTED)" in printed, printed

    assert suspended.poll() is None
    slurm(f"scontrol resume {job}")
    (tmp_path / "go").touch()
    printed = suspended.communicate(timeout=150)[0]
    assert suspended.returncode == 0 and "1 runs: 1 done" in printed, printed


def test_a_second_launch_queues_only_what_the_first_did_not(launch, tiny, wait_until):
    def queued():
        return slurm("squeue --noheader --array --format=%i").split()

    held = [*tiny, "+hydra.launcher.additional_parameters.hold=true"]
    first = launch(*held, "seed=0,1,2", "launcher.max_jobs=2")
    wait_until(lambda: len(queued()) == 2, pause=0.3)
    printed = launch(*tiny, "seed=0,1,2,3").communicate(timeout=150)[0]
    assert "3 runs are left to the jobs of an earlier launch" in printed, printed
    assert "Submitting 1 jobs" in printed and "4 runs: 1 done" in printed
    slurm(f"scontrol release {queued()[0].partition('_')[0]}")
    assert "3 runs: 3 done" in first.communicate(timeout=150)[0]


def test_a_job_that_asked_for_a_gpu_does_not_train_on_the_cpu(launch, tiny):
    # As on a node whose driver is missing: the job starts, and torch finds no GPU.
    launcher = launch(*tiny, "device=auto", "launcher.gpus=1", "hydra.launcher.gres=null")
    printed = launcher.communicate(timeout=150)[0]
    assert launcher.returncode == 1 and "device=cuda, but torch" in printed, printed


def test_a_refused_submission_is_one_line(tiny, wbm):
    code, printed = wbm("train", *SLURM.split(), *tiny, "launcher.partition=absent")
    assert code == 1 and "SLURM refused the jobs" in printed.splitlines()[-1]
    assert "invalid partition" in printed.splitlines()[-1]
