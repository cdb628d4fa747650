"""Robust WBM: matching as inference. It is this project's method, not the paper's."""

from typing import NamedTuple

import torch
from torch import Tensor, nn

from wbm.errors import require
from wbm.losses.pointwise import REGRESSION, as_points
from wbm.losses.transport import assign

SHARES = (0.0, 0.01, 0.03, 0.1, 0.2, 0.3, 0.45, 0.6, 0.75, 0.9)
SHARPNESSES = (0.0, *(2 ** (half / 2) for half in range(19)))
WITNESSES = 32  # targets per batch that add to the evidence, which bounds its cost
MEMORY = 32  # batches over which the running estimates forget
DOUBT = 3.0  # nats by which a larger share must explain the pairs better than a smaller one


class Diagnosis(NamedTuple):
    """What the loss makes of a batch. Each tensor has one entry per target."""

    owner: Tensor  # the sample that the target was given to
    distance: Tensor  # from that sample's prediction, in typical distances
    repaired: Tensor  # the owner is another sample
    outlying: Tensor  # the distance is past the cutoff


class RobustWBMLoss(nn.Module):
    """An L1 loss that discounts outlying targets, and re-pairs those that were mixed up."""

    kinds = REGRESSION
    smallest_batch = 2

    shares: Tensor
    sharpnesses: Tensor
    evidence: Tensor
    typical: Tensor

    def __init__(self, cutoff: float = 3.0, anchored: bool = True, squared: bool = False) -> None:
        super().__init__()
        require(cutoff >= 1, f"the cutoff must be at least 1 typical distance, got {cutoff}")
        self.cutoff, self.anchored, self.squared = cutoff, anchored, squared
        self.register_buffer("shares", torch.tensor(SHARES))
        self.register_buffer("sharpnesses", torch.tensor(SHARPNESSES))
        self.register_buffer("evidence", torch.zeros(len(SHARES), len(SHARPNESSES)))
        self.register_buffer("typical", torch.zeros(()))

    def forward(self, prediction: Tensor, target: Tensor) -> Tensor:
        points, targets = as_points(prediction, target)
        owner, typical = self._match(points, targets, learn=self.training)
        residuals = points.index_select(0, owner) - targets
        if self.squared:
            return residuals.square().mean()
        distance, limit = residuals.abs().mean(1), self.cutoff * typical
        excess = (distance.clamp(min=limit) / limit).log()
        return (distance.clamp(max=limit) + limit * excess).mean()

    @torch.no_grad()
    def diagnose(self, prediction: Tensor, target: Tensor) -> Diagnosis:
        points, targets = as_points(prediction, target)
        owner, typical = self._match(points, targets, learn=False)
        distance = (points[owner] - targets).abs().mean(1) / typical
        repaired = owner != torch.arange(len(owner), device=owner.device)
        return Diagnosis(owner, distance, repaired, distance > self.cutoff)

    @property
    def mispaired_share(self) -> float:
        return self._estimate()[0].item()

    @torch.no_grad()
    def _match(self, points: Tensor, targets: Tensor, learn: bool) -> tuple[Tensor, Tensor]:
        count, entries = points.shape
        distances = torch.cdist(targets, points, p=1) / entries
        typical = torch.where(self.typical > 0, self.typical, distances.diagonal().median())
        cost = torch.hypot(distances / typical.clamp(min=1e-30), torch.ones(())).log()
        share, sharpness = self._estimate()
        bonus = torch.log1p((1 - share) * count / (share + 1e-30))
        eye = torch.eye(count, device=cost.device)
        owner = assign(sharpness * cost - bonus * eye if self.anchored else distances)
        matched = distances.gather(1, owner[:, None]).median().clamp(min=1e-30)
        if learn:
            own = (-self.sharpnesses[:, None, None] * cost[:WITNESSES]).softmax(2).diagonal(0, 1, 2)
            shares = self.shares[:, None, None]
            likelihood = ((1 - shares) * own + shares / count).clamp(min=1e-9).log().sum(2)
            self.evidence.mul_(1 - 1 / MEMORY).add_(likelihood)
            self.typical.copy_(typical.lerp(matched, 0.25))
        return owner, typical.clamp(min=1e-30)

    def _estimate(self) -> tuple[Tensor, Tensor]:
        best, sharpest = self.evidence.max(1)
        row = (best >= best.max() - DOUBT).byte().argmax(0, keepdim=True)
        return self.shares[row], self.sharpnesses[sharpest[row]]
