"""Results follow the code."""

import shutil

import pytest

from wbm.analysis.runs import load_runs
from wbm.runs import edits, harmless, locate, neutral, packs, records, returns
from wbm.runs.code import code_digest
from wbm.runs.config import load
from wbm.runs.force import set_aside
from wbm.runs.run import run
from wbm.study.study import Study
from wbm.sweeps.plan import _compose

LOSS = """
from torch import nn

class Mine(nn.Module):
    def __init__(self, power: float = 1.0{option}):
        super().__init__()
        self.power = power
        {keep}

    def forward(self, prediction, target):
        return (prediction - target).abs().pow(self.power).mean(){more}
"""
GAINED = {"option": ", gain: float = 1.0", "keep": "self.gain = gain"}
NOISE = """
from dataclasses import dataclass
from wbm.noise import Noise

@dataclass(frozen=True, kw_only=True)
class Offset(Noise):
    {option}
    def __call__(self, values, generator, groups=None):
        return values + {offset}
"""


@pytest.fixture
def edit(write):
    def edit(yaml="", **pieces):
        write("mine/loss/mine.yaml", f"name: mine\n_target_: my_loss.Mine\npower: 1.0\n{yaml}")
        write(
            "mine/loss/my_loss.py", LOSS.format(**{"option": "", "keep": "", "more": ""} | pieces)
        )

    edit()
    return edit


@pytest.fixture
def sweep(wbm, tiny, tmp_path):
    def launch(*overrides, command=("train", "-m", "launcher.workers=1")):
        _compose.cache_clear()  # one process stands for several, which each read the files anew
        code, printed = wbm(*command, *tiny, *overrides, "--config-dir", tmp_path / "mine")
        assert code == 0, printed
        return printed

    return launch


def contents(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def versions(tmp_path):
    mine = (r for r in records.read_all(tmp_path) if r["config"]["loss"]["name"] == "mine")
    return {record["version"]["loss"] for record in mine}


def test_an_edited_loss_is_retrained_and_never_pooled(edit, sweep, tmp_path):
    sweep("loss=mine,l1", "seed=range(3)")
    before = contents(tmp_path / "runs")
    edit(more=" ** 2")
    shown = sweep("loss=mine", command=["status"])
    assert "from before an edit to Mine" in shown and contents(tmp_path / "runs") == before
    assert "To do: 2 runs" in sweep("loss=mine,l1", "seed=range(2)")
    assert before.items() <= contents(tmp_path / "runs").items()
    found = records.read_all(tmp_path)
    assert len(versions(tmp_path)) == 2
    assert len({record["metrics"]["test_mae"] for record in found[-2:] + found[:6]}) == 5
    reported = load_runs(tmp_path).query("method == 'mine'").groupby("loss.version").seed
    assert list(reported.agg(sorted)) == [[0, 1, 2], [0, 1]]
    edit()
    assert "To do: 0 runs" in sweep("loss=mine", "seed=range(3)")


def test_a_declared_edit_keeps_the_last_results_only(wbm, edit, sweep, tmp_path):
    declare = ["harmless", "--runs-dir", tmp_path / "runs", "--config-dir", tmp_path / "mine"]
    sweep("loss=mine", "seed=2")
    edit(more=" ** 2")
    sweep("loss=mine", "seed=0,1")
    edit(more=".square()")
    assert "2 earlier runs count again" in wbm(*declare, "Mine")[1]
    assert "no edit to declare" in wbm(*declare, "Mine")[1]
    assert "To do: 1 runs" in sweep("loss=mine", "seed=0,1,2")
    assert len(versions(tmp_path)) == 2
    assert "They use: Friedman, MLP, Mine" in wbm(*declare, "Mien")[1]


def test_an_edit_to_a_nested_part_counts(write, sweep):
    base = "from wbm.losses import L1Loss\nclass Base(L1Loss):\n    factor = {}"
    write("mine/my_base.py", base.format(1))
    write(
        "mine/loss/nested.yaml",
        "{name: nested, _target_: wbm.losses.CVaRLoss, base: {_target_: my_base.Base}}",
    )
    sweep("loss=nested,cvar")
    write("mine/my_base.py", base.format(2))
    assert "To do: 1 runs" in sweep("loss=nested,cvar")


@pytest.mark.parametrize("yaml", ["", "gain: 1.0"])
def test_an_option_at_a_neutral_default_keeps_the_results(edit, sweep, tmp_path, yaml):
    sweep("loss=mine", "seed=0,1")
    edit(yaml, more=" ** self.gain", **GAINED)
    before = contents(tmp_path / "runs")
    sweep("loss=mine", "dry_run=true")
    assert contents(tmp_path / "runs") == before
    assert "To do: 1 runs" in sweep("loss=mine", "seed=0,1,2")
    assert "To do: 1 runs" in sweep("loss=mine", "++loss.gain=1,2")
    runs = load_runs(tmp_path)
    assert len(versions(tmp_path)) == 1 and sorted(runs["loss.gain"]) == [1, 1, 1, 2]


def test_spelling_out_a_default_is_the_same_run(edit, sweep):
    edit(**GAINED)
    sweep("loss=mine")
    edit("gain: 1.0", **GAINED)
    assert "To do: 0 runs" in sweep("loss=mine")


@pytest.mark.parametrize("more", [" ** (2 * self.gain)", " ** (self.gain * self.power)"])
def test_an_option_that_is_not_neutral_at_every_setting_does_not(edit, sweep, monkeypatch, more):
    monkeypatch.setattr(neutral, "SECONDS", 0)  # one epoch of three
    sweep("loss=mine", "loss.power=2,1")
    edit(more=more, **GAINED)
    assert "To do: 1 runs" in sweep("loss=mine")
    monkeypatch.setattr(neutral, "_repeats", None)  # it is tried once
    assert "To do: 1 runs" in sweep("loss=mine", "loss.power=2")


def test_an_option_is_replayed_at_the_settings_of_other_sweeps_too(edit, sweep):
    other = ["loss=mine", "loss.power=2", "noise=gaussian"]
    sweep("loss=mine")
    sweep(*other)
    edit(more=" ** (self.gain * self.power)", **GAINED)
    sweep("loss=mine")
    assert "To do: 1 runs" in sweep(*other)


def test_a_spelled_default_is_not_taken_for_an_earlier_default(edit, sweep):
    first = {"more": " ** self.gain", **GAINED, "option": ", gain: float = 2.0"}
    edit(**first)
    sweep("loss=mine")
    edit("gain: 1.0", **first | GAINED)
    sweep("loss=mine")
    edit("gain: 1.0", **first)
    assert "To do: 1 runs" in sweep("loss=mine")


def test_a_result_does_not_outlive_a_withdrawn_declaration(wbm, tiny, edit, sweep, tmp_path):
    mine = ["--config-dir", tmp_path / "mine"]
    sweep("loss=mine")
    edit(more=" ** 2")
    wbm("harmless", "Mine", "--runs-dir", tmp_path / "runs", *mine)
    sweep("loss=mine", "seed=1")
    (tmp_path / "runs" / edits.FILE).unlink()
    edit()
    code, printed = wbm("train", *tiny, "loss=mine", "seed=1", *mine)
    assert code == 1 and "another version of Mine" in printed
    assert "1 runs: 1 done" in sweep("loss=mine", "seed=1", "force=true")


def test_the_papers_report_follows_an_edit_that_is_undone(write, edit, sweep, tmp_path):
    def reported():
        return list(Study(tmp_path / "runs").runs("own").error)

    write("mine/experiment/own.yaml", "grids: ['dataset=friedman loss=mine seed=0']")
    errors = []
    for more in ("", " ** 2") * 2:
        edit(more=more)
        sweep("experiment=own")
        errors.append(reported())
        assert (tmp_path / "runs" / returns.FILE).exists() == (len(errors) > 2)
    assert errors[0] == errors[2] != errors[1] == errors[3]
    before = contents(tmp_path / "runs")
    sweep("experiment=own")
    assert contents(tmp_path / "runs") == before


def test_a_neutral_default_that_changes_must_be_spelled_out(wbm, tiny, edit, sweep, tmp_path):
    sweep("loss=mine")
    edit(**GAINED)
    sweep("loss=mine")
    edit(**GAINED | {"option": ", gain: float = 2.0"})
    code, printed = wbm("train", *tiny, "loss=mine", "--config-dir", tmp_path / "mine")
    assert code == 1 and "The default of loss.gain is no longer 1.0" in printed


@pytest.mark.parametrize("seconds", [0, 10])
@pytest.mark.parametrize(("default", "left"), [(1, 0), (2, 1)])
def test_a_noise_on_the_test_inputs_is_compared_by_its_scores(
    write, sweep, monkeypatch, default, left, seconds
):
    monkeypatch.setattr(neutral, "SECONDS", seconds)
    write("mine/noise/offset.yaml", "{where: test, kinds: {offset: {_target_: my_noise.Offset}}}")
    write("mine/noise/my_noise.py", NOISE.format(option="", offset=1))
    sweep("noise=offset")
    write("mine/noise/my_noise.py", NOISE.format(option=f"by: int = {default}", offset="self.by"))
    assert f"To do: {left} runs" in sweep("noise=offset")


def test_an_edited_data_set_does_not_read_the_old_cache(write, sweep, tmp_path):
    data = """
        from wbm.data.pde import Wave
        class Mine(Wave):
            def generate(self, numbers):
                return super().generate(numbers) ** {}
    """
    for power in (1, 3):
        write("mine/my_data.py", data.format(power))
        sweep("dataset=wave", "dataset._target_=my_data.Mine", "epochs=1")
    first, second = (r["metrics"]["baseline_test_mae"] for r in records.read_all(tmp_path))
    assert first != second


def test_a_reused_result_says_so_and_force_keeps_it(wbm, troubled, tmp_path):
    assert "earlier result" not in wbm("train", *troubled)[1]
    (first,) = records.read_all(tmp_path)
    assert "earlier result" in wbm("train", *troubled)[1]
    assert "earlier result" not in wbm("train", *troubled, "force=true")[1]
    (second,) = records.read_all(tmp_path)
    assert second["ended"] != first["ended"] and (tmp_path / "none.steps").stat().st_size == 2 * 24
    (earlier,) = first["folder"].glob("earlier/*")
    assert records.read_result(earlier)["ended"] == first["ended"]
    assert (earlier / records.CHECKPOINT).exists()


def test_force_retrains_a_packed_sweep(wbm, troubled, tmp_path):
    launch = ["train", "-m", "launcher.workers=1", *troubled, "noise.where=test"]
    both, steps = [*launch, "noise=none,gaussian"], tmp_path / "none.steps"
    wbm(*both)
    assert "To do: 1 runs" in wbm(*launch, "noise=gaussian", "force=true")[1]
    assert steps.stat().st_size == 2 * 24 and "Reusing 2 earlier results" in wbm(*both)[1]
    records.pack(tmp_path / "runs")
    for record in records.read_all(tmp_path):
        shutil.rmtree(record["folder"])
    wbm(*both, "force=true", "dry_run=true")
    assert not list((tmp_path / "runs").glob("*/"))
    steps.unlink()
    assert wbm(*both, "force=true")[0] == 0 and steps.stat().st_size == 24
    assert records.pack(tmp_path / "runs") == 2 and len(records.read_all(tmp_path)) == 2
    assert len((tmp_path / "runs" / "records.jsonl").read_text().splitlines()) == 4


@pytest.mark.parametrize("renamed", [False, True])
def test_a_forced_sweep_that_is_half_done_has_gaps(wbm, tiny, tmp_path, renamed):
    runs, configs = tmp_path / "runs", [load([*tiny, f"seed={seed}"]) for seed in (0, 1)]
    for record in map(run, configs):
        name = record["name"][:-12] + "0" * 12 if renamed else record["name"]  # as in format 1
        packs.add(runs, [(record | {"name": name}, [])])
        shutil.rmtree(runs / record["name"])
    set_aside(configs)
    ended = run(configs[0])["ended"]
    assert [record["ended"] for record in records.read_all(runs)] == [ended]
    assert "1 runs: 1 done" in wbm("status", f"runs_dir={runs}")[1]


@pytest.mark.parametrize("line", ["device=cuda:99", "-m device=cuda:99", "-m launcher=slurm"])
def test_force_leaves_the_result_if_nothing_can_start(wbm, tiny, tmp_path, monkeypatch, line):
    first = run(load(tiny))
    monkeypatch.setenv("PATH", str(tmp_path))
    assert wbm("train", *tiny, "force=true", *line.split())[0] == 1
    assert [record["ended"] for record in records.read_all(tmp_path)] == [first["ended"]]


@pytest.mark.parametrize("force", ["false", "true"])
def test_an_interrupted_run_says_how_to_resume(wbm, tiny, monkeypatch, force):
    def interrupt(*_):
        raise KeyboardInterrupt

    monkeypatch.setattr("wbm.runs.run.run", interrupt)
    code, printed = wbm("train", *tiny, f"force={force}")
    assert code == 130 and ("without force=true" in printed) == (force == "true")


def test_maintainers_declare_for_everyone(wbm, tiny, tmp_path, monkeypatch):
    shipped = shutil.copytree(edits.PROJECT_FILE.parent, tmp_path / "configs") / edits.FILE
    monkeypatch.setattr(edits, "PROJECT_FILE", shipped)
    configs = [load([*tiny, f"loss={loss}"]) for loss in ("l1", "huber")]
    before = [run(config)["ended"] for config in configs]

    def after_edits(target):
        return code_digest(target) + "e" * (target.__name__ in ("L1Loss", "HuberLoss"))

    for module in (harmless, locate):
        monkeypatch.setattr(module, "code_digest", after_edits)
    printed = wbm("harmless", "--project", "--changed", "HuberLoss")[1]
    assert printed == "HuberLoss: starts a new version\nL1Loss: keeps its results\n"
    assert [run(config)["ended"] in before for config in configs] == [True, False]
    assert not harmless.undeclared()


def test_a_new_option_is_replayed_with_files_beside_the_runs(edit, sweep, tmp_path):
    sweep("loss=mine")
    (folder,) = (tmp_path / "runs").iterdir()
    for name in ("notes.txt", f"{folder.name}.tar"):
        folder.with_name(name).touch()
    edit(more=" ** self.gain", **GAINED)
    assert "To do: 0 runs" in sweep("loss=mine")


def test_a_real_edit_can_follow_a_neutral_one(edit, sweep, tmp_path):
    sweep("loss=mine")
    edit(more=" ** self.gain", **GAINED)
    sweep("loss=mine")
    edit(more=" ** (2 * self.gain)", **GAINED)
    assert "To do: 1 runs" in sweep("loss=mine")
    assert len(versions(tmp_path)) == 2


def test_a_report_takes_corrected_looks_without_training(wbm, edit, sweep, tmp_path):
    edit("label: Draft\ncolour: redish")
    sweep("loss=mine")
    code, printed = wbm("report", tmp_path / "runs")
    assert code == 1 and "--config-dir" in printed
    edit("label: Final\ncolour: red\nmarker:")
    code, printed = wbm("report", tmp_path / "runs", "--config-dir", tmp_path / "mine")
    assert code == 0 and "Final" in printed and "Draft" not in printed


def test_status_takes_a_folder_as_report_does(wbm, tiny, tmp_path):
    wbm("train", *tiny)
    folder = (tmp_path / "runs").rename(tmp_path / "résultats")
    assert "1 runs: 1 done" in wbm("status", folder)[1]
