"""docs/extending.md, run as it is written, at the smoke profile."""

import re
import shlex
from pathlib import Path

import pytest
import torch

import wbm as package
from wbm.runs import plans, records, training
from wbm.runs.config import load
from wbm.runs.locate import run_folder
from wbm.runs.run import run

PAGE = (Path(__file__).parents[2] / "docs/extending.md").read_text()
FILES = re.findall(r"```(?:python|yaml)\n# (\S+)\n(.*?)```", PAGE, re.DOTALL)
COMMANDS = "".join(re.findall(r"```sh\n(.*?)```", PAGE, re.DOTALL)).splitlines()
QUICK = ["profile=smoke", "picture=false", "wandb.mode=disabled", "device=cpu", "cache_dir=cache"]


@pytest.fixture
def call(wbm, write, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for name, text in FILES:
        write(name, text)

    def call(command):
        arguments = shlex.split(command)[1:]
        if re.search(" -m |experiment=", command):
            arguments.insert(1, "launcher.workers=1")  # this process, unless the command says more
        code, printed = wbm(*arguments, *QUICK * (arguments[0] == "train"))
        assert code == 0, printed
        return printed

    return call


def test_a_loss_a_model_and_a_data_set_of_ones_own(call):
    printed = [call(command) for command in COMMANDS if "fno" not in command]
    done = [r["config"] for r in records.read_all("runs") if r["status"] == "done"]
    for part, name in (("loss", "charbonnier"), ("model", "linear"), ("dataset", "ripples")):
        assert any(config[part]["name"] == name for config in done)
    planned = plans.read_all("runs", "smoke")["first_result"]
    assert planned[-1]["config"]["loss"]["colour"] == "#AA4499" and "Charbonnier" in printed[2]


def test_a_class_in_the_working_folder_reaches_the_workers(call):
    Path("mine/loss/charbonnier.py").rename("charbonnier.py")
    launch = "wbm train -m --config-dir mine dataset=ripples model=linear loss=charbonnier"
    assert "2 runs: 2 done" in call(f"{launch} seed=0,1 launcher.workers=2")


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ("_target_: torch.nn.L1Loss", "needs a `name` and a `_target_`"),
        ("{name: a, _target_: absent.Loss}", "Cannot import absent.Loss"),
        ("{name: a, _target_: torch.nn.Linear}", "loss.in_features is missing"),
    ],
)
def test_a_mistake_in_the_file_is_named(wbm, tiny, write, tmp_path, content, cause):
    write("loss/a.yaml", content)
    code, printed = wbm("train", *tiny, "loss=a", "--config-dir", tmp_path)
    assert code == 1 and cause in printed and "Traceback" not in printed


@pytest.mark.slow
def test_an_fno_trains_resumes_and_loads(call, monkeypatch):
    (command,) = (command for command in COMMANDS if "fno" in command)
    call(command)
    (whole,) = records.read_all("runs")
    losses = [row["train_loss"] for row in records.read_history(whole["folder"])]
    assert losses[-1] < losses[0]

    def save_and_stop(*arguments, save=training.save_checkpoint):
        save(*arguments)
        raise KeyboardInterrupt

    settings = ["hydra.searchpath=['file://mine']", *command.split()[4:], *QUICK]
    config = load([*settings, "runs_dir=resumed", "checkpoint_seconds=0"])
    with monkeypatch.context() as patch:
        patch.setattr(training, "save_checkpoint", save_and_stop)
        for step in (1, 2):
            with pytest.raises(KeyboardInterrupt):
                run(config)
            saved = torch.load(run_folder(config) / records.CHECKPOINT, weights_only=True)
            assert saved["trainer"]["step"] == step
    assert run(config)["metrics"] == whole["metrics"]
    assert package.load(whole["folder"]).predict(torch.rand(2, 1, 40, 40)).shape == (2, 1, 40, 40)


FROM_NUMPY = """
import numpy as np
from wbm.data.base import Dataset, Split

class Ripples:
    kind = "table"
    def __init__(self, rows): ...
    def fingerprint(self, folders):
        return "generated"
    def load(self, folders, seed):
        x = np.random.default_rng(seed).normal(size=(32, 2))
        return Dataset(self.kind, *[Split(x, {targets})] * 3)
"""
OWN = shlex.split("train --config-dir mine dataset=ripples model=linear loss=charbonnier")


@pytest.mark.parametrize(
    ("targets", "outcome"),
    [
        ("x[:, :1]", "done"),
        ("x[:, 0]", "inputs of shape [32, 2] and targets of shape [32]."),
        ("x[1:]", "inputs of shape [32, 2] and targets of shape [31, 2]."),
    ],
)
def test_data_from_numpy_trains_or_its_shape_is_named(call, wbm, write, targets, outcome):
    write("mine/dataset/ripples.py", FROM_NUMPY.format(targets=targets))
    code, printed = wbm(*OWN, *QUICK, "noise=cauchy")
    assert outcome in printed and code == (outcome != "done")


def test_predictions_are_not_broadcast_against_the_targets(call, wbm, write):
    model = dict(FILES)["mine/model/linear_map.py"]
    write("mine/model/linear_map.py", model.replace("unflatten(1, self.shape)", "squeeze(1)"))
    code, printed = wbm(*OWN, *QUICK)
    assert code == 1 and "predicts shape [512] for targets of shape [512, 1]" in printed
    assert not any(map(records.is_final, records.read_all("runs")))
