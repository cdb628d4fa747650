"""Users' files as data sets of ``train.py``. The test targets are as noisy as the file."""

from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, ClassVar, Literal

import numpy as np

from wbm.data.base import Dataset, Folders, Kind
from wbm.errors import require
from wbm.files.limits import check_file
from wbm.files.options import Names, Notation, Roles
from wbm.files.prepared import Prepared, TableDataset
from wbm.files.prepared_fields import FieldDataset, PreparedFields
from wbm.files.samples import Samples
from wbm.files.scaling import Scaling
from wbm.files.series.prepared import SPLITS, PreparedSeries, SeriesDataset
from wbm.files.series.reading import read_panel
from wbm.files.series.windows import (
    MOST_HELD_OUT,
    backtest_folds,
    before,
    samples_of,
    training_set,
    windows_of,
)
from wbm.files.splitting import batch_groups, split, thinned
from wbm.storage import sha256

# Hydra reads a column named 2024, or the marker -200, as a number.
Name = str | int | float
OneOrMore = Name | list[Name] | None


@dataclass(frozen=True, kw_only=True)
class _File:
    path: Path
    target: OneOrMore
    missing: OneOrMore = None

    kind: ClassVar[Kind]

    def __post_init__(self) -> None:
        require(bool(_names(self.target)), "dataset.target must name a column or a key")

    def fingerprint(self, folders: Folders) -> str:
        check_file(self.path.expanduser())
        return sha256(self.path.expanduser())


@dataclass(frozen=True, kw_only=True)
class TableFile(_File):
    drop: OneOrMore = None
    categorical: OneOrMore = None
    group: Name | None = None
    decimal: Literal["point", "comma"] | None = None
    encoding: str | None = None
    input: OneOrMore = None
    dates: Literal["day-first", "month-first"] | None = None

    kind: ClassVar[Kind] = "table"

    def read(self, path: Path) -> Samples:
        from wbm.files.table import read_table

        roles = Roles(
            targets=_names(self.target),
            inputs=_names(self.input),
            drop=_names(self.drop),
            categorical=_names(self.categorical),
            group=None if self.group is None else str(self.group),
        )
        missing = _names(self.missing)
        notation = Notation(
            missing=missing, decimal=self.decimal, dates=self.dates, encoding=self.encoding
        )
        return read_table(path, roles, notation)

    def load(self, folders: Folders, seed: int) -> Dataset:
        samples = self.read(self.path.expanduser())
        train, validation, test = (samples[rows] for rows in split(samples, seed, folds=1))
        prepared = Prepared.of(train, seed)
        return TableDataset(
            self.kind,
            prepared.data,
            prepared.others(validation),
            prepared.others(test),
            _facts(samples, prepared.scaling),
            arguments=prepared.arguments,
            encoding=prepared.encoding,
        )


@dataclass(frozen=True, kw_only=True)
class SeriesFile(_File):
    time: OneOrMore
    horizon: int
    look_back: int | None = None
    dates: Literal["day-first", "month-first"] | None = None
    decimal: Literal["point", "comma"] | None = None
    encoding: str | None = None
    series: Name | None = None
    input: OneOrMore = None
    drop: OneOrMore = None

    kind: ClassVar[Kind] = "series"

    def read(self, path: Path) -> Samples:
        require(bool(_names(self.time)), "dataset.time must name a column")
        roles = Roles(
            targets=_names(self.target),
            inputs=_names(self.input),
            drop=_names(self.drop),
            time=_names(self.time),
            series=None if self.series is None else str(self.series),
            horizon=self.horizon,
            look_back=self.look_back,
        )
        notation = Notation(
            missing=_names(self.missing),
            decimal=self.decimal,
            dates=self.dates,
            encoding=self.encoding,
        )
        return samples_of(read_panel(path, roles, notation))

    def load(self, folders: Folders, seed: int) -> Dataset:
        """It trains on what the backtest of ``wbm fit`` does, and shares out the rest."""
        samples = self.read(self.path.expanduser())
        validation, test = (samples[rows] for rows in backtest_folds(samples, 2))
        prepared = PreparedSeries.of(training_set(samples, validation.places[0]))
        parts = before(validation, test.places[0]), test
        known = [(~np.isnan(part.targets)).mean((1, 2)) for part in parts]
        rows = (np.flatnonzero(share >= share.max() / 2) for share in known)  # no mere stubs
        held = [part[thinned(own, MOST_HELD_OUT)] for part, own in zip(parts, rows, strict=True)]
        return SeriesDataset(
            self.kind,
            prepared.data,
            prepared.others(held[0]),
            prepared.others(held[1]),
            _facts(samples, prepared.scaling),
            prepared=prepared,
            windows=dict(zip(SPLITS, [prepared.windows, *map(windows_of, held)], strict=True)),
        )


@dataclass(frozen=True, kw_only=True)
class FieldFile(_File):
    input: OneOrMore
    group: Name | None = None
    axes: str | None = None

    kind: ClassVar[Kind] = "field"

    def read(self, path: Path) -> Samples:
        from wbm.files.fields import read_fields

        roles = Roles(
            targets=_names(self.target),
            inputs=_names(self.input),
            group=None if self.group is None else str(self.group),
        )
        return read_fields(path, roles, Notation(missing=_names(self.missing), axes=self.axes))

    def load(self, folders: Folders, seed: int) -> Dataset:
        samples = self.read(self.path.expanduser())
        parts = split(samples, seed, folds=1)
        samples = replace(samples, groups=batch_groups(samples))
        prepared = PreparedFields.of(samples[parts[0]])
        train, validation, test = (prepared.split(samples[rows]) for rows in parts)
        facts, arguments = _facts(samples, prepared.targets), {"periodic": prepared.periodic}
        return FieldDataset(self.kind, train, validation, test, facts, arguments=arguments)


def _facts(samples: Samples, targets: Scaling) -> dict[str, Any]:
    return {
        "source": "own file",
        "notes": samples.notes,
        "target_centre": targets.centre.ravel().tolist(),
        "target_scale": targets.scale.ravel().tolist(),
    }


def _names(value: OneOrMore) -> Names:
    return tuple(map(str, value if isinstance(value, list) else [] if value is None else [value]))
