"""Fitting, comparing and predicting fields."""

from __future__ import annotations

import math
from collections.abc import Iterator, Mapping
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
from torch import nn

from wbm.errors import require
from wbm.files import fields, limits
from wbm.files.arrays import SUFFIXES, read_arrays
from wbm.files.options import PLACEMENTS, Names, Notation, Roles
from wbm.files.prepared_fields import MOST_INSPECTED, PreparedFields, network_inputs
from wbm.files.samples import FieldLayout, Samples
from wbm.files.scaling import known_median
from wbm.files.splitting import batch_groups, split, thinned
from wbm.files.wording import counted, listed
from wbm.files.writing import write_arrays
from wbm.fitting.field.network import FieldNetwork, Mirror
from wbm.fitting.field.recipe import field_recipe
from wbm.fitting.field.resolution import find_placement, predict_resampled, resample
from wbm.fitting.kind import TRIVIAL, Architecture, HeldOut, Kind, Request
from wbm.fitting.mixture import Verdict
from wbm.fitting.model import Model
from wbm.fitting.settings import Settings
from wbm.fitting.suspects import Review, judge_whole
from wbm.fitting.training import Progress, silent, train
from wbm.training import predict

if TYPE_CHECKING:
    from matplotlib.figure import SubFigure

WIDTH = 16
# In entries of the targets: of the samples that choose the weights, and that are scored.
MOST_WATCHED, MOST_HELD_OUT = 2**17, 2**21
VALUES_PER_CHUNK = 2**18


class FieldKind(Kind):
    noun, place, suffixes, target_axis = "sample", "index", SUFFIXES, 1

    def read(self, path: Path, roles: Roles, notation: Notation) -> Samples:
        return fields.read_fields(path, roles, notation)

    def read_labelled(self, model: Model, path: Path, notation: Notation) -> Samples:
        samples = fields.labelled_fields(path, _layout(model), notation)
        samples.notes.extend(_notes(model, samples.inputs))
        return samples

    def network(self, layout: FieldLayout, architecture: Architecture) -> nn.Module:
        if architecture.name == "unet":
            return FieldNetwork(**architecture.arguments)
        from wbm.fitting.field.format1 import PaddedCNO

        return PaddedCNO(layout, architecture.arguments)

    def train(
        self, samples: Samples, settings: Settings, progress: Progress
    ) -> tuple[Model, HeldOut]:
        training, validation, _ = split(samples, settings.seed)
        model = self._train_on(samples, training, validation, settings, progress)
        rows = _affordable(samples, validation, MOST_HELD_OUT)
        return model, HeldOut(rows, self.predict(model, samples.inputs[rows]))

    def _train_on(
        self,
        samples: Samples,
        training: np.ndarray,
        validation: np.ndarray,
        settings: Settings,
        progress: Progress = silent,
    ) -> Model:
        samples = replace(samples, groups=batch_groups(samples))
        known, layout = samples[training], samples.layout
        prepared = PreparedFields.of(known)
        median = known_median(known.targets, prepared.targets.centre)
        some = thinned(np.arange(len(known)), MOST_INSPECTED)
        placement = layout.notation.grid or find_placement(known.targets[some])
        layout = layout.model_copy(update={"notation": replace(layout.notation, grid=placement)})
        data = prepared.split(known)
        del known  # a copy of most of the file
        watched = prepared.split(samples[_affordable(samples, validation, MOST_WATCHED)])
        shapes = {"input_shape": [*data.inputs.shape[1:]], "output_shape": [*median.shape]}
        architecture = Architecture(
            name="unet", arguments=shapes | {"width": WIDTH, "periodic": prepared.periodic}
        )
        recipe = field_recipe(data.targets.shape, settings.epochs)
        build = partial(FieldNetwork, **architecture.arguments)
        network = train(build, data, recipe, settings, progress, watched)
        assert isinstance(network, FieldNetwork)
        network.averaging.fill_(True)  # also on earlier weights
        scalings = prepared.inputs, prepared.targets
        return Model(
            layout, architecture, settings.loss_name, network, *scalings, [], {"median": median}
        )

    def review(self, model: Model, samples: Samples, held: HeldOut, verdict: Verdict) -> Review:
        prediction = self.predict(model, samples.inputs)
        unseen = np.isin(np.arange(len(samples)), held.rows)
        verdict = judge_whole(prediction, samples.targets, model.targets.scale, unseen)
        return Review(samples.places, samples.targets, prediction, verdict, samples.groups)

    def remarks(self, model: Model) -> list[str]:
        network = model.network
        assert isinstance(network, FieldNetwork)
        rows, columns, diagonal = Mirror(*network.confirmed.tolist())
        found = {"top to bottom": rows, "left to right": columns, "on the diagonal": diagonal}
        held = [name for name, about in found.items() if about]
        periodic = model.architecture.arguments["periodic"]
        return ["Opposite edges match, so the network wraps around them."] * periodic + [
            f"Mirror images improved the validation predictions, so it uses them: {listed(held)}."
        ] * bool(held)

    def _splits(self, samples: Samples, seed: int, count: int) -> list[tuple[np.ndarray, ...]]:
        splits = (split(samples, seed, fold, count) for fold in range(count))
        most = MOST_HELD_OUT // count
        return [(*known, _affordable(samples, held, most)) for *known, held in splits]

    def folds(self, samples: Samples, seed: int, count: int) -> list[np.ndarray]:
        return [held for *_, held in self._splits(samples, seed, count)]

    def cross_validate(
        self, samples: Samples, settings: Settings, count: int, progress: Progress
    ) -> list[np.ndarray]:
        predictions = []
        splits = self._splits(samples, settings.seed, count)
        for fold, (training, validation, held) in enumerate(splits):
            own = replace(settings, seed=settings.seed + fold)
            model = self._train_on(samples, training, validation, own)
            predictions.append(self.predict(model, samples.inputs[held]))
            progress((fold + 1) / count)
        return predictions

    def rivals(self, samples: Samples, seed: int, count: int) -> dict[str, list[np.ndarray]]:
        level = np.nanmedian(samples.targets, (0, 2, 3))[:, None, None]
        medians = [
            known_median(samples.targets[training], level)[None].repeat(len(held), 0)
            for training, _, held in self._splits(samples, seed, count)
        ]
        return {TRIVIAL: medians}

    def baselines(self, model: Model, inputs: np.ndarray) -> dict[str, np.ndarray]:
        median, grid = model.baselines.get("median", model.targets.centre), inputs.shape[2:]
        if median.shape[1:] != (1, 1):  # format 1 has no median field
            median = resample(median[None], grid, *_geometry(model))[0]
        return {TRIVIAL: np.broadcast_to(median, (len(inputs), len(median), *grid))}

    def takes(self, model: Model, data: Any) -> bool:
        """If the file had one input with four axes, such an array is in the file's order."""
        layout, channels = _layout(model), len(model.inputs.centre)  # type: ignore[union-attr]
        if [len(layout.shapes[key]) for key in layout.inputs] == [3]:
            return False
        stacked = isinstance(data, np.ndarray) and data.ndim == 4 and data.shape[1] == channels
        return stacked and len(data) > 0

    def blanked(self, model: Model, inputs: np.ndarray) -> np.ndarray:
        masked = fields.is_masked(inputs, model.layout.remembered)
        return np.where(masked, np.nan, inputs) if masked.any() else inputs

    def predict(self, model: Model, inputs: np.ndarray) -> np.ndarray:
        layout, arguments = _layout(model), model.architecture.arguments
        grid, fitted = inputs.shape[2:], fields.grid_of(layout)
        fields.check_grid(layout, grid, "The input")
        flagged = arguments.get("input_shape", [0])[0] > inputs.shape[1]

        def on_fitted_grid(chunk: np.ndarray) -> np.ndarray:
            scaled = network_inputs(model.inputs, chunk, flagged)  # type: ignore[arg-type]
            return model.targets.undo(predict(model.network, scaled).numpy())

        result = np.empty((len(inputs), len(model.targets.scale), *grid))
        size = max(1, VALUES_PER_CHUNK // (inputs.shape[1] * max(map(math.prod, (grid, fitted)))))
        for start in range(0, len(inputs), size):
            chunk = inputs[start : start + size]
            result[start : start + size] = (
                on_fitted_grid(chunk)
                if grid == fitted
                else predict_resampled(on_fitted_grid, chunk, fitted, *_geometry(model))
            )
        return result

    def predict_file(self, model: Model, request: Request) -> tuple[str, list[str]]:
        require(not request.keep, "--keep applies to tables only")
        layout = _layout(model)
        arrays = read_arrays(request.file, layout.inputs)
        notation = fields.as_fitted(layout, request.notation)
        inputs = fields.stacked(request.file, arrays, layout.inputs, layout, notation)
        size = 4 * inputs[:, 0].size * len(model.targets.scale)
        limits.check_bytes(f"The prediction for {request.file}", size, limits.MAX_FIELD_BYTES)
        write_arrays(request.out, self._arrays(model, inputs, request.interval))
        notes = _notes(model, inputs)
        if holed := np.isnan(inputs).any((1, 2, 3)).sum():
            notes.append(f"Filled in missing inputs of {counted(holed, 'sample')}.")
        return counted(len(inputs), "sample"), notes

    def predict_data(self, model: Model, data: Any, interval: float | None) -> Any:
        """Arrays by key give arrays by key. With one input and one target, an array will do."""
        layout = _layout(model)
        bare = isinstance(data, np.ndarray) and len(layout.inputs) == len(layout.targets) == 1
        given = {layout.inputs[0]: data} if bare else data
        require(
            isinstance(given, Mapping) and all(key in given for key in layout.inputs),
            f"This model takes a dict of arrays with the keys {listed(layout.inputs, 20)}",
        )
        arrays = {key: np.asarray(given[key]) for key in layout.inputs}
        notation = fields.as_fitted(layout, Notation())
        inputs = fields.stacked("The input", arrays, layout.inputs, layout, notation)
        found = self._arrays(model, inputs, interval)
        if not bare:
            return found
        return found[layout.targets[0]] if interval is None else tuple(found.values())

    def _arrays(self, model: Model, inputs: np.ndarray, level: float | None) -> dict[str, Any]:
        fitted = fields.grid_of(_layout(model))
        require(
            level is None or inputs.shape[2:] == fitted,
            f"Intervals are known only on the fitted grid, {fields.points(fitted)}: the error of "
            "resampling was never measured. Predict without an interval, or fit on this grid",
        )
        prediction = self.predict(model, inputs)
        ends = () if level is None else model.interval(inputs, prediction, level)
        return {
            key + suffix: array
            for suffix, values in zip(("", " low", " high"), (prediction, *ends), strict=False)
            for key, array in fields.by_key(_layout(model), values).items()
        }

    def has_intervals(self, model: Model, inputs: np.ndarray) -> bool:
        return bool(model.spreads) and inputs.shape[2:] == fields.grid_of(_layout(model))

    def as_told(self, model: Model, notation: Notation) -> Model:
        layout = _layout(model)
        told = replace(layout.notation, grid=notation.grid or layout.notation.grid)
        return replace(model, layout=layout.model_copy(update={"notation": told}))

    def own_scores(self, errors: np.ndarray, targets: np.ndarray) -> dict[str, float]:
        """The mean over the samples, as is usual for operators. A target of zeros has none."""
        wrong, size = (
            np.sqrt(np.nansum(np.square(a, dtype=float), (1, 2))) for a in (errors, targets)
        )
        return {"relative L2": np.mean(wrong[size > 0] / size[size > 0]) if size.any() else np.nan}

    def input_parts(self, layout: FieldLayout) -> Iterator[tuple[str, tuple[Any, ...]]]:
        names = fields.channel_names(layout, layout.inputs)
        return ((name, (slice(None), index)) for index, name in enumerate(names))

    def target_names(self, layout: FieldLayout) -> Names:
        return fields.channel_names(layout, layout.targets)

    def picture_rows(self, targets: int) -> int:
        return 2 if targets == 2 else 3

    def draw(self, figure: SubFigure, samples: Samples, prediction: np.ndarray) -> None:
        from wbm.fitting.field.picture import draw_fields

        layout = samples.layout
        assert isinstance(layout, FieldLayout)
        names = fields.channel_names(layout, layout.inputs), self.target_names(layout)
        draw_fields(figure, names, samples.places, (samples.inputs, samples.targets, prediction))


def _layout(model: Model) -> FieldLayout:
    assert isinstance(model.layout, FieldLayout)
    return model.layout


def _geometry(model: Model) -> tuple[Any, bool]:
    """Where the points lie, and whether the fields wrap around."""
    periodic = model.architecture.arguments.get("periodic", False)
    return model.layout.notation.grid or "cells", periodic


def _affordable(samples: Samples, rows: np.ndarray, entries: int) -> np.ndarray:
    return thinned(rows, max(16, entries // samples.targets[0].size))


def _notes(model: Model, inputs: np.ndarray) -> list[str]:
    fitted, placement = fields.grid_of(_layout(model)), _geometry(model)[0]
    return [
        f"The model was fitted on {fields.points(fitted)}, so the fields are resampled, as grids "
        f"that {PLACEMENTS[placement]} (--grid {placement})."
    ] * (inputs.shape[2:] != fitted)


KIND = FieldKind()
