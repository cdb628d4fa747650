"""A sweep's outlook by experiment: its runs, and the steps, disk and hours that they still need."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field

from tabulate import tabulate

from wbm.errors import InputError
from wbm.runs.config import Config
from wbm.sweeps.cost import Cost, Estimator
from wbm.sweeps.job import Runs, by_training
from wbm.sweeps.status import Status

TOTAL = "total"
HEADERS = ("experiment", "runs", "done", "to do", "steps", "disk (GB)", "hours")


@dataclass
class Row:
    runs: int = 0
    done: int = 0
    cost: Cost = field(default_factory=Cost)

    def cells(self) -> tuple[float, ...]:
        to_do, cost = self.runs - self.done, self.cost
        return self.runs, self.done, to_do, cost.steps, cost.disk / 1e9, cost.seconds / 3600


def dry_run(configs: Sequence[Config], statuses: Sequence[Status], threads: int) -> str:
    """A run that experiments share counts for each of them, and once in the total."""
    rows: dict[str, Row] = defaultdict(Row)
    for config, run in zip(configs, statuses, strict=True):
        for name in (*config.experiments, TOTAL):
            rows[name].runs += 1
            rows[name].done += run.is_final

    estimate, unknown = Estimator(threads), Counter[str]()
    to_do = [config for config, run in zip(configs, statuses, strict=True) if not run.is_final]
    for runs in by_training(to_do):
        try:
            for name, own in _by_experiment(runs).items():
                rows[name].cost += estimate(own)
        except InputError as error:
            unknown[f"dataset={runs[0].dataset['name']}: {error}"] += len(runs)

    names = [*sorted(rows.keys() - {TOTAL}), TOTAL]
    table = [(name, *rows[name].cells()) for name in names]
    lines = [tabulate(table, HEADERS, intfmt=",", floatfmt=",.3f")]
    if estimate.devices:
        lines += [
            "Hours are those of one worker, from a few steps timed here on "
            f"{' and '.join(sorted(estimate.devices))} with launcher.threads={threads}.",
            "Left out: getting the data, start-up, drawing, W&B, and any gain from compile=true.",
        ]
    lines += [f"Not estimated: {count} runs of {reason}" for reason, count in unknown.items()]
    absent = Counter(run.reason for run in statuses if not run.folder)
    lines += [f"{count} runs cannot start: {reason}" for reason, count in absent.items()]
    return "\n".join(lines)


def _by_experiment(runs: Runs) -> dict[str, Runs]:
    names = {name for config in runs for name in config.experiments}
    return {name: [c for c in runs if name in c.experiments] for name in names} | {TOTAL: runs}
