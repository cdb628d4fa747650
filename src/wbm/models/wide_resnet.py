"""The wide residual network of Kwon et al.'s (2020) CIFAR study."""

import torch
from torch import Tensor, nn

from wbm.errors import require
from wbm.replay import replayable

SLOPE = 0.1


@replayable
class WideResNet(nn.Module):
    """Pre-activation WRN-``depth``-``width``: images ``(batch, 3, h, w)`` to ``(batch, classes)``.

    A convolution to 16 channels, three stages of ``(depth - 4) / 6`` residual blocks with 16, 32
    and 64 times ``width`` channels, a mean over positions, and a linear map to logits. The second
    and third stage halve the size.

    ``stride`` is that of the first convolution. The standard network has 1. With 2, every layer
    works on a quarter of the positions.
    """

    def __init__(self, classes: int, depth: int = 28, width: int = 2, stride: int = 1) -> None:
        super().__init__()
        require(classes >= 2, f"classes must be at least 2, got {classes}")
        require(depth >= 10 and depth % 6 == 4, f"depth must be 10, 16, 22, 28, ..., got {depth}")
        require(width >= 1, f"width must be at least 1, got {width}")
        require(stride in (1, 2), f"stride must be 1 or 2, got {stride}")

        channels = 16
        layers: list[nn.Module] = [_convolution(3, channels, 3, stride)]
        for stage, stage_stride in enumerate((1, 2, 2)):
            for block in range((depth - 4) // 6):
                wider = 16 * width * 2**stage
                layers.append(_Block(channels, wider, stage_stride if block == 0 else 1))
                channels = wider
        self.features = nn.Sequential(*layers, _activation(channels))
        self.classifier = nn.Linear(channels, classes)

    def forward(self, images: Tensor) -> Tensor:
        # Convolutions pass this layout on, and are faster in it.
        images = images.contiguous(memory_format=torch.channels_last)
        return self.classifier(self.features(images).mean((2, 3)))


@replayable
class _Block(nn.Module):
    def __init__(self, inputs: int, outputs: int, stride: int) -> None:
        super().__init__()
        self.activation = _activation(inputs)
        self.residual = nn.Sequential(
            _convolution(inputs, outputs, 3, stride),
            _activation(outputs),
            _convolution(outputs, outputs, 3),
        )
        reshapes = inputs != outputs or stride != 1
        self.projection = _convolution(inputs, outputs, 1, stride) if reshapes else None

    def forward(self, x: Tensor) -> Tensor:
        activated = self.activation(x)
        shortcut = x if self.projection is None else self.projection(activated)
        return shortcut + self.residual(activated)


def _convolution(inputs: int, outputs: int, size: int, stride: int = 1) -> nn.Conv2d:
    # No bias: every path from here meets a BatchNorm.
    return nn.Conv2d(inputs, outputs, size, stride, padding=size // 2, bias=False)


def _activation(channels: int) -> nn.Sequential:
    return nn.Sequential(nn.BatchNorm2d(channels), nn.LeakyReLU(SLOPE, inplace=True))
