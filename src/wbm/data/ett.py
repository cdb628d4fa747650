"""Hourly readings of two electricity transformers (Zhou et al. 2021, CC BY-ND 4.0)."""

from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, ClassVar, Literal

import torch
from pydantic import Field, PositiveInt
from torch import Tensor

from wbm.data.base import Dataset, Folders, Kind, Split
from wbm.data.download import Download
from wbm.errors import InputError, require
from wbm.storage import sha256
from wbm.validation import Validated

_COMMIT = "1d16c8f4f943005d613b5bc962e9eeb06058cf07"
_FOLDER = f"https://raw.githubusercontent.com/zhouhaoyi/ETDataset/{_COMMIT}/ETT-small"
FILES = {
    name: Download(f"{_FOLDER}/{name}.csv", f"ett/{name}.csv", digest)
    for name, digest in {
        "ETTh1": "f18de3ad269cef59bb07b5438d79bb3042d3be49bdeecf01c1cd6d29695ee066",
        "ETTh2": "a3dc2c597b9218c7ce1cd55eb77b283fd459a1d09d753063f944967dd6b9218b",
    }.items()
}
CHANNELS = ["HUFL", "HULL", "MUFL", "MULL", "LUFL", "LULL", "OT"]
TRAIN_END, VALIDATION_END, TEST_END = 8640, 11520, 14400  # 12, 4 and 4 months of 30 days


@dataclass(frozen=True, kw_only=True)
class ETT(Validated):
    """``look_back`` hours of all seven channels -> the next ``horizon`` hours.

    Every ``stride``-th window is kept. Windows are overlapping views of one standardized series,
    so they must not be changed in place. ``verify=False`` reads any file of the same layout.
    """

    station: Literal["ETTh1", "ETTh2"] = "ETTh1"
    look_back: PositiveInt = 336
    horizon: Annotated[int, Field(ge=1, le=TEST_END - VALIDATION_END)] = 96
    stride: PositiveInt = 1
    verify: bool = True

    kind: ClassVar[Kind] = "series"
    section = "dataset"

    def __post_init__(self) -> None:
        super().__post_init__()
        require(
            self.look_back + self.horizon <= TRAIN_END,
            f"dataset.look_back + dataset.horizon exceeds the {TRAIN_END} training rows",
        )

    def fingerprint(self, folders: Folders) -> str:
        return FILES[self.station].sha256 if self.verify else sha256(self._path(folders))

    def load(self, folders: Folders, seed: int) -> Dataset:
        path = self._path(folders)
        series = _read(path)
        deviation, mean = torch.std_mean(series[:TRAIN_END], dim=0, correction=0)
        require(bool((deviation > 0).all()), f"A channel of {path} is constant in training")
        series = ((series - mean) / deviation).float()

        # Inputs reach back into the previous split. Targets never do.
        train = self._windows(series[:TRAIN_END])
        validation = self._windows(series[TRAIN_END - self.look_back : VALIDATION_END])
        test = self._windows(series[VALIDATION_END - self.look_back : TEST_END])
        facts = {
            "source": "published" if sha256(path) == FILES[self.station].sha256 else "unverified",
            "look_back": self.look_back,
            "horizon": self.horizon,
            "train_windows": len(train),
            "validation_windows": len(validation),
            "test_windows": len(test),
        }
        return Dataset(self.kind, train, validation, test, facts)

    def _path(self, folders: Folders) -> Path:
        if self.verify:
            return FILES[self.station].fetch(folders.data)
        path = folders.data / FILES[self.station].name
        require(
            path.is_file(),
            f"{path} is missing. Put your file there, or set dataset.verify=true to download it.",
        )
        return path

    def _windows(self, series: Tensor) -> Split:
        windows = series.unfold(0, self.look_back + self.horizon, self.stride).transpose(1, 2)
        return Split(windows[:, : self.look_back], windows[:, self.look_back :])


def _read(path: Path) -> Tensor:
    """The rows that the splits use, as float64 (14400, 7)."""
    import pandas as pd

    try:
        table = pd.read_csv(
            path, usecols=["date", *CHANNELS], dtype=dict.fromkeys(CHANNELS, float), nrows=TEST_END
        )
    except (OSError, ValueError) as error:
        raise InputError(
            f"Cannot read {path} as a table of date, {', '.join(CHANNELS)}: {error}"
        ) from error
    require(len(table) == TEST_END, f"{path} has {len(table)} rows, and {TEST_END} are needed")
    series = torch.tensor(table[CHANNELS].to_numpy()).contiguous()
    broken = (~series.isfinite()).nonzero()
    if len(broken):
        row, channel = broken[0].tolist()
        raise InputError(f"{path} has no finite {CHANNELS[channel]} in data row {row + 1}")
    return series
