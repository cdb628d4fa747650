"""Every loss on every data set: it trains, or it is refused before training."""

import copy
from itertools import accumulate, product
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import torch

from wbm.data import cifar, ett
from wbm.errors import InputError
from wbm.runs import build
from wbm.runs.config import load
from wbm.runs.run import run
from wbm.runs.training import Training
from wbm.seeding import seeded

CONFIGS = Path(__file__).parents[2] / "configs"
LOSSES = sorted(path.stem for path in (CONFIGS / "loss").glob("*.yaml"))
DATASETS = sorted(path.stem for path in (CONFIGS / "dataset").glob("*.yaml"))
# Stated here, not read from the classes. Any other loss must train on all regression data.
FOR_ANY_DATA = {"cvar", "cvar_doro", "chi_square", "chi_square_doro", "gradient_penalty"}


def fits(dataset, loss):
    return loss in FOR_ANY_DATA or (loss == "cross_entropy") == dataset.startswith("cifar")


VALID = [f"dataset={d} loss={loss}" for d, loss in product(DATASETS, LOSSES) if fits(d, loss)]
INVALID = [(d, loss) for d, loss in product(DATASETS, LOSSES) if not fits(d, loss)]
VARIANTS = [
    "dataset=cifar10 loss=cross_entropy mixup=true",
    "dataset=cifar10 loss=gradient_penalty mixup=true",
    "dataset=wave loss=gradient_penalty loss.form=norm loss.include_targets=true",
    "dataset=wave loss=wbm loss.entropy=0.1",
    "dataset=etth1 loss=wdrl mixup=true",
]


def write_ett(folder, random):
    """Daily cycles with noise."""
    hours = np.arange(ett.TEST_END)
    for file in ett.FILES.values():
        cycles = np.sin(2 * np.pi * (hours[:, None] / 24 + random.random(len(ett.CHANNELS))))
        table = pd.DataFrame(random.normal(cycles, 0.1).round(3), columns=ett.CHANNELS)
        (folder / file.name).parent.mkdir(exist_ok=True)
        table.to_csv(folder / file.name, index_label="date")


def write_cifar(folder, random):
    """Images whose colour tells their class."""
    for layout in cifar.LAYOUTS.values():
        (folder / layout.folder).mkdir()
        for name in (layout.train_files[0], layout.test_file):
            labels = random.integers(3, size=(64, 1))
            pixels = 128 * (np.arange(3072) // 1024 == labels) + random.integers(
                128, size=(64, 3072)
            )
            records = np.hstack([labels] * layout.label_bytes + [pixels])
            records.astype(np.uint8).tofile(folder / layout.folder / name)


@pytest.fixture(scope="module")
def configure(tmp_path_factory):
    folder, random = tmp_path_factory.mktemp("pairs"), np.random.default_rng(0)
    write_ett(folder, random)
    write_cifar(folder, random)
    fields = random.normal(size=(64, 1, 1)) * np.hanning(8) + np.hanning(8)[:, None]
    np.savez(folder / "fields.npz", before=fields, after=fields.transpose(0, 2, 1))
    cycle = pd.DataFrame({"hour": np.arange(400), "y": np.sin(np.arange(400) / 3)})
    cycle.assign(x=2 * cycle.y).to_csv(folder / "cycle.csv", index=False)
    # The forecaster solves for what is linear before it trains, so this series is not.
    chaos = accumulate(range(399), lambda y, _: 3.9 * y * (1 - y), initial=0.3)
    cycle.assign(y=list(chaos)).to_csv(folder / "chaos.csv", index=False)
    table = [f"path={folder}/cycle.csv", "target=y"]
    files = {
        "dataset=etth1": ["verify=false"],
        "dataset=etth2": ["verify=false"],
        "dataset=table": [*table, "drop=hour"],
        "dataset=series": [f"path={folder}/chaos.csv", "target=y", "time=hour", "horizon=1"],
        "dataset=fields": [f"path={folder}/fields.npz", "input=before", "target=after"],
    }

    def configure(settings):
        places = [f"data_dir={folder}", f"cache_dir={folder}/cache", f"runs_dir={folder}/runs"]
        own_file = [f"dataset.{key}" for word in settings.split() for key in files.get(word, [])]
        return load(["profile=smoke", *places, *own_file, *settings.split()])

    return configure


@pytest.mark.parametrize("settings", VALID + VARIANTS)
def test_training_reduces_the_objective(configure, settings):
    config = configure(settings)
    build.check(config)
    trainer = Training(config).trainer
    untrained = copy.deepcopy(trainer.model)
    trainer.fit()

    def objective(model):
        # The same batch, random draws and objective state for both, so only the weights differ.
        with seeded(0, "comparison"), torch.no_grad():
            batch = trainer.data.inputs[:32], trainer.data.targets[:32]
            return copy.deepcopy(trainer.objective)(model.train(), *batch).item()

    assert objective(trainer.model) < 0.95 * objective(untrained)


def assert_refused(config, cause):
    with pytest.raises(InputError, match=cause):
        run(config)
    assert not config.runs_dir.exists()


@pytest.mark.parametrize(("dataset", "loss"), INVALID)
def test_an_invalid_pair_is_refused(configure, dataset, loss):
    config = configure(f"dataset={dataset} loss={loss}")
    assert_refused(config, f"loss={loss} does not fit dataset={dataset}")


@pytest.mark.parametrize(
    ("loss", "key", "value"),
    [
        ("cvar", "alpha", 0),
        ("cvar", "alpha", 1.5),
        ("cvar", "alpha", "nan"),
        ("cvar_doro", "epsilon", 1),
        ("chi_square", "rho", -1),
        ("chi_square_doro", "epsilon", -0.1),
        ("wdrl", "delta", 0),
        ("wdrl", "delta", "inf"),
        ("wdrl", "steps", 1.5),
        ("huber", "delta", -1),
        ("gradient_penalty", "weight", -1),
        ("gradient_penalty", "form", "cubed"),
    ],
)
def test_a_setting_out_of_range_is_refused(configure, loss, key, value):
    assert_refused(configure(f"dataset=wave loss={loss} loss.{key}={value}"), key)
