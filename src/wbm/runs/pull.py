"""Rebuilding local records from the W&B runs that ``tracking`` wrote."""

import json
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

from wbm.errors import InputError, require
from wbm.runs import records
from wbm.runs.records import History, Record
from wbm.runs.tracking import RECORD, is_logged_in

# (a run's W&B group, its record if it has a readable one) -> whether to pull it
Wanted = Callable[[str | None, Record | None], bool]


def pull(project: str, runs_dir: Path, wanted: Wanted) -> Iterator[tuple[str, str]]:
    """Write the records of ``[entity/]project``, and yield each run's name with what became of it.

    That is ``pulled``; ``kept``, where the local run has ended; ``unfinished``, where W&B has no
    record or only part of the history; or ``unreadable``. Only ``pulled`` changes a file.
    """
    import wandb

    try:
        require(is_logged_in(), "Pulling from W&B needs `wandb login`")
        # The latest first, so that of a run that was trained anew, the new result counts.
        for run in wandb.Api().runs(project, order="-created_at", lazy=False):
            record = _record(run)
            if not wanted(run.group, record):
                continue
            if record:
                yield run.name, _pull_run(run, record, runs_dir / record["name"])
            else:
                yield run.name, "unreadable" if RECORD in run.summary_metrics else "unfinished"
    except InputError:
        raise
    except (wandb.Error, ValueError) as error:  # the client's ValueError is an unknown project
        raise InputError(f"Cannot pull {project} from W&B: {error}") from error


def _record(run: Any) -> Record | None:
    try:
        return records.checked(json.loads(run.summary_metrics[RECORD]), run.name)
    except (KeyError, TypeError, ValueError):
        return None


def _pull_run(run: Any, record: Record, folder: Path) -> str:
    if records.is_final(records.read(folder)) or records.is_locked(folder):
        return "kept"
    history = _history(run)
    epochs = run.summary_metrics.get("epochs_done", 0)
    if [row["epoch"] for row in history[:epochs]] != list(range(1, epochs + 1)):
        return "unfinished"
    with records.locked(folder):
        records.write_config(folder, record["config"])
        records.write_history(folder, history[:epochs])
        records.write_result(folder, record)
    return "pulled"


def _history(run: Any) -> History:
    # history() would sample the rows, and scan_history(keys) drop those that lack a key.
    rows = {row["epoch"]: row for row in run.scan_history() if row.get("epoch") is not None}
    return [_scores(rows[epoch]) for epoch in sorted(rows)]


def _scores(row: dict[str, Any]) -> dict[str, float]:
    """Without W&B's own keys and empty cells. It spells NaN and infinity as text."""
    return {
        key: int(value) if key == "epoch" else float(value)
        for key, value in row.items()
        if not key.startswith(("_", "prediction")) and value is not None
    }
