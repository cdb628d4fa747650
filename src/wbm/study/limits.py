"""The settings at which a tuned baseline turns into a simpler loss."""

from typing import NamedTuple

import pandas as pd

from wbm.analysis.runs import column, pick
from wbm.analysis.style import title


class Limit(NamedTuple):
    option: str
    value: float
    loss: str  # what the method is there


LIMITS = {
    "wdrl": Limit("delta", 1e-8, "in effect L1"),  # an entry moves by 0.01% of the range
    "cvar": Limit("alpha", 1, "MSE"),
    "chi_square": Limit("rho", 0, "MSE"),
    "chi_square_doro": Limit("epsilon", 0, "χ²-DRO"),
}


def at_limits(runs: pd.DataFrame) -> list[str]:
    """A sentence on each baseline that ran at its limit, so that it passes for no other method."""
    return [
        f"At its tuned value, {title(method)} is {limit.loss}."
        for method, limit in LIMITS.items()
        if set(column(pick(runs, method=method), f"loss.{limit.option}")) == {limit.value}
    ]
