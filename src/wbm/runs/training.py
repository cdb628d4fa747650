"""The training behind a run, which runs that differ only in test noise share."""

import time
from collections.abc import Callable
from functools import cached_property
from pathlib import Path

from tqdm import tqdm

from wbm.data.base import Dataset
from wbm.objectives.masked import for_targets
from wbm.runs import build, records
from wbm.runs.config import Config
from wbm.runs.corruption import Corruption
from wbm.runs.device import build_device
from wbm.runs.locate import run_folder
from wbm.runs.monitoring import build_monitor
from wbm.runs.provenance import reset_peak_memory
from wbm.runs.records import History
from wbm.training import Trainer
from wbm.training.checkpoint import load_checkpoint, save_checkpoint

BAR = "{desc} {bar} epoch {n:.1f}/{total} [{elapsed}<{remaining}]"
LINE_SECONDS = 30.0  # between the lines that stand for the bar where there is no terminal


class Training:
    """The data and the trainer of a run, each made on first use.

    The checkpoint is in the folder of the run without test noise, whether or not that is scored.
    """

    def __init__(self, config: Config, progress: bool = True) -> None:
        self.config, self.progress = config.training(), progress
        self._error: Exception | None = None

    @cached_property
    def clean(self) -> Dataset:
        reset_peak_memory()
        return build.load_data(self.config)

    @cached_property
    def trainer(self) -> Trainer:
        config = build.sized(self.config, self.clean)
        device = build_device(config)
        corruption = Corruption(config)
        data = corruption.apply(self.clean)
        trainer = Trainer(
            build.build_model(config, **build.shapes(data)),
            for_targets(build.build_objective(config), data.train.targets),
            data.train,
            build.build_recipe(config),
            seed=config.seed,
            device=device,
            transform=corruption.transform(self.clean),
            monitor=build_monitor(config, data, self.clean),
            graphs=config.cuda_graphs and not config.compile,
            validation=data.validation,
        )
        if config.compile:
            trainer.model.compile()
        return trainer

    def finish(self, follow: Callable[[History], None]) -> None:
        """Train to the last step, showing ``follow`` the history. A second call ends alike."""
        if self._error:
            raise self._error
        if not self.trainer.finished:
            folder = run_folder(self.config)
            try:
                with records.locked(folder, records.TRAINING_LOCK):
                    self._resume(folder, follow)
            except Exception as error:
                self._error = error
                raise

    def _resume(self, folder: Path, follow: Callable[[History], None]) -> None:
        config, trainer = self.config, self.trainer
        load_checkpoint(trainer, folder / records.CHECKPOINT)
        saved = shown = time.monotonic()
        hidden = None if self.progress else True  # None hides it where there is no terminal
        name, epochs = config.loss["name"], trainer.recipe.epochs
        with tqdm(desc=name, total=epochs, bar_format=BAR, disable=hidden) as bar:
            for epochs_done in trainer.steps():
                bar.update(epochs_done - bar.n)
                if self.progress and bar.disable and time.monotonic() - shown >= LINE_SECONDS:
                    print(f"{name}: epoch {epochs_done:.1f}/{epochs}", flush=True)
                    shown = time.monotonic()
                follow(trainer.history)
                if trainer.finished or time.monotonic() - saved >= config.checkpoint_seconds:
                    save_checkpoint(trainer, folder / records.CHECKPOINT)
                    # A record that came without its checkpoint keeps its own history.
                    if not (folder / records.RESULT).exists():
                        records.write_history(folder, trainer.history)
                    saved = time.monotonic()
