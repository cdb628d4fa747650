"""Kwon et al.'s four methods on real CIFAR-10, at the cpu profile."""

import pytest

from wbm.runs.config import load
from wbm.runs.run import run

pytestmark = pytest.mark.slow


@pytest.fixture
def accuracy(external, tmp_path):
    def train(*settings):
        places = f"data_dir={external('data/cifar-10-batches-bin').parent}", f"runs_dir={tmp_path}"
        record = run(load(["dataset=cifar10", "wandb.mode=disabled", *places, *settings]))
        assert record["status"] == "done"
        return record["metrics"]["test_accuracy"]

    return train


def test_erm_gets_half_of_the_images_right(accuracy):
    assert accuracy() > 50


@pytest.mark.parametrize(
    ("loss", "mixup"),
    [("gradient_penalty", False), ("cross_entropy", True), ("gradient_penalty", True)],
)
def test_the_other_methods_double_chance_in_one_epoch(accuracy, loss, mixup):
    assert accuracy(f"loss={loss}", f"mixup={mixup}", "epochs=1") > 20
