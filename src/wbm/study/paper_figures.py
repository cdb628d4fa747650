"""The figures that come from trained models, under the paper's numbers.

Figures 11 to 17 of the paper repeat earlier ones with error bars. All of ours have intervals, so
under those numbers stand the paired ratios, and for Figure 13 every seed.
"""

from collections.abc import Callable, Iterator
from functools import partial

import pandas as pd
from matplotlib.figure import Figure

from wbm.analysis import plots
from wbm.analysis.runs import omit, pick
from wbm.analysis.style import look, title
from wbm.runs.records import read_history
from wbm.study.claims import images, readings
from wbm.study.study import Study

# The name of a figure's files, and the figure, or None if it has nothing to show yet.
Figures = Iterator[tuple[str, Figure | None]]


def drawable(runs: pd.DataFrame) -> bool:
    """Whether some method has all of its seeds under some noise."""
    noisy = runs[runs.noise != "none"]
    return bool(noisy.error.notna().groupby([noisy.condition, noisy.method]).all().any())


def figure(
    runs: pd.DataFrame, x: str = "sigma", draw: Callable[..., None] = plots.curves, label: str = ""
) -> Figure | None:
    if not drawable(runs):
        return None
    canvas, (axes,) = plots.panels()
    draw(axes, runs, x)
    axes.set_xlabel(label or title(x))
    return plots.finish(canvas, plots.situation(runs), plots.small_print(runs))


def _under(runs: pd.DataFrame, noise: str) -> pd.DataFrame:
    return omit(pick(runs, noise=["none", noise]), noise__unit="entry")


def headline(study: Study) -> Figures:
    runs = study.runs("ns_cauchy", "wdrl_cauchy")
    yield "fig01", figure(omit(runs, method="wbm"))
    yield "fig06", figure(runs)
    yield "fig13", figure(runs, draw=partial(plots.curves, every_seed=True))
    yield "fig17", figure(runs, draw=plots.ratios)


def by_noise_level(study: Study) -> Figures:
    yield "fig02", figure(omit(study.runs("ns_gaussian", "wdrl_gaussian"), method="wbm"))
    dro = omit(study.runs("ns_gaussian", "dro"), method="chi_square_doro")
    for name, twin, runs in (
        ("fig04", "fig11", _under(study.runs("ns_test_noise"), "cauchy")),
        ("fig05", "fig12", _under(study.runs("wave_noise"), "gaussian")),
        ("fig07", "fig14", dro),
        ("fig08", "fig15", _under(study.runs("etth1_test_noise"), "cauchy")),
        ("fig09", "fig16", _under(study.runs("etth1_test_noise"), "gaussian")),
        ("fig08_etth2", "fig15_etth2", _under(study.runs("etth2_test_noise"), "cauchy")),
        ("fig09_etth2", "fig16_etth2", _under(study.runs("etth2_test_noise"), "gaussian")),
    ):
        yield name, figure(runs)
        yield twin, figure(runs, draw=plots.ratios)
    yield "fig05_published", figure(pick(study.runs("published"), dataset="wave"))
    yield "fig06_published", figure(pick(study.runs("published"), dataset="navier_stokes"))
    yield "fig18", figure(_under(study.runs("ns_test_noise"), "gaussian"))
    yield "fig19", figure(_under(study.runs("wave_noise"), "cauchy"))
    yield "fig23", figure(study.runs("multiplicative"))
    yield "discontinuous", figure(study.runs("transport"))


def by_setting(study: Study) -> Figures:
    yield "fig20", figure(study.runs("batch_size"), "batch_size")
    seconds, timing = partial(plots.curves, y="train_seconds"), study.runs("timing")
    yield "fig21", figure(pick(timing, dataset="navier_stokes"), "batch_size", seconds)
    sizes = pick(timing, dataset="wave").assign(entries=lambda runs: runs["dataset.size"] ** 2)
    yield "fig22", figure(sizes, "entries", seconds, "Entries of a target")
    yield "fig24", figure(study.runs("correlated"), "noise.alpha")
    runs = study.runs("mispairing").fillna({"noise.fraction": 0.0})
    label = "Share of the targets that change places within a batch"
    yield "mispairing", figure(runs, "noise.fraction", label=label)


def two_by_two(study: Study) -> Figures:
    """Matching and relative scaling, each on and off."""
    read = readings(study, "navier_stokes", "cauchy")
    runs = pd.concat([read["as in the figure"], read["no relative scaling"]])
    if runs.error.isna().any():
        yield "two_by_two", None
        return
    canvas, (axes,) = plots.panels(height=3)
    plots.bars(axes, runs)
    labels = [
        f"{title(method)}, {'scaled' if ones['loss.relative'].all() else 'not scaled'}"
        for method, _, ones in plots.series(runs)
    ]
    axes.set_yticks(range(len(labels)), labels)
    footnote = f"{plots.small_print(runs)} Scaled: divided by the batch's mean y²."
    yield "two_by_two", plots.finish(canvas, plots.situation(runs), footnote, legend=False)


def kwon(study: Study) -> Figures:
    runs = images(study, "cifar10")
    label = "Probability of salt and pepper"
    yield "kwon_accuracy", figure(runs, label=label)
    clean = pick(runs, noise="none")
    yield "kwon_gradients", _gradients(clean) if clean.gradient.notna().all() else None


def _gradients(runs: pd.DataFrame) -> Figure:
    canvas, (axes,) = plots.panels()
    for method, label, ones in plots.series(runs):
        rows = pd.DataFrame([row for folder in ones.folder for row in read_history(folder)])
        typical = rows.dropna(subset="input_gradient_p50").groupby("epoch").median()
        low, median, high = (typical[f"input_gradient_p{p}"] for p in (25, 50, 75))
        _, colour, marker = look(method)
        axes.plot(median, color=colour, marker=marker, label=label)
        axes.fill_between(typical.index, low, high, color=colour, alpha=0.1, lw=0)
    axes.set(xlabel="Epoch", ylabel="Largest entry of the input gradient")
    axes.grid(axis="y")
    footnote = (
        f"Profile {runs.profile.iloc[0]}, {runs.seed.nunique()} seeds. Median and quartiles over "
        "clean test images; of each, the median over seeds."
    )
    return plots.finish(canvas, "CIFAR-10: the sensitivity of the loss to the image", footnote)


GROUPS = (headline, by_noise_level, by_setting, two_by_two, kwon)
