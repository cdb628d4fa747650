"""Run records as one data frame, with a row per run.

Settings are columns under their config names (``batch_size``, ``loss.alpha``, ``noise.unit``), and
the record's metrics are ``metrics.*``. ``error`` is the data set's usual test error: infinite if
the run diverged, and NaN if it has no result. Runs with one ``condition`` differ only in method
and seed.
"""

import json
import math
from collections import Counter
from collections.abc import Iterable
from pathlib import Path
from typing import Any

import pandas as pd
from pydantic import ValidationError

from wbm.errors import InputError, require
from wbm.runs import identity, records
from wbm.runs.config import Config
from wbm.runs.records import Record
from wbm.validation import describe

# The columns that are not settings, beside the metrics.
OUTCOMES = ["status", "error", "trivial", "measure", "train_seconds", "folder", "device"]
IDENTITY = ["key", "condition", "profile", "method", "seed"]
PATHS = {"data_dir": "", "cache_dir": "", "runs_dir": ""}  # which a record leaves out


def load_runs(folder: Path | str, profile: str | None = None) -> pd.DataFrame:
    """The records anywhere under ``folder``. They must have one profile, unless one is chosen."""
    folder = Path(folder)
    require(folder.is_dir(), f"{folder} is not a folder")
    found = [(run["folder"], _config(run), run) for run in records.read_all(folder)]
    found = [run for run in found if profile in (None, run[1].profile)]
    profiles = sorted({config.profile for _, config, _ in found})
    require(
        len(profiles) <= 1,
        f"{folder} mixes the profiles {' and '.join(profiles)}; choose one with --profile",
    )
    _check_data(found)
    runs = as_frame(row(config) | _outcome(path, config, record) for path, config, record in found)
    # The same run, copied or pulled twice, counts once; and a result replaces a failure.
    runs = runs.sort_values("error", kind="stable", key=pd.isna)
    return runs.drop_duplicates("key").sort_index()


def as_frame(rows: Iterable[dict[str, Any]]) -> pd.DataFrame:
    frame = pd.DataFrame(list(rows))
    frame = frame.reindex(columns=list(dict.fromkeys([*IDENTITY, *frame.columns, *OUTCOMES])))
    return frame.astype({"error": float, "trivial": float, "train_seconds": float})


def _config(record: Record) -> Config:
    try:
        return Config.model_validate(record["config"] | PATHS)
    except ValidationError as error:
        where = record["folder"] / records.RESULT
        raise InputError(f"{where} has a config that wbm cannot read: {describe(error)}") from None


def _check_data(found: list[tuple[Path, Config, Record]]) -> None:
    """Refuse records whose data set has the same settings, but was not the same data."""
    seen: dict[tuple[Any, ...], tuple[Path, Any]] = {}
    for path, config, record in found:
        if "data" not in record:
            continue
        dataset, facts = json.dumps(config.dataset, sort_keys=True), record["data"]
        # Generated data differs between machines in its last digits.
        rounded = json.loads(json.dumps(facts), parse_float=lambda text: f"{float(text):.3g}")
        shared = {
            (config.name(""),): record["name"],  # ends in a hash of the settings and the data
            (dataset, config.seed): rounded,
            (dataset, "source"): facts.get("source"),
        }
        for key, value in shared.items():
            other, expected = seen.setdefault(key, (path, value))
            require(value == expected, f"{other} and {path} ran on different data; move one away")


def row(config: Config) -> dict[str, Any]:
    """The columns that a run has before it is run."""
    settings = config.settings()
    noise = settings.pop("noise")
    kinds = dict(sorted(noise.pop("kinds", {}).items()))
    owners = Counter(option for node in kinds.values() for option in node)
    for kind, node in kinds.items():
        noise |= {key if owners[key] == 1 else f"{kind}.{key}": v for key, v in node.items()}
    sigma = noise.pop("sigma", None if kinds else 0.0)
    columns = _flat(settings | {"noise": noise | {"name": "+".join(kinds) or "none"}})
    columns |= {"sigma": sigma, "method": columns.pop("loss") + "+mixup" * columns.pop("mixup")}
    # The recipe of Mixup has its own weight decay and smoothing, so those belong to the method.
    if config.dataset["_target_"].startswith("wbm.data.cifar"):
        columns["loss.weight_decay"] = columns.pop("weight_decay")
    shared = {k: v for k, v in columns.items() if k not in IDENTITY and not k.startswith("loss.")}
    return columns | {
        "key": identity.key(config.described()),
        "condition": json.dumps(shared, sort_keys=True),
    }


def _flat(node: dict[str, Any], prefix: str = "") -> dict[str, Any]:
    flat: dict[str, Any] = {}
    for key, value in node.items():
        if key in ("kinds", "base_loss", "relative_loss") or key.endswith("_target_"):
            continue
        if isinstance(value, dict):
            nested = {"name": value["_target_"].rpartition(".")[2]} if "_target_" in value else {}
            flat |= _flat(nested | value, f"{prefix}{key}.")
        else:
            name = prefix[:-1] if key == "name" else prefix + key
            flat[name] = str(value) if isinstance(value, list) else value
    return flat


def _outcome(folder: Path, config: Config, record: Record) -> dict[str, Any]:
    metrics = record["metrics"]
    if "baseline_test_accuracy" in metrics:
        name, measure = "test_accuracy", "Test error (%)"
    elif config.dataset["_target_"].startswith("wbm.data.pde"):
        name, measure = "test_relative_l1", "Relative L1 test error (%)"
    else:
        name, measure = "test_mae", "Test MAE"

    def error(value: float | None) -> float:
        if record["status"] not in records.FINAL:
            return math.nan
        return math.inf if value is None else 100 - value if name == "test_accuracy" else value

    return {f"metrics.{key}": value for key, value in metrics.items()} | {
        "status": record["status"],
        "error": error(metrics.get(name)),
        "trivial": error(metrics.get(f"baseline_{name}")),
        "measure": measure if metrics else None,
        "train_seconds": record.get("train_seconds"),
        "folder": folder,
        "device": record.get("device"),
    }


def pick(runs: pd.DataFrame, **wanted: Any) -> pd.DataFrame:
    """The runs with these values, or with one of a list. ``loss__alpha`` is ``loss.alpha``."""
    for name, value in wanted.items():
        values = column(runs, name.replace("__", "."))
        runs = runs[values.isin(value if isinstance(value, list) else [value])]
    return runs


def omit(runs: pd.DataFrame, **unwanted: Any) -> pd.DataFrame:
    return runs.drop(pick(runs, **unwanted).index)


def column(runs: pd.DataFrame, name: str) -> pd.Series:
    """A column, which is all NaN if no run has it."""
    return runs[name] if name in runs else pd.Series(math.nan, runs.index)


def varying(runs: pd.DataFrame) -> list[str]:
    """The settings that have more than one value among the runs that have them."""
    names = [c for c in runs if c not in OUTCOMES + IDENTITY and not c.startswith("metrics.")]
    return [name for name in names if runs[name].nunique() > 1]


def spell(run: Any, settings: Iterable[str]) -> str:
    """Some of a run's settings, as overrides."""
    values = {name: run[name] for name in settings if pd.notna(run[name])}
    return " ".join(f"{k}={v:g}" if isinstance(v, float) else f"{k}={v}" for k, v in values.items())
