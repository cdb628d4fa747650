"""The words that say which runs a figure or table shows."""

from collections import Counter
from collections.abc import Iterator
from typing import Any

import numpy as np
import pandas as pd

from wbm.analysis.runs import column, pick, spell, varying
from wbm.analysis.statistics import coverage, median_interval
from wbm.analysis.style import Look, look, rank, title

DASHES = ("-", "--", ":", "-.")  # for the variants of one loss
BATCHES = {  # by the scope of mis-pairing
    "group": "within groups that are the batches",
    "set": "across the whole set, so the batches are not the groups",
}
MEASURES = {
    "mae": "{} MAE",
    "mse": "{} MSE",
    "relative_l1": "relative L1 {} error (%)",
    "median_relative_l1": "median relative L1 {} error (%)",
    "accuracy": "{} error (%)",
}


def labelled(runs: pd.DataFrame) -> pd.DataFrame:
    """The runs in the order of a legend, with a ``look`` for each variant of each method.

    The looks then hold in every part of these runs, so that panels can share a legend.
    """
    looks: dict[Any, Look] = {}
    variants, titles = Counter[str](), set()
    for method in sorted(set(runs.method), key=rank):
        own = runs[runs.method == method]
        newest, options = own.iloc[-1].dropna(), varying(own, "loss.")
        usual = look(newest.loss, *map(newest.get, ("label", "colour", "marker")))
        name = usual.title + " + Mixup" * bool(newest.mixup) + " (oracle)" * bool(newest.oracle)
        name += f" ({method})" * (name in titles)  # a copied file may keep its label
        titles.add(name)
        for _, ones in own.groupby(options, dropna=False) if options else [((), own)]:
            words = spell(ones.iloc[0], options).replace("loss.", "").replace(" version=", " ")
            dashes = DASHES[variants[usual.colour] % len(DASHES)]
            variants[usual.colour] += 1
            label = f"{name} {words.removeprefix('version=')}".strip()
            looks |= dict.fromkeys(ones.index, usual._replace(title=label, dashes=dashes))
    return runs.loc[list(looks)].assign(look=pd.Series(looks, dtype=object))


def series(runs: pd.DataFrame) -> Iterator[tuple[Look, pd.DataFrame]]:
    """Each method, once for each setting of its options: its look, and its runs."""
    runs = runs if "look" in runs else labelled(runs)
    groups = runs.groupby(runs.look.map(lambda look: look.title))
    for _, ones in sorted(groups, key=lambda group: rank(group[1].method.iloc[0])):
        yield ones.look.iloc[0], ones


def measure(runs: pd.DataFrame) -> str:
    """Such as "Test MAE"."""
    metric = next(iter(runs.metric.dropna()), "test_error")
    split, _, score = metric.replace("clean_", "clean ").partition("_")
    words = MEASURES.get(score, "{} {score}").format(split, score=score)
    return words[0].upper() + words[1:]


def situation(runs: pd.DataFrame) -> str:
    """Such as "Wave, Cauchy noise on 30% of the training targets", as far as the runs agree."""
    dataset, noisy = runs.data.iloc[-1], runs[runs.noise != "none"]
    if noisy.empty:
        return f"{dataset}, no added noise"
    if any(column(noisy, name).nunique() > 1 for name in ("noise", "noise.where", "noise.unit")):
        return dataset
    first, shares = noisy.iloc[0], column(noisy, "noise.fraction").dropna().unique()
    kinds = " and ".join(map(title, first.noise.split("+")))
    level = f" of σ = {first.sigma:g}" if runs.sigma.nunique() == 1 and first.sigma > 0 else ""
    share = f"{shares[0]:.0%} of " if len(shares) == 1 and shares[0] < 1 else ""
    entries = "entries of the " * (first.get("noise.unit") == "entry")
    hit = "test inputs" if first["noise.where"] == "test" else "training targets"
    scopes = column(noisy, "noise.scope").dropna().unique()
    batches = f", {BATCHES[scopes[0]]}" if len(scopes) == 1 else ""
    return f"{dataset}, {kinds} noise{level} on {share}the {entries}{hit}{batches}"


def caption(runs: pd.DataFrame, words: str) -> str:
    return f"{situation(runs)}. {words}\n{small_print(runs)}"


def setup(runs: pd.DataFrame) -> str:
    """Such as "18,473 parameters, 10 epochs": what tells one scale of a study from another."""

    parts = []
    for name in ("parameters", "epochs"):
        if len(values := runs[name].dropna()):
            ends = dict.fromkeys(f"{end:,.0f}" for end in (values.min(), values.max()))
            parts.append(f"{' to '.join(ends)} {name if values.max() > 1 else name[:-1]}")
    return ", ".join(parts)


def small_print(runs: pd.DataFrame) -> str:
    """The profile, the seeds, and whatever would make the comparison unfair if unsaid."""
    counts = {len(ones) for _, of in series(runs) for _, ones in of.groupby("condition")}
    seeds = " to ".join(map(str, sorted({min(counts), max(counts)})))
    text = f"Profile {runs.profile.iloc[0]}, {setup(runs)}, {seeds} seed{'s' * (max(counts) > 1)}"
    if max(counts) > 1:
        levels = [median_interval(np.ones(n)).confidence for n in counts if coverage(n, 0) > 0]
        least = "at least " * (len(levels) > 1)
        text += f": medians with intervals of {least}{min(levels):.0%}"
    for data, times in column(runs, "dataset.time").groupby(runs.data):
        if times.nunique() == 1 and not isinstance(times.iloc[0], str):  # a file's names a column
            text += f". {data} to time {times.iloc[0]:g}"
    scaled = pick(runs, loss__relative=True)
    if len(scaled) and "loss.relative" not in varying(pick(runs, method=list(scaled.method))):
        names = ", ".join(look.title for look, _ in series(scaled))
        text += f". Losses that are divided by the batch's mean squared target: {names}"
    if diverged := (runs.status == "diverged").sum():
        text += f". Diverged runs, counted as infinite: {diverged}"
    if missing := runs.error.isna().sum():
        text += f". Runs missing: {missing} of {len(runs)}"
    return text + "."
