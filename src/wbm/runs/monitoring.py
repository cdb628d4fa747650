"""What goes into the history after each epoch."""

import math

import torch
from torch import Tensor, nn

from wbm.data.base import Dataset
from wbm.errors import require
from wbm.runs import build
from wbm.runs.config import Config
from wbm.training.loop import Monitor
from wbm.training.metrics import largest_input_gradients, predict, score

GRADIENT_SNAPSHOTS = 10
PERCENTILES = (5, 25, 50, 75, 95)


def checked_score(prediction: Tensor, target: Tensor, data: Dataset) -> dict[str, float]:
    """Torch would broadcast (n,) against (n, 1), and score each prediction on every target."""
    require(
        prediction.shape == target.shape,
        f"The model predicts shape {list(prediction.shape)} for targets of shape "
        f"{list(target.shape)}. They must be the same",
    )
    return score(prediction, target, data.kind == "image")


def build_monitor(config: Config, data: Dataset, clean: Dataset) -> Monitor:
    """Validation scores, against targets as noisy as the training ones, and input gradients.

    Where noise was added, ``clean_validation_*`` scores the same predictions against the targets
    before it. That is for people to look at: nothing may be chosen by it.
    """
    targets = {"validation": data.validation.targets}
    if clean.validation is not data.validation:
        targets["clean_validation"] = clean.validation.targets
    epochs = build.sizes(config, clean)[0]
    spacing = math.ceil(epochs / GRADIENT_SNAPSHOTS)

    def monitor(model: nn.Module, epoch: int) -> dict[str, float]:
        row: dict[str, float] = {}
        if len(data.validation):
            prediction = predict(model, data.validation.inputs)
            for prefix, target in targets.items():
                scores = checked_score(prediction, target, data)
                row |= {f"{prefix}_{name}": value for name, value in scores.items()}
        count = config.gradient_images
        if count and data.kind == "image" and (epochs - epoch) % spacing == 0:
            sizes = largest_input_gradients(
                model, data.test.inputs[:count], data.test.targets[:count]
            )
            values = sizes.quantile(torch.tensor(PERCENTILES) / 100).tolist()
            row |= {f"input_gradient_p{p}": v for p, v in zip(PERCENTILES, values, strict=True)}
        return row

    return monitor
