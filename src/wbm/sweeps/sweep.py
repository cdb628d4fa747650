"""A sweep: plan the runs, skip those that have ended, and launch the rest."""

import shutil
import threading
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from datetime import timedelta

from wbm.errors import require
from wbm.runs import build, neutral, returns
from wbm.runs.config import Config
from wbm.runs.force import set_aside
from wbm.runs.locate import Locator
from wbm.sweeps import local, status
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
    if waiting:
        _check_launcher(waiting, launcher)
    store_plans(overrides, configs)
    if launcher.force:
        set_aside(waiting)
    if launcher.force or neutral.recognize(waiting):
        statuses = list(status.planned(configs))
        waiting = _waiting(configs, statuses)
    if reused := [config for config, run in zip(configs, statuses, strict=True) if run.is_final]:
        _note_returns([config for config in reused if config.experiments])
        print(f"Reusing {len(reused)} earlier results. force=true trains them again.")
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


def _note_returns(reused: Sequence[Config]) -> None:
    """Tell the papers' report of reused results that those of other code or data came after."""
    for runs_dir in {config.runs_dir for config in reused}:
        locator, names = Locator(), []
        moments = returns.read([runs_dir.expanduser() / returns.FILE])
        for config in (config for config in reused if config.runs_dir == runs_dir):
            place, shelf = locator(config), locator.shelf(config)
            alike = shelf.alike(place.run)
            last = max(alike, key=lambda record: returns.last_used(record, moments), default=None)
            if last and not shelf.answers(last, place.run):
                names.append(place.folder.name)
        if names:
            returns.note(runs_dir.expanduser(), names)


def _check_launcher(configs: Sequence[Config], launcher: Launcher) -> None:
    """Before ``force=true`` sets any result aside."""
    if launcher.name == "slurm":
        require(bool(shutil.which("sbatch")), "launcher=slurm needs sbatch")
    else:
        local.worker_cards([[config] for config in configs], launcher)


def _launch(trainings: list[Runs], launcher: Launcher) -> None:
    if launcher.name == "slurm":
        from wbm.sweeps import slurm  # only this needs submitit

        slurm.launch(trainings, launcher)
    else:
        local.launch(trainings, launcher)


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
