"""A series' training windows as tensors. ``wbm fit`` and ``dataset=series`` both get them here."""

from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
import torch

from wbm.data.base import Dataset, Split
from wbm.files.samples import Samples, SeriesLayout
from wbm.files.scaling import Scaling
from wbm.files.series.features import Features, Parts
from wbm.files.series.windows import Windows, chunks, filled_past, windows_of
from wbm.files.splitting import thinned

SPLITS = ("train", "validation", "test")
MEMBERS = 4  # of the forecaster. Each holds out a stretch of time
MOST_WINDOWS, MOST_VALUES = 12_000, 3 * 10**7  # to train on; the second counts what is stored
MOST_TILED = 30_000  # readings that the spikes are fitted on


@dataclass(frozen=True)
class PreparedSeries:
    layout: SeriesLayout
    features: Features
    scaling: Scaling  # of the targets, with a row for each series
    data: Split
    windows: Windows  # of the data
    shapes: list[list[int]]  # of one window's `Parts`

    @classmethod
    def of(cls, samples: Samples) -> Self:
        windows = windows_of(samples)
        layout = windows.layout
        tiles = tiled(windows, layout.look_back)
        tiles = tiles[thinned(np.arange(len(tiles)), max(8, MOST_TILED // layout.look_back))]
        features = Features.of(layout, tiles.copy(), samples.places)
        shapes = [list(part.shape[1:]) for part in features.apply(layout, tiles[:1].copy())[0]]
        size = len(layout.targets) * sum(int(np.prod(shape)) for shape in shapes)
        most = min(MOST_WINDOWS, max(500, MOST_VALUES // size))
        samples = samples[thinned(np.arange(len(samples)), most)]
        prepared = cls(
            layout,
            features,
            scaling_of(windows),
            Split(torch.empty(0), torch.empty(0)),
            windows_of(samples),
            shapes,
        )
        data = prepared.others(samples)
        data.inputs[:, : MEMBERS + 1] = torch.from_numpy(_roles(samples))[..., None]
        return replace(prepared, data=data)

    def others(self, samples: Samples) -> Split:
        """Windows that do not train."""
        windows = windows_of(samples)
        scaling = self.scaling_for(windows)
        inputs, frames = encode(self.features, self.layout, windows)
        inputs[:, MEMBERS + 1] = scaling.apply(frames[:, :1])[:, 0]
        inputs[:, MEMBERS + 2] = (frames[:, 1:] / scaling.scale)[:, 0]
        return Split(torch.from_numpy(inputs), torch.from_numpy(scaling.apply(samples.targets)))

    def scaling_for(self, windows: Windows) -> Scaling:
        return Scaling(
            *(part[windows.series, None] for part in (self.scaling.centre, self.scaling.scale))
        )

    @property
    def arguments(self) -> dict[str, Any]:
        """What the forecaster must be told."""
        return {"shapes": self.shapes, "targets": len(self.layout.targets)}


@dataclass(frozen=True, kw_only=True)
class SeriesDataset(Dataset):
    """For the forecaster, which gets the ``arguments``. Any other model reads ``plain()``."""

    prepared: PreparedSeries
    windows: dict[str, Windows]  # of each of the `SPLITS`

    @property
    def arguments(self) -> dict[str, Any]:
        return self.prepared.arguments

    def past(self, windows: Windows) -> torch.Tensor:
        """The targets' own readings, scaled, in the shape of ``Split``."""
        past = np.concatenate([filled_past(windows.layout, chunk) for chunk in chunks(windows)])
        return torch.from_numpy(self.prepared.scaling_for(windows).apply(past))

    def plain(self) -> Dataset:
        train, validation, test = (
            replace(getattr(self, name), inputs=self.past(self.windows[name])) for name in SPLITS
        )
        return Dataset(self.kind, train, validation, test, self.facts)


def encode(
    features: Features, layout: SeriesLayout, windows: Windows | np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """The forecaster's inputs ``(windows, features, targets)``, and each window's anchor and unit.

    The inputs start with the window's roles in training, and with the anchor 0 and the unit 1.
    """
    inputs, frames = [], []
    for chunk in chunks(windows):
        found: list[Parts] = features.apply(layout, chunk)
        start = np.tile(np.array([-1, *[0] * MEMBERS, 0, 1], np.float32), (len(chunk), 1))
        rows = [np.hstack([start, *(p.reshape(len(p), -1) for p in parts[1:])]) for parts in found]
        inputs.append(np.stack(rows, -1))
        frames.append(np.stack([parts.frame for parts in found], -1))
    return np.concatenate(inputs), np.concatenate(frames)


def tiled(windows: Windows, stride: int) -> Windows:
    """Windows that end so many steps apart, back from the last one of each series."""
    lasts = np.zeros(len(windows.firsts), int)
    np.maximum.at(lasts, windows.series, windows.origins)
    ends = [
        np.arange(last, first, -stride) for first, last in zip(windows.firsts, lasts, strict=True)
    ]
    return replace(windows, origins=np.concatenate(ends))


def _roles(samples: Samples) -> np.ndarray:
    """Each window's stretch of time, and for each member whether it may train on the window.

    It may not if the two share a target, unless that would cost it much of what it has.
    """
    count, windows = len(samples), windows_of(samples)
    stretch = np.arange(count) * MEMBERS // count
    starts, ends = samples.places, windows.values[windows.origins + windows.layout.horizon - 1, -1]
    allowed = []
    for member in range(MEMBERS):
        own = stretch == member
        apart = (ends < starts[own].min()) | (starts > ends[own].max())
        allowed.append(apart if apart.sum() > count / 3 else ~own)
    return np.column_stack([stretch, *allowed]).astype(np.float32)


def scaling_of(windows: Windows) -> Scaling:
    """Of each series, by its readings up to its last window, or by all if it has no window."""
    count = len(windows.layout.targets)
    ends = np.append(windows.firsts[1:], len(windows.values))
    lasts = np.zeros(len(ends), int)
    np.maximum.at(lasts, windows.series, windows.origins)
    spans = zip(windows.firsts, np.where(lasts, lasts, ends), strict=True)
    each = [Scaling.of_columns(windows.values[first:end, :count]) for first, end in spans]
    return Scaling(np.array([s.centre for s in each]), np.array([s.scale for s in each]))
