"""When a sweep went back to results of earlier code or data, as it does once an edit is undone."""

from collections.abc import Iterable, Mapping
from pathlib import Path

from wbm.runs.packs import read_lines, write_lines
from wbm.runs.records import Record, now
from wbm.storage import locked_file

FILE = "returns.jsonl"


def note(runs_dir: Path, names: Iterable[str]) -> None:
    with locked_file(runs_dir / FILE):
        moments = read([runs_dir / FILE]) | dict.fromkeys(names, now())
        write_lines(runs_dir / FILE, ({"name": k, "at": moments[k]} for k in sorted(moments)))


def read(paths: Iterable[Path]) -> dict[str, str]:
    """The time of the last return to each run."""
    return {line["name"]: line["at"] for path in paths for line in read_lines(path)}


def last_used(record: Record, moments: Mapping[str, str]) -> str:
    return max(record["ended"] or "", moments.get(record["name"], ""))
