"""The training loop, its checkpoints and its metrics."""

from wbm.training.loop import Diverged, Recipe, Trainer
from wbm.training.metrics import predict, score, trivial_prediction

__all__ = ["Diverged", "Recipe", "Trainer", "predict", "score", "trivial_prediction"]
