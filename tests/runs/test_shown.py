"""What a run shows of itself: its history and its picture."""

import shutil

import pytest
import torch
from matplotlib.figure import Figure

from wbm.analysis.fields import predicted
from wbm.analysis.runs import load_runs
from wbm.analysis.tables import number
from wbm.data.base import Dataset, Split
from wbm.runs import fields
from wbm.runs.config import load
from wbm.runs.monitoring import build_monitor
from wbm.runs.picture import draw_prediction
from wbm.runs.run import run
from wbm.runs.summary import summarize


def constant(kind, shape, target):
    split = Split(torch.ones(4, *shape), torch.full((4, *shape), target))
    return Dataset(kind, split, split, split)


@pytest.fixture
def model():
    """It predicts its input."""
    return torch.nn.PReLU()


def test_clean_targets_score_the_same_forward_pass(tiny, model):
    passes = []
    model.register_forward_hook(lambda *_: passes.append(1))
    clean, noisy = constant("table", [1], 3.0), constant("table", [1], 8.0)
    row = build_monitor(load(tiny), noisy, clean)(model, 1)
    assert (row["validation_mae"], row["clean_validation_mae"], len(passes)) == (7, 2, 1)
    assert "clean_validation_mae" not in build_monitor(load(tiny), clean, clean)(model, 1)


def test_no_score_on_clean_validation_targets_is_a_metric_to_choose_by(tiny):
    metrics = run(load([*tiny, "noise=cauchy"]))["metrics"]
    assert "validation_mae" in metrics and not any("clean" in name for name in metrics)


@pytest.mark.parametrize(
    ("kind", "shape"), [("table", [1]), ("series", [5, 1]), ("field", [1, 4, 4])]
)
def test_the_picture_has_the_error_and_the_noise_level(
    kind, shape, tiny, model, tmp_path, monkeypatch
):
    drawn, save = [], Figure.savefig
    monkeypatch.setattr(Figure, "savefig", lambda f, *a, **k: (drawn.append(f), save(f, *a, **k)))
    config = load([*tiny, "noise=cauchy", "sigma=0.25"])
    config.loss["name"] = "a$_$b"  # not valid as mathtext
    clean, noisy = constant(kind, shape, 3.0), constant(kind, shape, 8.0)
    draw_prediction(tmp_path / "picture.png", config, model, clean, noisy)
    assert "loss=a$_$b, cauchy noise of σ = 0.25 on 30%" in drawn[0].get_suptitle()
    panel = drawn[0].axes[4 if kind == "field" else 1]
    shown = panel.images[0].get_array() if kind == "field" else panel.lines[0].get_ydata()
    assert (shown == -2).all()


def test_the_picture_shows_the_only_sample_that_the_noise_hit(tiny, model, tmp_path, monkeypatch):
    drawn, save = [], Figure.savefig
    monkeypatch.setattr(Figure, "savefig", lambda f, *a, **k: (drawn.append(f), save(f, *a, **k)))
    clean, noisy = constant("field", [1, 4, 4], 3.0), constant("field", [1, 4, 4], 3.0)
    noisy.validation.targets[2] = 8
    draw_prediction(tmp_path / "picture.png", load([*tiny, "noise=cauchy"]), model, clean, noisy)
    assert [axes.images[0].get_array().max() for axes in drawn[0].axes[1:15:5]] == [8, 3, 3]


@pytest.mark.parametrize(
    ("settings", "error", "said"),
    [
        (
            "loss=wbm noise=cauchy",
            11,
            ["is worse than the trivial", "loss=robust_wbm, loss=l1, or"],
        ),
        ("loss=l1 noise=cauchy", 9.9, ["hardly better than", "Try loss=robust_wbm, or less"]),
        ("loss=wbm", 11, ["is worse than the trivial", "more epochs"]),
        ("loss=wbm noise=cauchy", 9, []),
    ],
)
def test_a_run_says_when_it_loses_to_the_trivial_predictor(tiny, tmp_path, settings, error, said):
    record = {"name": "a", "status": "done", "train_seconds": 1}
    record["config"] = load([*tiny, *settings.split()]).described()
    text = summarize(record | {"metrics": {"test_mae": error, "baseline_test_mae": 10}}, tmp_path)
    assert all(words in text for words in said) and ("Try" in text) == bool(said)


def test_a_predicted_field_is_packed_and_drawn_beside_its_error(tiny, wbm, tmp_path):
    config = load([*tiny, "dataset=wave", "loss=mse", "dataset.test=1", "epochs=1"])
    record = run(config)
    folder = config.runs_dir / record["name"]
    assert wbm("pack", config.runs_dir, "--fields", "*-seed1-*")[0] == 0
    assert not (config.runs_dir / fields.PACK).exists()
    assert wbm("pack", config.runs_dir, "--fields", "*-seed0-*")[0] == 0
    shutil.rmtree(folder)
    runs = load_runs(config.runs_dir)
    true, guess = predicted("a", runs, {"": runs}).figure.axes[:2]
    error = abs(true.images[0].get_array() - guess.images[0].get_array()).mean()
    assert error == pytest.approx(record["metrics"]["test_mae"], rel=1e-4)
    assert guess.get_title() == f"MSE: {number(record['metrics']['test_relative_l1'])}"
