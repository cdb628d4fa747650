"""The settings that say how a sweep is launched, and nothing about its runs."""

from collections.abc import Sequence
from typing import Literal

from hydra import compose
from pydantic import BaseModel, NonNegativeInt, PositiveInt, StrictBool, ValidationError

from wbm.errors import InputError, require
from wbm.runs.config import Device
from wbm.sweeps.grids import parse_grid
from wbm.sweeps.plan import composing, steers_launch
from wbm.validation import describe, validated


class Launcher(BaseModel):
    """The ranges of the numbers in ``configs/launcher/``, and what else the overrides ask for."""

    name: str
    threads: PositiveInt
    workers: PositiveInt | Literal[-1] = -1
    runs_per_gpu: PositiveInt = 1
    max_jobs: PositiveInt = 1
    array_width: PositiveInt = 1
    minutes: PositiveInt = 1
    memory_gb: PositiveInt | None = None
    gpus: NonNegativeInt = 0
    requeues: NonNegativeInt = 0

    dry_run: bool
    force: bool
    devices: list[str]  # `device=cuda:0,cuda:1` makes no more runs, but names more cards
    overrides: list[str]


def choose_launcher(overrides: Sequence[str]) -> Launcher:
    with composing():
        grid = parse_grid(["launcher=local", *overrides])
        chosen = [values for key, values in grid.items() if steers_launch(key)]
        for values in chosen:
            require(len(values) == 1, f"{values[0].key} cannot be swept")
        own = [values[0].text for values in chosen]
        composed = compose("config", own)
    require(isinstance(composed.dry_run, bool), f"dry_run={composed.dry_run}: use true or false")
    devices = [validated(Device, setting.value, "device") for setting in grid.get("device", [])]
    require(
        len(devices) < 2 or (composed.launcher.name == "local" and "cpu" not in devices),
        "device cannot be swept, other than to name the GPUs of a local sweep",
    )
    force = validated(StrictBool, composed.force, "force")
    asked = {"dry_run": composed.dry_run, "force": force, "devices": devices, "overrides": own}
    try:
        return Launcher.model_validate(dict(composed.launcher) | asked)
    except ValidationError as error:
        raise InputError(describe(error, "launcher")) from None
