"""One run: config in, record out."""

import math
import time
import traceback
from pathlib import Path

import torch
from filelock import FileLock
from tqdm import tqdm

from wbm.data.base import Dataset
from wbm.errors import InputError
from wbm.experiments import build, records
from wbm.experiments.config import Config
from wbm.experiments.corruption import Corruption
from wbm.experiments.monitoring import build_monitor
from wbm.experiments.provenance import provenance
from wbm.experiments.records import Record
from wbm.training import Diverged, Trainer, predict, score, trivial_prediction
from wbm.training.checkpoint import load_checkpoint, save_checkpoint


def run_folder(config: Config) -> Path:
    fingerprint = build.build_source(config).fingerprint(build.folders(config))
    return config.runs_dir.expanduser() / config.name(fingerprint)


def run(config: Config) -> Record:
    """Train and score, or resume, or return the finished record. Raises only ``InputError``."""
    build.check(config)
    folder = run_folder(config)
    if not records.is_final(records.read_result(folder)):
        device = build.build_device(config)
        clean = build.build_source(config).load(build.folders(config), config.seed)
        trainer = build_trainer(config.training(), clean, device)
        folder.mkdir(parents=True, exist_ok=True)
        with FileLock(folder / ".lock"):
            if not records.is_final(records.read_result(folder)):
                records.write_result(folder, _attempt(config, folder, clean, trainer))
    record = records.read_result(folder)
    assert record is not None
    return record


def build_trainer(config: Config, clean: Dataset, device: torch.device) -> Trainer:
    corruption = Corruption(config)
    data = corruption.apply(clean)
    trainer = Trainer(
        build.build_model(config, data),
        build.build_objective(config),
        data.train,
        build.build_recipe(config),
        seed=config.seed,
        device=device,
        transform=corruption.transform(clean),
        monitor=build_monitor(config, data),
    )
    if config.compile:
        trainer.model.compile()
    return trainer


def _attempt(config: Config, folder: Path, clean: Dataset, trainer: Trainer) -> Record:
    started = time.perf_counter()
    described = config.model_dump(mode="json", exclude={"data_dir", "cache_dir", "runs_dir"})
    records.write_config(folder, described)
    count, classification = len(clean.test), clean.kind == "image"
    trivial = trivial_prediction(clean.train.targets, count)
    metrics = _named("baseline_test", score(trivial, clean.test.targets, classification))
    outcome: Record = {"status": "done"}
    try:
        _train(config, trainer, run_folder(config.training()))
        metrics |= _evaluate(config, folder, clean, trainer)
    except Diverged as error:
        outcome = {"status": "diverged", "reason": str(error)}
    except InputError:
        raise
    except Exception as error:
        reason = f"{type(error).__name__}: {error}"
        outcome = {"status": "failed", "reason": reason, "traceback": traceback.format_exc()}
    records.write_history(folder, trainer.history)
    return {
        "format_version": records.FORMAT_VERSION,
        "name": folder.name,
        **outcome,
        "metrics": metrics,
        "config": described,
        "data": {"train": len(clean.train), "test": count} | clean.facts,
        "parameters": sum(p.numel() for p in trainer.model.parameters()),
        "seconds": round(time.perf_counter() - started, 3),
        "train_seconds": round(trainer.seconds, 3),
        **provenance(trainer.device),
    }


def _train(config: Config, trainer: Trainer, folder: Path) -> None:
    """Bring the trainer to its last step, through the checkpoint in ``folder``."""
    folder.mkdir(parents=True, exist_ok=True)
    path = folder / records.CHECKPOINT
    with FileLock(folder / ".training.lock"):
        load_checkpoint(trainer, path)
        saved = time.monotonic()
        layout = "{desc} {bar} epoch {n:.1f}/{total} [{elapsed}<{remaining}]"
        name = config.loss["name"]
        with tqdm(desc=name, total=config.epochs, bar_format=layout, disable=None) as bar:
            for epochs_done in trainer.steps():
                bar.update(epochs_done - bar.n)
                if trainer.finished or time.monotonic() - saved >= config.checkpoint_seconds:
                    save_checkpoint(trainer, path)
                    records.write_history(folder, trainer.history)
                    saved = time.monotonic()


def _evaluate(config: Config, folder: Path, clean: Dataset, trainer: Trainer) -> dict[str, float]:
    noisy = Corruption(config).apply(clean)
    prediction = predict(trainer.scored_model, noisy.test.inputs)
    if not math.isfinite(prediction.abs().max()):
        raise Diverged("the test predictions are not finite")
    if config.picture:
        from wbm.experiments.picture import draw_prediction  # matplotlib is slow to import

        draw_prediction(folder / records.PICTURE, config, trainer.scored_model, clean, noisy)
    last = trainer.history[-1]
    validation = {name: value for name, value in last.items() if name.startswith("validation_")}
    return _named("test", score(prediction, clean.test.targets, clean.kind == "image")) | validation


def _named(prefix: str, scores: dict[str, float]) -> dict[str, float]:
    return {f"{prefix}_{name}": value for name, value in scores.items()}
