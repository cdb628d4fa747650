"""The papers' claims about trained models, and the runs that test each."""

from collections.abc import Iterator
from dataclasses import replace

import pandas as pd

from wbm.analysis.findings import Claim, Finding, compare, name_missing
from wbm.analysis.runs import column, omit, pick
from wbm.analysis.style import title
from wbm.analysis.verdict import HIGHER, LOWER, NO_HIGHER, SAME, Region
from wbm.runs.records import read_history
from wbm.study.study import Study
from wbm.study.tuning import choices

WORDS = {LOWER: "beats", HIGHER: "is worse than", SAME: "does as well as"}
KWON_PAIRS = {"gradient_penalty": "cross_entropy", "gradient_penalty+mixup": "cross_entropy+mixup"}


def versus(runs: pd.DataFrame, method: str, other: str, region: Region = LOWER) -> Finding:
    return compare(pick(runs, method=method), pick(runs, method=other), region, runs)


def ordering(
    key: str, source: str, runs: pd.DataFrame, method: str, region: Region, other: str, where: str
) -> Claim:
    claim = f"{title(method)} {WORDS[region]} {title(other)} {where}"
    ratio = f"test error, {title(method)} / {title(other)}"
    return Claim(key, source, claim, ratio, region, versus(runs, method, other, region))


def readings(study: Study, dataset: str, noise: str) -> dict[str, pd.DataFrame]:
    """The runs of MSE and WBM under each reading of the paper, the default one first."""
    runs = pick(study.runs("readings"), dataset=dataset, noise=noise)
    if runs.empty:
        return {}
    entropic = runs["loss.entropy"] > 0
    fixed = pick(runs, loss__relative=True, noise__redraw=False, noise__unit="sample")
    return {
        "as in the figure": fixed[~entropic[fixed.index]],
        "no relative scaling": pick(runs, loss__relative=False),
        "noise redrawn at each step": pick(runs, noise__redraw=True),
        "noise on single entries": pick(runs, noise__unit="entry"),
        "entropic matching": pd.concat([pick(fixed, method="mse"), runs[entropic]]),
    }


def training_noise(study: Study) -> Iterator[Claim]:
    cauchy = pick(study.runs("ns_cauchy", "wdrl_cauchy"), noise="cauchy")
    gaussian = pick(study.runs("ns_gaussian", "wdrl_gaussian", "dro"), noise="gaussian")
    spikes = "on Navier-Stokes with Cauchy training noise"
    bell = "on Navier-Stokes with Gaussian training noise"
    yield ordering("fig1", "Fig. 1", cauchy, "wdrl", HIGHER, "mse", spikes)
    yield ordering("fig2", "Fig. 2", gaussian, "wdrl", SAME, "mse", bell)
    yield _against_mse(study, "fig6-mse", "Fig. 6, 13, 17", cauchy, spikes)
    yield ordering("fig6-wdrl", "Fig. 6, 13, 17", cauchy, "wbm", LOWER, "wdrl", spikes)
    yield _against_mse(study, "fig7-mse", "Fig. 7, 14", gaussian, bell)
    for other in ("cvar", "chi_square"):
        yield ordering(f"fig7-{other}", "Fig. 7, 14", gaussian, "wbm", LOWER, other, bell)


def wave(study: Study) -> Iterator[Claim]:
    for key, source, noise in (("fig5", "Fig. 5, 12", "gaussian"), ("fig19", "Fig. 19", "cauchy")):
        runs = pick(study.runs("wave_noise"), noise=noise)
        yield _against_mse(study, key, source, runs, f"on wave with {title(noise)} training noise")


def _against_mse(study: Study, key: str, source: str, runs: pd.DataFrame, where: str) -> Claim:
    others = {}
    for name, read in readings(study, runs.dataset.iloc[0], runs.noise.iloc[0]).items():
        peers = pd.concat([read, runs]).drop_duplicates("key")
        finding = compare(pick(read, method="wbm"), pick(read, method="mse"), LOWER, peers)
        others[f"{name}, σ = {read.sigma.iloc[0]:g}"] = finding
    return replace(ordering(key, source, runs, "wbm", LOWER, "mse", where), readings=others)


def published(study: Study) -> Iterator[Claim]:
    for number, noise in ((5, "gaussian"), (6, "cauchy")):
        runs = pick(study.runs("published"), noise=noise)
        where = f"on the published {title(runs.dataset.iloc[0])} file with {title(noise)} noise"
        yield ordering(f"fig{number}-published", f"Fig. {number}", runs, "wbm", LOWER, "mse", where)


def noise_at_test(study: Study) -> Iterator[Claim]:
    for key, source, experiment, noise in (
        ("fig4", "Fig. 4, 11", "ns_test_noise", "cauchy"),
        ("fig18", "Fig. 18", "ns_test_noise", "gaussian"),
        ("fig8-etth1", "Fig. 8, 15", "etth1_test_noise", "cauchy"),
        ("fig9-etth1", "Fig. 9, 16", "etth1_test_noise", "gaussian"),
        ("fig8-etth2", "Fig. 8, 15", "etth2_test_noise", "cauchy"),
        ("fig9-etth2", "Fig. 9, 16", "etth2_test_noise", "gaussian"),
    ):
        runs = pick(study.runs(experiment), noise=noise)
        where = f"on {title(runs.dataset.iloc[0])} with {title(noise)} noise on the test inputs"
        entries = pick(runs, noise__unit="entry")
        claim = ordering(key, source, runs.drop(entries.index), "wbm", LOWER, "mse", where)
        reading = f"noise on single entries, σ = {entries.sigma.iloc[0]:g}"
        yield replace(claim, readings={reading: versus(entries, "wbm", "mse")})


def trends(study: Study) -> Iterator[Claim]:
    batches = study.runs("batch_size").query("batch_size <= 80")
    claim = "WBM's error is flat in the batch size, up to 80"
    yield _trend("fig20", "Fig. 20", claim, batches, "batch_size", SAME)
    scaled = omit(study.runs("multiplicative"), noise="none")
    claim = "WBM's error is stable across levels of multiplicative noise"
    yield _trend("fig23", "Fig. 23", claim, scaled, "sigma", SAME)
    claim = "WBM weakens as the noise grows more correlated"
    yield _trend("fig24", "Fig. 24", claim, study.runs("correlated"), "noise.alpha", HIGHER)
    runs = pick(study.runs("transport"), noise="gaussian")
    where = "on discontinuous transport with Gaussian training noise"
    yield ordering("discontinuous", "Sec. 7", runs, "wbm", HIGHER, "mse", where)
    for name, experiment in (("navier_stokes", "ns_cauchy"), ("wave", "wave_noise")):
        runs, where = pick(study.runs(experiment), noise="none"), f"on {title(name)} without noise"
        yield ordering(f"low-noise-{name}", "Sec. 7", runs, "wbm", HIGHER, "mse", where)


def _trend(key: str, source: str, claim: str, runs: pd.DataFrame, x: str, region: Region) -> Claim:
    wbm, low, high = pick(runs, method="wbm"), runs[x].min(), runs[x].max()
    finding = compare(wbm[wbm[x] == high], wbm[wbm[x] == low], region, runs)
    return Claim(key, source, claim, f"WBM's test error, {x} {high:g} / {low:g}", region, finding)


def timed(study: Study) -> pd.DataFrame:
    """The runs of Table 1. ``cost`` is their time, plus that of the grid which tuned them."""
    runs = pick(study.runs("ns_gaussian", "wdrl_gaussian", "dro"), noise="gaussian", sigma=0.5)
    grids = {method: choice.seconds for method, choice in choices(study).items()}
    return runs.assign(cost=runs.train_seconds + [grids.get(m, 0.0) for m in runs.method])


def cost(study: Study) -> Iterator[Claim]:
    def against(runs: pd.DataFrame, other: str, region: Region, score: str) -> Finding:
        return compare(pick(runs, method="wbm"), pick(runs, method=other), region, None, score)

    doro, seconds = "chi_square_doro", "train_seconds"
    ratio = f"training time, WBM / {title(doro)}"
    for number, dataset, by in ((21, "navier_stokes", "batch sizes"), (22, "wave", "dimensions")):
        finding = against(pick(study.runs("timing"), dataset=dataset), doro, NO_HIGHER, seconds)
        claim = f"WBM takes no longer than {title(doro)}, across {by}"
        yield Claim(f"fig{number}", f"Fig. {number}", claim, ratio, NO_HIGHER, finding)
    runs, tenth = timed(study), Region(high=0.1)
    for other, region, word in ((doro, NO_HIGHER, "no longer"), ("wdrl", LOWER, "less time")):
        claim = f"One WBM training takes {word} than one of {title(other)}"
        finding = against(runs, other, region, seconds)
        ratio = f"training time, WBM / {title(other)}"
        yield Claim(f"table1-{other}", "Table 1", claim, ratio, region, finding)
    for other, choice in choices(study).items():
        finding = against(runs, other, tenth, "cost")
        if missing := name_missing(pick(study.runs("tuning"), method=other)):
            finding = replace(finding, missing=missing + name_missing(pick(runs, method=other)))
        claim = f"WBM is ten times cheaper than {title(other)} once tuning is counted"
        ratio = f"training time, WBM / {title(other)} with its grid of {len(choice.scores)}"
        yield Claim(f"tuning-{other}", "Sec. 6.1, App. F", claim, ratio, tenth, finding)


def images(study: Study, experiment: str) -> pd.DataFrame:
    """CIFAR runs, with the accuracy that the noise costs and the last median input gradient."""
    runs = study.runs(experiment)
    runs = runs.assign(accuracy=100 - runs.error.clip(upper=100))
    model = ["dataset.train", "method", "seed"]
    clean = pick(runs, noise="none").set_index(model).accuracy.rename("clean_accuracy")
    runs = runs.join(clean, on=model)
    gradients = [
        read_history(run.folder)[-1].get("input_gradient_p50") if run.status == "done" else None
        for run in runs.itertuples()
    ]
    runs = runs.assign(lost=runs.clean_accuracy / runs.accuracy, gradient=gradients)
    return runs.astype({"gradient": float})


def kwon(study: Study) -> Iterator[Claim]:
    for experiment, name in (
        ("cifar10", "CIFAR-10"),
        ("cifar10_sizes", "CIFAR-10 at the other training sizes"),
        ("cifar100", "CIFAR-100"),
    ):
        runs = images(study, experiment)
        noisy, clean = runs[column(runs, "sigma") > 0], pick(runs, noise="none")
        for method, other in KWON_PAIRS.items():
            key, ours, theirs = (
                f"kwon-{experiment}-{title(method).lower()}",
                *map(title, (method, other)),
            )
            yield Claim(
                key,
                "Kwon, slides 14, 15",
                f"{ours} loses less accuracy than {theirs} to salt and pepper on {name}",
                f"clean over noisy accuracy, {ours} / {theirs}",
                LOWER,
                compare(pick(noisy, method=method), pick(noisy, method=other), LOWER, runs, "lost"),
            )
            if experiment == "cifar10":
                pair = pick(clean, method=method), pick(clean, method=other)
                yield Claim(
                    f"{key}-gradient",
                    "Kwon, slide 16",
                    f"{ours} has smaller input gradients than {theirs} on {name}",
                    f"median largest gradient entry, {ours} / {theirs}",
                    LOWER,
                    compare(*pair, LOWER, runs, "gradient"),
                )


GROUPS = (training_noise, wave, published, noise_at_test, trends, cost, kwon)
