"""Where each run stands, from its folder alone."""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

from wbm.errors import InputError
from wbm.runs import identity, packs, records
from wbm.runs.config import Config
from wbm.runs.records import Record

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
        loose = records.read_written(folder)
    except InputError as error:
        return Status(folder.name, "failed", str(error), folder=folder)
    return _status(folder, loose)


def _status(folder: Path, record: Record | None, edited: Sequence[str] = ()) -> Status:
    if record:
        reason, traceback = record.get("reason", ""), record.get("traceback", "")
        return Status(folder.name, record["status"], reason, traceback, folder)
    if records.is_locked(folder):
        return Status(folder.name, "running", folder=folder)
    if any(folder.glob("checkpoint*")):
        return Status(folder.name, "missing", "will resume from its checkpoint", folder=folder)
    reason = f"its result is from before an edit to {' and '.join(edited)}" if edited else ""
    return Status(folder.name, "missing", reason, folder=folder)


def found(runs_dir: Path) -> Iterator[Status]:
    """Every run that was started in a folder, or packed there, whatever its code was."""
    packed = packs.records(runs_dir)
    for name in sorted({*packed, *(path.name for path in runs_dir.iterdir())}):
        folder = runs_dir / name
        if (folder / records.RESULT).exists() or (folder / records.CONFIG).exists():
            if name in packed or records.RUN_NAME.fullmatch(name):
                yield folder_status(folder)
        elif record := records.read_packed(folder):
            yield _status(folder, record)


def planned(configs: Sequence[Config]) -> Iterator[Status]:
    """The status of each config's run, with today's code."""
    from wbm.runs import build  # torch is slow to import
    from wbm.runs.locate import Locator

    locator, checked = Locator(), set()
    for config in configs:
        if (data := repr(config.dataset)) not in checked:
            checked.add(data)
            build.build_source(config)  # bad settings are an error, and absent data is not
        try:
            locator.fingerprint(config)
        except InputError as error:
            yield Status(identity.words(config.described()), "missing", str(error))
            continue
        place = locator(config)
        if place.problem:
            yield Status(place.folder.name, "failed", place.problem, folder=place.folder)
        else:
            yield _status(place.folder, place.record, place.edited)


def tally(statuses: Iterable[Status]) -> str:
    counts = Counter(status.state for status in statuses)
    return f"{counts.total()} runs: " + ", ".join(f"{counts[state]} {state}" for state in STATES)
