"""Robust WBM: matching as inference. It is this project's method, not the paper's."""

from typing import NamedTuple

import torch
from torch import Tensor, nn

from wbm.errors import require
from wbm.losses.pointwise import REGRESSION, as_points
from wbm.losses.transport import assign

# The hypotheses among which the evidence decides.
SHARES = (0.0, 0.01, 0.03, 0.1, 0.2, 0.3, 0.45, 0.6, 0.75, 0.9)
SHARPNESSES = (0.0, *(2 ** (half / 2) for half in range(21)))
WITNESSES = 32  # targets per batch that add to the evidence, which bounds its cost
EVIDENCE_DECAY = 1 - 1 / 32  # per batch
SCALE_DECAY = 3 / 4  # faster, because the residuals shrink quickly in the first epochs
DOUBT = 1.0  # nats by which a larger share must explain the pairs better than a smaller one
TINY = 1e-30


class Diagnosis(NamedTuple):
    """What the loss makes of a batch. Each tensor has one entry per target."""

    owner: Tensor  # the sample that the target was given to
    distance: Tensor  # from that sample's prediction, in typical distances
    repaired: Tensor  # the owner is another sample
    outlying: Tensor  # the distance is past the cutoff


class RobustWBMLoss(nn.Module):
    """An L1 loss that first re-pairs the targets that were mixed up.

    Takes tensors of any shape ``(batch, ...)``, and returns the mean absolute difference between
    each target and the prediction it is matched to. So a spike pulls no harder than any entry.

    A target leaves its own sample only where the fit gained outweighs the prior odds against it.
    The odds come from the share of mis-paired targets, which the loss estimates in training mode
    from how often a target is nearest its own prediction. While that share is zero, nothing is
    re-paired. Use one instance for one training. ``docs/robust-wbm.md`` has the derivation.

    Args:
        cutoff: In typical distances. A target farther than this from a prediction is outlying, and
            says little about whose it is.
        anchored: False, for the ablation, matches freely, as WBM does.
        squared: True, for the ablation, charges WBM's squared error.

    Example:
        >>> loss = RobustWBMLoss()
        >>> loss(model(inputs), targets).backward()
        >>> loss.diagnose(model(inputs), targets).outlying
    """

    kinds = REGRESSION
    smallest_batch = 2

    shares: Tensor
    sharpnesses: Tensor
    evidence: Tensor  # the log-likelihood of the pairs seen, for each share and sharpness
    typical: Tensor  # the running median distance of a target from its prediction

    def __init__(self, cutoff: float = 3.0, anchored: bool = True, squared: bool = False) -> None:
        super().__init__()
        require(1 <= cutoff <= 1e6, f"the cutoff must be from 1 to 1e6, got {cutoff}")
        self.cutoff, self.anchored, self.squared = cutoff, anchored, squared
        self.register_buffer("shares", torch.tensor(SHARES))
        self.register_buffer("sharpnesses", torch.tensor(SHARPNESSES))
        self.register_buffer("evidence", torch.zeros(len(SHARES), len(SHARPNESSES)))
        self.register_buffer("typical", torch.zeros(()))

    def forward(self, prediction: Tensor, target: Tensor) -> Tensor:
        points, targets = as_points(prediction, target)
        owner, _ = self._match(points, targets, learn=self.training)
        residuals = points.index_select(0, owner) - targets
        # Discounting far targets more than L1 does would give up on rare ones that are right.
        errors = residuals.square() if self.squared else residuals.abs()
        return errors.mean(dtype=torch.promote_types(errors.dtype, torch.float32))

    @torch.no_grad()
    def diagnose(self, prediction: Tensor, target: Tensor) -> Diagnosis:
        """Which targets of this batch the loss would re-pair or finds outlying. Keeps its state."""
        points, targets = as_points(prediction, target)
        owner, typical = self._match(points, targets, learn=False)
        distance = (points[owner] - targets).abs().mean(1) / typical
        repaired = owner != torch.arange(len(owner), device=owner.device)
        return Diagnosis(owner, distance, repaired, distance > self.cutoff)

    @property
    def mispaired_share(self) -> float:
        """The estimated share of targets that say nothing about their own sample."""
        return round(self._estimate()[0].item(), 6)

    @torch.no_grad()
    def _match(self, points: Tensor, targets: Tensor, learn: bool) -> tuple[Tensor, Tensor]:
        """The sample that each target goes to, and the typical distance."""
        if self.typical.device != points.device:
            self.to(points.device)  # torch's own losses need no moving, so nobody expects to
        count, entries = points.shape
        wide = torch.promote_types(targets.dtype, torch.float32)
        distances = torch.cdist(targets.to(wide), points.to(wide), p=1) / entries
        typical = torch.where(self.typical > TINY, self.typical, _typical(distances.diagonal()))
        # A Student-t kernel: quadratic among plausible owners, and almost flat for a spike.
        cost = (distances / (self.cutoff * typical)).clamp(max=1e18).square().log1p() / 2
        if self.anchored:
            share, sharpness = self._estimate()
            price = sharpness * cost
            price.diagonal().sub_(_anchor(share, count))
        else:
            price = cost
        owner = assign(price)
        if learn:
            # Half of a small batch can be spikes, and its median is then one of them.
            seen = _typical(distances.gather(1, owner[:, None])).minimum(2 * typical)
            self._learn(cost, typical.lerp(seen, 1 - SCALE_DECAY))
        return owner, typical

    def _learn(self, cost: Tensor, typical: Tensor) -> None:
        """Add a batch to the evidence, unless it holds a NaN, which would stay there for good."""
        # own[s, j]: the chance, by distance alone at sharpness s, that target j is sample j's.
        own = (-self.sharpnesses[:, None, None] * cost[:WITNESSES]).softmax(2).diagonal(0, 1, 2)
        shares = self.shares[:, None, None]
        likelihood = ((1 - shares) * own + shares / len(cost)).clamp(min=1e-9).log().sum(2)
        finite = cost.sum().isfinite()
        self.evidence.copy_(
            (EVIDENCE_DECAY * self.evidence + likelihood).where(finite, self.evidence)
        )
        self.typical.copy_(typical.where(finite, self.typical))

    def _estimate(self) -> tuple[Tensor, Tensor]:
        """The smallest share that the evidence allows, and the sharpness that suits it best."""
        best, sharpest = self.evidence.max(1)
        row = (best >= best.max() - DOUBT).byte().argmax(0, keepdim=True)
        return self.shares[row], self.sharpnesses[sharpest[row]]


def _anchor(share: Tensor, count: int) -> Tensor:
    """The price, in nats, of leaving one's own sample.

    The logarithm is the prior odds. The factor relaxes them where most targets are mis-paired: a
    model trained on those stays too weak to outweigh the full odds, and so never gets better.
    """
    odds = 1 + (1 - share) * count / share
    return ((1 - share) * odds.log()).clamp(max=1e6)


def _typical(distances: Tensor) -> Tensor:
    """The median distance, among those that are not zero."""
    return (
        distances.masked_fill(distances == 0, torch.nan).nanmedian().nan_to_num(0).clamp(min=TINY)
    )
