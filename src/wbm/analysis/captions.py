"""The words that say which runs a figure or table shows."""

from collections.abc import Iterator

import numpy as np
import pandas as pd

from wbm.analysis.runs import column, pick, spell, varying
from wbm.analysis.statistics import coverage, median_interval
from wbm.analysis.style import rank, title


def series(runs: pd.DataFrame) -> Iterator[tuple[str, str, pd.DataFrame]]:
    """Each method, once for each setting of its options: the method, a label, and the runs."""
    for method in sorted(set(runs.method), key=rank):
        ones = runs[runs.method == method]
        options = [name for name in varying(ones) if name.startswith("loss.")]
        for _, variant in ones.groupby(options, dropna=False) if options else [((), ones)]:
            words = spell(variant.iloc[0], options).replace("loss.", "")
            yield method, f"{title(method)} {words}".strip(), variant


def measure(runs: pd.DataFrame) -> str:
    return next(iter(runs.measure.dropna()), "Test error")


def situation(runs: pd.DataFrame) -> str:
    """Such as "Wave, Cauchy noise on 30% of the training targets", for runs with one noise."""
    dataset, noisy = title(runs.dataset.iloc[0]), runs[runs.noise != "none"]
    if noisy.empty:
        return f"{dataset}, no noise"
    first, shares = noisy.iloc[0], column(noisy, "noise.fraction").dropna().unique()
    kinds = " and ".join(map(title, first.noise.split("+")))
    level = f" of σ = {first.sigma:g}" if runs.sigma.nunique() == 1 and first.sigma > 0 else ""
    share = f"{shares[0]:.0%} of " if len(shares) == 1 and shares[0] < 1 else ""
    entries = "entries of the " * (first.get("noise.unit") == "entry")
    hit = "test inputs" if first["noise.where"] == "test" else "training targets"
    return f"{dataset}, {kinds} noise{level} on {share}the {entries}{hit}"


def small_print(runs: pd.DataFrame) -> str:
    """The profile, the seeds, and whatever would make the comparison unfair if unsaid."""
    counts = {len(ones) for _, _, of in series(runs) for _, ones in of.groupby("condition")}
    seeds = " to ".join(map(str, sorted({min(counts), max(counts)})))
    text = f"Profile {runs.profile.iloc[0]}, {seeds} seed{'s' * (max(counts) > 1)}"
    if max(counts) > 1:
        levels = [median_interval(np.ones(n)).confidence for n in counts if coverage(n, 0) > 0]
        least = "at least " * (len(levels) > 1)
        text += f": medians with intervals of {least}{min(levels):.0%}"
    horizons = column(pick(runs, dataset="navier_stokes"), "dataset.time").unique()
    if len(horizons) == 1:
        text += f". Navier-Stokes to time {horizons[0]:g}"
    scaled = pick(runs, loss__relative=True)
    if len(scaled) and "loss.relative" not in varying(pick(runs, method=list(scaled.method))):
        names = ", ".join(map(title, sorted(set(scaled.method), key=rank)))
        text += f". Divided by the batch's mean y²: {names}"
    if diverged := (runs.status == "diverged").sum():
        text += f". Diverged runs, counted as infinite: {diverged}"
    if missing := runs.error.isna().sum():
        text += f". Runs missing: {missing} of {len(runs)}"
    return text + "."
