"""The paper's figures and claims on test errors.

Figures 11 to 17 of the paper repeat earlier ones with error bars. All of ours have intervals, so
one figure stands for both.
"""

from dataclasses import replace

import numpy as np
import pandas as pd

from wbm.analysis.captions import BATCHES, measure, setup, situation, small_print
from wbm.analysis.conditions import scaled, usual_scaling
from wbm.analysis.findings import Claim, Finding, compare
from wbm.analysis.runs import column, omit, pick, scored_by
from wbm.analysis.style import title
from wbm.analysis.tables import Table, interval, number, typical
from wbm.analysis.verdict import HIGHER, SAME, Region
from wbm.study.parts import MEDIAN, Part, Section, cases, errors, judged, ordering, versus
from wbm.study.study import Study
from wbm.study.wbm_paper import headline


def figure_6(study: Study) -> Part:
    shown = usual_scaling(study.beside("ns_cauchy", "wdrl_cauchy"))
    yield from errors("fig06", "Figures 6, 13 and 17", shown)
    noisy = pick(study.runs("ns_cauchy"), noise="cauchy")
    yield ordering("fig6-mse", "Fig. 6, 13, 17", noisy, variants=_variants(study, noisy))
    noisy = pick(study.runs("ns_cauchy", "wdrl_cauchy"), noise="cauchy")
    yield ordering("fig6-wdrl", "Fig. 6, 13, 17", noisy, other="wdrl")


def figures_1_and_2(study: Study) -> Part:
    """WDRL has no relative scaling, so the others go without it here."""
    for figure, noise, region in ((1, "cauchy", HIGHER), (2, "gaussian", SAME)):
        experiments = f"wdrl_{noise}", f"ns_{noise}"
        shown = omit(pick(study.beside(*experiments), noise=noise), method="robust_wbm")
        names, note = (f"fig0{figure}", f"Figure {figure}"), "No loss has relative scaling."
        yield from errors(*names, shown[~scaled(shown)], ["wdrl"], note=note)
        noisy = pick(study.runs(*experiments), noise=noise)
        yield ordering(f"fig{figure}", f"Fig. {figure}", noisy, "wdrl", region)


def figure_7(study: Study) -> Part:
    shown = omit(study.beside("ns_gaussian", "dro"), method="chi_square_doro")
    yield from errors("fig07", "Figures 7 and 14", shown, ["wbm", "cvar", "chi_square"])
    noisy = pick(study.runs("ns_gaussian"), noise="gaussian")
    yield ordering("fig7-mse", "Fig. 7, 14", noisy, variants=_variants(study, noisy))
    noisy = pick(study.runs("ns_gaussian", "dro"), noise="gaussian")
    for other in ("cvar", "chi_square"):
        yield ordering(f"fig7-{other}", "Fig. 7, 14", noisy, other=other)


def figures_5_and_19(study: Study) -> Part:
    runs = study.runs("wave_noise")
    gaussian, cauchy = pick(runs, noise="gaussian"), pick(runs, noise="cauchy")
    yield from errors("fig05", "Figures 5 and 12", omit(runs, noise="cauchy"))
    yield ordering("fig5", "Fig. 5, 12", gaussian, variants=_variants(study, gaussian))
    yield from errors("fig19", "Figure 19", omit(runs, noise="gaussian"))
    yield ordering("fig19", "Fig. 19", cauchy, variants=_variants(study, cauchy))


def published_files(study: Study) -> Part:
    for figure, dataset in ((5, "wave"), (6, "navier_stokes")):
        runs = pick(study.runs("published"), dataset=dataset)
        yield from errors(
            f"fig0{figure}_published", f"Figure {figure}, on the published file", runs
        )
        yield ordering(f"fig{figure}-published", f"Fig. {figure}", omit(runs, noise="none"))


def noise_at_test(study: Study) -> Part:
    for key, numbers, experiment, noise, name in (
        ("fig4", (4, 11), "ns_test_noise", "cauchy", "fig04"),
        ("fig18", (18,), "ns_test_noise", "gaussian", "fig18"),
        ("fig8-etth1", (8, 15), "etth1_test_noise", "cauchy", "fig08"),
        ("fig9-etth1", (9, 16), "etth1_test_noise", "gaussian", "fig09"),
        ("fig8-etth2", (8, 15), "etth2_test_noise", "cauchy", "fig08_etth2"),
        ("fig9-etth2", (9, 16), "etth2_test_noise", "gaussian", "fig09_etth2"),
    ):
        runs = pick(study.runs(experiment), noise=["none", noise])
        runs = scored_by(runs, MEDIAN) if noise == "cauchy" else runs
        runs, entries = omit(runs, noise__unit="entry"), pick(runs, noise__unit="entry")
        variants = {f"noise on single entries, σ = {entries.sigma.iloc[0]:g}": entries}
        noisy = pick(runs, noise=noise)
        # With 30% of the inputs hit, the median sample is a clean one, however large the noise.
        blind = noisy[(noisy["noise.fraction"] < 1) & (noise == "cauchy")]
        if len(blind):
            variants["30% of the inputs hit, so the median sample is clean"] = blind
        figures = f"Figure{'s' * (len(numbers) > 1)} {' and '.join(map(str, numbers))}"
        yield from errors(name, figures, runs.drop(blind.index))
        found = {words: versus(ones, "wbm", "mse") for words, ones in variants.items()}
        claim = ordering(key, f"Fig. {', '.join(map(str, numbers))}", noisy, variants=found)
        yield replace(claim, finding=versus(noisy.drop(blind.index), "wbm", "mse"))


def figure_20(study: Study) -> Part:
    """A larger batch takes fewer steps in an epoch, so either the epochs or the steps can agree."""
    runs = pick(study.runs("batch_size"), noise="gaussian")
    steps = runs.epochs * np.ceil(runs["dataset.train"] / runs.batch_size)
    smallest = runs.batch_size.idxmin()
    terms = {
        "epochs": runs[runs.epochs == runs.epochs[smallest]],
        "steps": runs[np.isclose(steps, steps[smallest], rtol=0.01) & (runs.method != "mse")],
    }
    shown = {f"Equal {what}": own for what, own in terms.items() if own.batch_size.nunique() > 1}
    yield from cases("fig20", "Figure 20", situation(runs), shown, "batch_size")
    for key, (what, own) in zip(("fig20", "fig20-steps"), terms.items(), strict=True):
        claim = f"WBM's error is flat in the batch size up to 80, at equal {what}"
        yield _trend(key, "Fig. 20", claim, own[own.batch_size <= 80], "batch_size", SAME)


def figure_23(study: Study) -> Part:
    runs = study.runs("multiplicative")
    yield from errors("fig23", "Figure 23", runs)
    claim = "WBM's error is stable across levels of multiplicative noise, from none"
    yield _trend("fig23", "Fig. 23", claim, runs, "sigma", SAME)


def figure_24(study: Study) -> Part:
    runs = pick(study.runs("correlated"), noise="correlated")
    yield from errors("fig24", "Figure 24", runs, x="noise.alpha")
    claim = "WBM weakens as the noise grows more correlated"
    yield _trend("fig24", "Fig. 24", claim, runs, "noise.alpha", HIGHER)


def section_7(study: Study) -> Part:
    runs = study.runs("transport")
    yield from errors("discontinuous", "Section 7: discontinuous data", runs)
    yield ordering("discontinuous", "Sec. 7", omit(runs, noise="none"), region=HIGHER)
    for dataset, experiment in (("navier_stokes", "ns_cauchy"), ("wave", "wave_noise")):
        clean = pick(study.runs(experiment), noise="none")
        yield ordering(f"low-noise-{dataset}", "Sec. 7", clean, region=HIGHER)


def matching_or_scaling(study: Study) -> Part:
    """Where a gain comes from: matching and relative scaling, each on and off."""
    setups = _setups(pick(judged(study.runs("readings")), dataset="navier_stokes", noise="cauchy"))
    plain, divided = setups["no relative scaling"], setups["as in the figure"]
    runs = pd.concat([plain, divided])
    if runs.error.isna().any():
        return

    def ratio(ours: pd.DataFrame, theirs: pd.DataFrame) -> str:
        return interval(compare(ours, theirs).effect)

    header, rows = ["", "Not scaled", "Scaled", "Scaled / not scaled"], []
    for method in ("mse", "wbm"):
        off, on = pick(plain, method=method), pick(divided, method=method)
        rows.append([title(method), typical(off.error), typical(on.error), ratio(on, off)])
    matching = (
        ratio(pick(ones, method="wbm"), pick(ones, method="mse")) for ones in (plain, divided)
    )
    rows.append(["WBM / MSE", *matching, ""])
    notes = f"{small_print(runs)} A scaled loss is divided by the batch's mean squared target."
    caption = (
        f"Matching against relative scaling. {situation(runs)}. {measure(runs)}; the trivial "
        f"predictor has {number(runs.trivial.median())}. {notes}"
    )
    yield "### Where a gain comes from"
    yield Table("two_by_two", caption, [dict(zip(header, row, strict=True)) for row in rows])


def mispairing(study: Study) -> Part:
    runs = study.runs("mispairing").fillna({"noise.fraction": 0.0})
    scopes, shown, rows = column(runs, "noise.scope"), {}, []
    for scope, words in BATCHES.items():
        if (scopes == scope).any():
            shown[words.capitalize()] = runs[(scopes == scope) | (runs.noise == "none")]
        for share, ones in runs[scopes == scope].groupby("noise.fraction"):
            ours = pick(judged(ones), method="wbm")
            effects = {m: compare(ours, pick(judged(ones), method=m)).effect for m in ("mse", "l1")}
            if any(effects.values()):
                row = {"Targets change places": words, "Share": f"{share:.0%}"}
                row |= {f"WBM / {title(m)}": interval(effect) for m, effect in effects.items()}
                rows.append(row | {"Set-up": setup(ones)})
    if rows:
        yield "### Mis-paired targets"
        yield (
            "The paper has no such experiment. Matching can return a target only to a sample of "
            "its own batch, so each result says whether the batches were the groups."
        )
        caption = "The wave equation: paired ratios of the test errors. WBM and MSE are scaled."
        yield Table("mispairing", caption, rows)
        heading, label = "Wave, mis-paired training targets", "Share of the targets that move"
        yield from cases("mispairing", "", heading, shown, "noise.fraction", label)


def _trend(key: str, source: str, claim: str, runs: pd.DataFrame, x: str, region: Region) -> Claim:
    runs = judged(runs)
    wbm, low, high = pick(runs, method="wbm"), runs[x].min(), runs[x].max()
    finding = compare(wbm[(wbm[x] == high) & (high > low)], wbm[wbm[x] == low], region, runs)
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
        found[f"{name}, σ = {ones.sigma.iloc[0]:g}"] = versus(ones, "wbm", "mse")
    return found


SECTION = Section(
    "claims",
    "The WBM paper: accuracy",
    "Dakhmouche, Lunati and Gorji: the claims about the errors of trained models.",
    [
        figure_6,
        headline.at_paper_size,
        headline.predicted_fields,
        headline.learning_curves,
        figures_1_and_2,
        figure_7,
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
    "WBM",
)
