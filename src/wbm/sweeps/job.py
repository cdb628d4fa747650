"""What one job of a sweep does, in a local worker or on a node of a cluster."""

import sys
from collections.abc import Sequence
from contextlib import ExitStack
from typing import Literal

import torch

from wbm.errors import InputError
from wbm.runs import records
from wbm.runs.config import Config
from wbm.runs.locate import run_folder
from wbm.runs.run import record_failure, run
from wbm.runs.training import Training
from wbm.sweeps.status import folder_status

CLAIM = ".claim.lock"

Runs = list[Config]  # that share one training
Outcome = Literal["ended", "failed", "taken"]


def by_training(configs: Sequence[Config]) -> list[Runs]:
    """Put together the runs that differ only in test noise, the clean one first."""
    groups: dict[str, Runs] = {}
    for config in configs:
        groups.setdefault(config.training().name(str(config.runs_dir)), []).append(config)
    return [sorted(group, key=lambda config: config.shares_training) for group in groups.values()]


def work(runs: Runs, threads: int, wait: bool = True) -> Outcome:
    """Train and score. A failure goes into its run's record, and stops no other run.

    Without ``wait``, a training that another sweep has taken is left alone.
    """
    torch.set_num_threads(threads)
    training = Training(runs[0], progress=False)
    with ExitStack() as claim:
        try:  # before the data is loaded, which is when two sweeps would fall into step
            claim.enter_context(records.locked(run_folder(training.config), CLAIM, wait))
        except BlockingIOError:
            return "taken"
        except (InputError, OSError) as error:
            print(f"error: {error}", file=sys.stderr, flush=True)
            return "failed"
        final = [_run(config, training) for config in runs]
    return "ended" if all(final) else "failed"


def _run(config: Config, training: Training) -> bool:
    try:
        run(config, training)
    except Exception as error:
        if not record_failure(config, error):
            print(f"error: {error}", file=sys.stderr, flush=True)
            return False
    status = folder_status(run_folder(config))
    print(status, flush=True)
    print(status.traceback, end="", file=sys.stderr, flush=True)
    return status.is_final


def abandon(runs: Runs, error: BaseException) -> None:
    """Record the death of a job in each of its runs that has no record of its own."""
    for config in runs:
        if folder_status(run_folder(config)).state == "missing":
            record_failure(config, error)


def on_gpu(runs: Runs) -> Runs:
    """The runs for a process that was given a GPU. They fail rather than use the CPU unasked."""
    return [c if c.device == "cpu" else c.model_copy(update={"device": "cuda"}) for c in runs]
