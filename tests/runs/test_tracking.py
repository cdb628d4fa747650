"""W&B's real client, against its own offline files and a stand-in server on this machine."""

import json
import math
import runpy
import subprocess
import sys
from copy import deepcopy
from pathlib import Path

import pytest
import wandb

from wbm.runs import records, tracking
from wbm.runs.config import load
from wbm.runs.force import set_aside
from wbm.runs.run import run
from wbm.runs.training import run_folder

Server = runpy.run_path(Path(__file__).parents[1] / "importable" / "wandb_server.py")["Server"]
ONLINE = ["wandb.mode=auto", "wandb.group=trial"]


@pytest.fixture
def server(tmp_path, monkeypatch):
    """Logged in to the stand-in."""
    server = Server()
    monkeypatch.delenv("WANDB_MODE")
    monkeypatch.setenv("WANDB_BASE_URL", server.url)
    monkeypatch.setenv("WANDB_API_KEY", "0" * 40)
    for name in ("HOME", "WANDB_CACHE_DIR", "WANDB_DIR"):
        monkeypatch.setenv(name, str(tmp_path))
    monkeypatch.setattr(tracking.Tracker, "outage", False)
    wandb.teardown()
    yield server
    server.down = False
    wandb.teardown()
    server.shutdown()


def read_offline(config):
    (file,) = run_folder(config).glob("wandb/offline-run-*/*.wandb")
    command = [sys.executable, "-m", "wandb", "leet", "summary", file]
    return json.loads(subprocess.run(command, check=True, capture_output=True).stdout)


def test_without_a_login_the_offline_file_holds_the_record(server, tiny, monkeypatch):
    monkeypatch.delenv("WANDB_API_KEY")
    config = load([*tiny, "loss=mse", "wandb.mode=auto", "picture=true"])
    record, copy = run(config), read_offline(config)
    assert not server.runs and copy["state"] == "finished"
    assert record["metrics"].items() <= copy["summary"].items()
    assert copy["history_keys"]["train_loss"]["count"] == config.epochs
    assert copy["config"]["loss"] == config.loss
    assert any(run_folder(config).glob("wandb/offline-run-*/files/media/images/prediction*"))


def test_each_run_is_one_run_in_its_group_with_its_true_state(server, troubled):
    for trouble in ("none", "diverge", "raise"):
        run(load([*troubled, f"+loss.trouble={trouble}", *ONLINE]))
    ends = [(r["summary"]["status"], r["exitcode"], r["groupName"]) for r in server.runs.values()]
    assert ends == [("done", 0, "trial"), ("diverged", 1, "trial"), ("failed", 1, "trial")]


@pytest.fixture
def interrupted(server, troubled, monkeypatch):
    """A run that failed in its second epoch, and that will succeed when it is tried again."""
    config = load([*troubled, "+loss.trouble=raise", "checkpoint_seconds=0", *ONLINE])
    assert run(config)["status"] == "failed"
    monkeypatch.delenv("TROUBLE")
    return config


def epochs(mirror):
    return [row["epoch"] for row in mirror["history"]]


def test_a_second_attempt_sends_the_first_ones_run_only_what_it_lacks(
    server, interrupted, monkeypatch
):
    sent, send = [], tracking._log
    monkeypatch.setattr(tracking, "_log", lambda to, rows: sent.extend(rows) or send(to, rows))
    assert run(interrupted)["status"] == "done"
    (mirror,) = server.runs.values()
    assert epochs(mirror) == [1, 2, 3] and [row["epoch"] for row in sent] == [2, 3]
    assert (mirror["summary"]["status"], mirror["exitcode"]) == ("done", 0)


def test_a_run_that_was_deleted_on_the_server_starts_there_anew(
    server, interrupted, tiny, monkeypatch
):
    monkeypatch.setattr(tracking, "INIT_SECONDS", 5)
    server.deleted.add(server.runs.popitem()[0])
    run(interrupted)
    run(load([*tiny, *ONLINE]))
    assert [epochs(mirror) for mirror in server.runs.values()] == [[1, 2, 3]] * 2
    assert not any(interrupted.runs_dir.glob("*/wandb/offline-run-*"))


def test_a_login_is_found_where_wandb_login_leaves_it(server, monkeypatch):
    monkeypatch.delenv("WANDB_API_KEY")
    assert not tracking.is_logged_in()
    command = [sys.executable, "-m", "wandb", "login", "--no-verify", "0" * 40]
    subprocess.run(command, check=True, capture_output=True)
    assert tracking.choose_mode("auto") == "online"


@pytest.mark.parametrize("moment", ["__enter__", "finish"])
def test_an_outage_costs_neither_the_run_nor_its_log(server, tiny, monkeypatch, moment):
    monkeypatch.setattr(tracking, "INIT_SECONDS", 1.5 if moment == "__enter__" else 30)
    monkeypatch.setattr(tracking, "FINISH_SECONDS", 1.5)
    original = getattr(tracking.Tracker, moment)

    def fail_from_here(*arguments):
        server.down = True
        return original(*arguments)

    monkeypatch.setattr(tracking.Tracker, moment, fail_from_here)
    config = load([*tiny, *ONLINE])
    record = run(config)
    assert record["status"] == "done"
    assert read_offline(config)["summary"]["test_mae"] == record["metrics"]["test_mae"]


def test_pull_rebuilds_the_records_from_every_page(server, tiny, wbm, tmp_path):
    config = load([*tiny, *ONLINE])
    record, history = run(config), records.read_history(run_folder(config))
    assert record["metrics"]["repaired_recall"] is None  # a NaN
    (mirror,) = server.runs.values()
    for number in range(55):
        twin = server.runs[f"twin{number}"] = deepcopy(mirror)
        twin["summary"]["record"] = json.dumps(record | {"name": f"twin{number}"})
    server.runs["twin53"]["history"][0]["train_loss"] = math.nan
    server.runs["twin54"]["summary"].clear()

    pulled = tmp_path / "pulled"
    code, printed = wbm("pull", "lab/wbm", "--runs-dir", pulled)
    assert code == 0 and "56 runs in lab/wbm, 55 pulled, 1 unfinished" in printed, printed
    assert server.pages == 2
    assert records.read_result(pulled / record["name"]) == record
    assert records.read_history(pulled / record["name"]) == history
    assert records.read_history(pulled / "twin53")[0]["train_loss"] is None
    assert "55 kept" in wbm("pull", "lab/wbm", "--runs-dir", pulled)[1]


def test_pulling_an_experiment_finds_the_runs_that_another_trained(server, tiny, wbm, tmp_path):
    (tmp_path / "experiment").mkdir()
    own = ["--config-dir", tmp_path]
    for name, losses in {"first": "l1,mse", "second": "mse,huber"}.items():
        (tmp_path / "experiment" / f"{name}.yaml").write_text(f"grids: ['loss={losses}']")
        wbm("train", *own, f"experiment={name}", *tiny, "wandb.mode=auto", "launcher.workers=1")
    assert [mirror["groupName"] for mirror in server.runs.values()] == ["first", "first", "second"]

    def pulled(group):
        folder = tmp_path / "pulled" / group
        code, printed = wbm("pull", "lab/wbm", "--runs-dir", folder, "--group", group, *own, *tiny)
        assert code == 0, printed
        return {path.name.split("-")[1] for path in folder.glob("*")}

    assert pulled("first") == {"l1", "mse"} and pulled("second") == {"mse", "huber"}
    assert pulled("no experiment") == set()


def test_a_run_that_is_trained_anew_is_another_run_and_the_one_to_pull(server, tiny, wbm, tmp_path):
    config = load([*tiny, *ONLINE])
    first = run(config)
    set_aside([config])
    second = run(config)
    assert [epochs(mirror) for mirror in server.runs.values()] == [[1, 2, 3]] * 2
    assert "1 kept, 1 pulled" in wbm("pull", "lab/wbm", "--runs-dir", tmp_path / "pulled")[1]
    assert records.read_result(tmp_path / "pulled" / first["name"]) == second != first


def test_other_code_gives_another_run(server, tiny, monkeypatch):
    config = load([*tiny, *ONLINE])
    run(config)
    monkeypatch.setattr("wbm.runs.locate.code_digest", lambda _: "0" * 12)
    run(config)
    assert [epochs(mirror) for mirror in server.runs.values()] == [[1, 2, 3]] * 2


def test_pulling_an_empty_or_unknown_project_writes_nothing(server, wbm, tmp_path):
    code, printed = wbm("pull", "lab/wbm", "--runs-dir", tmp_path / "pulled")
    assert code == 0 and "0 runs in lab/wbm" in printed
    code, printed = wbm("pull", "lab/other", "--runs-dir", tmp_path / "pulled")
    assert code == 1 and "Cannot pull lab/other" in printed
    assert not (tmp_path / "pulled").exists()
