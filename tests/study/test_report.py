"""Which records the papers' report takes, and what it says of them."""

import json
import runpy
from pathlib import Path

import pytest

from wbm.analysis.findings import Claim
from wbm.runs import identity, plans
from wbm.study import report
from wbm.study.study import Study
from wbm.study.wbm_paper import accuracy, headline
from wbm.sweeps.plan import plan, store_plans

RESULTS = Path(__file__).parents[2] / "results"
MINE = {"name": "mine", "_target_": "my.Loss", "label": "My loss", "colour": "#123456"}


def halved(config):
    return 2 if config["loss"]["name"] == "wbm" else 4


def of(configs, loss):
    return [config for config in configs if config["loss"]["name"] == loss]


def test_the_newest_version_of_a_loss_counts_once_all_of_it_is_there(
    made_up, planned, folder, yielded
):
    configs, edit = planned("ns_cauchy"), {"WBMLoss": "edited"}
    made_up(folder, configs, halved)
    made_up(folder, of(configs, "wbm"), lambda c: 8 if c["seed"] < 2 else "missing", edit)
    found = yielded(accuracy.figure_6)
    assert found["fig6-mse"].verdict == "not_run" and "seed=2,3,4" in found["fig6-mse"].missing[0]
    assert "25 on navier_stokes with other code of WBMLoss" in found["warnings"][0]
    made_up(folder, of(configs, "wbm"), lambda _: 8, edit)
    assert yielded(accuracy.figure_6)["fig6-mse"].effect.median == pytest.approx(2)


@pytest.mark.parametrize("change", [{"code": {"CNO": "edited"}}, {"fingerprint": "other"}])
def test_two_sides_never_differ_in_model_code_or_data(made_up, planned, folder, yielded, change):
    made_up(folder, planned("ns_cauchy", "wave_noise"), halved)
    made_up(folder, of(planned("ns_cauchy"), "wbm"), halved, **change)
    found = yielded(accuracy.figure_6, accuracy.figures_5_and_19)
    assert found["fig6-mse"].verdict == "not_run" and "loss=mse" in found["fig6-mse"].missing[0]
    assert found["fig5"].verdict == "reproduced"  # no claim compares two data sets


def test_a_stray_run_or_a_failure_sets_no_version(made_up, planned, folder, yielded):
    configs = planned("ns_cauchy")
    made_up(folder, configs, halved)
    made_up(folder, [configs[0] | {"epochs": 99}], halved, {"CNO": "edited"})
    made_up(folder, configs[:1], lambda _: {"error": None, "status": "failed"}, {"CNO": "broken"})
    assert yielded(accuracy.figure_6)["fig6-mse"].verdict == "reproduced"


def test_a_sweep_marks_the_runs_of_an_added_loss(tmp_path):
    overrides = [
        "experiment=transport",
        "profile=smoke",
        "add_loss=huber,l1",
        f"runs_dir={tmp_path}",
    ]
    store_plans(overrides, plan(overrides))
    runs = Study(tmp_path, "smoke").runs("transport")
    assert list(runs.method[runs.added]) == ["huber", "huber"]


def test_an_added_loss_is_drawn_and_changes_no_verdict(made_up, planned, folder):
    def everything():
        study = Study(folder)
        return [
            item for section in report.SECTIONS for part in section.parts for item in part(study)
        ]

    names = "ns_cauchy", "batch_size", "cifar10", "readings"
    made_up(folder, planned(*names), halved)
    before = [item for item in everything() if isinstance(item, Claim)]
    for name in names:
        configs = planned(name)
        added = {identity.key(c): c for c in (config | {"loss": MINE} for config in configs)}
        plans.store(folder, name, "cpu", [*configs, *added.values()], added)
        made_up(folder, added.values(), lambda _: 1)
    after = everything()
    assert [item for item in after if isinstance(item, Claim)] == before
    figures = {item.name: item.figure for item in after if hasattr(item, "figure")}
    for name in ("fig06", "fig20", "kwon_accuracy"):
        lines = figures[name].axes[0].lines
        assert [line.get_color() for line in lines if line.get_label() == "My loss"] == ["#123456"]


def test_a_part_of_the_study_is_reported_with_its_devices(wbm, made_up, planned, folder):
    def outcome(config):
        return {
            "error": halved(config),
            "device": "NVIDIA H100" if config["seed"] else "cpu",
            "cpu": "Xeon",
        }

    made_up(folder, planned("transport"), outcome)
    (folder / "figures").mkdir()
    for name in ("fig06.png", "mine.png"):
        (folder / "figures" / name).touch()
    (folder / "REPORT.md").write_text('<img src="figures/fig06.png">')
    code, printed = wbm("report", "--papers", folder)
    assert code == 0 and "Devices: NVIDIA H100 (24 runs); cpu: Xeon (6 runs)." in printed
    counts = [line.split() for line in printed.splitlines() if " WBM " in line]
    assert [(row[0], row[3]) for row in counts] == [
        ("Accuracy", "1"),
        ("Cost", "0"),
        ("Theory", "0"),
    ]
    numbers = (folder / "tables/discontinuous_levels.csv").read_text().splitlines()
    assert numbers[2].startswith("noise=gaussian,0,WBM,test_relative_l1,2,2,2,0.9375,5,10,")
    drawn = {path.stem for path in folder.glob("figures/*.png")}
    assert drawn == {"discontinuous", "fig03", "mine"}
    claims = {claim["id"]: claim for claim in json.loads((folder / "claims.json").read_text())}
    assert "different devices" in claims["discontinuous"]["notes"][0]


@pytest.mark.slow
def test_the_committed_verdicts_come_from_the_committed_records(wbm, tmp_path):
    assert wbm("report", "--papers", RESULTS, "--out", tmp_path)[0] == 0
    for name in ("claims.json", "REPORT.md"):
        assert (tmp_path / name).read_text() == (RESULTS / name).read_text()
    drawn, kept = ({p.name for p in folder.glob("figures/*")} for folder in (tmp_path, RESULTS))
    assert drawn == kept


def test_two_losses_from_plans_with_other_settings_are_not_compared(
    made_up, planned, folder, yielded
):
    longer = [config | {"epochs": 99} for config in planned("ns_cauchy")]
    plans.store(folder, "ns_cauchy", "cpu", longer)
    made_up(folder, longer + planned("wdrl_cauchy"), halved)
    items = accuracy.figure_6(Study(folder))
    found = {item.id: item.finding for item in items if isinstance(item, Claim)}
    assert found["fig6-wdrl"].setup == "25 epochs"  # against its own experiment's WBM
    (figure,) = (item for item in accuracy.figure_6(Study(folder)) if hasattr(item, "figure"))
    assert "WDRL" not in [line.get_label() for line in figure.figure.axes[0].lines]
    assert "99 epochs" in figure.small_print and found["fig6-mse"].setup == "99 epochs"
    plans.store(folder, "wdrl_cauchy", "cpu", of(planned("wdrl_cauchy"), "wdrl"))
    found = yielded(accuracy.figure_6)["fig6-wdrl"]
    assert (found.verdict, found.notes) == ("not_run", ["The two sides share no set-up."])


def test_results_with_another_network_are_not_outdated(made_up, planned, folder, yielded):
    made_up(folder, planned("ns_cauchy"), halved)
    wider = [c | {"model": c["model"] | {"width": 99}} for c in planned("ns_gaussian")]
    plans.store(folder, "ns_gaussian", "cpu", wider)
    made_up(folder, wider, lambda c: 10 * halved(c), {"CNO": "edited"})
    found = yielded(accuracy.figure_6, accuracy.figure_7)
    assert (found["fig6-mse"].verdict, found["fig7-mse"].verdict) == ("reproduced", "inconclusive")


def test_the_paper_size_stands_beside_the_study_with_the_seeds_it_has(made_up, planned, folder):
    made_up(folder, planned("ns_cauchy"), halved)
    beside = Path(f"{folder}-paper")
    configs = [c | {"profile": "paper", "epochs": 100} for c in planned("ns_cauchy")]
    plans.store(beside, "headline", "paper", configs)
    made_up(beside, configs, lambda c: 7 if c["seed"] < 3 else "missing")
    study = Study(folder)
    (table,), (claim,) = headline.table(study), headline.at_paper_size(study)
    cells = [row["WBM"] for row in table.rows if row["σ"] == "0.5"]
    assert cells == ["2.00 [2.00, 2.00], 5 seeds", "7.00 [7.00, 7.00], 3 of 5 seeds"]
    assert claim.finding.verdict == "not_run"


def test_pruning_leaves_only_what_the_report_uses(made_up, planned, folder):
    configs = planned("transport")
    made_up(folder / "runs", configs, halved, {"CNO": "old"})
    made_up(folder / "runs", configs + [c | {"epochs": 1} for c in configs], lambda _: 3)
    prune = runpy.run_path(RESULTS.with_name("scripts") / "prune_results.py")["prune"]
    assert prune(folder) == 2 * len(configs)
    assert list(Study(folder).runs("transport").error) == [3] * len(configs)
