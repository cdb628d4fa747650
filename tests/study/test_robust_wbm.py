"""Robust WBM's goals, on made-up records whose outcomes are known."""

import json

from wbm.study import robust_wbm


def outcome(config):
    """L1 has 2, the oracles 1 and 3, and the others 6. Robust WBM has 1.1, but for a few cases."""
    loss, noises = config["loss"], config["noise"]["kinds"]
    if config["oracle"]:
        return 1 if loss["name"] == "mse" else 3
    if loss["name"] == "barron" and "slip" in noises and config["seed"] == 0:
        return "missing"
    if loss["name"] != "robust_wbm":
        return 2 if loss["name"] == "l1" else 6
    error = 3 if "gaussian" in noises or (config["hard"], config["seed"]) == ("rare", 4) else 1.1
    error = 11 if config["seed"] == 19 else 4 if loss["squared"] else error
    return {"error": error, "metrics": {"average_precision": 0.75}}


def test_goals_and_tables(made_up, planned, folder, yielded):
    experiments = "robust_friedman", "robust_seeds", "robust_ablation", "robust_breakdown"
    made_up(folder, planned(*experiments), outcome)
    slopes = {
        f"slopes.{name}": [-1, 1, 1.02] for name in ("mse", "l1", "huber", "wbm", "robust_wbm")
    }
    (folder / "propositions.json").write_text(json.dumps(slopes))
    found = yielded(*robust_wbm.SECTION.parts)
    goals = {
        (row["Condition"], row["Goal"]): (row["Against"], row["Ratio"][:4], row["Outcome"])
        for row in found["Table", "robust_goals"].rows
        if row["Data"] == "Friedman"
    }
    assert goals["Cauchy on 30%", "≤ 1.15"] == ("MSE (oracle)", "1.10", "met")
    assert goals["Cauchy on 30%", "≤ 1.05"] == ("L1", "0.55", "met")
    assert goals["shift on 30%", "≤ 0.5"] == ("L1", "0.55", "missed")
    assert goals["Gaussian on 60%", "≤ 1.3"] == ("MSE (oracle)", "3.00", "missed")
    assert goals["Gaussian on 100%", "≤ 1.1"] == ("L1", "1.50", "missed")
    assert goals["mis-pairing on 100%, in groups", "≤ 1.1"] == ("WBM", "0.18", "met")
    assert goals["a rare regime", "≤ 1.05"] == ("L1", "0.55", "inconclusive")
    assert goals["decimal slips on 30%", "≤ 1.05"] == ("Barron", "–", "not run")
    hard = found["Table", "robust_summary"].rows[0]
    assert (hard["Met"], hard["Inconclusive"], hard["Median within"]) == ("10", "1", "11 of 11")
    assert found["Table", "robust_seeds"].rows[0]["Worst"] == "1.10"
    ablation = found["Table", "robust_ablation"].rows[0]
    assert [ablation[part][:3] for part in ("Robust WBM", "Squared error")] == ["1.1", "4.0"]
    assert found["Table", "robust_detection"].rows[0]["Average precision"] == "0.75"
    assert found["Table", "robust_slopes"].rows[0]["Seeds with the wrong sign"] == "1 of 3"
    lines = found["Picture", "robust_breakdown"].figure.axes[0].lines
    (curve,) = (line for line in lines if line.get_label() == "L1 (oracle)")
    assert list(curve.get_xdata()) == [0.15, 0.3, 0.45, 0.6, 0.75, 0.9]


def test_tables_and_fields_share_one_column_for_each_loss(made_up, planned, folder, yielded):
    made_up(folder, planned("robust_friedman", "robust_navier_stokes"), outcome)
    table = yielded(robust_wbm.errors)["Table", "robust_errors"]
    assert [row["WBM"][:3] for row in table.rows if row["Condition"] == "clean"] == ["6.0", "6.0"]
    assert "On Navier-Stokes, these are divided by" in table.caption
