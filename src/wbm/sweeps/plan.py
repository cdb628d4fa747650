"""From overrides to the runs of a sweep. It needs no data, and imports no torch.

Composing a config takes a tenth of a second, so Hydra composes once for each choice of config
groups. The other values are set on a copy, and a seed is the only change between its runs.
"""

import copy
from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from functools import cache
from itertools import product
from pathlib import Path

from hydra import compose, initialize_config_module
from hydra.core.override_parser.types import Quote, QuotedString
from hydra.errors import HydraException
from omegaconf import DictConfig, OmegaConf, open_dict
from omegaconf.errors import OmegaConfBaseException
from pydantic import NonNegativeInt

from wbm.errors import InputError, require
from wbm.runs import identity, plans
from wbm.runs.config import Config, parse, searched_folders
from wbm.runs.identity import INCIDENTAL
from wbm.sweeps.grids import Grid, Setting, experiment_grids, parse_grid, points
from wbm.validation import validated

GROUPS = ("profile", "dataset", "model", "loss", "noise")


@dataclass(frozen=True)
class Block:
    """The part of a grid that has one choice from each config group."""

    choices: tuple[Setting, ...]
    values: Grid
    experiment: str | None = None
    line: int = 0


def plan(overrides: Sequence[str]) -> list[Config]:
    """The distinct runs of ``python train.py -m`` with these overrides, in order of seed.

    A value on the command line replaces the experiments' own. A choice of dataset, model, loss or
    noise keeps only their runs with that choice or, if they have none, replaces theirs. An option
    such as ``loss.alpha`` applies to the runs that have it.

    Example:
        >>> configs = plan(["dataset=wave", "loss=l1,wbm", "seed=0,1"])
        >>> [(config.loss["name"], config.seed) for config in configs]
        [('l1', 0), ('wbm', 0), ('l1', 1), ('wbm', 1)]
    """
    with composing():
        given = parse_grid(overrides)
        search = tuple(setting.text for setting in given.get("hydra.searchpath", []))
        given = {key: values for key, values in given.items() if not steers_launch(key)}
        _check_sweepable(given)
        experiments, added = given.pop("experiment", []), given.pop("add_loss", [])
        require(
            bool(experiments) or not added, "add_loss needs an experiment; without one, use loss="
        )
        profiles = given.pop("profile", None) or _default_profile(search)
        blocks = [b for profile in profiles for b in _blocks(experiments, profile, search)]
        _check_options(blocks, search)
        blocks += _with_losses(blocks, added)
        for group in GROUPS:
            if group in given:
                blocks = _choose(blocks, given.pop(group), search)
        _check_options([Block(block.choices, given) for block in blocks], search)
        runs: dict[str, Config] = {}
        for block in blocks:
            for name, config in _runs(block, given, search):
                first = runs.setdefault(name, config)
                if block.experiment and block.experiment not in first.experiments:
                    both = (*first.experiments, block.experiment)
                    runs[name] = first.model_copy(update={"experiments": both})
    return sorted(runs.values(), key=lambda config: config.seed)


def store_plans(overrides: Sequence[str], configs: Sequence[Config]) -> None:
    """Store the whole plan of each experiment, given the ``configs`` that the overrides leave."""
    if not any(config.experiments for config in configs):
        return
    whole = [text for text in overrides if not _narrows(text.lstrip("+~").partition("=")[0])]
    try:
        configs = configs if len(whole) == len(overrides) else plan(whole)
    except InputError:  # the experiment leaves a setting to the command line, such as a file's path
        whole = list(overrides)
    own = defaultdict(list)
    for config in configs:
        for experiment in config.experiments:
            own[config.runs_dir.expanduser(), experiment, config.profile].append(config.described())
    plain = [text for text in whole if not text.lstrip("+").startswith("add_loss=")]
    usual = plan(plain) if plain != whole else []
    for (runs_dir, experiment, profile), described in own.items():
        keys = {
            identity.key(config.described()) for config in usual if experiment in config.experiments
        }
        added = set(map(identity.key, described)) - keys if usual else set()
        plans.store(runs_dir, experiment, profile, described, added)


def _narrows(key: str) -> bool:
    is_incidental = key.partition(".")[0] in INCIDENTAL or steers_launch(key)
    return not (is_incidental or key in ("experiment", "profile", "add_loss"))


def _check_sweepable(given: Grid) -> None:
    """Runs that differ only in such a key are one run, so all values but one would be lost."""
    for key, values in given.items():
        # A local sweep takes several values of `device` as the cards to spread over.
        if key.partition(".")[0] in INCIDENTAL - {"runs_dir", "data_dir", "device"}:
            advice = "To compare its values, give each a runs_dir of its own"
            require(len(values) == 1, f"{key} cannot be swept: it is no part of a run. {advice}")


def _with_losses(blocks: list[Block], added: list[Setting]) -> list[Block]:
    """Each block again for each added loss, which takes no option of the block's own losses."""
    losses = parse_grid([f"loss={','.join(str(loss.value) for loss in added)}"]) if added else {}
    new = {}
    for block, loss in product(blocks, losses.get("loss", [])):
        choices = (*(choice for choice in block.choices if choice.key != "loss"), loss)
        values = {key: v for key, v in block.values.items() if not key.startswith("loss.")}
        new[repr((choices, block.experiment, block.line))] = replace(
            block, choices=choices, values=values
        )
    return list(new.values())


def steers_launch(key: str) -> bool:
    """Whether a key says how a sweep is launched, and nothing about its runs."""
    return key.replace("/", ".").split(".")[0] in ("hydra", "launcher", "dry_run", "force")


def searching(config_dir: str | None) -> list[str]:
    """The overrides that stand for ``--config-dir``."""
    if config_dir is None:
        return []
    require(Path(config_dir).is_dir(), f"--config-dir: there is no folder {config_dir}")
    return [f"hydra.searchpath=[{quoted(f'file://{Path(config_dir).absolute()}')}]"]


def quoted(text: object) -> str:
    """A path as the value of an override."""
    return QuotedString(str(text), Quote.single).with_quotes()


@contextmanager
def composing() -> Iterator[None]:
    """Let Hydra compose the project's configs, and report its complaints as ``InputError``."""
    try:
        with initialize_config_module("wbm.configs", version_base="1.3"):
            yield
    except (HydraException, OmegaConfBaseException) as error:
        message = str(error).split("Config search path")[0]
        raise InputError(" ".join(message.split())) from None


@cache
def _compose(*overrides: str) -> DictConfig:
    return compose("config", list(overrides), return_hydra_config=True)


def _composed(block: Block, search: tuple[str, ...]) -> DictConfig:
    return _compose(*search, *sorted(choice.text for choice in block.choices))


def _default_profile(search: tuple[str, ...]) -> list[Setting]:
    return parse_grid([f"profile={_compose(*search).hydra.runtime.choices.profile}"])["profile"]


def _blocks(
    experiments: list[Setting], profile: Setting, search: tuple[str, ...]
) -> Iterator[Block]:
    if not experiments:
        yield Block((profile,), {})
    for experiment in experiments:
        grids = experiment_grids(experiment.value, _compose(*search, profile.text, experiment.text))
        for line, grid in enumerate(grids):
            groups = {key: grid.pop(key) for key in list(grid) if key in GROUPS}
            for choices in points(groups | {"profile": [profile]}):
                yield Block(choices, grid, experiment.value, line)


def _choose(blocks: list[Block], wanted: list[Setting], search: tuple[str, ...]) -> list[Block]:
    group = wanted[0].key

    def chosen(block: Block) -> set[str]:
        named = [choice.value for choice in block.choices if choice.key == group]
        return _names(named[0] if named else _composed(block, search).hydra.runtime.choices[group])

    present = [chosen(block) if block.experiment else set() for block in blocks]
    kept = []
    for block, own in zip(blocks, present, strict=True):
        others = tuple(choice for choice in block.choices if choice.key != group)
        for choice in wanted:
            if _names(choice.value) == own:
                kept.append(block)
            elif _names(choice.value) not in present:
                kept.append(Block((*others, choice), block.values, block.experiment, block.line))
    return kept


def _names(choice: str | list[str]) -> set[str]:
    return set(map(str, choice)) if isinstance(choice, list) else {str(choice)}


def _applies(values: list[Setting], composed: DictConfig) -> bool:
    if not values[0].is_plain:
        return True
    parent, _, name = values[0].key.rpartition(".")
    node = OmegaConf.select(composed, parent)
    return isinstance(node, DictConfig) and name in list(node)


def _check_options(blocks: list[Block], search: tuple[str, ...]) -> None:
    """A key that no run of its grid has is a typo."""
    grids: dict[tuple[str | None, int], list[Block]] = {}
    for block in blocks:
        grids.setdefault((block.experiment, block.line), []).append(block)
    for (experiment, _), members in grids.items():
        for key, values in members[0].values.items():
            require(
                any(_applies(values, _composed(block, search)) for block in members),
                f"{key}: unknown key" + (f" in experiment={experiment}" if experiment else ""),
            )


def _runs(block: Block, given: Grid, search: tuple[str, ...]) -> Iterator[tuple[str, Config]]:
    """Each run of a block, after a name that is alike for the spellings of one run."""
    base = _composed(block, search)
    grid = {key: values for key, values in (block.values | given).items() if _applies(values, base)}
    seeds = [validated(NonNegativeInt, seed.value, "seed") for seed in grid.pop("seed", [])]
    composed = copy.deepcopy(OmegaConf.masked_copy(base, [str(k) for k in base if k != "hydra"]))
    composed.wandb.group = composed.wandb.group or block.experiment
    for point in points(grid):  # each sets the same keys, so none leaves a trace in the next
        for setting in point:
            _set(composed, setting)
        config = parse(composed, searched_folders(base.hydra))
        name = config.model_copy(update={"seed": 0}).name(str(config.runs_dir))
        for seed in seeds or [config.seed]:
            yield f"{name} {seed}", config.model_copy(update={"seed": seed})


def _set(composed: DictConfig, setting: Setting) -> None:
    require(setting.text[0] != "~", f"{setting.text}: a sweep cannot delete a key")
    require("${seed}" not in setting.text, f"{setting.text}: no key may depend on the seed")
    with open_dict(composed):
        OmegaConf.update(composed, setting.key, setting.value, force_add=not setting.is_plain)
