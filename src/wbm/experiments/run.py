"""One run: config in, record out."""

import math
import time
import traceback
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

from wbm.errors import InputError
from wbm.experiments import build, records
from wbm.experiments.config import Config
from wbm.experiments.corruption import Corruption
from wbm.experiments.provenance import provenance, reset_peak_memory
from wbm.experiments.records import Record
from wbm.experiments.training import Training
from wbm.training import Diverged, predict, score, trivial_prediction


def run_folder(config: Config) -> Path:
    fingerprint = build.build_source(config).fingerprint(build.folders(config))
    return config.runs_dir.expanduser() / config.name(fingerprint)


def run(config: Config) -> Record:
    """Train and score, or resume, or return the finished record.

    Bad input raises ``InputError``, and a disk that cannot be written ``OSError``. Whatever else
    goes wrong in training or scoring is in the record.
    """
    return run_together([config])[0]


def run_together(configs: Sequence[Config], progress: bool = True) -> list[Record]:
    """Run configs that differ only in test noise, with one load of the data and one training."""
    training = None
    results = []
    for config in configs:
        build.check(config)
        folder = run_folder(config)
        record = records.read_result(folder)
        if not records.is_final(record):
            if training is None:
                reset_peak_memory()
                training = Training(config.training(), run_folder(config.training()), progress)
            with records.locked(folder):
                if not records.is_final(records.read_result(folder)):
                    _attempt(config, folder, training)
                record = records.read_result(folder)
        assert record is not None
        results.append(record)
    return results


def record_failure(config: Config, error: Exception) -> None:
    """Say why a run has no result, unless it has one, is at work elsewhere or the disk refuses."""
    with suppress(InputError, OSError):
        folder = run_folder(config)
        with records.locked(folder, wait=False):
            if not records.is_final(records.read_result(folder)):
                records.write_result(folder, _record(config, folder, _failure(error), {}))


def _attempt(config: Config, folder: Path, training: Training) -> None:
    started = time.perf_counter()
    clean, trainer = training.clean, training.trainer
    records.write_config(folder, _described(config))
    (folder / records.RESULT).unlink(missing_ok=True)  # of an attempt that failed
    trivial = trivial_prediction(clean.train.targets, len(clean.test))
    metrics = _named("baseline_test", score(trivial, clean.test.targets, clean.kind == "image"))
    outcome: Record = {"status": "done"}
    try:
        training.finish()
        metrics |= _evaluate(config, folder, training)
    except Diverged as error:
        outcome = {"status": "diverged", "reason": str(error)}
    except (InputError, OSError):
        raise
    except Exception as error:
        outcome = _failure(error)
    measured = {
        "data": {"train": len(clean.train), "test": len(clean.test)} | clean.facts,
        "parameters": sum(p.numel() for p in trainer.model.parameters()),
        "seconds": round(time.perf_counter() - started, 3),
        "train_seconds": round(trainer.seconds, 3),
        **provenance(trainer.device),
    }
    records.write_history(folder, trainer.history)
    records.write_result(folder, _record(config, folder, outcome, metrics) | measured)


def _record(config: Config, folder: Path, outcome: Record, metrics: dict[str, float]) -> Record:
    head = {"format_version": records.FORMAT_VERSION, "name": folder.name}
    return head | outcome | {"metrics": metrics, "config": _described(config)}


def _described(config: Config) -> Record:
    return config.model_dump(mode="json", exclude={"data_dir", "cache_dir", "runs_dir"})


def _failure(error: Exception) -> Record:
    reason = str(error) if isinstance(error, InputError) else f"{type(error).__name__}: {error}"
    lines = traceback.format_exception(error)
    return {"status": "failed", "reason": reason, "traceback": "".join(lines)}


def _evaluate(config: Config, folder: Path, training: Training) -> dict[str, float]:
    clean, model = training.clean, training.trainer.scored_model
    noisy = Corruption(config).apply(clean)
    prediction = predict(model, noisy.test.inputs)
    if not math.isfinite(prediction.abs().max()):
        raise Diverged("the test predictions are not finite")
    if config.picture:
        from wbm.experiments.picture import draw_prediction  # matplotlib is slow to import

        draw_prediction(folder / records.PICTURE, config, model, clean, noisy)
    last = training.trainer.history[-1]
    validation = {name: value for name, value in last.items() if name.startswith("validation_")}
    return _named("test", score(prediction, clean.test.targets, clean.kind == "image")) | validation


def _named(prefix: str, scores: dict[str, float]) -> dict[str, float]:
    return {f"{prefix}_{name}": value for name, value in scores.items()}
