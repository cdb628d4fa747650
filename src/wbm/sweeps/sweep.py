"""A sweep: plan the runs, skip those that have ended, and launch the rest."""

from collections.abc import Sequence

from wbm.errors import require
from wbm.runs.config import Config
from wbm.sweeps import status
from wbm.sweeps.launch import Launcher
from wbm.sweeps.plan import plan


def sweep(overrides: Sequence[str]) -> bool:
    """Run what ``plan(overrides)`` lacks. Return whether every run is now done or diverged."""
    configs = plan(overrides)
    require(bool(configs), "These overrides leave no run")
    launcher = Launcher(overrides)
    statuses = list(status.planned(configs))
    waiting = [
        config
        for config, run in zip(configs, statuses, strict=True)
        if run.folder and run.state in ("missing", "failed")
    ]
    _check(waiting)
    trainings = by_training(waiting)
    outlook = f"{status.tally(statuses)}. To do: {len(waiting)} runs in {len(trainings)} trainings."
    if launcher.dry_run:
        print(*(run for run in statuses if not run.is_final), outlook, sep="\n")
        return True
    print(outlook, flush=True)
    if trainings:
        launcher.launch(trainings)
        statuses = list(status.planned(configs))
    unfinished = [run for run in statuses if not run.is_final]
    if trainings or unfinished:
        print(*unfinished, status.tally(statuses), sep="\n")
    return not unfinished


def by_training(configs: Sequence[Config]) -> list[list[Config]]:
    """Put together the runs that differ only in test noise, the clean one first."""
    groups: dict[str, list[Config]] = {}
    for config in configs:
        groups.setdefault(config.training().name(str(config.runs_dir)), []).append(config)
    return [sorted(group, key=lambda config: config.shares_training) for group in groups.values()]


def _check(configs: Sequence[Config]) -> None:
    """Refuse a sweep with an impossible run before any of it is queued."""
    from wbm.runs import build  # torch is slow to import

    for config in {c.model_copy(update={"seed": 0}).name(""): c for c in configs}.values():
        build.check(config)
