"""One run, from the command line to its record."""

import json

import pytest
import torch
from matplotlib.image import imread

from wbm.runs.config import load
from wbm.runs.corruption import Corruption
from wbm.runs.run import run
from wbm.runs.training import Training, run_folder


def test_a_run_ends_with_its_scores_a_record_and_a_picture(wbm, tiny, tmp_path):
    code, printed = wbm("train", *tiny, "dataset=wave", "loss=wbm", "noise=cauchy", "picture=true")
    (folder,) = (tmp_path / "runs").iterdir()
    record = json.loads((folder / "result.json").read_text())
    assert code == 0 and record["status"] == "done"
    for name in ("test_mae", "baseline_test_mae", "test_relative_l1"):
        assert f"{record['metrics'][name]:.4g}" in printed
    assert str(folder / "prediction.png") in printed
    assert imread(folder / "prediction.png").std() > 0.1
    assert record["config"]["noise"]["kinds"]["cauchy"]["sigma"] == 0.5
    assert str(tmp_path) not in json.dumps(record)


def test_a_seed_fixes_the_numbers(tiny, tmp_path):
    def scores(folder, seed):
        settings = ["dataset=wave", "noise=cauchy", f"seed={seed}", f"runs_dir={tmp_path / folder}"]
        return run(load([*tiny, *settings]))["metrics"]

    assert scores("a", 0) == scores("b", 0) != scores("c", 1)


def test_losses_at_one_seed_meet_the_same_noise_and_weights(tiny):
    first, second = (
        Training(load([*tiny, "noise=[cauchy,mispair]", f"loss={loss}"])) for loss in ("l1", "wbm")
    )
    assert first.trainer.data.targets.equal(second.trainer.data.targets)
    assert not first.trainer.data.targets.equal(first.clean.train.targets)
    weights = (training.trainer.model.state_dict() for training in (first, second))
    torch.testing.assert_close(*weights, rtol=0, atol=0)


@pytest.mark.parametrize("where", ["train", "test"])
def test_noise_touches_training_targets_or_test_inputs_and_nothing_else(tiny, where):
    config = load([*tiny, "noise=gaussian", f"noise.where={where}"])
    clean = Training(config).clean
    noisy = Corruption(config).apply(clean)
    changed = {
        (split, side)
        for split in ("train", "test")
        for side in ("inputs", "targets")
        if not getattr(getattr(noisy, split), side).equal(getattr(getattr(clean, split), side))
    }
    assert changed == {("train", "targets") if where == "train" else ("test", "inputs")}


def test_the_injected_corruption_is_what_the_model_met(tiny):
    config = load([*tiny, "noise=[cauchy,mispair]"])
    training = Training(config)
    clean, noisy = training.clean.train, training.trainer.data.targets
    injected = Corruption(config).injected(clean)
    assert injected.beyond_repair.equal(~torch.isin(noisy, clean.targets)[:, 0])
    assert (injected.beyond_repair | injected.mispaired).equal((noisy != clean.targets)[:, 0])


def test_a_record_scores_the_report_of_bad_targets(tiny):
    metrics = run(load([*tiny, "noise=gaussian", "sigma=1000"]))["metrics"]
    assert metrics["outlying_recall"] == 1 and metrics["outlying_precision"] > 0.8
    assert metrics["repaired_recall"] is None  # there is nothing to find


def test_a_diverged_run_is_recorded(wbm, tiny):
    settings = [*tiny, "loss=mse", "noise=gaussian", "sigma=1e30"]
    code, printed = wbm("train", *settings)
    record = json.loads((run_folder(load(settings)) / "result.json").read_text())
    assert code == 1 and "the loss became" in printed
    assert record["status"] == "diverged" and "test_mae" not in record["metrics"]


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("sigmma=1", "sigmma"),
        ("+sigmma=1", "sigmma=1: unknown key"),
        ("+loss.alpha=1", "loss.alpha: unknown key"),
        ("loss=wbn", "loss/wbn"),
        ("noise=cauchy sigma=-1", "sigma=-1"),
        ("noise=cauchy sigma=nan", "sigma=nan"),
        ("model=tsmixer", "model=tsmixer does not fit"),
        ("compile=true loss=gradient_penalty", "set compile=false"),
        ("force=maybe", "force=maybe"),
        ("loss=wbm batch_size=1", "batch_size must be at least 2"),
        ("noise=mispair noise.where=test", "cannot corrupt inputs"),
        ("dataset=wave dataset.source=published data_dir=absent", "WaveData_64x64_IN.h5"),
        ("device=cuda:99", "device=cuda:99"),
    ],
)
def test_bad_input_stops_before_training(wbm, tiny, tmp_path, line, cause):
    code, printed = wbm("train", *tiny, *line.split())
    assert code == 1 and cause in printed and "Traceback" not in printed
    assert not (tmp_path / "runs").exists()


@pytest.mark.slow
@pytest.mark.parametrize(("dataset", "share"), [("wave", 0.22), ("navier_stokes", 0.55)])
def test_the_cpu_profile_learns(tiny, dataset, share):
    scores = run(load([*tiny, "profile=cpu", f"dataset={dataset}", "loss=mse"]))["metrics"]
    assert scores["test_mae"] / scores["baseline_test_mae"] <= share


@pytest.mark.parametrize("redraw", ["false", "true"])
def test_centring_sees_the_noisy_targets_and_never_the_clean_ones(tiny, redraw):
    noisy = ["noise=gaussian", "sigma=100", "noise.fraction=1", f"noise.redraw={redraw}"]
    training = Training(load([*tiny, "dataset=wave", "model.centred=true", *noisy]))
    assert training.trainer.model.centring.target_spread > 50


@pytest.mark.slow
def test_one_epoch_on_etth1_reaches_the_usual_error(tiny, external):
    folder = external("data/ett/ETTh1.csv").parent.parent
    record = run(load([*tiny, "profile=cpu", "dataset=etth1", "loss=mse", f"data_dir={folder}"]))
    assert record["data"]["test"] == 2785 and record["metrics"]["test_mae"] <= 0.42
