"""Any objective on targets of which some entries are missing."""

import inspect
import math

import torch
from torch import Tensor, nn

from wbm.objectives.base import Objective, Supervised


class Masked(Objective):
    """Leaves the NaN entries of the targets out.

    A loss that takes ``mask=`` gets it. For any other, a missing entry is set to its prediction,
    so that it costs nothing. A loss with parameters would learn a scale from those zeros, so there
    the entry borrows another's residual, and passes no gradient on.
    """

    def __init__(self, objective: Objective) -> None:
        super().__init__()
        self.objective = objective
        if hasattr(objective, "learning_rate"):
            self.learning_rate = objective.learning_rate

    @property
    def loss(self) -> nn.Module | None:
        return getattr(self.objective, "loss", None)

    def forward(self, model: nn.Module, inputs: Tensor, targets: Tensor) -> Tensor:
        known = ~targets.isnan()
        if type(self.objective) is not Supervised:
            with torch.no_grad():
                filled = targets.where(known, model(inputs).to(targets.dtype))
            return self.objective(model, inputs, filled)
        loss, prediction = self.objective.loss, model(inputs).to(targets.dtype)
        if "mask" in inspect.signature(loss.forward).parameters:
            return loss(prediction, targets, mask=known)
        stand_in = prediction.detach()
        if list(loss.parameters()):
            stand_in = stand_in + _borrowed(targets - stand_in)
        return loss(prediction.where(known, prediction.detach()), targets.where(known, stand_in))


def for_targets(objective: Objective, targets: Tensor) -> Objective:
    return Masked(objective) if targets.isnan().any() else objective


def _borrowed(residuals: Tensor) -> Tensor:
    """For each entry, a known residual of its sample, at random."""
    rows = residuals.flatten(1)
    known_first = rows.isnan().byte().argsort(dim=1, stable=True)
    picks = torch.rand_like(rows) * (~rows.isnan()).sum(1, keepdim=True)
    drawn = rows.gather(1, known_first.gather(1, picks.long().clamp(max=rows.shape[1] - 1)))
    return drawn.nan_to_num(0, math.inf, -math.inf).view_as(residuals)
