"""What one job of a sweep does, in a local worker or on a node of a cluster."""

import sys
from pathlib import Path

from omegaconf import DictConfig
from pydantic import BaseModel

from wbm.runs.config import Config
from wbm.sweeps.status import folder_status

STARTED, ENDED = ".started", ".ended"  # suffixes of the marks beside a job's file


class Job(BaseModel):
    """Resolved configs, so that editing a YAML file does not change a job that is queued."""

    trainings: list[list[Config]]  # the runs of an inner list share one training
    threads: int


def work(composed: DictConfig) -> None:
    """Hydra's task function. A failure goes into its run's record, and stops no other run."""
    import torch

    path = Path(composed.job)
    job = Job.model_validate_json(path.read_bytes())
    path.with_suffix(STARTED).touch()
    torch.set_num_threads(job.threads)
    for configs in job.trainings:
        _run_together(configs)
    path.with_suffix(ENDED).touch()


def _run_together(configs: list[Config]) -> None:
    from wbm.runs.run import record_failure, run
    from wbm.runs.training import Training, run_folder

    training = Training(configs[0], progress=False)
    for config in configs:
        try:
            run(config, training)
        except Exception as error:
            if not record_failure(config, error):
                print(f"error: {error}", file=sys.stderr, flush=True)
                continue
        status = folder_status(run_folder(config))
        print(status, flush=True)
        print(status.traceback, end="", file=sys.stderr, flush=True)


def abandon(path: Path, error: Exception) -> None:
    """Record the death of a job in each of its runs that has no record of its own."""
    from wbm.runs.run import record_failure
    from wbm.runs.training import run_folder

    for configs in Job.model_validate_json(path.read_bytes()).trainings:
        for config in configs:
            if folder_status(run_folder(config)).state == "missing":
                record_failure(config, error)
