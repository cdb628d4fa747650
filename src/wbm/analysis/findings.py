"""The verdict rule, applied to runs."""

import math
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pandas as pd

from wbm.analysis.runs import spell, varying
from wbm.analysis.statistics import Estimate, paired_ratio
from wbm.analysis.verdict import Region, Verdict, any_learned, judge


@dataclass(frozen=True)
class Finding:
    verdict: Verdict
    effect: Estimate | None = None
    seeds: list[int] = field(default_factory=list)
    cells: dict[str, Estimate] = field(default_factory=dict)  # the effect in each condition
    notes: list[str] = field(default_factory=list)
    missing: list[str] = field(default_factory=list)

    def as_json(self) -> dict[str, Any]:
        return {
            "verdict": self.verdict,
            "effect": _effect(self.effect) if self.effect else None,
            "seeds": self.seeds,
            "cells": {name: _effect(effect) for name, effect in self.cells.items()},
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
    readings: dict[str, Finding] = field(default_factory=dict)  # the same test, read another way

    def as_json(self) -> dict[str, Any]:
        head = {name: getattr(self, name) for name in ("id", "source", "claim", "ratio")}
        region = {"claimed": [self.region.low, _number(self.region.high)]}
        readings = {name: finding.as_json() for name, finding in self.readings.items()}
        return head | region | self.finding.as_json() | {"readings": readings}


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
    region: Region,
    peers: pd.DataFrame | None,
    score: str = "error",
) -> Finding:
    """Judge subject / reference: two methods in the conditions they share, or two conditions.

    ``peers`` are the runs of all methods, which say whether a cell was learned. A timing has none.
    """
    subject, reference = _shared(subject, reference), _shared(reference, subject)
    both = pd.concat([subject, reference])
    if missing := name_missing(both, score):
        return Finding(Verdict.NOT_RUN, missing=missing)
    if subject.empty or reference.empty:
        return Finding(Verdict.NOT_RUN, notes=["No experiment plans these runs."])
    ours, theirs = (_by_seed(runs, score) for runs in (subject, reference))
    conditions = subject.drop_duplicates("condition").set_index("condition").loc[ours.index]
    labels = [spell(run, varying(conditions)) for _, run in conditions.iterrows()]
    labels = [label or "the only cell" for label in labels]
    pairs = list(zip(ours.index, theirs.index, strict=True))
    kept = np.array([peers is None or learned(peers, a) & learned(peers, b) for a, b in pairs])
    notes = []
    if not kept.all():
        where = "in any cell" if not kept.any() else "at " + ", ".join(np.array(labels)[~kept])
        notes.append(f"No method beats the trivial predictor by 15% {where}.")
    if peers is not None and any(
        keep and not (learned(both, a) or learned(both, b))
        for keep, (a, b) in zip(kept, pairs, strict=True)
    ):
        notes.append("In a cell, neither side beats the trivial predictor by 15%; others do.")
    if diverged := (both.status == "diverged").sum():
        notes.append(f"Diverged runs, counted as losses: {diverged}.")
    pooled = kept if kept.any() else ~kept
    effect = paired_ratio(ours[pooled], theirs[pooled])
    cells = {name: paired_ratio(ours.iloc[i], theirs.iloc[i]) for i, name in enumerate(labels)}
    verdict = judge(effect, region) if kept.any() else Verdict.INCONCLUSIVE
    return Finding(verdict, effect, ours.columns.tolist(), cells if len(cells) > 1 else {}, notes)


def _shared(runs: pd.DataFrame, others: pd.DataFrame) -> pd.DataFrame:
    runs = runs[runs.seed.isin(others.seed)]
    common = runs.condition.isin(others.condition)
    return runs[common] if common.any() else runs


def _by_seed(runs: pd.DataFrame, score: str) -> pd.DataFrame:
    scores = runs[score].mask(runs.status == "diverged", math.inf)
    return runs.assign(score=scores).pivot(index="condition", columns="seed", values="score")


def learned(runs: pd.DataFrame, condition: str) -> bool:
    """Whether a method, with all of its seeds, beats the trivial predictor in this condition."""
    cell = runs[runs.condition == condition]
    options = ["method", *(name for name in cell if name.startswith("loss."))]
    ratios = [ones.error / ones.trivial for _, ones in cell.groupby(options, dropna=False)]
    return any_learned(ratio for ratio in ratios if ratio.notna().all())


def name_missing(runs: pd.DataFrame, score: str = "error") -> list[str]:
    """One line for each setting that lacks a result, with its seeds."""
    absent = runs[runs[score].isna() & (runs.status != "diverged")]
    if absent.empty:
        return []
    own = {m: varying(ones) for m, ones in runs.groupby("method")}
    seeds: dict[str, list[str]] = {}
    for _, run in absent.iterrows():
        settings = dict.fromkeys(["dataset", "method", "noise", "sigma", *own[run.method]])
        name = spell(run, settings).replace("method=", "loss=").replace("+mixup", " mixup=true")
        seeds.setdefault(name, []).append(f"{run.seed}{' (failed)' * (run.status == 'failed')}")
    return [f"{name} seed={','.join(numbers)}" for name, numbers in seeds.items()]
