"""The model of the errors, given the true medians as predictions."""

import numpy as np
import pytest
from scipy import stats

from wbm.fitting.mixture import fit_errors
from wbm.fitting.suspects import judge_whole

COUNT = 2500


def draw(name, seed):
    """Inputs, medians and faultless targets."""
    rng = np.random.default_rng(seed)
    x, normal = rng.uniform(-1, 1, (COUNT, 2)), rng.normal(size=COUNT)
    mean, chance = 2 * x[:, 0], 1 / (1 + np.exp(1 - 4 * x[:, 1]))
    amounts = np.exp(mean / 2 + 0.3 * normal)
    medians, targets = {
        "plain": (mean, mean + 0.1 * normal),
        "uneven": (mean, mean + 0.1 * np.exp(2 * x[:, 1]) * normal),
        "log-normal": (np.exp(mean), np.exp(mean + 0.8 * normal)),
        "long tail": (mean + 0.2 * np.log(2), mean + rng.exponential(0.2, COUNT)),
        "mostly zero": (0 * mean, (rng.random(COUNT) < 0.2) * amounts),
        "zero by region": (
            (chance > 0.5) * np.exp(mean / 2),
            (rng.random(COUNT) < chance) * amounts,
        ),
        "counts": (stats.poisson.median(np.exp(mean)), rng.poisson(np.exp(mean)) * 1.0),
        "no signal": (0 * mean, normal),
    }[name]
    return x, medians, targets


def corrupted(targets, how):
    rng, targets = np.random.default_rng(9), targets.copy()
    rows = rng.permutation(COUNT)[: COUNT * 3 // 10]
    targets[rows] = {
        "none": targets[rows],
        "cauchy": targets[rows] + 0.5 * targets.std() * rng.standard_cauchy(len(rows)),
        "swapped": np.roll(targets[rows], 1),
        "shifted": targets[rows] + targets.std() * (1 + np.abs(rng.normal(size=len(rows)))),
    }[how]
    return targets


@pytest.mark.parametrize(
    "name",
    ["uneven", "log-normal", "long tail", "mostly zero", "zero by region", "counts", "no signal"],
)
def test_hard_targets_are_not_accused(name):
    x, medians, targets = draw(name, 0)
    assert np.mean(fit_errors(medians, targets, x)[1].probability >= 0.5) < 0.005


@pytest.mark.parametrize(
    ("name", "how"),
    [
        *(("plain", how) for how in ("none", "cauchy", "swapped", "shifted")),
        *((name, "none") for name in ("uneven", "log-normal", "mostly zero")),
    ],
)
def test_intervals_hold_their_share_of_new_clean_targets(name, how):
    x, medians, targets = draw(name, 0)
    spread = fit_errors(medians, corrupted(targets, how), x)[0]
    x, medians, targets = draw(name, 1)
    low, high = spread.interval(medians, x, 0.9)
    inside = (low <= targets) & (targets <= high)
    assert 0.87 <= inside.mean() <= 0.93
    assert inside[x[:, 1] > 0.6].mean() > 0.8  # where the uneven noise is largest


def test_the_probability_is_that_of_bayes_rule():
    x, medians, targets = draw("plain", 0)
    targets = corrupted(targets, "swapped")
    good, junk = 0.7 * stats.norm.pdf(targets - medians, scale=0.1), 0.3 / 4
    found = fit_errors(medians, targets, x)[1].probability
    far = np.abs(targets - medians) > 0.2
    assert np.abs(found - junk / (good + junk))[far].mean() < 0.05


def test_a_tenth_of_a_skewed_target_is_found_although_it_is_near():
    x, medians, _ = draw("log-normal", 0)
    targets = medians * np.exp(0.15 * np.random.default_rng(1).normal(size=COUNT))
    targets[:30] /= 10
    assert np.flatnonzero(fit_errors(medians, targets, x)[1].probability > 0.5).tolist() == [
        *range(30)
    ]


def test_a_field_is_judged_by_its_mean_error():
    errors = np.random.default_rng(0).normal(size=(200, 1, 8, 8))
    errors[:9] *= 6
    verdict = judge_whole(np.zeros_like(errors), errors, np.ones(1), np.arange(200) >= 150)
    assert np.flatnonzero(verdict.probability > 0.5).tolist() == [*range(9)]
