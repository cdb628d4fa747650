"""The picture that ends a run: input, noisy target, clean target and prediction."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np
from matplotlib.figure import Figure
from torch import Tensor, nn

from wbm.data.base import Dataset
from wbm.runs.config import Config
from wbm.storage import replacing
from wbm.training import predict

SAMPLES = {"field": 3, "series": 3, "image": 8, "table": 1000}


@dataclass(frozen=True)
class Shown:
    inputs: np.ndarray
    noisy: np.ndarray
    clean: np.ndarray
    prediction: np.ndarray


def draw_prediction(
    path: Path, config: Config, model: nn.Module, clean: Dataset, noisy: Dataset
) -> None:
    """Show held-out samples, those that the noise hit first."""
    on_targets = config.noise.kinds and not config.shares_training and len(clean.validation)
    name = "validation" if on_targets else "test"
    before, after = getattr(clean, name), getattr(noisy, name)
    hit = _differs(before.inputs, after.inputs) | _differs(before.targets, after.targets)
    count = SAMPLES[clean.kind]
    pool = hit.nonzero()[:, 0].numpy() if hit.sum() >= count else np.arange(len(before))
    if clean.kind == "table":
        pool = np.arange(len(before))
    chosen = pool[np.linspace(0, len(pool) - 1, min(count, len(pool))).astype(int)]
    inputs = after.inputs[chosen]
    tensors = inputs, after.targets[chosen], before.targets[chosen], predict(model, inputs)
    draw = {"field": _fields, "series": _series, "image": _images, "table": _table}[clean.kind]
    figure = draw(Shown(*(tensor.numpy() for tensor in tensors)))
    horizon = f" to time {clean.facts['time']:g}" if "time" in clean.facts else ""
    figure.suptitle(
        f"{config.dataset['name']}{horizon}, loss={config.loss['name']}, "
        f"noise={config.noise.name}: {name} samples, scaled units"
    )
    with replacing(path) as partial:
        figure.savefig(partial, dpi=110)


def _differs(first: Tensor, second: Tensor) -> Tensor:
    return (first != second).flatten(1).any(1)


def _fields(shown: Shown) -> Figure:
    figure = Figure((9, 2.1 * len(shown.clean) + 0.6), layout="constrained")
    rows = figure.subplots(len(shown.clean), 4, squeeze=False)
    columns = {
        "Input": shown.inputs,
        "Noisy target": shown.noisy,
        "Clean target": shown.clean,
        "Prediction": shown.prediction,
    }
    for column, (title, fields) in zip(rows.T, columns.items(), strict=True):
        # The three target columns share the clean scale, which a spike would otherwise take over.
        low, high = np.percentile(fields if title == "Input" else shown.clean, [0.5, 99.5])
        for axes, field in zip(column, fields, strict=True):
            image = axes.imshow(field[0], origin="lower", cmap="RdBu_r", vmin=low, vmax=high)
            axes.set(xticks=[], yticks=[])
        column[0].set_title(title)
    figure.colorbar(image, ax=rows, shrink=0.6, extend="both", label="Target")
    return figure


def _series(shown: Shown) -> Figure:
    figure = Figure((9, 2 * len(shown.clean) + 1), layout="constrained")
    rows = figure.subplots(len(shown.clean), squeeze=False, sharex=True)[:, 0]
    past, future = np.arange(-shown.inputs.shape[1], 0), np.arange(shown.clean.shape[1])
    for index, axes in enumerate(rows):
        inputs, clean = shown.inputs[index, :, 0], shown.clean[index, :, 0]
        axes.plot(past, inputs, color="0.55", lw=1, label="Input")
        axes.plot(
            future, shown.noisy[index, :, 0], ".", color="#D55E00", ms=3, label="Noisy target"
        )
        axes.plot(future, clean, color="black", lw=1, label="Clean target")
        axes.plot(future, shown.prediction[index, :, 0], color="#0072B2", label="Prediction")
        axes.set(ylim=_span(clean, 1), ylabel="First channel")
    rows[-1].set_xlabel("Steps from the start of the forecast")
    figure.legend(*rows[0].get_legend_handles_labels(), loc="outside lower center", ncols=4)
    return figure


def _images(shown: Shown) -> Figure:
    figure = Figure((9, 5.4), layout="constrained")
    for index, image in enumerate(shown.inputs):
        axes = figure.add_subplot(2, 4, index + 1, xticks=[], yticks=[])
        axes.imshow((image.transpose(1, 2, 0).clip(-1, 1) + 1) / 2)
        label, guess = shown.clean[index].argmax(), shown.prediction[index].argmax()
        axes.set_title(f"class {label}, predicted {guess}", size=10)
    return figure


def _table(shown: Shown) -> Figure:
    figure = Figure((7, 5.5), layout="constrained")
    axes, clean = figure.subplots(), shown.clean[:, 0]
    axes.plot(clean, shown.noisy[:, 0], ".", color="#D55E00", ms=3, label="Noisy target")
    axes.plot(clean, shown.prediction[:, 0], ".", color="#0072B2", ms=3, label="Prediction")
    axes.set(xlabel="Clean target", ylim=_span(clean, 0.5))
    axes.legend()
    return figure


def _span(values: np.ndarray, margin: float) -> tuple[float, float]:
    room = margin * float(np.ptp(values)) or 1.0
    return float(values.min()) - room, float(values.max()) + room
