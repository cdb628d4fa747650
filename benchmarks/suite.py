"""Runs the chosen sections and prints their tables."""

import os
import platform
from collections.abc import Callable, Sequence
from functools import partial

import torch

from benchmarks import cno, forecasting, gpu, learning, losses, official, startup
from benchmarks.measure import Settings
from wbm.errors import require
from wbm.runs.config import load
from wbm.runs.device import set_arithmetic

SECTIONS: dict[str, Callable[[Settings], str]] = {
    "paper": partial(cno.against_others, cno.PAPER),
    "small": partial(cno.against_others, cno.SMALL),
    "uses": cno.other_uses,
    "growth": cno.growth,
    "memory": cno.memory_by_stage,
    "precision": cno.precision,
    "loss": losses.alone,
    "step": losses.in_a_step,
    "startup": startup.answers,
    "kernel": startup.kernel,
    "sweeps": startup.large_sweeps,
    "learning": learning.profile,
    "fno": learning.against_fno,
    "tsmixer": forecasting.epoch,  # last of the defaults, because its download may fail
    "compile": cno.compiled,  # needs a C++ compiler
    "gpu_step": gpu.steps,
    "gpu_activations": gpu.activations,
}
DEFAULT = [name for name in SECTIONS if not name.startswith(("compile", "gpu"))]


def run(sections: Sequence[str], settings: Settings) -> None:
    for name in sections:
        require(name in SECTIONS, f"no section {name!r}; choose from {', '.join(SECTIONS)}")
    require(settings.threads >= 1, f"threads must be at least 1, got {settings.threads}")
    on_gpu = settings.device == "cuda"
    require(not on_gpu or torch.cuda.is_available(), "the device is cuda, but torch finds no GPU")
    if on_gpu:  # as a run does
        defaults = load([])
        set_arithmetic(defaults.tf32, defaults.deterministic)
    if settings.official:
        official.check(settings.official)

    processor = f"{platform.machine()} with {torch.backends.cpu.get_cpu_capability()}"
    print(
        f"torch {torch.__version__}, {torch.cuda.get_device_name() if on_gpu else processor},",
        f"threads: {settings.threads}, {'CPU' if settings.cpu_time else 'wall'} time,",
        f"load average at the start: {os.getloadavg()[0]:.1f}",
    )
    for name in sections:
        # A sweep gives each run one thread, so that is how learning is timed.
        torch.set_num_threads(1 if name in ("learning", "fno") else settings.threads)
        print(f"\n<!-- {name} -->\n{SECTIONS[name](settings)}", flush=True)
