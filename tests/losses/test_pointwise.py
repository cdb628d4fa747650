import math

import pytest
import torch

from wbm.losses import CrossEntropyLoss, CVaRLoss, HuberLoss, L1Loss, MSELoss, WBMLoss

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


def test_hubers_own_delta_is_twice_the_median_residual_that_is_not_zero():
    prediction = torch.tensor([0, 0, 0, 0, 0.1, -0.2, 9], requires_grad=True)
    values = [HuberLoss(delta)(prediction, torch.zeros(7)) for delta in ("auto", 0.4)]
    torch.testing.assert_close(*values)
    torch.testing.assert_close(*(torch.autograd.grad(value, prediction) for value in values))


@pytest.mark.parametrize("kind", [MSELoss, L1Loss, HuberLoss, WBMLoss, CVaRLoss])
@pytest.mark.parametrize("target_type", [torch.float16, torch.int64, torch.float64])
def test_any_types_give_the_value_and_the_gradient_of_float32(kind, target_type):
    target = torch.tensor([[300.0, 400], [900, 100]])

    def outcome(prediction, target):
        value = kind(relative=True)(prediction.requires_grad_(), target)
        return value.float(), torch.autograd.grad(1000 * value, prediction)[0].float()

    found = outcome((target + 280).half(), target.to(target_type))
    torch.testing.assert_close(found, outcome(target + 280, target), rtol=1e-3, atol=0)


def test_doro_does_not_hide_an_infinite_target():
    target = torch.tensor([1, 2, 3, math.inf])
    assert not CVaRLoss(epsilon=0.3)(torch.zeros(4), target).isfinite()
