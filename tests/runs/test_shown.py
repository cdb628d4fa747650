"""What a run shows of itself: its history and its picture."""

import pytest
import torch
from matplotlib.figure import Figure

from wbm.data.base import Dataset, Split
from wbm.runs.config import load
from wbm.runs.monitoring import build_monitor
from wbm.runs.picture import draw_prediction
from wbm.runs.run import run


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
