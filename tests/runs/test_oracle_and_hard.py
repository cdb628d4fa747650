from typing import get_args

import pytest
import torch
from sklearn.metrics import average_precision_score

from wbm.analysis.runs import load_runs
from wbm.runs import build
from wbm.runs.config import HardKind, load
from wbm.runs.corruption import Corruption
from wbm.runs.detection import average_precision
from wbm.seeding import stream


def data(*overrides):
    return build.load_data(load(["dataset=oscillator", *overrides]))


@pytest.mark.parametrize("noise", ["shift", "mispair"])
def test_the_oracle_trains_on_exactly_the_samples_that_were_left_alone(noise):
    config, clean = load(["dataset=oscillator", f"noise={noise}", "oracle=true"]), data()
    injected = Corruption(config).injected(clean.train)
    kept, train = (
        ~(injected.mispaired | injected.beyond_repair),
        Corruption(config).apply(clean).train,
    )
    assert train.inputs.equal(clean.train.inputs[kept]) and 1400 < len(train) < 1440
    assert train.targets.equal(clean.train.targets[kept])


def test_the_oracle_is_another_method_in_the_same_condition(wbm, tiny, tmp_path):
    for oracle in ("false", "true"):
        assert (
            wbm("train", *tiny, "loss=l1", "noise=stuck", "hard=rare", f"oracle={oracle}")[0] == 0
        )
    runs = load_runs(tmp_path / "runs")
    assert sorted(runs.method) == ["l1", "l1+oracle"] and runs.condition.nunique() == 1
    assert "L1 (oracle)" in wbm("report", tmp_path / "runs")[1]


@pytest.mark.parametrize(
    ("overrides", "cause"),
    [
        ("oracle=true", "needs a noise"),
        ("oracle=true noise=cauchy noise.fraction=1", "nothing to train on"),
        ("hard=rare dataset=cifar10", "does not fit"),
        ("hard=easy", "zeros20"),
    ],
)
def test_what_makes_no_sense_is_named(wbm, tiny, overrides, cause):
    code, printed = wbm("train", *tiny, *overrides.split())
    assert code == 1 and cause in printed


@pytest.mark.parametrize("kind", get_args(HardKind))
def test_hard_data_has_other_targets_for_the_same_inputs(kind):
    plain, hard = data(), data(f"hard={kind}")
    assert hard.train.inputs.equal(plain.train.inputs) and hard.test.targets.isfinite().all()
    assert (hard.train.targets - plain.train.targets).abs().mean() > 0.05
    if kind.startswith("zeros"):
        commonest = hard.test.targets.unique(return_counts=True)[1].max()
        assert commonest / hard.test.targets.numel() == pytest.approx(int(kind[5:]) / 100, abs=0.03)
    if kind == "rare":
        raised = hard.test.targets[:, 0] > plain.test.targets[:, 0] + 3.9
        assert raised.float().mean() == pytest.approx(0.05, abs=0.015)
    if kind in ("uneven", "sorted"):  # their noise is on the training targets alone
        torch.testing.assert_close(hard.test.targets, plain.test.targets)


def test_average_precision_is_scikit_learns_also_on_ties():
    scores, chance = torch.rand(2, 200, generator=stream(0))
    scores, truth = (5 * scores).round(), chance < scores
    assert average_precision(scores, truth) == pytest.approx(average_precision_score(truth, scores))
