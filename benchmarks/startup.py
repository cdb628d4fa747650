"""How long the commands take when they have nothing to train."""

import os
import subprocess
import sys
import tempfile
from dataclasses import replace
from functools import partial

from benchmarks.measure import Settings, table, time_in_turn
from wbm.runs import records
from wbm.runs.locate import Locator
from wbm.runs.run import run
from wbm.sweeps.plan import plan, quoted

WBM = (sys.executable, "-c", "from wbm.cli.main import main; main()")
EXIT_CODES = {"--help": 0, "sigma=-1": 1, "loss=unknown": 1}


def _run(*arguments: str, code: int = 0, says: str = "") -> None:
    finished = subprocess.run([*WBM, *arguments], capture_output=True, text=True)
    if finished.returncode != code or "Traceback" in finished.stderr or says not in finished.stdout:
        raise RuntimeError(f"{arguments} exited with {finished.returncode}:\n{finished.stderr}")


def answers(settings: Settings) -> str:
    work = {
        f"`wbm train {argument}`": partial(_run, "train", argument, code=code)
        for argument, code in EXIT_CODES.items()
    }
    times = time_in_turn(work, 3, replace(settings, cpu_time=False))  # the time is a child's
    return table(("Command", "Time"), times.items())


FIRST_CALL = """
import time, torch
from wbm.models import CNO
torch.set_num_threads({threads})
model = CNO(8, levels=1, res_blocks=0, neck_blocks=0)
started = time.perf_counter()
model(torch.ones(2 * {threads}, 1, 8, 8)).sum().backward()
print(f"{{time.perf_counter() - started:.2f}} s")
"""


def kernel(settings: Settings) -> str:
    """The first step of a tiny CNO in a process, with an empty cache and with a full one."""
    command = [sys.executable, "-c", FIRST_CALL.format(threads=settings.threads)]
    with tempfile.TemporaryDirectory() as cache:
        environment = os.environ | {"NUMBA_CACHE_DIR": cache}
        rows = [
            (name, subprocess.check_output(command, env=environment, text=True).strip())
            for name in ("Compiling, once", "Loading, in each later process")
        ]
    return table(("The CPU kernels", "Time"), rows)


def large_sweeps(settings: Settings) -> str:
    """On copies of one real record, under the names of 2,000 seeds of five losses."""
    with tempfile.TemporaryDirectory() as folder:
        place = f"runs_dir={quoted(folder)}"
        grid = [place, "profile=smoke", "dataset=friedman", "loss=mse,l1,huber,wbm,robust_wbm"]
        grid += ["picture=false", "wandb.mode=disabled"]
        configs = plan([*grid, "seed=range(2000)"])
        record = run(configs[0])
        for found in map(Locator(), configs):
            own = {"name": found.folder.name} | found.run
            records.write_result(found.folder, record | own)
        commands = {
            "A sweep that skips 1,000 runs": (["train", "-m", *grid, "seed=range(200)"], 1000),
            "`wbm status` of a folder of 10,000": (["status", place], 10_000),
            "`wbm status` of a plan of 10,000": (["status", *grid, "seed=range(2000)"], 10_000),
        }
        work = {
            name: partial(_run, *arguments, says=f"{count} done")
            for name, (arguments, count) in commands.items()
        }
        times = time_in_turn(work, 3, replace(settings, cpu_time=False), warm_up=False)
    return table(("Command", "Time"), times.items())
