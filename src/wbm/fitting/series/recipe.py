"""How the forecaster's networks are trained."""

import math

from wbm.training import Recipe

BATCH = 128  # windows, which the members share out
FEWEST_STEPS, MOST_STEPS, EPOCHS = 16, 600, 8


def series_recipe(windows: int, epochs: int | None = None) -> Recipe:
    batches = math.ceil(windows / BATCH)
    steps = min(max(EPOCHS * batches, FEWEST_STEPS), MOST_STEPS)
    return Recipe(
        epochs or max(1, round(steps / batches)),
        max(2, math.ceil(windows / batches)),
        learning_rate=0.01,
        weight_decay=0.1,
        betas=(0.9, 0.99),
        schedule="cosine",
    )
