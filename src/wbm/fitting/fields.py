"""Fields: a small CNO from the channels of the inputs to those of the targets."""

import math
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import torch.nn.functional as F
from torch import Tensor, nn

from wbm.errors import require
from wbm.files.fields import SUFFIXES, by_key, field_inputs, read_fields
from wbm.files.options import Names, Notation, Roles
from wbm.files.samples import FieldLayout, Samples
from wbm.files.wording import counted
from wbm.files.writing import write_arrays
from wbm.fitting.kind import Architecture, HeldOut, Request
from wbm.fitting.mixture import Verdict
from wbm.fitting.model import Model
from wbm.fitting.single import Budget, SingleNetwork
from wbm.fitting.suspects import Review, judge_whole
from wbm.models import CNO
from wbm.training import Recipe

SMALL_CNO = {"levels": 2, "width": 16, "res_blocks": 1, "neck_blocks": 1, "lift_channels": 16}
RECIPE = Recipe(0, 16, 1e-2, 1e-6, schedule="cosine", average=0.5, optimizer="muon")


class FieldKind(SingleNetwork):
    noun, place, suffixes, target_axis = "sample", "index", SUFFIXES, 1
    budget = Budget(320, 3, 60, RECIPE)

    def read(self, path: Path, roles: Roles, notation: Notation) -> Samples:
        return read_fields(path, roles, notation)

    def read_labelled(self, model: Model, path: Path, notation: Notation) -> Samples:
        layout, notation = _as_fitted(model, notation)
        samples = read_fields(path, Roles(targets=layout.targets, inputs=layout.inputs), notation)
        shapes = getattr(samples.layout, "shapes", None)
        require(
            shapes == layout.shapes,
            f"{path} has samples of the shapes {shapes}, and the model needs {layout.shapes}",
        )
        return samples

    def architecture(self, samples: Samples) -> Architecture:
        return Architecture(arguments=SMALL_CNO)

    def network(self, layout: FieldLayout, architecture: Architecture) -> nn.Module:
        return _PaddedCNO(layout, architecture.arguments)

    def review(self, model: Model, samples: Samples, held: HeldOut, verdict: Verdict) -> Review:
        prediction = self.predict(model, samples.inputs)
        verdict = judge_whole(prediction, samples.targets, model.targets.scale)
        return Review(samples.places, samples.targets, prediction, verdict, samples.groups)

    def predict_file(self, model: Model, request: Request) -> tuple[str, list[str]]:
        require(not request.keep, "--keep applies to tables only")
        layout, notation = _as_fitted(model, request.notation)
        inputs = field_inputs(request.file, layout, notation)
        prediction = self.predict(model, inputs)
        ends = model.interval(inputs, prediction, request.interval) if request.interval else ()
        arrays = {
            key + suffix: array
            for suffix, values in zip(("", " low", " high"), (prediction, *ends), strict=False)
            for key, array in by_key(layout, values).items()
        }
        write_arrays(request.out, arrays)
        holed = np.isnan(inputs).any((1, 2, 3)).sum()
        note = f"Filled in missing values of {counted(holed, 'sample')} with the channel's median."
        return counted(len(inputs), "sample"), [note] if holed else []

    def input_parts(self, layout: FieldLayout) -> Iterator[tuple[str, tuple[Any, ...]]]:
        names = _channel_names(layout, layout.inputs)
        return ((name, (slice(None), index)) for index, name in enumerate(names))

    def target_names(self, layout: FieldLayout) -> Names:
        return _channel_names(layout, layout.targets)


def _as_fitted(model: Model, notation: Notation) -> tuple[FieldLayout, Notation]:
    layout = model.layout
    assert isinstance(layout, FieldLayout)
    return layout, replace(notation, missing=layout.remembered.missing + notation.missing)


def _channel_names(layout: FieldLayout, keys: Names) -> Names:
    counts = {key: math.prod(layout.shapes[key][:-2]) for key in keys}
    return tuple(f"{k}[{i}]" if n > 1 else k for k, n in counts.items() for i in range(n))


class _PaddedCNO(nn.Module):
    """Takes a grid of any size, by repeating its last row and column up to one that halves."""

    def __init__(self, layout: FieldLayout, arguments: dict[str, Any]) -> None:
        super().__init__()

        self.size = layout.shapes[layout.inputs[0]][-1]
        self.padding = -self.size % 2 ** arguments["levels"]
        self.cno = CNO(
            self.size + self.padding,
            in_channels=len(_channel_names(layout, layout.inputs)),
            out_channels=len(_channel_names(layout, layout.targets)),
            **arguments,
        )

    def forward(self, fields: Tensor) -> Tensor:
        padded = F.pad(fields.nan_to_num(), (0, self.padding, 0, self.padding), mode="replicate")
        return self.cno(padded)[..., : self.size, : self.size]


KIND = FieldKind()
