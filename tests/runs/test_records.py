"""Reading, packing and planning, and what can go wrong around a folder of runs."""

import errno
import fcntl
import shutil
import subprocess
import sys
from importlib import metadata
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from wbm.analysis.runs import load_runs
from wbm.runs import packs, plans, provenance, records, training
from wbm.runs.config import load
from wbm.runs.locate import run_folder
from wbm.runs.run import run
from wbm.sweeps.plan import _compose

SWEEP = ["train", "-m", "launcher.workers=1"]


def test_a_pack_stands_for_the_folders(wbm, tiny, tmp_path):
    grid, runs = [*tiny, "loss=mse", "noise=gaussian", "sigma=1,1e30"], tmp_path / "runs"
    wbm(*SWEEP, *grid)
    found = records.read_all(runs)
    histories = [records.read_history(record["folder"]) for record in found]
    assert "2 of them new" in wbm("pack", runs)[1] and "0 of them new" in wbm("pack", runs)[1]
    assert records.read_all(runs) == found
    for record in found:
        shutil.rmtree(record["folder"])
    assert records.read_all(runs) == found
    assert [records.read_history(record["folder"]) for record in found] == histories
    assert "To do: 0 runs" in wbm(*SWEEP, *grid)[1]
    assert "2 runs: 1 done, 0 running, 1 diverged" in wbm("status", f"runs_dir={runs}")[1]
    assert "records.jsonl" in wbm("train", *grid[:-1], "sigma=1")[1]

    (runs / "records.jsonl").write_text("<<<<<<< HEAD\n")
    code, printed = wbm(*SWEEP, *grid)
    assert code == 1 and "Line 1 of" in printed and "records.jsonl is damaged" in printed


def test_reading_imports_neither_torch_nor_hydra():
    read = "from wbm.runs import plans, records; assert records.read_all('results')"
    check = "import sys; assert not {'torch', 'hydra', 'wbm.runs.config'} & set(sys.modules)"
    subprocess.run(
        [sys.executable, "-c", f"{read}; {check}"], check=True, cwd=Path(__file__).parents[2]
    )


def test_a_sweep_stores_whole_plans_with_added_losses(wbm, tiny, write, tmp_path):
    write(
        "experiment/a.yaml",
        "grids: ['dataset=friedman loss=l1,huber loss.relative=true noise=none,cauchy']",
    )
    write("experiment/b.yaml", "grids: ['dataset=friedman loss=l1 loss.relative=true seed=0,1']")
    launch = [*SWEEP, "--config-dir", tmp_path, *tiny]
    assert "2 runs: 2 done" in wbm(*launch, "experiment=a", "add_loss=mse", "loss=mse")[1]
    assert "1 runs: 1 done" in wbm(*launch, "experiment=b", "seed=0")[1]
    written = (tmp_path / "runs" / plans.FILE).read_bytes()
    wbm(*launch, "experiment=b,a", "add_loss=mse", "loss=mse", "seed=0")
    wbm(*launch, "experiment=b", "seed=0")
    assert (tmp_path / "runs" / plans.FILE).read_bytes() == written
    stored = plans.read_all(tmp_path, "smoke")
    losses = [(r["config"]["loss"]["name"], r["config"]["loss"]["relative"]) for r in stored["a"]]
    assert losses == [("l1", True)] * 2 + [("huber", True)] * 2 + [("mse", False)] * 2
    assert len(stored["b"]) == 2 and not plans.read_all(tmp_path, "cpu")
    a, b = ({run["key"] for run in stored[name]} for name in "ab")
    assert sorted((r["key"] in a, r["key"] in b) for r in records.read_all(tmp_path)) == [
        (True, False),
        (True, False),
        (True, True),
    ]


def test_an_added_loss_that_joins_the_experiment_is_no_longer_marked(wbm, tiny, write, tmp_path):
    marks = []
    for losses, more in (("l1", ["add_loss=mse"]), ("l1,mse", [])):
        write("experiment/a.yaml", f"grids: ['dataset=friedman loss={losses} seed=0']")
        _compose.cache_clear()
        wbm(*SWEEP, "--config-dir", tmp_path, *tiny, "experiment=a", *more)
        marks.append([run["added"] for run in plans.read_all(tmp_path, "smoke")["a"]])
    assert marks == [[False, True], [False, False]]


def test_an_experiment_may_leave_a_setting_to_the_command_line(wbm, tiny, write, tmp_path):
    write("experiment/a.yaml", "grids: ['dataset=table loss=l1 seed=0']")
    values = np.random.default_rng(0).normal(size=(99, 2))
    pd.DataFrame(values, columns=["x", "y"]).to_csv(tmp_path / "a.csv", index=False)
    given = ["dataset=table", f"dataset.path={tmp_path}/a.csv", "dataset.target=y"]
    printed = wbm(*SWEEP, "--config-dir", tmp_path, *tiny, "experiment=a", *given)[1]
    assert "1 runs: 1 done" in printed
    (record,), (planned,) = records.read_all(tmp_path), plans.read_all(tmp_path, "smoke")["a"]
    assert planned["key"] == record["key"]


def test_a_label_is_no_part_of_a_run(tiny):
    first = run(load([*tiny, "loss=l1"]))
    assert first["config"]["loss"]["label"] == "L1" and "(" in first["cpu"]
    assert run(load([*tiny, "loss=l1", "loss.label=Absolute", "dataset.metric=test_mse"])) == first


def test_two_files_are_both_run_and_reported_and_a_moved_one_is_the_same(wbm, tiny, tmp_path):
    for seed, name in enumerate("ab"):
        values = np.random.default_rng(seed).normal(size=(99, 2))
        pd.DataFrame(values, columns=["x", "y"]).to_csv(tmp_path / f"{name}.csv", index=False)
    launch = [*SWEEP, *tiny, "dataset=table", "dataset.target=y"]
    assert "2 runs: 2 done" in wbm(*launch, f"dataset.path={tmp_path}/a.csv,{tmp_path}/b.csv")[1]
    assert load_runs(tmp_path).error.nunique() == 2
    moved = (tmp_path / "a.csv").rename(tmp_path / "c.csv")
    assert "To do: 0 runs" in wbm(*launch, f"dataset.path={moved}")[1]


def test_a_file_that_was_edited_and_then_moved_is_not_pooled_with_its_past(wbm, tiny, tmp_path):
    launch = [*SWEEP, *tiny, "dataset=table", "dataset.target=y"]
    for content, name, seeds in ((0, "a", "0,1"), (1, "a", "0"), (1, "b", "0,1")):
        values = np.random.default_rng(content).normal(size=(99, 2))
        pd.DataFrame(values, columns=["x", "y"]).to_csv(tmp_path / f"{name}.csv", index=False)
        wbm(*launch, f"dataset.path={tmp_path}/{name}.csv", f"seed={seeds}")
    assert list(load_runs(tmp_path).groupby("condition").seed.agg(sorted)) == [[0, 1], [0, 1]]


@pytest.mark.parametrize("content", ['{"format_version": 7, "accuracy": 0.9}', "[1]", "1\n2\n"])
def test_another_tools_result_is_skipped_with_a_note(wbm, tiny, write, tmp_path, caplog, content):
    run(load(tiny))
    path = write("runs/tuner/result.json", content)
    assert len(records.read_all(tmp_path)) == 1
    assert f"Skipped: {path} is not a run record" in caplog.text and "delete" not in caplog.text
    assert "1 runs: 1 done" in wbm("status", f"runs_dir={tmp_path / 'runs'}")[1]


def test_a_record_in_another_runs_folder_is_named_as_misplaced(wbm, tiny, tmp_path, caplog):
    name = run(load(tiny))["name"]
    shutil.copytree(run_folder(load(tiny)), run_folder(load([*tiny, "seed=1"])))
    for command in (["train"], SWEEP, ["status"]):
        assert f"is misplaced: it is the record of {name}" in wbm(*command, *tiny, "seed=1")[1]
    assert len(records.read_all(tmp_path)) == 1 and "misplaced" in caplog.text


@pytest.mark.parametrize("command", [["train"], SWEEP, ["status"]])
def test_a_value_that_hydra_cannot_read_gets_a_hint(wbm, tiny, tmp_path, command):
    code, printed = wbm(*command, *tiny, f"runs_dir={tmp_path}/résultats")
    hint = f"runs_dir='{tmp_path}/résultats'"
    assert code == 1 and f'quote it: "{hint}"' in printed and "Lexer" not in printed
    assert wbm(*command, *tiny, "seed=0", hint)[0] == 0


def test_a_run_finishes_without_pot(tiny, monkeypatch):
    def version(name, installed=metadata.version):
        return installed("absent-package" if name == "pot" else name)

    monkeypatch.setitem(sys.modules, "ot", None)
    monkeypatch.setattr(metadata, "version", version)
    monkeypatch.setattr(provenance, "_versions", provenance._versions.__wrapped__)
    record = run(load([*tiny, "loss=wbm"]))
    assert record["status"] == "done" and "pot" not in record["versions"]


def test_redirected_output_gets_lines_of_progress(wbm, tiny, monkeypatch):
    monkeypatch.setattr(training, "LINE_SECONDS", 0)
    printed = wbm("train", *tiny, "loss=l1")[1]
    assert "l1: epoch 1.5/3\n" in printed and "\r" not in printed


@pytest.mark.parametrize(("dataset", "folder"), [("friedman", "runs"), ("wave", "cache")])
def test_a_file_system_without_locks_is_named(wbm, tiny, tmp_path, monkeypatch, dataset, folder):
    def flock(*_):
        raise OSError(errno.ENOSYS, "Function not implemented")

    monkeypatch.setattr(fcntl, "flock", flock)
    code, printed = wbm("train", *tiny, f"dataset={dataset}")
    assert code == 1 and f"The file system of {tmp_path / folder}" in printed
    assert "has no locks" in printed


def test_a_pack_can_thin_out_histories(wbm, tiny, tmp_path):
    wbm("train", *tiny, "epochs=7")
    (folder,) = (tmp_path / "runs").glob("friedman*")
    assert wbm("pack", folder.parent, "--every", 3)[0] == 0
    assert [row["epoch"] for row in packs.history(folder.parent, folder.name)] == [1, 4, 7]
