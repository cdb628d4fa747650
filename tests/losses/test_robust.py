"""What robust WBM makes of made-up predictions and targets."""

import math

import numpy as np
import pytest
import torch
import torch.nn.functional as F

from wbm.errors import InputError
from wbm.losses import RobustWBMLoss
from wbm.noise import Mispair
from wbm.seeding import stream
from wbm.study.propositions.consistency import slopes


def batches(count, share=0.0, junk=0.0, size=32, entries=12, seed=0, sides=1):
    """Good predictions, their targets with some mis-paired or shifted, the owners, and the junk."""
    generator = stream(seed)
    for _ in range(count):
        truth, error = torch.randn(2, size, entries, generator=generator)
        owner = Mispair(fraction=share)(torch.arange(size), generator)
        hit = torch.rand(size, generator=generator) < junk
        shift = 3 * hit * (-1) ** (torch.arange(size) % sides)
        yield truth + 0.1 * error, truth[owner] + shift[:, None], owner, hit


def trained(count=120, patience=0, **kind):
    loss = RobustWBMLoss(patience=patience)
    for prediction, target, *_ in batches(count, **kind):
        loss(prediction, target)
    return loss.eval()


def pulls(loss, prediction, target):
    (gradient,) = torch.autograd.grad(loss(prediction.requires_grad_(), target), prediction)
    return gradient.abs().amax(1)


def test_starts_as_l1():
    prediction, target, *_ = next(batches(1))
    torch.testing.assert_close(RobustWBMLoss()(prediction, target), F.l1_loss(prediction, target))


@pytest.mark.parametrize("share", [0, 0.5, 1])
def test_is_smooth_l1_on_the_right_pairs(share):
    loss = trained(share=share)
    prediction, target, owner, _ = next(batches(1, share, seed=1))
    assert 0.1 < loss.noise.delta < 0.25  # 2.5 median residuals are 0.17
    expected = F.smooth_l1_loss(prediction[owner], target, beta=loss.noise.delta)
    torch.testing.assert_close(loss(prediction, target), expected)


@pytest.mark.parametrize("entries", [1, 12])
@pytest.mark.parametrize("sides", [1, 2])
def test_near_junk_on_one_side_closes_the_quadratic_core(sides, entries):
    loss, generator = RobustWBMLoss(), stream(1)
    for prediction, target, *_ in batches(150, entries=entries):
        hit, side = torch.rand(2, *target.shape, generator=generator)
        loss(prediction, target + 0.35 * (hit < 0.2) * (-1) ** (side * sides).floor())
    assert (loss.noise.delta == 0) == (sides == 1)


def test_junk_in_single_entries_closes_the_quadratic_core():
    loss, generator = RobustWBMLoss(), stream(1)
    for prediction, target, *_ in batches(150):
        loss(prediction, target * (torch.rand(target.shape, generator=generator) > 0.2))
    assert loss.noise.delta == 0


@pytest.mark.parametrize("missing", [0, 0.6])
def test_the_lean_is_the_mean_less_the_median_of_what_is_known(missing):
    loss, generator = RobustWBMLoss(), stream(1)
    for _ in range(200):
        noise = torch.rand(256, 4, generator=generator) ** 2
        loss(0 * noise, noise, mask=torch.rand(256, 4, generator=generator) >= missing)
    # The square of a uniform number has the mean 1/3 and the median 1/4, and half of its values
    # lie within the square root of 3, over 8, of that median.
    assert loss.noise.skew.size == pytest.approx((1 / 3 - 1 / 4) / (3**0.5 / 8), rel=0.07)


def test_a_model_that_has_yet_to_reach_the_targets_level_is_not_probed():
    far, near = RobustWBMLoss(), RobustWBMLoss()
    for _, target, *_ in batches(80):
        far(torch.zeros_like(target), target + 10)
        near(torch.zeros_like(target), target)
    assert near.noise.exchange.probed and not far.noise.exchange.probed


def test_one_target_is_given_up_later_than_many():
    def relative_pull(entries):
        prediction, target, _, hit = next(batches(1, junk=0.3, entries=entries, seed=1))
        pull = pulls(trained(junk=0.3, entries=entries), prediction, target)
        return pull[hit].max() / pull[~hit].median()

    assert relative_pull(1) > 0.5 > 0.1 > relative_pull(16)


@pytest.mark.parametrize(
    ("junk", "sides", "shape", "weight"),
    [
        (0.3, 1, (16,), 1 / 8),
        (0.48, 2, (16,), 1 / 8),
        (0.5, 1, (16,), 0.03),
        (0.65, 2, (16,), 0.03),
        (0.3, 1, (256,), 1 / 8),
        (0.3, 1, (256, 1), 0.03),
    ],
)
def test_junk_keeps_some_weight_for_long_where_that_is_affordable(junk, sides, shape, weight):
    kind = {"junk": junk, "sides": sides, "entries": shape[0]}
    loss = trained(199, patience=50, **kind)  # four times its patience
    prediction, target, _, hit = next(batches(1, seed=1, **kind))
    pull = pulls(loss, prediction.view(-1, *shape), target.view(-1, *shape))
    assert pull[hit].max() / pull[~hit].max() == pytest.approx(weight, rel=0.2)


@pytest.mark.parametrize(
    ("junk", "spread", "shape", "weight"),
    [
        (0.3, 0.05, (16, 16), 0.4),
        (0.05, 0.05, (16, 16), 1),  # so few do not hold the model up
        (0.3, 1, (16, 16), 1),  # not remote
        (0.3, 0, (16, 16), 1),  # the others are all zero
        (0.3, 0.05, (256,), 1),  # a table's model has time
    ],
)
def test_remote_fields_pull_less_on_a_model_that_has_learned_nothing(junk, spread, shape, weight):
    assert remote_pull(junk, spread, shape) == pytest.approx(weight, rel=0.1)


def test_remote_fields_keep_their_pull_once_the_predictions_hint_at_them():
    assert remote_pull(0.3, 0.05, (16, 16), hint=0.01) == pytest.approx(1)


def remote_pull(junk, spread, shape, hint=0.0):
    loss, hit = RobustWBMLoss(), (torch.arange(16) < 16 * junk)[:, None]
    for _, truth, *_ in batches(64, size=16, entries=256):
        target = (spread * truth + 3 * hit).view(-1, *shape)
        prediction = 1e-3 * truth.flip(1) + hint * hit
        pull = pulls(loss, prediction.view_as(target), target).view(16, -1)
    return pull[hit[:, 0]].max() / pull[~hit[:, 0]].max()


def test_every_remembered_target_can_turn_remote_at_once():
    loss = RobustWBMLoss()
    for step, (_, target, *_) in enumerate(batches(10, size=512, entries=256)):
        target = target.view(-1, 16, 16) * (20 if step > 7 else 1)
        assert loss(torch.zeros_like(target), target).isfinite()


@pytest.mark.parametrize(("entries", "share"), [(4, 0.2), (16, 0.06)])
def test_junk_in_single_entries_keeps_its_patience_although_most_targets_have_some(entries, share):
    loss = RobustWBMLoss()
    for step, (prediction, target, *_) in enumerate(batches(400, entries=entries)):
        hit = torch.rand(target.shape, generator=stream(step, 1)) < share
        loss(prediction, target.masked_fill(hit, -999))
    assert loss.junk_share > 0.55
    pull = pulls(loss, prediction, target.masked_fill(hit, -999))
    assert pull.min() == pull.max()


def test_far_targets_on_one_side_are_fitted_well_whether_they_are_true_or_junk():
    generator = stream(0)
    truth, noise = torch.randn(2, 4096, 16, generator=generator)
    main = truth + 0.5 * noise
    targets = main + 2 * (torch.rand(4096, 1, generator=generator) < 0.4)
    offset, loss = torch.tensor(0.0, requires_grad=True), RobustWBMLoss(patience=0)
    optimizer = torch.optim.SGD([offset], 0.02)
    for rows in torch.randint(4096, (400, 64), generator=generator):
        optimizer.zero_grad()
        loss(truth[rows] + offset, targets[rows]).backward()
        optimizer.step()
    ours, best_for_l1 = truth + offset, truth + (targets - truth).median()
    assert F.l1_loss(ours, targets) < 1.06 * F.l1_loss(best_for_l1, targets)  # 1.10 if given up
    assert F.l1_loss(ours, main) < 0.8 * F.l1_loss(best_for_l1, main)


@pytest.mark.parametrize(("blind", "patience"), [(8, 250), (60, 720), (300, 2500)])
def test_a_model_that_learns_slowly_gets_more_patience(blind, patience):
    loss = RobustWBMLoss()
    for step, (prediction, target, *_) in enumerate(batches(blind + 20, junk=0.3)):
        loss(prediction * (step >= blind), target)
    assert loss.noise.junk.pace.patience == pytest.approx(patience, rel=0.05)


@pytest.mark.parametrize(("blind", "size"), [(0, 32), (8, 8)], ids=["pretrained", "small calls"])
def test_a_model_whose_pace_cannot_be_seen_gets_the_most_patience(blind, size):
    loss = RobustWBMLoss()
    for step, (prediction, target, *_) in enumerate(batches(30, junk=0.3, size=size)):
        loss(prediction * (step >= blind), target)
    assert loss.noise.junk.pace.patience == 2500


@pytest.mark.parametrize("weight", [-1.0, math.inf, math.nan])
def test_a_weight_that_is_negative_or_not_finite_is_refused(weight):
    with pytest.raises(InputError, match="finite, and zero or more"):
        RobustWBMLoss()(torch.zeros(2, 1), torch.ones(2, 1), weight=torch.tensor([1.0, weight]))


def test_the_gradient_matches_finite_differences():
    loss = trained(share=0.5, junk=0.3)
    prediction, target, *_ = next(batches(1, 0.5, 0.3, size=8, seed=1))
    assert torch.autograd.gradcheck(
        lambda points: loss(points, target.double()), prediction.double().requires_grad_()
    )


@pytest.mark.parametrize("size", [16, 96])
@pytest.mark.parametrize("share", [0.25, 0.75, 1])
def test_learns_the_share_and_finds_the_owners(share, size):
    loss = trained(share=share, size=size)
    assert loss.mispaired_share == pytest.approx(share, abs=0.1)
    for prediction, target, owner, _ in batches(5, share, size=size, seed=1):
        diagnosis = loss.diagnose(prediction, target)
        assert diagnosis.owner.tolist() == owner.tolist() and not diagnosis.outlying.any()
        assert diagnosis.repaired.equal(diagnosis.probability > 0.5)


def test_targets_that_are_all_one_row_off_are_repaired():
    loss = RobustWBMLoss()
    for prediction, target, *_ in batches(80, size=8):
        loss(prediction, target.roll(1, 0))
    assert loss.diagnose(prediction, target.roll(1, 0)).owner.equal(torch.arange(8).roll(1))


@pytest.mark.parametrize("entries", [1, 12, 400])
@pytest.mark.parametrize("junk", [0.3, 0.6])
def test_junk_is_counted_and_discounted_and_never_repaired(junk, entries):
    loss = trained(junk=junk, entries=entries)
    loss.noise.steps += 1000  # past the time that few entries are given
    assert loss.mispaired_share == 0 and loss.junk_share == pytest.approx(junk, abs=0.06)
    prediction, target, _, hit = next(batches(1, junk=junk, entries=entries, seed=1))
    probability = loss.diagnose(prediction, target).probability
    assert probability[hit].min() > 0.95 and probability[~hit].mean() < 0.1
    pull = pulls(loss, prediction, target)
    assert 0 < pull[hit].max() < 0.1 * pull[~hit].median()


def test_far_targets_keep_their_pull_if_their_neighbours_are_far_too():
    loss = RobustWBMLoss(patience=0)
    for prediction, target, *_ in batches(120, entries=2):
        hard = prediction[:, 0] > 0.5  # three in ten
        loss(prediction, target + 3 * hard[:, None])
    pull = pulls(loss, prediction, target + 3 * hard[:, None])
    assert pull[hard].min() == pull.max()


def test_a_few_far_targets_keep_their_pull_and_a_spike_has_no_more():
    loss = trained(junk=0.05)
    prediction, target, *_ = next(batches(1, seed=1))
    target[3], target[4, 0] = target[3] + 3, 1e7
    assert loss.diagnose(prediction, target).outlying.nonzero().tolist() == [[3], [4]]
    pull = pulls(loss, prediction, target)
    assert pull[3] == pull[4] == pull.max()


def test_a_small_data_set_does_not_vouch_for_its_own_junk():
    loss, epoch = RobustWBMLoss(), list(batches(3, junk=0.3))
    for prediction, target, *_ in 50 * epoch:
        loss(prediction, target)
    assert loss.noise.junk.credible > 0.9


def test_junk_at_every_fourth_place_of_one_large_batch_is_seen():
    prediction, target, *_ = next(batches(1, size=2048, entries=1))
    target[1::4] += 10
    loss = RobustWBMLoss()
    for _ in range(80):
        loss(prediction, target)
    assert loss.junk_share > 0.1


@pytest.mark.parametrize("kind", ["sorted", "skewed", "one-hot", "one batch"])
def test_right_pairs_are_never_moved(kind):
    loss, generator = RobustWBMLoss(), stream(0)
    for _ in range(200):
        truth, error = torch.randn(
            2, 32, 4, generator=stream(1) if kind == "one batch" else generator
        )
        target = {
            "sorted": 0.05 * truth + torch.randn(4, generator=generator),
            "skewed": (truth - 1).relu(),
            "one-hot": F.one_hot(truth.argmax(1), 4).float(),
            "one batch": truth,
        }[kind]
        loss(target + 0.1 * error, target)
        assert not (loss.noise.exchange.found or loss.noise.exchange.probed)


@pytest.mark.parametrize("scale", [2.0**-30, 2.0**30])
def test_has_no_unit(scale):
    plain, scaled = RobustWBMLoss(), RobustWBMLoss()
    for prediction, target, *_ in batches(120, 0.5, 0.3):
        value = scaled(scale * prediction, scale * target) / scale
        torch.testing.assert_close(value, plain(prediction, target))
    assert plain.mispaired_share > 0 and plain.junk_share > 0.2


def test_a_batch_of_mostly_spikes_hardly_moves_the_typical_distance():
    loss = trained().train()
    before = loss.noise.pairing.typical
    prediction, target, *_ = next(batches(1, seed=1))
    target[:24] += 1e6
    loss(prediction, target)
    assert loss.noise.pairing.typical <= 1.3 * before


def test_does_not_inflate_a_slope_as_wbm_does():
    fitted = slopes(np.random.default_rng(0))
    assert fitted["robust_wbm"] == pytest.approx(1, abs=0.05)
    assert abs(fitted["wbm"]) > 1.25


def test_a_start_that_foreign_targets_slow_down_earns_no_patience():
    loss = RobustWBMLoss()
    for step, (prediction, target, *_) in enumerate(batches(500)):
        target[:23] = torch.randn(23, 12, generator=stream(step, 1))
        loss(0.3 * prediction, target)  # L1 shrinks the predictions among so much junk
    assert loss.noise.junk.pace.patience > 1000
    pull = pulls(loss.eval(), 0.3 * prediction, target)
    assert pull.min() / pull.max() == pytest.approx((250 / 501) ** 1.5, rel=0.05)
