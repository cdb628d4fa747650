"""The whole reproduction: figures, tables, ``claims.json`` and ``REPORT.md``."""

import json
import os
from collections import Counter
from collections.abc import Callable, Iterable
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from pathlib import Path

import matplotlib

from wbm.analysis import style
from wbm.analysis.findings import Claim, name_missing
from wbm.analysis.tables import Table
from wbm.analysis.verdict import Verdict
from wbm.storage import write_text
from wbm.study import claims, paper_figures, paper_tables, robust
from wbm.study.paper_figures import Figures
from wbm.study.proposition_claims import Measured, load_measured, proposition_claims
from wbm.study.proposition_figures import proposition_figures
from wbm.study.study import Study
from wbm.study.tuning import choices

SCALE = (
    "**This is not the papers' scale.** The `{profile}` profile trains smaller models, for less "
    "time, on coarser or fewer samples. A verdict says what happens here: it neither confirms nor "
    "refutes what happens at full size."
)
METHOD = (
    "The PDE data is regenerated from its equations, except in claims that name a published file. "
    "The papers' plots were not available, so the claims are the orderings that their text states, "
    "and the noise levels are ours. Each verdict is computed from paired seeds, by the rule in "
    "`docs/reproduction.md`. One from 3 seeds says only that all three agree. WDRL builds on L1, "
    "as in the paper, so compare it with L1 to see what its adversary adds."
)
TIMING = (
    "Times are `train_seconds`, the time spent in training steps. Runs share their machine with "
    "another worker, so read the paired ratios and not the seconds. The cost with tuning grows "
    "with the grid: a method as fast as WBM is ten times dearer once its grid has nine values."
)


def report_papers(folder: Path, out: Path, profile: str | None = None) -> str:
    """Write the report, and return what to print."""
    study, measured = Study(folder, profile), load_measured(folder / "propositions.json")
    with ProcessPoolExecutor(min(os.cpu_count() or 1, 4)) as pool:
        study.plan_all(pool)
        groups = [partial(group, study) for group in (*paper_figures.GROUPS, robust.figures)]
        groups.append(partial(proposition_figures, measured))
        drawing = [pool.submit(_save_figures, group, out / "figures") for group in groups]
        trained = [claim for group in claims.GROUPS for claim in group(study)]
        proved = list(proposition_claims(measured))
        drawn = {name for job in drawing for name in job.result()}
    page = Page(out, drawn)
    warnings = [line for choice in choices(study).values() for line in choice.mismatches]
    page.add("# Results", "`make figures` writes this file from the run records. Do not edit it.")
    page.add(f"**{tally(trained + proved)}.**", *(f"**Warning.** {line}" for line in warnings))
    if study.profile != "paper":
        page.add(SCALE.format(profile=study.profile))
    page.add(METHOD)
    _reproduction(page, study, trained, proved)
    _own_method(page, study, measured)
    absent = _runs(page, study)
    entries = [claim.as_json() | {"profile": study.profile} for claim in trained + proved]
    text = json.dumps(entries, indent=1, ensure_ascii=False, allow_nan=False)
    write_text(out / "claims.json", text + "\n")
    write_text(out / "REPORT.md", "\n\n".join(page.blocks) + "\n")
    lines = [*(f"warning: {line}" for line in warnings), tally(trained + proved), absent]
    return "\n".join([*lines, f"Report: {out / 'REPORT.md'}"])


def tally(judged: list[Claim]) -> str:
    counts = Counter(claim.finding.verdict for claim in judged)
    return f"{len(judged)} claims: " + ", ".join(
        f"{counts[v]} {v.replace('_', ' ')}" for v in Verdict
    )


def _save_figures(group: Callable[[], Figures], folder: Path) -> set[str]:
    drawn = set()
    with matplotlib.rc_context(style.RC):
        for name, figure in group():
            if figure:
                style.save(figure, folder / name)
                drawn.add(name)
            else:  # one from earlier records must not pass for a result of these
                (folder / f"{name}.png").unlink(missing_ok=True)
                (folder / f"{name}.pdf").unlink(missing_ok=True)
    return drawn


class Page:
    """The blocks of ``REPORT.md``. A table that is added also gets its own files."""

    def __init__(self, out: Path, drawn: set[str]) -> None:
        self.out, self.drawn = out, drawn
        self.blocks: list[str] = []

    def add(self, *blocks: str | Table) -> None:
        for block in blocks:
            if isinstance(block, Table):
                block.save(self.out / "tables")
                block = block.markdown().strip()
            self.blocks.append(block)

    def show(self, names: Iterable[str]) -> None:
        for name in filter(self.drawn.__contains__, names):
            caption = f"Figure {name[3:].lstrip('0')}" if name.startswith("fig") else name
            caption = caption.replace("_", " ")
            label = f"**{caption}**<br>" if name.startswith("fig") else ""
            self.add(f'{label}<img src="figures/{name}.png" alt="{caption}" width="620">')


def _reproduction(page: Page, study: Study, trained: list[Claim], proved: list[Claim]) -> None:
    grids = choices(study)
    kwon = [claim for claim in trained + proved if claim.id.startswith("kwon")]
    page.show(["fig06"])
    page.add("## The WBM paper", "### Experiments")
    caption = "Dakhmouche, Lunati and Gorji: the claims about trained models."
    page.add(paper_tables.verdicts("claims", caption, (c for c in trained if c not in kwon)))
    page.add("### Propositions")
    caption = "Numerical checks on small problems. They test the statements, not the proofs."
    page.add(paper_tables.verdicts("propositions", caption, (c for c in proved if c not in kwon)))
    page.show(["prop_4_1", "prop_5_1", "corollaries", "appendix_c"])
    page.add("### Other readings", paper_tables.other_readings(trained + proved))
    page.add("### Where a gain comes from", paper_tables.two_by_two(study))
    page.show(["two_by_two"])
    page.add("### Tuning and cost", paper_tables.tuning(grids), paper_tables.times(study, grids))
    page.add(TIMING, "### Figures")
    page.show(
        [*sorted(n for n in page.drawn if n.startswith("fig") and n != "fig06"), "discontinuous"]
    )
    page.add("### Mis-paired targets", "The paper has no such experiment.")
    page.show(["mispairing"])
    caption = "Kwon et al.: the gradient penalty, which they call WDRO."
    page.add("## Kwon et al.", paper_tables.verdicts("kwon_claims", caption, kwon))
    page.add(paper_tables.accuracies(study))
    page.show(["kwon_accuracy", "kwon_gradients", "kwon_approximation"])


def _own_method(page: Page, study: Study, measured: Measured) -> None:
    targets = list(robust.targets(study, measured))
    counts = Counter(target.outcome.partition(",")[0] for target in targets)
    outcomes = ", ".join(f"{counts[outcome]} {outcome}" for outcome in ("met", "missed", "not run"))
    page.add(
        "## Robust WBM",
        "**This is this project's own method.** It is in neither paper, and nothing in this "
        f"section counts toward the verdicts. Of its {len(targets)} targets: {outcomes}.",
    )
    page.show(["robust_wbm"])
    page.add(robust.target_table(targets), robust.losing(study), robust.errors(study))
    page.add(robust.ablation(study), robust.detection(study), robust.slopes(measured))


def _runs(page: Page, study: Study) -> str:
    """Add the account of the runs, and return its first line."""
    planned = study.runs(*study.experiments)
    states = ("done", "diverged", "failed", "missing")
    counts = ", ".join(f"{sum(planned.status == state)} {state}" for state in states)
    line = f"{len(planned)} planned runs at the {study.profile} profile: {counts}"
    if unplanned := sum(~study.found.key.isin(planned.key)):
        line += f". Records that match no planned run, and are not used: {unplanned}"
    rows = [
        [name, str(runs.seed.nunique()), *(str(sum(runs.status == state)) for state in states)]
        for name, runs in sorted(study.experiments.items())
    ]
    header = ["Experiment", "Seeds", *map(str.capitalize, states)]
    devices = ", ".join(sorted(set(planned.device.dropna()))) or "none"
    page.add("## The runs", f"{line}. Devices: {devices}.")
    page.add(Table("runs", "The runs of each experiment. Some are shared.", header, rows))
    for name, runs in sorted(study.experiments.items()):
        if missing := name_missing(runs):
            listing = "\n".join(["```", *missing, "```"])
            page.add(f"<details><summary>Missing from {name}</summary>", listing, "</details>")
    return line
