"""Print the CPU time of a training step under each loss, on one thread.

Arguments are overrides, as for train.py: ``python scripts/time_losses.py dataset=etth1``.
"""

import statistics
import sys
import time
from importlib.resources import files

import torch

from wbm.errors import InputError
from wbm.runs import build
from wbm.runs.config import load
from wbm.runs.training import Training

WARM_UP, STEPS = 2, 9


def main(overrides: list[str]) -> None:
    torch.set_num_threads(1)
    for name in sorted(file.name for file in (files("wbm.configs") / "loss").iterdir()):
        loss = name.removesuffix(".yaml")
        config = load([*overrides, f"loss={loss}", "device=cpu"])
        try:
            build.check(config)
        except InputError as error:
            print(f"{loss:18} {error}")
            continue
        steps, seconds = Training(config).trainer.steps(), []
        for _ in range(WARM_UP + STEPS):
            started = time.process_time()
            next(steps)
            seconds.append(time.process_time() - started)
        print(f"{loss:18} {1000 * statistics.median(seconds[WARM_UP:]):6.1f} ms")


if __name__ == "__main__":
    main(sys.argv[1:])
