import math

import numpy as np
import pytest
from scipy import stats

from wbm.analysis.statistics import median_interval, paired_ratio
from wbm.analysis.verdict import HIGHER, LOWER, NO_HIGHER, SAME, Verdict, judge
from wbm.errors import InputError

INF = math.inf


@pytest.mark.parametrize("count", [5, 8, 13, 20])
def test_interval_is_the_one_of_scipys_quantile_test(count):
    values = np.random.default_rng(count).lognormal(size=count)
    ours = median_interval(values)
    assert (ours.low, ours.high) == tuple(stats.quantile_test(values).confidence_interval(0.9))


@pytest.mark.parametrize(("count", "stated"), [(3, 0.75), (5, 0.9375), (13, 0.9077)])
def test_stated_confidence_holds_under_skewed_heavy_tails(count, stated):
    draws = np.random.default_rng(0).pareto(0.5, size=(3000, count))  # no mean; the median is 3
    estimates = [median_interval(row) for row in draws]
    assert estimates[0].confidence == pytest.approx(stated, abs=1e-4)
    assert np.mean([e.low <= 3 <= e.high for e in estimates]) == pytest.approx(stated, abs=0.02)


@pytest.mark.parametrize(
    ("ratios", "region", "verdict"),
    [
        ([0.5, 0.9, 0.7, 0.6, 0.8], LOWER, "reproduced"),
        ([0.5, 0.9, 0.7, 0.6], LOWER, "inconclusive"),
        ([2, 2, 2, 2], LOWER, "inconclusive"),
        ([0.5, 0.6, 0.6, 0.6, 1.2], LOWER, "inconclusive"),
        ([1, 1, 1, 1, 0.999], LOWER, "not_reproduced"),
        ([2, 3, 4, 5, INF], HIGHER, "reproduced"),
        ([0.95, 1, 1, 1, 1.08], SAME, "reproduced"),
        ([0.5, 1, 1, 1, 2], SAME, "inconclusive"),  # no sign of a difference is not equivalence
        ([0.5, 0.6, 0.6, 0.6, 0.7], SAME, "not_reproduced"),
        ([0.5, 0.6, 0.6, 0.6, 1.1], NO_HIGHER, "reproduced"),
        ([0.5] * 10 + [1e9] * 3, LOWER, "reproduced"),
        ([0.5] * 9 + [1.01] * 4, LOWER, "inconclusive"),
    ],
)
def test_rule(ratios, region, verdict):
    assert judge(median_interval(ratios), region) == verdict


def test_pairing_finds_a_gain_that_is_smaller_than_the_spread_of_seeds():
    reference = np.array([1.0, 5, 30, 200, 900])
    assert judge(paired_ratio(0.9 * reference, reference), LOWER) == Verdict.REPRODUCED


def test_a_diverged_run_is_a_loss():
    assert judge(paired_ratio([1, 1, 1, 1, INF], [2] * 5), LOWER) == Verdict.INCONCLUSIVE
    assert judge(paired_ratio([INF] * 5, [2] * 5), LOWER) == Verdict.NOT_REPRODUCED
    assert judge(paired_ratio([9] * 5, [INF] * 5), LOWER) == Verdict.REPRODUCED


@pytest.mark.parametrize("region", [LOWER, HIGHER, SAME, NO_HIGHER])
def test_two_diverged_runs_support_nothing(region):
    assert judge(paired_ratio([INF] * 5, [INF] * 5), region) == Verdict.INCONCLUSIVE


def test_conditions_add_no_seeds():
    effect = paired_ratio([[1, 1, 1], [4, 9, 16]], np.ones((2, 3)))
    assert (effect.low, effect.median, effect.high, effect.count) == (2, 3, 4, 3)


def test_unpaired_scores_are_refused():
    with pytest.raises(InputError, match="same conditions and seeds"):
        paired_ratio([1, 2, 3], [1])
