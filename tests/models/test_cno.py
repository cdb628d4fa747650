import copy

import pytest
import torch
from torch.nn.utils import parameters_to_vector
from torch.testing import assert_close

from wbm.errors import InputError
from wbm.models import CNO
from wbm.seeding import seeded, stream

SMALL = {"size": 8, "levels": 2, "width": 4, "res_blocks": 1, "neck_blocks": 1, "lift_channels": 6}


def small(**changes):
    with seeded(0):
        return CNO(**SMALL | changes)


def fields(channels=1):
    return torch.randn(4, channels, 8, 8, generator=stream(0))


def gradient(model, loss):
    return parameters_to_vector(
        g.contiguous() for g in torch.autograd.grad(loss, model.parameters())
    )


def distance(ours, exact):
    return (ours - exact).norm() / exact.norm()


@pytest.mark.parametrize("activation", ["alias_free", "plain"])
def test_has_the_official_number_of_parameters(activation):
    assert sum(p.numel() for p in CNO(activation=activation).parameters()) == 2_941_905


@pytest.mark.parametrize("activation", ["alias_free", "plain"])
@pytest.mark.parametrize("levels", [1, 2, 3])
def test_keeps_the_grid_and_uses_every_parameter(activation, levels):
    model = small(activation=activation, levels=levels, in_channels=2, out_channels=3).eval()
    y = model(fields(2))
    y.square().sum().backward()
    assert y.shape == (4, 3, 8, 8)
    assert y.is_contiguous()
    assert all(p.grad.any() for p in model.parameters())


def test_the_gradient_of_a_gradient_penalty_matches_float64():
    def penalty_gradient(model, x):
        loss = model(x.requires_grad_()).square().mean()
        (slope,) = torch.autograd.grad(loss, x, create_graph=True)
        return gradient(model, slope.square().sum())

    exact = penalty_gradient(small().double(), fields().double())
    assert distance(penalty_gradient(small(), fields()), exact) < 1e-3


def test_bfloat16_stays_close_to_float32():
    model = small()
    exact = model(fields())
    with torch.autocast("cpu", torch.bfloat16):
        reduced = model(fields())
    assert reduced.dtype == torch.bfloat16
    assert distance(reduced, exact) < 0.03
    gradients = [gradient(model, y.float().square().mean()) for y in (reduced, exact)]
    assert distance(*gradients) < 0.1


def test_a_step_reads_no_value_from_the_device():
    # Meta tensors have no values, so anything that would make a host wait for a GPU raises.
    model = small().to("meta")
    model(fields().to("meta")).square().mean().backward()
    assert all(p.grad.shape == p.shape for p in model.parameters())


@pytest.mark.parametrize("dtype", [torch.float32, torch.float64])
def test_compiles_to_the_same_function(dtype):
    model = small(levels=1, res_blocks=0, neck_blocks=0).to(dtype)
    compiled = copy.deepcopy(model)
    compiled.compile(backend="eager", fullgraph=dtype == torch.float64)  # the matrices, as on a GPU
    ours, exact = compiled(fields().to(dtype)), model(fields().to(dtype))
    assert_close(ours, exact)
    assert_close(gradient(compiled, ours.square().mean()), gradient(model, exact.square().mean()))


@pytest.mark.parametrize("periodic", [False, True])
def test_the_gradient_of_an_absolute_error_has_a_gradient(periodic):
    def penalty_gradient(model, x):
        (slope,) = torch.autograd.grad(model(x.requires_grad_()).abs().sum(), x, create_graph=True)
        return gradient(model, slope.square().sum())

    model = small(periodic=periodic)
    ours = penalty_gradient(model, fields())
    assert distance(ours, penalty_gradient(model.double(), fields().double())) < 1e-3


@pytest.mark.filterwarnings("ignore::torch.jit.TracerWarning", "ignore:.*torch.jit.trace")
@pytest.mark.parametrize("periodic", [False, True])
def test_tracing_exporting_and_torch_func_give_the_same_function(periodic):
    model, x = small(levels=1, res_blocks=0, neck_blocks=0, periodic=periodic).eval(), fields()
    exact = model(x.requires_grad_())
    assert_close(torch.jit.trace(model, -x.detach(), check_trace=False)(x), exact)
    assert_close(torch.export.export(model, (-x.detach(),)).module()(x), exact)
    slopes = torch.vmap(torch.func.grad(lambda sample: model(sample[None]).sum()))(x)
    assert_close(slopes, torch.autograd.grad(exact.sum(), x)[0])


@pytest.mark.parametrize(
    ("setting", "value"),
    [
        ("size", 10),
        ("size", 0),
        ("levels", 0),
        ("width", 5),
        ("res_blocks", -1),
        ("neck_blocks", -1),
        ("lift_channels", 0),
        ("activation", "relu"),
    ],
)
def test_names_a_bad_setting(setting, value):
    with pytest.raises(InputError, match=setting):
        small(**{setting: value})


def test_refuses_an_input_of_another_shape():
    with pytest.raises(InputError, match=r"\(1, 8, 8\), got \(2, 8, 8\)"):
        small()(fields(2))


def test_a_periodic_network_follows_a_shift_around_the_torus():
    model = CNO(8, 1, 4, 1, 1, "plain", lift_channels=4, periodic=True).eval()
    x = torch.randn(2, 1, 8, 8, generator=stream(0))
    torch.testing.assert_close(model(x.roll((2, 4), (2, 3))), model(x).roll((2, 4), (2, 3)))


def test_a_centred_network_does_not_depend_on_the_units():
    model = CNO(8, 1, 4, 1, 1, in_channels=2, lift_channels=4, centred=True).eval()
    x, y = torch.randn(9, 3, 8, 8, generator=stream(0)).split([2, 1], dim=1)
    model.fit_statistics(x, y)
    before = model(x)
    x = x * torch.tensor([10.0, 0.1])[:, None, None] + 3
    model.fit_statistics(x, 50 * y - 7)
    torch.testing.assert_close((model(x) + 7) / 50, before, atol=1e-4, rtol=0)


def test_spikes_in_a_third_of_the_targets_hardly_move_the_centring():
    model = CNO(8, 1, 4, 1, 1, lift_channels=4, centred=True)
    x, y = torch.randn(2, 300, 1, 8, 8, generator=stream(0))
    y[:100] *= 1e6
    model.fit_statistics(x * 0, y)
    assert model.centring.target_median.abs().max() < 0.5
    assert model.centring.target_spread.item() == pytest.approx(0.8, rel=0.1)  # E|y| of the rest
    assert model(x * 0).isfinite().all()
