"""The run record on disk: ``config.yaml``, ``history.json`` and, written last, ``result.json``.

Reading needs neither torch, Hydra nor the code that made the record. A record that was packed
keeps its folder's name, and is read as if that folder were there.
"""

import json
import logging
import math
import re
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

import yaml

from wbm import storage
from wbm.errors import InputError, require
from wbm.runs import edits, format1, identity, packs
from wbm.runs.edits import Edits
from wbm.runs.packs import History as History
from wbm.storage import write_text

FORMAT_VERSION = 2
RESULT, HISTORY, CONFIG = "result.json", "history.json", "config.yaml"
CHECKPOINT, PICTURE = "checkpoint.pt", "prediction.png"
LOCK, TRAINING_LOCK = ".lock", ".training.lock"
EARLIER = "earlier"  # the folder, inside a run's, for what ``force=true`` replaced
FORCED = ".forced"  # marks a folder whose run no record from elsewhere may answer
FINAL = ("done", "diverged")
RUN_NAME = re.compile(r".+-seed\d+-[0-9a-f]{12}")

Record = dict[str, Any]

log = logging.getLogger(__name__)


class NotThisRun(InputError):
    """A ``result.json`` that is another tool's, or another run's."""


def now() -> str:
    return datetime.now(UTC).isoformat(timespec="milliseconds")


def write_config(folder: Path, config: dict[str, Any]) -> None:
    write_text(folder / CONFIG, yaml.safe_dump(config, sort_keys=False))


def write_history(folder: Path, history: History) -> None:
    rows = ",\n".join(json.dumps(finite(row)) for row in history)
    write_text(folder / HISTORY, f"[\n{rows}\n]\n")


def write_result(folder: Path, record: Record) -> None:
    write_text(folder / RESULT, json.dumps(finite(record), indent=1) + "\n")


def read_history(folder: Path) -> History:
    if read_packed(folder) and not is_final(read_result(folder)):
        return packs.history(folder.parent, folder.name)
    return _read_json(folder / HISTORY) if (folder / HISTORY).exists() else []


def read_result(folder: Path) -> Record | None:
    """The record in a folder, or None if the run has not ended there."""
    written = read_written(folder)
    return written and _current(written, folder / RESULT)


def read_written(folder: Path) -> Record | None:
    """The same, in the format that it was written in."""
    path = folder / RESULT
    try:
        record = _recognized(_read_json(path), path)
    except (FileNotFoundError, NotADirectoryError):  # files lie beside the runs, too
        return None
    if record["name"] != folder.name and RUN_NAME.fullmatch(folder.name):
        raise NotThisRun(f"{path} is misplaced: it is the record of {record['name']}; move it away")
    return record


def read_packed(folder: Path) -> Record | None:
    """The record of this name in the pack beside the folder, unless it was set aside."""
    record = packs.records(folder.parent).get(folder.name)
    if record is None or (folder / FORCED).exists():
        return None
    return checked(record, f"{folder.name} in {folder.parent / packs.RECORDS}")


def read(folder: Path) -> Record | None:
    """The record of a run, loose or packed. A result goes before a failure."""
    loose = read_result(folder)
    return loose if is_final(loose) else read_packed(folder) or loose


def read_all(folder: Path | str) -> list[Record]:
    """Every record under a folder, in the order in which they ended.

    Each also gets its ``folder``, for ``read_history``, and its ``version``: its ``code`` after the
    edits that were declared harmless. Pool a part's runs only if they have one version of it, and
    a data set's only if they have one ``fingerprint``. Format 1 has no ``ended``, and comes first.
    """
    root = Path(folder)
    require(root.is_dir(), f"{root} is not a folder")
    folders = {path.parent for path in root.rglob(RESULT)}
    for pack in root.rglob(packs.RECORDS):
        folders |= {pack.parent / name for name in packs.records(pack.parent)}
    found: list[Record] = []
    for run in sorted(folders):
        if run.parent.name == EARLIER and RUN_NAME.fullmatch(run.parent.parent.name):
            continue
        try:
            if record := read(run):
                found.append(record | {"folder": run})
        except NotThisRun as error:
            log.warning("Skipped: %s", error)
    declared = edits_under(root)
    fingerprints = {record["fingerprint"] for record in found} - {format1.UNKNOWN_DATA}
    found = [with_edits(format1.identified(record, fingerprints), declared) for record in found]
    return sorted(found, key=lambda record: record["ended"] or "")


def edits_under(folder: Path) -> Edits:
    return Edits(sorted(folder.rglob(edits.FILE)))


def with_edits(record: Record, declared: Edits) -> Record:
    """A record as it reads after the harmless edits: its ``version``, ``key`` and ``config``."""
    record = record | {"version": declared.versions(record["code"])}
    if declared.neutral:
        record["key"] = identity.key(record["config"], declared.neutral)
        record["config"] = declared.completed(record["config"])
    return record


def pack(runs_dir: Path, every: int = 1) -> int:
    """Add the runs that have a result to the folder's pack, and return how many were new.

    Of a history it takes one epoch in ``every``, counting back from the last.
    """
    folders = (path.parent for path in sorted(runs_dir.glob(f"*/{RESULT}")))
    written = ((read_written(f), f) for f in folders if RUN_NAME.fullmatch(f.name))
    runs = [(r, read_history(f)[::-every][::-1]) for r, f in written if r and is_final(r)]
    return packs.add(runs_dir, runs)


def checked(record: Any, origin: Path | str) -> Record:
    """The record in today's format, if this version can read it."""
    return _current(_recognized(record, origin), origin)


def _recognized(record: Any, origin: Path | str) -> Record:
    match record:
        case {"format_version": int(version), "name": str(name), "status": status, "config": {}}:
            require(
                version <= FORMAT_VERSION,
                f"{origin} has format {version}, from a newer wbm; upgrade to read it",
            )
            is_folder = re.fullmatch(r"\w[^/\0]*", name)
            if (
                is_folder
                and status in (*FINAL, "failed")
                and isinstance(record.get("metrics"), dict)
            ):
                return record
    raise NotThisRun(f"{origin} is not a run record of wbm")


def _current(record: Record, origin: Path | str) -> Record:
    try:
        if record["format_version"] == 1 and "key" not in record:
            return format1.migrated(record)
        return record | {name: record[name] for name in ("key", "code", "fingerprint", "ended")}
    except (KeyError, TypeError, AttributeError) as error:
        raise InputError(f"{origin} is damaged ({error!r}); delete it to run again") from None


def is_final(record: Record | None) -> bool:
    """Whether running again would give the same answer. A failure may not repeat."""
    return record is not None and record["status"] in FINAL


@contextmanager
def locked(folder: Path, name: str = LOCK, wait: bool = True) -> Iterator[None]:
    """Hold the right to write in a folder."""
    if wait and is_locked(folder, name):
        log.warning("Waiting for another process that is at work on %s", folder)
    with storage.lock(folder / name, wait):
        yield


def is_locked(folder: Path, name: str = LOCK) -> bool:
    return storage.is_locked(folder / name)


def _read_json(path: Path) -> Any:
    try:
        return json.loads(path.read_bytes())
    except ValueError as error:
        if RUN_NAME.fullmatch(path.parent.name):
            raise InputError(f"{path} is damaged ({error}); delete it to run again") from None
        raise NotThisRun(f"{path} is not a run record of wbm ({error})") from None


def finite(value: Any) -> Any:
    """JSON has no NaN or infinity, so they are written as null."""
    if isinstance(value, dict):
        return {key: finite(item) for key, item in value.items()}
    return None if isinstance(value, float) and not math.isfinite(value) else value
