"""How often a step would wait for a GPU, counted on the meta device. tests/gpu counts for real."""

import pytest
import torch
from torch.utils._python_dispatch import TorchDispatchMode

from wbm import losses, noise, objectives
from wbm.data.cifar import mirror_and_shift
from wbm.models import CNO
from wbm.objectives import Supervised
from wbm.seeding import stream

aten = torch.ops.aten


class Waits(TorchDispatchMode):
    """Counts the copies that block. Reading a value in any other way raises on this device."""

    count = 0

    def __torch_dispatch__(self, function, types, arguments=(), options=None):
        options = options or {}
        if function in (aten.median.default, aten.nanmedian.default):
            self.count += 1
        if function is aten._to_copy.default:
            source = arguments[0]
            destination = options.get("device", source.device)
            self.count += destination != source.device and not options.get("non_blocking")
            if source.is_meta and destination.type == "cpu":
                return torch.rand(source.shape, dtype=source.dtype)
        return function(*arguments, **options)


@pytest.mark.parametrize(
    ("objective", "expected"),
    [
        (Supervised(losses.MSELoss(relative=True)), 0),
        (Supervised(losses.L1Loss()), 0),
        (Supervised(losses.HuberLoss()), 0),
        (Supervised(losses.HuberLoss("auto")), 0),
        (Supervised(losses.StudentTLoss()), 0),
        (Supervised(losses.BarronLoss()), 0),
        (Supervised(losses.CVaRLoss(epsilon=0.2)), 0),
        (Supervised(losses.ChiSquareLoss()), 0),
        (objectives.WDRL(), 0),
        (objectives.GradientPenalty(), 0),
        (objectives.Mixup(Supervised(losses.MSELoss())), 0),
        (Supervised(losses.WBMLoss()), 1),
        (Supervised(losses.WBMLoss(entropy=0.1)), 1),
        (Supervised(losses.RobustWBMLoss()), 1),
    ],
)
def test_only_a_matching_waits_and_only_once(objective, expected):
    model, objective = CNO(8, 1, 2, 1, 1, lift_channels=2).to("meta"), objective.to("meta")
    with Waits() as waits:
        objective(model, *torch.empty(2, 6, 1, 8, 8, device="meta")).backward()
    assert waits.count == expected


@pytest.mark.parametrize(
    "change",
    [
        noise.Gaussian(sigma=0.5),
        noise.Cauchy(sigma=0.5, unit="entry"),
        noise.Multiplicative(sigma=0.5),
        noise.Correlated(sigma=0.5),
        noise.SaltPepper(sigma=0.5),
        noise.Mispair(),
        mirror_and_shift,
    ],
)
def test_changing_a_batch_does_not_wait(change):
    with Waits() as waits:
        change(torch.empty(10, 3, 8, 8, device="meta"), stream(0))
    assert waits.count == 0
