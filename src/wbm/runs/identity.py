"""What makes two runs the same: their settings, their data and their code.

The functions here take a config as a record holds it, a plain dict.
"""

from collections.abc import Iterator, Mapping
from typing import Any

from wbm.runs.code import digest

Node = dict[str, Any]  # a class under `_target_`, and its arguments
Neutral = Mapping[str, Mapping[str, Any]]  # class -> options that it gained, at their defaults

# These say where and how a run is computed and logged, not what it computes.
INCIDENTAL = {
    "device",
    "compile",
    "tf32",
    "deterministic",
    "cuda_graphs",
    "data_dir",
    "cache_dir",
    "runs_dir",
    "config_dirs",
    "checkpoint_seconds",
    "picture",
    "wandb",
    "experiments",
}
# Keys that describe a part to reports and to the rest of the config. Its class does not get them.
DESCRIPTIVE = {
    "dataset": {"label", "metric", "relative_loss", "base_loss"},
    "model": {"label", "kinds"},
    "loss": {"label", "colour", "marker"},
}
# Settings that bring in a class of their own.
SWITCHED = {"mixup": "wbm.objectives.Mixup", "hard": "wbm.data.hard.Hard"}
# Settings that earlier records lack, with the value that they had then.
GAINED: dict[str, Any] = {"optimizer": "adamw", "oracle": False, "hard": None}


def class_name(node: Node) -> str:
    return node["_target_"].rpartition(".")[2]


def arguments(part: str, node: Node) -> dict[str, Any]:
    """What a part's class is called with."""
    others = {"_target_", "name", *DESCRIPTIVE.get(part, ())}
    return {name: value for name, value in node.items() if name not in others}


def is_node(value: Any) -> bool:
    return isinstance(value, dict) and "_target_" in value


def parts(config: dict[str, Any]) -> dict[str, Node]:
    """Each class of a run under its key, such as ``loss.base`` or ``noise.kinds.cauchy``."""

    def nested(part: str, node: Node) -> Iterator[tuple[str, Node]]:
        yield part, node
        for name, value in arguments(part, node).items():
            if is_node(value):
                yield from nested(f"{part}.{name}", value)

    outer = {part: config[part] for part in DESCRIPTIVE}
    outer |= {f"noise.kinds.{name}": node for name, node in config["noise"]["kinds"].items()}
    outer |= {key: {"_target_": target} for key, target in SWITCHED.items() if config.get(key)}
    return dict(pair for part, node in outer.items() for pair in nested(part, node))


def settings(config: dict[str, Any], neutral: Neutral | None = None) -> dict[str, Any]:
    """Every setting that can change the result, and nothing else. Classes go by name alone."""

    def plain(part: str, node: Node) -> Node:
        name = class_name(node)
        defaults = (neutral or {}).get(name, {})
        kept = {"_target_": name} | ({"name": node["name"]} if "name" in node else {})
        for option, value in arguments(part, node).items():
            if option not in defaults or value != defaults[option]:
                kept[option] = plain("", value) if is_node(value) else canonical(value)
        return kept

    # Each kind of noise holds its own copy of sigma and of the options that it uses.
    kinds = {name: plain("", node) for name, node in config["noise"]["kinds"].items()}
    noise = {name: config["noise"][name] for name in ("where", "redraw")} | {"kinds": kinds}
    result = {k: canonical(v) for k, v in without_gained(config).items() if k not in _APART}
    result |= {part: plain(part, config[part]) for part in DESCRIPTIVE}
    return result | {"noise": noise if kinds else {}}


_APART = {*INCIDENTAL, *DESCRIPTIVE, "noise", "sigma"}


def without_gained(config: dict[str, Any]) -> dict[str, Any]:
    return {k: v for k, v in config.items() if k not in GAINED or v != GAINED[k]}


def key(config: dict[str, Any], neutral: Neutral | None = None) -> str:
    """A digest of the settings alone."""
    return digest(settings(config, neutral))


def without_path(config: dict[str, Any]) -> dict[str, Any]:
    """A user's file is the same data wherever it lies."""
    return config | {"dataset": {k: v for k, v in config["dataset"].items() if k != "path"}}


def shares_training(config: dict[str, Any]) -> bool:
    """Whether the noise is on the test inputs alone, so that the clean run's model serves."""
    return bool(config["noise"]["kinds"]) and config["noise"]["where"] == "test"


def method(config: dict[str, Any]) -> str:
    """Such as ``l1`` or ``l1+oracle``."""
    return "+".join([config["loss"]["name"], *filter(config.get, ("mixup", "oracle"))])


def words(config: dict[str, Any]) -> str:
    """The start of a run's name, for people. A digest follows it."""
    kinds = sorted(config["noise"]["kinds"].items())
    found = [config["dataset"]["name"], *filter(None, [config.get("hard")]), method(config)]
    found += [f"{kind}{canonical(node.get('sigma', ''))}" for kind, node in kinds]
    return "-".join([*found, *["at_test"] * shares_training(config), f"seed{config['seed']}"])


def canonical(value: Any) -> Any:
    """Make ``1`` and ``1.0`` hash alike."""
    if isinstance(value, dict):
        return {name: canonical(item) for name, item in value.items()}
    return int(value) if isinstance(value, float) and value.is_integer() else value
