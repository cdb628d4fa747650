"""Files that a released version wrote must open in every later one. Never write them again."""

import json
import shutil
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import wbm as package
from wbm.analysis.runs import load_runs
from wbm.errors import InputError
from wbm.runs import identity, plans, records
from wbm.runs.config import load
from wbm.runs.edits import Edits
from wbm.runs.locate import locate
from wbm.runs.run import run
from wbm.runs.training import Training, run_folder
from wbm.training.checkpoint import load_checkpoint

V1, V2 = (Path(__file__).parent / version for version in ("v1", "v2"))
(FOLDER,) = (V1 / "runs").iterdir()
RUN = "profile=smoke dataset=friedman model.width=4 loss=robust_wbm noise=cauchy picture=false"


def key(config):
    return identity.key(config.described(), Edits().neutral)


@pytest.fixture
def config(tmp_path):
    return load([*RUN.split(), "wandb.mode=disabled", "device=cpu", f"runs_dir={tmp_path}"])


def test_a_record_is_found_by_its_settings_and_reported(config):
    shutil.copytree(FOLDER, config.runs_dir / FOLDER.name)
    assert records.read_result(FOLDER)["key"] == key(config)
    assert locate(config).edited == ["RobustWBMLoss"]  # it has changed since
    (row,) = load_runs(V1 / "runs").itertuples()
    assert (row.method, row.noise, row.sigma) == ("robust_wbm", "cauchy", 0.5)
    assert row.error == records.read_result(FOLDER)["metrics"]["test_mae"]


def test_a_checkpoint_resumes_to_the_recorded_result(config):
    trainer = Training(config).trainer
    load_checkpoint(trainer, V1 / "checkpoint.pt")
    assert trainer.step == 12
    trainer.fit()
    for row, recorded in zip(trainer.history, records.read_history(FOLDER), strict=True):
        assert {name: row[name] for name in recorded} == pytest.approx(recorded, rel=1e-3)


def test_results_and_checkpoints_of_unchanged_classes_are_reused(wbm, tmp_path):
    shutil.copytree(V1 / "trained", tmp_path, dirs_exist_ok=True)
    noisy, clean = sorted(tmp_path.iterdir())
    launch = ["train", *RUN.split(), "loss=l1", "noise=none", "wandb.mode=disabled"]
    launch += [f"runs_dir={tmp_path}"]
    assert "earlier result" in wbm(*launch)[1]
    (clean / records.RESULT).unlink()  # as if it had been interrupted before it was scored
    assert wbm(*launch)[0] == 0 and sorted(tmp_path.iterdir()) == [noisy, clean]
    assert records.read_history(clean)[-1] == records.read_history(noisy)[-1]
    assert (
        len({(r["fingerprint"], str(r["version"]["loss"])) for r in records.read_all(tmp_path)})
        == 1
    )


def test_a_users_class_in_format_1_is_unknown_code():
    record = records.read_written(FOLDER)
    record["config"]["model"]["_target_"] = "mine.MLP"
    assert records.checked(record, "")["code"]["model"] == "unknown MLP"


def test_a_record_that_names_a_class_at_its_old_place_has_todays_key():
    config = load(["dataset=table", "dataset.path=a.csv", "dataset.target=y"]).described()
    old = config["dataset"] | {"_target_": "wbm.data.files.sources.TableFile"}
    record = records.checked(
        records.read_written(FOLDER) | {"config": config | {"dataset": old}}, ""
    )
    assert record["key"] == identity.key(config) and record["config"] == config


@pytest.mark.parametrize(
    "folder",
    [*(V1 / "trained").iterdir(), *(V2 / "runs").glob("*/")],
    ids=lambda folder: folder.name,
)
def test_a_run_loads_and_scores_as_it_did(folder):
    loaded = package.load(folder)
    error = loaded.evaluate(loaded.config)["test_mae"]
    assert error == pytest.approx(loaded.record["metrics"]["test_mae"], rel=1e-5)


def test_a_pack_and_a_plan_of_format_2_open(config, tmp_path):
    for path in (V2 / "runs").glob("*.jsonl"):
        shutil.copy(path, tmp_path)
    (record,) = records.read_all(tmp_path)
    (planned,) = plans.read_all(tmp_path, "smoke")["sample"]
    assert record["key"] == planned["key"] == key(config)
    loose = V2 / "runs" / record["name"]
    assert records.read_history(record["folder"]) == json.loads(
        (loose / "history.json").read_text()
    )


def test_a_fitted_model_loads():
    predicted = package.load(V1 / "field").predict(np.load(V1 / "fields.npz")["x"][:, None])
    np.testing.assert_allclose(predicted[:, 0], np.load(V1 / "field/predicted.npz")["y"], atol=1e-4)


def test_a_record_from_a_later_version_is_refused_and_kept(config):
    folder = shutil.copytree(FOLDER, run_folder(config))
    later = records.read_result(FOLDER) | {"format_version": records.FORMAT_VERSION + 1}
    records.write_result(folder, later)
    content = (folder / records.RESULT).read_bytes()
    with pytest.raises(InputError, match="from a newer wbm"):
        run(config)
    assert (folder / records.RESULT).read_bytes() == content


@pytest.mark.parametrize("kind", ["table", "series"])
def test_a_saved_model_of_a_table_predicts_as_it_did(wbm, tmp_path, kind):
    assert wbm("predict", V1 / kind, V1 / "table.csv", "--out", tmp_path / "now.csv")[0] == 0
    now, then = map(pd.read_csv, (tmp_path / "now.csv", V1 / kind / "predicted.csv"))
    pd.testing.assert_frame_equal(now, then, atol=1e-4)


@pytest.mark.parametrize("kind", ["table", "series"])
def test_a_model_of_format_2_predicts_and_warns_as_it_did(wbm, tmp_path, kind):
    folder, out = V2 / kind, tmp_path / "now.csv"
    assert wbm("predict", folder, folder / "new.csv", "--interval", 0.9, "--out", out)[0] == 0
    pd.testing.assert_frame_equal(*map(pd.read_csv, (out, folder / "predicted.csv")), atol=1e-4)


def test_a_table_model_of_format_1_is_evaluated_and_has_no_intervals(wbm, tmp_path):
    arguments = V1 / "table", V1 / "table.csv", "--out"
    assert "trivial" in wbm("evaluate", *arguments, tmp_path / "errors.png")[1]
    assert "fit it again" in wbm("predict", *arguments, tmp_path / "a.csv", "--interval", 0.9)[1]


def test_a_saved_model_of_fields_predicts_as_it_did(wbm, tmp_path):
    assert wbm("predict", V1 / "field", V1 / "fields.npz", "--out", tmp_path / "now.npz")[0] == 0
    now, then = (np.load(path)["y"] for path in (tmp_path / "now.npz", V1 / "field/predicted.npz"))
    np.testing.assert_allclose(now, then, atol=1e-4)


@pytest.mark.parametrize(("grid", "interval"), [("fitted", 0.9), ("finer", None)])
def test_a_model_of_fields_in_format_2_predicts_as_it_did(grid, interval):
    then = np.load(V2 / "field" / f"{grid}.npz")
    now = package.load(V2 / "field").predict({"a": then["a"]}, interval=interval)
    for name in ("u", "u low", "u high") if interval else ("u",):
        np.testing.assert_allclose(now[name], then[name], atol=1e-4)


def test_a_cno_from_before_its_new_options_resumes_and_scores_as_it_did(wbm, tmp_path):
    shutil.copytree(V1 / "cno", tmp_path / "runs")
    (folder,) = (tmp_path / "runs").iterdir()
    then = records.read_result(folder)["metrics"]
    (folder / records.RESULT).unlink()
    launch = "profile=smoke dataset=wave loss=l1 picture=false wandb.mode=disabled model.width=2"
    launch += " model.lift_channels=2 model.res_blocks=0 model.neck_blocks=0"
    places = f"runs_dir={folder.parent}", f"cache_dir={tmp_path}"
    assert wbm("train", *launch.split(), *places)[0] == 0
    assert list(folder.parent.iterdir()) == [folder]
    assert records.read_result(folder)["metrics"] == pytest.approx(then, rel=1e-5)
    assert wbm("train", *launch.split(), *places, "optimizer=muon")[0] == 0
    assert "optimizer=adamw" in wbm("report", folder.parent)[1]
