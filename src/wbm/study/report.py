"""The whole reproduction: figures, tables, ``claims.json`` and ``REPORT.md``."""

import json
import re
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path

import matplotlib
import pandas as pd

from wbm.analysis.findings import Claim, Finding, name_missing
from wbm.analysis.page import Block, write_page
from wbm.analysis.pictures import Picture
from wbm.analysis.style import RC
from wbm.analysis.tables import ABSENT, Table, interval, markdown
from wbm.storage import write_text
from wbm.study import kwon, overview, robust_wbm
from wbm.study.study import Study
from wbm.study.wbm_paper import accuracy, cost, theory

SECTIONS = (accuracy.SECTION, cost.SECTION, theory.SECTION, kwon.SECTION, robust_wbm.SECTION)
STATES = ("done", "diverged", "failed", "missing")
LONGEST_TABLE = 20  # rows; a longer one goes to the appendix
METHOD = (
    "A claim is a range for the ratio of two scores at the same seed. It is reproduced if the "
    "whole interval of the median ratio lies in that range, and not reproduced if none of it does; "
    "`docs/reproduction.md` has the rule, which was revised after a first study. The papers' plots "
    "were not available, so the claims are the orderings that their text states, and the noise "
    "levels are ours. The PDE data is regenerated from its equations, except in claims that name a "
    "published file. WDRL builds on L1, as in the paper, so compare it with L1 to see what its "
    "adversary adds. Each figure and verdict names its set-up, and none pools two."
)


@matplotlib.rc_context(RC)
def report_papers(folder: Path, out: Path, profile: str | None = None, titles: bool = True) -> str:
    """Write the report, and return what to print."""
    study = Study(folder, profile)
    by_paper: dict[str, list[Claim]] = defaultdict(list)
    body: list[Block] = []
    appendix: list[Block] = []
    for section in SECTIONS:
        items = [item for part in section.parts for item in part(study) if item]
        own = [item for item in items if isinstance(item, Claim)]
        by_paper[section.paper] += own
        verdicts, *details = _verdicts(section.name, own)
        body += [f"## {section.heading}", section.about, verdicts]
        for item in items:
            if isinstance(item, Picture) and (source := _source(item)):
                body.append(f"**{source}**")
            if isinstance(item, Table) and (item.detail or len(item.rows) > LONGEST_TABLE):
                details.append(item)
            elif not isinstance(item, Claim):
                body.append(item)
        if any(table.rows for table in details):
            appendix += [f"### {section.heading}", *details]
    head = ["# Results", *overview.findings(study, by_paper), "## Method", METHOD]
    head += [*overview.setups(study), *(f"**Warning.** {markdown(w)}" for w in study.warnings)]
    account = _account(study)
    appendix += ["### The runs", markdown(account), *_experiments(study)]
    appendix.append("`make figures` writes this file from the run records. Do not edit it.")
    _remove_last(out)
    write_page(out, [*head, *body, "## Appendix", *appendix], titles)
    entries = [
        claim.as_json() | {"paper": paper, "profile": study.profile}
        for paper, claims in by_paper.items()
        for claim in claims
    ]
    text = json.dumps(entries, indent=1, ensure_ascii=False, allow_nan=False)
    write_text(out / "claims.json", text + "\n")
    lines = [*(f"warning: {line}" for line in study.warnings), overview.counts(by_paper).text()]
    return "\n".join([*lines, "", account, f"Report: {out / 'REPORT.md'}"])


def _source(picture: Picture) -> str:
    numbered = re.fullmatch(r"fig0?(\d+)", picture.name)
    return picture.source or (f"Figure {numbered[1]}" if numbered else "")


def _verdicts(name: str, claims: list[Claim]) -> Iterator[Table]:
    """The verdicts, and then the tables for the appendix."""

    def result(finding: Finding) -> dict[str, str]:
        effect = finding.effect
        seeds = f"{effect.count} ({effect.confidence:.0%})" if effect else ABSENT
        row = {"Verdict": finding.verdict.words, "Ratio": interval(effect), "Seeds": seeds}
        notes = [*finding.notes, *["Runs are missing."] * bool(finding.missing)]
        more = {"Set-up": finding.setup, "Notes": " ".join(notes)}
        return row | {heading: text for heading, text in more.items() if text}

    rows, tests, variants = [], [], []
    for claim in claims:
        start = {"Source": claim.source, "Claim": claim.claim}
        rows.append(start | {"Claimed": str(claim.region)} | result(claim.finding))
        tests.append(start | {"The ratio is": claim.ratio})
        variants += [
            start | {"Variant": v} | result(f) for v, f in claim.variants.items() if f.effect
        ]
    caption = (
        "The claims and their verdicts: the median ratio with its interval, and the seeds with "
        "that interval's confidence. The appendix defines each ratio."
    )
    yield Table(name, caption, rows)
    yield Table(f"{name}_ratios", "What each claim is judged by.", tests)
    caption = "The same tests in other set-ups that the text allows. These are not in the count."
    yield Table(f"{name}_variants", caption, variants)


def _remove_last(out: Path) -> None:
    """The figures of the last report, which must not pass for results of these records."""
    last = (out / "REPORT.md").read_text() if (out / "REPORT.md").exists() else ""
    for name in re.findall(r'src="figures/(\w+)\.png"', last):
        for suffix in ("png", "pdf"):
            (out / "figures" / f"{name}.{suffix}").unlink(missing_ok=True)
        for table in (out / "tables").glob(f"{name}*_levels.*"):  # the numbers behind the figure
            table.unlink()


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
