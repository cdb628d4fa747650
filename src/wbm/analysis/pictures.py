"""A figure of a report: its panels, its title and small print, and its files."""

import math
import re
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


def panels(count: int = 1, height: float = 3.5, shared: str = "") -> tuple[Figure, list[Axes]]:
    """A figure and its panels, which may share the axis "x" or "y"."""
    columns = min(count, 2 if count == 4 else 3)
    rows = math.ceil(count / columns)
    figure = Figure((max(4.6, 3.5 * columns + 0.5), height + 2.8 * (rows - 1)))
    all_axes: list[Axes] = []
    for index in range(count):
        sharing = {f"share{shared}": all_axes[0]} if shared and index else {}
        all_axes.append(figure.add_subplot(rows, columns, index + 1, **sharing))
    return figure, all_axes


@dataclass(frozen=True)
class Picture:
    name: str  # of its files
    figure: Figure
    heading: str
    small_print: str
    source: str = ""  # what a page calls it, such as "Figure 6"

    @matplotlib.rc_context(RC)
    def save(self, folder: Path, titles: bool = True) -> None:
        """Write a PNG and a PDF. Neither holds a date, so the same records give the same bytes."""
        figure = self.figure
        entries: dict[str, Artist] = {}
        for axes in figure.axes:
            # Matplotlib's own search would skip every label that starts with an underscore.
            labels = {str(line.get_label()): line for line in axes.lines}
            for label, line in labels.items():
                if label and not label.startswith("_child"):
                    entries.setdefault(label, line)
            for axis in (axes.xaxis, axes.yaxis):
                if axis.get_scale() == "log":
                    _plain_ticks(axis)
        if entries:
            legend = figure.legend(entries.values(), entries, loc="outside right center")
            figure.set_figwidth(
                figure.get_figwidth() + legend.get_window_extent().width / figure.dpi
            )
        if titles:
            width = figure.get_figwidth()
            figure.suptitle(textwrap.fill(self.heading, int(13 * width)), fontsize=10)
            figure.supxlabel(_by_sentence(self.small_print, int(18 * width)), size=7, c="#555555")
        figure.set_layout_engine("constrained")
        with replacing(folder / f"{self.name}.png") as partial:
            figure.savefig(partial, dpi=160, metadata={"Software": None})
        figure.set_layout_engine("none")  # the layout is done, and is half of the cost
        with replacing(folder / f"{self.name}.pdf") as partial:
            figure.savefig(partial, metadata=dict.fromkeys(["CreationDate", "Creator", "Producer"]))


def _by_sentence(text: str, width: int) -> str:
    """Break lines between sentences, and inside one only if it is longer than a line."""
    lines: list[str] = []
    for sentence in re.split(r"(?<=\.) ", text):
        if lines and len(lines[-1]) + len(sentence) < width:
            lines[-1] += f" {sentence}"
        else:
            lines += textwrap.wrap(sentence, width)
    return "\n".join(lines)


def _plain_ticks(axis: Axis) -> None:
    low, high = axis.get_view_interval()
    axis.set_major_locator(LogLocator(subs=(1, 2, 5) if high < 200 * low else (1,)))
    axis.set_major_formatter("{x:g}")
    axis.set_minor_formatter(NullFormatter())
