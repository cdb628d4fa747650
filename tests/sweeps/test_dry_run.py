import re

import pytest
import torch

from wbm.data.base import Folders
from wbm.data.cifar import CIFAR
from wbm.data.ett import CHANNELS, ETT, TEST_END
from wbm.data.friedman import Friedman
from wbm.data.pde import Wave
from wbm.data.stand_in import stand_in
from wbm.runs import records
from wbm.runs.config import load
from wbm.runs.locate import run_folder
from wbm.runs.run import run
from wbm.sweeps import cost
from wbm.sweeps.plan import plan


def table(printed):
    """Runs, done, to do and steps, by experiment."""
    rows = re.findall(r"^(\w+)((?: +[\d,]+){4}) ", printed, re.MULTILINE)
    return {name: [int(n.replace(",", "")) for n in numbers.split()] for name, numbers in rows}


def test_it_counts_by_experiment_and_writes_nothing(wbm, tiny, tmp_path):
    (tmp_path / "experiment").mkdir()
    (tmp_path / "experiment/a.yaml").write_text("grids: ['loss=l1,mse,huber']")
    (tmp_path / "experiment/b.yaml").write_text(
        "grids: ['loss=mse noise=none,gaussian noise.where=test']"
    )
    run(load([*tiny, "loss=l1"]))
    before = sorted(tmp_path.rglob("*"))
    asked = ["--config-dir", tmp_path, "experiment=a,b", "dry_run=true", "launcher=slurm"]
    code, printed = wbm("train", *tiny, *asked)
    assert code == 0 and "timed here on the CPU with launcher.threads=2" in printed
    assert table(printed) == {"a": [3, 1, 2, 48], "b": [2, 0, 2, 24], "total": [4, 1, 3, 48]}
    assert sorted(tmp_path.rglob("*")) == before and torch.get_num_threads() == 1


def test_it_neither_downloads_nor_generates(wbm, tiny, tmp_path):
    data = ["dataset=navier_stokes,etth1,cifar10", f"data_dir={tmp_path / 'data'}"]
    code, printed = wbm("train", *tiny, *data, "dry_run=true")
    assert code == 0 and table(printed)["total"][:3] == [3, 0, 3] and "Not est" not in printed
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize("profile", ["cpu", "paper"])
def test_it_estimates_each_kind_of_data_at_the_real_profiles(wbm, tmp_path, monkeypatch, profile):
    monkeypatch.setattr(cost, "_measure", lambda *_: cost.Pace(1e-3, 1e-4, 0, "made up"))
    asked = ["dataset=wave,navier_stokes,etth1,cifar10,friedman", f"profile={profile}"]
    code, printed = wbm("train", *asked, "device=cpu", f"runs_dir={tmp_path}", "dry_run=true")
    assert code == 0 and table(printed)["total"][:3] == [5, 0, 5] and "Not est" not in printed


def test_it_says_what_it_could_not_estimate(wbm, tiny, tmp_path, monkeypatch):
    code, printed = wbm("train", *tiny, "device=cuda:99", "dry_run=true")
    assert code == 0 and table(printed) == {"total": [1, 0, 1, 0]}
    assert "Not estimated: 1 runs of dataset=friedman" in printed and "cuda:99" in printed

    absent = ["dataset=etth1", "dataset.verify=false", f"data_dir={tmp_path}"]
    assert "1 runs cannot start: " in wbm("train", *tiny, *absent, "dry_run=true")[1]

    monkeypatch.setattr("wbm.data.stand_in.Friedman", Wave)  # now it is a user's data set
    monkeypatch.setattr(Friedman, "load", lambda *_: pytest.fail("it was loaded"))
    assert "its size is unknown" in wbm("train", *tiny, "dry_run=true")[1]


@pytest.mark.parametrize(
    "source",
    [
        Wave(size=8, train=5, validation=0, test=3),
        ETT(look_back=48, horizon=12, stride=7, verify=False),
        CIFAR(train=4, validation=2, test=3),
    ],
)
def test_a_stand_in_has_the_sizes_of_the_real_data(source, tmp_path):
    rows = (f"d{f',{hour}' * len(CHANNELS)}" for hour in range(TEST_END))
    (tmp_path / "ett").mkdir()
    (tmp_path / "ett/ETTh1.csv").write_text("\n".join([",".join(["date", *CHANNELS]), *rows]))
    (tmp_path / "cifar-10-batches-bin").mkdir()
    for name in ("data_batch_1.bin", "test_batch.bin"):
        (tmp_path / "cifar-10-batches-bin" / name).write_bytes(bytes(3073 * 8))

    def sizes(data):
        return [(s.inputs.shape, s.targets.shape) for s in (data.train, data.validation, data.test)]

    folders = Folders(tmp_path, tmp_path)
    assert sizes(stand_in(source, folders)) == sizes(source.load(folders, 0))


def test_the_steps_and_the_disk_are_those_of_the_run(tiny):
    config = load([*tiny, "dataset=wave", "dataset.train=25", "picture=true"])
    estimate = cost.Estimator(1)([config])
    run(config)
    folder = run_folder(config)
    assert estimate.steps == torch.load(folder / records.CHECKPOINT)["trainer"]["step"] == 9
    assert estimate.disk == pytest.approx(sum(p.stat().st_size for p in folder.iterdir()), rel=0.3)


@pytest.mark.parametrize(
    ("seconds_a_sample", "timed"),
    [
        (
            1e-4,
            [
                ("l1", 2),
                ("l1", 16),
                ("l1", 16),
                ("wbm", 16),
                ("wdrl", 2),
                ("wdrl", 16),
                ("wdrl", 16),
            ],
        ),
        (0.07, [("l1", 2), ("l1", 4), ("wdrl", 2), ("wdrl", 4)]),
        (1.0, [("l1", 2), ("wdrl", 2)]),
    ],
)
def test_a_slow_model_is_timed_seldom_and_on_part_of_a_batch(
    tiny, monkeypatch, seconds_a_sample, timed
):
    asked = []

    def measure(config, data, batch):
        asked.append((config.loss["name"], batch))
        return cost.Pace(seconds_a_sample, seconds_a_sample / 4, 0, "made up")

    monkeypatch.setattr(cost, "_measure", measure)
    estimate = cost.Estimator(1)
    for config in plan([*tiny, "loss=l1,wbm,wdrl", "loss.delta=0.1,0.2", "seed=0,1"]):
        samples = 3 * 128 + (3 * 512 + 2048) / 4
        assert estimate([config]).seconds == pytest.approx(samples * seconds_a_sample)
    assert asked == timed
