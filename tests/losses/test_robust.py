import copy

import numpy as np
import pytest
import torch

from wbm.losses import RobustWBMLoss
from wbm.noise import Mispair
from wbm.seeding import stream
from wbm.study.propositions.consistency import slopes


def batches(count, share=0.0, size=16, seed=0):
    """Good predictions, their targets with ``share`` mis-paired, and the true owners."""
    generator = stream(seed)
    for _ in range(count):
        truth = torch.randn(size, 12, generator=generator)
        owner = Mispair(fraction=share)(torch.arange(size), generator)
        yield truth + 0.2 * torch.randn(size, 12, generator=generator), truth[owner], owner


def trained(share, scale=1.0, **options):
    loss = RobustWBMLoss(**options)
    for prediction, target, _ in batches(40, share):
        loss(scale * prediction, scale * target)
    return loss


def test_is_l1_on_clean_pairs():
    loss = trained(0)
    prediction, target, _ = next(batches(1, seed=1))
    assert loss.mispaired_share == 0
    torch.testing.assert_close(loss(prediction, target), (prediction - target).abs().mean())


def test_is_l1_on_the_right_pairs_when_they_are_mixed_up():
    prediction, target, owner = next(batches(1, 0.5, seed=1))
    expected = (prediction[owner] - target).abs().mean()
    torch.testing.assert_close(trained(0.5)(prediction, target), expected)


def test_the_gradient_matches_finite_differences():
    loss = trained(0.5).eval()
    prediction, target, _ = next(batches(1, 0.5, seed=1))
    target[0] += 50
    assert torch.autograd.gradcheck(
        lambda points: loss(points, target.double()), prediction.double().requires_grad_()
    )


@pytest.mark.parametrize("share", [0.25, 0.5, 0.75])
def test_learns_the_share_and_finds_the_owners(share):
    loss = trained(share)
    assert loss.mispaired_share == pytest.approx(share, abs=0.1)
    for prediction, target, owner in batches(5, share, seed=1):
        diagnosis = loss.diagnose(prediction, target)
        assert diagnosis.owner.tolist() == owner.tolist()
        assert diagnosis.repaired.sum() == share * 16 and not diagnosis.outlying.any()


def test_reports_a_spike_and_is_pulled_no_harder_by_it():
    loss = trained(0)
    prediction, target, _ = next(batches(1, seed=1))
    target[3, 0] += 1e7
    assert loss.diagnose(prediction, target).outlying.nonzero().tolist() == [[3]]
    (gradient,) = torch.autograd.grad(loss(prediction.requires_grad_(), target), prediction)
    assert gradient[3].abs().max() == gradient[4].abs().max()


def test_scaling_the_targets_changes_no_matching():
    plain, scaled = RobustWBMLoss(), RobustWBMLoss()
    for prediction, target, _ in batches(40, 0.5):
        prediction = prediction + prediction.roll(1, 1)  # poor, so that some choices are close
        pair = 1000 * prediction, 1000 * target
        assert plain.diagnose(prediction, target).owner.equal(scaled.diagnose(*pair).owner)
        torch.testing.assert_close(scaled(*pair) / 1000, plain(prediction, target))
    assert plain.mispaired_share > 0


def test_the_state_dict_is_the_whole_state_and_evaluation_leaves_it():
    loss, twin = trained(0.5), RobustWBMLoss()
    before = copy.deepcopy(loss.state_dict())
    twin.load_state_dict(before)
    for prediction, target, _ in batches(3, seed=1):
        loss.eval()(prediction, target)
        loss.train().diagnose(prediction, target)
    torch.testing.assert_close(loss.state_dict(), before, rtol=0, atol=0)
    for prediction, target, _ in batches(3, 0.5, seed=2):
        assert loss(prediction, target) == twin(prediction, target)
    assert not loss.evidence.equal(before["evidence"])


@pytest.mark.parametrize("side", [0, 1])
def test_a_nan_reaches_the_loss_but_not_the_state(side):
    loss = trained(0.5)
    before = copy.deepcopy(loss.state_dict())
    pair = next(batches(1))[:2]
    pair[side][0, 0] = torch.nan
    assert loss(*pair).isnan()
    torch.testing.assert_close(loss.state_dict(), before, rtol=0, atol=0)


def test_a_perfect_fit_costs_nothing_and_has_a_finite_gradient():
    prediction = torch.arange(6.0).requires_grad_()
    value = RobustWBMLoss()(prediction, prediction.detach())
    assert value == 0 and torch.autograd.grad(value, prediction)[0].isfinite().all()


def test_does_not_inflate_a_slope_as_wbm_does():
    fitted = slopes(np.random.default_rng(0))
    assert fitted["robust_wbm"] == pytest.approx(1, abs=0.05)
    assert abs(fitted["wbm"]) > 1.25


def test_a_batch_of_mostly_spikes_hardly_moves_the_typical_distance():
    loss = trained(0)
    before = loss.typical.item()
    prediction, target, _ = next(batches(1, seed=1))
    target[:12] += 1e6
    loss(prediction, target)
    assert loss.typical <= 1.3 * before
