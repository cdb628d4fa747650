"""The claims of Kwon et al., on made-up records whose verdicts are known."""

import json

import pytest

from wbm.study import kwon


def outcome(config):
    """Noise costs WDRO nothing, and halves the others' accuracy. Mixup doubles its gradients."""
    penalized, mixup = config["loss"]["name"] == "gradient_penalty", config["mixup"]
    accuracy = 48 if config["noise"]["kinds"] and (mixup or not penalized) else 96
    size = (2 if mixup else 0.5) if penalized else 1
    rows = [{"epoch": e} | {f"input_gradient_p{p}": size**e for p in (25, 50, 75)} for e in (1, 2)]
    return {"error": 100 - accuracy, "history": rows}


def test_lost_accuracy_and_the_last_gradients_are_compared(made_up, planned, folder, yielded):
    made_up(folder, planned("cifar10"), outcome)
    found = yielded(kwon.accuracy, kwon.gradients)
    for name, ratio, verdict in [
        ("wdro", 0.5, "reproduced"),
        ("wdro+mix", 1, "not_reproduced"),
        ("wdro-gradient", 0.25, "reproduced"),
        ("wdro+mix-gradient", 4, "not_reproduced"),
    ]:
        finding = found[f"kwon-cifar10-{name}"]
        assert (finding.effect.median, finding.verdict) == (pytest.approx(ratio), verdict)
    assert found["kwon-cifar100-wdro"].verdict == "not_run"
    assert found["Table", "kwon_accuracy"].rows[1]["MIXUP"] == "48.0 [48.0, 48.0]"


def test_runs_on_the_official_archive_replace_those_on_a_subset(made_up, planned, folder, yielded):
    configs = planned("cifar10")
    made_up(folder, configs, lambda _: 1, fingerprint="subset")
    made_up(folder, configs, outcome, fingerprint="archive")
    found = yielded(kwon.accuracy)
    assert found["kwon-cifar10-wdro"].verdict == "reproduced"
    assert f"{len(configs)} on cifar10 with other data" in found["warnings"][0]


def test_a_theorem_needs_its_exponent(folder, yielded):
    measured = {"radius": [1, 2], "sample_0.5": [1, 2], "sample_1": [1, 2]}
    for name, power in (("sample", 1.5), ("perturbed", 1)):
        measured |= {f"{name}_0.5_exponent": power, f"{name}_1_exponent": 2}
    seeds = {f"approximation.{name}": [value] * 5 for name, value in measured.items()}
    (folder / "propositions.json").write_text(json.dumps(seeds))
    found = yielded(kwon.theorems)
    assert [found[f"kwon-theorem{n}"].verdict for n in (1, 4)] == ["reproduced", "not_reproduced"]
