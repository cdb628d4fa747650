"""Running every check over its seeds."""

import json
from collections.abc import Callable
from pathlib import Path

import numpy as np

from wbm.seeding import derive_seed
from wbm.storage import write_text
from wbm.study.propositions import consistency, sensitivity, worst_case
from wbm.study.propositions.common import Measurements

SEEDS = 13
CHECKS: list[Callable[[np.random.Generator], Measurements]] = [
    consistency.recovery,
    consistency.gaussian_limit,
    consistency.slopes,
    sensitivity.first_order,
    sensitivity.wdrl_bound,
    sensitivity.stationary_bias,
    sensitivity.displacement,
    sensitivity.polynomial,
    worst_case.approximation,
]


def measure(path: Path, seeds: int = SEEDS) -> None:
    """Write ``{"check.quantity": [its value at each seed]}``, one quantity to a line."""
    lines = []
    for check in CHECKS:
        name = check.__name__
        runs = [check(np.random.default_rng(derive_seed(seed, name))) for seed in range(seeds)]
        for quantity in runs[0]:
            values = np.vectorize(lambda v: float(f"{v:.5g}"))([run[quantity] for run in runs])
            lines.append(f'"{name}.{quantity}": {json.dumps(values.tolist())}')
    write_text(path, "{\n" + ",\n".join(lines) + "\n}\n")
