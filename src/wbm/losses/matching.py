"""Wasserstein Batch Matching."""

import math

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from wbm.errors import require
from wbm.losses.pointwise import REGRESSION, as_points, scale
from wbm.losses.transport import assign, entropic_plan
from wbm.replay import replayable


@replayable
class WBMLoss(nn.Module):
    """The squared 2-Wasserstein distance between a batch's predictions and its targets.

    ``min over permutations p of mean_i mean_entries (f_i - y_p(i))^2``, for tensors of any shape
    ``(batch, ...)``. The matching is a constant in the gradient.

    Args:
        relative: Divide by the batch's mean squared target.
        entropy: Above zero, use the Sinkhorn plan, regularized by this share of the median cost.

    Example:
        >>> WBMLoss()(torch.tensor([0.0, 1.0]), torch.tensor([1.0, 0.0]))
        tensor(0.)

    Reference:
        Dakhmouche, Lunati and Gorji, "Noise Tolerance of Distributionally Robust Learning".
    """

    kinds = REGRESSION
    smallest_batch = 2

    def __init__(self, relative: bool = False, entropy: float = 0.0) -> None:
        super().__init__()
        require(0 <= entropy < math.inf, f"entropy must be zero or positive, got {entropy}")
        self.relative = relative
        self.entropy = entropy

    def forward(self, prediction: Tensor, target: Tensor) -> Tensor:
        points, targets = as_points(prediction, target)
        if self.entropy:
            cost = _squared_distances(points, targets)
            transport = (entropic_plan(cost, self.entropy) * cost).sum(1).mean()
            loss = transport.to(points.dtype)
        else:
            loss = F.mse_loss(points, targets.index_select(0, self.match(points, targets)))
        return scale(loss, target, self.relative)

    @staticmethod
    @torch.no_grad()
    def match(prediction: Tensor, target: Tensor) -> Tensor:
        """The exact matching: prediction ``i`` goes with ``target[match[i]]``."""
        points, targets = as_points(prediction, target)
        # Every permutation pays the same |f|^2 and |y|^2, so only the inner products decide.
        # Leaving the squares out keeps a spike or an offset from drowning the other digits.
        points = points.double()
        return assign((points.mean(0) - points) @ targets.double().T)

    @torch.no_grad()
    def plan(self, prediction: Tensor, target: Tensor) -> Tensor:
        """``plan[i, j]`` is the share of target ``j`` that prediction ``i`` is compared with."""
        if self.entropy:
            return entropic_plan(_squared_distances(*as_points(prediction, target)), self.entropy)
        return F.one_hot(self.match(prediction, target), len(target)).double()


def _squared_distances(points: Tensor, targets: Tensor) -> Tensor:
    centre = points.detach().double().mean(0)
    points, targets = points.double() - centre, targets.double() - centre
    squares = points.square().sum(1, keepdim=True) + targets.square().sum(1)
    return (squares - 2 * points @ targets.T).clamp(min=0) / points.shape[1]
