"""A small U-Net for a line or a rectangle of any size."""

import math

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from wbm.models.convolution import Convolution

Grid = tuple[int, int]  # a line has one row

COARSEST = 4  # points along an axis, which is then halved no further
# A level with more points has no blocks, and only passes its detail on. So large grids are cheap.
MOST_IN_PLANE, MOST_ON_LINE = 1024, 256


class UNet(nn.Module):
    """``(batch, in_channels, *grid) -> (batch, out_channels, *grid)``. It knows where a point is.

    Args:
        width: Channels at the finest level with blocks. Coarser ones have up to three times it.
        periodic: Convolutions wrap around, and each block also filters the whole field.
    """

    coordinates: Tensor

    def __init__(
        self, in_channels: int, out_channels: int, grid: Grid, width: int, periodic: bool
    ) -> None:
        super().__init__()
        grids = [grid]
        while max(grids[-1]) > COARSEST:
            rows, columns = (math.ceil(size / _stride(size)) for size in grids[-1])
            grids.append((rows, columns))
        most = MOST_IN_PLANE if grid[0] > 1 else MOST_ON_LINE
        passing = sum(math.prod(each) > most for each in grids)
        least = 8 * math.ceil(max(in_channels, out_channels) / 4)
        shares = [0.5] * passing + [1, 2] + [3] * len(grids)
        widths = [max(int(width * share), least) for share in shares[: len(grids)]]

        def blocks(level: int, count: int) -> nn.Sequential:
            made = range(count if level >= passing else 0)
            return nn.Sequential(*(_Block(widths[level], grids[level], periodic) for _ in made))

        axes = torch.meshgrid(*(torch.linspace(-1, 1, size) for size in grid), indexing="ij")
        self.register_buffer("coordinates", torch.stack(axes)[None], persistent=False)
        self.lift = _convolution(in_channels, widths[0], grid, periodic)
        self.place = nn.Conv2d(2, widths[0], 1)
        if periodic:  # where the place seldom matters
            nn.init.zeros_(self.place.weight)
        self.before, self.downs, self.ups, self.after = (nn.ModuleList() for _ in range(4))
        for level, (rows, columns) in enumerate(grids[:-1]):
            stride = _stride(rows), _stride(columns)
            self.before.append(blocks(level, 1))
            self.downs.append(nn.Conv2d(widths[level], widths[level + 1], stride, stride))
            self.ups.append(nn.Conv2d(widths[level + 1], widths[level], 1))
            self.after.append(blocks(level, 1))
        self.neck = blocks(len(grids) - 1, 2)
        self.project = _convolution(widths[0], out_channels, grid, periodic)
        self.project.weight.data *= 0.1

    def forward(self, x: Tensor) -> Tensor:
        x = self.lift(x.to(memory_format=torch.channels_last)) + self.place(self.coordinates)
        skipped = []
        for blocks, down in zip(self.before, self.downs, strict=True):
            skipped.append(x := blocks(x))
            rows, columns = (size % _stride(size) for size in x.shape[2:])
            x = down(F.pad(x, (0, columns, 0, rows), "replicate") if rows or columns else x)
        x = self.neck(x)
        for up, blocks in zip(reversed(self.ups), reversed(self.after), strict=True):
            fine = skipped.pop()
            x = blocks(fine + F.interpolate(up(x), fine.shape[2:], mode="bilinear"))
        return self.project(x)


class _Block(nn.Module):
    def __init__(self, width: int, grid: Grid, periodic: bool) -> None:
        super().__init__()
        self.near = _convolution(width, width, grid, periodic)
        self.far = _Filter(width, grid) if periodic and max(grid) > COARSEST else None
        self.mix = _convolution(width, width, grid, periodic)
        self.mix.weight.data *= 0.3

    def forward(self, x: Tensor) -> Tensor:
        y = self.near(x) + self.far(x) if self.far else self.near(x)
        return x + self.mix(F.silu(y))


class _Filter(nn.Module):
    """A factor for each frequency of each channel, which can move detail any distance."""

    def __init__(self, width: int, grid: Grid) -> None:
        super().__init__()
        # With a leading 1, Muon does not take it for a matrix.
        self.weight = nn.Parameter(torch.zeros(1, width, grid[0], grid[1] // 2 + 1, 2))

    def forward(self, x: Tensor) -> Tensor:
        spectrum = torch.fft.rfft2(x.to(self.weight.dtype)) * torch.view_as_complex(self.weight)
        return torch.fft.irfft2(spectrum, x.shape[2:]).to(memory_format=torch.channels_last)


def _stride(size: int) -> int:
    return 2 if size > COARSEST else 1


def _convolution(inputs: int, outputs: int, grid: Grid, periodic: bool) -> nn.Conv2d:
    if grid[0] > 1:
        return Convolution(inputs, outputs, periodic)
    mode = "circular" if periodic else "zeros"
    return nn.Conv2d(inputs, outputs, (1, 3), padding=(0, 1), padding_mode=mode)  # type: ignore[arg-type]
