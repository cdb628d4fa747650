"""``wbm.load`` and ``wbm evaluate``."""

import shutil

import pytest
import torch

import wbm as package
from wbm.data.pde.wave import Wave
from wbm.errors import InputError
from wbm.runs import build, records
from wbm.runs.config import load
from wbm.runs.locate import run_folder
from wbm.runs.run import run


def trained(*overrides):
    config = load(overrides)
    return config, run(config), run_folder(config)


def test_a_loaded_run_predicts_what_it_scored_without_its_data(tiny, tmp_path, monkeypatch):
    config, record, folder = trained(*tiny, "dataset=wave", "average=0.9")
    test = build.load_data(config).test
    monkeypatch.setattr(Wave, "load", None)
    loaded = package.load(shutil.copytree(folder, tmp_path / "best"))
    error = (loaded.predict(test.inputs) - test.targets).abs().mean().item()
    assert error == pytest.approx(record["metrics"]["test_mae"])
    with pytest.raises(InputError, match=r"shape \[1, 16, 16\], in a batch"):
        loaded.predict(test.inputs[0])


def test_what_cannot_be_loaded_is_named(tiny, tmp_path):
    with pytest.raises(InputError, match="neither a finished run nor a model"):
        package.load(tmp_path)
    with pytest.raises(InputError, match="has diverged"):
        package.load(trained(*tiny, "loss=mse", "noise=gaussian", "sigma=1e30")[2])
    folder = trained(*tiny)[2]
    (folder / records.CHECKPOINT).unlink()
    with pytest.raises(InputError, match=r"checkpoint\.pt is absent"):
        package.load(folder)


def test_evaluating_on_test_noise_gives_that_runs_scores(wbm, tiny):
    noisy = [trained(*tiny, "noise=gaussian", "noise.where=test", f"sigma={s}") for s in (1, 5)]
    errors = [f"{record['metrics']['test_mae']:.4g}" for _, record, _ in noisy]
    assert errors[0] in wbm("evaluate", noisy[0][2])[1]  # with its clean run's checkpoint
    assert errors[1] in wbm("evaluate", noisy[0][2], "sigma=5")[1]
    printed = wbm("evaluate", trained(*tiny)[2], "noise=gaussian", "sigma=1,5")[1]
    assert errors[0] != errors[1] and all(error in printed for error in errors)


def test_another_resolution_keeps_the_scaling_of_training(tiny, write, tmp_path):
    model = """
        from torch import nn
        class Pointwise(nn.Conv2d):
            def __init__(self):
                super().__init__(1, 1, 1)
    """
    write("model/pointwise.py", model)
    write("model/pointwise.yaml", "{name: pointwise, _target_: pointwise.Pointwise}")
    search = f"hydra.searchpath=['file://{tmp_path}']"
    config, record, folder = trained(*tiny, search, "dataset=wave", "model=pointwise")
    loaded = package.load(folder, config_dir=tmp_path)
    finer = config.model_copy(update={"dataset": config.dataset | {"size": 24, "train": 2}})

    pairs = Wave(size=24).generate(Wave.splits["test"][:8]).double()
    (a, b), (c, d) = record["data"]["input_range"], record["data"]["target_range"]
    prediction = loaded.model.weight.item() * (pairs[:, 0] - a) / (b - a) + loaded.model.bias.item()
    error = (prediction - (pairs[:, 1] - c) / (d - c)).abs().mean().item()
    assert loaded.evaluate(finer)["test_mae"] == pytest.approx(error, rel=1e-5)


def test_a_cno_works_on_its_own_grid(tiny):
    loaded = package.load(trained(*tiny, "dataset=wave")[2])
    fine = torch.rand(2, 1, 31, 31)  # every second point lies on the grid of 16
    coarse = loaded.predict(fine[..., ::2, ::2])
    torch.testing.assert_close(loaded.predict(fine)[..., ::2, ::2], coarse)


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("loss=l1", "loss cannot change after training"),
        ("sigma=1", "Choose the test noise"),
        ("noise=gaussian noise.where=train", "only be on the test inputs"),
        ("noise=mispair", "cannot corrupt inputs"),
        ("dataset.size=64", "dataset.size: unknown key"),
        ("dataset.train=64", "change the training set"),
    ],
)
def test_an_impossible_evaluation_is_refused(wbm, tiny, line, cause):
    code, printed = wbm("evaluate", trained(*tiny)[2], *line.split())
    assert code == 1 and cause in printed


def test_the_path_that_a_run_prints_can_be_loaded(wbm, tiny):
    path = wbm("train", *tiny)[1].split("Record:")[1].strip()
    assert package.load(path).record["name"] in path
    assert wbm("evaluate", path)[0] == 0
