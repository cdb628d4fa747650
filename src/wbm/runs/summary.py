"""The few lines that end a run."""

from pathlib import Path
from textwrap import indent

from tabulate import tabulate

from wbm.runs.packs import RECORDS
from wbm.runs.records import PICTURE, RESULT, Record

LABELS = {
    "test_accuracy": "Test accuracy (%)",
    "test_mae": "Test MAE",
    "test_mae_in_units": "Test MAE, in the file's units",
    "test_mse": "Test MSE",
    "test_relative_l1": "Test relative L1 (%)",
}
STURDY = ("robust_wbm", "l1")  # losses that stand bad targets
HARDLY = 0.95  # of the trivial predictor's error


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
        lines += [f"  {text}" for text in _against_trivial(record)]
    else:
        lines.append(f"  {record['reason']}")
    file = folder / RESULT if (folder / RESULT).exists() else folder.with_name(RECORDS)
    lines.append(f"  Record:  {file}")
    if (folder / PICTURE).exists():
        lines.append(f"  Picture: {folder / PICTURE}")
    return "\n".join(lines)


def _against_trivial(record: Record) -> list[str]:
    """If the model hardly beats the trivial predictor or loses to it, that, and what to try."""
    metrics, config = record["metrics"], record["config"]
    classifies = "test_accuracy" in metrics
    name = "test_accuracy" if classifies else "test_mae"
    scores = metrics.get(name), metrics.get(f"baseline_{name}")
    if None in scores:
        return []
    error, trivial = (100 - score if classifies else score for score in scores)
    if error <= HARDLY * trivial:
        return []
    noise = config["noise"]
    if not noise["kinds"]:
        advice = "Try more epochs, or another learning_rate."
    elif noise["where"] == "test":
        advice = "The noise is on the test inputs. Try a smaller sigma, or compare with noise=none."
    else:
        losses = [f"loss={loss}, " for loss in STURDY if loss != config["loss"]["name"]]
        advice = f"Try {'' if classifies else ''.join(losses) + 'or '}less noise."
        advice += " noise=none shows whether the model can learn."
    how = "worse than" if error > trivial else "hardly better than"
    rule = "the commonest class" if classifies else "the mean training target"
    return [f"This is {how} the trivial predictor, which always gives {rule}.", advice]
