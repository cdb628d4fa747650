"""Which targets are wrong? A mixture of good errors and junk, fitted to held-out predictions.

A good error has Student's distribution, with its own width and tail on each side, and a scale that
depends on the prediction and the inputs. Junk ignores that scale: it is another sample's target, or
lies a good part of the targets' spread away. Expectation-maximization fits both, on the linear or
the logarithmic scale, whichever explains the targets better.

The loss has a model of the noise too. That one must be quick, and may only err by doubting too
much of a long tail. This one runs once, and a long tail is what it must not accuse.
"""

from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
from scipy.linalg import cho_factor, cho_solve
from scipy.special import betaln

from wbm.files.splitting import thinned
from wbm.fitting.spread import LEAST_SCALE, LEVELS, Curve, Spread, Warp

MOST_FITTED, MOST_TRIED = 20_000, 2500  # samples; the second for choosing the warp
ROUNDS, TRIAL_ROUNDS = 45, 12
FREEDOMS = np.array([2.7, 3.3, 4, 6, 10, 30])
MOST_COVARIATES = 12
# Knots and ridge penalties of the curves: for the prediction, and for another covariate.
KNOTS, PENALTIES = (12, 5), (2.0, 15.0)
NEAREST_JUNK = 0.7  # in the targets' spread
LEAST_JUNK = 0.002  # a share that is always thought possible
NEAR = 3.0  # typical errors within which no target is doubted
COMMON_ZEROS = 0.02
SHARES = (0.02, 0.15)  # of spikes and of strangers, from which two fits start
EVIDENCE = 3.0  # nats by which the second must be better
TINY = 1e-300


class Verdict(NamedTuple):
    """For each sample."""

    probability: np.ndarray  # that its target is wrong
    distance: np.ndarray  # of its target from its prediction, in typical errors of like samples


def fit_errors(
    prediction: np.ndarray,
    targets: np.ndarray,
    covariates: np.ndarray,
    narrowing: float = 1.0,
    warp: Warp | None = None,
) -> tuple[Spread, Verdict]:
    """For one target, with ``covariates`` of shape ``(samples, any)``.

    ``narrowing`` is the error of the model that will predict, over that of these predictions.
    """
    step, blurred = _unrounded(targets)
    zero = (targets == 0) & (np.sum(targets == 0) >= max(5, COMMON_ZEROS * len(targets)))
    usual = np.median(targets[~zero]) if not zero.all() else 1.0
    small_counts = zero.mean() < 0.6 and abs(usual) <= 3 * step  # zero is just one of them
    blurred[zero & (not small_counts)] = 0
    judged = (~zero | small_counts) & ~np.isclose(
        prediction, blurred, rtol=1e-9, atol=0
    )  # an exact hit is right

    def fitted(centres: np.ndarray, chosen: np.ndarray, exchangeable: bool = True) -> _Mixture:
        # With hardly any such rows the model is exact, and the few exceptions stand out.
        rows = thinned(np.flatnonzero(chosen | (chosen.sum() < 10)), MOST_FITTED)
        return _best_mixture(centres[rows], blurred[rows], covariates[rows], exchangeable, warp)

    centres, mixture = prediction, None
    if zero.any() and not zero.all() and not small_counts:
        # If amounts occur where none is predicted, more often than junk does elsewhere, then
        # whether there is an amount is chance, and only its size can be wrong.
        none = np.abs(prediction) < np.abs(usual) / 4
        surprises, elsewhere = none & (targets / usual > 1 / 4), judged & ~none
        mixture = fitted(prediction, elsewhere) if elsewhere.sum() >= 50 else None
        share = mixture.shares.sum() if mixture else 0
        if surprises.sum() > 1.3 * share * none.sum():
            centres = np.where(none, np.median(targets[none & ~zero]), prediction)
            mixture = fitted(centres, judged, surprises.sum() < 0.1 * judged.sum())
        elif 2 * (zero & none).sum() < none.sum():
            mixture = None  # those rows are small amounts, whose scale must be learned too
    mixture = mixture or fitted(centres, judged)
    warp = mixture.warp

    spread = mixture.spread()
    values = warp.apply(targets)
    errors, scale = values - warp.apply(centres), spread.scale(centres, covariates)
    junk = np.where(judged & ~zero, mixture.junk_probability(errors, values, scale), 0)
    distance = np.abs(errors) / scale / max(mixture.typical, 1e-3)
    if (stray := zero & (distance > NEAR) & (centres == prediction)).any():
        # A common zero is wrong only as far as other samples' targets account for it.
        far = np.abs(warp.apply(np.zeros(1)) - warp.apply(centres)) > NEAR * mixture.typical * scale
        strangers = mixture.shares[1] * np.sum(far & judged & (centres == prediction))
        junk[stray] = min(1, strangers * zero.sum() / max((~zero).sum(), 1) / stray.sum())

    some = thinned(np.arange(len(targets)), 5 * MOST_FITTED)
    relative = (values - warp.apply(prediction))[some] / spread.scale(
        prediction[some], covariates[some]
    )
    quantiles = narrowing * _quantiles(relative, 1 - junk[some], LEVELS)
    lowest = 0.0 if targets.min() >= 0 else None
    spread = spread.model_copy(update={"quantiles": quantiles.tolist(), "lowest": lowest})
    # Junk that happens to lie near the truth does no harm, and cannot be told.
    return spread, Verdict(
        junk * (distance / NEAR).clip(max=1) ** 4 * (distance > NEAR / 2), distance
    )


def _unrounded(targets: np.ndarray) -> tuple[float, np.ndarray]:
    """Counts and grades have no density as they are. Their step, and each blurred within it."""
    values, counts = np.unique(targets, return_counts=True)
    common = values[counts >= max(3, 0.002 * len(targets))]
    rounded = np.isin(targets, common)
    if len(common) < 2 or np.count_nonzero(targets[rounded]) < 0.3 * np.count_nonzero(targets):
        return 0.0, targets.copy()
    step = float(np.median(np.diff(common)))
    return step, targets + rounded * step * np.random.default_rng(0).uniform(
        -0.5, 0.5, len(targets)
    )


def _best_mixture(
    prediction: np.ndarray,
    targets: np.ndarray,
    covariates: np.ndarray,
    exchangeable: bool,
    warp: Warp | None,
) -> "_Mixture":
    def fitted(warp: Warp, share: float, trial: bool = False) -> _Mixture:
        rows = thinned(np.arange(len(targets)), MOST_TRIED) if trial else slice(None)
        columns = covariates[rows, :0] if trial else covariates
        mixture = _Mixture(warp, prediction[rows], targets[rows], columns, exchangeable, share)
        for done in range(rounds := TRIAL_ROUNDS if trial else ROUNDS):
            # Long tails would take the junk for themselves before its share has grown.
            mixture.improve(short_tails=share == SHARES[1] and done < rounds // 3)
        return mixture

    def likelihood(warp: Warp) -> float:
        # From little junk alone, a trial is too short, and a logarithm wins by hiding the spikes.
        return max(fitted(warp, share, trial=True).likelihood for share in SHARES)

    warp = warp or max(_warps(targets), key=likelihood)
    little, much = (fitted(warp, share) for share in SHARES)
    return much if much.likelihood > little.likelihood + EVIDENCE else little


def _warps(targets: np.ndarray) -> list[Warp]:
    positive = targets[targets > 0]
    if len(positive) < 0.7 * len(targets):
        return [Warp.of(targets, None)]
    low, quartile = np.quantile(positive, [0.01, 0.25]).tolist()
    lowest = low / 20 if len(positive) == len(targets) else low
    return [Warp.of(targets, knee) for knee in (None, quartile, lowest)]


def _quantiles(values: np.ndarray, weights: np.ndarray, levels: np.ndarray | float) -> np.ndarray:
    weights = np.where(weights > 1e-3, weights, 0) if weights.max() > 1e-3 else 1 + weights
    return np.quantile(values, levels, weights=weights, method="inverted_cdf")


def _student(sizes: np.ndarray, freedom: np.ndarray) -> np.ndarray:
    """The logarithm of the density."""
    constant = betaln(0.5, freedom / 2) + np.log(freedom) / 2
    return -(freedom + 1) / 2 * np.log1p(sizes**2 / freedom) - constant


class _Mixture:
    def __init__(
        self,
        warp: Warp,
        prediction: np.ndarray,
        targets: np.ndarray,
        covariates: np.ndarray,
        exchangeable: bool,
        share: float,
    ) -> None:
        self.warp, self.values = warp, warp.apply(targets)
        centres = warp.apply(prediction)
        self.errors = self.values - centres
        self.side = (self.errors > 0).astype(int)
        self.log_slope = warp.log_slope(targets).sum()
        low = np.quantile(np.abs(self.errors), 0.3)  # good even if most targets are not
        self.curves, self.basis, self.penalties = _basis(prediction, covariates, self.errors)
        self.coefficients = np.zeros(self.basis.shape[1])
        self.coefficients[0] = np.log(2.4 * low + LEAST_SCALE)
        self.solver = cho_factor(self.basis.T @ self.basis + np.diag(self.penalties))
        self.widths, self.freedoms = np.ones(2), np.full(2, 4.0)  # below and above

        self.spike = np.clip(10 * low, 0.3, 0.6)  # always wide beside the good errors
        self.offsets = max(NEAREST_JUNK, 12 * low) * 1.7 ** np.arange(12)
        # A model that has learned little cannot tell another sample's target from a good one.
        strangers = np.abs(self.values - np.random.default_rng(0).permutation(centres))
        self.exchangeable = exchangeable and low < 0.42 * np.quantile(strangers, 0.3)
        self.edges = np.unique(np.quantile(self.values, np.linspace(0.005, 0.995, 13)))
        self.heights = np.histogram(self.values, self.edges)[0] / np.diff(self.edges) / len(targets)
        self.kinds = self._kinds(self.errors, self.values)
        self.shares = np.array([share, share, *[0.001] * 2 * len(self.offsets)])
        self.likelihood = -np.inf

    def _kinds(self, errors: np.ndarray, values: np.ndarray) -> np.ndarray:
        """The densities of junk: spikes, strangers, and offsets of each sign and size."""
        spikes = np.exp(_student(errors / self.spike, np.ones(1))) / self.spike
        heights = np.pad(self.heights, 1) * self.exchangeable
        strangers = heights[self.edges.searchsorted(values).clip(min=values >= self.edges[0])]
        sizes = np.abs(errors)[:, None] + 1e-12
        bumps = np.exp(-((np.log(sizes / self.offsets) / 0.3) ** 2).clip(max=400) / 2)
        bumps /= 0.3 * np.sqrt(2 * np.pi) * sizes
        above = errors[:, None] > 0
        return np.column_stack([spikes, strangers, bumps * above, bumps * ~above])

    def _good(self, errors: np.ndarray, scale: np.ndarray) -> np.ndarray:
        side = (errors > 0).astype(int)
        width = scale * self.widths[side]
        density = np.exp(_student(errors / width, self.freedoms[side])) / width
        return (1 - self.shares.sum()) * density

    def junk_probability(
        self, errors: np.ndarray, values: np.ndarray, scale: np.ndarray
    ) -> np.ndarray:
        parts = (slice(start, start + MOST_FITTED) for start in range(0, len(errors), MOST_FITTED))
        junk = np.concatenate([self._kinds(errors[p], values[p]) @ self.shares for p in parts])
        return junk / (junk + self._good(errors, scale) + TINY)

    def improve(self, short_tails: bool) -> None:
        scale = self._scale()
        good = self._good(self.errors, scale)
        total = good + self.kinds @ self.shares + TINY
        self.likelihood = np.log(total).sum() + self.log_slope
        self.weights = weights = good / total

        # A kind of junk must explain more than a sample or two, or it fades away.
        counts = (self.shares * ((1 / total) @ self.kinds) - 1).clip(min=0)
        self.shares = counts / len(total)
        self.shares[0] = max(self.shares[0], LEAST_JUNK)
        self.shares *= min(1, 0.85 / self.shares.sum())

        sizes = self.errors / (scale * self.widths[self.side])
        for side in (0, 1):
            own = self.side == side
            fits = _student(sizes[own], FREEDOMS[:, None]) @ weights[own]
            self.freedoms[side] = FREEDOMS[-1 if short_tails else fits.argmax()]
        # One step of Fisher scoring on the logarithm of the scale.
        freedom = self.freedoms[self.side]
        score = weights * ((freedom + 1) * sizes**2 / (freedom + sizes**2) - 1)
        information = np.mean(2 * freedom / (freedom + 3))
        gradient = self.basis.T @ score - self.penalties * self.coefficients
        self.coefficients += cho_solve(self.solver, gradient) / max(information, 1.1)
        lean = (score @ (2 * self.side - 1)) / (information * len(score))
        self.widths = (self.widths * np.exp([-lean, lean])).clip(0.5, 2)

    @cached_property
    def typical(self) -> float:
        """The median size of a good error, in local scales, once the fit is done."""
        return _quantiles(np.abs(self.errors) / self._scale(), self.weights, 0.5).item()

    def _scale(self) -> np.ndarray:
        return np.exp(self.basis @ self.coefficients) + LEAST_SCALE

    def spread(self) -> Spread:
        parts = np.split(self.coefficients[1:], np.cumsum([len(k) for _, k in self.curves]))
        curves = [
            Curve(column=column, knots=knots.tolist(), effects=effects.tolist())
            for (column, knots), effects in zip(self.curves, parts, strict=False)
        ]
        return Spread(warp=self.warp, base=self.coefficients[0], curves=curves)


def _basis(
    prediction: np.ndarray, covariates: np.ndarray, errors: np.ndarray
) -> tuple[list[tuple[int, np.ndarray]], np.ndarray, np.ndarray]:
    """Piecewise linear curves of the prediction and of the covariates that say most."""
    small = np.abs(errors) < np.median(np.abs(errors))
    candidates = []
    for column, values in enumerate([prediction, *covariates.T], -1):
        known = values[~np.isnan(values)]
        count = min(KNOTS[column >= 0], 2 + len(known) // 50)
        knots: Any = (
            np.unique(np.quantile(known, np.linspace(0.01, 0.99, count))) if len(known) else []
        )
        if len(knots) > 1:
            hats = np.nan_to_num([np.interp(values, knots, row) for row in np.eye(len(knots))])
            evidence = ((hats @ (small - small.mean())) ** 2 / (hats.sum(1) + 1)).sum()
            candidates.append((np.inf if column < 0 else evidence, column, np.array(knots), hats))
            candidates = sorted(candidates, key=lambda c: -c[0])[: 1 + MOST_COVARIATES]
    basis = np.vstack([np.ones(len(errors)), *(hats for *_, hats in candidates)]).T
    penalties = [PENALTIES[column >= 0] for _, column, knots, _ in candidates for _ in knots]
    return [c[1:3] for c in candidates], basis, np.array([1e-6, *penalties])
