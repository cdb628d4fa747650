"""The paper's figures and claims on test errors.

Figures 11 to 17 of the paper repeat earlier ones with error bars. All of ours have intervals, so
under those numbers stand the paired ratios, and for Figure 13 every seed.
"""

from functools import partial

import pandas as pd

from wbm.analysis.captions import measure, series, situation, small_print
from wbm.analysis.findings import Claim, Finding, compare
from wbm.analysis.pictures import Picture, panels
from wbm.analysis.plots import bars, curves, ratios
from wbm.analysis.runs import omit, pick
from wbm.analysis.style import title
from wbm.analysis.tables import Table, interval, number, typical
from wbm.analysis.verdict import HIGHER, LOWER, SAME, Region
from wbm.study.parts import Part, Section, judged, ordering, plot, versus
from wbm.study.study import Study


def figures_6_and_1(study: Study) -> Part:
    runs = study.runs("ns_cauchy", "wdrl_cauchy")
    noisy = pick(runs, noise="cauchy")
    yield plot("fig06", runs)
    yield plot("fig13", runs, partial(curves, every_seed=True))
    yield plot("fig17", runs, ratios)
    yield ordering("fig6-mse", "Fig. 6, 13, 17", noisy, variants=_variants(study, noisy))
    yield ordering("fig6-wdrl", "Fig. 6, 13, 17", noisy, other="wdrl")
    yield plot("fig01", omit(runs, method="wbm"))
    yield ordering("fig1", "Fig. 1", noisy, "wdrl", HIGHER)


def figures_7_and_2(study: Study) -> Part:
    noisy = pick(study.runs("ns_gaussian", "wdrl_gaussian", "dro"), noise="gaussian")
    shown = omit(study.runs("ns_gaussian", "dro"), method="chi_square_doro")
    yield plot("fig07", shown)
    yield plot("fig14", shown, ratios)
    yield ordering("fig7-mse", "Fig. 7, 14", noisy, variants=_variants(study, noisy))
    yield ordering("fig7-cvar", "Fig. 7, 14", noisy, other="cvar")
    yield ordering("fig7-chi_square", "Fig. 7, 14", noisy, other="chi_square")
    yield plot("fig02", omit(study.runs("ns_gaussian", "wdrl_gaussian"), method="wbm"))
    yield ordering("fig2", "Fig. 2", noisy, "wdrl", SAME)


def figures_5_and_19(study: Study) -> Part:
    runs = study.runs("wave_noise")
    gaussian, cauchy = pick(runs, noise="gaussian"), pick(runs, noise="cauchy")
    yield plot("fig05", omit(runs, noise="cauchy"))
    yield plot("fig12", omit(runs, noise="cauchy"), ratios)
    yield ordering("fig5", "Fig. 5, 12", gaussian, variants=_variants(study, gaussian))
    yield plot("fig19", omit(runs, noise="gaussian"))
    yield ordering("fig19", "Fig. 19", cauchy, variants=_variants(study, cauchy))


def published_files(study: Study) -> Part:
    for figure, dataset in ((5, "wave"), (6, "navier_stokes")):
        runs = pick(study.runs("published"), dataset=dataset)
        yield plot(f"fig0{figure}_published", runs)
        yield ordering(f"fig{figure}-published", f"Fig. {figure}", omit(runs, noise="none"))


def noise_at_test(study: Study) -> Part:
    for key, source, experiment, noise, errors, *twins in (
        ("fig4", "Fig. 4, 11", "ns_test_noise", "cauchy", "fig04", "fig11"),
        ("fig18", "Fig. 18", "ns_test_noise", "gaussian", "fig18"),
        ("fig8-etth1", "Fig. 8, 15", "etth1_test_noise", "cauchy", "fig08", "fig15"),
        ("fig9-etth1", "Fig. 9, 16", "etth1_test_noise", "gaussian", "fig09", "fig16"),
        ("fig8-etth2", "Fig. 8, 15", "etth2_test_noise", "cauchy", "fig08_etth2", "fig15_etth2"),
        ("fig9-etth2", "Fig. 9, 16", "etth2_test_noise", "gaussian", "fig09_etth2", "fig16_etth2"),
    ):
        runs = pick(study.runs(experiment), noise=["none", noise])
        runs, entries = omit(runs, noise__unit="entry"), pick(runs, noise__unit="entry")
        yield plot(errors, runs)
        yield from (plot(name, runs, ratios) for name in twins)
        variant = f"noise on single entries, σ = {entries.sigma.iloc[0]:g}"
        variants = {variant: versus(entries, "wbm", "mse")}
        yield ordering(key, source, pick(runs, noise=noise), variants=variants)


def figure_20(study: Study) -> Part:
    runs = study.runs("batch_size")
    yield plot("fig20", runs, x="batch_size")
    claim = "WBM's error is flat in the batch size, up to 80"
    yield _trend("fig20", "Fig. 20", claim, runs[runs.batch_size <= 80], "batch_size", SAME)


def figure_23(study: Study) -> Part:
    runs = study.runs("multiplicative")
    yield plot("fig23", runs)
    claim = "WBM's error is stable across levels of multiplicative noise"
    yield _trend("fig23", "Fig. 23", claim, omit(runs, noise="none"), "sigma", SAME)


def figure_24(study: Study) -> Part:
    runs = study.runs("correlated")
    yield plot("fig24", runs, x="noise.alpha")
    claim = "WBM weakens as the noise grows more correlated"
    yield _trend("fig24", "Fig. 24", claim, runs, "noise.alpha", HIGHER)


def section_7(study: Study) -> Part:
    runs = study.runs("transport")
    yield plot("discontinuous", runs)
    yield ordering("discontinuous", "Sec. 7", omit(runs, noise="none"), region=HIGHER)
    for dataset, experiment in (("navier_stokes", "ns_cauchy"), ("wave", "wave_noise")):
        clean = pick(study.runs(experiment), noise="none")
        yield ordering(f"low-noise-{dataset}", "Sec. 7", clean, region=HIGHER)


def matching_or_scaling(study: Study) -> Part:
    """Where a gain comes from: matching and relative scaling, each on and off."""
    setups = _setups(pick(judged(study.runs("readings")), dataset="navier_stokes", noise="cauchy"))
    plain, scaled = setups["no relative scaling"], setups["as in the figure"]
    runs = pd.concat([plain, scaled])
    if runs.error.isna().any():
        return

    def ratio(ours: pd.DataFrame, theirs: pd.DataFrame) -> str:
        return interval(compare(ours, theirs).effect)

    header, rows = ["", "Not scaled", "Scaled", "Scaled / not scaled"], []
    for method in ("mse", "wbm"):
        off, on = pick(plain, method=method), pick(scaled, method=method)
        rows.append([title(method), typical(off.error), typical(on.error), ratio(on, off)])
    matching = (
        ratio(pick(ones, method="wbm"), pick(ones, method="mse")) for ones in (plain, scaled)
    )
    rows.append(["WBM / MSE", *matching, ""])
    notes = f"{small_print(runs)} Scaled: divided by the batch's mean y²."
    caption = (
        f"Matching against relative scaling. {situation(runs)}. {measure(runs)}; the trivial "
        f"predictor has {number(runs.trivial.median())}. {notes}"
    )
    yield "### Where a gain comes from"
    yield Table("two_by_two", caption, [dict(zip(header, row, strict=True)) for row in rows])
    figure, (axes,) = panels(height=3)
    bars(axes, runs)
    labels = [look.title.replace(" relative=True", ", scaled") for look, _ in series(runs)]
    axes.set_yticklabels([label.replace(" relative=False", ", not scaled") for label in labels])
    yield Picture("two_by_two", figure, situation(runs), notes)


def mispairing(study: Study) -> Part:
    runs = study.runs("mispairing").fillna({"noise.fraction": 0.0})
    label = "Share of the targets that change places within a batch"
    if picture := plot("mispairing", runs, x="noise.fraction", label=label):
        yield from ("### Mis-paired targets", "The paper has no such experiment.", picture)


def _trend(key: str, source: str, claim: str, runs: pd.DataFrame, x: str, region: Region) -> Claim:
    runs = judged(runs)
    wbm, low, high = pick(runs, method="wbm"), runs[x].min(), runs[x].max()
    finding = compare(wbm[wbm[x] == high], wbm[wbm[x] == low], region, runs)
    return Claim(key, source, claim, f"WBM's test error, {x} {high:g} / {low:g}", region, finding)


def _setups(runs: pd.DataFrame) -> dict[str, pd.DataFrame]:
    """The runs of ``experiment=readings``, by the way in which they take the paper's text."""
    entropic = runs[runs["loss.entropy"] > 0]
    usual = pick(runs, loss__relative=True, noise__redraw=False, noise__unit="sample")
    return {
        "as in the figure": usual.drop(entropic.index),
        "no relative scaling": pick(runs, loss__relative=False),
        "noise redrawn at each step": pick(runs, noise__redraw=True),
        "noise on single entries": pick(runs, noise__unit="entry"),
        "entropic matching": pd.concat([pick(usual, method="mse"), entropic]),
    }


def _variants(study: Study, main: pd.DataFrame) -> dict[str, Finding]:
    """WBM against MSE on the data and noise of ``main``, in each set-up that the text allows."""
    runs = pick(
        judged(study.runs("readings")), dataset=main.dataset.iloc[0], noise=main.noise.iloc[0]
    )
    found = {}
    for name, ones in _setups(runs).items() if len(runs) else ():
        peers = pd.concat([ones, judged(main)]).drop_duplicates("key")
        finding = compare(pick(ones, method="wbm"), pick(ones, method="mse"), LOWER, peers)
        found[f"{name}, σ = {ones.sigma.iloc[0]:g}"] = finding
    return found


SECTION = Section(
    "claims",
    "The WBM paper: accuracy",
    "Dakhmouche, Lunati and Gorji: the claims about the errors of trained models.",
    [
        figures_6_and_1,
        figures_7_and_2,
        figures_5_and_19,
        published_files,
        noise_at_test,
        figure_20,
        figure_23,
        figure_24,
        section_7,
        matching_or_scaling,
        mispairing,
    ],
)
