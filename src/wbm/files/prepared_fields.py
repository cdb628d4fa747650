"""Training fields as tensors. ``wbm fit`` and ``dataset=fields`` both get them here."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np
import torch

from wbm.data.base import Dataset, Split
from wbm.files.samples import Samples
from wbm.files.scaling import Scaling, scalings
from wbm.files.splitting import thinned

MOST_INSPECTED = 200  # samples
SEAM = 1.5  # the step from one edge to the opposite one, in steps beside it, on a torus at most

WALL = 0.5  # how much an edge varies, over the middle, on a torus at least


@dataclass(frozen=True)
class PreparedFields:
    inputs: Scaling
    targets: Scaling
    flagged: bool  # some inputs are missing, so each channel gets another that says where
    periodic: bool

    @classmethod
    def of(cls, train: Samples) -> Self:
        some = train[thinned(np.arange(len(train)), MOST_INSPECTED)]
        periodic = is_periodic(some.inputs) and is_periodic(some.targets)
        return cls(*scalings(train), bool(np.isnan(train.inputs).any()), periodic)

    def split(self, samples: Samples) -> Split:
        """Missing targets stay NaN."""
        return Split(
            network_inputs(self.inputs, samples.inputs, self.flagged),
            torch.from_numpy(self.targets.apply(samples.targets)),
            None if samples.groups is None else torch.from_numpy(samples.groups),
        )


@dataclass(frozen=True, kw_only=True)
class FieldDataset(Dataset):
    arguments: dict[str, Any]  # for a model that takes them


def network_inputs(scaling: Scaling, inputs: np.ndarray, flagged: bool) -> torch.Tensor:
    """A missing value becomes its channel's median."""
    scaled = torch.from_numpy(scaling.apply(inputs))
    return torch.cat([scaled.nan_to_num(), scaled.isnan()], 1) if flagged else scaled.nan_to_num_()


def is_periodic(fields: np.ndarray) -> bool:
    """Whether opposite edges are as alike as neighbouring rows, in most samples of each channel.

    Two walls are alike too, but vary less between samples than the middle does.
    """
    for axis in (2, 3) if fields.shape[2] > 1 else (3,):
        ring = np.moveaxis(fields.take([-2, -1, 0, 1], axis), axis, 0)
        before, seam, after = np.nan_to_num(np.abs(np.diff(ring, axis=0))).mean(-1)
        seam, beside = (np.median(steps, axis=0) for steps in (seam, np.maximum(before, after)))
        rows = np.moveaxis(fields.take([0, fields.shape[axis] // 2], axis), axis, 0)
        edge, middle = np.median(np.nan_to_num(abs(np.diff(rows, axis=1))).mean(-1), axis=1)
        if np.isnan(ring).mean() > 0.5 or ((seam > SEAM * beside) | (edge < WALL * middle)).any():
            return False
    return True
