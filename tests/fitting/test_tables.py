"""Tables of the kinds that go wrong, through the commands. The trainings are short."""

import json
import re
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import torch

import wbm as package
from wbm.files.options import Notation, Roles
from wbm.files.splitting import split
from wbm.files.table import read_table
from wbm.fitting.fit import fit
from wbm.fitting.settings import Settings
from wbm.fitting.table.network import TableEnsemble


@pytest.fixture(autouse=True)
def rng(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    return np.random.default_rng(0)


@pytest.fixture
def fitted(succeed):
    def call(frame, *options, epochs=12):
        frame.to_csv("data.csv", index=False)
        arguments = ["data.csv", "--target", "y", "--out", "model", "--epochs", epochs, "--force"]
        return succeed("fit", *arguments, *options)

    return call


def validation_mae(printed):
    return float(re.search(r"Validation MAE of y: (\S+),", printed)[1])


def test_a_row_that_lacks_an_input_is_accused_only_of_what_no_value_explains(fitted, rng):
    frame = pd.DataFrame(rng.uniform(-1, 1, (600, 2)), columns=["a", "b"])
    frame.loc[:5, "a"] = [0.9, -0.9, 0.8, -0.8, 0.7, 0.7]
    frame["y"] = 5 * frame.a + frame.b + rng.normal(0, 0.05, 600)
    frame.loc[:5, "a"], frame.loc[[5, 6], "y"] = np.nan, 40
    fitted(frame)
    assert sorted(pd.read_csv("model/suspects.csv").line) == [7, 8]


def test_a_member_never_trains_on_its_fold_and_alone_predicts_it():
    network = TableEnsemble(numbers=0, plain=1, levels=[], zeros=[0.0], depth=0)
    network.biases[0].data = torch.arange(5.0).view(5, 1, 1)  # each member answers its number
    folds = torch.arange(103) % 5
    rows = torch.stack([torch.zeros(103), folds], 1)
    members = network.train()(rows)[:, 0].long()
    assert (members != folds).all() and members.bincount().min() >= 19
    assert network.held_out(rows)[:, 0].equal(folds.float())


def test_every_kind_of_column_is_used_or_named(succeed, fitted, rng):
    count = 2400
    part, machine, day = (rng.integers(0, levels, count) for levels in (200, 60, 1000))
    frame = pd.DataFrame(
        {
            "row": np.arange(count),
            "serial": [f"s{row}" for row in range(count)],
            "part": [f"P{level}" for level in part],
            "machine": machine,
            "date": pd.Timestamp("2022-01-01") + pd.to_timedelta(day, "D"),
            "a": rng.normal(size=count),
        }
    )
    truth = rng.normal(size=200)[part] + rng.normal(size=60)[machine] + frame.a
    truth += 2 * (frame.date.dt.day_of_week >= 5) + np.sin(2 * np.pi * day / 365.25)
    frame["y"] = (truth + 0.1 * rng.normal(size=count)).mask(rng.random(count) < 0.14, -9999)
    printed = fitted(frame[:2000], epochs=10)
    assert "'row': it looks like a running number" in printed and "'serial'" in printed
    assert "Took -9999 for a marker" in printed and "as well as amounts: machine" in printed

    new = frame[2000:].drop(columns=["row", "serial", "y"])
    model = package.load("model")
    found = model.predict(new, interval=0.9)
    assert list(found) == ["y", "y low", "y high", "warning"] and found.index.equals(new.index)
    assert (
        found.y - truth[2000:]
    ).abs().mean() < 0.35  # leaving out any one column gives over 0.55

    respelled = new.assign(part=new.part.str.lower(), machine=new.machine.astype(float))
    respelled.to_csv("new.csv", index=False, sep=";", decimal=",", date_format="%d.%m.%Y")
    succeed("predict", "model", "new.csv", "--out", "out.csv")
    np.testing.assert_allclose(pd.read_csv("out.csv").y, found.y, atol=1e-5)

    odd = new[:4].assign(a=[0, 50, np.nan, -50], part=["P1", "P1", "P1", "new"])
    assert model.predict(odd).warning.tolist() == [
        "",
        "a is out of range",
        "a is missing",
        "a is out of range; part is an unseen or rare category",
    ]


def test_a_small_difference_of_collinear_inputs_is_learned(fitted, rng):
    load, y = rng.normal(size=(600, 1)), rng.random(600)
    sensors = load * [1, 2, 3, 4] + 1e-3 * y[:, None] * [1, -1, 0, 0]
    frame = pd.DataFrame(sensors).add_prefix("sensor").assign(y=y)
    assert validation_mae(fitted(frame)) < 0.02


def test_a_skewed_target_stays_positive_and_its_slips_are_listed(succeed, fitted, rng):
    frame = pd.DataFrame(rng.normal(size=(1000, 2)), columns=["a", "b"])
    frame["y"] = np.exp(3 + 1.5 * frame.a + 0.5 * frame.b + 0.1 * rng.normal(size=1000))
    frame.loc[:19, "y"] /= 10
    frame["note"] = [f"note {row}" for row in range(1000)]
    options = ["--drop", "note", "--keep", "note", "--cleaned", "clean.csv", "--threshold", 0]
    printed = fitted(frame, *options)
    rows = pd.read_csv("model/suspects.csv")
    assert sorted(rows.line[:20]) == list(range(2, 22)) and (rows.probability > 0.5).sum() <= 25
    assert rows.note.tolist() == frame.note[rows.line - 2].tolist()
    plain_mae = (rows.y - rows["predicted y"]).abs().mean()
    assert len(rows) == 1000 and validation_mae(printed) == pytest.approx(plain_mae, rel=1e-3)

    wrong = (frame.index + 2).isin(rows.line[rows.reason != "probably right"])
    pd.testing.assert_frame_equal(pd.read_csv("clean.csv"), frame.assign(y=frame.y.mask(wrong)))
    far = pd.DataFrame({"a": [-30.0, -4, 30], "b": [-30.0, -4, 30]})
    assert package.load("model").predict(far).y.between(1e-6, 1e7).all()


def test_mostly_zeros_give_the_median_and_mse_gives_the_mean(fitted, rng):
    frame = pd.DataFrame({"a": rng.normal(size=800)})
    frame["y"] = (rng.random(800) < 0.2) * rng.gamma(4, 20, 800)
    printed = fitted(frame)
    assert "--loss mse" in printed and "0 of 800 targets look wrong" in printed
    assert (package.load("model").predict(frame).y == 0).mean() > 0.95
    fitted(frame, "--loss", "mse")
    assert package.load("model").predict(frame).y.mean() == pytest.approx(frame.y.mean(), rel=0.2)


def test_a_run_of_wrong_readings_is_listed_although_a_model_can_learn_it(fitted, rng):
    hours = np.arange(1500)
    frame = pd.DataFrame({"time": pd.Timestamp("2025-01-01") + pd.to_timedelta(hours, "h")})
    frame["a"] = np.sin(hours / 13) + np.sin(hours / 5.1)
    frame["y"] = 2 * frame.a + 0.1 * rng.normal(size=1500) + 4 * (abs(hours - 820) < 50)
    fitted(frame, epochs=10)
    rows = pd.read_csv("model/suspects.csv").line - 2
    assert len(rows) > 90 and (abs(rows - 820) < 50).mean() > 0.95


@pytest.mark.parametrize("spelling", ["S{}", "{}"])
def test_a_large_store_in_a_file_sorted_by_store_is_no_stretch(fitted, rng, spelling):
    store, levels = np.arange(900) // 30, rng.normal(100, 25, 30)
    levels[[7, 22]] = 400, 330
    frame = pd.DataFrame({"store": map(spelling.format, store), "a": rng.normal(size=900)})
    assert "stretch" not in fitted(frame.assign(y=levels[store] + rng.normal(4 * frame.a, 2)))


@pytest.mark.parametrize("name", ["mine/loss/upper.py:Upper", "upper"])
def test_a_loss_of_ones_own_decides_what_is_estimated(fitted, rng, name):
    Path("mine/loss").mkdir(parents=True)
    Path("mine/loss/upper.yaml").write_text("name: upper\n_target_: upper.Upper\n")
    Path("mine/loss/upper.py").write_text(
        "import torch\n"
        "class Upper(torch.nn.Module):\n"
        "    def forward(self, prediction, target):\n"
        "        errors = target - prediction\n"
        "        return torch.maximum(0.9 * errors, -0.1 * errors).mean()\n"
    )
    frame = pd.DataFrame({"a": rng.normal(size=800), "y": rng.normal(size=800)})
    fitted(frame, "--loss", name, "--config-dir", "mine", epochs=6)
    assert 0.85 < (frame.y < package.load("model").predict(frame).y).mean() < 0.95


def test_evaluate_scores_a_file_as_it_was_read_and_keeps_names_as_text(succeed, wbm, rng):
    name = "US$ (% of GDP in US$) $\\x"
    frame = pd.DataFrame(rng.uniform(1000, 9000, (300, 2)).round(), columns=["$a_$", "b"])
    frame[name] = frame["$a_$"] * 2
    frame.map(lambda value: f"{value:,.0f}".replace(",", ".")).to_csv("data.csv", index=False)
    options = ["data.csv", "--target", name, "--decimal", "comma", "--epochs", 10]
    succeed("fit", *options, "--out", "model")
    printed = succeed("evaluate", "model", "data.csv")
    error = (package.load("model").predict(frame)[name] - frame[name]).abs().mean()
    assert float(re.search(r"model +(\S+)", printed)[1]) == pytest.approx(error, rel=1e-3)
    assert "than the linear baseline" in printed and "MAE by: $a_$" in printed
    assert Path("evaluate.png").read_bytes().startswith(b"\x89PNG")
    assert "Use --force" in wbm("evaluate", "model", "data.csv")[1]
    printed = succeed("compare", *options, "--loss", "l1", "--seeds", 3)
    assert "gradient boosting" in printed and "linear did clearly better" in printed


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        (["--loss", "absent.py:Loss"], "there is no file absent.py"),
        (["--loss", "l3"], "l3"),
        (["--keep", "c"], "has no column 'c'"),
        (["--cleaned", "data.csv", "--force"], "is also an input"),
        (["--cleaned", "model/suspects.csv"], "a name of its own"),
        (["--threshold", 50], "from 0 to 1"),
    ],
)
def test_a_wrong_option_is_refused_before_training(wbm, rng, options, cause):
    pd.DataFrame(rng.normal(size=(40, 2)), columns=["a", "y"]).to_csv("data.csv", index=False)
    code, printed = wbm("fit", "data.csv", "--target", "y", "--out", "model", *options)
    assert code == 1 and cause in printed and not Path("model").exists()


@pytest.mark.parametrize("loss", ["robust_wbm", "wbm"])
def test_train_and_fit_give_one_answer(succeed, rng, loss):
    frame = pd.DataFrame({"a": rng.normal(size=400), "site": rng.choice(["x", "z"], 400)})
    frame.assign(y=np.exp(frame.a) + (frame.site == "x")).to_csv("data.csv", index=False)
    table = [
        "dataset=table",
        "dataset.path=data.csv",
        "dataset.target=y",
        "epochs=4",
        f"loss={loss}",
    ]
    succeed("train", *table, "picture=false", "device=cpu", "seed=3")
    (record,) = Path("runs").glob("*/result.json")
    samples = read_table(Path("data.csv"), Roles(targets=("y",)), Notation())
    train, _, test = (samples[rows] for rows in split(samples, 3, folds=1))
    model = fit(train, Settings(loss=loss, epochs=4, seed=3)).model
    error = np.abs(model.predict(test.inputs) - test.targets).mean()
    metrics = json.loads(record.read_text())["metrics"]
    assert metrics["test_mae_in_units"] == pytest.approx(error, rel=1e-4)
    run = package.load(record.parent)
    assert run.evaluate(run.config)["test_mae"] == pytest.approx(metrics["test_mae"])
    assert ": done" in succeed("train", *table, "picture=false", "model=mlp", "epochs=1")


def test_a_cleaned_table_loses_only_the_wrong_cells_and_is_read_as_before(succeed, rng):
    x = rng.normal(size=200).round(2)
    frame = pd.DataFrame({"x": x, "y": 3 * x, "z": -x}) + rng.normal(0, 0.1, (200, 3))
    frame.loc[10, "y"], frame.loc[20, "z"] = 40, 30
    frame = frame.round(2).astype(str).replace(r"\.", ",", regex=True)
    frame["sum"] = rng.choice(["-1.234,5", "2.000", "-,5", "-"], 200)
    frame["dose"] = rng.choice(["-5 mg", "+2 mg", "3 mg"], 200)
    frame["sign"] = rng.choice(["+", "=a", "b"], 200)
    frame.to_csv("data.csv", sep=";", index=False)
    options = ["--target", "y", "--target", "z", "--epochs", 40, "--cleaned", "clean.csv"]
    assert "2 suspect targets" in succeed("fit", "data.csv", *options, "--out", "model")
    rows = pd.read_csv("model/suspects.csv")
    assert dict(zip(rows.line, rows.doubted, strict=True)) == {12: "y", 22: "z"}

    frame.loc[10, "y"] = frame.loc[20, "z"] = ""
    cleaned, numbers = pd.read_csv("clean.csv", sep=";", dtype=str).fillna(""), ["x", "y", "z"]
    assert cleaned[numbers].equals(frame[numbers]) and "-1.234,5" in set(cleaned["sum"])
    for name in ("data", "clean"):
        succeed("predict", "model", f"{name}.csv", "--out", f"of {name}.csv")
    assert Path("of clean.csv").read_text() == Path("of data.csv").read_text()


def test_markers_are_missing_in_an_array_as_in_a_file(fitted, rng):
    frame = pd.DataFrame(rng.normal(size=(100, 3)), columns=["a", "b", "y"])
    frame.loc[:4, "a"], frame.loc[5:9, "b"] = -9999, 7.7
    fitted(frame, "--missing", 7.7, epochs=2)
    model, inputs = package.load("model"), frame[["a", "b"]].to_numpy()
    for array in (inputs, inputs.astype(np.float32)):
        np.testing.assert_allclose(model.predict(array)[:, 0], model.predict(frame).y, atol=1e-4)


def test_a_missing_category_and_an_unseen_code_are_warned_of(fitted, rng):
    frame = pd.DataFrame({"site": rng.choice(["x", "z"], 300), "tag": rng.choice(["a", None], 300)})
    frame["machine"] = rng.choice([1, 2, 4, 5], 300)
    fitted(frame.assign(y=frame.machine % 2 + rng.normal(0, 0.1, 300)), epochs=1)
    new = pd.DataFrame({"site": ["x", None, "x", "x"], "tag": None, "machine": [1, 1, 3, None]})
    assert package.load("model").predict(new).warning.tolist() == [
        "",
        "site is missing",
        "machine is an unseen or rare category",
        "machine is missing",
    ]
    with pytest.raises(ValueError, match="in a DataFrame"):
        package.load("model").predict(new.to_numpy())


def test_kept_and_cleaned_cells_are_from_the_sheet_that_was_fitted(succeed, rng):
    frame = pd.DataFrame({"x": rng.normal(size=50), "y": rng.normal(size=50), "note": "new"})
    frame.loc[3, "y"], frame["tray"] = -7, np.arange(50) // 2
    with pd.ExcelWriter("data.xlsx") as book:
        frame.drop(columns="x").assign(note="old").to_excel(book, sheet_name="a", index=False)
        frame.to_excel(book, sheet_name="b", index=False)
    options = ["--target", "y", "--input", "x", "--group", "tray", "--missing", -7, "--epochs", 1]
    outputs = ["--keep", "note", "--cleaned", "clean.csv", "--threshold", 0, "--out", "model"]
    succeed("fit", "data.xlsx", *options, *outputs)
    rows, cleaned = pd.read_csv("model/suspects.csv"), pd.read_csv("clean.csv")
    assert set(rows.note) == set(cleaned.note) == {"new"} and np.isnan(cleaned.y[3])
    assert rows.fits_line[rows.reason == "probably right"].isna().all()


@pytest.mark.parametrize("options", [[], ["--force"], ["--out", "errors.png"]])
def test_evaluate_names_a_mistyped_model(wbm, options):
    Path("data.csv").write_text("a,y\n1,2\n")
    code, printed = wbm("evaluate", *options, "modle", "data.csv")
    assert code == 1 and "There is no model at modle" in printed


def test_one_loss_on_a_tiny_table_is_held_against_boosting_that_learns(succeed, rng):
    frame = pd.DataFrame({"a": rng.uniform(size=40)})
    frame.assign(y=frame.a + rng.normal(0, 0.01, 40)).to_csv("data.csv", index=False)
    printed = succeed("compare", "data.csv", "--target", "y", "--loss", "l1", "--epochs", 30)
    boosting, trivial = (
        float(re.search(rf"\d +{name} +(\S+)", printed)[1])
        for name in ("gradient boosting", "trivial")
    )
    assert boosting < trivial / 2 and "No other loss was tried" in printed
