"""Theorems 1 and 4 of Kwon et al.: the gradient penalty against the exact worst-case risk."""

from collections.abc import Callable

import numpy as np
import torch
from scipy.optimize import minimize_scalar
from torch import Tensor, nn

from wbm.losses import L1Loss
from wbm.objectives.gradient_penalty import GradientPenalty
from wbm.study.propositions.common import Measurements, exponent

ORDER = 4.0  # of the Wasserstein distance; the theorems need more than 1 + k


class Kinked(nn.Module):
    """``h(z) = 2 + z + |z|^(1 + k) / 4``: positive on (-1, 1), with a k-Hölder gradient."""

    def __init__(self, k: float) -> None:
        super().__init__()
        self.k = k

    def forward(self, z: Tensor) -> Tensor:
        return 2 + z + z.abs() ** (1 + self.k) / 4


def worst_case_risk(h: Callable[[Tensor], Tensor], z: Tensor, radius: float) -> float:
    """The largest mean of ``h`` within ``radius`` of the points ``z`` (n, 1), by the dual."""
    steps = torch.linspace(-2, 2, 8001, dtype=z.dtype)  # in radii
    gains, costs = ((h(z + radius * steps) - h(z)) / radius).numpy(), steps.numpy() ** ORDER

    def dual(price: float) -> float:
        return price + (gains - price * costs).max(1).mean()

    best = minimize_scalar(dual, bounds=(0, 10), method="bounded", options={"xatol": 1e-7})
    return h(z).mean().item() + radius * best.fun


def approximation(rng: np.random.Generator) -> Measurements:
    """The penalty's error by radius, on the sample and on one perturbed by ``radius^(1 + k)``."""
    radii = np.geomspace(1e-3, 0.05, 5)
    z = torch.from_numpy(rng.uniform(-0.8, 0.8, (16, 1)))
    z[:8] = 0  # on the kink: elsewhere h is smooth, and k would not show
    directions = torch.from_numpy(rng.uniform(-1, 1, z.shape))
    measured: Measurements = {"radius": radii}
    for k in (0.5, 1.0):
        h = Kinked(k)
        exact = np.array([worst_case_risk(h, z, radius) for radius in radii])
        for name, shifts in {"sample": 0 * radii, "perturbed": radii ** (1 + k)}.items():
            surrogates = [
                GradientPenalty(radius, "norm", ORDER, base=L1Loss())(
                    h, z + shift * directions, torch.zeros_like(z)
                ).item()
                for radius, shift in zip(radii.tolist(), shifts.tolist(), strict=True)
            ]
            measured[f"{name}_{k:g}"] = np.abs(surrogates - exact)
            measured[f"{name}_{k:g}_exponent"] = exponent(radii, surrogates - exact)
    return measured
