"""Telling apart results that have the same settings, but came from other code or other data."""

import json
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from wbm.errors import require
from wbm.runs import identity
from wbm.runs.format1 import UNKNOWN_DATA
from wbm.runs.records import Record


class Ingredient(NamedTuple):
    """Something that went into a run, and that can change while the settings do not."""

    column: str  # of the frame of runs
    words: str
    owner: tuple[str, ...]  # digests are compared only within one owner
    digest: str


def ingredients(record: Record) -> Iterator[Ingredient]:
    """The code of each of a run's classes, and its data."""
    config = record["config"]
    dataset = config["dataset"]["name"]
    for part, node in identity.parts(config).items():
        name = identity.class_name(node)
        column = part.replace("kinds.", "").replace("mixup", "loss.mixup") + ".version"
        owner = dataset, node.get("name", ""), name
        yield Ingredient(column, f"code of {name}", owner, record["version"].get(part, ""))
    settings = json.dumps(identity.settings(config)["dataset"], sort_keys=True)
    digest = record["fingerprint"]
    if digest == UNKNOWN_DATA:
        digest = f"{digest}, {record.get('data', {}).get('source')}"
    yield Ingredient("dataset.contents", "data", (dataset, settings), digest)


def numbered(records: Sequence[Record]) -> list[dict[str, str]]:
    """For each record, the version of each ingredient: v1 is the first that was run, and so on."""
    seen: dict[tuple[str, ...], dict[str, str]] = defaultdict(dict)

    def number(used: Ingredient) -> str:
        known = seen[used.owner]
        return known.setdefault(used.digest, f"v{len(known) + 1}")

    return [{used.column: number(used) for used in ingredients(record)} for record in records]


def latest(records: Sequence[Record]) -> tuple[list[Record], list[str]]:
    """The records of the last ingredients used with their data set and network, and the rest.

    An older result never fills a gap in the newer ones, so a rerun that is half done has gaps.
    No comparison spans two networks, so results with one do not outdate those with another.
    """
    made_of = [(_network(record), list(ingredients(record))) for record in records]
    last = {
        (network, used.owner): used.digest for network, all_used in made_of for used in all_used
    }
    kept, left_out = [], Counter[str]()
    for record, (network, all_used) in zip(records, made_of, strict=True):
        if other := [used.words for used in all_used if used.digest != last[network, used.owner]]:
            left_out[
                f"on {record['config']['dataset']['name']} with other {' and '.join(other)}"
            ] += 1
        else:
            kept.append(record)
    return kept, [f"{count} {words}" for words, count in left_out.items()]


def _network(record: Record) -> str:
    options = identity.arguments("model", record["config"]["model"])
    return json.dumps(identity.canonical(options), sort_keys=True)


def check_unrecorded(records: Sequence[Record]) -> None:
    """Format 1 does not name its data, but two names for one run show that the data differed."""
    first: dict[str, Record] = {}
    for record in records:
        if record["fingerprint"] == UNKNOWN_DATA:
            other = first.setdefault(record["key"], record)
            require(
                other["name"] == record["name"],
                f"{other['folder']} and {record['folder']} ran on different data; move one away",
            )
