"""Kwon et al.: the gradient penalty, which they call WDRO."""

import numpy as np
import pandas as pd

from wbm.analysis.captions import labelled, series, setup
from wbm.analysis.findings import Claim
from wbm.analysis.learning import by_epoch
from wbm.analysis.levels import by_level
from wbm.analysis.pictures import Picture, panels
from wbm.analysis.runs import omit, pick
from wbm.analysis.style import Look, look
from wbm.analysis.tables import Table, typical
from wbm.analysis.verdict import LOWER, NO_HIGHER
from wbm.study.measured import OTHER, checked
from wbm.study.parts import Part, Section, plot, versus
from wbm.study.study import Study

PAIRS = {"gradient_penalty": "cross_entropy", "gradient_penalty+mixup": "cross_entropy+mixup"}
LOOKS = {  # under the names that the paper gives to the methods
    "cross_entropy": look("cross_entropy"),
    "gradient_penalty": look("gradient_penalty"),
    "cross_entropy+mixup": Look("MIXUP", "#CC6677", "^"),
    "gradient_penalty+mixup": Look("WDRO+MIX", "#117733", "D"),
}
EXPERIMENTS = {
    "cifar10": "CIFAR-10",
    "cifar10_sizes": "CIFAR-10 at the other training sizes",
    "cifar100": "CIFAR-100",
}
# Any column outside the metrics would pass for a setting.
ACCURACY, LOST, GRADIENT = "metrics.accuracy", "metrics.lost", "metrics.gradient"


def _runs(study: Study, experiment: str) -> pd.DataFrame:
    """``LOST`` is a model's accuracy on clean images over that on the run's."""
    runs = labelled(study.runs(experiment))
    looks = runs.look.where(runs.added, runs.method.map(LOOKS.get))
    runs = runs.assign(look=looks, **{ACCURACY: 100 - runs.error.clip(upper=100)})
    model = ["dataset.train", "method", "seed", "added"]
    clean = runs[ACCURACY].where(runs.noise == "none").groupby([runs[name] for name in model])
    return runs.assign(**{LOST: clean.transform("first") / runs[ACCURACY]})


def accuracy(study: Study) -> Part:
    rows = []
    for experiment, data in EXPERIMENTS.items():
        runs = _runs(study, experiment)
        for method, other in PAIRS.items():
            ours, theirs = LOOKS[method].title, LOOKS[other].title
            claim = f"{ours} loses less accuracy than {theirs} to salt and pepper on {data}"
            ratio = f"clean over noisy accuracy, {ours} / {theirs}"
            finding = versus(omit(runs, noise="none"), method, other, score=LOST)
            key = f"kwon-{experiment}-{ours.lower()}"
            yield Claim(key, "Kwon, slides 14, 15", claim, ratio, LOWER, finding)
        rows += [
            {"Data": name, "Training images": f"{size:g}", "Salt and pepper": f"{sigma:.0%}"}
            | {"Set-up": setup(level)}
            | {shown.title: typical(ones[ACCURACY]) for shown, ones in series(level)}
            for (name, size, sigma), level in runs.groupby(["data", "dataset.train", "sigma"])
            if level.error.notna().any()
        ]
    caption = "Kwon et al.: test accuracy (%), as the median over seeds with its interval."
    yield Table("kwon_accuracy", caption, rows)
    runs = _runs(study, "cifar10")
    if picture := plot("kwon_accuracy", runs, label="Probability of salt and pepper"):
        yield from (picture, by_level("kwon", runs, "sigma"))


def gradients(study: Study) -> Part:
    runs = pick(_runs(study, "cifar10"), noise="none")
    quartiles = [by_epoch(runs, f"input_gradient_p{p}").dropna(how="all") for p in (25, 50, 75)]
    runs = runs.assign(**{GRADIENT: quartiles[1].iloc[-1] if len(quartiles[1]) else np.nan})
    for method, other in PAIRS.items():
        ours, theirs = LOOKS[method].title, LOOKS[other].title
        claim = f"{ours} has smaller input gradients than {theirs} on CIFAR-10"
        ratio = f"median largest gradient entry, {ours} / {theirs}"
        finding = versus(runs, method, other, score=GRADIENT)
        key = f"kwon-cifar10-{ours.lower()}-gradient"
        yield Claim(key, "Kwon, slide 16", claim, ratio, LOWER, finding)
    runs = runs[runs[GRADIENT].notna().groupby(runs.method).transform("all")]
    if runs.empty:
        return
    figure, (axes,) = panels()
    for shown, ones in series(runs):
        low, median, high = (q[ones.index].median(axis=1).dropna() for q in quartiles)
        axes.plot(median, **shown.line)
        axes.fill_between(low.index, low, high, color=shown.colour, alpha=0.1, lw=0)
    axes.set(xlabel="Epoch", ylabel="Largest entry of the input gradient")
    axes.grid(axis="y")
    small_print = (
        f"Profile {study.profile}, {setup(runs)}, {runs.seed.nunique()} seeds. "
        "Median and quartiles over clean test images; of each, the median over seeds."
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
    "Kwon et al.",
)
