"""Files that a released version wrote must open in every later one. Never write v1/ again."""

import shutil
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from wbm.analysis.runs import load_runs
from wbm.errors import InputError
from wbm.runs import identity, records
from wbm.runs.config import load
from wbm.runs.locate import locate
from wbm.runs.run import run
from wbm.runs.training import Training, run_folder
from wbm.training.checkpoint import load_checkpoint

V1 = Path(__file__).parent / "v1"
(FOLDER,) = (V1 / "runs").iterdir()
RUN = "profile=smoke dataset=friedman model.width=4 loss=robust_wbm noise=cauchy picture=false"


@pytest.fixture
def config(tmp_path):
    return load([*RUN.split(), "wandb.mode=disabled", "device=cpu", f"runs_dir={tmp_path}"])


def test_a_record_is_found_by_its_settings_and_reported(config):
    shutil.copytree(FOLDER, config.runs_dir / FOLDER.name)
    assert records.read_result(FOLDER)["key"] == identity.key(config.described())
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


def test_a_saved_model_of_fields_predicts_as_it_did(wbm, tmp_path):
    assert wbm("predict", V1 / "field", V1 / "fields.npz", "--out", tmp_path / "now.npz")[0] == 0
    now, then = (np.load(path)["y"] for path in (tmp_path / "now.npz", V1 / "field/predicted.npz"))
    np.testing.assert_allclose(now, then, atol=1e-4)
