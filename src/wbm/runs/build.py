"""From a config to the objects that train, with every check that can be made beforehand."""

import inspect
from typing import Any

from hydra.utils import get_class
from torch import nn

from wbm.data.base import Dataset, DataSource, Folders, Kind
from wbm.errors import require
from wbm.noise import Noise
from wbm.objectives.base import Objective, Supervised
from wbm.objectives.mixup import Mixup
from wbm.runs.config import Config, Node
from wbm.seeding import seeded
from wbm.training import Recipe
from wbm.validation import validated

# Keys of a node that describe it to the rest of the config, and are not arguments of its class.
DESCRIPTIVE = {"_target_", "name", "kinds", "relative_loss", "base_loss"}


def construct(node: Node, key: str, **offered: Any) -> Any:
    """Call a node's class, checking the arguments against its annotations.

    The class also gets those of ``offered`` that it has a parameter for.
    """
    target = get_class(node["_target_"])
    parameters = inspect.signature(target, eval_str=True).parameters
    arguments = {name: value for name, value in offered.items() if name in parameters}
    for name, value in node.items():
        if name in DESCRIPTIVE:
            continue
        require(name in parameters, f"{key}.{name}: unknown key; {key} takes {list(parameters)}")
        if isinstance(value, dict) and "_target_" in value:
            value = construct(value, f"{key}.{name}")
        annotation = parameters[name].annotation
        annotation = Any if annotation is inspect.Parameter.empty else annotation
        arguments[name] = validated(annotation, value, f"{key}.{name}")
    return target(**arguments)


def build_source(config: Config) -> DataSource:
    return construct(config.dataset, "dataset")


def folders(config: Config) -> Folders:
    return Folders(config.data_dir.expanduser(), config.cache_dir.expanduser())


def build_recipe(config: Config) -> Recipe:
    return Recipe(**{name: getattr(config, name) for name in Recipe.__dataclass_fields__})


def build_objective(config: Config) -> Objective:
    loss = construct(config.loss, "loss")
    objective = loss if isinstance(loss, Objective) else Supervised(loss)
    return Mixup(objective) if config.mixup else objective


def build_noises(config: Config) -> dict[str, Noise]:
    kinds = config.noise.kinds.items()
    return {name: construct(node, f"noise.kinds.{name}") for name, node in kinds}


def build_model(config: Config, data: Dataset) -> nn.Module:
    inputs, targets = data.train.inputs.shape[1:], data.train.targets.shape[1:]
    sizes = {
        "field": {"size": inputs[-1], "in_channels": inputs[0], "out_channels": targets[0]},
        "series": {"channels": inputs[-1], "look_back": inputs[0], "horizon": targets[0]},
        "image": {"classes": targets[0]},
    }.get(data.kind, {})
    with seeded(config.seed, "weights"):
        return construct(config.model, "model", input_shape=inputs, output_shape=targets, **sizes)


def check(config: Config) -> None:
    """Raise ``InputError`` if the parts do not fit together. Touches no file and no device."""
    kind = build_source(config).kind
    on_data = f"dataset={config.dataset['name']}, which is {kind} data"
    require(kind in config.model["kinds"], f"model={config.model['name']} does not fit {on_data}")
    loss = f"loss={config.loss['name']}"
    for part in build_objective(config).modules():
        require(kind in getattr(part, "kinds", [kind]), f"{loss} does not fit {on_data}")
        smallest = getattr(part, "smallest_batch", 1)
        require(
            config.batch_size >= smallest,
            f"{loss} matches within a batch, so batch_size must be at least {smallest}",
        )
    _check_noise(config, kind)


def _check_noise(config: Config, kind: Kind) -> None:
    where = config.noise.where
    corrupted = "targets" if where == "train" else "inputs"
    for name, noise in build_noises(config).items():
        require(
            corrupted in noise.corrupts,
            f"noise={name} cannot corrupt {corrupted}, as noise.where={where} asks",
        )
        require(
            kind != "image" or where == "test" or "inputs" not in noise.corrupts,
            f"noise={name} cannot corrupt class labels; set noise.where=test to corrupt the images",
        )
    require(where == "train" or not config.noise.redraw, "noise.redraw needs noise.where=train")
