"""The network of ``wbm fit`` for fields: a U-Net that trains on the mirror images that hold."""

import math
from collections.abc import Sequence
from itertools import product
from typing import NamedTuple

import torch
from torch import Tensor, nn

from wbm.data.base import Split
from wbm.errors import require
from wbm.fitting.field.unet import UNet
from wbm.models.heap import keep_freed_memory

TRIALS = (0.08, 0.16, 0.3)  # shares of the training after which mirrors are tried
MOST_TRIED, MOST_TRIED_VALUES = 96, 2**17  # samples, and their entries
LEARNED = 0.5  # of the trivial error. A worse model is as wrong on any image
TOLERANCE = 1.25  # the error on mirror images, which are new, over that on the training samples
MOST_VIEWS = 4  # that a prediction averages
PATTERN = 0.9  # of the targets' spread, which their median field must leave at most to be used
KEPT, CENTRE, FIRST = range(3)  # an axis is not mirrored, or about its centre, or its first point


class Mirror(NamedTuple):
    rows: int = KEPT
    columns: int = KEPT
    diagonal: int = KEPT

    def apply(self, fields: Tensor) -> Tensor:
        fields = self._flipped(fields)
        return fields.mT if self.diagonal else fields

    def undo(self, fields: Tensor) -> Tensor:
        return self._flipped(fields.mT if self.diagonal else fields)

    def _flipped(self, fields: Tensor) -> Tensor:
        for axis, about in ((2, self.rows), (3, self.columns)):
            if about:
                fields = fields.flip(axis).roll(int(about == FIRST), axis)
        return fields

    @property
    def variant(self) -> int:
        return bool(self.rows) + 2 * bool(self.columns) + 4 * bool(self.diagonal)


class FieldNetwork(nn.Module):
    """Maps ``(batch, in_channels, rows, columns)`` to ``(batch, out_channels, rows, columns)``.

    It assumes no symmetry. Early in training it predicts mirror images of samples, which it has
    never seen. A mirror under which it does about as well is then trained on too, and predictions
    are averaged over it. The U-Net is told which image it sees, so it can still learn a difference.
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
        self.unet = UNet(inputs + outputs, outputs, (rows, columns), width, periodic, variants=8)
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
        return torch.stack([self._view(x, each, each.variant) for each in mirrors]).mean(0)

    def _view(self, x: Tensor, mirror: Mirror, variant: int) -> Tensor:
        pattern = self.median / self.median.abs().amax((1, 2), keepdim=True).clamp(min=1)
        both = torch.cat([x, pattern.expand(len(x), -1, -1, -1)], 1)
        change = mirror.undo(self.unet(mirror.apply(both), variant))
        return torch.addcmul(self.median, self.spread, change).contiguous()

    @torch.no_grad()
    def review(self, data: Split, objective: nn.Module, epoch: int, epochs: int) -> None:
        self.averaging.fill_(epoch == epochs)
        if epoch not in [math.ceil(share * epochs) for share in TRIALS] or epoch == epochs:
            return
        count = min(MOST_TRIED, max(16, MOST_TRIED_VALUES // data.targets[0].numel()))
        some = slice(None, None, math.ceil(len(data) / count))
        inputs, targets = data.inputs[some], data.targets[some]

        def error(prediction: Tensor) -> float:
            # The median, since some targets may be junk.
            return _errors((prediction - targets) / self.spread).nanmean(1).quantile(0.5).item()

        usual = error(self._view(inputs, Mirror(), 0))
        if not usual <= LEARNED * error(self.median):
            return
        rows, columns = inputs.shape[2:]
        options = [CENTRE, FIRST] * (rows > 1), [CENTRE, FIRST], [CENTRE] * (rows == columns)
        for index, (name, abouts) in enumerate(zip(Mirror._fields, options, strict=True)):
            if abouts and not self.confirmed[index]:
                least, about = min(
                    (error(self._view(inputs, Mirror(**{name: about}), 0)), about)
                    for about in abouts
                )
                self.confirmed[index] = about if least <= TOLERANCE * usual else KEPT


def _errors(residuals: Tensor) -> Tensor:
    """For each channel of each sample."""
    return residuals.abs().nanmean((2, 3))
