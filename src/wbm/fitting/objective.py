"""From the loss that a user names or passes to what the loop minimizes."""

import copy
import inspect
from collections.abc import Callable

from torch import Tensor, nn

from wbm import losses
from wbm.errors import require
from wbm.fitting.settings import LOSSES, Loss
from wbm.objectives import Objective, Supervised


def build_objective(loss: Loss, with_weights: bool = False) -> Objective:
    """A new one at each call, since a loss may learn."""
    module = _module(loss)
    if with_weights:
        require(takes_weights(loss), "This loss takes no `weight`, so it cannot use sample weights")
        return _Weighted(module)
    return module if isinstance(module, Objective) else Supervised(module)


def takes_weights(loss: Loss) -> bool:
    module = _module(loss)
    call = module.function if isinstance(module, _Function) else module.forward
    plain = isinstance(module, losses.PointwiseLoss) and not module.relative
    return plain or ("weight" in inspect.signature(call).parameters and not _is_torchs(call))


def weighted(loss: nn.Module, prediction: Tensor, target: Tensor, weights: Tensor | None) -> Tensor:
    if weights is None:
        return loss(prediction, target)
    if isinstance(loss, losses.PointwiseLoss):
        return (loss.per_sample(prediction, target) * weights).sum() / weights.sum()
    return loss(prediction, target, weight=weights)


def _is_torchs(call: Callable[..., Tensor]) -> bool:
    """Their ``weight`` is one for each entry, not for each sample."""
    return getattr(call, "__module__", "").startswith("torch.")


def _module(loss: Loss) -> nn.Module:
    made = getattr(losses, LOSSES[loss]) if isinstance(loss, str) else loss
    made = made() if isinstance(made, type) else copy.deepcopy(made)
    return made if isinstance(made, nn.Module) else _Function(made)


class _Function(nn.Module):
    def __init__(self, function: Callable[..., Tensor]) -> None:
        super().__init__()
        self.function = function

    def forward(self, prediction: Tensor, target: Tensor, **weight: Tensor) -> Tensor:
        return self.function(prediction, target, **weight)


class _Weighted(Supervised):
    """For a table whose last column of targets holds the weights."""

    def forward(self, model: nn.Module, inputs: Tensor, targets: Tensor) -> Tensor:
        return weighted(self.loss, model(inputs), targets[:, :-1], targets[:, -1])
