"""Run records as one data frame, with a row per run.

Settings are columns under their config names (``batch_size``, ``loss.alpha``, ``noise.unit``), and
so are versions (``loss.version``, ``dataset.contents``). The record's metrics are ``metrics.*``.
``error`` is the chosen one: infinite if the run diverged, and NaN if it has no result. Runs with
one ``condition`` differ only in method and seed, and those with one ``setup`` in noise as well.
"""

import json
import math
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import Any

import pandas as pd

from wbm.analysis import versions
from wbm.errors import require
from wbm.runs import identity, records
from wbm.runs.format1 import UNKNOWN_DATA
from wbm.runs.looks import in_folder
from wbm.runs.records import Record

# The columns that are not settings, beside the metrics.
OUTCOMES = ["status", "error", "trivial", "metric", "train_seconds", "folder", "device", "ended"]
OUTCOMES += ["parameters"]
IDENTITY = ["key", "condition", "setup", "profile", "method", "loss", "mixup", "oracle", "seed"]
LOOKS = ["data", "label", "colour", "marker", "look", "added"]
CLEAN = ["clean_status", "clean_share"]  # a study's: of the set-up's clean MSE run at this seed


def load_runs(
    folder: Path | str,
    profile: str | None = None,
    metric: str | None = None,
    config_dir: Path | None = None,
) -> pd.DataFrame:
    """The records anywhere under ``folder``. They must have one profile, unless one is chosen.

    ``metric`` becomes the ``error``, in place of each data set's usual one. The labels, colours
    and markers that the files in ``config_dir`` have now replace those in the records.
    """
    found = read_profile(Path(folder), profile)
    if config_dir:
        now = {group: in_folder(config_dir, group) for group in ("loss", "dataset")}
        for record in found:
            config = record["config"]
            record["config"] = config | {
                group: config[group] | now[group].get(config[group]["name"], {}) for group in now
            }
    return as_runs(found, metric)


def read_profile(folder: Path, profile: str | None) -> list[Record]:
    found = [r for r in records.read_all(folder) if profile in (None, r["config"]["profile"])]
    profiles = sorted({record["config"]["profile"] for record in found})
    require(
        len(profiles) <= 1,
        f"{folder} mixes the profiles {' and '.join(profiles)}; choose one with --profile",
    )
    versions.check_unrecorded(found)
    return found


def as_runs(found: Sequence[Record], metric: str | None = None) -> pd.DataFrame:
    found, rows = list(_at_first_paths(found)), {}
    # The same run, copied or pulled twice, counts once; and a result goes before a failure.
    numbered = zip(found, versions.numbered(found), strict=True)
    for record, numbers in sorted(numbered, key=lambda pair: records.is_final(pair[0])):
        run = row(record["key"], record["config"], numbers) | _outcome(record, metric)
        rows[identity.key(record["config"]), *numbers.values()] = run
    return as_frame(rows.values())


def _at_first_paths(found: Sequence[Record]) -> Iterator[Record]:
    """A file that has moved is the same data, under the path that it first had."""
    paths: dict[str, str] = {}
    for record in found:
        config = record["config"]
        if "path" in config["dataset"] and record["fingerprint"] != UNKNOWN_DATA:
            path = paths.setdefault(record["fingerprint"], config["dataset"]["path"])
            config = config | {"dataset": config["dataset"] | {"path": path}}
        yield record | {"config": config}


def as_frame(rows: Iterable[dict[str, Any]]) -> pd.DataFrame:
    frame = pd.DataFrame(list(rows))
    frame = frame.reindex(columns=list(dict.fromkeys([*IDENTITY, *frame.columns, *OUTCOMES])))
    types: dict[Any, type] = dict.fromkeys(frame.select_dtypes(exclude=["number", "bool"]), object)
    # With its text in one block, the frame is several times quicker to pick from.
    return frame.astype(types | dict.fromkeys(["error", "trivial", "train_seconds"], float)).copy()


def row(key: str, config: dict[str, Any], numbers: dict[str, str] | None = None) -> dict[str, Any]:
    """The columns that a run has before it is run."""
    settings = identity.GAINED | identity.settings(config)
    noise = settings.pop("noise")
    kinds = dict(sorted(noise.pop("kinds", {}).items()))
    owners = Counter(option for node in kinds.values() for option in node)
    for kind, node in kinds.items():
        noise |= {key if owners[key] == 1 else f"{kind}.{key}": v for key, v in node.items()}
    sigma = noise.pop("sigma", None if kinds else 0)
    columns = _flat(settings | {"noise": {"name": "+".join(kinds) or "none"} | noise})
    columns |= {"sigma": sigma, "method": identity.method(config)}
    columns |= numbers or {}
    # A classifier's recipe has its own weight decay for Mixup, so that belongs to the method.
    if "dataset.classes" in columns:
        columns["loss.weight_decay"] = columns.pop("weight_decay")
    shared = {k: v for k, v in columns.items() if k not in IDENTITY and not k.startswith("loss.")}
    looks = {name: config["loss"].get(name) for name in ("label", "colour", "marker")}
    looks["data"] = config["dataset"].get("label") or columns["dataset"]
    setup = {k: v for k, v in shared.items() if k.partition(".")[0] not in ("noise", "sigma")}
    groups = {"condition": shared, "setup": setup}
    return columns | looks | {"key": key} | {k: _text(v) for k, v in groups.items()}


def _text(settings: dict[str, Any]) -> str:
    return json.dumps(settings, sort_keys=True)


def _flat(node: dict[str, Any], prefix: str = "") -> dict[str, Any]:
    flat: dict[str, Any] = {}
    for key, value in node.items():
        if isinstance(value, dict):
            flat |= _flat(value, f"{prefix}{key}.")
        else:
            name = prefix[:-1] if key == "name" else prefix + key
            flat[name] = str(value) if isinstance(value, list) else value
    return flat


def _outcome(record: Record, metric: str | None) -> dict[str, Any]:
    metrics, device = record["metrics"], record.get("device")
    usual = "test_accuracy" if "baseline_test_accuracy" in metrics else "test_mae"
    name = metric or record["config"]["dataset"].get("metric") or usual

    def error(score: str) -> float:
        if score not in metrics or not records.is_final(record):
            return math.nan
        value = math.inf if metrics[score] is None else metrics[score]
        return 100 - value if score.endswith("accuracy") else value

    return {f"metrics.{key}": value for key, value in metrics.items()} | {
        "status": record["status"],
        "error": math.inf if record["status"] == "diverged" else error(name),
        "trivial": error(f"baseline_{name}"),
        "metric": name if metrics else None,
        "train_seconds": record.get("train_seconds"),
        "folder": record["folder"],
        "device": f"cpu: {record['cpu']}" if device == "cpu" and record.get("cpu") else device,
        "ended": record["ended"],
        "parameters": record.get("parameters"),
    }


def scored_by(runs: pd.DataFrame, metric: str) -> pd.DataFrame:
    """The same runs, with another of their test errors as the ``error``."""
    error, trivial = (column(runs, f"metrics.{p}{metric}").astype(float) for p in ("", "baseline_"))
    error = error.mask(runs.status == "diverged", math.inf)
    return runs.assign(error=error, trivial=trivial, metric=metric)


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


def setting_names(runs: pd.DataFrame) -> list[str]:
    others = {*OUTCOMES, *IDENTITY, *LOOKS, *CLEAN}
    return [name for name in runs.columns if name not in others and not name.startswith("metrics.")]


def varying(runs: pd.DataFrame, prefix: str = "") -> list[str]:
    """The settings that have more than one value among the runs that have them."""
    return [n for n in setting_names(runs) if n.startswith(prefix) and runs[n].nunique() > 1]


def spell(run: Any, settings: Iterable[str]) -> str:
    """Some of a run's settings, as overrides."""
    values = {name: run[name] for name in settings if pd.notna(run[name])}
    return " ".join(f"{k}={v:g}" if isinstance(v, float) else f"{k}={v}" for k, v in values.items())
