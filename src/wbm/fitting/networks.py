"""The network for each kind of file: an MLP, a TSMixer or a CNO, adapted to the file's layout."""

import math
from typing import Any

import torch.nn.functional as F
from pydantic import BaseModel
from torch import Tensor, nn

from wbm.files.features import TableFeatures, incomplete_columns
from wbm.files.options import Names
from wbm.files.samples import FieldLayout, Layout, Samples, SeriesLayout, TableLayout
from wbm.fitting.settings import Settings
from wbm.models import CNO, MLP, TSMixer

TSMIXER = {"blocks": 2, "hidden": 32, "dropout": 0.3}
SMALL_CNO = {"levels": 2, "width": 16, "res_blocks": 1, "neck_blocks": 1, "lift_channels": 16}


class Architecture(BaseModel, frozen=True):
    """Saved with a model, so that a change of the defaults leaves it readable."""

    arguments: dict[str, Any]
    incomplete: list[int] = []


def choose_architecture(samples: Samples, settings: Settings) -> Architecture:
    if isinstance(samples.layout, TableLayout):
        arguments = {"width": int(settings.width), "depth": int(settings.depth)}
        return Architecture(arguments=arguments, incomplete=incomplete_columns(samples.inputs))
    return Architecture(arguments=TSMIXER if samples.layout.kind == "series" else SMALL_CNO)


def build_network(layout: Layout, architecture: Architecture) -> nn.Module:
    if isinstance(layout, SeriesLayout):
        return _Forecaster(layout, architecture.arguments)
    if isinstance(layout, FieldLayout):
        return _PaddedCNO(layout, architecture.arguments)
    features = TableFeatures(layout, architecture.incomplete)
    mlp = MLP([features.width], [len(layout.targets)], **architecture.arguments)
    return nn.Sequential(features, mlp)


class _Forecaster(nn.Module):
    """Reads every channel, and forecasts the targets."""

    def __init__(self, layout: SeriesLayout, arguments: dict[str, Any]) -> None:
        super().__init__()
        self.mixer = TSMixer(len(layout.inputs), layout.look_back, layout.horizon, **arguments)
        self.targets = len(layout.targets)

    def forward(self, windows: Tensor) -> Tensor:
        return self.mixer(windows)[..., : self.targets]


class _PaddedCNO(nn.Module):
    """Takes a grid of any size, by repeating its last row and column up to one that halves."""

    def __init__(self, layout: FieldLayout, arguments: dict[str, Any]) -> None:
        super().__init__()

        def channels(keys: Names) -> int:
            return sum(math.prod(layout.shapes[key][:-2]) for key in keys)

        self.size = layout.shapes[layout.inputs[0]][-1]
        self.padding = -self.size % 2 ** arguments["levels"]
        self.cno = CNO(
            self.size + self.padding,
            in_channels=channels(layout.inputs),
            out_channels=channels(layout.targets),
            **arguments,
        )

    def forward(self, fields: Tensor) -> Tensor:
        padded = F.pad(fields.nan_to_num(), (0, self.padding, 0, self.padding), mode="replicate")
        return self.cno(padded)[..., : self.size, : self.size]
