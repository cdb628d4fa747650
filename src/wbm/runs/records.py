"""The run record on disk: ``config.yaml``, ``history.json`` and, written last, ``result.json``."""

import fcntl
import json
import logging
import math
import re
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import yaml
from filelock import FileLock

from wbm.errors import InputError, require
from wbm.storage import write_text

FORMAT_VERSION = 1
RESULT, HISTORY, CONFIG = "result.json", "history.json", "config.yaml"
CHECKPOINT, PICTURE = "checkpoint.pt", "prediction.png"
LOCK, TRAINING_LOCK = ".lock", ".training.lock"
FINAL = ("done", "diverged")

Record = dict[str, Any]
History = list[dict[str, float]]  # one row for each epoch

log = logging.getLogger(__name__)


def write_config(folder: Path, config: dict[str, Any]) -> None:
    write_text(folder / CONFIG, yaml.safe_dump(config, sort_keys=False))


def write_history(folder: Path, history: History) -> None:
    rows = ",\n".join(json.dumps(finite(row)) for row in history)
    write_text(folder / HISTORY, f"[\n{rows}\n]\n")


def write_result(folder: Path, record: Record) -> None:
    write_text(folder / RESULT, json.dumps(finite(record), indent=1) + "\n")


def read_history(folder: Path) -> History:
    return _read_json(folder / HISTORY) if (folder / HISTORY).exists() else []


def read_result(folder: Path) -> Record | None:
    """The record, or None if the run has not ended."""
    try:
        return checked(_read_json(folder / RESULT), folder / RESULT)
    except FileNotFoundError:
        return None


def checked(record: Any, origin: Path | str) -> Record:
    """The record, if this version can read it."""
    foreign = f"{origin} is not a run record; delete it to run again"
    require(isinstance(record, dict) and isinstance(record.get("format_version"), int), foreign)
    require(
        record["format_version"] <= FORMAT_VERSION,
        f"{origin} has format {record['format_version']}, from a newer wbm; upgrade to read it",
    )
    require(record.get("status") in (*FINAL, "failed"), foreign)
    require(all(isinstance(record.get(key), dict) for key in ("config", "metrics")), foreign)
    require(bool(re.fullmatch(r"\w[^/\0]*", str(record.get("name", "")))), foreign)  # a folder
    return record


def is_final(record: Record | None) -> bool:
    """Whether running again would give the same answer. A failure may not repeat."""
    return record is not None and record["status"] in FINAL


@contextmanager
def locked(folder: Path, name: str = LOCK, wait: bool = True) -> Iterator[None]:
    """Hold the right to write in a folder. The system takes it from a process that is killed."""
    folder.mkdir(parents=True, exist_ok=True)
    if wait and is_locked(folder, name):
        log.warning("Waiting for another process that is at work on %s", folder)
    with FileLock(folder / name, blocking=wait):
        yield


def is_locked(folder: Path, name: str = LOCK) -> bool:
    """Whether a process holds the lock. Asking needs no right to write."""
    try:
        with (folder / name).open("rb") as file:
            fcntl.flock(file, fcntl.LOCK_SH | fcntl.LOCK_NB)
    except (FileNotFoundError, BlockingIOError) as error:
        return isinstance(error, BlockingIOError)
    return False


def _read_json(path: Path) -> Any:
    try:
        return json.loads(path.read_bytes())
    except ValueError as error:
        raise InputError(f"{path} is damaged ({error}); delete it to run again") from None


def finite(value: Any) -> Any:
    """JSON has no NaN or infinity, so they are written as null."""
    if isinstance(value, dict):
        return {key: finite(item) for key, item in value.items()}
    return None if isinstance(value, float) and not math.isfinite(value) else value
