"""Measure the model for tables, and print the tables of docs/tables.md."""

import argparse
import os
from pathlib import Path

import torch

from benchmarks.tables import accuracy, data, speed, suspects
from benchmarks.tables.cache import Cache

SECTIONS = ("accuracy", "planted", "absent", "rivers", "speed")
TABLES = sorted(data.TUNED + data.UNTUNED)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    add = parser.add_argument
    add("section", choices=SECTIONS)
    methods = (*accuracy.METHODS, "cleanlab")
    add("--methods", nargs="*", choices=methods, default=["wbm"], help="to measure (default: wbm)")
    add("--seeds", nargs="+", type=int, default=[0, 1, 2])
    add("--tables", nargs="+", choices=(*TABLES, *data.FURTHER), default=TABLES)
    add("--noises", nargs="+", choices=data.NOISES, default=list(data.NOISES))
    add("--data-dir", type=Path, default=os.environ.get("WBM_DATA_DIR", "data"))
    add("--cache", type=Path, default=Path("cache/tables"), help="delete it to measure anew")
    options = parser.parse_args()
    torch.set_num_threads(1)
    folder, cache, seeds = options.data_dir, Cache(options.cache, options.methods), options.seeds
    match options.section:
        case "accuracy":
            accuracy.report(folder, cache, seeds, options.tables, options.noises)
        case "planted":
            suspects.report_planted(folder, cache, seeds, options.tables)
        case "absent":
            suspects.report_absent(cache, seeds)
        case "rivers":
            suspects.report_rivers(folder, cache, seeds)
        case "speed":
            speed.report(cache)


if __name__ == "__main__":
    main()
