import numpy as np
import pandas as pd
import pytest

from wbm.errors import InputError
from wbm.files.options import Notation, Roles
from wbm.files.series.reading import read_panel
from wbm.files.series.seasons import find_seasons
from wbm.files.series.spikes import EDGES, STATES, Spikes, _Chain, _priors
from wbm.files.series.windows import backtest_folds, before, samples_of


def read(path, dates=None, **roles):
    roles = Roles(targets=("CO",), time=("time",), horizon=2, look_back=4, **roles)
    return read_panel(path, roles, Notation(dates=dates))


@pytest.mark.parametrize(
    "spelling", [None, "%d/%m/%Y %H.%M.%S", "%m/%d/%y %I:%M %p", "%d %b %Y %H:%M", "%Y%m%d%H"]
)
def test_every_spelling_and_order_of_the_times_gives_the_same_series(frame, save, spelling):
    (series,) = read(save(frame[::-1], date_format=spelling)).series
    np.testing.assert_array_equal(series.values, frame[["CO", "wind"]])
    assert series.axis.following(2) == ["2025-03-26 00:00:00", "2025-03-26 06:00:00"]


def test_a_window_is_the_past_and_nothing_of_what_follows_it(frame, save):
    samples = samples_of(read(save(frame)))
    window = samples.inputs[7]
    np.testing.assert_array_equal(window[:4, :2], frame[["CO", "wind"]][7:11])
    assert np.isnan(window[4:, :2]).all()
    np.testing.assert_array_equal(samples.targets[7], frame[["CO"]][11:13])


@pytest.mark.parametrize("fold", range(3))
def test_a_backtest_trains_on_all_that_came_before_and_no_more(frame, save, fold):
    frame["CO"] = np.arange(60.0)
    samples = samples_of(
        read(save(pd.concat([frame.assign(site="a"), frame[9:50].assign(site="b")])), series="site")
    )
    held = backtest_folds(samples, 3)[fold]
    known = before(samples, samples.places[held[0]])
    assert np.nanmax(known.targets) + 1 == np.nanmin(samples.targets[held])


def test_a_gap_is_a_missing_reading(frame, save):
    panel = read(save(frame.drop(index=20)))
    (series,) = panel.series
    np.testing.assert_array_equal(series.values[:, 0], frame.CO.mask(frame.index == 20))
    assert series.lines[19:22].tolist() == [21, 0, 22] and "lines 21 and 22" in panel.notes[-1]


def test_ambiguous_dates_need_a_word(frame, save):
    frame["time"] = pd.date_range("2025-03-01", periods=60, freq="h")
    path = save(frame, date_format="%d/%m/%Y %H:%M")
    with pytest.raises(InputError, match="'01/03/2025 00:00' is ambiguous"):
        read(path)
    assert read(path, "day-first").series[0].axis.times[-1] == frame.time[59]


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        (lambda f: pd.concat([f, f[5:6]]), "lines 7 and 62: duplicate time.* --series"),
        (lambda f: f.assign(time=f.time.astype(str).mask(f.index == 3, "noon")), "line 5: 'noon'"),
        (lambda f: f[:29], "too few rows"),
    ],
)
def test_a_broken_time_axis_is_named(frame, save, change, cause):
    with pytest.raises(InputError, match=cause):
        read(save(change(frame)))


def test_the_real_series_is_read_as_it_is(external):
    roles = Roles(targets=("CO(GT)",), time=("Date",), horizon=24)
    panel = read_panel(external("data/tables/AirQualityUCI.csv"), roles, Notation())
    (series,) = panel.series
    assert len(series.values) == 9357 and np.nanmin(series.values[:, 0]) > 0  # -200 is a marker
    assert series.axis.following(1) == ["2005-04-04 15:00:00"]


@pytest.mark.parametrize(
    ("step", "period", "seasons"),
    [
        ("h", 24, (24, 168)),
        ("B", None, (5,)),
        ("MS", 12, (12,)),
        ("W-SUN", None, (52,)),
        ("D", 28, (28,)),
        (1.0, 17, (17,)),
        (1.0, None, (1,)),
    ],
)
def test_the_season_is_the_calendars_unless_the_readings_have_another(step, period, seasons):
    for seed in range(5):
        rng = np.random.default_rng(seed)
        noise = rng.normal(size=700)
        values = (
            3 * np.sin(2 * np.pi * np.arange(700) / period) + noise if period else noise.cumsum()
        )
        spiked = values + 100 * (rng.random(700) < 0.05)
        assert find_seasons(step, [spiked], [np.arange(700.0)]) == seasons


@pytest.mark.parametrize(("start", "seasons"), [(0, (17,)), (900, (1,))])
def test_no_season_is_learned_from_the_period_of_the_backtest(start, seasons):
    clocks = [np.arange(1200.0)] * 2 + [start + np.arange(300.0)] * 3
    noise = np.random.default_rng(0).normal(size=(2, 1200))
    assert (
        find_seasons(1.0, [*noise, *np.sin(np.array(clocks[2:]) * 2 * np.pi / 17)], clocks)
        == seasons
    )


def sites(**days):
    return pd.concat(
        pd.DataFrame({"site": name, "time": times, "CO": np.arange(len(times))})
        for name, times in days.items()
    )


def test_a_long_table_has_the_working_days_of_all_its_series(save):
    week = pd.bdate_range("2025-01-01", periods=60)
    every = pd.date_range("2025-01-01", periods=30)
    panel = read(save(sites(NA=week, EU=every)), series="site")
    assert panel.layout.step == "D" and [each.name for each in panel.series] == ["NA", "EU"]
    with pytest.raises(
        InputError, match=r"site 'EU'.* step of 7 d, and the longest series has 1 d"
    ):
        read(save(sites(NA=every, EU=every[::7])), series="site")


@pytest.mark.parametrize(("count", "last"), [(4, "s3: No row"), (5, "There are 2 more")])
def test_many_notes_are_counted(save, count, last):
    days = pd.date_range("2025-01-01", periods=30).delete(9)
    panel = read(save(sites(**{f"s{i}": days for i in range(count)})), series="site")
    assert any(note.startswith(last) for note in panel.notes) and len(panel.notes) == 5


def test_the_chain_agrees_with_a_sum_over_every_pattern_of_spikes():
    rest = np.array([[0.0, 0.4, 9.0, 0.1, -0.3, 0.1, 0.5, 4.0]])
    steps, spikes = _priors()
    chain, spikes, widths = _Chain(rest, 1, None), 30 * spikes, np.diff(EDGES)
    total, doubt = 0.0, np.zeros(8)
    for pattern in np.ndindex(1, *[2] * 7):
        likelihood, run = 1.0, 0
        for time in range(1, 8):
            if pattern[time] and run == STATES - 1:
                likelihood = 0.0
            elif pattern[time]:
                likelihood *= (spikes / widths)[chain.spike_bins[time, run, 0]]
                run += 1
            else:
                density = (steps[run] / widths)[chain.step_bins[time, run, 0]]
                likelihood, run = (
                    likelihood * (1 - spikes.sum()) * density / chain.factor[time, 0],
                    0,
                )
        total, doubt = total + likelihood, doubt + likelihood * np.array(pattern)
    assert doubt[2] / total > 0.5 and doubt[4] / total < 0.5
    np.testing.assert_allclose(
        chain.doubt(chain.states(steps, spikes))[0], doubt / total, atol=1e-5
    )


def test_the_share_of_spikes_is_learned_and_they_are_taken_out():
    rng = np.random.default_rng(0)
    truth = 5 * np.sin(np.arange(240) * np.pi / 12) + 0.3 * rng.normal(size=(20, 240)).cumsum(1)
    hit = rng.random(truth.shape) < 0.1
    hit[:, 0] = False  # a window's first reading has nothing to differ from
    windows = truth + hit * rng.gamma(4, 4, truth.shape)
    spikes = Spikes.of(windows, None, 24, True)
    assert sum(spikes.spikes) == pytest.approx(0.1, abs=0.015)
    assert np.abs(spikes.clean(windows, None).values - truth)[hit].mean() < 0.5
    assert (Spikes.of(truth, None, 24, True).clean(truth, None).values == truth).mean() > 0.998
