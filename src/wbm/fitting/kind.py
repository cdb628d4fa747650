"""What tables, series and fields must each provide. All the rest of ``fitting`` is shared."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Iterator
from dataclasses import dataclass
from importlib import import_module
from pathlib import Path
from typing import TYPE_CHECKING, Any, ClassVar, NamedTuple

import numpy as np
from pydantic import BaseModel

from wbm.errors import InputError
from wbm.files.arrays import SUFFIXES
from wbm.files.options import Names, Notation, Roles
from wbm.files.samples import Samples

if TYPE_CHECKING:
    from matplotlib.figure import SubFigure
    from torch import nn

    from wbm.fitting.mixture import Verdict
    from wbm.fitting.model import Model
    from wbm.fitting.settings import Settings
    from wbm.fitting.spread import Warp
    from wbm.fitting.suspects import Review
    from wbm.fitting.training import Progress

MODULES = {"table": "table.kind", "series": "series.kind", "field": "field.kind"}  # with a `KIND`
NO_UNIT = 1e-25
TRIVIAL = "trivial"  # the baseline that every kind has: the median training target


class Architecture(BaseModel, frozen=True):
    """Saved with a model, so that a change of the defaults leaves it readable."""

    name: str = "format 1"  # a kind gives each of its later networks a name
    arguments: dict[str, Any]
    incomplete: list[int] = []  # of a table in format 1


class HeldOut(NamedTuple):
    """Predictions for some samples, by weights that did not train on them."""

    rows: np.ndarray
    prediction: np.ndarray
    baselines: dict[str, np.ndarray] | None = None  # likewise, if `wbm fit` should show them


@dataclass(frozen=True)
class Request:
    """What ``wbm predict`` is asked for."""

    file: Path
    out: Path
    notation: Notation
    keep: Names = ()
    interval: float | None = None
    force: bool = False  # to replace what is written beside `out`


class Kind(ABC):
    """A kind of data. Every array here is in the units of the user's file."""

    noun: ClassVar[str]  # for one sample
    place: ClassVar[str] = "line"  # for where something is in a file
    suffixes: ClassVar[Names] = (".csv",)  # of predictions
    target_axis: ClassVar[int] = -1  # along which an array of targets has one for each name
    warp: ClassVar[Warp | None] = None  # the scale of the errors, unless they are to choose it

    # Reading.

    @abstractmethod
    def read(self, path: Path, roles: Roles, notation: Notation) -> Samples: ...

    @abstractmethod
    def read_labelled(self, model: Model, path: Path, notation: Notation) -> Samples:
        """Another file with the model's inputs and targets, for ``wbm evaluate``."""

    # Training.

    @abstractmethod
    def network(self, layout: Any, architecture: Architecture) -> nn.Module:
        """Untrained. It must build every architecture that was ever saved."""

    @abstractmethod
    def train(
        self, samples: Samples, settings: Settings, progress: Progress
    ) -> tuple[Model, HeldOut]:
        """The held-out predictions give the printed error, and the intervals."""

    @abstractmethod
    def review(self, model: Model, samples: Samples, held: HeldOut, verdict: Verdict) -> Review:
        """Judge every target of the file. ``verdict`` is on ``held``, and has its shape."""

    def second_look(self, review: Review, samples: Samples, settings: Settings) -> Review:
        """For faults that take a training of their own to find."""
        return review

    def narrowing(self, model: Model, samples: Samples, prediction: np.ndarray) -> float:
        """The model's error, over that of this held-out ``prediction``."""
        return 1.0

    def remarks(self, model: Model) -> list[str]:
        """What ``wbm fit`` should say about the model."""
        return []

    # Comparing.

    @abstractmethod
    def folds(self, samples: Samples, seed: int, count: int) -> list[np.ndarray]:
        """The held-out rows of each fold."""

    @abstractmethod
    def cross_validate(
        self, samples: Samples, settings: Settings, count: int, progress: Progress
    ) -> list[np.ndarray]:
        """The predictions for each of the ``folds``."""

    @abstractmethod
    def rivals(self, samples: Samples, seed: int, count: int) -> dict[str, list[np.ndarray]]:
        """Likewise by other methods, for ``wbm compare``. One is ``TRIVIAL``."""

    def baselines(self, model: Model, inputs: np.ndarray) -> dict[str, np.ndarray]:
        """The predictions of simple methods that were fitted with the model."""
        count = len(inputs)
        median = model.baselines.get("median", model.targets.centre)
        return {
            TRIVIAL: np.broadcast_to(median, (count, *self.predict(model, inputs[:1]).shape[1:]))
        }

    # Predicting.

    @abstractmethod
    def predict(self, model: Model, inputs: np.ndarray) -> np.ndarray: ...

    @abstractmethod
    def predict_file(self, model: Model, request: Request) -> tuple[str, list[str]]:
        """Write the predictions. Returns what was written, in a few words, and notes."""

    def takes(self, model: Model, data: Any) -> bool:
        """Whether ``data`` is an array of samples, as ``predict`` wants it."""
        return isinstance(data, np.ndarray)

    def blanked(self, model: Model, inputs: np.ndarray) -> np.ndarray:
        """An array that it ``takes``, with NaN for the fitted file's markers of missing values."""
        return inputs

    def as_told(self, model: Model, notation: Notation) -> Model:
        """The model, for a new file of which the user has said this."""
        return model

    def predict_data(self, model: Model, data: Any, interval: float | None) -> Any:
        """``Model.predict`` for anything that ``predict`` does not take."""
        raise InputError(f"This model takes a NumPy array of samples, not {type(data).__name__}")

    def covariates(self, inputs: np.ndarray, prediction: np.ndarray) -> np.ndarray:
        """What the size of an error may depend on: a row for each entry of one target."""
        return np.empty((prediction.size // prediction.shape[self.target_axis], 0))

    def error_frame(self, inputs: np.ndarray, prediction: np.ndarray) -> tuple[Any, Any]:
        """The origin and the unit in which a prediction's errors are judged.

        A unit of ``NO_UNIT`` or less says that nothing is known of their size.
        """
        return 0.0, 1.0

    def has_intervals(self, model: Model, inputs: np.ndarray) -> bool:
        return bool(model.spreads)

    # Evaluating.

    def own_scores(self, errors: np.ndarray, targets: np.ndarray) -> dict[str, float]:
        """Of one target, beside the scores that every kind has."""
        return {}

    def picture_rows(self, targets: int) -> int:
        """How many rows of panels ``draw`` would like for so many targets."""
        return targets

    def input_parts(self, layout: Any) -> Iterator[tuple[str, tuple[Any, ...]]]:
        """Each input's name, and its index in an array of samples."""
        return ((name, (..., index)) for index, name in enumerate(layout.inputs))

    def draw(self, figure: SubFigure, samples: Samples, prediction: np.ndarray) -> None:
        """The main part of the picture of ``wbm evaluate``."""
        from wbm.fitting.picture import draw_errors

        sides = (np.moveaxis(side, self.target_axis, 0) for side in (prediction, samples.targets))
        draw_errors(figure, self.target_names(samples.layout), *sides)

    def target_names(self, layout: Any) -> Names:
        """One for each index along the ``target_axis``."""
        return layout.targets


def kind_named(name: str) -> Kind:
    return import_module(f"wbm.fitting.{MODULES[name]}").KIND


def kind_of_file(path: Path, roles: Roles) -> Kind:
    is_fields = path.suffix.lower() in SUFFIXES
    return kind_named("field" if is_fields else "series" if roles.time else "table")
