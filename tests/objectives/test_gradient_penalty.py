import math

import pytest
import torch
from torch import nn

from wbm.data.base import Split
from wbm.errors import InputError
from wbm.losses import CrossEntropyLoss, MSELoss, WBMLoss
from wbm.models import CNO, WideResNet
from wbm.objectives import GradientPenalty
from wbm.training import Recipe, Trainer

FORMS = [
    {"form": "squared"},
    {"form": "squared", "include_targets": True},
    *({"form": "norm", "order": order} for order in (1, 2, 3, math.inf)),
]


@pytest.fixture(autouse=True)
def seed():
    torch.manual_seed(0)


def problem(batch_norm=False):
    norm = nn.BatchNorm1d(5) if batch_norm else nn.Identity()
    model = nn.Sequential(nn.Linear(3, 5), norm, nn.Tanh(), nn.Linear(5, 2))
    return model.double(), torch.randn(6, 3).double(), torch.randn(6, 2).double().softmax(1)


@torch.no_grad()
def differences(function, tensor, step=1e-6):
    """The gradient of ``function()`` by ``tensor``, from central differences."""
    entries, slopes = tensor.view(-1), []
    for index, value in enumerate(entries.tolist()):
        entries[index] = value + step
        above = function()
        entries[index] = value - step
        slopes.append((above - function()) / (2 * step))
        entries[index] = value
    return torch.stack(slopes).view_as(tensor)


@pytest.mark.parametrize("settings", FORMS)
@pytest.mark.parametrize("base", [MSELoss(), CrossEntropyLoss(0.1)])
@pytest.mark.parametrize("batch_norm", [False, True])
def test_value_equals_finite_differences(settings, base, batch_norm):
    model, inputs, targets = problem(batch_norm)
    moved = [inputs, targets] if settings.get("include_targets") else [inputs]
    slopes = [differences(lambda: 6 * base(model(inputs), targets), tensor) for tensor in moved]
    norms = torch.cat(slopes, dim=1).norm(dim=1)
    penalty = {
        None: norms.square().mean(),
        1: norms.max(),
        2: norms.square().mean().sqrt(),
        3: norms.pow(1.5).mean() ** (1 / 1.5),
        math.inf: norms.mean(),
    }[settings.get("order")]
    value = GradientPenalty(0.3, base=base, **settings)(model, inputs, targets)
    torch.testing.assert_close(value, base(model(inputs), targets) + 0.3 * penalty)


@pytest.mark.parametrize("settings", FORMS)
def test_weight_gradient_equals_finite_differences(settings):
    model, inputs, targets = problem(batch_norm=True)
    objective = GradientPenalty(0.3, **settings)
    objective(model, inputs, targets).backward()
    for weight in model.parameters():
        expected = differences(lambda: objective(model, inputs, targets), weight)
        torch.testing.assert_close(weight.grad, expected, rtol=1e-5, atol=1e-7)


@pytest.mark.parametrize("radius", [0.01, 0.1])
def test_norm_form_misses_the_worst_case_by_the_second_order_term(radius):
    model = nn.Linear(3, 1).double()
    inputs, targets = torch.randn(20, 3).double(), torch.randn(20, 1).double()
    gain = 1 + model.weight.square().sum()
    worst = (MSELoss()(model(inputs), targets).sqrt() + radius * gain.sqrt()) ** 2
    surrogate = GradientPenalty(radius, "norm", include_targets=True)(model, inputs, targets)
    torch.testing.assert_close(worst - surrogate, radius**2 * gain)


@pytest.mark.parametrize("settings", FORMS)
def test_a_perfect_fit_has_a_zero_gradient(settings):
    model, inputs, _ = problem()
    GradientPenalty(**settings)(model, inputs, model(inputs).detach()).backward()
    assert all((weight.grad == 0).all() for weight in model.parameters())


def test_a_call_updates_statistics_once_and_leaves_the_data_alone():
    model, inputs, targets = problem(batch_norm=True)
    GradientPenalty(include_targets=True)(model, inputs, targets).backward()
    assert model[1].num_batches_tracked == 1
    assert not inputs.requires_grad and not targets.requires_grad


def small_cno():
    torch.manual_seed(0)
    return CNO(size=8, levels=1, width=4, res_blocks=1, neck_blocks=1, lift_channels=4)


def test_weight_gradient_of_the_cno_equals_finite_differences():
    model, (inputs, targets) = small_cno().double(), torch.rand(2, 3, 1, 8, 8).double()
    objective = GradientPenalty(weight=100.0)
    objective(model, inputs, targets).backward()
    weight = next(model.parameters())
    expected = differences(lambda: objective(model, inputs, targets), weight, step=1e-8)
    torch.testing.assert_close(weight.grad, expected, rtol=1e-4, atol=1e-5)


def test_trains_the_cno_towards_smaller_input_gradients():
    inputs = torch.rand(16, 1, 8, 8)
    targets = inputs.roll(1, -1)
    penalties = []
    for weight in (0.0, 1000.0):
        model = small_cno()
        trainer = Trainer(
            model, GradientPenalty(weight), Split(inputs, targets), Recipe(25, 16, 0.01)
        )
        trainer.fit()
        assert trainer.history[-1]["train_loss"] < 0.5 * trainer.history[0]["train_loss"]
        error = MSELoss()(model(inputs), targets)
        penalties.append(GradientPenalty(1.0)(model, inputs, targets) - error)
    assert penalties[1] < 0.5 * penalties[0]


def test_works_under_autocast():
    model, images, labels = WideResNet(4, 10, 1), torch.randn(4, 3, 8, 8), torch.eye(4)
    objective = GradientPenalty(1.0, base=CrossEntropyLoss())
    expected = objective(model, images, labels)
    with torch.autocast("cpu", torch.bfloat16):
        reduced = objective(model, images, labels)
    reduced.backward()
    torch.testing.assert_close(reduced, expected, rtol=0.1, atol=0)
    assert all(weight.grad.isfinite().all() for weight in model.parameters())


@pytest.mark.parametrize(
    ("settings", "cause"),
    [
        ({"weight": -1}, "weight"),
        ({"weight": math.nan}, "weight"),
        ({"form": "cubed"}, "form"),
        ({"form": "norm", "order": 0.5}, "order"),
        ({"order": 3}, "form=norm"),
        ({"base": WBMLoss()}, "pointwise"),
    ],
)
def test_bad_settings_name_their_cause(settings, cause):
    with pytest.raises(InputError, match=cause):
        GradientPenalty(**settings)
