"""Fitting, comparing and predicting tables."""

import copy
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import torch
from torch import nn

from wbm.data.base import Split
from wbm.errors import require
from wbm.files.encoding import Encoding
from wbm.files.numbers import is_marker
from wbm.files.options import Notation, Roles, numeric_markers
from wbm.files.prepared import MEMBERS, Prepared
from wbm.files.samples import Samples, TableLayout
from wbm.files.sheet import Sheet
from wbm.files.splitting import deal, thinned
from wbm.files.table import labelled_rows, read_table, table_inputs
from wbm.files.wording import counted, listed
from wbm.files.writing import rounded, write_csv
from wbm.fitting.columns import predicted_columns
from wbm.fitting.kind import Architecture, HeldOut, Kind, Request
from wbm.fitting.mixture import Verdict
from wbm.fitting.model import Model
from wbm.fitting.objective import build_objective
from wbm.fitting.settings import Settings
from wbm.fitting.suspects import Review, worst
from wbm.fitting.table import baselines, format1
from wbm.fitting.table.gaps import excused
from wbm.fitting.table.network import CHUNK, TableEnsemble
from wbm.fitting.table.novelty import warnings
from wbm.fitting.table.recipe import always_matches, table_recipe
from wbm.fitting.table.stretches import with_stretches
from wbm.fitting.training import Progress, train
from wbm.training import Diverged, predict

MAX_HELD_OUT = 20_000  # rows of a fold that `compare` scores
MOST_GAIN = 0.15  # by which the ensemble errs less than a member
MOST_EXACT = 10_000  # rows that are predicted in float64
BLOCK = 2**16  # rows that are encoded at a time


class TableKind(Kind):
    noun = "row"

    def read(self, path: Path, roles: Roles, notation: Notation) -> Samples:
        return read_table(path, roles, notation)

    def read_labelled(self, model: Model, path: Path, notation: Notation) -> Samples:
        layout = _layout(model)
        names = layout.inputs + layout.targets
        return labelled_rows(Sheet(path, names, notation, layout.remembered, only=names), layout)

    def network(self, layout: Any, architecture: Architecture) -> nn.Module:
        if architecture.name == "ensemble":
            return TableEnsemble(**architecture.arguments)
        return format1.build(layout, architecture)

    def train(
        self, samples: Samples, settings: Settings, progress: Progress, members: int = MEMBERS
    ) -> tuple[Model, HeldOut]:
        prepared = Prepared.of(samples, settings.seed, members)
        data, options = prepared.data, {"width": int(settings.width), "depth": int(settings.depth)}
        architecture = Architecture(
            name="ensemble", arguments=prepared.arguments | options | {"members": members}
        )
        if samples.weights is not None:
            weights = torch.from_numpy(samples.weights / samples.weights.mean()).float()
            data = Split(data.inputs, torch.column_stack([data.targets, weights]), data.groups)
        grouped = data.groups is not None or always_matches(build_objective(settings.loss))
        network = train(
            lambda: self.network(samples.layout, architecture),
            data,
            table_recipe(len(data), grouped, settings.epochs),
            settings,
            progress,
            with_weights=samples.weights is not None,
        )
        assert isinstance(network, TableEnsemble)
        model = Model(
            samples.layout,
            architecture,
            settings.loss_name,
            network,
            prepared.encoding,
            prepared.scaling,
            baselines=baselines.fit(prepared.encoding, samples),
        )
        prediction = _in_units(model, network.held_out(data.inputs).numpy())
        if not np.isfinite(prediction).all():
            raise Diverged("the held-out predictions are not finite")
        return model, HeldOut(np.arange(len(samples)), prediction)

    def review(self, model: Model, samples: Samples, held: HeldOut, verdict: Verdict) -> Review:
        verdict = excused(verdict, samples.inputs, samples.targets, partial(self.predict, model))
        rows = samples.places, samples.targets, held.prediction
        return Review(*rows, worst(verdict), samples.groups, by_target=verdict.probability)

    def second_look(self, review: Review, samples: Samples, settings: Settings) -> Review:
        return with_stretches(review, samples, settings)

    def narrowing(self, model: Model, samples: Samples, prediction: np.ndarray) -> float:
        """Averaging gains as far as a member's error is its own, and not the targets' noise."""
        rows = thinned(np.arange(len(samples)), 2000)
        own, whole = (
            (np.abs(prediction[rows] - other) / model.targets.scale).mean(1)
            for other in (self.predict(model, samples.inputs[rows]), samples.targets[rows])
        )
        if not (missed := whole > 0).any():
            return 1.0
        good = missed & (whole < 6 * np.quantile(whole[missed], 0.3))  # junk would pass for noise
        ratio = np.quantile(own[good], 0.6) / np.quantile(whole[good], 0.6)
        return 1 - MOST_GAIN * min(1.0, ratio**2 / 0.7)

    def remarks(self, model: Model) -> list[str]:
        network, encoding, layout = model.network, model.inputs, _layout(model)
        assert isinstance(network, TableEnsemble) and isinstance(encoding, Encoding)
        named = (layout.inputs[code.column] for code in encoding.few + encoding.many)
        codes = [name for name in named if name not in layout.levels]
        radii = zip(layout.targets, network.output.radii, strict=True)
        snapped = [name for name, radius in radii if radius > 0.02]
        return [f"Read as categories as well as amounts: {listed(codes, 20)}."] * bool(codes) + [
            f"A prediction near a common value of {listed(snapped)} becomes that value."
        ] * bool(snapped)

    def folds(self, samples: Samples, seed: int, count: int) -> list[np.ndarray]:
        fold = deal(samples, max(count, MEMBERS), seed)
        require(np.bincount(fold, minlength=count).min() >= 2, f"Too few rows for {count} seeds")
        return [thinned(np.flatnonzero(fold == index), MAX_HELD_OUT) for index in range(count)]

    def cross_validate(
        self, samples: Samples, settings: Settings, count: int, progress: Progress
    ) -> list[np.ndarray]:
        """One training does it, since each member holds out a fold."""
        prediction = self.train(samples, settings, progress, max(count, MEMBERS))[1].prediction
        return [prediction[rows] for rows in self.folds(samples, settings.seed, count)]

    def rivals(self, samples: Samples, seed: int, count: int) -> dict[str, list[np.ndarray]]:
        encoding, fold = Encoding.of(samples), deal(samples, max(count, MEMBERS), seed)
        found = []
        for index, rows in enumerate(self.folds(samples, seed, count)):
            known = samples[thinned(np.flatnonzero(fold != index), baselines.MOST_BOOSTED)]
            inputs = samples.inputs[rows]
            simple = baselines.predict(baselines.fit(encoding, known), encoding, inputs)
            found.append(simple | {"gradient boosting": baselines.boosted(known, inputs, seed)})
        return {name: [each[name] for each in found] for name in found[0]}

    def baselines(self, model: Model, inputs: np.ndarray) -> dict[str, np.ndarray]:
        if isinstance(model.inputs, Encoding):
            return baselines.predict(model.baselines, model.inputs, inputs)
        return super().baselines(model, inputs)

    def predict(self, model: Model, inputs: np.ndarray) -> np.ndarray:
        _check_shape(_layout(model), inputs)
        network, dtype = model.network, torch.float32
        if len(inputs) <= MOST_EXACT or not isinstance(network, TableEnsemble):
            # In float32 a row's last digits would depend on which rows share its batch.
            network, dtype = copy.deepcopy(network).double(), torch.float64
        blocks = (inputs[start : start + BLOCK] for start in range(0, len(inputs), BLOCK))
        rows = (torch.from_numpy(model.inputs.apply(block)).to(dtype) for block in blocks)
        return _in_units(model, np.concatenate([predict(network, x, CHUNK // 2) for x in rows]))

    def blanked(self, model: Model, inputs: np.ndarray) -> np.ndarray:
        layout = _layout(model)
        _check_shape(layout, inputs)
        require(inputs.dtype.kind in "biuf", "An array must hold numbers. Give text in a DataFrame")
        declared, marked = numeric_markers(layout.remembered.missing), np.zeros(inputs.shape, bool)
        for index, name in enumerate(layout.inputs):
            if name not in layout.levels and name not in layout.dates:
                markers = [*declared, *layout.markers.get(name, ())]
                marked[:, index] = is_marker(inputs[:, index], markers)
        return np.where(marked, np.nan, inputs) if marked.any() else inputs

    def covariates(self, inputs: np.ndarray, prediction: np.ndarray) -> np.ndarray:
        return inputs

    def predict_file(self, model: Model, request: Request) -> tuple[str, list[str]]:
        layout = _layout(model)
        names = layout.inputs + request.keep
        sheet = Sheet(request.file, layout.inputs, request.notation, layout.remembered, only=names)
        kept = [(name, sheet.cells(name)) for name in sheet.find(request.keep)]
        columns = self._columns(model, sheet, request.interval)
        write_csv(request.out, [("line", sheet.lines), *kept, *columns])
        return counted(len(sheet.lines), "row"), sheet.notes

    def predict_data(self, model: Model, data: Any, interval: float | None) -> pd.DataFrame:
        require(
            isinstance(data, pd.DataFrame),
            f"This model takes a DataFrame with its columns, not {type(data).__name__}",
        )
        sheet = Sheet.of(data, remembered=model.layout.remembered)
        names, columns = zip(*self._columns(model, sheet, interval), strict=True)
        return pd.DataFrame(dict(enumerate(columns)), data.index).set_axis(list(names), axis=1)

    def _columns(self, model: Model, sheet: Sheet, level: float | None) -> list[tuple[str, Any]]:
        layout = _layout(model)
        inputs = table_inputs(sheet, layout)
        prediction = self.predict(model, inputs)
        ends = () if level is None else model.interval(inputs, prediction, level)
        columns = predicted_columns(model, prediction, *ends)
        if not isinstance(model.inputs, Encoding):  # format 1 knows no ranges
            return columns
        marks = warnings(layout, model.inputs, inputs)
        if (marked := marks != "").any():
            sheet.notes.append(
                f"Warning: {counted(marked.sum(), 'row')} with unfamiliar inputs: "
                f"line {listed(sheet.lines[marked])}. The column 'warning' says why."
            )
        return [*columns, ("warning", marks)]


def _layout(model: Model) -> TableLayout:
    assert isinstance(model.layout, TableLayout)
    return model.layout


def _check_shape(layout: TableLayout, inputs: np.ndarray) -> None:
    count = len(layout.inputs)
    require(
        inputs.ndim == 2 and inputs.shape[1] == count and len(inputs) > 0,
        f"This model takes rows of {counted(count, 'input')}, and got the shape {inputs.shape}",
    )


def _in_units(model: Model, scaled: np.ndarray) -> np.ndarray:
    values = model.targets.undo(scaled.astype(np.float64))
    if isinstance(model.network, TableEnsemble):
        # A common value, such as zero, must come back without float32's rounding.
        for index, common in enumerate(model.network.output.common.numpy()):
            snapped = np.isin(scaled[:, index], common)
            values[snapped, index] = rounded(
                values[snapped, index], 10 * model.targets.scale[index]
            )
    return values


KIND = TableKind()
