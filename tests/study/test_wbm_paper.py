"""The WBM paper's claims, on made-up records whose verdicts are known."""

import copy
import json

import pytest

from wbm.analysis.captions import BATCHES
from wbm.runs import plans
from wbm.study.study import Study
from wbm.study.wbm_paper import accuracy, cost, theory


def loss(config):
    return config["loss"]["name"]


def kinds(config):
    return config["noise"]["kinds"]


@pytest.fixture
def figure_6(made_up, planned, folder, yielded):
    """ "WBM beats MSE". The trivial predictor has an error of 10, and noisy MSE ``rest``."""

    def find(wbm_errors, rest=5.0, clean=(5,) * 5):
        def error(config):
            if loss(config) == "wbm":
                return wbm_errors[config["seed"]]
            return rest if kinds(config) else clean[config["seed"]]

        made_up(folder, planned("ns_cauchy"), error)
        return yielded(accuracy.figure_6)["fig6-mse"]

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


@pytest.mark.parametrize(
    ("clean", "verdict"),
    [
        ([8.4] * 3 + [99] * 2, "reproduced"),
        ([8.6] * 3 + [1] * 2, "inconclusive"),  # however well WBM does
        ([1] * 4 + ["missing"], "not_run"),
    ],
)
def test_the_clean_mse_run_says_whether_a_set_up_can_learn(figure_6, clean, verdict):
    found = figure_6([1] * 5, clean=clean)
    assert found.verdict == verdict and bool(found.notes) == (verdict != "reproduced")


@pytest.mark.parametrize(("error", "said"), [(11, True), (9, False)])
def test_it_is_said_when_both_sides_lose_to_the_trivial_predictor(figure_6, error, said):
    found = figure_6([error] * 5, rest=50)
    assert found.verdict == "reproduced"
    assert found.notes == ["Both sides are worse than the trivial predictor."] * said


def test_no_verdict_compares_a_scaled_loss_with_one_that_is_not(made_up, planned, folder, yielded):
    def error(config):
        return {None: 2, True: 1, False: 4}[config["loss"].get("relative")]

    configs = planned("ns_cauchy", "wdrl_cauchy")
    made_up(folder, configs, error)
    (claim,) = (c for c in accuracy.figure_6(Study(folder)) if getattr(c, "id", "") == "fig6-wdrl")
    assert claim.finding.effect.median == pytest.approx(2)
    assert claim.variants["only WBM is scaled"].effect.median == pytest.approx(0.5)
    plans.store(folder, "wdrl_cauchy", "cpu", [c for c in configs if loss(c) == "wdrl"])
    found = yielded(accuracy.figure_6)["fig6-wdrl"]
    assert found.verdict == "not_run" and "relative scaling" in found.notes[0]


def test_cauchy_test_noise_is_judged_by_the_median_of_hit_samples(
    made_up, planned, folder, yielded
):
    def outcome(config):
        ours = loss(config) == "wbm"
        medians = {"test": 6 if ours else 3, "baseline_test": 10}
        metrics = {f"{name}_median_relative_l1": value for name, value in medians.items()}
        return {"error": 1 if ours else 4, "metrics": metrics}

    configs = planned("ns_test_noise")
    made_up(folder, configs, outcome)
    found = yielded(accuracy.noise_at_test)
    assert [found[key].effect.median for key in ("fig4", "fig18")] == pytest.approx([2, 0.25])
    some = copy.deepcopy(configs)
    for config in some:
        kinds(config).get("cauchy", {}).update(fraction=0.3)
    plans.store(folder, "ns_test_noise", "cpu", some)
    made_up(folder, some, outcome)
    assert yielded(accuracy.noise_at_test)["fig4"].verdict == "not_run"


def test_a_missing_run_is_named_and_leaves_no_verdict(figure_6):
    found = figure_6([1, 1, 1, "missing", 1])
    assert found.verdict == "not_run"
    assert "dataset=navier_stokes loss=wbm noise=cauchy sigma=0.5 seed=3" in found.missing


def test_each_claim_on_accuracy_takes_its_own_runs(made_up, planned, folder, yielded):
    def error(config):
        noises = kinds(config)
        if loss(config) != "wbm":
            return {"mse": 4, "wdrl": 5, "cvar": 1, "chi_square": 2}.get(loss(config), 3)
        if "correlated" in noises:
            return 1 + (noises["correlated"]["alpha"] > 0)
        if config["batch_size"] == 80:
            return 2 if config["epochs"] == 200 else 6
        if "mispair" in noises:
            return 1 if noises["mispair"]["scope"] == "group" else 6
        return 1 if "cauchy" in noises or "multiplicative" in noises else 2 if noises else 8

    names = "ns_cauchy ns_gaussian wdrl_cauchy wdrl_gaussian dro wave_noise batch_size readings"
    names += " multiplicative correlated transport mispairing etth1_test_noise"
    made_up(folder, planned(*names.split()), error)
    found = yielded(*accuracy.SECTION.parts)
    yes, no = "reproduced", "not_reproduced"
    expected = {"fig1": (1.25, yes), "fig2": (1.25, no), "fig6-wdrl": (0.2, yes)}
    expected |= {"fig7-cvar": (2, no), "fig7-chi_square": (1, no), "discontinuous": (0.5, no)}
    expected |= {"fig20": (3, no), "fig20-steps": (1, yes), "fig24": (2, yes)}
    expected |= {"fig23": (1 / 8, no)}  # flat above σ = 0, but not from it
    for ratio, names in {
        0.25: "fig6-mse fig19",
        0.5: "fig7-mse fig5 fig9-etth1",
        2: "low-noise-navier_stokes low-noise-wave",
    }.items():
        expected |= dict.fromkeys(names.split(), (ratio, yes))
    assert {k: (round(found[k].effect.median, 6), found[k].verdict) for k in expected} == expected
    assert found["Table", "two_by_two"].rows[2]["Scaled"] == "0.250 [0.250, 0.250]"
    cases = {
        r["Targets change places"]: r["WBM / MSE"][:4] for r in found["Table", "mispairing"].rows
    }
    assert cases == {BATCHES["group"]: "0.25", BATCHES["set"]: "1.50"}


def test_cost_gives_the_break_even_grid_and_flags_a_wrong_choice(made_up, planned, folder, yielded):
    def outcome(config):
        seconds, options = {"wdrl": 4, "chi_square_doro": 0.5}.get(loss(config), 1), config["loss"]
        error = options.get("alpha") or abs(options.get("epsilon", 0.25) - 0.25) + options.get(
            "rho", 0
        )
        return {"error": 1 + error, "train_seconds": seconds}

    made_up(folder, planned("timing", "tuning", "dro"), outcome)
    found = yielded(*cost.SECTION.parts)
    expected = dict.fromkeys(["fig21", "fig22", "table1-chi_square_doro"], (2, "not_reproduced"))
    expected |= {"table1-wdrl": (0.25, "reproduced")}
    assert {k: (round(found[k].effect.median, 6), found[k].verdict) for k in expected} == expected
    sizes = [row["Break-even grid"] for row in found["Table", "table1"].rows]
    assert sizes == ["–", "–", "3", "10", "10", "20"]
    chosen = {row["Method"]: row["Chosen"] for row in found["Table", "tuning"].rows}
    assert chosen["CVaR"].startswith("0.3, at the grid's edge")
    assert chosen["χ²-DRO"] == "0, the method's limit: it is MSE"
    assert chosen["χ²-DORO"] == "0.25, inside the grid"
    assert any(
        "chooses loss.alpha=0.3 for cvar, but experiment=dro" in w for w in found["warnings"]
    )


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


def test_a_baseline_at_its_limit_is_named_as_the_loss_that_it_is(made_up, planned, folder, yielded):
    made_up(folder, planned("ns_gaussian", "dro"), lambda _: 5)
    found = yielded(accuracy.figure_7)
    assert "At its tuned value, CVaR is MSE." in found["fig7-cvar"].notes
    assert not any("tuned" in note for note in found["fig7-mse"].notes)
