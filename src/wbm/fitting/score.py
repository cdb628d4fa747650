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
from wbm.losses.evidence import pairing

BLOCK = 32
SHARES = np.linspace(0, 0.8, 33)


class Evidence(NamedTuple):
    own: Tensor  # per target
    chance: Tensor  # per target
    likelihood: np.ndarray  # of the pairs, as robust WBM reckons it, for each of the `SHARES`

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
        typical = max(own.median().item(), 1e-6)
        chance = own.clone()
        likelihood = np.zeros((len(SHARES), len(pairing.SHARPNESSES)))
        for rows in self.tables:
            if rows.shape[1] > 1:
                distances = torch.cdist(self.targets[rows], points[rows], p=1) / points.shape[1]
                chance[rows] = distances.mean(2)
                costs = pairing.cost(distances.numpy(), pairing.CUTOFF * typical)
                places = np.arange(rows.shape[1])
                likelihood += sum(pairing.log_likelihood(block, places, SHARES) for block in costs)
        return Evidence(own, chance, likelihood)


def mispaired_share(likelihoods: Iterable[np.ndarray]) -> float:
    """The smallest share that fits, by the model that explains the pairs best."""
    return float(SHARES[pairing.plausible(max(likelihoods, key=np.max))[0]])
