from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import wbm as package
from wbm.errors import InputError
from wbm.files.options import Notation, Roles
from wbm.files.series.spikes import Spikes
from wbm.fitting.fit import fit
from wbm.fitting.series import baselines, errors
from wbm.fitting.series.kind import KIND
from wbm.fitting.settings import Settings

SERIES = ["--target", "y", "--time", "time"]


@pytest.fixture(autouse=True)
def in_a_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr("wbm.fitting.series.kind.REFITS", 1)  # which halves the time of a fit


def noise(count, seed=0):
    return np.random.default_rng(seed).normal(size=count)


def table(values, step="D", start="2021-01-01", **options):
    times = pd.date_range(start, periods=len(values), freq=step, **options)
    return pd.DataFrame({"time": times, "y": values})


def read(frame, horizon, name="data.csv", **roles):
    frame.to_csv(name, index=False)
    roles = Roles(**{"targets": ("y",), "time": ("time",), "horizon": horizon} | roles)
    return KIND.read(Path(name), roles, Notation())


def fitted(frame, horizon, **roles):
    """The fit, and the backtest's MAE of the model and of each baseline."""
    samples = read(frame, horizon, **roles)
    result = fit(samples, Settings())
    targets, forecasts = samples.targets[result.held.rows], result.held.baselines
    forecasts = forecasts | {"model": result.held.prediction}
    return result, {name: np.nanmean(np.abs(each - targets)) for name, each in forecasts.items()}


def test_a_level_shift_is_followed_and_a_spike_is_not():
    values = 10 + 0.1 * noise(500)
    values[-25:] += 10
    result, _ = fitted(table(values, "h"), 48)
    assert result.model.predict(table(values, "h")).y.between(19, 21).all()
    assert not len(result.review.suspects().rows)
    values[-1] += 50
    assert result.model.predict(table(values, "h")).y.between(19, 21).all()


@pytest.mark.parametrize(("jump", "moved"), [(-6, 0), (-20, -20)])
def test_the_history_follows_only_a_jump_to_a_level_that_it_has_not_seen(jump, moved):
    values = 4 * np.cos(np.arange(-290, 10) * np.pi / 50) + 0.05 * noise(300)
    values[-10:] += jump
    shift = Spikes.of(values[None], None, 1, True).clean(values[None], None).shift
    np.testing.assert_allclose(shift[0, :280], moved, atol=0.5)


def test_far_errors_go_by_the_wandering_and_near_ones_by_the_last_steps():
    jitter = noise(430)
    windows = np.stack([jitter, jitter + 10 * np.sin(np.arange(430) / 20)])[..., None]
    calm, wandering = errors.units(windows, 30, 1)[..., 0]
    assert wandering[0] < 1.2 * calm[0] and wandering[-1] > 3 * calm[-1]


@pytest.mark.parametrize(
    ("step", "count", "peaks"),
    [
        ("h", 500, lambda time: time.hour == 8),
        ("D", 600, lambda time: time.day == 1),
        ("D", 600, lambda time: time.is_month_end),
        ("MS", 100, lambda time: time.month == 12),
    ],
)
def test_a_recurring_peak_is_forecast_and_not_suspect(step, count, peaks):
    whole = table(10 + 0.3 * noise(count + 31), step)
    whole["y"] += 20 * peaks(whole.time.dt)
    horizon = 12 if step == "MS" else 31
    result, errors = fitted(whole[:count], horizon)
    assert errors["model"] <= errors["seasonal naive"] and not len(result.review.suspects().rows)
    forecast = result.model.predict(whole[:count]).y.to_numpy()
    assert np.abs(forecast - whole.y[count : count + horizon]).max() < 2


def test_spikes_in_history_and_targets_cost_little_and_are_listed():
    rng = np.random.default_rng(1)
    clean = table(
        3 * np.sin(np.arange(900) * 2 * np.pi / 7) + 0.3 * noise(900).cumsum() + noise(900, 2)
    )
    hit = rng.random(900) < 0.1
    spiked = clean.assign(y=clean.y + hit * rng.uniform(15, 60, 900))
    samples, (result, _), (_, errors) = read(clean, 7), fitted(spiked, 7), fitted(clean, 7)
    error = np.nanmean(np.abs(result.held.prediction - samples.targets[result.held.rows]))
    assert error < 1.1 * errors["model"]
    assert len(set(result.review.suspects().rows) ^ set(np.flatnonzero(hit))) <= 3


def test_the_backtest_sees_no_later_reading():
    frame = table(noise(200).cumsum())
    first = fitted(frame, 5)[0].held.prediction
    frame.loc[170:, "y"] *= -3
    second = fitted(frame, 5)[0].held.prediction
    np.testing.assert_array_equal(first[:-29], second[:-29])
    assert (first[-29] != second[-29]).all()


def test_the_ridge_baseline_finds_an_autoregression():
    values, shocks = np.zeros(3000), noise(3000)
    for step in range(2, 3000):
        values[step] = 2 + 1.2 * values[step - 1] - 0.7 * values[step - 2] + shocks[step]
    samples = read(table(values), 1)
    weights = baselines.fit(samples, np.ones((len(samples), 1)))
    found = baselines.predict(weights, samples.layout, samples.inputs[-500:])
    np.testing.assert_allclose(found["ridge on lags"].ravel(), (values - shocks)[-500:], atol=0.35)
    np.testing.assert_allclose(found["last value"].ravel(), values[-501:-1])
    np.testing.assert_allclose(
        found["seasonal naive"].ravel(), values[-500 - weights["season 0"] : -weights["season 0"]]
    )


def test_the_ridge_baseline_follows_a_trend_though_few_windows_are_complete():
    errors = fitted(table(np.arange(36) + 0.5 * noise(36), "MS"), 12)[1]
    assert errors["ridge on lags"] < 0.4 * errors["last value"]


def test_every_command_shows_the_baselines_and_says_when_one_is_better(succeed):
    table(noise(300).cumsum()).to_csv("walk.csv", index=False)
    table(np.repeat(noise(4), 40)).to_csv("stairs.csv", index=False)
    options = ["walk.csv", *SERIES, "--horizon", 7]
    printed = [
        succeed("fit", *options, "--out", "model"),
        succeed("compare", *options, "--loss", "l1", "--seeds", 2),
        succeed("evaluate", "model", "stairs.csv"),
    ]
    for name in ("last value", "seasonal naive", "ridge on lags"):
        assert all(name in each for each in printed)
    assert "ends within the fitted period" in printed[2]
    assert "no lower than the last value baseline's" in printed[2]
    table(np.resize(noise(7), 200) * (1 + np.arange(200) // 70)).to_csv("cycle.csv", index=False)
    warned = succeed("fit", "cycle.csv", *SERIES, "--horizon", 7, "--out", "other")
    assert "Warning: the seasonal naive baseline" in warned


def test_intervals_widen_with_the_distance_and_cover_new_readings():
    model = fitted(table(noise(1500).cumsum()), 7)[0].model
    table(500 + noise(3000, 1).cumsum()).to_csv("new.csv", index=False)
    new = KIND.read_labelled(model, Path("new.csv"), Notation())
    assert len(new) == 1500  # only those after the fitted period
    low, high = model.interval(new.inputs, model.predict(new.inputs), 0.9)
    inside = ((low <= new.targets) & (new.targets <= high))[:-7].mean((0, 2))
    assert ((inside > 0.85) & (inside < 0.95)).all()


def test_series_that_never_move_do_not_narrow_the_intervals_of_others():
    sales = np.random.default_rng(0).poisson(100, (4, 200))
    shops = [table(y).assign(shop=f"s{i}") for i, y in enumerate([*sales, *0 * sales, *0 * sales])]
    frame = pd.concat(shops)
    out = fitted(frame, 3, series="shop")[0].model.predict(frame, interval=0.9)
    width = (out["y high"] - out["y low"]).to_numpy().reshape(12, 3)
    assert width[:4].mean() == pytest.approx(2 * 1.645 * 10, rel=0.2) and width[4:].max() < 1e-6


def test_empty_rows_at_the_end_are_forecast_and_a_long_outage_is_refused(wbm, succeed):
    frame = table(np.sin(np.arange(200)) + 0.1 * noise(200), tz="Asia/Tokyo")
    frame.assign(y=frame.y[:-5]).to_csv("future.csv", index=False)
    frame.assign(y=frame.y[:-6]).to_csv("outage.csv", index=False)
    succeed("fit", "future.csv", *SERIES, "--horizon", 5, "--out", "model")
    succeed("predict", "model", "future.csv", "--out", "out.csv", "--interval", 0.9)
    out = pd.read_csv("out.csv")
    assert out.time.tolist() == frame.time[-5:].astype(str).tolist()
    np.testing.assert_allclose(out.y, np.sin(np.arange(195, 200)), atol=0.3)
    code, printed = wbm("predict", "model", "outage.csv", "--out", "no.csv")
    assert code and "no reading of 'y' in its last 6 steps" in printed
    assert not Path("no.csv").exists() and Path("out.png").stat().st_size
    Path("mine.png").write_text("mine")
    assert "Did not draw" in succeed("predict", "model", "future.csv", "--out", "mine.csv")
    assert Path("mine.png").read_text() == "mine"


def test_many_series_of_any_size_and_span_share_a_model(succeed):
    def shop(name, size, start, count):
        weeks = np.sin(np.arange(start, start + count) * 2 * np.pi / 7)
        first = pd.Timestamp("2021-01-01") + pd.Timedelta(days=start)
        return table(size * (3 + weeks + 0.05 * noise(count, start)), start=first).assign(shop=name)

    shops = [shop(f"$s_{i}^$", 10.0 ** (i % 5), i, 60 + i) for i in range(10)]
    pd.concat(shops).sample(frac=1, random_state=0).to_csv("long.csv", index=False)
    succeed("fit", "long.csv", *SERIES, "--series", "shop", "--horizon", 3, "--out", "model")
    new, closed = shop("=new", 1e9, 20, 33), shop("closed", 1, 0, 40)
    pd.concat([shops[4], new[:-3], closed.assign(y=closed.y[:30])]).to_csv("new.csv", index=False)
    assert "shop 'closed' has no reading" in succeed(
        "predict", "model", "new.csv", "--out", "out.csv"
    )
    out = pd.read_csv("out.csv", parse_dates=["time"])
    assert out.shop.tolist() == ["$s_4^$"] * 3 + ["'=new"] * 3
    assert out.time[3:].tolist() == new.time[-3:].tolist()
    np.testing.assert_allclose(out.y[3:], new.y[-3:], rtol=0.08)
    np.testing.assert_allclose(package.load("model").predict(new[:-3]).y, out.y[3:], rtol=1e-5)


def test_counts_are_forecast_as_counts_despite_holes_and_beside_another_target():
    rng = np.random.default_rng(0)
    frame = table(rng.poisson(np.resize([0.1, 0.1, 0.1, 0.1, 0.1, 6, 6], 280)).astype(float))
    frame["z"] = 1e9 - np.arange(280) + 0.1 * noise(280)
    frame.loc[rng.choice(270, 50), "y"] = np.nan
    result, _ = fitted(frame, 7, targets=("y", "z"))
    forecast = result.model.predict(frame)
    assert forecast.y[:5].tolist() == [0] * 5 and forecast.y[5:].isin([5, 6, 7]).all()
    np.testing.assert_allclose(forecast.z - 1e9, -np.arange(280, 287), atol=0.5)
    pd.testing.assert_frame_equal(result.model.predict(frame.set_index("time")), forecast)


def test_a_model_of_counts_follows_a_series_that_is_negative_or_tiny():
    counts = table(np.random.default_rng(0).poisson(1, 80))
    model = fitted(counts, 2)[0].model
    assert (model.predict(counts[:-1], 0.9)["y low"] == 0).all()  # after a reading of 0
    for level in (-6.5, 3e-9):
        found = model.predict(table(level * (1 + 0.01 * noise(80))), 0.9)
        np.testing.assert_allclose(found[["y", "y low", "y high"]], level, rtol=0.1)


def test_no_forecast_is_made_for_the_hours_at_which_a_shop_is_closed(wbm, succeed):
    whole = table(50 + noise(84), "6h")
    shop = whole[whole.time.dt.hour > 0]
    shop[:-3].to_csv("shop.csv", index=False)
    for horizon in (1, 4):
        fitted(shop[:-3], horizon)[0].model.save(Path(f"model{horizon}"))
    succeed("predict", "model4", "shop.csv", "--out", "out.csv", "--interval", 0.9)
    out = pd.read_csv("out.csv", parse_dates=["time"])
    assert out.time.tolist() == shop.time[-3:].tolist() and out.y.between(48, 52).all()
    assert "longer --horizon" in wbm("predict", "model1", "shop.csv", "--out", "no.csv")[1]


def test_cleaning_a_spike_keeps_the_other_target_of_its_row(succeed):
    frame = table(10 + noise(120)).assign(z=5 + noise(120, 1)).round({"y": 2, "z": 2})
    frame.loc[50, "y"], frame.loc[80, "z"] = 40, 35
    frame.to_csv("data.csv", index=False)
    roles = ["--target", "y", "--target", "z", "--time", "time", "--horizon", 2]
    succeed("fit", "data.csv", *roles, "--epochs", 1, "--cleaned", "clean.csv", "--out", "model")
    frame.loc[50, "y"] = frame.loc[80, "z"] = np.nan
    pd.testing.assert_frame_equal(pd.read_csv("clean.csv")[["y", "z"]], frame[["y", "z"]])


def test_a_horizon_beyond_what_the_file_can_teach_is_refused():
    with pytest.raises(InputError, match="shorter --horizon"):
        read(table(noise(40), "MS"), 36)
