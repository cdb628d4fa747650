"""The network of a table's model in format 1: one MLP."""

from collections.abc import Sequence

import torch
from torch import Tensor, nn

from wbm.files.samples import TableLayout
from wbm.fitting.kind import Architecture
from wbm.models import MLP

SOFT_LIMIT = 3.0  # in scales; beyond it, an input grows like a logarithm


class TableFeatures(nn.Module):
    """``(batch, columns) -> (batch, width)``: numbers, flags for missing ones, one-hot categories.

    Args:
        incomplete: The columns that were missing somewhere in training, and so get a flag.
    """

    numeric: Tensor
    flagged: Tensor
    source: Tensor
    level: Tensor

    def __init__(self, layout: TableLayout, incomplete: Sequence[int]) -> None:
        super().__init__()
        counts = [len(layout.levels.get(name, ())) for name in layout.inputs]
        indices = {
            "numeric": [column for column, count in enumerate(counts) if not count],
            "flagged": [column for column in incomplete if not counts[column]],
            "source": [column for column, count in enumerate(counts) for _ in range(count)],
            "level": [level for count in counts for level in range(count)],
        }
        for name, values in indices.items():
            self.register_buffer(name, torch.tensor(values, dtype=torch.long), persistent=False)
        self.width = len(self.numeric) + len(self.flagged) + len(self.level)

    def forward(self, columns: Tensor) -> Tensor:
        numbers = columns.index_select(1, self.numeric).nan_to_num()
        flags = columns.index_select(1, self.flagged).isnan()
        one_hot = columns.index_select(1, self.source) == self.level
        return torch.cat([SOFT_LIMIT * (numbers / SOFT_LIMIT).asinh(), flags, one_hot], 1)


def build(layout: TableLayout, architecture: Architecture) -> nn.Module:
    features = TableFeatures(layout, architecture.incomplete)
    mlp = MLP([features.width], [len(layout.targets)], **architecture.arguments)
    return nn.Sequential(features, mlp)
