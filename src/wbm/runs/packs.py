"""Many runs in two files, for git: ``records.jsonl`` and ``histories.jsonl``, one run a line."""

import json
from collections.abc import Iterable
from functools import lru_cache
from itertools import groupby
from pathlib import Path
from typing import Any

from wbm.errors import InputError
from wbm.storage import locked_file, write_text

RECORDS, HISTORIES = "records.jsonl", "histories.jsonl"

Line = dict[str, Any]
History = list[dict[str, float]]  # one row for each epoch


def add(runs_dir: Path, runs: Iterable[tuple[Line, History]]) -> int:
    """Add records with their histories, and return how many were new. None is ever removed."""
    with locked_file(runs_dir / RECORDS):
        records, histories = (
            {_order(line): line for line in read_lines(runs_dir / name)}
            for name in (RECORDS, HISTORIES)
        )
        before = len(records)
        for record, history in runs:
            head = {"name": record["name"], "ended": record.get("ended")}
            records.setdefault(_order(record), record)
            histories.setdefault(_order(record), head | {"tables": _tables(history)})
        if len(records) > before:
            for name, lines in ((HISTORIES, histories), (RECORDS, records)):
                write_lines(runs_dir / name, (lines[order] for order in sorted(lines)))
    return len(records) - before


def records(runs_dir: Path) -> dict[str, Line]:
    """The latest record of each name. The result is shared, so leave it as it is."""
    return _latest(runs_dir / RECORDS)


def history(runs_dir: Path, name: str) -> History:
    tables = _latest(runs_dir / HISTORIES).get(name, {}).get("tables", [])
    return [dict(zip(columns, row, strict=True)) for columns, *rows in tables for row in rows]


def _tables(history: History) -> list[list[Any]]:
    """The names of the columns once, and not in every epoch."""
    alike = groupby(history, key=list)
    return [[columns, *(list(row.values()) for row in rows)] for columns, rows in alike]


def _order(line: Line) -> tuple[str, str]:
    return line["name"], line.get("ended") or ""


def _latest(path: Path) -> dict[str, Line]:
    if not path.is_file():
        return {}
    stat = path.stat()
    return _read_latest(path, stat.st_ino, stat.st_size, stat.st_mtime_ns)


@lru_cache(maxsize=8)
def _read_latest(path: Path, *_stat: int) -> dict[str, Line]:
    return {line["name"]: line for line in sorted(read_lines(path), key=_order)}


def read_lines(path: Path) -> list[Line]:
    """The lines of a JSON lines file, each of which has a ``name``."""
    lines = []
    for number, text in enumerate(path.read_bytes().splitlines() if path.exists() else [], 1):
        try:
            lines.append(json.loads(text))
            _order(lines[-1])
        except (ValueError, TypeError, KeyError) as error:
            raise InputError(f"Line {number} of {path} is damaged ({error!r})") from None
    return lines


def write_lines(path: Path, lines: Iterable[Line]) -> None:
    write_text(path, "".join(json.dumps(line, separators=(",", ":")) + "\n" for line in lines))
