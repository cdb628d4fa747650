"""The whole reproduction: figures, tables, ``claims.json`` and ``REPORT.md``."""

import json
import re
from collections import Counter
from collections.abc import Iterator
from pathlib import Path

import matplotlib
import pandas as pd

from wbm.analysis.findings import Claim, Finding, name_missing
from wbm.analysis.page import Block, write_page
from wbm.analysis.pictures import Picture
from wbm.analysis.style import RC
from wbm.analysis.tables import ABSENT, Table, interval, markdown
from wbm.analysis.verdict import Verdict
from wbm.storage import write_text
from wbm.study import kwon, robust_wbm
from wbm.study.study import Study
from wbm.study.wbm_paper import accuracy, cost, theory

SECTIONS = (accuracy.SECTION, cost.SECTION, theory.SECTION, kwon.SECTION, robust_wbm.SECTION)
STATES = ("done", "diverged", "failed", "missing")
SCALE = (
    "**This is not the papers' scale.** The `{profile}` profile trains smaller models, for less "
    "time, on coarser or fewer samples. A verdict says what happens here: it neither confirms nor "
    "refutes what happens at full size. The settings are those stored with the records, in "
    "`runs/plans.jsonl`, whatever the profile's file says now."
)
METHOD = (
    "The PDE data is regenerated from its equations, except in claims that name a published file. "
    "The papers' plots were not available, so the claims are the orderings that their text states, "
    "and the noise levels are ours. Each verdict is computed from paired seeds, by the rule in "
    "`docs/reproduction.md`. One from 3 seeds says only that all three agree. WDRL builds on L1, "
    "as in the paper, so compare it with L1 to see what its adversary adds."
)


@matplotlib.rc_context(RC)
def report_papers(folder: Path, out: Path, profile: str | None = None, titles: bool = True) -> str:
    """Write the report, and return what to print."""
    study = Study(folder, profile)
    claims: list[Claim] = []
    body: list[Block] = []
    for section in SECTIONS:
        items = [item for part in section.parts for item in part(study) if item]
        own = [item for item in items if isinstance(item, Claim)]
        claims += own
        body += [f"## {section.heading}", section.about, *_verdicts(section.name, own)]
        for item in items:
            if isinstance(item, Picture) and item.name.startswith("fig"):
                body.append(f"**Figure {item.name[3:].lstrip('0').replace('_', ' ')}**")
            if not isinstance(item, Claim):
                body.append(item)
    counts = Counter(claim.finding.verdict for claim in claims)
    tally = f"{len(claims)} claims: " + ", ".join(f"{counts[v]} {_words(v)}" for v in Verdict)
    head = ["# Results", "`make figures` writes this file from the run records. Do not edit it."]
    head += [f"**{tally}.**", *(f"**Warning.** {markdown(line)}" for line in study.warnings)]
    head += [SCALE.format(profile=study.profile)] * (study.profile != "paper") + [METHOD]
    account = _account(study)
    _remove_figures(out)
    write_page(out, [*head, *body, "## The runs", markdown(account), *_experiments(study)], titles)
    entries = [claim.as_json() | {"profile": study.profile} for claim in claims]
    text = json.dumps(entries, indent=1, ensure_ascii=False, allow_nan=False)
    write_text(out / "claims.json", text + "\n")
    lines = [*(f"warning: {line}" for line in study.warnings), tally, account]
    return "\n".join([*lines, f"Report: {out / 'REPORT.md'}"])


def _words(verdict: Verdict) -> str:
    return verdict.replace("_", " ")


def _verdicts(name: str, claims: list[Claim]) -> Iterator[Table]:
    def result(finding: Finding) -> dict[str, str]:
        effect = finding.effect
        seeds = f"{effect.count} ({effect.confidence:.0%})" if effect else ABSENT
        row = {"Median [interval]": interval(effect), "Seeds (confidence)": seeds}
        row["Verdict"] = _words(finding.verdict)
        return row | ({"Notes": " ".join(finding.notes)} if finding.notes else {})

    rows, variants = [], []
    for claim in claims:
        start = {"Source": claim.source, "Claim": claim.claim}
        tested = {"Ratio": claim.ratio, "Claimed": str(claim.region)}
        rows.append(start | tested | result(claim.finding))
        variants += [
            start | {"Variant": v} | result(f) for v, f in claim.variants.items() if f.effect
        ]
    yield Table(name, "The claims and their verdicts.", rows)
    caption = "The same tests in other set-ups that the text allows. These are not in the count."
    yield Table(f"{name}_variants", caption, variants)


def _remove_figures(out: Path) -> None:
    """Those of the last report, which must not pass for results of these records."""
    last = (out / "REPORT.md").read_text() if (out / "REPORT.md").exists() else ""
    for name in re.findall(r'src="figures/(\w+)\.png"', last):
        for suffix in ("png", "pdf"):
            (out / "figures" / f"{name}.{suffix}").unlink(missing_ok=True)


def _account(study: Study) -> str:
    planned = study.runs(*study.experiments)
    counts = ", ".join(f"{sum(planned.status == state)} {state}" for state in STATES)
    line = f"{len(planned)} planned runs at the {study.profile} profile: {counts}."
    if unplanned := sum(~study.found.key.isin(planned.key)):
        line += f" Records that match no planned run, and are not used: {unplanned}."
    return f"{line} Devices: {_devices(planned)}."


def _devices(runs: pd.DataFrame) -> str:
    counts = runs.device[runs.error.notna()].fillna("not recorded").value_counts()
    return "; ".join(f"{name} ({count} runs)" for name, count in counts.items()) or "none"


def _experiments(study: Study) -> Iterator[Block]:
    experiments = sorted(study.experiments.items())
    rows = [
        {"Experiment": name, "Seeds": str(runs.seed.nunique())}
        | {state.title(): str(sum(runs.status == state)) for state in STATES}
        | {"Devices": _devices(runs)}
        for name, runs in experiments
    ]
    yield Table("runs", "The runs of each experiment. Some are shared.", rows)
    for name, runs in experiments:
        if (runs.status != "missing").any() and (missing := name_missing(runs)):
            listing = "\n".join(["```", *missing, "```"])
            yield f"<details><summary>Missing from {name}</summary>\n\n{listing}\n\n</details>"
