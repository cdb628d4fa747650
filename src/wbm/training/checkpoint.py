"""Saving and resuming a trainer."""

from pathlib import Path

import torch

from wbm.files import replacing
from wbm.training.loop import Trainer

FORMAT_VERSION = 1


def save_checkpoint(trainer: Trainer, path: Path) -> None:
    trainer.check_finite()
    with replacing(path) as partial:
        torch.save({"format_version": FORMAT_VERSION, "trainer": trainer.state_dict()}, partial)


def load_checkpoint(trainer: Trainer, path: Path) -> None:
    """Resume from ``path``, if it exists."""
    if path.exists():
        trainer.load_state_dict(torch.load(path, map_location="cpu", weights_only=True)["trainer"])
