"""Which steps a GPU would replay. That is decided in Python, so these need none."""

from contextlib import nullcontext
from types import MethodType

import pytest
import torch
from torch import nn

from wbm import losses, models, objectives
from wbm.objectives import Supervised
from wbm.replay import is_replayable, replayable
from wbm.training import descent

FIELD = {"size": 16, "levels": 1, "width": 8, "res_blocks": 1, "neck_blocks": 1, "lift_channels": 8}
LOSSES = "MSE L1 Huber StudentT Barron CrossEntropy CVaR ChiSquare WBM RobustWBM"


def ignore(*_):
    return None


@pytest.mark.parametrize(
    "make",
    [
        lambda: models.CNO(**FIELD),
        lambda: models.CNO(activation="plain", periodic=True, centred=True, **FIELD),
        lambda: models.MLP([5], [3]),
        lambda: models.WideResNet(4, depth=10, width=1),
        objectives.WDRL,
        objectives.GradientPenalty,
        *(lambda n=n: Supervised(getattr(losses, f"{n}Loss")()) for n in LOSSES.split()),
    ],
)
def test_the_built_in_classes_are_replayable(make):
    assert is_replayable(make())


def test_a_subclass_promises_for_itself():
    class Mine(losses.MSELoss):
        pass

    assert not is_replayable(Supervised(Mine()))
    assert is_replayable(Supervised(replayable(Mine)()))


@pytest.mark.parametrize(
    "make",
    [
        lambda: nn.BatchNorm1d(2, momentum=None),
        lambda: nn.GaussianNLLLoss(),
        lambda: nn.LSTM(2, 2, num_layers=2, dropout=0.5),
        lambda: nn.utils.parametrizations.weight_norm(nn.Linear(2, 2)),
        lambda: Supervised(ignore),
    ],
)
def test_a_part_that_may_read_values_or_keep_state_is_not(make):
    assert not is_replayable(nn.Sequential(make()))


@pytest.mark.parametrize("attribute", ["forward", "_compiled_call_impl"])
def test_nor_is_a_patched_or_compiled_layer(attribute):
    layer = nn.Linear(2, 2)
    assert hasattr(layer, attribute)
    setattr(layer, attribute, MethodType(ignore, layer))
    assert not is_replayable(layer)


def test_a_layer_may_choose_among_its_own_methods():
    layer = models.AliasFreeActivation(1, 8, 8)
    layer.activate = layer.by_matrices  # as the benchmark does
    assert is_replayable(layer)


@pytest.mark.parametrize(
    "register",
    [
        lambda layer: layer.register_forward_pre_hook,
        lambda layer: layer.register_forward_hook,
        lambda layer: layer.register_full_backward_pre_hook,
        lambda layer: layer.register_full_backward_hook,
        lambda layer: layer.weight.register_hook,
        lambda layer: layer.weight.register_post_accumulate_grad_hook,
        lambda _: nn.modules.module.register_module_forward_hook,
    ],
)
def test_nor_is_a_layer_while_it_has_a_hook(register):
    model = nn.Sequential(nn.Linear(2, 2))
    with register(model[0])(ignore):
        assert not is_replayable(model)
    assert is_replayable(model)


@pytest.fixture
def descend(monkeypatch):
    """A ``GpuDescent`` on the CPU, whose recording does nothing but count its replays."""

    class Counting:
        def __init__(self, work):
            self.replays = 0

        def replay(self):
            self.replays += 1

    monkeypatch.setattr(descent, "Recording", Counting)
    monkeypatch.setattr(torch.cuda, "device", nullcontext)
    monkeypatch.setattr(torch.cuda, "get_rng_state", torch.get_rng_state)
    model = nn.Linear(2, 2)
    optimizer = torch.optim.AdamW(model.parameters(), fused=True)
    plain = descent.Descent(model, Supervised(losses.MSELoss()), optimizer, torch.zeros(()), False)
    return descent.GpuDescent(plain, batch_size=4)


def step(descend, shape=(4, 3, 2), times=1):
    for _ in range(times):
        descend(torch.ones(shape), torch.ones(shape), 0.1)


@pytest.mark.parametrize(
    ("shape", "training", "replays"),
    [((4, 3, 2), True, 1), ((3, 3, 2), True, 0), ((4, 1, 2), True, 0), ((4, 3, 2), False, 0)],
)
def test_only_a_step_like_the_recorded_one_is_replayed(descend, shape, training, replays):
    step(descend, times=2)
    before = descend.descent.loss_sum.item()
    descend.descent.model.train(training)
    step(descend, shape)
    assert descend.recording.replays == replays
    assert (descend.descent.loss_sum.item() == before) == bool(replays)


@pytest.mark.parametrize(
    "register",
    [
        lambda plain: plain.model.register_forward_hook,
        lambda plain: plain.objective.register_forward_hook,
        lambda plain: plain.optimizer.register_step_pre_hook,
        lambda plain: plain.optimizer.register_step_post_hook,
    ],
)
def test_a_hook_that_is_added_before_the_first_step_is_called_at_each(descend, register):
    calls = []
    register(descend.descent)(lambda *_: calls.append(1))
    step(descend, times=4)
    assert len(calls) == 4 and not descend.recording
