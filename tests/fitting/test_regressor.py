import numpy as np
import pandas as pd
import pytest
import torch
from sklearn.utils.estimator_checks import parametrize_with_checks

from wbm import RobustRegressor, load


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


def test_learns_a_rare_regime_before_it_gives_up_on_junk():
    rng = np.random.default_rng(100)
    x = rng.uniform(-1, 1, (6000, 5))
    rare = (x[:, 3:] > 0.55).all(1)
    y = np.sin(2 * x[:, 0]) + x[:, 1] * x[:, 2] + 3 * rare
    noisy = y + rng.normal(0, 0.05, 6000) + (rng.random(6000) < 0.3) * rng.uniform(1, 3, 6000)
    errors = RobustRegressor().fit(x[:4000], noisy[:4000]).predict(x) - y
    assert np.median(np.abs(errors[4000:][rare[4000:]])) < 1


def test_a_noisy_target_does_not_spoil_a_precise_one():
    rng = np.random.default_rng(0)
    x = rng.uniform(size=(600, 6))
    y = np.column_stack([x[:, 0] * x[:, 1], rng.normal(size=600)])

    def errors(targets):
        regressor = RobustRegressor(epochs=120).fit(x[:300], targets[:300])
        return np.abs(regressor.predict(x[300:]) - targets[300:]).mean(0)

    assert errors(y)[0] < 1.5 * errors(y[:, 0])


def test_takes_a_frame_of_text_dates_and_gaps():
    rng = np.random.default_rng(0)
    frame = pd.DataFrame(
        {
            "site": rng.choice(["north", "south", None], 500),
            "grade": pd.Categorical(rng.integers(0, 3, 500)),
            "when": pd.Timestamp("2024-01-01", tz="Asia/Tokyo")
            + pd.to_timedelta(rng.integers(0, 2000, 500), "h"),
            "y": pd.array(rng.choice([1, 2, None], 500), "Int64"),
        },
        index=rng.permutation(500),
    )
    targets = (frame.site == "north") + (frame.grade == 1) * 1.0 + frame.y.isna()
    targets += np.cos(frame.when.dt.hour * np.pi / 12)
    model = RobustRegressor(epochs=20).fit(frame[:400], targets[:400])
    assert np.abs(model.predict(frame[400:]) - targets[400:]).mean() < 0.1
    assert model.model_.layout.levels["grade"] == ("0", "1", "2")  # by its dtype
    with pytest.raises(ValueError, match="feature names"):
        model.predict(frame.drop(columns="site"))


@pytest.mark.parametrize("loss", ["robust_wbm", "mse"])
def test_weights_decide_between_two_groups_of_targets(loss):
    inputs, upper = np.random.default_rng(0).normal(size=(400, 1)), np.arange(400) % 2
    weights = np.where(upper, 9.0, 0.5)
    weights[:10] = 0
    model = RobustRegressor(loss, epochs=12, width=16).fit(inputs, upper, sample_weight=weights)
    assert model.predict(inputs).mean() > 0.85
    assert np.flatnonzero(np.isnan(model.probabilities_)).tolist() == list(range(10))


def test_a_loss_without_weights_refuses_them():
    inputs, model = np.arange(40.0)[:, None], RobustRegressor(torch.nn.functional.l1_loss, epochs=1)
    model.fit(inputs, inputs[:, 0])
    with pytest.raises(ValueError, match="cannot use sample weights"):
        model.fit(inputs, inputs[:, 0], sample_weight=1 + inputs[:, 0])


def test_names_a_missing_group_and_saves_under_a_plain_name(tmp_path):
    inputs, model = np.arange(40.0)[:, None], RobustRegressor(epochs=1)
    with pytest.raises(ValueError, match="group of row 3 is missing"):
        model.fit(inputs, inputs[:, 0], groups=["a", "a", "b", None] * 10)
    model.fit(inputs, inputs[:, 0], groups=["a", "b"] * 20).model_.save(str(tmp_path))
    np.testing.assert_array_equal(load(tmp_path).predict(inputs)[:, 0], model.predict(inputs))
