"""A figure of a report: its panels, its title and small print, and its files."""

import math
import textwrap
from dataclasses import dataclass
from pathlib import Path

import matplotlib
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.axis import Axis
from matplotlib.figure import Figure
from matplotlib.ticker import LogLocator, NullFormatter

from wbm.analysis.style import RC
from wbm.storage import replacing


def panels(count: int = 1, height: float = 3.5) -> tuple[Figure, list[Axes]]:
    columns = min(count, 2 if count == 4 else 3)
    rows = math.ceil(count / columns)
    figure = Figure((max(5.6, 3.3 * columns + 1.2), height + 2.6 * (rows - 1)))
    return figure, [figure.add_subplot(rows, columns, index + 1) for index in range(count)]


@dataclass(frozen=True)
class Picture:
    name: str  # of its files
    figure: Figure
    heading: str
    small_print: str

    @matplotlib.rc_context(RC)
    def save(self, folder: Path) -> None:
        """Write a PNG and a PDF. Neither holds a date, so the same records give the same bytes."""
        figure = self.figure
        entries: dict[str, Artist] = {}
        for axes in figure.axes:
            handles, labels = axes.get_legend_handles_labels()
            entries |= dict(zip(labels, handles, strict=True))
            for axis in (axes.xaxis, axes.yaxis):
                if axis.get_scale() == "log":
                    _plain_ticks(axis)
        if entries:
            figure.legend(entries.values(), entries, loc="outside right center")
        characters = figure.get_figwidth() * 13
        figure.suptitle(textwrap.fill(self.heading, int(characters)), fontsize=10)
        figure.supxlabel(textwrap.fill(self.small_print, int(1.4 * characters)), size=7, c="#555")
        figure.set_layout_engine("constrained")
        with replacing(folder / f"{self.name}.png") as partial:
            figure.savefig(partial, dpi=160, metadata={"Software": None})
        figure.set_layout_engine("none")  # the layout is done, and is half of the cost
        with replacing(folder / f"{self.name}.pdf") as partial:
            figure.savefig(partial, metadata=dict.fromkeys(["CreationDate", "Creator", "Producer"]))


def _plain_ticks(axis: Axis) -> None:
    low, high = axis.get_view_interval()
    axis.set_major_locator(LogLocator(subs=(1, 2, 5) if high < 200 * low else (1,)))
    axis.set_major_formatter("{x:g}")
    axis.set_minor_formatter(NullFormatter())
