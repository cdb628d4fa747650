"""``wbm train`` and ``python train.py``."""

import sys

import hydra
from omegaconf import DictConfig

from wbm.errors import InputError
from wbm.experiments.config import parse
from wbm.experiments.summary import summarize


@hydra.main(config_path="pkg://wbm.configs", config_name="config", version_base="1.3")
def main(composed: DictConfig) -> None:
    try:
        config = parse(composed)
        from wbm.experiments.run import run, run_folder  # torch is slow to import

        record = run(config)
    except InputError as error:
        sys.exit(f"error: {error}")
    print(summarize(record, run_folder(config)))
    if record["status"] != "done":
        sys.exit(1)
