"""The network of a model of fields in format 1: a small CNO, on a square."""

from typing import Any

import torch.nn.functional as F
from torch import Tensor, nn

from wbm.files.fields import channel_names, grid_of
from wbm.files.samples import FieldLayout
from wbm.models import CNO


class PaddedCNO(nn.Module):
    """Takes a grid of any size, by repeating its last row and column up to one that halves."""

    def __init__(self, layout: FieldLayout, arguments: dict[str, Any]) -> None:
        super().__init__()
        self.size = grid_of(layout)[0]
        self.padding = -self.size % 2 ** arguments["levels"]
        self.cno = CNO(
            self.size + self.padding,
            in_channels=len(channel_names(layout, layout.inputs)),
            out_channels=len(channel_names(layout, layout.targets)),
            **arguments,
        )

    def forward(self, fields: Tensor) -> Tensor:
        padded = F.pad(fields, (0, self.padding, 0, self.padding), mode="replicate")
        return self.cno(padded)[..., : self.size, : self.size]
