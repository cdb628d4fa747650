"""Saving and resuming a trainer. One process at a time may use a path."""

import io
import logging
import zipfile
from pathlib import Path
from typing import Any

import torch

from wbm.errors import InputError, require
from wbm.storage import replacing
from wbm.training.loop import Trainer

FORMAT_VERSION = 2

log = logging.getLogger(__name__)


def save_checkpoint(trainer: Trainer, path: Path) -> None:
    """Write the trainer's state. Until training ends, the state before it is kept as a spare."""
    trainer.check_finite()
    content = io.BytesIO()  # writing a file itself, torch reports a full disk as a failed assertion
    state = trainer.state_dict()
    for weights in (state["model"], state["scored_model"]):
        weights.pop("_metadata", None)  # neuraloperator adds functions, which would not load safely
    torch.save({"format_version": FORMAT_VERSION, "trainer": state}, content)
    try:
        with replacing(path) as partial:
            partial.write_bytes(content.getbuffer())
            if path.exists():
                path.replace(_spare(path))
    except OSError as error:
        raise InputError(
            f"Cannot write {path}: {error.strerror}. Any earlier checkpoint is kept, and the same "
            "command resumes from it."
        ) from error
    if trainer.finished:
        _spare(path).unlink(missing_ok=True)


def load_checkpoint(trainer: Trainer, path: Path) -> None:
    """Resume from ``path`` or, if that is damaged, from its spare. With neither, do nothing."""
    for leftover in path.parent.glob(f".partial-*-{path.name}"):  # of a process that was killed
        leftover.unlink()
    damaged = []
    for candidate in filter(Path.exists, (path, _spare(path))):
        saved = load_state(candidate)
        if saved is None:
            damaged.append(candidate)
            continue
        trainer.load_state_dict(saved)
        if damaged:
            log.warning("%s is damaged. Resuming from the one before, step %d.", path, trainer.step)
            candidate.replace(path)
        return
    names = " and ".join(map(str, damaged))
    require(not damaged, f"Damaged checkpoint, with no good one before it. Delete {names}.")


def _spare(path: Path) -> Path:
    return path.with_stem(f"{path.stem}-previous")


def load_state(path: Path) -> dict[str, Any] | None:
    """The trainer's state in a checkpoint, or None if that is damaged."""
    content = path.read_bytes()
    try:
        if zipfile.ZipFile(io.BytesIO(content)).testzip():  # torch.load ignores the checksums
            return None
        saved = torch.load(io.BytesIO(content), map_location="cpu", weights_only=True)
        version, state = saved["format_version"], saved["trainer"]
    except MemoryError:
        raise
    except Exception:  # damage surfaces as any of a dozen types
        return None
    require(version <= FORMAT_VERSION, f"{path} has format {version}, from a newer wbm; upgrade")
    return state
