"""A multilayer perceptron, for tables."""

import math
from collections.abc import Sequence
from itertools import pairwise

from torch import Tensor, nn

from wbm.errors import require
from wbm.replay import replayable


@replayable
class MLP(nn.Module):
    """``(batch, *input_shape) -> (batch, *output_shape)`` through ``depth`` hidden layers."""

    def __init__(
        self,
        input_shape: Sequence[int],
        output_shape: Sequence[int],
        width: int = 128,
        depth: int = 2,
    ) -> None:
        super().__init__()
        require(width >= 1, f"an MLP's width must be at least 1, got {width}")
        require(depth >= 0, f"an MLP's depth must be zero or more, got {depth}")
        self.output_shape = tuple(output_shape)
        sizes = [math.prod(input_shape), *[width] * depth]
        self.layers = nn.Sequential()
        for before, after in pairwise(sizes):
            self.layers.extend([nn.Linear(before, after), nn.SiLU()])
        self.layers.append(nn.Linear(sizes[-1], math.prod(output_shape)))

    def forward(self, inputs: Tensor) -> Tensor:
        return self.layers(inputs.flatten(1)).unflatten(1, self.output_shape)
