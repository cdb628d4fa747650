import math

import pytest
import torch
from torch.testing import assert_close

from wbm.errors import InputError
from wbm.models.dropout import Dropout
from wbm.seeding import seeded, stream

COUNT = 400_001


@pytest.mark.parametrize("rate", [0.01, 0.5, 0.9])
def test_drops_independent_entries_at_the_rate_and_keeps_the_mean(rate):
    with seeded(0):
        first, second = (Dropout(rate)(torch.ones(COUNT)) for _ in range(2))
    kept = (first > 0).float()
    assert abs(kept.mean() - (1 - rate)) < 4 * math.sqrt(rate * (1 - rate) / COUNT)
    assert_close(first, kept / (1 - rate), rtol=1e-4, atol=0)
    others = torch.stack([first, second, *(first.roll(shift) for shift in (1, 2, 4))])
    assert others.corrcoef()[0, 1:].abs().max() < 4 / math.sqrt(COUNT)


def test_the_global_generator_fixes_the_mask():
    state = torch.get_rng_state()
    first = Dropout(0.5)(torch.ones(100))
    torch.set_rng_state(state)
    assert torch.equal(Dropout(0.5)(torch.ones(100)), first)


@pytest.mark.parametrize("training", [True, False])
def test_after_relu_equals_relu_then_dropout(training):
    dropout = Dropout(0.7).train(training)
    x = torch.randn(9, 11, generator=stream(0), requires_grad=True)
    with seeded(0):
        expected = dropout(x.relu())
    with seeded(0):
        fused = torch.mul(*dropout.after_relu_(x.clone()))
    assert_close(fused, expected)
    assert_close(*(torch.autograd.grad(y.exp().sum(), x) for y in (fused, expected)))


def test_changes_nothing_in_evaluation_or_at_rate_zero():
    x = torch.arange(50.0)
    assert torch.equal(Dropout(0.9).eval()(x), x)
    assert torch.equal(Dropout(0)(x), x)


@pytest.mark.parametrize("rate", [-0.1, 1, math.nan])
def test_refuses_a_bad_rate(rate):
    with pytest.raises(InputError, match="dropout"):
        Dropout(rate)
