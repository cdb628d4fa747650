"""The run record on disk: ``config.yaml``, ``history.json`` and, written last, ``result.json``."""

import json
import math
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import yaml
from filelock import FileLock

from wbm.errors import InputError, require
from wbm.files import write_text

FORMAT_VERSION = 1
RESULT, HISTORY, CONFIG = "result.json", "history.json", "config.yaml"
CHECKPOINT, PICTURE = "checkpoint.pt", "prediction.png"
LOCK = ".lock"
FINAL = ("done", "diverged")

Record = dict[str, Any]


def write_config(folder: Path, config: dict[str, Any]) -> None:
    write_text(folder / CONFIG, yaml.safe_dump(config, sort_keys=False))


def write_history(folder: Path, history: list[dict[str, float]]) -> None:
    rows = ",\n".join(json.dumps(_finite(row)) for row in history)
    write_text(folder / HISTORY, f"[\n{rows}\n]\n")


def write_result(folder: Path, record: Record) -> None:
    write_text(folder / RESULT, json.dumps(_finite(record), indent=1) + "\n")


def read_history(folder: Path) -> list[dict[str, float]]:
    return _read_json(folder / HISTORY) if (folder / HISTORY).exists() else []


def read_result(folder: Path) -> Record | None:
    """The record, or None if the run has not ended."""
    path = folder / RESULT
    if not path.exists():
        return None
    record = _read_json(path)
    require(
        isinstance(record, dict) and isinstance(record.get("format_version"), int),
        f"{path} is not a run record; delete it to run again",
    )
    require(
        record["format_version"] <= FORMAT_VERSION,
        f"{path} has format {record['format_version']}, from a newer wbm; upgrade to read it",
    )
    return record


def is_final(record: Record | None) -> bool:
    """Whether running again would give the same answer. A failure may not repeat."""
    return record is not None and record["status"] in FINAL


@contextmanager
def locked(folder: Path, wait: bool = True) -> Iterator[None]:
    """Hold the right to write a record. The system takes it back from a process that is killed."""
    folder.mkdir(parents=True, exist_ok=True)
    with FileLock(folder / LOCK, blocking=wait):
        yield


def is_locked(folder: Path) -> bool:
    if not (folder / LOCK).exists():
        return False
    try:
        with locked(folder, wait=False):
            return False
    except TimeoutError:
        return True


def _read_json(path: Path) -> Any:
    try:
        return json.loads(path.read_bytes())
    except ValueError as error:
        raise InputError(f"{path} is damaged ({error}); delete it to run again") from None


def _finite(value: Any) -> Any:
    """JSON has no NaN or infinity, so they are written as null."""
    if isinstance(value, dict):
        return {key: _finite(item) for key, item in value.items()}
    return None if isinstance(value, float) and not math.isfinite(value) else value
