import math

import pytest
import torch
from scipy import stats
from torch import nn

from wbm.errors import InputError
from wbm.losses import MSELoss
from wbm.objectives import WDRL, GradientPenalty, Mixup, Objective, Supervised


class Recorder(Objective):
    def forward(self, model, inputs, targets):
        self.batch = inputs, targets
        return inputs.sum()


def mixed(inputs, targets, seed=0, **settings):
    torch.manual_seed(seed)
    recorder = Recorder()
    Mixup(recorder, **settings)(nn.Identity(), inputs, targets)
    return recorder.batch


def test_inputs_and_targets_get_the_same_blend_of_two_samples():
    images = torch.randn(12, 3, 4, 4, generator=torch.Generator().manual_seed(1))
    inputs, shares = mixed(images, torch.eye(12))
    torch.testing.assert_close(inputs, torch.tensordot(shares, images, 1))
    torch.testing.assert_close(shares.sum(1), torch.ones(12))
    assert (shares > 0).sum(1).max() == 2
    assert (shares.diagonal() >= 0.5).all()


@pytest.mark.parametrize("concentration", [0.5, 4.0])
def test_shares_follow_a_folded_beta_distribution(concentration):
    _, shares = mixed(torch.zeros(1000), torch.eye(1000), concentration=concentration)
    beta = stats.beta(concentration, concentration)
    assert stats.kstest(shares.diagonal().numpy(), lambda t: 2 * beta.cdf(t) - 1).pvalue > 0.01


def test_the_seed_decides_the_blend():
    batch = torch.zeros(8), torch.eye(8)
    assert torch.equal(mixed(*batch)[1], mixed(*batch)[1])
    assert not torch.equal(mixed(*batch)[1], mixed(*batch, seed=1)[1])


def test_the_gradient_penalty_is_taken_at_the_blends():
    model, inputs, targets = nn.Linear(3, 2), torch.randn(8, 3), torch.randn(8, 2)
    expected = GradientPenalty(1.0)(model, *mixed(inputs, targets))
    torch.manual_seed(0)
    assert Mixup(GradientPenalty(1.0))(model, inputs, targets) == expected


def test_a_wrapped_objective_keeps_its_parameters_and_their_rate():
    inner = WDRL(learning_rate=0.2)
    assert list(Mixup(inner).parameters()) == [inner.log_lambda]
    assert Mixup(inner).learning_rate == 0.2
    assert not hasattr(Mixup(Supervised(MSELoss())), "learning_rate")


@pytest.mark.parametrize("concentration", [0, math.inf, math.nan])
def test_bad_concentration(concentration):
    with pytest.raises(InputError, match="concentration"):
        Mixup(Recorder(), concentration)


def test_a_bare_loss_is_refused():
    with pytest.raises(InputError, match=r"Supervised\(MSELoss"):
        Mixup(MSELoss())
