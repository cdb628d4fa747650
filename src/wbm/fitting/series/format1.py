"""The forecaster of format 1: a TSMixer that reads every channel. It is loaded, never trained."""

from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd
import torch
from torch import Tensor, nn

from wbm.files.samples import SeriesLayout
from wbm.files.series.reading import Panel
from wbm.files.series.windows import Windows, chunks
from wbm.fitting.model import Model
from wbm.models import TSMixer
from wbm.training import predict

SPIKE = 3.0  # widths of the recent 10% to 90% range by which an input may leave that range


class Mixer(nn.Module):
    def __init__(self, layout: SeriesLayout, arguments: dict[str, Any]) -> None:
        super().__init__()
        self.mixer = TSMixer(len(layout.inputs), layout.look_back, layout.horizon, **arguments)
        self.targets = len(layout.targets)

    def forward(self, windows: Tensor) -> Tensor:
        return self.mixer(windows)[..., : self.targets]


def with_history(windows: Windows, panel: Panel) -> Windows:
    """As it reads them: holes filled and spikes clipped, both from the past alone."""
    filled = pd.DataFrame(panel.series[0].values).ffill().bfill()  # a leading hole looks ahead
    recent = filled.rolling(max(panel.layout.look_back, 32), min_periods=16)
    low, high = recent.quantile(0.1), recent.quantile(0.9)
    room = (SPIKE * (high - low)).where(high > low)
    values = windows.values.copy()
    values[: len(filled), :-1] = filled.clip(low - room, high + room)
    return replace(windows, values=values)


def forecast(model: Model, layout: SeriesLayout, windows: Windows | np.ndarray) -> np.ndarray:
    pasts = (chunk[:, : layout.look_back, : len(layout.inputs)] for chunk in chunks(windows))
    scaled = (torch.from_numpy(model.inputs.apply(past)) for past in pasts)
    return np.concatenate([model.targets.undo(predict(model.network, x).numpy()) for x in scaled])
