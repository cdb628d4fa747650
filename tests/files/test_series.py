import numpy as np
import pandas as pd
import pytest

from wbm.errors import InputError
from wbm.files.options import Notation, Roles
from wbm.files.series import read_series
from wbm.files.splitting import split


def read(path, dates=None):
    roles = Roles(targets=("CO",), time=("time",), horizon=2, look_back=4)
    return read_series(path, roles, Notation(dates=dates))


@pytest.mark.parametrize(
    "spelling", [None, "%d/%m/%Y %H.%M.%S", "%m/%d/%y %I:%M %p", "%d %b %Y %H:%M", "%Y%m%d%H"]
)
def test_every_spelling_and_order_of_the_times_gives_the_same_series(frame, save, spelling):
    series = read(save(frame[::-1], date_format=spelling))
    np.testing.assert_array_equal(series.values, frame[["CO", "wind"]])
    assert series.axis.following(2) == ["2025-03-26 00:00:00", "2025-03-26 06:00:00"]


def test_a_window_is_the_past_and_what_follows_it(frame, save):
    samples = read(save(frame)).samples()
    assert len(samples) == 55
    np.testing.assert_array_equal(samples.inputs[7], frame[["CO", "wind"]][7:11])
    np.testing.assert_array_equal(samples.targets[7], frame[["CO"]][11:13])


@pytest.mark.parametrize("fold", range(3))
def test_no_time_step_is_a_target_on_two_sides_of_a_split(frame, save, fold):
    samples = read(save(frame)).samples()
    train, validation, held = (samples.places[rows] for rows in split(samples, 0, fold, 3))
    assert train.max() + 2 <= validation.min() and validation.max() + 2 <= held.min()


def test_a_gap_is_a_missing_reading(frame, save):
    series = read(save(frame.drop(index=20)))
    np.testing.assert_array_equal(series.values[:, 0], frame.CO.mask(frame.index == 20))
    assert series.lines[19:22].tolist() == [21, 0, 22] and "lines 21 and 22" in series.notes[-2]


def test_ambiguous_dates_need_a_word(frame, save):
    frame["time"] = pd.date_range("2025-03-01", periods=60, freq="h")
    path = save(frame, date_format="%d/%m/%Y %H:%M")
    with pytest.raises(InputError, match="'01/03/2025 00:00' is ambiguous"):
        read(path)
    assert read(path, "day-first").axis.following(1) == ["2025-03-03 12:00:00"]


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        (lambda f: pd.concat([f, f[5:6]]), "lines 7 and 62: duplicate time"),
        (lambda f: f.assign(time=f.time.astype(str).mask(f.index == 3, "noon")), "line 5: 'noon'"),
        (lambda f: f[:32], "Too few rows"),
    ],
)
def test_a_broken_time_axis_is_named(frame, save, change, cause):
    with pytest.raises(InputError, match=cause):
        read(save(change(frame))).samples()


def test_the_real_series_is_read_as_it_is(external):
    roles = Roles(targets=("CO(GT)",), time=("Date",), horizon=24)
    path = external("data/tables/AirQualityUCI.csv")
    series = read_series(path, roles, Notation(missing=("-200",)))
    assert len(series.values) == 9357 and series.axis.following(1) == ["2005-04-04 15:00:00"]
