"""Edits to the code that were declared harmless, by the project or in a folder of runs."""

from collections.abc import Iterable
from copy import deepcopy
from functools import lru_cache
from importlib.resources import files
from pathlib import Path
from typing import Any

import yaml
from pydantic import BaseModel, TypeAdapter

from wbm.errors import InputError
from wbm.runs.format1 import RELEASED
from wbm.runs.identity import class_name, parts
from wbm.storage import locked_file, write_text

FILE = "harmless.yaml"
PROJECT_FILE = Path(str(files("wbm.configs"))) / FILE
HEADING = """\
# `wbm harmless` writes this file. For each class, the digests in one list of `versions` give the
# same results, and `neutral` holds the options that it gained, with their defaults.
"""


class Declared(BaseModel, extra="forbid"):
    versions: list[list[str]] = []
    neutral: dict[str, Any] = {}


class Edits:
    """The project's declarations, and those in some more files."""

    def __init__(self, paths: Iterable[Path] = ()) -> None:
        self.neutral: dict[str, dict[str, Any]] = {}
        self.listed: set[str] = set()
        self._earlier: dict[str, str] = {}
        for path in (PROJECT_FILE, *paths):
            for name, declared in read(path).items():
                if declared.neutral:
                    self.neutral[name] = self.neutral.get(name, {}) | declared.neutral
                for alike in declared.versions:
                    self.listed.update(alike)
                    for later in map(self.version, alike[1:]):
                        if later != self.version(alike[0]):
                            self._earlier[later] = self.version(alike[0])

    def version(self, digest: str) -> str:
        """The first digest of those that give the same results as this one."""
        while digest in self._earlier:
            digest = self._earlier[digest]
        return digest

    def versions(self, code: dict[str, str]) -> dict[str, str]:
        return {part: self.version(digest) for part, digest in code.items()}

    def completed(self, config: dict[str, Any]) -> dict[str, Any]:
        """A config with the options that its classes gained, so that old and new read alike."""
        if not self.neutral:
            return config
        config = deepcopy(config)
        for node in parts(config).values():
            node |= self.neutral.get(class_name(node), {}) | node
        return config


def history(name: str) -> list[str]:
    """The versions that one of the project's own classes has had. Their results differ."""
    released = [RELEASED[name][0]] if name in RELEASED else []
    return released + [
        alike[0]
        for alike in read(PROJECT_FILE).get(name, Declared()).versions
        if alike[0] not in released
    ]


def read(path: Path) -> dict[str, Declared]:
    try:
        return _parse(path.read_bytes()) if path.is_file() else {}
    except (yaml.YAMLError, ValueError) as error:
        raise InputError(f"{path} is damaged: {' '.join(str(error).split())}") from None


@lru_cache
def _parse(text: bytes) -> dict[str, Declared]:
    return TypeAdapter(dict[str, Declared]).validate_python(yaml.safe_load(text) or {})


def declare(
    path: Path, name: str, old: str | None, new: str | None, neutral: dict[str, Any]
) -> None:
    """Note that the code ``new`` of a class gives the results of ``old``, or of none before it."""
    with locked_file(path):
        classes = {k: declared.model_copy(deep=True) for k, declared in read(path).items()}
        declared = classes.setdefault(name, Declared())
        declared.neutral |= neutral
        if new and old != new:
            alike = next((alike for alike in declared.versions if old in alike), None)
            if alike is None:
                declared.versions.append([old, new] if old else [new])
            elif new not in alike:
                alike.append(new)
        content = {k: declared.model_dump(exclude_defaults=True) for k, declared in classes.items()}
        write_text(path, HEADING + yaml.safe_dump(content, default_flow_style=None, width=200))
