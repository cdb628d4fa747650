"""How a table's ensemble is trained."""

import math

from torch import nn

from wbm.losses import WBMLoss
from wbm.training import Recipe

BATCH = 640  # rows, which the members share out
GROUPED_BATCH = 128  # a target is re-paired within a batch, so few groups should share one
SMALLEST_BATCH = 80
STEPS, FEWEST_STEPS, MOST_STEPS = (
    800,
    400,
    4500,
)  # the first is for `ROWS`; the last bounds the time
ROWS = 4000


def always_matches(objective: nn.Module) -> bool:
    """Matching is cubic in the batch, so such a loss gets the small batches of ``grouped`` rows."""
    return any(isinstance(part, WBMLoss) for part in objective.modules())


def table_recipe(rows: int, grouped: bool, epochs: int | None = None) -> Recipe:
    """More rows get more steps. Few ``epochs`` get smaller batches, to keep the steps up."""
    steps = STEPS * (rows / ROWS) ** (0.25 if rows < ROWS else 0.4)
    steps = min(max(steps, FEWEST_STEPS), MOST_STEPS) * (1.5 if grouped else 1)
    batches = max(2, math.ceil(rows / (GROUPED_BATCH if grouped else BATCH)))
    if epochs:
        batches = max(batches, min(int(steps / epochs), rows // SMALLEST_BATCH))
    return Recipe(
        epochs or max(1, round(steps / batches)),
        max(2, math.ceil(rows / batches)),
        learning_rate=0.02,
        weight_decay=0.05,
        betas=(0.9, 0.99),
        schedule="cosine",
        average=0.95,
        optimizer="soap",
    )
