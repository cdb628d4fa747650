"""The paper's mathematical claims, judged on what ``wbm propositions`` measured."""

import numpy as np
from matplotlib.axes import Axes

from wbm.analysis.pictures import Picture, panels
from wbm.analysis.plots import TRIVIAL
from wbm.analysis.style import GREY, look
from wbm.analysis.verdict import LOWER, NO_HIGHER, SAME, Region
from wbm.study.measured import OTHER, Measured, checked
from wbm.study.parts import Part, Section
from wbm.study.study import Study

EXACT = Region(high=1e-3)  # of an error that a formula says is zero
EQUAL = Region(1 - 1e-3, 1 + 1e-3)
WBM = look("wbm").colour


def _both_losses(axes: Axes, measured: Measured, check: str, x: str) -> None:
    for method in ("mse", "wbm"):
        measured.band(axes, f"{check}.{method}", x, **look(method).line)


def figure_3(study: Study) -> Part:
    """One batch of scalars, for which the optimal matching pairs equal ranks."""
    x = np.linspace(0, 1, 9)
    prediction = x + 0.12 * np.sin(2 * np.pi * x)
    target = prediction + 0.2 * np.random.default_rng(3).normal(size=len(x))
    partners = {"mse": np.arange(len(x)), "wbm": target.argsort()[prediction.argsort().argsort()]}
    figure, both = panels(2, height=3.2)
    for axes, (method, partner) in zip(both, partners.items(), strict=True):
        name, colour, *_ = look(method)
        axes.plot([x, x[partner]], [prediction, target[partner]], color=colour, lw=1.2)
        axes.plot(x, prediction, "o-", color="black", lw=0.8, label="Predictions")
        axes.plot(x, target, "o", color=GREY, mfc="white", label="Noisy targets")
        loss = np.mean((prediction - target[partner]) ** 2)
        rule = "its own target" if method == "mse" else "the target of equal rank"
        axes.set(title=f"{name} = {loss:.3f}: {rule}", xlabel="Input", ylabel="Output")
    heading = "What each prediction in a batch is compared with"
    yield Picture("fig03", figure, heading, "An illustration: one batch of 9 scalar targets.")


def figure_10(study: Study) -> Part:
    measured = study.measured
    claim = "The WBM loss grows more slowly with the noise than MSE"
    growth = measured["polynomial.wbm"][:, -1] / measured["polynomial.mse"][:, -1]
    yield checked("fig10", "Fig. 10", claim, "loss at σ = 1, WBM / MSE", LOWER, growth)
    if measured:
        figure, (axes,) = panels(height=3.2)
        _both_losses(axes, measured, "polynomial", "sigma")
        axes.set(xlabel="Noise level σ", ylabel="Loss")
        heading = "The loss between (x - 2)(x - 4)(x - 5) and its noisy copy"
        yield measured.picture("fig10", figure, heading)


def proposition_4_1(study: Study) -> Part:
    measured = study.measured
    claim = "WBM recovers a band-limited function from batches of neighbours with shuffled targets"
    near, far = (measured.at(f"recovery.{b}", "batch_size", 16) for b in ("neighbours", "random"))
    ratio, variants = (
        "squared error / variance, at batch 16",
        {"random batches, as in training": far},
    )
    yield checked("prop4.1", "Prop. 4.1", claim, ratio, EXACT, near, variants)
    if measured:
        figure, (fits, errors) = panels(2, height=3.2)
        truth, sizes = measured["recovery.truth"][0], measured["recovery.batch_size"][0]
        x = np.linspace(0, 8, len(truth), endpoint=False)
        fits.plot(x, truth, color="#BBBBBB", lw=4, label="True function")
        for name, colour in (("neighbours", WBM), ("random", OTHER)):
            fits.plot(x, measured[f"recovery.{name}_fit"][0], color=colour)
            measured.band(errors, f"recovery.{name}", "batch_size", name.title(), color=colour)
        errors.axhline(1, **TRIVIAL)
        fits.set(xlabel="x", ylabel="Fit at batch 16, first seed")
        errors.set(xlabel="Batch size", ylabel="Squared error / variance", xticks=sizes)
        heading = "Proposition 4.1: WBM on batches of neighbours, and on random batches"
        yield measured.picture("prop_4_1", figure, heading)


def proposition_5_1(study: Study) -> Part:
    measured, names = study.measured, ("paper", "envelope", "over_mse")
    paper, envelope, over_mse = (measured.at(f"first_order.{n}", "spread", 0.5) for n in names)
    claim = "The first-order change of the WBM loss has the coefficient r - r³"
    ratio = "relative error against finite differences, for a model that is off by 0.5"
    variants = {"without the cubic term": envelope}
    yield checked("prop5.1-cubic", "Prop. 5.1", claim, ratio, EXACT, paper, variants)
    claim = "The first-order coefficient is smaller for WBM than for MSE"
    ratio = "norm of the coefficient, WBM / MSE"
    yield checked("prop5.1-smaller", "Prop. 5.1", claim, ratio, LOWER, over_mse)
    claim = "Noise changes the WDRL loss by at most σ times the mean absolute draw"
    ratio, share = "largest change / bound", measured["wdrl_bound.largest_share"]
    yield checked("prop5.1-wdrl", "Prop. 5.1", claim, ratio, Region(high=1), share)
    if measured:
        figure, (axes,) = panels(height=3.2)
        measured.band(
            axes, "first_order.paper", "spread", "r - r³ (paper)", color=OTHER, marker="s"
        )
        measured.band(axes, "first_order.envelope", "spread", "r (envelope)", color=WBM)
        axes.set(xscale="log", yscale="log", xlabel="Size of the model's error")
        axes.set_ylabel("Relative error of the derivative")
        heading = "Proposition 5.1: two formulas against finite differences"
        yield measured.picture("prop_5_1", figure, heading)


def corollaries(study: Study) -> Part:
    measured = study.measured
    for loss in ("mse", "wbm"):
        claim = f"Under {loss.upper()}, SGD's mean is within O(η) of the noise-free optimum"
        power = measured[f"stationary_bias.{loss}_exponent"]
        yield checked(f"cor5.2-{loss}", "Cor. 5.2", claim, "fitted exponent of η", SAME, power)
    claim, ratio = (
        "The bias of SGD has the printed coefficient",
        "bias under MSE, measured / formula",
    )
    formula = measured["stationary_bias.formula"]
    share = measured["stationary_bias.mse"][:, 0] / formula[:, 0]
    variants = {"with a factor of -1/2": -2 * share}
    yield checked("cor5.2-coefficient", "Cor. 5.2", claim, ratio, SAME, share, variants)
    for loss in ("mse", "wbm"):
        claim = f"Noise moves the minimizer of {loss.upper()} by O(√σ)"
        ratio, power = "claimed / fitted exponent of σ", measured[f"displacement.{loss}_exponent"]
        yield checked(f"corE.1-{loss}", "Cor. E.1", claim, ratio, NO_HIGHER, 0.5 / power)
    if measured:
        figure, (bias, moved) = panels(2, height=3.2)
        rates, sigmas = measured["stationary_bias.rate"][0], measured["displacement.sigma"][0]
        _both_losses(bias, measured, "stationary_bias", "rate")
        bias.plot(rates, formula[0], "--", color=GREY, label="Printed formula")
        bias.set(xscale="log", yscale="log", xlabel="Step size η")
        bias.set_ylabel("Absolute bias of SGD's mean")
        _both_losses(moved, measured, "displacement", "sigma")
        moved.plot(sigmas, np.sqrt(sigmas), ":", color=GREY, label="√σ")
        moved.set(xscale="log", yscale="log", xlabel="Noise level σ", ylabel="Shift of the minimum")
        heading = "Corollaries 5.2 (left) and E.1 (right): distance from the noise-free optimum"
        yield measured.picture("corollaries", figure, heading)


def appendix_c(study: Study) -> Part:
    measured = study.measured
    claim = "WBM equals MSE for a linear model on optimally coupled Gaussians"
    positive, negative = (measured.at("gaussian_limit.ratio", "theta", t) for t in (0.5, -0.5))
    variants = {"θ = -0.5, which the paper also allows": negative}
    yield checked("appC", "App. C", claim, "loss at θ = 0.5, WBM / MSE", EQUAL, positive, variants)
    if measured:
        figure, (axes,) = panels(height=3.2)
        measured.band(axes, "gaussian_limit.ratio", "theta", color=WBM)
        axes.set(xlabel="θ of the model θx", ylabel="WBM / MSE")
        heading = "Appendix C: the two losses on optimally coupled Gaussians"
        yield measured.picture("appendix_c", figure, heading)


SECTION = Section(
    "propositions",
    "The WBM paper: propositions",
    "Numerical checks on small problems. They test the statements, not the proofs.",
    [figure_3, figure_10, proposition_4_1, proposition_5_1, corollaries, appendix_c],
    "WBM",
)
