import copy

import pytest
import torch
from torch.testing import assert_close

from benchmarks.plain_tsmixer import PlainTSMixer
from wbm.errors import InputError
from wbm.models import TSMixer
from wbm.seeding import seeded, stream

SMALL = {"channels": 3, "look_back": 12, "horizon": 5, "hidden": 8, "dropout": 0.5}


def small(**changes):
    with seeded(0):
        model = TSMixer(**SMALL | changes)
        for parameter in model.parameters():  # away from the ones and zeros, which hide mistakes
            parameter.data += 0.1 * torch.randn_like(parameter)
    return model


def windows():
    return torch.randn(6, 12, 3, generator=stream(0))


class SharedMasks(torch.nn.Module):
    """Our masks, for a model that has time before channels."""

    def __init__(self, dropout):
        super().__init__()
        self.dropout = dropout

    def forward(self, x):
        return self.dropout(x.mT).mT


@pytest.mark.parametrize("training", [True, False])
def test_equals_the_plain_version_in_value_and_gradient(training):
    ours, plain = small(), PlainTSMixer(**SMALL)
    plain.load_state_dict(ours.state_dict())
    for block, twin in zip(plain.blocks, ours.blocks, strict=True):
        block.dropout = SharedMasks(twin.dropout)

    def results(model):
        with seeded(1):
            y = model.train(training)(windows())
        y.square().mean().backward()
        return y, {name: p.grad for name, p in model.named_parameters()}

    assert_close(results(ours), results(plain), atol=1e-5, rtol=1e-4)


def test_the_input_gradient_is_exact_and_differentiable():
    model, x = small().double().eval(), windows()[:1].double().requires_grad_()
    assert torch.autograd.gradcheck(model, x, fast_mode=True)
    assert torch.autograd.gradgradcheck(model, x, fast_mode=True)


def test_a_shift_and_a_scale_of_a_channel_carry_over_to_its_forecast():
    model = small().eval()
    scale, shift = torch.tensor([1.0, 3.0, 10.0]), torch.tensor([50.0, 0.0, -2.0])
    expected = model(windows()) * scale + shift
    assert_close(model(windows() * scale + shift), expected, atol=1e-3, rtol=0)


def test_a_constant_window_is_continued():
    assert_close(
        small().eval()(torch.full((1, 12, 3), 7.0)), torch.full((1, 5, 3), 7.0), atol=0.02, rtol=0
    )


def test_bfloat16_stays_close_to_float32():
    model = small()
    with seeded(1):
        exact = model(windows())
    with seeded(1), torch.autocast("cpu", torch.bfloat16):
        reduced = model(windows())
    reduced.square().mean().backward()
    assert 0 < (reduced - exact).norm() / exact.norm() < 0.03
    assert all(p.grad.isfinite().all() for p in model.parameters())


def test_a_step_reads_no_value_from_the_device():
    model = small().to("meta")
    model(windows().to("meta")).square().mean().backward()
    assert all(p.grad.shape == p.shape for p in model.parameters())


def test_compiles_to_the_same_function():
    model = small(blocks=1, dropout=0.0)
    compiled = copy.deepcopy(model)
    compiled.compile(backend="eager", fullgraph=True)
    assert_close(compiled(windows()), model(windows()))


@pytest.mark.parametrize("setting", [*SMALL, "blocks"])
def test_names_a_bad_setting(setting):
    with pytest.raises(InputError, match=setting):
        small(**{setting: -1})


def test_refuses_an_input_of_another_shape():
    with pytest.raises(InputError, match=r"\(12, 3\), got \(3, 12\)"):
        small()(windows().mT)
