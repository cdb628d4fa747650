"""Where each run stands, from its folder alone."""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

from wbm.errors import InputError
from wbm.runs import records
from wbm.runs.config import Config

STATES = ("done", "running", "diverged", "failed", "missing")


@dataclass(frozen=True)
class Status:
    name: str
    state: str  # one of STATES
    reason: str = ""
    traceback: str = ""
    folder: Path | None = None  # unknown while the data file that names it is absent

    @property
    def is_final(self) -> bool:
        return self.state in records.FINAL

    def __str__(self) -> str:
        return f"{self.state:9}{self.name}" + (f": {self.reason}" if self.reason else "")


def folder_status(folder: Path) -> Status:
    try:
        record = records.read_result(folder)
    except InputError as error:
        return Status(folder.name, "failed", str(error), folder=folder)
    if record:
        reason, traceback = record.get("reason", ""), record.get("traceback", "")
        return Status(folder.name, record["status"], reason, traceback, folder)
    if records.is_locked(folder):
        return Status(folder.name, "running", folder=folder)
    reason = "will resume from its checkpoint" if any(folder.glob("checkpoint*")) else ""
    return Status(folder.name, "missing", reason, folder=folder)


def found(runs_dir: Path) -> Iterator[Status]:
    """Every run that was started in a folder."""
    for folder in sorted(runs_dir.iterdir()):
        if (folder / records.RESULT).exists() or (folder / records.CONFIG).exists():
            yield folder_status(folder)


def planned(configs: Sequence[Config]) -> Iterator[Status]:
    """The status of each config's run."""
    from wbm.runs import build  # torch is slow to import

    fingerprints: dict[str, str] = {}
    for config in configs:
        data = repr((config.dataset, config.data_dir, config.cache_dir))
        if data not in fingerprints:
            source = build.build_source(config)
            try:
                fingerprints[data] = source.fingerprint(build.folders(config))
            except InputError as error:
                yield Status(config.name("").rpartition("-")[0], "missing", str(error))
                continue
        yield folder_status(config.runs_dir.expanduser() / config.name(fingerprints[data]))


def tally(statuses: Iterable[Status]) -> str:
    counts = Counter(status.state for status in statuses)
    return f"{counts.total()} runs: " + ", ".join(f"{counts[state]} {state}" for state in STATES)
