"""From records with made-up errors, whose verdicts are known, to the reports."""

from pathlib import Path

import pytest

from wbm.study.study import Study
from wbm.study.wbm_paper import accuracy
from wbm.sweeps.plan import plan

RESULTS = Path(__file__).parents[2] / "results"


@pytest.fixture(scope="module")
def planned():
    return plan(["experiment=ns_cauchy", "profile=cpu"])


@pytest.fixture
def finding(planned, fabricate, tmp_path):
    """On "WBM beats MSE". The trivial predictor has an error of 10, and the others ``rest``."""

    def find(wbm_errors, rest=5.0):
        for config in planned:
            error = wbm_errors[config.seed] if config.loss["name"] == "wbm" else rest
            if error != "missing":
                fabricate(tmp_path, config, error)
        judged = {
            getattr(item, "id", ""): item for item in accuracy.figures_6_and_1(Study(tmp_path))
        }
        return judged["fig6-mse"].finding

    return find


@pytest.mark.parametrize(
    ("errors", "verdict", "median"),
    [
        ([1, 2, 3, 4, 4.5], "reproduced", 0.6),
        ([5, 6, 7, 8, 1e9], "not_reproduced", 1.4),
        ([1, 2, 3, 4, 6], "inconclusive", 0.6),
        ([1, 2, 3, 4, None], "inconclusive", 0.6),  # a diverged run is a loss, and is not dropped
    ],
)
def test_the_verdict_follows_the_paired_seeds(finding, errors, verdict, median):
    found = finding(errors)
    assert (found.verdict, found.seeds) == (verdict, [0, 1, 2, 3, 4])
    assert found.effect.median == pytest.approx(median)


def test_a_win_where_nothing_was_learned_is_inconclusive(finding):
    found = finding([9] * 5, rest=50)
    assert found.verdict == "inconclusive" and "trivial predictor" in found.notes[0]


def test_a_missing_run_is_named_and_leaves_no_verdict(finding):
    found = finding([1, 1, 1, "missing", 1])
    assert found.verdict == "not_run"
    assert "dataset=navier_stokes loss=wbm noise=cauchy sigma=0.5 seed=3" in found.missing


def test_ones_own_sweep_gets_a_table_and_a_figure_of_one_profile(wbm, fabricate, tmp_path):
    grid = ["dataset=wave", "loss=mse,l1", "noise=cauchy", "sigma=0.1,1", "seed=0,1,2"]
    for config in plan([*grid, "profile=cpu,smoke"]):
        fabricate(tmp_path, config, 2.0 if config.loss["name"] == "l1" else 8.0)
    code, printed = wbm("report", tmp_path)
    assert code == 1 and "mixes the profiles cpu and smoke" in printed
    code, printed = wbm("report", tmp_path, "--profile", "cpu")
    assert code == 0 and printed.count("0.250 [0.250, 0.250] × MSE") == 2
    assert {path.name for path in tmp_path.glob("report/figures/*")} == {"wave.png", "wave.pdf"}


@pytest.mark.slow
def test_the_committed_verdicts_come_from_the_committed_records(wbm, tmp_path):
    assert wbm("report", "--papers", RESULTS, "--out", tmp_path)[0] == 0
    for name in ("claims.json", "REPORT.md"):
        assert (tmp_path / name).read_text() == (RESULTS / name).read_text()
    drawn, kept = ({p.name for p in folder.glob("figures/*")} for folder in (tmp_path, RESULTS))
    assert drawn == kept
