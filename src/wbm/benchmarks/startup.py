"""How long the command takes when it has nothing to train."""

import subprocess
import sys
from dataclasses import replace
from functools import partial

from wbm.benchmarks.measure import Settings, table, time_in_turn

TRAIN = (sys.executable, "-c", "from wbm.cli.train import main; main()")  # all that train.py does
EXIT_CODES = {"--help": 0, "sigma=-1": 1, "loss=unknown": 1}


def _run(argument: str) -> None:
    finished = subprocess.run([*TRAIN, argument], capture_output=True, text=True)
    if finished.returncode != EXIT_CODES[argument] or "Traceback" in finished.stderr:
        raise RuntimeError(f"{argument} exited with {finished.returncode}:\n{finished.stderr}")


def answers(settings: Settings) -> str:
    work = {f"`python train.py {argument}`": partial(_run, argument) for argument in EXIT_CODES}
    times = time_in_turn(work, 3, replace(settings, cpu_time=False))  # the time is a child's
    return table(("Command", "Time"), times.items())
