"""The picture that ends a run: input, noisy target, clean target, prediction and error."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from matplotlib.figure import Figure
from torch import nn

from wbm.data.base import Dataset
from wbm.files.series.prepared import SeriesDataset
from wbm.runs.config import Config, NoiseConfig
from wbm.runs.corruption import differs
from wbm.storage import replacing
from wbm.training import predict

SAMPLES = {"field": 3, "series": 3, "image": 8, "table": 1000}
ERROR = "Prediction – clean target"


@dataclass(frozen=True)
class Shown:
    inputs: np.ndarray
    noisy: np.ndarray
    clean: np.ndarray
    prediction: np.ndarray

    @property
    def error(self) -> np.ndarray:
        return self.prediction - self.clean


def draw_prediction(
    path: Path, config: Config, model: nn.Module, clean: Dataset, noisy: Dataset
) -> None:
    """Show held-out samples, those that the noise hit first."""
    on_targets = config.noise.kinds and not config.shares_training and len(clean.validation)
    name = "validation" if on_targets else "test"
    before, after = getattr(clean, name), getattr(noisy, name)
    hit = differs(before.inputs, after.inputs) | differs(before.targets, after.targets)
    count = SAMPLES[clean.kind]
    hit_first = hit.argsort(descending=True, stable=True).numpy()
    pool = hit_first[: max(count, int(hit.sum()))] if hit.any() else hit_first
    if clean.kind == "table":
        pool = np.arange(len(before))
    chosen = pool[np.linspace(0, len(pool) - 1, min(count, len(pool))).astype(int)]
    inputs = after.inputs[chosen]
    past = clean.past(clean.windows[name][chosen]) if isinstance(clean, SeriesDataset) else inputs
    tensors = past, after.targets[chosen], before.targets[chosen], predict(model, inputs)
    draw = {"field": _fields, "series": _series, "image": _images, "table": _table}[clean.kind]
    figure = draw(Shown(*(tensor.numpy() for tensor in tensors)))
    horizon = f" to time {clean.facts['time']:g}" if "time" in clean.facts else ""
    figure.suptitle(
        f"{config.dataset['name']}{horizon}, loss={config.loss['name']}, {_describe(config.noise)}"
        f"\n{name.capitalize()} samples, in scaled units",
        parse_math=False,
    )
    with replacing(path) as partial:
        figure.savefig(partial, dpi=110)


def _describe(noise: NoiseConfig) -> str:
    kinds = [
        name
        + (f" noise of σ = {kind['sigma']:g}" if "sigma" in kind else " noise")
        + (f" on {kind['fraction']:.0%}" if "fraction" in kind else "")
        for name, kind in noise.kinds.items()
    ]
    hit = "test inputs" if noise.where == "test" else "training targets"
    return f"{' and '.join(kinds)} ({hit})" if kinds else "no noise"


def _fields(shown: Shown) -> Figure:
    figure = Figure((10, 2 * len(shown.clean) + 1.3), layout="constrained")
    rows = figure.subplots(len(shown.clean), 5, squeeze=False)
    # The three target columns share the clean scale, which a spike would otherwise take over.
    targets = np.nanpercentile(shown.clean, [0.5, 99.5])
    worst = np.nanpercentile(abs(shown.error), 99.5)
    shape: Any = "auto" if shown.clean.shape[2] == 1 else "equal"  # a line becomes a band
    columns = {
        "Input": (shown.inputs, np.percentile(shown.inputs, [0.5, 99.5]), "RdBu_r"),
        "Noisy target": (shown.noisy, targets, "RdBu_r"),
        "Clean target": (shown.clean, targets, "RdBu_r"),
        "Prediction": (shown.prediction, targets, "RdBu_r"),
        "Error": (shown.error, (-worst, worst), "PuOr_r"),
    }
    for column, (title, (fields, limits, colours)) in zip(rows.T, columns.items(), strict=True):
        for axes, field in zip(column, fields, strict=True):
            axes.imshow(field[0], origin="lower", cmap=colours, clim=limits, aspect=shape)
            axes.set(xticks=[], yticks=[])
        column[0].set_title(title)
    for above, label, aspect in ((rows[:, 1:4], "Target", 45), (rows[:, 4:], ERROR, 14)):
        image = above[0, 0].images[0]
        figure.colorbar(image, ax=above, location="bottom", aspect=aspect, pad=0.02, label=label)
    return figure


def _series(shown: Shown) -> Figure:
    figure = Figure((10, 2 * len(shown.clean) + 1.3), layout="constrained")
    rows = figure.subplots(len(shown.clean), 2, squeeze=False, sharex="col", width_ratios=[3, 1])
    past, future = np.arange(-shown.inputs.shape[1], 0), np.arange(shown.clean.shape[1])
    for index, (axes, error) in enumerate(rows):
        inputs, clean = shown.inputs[index, :, 0], shown.clean[index, :, 0]
        axes.plot(past, inputs, color="0.55", lw=1, label="Input")
        axes.plot(
            future, shown.noisy[index, :, 0], ".", color="#D55E00", ms=3, label="Noisy target"
        )
        axes.plot(future, clean, color="black", lw=1, label="Clean target")
        axes.plot(future, shown.prediction[index, :, 0], color="#0072B2", label="Prediction")
        axes.set(ylim=_span(clean, 1), ylabel="First channel")
        error.plot(future, shown.error[index, :, 0], color="#0072B2")
        error.axhline(0, color="black", lw=1)
    rows[0, 1].set_title(ERROR, size=10)
    rows[-1, 0].set_xlabel("Steps from the start of the forecast")
    figure.legend(*rows[0, 0].get_legend_handles_labels(), loc="outside lower center", ncols=4)
    return figure


def _images(shown: Shown) -> Figure:
    figure = Figure((9, 5.6), layout="constrained")
    for index, image in enumerate(shown.inputs):
        axes = figure.add_subplot(2, 4, index + 1, xticks=[], yticks=[])
        axes.imshow((image.transpose(1, 2, 0).clip(-1, 1) + 1) / 2)
        label, guess = shown.clean[index].argmax(), shown.prediction[index].argmax()
        colour = "black" if label == guess else "#D55E00"
        axes.set_title(f"class {label}, predicted {guess}", size=10, color=colour)
    return figure


def _table(shown: Shown) -> Figure:
    figure = Figure((10, 5), layout="constrained")
    (axes, error), clean = figure.subplots(1, 2), shown.clean[:, 0]
    axes.plot(clean, shown.noisy[:, 0], ".", color="#D55E00", ms=3, label="Noisy target")
    axes.plot(clean, shown.prediction[:, 0], ".", color="#0072B2", ms=3, label="Prediction")
    axes.set(xlabel="Clean target", ylim=_span(clean, 0.5))
    axes.legend()
    error.plot(clean, shown.error[:, 0], ".", color="#0072B2", ms=3)
    error.axhline(0, color="black", lw=1)
    error.set(xlabel="Clean target", ylabel=ERROR)
    return figure


def _span(values: np.ndarray, margin: float) -> tuple[float, float]:
    low, high = float(np.nanmin(values)), float(np.nanmax(values))
    room = margin * (high - low) or 1.0
    return low - room, high + room
