"""What goes into the history after each epoch."""

import math

import torch
from torch import nn

from wbm.data.base import Dataset
from wbm.runs.config import Config
from wbm.training.loop import Monitor
from wbm.training.metrics import largest_input_gradients, predict, score

GRADIENT_SNAPSHOTS = 10
PERCENTILES = (5, 25, 50, 75, 95)


def build_monitor(config: Config, data: Dataset, clean: Dataset) -> Monitor:
    """Validation scores, against targets as noisy as the training ones, and input gradients.

    Where noise was added, ``clean_validation_*`` scores the same predictions against the targets
    before it. That is for people to look at: nothing may be chosen by it.
    """
    targets = {"validation": data.validation.targets}
    if clean.validation is not data.validation:
        targets["clean_validation"] = clean.validation.targets
    spacing = math.ceil(config.epochs / GRADIENT_SNAPSHOTS)

    def monitor(model: nn.Module, epoch: int) -> dict[str, float]:
        row: dict[str, float] = {}
        if len(data.validation):
            prediction = predict(model, data.validation.inputs)
            for prefix, target in targets.items():
                scores = score(prediction, target, data.kind == "image")
                row |= {f"{prefix}_{name}": value for name, value in scores.items()}
        count = config.gradient_images
        if count and data.kind == "image" and (config.epochs - epoch) % spacing == 0:
            sizes = largest_input_gradients(
                model, data.test.inputs[:count], data.test.targets[:count]
            )
            values = sizes.quantile(torch.tensor(PERCENTILES) / 100).tolist()
            row |= {f"input_gradient_p{p}": v for p, v in zip(PERCENTILES, values, strict=True)}
        return row

    return monitor
