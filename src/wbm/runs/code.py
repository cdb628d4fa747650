"""The digest of a class's code: its own, and all that it reaches by name.

That takes in base classes, helpers and constants, in ``wbm``, in the class's own package and in
the user's files. Other packages count by name alone. Where a definition stands does not count.
"""

import ast
import hashlib
import json
import sys
import uuid
from collections import defaultdict
from copy import copy
from dataclasses import dataclass
from functools import cache, cached_property, partial
from importlib.machinery import ModuleSpec
from importlib.util import find_spec, resolve_name
from pathlib import Path
from typing import Any

from wbm.runs.syntax import DEFINITIONS, IMPORTS, bound_name, dotted, outline, same_scope


@cache
def code_digest(target: type) -> str:
    """Twelve hex digits. A class without a source file, as in a notebook, is new every time."""
    package = target.__module__.partition(".")[0]
    if package == "torch":  # a result does not expire with torch's version
        return digest(target.__name__)
    reach = Reach(package)
    # Read now what is loaded now: a file that is edited later no longer says what runs.
    loaded = {module: _source(module) for module in sorted(sys.modules) if reach.owns(module)}
    roots = [(target.__module__, target.__qualname__.partition(".")[0])]
    if "<locals>" in target.__qualname__:  # a function made it, so the call counts too
        names = ((m, name) for m in loaded if loaded[m] for name in vars(sys.modules[m]))
        roots += [(m, name) for m, name in names if vars(sys.modules[m])[name] is target]
    for module, name in roots:
        if (source := loaded.get(module)) and name in source.definitions:
            reach.resolve(source, [name], None)
    return digest(reach.outlines() or uuid.uuid4().hex)


def digest(value: Any) -> str:
    return hashlib.sha256(json.dumps(value, sort_keys=True).encode()).hexdigest()[:12]


@dataclass(frozen=True, eq=False)
class Source:
    """A module's text, and the names that it binds."""

    package: str
    text: bytes

    @cached_property
    def statements(self) -> list[ast.stmt]:
        """Without what runs only in a script."""
        body = ast.parse(self.text).body
        return [s for s in body if not (isinstance(s, ast.If) and "__name__" in ast.dump(s.test))]

    @cached_property
    def definitions(self) -> dict[str, list[ast.stmt]]:
        """For each name, the statements that set it or may change it."""
        found = defaultdict(list)
        for statement in self.statements:
            for name in dict.fromkeys(filter(None, map(_changed_name, same_scope(statement)))):
                found[name].append(statement)
        return dict(found)

    @cached_property
    def imports(self) -> list[ast.stmt]:
        return [n for s in self.statements for n in same_scope(s) if isinstance(n, IMPORTS)]

    def origin(self, statement: ast.stmt, name: str) -> list[str]:
        """The dotted name that an import binds to ``name``. With ``*``, that it might."""
        assert isinstance(statement, IMPORTS)
        for alias in statement.names:
            if bound_name(alias) not in (name, "*"):
                continue
            if isinstance(statement, ast.Import):
                return alias.name.split(".") if alias.asname else [name]
            module = resolve_name("." * statement.level + (statement.module or ""), self.package)
            return [*module.split("."), name if alias.name == "*" else alias.name]
        return []


def _changed_name(node: ast.AST) -> str | None:
    """The ``a`` of ``def a``, ``a = ...``, ``a.b[c] = ...`` and ``a.update(...)``."""
    match node:
        case ast.FunctionDef() | ast.AsyncFunctionDef() | ast.ClassDef():
            return node.name
        case ast.Name(name, ast.Store()):
            return name
        case (
            ast.Attribute(owner, _, ast.Store())
            | ast.Subscript(owner, _, ast.Store())
            | ast.Expr(ast.Call(ast.Attribute(owner)))
        ):
            return next((names[0] for part in ast.walk(owner) if (names := dotted(part))), None)
    return None


class Reach:
    """Follows names from module to module. A definition is known by the order it was met in."""

    def __init__(self, package: str) -> None:
        self.packages = {"wbm", package}
        self.found: list[tuple[Source, str]] = []
        self._following: list[tuple[Source, str]] = []  # imports can form a circle

    def owns(self, module: str) -> bool:
        package = module.partition(".")[0]
        return package in self.packages or _is_users(package)

    def outlines(self) -> list[Any]:
        return [  # `found` grows as this goes
            outline(_unnamed(statement), partial(self.resolve, source), {})
            for source, name in self.found
            for statement in source.definitions[name]
        ]

    def resolve(self, source: Source, names: list[str], local_import: ast.stmt | None) -> Any:
        name, *attributes = names
        if local_import:
            return self._follow(source.origin(local_import, name) + attributes)
        defined = []
        if name in source.definitions:
            if (source, name) not in self.found:
                self.found.append((source, name))
            defined = [self.found.index((source, name)), *attributes]
        return defined + self._imported(source, name, attributes) or names

    def _imported(self, source: Source, name: str, attributes: list[str]) -> list[Any]:
        """What the module's imports make of a name. ``*`` counts only from code that counts."""
        if (source, name) in self._following:
            return []
        self._following.append((source, name))
        meaning: list[Any] = []
        for statement in source.imports:
            if origin := source.origin(statement, name):
                followed, written = self._follow(origin + attributes), [name, *attributes]
                if "*" not in ast.unparse(statement) or followed[-len(written) :] != written:
                    meaning = followed
        self._following.pop()
        return meaning

    def _follow(self, names: list[str]) -> list[Any]:
        module, *rest = names
        if not self.owns(module):
            return names
        while rest and _is_submodule(module, rest[0]):
            module = f"{module}.{rest.pop(0)}"
        if (source := _source(module)) is None:
            return names
        if rest:
            return self.resolve(source, rest, None)
        return [self.resolve(source, [name], None) for name in source.definitions]  # all of it


def _unnamed(statement: ast.stmt) -> ast.stmt:
    if isinstance(statement, DEFINITIONS):
        statement = copy(statement)
        statement.name = ""
    return statement


def _spec(module: str) -> ModuleSpec | None:
    try:
        return find_spec(module)
    except (ImportError, ValueError):
        return None


def _is_submodule(package: str, name: str) -> bool:
    """Not if the package hides it, as ``from .cno import cno`` does."""
    source = _source(package)
    origins = [source.origin(statement, name) for statement in source.imports] if source else []
    hidden = [*package.split("."), name, name] in origins
    return not hidden and _spec(f"{package}.{name}") is not None


def _is_users(package: str) -> bool:
    """Whether a package is neither Python's nor installed."""
    if package in sys.stdlib_module_names or package == "torch":
        return False
    spec = _spec(package)
    place = spec and (spec.origin or next(iter(spec.submodule_search_locations or ()), None))
    return package == "__main__" or bool(place and not _is_installed(package, Path(place)))


@cache
def _is_installed(package: str, place: Path) -> bool:
    """Also by ``pip install --target``, which leaves its list of files beside the package."""
    if "-packages/" in str(place):
        return True
    folder = place.parents[place.stem == "__init__"]
    lists = (path.read_text().splitlines() for path in folder.glob("*.dist-info/RECORD"))
    return any(line.startswith((f"{package}/", f"{package}.py,")) for own in lists for line in own)


_seen: dict[str, tuple[ModuleSpec | None, Source]] = {}


def _source(module: str) -> Source | None:
    """The module as it was when it was first seen loaded, if it is written in Python."""
    spec, loaded = _spec(module), sys.modules.get(module)
    if loaded and module in _seen and _seen[module][0] is spec:  # a reload makes a new spec
        return _seen[module][1]
    path = Path(str(spec.origin if spec else getattr(loaded, "__file__", "")))
    if path.suffix != ".py" or not path.is_file():
        return None
    _seen[module] = spec, _shared(module, spec.parent or "" if spec else "", path.read_bytes())
    return _seen[module][1]


@cache
def _shared(_module: str, package: str, text: bytes) -> Source:
    return Source(package, text)
