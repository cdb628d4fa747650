"""The time and memory of whole commands, on CSV files of 20 columns. It needs Linux."""

import os
import subprocess
import sys
import time
from functools import partial
from pathlib import Path

import pandas as pd
from sklearn.datasets import make_friedman1

from benchmarks.tables.cache import Cache, Scores
from wbm.files.writing import write_csv

COMMANDS = (("fit", 4000), ("compare", 10_000), ("fit", 10**6), ("predict", 10**6))


def measure(folder: Path, command: str, rows: int) -> Scores:
    table = folder / f"{rows}.csv"
    if not table.exists():
        x, y = make_friedman1(rows, 19, noise=1.0, random_state=0)
        write_csv(table, [*((f"x{i}", c.round(6)) for i, c in enumerate(x.T)), ("y", y.round(6))])
        del x, y  # a child's peak memory starts from what its parent holds
    arguments = {
        "fit": [table.name, "--target", "y", "--out", "model"],
        "compare": [table.name, "--target", "y"],
        "predict": ["model", table.name, "--out", "predictions.csv"],
    }[command]
    program = [sys.executable, "-c", "from wbm.cli.main import main; main()", command, "--force"]
    started = time.perf_counter()
    child = subprocess.Popen([*program, *arguments], cwd=folder)
    _, status, usage = os.wait4(child.pid, 0)
    if status:
        sys.exit(f"wbm {command} failed")
    return {
        "seconds": time.perf_counter() - started,
        "CPU seconds": usage.ru_utime + usage.ru_stime,
        "peak GB": usage.ru_maxrss * 1024 / 1e9,
    }


def report(cache: Cache) -> None:
    folder = cache.folder / "files"
    rows = {
        f"{command}, {count:,} rows": cache.get(
            "wbm", "speed", command, count, measure=partial(measure, folder, command, count)
        )
        for command, count in COMMANDS
    }
    print(pd.DataFrame({name: row for name, row in rows.items() if row}).T.round(2).to_markdown())
