import math

import numpy as np
import pytest
import torch
import torch.nn.functional as F
from scipy.signal import convolve2d, firwin
from torch.testing import assert_close

from wbm.errors import InputError
from wbm.models import AliasFreeActivation
from wbm.seeding import stream

SIZES = [(1, 1), (1, 2), (2, 1), (5, 5), (5, 10), (10, 5), (16, 16)]
FORMS = ["activate", "by_matrices"]


def noise(*shape, seed=0, **options):
    return torch.randn(shape, generator=stream(seed, *shape), **options)


def by_definition(plane, n, m):
    """Stuff, pad, filter, rectify, filter and skip, with SciPy's filters."""
    rate = 2 * max(n, m)
    up, down = rate // n, rate // m

    def low_pass(size):
        cutoff = size / 2.0001
        taps = firwin(6 * rate // size, cutoff, width=2 * (0.8 * size - cutoff), fs=rate)
        return np.outer(taps, taps)

    stuffed = np.zeros((rate, rate))
    stuffed[::up, ::up] = plane
    padded = np.pad(stuffed, {1: (11, 10), 0.5: (16, 15), 2: (18, 15)}[m / n])
    fine = convolve2d(padded, up**2 * low_pass(n), "valid")
    fine = math.sqrt(2) * np.maximum(fine, 0.2 * fine)
    return convolve2d(fine, low_pass(m), "valid")[::down, ::down]


@pytest.mark.parametrize("form", FORMS)
@pytest.mark.parametrize(("n", "m"), [(16, 16), (16, 8), (8, 16)])
def test_matches_the_official_activation(external, form, n, m):
    with np.load(external("reference/cno_activation.npz")) as file:
        x, y, grad_y, grad_x = (
            torch.from_numpy(file[f"{n}_to_{m}/{name}"]) for name in ("x", "y", "grad_y", "grad_x")
        )
    ours = getattr(AliasFreeActivation(x.shape[1], n, m), form)(x.requires_grad_())
    assert_close(ours, y, atol=1e-5, rtol=0)
    assert_close(torch.autograd.grad(ours, x, grad_y)[0], grad_x, atol=1e-5, rtol=0)


@pytest.mark.parametrize("dtype", [torch.float32, torch.float64])
@pytest.mark.parametrize(("n", "m"), SIZES)
def test_follows_the_definition(n, m, dtype):
    activation = AliasFreeActivation(3, n, m).to(dtype)
    activation.bias.data = noise(3, dtype=dtype)
    x = noise(2, 3, n, n, dtype=dtype)
    planes = (x + activation.bias.data[:, None, None]).flatten(0, 1).numpy()
    expected = torch.tensor(np.stack([by_definition(plane, n, m) for plane in planes]), dtype=dtype)
    assert_close(activation(x), expected.view(2, 3, m, m), atol=1e-5, rtol=0)


@pytest.mark.parametrize(("batch", "channels"), [(1, 1), (7, 3), (2, 16), (3, 21)])
@pytest.mark.parametrize(("n", "m"), SIZES)
def test_the_kernel_has_the_first_and_second_derivatives_of_the_matrices(n, m, batch, channels):
    activation = AliasFreeActivation(channels, n, m)
    activation.bias.data = noise(channels)
    x = noise(batch, channels, n, n, requires_grad=True)

    def derivatives(form):
        y = getattr(activation, form)(x)
        first = torch.autograd.grad(y.sin().sum(), (x, activation.bias), create_graph=True)
        return y, first, torch.autograd.grad(first[0].square().sum(), (x, activation.bias))

    assert_close(derivatives("activate"), derivatives("by_matrices"), atol=2e-4, rtol=1e-4)


def test_creates_less_aliasing_than_a_plain_leaky_relu():
    # Rectifying 11 cycles creates 22, which a grid of 32 folds back to 10.
    wave = torch.cos(2 * math.pi * 11 * torch.arange(32) / 32).expand(1, 1, 32, 32)

    def alias(y):
        return torch.fft.rfft(y[0, 0, 16])[10].abs()

    plain = math.sqrt(2) * F.leaky_relu(wave, 0.2)
    assert alias(AliasFreeActivation(1, 32, 32)(wave)) < alias(plain) / 2


def test_keeps_one_bit_per_fine_entry_for_the_backward_pass():
    saved = []
    with torch.autograd.graph.saved_tensors_hooks(lambda t: saved.append(t.nbytes), lambda _: None):
        AliasFreeActivation(4, 64, 64)(noise(8, 4, 64, 64))
    assert sum(saved) == 8 * 4 * 138 * (138 + 10) / 8  # with a margin on each row


def test_a_nan_reaches_the_output_of_its_own_sample_only():
    x = noise(2, 1, 8, 8)
    x[0, 0, 4, 4] = math.nan
    assert AliasFreeActivation(1, 8, 8)(x).isnan().flatten(1).any(1).tolist() == [True, False]


def test_trains_after_a_first_call_in_inference_mode():
    activation, x = AliasFreeActivation(11, 6, 6), noise(2, 11, 6, 6)
    with torch.inference_mode():
        expected = activation(x)
    y = activation(x)
    y.sum().backward()
    assert torch.equal(y, expected)
    assert activation.bias.grad.all()


def test_an_empty_batch_gives_an_empty_batch():
    assert AliasFreeActivation(2, 8, 4)(torch.zeros(0, 2, 8, 8)).shape == (0, 2, 4, 4)


@pytest.mark.parametrize("arguments", [(0, 8, 8), (1, 0, 0), (1, 8, 32), (1, 7, 3), (1, 8, 12)])
def test_refuses_impossible_sizes(arguments):
    with pytest.raises(InputError, match="got"):
        AliasFreeActivation(*arguments)


@pytest.mark.parametrize("shape", [(1, 2, 16, 16), (1, 1, 8, 8), (2, 8, 8)])
def test_refuses_an_input_of_another_shape(shape):
    with pytest.raises(InputError, match=r"shape \(2, 8, 8\)"):
        AliasFreeActivation(2, 8, 8)(torch.zeros(shape))
