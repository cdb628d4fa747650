"""The default loss must not do worse than L1 on junk, listed or not."""

import numpy as np
import pytest

from benchmarks import safety
from wbm import RobustRegressor

JUNK = {
    "decimal slips": (0.3, lambda y, rng: 10 * y),
    "zeros": (0.2, lambda y, rng: 0 * y),
    "shift": (0.3, lambda y, rng: y + y.std() * (1 + abs(rng.normal(size=y.shape)))),
}


@pytest.mark.parametrize("outputs", [1, 4])
@pytest.mark.parametrize("junk", JUNK)
def test_junk_costs_no_more_than_under_l1(junk, outputs):
    rng = np.random.default_rng(outputs)
    x = rng.normal(size=(1500, 4))
    truth = 1 + np.tanh(x @ rng.normal(size=(4, outputs)))
    y = truth[:1000] + 0.03 * rng.normal(size=(1000, outputs))
    share, corrupt = JUNK[junk]
    y = np.where(rng.random((1000, 1)) < share, corrupt(y, rng), y)

    def error(**options):
        model = RobustRegressor(epochs=25, width=32, **options).fit(x[:1000], y)
        return np.abs(model.predict(x[1000:]) - truth[1000:]).mean()

    assert error() <= error(loss="l1")


@pytest.mark.parametrize("seed", [*range(5), 20, 179])  # the last two: a small offset
def test_a_random_problem_is_safe(seed):
    assert safety.ratio(seed, training=0) <= safety.LIMIT
