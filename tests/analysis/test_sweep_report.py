"""``wbm report`` on one's own sweep, from records with made-up errors."""

import shutil
import subprocess
import sys

import pytest

from wbm.analysis import sweep
from wbm.analysis.pictures import Picture
from wbm.analysis.tables import Bold, Table
from wbm.runs import plans
from wbm.sweeps.plan import plan


@pytest.fixture(scope="module")
def grid():
    """Two losses and three seeds: clean, and at two levels of two noises."""
    overrides = "dataset=wave loss=mse,l1 noise=none,cauchy,gaussian sigma=0.1,1 seed=0,1,2"
    return [config.described() for config in plan([*overrides.split(), "profile=smoke"])]


def error(config):
    """L1 has 2 everywhere. MSE has 1 without noise, and 8 with it."""
    return 2 if config["loss"]["name"] == "l1" else 8 if config["noise"]["kinds"] else 1


def changed(configs, part, **settings):
    return [config | {part: config[part] | settings} for config in configs]


@pytest.fixture
def report(wbm, tmp_path, monkeypatch):
    """Run the command, and return the tables and pictures of its page, which is not written."""

    def call(*arguments):
        blocks = []
        monkeypatch.setattr(sweep, "write_page", lambda out, page, titles: blocks.extend(page))
        code, printed = wbm("report", tmp_path, *arguments)
        assert code == 0, printed
        pictures = [block for block in blocks if isinstance(block, Picture)]
        tables = {block.name: block for block in blocks if isinstance(block, Table)}
        return tables | {"pictures": pictures, "printed": printed}

    return call


def test_the_table_by_noise_level_has_the_best_in_bold(report, made_up, grid, tmp_path):
    made_up(tmp_path, grid, error)
    table = report("noise=none,cauchy")["wave_levels"]
    assert list(table.rows[0]) == ["Loss", "σ = 0", "σ = 0.1", "σ = 1"]
    bold = [[isinstance(text, Bold) for text in row.values()][1:] for row in table.rows]
    assert bold == [[True, False, False], [False, True, True], [False] * 3]
    assert "**1.00 [1.00, 1.00]**" in table.markdown()
    assert r"\textbf{1.00 [1.00, 1.00]}" in table.latex()


def test_the_metric_the_reference_and_the_runs_can_be_chosen(report, made_up, grid, tmp_path):
    made_up(tmp_path, grid, error)
    chosen = "noise=cauchy", "sigma=1e-1", "seed=0,2"
    assert report(*chosen)["wave"].rows[1]["Paired ratio"] == "0.250 [0.250, 0.250] × MSE"
    mse, _, trivial = report("--metric", "test_mse", *chosen, "--reference", "l1")["wave"].rows
    assert (mse["Paired ratio"], mse["Seeds"]) == ("16.0 [16.0, 16.0] × L1", "2")
    assert trivial["Test MSE"] == "100"
    assert report("--metric", "validation_mae")["wave"].rows[2]["Validation MAE"] == "–"  # trivial


def test_an_experiment_is_chosen_by_its_stored_plan(report, made_up, grid, tmp_path):
    made_up(tmp_path, grid, error)
    plans.store(tmp_path, "mine", "smoke", [c for c in grid if not c["noise"]["kinds"]])
    assert "Wave, no added noise" in report("experiment=mine")["printed"]


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("sigam=1", "sigam: no run has this setting; try sigma"),
        ("loss=wbm", "no run has loss=wbm; there are"),
        ("noise=none sigma=1", "no run has all of noise=none sigma=1"),
        ("wave", "a filter has the form key=value"),
        ("experiment=none", "no sweep of experiment=none"),
        ("--metric mae", "--metric mae: choose from test_mae"),
        ("--reference wbm", "--reference wbm: choose from"),
        ("--papers loss=mse", "the papers fix their runs"),
    ],
)
def test_a_bad_choice_is_named(wbm, made_up, grid, tmp_path, arguments, message):
    made_up(tmp_path, grid, error)
    code, printed = wbm("report", tmp_path, *arguments.split())
    assert code == 1 and message in printed


def test_profiles_are_never_mixed(wbm, report, made_up, grid, tmp_path):
    made_up(tmp_path, grid + [config | {"profile": "cpu"} for config in grid[:1]], error)
    assert "mixes the profiles cpu and smoke" in wbm("report", tmp_path)[1]
    assert "Profile cpu, 3 epochs, 1 seed." in report("profile=cpu")["printed"]


def test_versions_of_a_loss_are_shown_apart(report, made_up, grid, tmp_path):
    made_up(tmp_path, [config for config in grid if config["seed"] < 2], error)
    made_up(
        tmp_path, [c for c in grid if c["loss"]["name"] == "l1"], lambda _: 4, {"L1Loss": "new"}
    )
    found = report("noise=none")
    rows = [(row["Loss"], row["Paired ratio"][:4], row["Seeds"]) for row in found["wave"].rows[:3]]
    assert rows == [("MSE", "–", "2"), ("L1 v1", "2.00", "2"), ("L1 v2", "4.00", "3")]
    assert [row["Runs"] for row in found["wave_versions"].rows] == ["2", "3"]


@pytest.mark.parametrize(
    ("change", "label"),
    [({"code": {"CNO": "new"}}, "model.version"), ({"fingerprint": "new"}, "dataset.contents")],
)
def test_other_model_code_or_data_is_another_condition(
    report, made_up, grid, tmp_path, change, label
):
    made_up(tmp_path, grid, error)
    made_up(
        tmp_path, [config for config in grid if config["loss"]["name"] == "l1"], error, **change
    )
    rows = report("noise=none")["wave"].rows
    assert [(row["Condition"], row["Paired ratio"][:4]) for row in rows if row["Loss"] == "L1"] == [
        (f"{label}=v1", "2.00"),
        (f"{label}=v2", "–"),
    ]


def test_no_curve_joins_two_versions_of_a_model(report, made_up, grid, tmp_path):
    for sigma, code in ((0.1, "first"), (1, "second")):
        configs = [c for c in grid if "cauchy" in c["noise"]["kinds"] and c["sigma"] == sigma]
        made_up(tmp_path, configs, error, {"CNO": code})
    (picture,) = report()["pictures"]
    assert [axes.get_title() for axes in picture.figure.axes] == [
        "sigma=0.1 model.version=v1",
        "sigma=1 model.version=v2",
    ]


def test_two_files_are_both_reported_and_a_moved_one_once(report, made_up, grid, tmp_path):
    for path, contents, seeds in (
        ("a.csv", "a", [0]),
        ("b.csv", "b", [0]),
        ("moved.csv", "a", [1]),
    ):
        configs = changed([c for c in grid if c["seed"] in seeds], "dataset", path=path)
        made_up(tmp_path, configs, error, fingerprint=contents)
    rows = report("noise=none", "loss=l1")["wave"].rows[::2]
    found = [(row["Condition"], row["Seeds"]) for row in rows]
    assert found == [("dataset.path=a.csv", "2"), ("dataset.path=b.csv", "1")]


def test_another_tools_result_is_skipped_with_a_note(report, made_up, grid, tmp_path, caplog):
    made_up(tmp_path, grid[:1], error)
    (tmp_path / "result.json").write_text('{"accuracy": 1}')
    assert "wave" in report() and "result.json is not a run record" in caplog.text


@pytest.mark.parametrize("second", ["noise", "model"])
def test_two_panels_are_wide_and_share_their_y_axis(report, made_up, grid, tmp_path, second):
    cauchy = [config for config in grid if "cauchy" in config["noise"]["kinds"]]
    others = [config for config in grid if "gaussian" in config["noise"]["kinds"]]
    made_up(tmp_path, cauchy, error)
    made_up(
        tmp_path,
        others if second == "noise" else changed(cauchy, "model", name="b", width=9),
        lambda _: 30,
    )
    (picture,) = report()["pictures"]
    picture.save(tmp_path)
    left, right = picture.figure.axes
    assert (left.get_title(), right.get_title()) in [
        ("noise=cauchy", "noise=gaussian"),
        ("model=b", "model=cno"),
    ]
    assert left.get_ylim() == right.get_ylim() and left.get_ylim()[0] < 2 < 30 < left.get_ylim()[1]
    for axes in (left, right):
        assert min(axes.get_position().size * picture.figure.get_size_inches()) > 2.2


def test_learning_curves_are_medians_and_old_histories_lack_the_clean_one(
    report, made_up, grid, tmp_path
):
    def outcome(config):
        rows = [{"epoch": e, "validation_relative_l1": 10 / e + config["seed"]} for e in (1, 2, 3)]
        if config["loss"]["name"] == "l1":
            rows = [row | {"clean_validation_relative_l1": 6 / row["epoch"]} for row in rows]
        return {"error": 1, "history": rows}

    made_up(
        tmp_path, [c for c in grid if c["sigma"] == 1 and "cauchy" in c["noise"]["kinds"]], outcome
    )
    pictures = report()["pictures"][1:]
    noisy, clean = (
        {line.get_label(): list(line.get_ydata()) for line in p.figure.axes[0].lines}
        for p in pictures
    )
    assert noisy == dict.fromkeys(["MSE", "L1"], pytest.approx([11, 6, 13 / 3]))
    assert clean == {"L1": [6, 3, 2]}


def test_names_stay_text_and_titles_can_be_left_out(wbm, report, made_up, grid, tmp_path):
    odd = "_a$_$b|*"  # not valid as mathtext, and Matplotlib hides labels that start like this
    configs = changed([c for c in grid if "cauchy" in c["noise"]["kinds"]], "dataset", label=odd)
    made_up(tmp_path, changed(configs[:1] + configs[1::2], "loss", label=odd), error)
    assert wbm("report", tmp_path, "--no-titles")[0] == 0
    assert (tmp_path / "report/REPORT.md").read_text().count(r"\_a\$\_\$b\|\*, Cauchy noise") == 3
    assert r"\_a\$\_\$b" in (tmp_path / "report/tables/wave.tex").read_text()
    for titles in (True, False):
        (picture,) = report()["pictures"]
        picture.save(tmp_path, titles)
        assert odd in [text.get_text() for text in picture.figure.legends[0].texts]
        assert len(picture.figure.texts) == 2 * titles


@pytest.mark.skipif(not shutil.which("pdflatex"), reason="needs pdflatex")
def test_a_table_compiles(tmp_path):
    rows = [
        {"[σ] & χ²": text, "β_1": Bold("∞ × 5%")} for text in ("[a]", "$_#^~\\{ ≤ √ – é", "x" * 50)
    ]
    table = Table("a_b", "100% of r³", rows).latex()
    start = r"\documentclass{article}\usepackage{booktabs}\begin{document}"
    (tmp_path / "paper.tex").write_text(start + table + r"\end{document}")
    command = ["pdflatex", "-halt-on-error", "paper.tex"]
    finished = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)
    assert finished.returncode == 0, finished.stdout


def test_reading_records_needs_neither_the_planner_nor_todays_config():
    code = "import sys, wbm.study.report, wbm.analysis.sweep; print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", code], text=True).split()
    assert not {"torch", "hydra", "wbm.runs.config", "wbm.sweeps.plan"}.intersection(loaded)
