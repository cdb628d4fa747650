"""Robust WBM's goals, on made-up records whose outcomes are known."""

import json

from wbm.study import robust_wbm


def outcome(config):
    """L1 has 2, the others 6, and robust WBM 1.5: but 3 under Gaussian noise, and 11 at seed 19."""
    loss = config["loss"]
    if loss["name"] != "robust_wbm":
        return 2 if loss["name"] == "l1" else 6
    error = 3 if "gaussian" in config["noise"]["kinds"] else 1.5
    error = 11 if config["seed"] == 19 else 4 if loss["squared"] else error
    return {"error": error, "metrics": {"repaired_recall": 0.75}}


def test_goals_and_tables(made_up, planned, folder, yielded):
    made_up(folder, planned("robust_wave", "robust_seeds", "robust_ablation"), outcome)
    slopes = {
        f"slopes.{name}": [-1, 1, 1.02] for name in ("mse", "l1", "huber", "wbm", "robust_wbm")
    }
    (folder / "propositions.json").write_text(json.dumps(slopes))
    found = yielded(*robust_wbm.SECTION.parts)
    goals = {
        (row["Data"], row["Condition"], row["Measure"]): (row["Measured"], row["Outcome"])
        for row in found["Table", "robust_goals"].rows
    }
    assert goals["Wave", "Cauchy", "error / the best other (L1)"] == ("0.750", "met")
    assert goals["Wave", "Cauchy", "error / WBM"] == ("0.250", "met")
    assert goals["Wave", "Gaussian", "error / the best other (L1)"] == ("1.50", "missed")
    assert goals["Wave", "75% mis-paired in groups", "error / L1"] == ("0.750", "missed")
    assert goals["Wave", "clean", "worst of 20 seeds / trivial predictor"] == ("1.10", "missed")
    assert goals["ETTh1", "clean", "error / the best other"] == ("–", "not run")
    assert goals["y = x + N(0, 1)", "batch 32", "fitted slope"] == ("1.00", "met")
    assert [row["Condition"] for row in found["Table", "robust_losses"].rows] == ["Gaussian"]
    ablation = found["Table", "robust_ablation"].rows[0]
    assert [ablation[part][:3] for part in ("Neither (WBM)", "Anchor only", "Both")] == [
        "6.0",
        "4.0",
        "1.5",
    ]
    assert found["Table", "robust_detection"].rows[0]["Re-paired: recall"] == "0.75"
    assert found["Table", "robust_slopes"].rows[0]["Seeds with the wrong sign"] == "1 of 3"
