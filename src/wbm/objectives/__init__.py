"""Objectives of the form ``(model, inputs, targets) -> scalar``, for any training loop."""

from wbm.objectives.base import Objective, Supervised
from wbm.objectives.gradient_penalty import GradientPenalty
from wbm.objectives.mixup import Mixup
from wbm.objectives.wdrl import WDRL

__all__ = ["WDRL", "GradientPenalty", "Mixup", "Objective", "Supervised"]
