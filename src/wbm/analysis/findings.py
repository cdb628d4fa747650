"""The verdict rule, applied to runs."""

import math
from dataclasses import dataclass, field
from typing import Any, Literal

import numpy as np
import pandas as pd

from wbm.analysis.captions import setup
from wbm.analysis.runs import spell, varying
from wbm.analysis.statistics import Estimate, paired_ratio
from wbm.analysis.verdict import FEWEST_SEEDS, LOWER, Region, Verdict, judge, learns

Kind = Literal["accuracy", "cost", "theory"]


@dataclass(frozen=True)
class Finding:
    verdict: Verdict
    effect: Estimate | None = None
    seeds: list[int] = field(default_factory=list)
    conditions: dict[str, Estimate] = field(default_factory=dict)  # the effect in each
    notes: list[str] = field(default_factory=list)
    missing: list[str] = field(default_factory=list)
    setup: str = ""  # the size of the model and of its training

    def as_json(self) -> dict[str, Any]:
        return {
            "verdict": self.verdict,
            "effect": _effect(self.effect) if self.effect else None,
            "seeds": self.seeds,
            "setup": self.setup,
            "conditions": {name: _effect(effect) for name, effect in self.conditions.items()},
            "notes": self.notes,
            "missing": self.missing,
        }


@dataclass(frozen=True)
class Claim:
    id: str
    source: str
    claim: str
    ratio: str  # what the effect is
    region: Region
    finding: Finding
    variants: dict[str, Finding] = field(default_factory=dict)  # the same test, set up otherwise
    kind: Kind = "accuracy"

    def as_json(self) -> dict[str, Any]:
        head = {name: getattr(self, name) for name in ("id", "kind", "source", "claim", "ratio")}
        region = {"claimed": [self.region.low, _number(self.region.high)]}
        variants = {name: finding.as_json() for name, finding in self.variants.items()}
        return head | region | self.finding.as_json() | {"variants": variants}


def _effect(effect: Estimate) -> dict[str, Any]:
    interval = [_number(effect.low), _number(effect.high)]
    confidence = _number(effect.confidence)
    return {"median": _number(effect.median), "interval": interval, "confidence": confidence}


def _number(value: float) -> float | None:
    """JSON has no infinity, so it is null."""
    return float(f"{value:.4g}") if math.isfinite(value) else None


def compare(
    subject: pd.DataFrame,
    reference: pd.DataFrame,
    region: Region = LOWER,
    study_runs: pd.DataFrame | None = None,
    score: str = "error",
) -> Finding:
    """Judge subject / reference: two methods in the conditions they share, or two conditions.

    With ``study_runs``, the rows of a study that the two sides were picked from, only set-ups
    that can learn count. A timing has none.
    """
    planned = not (subject.empty or reference.empty)
    subject, reference = _shared(subject, reference), _shared(reference, subject)
    both = pd.concat([subject, reference])
    if missing := name_missing(both, score):
        return Finding(Verdict.NOT_RUN, missing=missing)
    if subject.empty or reference.empty:
        note = "The two sides share no set-up." if planned else "No experiment plans these runs."
        return Finding(Verdict.NOT_RUN, notes=[note])
    ours, theirs = (_by_seed(runs, score) for runs in (subject, reference))
    conditions = subject.drop_duplicates("condition").set_index("condition").loc[ours.index]
    settings = varying(conditions)
    labels = np.array([spell(run, settings) for run in conditions.to_dict("records")])

    def where(some: np.ndarray) -> str:
        return "" if some.all() else " at " + ", ".join(labels[some])

    kept, notes = np.ones(len(ours), dtype=bool), []
    if study_runs is not None:
        shares = _clean_shares(study_runs[study_runs.seed.isin(both.seed)])
        clean = np.maximum(shares[ours.index].to_numpy(), shares[theirs.index].to_numpy())
        if np.isnan(clean).any():
            note = "The clean MSE run, which shows whether the set-up can learn, is missing."
            return Finding(Verdict.NOT_RUN, notes=[note])
        kept = np.array([learns(share) for share in clean])
        if not kept.all():
            notes.append(f"Clean MSE does not beat the trivial predictor by 15%{where(~kept)}.")
        if (lost := _loses_to_trivial(subject) & _loses_to_trivial(reference)).any():
            notes.append(f"Both sides are worse than the trivial predictor{where(lost)}.")
    if ours.shape[1] < FEWEST_SEEDS:
        notes.append(f"A verdict needs {FEWEST_SEEDS} seeds.")
    if diverged := (both.status == "diverged").sum():
        notes.append(f"Diverged runs, counted as losses: {diverged}.")
    if len(devices := sorted(set(both.device.dropna()))) > 1:
        notes.append(f"The runs were made on different devices: {'; '.join(devices)}.")
    pooled = kept if kept.any() else ~kept
    effect = paired_ratio(ours[pooled], theirs[pooled])
    each = {str(name): paired_ratio(ours.iloc[i], theirs.iloc[i]) for i, name in enumerate(labels)}
    verdict = judge(effect, region) if kept.any() else Verdict.INCONCLUSIVE
    each = each if len(each) > 1 else {}
    return Finding(verdict, effect, ours.columns.tolist(), each, notes, setup=setup(both))


def _clean_shares(runs: pd.DataFrame) -> pd.Series:
    """For each condition, the median over the planned seeds. NaN until all of those have run."""
    planned = runs[runs.clean_status.notna()].drop_duplicates(["condition", "seed"])
    shares = planned.groupby("condition").clean_share.median(skipna=False)
    return shares.reindex(runs.condition.unique())


def _loses_to_trivial(runs: pd.DataFrame) -> np.ndarray:
    shares = _by_seed(runs.assign(share=runs.error / runs.trivial), "share")
    return (shares.median(axis=1) > 1).to_numpy()


def _shared(runs: pd.DataFrame, others: pd.DataFrame) -> pd.DataFrame:
    runs = runs[runs.seed.isin(others.seed)]
    common = runs.condition.isin(others.condition)
    # Only a method against itself is about two conditions. Two methods need one set-up.
    return runs if set(runs.method) == set(others.method) and not common.any() else runs[common]


def _by_seed(runs: pd.DataFrame, score: str) -> pd.DataFrame:
    scores = runs[score].mask(runs.status == "diverged", math.inf)
    return runs.assign(score=scores).pivot(index="condition", columns="seed", values="score")


def name_missing(runs: pd.DataFrame, score: str = "error") -> list[str]:
    """One line for each setting that lacks a result, with its seeds."""
    absent = runs[runs[score].isna() & (runs.status != "diverged")]
    if absent.empty:
        return []
    own = {m: varying(ones) for m, ones in runs.groupby("method")}
    seeds: dict[str, list[str]] = {}
    for run in absent.to_dict("records"):
        settings = dict.fromkeys(["dataset", "method", "noise", "sigma", *own[run["method"]]])
        name = spell(run, settings).replace("method=", "loss=")
        name = name.replace("+mixup", " mixup=true").replace("+oracle", " oracle=true")
        failed = " (failed)" * (run["status"] == "failed")
        seeds.setdefault(name, []).append(f"{run['seed']}{failed}")
    return [f"{name} seed={','.join(numbers)}" for name, numbers in seeds.items()]
