import math

import pytest
import torch

from wbm.losses import CrossEntropyLoss, HuberLoss, L1Loss, MSELoss

PREDICTION = torch.tensor([[1.0, 2.0], [0.0, 5.0]])
TARGET = torch.tensor([[1.5, 2.0], [3.0, 1.0]])


@pytest.mark.parametrize(
    ("loss", "per_sample"),
    [(MSELoss(), [0.125, 12.5]), (L1Loss(), [0.25, 3.5]), (HuberLoss(delta=2), [0.0625, 5.0])],
)
def test_values_worked_out_on_paper(loss, per_sample):
    assert loss.per_sample(PREDICTION, TARGET).tolist() == per_sample
    assert loss(PREDICTION, TARGET) == sum(per_sample) / 2


def test_relative_mse_has_no_unit_and_stands_zero_targets():
    loss = MSELoss(relative=True)
    assert loss(1024 * PREDICTION, 1024 * TARGET) == loss(PREDICTION, TARGET)
    assert loss(PREDICTION, TARGET).item() == pytest.approx(25.25 / 16.25)
    assert loss(PREDICTION, 0 * TARGET) == 7.5


def test_cross_entropy_takes_mixed_labels():
    logits, labels = torch.tensor([[0.2, 0.8]]).log(), torch.tensor([[0.25, 0.75]])
    expected = -0.25 * math.log(0.2) - 0.75 * math.log(0.8)
    assert CrossEntropyLoss()(logits, labels).item() == pytest.approx(expected)
