"""Training in a SLURM job array, through Hydra's submitit launcher."""

import subprocess
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path

from hydra import compose
from hydra._internal.callbacks import Callbacks
from hydra.core.global_hydra import GlobalHydra
from hydra.core.plugins import Plugins
from hydra.types import HydraContext
from omegaconf import DictConfig
from pydantic import BaseModel
from submitit import SlurmJob
from submitit.core.utils import FailedJobError, UncompletedJobError
from submitit.slurm.slurm import SlurmInfoWatcher

from wbm.errors import require
from wbm.runs.training import run_folder
from wbm.storage import write_text
from wbm.sweeps.job import Runs, abandon, on_gpu, work
from wbm.sweeps.launcher import Launcher
from wbm.sweeps.plan import composing, quoted

LAUNCHES = ".sweeps"
SQUEUE = ["squeue", "--me", "--all", "--array", "--states=all", "--noheader", "--format=%i %T"]
FORGOTTEN = "FORGOTTEN"  # SLURM lists a job for only a few minutes after its end
ENDED = {
    *("COMPLETED", "FAILED", "CANCELLED", "TIMEOUT", "DEADLINE", "PREEMPTED"),
    *("OUT_OF_MEMORY", "NODE_FAIL", "BOOT_FAIL", FORGOTTEN),
}


class Job(BaseModel):
    """Resolved configs, so that editing a YAML file does not change a job that is queued."""

    trainings: list[Runs]
    threads: int


class QueueWatcher(SlurmInfoWatcher):
    """Tells submitit when a job has ended.

    Its own watcher needs an accounting database, takes a suspended job for ended, and waits for
    good for one that preemption cancelled. In ``squeue``, a job that will be requeued is pending.
    """

    def _make_command(self) -> list[str]:
        return SQUEUE

    def read_info(self, string: bytes | str) -> dict[str, dict[str, str]]:
        listed = _states(string.decode() if isinstance(string, bytes) else string)
        states = dict.fromkeys(self._info_dict, FORGOTTEN) | listed
        return {job_id: {"State": state} for job_id, state in states.items()}

    def is_done(self, job_id: str, mode: str = "standard") -> bool:
        return self.get_state(job_id, mode) in ENDED


def launch(trainings: list[Runs], launcher: Launcher) -> None:
    """Submit the trainings that are not in the queue yet, and return when their jobs have ended."""
    launches = trainings[0][0].runs_dir.expanduser().absolute() / LAUNCHES
    trainings = _not_queued(trainings, launches)
    if not trainings:
        return
    write_text(launches / ".gitignore", "*\n")
    folder = Path(tempfile.mkdtemp(prefix=time.strftime("%Y%m%d-%H%M%S-"), dir=launches))
    if launcher.gpus:
        trainings = [on_gpu(runs) for runs in trainings]
    jobs = [_job_file(folder, number) for number in range(min(len(trainings), launcher.max_jobs))]
    for number, path in enumerate(jobs):
        job = Job(trainings=trainings[number :: len(jobs)], threads=launcher.threads)
        write_text(path, job.model_dump_json())
    print(f"Submitting {len(jobs)} jobs, which go on if you leave. Logs: {folder}", flush=True)
    SlurmJob.watcher = QueueWatcher(delay_s=60)
    try:
        _submit(jobs, [*launcher.overrides, f"hydra.sweep.dir={quoted(folder)}"])
    except (FailedJobError, UncompletedJobError) as error:
        # Hydra stops waiting at the first job that is killed, so wait for the others here.
        submitted = dict(_submitted(folder))
        require(bool(submitted), f"SLURM refused the jobs: {' '.join(str(error).split())}")
        for job_id, path in submitted.items():
            if death := SlurmJob(folder / "%j", job_id).exception():
                abandon([config for runs in _read(path).trainings for config in runs], death)


def _submit(jobs: list[Path], overrides: list[str]) -> None:
    with composing():
        composed = compose("config", overrides, return_hydra_config=True)
        context = HydraContext(GlobalHydra.instance().config_loader(), Callbacks(composed))
        launcher = Plugins.instance().instantiate_launcher(context, _on_the_node, composed)
        shared = list(composed.hydra.overrides.task)
        for result in launcher.launch([[*shared, f"+job={quoted(job)}"] for job in jobs], 0):
            _ = result.return_value  # raises what the job raised outside its runs


def _on_the_node(composed: DictConfig) -> None:
    job = _read(Path(composed.job))
    for runs in job.trainings:
        work(runs, job.threads)


def _not_queued(trainings: list[Runs], launches: Path) -> list[Runs]:
    """Without the runs that the jobs of an earlier launch will get to."""
    states = _states(subprocess.run(SQUEUE, stdout=subprocess.PIPE, text=True, check=False).stdout)
    queued = {
        run_folder(config).name
        for folder in launches.glob("*/")
        for job_id, path in _submitted(folder)
        if states.get(job_id, FORGOTTEN) not in ENDED
        for runs in _read(path).trainings
        for config in runs
    }
    left = [[c for c in runs if run_folder(c).name not in queued] for runs in trainings]
    if skipped := sum(map(len, trainings)) - sum(map(len, left)):
        print(f"{skipped} runs are left to the jobs of an earlier launch.", flush=True)
    return [runs for runs in left if runs]


def _states(listing: str) -> dict[str, str]:
    return dict(line.split() for line in listing.splitlines())


def _submitted(folder: Path) -> Iterator[tuple[str, Path]]:
    """The id and the file of each job of a launch."""
    for path in folder.glob("*/*_submitted.pkl"):
        job_id = path.parent.name
        yield job_id, _job_file(folder, int(job_id.partition("_")[2] or 0))


def _job_file(folder: Path, number: int) -> Path:
    return folder / f"job-{number}.json"


def _read(path: Path) -> Job:
    return Job.model_validate_json(path.read_bytes())
