import pytest
import torch
from torch import nn
from torch.testing import assert_close

from wbm.models import convolution, cpu_convolution
from wbm.models.convolution import Convolution
from wbm.seeding import seeded, stream


@pytest.fixture(autouse=True)
def kernel_on_any_cpu(monkeypatch):
    monkeypatch.setattr(convolution, "AVX2", True)
    monkeypatch.setattr(torch, "get_num_threads", lambda: 1)


def pair(inputs, outputs, periodic):
    """Our layer, and torch's with the same weights in float64."""
    with seeded(0):
        ours = Convolution(inputs, outputs, periodic)
    mode = "circular" if periodic else "zeros"
    theirs = nn.Conv2d(inputs, outputs, 3, padding=1, padding_mode=mode)
    theirs.load_state_dict(ours.state_dict())
    return ours, theirs.double()


def noise(*shape):
    return torch.randn(shape, generator=stream(0, *shape))


def derivatives(layer, x):
    leaves = x.requires_grad_(), *layer.parameters()
    y = layer(x)
    loss = y.sin().sum()
    found = [y, *torch.autograd.grad(loss, leaves, retain_graph=True)]
    for _ in range(3):
        slopes = torch.autograd.grad(loss, leaves, create_graph=True)
        loss = sum(slope.square().mean() for slope in slopes)
        found += slopes
    return found


@pytest.mark.parametrize("periodic", [False, True])
@pytest.mark.parametrize(
    ("inputs", "outputs", "rows", "columns"),
    [(1, 8, 8, 8), (8, 1, 1, 8), (19, 21, 3, 16), (32, 16, 8, 8)],
)
def test_the_kernel_is_torchs_convolution_to_third_order(inputs, outputs, rows, columns, periodic):
    (ours, theirs), x = pair(inputs, outputs, periodic), noise(3, inputs, rows, columns)
    assert ours(x).grad_fn.name() == "_ConvolvedBackward"
    for found, exact in zip(derivatives(ours, x), derivatives(theirs, x.double()), strict=True):
        assert (found - exact).norm() < 1e-4 * exact.norm()


@pytest.mark.parametrize("size", [1, 2, 5])
def test_wrapping_is_torchs_circular_padding_to_second_order(size):
    ours, theirs = pair(2, 3, periodic=True)
    x = noise(2, 2, size, size).double().requires_grad_()
    assert_close(ours.double()(x), theirs(x))
    assert torch.autograd.gradcheck(ours, x) and torch.autograd.gradgradcheck(ours, x)


@pytest.mark.parametrize("shape", [(2, 2, 8, 12), (2, 8, 8), (0, 2, 8, 8)])
def test_torch_takes_the_shapes_that_the_kernel_cannot(shape):
    ours, theirs = pair(2, 3, periodic=False)
    assert_close(ours(noise(*shape)), theirs.float()(noise(*shape)))


def test_refuses_another_number_of_channels():
    with pytest.raises(RuntimeError, match="channels"):
        Convolution(2, 3)(noise(1, 9, 8, 8))


def test_a_frozen_weight_leaves_the_bias_its_gradient():
    layer = Convolution(2, 3)
    layer.weight.requires_grad_(False)
    layer(noise(2, 2, 8, 8)).sum().backward()
    assert layer.bias.grad.tolist() == [2 * 8 * 8] * 3


def test_the_gradient_of_the_inputs_alone_computes_none_of_the_weight(monkeypatch):
    monkeypatch.delattr(cpu_convolution, "_correlated")
    x = noise(2, 2, 8, 8).requires_grad_()
    assert torch.autograd.grad(Convolution(2, 3)(x).sum(), x, create_graph=True)[0].any()
