"""Keeping each measurement, so that a benchmark that was stopped goes on where it was."""

import json
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from wbm.storage import write_text

Scores = dict[str, float]


@dataclass(frozen=True)
class Cache:
    folder: Path
    methods: list[str]  # that may be measured now; of the others, what is kept is shown

    def get(self, method: str, *cell: object, measure: Callable[[], Scores]) -> Scores | None:
        path = self.folder / method / f"{'-'.join(map(str, cell))}.json"
        if not path.exists() and method in self.methods:
            write_text(path, json.dumps(measure()))
            print(method, *cell, path.read_text(), flush=True)
        return json.loads(path.read_text()) if path.exists() else None
