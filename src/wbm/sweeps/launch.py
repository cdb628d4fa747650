"""Handing trainings to one of Hydra's launchers, and outliving the jobs that are killed."""

import shutil
import tempfile
import time
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Literal

import submitit
from hydra import compose
from hydra._internal.callbacks import Callbacks
from hydra.core.global_hydra import GlobalHydra
from hydra.core.plugins import Plugins
from hydra.types import HydraContext
from joblib.externals.loky.process_executor import TerminatedWorkerError
from pydantic import BaseModel, NonNegativeInt, PositiveInt, ValidationError
from submitit.core.utils import FailedJobError, UncompletedJobError

from wbm.errors import InputError, require
from wbm.runs.config import Config
from wbm.storage import write_text
from wbm.sweeps.grids import parse_grid
from wbm.sweeps.job import ENDED, STARTED, Job, abandon, work
from wbm.sweeps.plan import composing, quoted, steers_launch
from wbm.validation import describe

LAUNCHES = ".sweeps"

Submit = Callable[[Sequence[Path]], None]


class Options(BaseModel):
    """The ranges of the numbers in ``configs/launcher/``."""

    name: str
    threads: PositiveInt
    workers: PositiveInt | Literal[-1] = -1
    max_jobs: PositiveInt | None = None
    array_width: PositiveInt = 1
    minutes: PositiveInt = 1
    memory_gb: PositiveInt | None = None
    gpus: NonNegativeInt = 0
    requeues: NonNegativeInt = 0


class Launcher:
    """The launcher that the overrides of a sweep choose."""

    def __init__(self, overrides: Sequence[str]) -> None:
        with composing():
            grid = parse_grid(["launcher=local", *overrides])
            chosen = [values for key, values in grid.items() if steers_launch(key)]
            for values in chosen:
                require(len(values) == 1, f"{values[0].key} cannot be swept")
            self._overrides = [values[0].text for values in chosen]
            composed = compose("config", self._overrides)
        self.dry_run = composed.dry_run
        require(isinstance(self.dry_run, bool), f"dry_run={self.dry_run}: use true or false")
        try:
            self.options = Options.model_validate(dict(composed.launcher))
        except ValidationError as error:
            raise InputError(describe(error, "launcher")) from None

    def launch(self, trainings: list[list[Config]]) -> None:
        """Return when every job has ended."""
        on_slurm = self.options.name == "slurm"
        require(not on_slurm or bool(shutil.which("sbatch")), "launcher=slurm needs sbatch")
        launches = trainings[0][0].runs_dir.expanduser().absolute() / LAUNCHES
        write_text(launches / ".gitignore", "*\n")
        folder = Path(tempfile.mkdtemp(prefix=time.strftime("%Y%m%d-%H%M%S-"), dir=launches))
        count = min(len(trainings), self.options.max_jobs or len(trainings))
        jobs = [folder / f"job-{number}.json" for number in range(count)]
        for number, path in enumerate(jobs):
            job = Job(trainings=trainings[number::count], threads=self.options.threads)
            path.write_text(job.model_dump_json(), encoding="utf-8")
        with composing():
            submit = self._submitter(folder)
            if on_slurm:
                _on_slurm(submit, jobs, folder)
            else:
                _on_this_machine(submit, jobs)
                shutil.rmtree(folder)

    def _submitter(self, folder: Path) -> Submit:
        overrides = [*self._overrides, f"hydra.sweep.dir={quoted(folder)}"]
        composed = compose("config", overrides, return_hydra_config=True)
        context = HydraContext(GlobalHydra.instance().config_loader(), Callbacks(composed))
        launcher = Plugins.instance().instantiate_launcher(context, work, composed)
        shared = list(composed.hydra.overrides.task)

        def submit(jobs: Sequence[Path]) -> None:
            for result in launcher.launch([[*shared, f"+job={quoted(job)}"] for job in jobs], 0):
                _ = result.return_value  # raises what the job raised outside its runs

        return submit


def _on_this_machine(submit: Submit, jobs: list[Path]) -> None:
    while jobs:
        try:
            return submit(jobs)
        except TerminatedWorkerError as error:
            started = [job for job in jobs if job.with_suffix(STARTED).exists()]
            if not started:
                raise InputError(f"A worker was killed as it started: {error}") from None
        # A death takes the other workers with it. Running each job alone tells which is to blame.
        for job in started:
            if not job.with_suffix(ENDED).exists():
                try:
                    submit([job])
                except TerminatedWorkerError as error:
                    abandon(job, error)
        jobs = [job for job in jobs if job not in started]


def _on_slurm(submit: Submit, jobs: list[Path], folder: Path) -> None:
    print(f"Submitting {len(jobs)} jobs, which go on if you leave. Logs: {folder}", flush=True)
    try:
        submit(jobs)
    except (FailedJobError, UncompletedJobError) as error:
        # Hydra stops waiting at the first job that is killed, so wait for the others here.
        submitted = [path.parent.name for path in folder.glob("*/*_submitted.pkl")]
        require(bool(submitted), f"SLURM refused the jobs: {' '.join(str(error).split())}")
        for job_id in submitted:
            if death := submitit.SlurmJob(folder / "%j", job_id).exception():
                abandon(jobs[int(job_id.partition("_")[2] or 0)], death)
