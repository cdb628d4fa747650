import math

import numpy as np
import pytest
import torch
from scipy import integrate, stats

from wbm.losses import BarronLoss, StudentTLoss

RESIDUALS = torch.tensor([[-40.0], [-1.0], [0.0], [0.3], [5.0]], dtype=torch.float64)


def with_parameters(kind, scale, shape):
    loss = kind().double()
    loss.raw_scale.data.fill_(scale)
    loss.raw_shape.data.fill_(shape)
    return loss.requires_grad_(False)


@pytest.mark.parametrize("shape", [-0.7, 0, 0.4])
def test_student_t_is_scipys(shape):
    loss = with_parameters(StudentTLoss, -0.1, shape)
    expected = -stats.t.logpdf(RESIDUALS[:, 0], loss.freedom, scale=loss.scale)
    np.testing.assert_allclose(loss.per_sample(RESIDUALS, 0 * RESIDUALS), expected)


@pytest.mark.parametrize("shape", [-2, -0.2, 0, 0.2, 2])
def test_barrons_density_integrates_to_one(shape):
    loss = with_parameters(BarronLoss, 0.05, shape)

    def density(residual):
        return math.exp(-loss(torch.tensor([residual]).double(), torch.zeros(1)))

    assert 2 * integrate.quad(density, 0, np.inf)[0] == pytest.approx(1, abs=1e-4)


@pytest.mark.parametrize(("shape", "law"), [(-2, stats.cauchy(scale=2**0.5)), (2, stats.norm())])
def test_barrons_ends_are_cauchy_and_gauss(shape, law):
    found = with_parameters(BarronLoss, 0, shape).per_sample(RESIDUALS[1:], 0 * RESIDUALS[1:])
    np.testing.assert_allclose(found, -law.logpdf(RESIDUALS[1:, 0]), rtol=0.01)


def test_a_small_scale_and_the_freedom_are_learned_at_a_models_rate():
    residuals = torch.from_numpy(0.01 * np.random.default_rng(0).standard_t(2, 4000)).float()
    loss = StudentTLoss()
    optimizer = torch.optim.Adam(loss.parameters(), 0.005)
    for _ in range(400):
        optimizer.zero_grad()
        loss(residuals, torch.zeros(4000)).backward()
        optimizer.step()
    assert (loss.scale.item(), loss.freedom.item()) == pytest.approx((0.01, 2), rel=0.1)
