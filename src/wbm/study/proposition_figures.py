"""The drawing of the matching, and the figures of the numerical checks."""

from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from wbm.analysis import plots
from wbm.analysis.statistics import median_interval
from wbm.analysis.style import GREY, look
from wbm.study.paper_figures import Figures
from wbm.study.proposition_claims import Measured

WBM, MSE = look("wbm").colour, look("mse").colour
OTHER = "#AA4499"  # of a curve that is no method


def matching() -> Figure:
    """Figure 3: one batch of scalars, for which the optimal matching pairs equal ranks."""
    rng = np.random.default_rng(3)
    x = np.linspace(0, 1, 9)
    prediction = x + 0.12 * np.sin(2 * np.pi * x)
    target = prediction + 0.2 * rng.normal(size=len(x))
    partners = {"mse": np.arange(len(x)), "wbm": target.argsort()[prediction.argsort().argsort()]}
    figure, both = plots.panels(2, height=3.2)
    for axes, (method, partner) in zip(both, partners.items(), strict=True):
        name, colour, _ = look(method)
        axes.plot([x, x[partner]], [prediction, target[partner]], color=colour, lw=1.2)
        axes.plot(x, prediction, "o-", color="black", lw=0.8, label="Predictions")
        axes.plot(x, target, "o", color=GREY, mfc="white", label="Noisy targets")
        loss = np.mean((prediction - target[partner]) ** 2)
        rule = "its own target" if method == "mse" else "the target of equal rank"
        axes.set(title=f"{name} = {loss:.3f}: {rule}", xlabel="Input", ylabel="Output")
    heading = "What each prediction in a batch is compared with"
    return plots.finish(figure, heading, "An illustration: one batch of 9 scalar targets.")


def _band(axes: Axes, x: np.ndarray, values: np.ndarray, label: str, **style: Any) -> None:
    estimates = [median_interval(seeds) for seeds in values.T]
    median, low, high = np.transpose([(e.median, e.low, e.high) for e in estimates])
    style.setdefault("marker", "o")
    (line,) = axes.plot(x[0], median, label=label, **style)
    axes.fill_between(x[0], low, high, color=line.get_color(), alpha=0.18, lw=0)
    axes.grid(True, axis="y")


def _losses(axes: Axes, measured: Measured, check: str, x: str) -> None:
    for method in ("mse", "wbm"):
        name, colour, marker = look(method)
        values = np.abs(measured[f"{check}.{method}"])
        _band(axes, measured[f"{check}.{x}"], values, name, color=colour, marker=marker)


def _polynomial(measured: Measured, axes: Axes) -> str:
    _losses(axes, measured, "polynomial", "sigma")
    axes.set(xlabel="Noise level σ", ylabel="Loss")
    return "The loss between (x - 2)(x - 4)(x - 5) and its noisy copy"


def _recovery(measured: Measured, fits: Axes, errors: Axes) -> str:
    truth, sizes = measured["recovery.truth"][0], measured["recovery.batch_size"]
    x = np.linspace(0, 8, len(truth), endpoint=False)
    fits.plot(x, truth, color="#BBBBBB", lw=4, label="True function")
    for name, label, colour in (("neighbours", "Neighbours", WBM), ("random", "Random", OTHER)):
        fits.plot(x, measured[f"recovery.{name}_fit"][0], color=colour)
        _band(errors, sizes, measured[f"recovery.{name}"], label, color=colour)
    errors.axhline(1, **plots.TRIVIAL)
    fits.set(xlabel="x", ylabel="Fit at batch 16, first seed")
    errors.set(xlabel="Batch size", ylabel="Squared error / variance", xticks=sizes[0])
    return "Proposition 4.1: WBM on batches of neighbours, and on random batches"


def _first_order(measured: Measured, axes: Axes) -> str:
    x = measured["first_order.spread"]
    _band(axes, x, measured["first_order.paper"], "r - r³ (paper)", color=OTHER, marker="s")
    _band(axes, x, measured["first_order.envelope"], "r (envelope)", color=WBM)
    axes.set(xscale="log", yscale="log", xlabel="Size of the model's error")
    axes.set_ylabel("Relative error of the derivative")
    plots.plain_log_ticks(axes.xaxis, (1, 3))
    return "Proposition 5.1: two formulas against finite differences"


def _corollaries(measured: Measured, bias: Axes, moved: Axes) -> str:
    _losses(bias, measured, "stationary_bias", "rate")
    rates, formula = (measured[f"stationary_bias.{name}"][0] for name in ("rate", "formula"))
    bias.plot(rates, formula, "--", color=GREY, label="Printed formula")
    bias.set(xscale="log", yscale="log", xlabel="Step size η", ylabel="Absolute bias of SGD's mean")
    plots.plain_log_ticks(bias.xaxis, (1, 2, 4))
    _losses(moved, measured, "displacement", "sigma")
    sigmas = measured["displacement.sigma"][0]
    moved.plot(sigmas, np.sqrt(sigmas), ":", color=GREY, label="√σ")
    moved.set(xscale="log", yscale="log", xlabel="Noise level σ", ylabel="Shift of the minimizer")
    return "Corollaries 5.2 (left) and E.1 (right): distance from the noise-free optimum"


def _gaussian_limit(measured: Measured, axes: Axes) -> str:
    _band(axes, measured["gaussian_limit.theta"], measured["gaussian_limit.ratio"], "", color=WBM)
    axes.set(xlabel="θ of the model θx", ylabel="WBM / MSE")
    return "Appendix C: the two losses on optimally coupled Gaussians"


def _approximation(measured: Measured, axes: Axes) -> str:
    radii = measured["approximation.radius"]
    for k, colour in ((0.5, look("gradient_penalty").colour), (1, OTHER)):
        values = measured[f"approximation.sample_{k}"]
        power = np.median(measured[f"approximation.sample_{k}_exponent"])
        _band(axes, radii, values, f"k = {k}: slope {power:.2f}", color=colour)
    axes.set(xscale="log", yscale="log", xlabel="Radius α", ylabel="Error of the penalized risk")
    return "Kwon et al., Theorem 1: the error should have slope 1 + k"


def proposition_figures(measured: Measured) -> Figures:
    yield "fig03", matching()
    drawings: list[tuple[str, Any, int]] = [
        ("fig10", _polynomial, 1),
        ("prop_4_1", _recovery, 2),
        ("prop_5_1", _first_order, 1),
        ("corollaries", _corollaries, 2),
        ("appendix_c", _gaussian_limit, 1),
        ("kwon_approximation", _approximation, 1),
    ]
    for name, draw, count in drawings:
        if not measured:
            yield name, None
            continue
        figure, axes = plots.panels(count, height=3.2)
        seeds = median_interval(measured["slopes.mse"])
        footnote = f"{seeds.count} seeds: medians with intervals of {seeds.confidence:.0%}."
        yield name, plots.finish(figure, draw(measured, *axes), footnote)
