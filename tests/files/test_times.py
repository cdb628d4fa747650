"""Times as they come: each reading lands on its step, and the forecast keeps the calendar."""

import numpy as np
import pandas as pd
import pytest
from pandas import date_range

from wbm.errors import InputError
from wbm.files.options import Notation
from wbm.files.sheet import Sheet
from wbm.files.times import read_axis, read_times, time_columns


def axis(time, known=None, names=("time",), **others):
    sheet = Sheet.of(pd.DataFrame({"time": time, **others}))
    return read_axis(sheet, read_times(sheet, time_columns(sheet, names), known), known)


def without(count, gaps):
    return np.delete(np.arange(count), gaps)


@pytest.mark.parametrize("zone", [None, "America/New_York"])
@pytest.mark.parametrize(
    "step",
    [
        *(
            "100ms",
            "7min",
            "h",
            "D",
            "3D",
            "B",
            "W-WED",
            "28D",
            "MS",
            "ME",
            "SMS",
            "SME",
            "BME",
            "QS",
            "QE",
            "YS",
        ),
        pd.DateOffset(months=1),
        pd.offsets.CustomBusinessDay(weekmask="Sun Mon Tue Wed Thu"),
    ],
    ids=str,
)
def test_gaps_keep_their_place_and_the_forecast_its_calendar(step, zone):
    whole = date_range("2023-09-14 08:00", periods=60, freq=step, tz=zone)
    kept = without(56, [1, 20, 21, 22, 54])
    found = axis(whole[kept])
    assert np.flatnonzero(found.rows >= 0).tolist() == kept.tolist()
    assert found.times.tolist() == whole[:56].tolist() and "No row for 5 steps" in found.notes[0]
    assert found.following(4) == whole[55:].astype(str)[1:].tolist()
    # A model of the whole file reads the one with gaps, and the other way round.
    assert axis(whole[kept], axis(whole).step).following(4) == found.following(4)
    assert axis(whole[:56], found.step).following(4) == found.following(4)


@pytest.mark.parametrize("zone", ["Europe/Berlin", "America/Chicago", "Australia/Sydney"])
def test_a_clock_without_a_zone_skips_and_repeats_an_hour(zone):
    hours = date_range("2024-01-01", "2024-12-31 23:00", freq="h", tz=zone).tz_localize(None)
    found = axis(hours)
    assert (found.rows < 0).sum() == 1 and len(found.rows) == 366 * 24
    assert (hours[found.rows] == found.times)[found.rows >= 0].all()
    assert any("Daylight saving" in note for note in found.notes)
    assert found.following(1) == ["2025-01-01 00:00:00"]


@pytest.mark.parametrize("zone", ["Europe/London", "America/Denver", "Asia/Kolkata"])
@pytest.mark.parametrize("step", ["h", "D", "6h"])
def test_offsets_in_text_are_continued_across_the_next_clock_change(zone, step):
    whole = date_range("2024-03-01", "2024-11-10", freq=step, tz=zone)
    if step == "6h":  # at 0, 6, 12 and 18 on the local clock
        whole = date_range("2024-03-01", "2024-11-10", freq=step).tz_localize(zone)
    past, text = (whole < pd.Timestamp("2024-10-20", tz=zone)).sum(), whole.astype(str).tolist()
    found = axis(text[:past])
    assert not found.notes and found.following(len(text) - past) == text[past:]


@pytest.mark.parametrize(("step", "seconds"), [("10min", 1), ("10min", 40), ("D", 1800)])
def test_jitter_is_evened_out(step, seconds):
    whole = date_range("2024-01-01", periods=201, freq=step)
    shifts = pd.to_timedelta(np.random.default_rng(0).integers(-seconds, seconds + 1, 201), "s")
    kept = without(200, [50])
    found = axis((whole + shifts)[kept])
    assert found.times.tolist() == whole[:200].tolist() and "stray" in found.notes[-1]
    assert np.flatnonzero(found.rows >= 0).tolist() == kept.tolist()


@pytest.mark.parametrize(
    "spelling",
    ["%Y%m", "%Y-%m", "%Y/%m", "%m/%Y", "%b-%y", "%b %Y", "%B %Y", "%YM%m", "%Y %b", None],
)
def test_every_spelling_of_a_month(spelling):
    months = pd.period_range("1998-01", "2003-12", freq="M")
    cells = months.strftime(spelling) if spelling else months
    assert axis(cells).following(2) == ["2004-01-01", "2004-02-01"]


@pytest.mark.parametrize(
    ("cells", "following"),
    [
        (["2023Q3", "2023Q4", "2024Q1"], "2024-04-01"),
        (["Q3 2023", "Q4 2023", "Q1 2024"], "2024-04-01"),
        (["2020-W52", "2020-W53", "2021-W01"], "2021-01-11"),
        (["Nov-05", "Dec-05", "Jan-06"], "2006-02-01"),
        ([45292, 45293, 45294], "2024-01-04"),
        ([45292.25, 45292.291666667, 45292.333333333], "2024-01-01 09:00:00"),
        (["2024-01-01 22:00", "2024-01-01 23:00", "2024-01-01 24:00"], "2024-01-02 01:00:00"),
        ([f"Mon Jan  1 0{hour}:00:00 2024" for hour in range(3)], "2024-01-01 03:00:00"),
        ([f"20240101 0{hour}:00" for hour in range(3)], "2024-01-01 03:00:00"),
        (["13.1.24", "14.1.24", "15.1.24"], "2024-01-16"),
        ([2021, 2022, 2024, 2025], 2026),
        (["0,1", "0,2", "0,3"], 0.4),
        ([1700000000, 1700000060, 1700000120], 1700000180),
    ],
)
def test_other_spellings(cells, following):
    assert axis(cells).following(1) == [following]


def test_periods_in_parquet(tmp_path):
    months = pd.period_range("2024-01", periods=5, freq="M", name="time")
    for index, frame in enumerate([pd.DataFrame({"time": months}), pd.DataFrame({"y": 1}, months)]):
        frame.to_parquet(path := tmp_path / f"{index}.parquet")
        sheet = Sheet(path, ["time"], Notation())
        assert read_axis(sheet, read_times(sheet, ("time",))).following(1) == ["2024-06-01"]
        # A model of version 1 counted them.
        assert read_axis(sheet, read_times(sheet, ("time",), 1.0), 1.0).following(1) == [653]


def test_a_step_that_version_1_found_in_utc_gives_the_same_instants():
    months = date_range("2024-01", periods=9, freq="MS", tz="Asia/Tokyo").astype(str)
    assert axis(months[:7], "ME").following(2) == months[7:].tolist()


def test_a_time_in_several_columns():
    whole = date_range("2024-01-30 01:00", periods=72, freq="h")
    days, before = whole.normalize(), whole - pd.Timedelta(hours=1)
    parts = {"m": whole.month, "d": whole.day, "at": whole.hour}
    for found in (
        axis(days, hr=whole.hour),
        axis(before.normalize(), Hour=before.hour + 1.0),
        axis(days.strftime("%d/%m/%Y"), at=whole.strftime("%I:%M %p")),
        axis(days, at=whole.strftime("%H.%M.%S")),
        axis(days, names=("at", "time"), at=whole.time),
        axis(days, names=("time", "at", "min"), at=whole.hour, min=0),
        axis(whole.year, names=("time", *parts), **parts),
    ):
        assert found.times.tolist() == whole.tolist()
    months = axis([2023, 2023, 2024], names=("time", "m"), m=["Nov", "Dec", "Jan"])
    assert months.following(1) == ["2024-02-01"]


HOURS = date_range("2024-06-01", periods=30, freq="h")


@pytest.mark.parametrize(
    ("cells", "known", "cause"),
    [
        (HOURS.insert(3, HOURS[2]), None, "lines 2 and 3: duplicate time .* --time"),
        (HOURS.insert(3, HOURS[2] + pd.Timedelta("25min")), None, "2 and 3: .* an uneven step"),
        (HOURS.insert(30, pd.Timestamp("2204-06-01")), None, "29 and 30: .* the longest gap"),
        (HOURS[::2], "h", "step of 2h, and the model was fitted on h"),
        (HOURS, "50min", "step of h, and the model was fitted on 50min"),
        (HOURS, "D", "step of h, and the model was fitted on 1 d"),
        (date_range("2024-01-01", periods=30), "B", "fitted on one working day"),
        (date_range("2024-01-01", periods=30), "MS", "fitted on MS"),
        (date_range("2024", periods=9, freq="MS"), "ME", "step of MS"),
        (date_range("2024", periods=9, freq="ME"), "MS", "step of ME"),
        (HOURS, 1.0, "times that are numbers"),
        (HOURS.strftime("%H:%M"), None, "has no date"),
        (["Jan-05", "Jan-06", "Jan-07"], None, "'Jan-05' .* not a date, such as"),
        ([202351, 202352, 202401], None, "a year and a week"),
        (["2024-01-01 00:00Z", "2024-01-01 01:00", "2024-01-01 02:00Z"], None, "row 1: .* a zone"),
        (["2024-01-01", "NA", "2024-01-03"], None, "row 1: the time is missing"),
    ],
)
def test_what_cannot_be_placed_is_named(cells, known, cause):
    with pytest.raises(InputError, match=cause):
        axis(cells, known)


def test_hours_that_never_have_a_row_are_closed_and_chance_gaps_are_not():
    whole = date_range("2024-01-01 06:00", periods=24 * 42, freq="h")
    closed = (whole.hour < 5) | (whole.day_of_week == 6)
    found = axis(whole[:-168][~closed[:-168]])
    start = len(found.rows)
    assert found.closed(168, start).tolist() == closed[start : start + 168].tolist()
    found = axis(whole[:504][np.random.default_rng(0).random(504) > 0.35], "h")
    assert not found.closed(168, len(found.rows)).any()


def test_each_series_of_a_long_table_has_its_own_axis():
    sheet = Sheet.of(pd.DataFrame({"time": HOURS.repeat(2), "y": np.arange(60.0)}).drop(index=3))
    times, y = read_times(sheet, ("time",)), sheet.numbers("y")
    even, odd = (read_axis(sheet, times, rows=np.flatnonzero(y % 2 == site)) for site in (0, 1))
    np.testing.assert_array_equal([even.take(y)[:3], odd.take(y)[:3]], [[0, 2, 4], [1, np.nan, 5]])
