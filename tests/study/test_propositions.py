"""The references that the propositions are judged against, each against a closed form."""

import numpy as np
import pytest
import torch

from wbm.study.propositions import consistency, sensitivity, worst_case
from wbm.study.propositions.common import exponent, match_by_rank, mse, wbm


@pytest.fixture
def rng():
    return np.random.default_rng(0)


def test_matching_by_rank_is_wbm(rng):
    prediction, target = rng.normal(size=(2, 20))
    matched = match_by_rank(prediction, target)
    assert mse(prediction, matched) == pytest.approx(wbm(prediction, target))


def test_the_exponent_of_a_power_law():
    x = np.geomspace(0.01, 1, 5)
    assert exponent(x, -3 * x**1.5) == pytest.approx(1.5)


def test_the_worst_case_of_a_line_is_its_slope_times_the_radius(rng):
    z = torch.from_numpy(rng.normal(size=(5, 1)))
    risk = worst_case.worst_case_risk(lambda z: 3 * z, z, 0.1)
    assert risk == pytest.approx(3 * z.mean().item() + 0.3, abs=1e-5)


def test_wdrl_of_a_line_under_l1_adds_its_lipschitz_constant(rng):
    x, y = rng.normal(size=(2, 8))
    expected = np.abs(y - x).mean() + np.sqrt(2 * 0.01)
    assert sensitivity.wdrl_value(x, y, 0.01, np.positive) == pytest.approx(expected, abs=1e-4)


def test_finite_differences_agree_with_the_envelope_theorem(rng):
    assert sensitivity.first_order(rng)["envelope"].max() < 1e-6


def test_the_least_squares_slope_moves_in_proportion_to_the_noise(rng):
    assert sensitivity.displacement(rng)["mse_exponent"] == pytest.approx(1, abs=0.05)


def test_an_optimally_coupled_sample_needs_no_matching(rng):
    measured = consistency.gaussian_limit(rng)
    assert np.array(measured["ratio"])[measured["theta"] > 0] == pytest.approx(1)
