from itertools import product

import pytest

from wbm.errors import InputError
from wbm.runs.config import load
from wbm.sweeps.plan import plan

FILES = {
    "first": """
        sigmas: [0.1, 0.5]
        grids:
          - dataset=wave loss=mse,cvar loss.alpha=0.2,0.4
          - dataset=wave loss=mse noise=[cauchy, mispair] sigma=${sigmas}
        profiles:
          cpu: {seeds: 2}
          smoke: {sigmas: [1]}
    """,
    "second": "grids: ['dataset=wave,friedman loss=mse seed=1,0']",
    "typo": "grids: ['loss=mse,cvar loss.alhpa=0.2']",
    "gridless": "description: nothing",
    "undefined": "grids: ['sigma=${sigmas}']",
}


@pytest.fixture(scope="module")
def planned(tmp_path_factory):
    folder = tmp_path_factory.mktemp("configs")
    (folder / "experiment").mkdir()
    for name, text in FILES.items():
        (folder / "experiment" / f"{name}.yaml").write_text(text)
    return lambda line: plan([f"hydra.searchpath=['file://{folder}']", *line.split()])


def cells(configs):
    return [(c.loss["name"], c.loss.get("alpha"), c.noise.name, c.sigma) for c in configs]


def test_a_planned_run_is_the_run_that_hydra_composes():
    grid = {"dataset": ["cifar10"], "mixup": ["false", "true"], "dataset.train": ["64", "128"]}
    fixed = ["profile=paper", "noise=salt_pepper", "sigma=0.01", "seed=3", "++model.width=3"]
    swept = plan([*fixed, *(f"{key}={','.join(values)}" for key, values in grid.items())])
    alone = [
        load([*fixed, *map("=".join, zip(grid, values, strict=True))])
        for values in product(*grid.values())
    ]
    assert swept == alone
    assert len({(config.epochs, config.weight_decay) for config in swept}) == 4


def test_an_option_applies_to_the_runs_that_have_it(planned):
    assert cells(planned("experiment=first seed=0")) == [
        ("mse", None, "none", 0.5),
        ("cvar", 0.2, "none", 0.5),
        ("cvar", 0.4, "none", 0.5),
        ("mse", None, "cauchy+mispair", 0.1),
        ("mse", None, "cauchy+mispair", 0.5),
    ]


@pytest.mark.parametrize(
    ("profile", "seeds", "each"), [("cpu", 2, 5), ("smoke", 1, 4), ("paper", 13, 5)]
)
def test_the_profile_sets_seeds_and_variables(planned, profile, seeds, each):
    configs = planned(f"experiment=first profile={profile}")
    assert [config.seed for config in configs] == sorted(list(range(seeds)) * each)
    assert {config.profile for config in configs} == {profile}


def test_experiments_share_runs_and_go_seed_by_seed(planned):
    configs = planned("experiment=first,second")
    assert [config.seed for config in configs] == [0] * 6 + [1] * 6
    assert [c.experiments for c in configs[:2]] == [("first", "second"), ("first",)]
    assert [config.wandb.group for config in configs[:6]] == ["first"] * 5 + ["second"]


def test_a_choice_narrows_an_experiment_that_has_it(planned):
    assert {cell[:2] for cell in cells(planned("experiment=first loss=mse"))} == {("mse", None)}
    assert {cell[2] for cell in cells(planned("experiment=first loss=cvar"))} == {"none"}
    assert len(planned("experiment=first noise=[mispair,cauchy] seed=0")) == 2
    assert len(planned("experiment=first noise=none seed=0")) == 3
    assert len(planned("experiment=first,second dataset=friedman")) == 2


def test_a_new_choice_and_any_value_replace_the_experiments(planned):
    configs = planned("experiment=first loss=l1 sigma=0.3 seed=7")
    assert cells(configs) == [("l1", None, "none", 0.3), ("l1", None, "cauchy+mispair", 0.3)]
    assert {config.seed for config in configs} == {7}


def test_spellings_of_one_run_are_one_run(planned):
    assert len(planned("noise=[cauchy,mispair],[mispair,cauchy] sigma=1,1.0")) == 1


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("experiment=typo", "loss.alhpa: unknown key in experiment=typo"),
        ("experiment=first sigam=1", "sigam: unknown key"),
        ("experiment=first loss=mse loss.alpha=0.1", "loss.alpha: unknown key"),
        ("experiment=absent", "experiment/absent"),
        ("experiment=gridless", "needs `grids`"),
        ("experiment=undefined", "sigmas"),
        ("loss=mse,msee", "loss/msee"),
        ("sigma=0.1,nan", "sigma=nan"),
        ("seed=0,-1", "seed=-1"),
        ("seed=range(0)", "no values"),
        ("sigma=interval(0,1)", "list the values"),
        ("sigma", "sigma"),
        ("compile=true,false", "compile cannot be swept"),
        ("add_loss=l1", "needs an experiment"),
    ],
)
def test_bad_overrides_are_named_in_one_line(planned, line, cause):
    with pytest.raises(InputError, match=cause) as raised:
        planned(line)
    assert "\n" not in str(raised.value)
