"""The few lines that end a run."""

from pathlib import Path
from textwrap import indent

from tabulate import tabulate

from wbm.runs.packs import RECORDS
from wbm.runs.records import PICTURE, RESULT, Record

LABELS = {
    "test_accuracy": "Test accuracy (%)",
    "test_mae": "Test MAE",
    "test_mse": "Test MSE",
    "test_relative_l1": "Test relative L1 (%)",
}


def summarize(record: Record, folder: Path) -> str:
    lines = [f"{record['name']}: {record['status']}, {record['train_seconds']:.0f} s of training"]
    metrics = record["metrics"]
    if record["status"] == "done":
        rows = [
            (label, metrics[name], metrics[f"baseline_{name}"])
            for name, label in LABELS.items()
            if metrics.get(name) is not None
        ]
        lines.append(indent(tabulate(rows, ["", "model", "trivial"], "plain", ".4g"), "  "))
    else:
        lines.append(f"  {record['reason']}")
    file = folder / RESULT if (folder / RESULT).exists() else folder.with_name(RECORDS)
    lines.append(f"  Record:  {file}")
    if (folder / PICTURE).exists():
        lines.append(f"  Picture: {folder / PICTURE}")
    return "\n".join(lines)
