"""Fitting, backtesting and forecasting time series."""

from __future__ import annotations

import warnings
from collections.abc import Iterator
from dataclasses import replace
from itertools import compress
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np
import pandas as pd
import torch
from torch import nn

from wbm.errors import require
from wbm.files.options import Notation, Roles
from wbm.files.samples import Samples, SeriesLayout
from wbm.files.scaling import Scaling
from wbm.files.series.features import Features
from wbm.files.series.prepared import PreparedSeries, encode, scaling_of
from wbm.files.series.reading import Panel, continue_panel, read_panel
from wbm.files.series.spikes import median
from wbm.files.series.windows import (
    MOST_HELD_OUT,
    Windows,
    backtest_folds,
    chunks,
    latest,
    samples_of,
    training_set,
    windows_of,
)
from wbm.files.splitting import thinned
from wbm.files.wording import counted
from wbm.files.writing import write_csv
from wbm.fitting.columns import predicted_columns
from wbm.fitting.kind import TRIVIAL, Architecture, HeldOut, Kind, Request
from wbm.fitting.mixture import Verdict
from wbm.fitting.model import Model
from wbm.fitting.objective import build_objective
from wbm.fitting.score import Judge
from wbm.fitting.series import baselines, errors, format1, suspects
from wbm.fitting.series.network import Forecaster
from wbm.fitting.series.recipe import series_recipe
from wbm.fitting.settings import Settings
from wbm.fitting.spread import Warp
from wbm.fitting.suspects import Review
from wbm.fitting.training import Progress, silent, train
from wbm.training import Diverged, predict

if TYPE_CHECKING:
    from matplotlib.figure import SubFigure

FEW_WINDOWS, REFITS = 2000, 3  # with so few, the backtest of `wbm fit` fits anew as it goes
FEWEST_STEPS = 3  # of a series, for a forecast


class Forecast(NamedTuple):
    panel: Panel
    windows: Windows
    values: list[np.ndarray]  # `(series, horizon, targets)`, and perhaps the intervals' ends
    columns: list[tuple[str, Any]]
    notes: list[str]


class SeriesKind(Kind):
    noun = "window"
    warp = Warp()

    def read(self, path: Path, roles: Roles, notation: Notation) -> Samples:
        samples = samples_of(read_panel(path, roles, notation))
        next(_backtest(samples, backtest_folds(samples, 1)))  # too few rows are refused now
        return samples

    def read_labelled(self, model: Model, path: Path, notation: Notation) -> Samples:
        panel = continue_panel(path, _layout(model), notation)
        if not _is_format_1(model):
            return _unseen(samples_of(panel), model.architecture.arguments["last"])
        samples = samples_of(panel, panel.layout.look_back)
        return replace(samples, inputs=format1.with_history(windows_of(samples), panel))  # type: ignore[arg-type]

    def network(self, layout: SeriesLayout, architecture: Architecture) -> nn.Module:
        if architecture.name == "forecaster":
            return Forecaster(**architecture.arguments["network"])
        return format1.Mixer(layout, architecture.arguments)

    def train(
        self, samples: Samples, settings: Settings, progress: Progress
    ) -> tuple[Model, HeldOut]:
        """A backtest on the end of the file, and then the model, from all of it."""
        count = min(REFITS, len(samples) // 20) if len(samples) < FEW_WINDOWS else 1
        folds, found = self.folds(samples, settings.seed, max(count, 1)), []
        share = 1 / (len(folds) + 1)
        for done, (known, windows) in enumerate(_backtest(samples, folds)):
            model = self.train_on(known, settings, lambda s, d=done: progress((d + s) * share))  # type: ignore[misc]
            found.append({"": self.predict(model, windows)} | self.baselines(model, windows))
        joined = {name: np.concatenate([each[name] for each in found]) for name in found[0]}
        held = HeldOut(np.concatenate(folds), joined.pop(""), joined)
        return self.train_on(samples, settings, lambda s: progress(1 - (1 - s) * share)), held

    def train_on(self, samples: Samples, settings: Settings, progress: Progress = silent) -> Model:
        prepared, windows = PreparedSeries.of(samples), windows_of(samples)
        readings = samples.targets[:, 0]
        counts = (np.nan_to_num(readings) % 1 == 0).all(0) & (prepared.scaling.scale.min(0) < 5)
        judge = Judge.of_training(build_objective(settings.loss), prepared.data.targets)
        arguments = {
            "network": prepared.arguments,
            "features": prepared.features.model_dump(),
            "last": float(windows.values[windows.origins, -1].max()),  # on the clock
            "signed": (readings < 0).any(0).tolist(),
            "whole": (counts & judge.wants_median).tolist(),  # the median of a count is one
        }
        architecture = Architecture(name="forecaster", arguments=arguments)
        network = train(
            lambda: self.network(windows.layout, architecture),
            prepared.data,
            series_recipe(len(prepared.data), settings.epochs),
            settings,
            progress,
        )
        scaling = Scaling(np.median(prepared.scaling.centre, 0), prepared.scaling.scale.min(0))
        fitted = _fit_baselines(samples)
        return Model(
            windows.layout, architecture, settings.loss_name, network, scaling, scaling, [], fitted
        )

    def review(self, model: Model, samples: Samples, held: HeldOut, verdict: Verdict) -> Review:
        return suspects.review(_features(model), samples.source)

    def remarks(self, model: Model) -> list[str]:
        layout = _layout(model)
        seasons = " and ".join(map(str, layout.seasons))
        found = "no season" if layout.seasons == (1,) else f"a season of {seasons} steps"
        return [f"The model looks back {layout.look_back:,} steps, and allows for {found}."]

    def folds(self, samples: Samples, seed: int, count: int) -> list[np.ndarray]:
        return [
            rows[:1]
            if len(rows) == 1
            else np.append(rows[0], thinned(rows[1:], MOST_HELD_OUT // count))
            for rows in backtest_folds(samples, count)
        ]

    def cross_validate(
        self, samples: Samples, settings: Settings, count: int, progress: Progress
    ) -> list[np.ndarray]:
        found = []
        for known, windows in _backtest(samples, self.folds(samples, settings.seed, count)):
            found.append(self.predict(self.train_on(known, settings), windows))
            progress(len(found) / count)
        return found

    def rivals(self, samples: Samples, seed: int, count: int) -> dict[str, list[np.ndarray]]:
        found = [
            _baselines(_fit_baselines(known), windows.layout, windows)
            for known, windows in _backtest(samples, self.folds(samples, seed, count))
        ]
        return {name: [each[name] for each in found] for name in found[0]}

    def baselines(self, model: Model, inputs: Any) -> dict[str, np.ndarray]:
        fitted = {"median": model.targets.centre} | model.baselines
        return _baselines(fitted, _layout(model), inputs)

    def predict(self, model: Model, inputs: Any) -> np.ndarray:
        layout = _layout(model)
        if _is_format_1(model):
            return format1.forecast(model, layout, inputs)
        require(
            inputs[0].shape == (layout.look_back + layout.horizon, len(layout.inputs) + 1),
            "This model takes a DataFrame with the times and the readings, not an array",
        )
        features, parts = _features(model), []
        for chunk in chunks(inputs):
            rows, frames = encode(features, layout, chunk)
            moves = predict(model.network, torch.from_numpy(rows), 512).numpy()
            values = frames[:, :1] + frames[:, 1:] * moves
            if not np.isfinite(values).all():
                raise Diverged("the forecasts are not finite")
            lowest, whole = _possible(model, chunk)
            parts.append(np.where(whole, values.round(), values).clip(min=lowest))
        return np.concatenate(parts)

    def covariates(self, inputs: Any, prediction: np.ndarray) -> np.ndarray:
        return errors.covariates(inputs, prediction)

    def error_frame(self, inputs: Any, prediction: np.ndarray) -> tuple[Any, Any]:
        return prediction, errors.units(inputs, *prediction.shape[1:])

    def narrowing(self, model: Model, samples: Samples, prediction: np.ndarray) -> float:
        """A short backtest has few independent errors, and is likelier to miss the large ones."""
        return 1 + min(0.5, 2 * prediction.shape[1] ** 0.5 / len(prediction))

    def predict_file(self, model: Model, request: Request) -> tuple[str, list[str]]:
        from wbm.fitting.series.picture import draw_forecast

        require(not request.keep, "--keep applies to tables only")
        found = self._forecast(model, request.file, request.notation, request.interval)
        write_csv(request.out, found.columns)
        picture = request.out.with_suffix(".png")
        if picture.exists() and not (request.force and picture.is_file()):
            drawn = f"Did not draw the forecast, as {picture} exists. --force replaces it."
        else:
            draw_forecast(picture, found.panel, found.windows, found.values, request.interval)
            drawn = f"Drew it in {picture}"
        times = found.columns[bool(found.panel.layout.series)][1]
        written = f"from {times[0]} to {times[-1]}"
        if found.panel.layout.series:
            written = f"{found.panel.layout.horizon} steps of {len(found.windows):,} series"
        return written, [*found.notes, drawn]

    def takes(self, model: Model, data: Any) -> bool:
        return isinstance(data, np.ndarray | Windows)

    def predict_data(self, model: Model, data: Any, interval: float | None) -> Any:
        require(
            isinstance(data, pd.DataFrame),
            f"This model takes a DataFrame with its columns, not {type(data).__name__}",
        )
        indexed = [name for name in data.index.names if name and name not in data.columns]
        found = self._forecast(model, data.reset_index(indexed), Notation(), interval)
        for note in found.notes:
            if note.startswith("Warning: "):
                warnings.warn(note.removeprefix("Warning: "), stacklevel=3)
        names, columns = zip(*found.columns, strict=True)
        return pd.DataFrame(dict(enumerate(columns))).set_axis(list(names), axis=1)

    def _forecast(
        self, model: Model, source: Path | pd.DataFrame, notation: Notation, level: float | None
    ) -> Forecast:
        layout = _layout(model)
        panel = continue_panel(source, layout, notation)
        windows, notes = latest(panel, layout.look_back if _is_format_1(model) else FEWEST_STEPS)
        read: Any = format1.with_history(windows, panel) if _is_format_1(model) else windows
        forecast = self.predict(model, read)
        values = [forecast]
        if level is not None:
            ends = model.interval(read, forecast, level)
            lowest = np.concatenate([_possible(model, chunk)[0] for chunk in chunks(windows)])
            values += [end.clip(min=lowest) for end in ends]
        names: list[str] = []
        times: list[Any] = []
        closed = np.zeros(forecast.shape[:2], bool)
        for row, (index, origin) in enumerate(zip(windows.series, windows.origins, strict=True)):
            series, start = panel.series[index], origin - windows.firsts[index]
            after = series.axis.following if isinstance(source, Path) else series.axis.later
            closed[row] = series.axis.closed(layout.horizon, start)
            names += [series.name] * (~closed[row]).sum()
            times += compress(after(layout.horizon, start), ~closed[row])
        never = f"at hours or days for which {panel.path} never has a row"
        require(bool(times), f"The whole forecast lies {never}. Fit with a longer --horizon")
        notes += [f"Left out {counted(closed.sum(), 'step')} {never}."] * bool(closed.any())
        values = [np.where(closed[..., None], np.nan, each) for each in values]
        # A series that is smaller than any that was fitted needs more digits.
        scale = np.minimum(model.targets.scale, scaling_of(windows).scale.min(0))
        model = replace(model, targets=replace(model.targets, scale=scale))
        columns: list[tuple[str, Any]] = [(layout.series, names)] if layout.series else []
        columns.append((" ".join(layout.time), times))
        columns += predicted_columns(model, *(each[~closed] for each in values))
        return Forecast(panel, windows, values, columns, panel.notes + notes)

    def draw(self, figure: SubFigure, samples: Samples, prediction: np.ndarray) -> None:
        from wbm.fitting.series.picture import draw_backtest

        draw_backtest(figure, samples, prediction)


def _layout(model: Model) -> SeriesLayout:
    assert isinstance(model.layout, SeriesLayout)
    return model.layout


def _is_format_1(model: Model) -> bool:
    return not isinstance(model.network, Forecaster)


def _features(model: Model) -> Features:
    return Features(**model.architecture.arguments["features"])


def _possible(model: Model, windows: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The lowest forecast, and whether it is whole: as in the fit, unless a window is otherwise."""
    arguments = model.architecture.arguments
    past = np.nan_to_num(windows[..., : len(model.layout.targets)])
    signed = (past < 0).any(1, keepdims=True) | arguments["signed"]
    return np.where(signed, -np.inf, 0), (past % 1 == 0).all(1, keepdims=True) & arguments["whole"]


def _unseen(samples: Samples, last: float) -> Samples:
    """The windows that are later than all that a model was fitted on, if there are any."""
    later = np.flatnonzero(samples.places > last)
    if len(later) == len(samples):
        return samples
    note = f"The {len(samples) - len(later):,} windows of the fitted period serve only as history."
    if not len(later):
        note = (
            "Warning: the file ends within the fitted period. If the model has seen these "
            "readings, the errors are too low: `wbm fit` prints those of a backtest."
        )
    return replace(samples[later] if len(later) else samples, notes=[*samples.notes, note])


def _backtest(samples: Samples, folds: list[np.ndarray]) -> Iterator[tuple[Samples, Windows]]:
    """For each fold, what was known when it starts, and its windows."""
    for rows in folds:
        yield training_set(samples, samples.places[rows[0]]), windows_of(samples)[rows]


def _fit_baselines(samples: Samples) -> dict[str, np.ndarray]:
    scales = scaling_of(windows_of(samples)).scale[windows_of(samples).series]
    return {"median": median(samples.targets[:, 0].T)} | baselines.fit(samples, scales)


def _baselines(
    fitted: dict[str, np.ndarray], layout: SeriesLayout, windows: Any
) -> dict[str, np.ndarray]:
    shape = len(windows), layout.horizon, len(layout.targets)
    trivial = np.broadcast_to(fitted["median"], shape)
    return baselines.predict(fitted, layout, windows) | {TRIVIAL: trivial}


KIND = SeriesKind()
