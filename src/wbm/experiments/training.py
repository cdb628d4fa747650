"""The training behind a run, which runs that differ only in test noise share."""

import time
from pathlib import Path

from filelock import FileLock
from tqdm import tqdm

from wbm.experiments import build, records
from wbm.experiments.config import Config
from wbm.experiments.corruption import Corruption
from wbm.experiments.monitoring import build_monitor
from wbm.training import Trainer
from wbm.training.checkpoint import load_checkpoint, save_checkpoint

BAR = "{desc} {bar} epoch {n:.1f}/{total} [{elapsed}<{remaining}]"


class Training:
    """The data and the trainer of a config, with a checkpoint in ``folder``."""

    def __init__(self, config: Config, folder: Path, progress: bool = True) -> None:
        self.config, self.folder, self.progress = config, folder, progress
        device = build.build_device(config)
        self.clean = build.build_source(config).load(build.folders(config), config.seed)
        corruption = Corruption(config)
        data = corruption.apply(self.clean)
        self.trainer = Trainer(
            build.build_model(config, data),
            build.build_objective(config),
            data.train,
            build.build_recipe(config),
            seed=config.seed,
            device=device,
            transform=corruption.transform(self.clean),
            monitor=build_monitor(config, data),
        )
        if config.compile:
            self.trainer.model.compile()
        self._error: Exception | None = None

    def finish(self) -> None:
        """Bring the trainer to its last step. A second call ends as the first did."""
        if self._error:
            raise self._error
        if not self.trainer.finished:
            self.folder.mkdir(parents=True, exist_ok=True)
            try:
                with FileLock(self.folder / ".training.lock"):
                    self._resume()
            except Exception as error:
                self._error = error
                raise

    def _resume(self) -> None:
        config, trainer, path = self.config, self.trainer, self.folder / records.CHECKPOINT
        load_checkpoint(trainer, path)
        saved = time.monotonic()
        hidden = None if self.progress else True  # None hides it where there is no terminal
        name = config.loss["name"]
        with tqdm(desc=name, total=config.epochs, bar_format=BAR, disable=hidden) as bar:
            for epochs_done in trainer.steps():
                bar.update(epochs_done - bar.n)
                if trainer.finished or time.monotonic() - saved >= config.checkpoint_seconds:
                    save_checkpoint(trainer, path)
                    records.write_history(self.folder, trainer.history)
                    saved = time.monotonic()
