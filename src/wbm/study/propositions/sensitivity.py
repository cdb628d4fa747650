"""How noise moves a loss and its minimum: Proposition 5.1, its corollaries, and Figure 10."""

import numpy as np
from scipy.optimize import minimize_scalar

from wbm.study.propositions.common import Measurements, exponent, match_by_rank, mse, wbm


def first_order(rng: np.random.Generator) -> Measurements:
    """Proposition 5.1: the gradient of WBM / 2 by the targets, against finite differences.

    With ``r`` the matched residuals, the paper has ``(r - r^3) / n`` and the envelope theorem
    ``r / n``. The errors are relative, in the 2-norm, for models that are off by ``spread``.
    """
    y, deviation = rng.normal(size=(2, 16))
    y = (y - y.mean()) / y.std()
    spreads, step = [0.03, 0.1, 0.25, 0.5, 1.0], 1e-6
    rows = []
    for spread in spreads:
        f = y + spread * deviation
        measured = [(wbm(f, y + e) - wbm(f, y - e)) / (4 * step) for e in step * np.eye(len(y))]
        r, size = y - match_by_rank(y, f), np.linalg.norm(measured)
        errors = [np.linalg.norm(g / len(y) - measured) / size for g in (r - r**3, r)]
        rows.append([*errors, size / np.linalg.norm((y - f) / len(y))])
    paper, envelope, over_mse = np.transpose(rows)
    return {"spread": spreads, "paper": paper, "envelope": envelope, "over_mse": over_mse}


def wdrl_value(x: np.ndarray, y: np.ndarray, delta: float, model: np.ufunc = np.sin) -> float:
    """The WDRL loss under L1, by its dual. The input's shift is searched on a grid."""
    shifts = np.linspace(-2, 2, 2001)
    errors = np.abs(y[:, None] - model(x[:, None] + shifts))

    def dual(price: float) -> float:
        by_target = 1 / (4 * price)  # the maximum over t of t - price t^2
        return price * delta + by_target + (errors - price * shifts**2).max(1).mean()

    return minimize_scalar(dual, bounds=(0.3, 100), method="bounded").fun


def wdrl_bound(rng: np.random.Generator) -> Measurements:
    """Proposition 5.1: the change of the WDRL loss, as a share of ``sigma mean |e|``."""
    x, deviation, noise = rng.normal(size=(3, 16))
    y, sigmas = np.sin(x) + deviation / 2, np.array([0.01, 0.1, 0.5, 0.99])
    changes = [wdrl_value(x, y + s * noise, 0.01) - wdrl_value(x, y, 0.01) for s in sigmas]
    return {"largest_share": np.max(np.abs(changes) / (sigmas * np.abs(noise).mean()))}


def stationary_bias(rng: np.random.Generator, steps: int = 1500) -> Measurements:
    """Corollary 5.2: the long-run mean of SGD, fitting ``exp(theta) x`` to ``x + e / 2``.

    The noise-free optimum is 0, and the loss is strongly convex around it. There MSE has second
    derivative 2 and third derivative 6, and its gradient has variance ``4 sigma^2 / batch``.
    """
    rates, sigma, batch, chains = np.array([0.01, 0.02, 0.04]), 0.5, 8, 32
    thetas = {name: np.zeros((len(rates), 2, chains, 1)) for name in ("mse", "wbm")}
    means = {name: np.zeros(len(rates)) for name in thetas}
    burn_in = steps // 5
    for step in range(steps):
        x = rng.uniform(-(3**0.5), 3**0.5, (chains, batch))
        noise = sigma * rng.normal(size=x.shape)
        y = np.stack([x + noise, x - noise])  # opposite noise cancels most of the sampling error
        for name, target in {"mse": y, "wbm": match_by_rank(x[None], y)}.items():
            f = np.exp(thetas[name]) * x
            gradient = 2 * ((f - target) * f).mean(-1, keepdims=True)
            thetas[name] -= rates[:, None, None, None] * gradient
            if step >= burn_in:
                means[name] += thetas[name].mean((1, 2, 3)) / (steps - burn_in)
    second, third, variance = 2, 6, 4 * sigma**2 / batch
    formula = rates * third / second * variance / (2 * second)
    return {"rate": rates, "formula": formula, **means} | {
        f"{name}_exponent": exponent(rates, mean) for name, mean in means.items()
    }


def displacement(rng: np.random.Generator) -> Measurements:
    """Corollary E.1: how far noise moves the best slope, as a root mean square over 64 draws."""
    x, sigmas = rng.normal(size=32), np.geomspace(1e-3, 0.9, 7)
    y = x + sigmas[:, None, None] * rng.normal(size=(64, len(x)))
    measured: Measurements = {"sigma": sigmas}
    for name, target in {"mse": y, "wbm": match_by_rank(x[None, None], y)}.items():
        measured[name] = np.sqrt(np.mean((target @ x / (x @ x) - 1) ** 2, axis=1))
        measured[f"{name}_exponent"] = exponent(sigmas, measured[name])
    return measured


def polynomial(rng: np.random.Generator) -> Measurements:
    """Figure 10: the loss between ``(x - 2)(x - 4)(x - 5)`` on [1.5, 5.5] and its noisy copy."""
    x, sigmas = np.linspace(1.5, 5.5, 100), np.linspace(0, 1, 6)
    clean, noise = (x - 2) * (x - 4) * (x - 5), rng.normal(size=len(x))
    curves = {
        loss.__name__: [loss(clean, clean + s * noise) for s in sigmas] for loss in (mse, wbm)
    }
    return {"sigma": sigmas, **curves}
