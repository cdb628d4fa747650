"""Robust WBM: matching as inference. It is this project's method, not the paper's."""

from typing import Any, NamedTuple

import torch
from torch import Tensor, nn

from wbm.errors import require
from wbm.losses.pointwise import REGRESSION, as_points
from wbm.losses.transport import assign
from wbm.replay import replayable

# The hypotheses among which the evidence decides.
SHARES = (0.0, 0.01, 0.03, 0.1, 0.2, 0.3, 0.45, 0.6, 0.75, 0.9)
SHARPNESSES = (0.0, *(2 ** (half / 2) for half in range(21)))
SAMPLED = 32  # targets per batch that add to the evidence, which bounds its cost
EVIDENCE_DECAY = 1 - 1 / 32  # per batch
SCALE_DECAY = 3 / 4  # faster, because the residuals shrink quickly in the first epochs
MARGIN = 1.0  # nats by which a larger share must explain the pairs better than a smaller one
SIGNIFICANT = 2.5  # standard deviations
MANY_ENTRIES = 256  # a target this large identifies its sample, as a row of a table cannot
TINY = 1e-30


class Diagnosis(NamedTuple):
    """What the loss makes of a batch. Each tensor has one entry per target."""

    owner: Tensor  # the sample that the target was given to
    distance: Tensor  # from that sample's prediction, in typical distances
    repaired: Tensor  # the owner is another sample
    outlying: Tensor  # the distance is past the cutoff


@replayable
class RobustWBMLoss(nn.Module):
    """An L1 loss that first re-pairs the targets that were mixed up.

    Takes tensors of any shape ``(batch, ...)``, and returns the mean absolute difference between
    each target and the prediction it is matched to. So a spike pulls no harder than any entry.

    A target leaves its own sample only where the fit gained outweighs the prior odds against it.
    The odds come from the share of mis-paired targets, which the loss estimates in training mode
    from how often a target is nearest its own prediction. Junk is not nearest its own either, so
    the share counts only while the residuals of a batch cancel, as those of exchanged targets do.
    While it is zero, nothing is re-paired. Use one instance for one training.
    ``docs/robust-wbm.md`` has the derivation.

    Args:
        cutoff: In typical distances. A target farther than this from a prediction is outlying, and
            says little about whose it is.
        anchored: False, for the ablation, matches freely, as WBM does.
        squared: True, for the ablation, charges WBM's squared error.

    Example:
        >>> prediction = torch.linspace(0, 1, 32).requires_grad_()
        >>> target = prediction.detach() + 0.01 * torch.arange(32).cos()
        >>> target[5] = 100.0
        >>> loss = RobustWBMLoss()
        >>> loss(prediction, target).backward()
        >>> loss.diagnose(prediction, target).outlying.nonzero()
        tensor([[5]])
    """

    kinds = REGRESSION
    smallest_batch = 2

    shares: Tensor
    sharpnesses: Tensor
    evidence: Tensor  # the log-likelihood of the pairs seen, for each share and sharpness
    typical: Tensor  # the running median distance of a target from its prediction
    cancellation: Tensor  # the running sum of `_cancellation`, and its variance by chance
    exchanged: Tensor  # whether that sum allows that targets changed places within their batches

    def __init__(self, cutoff: float = 3.0, anchored: bool = True, squared: bool = False) -> None:
        super().__init__()
        require(1 <= cutoff <= 1e6, f"the cutoff must be from 1 to 1e6, got {cutoff}")
        self.cutoff, self.anchored, self.squared = cutoff, anchored, squared
        self.register_buffer("shares", torch.tensor(SHARES))
        self.register_buffer("sharpnesses", torch.tensor(SHARPNESSES))
        self.register_buffer("evidence", torch.zeros(len(SHARES), len(SHARPNESSES)))
        self.register_buffer("typical", torch.zeros(()))
        self.register_buffer("cancellation", torch.zeros(2))
        self.register_buffer("exchanged", torch.tensor(False))
        self.register_load_state_dict_pre_hook(_migrate)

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
        points, targets = points.to(wide), targets.to(wide)
        distances = torch.cdist(targets, points, p=1) / entries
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
            residuals = (targets - points) / (self.cutoff * typical)
            self._learn(cost, typical.lerp(seen, 1 - SCALE_DECAY), residuals)
        return owner, typical

    def _learn(self, cost: Tensor, typical: Tensor, residuals: Tensor) -> None:
        """Add a batch to the evidence, unless it holds a NaN, which would stay there for good."""
        # own[s, j]: the chance, by distance alone at sharpness s, that target j is sample j's.
        own = (-self.sharpnesses[:, None, None] * cost[:SAMPLED]).softmax(2).diagonal(0, 1, 2)
        shares = self.shares[:, None, None]
        likelihood = ((1 - shares) * own + shares / len(cost)).clamp(min=1e-9).log().sum(2)
        finite = cost.sum().isfinite()
        found, variance = _cancellation(residuals.clamp(-1, 1))
        found = found + EVIDENCE_DECAY * self.cancellation[0]
        variance = variance + EVIDENCE_DECAY**2 * self.cancellation[1]
        # Small targets need proof. For large ones it is enough that nothing speaks against it.
        needed = -SIGNIFICANT if residuals.shape[1] >= MANY_ENTRIES else SIGNIFICANT
        for state, value in (
            (self.evidence, EVIDENCE_DECAY * self.evidence + likelihood),
            (self.typical, typical),
            (self.cancellation, torch.stack([found, variance])),
            (self.exchanged, found > needed * variance.sqrt()),
        ):
            state.copy_(value.where(finite, state))

    def _estimate(self) -> tuple[Tensor, Tensor]:
        """The smallest share that the evidence allows, and the sharpness that suits it best."""
        best, sharpest = self.evidence.max(1)
        row = (best >= best.max() - MARGIN).byte().argmax(0, keepdim=True) * self.exchanged
        return self.shares[row], self.sharpnesses[sharpest[row]]


def _anchor(share: Tensor, count: int) -> Tensor:
    """The price, in nats, of leaving one's own sample.

    The logarithm is the prior odds. The factor relaxes them where most targets are mis-paired: a
    model trained on those stays too weak to outweigh the full odds, and so never gets better.
    """
    odds = 1 + (1 - share) * count / share
    return ((1 - share) * odds.log()).clamp(max=1e6)


def _cancellation(residuals: Tensor) -> tuple[Tensor, Tensor]:
    """``1 - |sum r|^2 / sum |r|^2``, and its variance if the residuals are independent.

    Exchanging targets leaves a batch's sum alone, which makes this positive. Independent errors
    make it zero on average, and one-sided junk negative.
    """
    products = residuals @ residuals.T
    products = (products / products.trace().clamp(min=TINY)).fill_diagonal_(0)
    return -products.sum(), 2 * products.square().sum()


def _migrate(loss: RobustWBMLoss, state: dict[str, Tensor], prefix: str, *_: Any) -> None:
    """Format 1 has no record of cancellation, so it starts anew."""
    for name in ("cancellation", "exchanged"):
        state.setdefault(prefix + name, torch.zeros_like(loss.get_buffer(name)))


def _typical(distances: Tensor) -> Tensor:
    """The median distance, among those that are not zero."""
    # `nanmedian` would wait for a GPU.
    counted = distances > 0
    ordered = distances.where(counted, torch.nan).flatten().sort().values
    middle = (counted.sum() - 1).clamp(min=0) // 2
    return ordered.gather(0, middle[None])[0].nan_to_num(0).clamp(min=TINY)
