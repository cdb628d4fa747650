"""From a config to the objects that train, with every check that can be made beforehand."""

import inspect
import sys
from collections.abc import Mapping
from dataclasses import replace
from functools import cache
from importlib import import_module, invalidate_caches
from pathlib import Path
from typing import Any

import torch
from torch import nn

from wbm.data.base import Dataset, DataSource, Folders, Kind, Split
from wbm.data.hard import Hard
from wbm.errors import InputError, require
from wbm.files.prepared import TableDataset
from wbm.files.prepared_fields import FieldDataset
from wbm.files.series.prepared import SeriesDataset
from wbm.fitting.field.recipe import field_recipe
from wbm.fitting.series.recipe import series_recipe
from wbm.fitting.table.recipe import always_matches, table_recipe
from wbm.noise import Noise
from wbm.objectives import GradientPenalty, Mixup, Objective, Supervised
from wbm.runs import edits, format1, identity
from wbm.runs.code import code_digest
from wbm.runs.config import Config
from wbm.runs.identity import Node
from wbm.seeding import seeded
from wbm.training import Recipe
from wbm.validation import validated


def find_class(node: Node, config_dirs: tuple[Path, ...] = ()) -> type:
    """A node's class: installed, in the working folder, or in or beside a folder of configs."""
    module, _, name = node["_target_"].rpartition(".")
    if module not in sys.modules:
        roots = [*config_dirs, edits.PROJECT_FILE.parent]
        near = [
            root / group for root in roots for group in ("", "dataset", "model", "loss", "noise")
        ]
        holding = [
            str(f) for f in (Path.cwd(), *near) if any(f.glob(f"{module.partition('.')[0]}*"))
        ]
        sys.path += [folder for folder in holding if folder not in sys.path]
        invalidate_caches()
    try:
        return getattr(import_module(module), name)
    except (ImportError, AttributeError, ValueError) as error:
        raise InputError(
            f"Cannot import {node['_target_']}: {error}. Its file must be installed, in the "
            "working folder, or beside its YAML file in the folder that --config-dir names."
        ) from None


def classes(config: Config, described: dict[str, Any]) -> dict[str, type]:
    parts = identity.parts(described).items()
    return {part: find_class(node, config.config_dirs) for part, node in parts}


@cache
def parameters(target: type) -> Mapping[str, inspect.Parameter]:
    return inspect.signature(target, eval_str=True).parameters


def defaults(target: type) -> dict[str, Any]:
    """The defaults of a class that a YAML file can spell."""
    values = {name: parameter.default for name, parameter in parameters(target).items()}
    return {k: v for k, v in values.items() if isinstance(v, bool | int | float | str | None)}


def construct(node: Node, key: str, config_dirs: tuple[Path, ...] = (), **offered: Any) -> Any:
    """Call a node's class, checking the arguments against its annotations.

    The class also gets those of ``offered`` that it has a parameter for.
    """
    target = find_class(node, config_dirs)
    taken = parameters(target)
    for name in identity.DESCRIPTIVE.get(key, set()).intersection(node, taken):
        raise InputError(f"{key}.{name} is for reports, so give the class's option another name")
    arguments = {name: value for name, value in offered.items() if name in taken}
    for name, value in identity.arguments(key, node).items():
        require(name in taken, f"{key}.{name}: unknown key; {key} takes {list(taken)}")
        if identity.is_node(value):
            value = construct(value, f"{key}.{name}", config_dirs)
        annotation = taken[name].annotation
        annotation = Any if annotation is inspect.Parameter.empty else annotation
        arguments[name] = validated(annotation, value, f"{key}.{name}")
    for name, parameter in taken.items():
        is_needed = parameter.default is parameter.empty and "*" not in str(parameter)[:1]
        require(name in arguments or not is_needed, f"{key}.{name} is missing from its YAML file")
    return target(**arguments)


def build_source(config: Config) -> DataSource:
    source = construct(config.dataset, "dataset", config.config_dirs)
    for needed in ("kind", "fingerprint", "load"):
        require(hasattr(source, needed), f"{config.dataset['_target_']} needs a `{needed}`")
    return source


def folders(config: Config) -> Folders:
    """After an edit to a data set's code, its cache is another folder."""
    target, cache_dir = find_class(config.dataset, config.config_dirs), config.cache_dir
    declared = edits.Edits([config.runs_dir.expanduser() / edits.FILE])
    version = declared.version(code_digest(target))
    if all(version != released for released, _ in format1.RELEASED.values()):
        cache_dir /= f"{target.__name__}-{version}"
    return Folders(config.data_dir.expanduser(), cache_dir.expanduser())


def fingerprint(config: Config) -> str:
    return build_source(config).fingerprint(folders(config))


def load_data(config: Config) -> Dataset:
    data = build_source(config).load(folders(config), config.seed)
    origin = f"dataset={config.dataset['name']}"
    require(isinstance(data, Dataset), f"{origin}: `load` must return a wbm.data.base.Dataset")
    train, validation, test = (
        _as_tensors(getattr(data, name), f"{origin}: its {name} set")
        for name in ("train", "validation", "test")
    )
    data = replace(data, train=train, validation=validation, test=test)
    data = for_model(config, data)
    require(
        not (config.model.get("centred") and data.train.targets.isnan().any()),
        "Centring cannot mask the missing targets of this data; set model.centred=false",
    )
    return Hard(config.hard, sizes(config, data)[1], config.seed)(data) if config.hard else data


def for_model(config: Config, data: Dataset) -> Dataset:
    if isinstance(data, TableDataset | SeriesDataset):
        taken = parameters(find_class(config.model, config.config_dirs))
        return data if data.arguments.keys() <= taken.keys() else data.plain()
    return data


def sizes(config: Config, data: Dataset) -> tuple[int, int]:
    """The epochs and the batch size. Where the config leaves them open, those of ``wbm fit``."""
    if config.epochs and config.batch_size:
        return config.epochs, config.batch_size
    if data.kind == "field":
        usual = field_recipe(data.train.targets.shape, config.epochs)
    elif data.kind == "series":
        usual = series_recipe(len(data.train), config.epochs)
    else:
        require(data.kind == "table", "epochs and batch_size may not be null for images")
        noises = build_noises(config).values()
        grouped = data.train.groups is not None or any(noise.needs_groups for noise in noises)
        grouped = grouped or always_matches(build_objective(config))
        usual = table_recipe(len(data.train), grouped, config.epochs)
    return config.epochs or usual.epochs, config.batch_size or usual.batch_size


def sized(config: Config, data: Dataset) -> Config:
    epochs, batch_size = sizes(config, data)
    return config.model_copy(update={"epochs": epochs, "batch_size": batch_size})


def _as_tensors(split: Split, origin: str) -> Split:
    """A user's data often comes from NumPy, in float64."""
    inputs, targets = (
        torch.as_tensor(side, dtype=torch.float32) for side in (split.inputs, split.targets)
    )
    require(
        len(inputs) == len(targets) and (min(inputs.ndim, targets.ndim) >= 2 or not len(inputs)),
        f"{origin} has inputs of shape {list(inputs.shape)} and targets of shape "
        f"{list(targets.shape)}. Both must be (samples, ...), and (samples, 1) for one number each",
    )
    return replace(split, inputs=inputs, targets=targets)


def build_recipe(config: Config) -> Recipe:
    return Recipe(**{name: getattr(config, name) for name in Recipe.__dataclass_fields__})


def build_objective(config: Config) -> Objective:
    loss = construct(config.loss, "loss", config.config_dirs)
    objective = loss if isinstance(loss, Objective) else Supervised(loss)
    return Mixup(objective) if config.mixup else objective


def build_noises(config: Config) -> dict[str, Noise]:
    kinds = config.noise.kinds.items()
    return {
        name: construct(node, f"noise.kinds.{name}", config.config_dirs) for name, node in kinds
    }


def shapes(data: Dataset) -> dict[str, Any]:
    """All that building a model needs to know of its data."""
    inputs, targets = data.train.inputs.shape[1:], data.train.targets.shape[1:]
    found = {"kind": data.kind, "input_shape": list(inputs), "output_shape": list(targets)}
    if isinstance(data, TableDataset | SeriesDataset | FieldDataset):
        return found | {"arguments": data.arguments}
    return found


def build_model(
    config: Config,
    kind: Kind,
    input_shape: list[int],
    output_shape: list[int],
    arguments: dict[str, Any] | None = None,
) -> nn.Module:
    inputs, targets = tuple(input_shape), tuple(output_shape)
    if kind == "field" and "size" in parameters(find_class(config.model, config.config_dirs)):
        require(
            len(set(inputs[1:])) == 1,
            f"model={config.model['name']} needs square fields, not {inputs[1:]}: try field_unet",
        )
    offered = (
        {
            "field": {"size": inputs[-1], "in_channels": inputs[0], "out_channels": targets[0]},
            "series": {"channels": inputs[-1], "look_back": inputs[0], "horizon": targets[0]},
            "image": {"classes": targets[0]},
        }.get(kind, {})
        | {"input_shape": inputs, "output_shape": targets}
        | (arguments or {})
    )
    with seeded(config.seed, "weights"):
        return construct(config.model, "model", config.config_dirs, **offered)


def check(config: Config) -> None:
    """Raise ``InputError`` if the parts do not fit together. Touches no file and no device."""
    kind = build_source(config).kind
    on_data = f"dataset={config.dataset['name']}, which is {kind} data"
    fitting = config.model.get("kinds", [kind])
    require(kind in fitting, f"model={config.model['name']} does not fit {on_data}")
    loss = f"loss={config.loss['name']}"
    for part in build_objective(config).modules():
        require(kind in getattr(part, "kinds", [kind]), f"{loss} does not fit {on_data}")
        require(
            not (config.compile and isinstance(part, GradientPenalty)),
            f"{loss} differentiates twice, which torch.compile cannot; set compile=false",
        )
        smallest = getattr(part, "smallest_batch", 1)
        require(
            (config.batch_size or smallest) >= smallest,
            f"{loss} matches within a batch, so batch_size must be at least {smallest}",
        )
    require(kind != "image" or not config.hard, f"hard={config.hard} does not fit {on_data}")
    noise = config.noise
    require(
        not config.oracle or (bool(noise.kinds) and noise.where == "train" and not noise.redraw),
        "oracle=true needs a noise on the training targets that is drawn once",
    )
    check_noise(config, kind)


def check_noise(config: Config, kind: Kind) -> None:
    where = config.noise.where
    require(
        where == "train" or not config.noise.kinds or config.model["name"] != "forecaster",
        "model=forecaster reads features, which test noise cannot corrupt; use model=tsmixer",
    )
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
