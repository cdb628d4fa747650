"""Pieces of the messages about a file."""

import difflib
import unicodedata
from collections.abc import Iterable, Sequence
from typing import Any

from wbm.errors import InputError


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'s' * (int(count) != 1)}"


def listed(items: Iterable[Any], most: int = 5) -> str:
    items = list(items)
    more = f" and {len(items) - most:,} more" if len(items) > most else ""
    return ", ".join(map(str, items[:most])) + more


def folded(name: str) -> str:
    """A name without the differences of case, spacing and accent coding that exports introduce."""
    return " ".join(unicodedata.normalize("NFC", name).casefold().split())


def find_name(name: str, names: Sequence[str], owner: object, noun: str = "column") -> str:
    """The entry of ``names`` that the user means, or an error that suggests the nearest."""
    if name in names:
        return name
    alike = [other for other in names if folded(other) == folded(name)]
    if len(alike) == 1:
        return alike[0]

    def likeness(other: str) -> float:
        ratio = difflib.SequenceMatcher(None, folded(name), folded(other)).ratio()
        return ratio + 0.5 * folded(other).startswith(folded(name))

    nearest = max(names, key=likeness, default="")
    hint = f" Did you mean {nearest!r}?" if likeness(nearest) >= 0.5 else ""
    raise InputError(
        f"{owner} has no {noun} {name!r}.{hint} It has {listed(map(repr, names), 20) or 'none'}"
    )
