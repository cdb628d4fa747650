"""The network of ``wbm fit`` for fields: a U-Net that trains on the mirror images that hold."""

import math
from collections.abc import Sequence
from itertools import product
from typing import NamedTuple, Self

import torch
from torch import Tensor, nn

from wbm.data.base import Split
from wbm.errors import require
from wbm.fitting.field.unet import UNet
from wbm.models.heap import keep_freed_memory
from wbm.training.loop import first_cycle

FEWEST_TRIED, MOST_TRIED, MOST_TRIED_VALUES = 8, 160, 2**17  # samples, and their entries
LEARNED = 0.5  # of the trivial error. A worse model gains from any averaging
CHANCE = 2.0  # standard errors
MOST_VIEWS = 4  # that a prediction averages
PATTERN = 0.9  # of the targets' spread, which their median field must leave at most to be used
KEPT, CENTRE, FIRST = range(3)  # an axis is not mirrored, or about its centre, or its first point


class Mirror(NamedTuple):
    rows: int = KEPT
    columns: int = KEPT
    diagonal: int = KEPT

    def apply(self, inputs: Tensor) -> Tensor:
        for axis, about in ((2, self.rows), (3, self.columns)):
            inputs = inputs.flip(axis) if about else inputs
            if about == FIRST:  # the grid lacks its last edge, so the row beside that stands in
                rest = inputs.narrow(axis, 0, inputs.shape[axis] - 1)
                inputs = torch.cat([inputs.narrow(axis, 0, 1), rest], axis)
        return inputs.mT if self.diagonal else inputs

    def undo(self, outputs: Tensor) -> Tensor:
        outputs = outputs.mT if self.diagonal else outputs
        for axis, about in ((2, self.rows), (3, self.columns)):
            outputs = outputs.flip(axis).roll(int(about == FIRST), axis) if about else outputs
        return outputs


class FieldNetwork(nn.Module):
    """Maps ``(batch, in_channels, rows, columns)`` to ``(batch, out_channels, rows, columns)``.

    It assumes no symmetry. When the first cycle of the ``restart`` schedule ends, it predicts the
    validation samples from their mirror images too. A mirror that improves those predictions is
    trained on from then on, and predictions are averaged over it.
    """

    median: Tensor
    spread: Tensor
    confirmed: Tensor
    averaging: Tensor

    def __init__(
        self,
        input_shape: Sequence[int],
        output_shape: Sequence[int],
        width: int = 16,
        periodic: bool = False,
    ) -> None:
        super().__init__()
        require(width >= 2, f"the width must be at least 2, got {width}")
        keep_freed_memory()
        (inputs, rows, columns), outputs = input_shape, output_shape[0]
        self.unet = UNet(inputs + outputs, outputs, (rows, columns), width, periodic)
        self.register_buffer("median", torch.zeros(outputs, rows, columns))
        self.register_buffer("spread", torch.ones(outputs, 1, 1))
        self.register_buffer("confirmed", torch.zeros(3, dtype=torch.long))  # as a `Mirror`
        self.register_buffer("averaging", torch.tensor(False))  # only once the training is over

    @torch.no_grad()
    def fit_statistics(self, inputs: Tensor, targets: Tensor) -> None:
        """The network adds to the median target, unless that is mere noise around a constant."""
        targets = targets.cpu()
        median = targets.nanmedian(0).values.nan_to_num()
        level = median.flatten(1).median(1).values[:, None, None]
        near, far = (_errors(targets - base).nanmedian(0).values for base in (median, level))
        used = (near < PATTERN * far)[:, None, None]
        spread = near[:, None, None].where(used, far[:, None, None])
        self.median.copy_(median.where(used, level))
        self.spread.copy_(spread.where(spread > 0, 1))

    @property
    def mirrors(self) -> list[Mirror]:
        choices = (sorted({KEPT, about}) for about in self.confirmed.tolist())
        return [Mirror(*parts) for parts in product(*choices)]

    def forward(self, x: Tensor) -> Tensor:
        mirrors = self.mirrors
        if self.training:
            mirrors = [mirrors[int(torch.randint(len(mirrors), ()))]]
        elif not self.averaging:
            mirrors = mirrors[:1]
        elif len(mirrors) > MOST_VIEWS:  # each of the three is in half of these
            mirrors = [each for each in mirrors if sum(map(bool, each)) % 2 == 0]
        return torch.stack([self._view(x, each) for each in mirrors]).mean(0)

    def _view(self, x: Tensor, mirror: Mirror) -> Tensor:
        pattern = self.median / self.median.abs().amax((1, 2), keepdim=True).clamp(min=1)
        both = torch.cat([mirror.apply(x), pattern.expand(len(x), -1, -1, -1)], 1)
        return mirror.undo(torch.addcmul(self.median, self.spread, self.unet(both))).contiguous()

    def consult(self, scored: Self, validation: Split, epoch: int, epochs: int) -> None:
        """Mirrors are tried once: a model that trained on one is a poor witness for another."""
        scored.averaging.fill_(epoch == epochs)
        if epoch == first_cycle(epochs) < epochs and len(validation) >= FEWEST_TRIED:
            scored.confirmed.copy_(torch.tensor(scored._tried(validation)))
            self.confirmed.copy_(scored.confirmed)

    @torch.no_grad()
    def _tried(self, validation: Split) -> Mirror:
        count = min(MOST_TRIED, max(16, MOST_TRIED_VALUES // validation.targets[0].numel()))
        some = slice(None, None, math.ceil(len(validation) / count))
        inputs, targets = (s[some].to(self.median) for s in (validation.inputs, validation.targets))

        def errors(prediction: Tensor) -> Tensor:
            """On a logarithmic scale, on which a junk target is as far from any prediction."""
            return (_errors((prediction - targets) / self.spread).nanmean(1) + 1e-9).log()

        def gain(mirror: Mirror) -> float:
            """Of averaging the two predictions, less what may be chance."""
            gains = errors(usual) - errors((usual + self._view(inputs, mirror)) / 2)
            return (gains.mean() - CHANCE * gains.std() / math.sqrt(len(gains))).item()

        def best(name: str, abouts: list[int]) -> int:
            found = [(gain(Mirror(**{name: about})), about) for about in abouts]
            return max([(0.0, KEPT), *found], key=lambda pair: pair[0])[1]

        usual, (rows, columns) = self._view(inputs, Mirror()), inputs.shape[2:]
        if not (errors(usual) - errors(self.median)).median() <= math.log(LEARNED):
            return Mirror()
        options = [CENTRE, FIRST] * (rows > 1), [CENTRE, FIRST], [CENTRE] * (rows == columns)
        return Mirror(*map(best, Mirror._fields, options))


def _errors(residuals: Tensor) -> Tensor:
    """For each channel of each sample."""
    return residuals.abs().nanmean((2, 3))
