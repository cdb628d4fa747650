"""A sweep: plan the runs, skip those that have ended, and hand the rest to a Hydra launcher."""

import tempfile
import time
from collections.abc import Sequence
from pathlib import Path

from hydra import compose
from hydra._internal.callbacks import Callbacks
from hydra.core.global_hydra import GlobalHydra
from hydra.core.plugins import Plugins
from hydra.types import HydraContext
from omegaconf import DictConfig

from wbm.errors import require
from wbm.experiments import status
from wbm.experiments.config import Config
from wbm.experiments.grids import parse_grid
from wbm.experiments.job import Job, work
from wbm.experiments.plan import composing, plan, steers_launch
from wbm.files import write_text

LAUNCHES = ".sweeps"


def sweep(overrides: Sequence[str]) -> bool:
    """Run what ``plan(overrides)`` lacks. Return whether every run has ended without a failure."""
    configs = plan(overrides)
    require(bool(configs), "These overrides leave no run")
    steering = _steering(overrides)
    with composing():
        options = compose("config", steering)
    require(isinstance(options.dry_run, bool), f"dry_run={options.dry_run}: use true or false")

    before = list(status.planned(configs))
    waiting = [c for c, s in zip(configs, before, strict=True) if s.folder and not s.is_final]
    _check(waiting)
    trainings = by_training(waiting)
    if options.dry_run:
        print(*(s for s in before if not s.is_final), sep="\n")
    print(f"{status.tally(before)}. To do: {len(waiting)} runs in {len(trainings)} trainings.")
    if options.dry_run:
        return True
    if trainings:
        _launch(trainings, steering, options.launcher)
    after = list(status.planned(configs)) if trainings else before
    unfinished = [s for s in after if not s.is_final]
    if trainings or unfinished:
        print(*unfinished, status.tally(after), sep="\n")
    return not unfinished


def by_training(configs: Sequence[Config]) -> list[list[Config]]:
    """Put together the runs that differ only in test noise, the clean one first."""
    groups: dict[str, list[Config]] = {}
    for config in configs:
        groups.setdefault(config.training().name(str(config.runs_dir)), []).append(config)
    return [sorted(group, key=lambda config: config.shares_training) for group in groups.values()]


def _steering(overrides: Sequence[str]) -> list[str]:
    with composing():
        grid = parse_grid(["launcher=local", *overrides])
    chosen = [values for key, values in grid.items() if steers_launch(key)]
    for values in chosen:
        require(len(values) == 1, f"{values[0].key} cannot be swept")
    return [values[0].text for values in chosen]


def _check(configs: Sequence[Config]) -> None:
    """Refuse a sweep with an impossible run before any of it is queued."""
    from wbm.experiments import build  # torch is slow to import

    for config in {c.model_copy(update={"seed": 0}).name(""): c for c in configs}.values():
        build.check(config)


def _launch(trainings: list[list[Config]], steering: list[str], options: DictConfig) -> None:
    launches = trainings[0][0].runs_dir.expanduser().absolute() / LAUNCHES
    write_text(launches / ".gitignore", "*\n")
    folder = Path(tempfile.mkdtemp(prefix=time.strftime("%Y%m%d-%H%M%S-"), dir=launches))
    count = min(len(trainings), options.get("max_jobs", len(trainings)))
    paths = [folder / f"job-{number}.json" for number in range(count)]
    for number, path in enumerate(paths):
        job = Job(trainings=trainings[number::count], threads=options.threads)
        path.write_text(job.model_dump_json(), encoding="utf-8")
    with composing():
        steering = [f"hydra.sweep.dir='{folder}'", *steering]
        composed = compose("config", steering, return_hydra_config=True)
        context = HydraContext(GlobalHydra.instance().config_loader(), Callbacks(composed))
        launcher = Plugins.instance().instantiate_launcher(context, work, composed)
        launcher.launch([[*_task(steering), f"+job='{path}'"] for path in paths], 0)


def _task(steering: list[str]) -> list[str]:
    return [text for text in steering if not text.lstrip("+").startswith("hydra")]
