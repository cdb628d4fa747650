import os
import random
import resource
import signal
import time

import pytest
import torch

from wbm.data.ett import CHANNELS, FILES, TEST_END
from wbm.errors import InputError
from wbm.runs import records, training
from wbm.runs.config import load
from wbm.runs.run import run, run_folder
from wbm.sweeps.status import folder_status
from wbm.training import Trainer

KILLS, SAVES_PER_LIFE = 20, 3


def saved_state(config, name=records.CHECKPOINT):
    state = torch.load(run_folder(config) / name, weights_only=True)["trainer"]
    del state["seconds"], state["optimizer"]["param_groups"]
    return state


def elsewhere(config):
    return config.model_copy(update={"runs_dir": config.runs_dir.with_name("elsewhere")})


def assert_as_if_uninterrupted(config):
    whole = elsewhere(config)
    assert run(config)["status"] == "done"
    assert run(config)["metrics"] == run(whole)["metrics"]
    torch.testing.assert_close(saved_state(config), saved_state(whole), rtol=0, atol=0)
    history = records.read_history(run_folder(config))
    assert history == records.read_history(run_folder(whole))
    assert [row["epoch"] for row in history] == list(range(1, config.epochs + 1))


def live_briefly(config, pipe):
    """Report each save, and stop after a few, however late the parent is."""
    save, saves = training.save_checkpoint, iter(range(1, SAVES_PER_LIFE + 1))

    def save_and_report(*arguments):
        save(*arguments)
        os.write(pipe, b".")
        if next(saves) == SAVES_PER_LIFE:
            signal.pause()

    training.save_checkpoint = save_and_report
    run(config)


@pytest.mark.parametrize(
    "overrides",
    [
        "dataset=friedman loss=wdrl noise=cauchy schedule=cosine epochs=8",
        "dataset=wave loss=wbm noise=gaussian noise.redraw=true mixup=true average=0.9 epochs=16",
        "dataset=wave loss=l1 optimizer=muon model.centred=true model.periodic=true epochs=16",
    ],
)
def test_a_run_killed_at_random_moments_ends_bit_for_bit_the_same(tiny, fork, overrides):
    config = load([*tiny, *overrides.split(), "checkpoint_seconds=0"])
    run(elsewhere(config))
    moments = random.Random(0)
    for _ in range(KILLS):
        reader, writer = os.pipe()
        child = fork(live_briefly, config, writer)
        os.close(writer)
        assert os.read(reader, 1)
        started = time.perf_counter()
        assert os.read(reader, 1)
        time.sleep(moments.random() * (time.perf_counter() - started))  # within a step or a save
        child.kill()
        child.join()
        os.close(reader)
        assert child.exitcode == -signal.SIGKILL
    assert folder_status(run_folder(config)).reason == "will resume from its checkpoint"
    assert len(records.read_history(run_folder(config))) >= 4  # the lives built on each other
    assert_as_if_uninterrupted(config)
    assert not list(run_folder(config).glob("*checkpoint-*"))
    if "wdrl" in overrides:
        fresh = training.Training(config).trainer.objective.state_dict()
        assert any((saved_state(config)["objective"][k] != v).any() for k, v in fresh.items())


def test_two_launches_at_once_train_once(troubled, tmp_path, fork, wait_until, monkeypatch):
    config = load([*troubled, "+loss.trouble=hold", "checkpoint_seconds=0"])
    first = fork(run, config)
    wait_until((tmp_path / "hold.waiting").exists)
    assert folder_status(run_folder(config)).state == "running"
    monkeypatch.setattr(records.log, "warning", lambda *_: (tmp_path / "go").touch())
    assert run(config)["status"] == "done"  # having said that it waits, which lets the first go on
    first.join()
    assert first.exitcode == 0
    assert (tmp_path / "hold.steps").stat().st_size == 24
    assert_as_if_uninterrupted(config)


@pytest.fixture
def halted(troubled, monkeypatch):
    """A run that failed after step 11, and can now go on."""
    config = load([*troubled, "+loss.trouble=raise", "checkpoint_seconds=0"])
    assert run(config)["status"] == "failed"
    monkeypatch.delenv("TROUBLE")
    return config


def flip_a_weight(content):
    middle = len(content) // 2
    return content[:middle] + bytes([content[middle] ^ 1]) + content[middle + 1 :]


@pytest.mark.parametrize("damage", [flip_a_weight, lambda content: content[:999], lambda _: b""])
def test_a_damaged_checkpoint_gives_way_to_the_one_before(halted, caplog, damage):
    path = run_folder(halted) / records.CHECKPOINT
    path.write_bytes(damage(path.read_bytes()))
    assert_as_if_uninterrupted(halted)
    assert f"{path} is damaged. Resuming from the one before, step 10" in caplog.text


def test_without_a_good_checkpoint_the_run_stops_and_deletes_nothing(halted):
    paths = list(run_folder(halted).glob("*.pt"))
    for path in paths:
        path.write_bytes(b"noise")
    with pytest.raises(InputError, match=r"Damaged checkpoint.*Delete .*checkpoint\.pt and "):
        run(halted)
    assert [path.read_bytes() for path in paths] == [b"noise"] * 2


def test_a_full_disk_keeps_the_last_checkpoint(halted, fork):
    def run_with_little_room():
        resource.setrlimit(resource.RLIMIT_FSIZE, (20_000, 20_000))
        with pytest.raises(InputError, match=r"Cannot write .*checkpoint\.pt: File too large"):
            run(halted)

    child = fork(run_with_little_room)
    child.join()
    assert child.exitcode == 0
    assert saved_state(halted)["step"] == 11
    assert not list(run_folder(halted).glob(".partial*"))
    assert_as_if_uninterrupted(halted)


def test_changed_data_never_reuses_a_result(tiny, tmp_path):
    path = tmp_path / FILES["ETTh1"].name
    path.parent.mkdir(exist_ok=True)
    config = load([*tiny, "dataset=etth1", "dataset.verify=false", f"data_dir={tmp_path}"])
    results = []
    for period in (7, 9):  # files of one size
        rows = "".join(f"0{f',{hour % period}' * len(CHANNELS)}\n" for hour in range(TEST_END))
        path.write_text(f"date,{','.join(CHANNELS)}\n{rows}")
        results.append(run(config))
    assert results[0]["name"] != results[1]["name"]
    assert results[0]["metrics"] != results[1]["metrics"]


def test_retraining_for_test_noise_leaves_a_finished_record_alone(tiny, monkeypatch):
    clean = load([*tiny, "checkpoint_seconds=0"])
    run(clean)
    (run_folder(clean) / records.CHECKPOINT).unlink()  # as in a clone of committed records

    def one_step(trainer):
        yield 0.1
        raise KeyboardInterrupt

    monkeypatch.setattr(Trainer, "steps", one_step)
    with pytest.raises(KeyboardInterrupt):
        run(load([*tiny, "checkpoint_seconds=0", "noise=gaussian", "noise.where=test"]))
    assert len(records.read_history(run_folder(clean))) == clean.epochs


@pytest.mark.skipif(not os.access("/proc/self/clear_refs", os.W_OK), reason="needs Linux")
def test_peak_memory_forgets_earlier_runs(tiny):
    before = run(load(tiny))["peak_memory_mb"]
    torch.ones(2**26)  # 256 MB
    assert run(load([*tiny, "seed=1"]))["peak_memory_mb"] < before + 100
