"""Declaring that an edit to a class changed none of its results."""

import re
from collections import defaultdict
from collections.abc import Collection, Iterator, Sequence
from pathlib import Path
from typing import Any

from wbm.errors import require
from wbm.runs import build, edits, format1, identity, records
from wbm.runs.code import code_digest
from wbm.runs.edits import Edits


def declare_in(runs_dir: Path, name: str, config_dirs: tuple[Path, ...] = ()) -> int:
    """Let the results from before the last edit to a class count again. Return their number."""
    uses_of = defaultdict(list)
    for record in records.read_all(runs_dir):
        for part, node in identity.parts(record["config"]).items():
            uses_of[identity.class_name(node)].append((record, part, node))
    require(name in uses_of, f"No run in {runs_dir} uses {name}. They use: {', '.join(uses_of)}")
    uses = uses_of[name]
    target = build.find_class(uses[-1][2], config_dirs)
    new = code_digest(target)
    earlier = [(record, part) for record, part, _ in uses if record["code"][part] != new]
    if not earlier:
        return 0
    record, part = earlier[-1]
    old = record["version"][part]
    if old == records.edits_under(runs_dir).version(new):
        return 0
    edits.declare(runs_dir / edits.FILE, name, old, new, gained(target, record["options"][part]))
    return len({r["folder"] for r, part in earlier if r["version"][part] == old})


def gained(target: type, options_then: Collection[str]) -> dict[str, Any]:
    """The options that a class has gained, with their defaults."""
    return {k: v for k, v in build.defaults(target).items() if k not in options_then}


def undeclared() -> dict[str, type]:
    """The project's own classes whose code is not the last that its file lists."""
    files = edits.PROJECT_FILE.parent.glob("*/*.yaml")
    named = {
        t for file in files for t in re.findall(r"_target_: (wbm\.\S+)", file.read_text("utf-8"))
    }
    classes = [
        build.find_class({"_target_": target}) for target in {*named, *identity.SWITCHED.values()}
    ]
    declared = Edits()
    return {
        target.__name__: target
        for target in sorted(classes, key=lambda target: target.__name__)
        if declared.version(code_digest(target)) not in edits.history(target.__name__)[-1:]
    }


def declare_in_project(names: Sequence[str], changed: Sequence[str]) -> Iterator[str]:
    """Declare the edits to these built-in classes, or to all, and say what was done.

    Those in ``changed`` were not harmless, and start a new version.
    """
    edited = undeclared()
    for name in (*names, *changed):
        require(name in edited, f"{name} has no undeclared edit. These have: {', '.join(edited)}")
    for name in dict.fromkeys([*(names or edited), *changed]):
        target, history = edited[name], edits.history(name)
        old = history[-1] if history and name not in changed else None
        options = (
            format1.RELEASED[name][1].split()
            if name in format1.RELEASED
            else build.defaults(target)
        )
        edits.declare(edits.PROJECT_FILE, name, old, code_digest(target), gained(target, options))
        yield f"{name}: {'keeps its results' if old else 'starts a new version'}"
