"""Which axis of an array is which. ``nxyc`` spells samples, two axes of a grid, and channels.

An array with one axis fewer has a single channel. Stacked, fields are always ``(samples, channels,
rows, columns)``, and a line has one row.
"""

from collections.abc import Mapping

import numpy as np

from wbm.errors import require
from wbm.files.limits import MIN_SAMPLES

Shape = tuple[int, ...]

SMALLEST = 4  # points along an axis of a grid
FEW = 8  # rows that may as well be the channels of a line, if it is this many times longer
USUAL = ("ncxy", "nxyc", "ncx", "nxc")
HINT = "n stands for the samples, c for the channels, and x and y for the grid"


def spelling(axes: str, count: int) -> str:
    """The letters of an array with so many axes."""
    return axes if count == len(axes) else axes.replace("c", "")


def stacked_shape(shape: Shape, axes: str) -> Shape | None:
    """None if the array does not have these axes."""
    letters = spelling(axes, len(shape))
    if len(letters) != len(shape):
        return None
    sizes = dict(zip(letters, shape, strict=True))
    grid = [sizes[letter] for letter in "xy" if letter in letters]
    fits = min(grid) >= SMALLEST and min(shape) > 0
    return (sizes["n"], sizes.get("c", 1), *[1, *grid][-2:]) if fits else None


def stack(array: np.ndarray, axes: str) -> np.ndarray:
    shape = stacked_shape(array.shape, axes)
    assert shape is not None
    return array.transpose(_order(spelling(axes, array.ndim))).reshape(shape)


def unstack(fields: np.ndarray, axes: str, count: int) -> np.ndarray:
    """Back to an array of ``count`` axes."""
    letters = spelling(axes, count)
    present = (True, "c" in letters, "y" in letters, True)
    shape = [size for size, has in zip(fields.shape, present, strict=True) if has]
    return fields.reshape(shape).transpose(np.argsort(_order(letters)))


def _order(letters: str) -> list[int]:
    return sorted(range(len(letters)), key=lambda axis: "ncxy".index(letters[axis]))


def find_axes(owner: object, shapes: Mapping[str, Shape], given: str | None) -> str:
    """The ``given`` axes if they fit all the arrays, or else the only likely ones."""
    said = f"{owner} has " + " and ".join(f"{key!r} of the shape {s}" for key, s in shapes.items())
    readings: dict[tuple[Shape, ...], str] = {}
    for axes in [given] if given else USUAL:
        stacked = tuple(filter(None, (stacked_shape(shape, axes) for shape in shapes.values())))
        if len(stacked) == len(shapes) and len({(s[0], s[2:]) for s in stacked}) == 1:
            readings.setdefault(stacked, axes)
    require(
        bool(readings),
        f"{said}. Read as {given or ', '.join(USUAL)}, they do not hold equally many samples on "
        f"one grid with {SMALLEST} points or more along each axis. --axes gives another order: "
        f"{HINT}",
    )
    if given:
        return given
    likely = _likely(readings)
    first = next(iter(shapes.values()))
    if len(first) > 2 and first[0] == first[1] != first[-1] >= MIN_SAMPLES:
        likely.append("xyn" if len(first) == 3 else "xycn")
    require(
        len(likely) == 1,
        f"{said}, which can be read in several ways. Choose "
        f"{' or '.join(f'--axes {axes}' for axes in likely)}: {HINT}",
    )
    return likely[0]


def _likely(readings: dict[tuple[Shape, ...], str]) -> list[str]:
    """A square before another rectangle, and that before many channels along a line."""
    grids = {axes: sorted(stacked[0][2:]) for stacked, axes in readings.items()}
    squares = [axes for axes, (short, long) in grids.items() if short == long]
    planes = [axes for axes, (short, _) in grids.items() if short > 1]
    if squares or not planes:
        return squares[:1] or list(grids)
    short, long = grids[planes[0]]
    strip = short <= FEW and long >= FEW * short
    return planes + [axes for axes, grid in grids.items() if strip and grid == [1, long]]
