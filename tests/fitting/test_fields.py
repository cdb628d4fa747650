"""Fields through the commands, and the parts that have a right answer of their own."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import torch
from scipy.io import loadmat, savemat
from torch import nn

import wbm as package
from wbm.data.base import Split
from wbm.errors import InputError
from wbm.fitting.field.network import CENTRE, FIRST, KEPT, FieldNetwork, Mirror
from wbm.fitting.field.recipe import field_recipe
from wbm.fitting.field.resolution import find_placement, predict_resampled, resample
from wbm.fitting.objective import build_objective
from wbm.fitting.settings import LOSSES
from wbm.fitting.suspects import judge_whole
from wbm.fitting.training import _Best
from wbm.losses import MSELoss
from wbm.objectives import GradientPenalty, Mixup
from wbm.objectives.masked import Masked
from wbm.runs import build
from wbm.runs.config import load
from wbm.training import Recipe

ROLES = ["--input", "a", "--target", "u"]
DATASET = ["dataset=fields", "dataset.path=f.npz", "dataset.input=a", "dataset.target=u"]
PLACES = {
    "cells": lambda n: (np.arange(n) + 0.5) / n,
    "edges": lambda n: np.linspace(0, 1, n),
    "start": lambda n: np.arange(n) / n,
}


@pytest.fixture
def succeed(wbm, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)

    def call(*arguments):
        code, printed = wbm(*arguments)
        assert code == 0, printed
        return printed

    return call


def noise(*shape, seed=0):
    return np.random.default_rng(seed).normal(size=shape)


def arches(x, count=64, seed=0):
    """Smooth random functions that are zero at 0 and at 1."""
    return noise(count, 3, seed=seed) @ np.sin(np.pi * np.arange(1, 4)[:, None] * x)


def test_a_masked_rectangle_is_learned_in_its_units_and_its_faults_are_listed(succeed):
    a = noise(64, 5, 8, 2)
    truth = 300 + 1000 * (a[..., 0] - a[..., 1])
    u = np.where(noise(64, 5, 8, seed=1) > 0.5, np.nan, truth)
    u[:, :2, :2], a[:, :2, :2], u[[7, 20]] = np.nan, np.nan, u[[20, 7]]
    np.savez("f.npz", a=a, u=u)
    assert "nan" not in succeed("fit", "f.npz", *ROLES, "--out", "model", "--epochs", 16)
    assert set(pd.read_csv("model/suspects.csv")["index"]) == {7, 20}

    succeed("predict", "model", "f.npz", "--out", "out.npz", "--interval", 0.9)
    out, known = np.load("out.npz"), ~np.isnan(u)
    assert np.abs(out["u"] - truth)[:, 2:].mean() < 150  # also where a target was missing
    assert 0.85 < ((out["u low"] <= u) & (u <= out["u high"]))[known].mean() < 0.97
    np.testing.assert_array_equal(package.load("model").predict(a), out["u"])
    np.testing.assert_array_equal(package.load("model").predict({"a": a})["u"], out["u"])

    printed = succeed("evaluate", "model", "f.npz")
    errors = [(ours - theirs)[k] for ours, theirs, k in zip(out["u"], u, known, strict=True)]
    sizes = [np.linalg.norm(theirs[k]) for theirs, k in zip(u, known, strict=True)]
    relative = np.mean(np.divide([*map(np.linalg.norm, errors)], sizes))
    assert f"{np.abs(np.concatenate(errors)).mean():.4g}" in printed
    assert f"{relative:.4g}" in printed and "nan" not in printed
    assert Path("evaluate.png").read_bytes().startswith(b"\x89PNG")
    with pytest.raises(InputError, match="the same proportions"):
        package.load("model").predict(a.swapaxes(1, 2))


def test_markers_are_masked_in_a_stacked_array_as_in_a_file(succeed):
    a = noise(40, 2, 6, 8)
    u, a[::2, 0, 1], a[1, 1, 2] = a[:, :1].copy(), -9999, np.inf
    np.savez("f.npz", a=a, u=u)
    succeed("fit", "f.npz", *ROLES, "--missing", -9999, "--out", "model", "--epochs", 2)
    succeed("predict", "model", "f.npz", "--out", "out.npz")
    np.testing.assert_array_equal(package.load("model").predict(a), np.load("out.npz")["u"])


@pytest.mark.parametrize("axes", ["nxyc", "ncxy"])
def test_a_bare_array_has_the_axes_of_the_file_whatever_its_sizes(succeed, monkeypatch, axes):
    monkeypatch.setattr("wbm.fitting.picture.draw_evaluation", lambda *_: None)
    a = noise(40, 4, 4, 4)
    np.savez("f.npz", a=a, u=(u := a.take(0, axes.index("c"))))
    succeed("fit", "f.npz", *ROLES, "--axes", axes, "--out", "model", "--epochs", 2)
    model = package.load("model")
    np.testing.assert_array_equal(model.predict(a), model.predict({"a": a})["u"], strict=True)
    assert f"{np.abs(model.predict(a) - u).mean():.4g}" in succeed("evaluate", "model", "f.npz")


def test_a_line_from_matlab_is_predicted_at_another_resolution(succeed):
    coarse, fine = arches(PLACES["edges"](13)).T, arches(PLACES["edges"](40), 5, seed=1).T
    savemat("f.mat", {"a": coarse, "u": -2 * coarse})
    savemat("fine.mat", {"a": fine, "u": -2 * fine})
    succeed("fit", "f.mat", *ROLES, "--axes", "xn", "--out", "model", "--epochs", 16)
    assert "--grid edges" in succeed("predict", "model", "fine.mat", "--out", "out.mat")
    assert np.abs(loadmat("out.mat")["u"] + 2 * fine).mean() < 0.1 * np.abs(2 * fine).mean()
    printed = succeed("evaluate", "model", "fine.mat", "--grid", "cells")
    assert "--grid cells" in printed and "intervals" not in printed
    with pytest.raises(InputError, match="only on the fitted grid"):
        package.load("model").predict({"a": fine}, interval=0.9)


def test_compare_and_train_take_masks(succeed):
    a = noise(40, 4, 6)
    np.savez("f.npz", a=a, u=np.where(noise(40, 4, 6, seed=1) > 1, np.nan, 2 * a))
    options = ["--loss", "mse", "--seeds", 2, "--epochs", 5]
    printed = succeed("compare", "f.npz", *ROLES, *options)
    assert "Recommendation: --loss mse" in printed and "nan" not in printed
    printed = succeed("train", "profile=smoke", *DATASET, "noise=stuck", "oracle=true")
    assert ": done" in printed and "nan" not in printed


@pytest.mark.parametrize("profile", ["cpu", "paper"])
def test_train_has_the_recipe_of_fit(succeed, profile):
    np.savez("f.npz", a=noise(40, 4, 6), u=noise(40, 4, 6, seed=1))
    config = load([*DATASET, f"profile={profile}"])
    data = build.load_data(config)
    assert build.build_recipe(build.sized(config, data)) == field_recipe(data.train.targets.shape)
    assert isinstance(build.build_model(config, **build.shapes(data)), FieldNetwork)


@pytest.mark.parametrize("loss", [*LOSSES, nn.functional.l1_loss, Mixup(build_objective("mse"))])
def test_with_any_loss_a_missing_entry_pulls_on_nothing(loss):
    model, inputs = nn.Identity(), torch.tensor(noise(8, 1, 4, 4), requires_grad=True)
    targets = inputs.detach() + 0.1
    targets[..., 0] = torch.nan
    Masked(build_objective(loss))(model, inputs, targets).backward()
    assert inputs.grad[..., 0].abs().max() < 1e-9 and (inputs.grad[..., 1:].sum() < -0.01)


def test_a_mask_does_not_shrink_the_scale_that_a_loss_learns():
    def gradients(targets):
        objective = Masked(build_objective("student_t"))
        objective(nn.Identity(), torch.zeros_like(targets), targets).backward()
        return torch.stack([p.grad for p in objective.parameters()])

    targets = torch.full((4, 1, 4, 4), 3.0)
    holed = targets.where(torch.eye(4, dtype=torch.bool), torch.nan)
    torch.testing.assert_close(gradients(holed), gradients(targets))


@pytest.mark.parametrize("grid", [(1, 4), (1, 301), (4, 37), (7, 5), (35, 33)])
@pytest.mark.parametrize("periodic", [False, True])
def test_any_grid_trains_even_with_second_derivatives(grid, periodic):
    network = FieldNetwork((2, *grid), (3, *grid), width=2, periodic=periodic)
    objective = GradientPenalty(base=MSELoss())
    objective(network, torch.randn(2, 2, *grid), torch.randn(2, 3, *grid)).backward()
    assert all(weight.grad.isfinite().all() for weight in network.parameters())


class Learned(nn.Module):
    """Stands for a U-Net that has learned the operator, but for errors that averaging lessens."""

    def __init__(self, operator, error):
        super().__init__()
        self.operator, self.error = operator, error

    def forward(self, x):
        draws = torch.from_numpy(
            noise(*x[:, :1].shape, seed=int(1e4 * x[0, 0, 1:3, 1].abs().sum()))
        )
        return self.operator(x[:, :1]) + self.error * draws.float()


def consulted(operator, error):
    inputs = torch.from_numpy(noise(40, 1, 6, 6)).float()
    network, scored = (FieldNetwork((1, 6, 6), (1, 6, 6)).eval() for _ in range(2))
    scored.unet = Learned(operator, error)
    for epoch in range(1, 11):
        network.consult(scored, Split(inputs, operator(inputs)), epoch, 10)
    assert network.mirrors == scored.mirrors
    return scored, inputs


@pytest.mark.parametrize(
    ("operator", "mirror"),
    [
        (lambda x: x.cumsum(2) + 2 * x.cumsum(3), Mirror()),
        (lambda x: x + 0.1 * x.roll(1, 2) + 0.2 * x.roll(1, 3), Mirror()),
        (lambda x: x.cumsum(2) + x.cumsum(3), Mirror(KEPT, KEPT, CENTRE)),
        (lambda x: x.cumsum(2) * torch.hann_window(6, False), Mirror(KEPT, CENTRE, KEPT)),
        (lambda x: x.cumsum(3) * torch.hann_window(6)[:, None], Mirror(FIRST, KEPT, KEPT)),
        (lambda x: x * torch.hann_window(6) * torch.hann_window(6)[:, None], Mirror(2, 2, 1)),
    ],
)
def test_only_mirrors_that_hold_are_used(operator, mirror):
    network, inputs = consulted(operator, error=0.02)
    assert network.confirmed.tolist() == list(mirror)
    network.unet.error = 0
    torch.testing.assert_close(network(inputs), operator(inputs))


def test_a_network_that_has_learned_nothing_confirms_no_mirror():
    assert consulted(lambda x: x.cumsum(2), error=10)[0].mirrors == [Mirror()]


@pytest.mark.parametrize(
    ("count", "wrong", "times", "width"),
    [(64, 1, 10, 0.3), (1000, 300, 7, 0.3), (1000, 2, 1e6, 0.3), (1000, 0, 1, 0.3), (500, 0, 1, 1)],
)
def test_whole_samples_are_judged_by_the_size_of_their_errors(count, wrong, times, width):
    rows = np.arange(count)
    unseen, junk = rows % 7 == 3, rows < wrong
    sizes = np.exp(width * noise(count)) * np.where(junk, times, 1) * np.where(unseen, 5, 1)
    found = judge_whole(np.zeros((count, 1)), sizes[:, None], np.ones(1), unseen).probability > 0.5
    assert found[junk].sum() >= 0.98 * wrong and found[~junk].mean() <= 0.005


def test_the_restart_schedule_is_two_cosines():
    whole = Recipe(16, 1, schedule="restart")
    first, second = (Recipe(epochs, 1, schedule="cosine") for epochs in (6, 10))
    for done in np.arange(0.1, 16, 0.2):
        assert whole.rate(done) == (first.rate(done) if done < 6 else second.rate(done - 6))


def test_junk_in_the_validation_targets_does_not_choose_weights_that_lean_towards_it():
    def constant(value):
        layer = nn.Linear(1, 64)
        layer.weight.data[:], layer.bias.data[:] = 0, value
        return layer

    targets = torch.from_numpy(0.2 * noise(100, 64)).float() + (torch.arange(100) < 30)[:, None]
    best = _Best(Split(torch.zeros(100, 1), targets), build_objective("robust_wbm"))
    best.consider(constant(0.08))
    best.consider(last := constant(0))
    assert best.network is last
    best.consider(constant(-0.3))
    assert not best.network.bias.any()


@pytest.mark.parametrize("placement", PLACES)
def test_a_grid_is_recognized_and_resampled_where_its_points_lie(placement):
    def fields(rows, columns):
        across, along = (
            arches(PLACES[placement](n), seed=s) for s, n in enumerate((rows, columns))
        )
        return across[:, None, :, None] * along[:, None, None]

    assert find_placement(fields(16, 20)) == placement
    for old, new in (((16, 20), (33, 40)), ((33, 40), (16, 20))):
        found = resample(fields(*old), new, placement, periodic=False)
        assert np.abs(found - fields(*new)).mean() < 0.003


def test_resampling_wraps_around_and_keeps_a_mask_to_itself():
    coarse, fine = (np.cos(2 * np.pi * PLACES["start"](n))[None, None, None] for n in (16, 48))
    np.testing.assert_allclose(resample(coarse, (1, 48), "start", True), fine, atol=1e-3)
    found = resample(np.array([[[[5, 5, np.nan, np.nan, 5, 5]]]]), (1, 12), "cells", False)
    np.testing.assert_allclose(found.ravel(), np.repeat([5, np.nan, 5], 4))


def test_fine_detail_is_kept_only_by_a_model_that_passes_it_on():
    def predicted(model):
        return predict_resampled(model, fine, (12, 12), "start", False)

    fine = noise(3, 1, 24, 24)
    np.testing.assert_allclose(predicted(lambda x: 1 + 2 * x), 1 + 2 * fine, atol=1e-9)
    flipped = resample(fine[..., ::2, ::2][..., ::-1, :], (24, 24), "start", False)
    np.testing.assert_allclose(predicted(lambda x: x[..., ::-1, :]), flipped, atol=1e-9)
