from fractions import Fraction
from itertools import permutations

import ot
import pytest
import torch

from wbm.errors import InputError
from wbm.losses import WBMLoss
from wbm.seeding import stream


def batch(count, *shape, seed=0, dtype=torch.float64):
    prediction, target = torch.randn(2, count, *shape, generator=stream(seed), dtype=dtype)
    return prediction.clone().requires_grad_(), target


def exact_best_order(prediction, target):
    """In rational numbers, so that no spike or offset can round the comparison."""
    points, targets = (
        [[Fraction(value) for value in row] for row in tensor.reshape(len(tensor), -1).tolist()]
        for tensor in (prediction, target)
    )
    cost = [[sum((a - b) ** 2 for a, b in zip(f, y, strict=True)) for y in targets] for f in points]
    orders = permutations(range(len(cost)))
    return list(min(orders, key=lambda order: sum(cost[i][j] for i, j in enumerate(order))))


def assert_same_value_and_gradient(ours, theirs, prediction, **tolerance):
    torch.testing.assert_close(ours, theirs, **tolerance)
    gradients = (torch.autograd.grad(loss, prediction)[0] for loss in (ours, theirs))
    torch.testing.assert_close(*gradients, **tolerance)


@pytest.mark.parametrize("count", range(1, 8))
@pytest.mark.parametrize("shape", [(), (3,), (2, 3, 3)])
def test_equals_brute_force(count, shape):
    prediction, target = batch(count, *shape, seed=count)
    best = (prediction - target[exact_best_order(prediction, target)]).square().mean()
    assert_same_value_and_gradient(WBMLoss()(prediction, target), best, prediction)


@pytest.mark.parametrize("count", [2, 10, 100])
def test_equals_pot(count):
    prediction, target = batch(count, 20, seed=count)
    weights = torch.full((count,), 1 / count, dtype=torch.float64)
    theirs = ot.emd2(weights, weights, ot.dist(prediction, target)) / 20
    assert_same_value_and_gradient(WBMLoss()(prediction, target), theirs, prediction)


@pytest.mark.parametrize("seed", range(10))
@pytest.mark.parametrize(("spike", "offset"), [(1e7, 0), (0, 1e4), (1e7, 1e4)])
def test_stays_exact_in_float32_with_a_spike_or_an_offset(seed, spike, offset):
    prediction, target = (t + offset for t in batch(6, 16, seed=seed, dtype=torch.float32))
    target[seed % 6, 3] += spike
    order = exact_best_order(prediction, target)
    assert WBMLoss.match(prediction, target).tolist() == order
    best = (prediction - target[order]).square().mean()
    assert_same_value_and_gradient(WBMLoss()(prediction, target), best, prediction)


@pytest.mark.parametrize("seed", range(10))
def test_ignores_the_order_of_the_targets_and_never_exceeds_mse(seed):
    prediction, target = batch(12, 4, seed=seed)
    loss = WBMLoss()(prediction, target)
    shuffled = target[torch.randperm(12, generator=stream(seed, "order"))]
    torch.testing.assert_close(WBMLoss()(prediction, shuffled), loss)
    assert loss <= (prediction - target).square().mean()


@pytest.mark.parametrize("entropy", [0, 0.1])
@pytest.mark.parametrize("side", [0, 1])
@pytest.mark.parametrize("value", [torch.nan, torch.inf])
def test_a_value_that_is_not_finite_reaches_the_loss(entropy, side, value):
    pair = [tensor.detach() for tensor in batch(5, 3)]
    pair[side][2, 1] = value
    assert not WBMLoss(entropy=entropy)(*pair).isfinite()


def test_relative_scaling_divides_by_the_mean_squared_target():
    prediction, target = batch(6, 4)
    expected = WBMLoss()(prediction, target) / target.square().mean()
    torch.testing.assert_close(WBMLoss(relative=True)(prediction, target), expected)


def test_the_entropic_loss_is_the_cost_of_sinkhorns_fixed_point():
    prediction, target = batch(8, 3)
    cost = (prediction[:, None] - target).square().mean(2)
    plan = (-cost / (0.3 * cost.quantile(0.5))).exp().detach()
    for _ in range(1000):
        plan = plan / plan.sum(0)
        plan = plan / plan.sum(1, keepdim=True)
    ours, theirs = WBMLoss(entropy=0.3)(prediction, target), (plan * cost).sum() / 8
    assert_same_value_and_gradient(ours, theirs, prediction, rtol=1e-4, atol=1e-6)


def test_the_entropic_plan_keeps_its_marginals_under_a_spike():
    prediction, target = batch(8, 3)
    target[0, 0] = 1e7
    plan = WBMLoss(entropy=0.01).plan(prediction, target)
    for side in (0, 1):
        torch.testing.assert_close(plan.sum(side), torch.ones(8, dtype=plan.dtype))


def test_shapes_that_would_broadcast_are_refused():
    with pytest.raises(InputError, match=r"\(4, 1\) and \(4,\)"):
        WBMLoss()(torch.zeros(4, 1), torch.zeros(4))
