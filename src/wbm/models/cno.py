"""The convolutional neural operator of Raonic et al. (2023)."""

from collections.abc import Callable
from functools import partial
from typing import NamedTuple

import torch
from torch import Tensor, nn

from wbm.errors import require
from wbm.models.activation import Activation, AliasFreeActivation, PlainActivation
from wbm.models.centring import Centring
from wbm.models.convolution import Convolution
from wbm.models.heap import keep_freed_memory
from wbm.models.tracing import is_traced
from wbm.replay import replayable

ACTIVATIONS: dict[str, type[Activation]] = {
    "alias_free": AliasFreeActivation,
    "plain": PlainActivation,
}


@replayable
class CNO(nn.Module):
    """A U-Net with alias-free activations, from fields to fields.

    Maps ``(batch, in_channels, size, size)`` to ``(batch, out_channels, size, size)``. The defaults
    give the 2,941,905 parameters that the authors' code uses for Navier-Stokes.

    Args:
        size: Grid points along each side; a multiple of ``2 ** levels``.
        levels: How often the size halves. The channels go ``width / 2, width, 2 width, ...``.
        width: Channels after the first halving; even.
        res_blocks: Residual blocks on each skip connection.
        neck_blocks: Residual blocks at the coarsest level.
        activation: ``"alias_free"``, or ``"plain"`` for an ordinary U-Net with the same parameters.
        lift_channels: Hidden channels of the first and the last pair of convolutions.
        periodic: Convolutions wrap around the edges, for fields on a torus.
        centred: Standardize the inputs, and predict the difference from the median training
            target. Call ``fit_statistics(inputs, targets)`` before training.

    Reference:
        Raonic et al., Convolutional Neural Operators for robust and accurate learning of PDEs,
        NeurIPS 2023.
    """

    def __init__(
        self,
        size: int = 64,
        levels: int = 3,
        width: int = 32,
        res_blocks: int = 4,
        neck_blocks: int = 6,
        activation: str = "alias_free",
        in_channels: int = 1,
        out_channels: int = 1,
        lift_channels: int = 64,
        periodic: bool = False,
        centred: bool = False,
    ) -> None:
        super().__init__()
        for name, value, least in (
            ("levels", levels, 1),
            ("res_blocks", res_blocks, 0),
            ("neck_blocks", neck_blocks, 0),
            ("in_channels", in_channels, 1),
            ("out_channels", out_channels, 1),
            ("lift_channels", lift_channels, 1),
        ):
            require(value >= least, f"a CNO's {name} must be at least {least}, got {value}")
        require(width >= 2 and width % 2 == 0, f"a CNO's width must be 2, 4, 6, ..., got {width}")
        require(
            size >= 1 and size % 2**levels == 0,
            f"a CNO with {levels} levels needs a size divisible by {2**levels}, got {size}",
        )
        require(
            activation in ACTIVATIONS,
            f"a CNO's activation must be one of {', '.join(ACTIVATIONS)}, got {activation!r}",
        )
        keep_freed_memory()
        self.input_shape = (in_channels, size, size)
        self.centring = Centring(in_channels, out_channels, size) if centred else None
        make = _Layers(ACTIVATIONS[activation], partial(Convolution, periodic=periodic))
        channels = [width // 2 * 2**level for level in range(levels + 1)]
        sizes = [size // 2**level for level in range(levels + 1)]

        self.lift = make.two_layers(in_channels, lift_channels, channels[0], size)
        self.skips, self.downs, self.ups = nn.ModuleList(), nn.ModuleList(), nn.ModuleList()
        for level in range(levels):
            narrow, wide = channels[level : level + 2]
            fine, coarse = sizes[level : level + 2]
            joined = wide if level == levels - 1 else 2 * wide  # the neck has no skip to join
            self.skips.append(make.stage(narrow, fine, res_blocks))
            self.downs.append(make.block(narrow, wide, fine, coarse))
            self.ups.append(
                nn.Sequential(
                    make.block(joined, joined, coarse, coarse),
                    make.block(joined, narrow, coarse, fine),
                )
            )
        self.neck = make.stage(channels[-1], sizes[-1], neck_blocks)
        self.project = make.two_layers(2 * channels[0], lift_channels, out_channels, size)

    def fit_statistics(self, inputs: Tensor, targets: Tensor) -> None:
        """Take the statistics of the training set, if this network is ``centred``."""
        if self.centring:
            self.centring.fit(inputs, targets)

    def forward(self, x: Tensor) -> Tensor:
        require(
            x.shape[1:] == self.input_shape,
            f"this CNO takes samples of shape {self.input_shape}, got {tuple(x.shape[1:])}",
        )
        return self.centring(self._network, x) if self.centring else self._network(x)

    def _network(self, x: Tensor) -> Tensor:
        if not is_traced():  # vmap knows no such layout
            x = x.to(memory_format=torch.channels_last)  # every layer passes it on, and gains by it
        x = self.lift(x)
        skipped = []
        for skip, down in zip(self.skips, self.downs, strict=True):
            skipped.append(skip(x))
            x = down(x)
        x = self.neck(x)
        for up in reversed(self.ups):
            x = torch.cat([up(x), skipped.pop()], dim=1)
        return self.project(x).contiguous()


@replayable
class _Residual(nn.Sequential):
    def forward(self, x: Tensor) -> Tensor:
        return x + super().forward(x)


class _Layers(NamedTuple):
    """Builds the parts of a CNO from one kind of activation and one kind of convolution."""

    activation: type[Activation]
    convolution: Callable[[int, int], nn.Conv2d]

    def block(self, inputs: int, outputs: int, in_size: int, out_size: int) -> nn.Sequential:
        return nn.Sequential(
            self.convolution(inputs, outputs),
            nn.BatchNorm2d(outputs),
            self.activation(outputs, in_size, out_size),
        )

    def stage(self, channels: int, size: int, res_blocks: int) -> nn.Sequential:
        """Residual blocks, then one block."""
        residuals = [
            _Residual(
                self.block(channels, channels, size, size),
                self.convolution(channels, channels),
                nn.BatchNorm2d(channels),
            )
            for _ in range(res_blocks)
        ]
        return nn.Sequential(*residuals, self.block(channels, channels, size, size))

    def two_layers(self, inputs: int, hidden: int, outputs: int, size: int) -> nn.Sequential:
        return nn.Sequential(
            self.convolution(inputs, hidden),
            self.activation(hidden, size, size),
            self.convolution(hidden, outputs),
        )
