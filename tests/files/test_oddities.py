import numpy as np
import pytest

from wbm.files.oddities import is_running_number, undeclared_markers

RNG = np.random.default_rng(0)
AMOUNTS, SIGNED = RNG.gamma(3, 4, 500).round(1), RNG.normal(5, 10, 500).round(1)


def with_value(values, value, count):
    return np.concatenate([values, np.full(count, float(value))])


@pytest.mark.parametrize(
    ("values", "marker", "count"),
    [
        (AMOUNTS, -9999, 700),
        (SIGNED, -9999, 1),
        (SIGNED, -999.9, 20),
        (SIGNED, float(np.float32(-999.9)), 20),
        (1000 * AMOUNTS, -99, 20),
        (AMOUNTS, 99999, 20),
        (AMOUNTS, -200, 20),
        (SIGNED, 1e30, 20),
    ],
)
def test_a_marker_is_found(values, marker, count):
    assert undeclared_markers({"a": with_value(values, marker, count)}) == {"a": (marker,)}


@pytest.mark.parametrize(
    ("values", "value"),
    [
        (AMOUNTS + 1000, 0),  # no sale
        (AMOUNTS, 500),  # a cap
        (20 * AMOUNTS, 999),  # a price
        (100 * SIGNED, -999),
        (100 * SIGNED, -5000),
        (AMOUNTS, -1),
        (RNG.integers(0, 2, 500), 99),  # one of three codes
    ],
)
def test_a_common_value_is_no_marker(values, value):
    assert undeclared_markers({"a": with_value(values, value, 50)}) == {}


def test_a_marker_of_one_column_needs_less_distance_in_another():
    wide = with_value(30 * AMOUNTS, -200, 9)
    assert undeclared_markers({"wide": wide}) == {}
    found = undeclared_markers({"wide": wide, "narrow": with_value(AMOUNTS, -200, 9)})
    assert found == {"wide": (-200,), "narrow": (-200,)}


@pytest.mark.parametrize(
    ("name", "values", "running"),
    [
        ("sample", np.arange(1001, 1041), True),
        ("Unnamed: 0", RNG.permutation(5000)[:800], True),
        ("year", np.arange(1950, 2020), False),
        ("income", RNG.choice(10**6, 800, replace=False), False),
        ("count", RNG.integers(0, 900, 800), False),
        ("depth", np.arange(100) / 2, False),
    ],
)
def test_running_numbers(name, values, running):
    assert is_running_number(name, values.astype(float)) == running
