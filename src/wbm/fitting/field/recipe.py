"""How the network of fields is trained."""

import math
from collections.abc import Sequence

from wbm.training import Recipe

STEPS, SAMPLES, POINTS = 1200, 850, 256  # so many steps, for so many samples of so many points
FEWEST_STEPS, MOST_STEPS, MOST_EPOCHS = 400, 8000, 150
BATCH, LARGE_BATCH, LARGE = 16, 8, 512  # the second is for grids of more points than the third


def field_recipe(shape: Sequence[int], epochs: int | None = None) -> Recipe:
    """For stacked training fields of this shape. More samples get more steps."""
    samples, points = shape[0], math.prod(shape[2:])
    batch_size = BATCH if points <= LARGE else LARGE_BATCH
    steps = STEPS * (samples / SAMPLES) ** 0.4 * min(1, max(0.7, (POINTS / points) ** 0.2))
    steps = min(max(steps, FEWEST_STEPS), MOST_STEPS)
    usual = min(max(round(steps / math.ceil(samples / batch_size)), 2), MOST_EPOCHS)
    return Recipe(
        epochs or usual,
        batch_size,
        learning_rate=0.008,
        weight_decay=0.1,
        betas=(0.9, 0.99),
        schedule="restart",
        average=0.9,
        optimizer="muon",
    )
