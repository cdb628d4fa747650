import numpy as np
from sklearn.utils.estimator_checks import parametrize_with_checks

from wbm import RobustRegressor


@parametrize_with_checks([RobustRegressor(epochs=12, width=32)])
def test_follows_scikit_learns_rules(estimator, check):
    check(estimator)


def test_predicts_in_the_targets_units_despite_spikes():
    inputs = np.random.default_rng(0).normal(size=(600, 3))
    clean = 5000 + 100 * inputs @ [1, -2, 0.5]
    targets = clean + 1e6 * (np.arange(600) % 10 == 0)
    model = RobustRegressor(epochs=30).fit(inputs, targets)
    assert np.abs(model.predict(inputs) - clean).mean() < 10
    assert sorted(model.suspects_.rows[:60]) == list(range(0, 600, 10))


def test_learns_a_target_that_is_mostly_zero():
    inputs = np.random.default_rng(0).normal(size=(1000, 3))
    targets = (inputs[:, 0] - 0.8).clip(min=0)
    error = RobustRegressor(epochs=30).fit(inputs, targets).predict(inputs) - targets
    assert np.abs(error).mean() < 0.2 * targets.mean()
