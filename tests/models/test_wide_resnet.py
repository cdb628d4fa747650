import pytest
import torch
from torch import nn

from wbm.errors import InputError
from wbm.models import WideResNet


def test_default_has_the_parameters_of_wrn_28_2():
    def stage(before, width):
        convolutions = 9 * before * width + 7 * 9 * width**2 + before * width
        return convolutions + 2 * (before + 7 * width)

    expected = 9 * 3 * 16 + stage(16, 32) + stage(32, 64) + stage(64, 128) + 2 * 128 + 129 * 10
    assert sum(weight.numel() for weight in WideResNet(10).parameters()) == expected == 1_467_610


@pytest.mark.parametrize(("stride", "size"), [(1, 8), (2, 4)])
def test_shapes_and_layout(stride, size):
    model, seen = WideResNet(100, depth=16, width=1, stride=stride), []
    model.features.register_forward_hook(lambda module, inputs, output: seen.append(output))
    assert model(torch.randn(2, 3, 32, 32)).shape == (2, 100)
    assert seen[0].shape == (2, 64, size, size)
    assert seen[0].is_contiguous(memory_format=torch.channels_last)


def test_every_weight_learns_under_autocast():
    torch.manual_seed(0)
    model, images = WideResNet(4, depth=10, width=2), torch.randn(4, 3, 8, 8)
    expected = model(images)
    with torch.autocast("cpu", torch.bfloat16):
        logits = model(images)
    nn.functional.cross_entropy(logits.float(), torch.arange(4)).backward()
    torch.testing.assert_close(logits.float(), expected, rtol=0, atol=0.05)
    assert all(weight.grad.norm() > 0 for weight in model.parameters())


@pytest.mark.parametrize(
    ("name", "value"), [("classes", 1), ("depth", 4), ("depth", 27), ("width", 0), ("stride", 3)]
)
def test_bad_sizes_name_their_cause(name, value):
    with pytest.raises(InputError, match=name):
        WideResNet(**{"classes": 10, name: value})
