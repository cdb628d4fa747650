"""The WBM paper's claims, on made-up records whose verdicts are known."""

import json

import pytest

from wbm.study.wbm_paper import accuracy, cost, theory


def loss(config):
    return config["loss"]["name"]


@pytest.fixture
def figure_6(made_up, planned, folder, yielded):
    """ "WBM beats MSE". The trivial predictor has an error of 10, and the others ``rest``."""

    def find(wbm_errors, rest=5.0):
        configs = planned("ns_cauchy")
        made_up(folder, configs, lambda c: wbm_errors[c["seed"]] if loss(c) == "wbm" else rest)
        return yielded(accuracy.figures_6_and_1)["fig6-mse"]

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
def test_the_verdict_follows_the_paired_seeds(figure_6, errors, verdict, median):
    found = figure_6(errors)
    assert (found.verdict, found.seeds) == (verdict, [0, 1, 2, 3, 4])
    assert found.effect.median == pytest.approx(median)


def test_a_win_where_nothing_beats_the_trivial_predictor_is_inconclusive(figure_6):
    found = figure_6([9] * 5, rest=50)
    assert found.verdict == "inconclusive" and "trivial predictor" in found.notes[0]


def test_a_missing_run_is_named_and_leaves_no_verdict(figure_6):
    found = figure_6([1, 1, 1, "missing", 1])
    assert found.verdict == "not_run"
    assert "dataset=navier_stokes loss=wbm noise=cauchy sigma=0.5 seed=3" in found.missing


def test_each_claim_on_accuracy_takes_its_own_runs(made_up, planned, folder, yielded):
    def error(config):
        kinds = config["noise"]["kinds"]
        if loss(config) != "wbm":
            return {"mse": 4, "wdrl": 5, "cvar": 1, "chi_square": 2}.get(loss(config), 3)
        if "correlated" in kinds:
            return 1 + (kinds["correlated"]["alpha"] > 0)
        return 1 if "cauchy" in kinds or "multiplicative" in kinds else 2 if kinds else 8

    configs = [c for c in planned() if "classes" not in c["dataset"] and c["seed"] < 13]
    made_up(folder, configs, error)
    found = yielded(*accuracy.SECTION.parts)
    yes, no = "reproduced", "not_reproduced"
    expected = {"fig1": (1.25, yes), "fig2": (1.25, no), "fig6-wdrl": (0.2, yes)}
    expected |= {"fig7-cvar": (2, no), "fig7-chi_square": (1, no), "discontinuous": (0.5, no)}
    expected |= {"fig20": (1, yes), "fig23": (1, yes), "fig24": (2, yes)}
    for ratio, names in {
        0.25: "fig6-mse fig19 fig6-published fig4 fig8-etth1 fig8-etth2",
        0.5: "fig7-mse fig5 fig5-published fig18 fig9-etth1 fig9-etth2",
        2: "low-noise-navier_stokes low-noise-wave",
    }.items():
        expected |= dict.fromkeys(names.split(), (ratio, yes))
    assert {k: (round(found[k].effect.median, 6), found[k].verdict) for k in expected} == expected
    assert found["Table", "two_by_two"].rows[2]["Scaled"] == "0.250 [0.250, 0.250]"


def test_cost_counts_the_grid_and_a_wrong_choice_is_flagged(made_up, planned, folder, yielded):
    def outcome(config):
        seconds = {"wbm": 1, "wdrl": 4, "chi_square_doro": 0.5}.get(loss(config), 1)
        return {"error": config["loss"].get("alpha", 1), "train_seconds": seconds}

    made_up(folder, planned("timing", "tuning", "ns_gaussian", "wdrl_gaussian", "dro"), outcome)
    found = yielded(*cost.SECTION.parts)
    expected = dict.fromkeys(["fig21", "fig22", "table1-chi_square_doro"], (2, "not_reproduced"))
    expected |= {"table1-wdrl": (0.25, "reproduced"), "tuning-wdrl": (1 / 16, "reproduced")}
    expected |= {"tuning-cvar": (1 / 4, "not_reproduced")}
    assert {k: (round(found[k].effect.median, 6), found[k].verdict) for k in expected} == expected
    warning = "Validation chooses loss.alpha=0.3 for cvar, but experiment=dro uses 0.9."
    assert warning in found["warnings"]


def test_propositions_are_judged_where_the_claim_says(folder, yielded):
    assert yielded(theory.appendix_c)["appC"].verdict == "not_run"
    measured = {
        "gaussian_limit": {"theta": [-0.5, 0.5], "ratio": [0.7, 1]},
        "polynomial": {"sigma": [0, 1], "mse": [1, 4], "wbm": [2, 1]},
        "first_order": {
            "spread": [0.1, 0.5],
            "paper": [1e-9, 0.2],
            "envelope": [1, 1e-9],
            "over_mse": [2, 0.5],
        },
        "wdrl_bound": {"largest_share": 1.5},
        "recovery": {"batch_size": [8, 16], "neighbours": [1, 0], "random": [0, 1], "truth": [0, 1]}
        | {"neighbours_fit": [0, 1], "random_fit": [1, 0]},
        "stationary_bias": {"rate": [1, 2], "formula": [1, 2], "mse": [-0.5, 2], "wbm": [1, 1]}
        | {"mse_exponent": 1, "wbm_exponent": 0},
        "displacement": {"sigma": [1, 2], "mse": [1, 2], "wbm": [1, 2]}
        | {"mse_exponent": 1, "wbm_exponent": 0.25},
    }
    seeds = {f"{c}.{name}": [v] * 5 for c, values in measured.items() for name, v in values.items()}
    (folder / "propositions.json").write_text(json.dumps(seeds))
    found = yielded(*theory.SECTION.parts)
    for verdict, names in {
        "reproduced": "appC fig10 prop4.1 prop5.1-smaller cor5.2-mse corE.1-mse",
        "not_reproduced": "prop5.1-cubic prop5.1-wdrl cor5.2-wbm cor5.2-coefficient corE.1-wbm",
    }.items():
        assert {name: found[name].verdict for name in names.split()} == dict.fromkeys(
            names.split(), verdict
        )
