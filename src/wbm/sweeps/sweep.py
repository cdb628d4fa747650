"""A sweep: plan the runs, skip those that have ended, and launch the rest."""

import threading
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from datetime import timedelta

from wbm.errors import require
from wbm.runs import build, neutral
from wbm.runs.config import Config
from wbm.runs.force import set_aside
from wbm.sweeps import status
from wbm.sweeps.dry_run import dry_run
from wbm.sweeps.job import Runs, by_training
from wbm.sweeps.launcher import Launcher, choose_launcher
from wbm.sweeps.plan import plan, store_plans

PROGRESS_SECONDS = 60.0


def sweep(overrides: Sequence[str]) -> bool:
    """Run what ``plan(overrides)`` lacks. Return whether every run is now done or diverged."""
    configs = plan(overrides)
    require(bool(configs), "These overrides leave no run")
    launcher = choose_launcher(overrides)
    statuses = list(status.planned(configs))
    if launcher.force:
        statuses = [replace(run, state="missing") if run.is_final else run for run in statuses]
    waiting = _waiting(configs, statuses)
    _check(waiting)
    if launcher.dry_run:
        print(dry_run(configs, statuses, launcher.threads))
        return True
    store_plans(overrides, configs)
    if launcher.force:
        set_aside(waiting)
    if launcher.force or neutral.recognize(waiting):
        statuses = list(status.planned(configs))
        waiting = _waiting(configs, statuses)
    if reused := sum(run.is_final for run in statuses):
        print(f"Reusing {reused} earlier results. force=true trains them again.")
    trainings = by_training(waiting)
    to_do = f"To do: {len(waiting)} runs in {len(trainings)} trainings."
    print(f"{status.tally(statuses)}. {to_do}", flush=True)
    if trainings:
        with _showing_progress(statuses):
            _launch(trainings, launcher)
        statuses = list(status.planned(configs))
    unfinished = [run for run in statuses if not run.is_final]
    if trainings or unfinished:
        print(*unfinished, status.tally(statuses), sep="\n")
    return not unfinished


def _waiting(configs: Sequence[Config], statuses: Sequence[status.Status]) -> list[Config]:
    runs = zip(configs, statuses, strict=True)
    return [config for config, run in runs if run.folder and run.state in ("missing", "failed")]


def _launch(trainings: list[Runs], launcher: Launcher) -> None:
    if launcher.name == "slurm":
        from wbm.sweeps.slurm import launch  # only this needs submitit
    else:
        from wbm.sweeps.local import launch
    launch(trainings, launcher)


@contextmanager
def _showing_progress(statuses: Sequence[status.Status]) -> Iterator[None]:
    """Print the tally now and then, as whole lines, which also read well in a file."""
    started, ended = time.monotonic(), threading.Event()

    def show() -> None:
        runs = statuses
        while not ended.wait(PROGRESS_SECONDS):
            runs = [
                r if r.is_final or not r.folder else status.folder_status(r.folder) for r in runs
            ]
            elapsed = timedelta(seconds=round(time.monotonic() - started))
            print(f"After {elapsed}, {status.tally(runs)}", flush=True)

    thread = threading.Thread(target=show, daemon=True)
    thread.start()
    try:
        yield
    finally:
        ended.set()
        thread.join()


def _check(configs: Sequence[Config]) -> None:
    """Refuse a sweep with an impossible run before any of it is queued."""
    for config in {c.model_copy(update={"seed": 0}).name(""): c for c in configs}.values():
        build.check(config)
