"""``force=true``: making room for a new training, and keeping what it replaces."""

from collections.abc import Iterable, Sequence
from pathlib import Path

from wbm.runs import records
from wbm.runs.config import Config
from wbm.runs.locate import Locator


def set_aside(configs: Sequence[Config]) -> None:
    """Let these runs start anew. One that is at work in another process is left to it."""
    locator, moment = Locator(), records.now().replace(":", "")
    everything = ["*.json", "*.pt", "*.npz", records.PICTURE, records.CONFIG, "wandb*"]
    for folder in {folder for config in configs for folder in locator.folders(config)}:
        _move(folder, everything, moment, forced=True)
    locator = Locator()
    for folder in {locator(config.training()).folder for config in configs}:
        _move(folder, ["*.pt"], moment)  # of a clean run that was not asked for


def _move(folder: Path, patterns: Iterable[str], moment: str, forced: bool = False) -> None:
    if records.is_locked(folder) or records.is_locked(folder, records.TRAINING_LOCK):
        return
    with records.locked(folder):
        if forced:
            (folder / records.FORCED).touch()
        for path in [path for pattern in patterns for path in folder.glob(pattern)]:
            (folder / records.EARLIER / moment).mkdir(parents=True, exist_ok=True)
            path.rename(folder / records.EARLIER / moment / path.name)
