"""What one job of a sweep does, in a local worker or on a node of a cluster."""

import sys
from pathlib import Path

from omegaconf import DictConfig
from pydantic import BaseModel

from wbm.experiments.config import Config
from wbm.experiments.status import folder_status


class Job(BaseModel):
    """Resolved configs, so that editing a YAML file does not change a job that is queued."""

    trainings: list[list[Config]]  # the runs of an inner list share one training
    threads: int


def work(composed: DictConfig) -> None:
    """Hydra's task function. A failure goes into its run's record, and stops no other run."""
    import torch

    from wbm.experiments.run import record_failure, run_folder, run_together

    job = Job.model_validate_json(Path(composed.job).read_bytes())
    torch.set_num_threads(job.threads)
    for configs in job.trainings:
        try:
            run_together(configs, progress=False)
        except Exception as error:
            print(f"error: {error}", file=sys.stderr)
            for config in configs:
                record_failure(config, error)
        for config in configs:
            status = folder_status(run_folder(config))
            print(status, flush=True)
            print(status.traceback, end="", file=sys.stderr, flush=True)
