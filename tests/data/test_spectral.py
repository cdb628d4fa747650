import math

import numpy as np
import pytest
import torch
from scipy.signal import resample

from wbm.data.pde.navier_stokes import shear_layer, spectral_viscosity
from wbm.data.pde.spectral import Flow, truncate

TAU = 2 * math.pi


def grid(n):
    points = torch.arange(n, dtype=torch.float64) / n
    return torch.meshgrid(points, points, indexing="xy")


def viscous(n, viscosity):
    return Flow(n, lambda k: viscosity * (TAU * k) ** 2, torch.float64)


def derivative(field, axis):
    n = field.shape[axis]
    k = np.fft.fftfreq(n, 1 / n).reshape((n,) + (1,) * (-1 - axis))
    return torch.from_numpy(
        np.fft.ifft(1j * TAU * k * np.fft.fft(field, axis=axis), axis=axis).real
    )


def divergence(velocity):
    return derivative(velocity[:, 0].numpy(), -1) + derivative(velocity[:, 1].numpy(), -2)


def vorticity(velocity):
    return derivative(velocity[:, 1].numpy(), -1) - derivative(velocity[:, 0].numpy(), -2)


def white_noise(n):
    return torch.randn(2, 2, n, n, generator=torch.Generator().manual_seed(0), dtype=torch.float64)


@pytest.mark.parametrize("n", [32, 33])
def test_the_flow_is_and_stays_divergence_free(n):
    flow, start = viscous(n, 1e-3), shear_layer(0, n)[None]
    assert divergence(start).abs().max() > 1
    assert divergence(flow.project(start)).abs().max() < 1e-11
    assert divergence(flow.advance(start, 0.5, 32)).abs().max() < 1e-11


@pytest.mark.parametrize("drift", [(0, 0), (0.3, -0.7)])
def test_taylor_green_vortices_decay_and_drift_as_the_exact_solution(drift):
    def exact(t):
        x, y = (TAU * (axis - speed * t) for axis, speed in zip(grid(16), drift, strict=True))
        decay = math.exp(-2 * 0.01 * TAU**2 * t)
        u, v = decay * x.sin() * y.cos(), -decay * x.cos() * y.sin()
        return torch.stack([u + drift[0], v + drift[1]])[None]

    result = viscous(16, 0.01).advance(exact(0), 0.5, 100)
    torch.testing.assert_close(result, exact(0.5), rtol=0, atol=1e-7)


def test_vorticity_changes_by_the_textbook_advection():
    flow = viscous(32, 0)
    start = viscous(12, 0).project(white_noise(12))  # so smooth that no product is cut off
    start = torch.from_numpy(resample(resample(start.numpy(), 32, axis=-1), 32, axis=-2))
    omega = vorticity(start).numpy()
    expected = -start[:, 0] * derivative(omega, -1) - start[:, 1] * derivative(omega, -2)
    change = vorticity(flow.advance(start, 1e-5, 1) - flow.advance(start, -1e-5, 1)) / 2e-5
    assert (change - expected).norm() < 1e-6 * expected.norm()


@pytest.mark.parametrize("n", [24, 32])
def test_energy_and_enstrophy_are_conserved_without_damping(n):
    # Aliasing would break this: white noise fills the highest wave numbers.
    flow = viscous(n, 0)
    start = flow.project(white_noise(n))
    end = flow.advance(start, 0.1, 300)
    assert (end - start).norm() > 0.5 * start.norm()
    assert end.norm().item() == pytest.approx(start.norm().item(), rel=1e-8)
    assert vorticity(end).norm().item() == pytest.approx(vorticity(start).norm().item(), rel=1e-8)


def test_time_steps_converge_at_fourth_order():
    flow = Flow(32, lambda k: spectral_viscosity(k, 32), torch.float64)
    start = shear_layer(1, 32)[None]
    reference = flow.advance(start, 0.25, 256)
    errors = np.array([(flow.advance(start, 0.25, s) - reference).norm() for s in (16, 32, 64)])
    assert np.log2(errors[:-1] / errors[1:]) == pytest.approx([4, 4], abs=0.2)


def test_spectral_viscosity_spares_large_scales_only():
    large, small = spectral_viscosity(torch.tensor([4.0, 20.0], dtype=torch.float64), 128)
    assert large < 1e-8
    assert small.item() == pytest.approx(0.05 / 128 * (TAU * 20) ** 2)


@pytest.mark.parametrize("size", [15, 16])
def test_truncation_keeps_low_modes_and_drops_the_rest(size):
    def low(x, y):
        return 1 + torch.sin(TAU * (7 * x - 3 * y)) + torch.cos(TAU * 7 * y)

    x, y = grid(64)
    field = low(x, y) + torch.cos(TAU * 8 * y) + torch.sin(TAU * (20 * x + y))
    torch.testing.assert_close(truncate(field, size), low(*grid(size)))
