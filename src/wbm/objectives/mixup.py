"""Mixup, as a wrapper around any objective."""

import math

import torch
from torch import Tensor, nn

from wbm.errors import require
from wbm.objectives.base import Objective


class Mixup(Objective):
    """``objective`` on blends ``t z_i + (1 - t) z_j`` of the samples ``z = (x, y)`` of a batch.

    Each sample draws its own ``t ~ Beta(concentration, concentration)``, replaced by
    ``max(t, 1 - t)``, as in Kwon et al. (2020). The partners are a random permutation of the
    batch. Targets are real or one-hot, of any shape ``(batch, ...)``.
    """

    def __init__(self, objective: Objective, concentration: float = 0.5) -> None:
        super().__init__()
        require(
            isinstance(objective, Objective),
            f"Mixup wraps an objective: use Mixup(Supervised({type(objective).__name__}()))",
        )
        require(
            0 < concentration < math.inf,
            f"concentration must be finite and positive, got {concentration}",
        )
        self.objective = objective
        self.concentration = float(concentration)
        if hasattr(objective, "learning_rate"):
            self.learning_rate = objective.learning_rate

    def forward(self, model: nn.Module, inputs: Tensor, targets: Tensor) -> Tensor:
        # Drawn on the CPU, so that a seed gives the same blends on every device.
        beta = torch.distributions.Beta(self.concentration, self.concentration)
        shares = beta.sample((len(inputs),))
        shares = torch.maximum(shares, 1 - shares).to(inputs.device, non_blocking=True)
        partners = torch.randperm(len(inputs)).to(inputs.device, non_blocking=True)

        def blend(batch: Tensor) -> Tensor:
            weight = shares.to(batch.dtype).view(-1, *[1] * (batch.ndim - 1))
            return batch[partners].lerp(batch, weight)

        return self.objective(model, blend(inputs), blend(targets))
