"""Telling that an edit only added options at neutral defaults, by replaying the start of old runs.

What it finds goes into the folder's ``harmless.yaml``, so each edit is tried once.
"""

import logging
import math
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

import torch

from wbm.runs import build, edits, identity, records
from wbm.runs.code import code_digest
from wbm.runs.config import LOCAL, Config
from wbm.runs.corruption import Corruption
from wbm.runs.harmless import gained
from wbm.runs.identity import Node, class_name
from wbm.runs.locate import Locator, Shelf, same_data
from wbm.runs.records import Record
from wbm.runs.run import baseline_scores, clean_scores
from wbm.runs.trained import load_run
from wbm.runs.training import Training
from wbm.training import predict

SECONDS = 10.0  # of training for one edit, though each replay takes at least an epoch
TOLERANCE = 1e-6

log = logging.getLogger(__name__)


class Use(NamedTuple):
    """A class in a finished run."""

    record: Record
    part: str
    node: Node


def recognize(configs: Sequence[Config]) -> bool:
    """Declare the neutral edits to the classes of these runs. Return whether there were any."""
    locator, found = Locator(), False
    wanted: dict[tuple[Shelf, str], list[tuple[Config, Node]]] = {}
    for config in configs:
        for node in identity.parts(config.described()).values():
            wanted.setdefault((locator.shelf(config), class_name(node)), []).append((config, node))
    for (shelf, name), users in wanted.items():
        uses = list(_uses(shelf, name, [config for config, _ in users]))
        target = build.find_class(users[0][1], users[0][0].config_dirs)
        found |= _recognize_code(shelf, target, uses, users[0][0])
        found |= _recognize_spelling(shelf, target, uses, [node for _, node in users])
    return found


def _uses(shelf: Shelf, name: str, configs: Sequence[Config] = ()) -> Iterator[Use]:
    """In the runs that are named like these, at any seed, or else in all, which takes longer."""
    alike = {identity.words(config.described()).rpartition("-seed")[0] for config in configs}
    for words in sorted(w for w in shelf.names if not alike or w.rpartition("-seed")[0] in alike):
        for record in (r for results in shelf.results(words).values() for r in results):
            for part, node in identity.parts(record["config"]).items():
                if class_name(node) == name and record["status"] == "done":
                    yield Use(record, part, node)


def _recognize_spelling(shelf: Shelf, target: type, uses: list[Use], nodes: list[Node]) -> bool:
    """A config that spells out a default asks for the same run as one that does not."""
    name, nodes = target.__name__, nodes + [use.node for use in uses]
    spelled = {
        option: default
        for option, default in build.defaults(target).items()
        if option not in shelf.edits.neutral.get(name, {})
        and any(option not in node for node in nodes)
        and any(option in node and node[option] == default for node in nodes)
    }
    if not (spelled and uses):
        return False
    for record, part, node in _uses(shelf, name):  # other code may have had other defaults
        if shelf.edits.version(record["code"][part]) != shelf.edits.version(code_digest(target)):
            spelled = {
                k: spelled[k] for k in spelled if k in node or k not in record["options"][part]
            }
    if spelled:
        edits.declare(shelf.runs_dir / edits.FILE, name, None, None, spelled)
    return bool(spelled)


def _recognize_code(shelf: Shelf, target: type, uses: list[Use], asked: Config) -> bool:
    name, new = target.__name__, code_digest(target)
    earlier = [use for use in uses if use.record["code"][use.part] != new]
    if not earlier or new in shelf.edits.listed:
        return False
    earlier.sort(key=lambda use: use.record["ended"] or "")
    old = shelf.edits.version(earlier[-1].record["code"][earlier[-1].part])
    options = gained(target, earlier[-1].record["options"][earlier[-1].part])
    if not options or old in edits.history(name)[:-1]:
        return False
    # Each setting of the class can take another path through its code.
    settings = {
        repr(use.node): use
        for use in (*_uses(shelf, name), *earlier)
        if shelf.edits.version(use.record["code"][use.part]) == old
    }
    log.warning("%s has gained %s. Replaying the start of earlier runs.", name, ", ".join(options))
    same = all(_repeats(use, target, asked, SECONDS / len(settings)) for use in settings.values())
    path = shelf.runs_dir / edits.FILE
    if same:
        edits.declare(path, name, old, new, options)
        log.warning("They repeat, so their results stay. %s notes that.", path)
    else:
        edits.declare(path, name, None, new, {})
        log.warning("They do not repeat here. If they should count, run `wbm harmless %s`.", name)
    return same


def _repeats(use: Use, target: type, asked: Config, seconds: float) -> bool:
    """Whether today's code gives what the record says, as far as there is time to look."""
    record, threads = use.record, torch.get_num_threads()
    config = Config.recorded(record["config"], asked.model_dump(include=LOCAL | {"device"}))
    for node in identity.parts(dict(config) | {"noise": dict(config.noise)}).values():
        if class_name(node) == target.__name__:  # it may have moved as well
            node["_target_"] = f"{target.__module__}.{target.__qualname__}"
    torch.set_num_threads(record.get("threads", threads))
    try:
        return same_data(record, Locator().identify(config)) and _replay(use, config, seconds)
    except Exception as error:  # whatever stops the replay, nothing is shown
        log.warning("%s cannot be replayed: %s", record["name"], error)
        return False
    finally:
        torch.set_num_threads(threads)


def _replay(use: Use, config: Config, seconds: float) -> bool:
    training, folder = Training(config), config.runs_dir.expanduser() / use.record["name"]
    trainer, clean = training.trainer, training.clean
    for _ in trainer.steps():
        if trainer.batch == 0 and trainer.seconds >= seconds:
            break
    history = records.read_history(folder)[: len(trainer.history)]
    if len(history) < len(trainer.history) or not all(map(_agree, trainer.history, history)):
        return False
    scores = baseline_scores(clean)
    # The history shows nothing of a noise on the test inputs, so that needs the trained model.
    if trainer.finished or (config.shares_training and use.part.startswith("noise")):
        model = trainer.scored_model if trainer.finished else load_run(folder).model
        scores |= clean_scores(predict(model, Corruption(config).apply(clean).test.inputs), clean)
    return _agree(scores, use.record["metrics"])


def _agree(now: dict[str, Any], then: dict[str, Any]) -> bool:
    shared = (name for name in now if then.get(name) is not None)
    return all(math.isclose(now[name], then[name], rel_tol=TOLERANCE) for name in shared)
