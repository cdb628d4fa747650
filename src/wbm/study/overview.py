"""The report's first screen: what was found, and at which scale. All of it is computed."""

from collections import Counter
from collections.abc import Iterator
from typing import get_args

import pandas as pd

from wbm.analysis.captions import setup
from wbm.analysis.findings import Claim, Kind
from wbm.analysis.page import Block
from wbm.analysis.runs import pick
from wbm.analysis.style import title
from wbm.analysis.tables import ABSENT, Table, interval, markdown, number
from wbm.analysis.verdict import LOWER, Verdict
from wbm.study.study import Study
from wbm.study.wbm_paper import headline

ByPaper = dict[str, list[Claim]]


def findings(study: Study, by_paper: ByPaper) -> Iterator[Block]:
    accuracy = {p: [c for c in claims if c.kind == "accuracy"] for p, claims in by_paper.items()}
    wins = [claim for claim in accuracy["WBM"] if claim.region == LOWER]
    lines = [
        f"**Does WBM beat its baselines?** Of {len(wins)} such claims: {_tally(wins)}.",
        *(_in_short(claim) for claim in wins if claim.id in ("fig6-mse", "fig6-paper-size")),
        f"**Does the gradient penalty help?** Of Kwon et al.'s {len(accuracy['Kwon et al.'])} "
        f"claims on trained models: {_tally(accuracy['Kwon et al.'])}.",
    ]
    if study.profile != "paper":
        lines.append(
            "**Most of this is not the papers' scale.** A verdict says what happens in "
            "[its set-up](#method). It neither confirms nor refutes what happens at full size."
        )
    yield "## Findings"
    yield "\n".join(f"- {line}" for line in lines)
    yield counts(by_paper)
    yield from (table for table in headline.table(study) if isinstance(table, Table))


def _tally(claims: list[Claim]) -> str:
    found = Counter(claim.finding.verdict for claim in claims)
    return ", ".join(f"{found[verdict]} {verdict.words}" for verdict in Verdict)


def _in_short(claim: Claim) -> str:
    found = claim.finding
    line = f'"{markdown(claim.claim)}": **{found.verdict.words}**'
    if found.effect:
        line += f". Its error is {interval(found.effect)} times MSE's ({found.setup})"
    return line + (", since some of its runs are missing." if found.missing else ".")


def counts(by_paper: ByPaper) -> Table:
    rows = []
    for kind in get_args(Kind):
        for paper, claims in by_paper.items():
            if found := Counter(claim.finding.verdict for claim in claims if claim.kind == kind):
                cells = {verdict.words.capitalize(): str(found[verdict]) for verdict in Verdict}
                rows.append({"Kind": kind.capitalize(), "Paper": paper} | cells)
    caption = "The verdicts by kind. Theory is numerical checks on small problems."
    return Table("verdicts", caption, rows)


def setups(study: Study) -> Iterator[Block]:
    """Which experiments ran with which network and training, and how well that learns."""
    studies = [study, *filter(None, [study.paper_size])]
    groups: dict[tuple[str, str, str], dict[str, pd.DataFrame]] = {}
    for own in studies:
        for name, runs in sorted(own.experiments.items()):
            for data, ones in runs[runs.error.notna()].groupby("data"):
                groups.setdefault((own.profile, str(data), setup(ones)), {})[name] = ones
    rows = []
    for (profile, data, words), experiments in sorted(groups.items()):
        runs = pd.concat(experiments.values()).drop_duplicates(["setup", "seed"])
        shares = runs[runs.hard.isna()].groupby("setup").clean_share.median().dropna()
        ends = dict.fromkeys(number(share) for share in (shares.min(), shares.max()))
        row = {"Profile": profile, "Data": data, "Set-up": words}
        row["Clean MSE / trivial"] = " to ".join(ends) or ABSENT
        rows.append(row | {"Experiments": ", ".join(experiments)})
    caption = (
        "The set-ups, as the records have them, whatever the profile's file says now. One can "
        "learn if its clean MSE run has at most 0.85 of the trivial predictor's error."
    )
    yield Table("setups", caption, rows)
    yield from _earlier_code(studies)


def _earlier_code(studies: list[Study]) -> Iterator[str]:
    """A loss keeps its name through revisions, so say where a result is not of the newest."""
    records = sorted((r for own in studies for r in own.records), key=lambda r: r["ended"] or "")
    versions = {record["key"]: record["version"].get("loss") for record in records}
    newest = {record["config"]["loss"]["name"]: versions[record["key"]] for record in records}
    for loss, version in sorted(newest.items()):
        earlier = [
            name
            for own in studies
            for name, runs in sorted(own.experiments.items())
            if any(versions.get(key, version) != version for key in pick(runs, loss=loss).key)
        ]
        if earlier:
            yield markdown(
                f"{title(loss)} had earlier code than at its last run in: {', '.join(earlier)}."
            )
