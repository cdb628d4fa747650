"""Kwon et al.: the gradient penalty, which they call WDRO."""

import numpy as np
import pandas as pd

from wbm.analysis.captions import series
from wbm.analysis.findings import Claim
from wbm.analysis.pictures import Picture, panels
from wbm.analysis.runs import column, omit, pick
from wbm.analysis.style import look, title
from wbm.analysis.tables import Table, typical
from wbm.analysis.verdict import LOWER, NO_HIGHER
from wbm.runs.records import read_history
from wbm.study.measured import OTHER, checked
from wbm.study.parts import Part, Section, plot, versus
from wbm.study.study import Study

PAIRS = {"gradient_penalty": "cross_entropy", "gradient_penalty+mixup": "cross_entropy+mixup"}
EXPERIMENTS = {
    "cifar10": "CIFAR-10",
    "cifar10_sizes": "CIFAR-10 at the other training sizes",
    "cifar100": "CIFAR-100",
}


def _with_accuracy(runs: pd.DataFrame) -> pd.DataFrame:
    """``lost`` is a model's accuracy on clean images over that on the run's."""
    runs = runs.assign(accuracy=100 - runs.error.clip(upper=100))
    model = ["dataset.train", "method", "seed"]
    clean = runs.accuracy.where(runs.noise == "none").groupby([runs[name] for name in model])
    return runs.assign(lost=clean.transform("first") / runs.accuracy)


def accuracy(study: Study) -> Part:
    rows = []
    for experiment, data in EXPERIMENTS.items():
        runs = _with_accuracy(study.runs(experiment))
        for method, other in PAIRS.items():
            ours, theirs = title(method), title(other)
            claim = f"{ours} loses less accuracy than {theirs} to salt and pepper on {data}"
            ratio = f"clean over noisy accuracy, {ours} / {theirs}"
            finding = versus(omit(runs, noise="none"), method, other, score="lost")
            key = f"kwon-{experiment}-{ours.lower()}"
            yield Claim(key, "Kwon, slides 14, 15", claim, ratio, LOWER, finding)
        rows += [
            {"Data": title(name), "Training images": f"{size:g}", "Salt and pepper": f"{sigma:.0%}"}
            | {label: typical(ones.accuracy) for _, label, ones in series(level)}
            for (name, size, sigma), level in runs.groupby(["dataset", "dataset.train", "sigma"])
            if level.error.notna().any()
        ]
    caption = "Kwon et al.: test accuracy (%), as the median over seeds with its interval."
    yield Table("kwon_accuracy", caption, rows)
    yield plot("kwon_accuracy", study.runs("cifar10"), label="Probability of salt and pepper")


def gradients(study: Study) -> Part:
    runs = pick(study.runs("cifar10"), noise="none")
    histories = {
        index: pd.DataFrame(read_history(folder))
        for index, folder in pick(runs, status="done").folder.items()
    }
    last = {i: column(rows, "input_gradient_p50").iloc[-1] for i, rows in histories.items()}
    runs = runs.assign(gradient=pd.Series(last, dtype=float))
    for method, other in PAIRS.items():
        ours, theirs = title(method), title(other)
        claim = f"{ours} has smaller input gradients than {theirs} on CIFAR-10"
        ratio = f"median largest gradient entry, {ours} / {theirs}"
        finding = versus(runs, method, other, score="gradient")
        key = f"kwon-cifar10-{ours.lower()}-gradient"
        yield Claim(key, "Kwon, slide 16", claim, ratio, LOWER, finding)
    if runs.gradient.hasnans:
        return
    figure, (axes,) = panels()
    for method, label, ones in series(runs):
        rows = pd.concat(histories[index] for index in ones.index)
        usual = rows.dropna(subset="input_gradient_p50").groupby("epoch").median()
        low, median, high = (usual[f"input_gradient_p{p}"] for p in (25, 50, 75))
        _, colour, marker = look(method)
        axes.plot(median, color=colour, marker=marker, label=label)
        axes.fill_between(usual.index, low, high, color=colour, alpha=0.1, lw=0)
    axes.set(xlabel="Epoch", ylabel="Largest entry of the input gradient")
    axes.grid(axis="y")
    small_print = (
        f"Profile {study.profile}, {runs.seed.nunique()} seeds. Median and quartiles over clean "
        "test images; of each, the median over seeds."
    )
    heading = "CIFAR-10: the sensitivity of the loss to the image"
    yield Picture("kwon_gradients", figure, heading, small_print)


def theorems(study: Study) -> Part:
    measured, ratio = study.measured, "claimed / fitted exponent of α, at k = 0.5"
    for theorem, slide, name, data in ((1, 9, "sample", "the"), (4, 12, "perturbed", "perturbed")):
        claim = f"The gradient penalty on {data} data is within O(α^(1+k)) of the worst-case risk"
        half, one = ((1 + k) / measured[f"approximation.{name}_{k}_exponent"] for k in (0.5, 1))
        key, source = f"kwon-theorem{theorem}", f"Kwon, slide {slide}"
        yield checked(key, source, claim, ratio, NO_HIGHER, half, {"k = 1": one})
    if measured:
        figure, (axes,) = panels(height=3.2)
        for k, colour in ((0.5, look("gradient_penalty").colour), (1, OTHER)):
            name = f"approximation.sample_{k}"
            label = f"k = {k}: slope {np.median(measured[f'{name}_exponent']):.2f}"
            measured.band(axes, name, "radius", label, color=colour)
        axes.set(
            xscale="log", yscale="log", xlabel="Radius α", ylabel="Error of the penalized risk"
        )
        heading = "Kwon et al., Theorem 1: the error should have slope 1 + k"
        yield measured.picture("kwon_approximation", figure, heading)


SECTION = Section(
    "kwon_claims",
    "Kwon et al.",
    "The gradient penalty, which they call WDRO.",
    [accuracy, gradients, theorems],
)
