"""A table's training rows as tensors. ``wbm fit`` and ``dataset=table`` both get them here."""

from dataclasses import dataclass, replace
from typing import Any, Self

import torch

from wbm.data.base import Dataset, Split
from wbm.files.encoding import Encoding
from wbm.files.samples import Samples
from wbm.files.scaling import Scaling
from wbm.files.splitting import batch_groups, deal

MEMBERS = 5  # of an ensemble, and so the folds
MOST_APART = 4  # targets that get networks of their own


@dataclass(frozen=True)
class Prepared:
    encoding: Encoding
    scaling: Scaling  # of the targets
    data: Split

    @classmethod
    def of(cls, samples: Samples, seed: int, folds: int = MEMBERS) -> Self:
        encoding, scaling = Encoding.of(samples), Scaling.of_columns(samples.targets)
        data = _split(encoding, scaling, samples)
        data.inputs[:, -1] = torch.from_numpy(deal(samples, folds, seed))
        return cls(encoding, scaling, data)

    def others(self, samples: Samples) -> Split:
        """Rows that do not train."""
        return _split(self.encoding, self.scaling, samples)

    @property
    def arguments(self) -> dict[str, Any]:
        """What the ensemble must be told."""
        zeros = (-self.scaling.centre / self.scaling.scale).tolist()
        return self.encoding.sizes | {"zeros": zeros, "apart": len(zeros) <= MOST_APART}


@dataclass(frozen=True, kw_only=True)
class TableDataset(Dataset):
    """For the ensemble, which gets the ``arguments``. Any other model reads ``plain()``."""

    arguments: dict[str, Any]
    encoding: Encoding

    def plain(self) -> Dataset:
        train, validation, test = (
            replace(part, inputs=torch.from_numpy(self.encoding.plain(part.inputs.numpy())))
            for part in (self.train, self.validation, self.test)
        )
        return Dataset(self.kind, train, validation, test, self.facts)


def _split(encoding: Encoding, scaling: Scaling, samples: Samples) -> Split:
    groups = batch_groups(samples)
    return Split(
        torch.from_numpy(encoding.apply(samples.inputs)),
        torch.from_numpy(scaling.apply(samples.targets)),
        None if groups is None else torch.from_numpy(groups),
    )
