"""Finding a run's folder, and the record that already answers it, if there is one."""

from collections import defaultdict
from contextlib import suppress
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Any

from wbm.errors import InputError, require
from wbm.runs import build, edits, format1, identity, packs, records
from wbm.runs.code import code_digest, digest
from wbm.runs.config import Config
from wbm.runs.edits import Edits
from wbm.runs.records import Record


@dataclass(frozen=True)
class Place:
    folder: Path
    run: Record  # as `Locator.identify` gives it
    record: Record | None = None  # the result to reuse, or else the last failure
    problem: str = ""  # why the folder's own record cannot be read
    edited: list[str] = field(default_factory=list)  # classes that outdate an earlier result


class Locator:
    """Locates many runs with one look at their folders. It sees no run that starts later."""

    def __init__(self) -> None:
        self._shelves: dict[Path, Shelf] = {}
        self._fingerprints: dict[str, str] = {}

    def shelf(self, config: Config) -> "Shelf":
        if config.runs_dir not in self._shelves:
            self._shelves[config.runs_dir] = Shelf(config.runs_dir.expanduser())
        return self._shelves[config.runs_dir]

    def fingerprint(self, config: Config) -> str:
        data = repr((config.dataset, config.data_dir, config.cache_dir))
        if data not in self._fingerprints:
            self._fingerprints[data] = build.fingerprint(config)
        return self._fingerprints[data]

    def identify(self, config: Config) -> Record:
        """The part of a record that says which run it is."""
        described, declared = config.described(), self.shelf(config).edits
        classes = build.classes(config, described)
        for part, node in identity.parts(described).items() if declared.neutral else ():
            _check_defaults(part, node, classes[part], declared)
        return {
            "key": identity.key(described, declared.neutral),
            "fingerprint": self.fingerprint(config),
            "code": {part: code_digest(target) for part, target in classes.items()},
            "options": {part: list(build.parameters(target)) for part, target in classes.items()},
            "config": described,
        }

    def folders(self, config: Config) -> set[Path]:
        """The run's own folder, and that of each result which answers it."""
        shelf, run = self.shelf(config), self.identify(config)
        answers = (other for other in shelf.alike(run) if shelf.answers(other, run))
        return {shelf.folder(run), *(shelf.runs_dir / other["name"] for other in answers)}

    def __call__(self, config: Config) -> Place:
        shelf, run = self.shelf(config), self.identify(config)
        folder = shelf.folder(run)
        try:
            own = records.read_result(folder)
        except InputError as error:
            return Place(folder, run, problem=str(error))
        if own and records.is_final(own) and (edited := shelf.edited(own, run)):
            problem = (
                f"{folder} holds a result of another version of {' and '.join(edited)}, which is "
                "no longer declared harmless; use force=true"
            )
            return Place(folder, run, problem=problem)
        if records.is_final(own) or (folder / records.FORCED).exists():
            return Place(folder, run, own)
        edits_since = []
        for other in shelf.alike(run):
            if same_data(other, run):
                edits_since.append(shelf.edited(other, run))
                if not edits_since[-1]:
                    return Place(shelf.runs_dir / other["name"], run, other)
        if not folder.exists():
            folder = shelf.begun_in_format_1(run) or folder
        return Place(folder, run, own, edited=min(edits_since, key=len, default=[]))


def locate(config: Config) -> Place:
    return Locator()(config)


def run_folder(config: Config) -> Path:
    return locate(config).folder


def same_data(record: Record, run: Record) -> bool:
    return format1.identified(record, [run["fingerprint"]])["fingerprint"] == run["fingerprint"]


def _check_defaults(part: str, node: identity.Node, target: type, declared: Edits) -> None:
    """An option that a config leaves out counts as neutral, so its default must still be."""
    defaults = build.defaults(target)
    for option, neutral in declared.neutral.get(identity.class_name(node), {}).items():
        require(
            option in node or defaults.get(option, neutral) == neutral,
            f"The default of {part}.{option} is no longer {neutral}, so give it in the YAML file",
        )


class Shelf:
    """What one ``runs_dir`` holds, read only as far as it is asked for."""

    def __init__(self, runs_dir: Path) -> None:
        self.runs_dir, self.edits = runs_dir, Edits([runs_dir / edits.FILE])
        self._results: dict[str, dict[str, list[Record]]] = {}

    @cached_property
    def names(self) -> dict[str, set[str]]:
        """The loose and the packed runs, by the words that their names start with."""
        loose = [path.name for path in self.runs_dir.glob("*")]
        names = defaultdict(set)
        for name in (*loose, *packs.records(self.runs_dir)):
            names[name.rpartition("-")[0]].add(name)
        return dict(names)

    def results(self, words: str) -> dict[str, list[Record]]:
        """The results whose names start with these words, by ``settings_key``, the latest first."""
        if words not in self._results:
            found: list[Any] = []
            for name in self.names.get(words, ()):
                with suppress(InputError):  # the status of that run tells
                    found.append(records.read(self.runs_dir / name))
            self._results[words] = defaultdict(list)
            finished = filter(records.is_final, found)
            for record in sorted(finished, key=lambda r: r["ended"] or "", reverse=True):
                self._results[words][self.settings_key(record)].append(record)
        return self._results[words]

    def alike(self, run: Record) -> list[Record]:
        """The results with the settings of a run, whatever their code and data."""
        return self.results(identity.words(run["config"])).get(self.settings_key(run), [])

    def answers(self, record: Record, run: Record) -> bool:
        return same_data(record, run) and not self.edited(record, run)

    def folder(self, run: Record) -> Path:
        """Words for people, then a digest of the settings, the data and the code."""
        whole = [self.settings_key(run), run["fingerprint"], self.edits.versions(run["code"])]
        return self.runs_dir / f"{identity.words(run['config'])}-{digest(whole)}"

    def settings_key(self, run: Record) -> str:
        """The key of a run, whatever the path of its data file."""
        if "path" in run["config"]["dataset"] or self.edits.neutral:
            return identity.key(identity.without_path(run["config"]), self.edits.neutral)
        return run["key"]

    def edited(self, record: Record, run: Record) -> list[str]:
        then, now = self.edits.versions(record["code"]), self.edits.versions(run["code"])
        changed = [part for part in now if then.get(part) != now[part]]
        return [identity.class_name(identity.parts(run["config"])[part]) for part in changed]

    def begun_in_format_1(self, run: Record) -> Path | None:
        """A folder that has a checkpoint of this run, but no result."""
        if identity.words(run["config"]) not in self.names:
            return None
        name = format1.name(run["config"], run["fingerprint"])
        if (self.runs_dir / name / records.CHECKPOINT).exists():
            then = format1.migrated({"name": name, "config": run["config"]})
            return None if self.edited(then, run) else self.runs_dir / name
        return None
