"""compare, fit and predict on the files of docs/own-data.md, whose truth is known."""

import runpy
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

EXAMPLE = runpy.run_path(Path(__file__).parents[2] / "scripts" / "make_example_data.py")
SENSORS = ["sensors.csv", "--target", "CO", "--missing", "-200", "--group", "tray"]


@pytest.fixture(autouse=True)
def sensors(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    table = EXAMPLE["sensors"](np.random.default_rng(0))[:1280]
    table.to_csv("sensors.csv", index=False)
    return table


def test_a_table_is_learned_through_its_faults_and_they_are_listed(succeed, sensors):
    succeed("fit", *SENSORS, "--out", "model", "--epochs", 20)
    new = EXAMPLE["readings"](200, np.random.default_rng(1)).rename(columns={"CO": "truth"})
    new[new.columns[::-1]].rename(columns=str.upper).to_csv("new.csv", sep=";", index=False)
    succeed("predict", "model", "new.csv", "--out", "out.csv")
    out = pd.read_csv("out.csv")
    assert out.line.tolist() == list(range(2, 202))
    assert (out.CO - new.truth).abs().mean() < 0.1 * (new.truth - new.truth.median()).abs().mean()

    truth = EXAMPLE["readings"](3200, np.random.default_rng(0)).CO[:1280]
    wrong = (sensors.CO - truth).abs()[sensors.CO != -200]
    suspects = pd.read_csv("model/suspects.csv")
    rows = suspects.line - 2
    assert suspects.CO.tolist() == sensors.CO[rows].tolist()
    assert (wrong[rows] > 0.2).mean() > 0.9
    assert wrong.index[wrong > 1].isin(rows).mean() > 0.95


def test_compare_ranks_by_the_clean_error_that_it_cannot_see(succeed):
    losses = ["--loss", "mse", "--loss", "robust_wbm"]
    printed = succeed("compare", *SENSORS, *losses, "--seeds", 4, "--epochs", 10)
    assert "Recommendation: --loss robust_wbm" in printed and "trivial" in printed
    assert Path("compare.png").read_bytes().startswith(b"\x89PNG")


def test_compare_finds_no_winner_where_there_is_nothing_to_learn(succeed, sensors):
    unrelated = sensors[:300].assign(CO=np.random.default_rng(0).normal(size=300))
    unrelated.to_csv("sensors.csv", index=False)
    printed = succeed("compare", *SENSORS, "--loss", "l1", "--loss", "mse", "--epochs", 2)
    assert "no loss clearly beats the trivial predictor" in printed


def test_nothing_is_overwritten_unasked_and_no_input_ever(wbm, succeed):
    fit = ["fit", *SENSORS, "--out", "model", "--epochs", 1]
    succeed(*fit)
    files = {path: path.read_bytes() for path in Path().rglob("*.*")}
    assert "Use --force" in wbm(*fit, "--seed", 1)[1]
    over_input = ["predict", "model", "sensors.csv", "--out", "sensors.csv", "--force"]
    assert "is also an input" in wbm(*over_input)[1]
    assert files == {path: path.read_bytes() for path in Path().rglob("*.*")}
    assert len(files) == 3  # the table, the model and the suspects: no W&B
    succeed(*fit, "--seed", 1, "--force")
    assert Path("model/model.safetensors").read_bytes() != files[Path("model/model.safetensors")]


def test_text_that_is_copied_stays_text(succeed, sensors):
    sensors.rename(columns={"CO": "=CO"}).to_csv("sensors.csv", index=False)
    succeed("fit", "sensors.csv", "--target", "=CO", "--out", "model", "--epochs", 1)
    sensors[:3].assign(note=["=1+1", "@SUM(A1)", "-5"]).to_csv("new.csv", index=False)
    succeed("predict", "model", "new.csv", "--keep", "note", "--out", "out.csv")
    out = pd.read_csv("out.csv")
    assert out.columns[-2] == "'=CO" and out.note.tolist() == ["'=1+1", "'@SUM(A1)", "-5"]


@pytest.mark.parametrize("damage", [lambda b: b[:-9], lambda b: b[:-1] + bytes([b[-1] ^ 1])])
def test_a_damaged_model_is_refused(wbm, succeed, damage):
    succeed("fit", *SENSORS, "--out", "model", "--epochs", 1)
    path = Path("model/model.safetensors")
    path.write_bytes(damage(path.read_bytes()))
    code, printed = wbm("predict", "model", "sensors.csv", "--out", "out.csv")
    assert code == 1 and "is damaged" in printed and not Path("out.csv").exists()


@pytest.mark.parametrize(
    "line",
    [
        "dataset=table dataset.path=sensors.csv dataset.target=CO dataset.missing=-200",
        "dataset=series dataset.path=hourly.csv dataset.target=CO dataset.time=time "
        "dataset.horizon=4",
        "dataset=fields dataset.path=heat.npz dataset.input=before dataset.target=after",
    ],
)
def test_the_same_files_are_data_sets_of_train(succeed, line):
    EXAMPLE["hourly"](np.random.default_rng(0)).to_csv("hourly.csv", index=False)
    np.savez("heat.npz", **EXAMPLE["fields"](np.random.default_rng(0)))
    printed = succeed("train", "profile=smoke", "picture=false", *line.split())
    assert ": done" in printed and not any(Path().rglob("wandb"))


@pytest.mark.parametrize("command", [["fit", "--out", "model"], ["compare"]])
@pytest.mark.parametrize("device", ["cpu", "cuda", "cuda:1"])
def test_a_gpu_is_made_deterministic_before_any_work(wbm, monkeypatch, command, device):
    calls = []
    monkeypatch.setattr("wbm.runs.device.set_arithmetic", lambda **given: calls.append(given))
    code, printed = wbm(*command, "absent.csv", "--target", "CO", "--device", device)
    assert code and "absent.csv" in printed
    assert calls == [{"tf32": True, "deterministic": True}] * (device != "cpu")
