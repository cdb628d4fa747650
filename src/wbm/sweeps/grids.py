"""Grids of Hydra overrides, and the experiment files that list them."""

import re
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from itertools import product
from typing import Any

from hydra.core.global_hydra import GlobalHydra
from hydra.core.override_parser.overrides_parser import OverridesParser
from hydra.core.override_parser.types import Override
from hydra.errors import OverrideParseException
from omegaconf import DictConfig, OmegaConf

from wbm.errors import InputError, require

BETWEEN_OVERRIDES = re.compile(r"\s+(?=[+~]*[\w./@]+=)")


@dataclass(frozen=True)
class Setting:
    """One value of one key."""

    key: str
    value: Any
    text: str  # as an override

    @property
    def is_plain(self) -> bool:
        """Whether it sets a key that exists, rather than adding or deleting one."""
        return self.text[0] not in "+~"


Grid = dict[str, list[Setting]]


def parse_grid(overrides: Iterable[str]) -> Grid:
    """The values of each key. A later mention of a key replaces an earlier one."""
    parser = OverridesParser.create(GlobalHydra.instance().config_loader())
    return {o.key_or_group: _settings(o, parser) for o in parse_overrides(overrides, parser)}


def parse_overrides(
    overrides: Iterable[str], parser: OverridesParser | None = None
) -> list[Override]:
    parser, parsed = parser or OverridesParser.create(), []
    for text in overrides:
        try:
            parsed += parser.parse_overrides([text])
        except OverrideParseException as error:
            key, _, value = text.partition("=")
            hint = f". If the value is plain text, quote it: \"{key}='{value}'\"" if value else ""
            reason = "Hydra cannot read it" if "Lexer" in str(error) else str(error).splitlines()[0]
            raise InputError(f"{text}: {reason}{hint}") from None
    return parsed


def _settings(override: Override, parser: OverridesParser) -> list[Setting]:
    choices = [override]
    if override.is_sweep_override():
        require(override.is_discrete_sweep(), f"{override.input_line}: list the values to sweep")
        key = override.get_key_element()
        choices = parser.parse_overrides([f"{key}={v}" for v in override.sweep_string_iterator()])
        require(bool(choices), f"{override.input_line} has no values")
    return [Setting(o.key_or_group, o.value(), str(o.input_line)) for o in choices]


def points(grid: Grid) -> Iterator[tuple[Setting, ...]]:
    return product(*grid.values())


def experiment_grids(name: str, composed: DictConfig) -> list[Grid]:
    """The grids of ``composed.experiment`` at ``composed.profile``. docs/sweeps.md has the form."""
    written: Any = OmegaConf.to_container(composed.experiment)
    at_profile = written.pop("profiles", {}).get(composed.profile.name, {})
    variables = {"seeds": "${profile.seeds}"} | written | at_profile
    lines = variables.pop("grids", None)
    require(
        isinstance(lines, list) and all(isinstance(line, str) for line in lines),
        f"experiment={name} needs `grids`, a list of lines of overrides",
    )
    lines = [f"seed=range(${{seeds}}) {line}" for line in lines]
    scope = OmegaConf.create(_joined(variables) | {"profile": composed.profile, "grids": lines})
    return [parse_grid(BETWEEN_OVERRIDES.split(line.strip())) for line in scope.grids]


def _joined(variables: Mapping[str, Any]) -> dict[str, Any]:
    """Spell each list as Hydra spells a sweep."""
    return {
        name: ",".join(map(str, value)) if isinstance(value, list) else value
        for name, value in variables.items()
    }
