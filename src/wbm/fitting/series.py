"""Time series: a TSMixer that reads every channel, and forecasts the targets."""

from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
from torch import Tensor, nn

from wbm.errors import require
from wbm.files.options import Notation, Roles
from wbm.files.samples import Samples, SeriesLayout
from wbm.files.series import Series, continue_series, read_series, windows
from wbm.files.writing import write_csv
from wbm.fitting.columns import predicted_columns
from wbm.fitting.kind import Architecture, HeldOut, Request
from wbm.fitting.mixture import Verdict, fit_errors
from wbm.fitting.model import Model
from wbm.fitting.single import Budget, SingleNetwork
from wbm.fitting.suspects import Review, combined
from wbm.models import TSMixer
from wbm.training import Recipe


class SeriesKind(SingleNetwork):
    noun = "window"
    budget = Budget(500, 2, 60, Recipe(0, 64, 3e-3, schedule="cosine", average=0.9))

    def read(self, path: Path, roles: Roles, notation: Notation) -> Samples:
        series = read_series(path, roles, notation)
        return replace(series.samples(), source=series)

    def read_labelled(self, model: Model, path: Path, notation: Notation) -> Samples:
        return _continued(model, path, notation).samples()

    def architecture(self, samples: Samples) -> Architecture:
        return Architecture(arguments={"blocks": 2, "hidden": 32, "dropout": 0.3})

    def network(self, layout: SeriesLayout, architecture: Architecture) -> nn.Module:
        return _Forecaster(layout, architecture.arguments)

    def review(self, model: Model, samples: Samples, held: HeldOut, verdict: Verdict) -> Review:
        """Each complete row that has a look-back, against its forecast from one step before."""
        series: Series = samples.source
        look_back = series.layout.look_back
        past = windows(series.history()[:-1], look_back)
        parts = (past[start : start + 4096] for start in range(0, len(past), 4096))
        forecast = np.concatenate([self.predict(model, part)[:, 0].copy() for part in parts])
        readings = series.values[look_back:, : len(series.layout.targets)]
        read = ~np.isnan(readings).any(1)
        forecast, readings, lines = forecast[read], readings[read], series.lines[look_back:][read]
        pairs = zip(forecast.T, readings.T, strict=True)
        verdict = combined([fit_errors(ours, theirs, readings[:, :0])[1] for ours, theirs in pairs])
        return Review(lines, readings, forecast, verdict, exchangeable=False)

    def covariates(self, inputs: np.ndarray, prediction: np.ndarray) -> np.ndarray:
        """How many steps ahead."""
        return np.tile(np.arange(prediction.shape[1], dtype=float), len(prediction))[:, None]

    def predict_file(self, model: Model, request: Request) -> tuple[str, list[str]]:
        require(not request.keep, "--keep applies to tables only")
        series = _continued(model, request.file, request.notation)
        layout = series.layout
        past = series.history()[None, -layout.look_back :]
        forecast = self.predict(model, past)
        ends = model.interval(past, forecast, request.interval) if request.interval else ()
        times = series.axis.following(layout.horizon)
        columns = predicted_columns(model, *(values[0] for values in (forecast, *ends)))
        write_csv(request.out, [(" ".join(layout.time), times), *columns])
        return f"from {times[0]} to {times[-1]}", series.notes


def _continued(model: Model, path: Path, notation: Notation) -> Series:
    layout = model.layout
    assert isinstance(layout, SeriesLayout)
    return continue_series(path, layout, notation)


class _Forecaster(nn.Module):
    """Reads every channel, and forecasts the targets."""

    def __init__(self, layout: SeriesLayout, arguments: dict[str, Any]) -> None:
        super().__init__()
        self.mixer = TSMixer(len(layout.inputs), layout.look_back, layout.horizon, **arguments)
        self.targets = len(layout.targets)

    def forward(self, windows: Tensor) -> Tensor:
        return self.mixer(windows)[..., : self.targets]


KIND = SeriesKind()
