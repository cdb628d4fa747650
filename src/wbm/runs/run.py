"""One run: config in, record out."""

import math
import time
import traceback
from pathlib import Path

from torch import Tensor

from wbm.data.base import Dataset
from wbm.errors import InputError, require
from wbm.runs import build, fields, records
from wbm.runs.config import Config
from wbm.runs.corruption import Corruption
from wbm.runs.detection import detection_scores
from wbm.runs.locate import Place, locate, run_folder
from wbm.runs.monitoring import checked_score
from wbm.runs.provenance import provenance
from wbm.runs.records import Record
from wbm.runs.tracking import Tracker
from wbm.runs.training import Training
from wbm.training import Diverged, predict, trivial_prediction


def run(config: Config, training: Training | None = None) -> Record:
    """Train and score, or resume, or return the finished record.

    Runs that differ only in test noise can pass one ``training``, to load their data once.
    Bad input raises ``InputError``, and a folder that cannot be written ``OSError``. Whatever else
    goes wrong in training or scoring is in the record.
    """
    build.check(config)
    place = locate(config)
    require(not place.problem, place.problem)
    if place.record and records.is_final(place.record):
        return place.record
    training = training or Training(config)
    _ = training.trainer  # bad input surfaces here, before the folder is made
    with records.locked(place.folder):
        if not records.is_final(records.read_result(place.folder)):
            _attempt(config, place, training)
    record = records.read_result(place.folder)
    assert record is not None
    return record


def record_failure(config: Config, error: BaseException) -> bool:
    """Write why a run has no result, unless it has one, runs elsewhere or the disk refuses."""
    try:
        place = locate(config)
        folder = place.folder
        with records.locked(folder, wait=False):
            if records.is_final(place.record) or records.is_final(records.read_result(folder)):
                return False
            record = _record(place, _failure(error), {})
            records.write_result(folder, record)
            with Tracker(config, folder) as tracker:
                tracker.finish(record, records.read_history(folder))
    except (InputError, OSError):
        return False
    return True


def _attempt(config: Config, place: Place, training: Training) -> None:
    folder, clean, trainer = place.folder, training.clean, training.trainer
    records.write_config(folder, config.described())
    (folder / records.RESULT).unlink(missing_ok=True)  # of an attempt that failed
    with Tracker(config, folder) as tracker:
        started = time.perf_counter()
        metrics = baseline_scores(clean)
        outcome: Record = {"status": "done"}
        try:
            training.finish(tracker.follow)
            metrics |= _evaluate(config, folder, training)
        except Diverged as error:
            outcome = {"status": "diverged", "reason": str(error)}
        except (InputError, OSError):
            raise
        except Exception as error:
            outcome = _failure(error)
        record = _record(place, outcome, metrics) | {
            "data": {"train": len(clean.train), "test": len(clean.test)} | clean.facts,
            "shapes": build.shapes(clean),
            "trained_in": run_folder(training.config).name,
            "parameters": sum(p.numel() for p in trainer.model.parameters()),
            "seconds": round(time.perf_counter() - started, 3),
            "train_seconds": round(trainer.seconds, 3),
            **provenance(trainer.device, config),
        }
        records.write_history(folder, trainer.history)
        # Before the result, so that a run that is killed in between is scored and mirrored again.
        tracker.finish(record, trainer.history)
    records.write_result(folder, record)


def _record(place: Place, outcome: Record, metrics: dict[str, float]) -> Record:
    head = {"format_version": records.FORMAT_VERSION, "name": place.folder.name}
    return head | outcome | {"ended": records.now(), "metrics": metrics} | place.run


def _failure(error: BaseException) -> Record:
    reason = str(error) if isinstance(error, InputError) else f"{type(error).__name__}: {error}"
    reason = " ".join(reason.split())
    reason = reason if len(reason) <= 500 else f"{reason[:500]}..."  # the traceback has the rest
    lines = traceback.format_exception(error)
    return {"status": "failed", "reason": reason, "traceback": "".join(lines)}


def _evaluate(config: Config, folder: Path, training: Training) -> dict[str, float]:
    clean, model = training.clean, training.trainer.scored_model
    corruption = Corruption(build.sized(config, clean))
    noisy = corruption.apply(clean)
    prediction = predict(model, noisy.test.inputs)
    if not math.isfinite(prediction.abs().max()):
        raise Diverged("the test predictions are not finite")
    if clean.kind == "field":
        fields.write(folder, clean.test.targets[0, 0], prediction[0, 0])
    if config.picture:
        from wbm.runs.picture import draw_prediction  # matplotlib is slow to import

        draw_prediction(folder / records.PICTURE, config, model, clean, noisy)
    last = training.trainer.history[-1]
    metrics = clean_scores(prediction, clean)
    metrics |= {name: value for name, value in last.items() if name.startswith("validation_")}
    if not (config.shares_training or config.noise.redraw or config.oracle):
        metrics |= detection_scores(training.trainer, corruption.injected(clean.train))
    return metrics


def clean_scores(prediction: Tensor, data: Dataset) -> dict[str, float]:
    """Of predictions for the test set."""
    scores = checked_score(prediction, data.test.targets, data)
    if len(data.facts.get("target_scale", ())) == 1:
        scores["mae_in_units"] = scores["mae"] * data.facts["target_scale"][0]
    return {f"test_{name}": value for name, value in scores.items()}


def baseline_scores(data: Dataset) -> dict[str, float]:
    trivial = trivial_prediction(data.train.targets, len(data.test))
    if data.facts.get("source") == "own file":  # it may have spikes, so the median, as in `wbm fit`
        trivial = data.train.targets.nanmedian(0).values.nan_to_num().expand_as(trivial)
    scores = clean_scores(trivial, data)
    return {f"baseline_{name}": value for name, value in scores.items()}
