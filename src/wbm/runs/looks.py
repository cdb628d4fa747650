"""How losses and data sets are shown, as their config files say."""

from functools import cache
from importlib.resources import files
from pathlib import Path
from typing import Any

import yaml

from wbm.errors import InputError

LOOKS = ("label", "colour", "marker", "metric")


def in_folder(config_dir: Path, group: str) -> dict[str, dict[str, str]]:
    """For each choice of a config group, those of ``LOOKS`` that it has."""
    looks = {}
    for file in sorted((config_dir / group).glob("*.yaml")):
        try:
            content = yaml.safe_load(file.read_bytes()) or {}
        except yaml.YAMLError as error:
            raise InputError(f"{file} is not YAML: {' '.join(str(error).split())}") from None
        node: Any = content.get(group, content)
        looks[node.get("name")] = {k: node[k] for k in LOOKS if node.get(k) is not None}
    return looks


@cache
def built_in(group: str) -> dict[str, dict[str, str]]:
    return in_folder(Path(str(files("wbm.configs"))), group)
