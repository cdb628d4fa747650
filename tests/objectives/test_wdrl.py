import copy
import math

import pytest
import torch
from torch import nn

from wbm.data.base import Split
from wbm.errors import InputError
from wbm.losses import CrossEntropyLoss, HuberLoss, L1Loss, MSELoss
from wbm.models import TSMixer
from wbm.objectives import WDRL
from wbm.training import Recipe, Trainer


@pytest.fixture(autouse=True)
def seed():
    torch.manual_seed(0)


def network():
    return nn.Sequential(
        nn.Linear(4, 32), nn.BatchNorm1d(32), nn.ReLU(), nn.Dropout(0.3), nn.Linear(32, 2)
    )


def samples(count):
    inputs = torch.randn(count, 4)
    return inputs, inputs[:, :2].sin() + inputs[:, 2:] + 0.1 * torch.randn(count, 2)


def linear_problem():
    """Also the squared gain, d |w|^2, since the cost is a mean over the d input entries."""
    model = nn.Linear(3, 1).requires_grad_(False)
    inputs = torch.randn(64, 3)
    return model, inputs, model(inputs) + torch.randn(64, 1), 3 * model.weight.square().sum().item()


def minimize_over_lambda(objective, *problem):
    optimizer = torch.optim.Adam(objective.parameters(), objective.learning_rate)
    for _ in range(150):
        optimizer.zero_grad()
        value = objective(*problem)
        value.backward()
        optimizer.step()
    return value.item()


@pytest.mark.parametrize("delta", [1e-3, 0.1, 1.0])
def test_linear_model_with_squared_loss_reaches_the_closed_form(delta):
    model, inputs, targets, gain = linear_problem()
    error = MSELoss()(model(inputs), targets).item()
    objective = WDRL(delta, base=MSELoss())
    value = minimize_over_lambda(objective, model, inputs, targets)
    expected = (math.sqrt(error) + math.sqrt(delta * (1 + gain))) ** 2
    # Compare what the adversary adds, since at a small delta the plain loss is within 1% too.
    assert value - error == pytest.approx(expected - error, rel=0.01)
    assert objective.cost.item() == pytest.approx(delta, rel=0.01)


def test_lambda_reaches_the_closed_form():
    model, inputs, targets, gain = linear_problem()
    error = MSELoss()(model(inputs), targets).item()
    objective = WDRL(0.01, steps=6, base=MSELoss())
    minimize_over_lambda(objective, model, inputs, targets)
    expected = 1 + gain + math.sqrt(error * (1 + gain) / 0.01)
    assert objective.log_lambda.exp().item() == pytest.approx(expected, rel=0.01)


@pytest.mark.parametrize("delta", [1e-3, 1.0])
def test_linear_model_with_l1_loss_reaches_the_closed_form(delta):
    model, inputs, targets, gain = linear_problem()
    error = L1Loss()(model(inputs), targets).item()
    value = minimize_over_lambda(WDRL(delta), model, inputs, targets)
    assert value - error == pytest.approx(math.sqrt(delta * (1 + gain)), rel=0.01)


def test_the_gradient_of_the_weights_is_that_of_the_closed_form():
    model, inputs, targets, _ = linear_problem()
    objective = WDRL(0.1, base=MSELoss())
    minimize_over_lambda(objective, model, inputs, targets)
    weight = model.weight.requires_grad_()
    radius = (0.1 * (1 + 3 * weight.square().sum())).sqrt()
    exact = (MSELoss()(model(inputs), targets).sqrt() + radius) ** 2
    (expected,) = torch.autograd.grad(exact, weight)
    (found,) = torch.autograd.grad(objective(model, inputs, targets), weight)
    assert (found - expected).norm() < 0.01 * expected.norm()


@pytest.mark.parametrize("base", [L1Loss(), MSELoss(), HuberLoss()])
def test_both_shifts_raise_the_loss_by_more_than_they_cost(base):
    model, (inputs, targets), objective = network(), samples(32), WDRL(0.01, base=base)
    u, v = objective.ascend(model, inputs, targets)

    def loss(x, y):
        with torch.random.fork_rng([]):
            return base(model(x), y)

    price, clean = objective.log_lambda.exp(), loss(inputs, targets)
    assert loss(inputs + u, targets) > clean + price * u.square().mean()
    assert loss(inputs, targets + v) > clean + 0.9 * price * v.square().mean()


def test_three_steps_find_most_of_what_a_long_ascent_finds():
    model = TSMixer(channels=3, look_back=24, horizon=8)
    inputs, targets = torch.randn(16, 24, 3), torch.randn(16, 8, 3)
    price = WDRL().log_lambda.exp().item()

    def payoff(u):
        with torch.random.fork_rng([]):
            return L1Loss()(model(inputs + u), targets) - price * u.square().mean()

    reference = torch.zeros_like(inputs, requires_grad=True)
    start, best = payoff(reference).item(), -math.inf
    optimizer = torch.optim.Adam([reference], 0.003, maximize=True)
    for _ in range(100):
        optimizer.zero_grad()
        value = payoff(reference)
        value.backward()
        optimizer.step()
        best = max(best, value.item())
    found = payoff(WDRL().ascend(model, inputs, targets)[0]).item()
    assert found - start > 0.9 * (best - start) > 0


@pytest.mark.parametrize(("delta", "base"), [(1e-5, L1Loss()), (0.1, L1Loss()), (1e-3, MSELoss())])
def test_cost_settles_near_delta_within_a_short_training(delta, base):
    objective = WDRL(delta, base=base)
    recipe = Recipe(epochs=15, batch_size=32, learning_rate=5e-3, schedule="cosine")
    trainer = Trainer(network(), objective, Split(*samples(640)), recipe)
    costs = torch.tensor([objective.cost.item() for _ in trainer.steps()])
    for window in costs[150:].split(50):
        assert window.mean().item() == pytest.approx(delta, rel=0.15)


def test_ascent_leaves_statistics_gradients_and_generator_alone():
    model, batch = network(), samples(16)
    before, generator = copy.deepcopy(model.state_dict()), torch.get_rng_state()
    WDRL().ascend(model, *batch)
    torch.testing.assert_close(model.state_dict(), before, rtol=0, atol=0)
    assert all(p.grad is None and p.requires_grad for p in model.parameters())
    assert model.training
    assert torch.equal(torch.get_rng_state(), generator)


def test_a_call_updates_statistics_once():
    model = network()
    WDRL()(model, *samples(16))
    assert model[1].num_batches_tracked == 1


def test_works_without_gradients_and_under_autocast():
    model, batch, objective = network().eval(), samples(16), WDRL()
    expected = objective(model, *batch)
    with torch.no_grad():
        assert objective(model, *batch) == expected
    with torch.autocast("cpu", torch.bfloat16):
        reduced = objective(model, *batch)
    reduced.backward()
    torch.testing.assert_close(reduced, expected, rtol=0.02, atol=0)
    assert all(p.grad.isfinite().all() for p in model.parameters())


def test_no_value_is_read_on_the_host():
    # A meta tensor has no values, so whatever would wait for a GPU raises here.
    objective = WDRL().to("meta")
    objective(network().to("meta"), *(t.to("meta") for t in samples(8))).backward()
    assert objective.log_lambda.grad is not None


def test_nan_is_never_hidden():
    inputs, targets = samples(8)
    targets[3, 0] = math.nan
    assert WDRL()(network(), inputs, targets).isnan()


@pytest.mark.parametrize(
    ("name", "value"),
    [
        *[("delta", delta) for delta in (0, -1, math.inf, math.nan)],
        ("steps", 0),
        ("learning_rate", 0),
        ("base", CrossEntropyLoss()),
        ("base", L1Loss(relative=True)),
    ],
)
def test_bad_settings_name_their_cause(name, value):
    with pytest.raises(InputError, match=name):
        WDRL(**{name: value})
