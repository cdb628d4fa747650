import pytest

from wbm.data.friedman import Friedman
from wbm.runs import records
from wbm.runs.config import load
from wbm.runs.run import run, run_folder
from wbm.sweeps.plan import plan

SWEEP = ["train", "-m", "launcher.workers=1"]  # one worker is this process


def results(overrides):
    return [records.read_result(run_folder(config)) for config in plan(overrides)]


def test_test_noise_shares_a_training_and_a_second_launch_trains_nothing(
    wbm, troubled, tmp_path, monkeypatch
):
    loads, read = [], Friedman.load
    monkeypatch.setattr(Friedman, "load", lambda *given: loads.append(1) or read(*given))
    grid = [*troubled, "noise=gaussian,none", "noise.where=test", "sigma=0.5,1"]
    code, printed = wbm(*SWEEP, *grid)
    assert code == 0 and "To do: 3 runs in 1 trainings" in printed
    shared = results(grid)
    assert len({record["metrics"]["test_mae"] for record in shared}) == 3

    code, printed = wbm(*SWEEP, *grid)
    assert code == 0 and "3 done" in printed and "To do: 0 runs" in printed
    assert results(grid) == shared
    assert len(loads) == 1

    assert wbm(*SWEEP, *grid, "sigma=2")[0] == 0  # a later level finds the checkpoint
    assert (tmp_path / "none.steps").stat().st_size == 24
    alone = plan([*grid, f"runs_dir={tmp_path / 'alone'}"])[0]
    assert run(alone)["metrics"] == shared[0]["metrics"]


def test_failures_stop_no_other_run_and_are_tried_again(wbm, troubled, tmp_path, monkeypatch):
    grid = [*troubled, "+loss.trouble=raise,diverge,none"]
    code, printed = wbm(*SWEEP, *grid)
    assert code == 1 and "1 done, 0 running, 1 diverged, 1 failed, 0 missing" in printed

    _, shown = wbm("status", *grid, "seed=0,1", "--traceback")
    assert "6 runs: 1 done, 0 running, 1 diverged, 1 failed, 3 missing" in shown
    assert ": RuntimeError: the loss broke\nTraceback" in shown and "troubled.py" in shown
    assert "the loss became nan in epoch 2" in shown
    _, shown = wbm("status", f"runs_dir={tmp_path / 'runs'}")
    assert "3 runs: 1 done, 0 running, 1 diverged, 1 failed, 0 missing" in shown

    monkeypatch.delenv("TROUBLE")
    code, printed = wbm(*SWEEP, *grid)
    assert code == 0 and "To do: 1 runs" in printed and "2 done, 0 running, 1 diverged" in printed


def test_worker_processes_give_the_numbers_of_a_single_run(wbm, tiny, tmp_path):
    grid = [*tiny, "loss=wbm", "seed=range(4)"]
    assert wbm(*SWEEP, *grid, "launcher.workers=2")[0] == 0
    alone = [run(config) for config in plan([*grid, f"runs_dir={tmp_path / 'alone'}"])]
    assert [r["metrics"] for r in results(grid)] == [r["metrics"] for r in alone]
    assert {record["threads"] for record in results(grid)} == {1}


@pytest.mark.slow
def test_a_worker_that_is_killed_fails_its_own_run_only(wbm, troubled):
    grid = [*troubled, "+loss.trouble=a,die,b,c,d,e"]
    code, printed = wbm(*SWEEP, *grid, "launcher.workers=2")
    assert code == 1 and "5 done, 0 running, 0 diverged, 1 failed" in printed
    assert "unexpectedly terminated" in results(grid)[1]["reason"]


def test_a_damaged_record_or_absent_data_stops_no_other_run(wbm, tiny, tmp_path):
    grid = [*tiny, "noise=none,gaussian", "noise.where=test"]
    damaged = run_folder(load(tiny)) / records.RESULT
    damaged.parent.mkdir(parents=True)
    damaged.write_text('{"format_ver')
    absent = ["dataset=friedman,etth1", "dataset.verify=false", f"data_dir={tmp_path}"]
    code, printed = wbm(*SWEEP, *grid, *absent)
    assert code == 1 and "1 done, 0 running, 0 diverged, 1 failed, 2 missing" in printed
    assert f"{damaged} is damaged" in printed and "ETTh1.csv is missing" in printed
    assert damaged.read_text() == '{"format_ver'


def test_bad_input_that_only_a_job_meets_is_that_runs_reason(wbm, tiny):
    grid = [*tiny, "noise=mispair", "noise.fraction=0.01"]
    assert wbm(*SWEEP, *grid)[0] == 1
    assert "mis-pairs nothing" in results(grid)[0]["reason"]


def test_a_run_at_work_elsewhere_is_not_launched_again(wbm, tiny):
    with records.locked(run_folder(load(tiny))):
        code, printed = wbm(*SWEEP, *tiny, "seed=0,1")
    assert code == 1 and "1 done, 1 running" in printed


def test_an_experiment_from_a_folder_of_ones_own(wbm, tiny, tmp_path):
    (tmp_path / "experiment").mkdir()
    (tmp_path / "experiment" / "mine.yaml").write_text("grids: ['loss=l1,huber']")
    code, printed = wbm(*SWEEP, "--config-dir", tmp_path, "experiment=mine", *tiny)
    assert code == 0 and "2 runs: 2 done" in printed
    assert "2 runs: 2 done" in wbm("status", "--config-dir", tmp_path, "experiment=mine", *tiny)[1]


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("loss=mse,wbm batch_size=1", "batch_size must be at least 2"),
        ("launcher.workers=0", "launcher.workers"),
        ("launcher.runs_per_gpu=0", "launcher.runs_per_gpu"),
        ("device=cuda:99", "device=cuda:99, but torch"),
        ("device=cpu,cuda", "device cannot be swept"),
        ("launcher.threads=1,2", "cannot be swept"),
        ("launcher.partition=gpu", "launcher.partition"),
        ("launcher=slurm launcher.minutes=soon", "launcher.minutes"),
        ("dry_run=maybe", "use true or false"),
        ("launcher=slurm", "needs sbatch"),
    ],
)
def test_a_bad_sweep_stops_before_any_run(wbm, tiny, tmp_path, monkeypatch, line, cause):
    monkeypatch.setenv("PATH", str(tmp_path))
    code, printed = wbm("train", "-m", *tiny, *line.split())
    assert code == 1 and cause in printed.splitlines()[-1]
    assert not (tmp_path / "runs").exists()


@pytest.mark.parametrize("command", [["train"], SWEEP])
def test_a_runs_dir_that_cannot_be_made_is_one_line(wbm, tiny, tmp_path, command):
    (tmp_path / "runs").write_text("a file")
    code, printed = wbm(*command, *tiny)
    assert code == 1 and printed.startswith("error: ") and "\n" not in printed
    assert str(tmp_path / "runs") in printed


def test_a_single_run_that_fails_shows_its_traceback(wbm, troubled):
    code, printed = wbm("train", *troubled, "+loss.trouble=raise")
    assert code == 1 and "Traceback" in printed and "RuntimeError: the loss broke" in printed
