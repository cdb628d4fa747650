"""How the built-in losses and data sets are shown, as their config files say."""

from functools import cache
from importlib.resources import files

import yaml

LOOKS = ("label", "colour", "marker", "metric")


@cache
def built_in(group: str) -> dict[str, dict[str, str]]:
    """For each choice of a config group, those of ``LOOKS`` that it has."""
    contents = [
        yaml.safe_load(f.read_bytes())
        for f in (files("wbm.configs") / group).iterdir()
        if f.name.endswith(".yaml")
    ]
    nodes = [content.get(group, content) for content in contents]
    return {node.get("name"): {k: node[k] for k in LOOKS if k in node} for node in nodes}
