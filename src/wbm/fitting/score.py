"""The error of a model, estimated from held-out targets that may be spiked or mis-paired.

Let ``own`` be a target's absolute error against its own prediction, and ``chance`` its mean error
against all the predictions of its block. If a share ``q`` of the targets was dealt anew within the
blocks, then in expectation ``own = (1 - q) error + q chance``, while ``chance`` is unchanged. So::

    error = (own - q chance) / (1 - q)

``own`` alone would reward predictions that shrink towards the median, and the cost of the best
matching would reward inflated ones. A spike adds alike to every model's error: it moves the
difference between two models by no more than the difference between their predictions.
"""

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from wbm.files.splitting import blocks

BLOCK = 32
SHARES = torch.linspace(0, 0.8, 33)
# A target at distance d from a prediction has weight (1 + (d / width)^2)^-power, with the width
# in typical distances. The family runs from tails heavier than Cauchy's to nearly Gaussian ones.
KERNELS = {0.25: (0.5, 1.0), 1.0: (0.5, 1.0, 2.0, 8.0), 4.0: (2.0, 4.0, 8.0, 16.0, 64.0)}
MIN_GAIN = 2.0  # nats by which a larger share must explain the pairs better than a smaller one


class Evidence(NamedTuple):
    own: Tensor  # per target
    chance: Tensor  # per target
    likelihood: Tensor  # per share: the log-likelihood of the pairs, over that of random pairs

    def errors(self, share: float) -> Tensor:
        return (self.own - share * self.chance) / (1 - share)


class HeldOut:
    """Targets dealt at random into blocks, within their groups if they have any."""

    def __init__(self, targets: np.ndarray, groups: np.ndarray | None, exchangeable: bool) -> None:
        self.targets = torch.from_numpy(targets).double().flatten(1)
        order = np.random.default_rng(0).permutation(len(targets))
        groups = np.zeros(len(targets)) if groups is None else groups
        block = blocks(groups[order], BLOCK if exchangeable else 1)
        by_block = block.argsort(kind="stable")
        members, sizes = order[by_block], np.bincount(block)[block[by_block]]
        # One (blocks, size) table of rows for each size that occurs.
        self.tables = [
            torch.from_numpy(members[sizes == size].reshape(-1, size)) for size in np.unique(sizes)
        ]

    def weigh(self, prediction: Tensor) -> Evidence:
        points = prediction.double().flatten(1)
        own = (points - self.targets).abs().mean(1)
        typical = own.median().clamp(min=1e-6)
        chance = own.clone()
        likelihood = torch.zeros(sum(map(len, KERNELS.values())), len(SHARES))
        for rows in self.tables:
            if rows.shape[1] > 1:
                distances = torch.cdist(self.targets[rows], points[rows], p=1) / points.shape[1]
                chance[rows] = distances.mean(2)
                likelihood += _log_likelihood((distances / typical).float())
        return Evidence(own, chance, likelihood.amax(0))


def mispaired_share(likelihoods: Iterable[Tensor]) -> float:
    """The smallest share that fits, by the model that explains the pairs best."""
    best = max(likelihoods, key=lambda likelihood: likelihood.max().item())
    return SHARES[(best >= best.max() - MIN_GAIN).byte().argmax()].item()


def _log_likelihood(distances: Tensor) -> Tensor:
    """``(blocks, targets, predictions) -> (kernels, shares)``."""
    odds = []
    for width, powers in KERNELS.items():
        cost = (distances / width).square().log1p()
        for power in powers:
            own = (-power * cost).softmax(2).diagonal(0, 1, 2)
            odds.append(own.flatten() * distances.shape[2])
    shares = SHARES[:, None]
    return ((1 - shares) * torch.stack(odds)[:, None] + shares).clamp(min=1e-12).log().sum(2)
