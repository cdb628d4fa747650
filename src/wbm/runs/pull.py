"""Rebuilding local records from the W&B runs that ``tracking`` wrote."""

import json
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from wbm.errors import InputError, require
from wbm.runs import records
from wbm.runs.records import History
from wbm.runs.tracking import RECORD, is_logged_in


def pull(project: str, runs_dir: Path, group: str | None = None) -> Iterator[tuple[str, str]]:
    """Write the records of ``[entity/]project``, and yield each run's name with what became of it.

    That is ``pulled``; ``kept``, where the local run has ended; ``unfinished``, where W&B has no
    record or only part of the history; or ``unreadable``. Only ``pulled`` changes a file.
    """
    import wandb

    try:
        require(is_logged_in(), "Pulling from W&B needs `wandb login`")
        filters = {"group": group} if group else None
        for run in wandb.Api().runs(project, filters, lazy=False):
            yield run.name, _pull_run(run, runs_dir)
    except InputError:
        raise
    except (wandb.Error, ValueError) as error:  # the client's ValueError is an unknown project
        raise InputError(f"Cannot pull {project} from W&B: {error}") from error


def _pull_run(run: Any, runs_dir: Path) -> str:
    summary = run.summary_metrics
    if RECORD not in summary:
        return "unfinished"
    try:
        record = records.checked(json.loads(summary[RECORD]), run.name)
    except (TypeError, ValueError):
        return "unreadable"
    folder = runs_dir / record["name"]
    if records.is_final(records.read_result(folder)) or records.is_locked(folder):
        return "kept"
    history = _history(run)
    epochs = summary.get("epochs_done", 0)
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
