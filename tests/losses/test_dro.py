import doctest
import math

import numpy as np
import pytest
import torch
from scipy.optimize import linprog, minimize

from wbm.errors import InputError
from wbm.losses import ChiSquareLoss, CVaRLoss, L1Loss, MSELoss, WBMLoss, chi_square, cvar, dro

RANDOM = np.random.default_rng(0)
CASES = {
    **{f"random {m}": RANDOM.exponential(size=m) for m in (2, 3, 10, 33)},
    "all tied": [2.0] * 6,
    "two tied at the top": [3.0, 1.0, 3.0, 0.5, 1.0, 1.0, 0.0],
    "most tied at the top": [3.0, 3.0, 3.0, 3.0, 1.0],
    "all zero": [0.0] * 5,
    "negative": -RANDOM.exponential(size=8),
    "mixed signs": RANDOM.normal(size=9),
    "one": [0.7],
}
cases = pytest.mark.parametrize("losses", CASES.values(), ids=CASES)
reducers = pytest.mark.parametrize("reducer", [cvar, chi_square])


def value_and_weights(reducer, losses, *settings, dtype=torch.float32):
    losses = torch.tensor(losses, dtype=dtype, requires_grad=True)
    value = reducer(losses, *settings)
    value.backward()
    assert value.dtype == dtype
    assert (losses.grad >= 0).all()
    assert losses.grad.sum().item() == pytest.approx(1, abs=1e-6)
    return value.item(), losses.grad.double().numpy()


def divergence(weights):
    return np.mean((len(weights) * weights - 1) ** 2) / 2


def solve_cvar(losses, alpha):
    m = len(losses)
    result = linprog(-np.array(losses), A_eq=np.ones((1, m)), b_eq=1, bounds=(0, 1 / (alpha * m)))
    assert result.success
    return -result.fun


def solve_chi_square(losses, rho):
    losses, m = np.array(losses), len(losses)
    result = minimize(
        lambda p: -p @ losses,
        np.full(m, 1 / m),
        jac=lambda p: -losses,
        method="SLSQP",
        bounds=[(0, 1)] * m,
        constraints=[
            {"type": "eq", "fun": lambda p: p.sum() - 1},
            {"type": "ineq", "fun": lambda p: rho - divergence(p), "jac": lambda p: 1 - m * p},
        ],
        options={"ftol": 1e-9, "maxiter": 500},
    )
    assert result.success
    return -result.fun


@cases
@pytest.mark.parametrize("alpha", [0.01, 0.25, 0.37, 0.5, 1.0])
def test_cvar_equals_a_linear_program(losses, alpha):
    value, weights = value_and_weights(cvar, losses, alpha)
    assert value == pytest.approx(solve_cvar(losses, alpha), abs=1e-5)
    assert weights @ losses == pytest.approx(value, abs=1e-5)
    assert weights.max() <= 1 / (alpha * len(losses)) + 1e-6


@cases
@pytest.mark.parametrize("rho", [0.01, 0.125, 0.5, 2.0, 40.0])
def test_chi_square_equals_a_general_solver(losses, rho):
    value, weights = value_and_weights(chi_square, losses, rho)
    assert value == pytest.approx(solve_chi_square(losses, rho), abs=1e-5)
    assert weights @ losses == pytest.approx(value, abs=1e-5)
    assert divergence(weights) <= rho + 1e-5


def test_chi_square_has_no_duality_gap_on_many_tied_batches():
    random = np.random.default_rng(1)
    for _ in range(300):
        losses = random.integers(-2, 4, size=random.integers(1, 40)).astype(float)
        rho = random.choice([0.125, 0.25, 0.5, 1.0, 1.5, 4.0])
        value, weights = value_and_weights(chi_square, losses, rho, dtype=torch.float64)
        eta = np.linspace(-8, 3, 2201)
        excess = np.maximum(losses - eta[:, None], 0)
        dual = eta + np.sqrt((1 + 2 * rho) * np.mean(excess**2, axis=1))
        assert value == pytest.approx(dual.min(), abs=1e-4)
        assert divergence(weights) <= rho + 1e-9


@cases
def test_no_radius_gives_the_mean(losses):
    _, weights = value_and_weights(chi_square, losses, 0.0)
    np.testing.assert_allclose(weights, 1 / len(losses), atol=1e-6)


@reducers
@pytest.mark.parametrize(("factor", "offset"), [(1e-30, 0), (1e30, 0), (1, 1e6)])
def test_weights_ignore_scale_and_offset(reducer, factor, offset):
    losses = np.array([5.0, 0.0, 3.0, 1.0, 9.0, 2.0])
    _, expected = value_and_weights(reducer, losses, 0.6)
    _, weights = value_and_weights(reducer, losses * factor + offset, 0.6)
    np.testing.assert_allclose(weights, expected, atol=1e-6)


@reducers
def test_gradient_equals_finite_differences(reducer):
    losses = torch.tensor(CASES["random 10"], requires_grad=True)
    assert torch.autograd.gradcheck(lambda x: reducer(x, 0.45, 0.2), losses)


@pytest.mark.parametrize(("reducer", "solve"), [(cvar, solve_cvar), (chi_square, solve_chi_square)])
def test_doro_solves_the_problem_without_the_outliers(reducer, solve):
    inliers = CASES["random 10"][:8]
    value, weights = value_and_weights(reducer, [1e7, *inliers, math.inf], 0.4, 0.25)
    assert value == pytest.approx(solve(inliers, 0.4), abs=1e-5)
    assert weights[0] == weights[-1] == 0


@pytest.mark.parametrize(("m", "epsilon", "kept"), [(100, 0.29, 71), (4, 0.2, 4), (1, 0.99, 1)])
def test_doro_drops_the_floor_of_its_share(m, epsilon, kept):
    _, weights = value_and_weights(cvar, np.arange(m), 1.0, epsilon)
    assert np.flatnonzero(weights).tolist() == list(range(kept))


@reducers
@pytest.mark.parametrize("epsilon", [0.0, 0.5])
def test_nan_is_never_hidden(reducer, epsilon):
    assert reducer(torch.tensor([1.0, math.nan, 2.0, 3.0]), 0.5, epsilon).isnan()


@reducers
def test_no_value_is_read_on_the_host(reducer):
    # A meta tensor has no values, so whatever would wait for a GPU raises here.
    losses = torch.empty(8, device="meta", requires_grad=True)
    reducer(losses, 0.5, 0.25).backward()
    assert losses.grad.shape == (8,)


@pytest.mark.parametrize(("module", "reducer"), [(CVaRLoss, cvar), (ChiSquareLoss, chi_square)])
def test_modules_reduce_the_losses_of_whole_samples(module, reducer):
    prediction, target = torch.randn(2, 10, 3, 4, generator=torch.Generator().manual_seed(0))
    error = (prediction - target).flatten(1)
    torch.testing.assert_close(
        module(0.3)(prediction, target), reducer(error.square().mean(1), 0.3)
    )
    torch.testing.assert_close(
        module(0.3, epsilon=0.2, base=L1Loss(), relative=True)(prediction, target),
        reducer(error.abs().mean(1), 0.3, 0.2) / target.square().mean(),
    )


@pytest.mark.parametrize(
    ("call", "cause"),
    [
        *[(lambda a=a: CVaRLoss(alpha=a), "alpha") for a in (0, 1.1, math.nan)],
        *[(lambda r=r: ChiSquareLoss(rho=r), "rho") for r in (-1, math.inf, math.nan)],
        *[(lambda e=e: CVaRLoss(epsilon=e), "epsilon") for e in (-0.1, 1, math.nan)],
        (lambda: CVaRLoss(base=WBMLoss()), "pointwise"),
        (lambda: CVaRLoss(base=MSELoss(relative=True)), "relative"),
        (lambda: cvar(torch.ones(3), 0), "alpha"),
        (lambda: chi_square(torch.ones(3), -1), "rho"),
        (lambda: chi_square(torch.ones(3), 1, 1), "epsilon"),
        (lambda: cvar(torch.ones(3, 2), 0.5), "per sample"),
        (lambda: cvar(torch.ones(0), 0.5), "per sample"),
        (lambda: cvar(torch.arange(3), 0.5), "floating-point"),
    ],
)
def test_bad_input_names_its_cause(call, cause):
    with pytest.raises(InputError, match=cause):
        call()


def test_docstring_examples():
    failed, attempted = doctest.testmod(dro, extraglobs={"torch": torch})
    assert attempted and not failed
