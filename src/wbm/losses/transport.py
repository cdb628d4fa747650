"""Optimal transport between two batches of equal size and uniform weights."""

from functools import partial

import numpy as np
import torch
from torch import Tensor

from wbm.replay import on_host


def assign(cost: Tensor) -> Tensor:
    """The permutation ``p`` that minimizes ``sum_i cost[i, p[i]]``.

    A cost that is not finite comes from data that is not finite. The answer is then the identity,
    so that the NaN reaches the loss. Fetching the matrix is the only wait for the device.
    """
    return on_host(_assign, cost)


def _assign(cost: Tensor) -> Tensor:
    from scipy.optimize import linear_sum_assignment  # slow to import, and most losses skip it

    matrix = cost.numpy()
    solvable = np.isfinite(matrix).all()
    partners = linear_sum_assignment(matrix)[1] if solvable else np.arange(len(matrix))
    return torch.from_numpy(partners)


def entropic_plan(cost: Tensor, entropy: float) -> Tensor:
    """The Sinkhorn plan, scaled so that its rows and columns sum to one.

    The regularization is ``entropy`` times the median cost, which a few spikes do not move.
    """
    return on_host(partial(_entropic_plan, entropy=entropy), cost)


def _entropic_plan(cost: Tensor, entropy: float) -> Tensor:
    import ot  # slow to import

    matrix = cost.numpy()
    plan = np.eye(len(matrix))
    if np.isfinite(matrix).all() and (typical := np.median(matrix)) > 0:
        ones = np.ones(len(matrix))
        # Subtracting the exact problem's potentials leaves the plan as it is, and puts a zero in
        # every row and column. The kernel then cannot underflow, however large a spike is.
        potentials = ot.emd(ones, ones, matrix, numItermax=2**31 - 1, log=True)[1]
        reduced = (matrix - potentials["u"][:, None] - potentials["v"]).clip(min=0)
        plan = ot.sinkhorn(ones, ones, reduced, entropy * typical, stopThr=1e-6, warn=False)
        plan = _round_to_marginals(plan)
    return torch.from_numpy(plan)


def _round_to_marginals(plan: np.ndarray) -> np.ndarray:
    """Make an iterate feasible. Near a permutation, Sinkhorn's error only falls as 1 / steps."""
    plan = plan / plan.sum(1, keepdims=True).clip(min=1)
    plan = plan / plan.sum(0, keepdims=True).clip(min=1)
    rows, columns = (1 - plan.sum(1)).clip(min=0), (1 - plan.sum(0)).clip(min=0)
    return plan + np.outer(rows, columns) / max(rows.sum(), np.finfo(float).tiny)
