"""What minimizing WBM recovers: Proposition 4.1, Appendix C, and the slope of a noisy line."""

import numpy as np
import torch
from torch import nn

from wbm.data.base import Split
from wbm.losses import HuberLoss, L1Loss, MSELoss, RobustWBMLoss, WBMLoss
from wbm.objectives.base import Supervised
from wbm.seeding import seeded
from wbm.study.propositions.common import Measurements, match_by_rank, mse, wbm
from wbm.training import Recipe, Trainer


def recovery(rng: np.random.Generator) -> Measurements:
    """Proposition 4.1: fit a band-limited function to samples that are shuffled in each batch.

    The error is a share of the function's variance. The fit alternates matching and least
    squares, neither of which can raise the loss. So it finds a local minimum, as training does.
    """
    x = np.linspace(0, 8, 256)
    basis = np.sinc(x[:, None] - np.arange(9)) ** 2  # integrable and band-limited
    truth, start = (basis @ rng.normal(size=(9, 2))).T
    projection = basis @ np.linalg.pinv(basis)
    sizes = [4, 8, 16, 32]
    measured: Measurements = {"batch_size": sizes, "truth": truth[::4]}
    for name, order in {"neighbours": np.arange(len(x)), "random": rng.permutation(len(x))}.items():
        fits = {}
        for size in sizes:
            batches, fit = order.reshape(-1, size), start
            shuffled, matched = rng.permuted(truth[batches], axis=1), np.empty_like(truth)
            for _ in range(100):
                matched[batches] = match_by_rank(fit[batches], shuffled)
                fit = projection @ matched
            fits[size] = fit
        measured[name] = [mse(fit, truth) / truth.var() for fit in fits.values()]
        measured[f"{name}_fit"] = fits[16][::4]
    return measured


def gaussian_limit(rng: np.random.Generator) -> Measurements:
    """Appendix C: WBM over MSE for the model ``theta x``, on optimally coupled Gaussians.

    A positive definite map is the optimal transport from a Gaussian to its image.
    """
    x = rng.normal(size=(256, 2)) @ rng.normal(size=(2, 2)) + rng.normal(size=2)
    factor = rng.normal(size=(2, 2))
    y = (x - x.mean(0)) @ (factor @ factor.T + np.eye(2) / 2) + rng.normal(size=2)
    thetas = np.array([-2, -1, -0.5, -0.1, 0.1, 0.5, 1, 2])
    return {"theta": thetas, "ratio": [wbm(t * x, y) / mse(t * x, y) for t in thetas]}


def slopes(rng: np.random.Generator, samples: int = 8192) -> Measurements:
    """The slope that each loss fits to ``y = x + N(0, 1)`` at batch 32. The truth is 1."""
    x, noise = torch.from_numpy(rng.normal(size=(2, samples, 1))).float()
    seed = int(rng.integers(2**31))
    losses = {
        "mse": MSELoss(),
        "l1": L1Loss(),
        "huber": HuberLoss(),
        "wbm": WBMLoss(),
        "robust_wbm": RobustWBMLoss(),
    }
    recipe, fitted = Recipe(2, 32, learning_rate=0.05, schedule="cosine"), {}
    for name, loss in losses.items():
        with seeded(seed, "weights"):
            line = nn.Linear(1, 1)
        Trainer(line, Supervised(loss), Split(x, x + noise), recipe, seed).fit()
        fitted[name] = line.weight.item()
    return fitted
