"""Robust WBM in a user's own training loop."""

import copy
import io

import pytest
import torch
import torch.distributed as dist
from torch import nn

from wbm.errors import InputError
from wbm.losses import RobustWBMLoss
from wbm.seeding import seeded, stream

pytestmark = pytest.mark.filterwarnings("error::RuntimeWarning")


def pair(step, size=32, entries=6):
    """Three targets in ten are junk, and half are in the wrong row."""
    truth, error = torch.randn(2, size, entries, generator=stream(step))
    target = torch.cat([truth[: size // 2].roll(1, 0), truth[size // 2 :]])
    return truth + 0.1 * error, target + 3 * (torch.rand(size, 1, generator=stream(step, 1)) < 0.3)


@pytest.fixture(scope="module")
def trained():
    loss = RobustWBMLoss()
    for step in range(150):
        loss(*pair(step))
    assert loss.mispaired_share > 0 and loss.junk_share > 0.2
    return loss


@pytest.fixture
def loss(trained):
    return copy.deepcopy(trained)


def assert_same_state(loss, other):
    torch.testing.assert_close(loss.state_dict(), other.state_dict(), rtol=0, atol=0)


def test_the_state_dict_is_the_whole_state(loss):
    file, twin = io.BytesIO(), RobustWBMLoss()
    torch.save({name: value.clone() for name, value in loss.state_dict().items()}, file)
    twin.load_state_dict(torch.load(io.BytesIO(file.getvalue()), weights_only=True))
    for step in range(200, 220):
        assert loss(*pair(step)) == twin(*pair(step))
    assert_same_state(loss, twin)
    with pytest.raises(RuntimeError, match="Missing"):
        twin.load_state_dict({})
    with pytest.raises(RuntimeError, match="Unexpected"):
        twin.load_state_dict(loss.state_dict() | {"stray": torch.zeros(1)})


def test_only_training_changes_the_state(loss, trained):
    with torch.no_grad():
        validation = loss(*pair(200))
    loss.diagnose(*pair(200))
    assert loss.eval().half()(*pair(200)) == validation
    assert_same_state(loss, trained)
    assert loss.noise.gain > 1.5
    torch.testing.assert_close(loss.train()(*pair(200)), trained.noise.gain * validation)
    assert loss.noise.steps == trained.noise.steps + 1


def test_reductions_and_weights_go_with_the_targets(loss):
    prediction, target = (side.reshape(32, 2, 3) for side in pair(200))
    mean, weight = loss.eval()(prediction, target), 0.5 + torch.rand(32, generator=stream(0))
    weighted = loss(prediction, target, weight=weight)
    loss.reduction = "none"
    each = loss(prediction, target)
    assert each.shape == target.shape
    torch.testing.assert_close(each.mean(), mean)
    torch.testing.assert_close(each.mean((1, 2)) @ weight / weight.sum(), weighted)
    loss.reduction = "sum"
    torch.testing.assert_close(loss(prediction, target), each.sum())


@pytest.mark.parametrize("entries", [1, 6, 400])
def test_what_a_mask_hides_has_no_effect(entries):
    losses = RobustWBMLoss(), RobustWBMLoss()
    for step in range(60):
        prediction, target = pair(step, entries=entries)
        mask = torch.rand(target.shape, generator=stream(step, 2)) > 0.3
        values = [
            loss(prediction.requires_grad_(), target.where(mask, hidden), mask=mask)
            for loss, hidden in zip(losses, (torch.nan, 1e9), strict=True)
        ]
        first, second = (torch.autograd.grad(value, prediction)[0] for value in values)
        assert values[0] == values[1] and first.equal(second)
        if step == 0:
            torch.testing.assert_close(values[0], (prediction - target)[mask].abs().mean())
    assert losses[0].junk_share > 0.1


def test_padding_with_weight_zero_changes_nothing(loss, trained):
    prediction, target = pair(200)
    padded = (torch.cat([side, torch.zeros(5, 6)]) for side in (prediction, target))
    value = loss(*padded, weight=(torch.arange(37) < 32).float())
    torch.testing.assert_close(value, copy.deepcopy(trained)(prediction, target))
    assert loss(prediction, target, mask=torch.zeros(6, dtype=torch.bool)) == 0


@pytest.mark.parametrize(
    "wrong", [{"weight": torch.ones(6)}, {"mask": torch.ones(6)}, {"mask": torch.ones(32).bool()}]
)
def test_a_weight_or_mask_that_does_not_fit_is_named(loss, wrong):
    with pytest.raises(InputError, match=next(iter(wrong))):
        loss(*pair(0), **wrong)


@pytest.mark.parametrize("side", [0, 1])
@pytest.mark.parametrize("value", [torch.nan, torch.inf])
def test_a_nan_reaches_the_loss_but_not_the_state(loss, side, value):
    sides = pair(200)
    sides[side][0, 0] = value
    assert not loss(*sides).isfinite()
    assert all(state.isfinite().all() for state in loss.state_dict().values())


@pytest.mark.parametrize("target", [torch.zeros(32), torch.arange(32), torch.ones(32, 5).half()])
def test_a_perfect_fit_costs_nothing_and_has_a_finite_gradient(target):
    loss, prediction = RobustWBMLoss(), target.float().requires_grad_()
    for _ in range(70):
        value = loss(prediction, target)
        assert value == 0 and torch.autograd.grad(value, prediction)[0].isfinite().all()


def test_any_size_of_batch_can_follow_any_other(loss):
    for step, size in enumerate(10 * [1, 2, 3, 33, 700]):
        assert loss(*pair(step, size)).isfinite()
    assert loss(*pair(0, entries=9)).isfinite()


def test_compiles(loss, trained):
    compiled = torch.compile(loss, backend="eager")
    assert compiled(*pair(200)) == copy.deepcopy(trained)(*pair(200))


class WithLoss(nn.Module):
    def __init__(self):
        super().__init__()
        with seeded(0):
            self.line, self.loss = nn.Linear(3, 1), RobustWBMLoss()

    def forward(self, x, y):
        return self.loss(self.line(x), y)


def fit_sum(module, junk, seed, accumulate=1, steps=1200):
    """Train on the sum of three inputs, with a share ``junk`` of the targets shifted."""
    # With one target at this batch size, the discount takes 1,000 steps to fade in.
    optimizer = torch.optim.Adam(module.parameters(), 0.03)
    schedule = torch.optim.lr_scheduler.CosineAnnealingLR(optimizer, steps)
    for step in range(steps):
        for part in range(accumulate):
            x, (error, chance) = torch.randn(
                5, 32 // accumulate, generator=stream(seed, step, part)
            ).split(3)
            y = x.sum(0) + 0.2 * error + 5 * (torch.special.ndtr(chance) < junk)
            (module(x.T, y[:, None]) / accumulate).backward()
        optimizer.step()
        optimizer.zero_grad()
        schedule.step()


def test_accumulating_gradients_keeps_the_discount():
    module = WithLoss()
    fit_sum(module, 0.35, 0, accumulate=2)
    assert abs(module.line.bias.item()) < 0.04  # L1 is 0.15 off


def one_rank(rank, folder):
    dist.init_process_group("gloo", f"file://{folder}/store", rank=rank, world_size=2)
    module = WithLoss()
    fit_sum(nn.parallel.DistributedDataParallel(module), (0, 0.35)[rank], rank)
    torch.save((module.loss.junk_share, module.line.bias.item()), folder / f"{rank}.pt")
    dist.destroy_process_group()


@pytest.mark.slow
def test_under_ddp_each_rank_keeps_its_own_model_of_the_noise(tmp_path, monkeypatch):
    monkeypatch.setenv("GLOO_SOCKET_IFNAME", "lo")
    torch.multiprocessing.start_processes(one_rank, (tmp_path,), 2, start_method="fork")
    (clean, bias), (noisy, other_bias) = (torch.load(tmp_path / f"{rank}.pt") for rank in (0, 1))
    assert clean < 0.05 and noisy > 0.3
    assert bias == other_bias and abs(bias) < 0.03
