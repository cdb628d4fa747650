"""A table of text, in Markdown, in LaTeX and for a terminal."""

import math
import re
from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import pandas as pd
from numpy.typing import ArrayLike
from pylatexenc.latexencode import unicode_to_latex
from tabulate import tabulate

from wbm.analysis.statistics import Estimate, summary
from wbm.storage import write_text

ABSENT = "–"
LATEX_TABLE = r"""\begin{table}
\centering\small
\caption{%s}
\label{tab:%s}
\begin{tabular}{%s}
\toprule
%s
\midrule
%s
\bottomrule
\end{tabular}
\end{table}
"""


class Bold(str):
    """The text of a cell that stands out."""


@dataclass(frozen=True)
class Table:
    name: str  # of its files
    caption: str
    rows: list[dict[str, str]]  # each from a column's heading to its text
    numbers: list[dict[str, Any]] = field(default_factory=list)  # the rows of its CSV file
    detail: bool = False  # whether it belongs in an appendix

    def text(self) -> str:
        return f"{self.caption}\n\n{self._formatted('simple', str, '%s')}"

    def markdown(self) -> str:
        return f"{markdown(self.caption)}\n\n{self._formatted('github', markdown, '**%s**')}"

    def latex(self) -> str:
        """For a document that loads booktabs."""
        _, _, head, _, *body, _, _ = self._formatted(
            "latex_raw", latex, r"\textbf{%s}"
        ).splitlines()
        widths = pd.DataFrame(self.rows).fillna("").map(len).max()
        columns = "".join("l" if width < 40 else r"p{0.25\linewidth}" for width in widths)
        return LATEX_TABLE % (latex(self.caption), self.name, columns, head, "\n".join(body))

    def save(self, folder: Path) -> None:
        write_text(folder / f"{self.name}.md", self.markdown() + "\n")
        write_text(folder / f"{self.name}.tex", self.latex())
        if self.numbers:
            csv = pd.DataFrame(self.numbers).to_csv(index=False, float_format="%.6g")
            write_text(folder / f"{self.name}.csv", csv)

    def _formatted(self, form: str, escape: Callable[[str], str], bold: str) -> str:
        def cell(text: str) -> str:
            return bold % escape(text) if isinstance(text, Bold) else escape(text)

        rows = [{escape(name): cell(text) for name, text in row.items()} for row in self.rows]
        return tabulate(rows, "keys", form, disable_numparse=True)


def markdown(text: str) -> str:
    return re.sub(r"[\\`*_|$<~]|\](?=\()", r"\\\g<0>", text)


def latex(text: str) -> str:
    # At the start of a row, a bracket would be read as an argument of the line break before it.
    return re.sub(r"^\[", "{[}", unicode_to_latex(text, unknown_char_warning=False))


def number(value: float) -> str:
    if not math.isfinite(value):
        return ABSENT if math.isnan(value) else "∞"
    if value == 0 or 100 <= abs(value) < 1e6:
        return f"{value:.0f}"
    return f"{value:#.3g}" if 1e-3 <= abs(value) < 100 else f"{value:.2g}"


def interval(estimate: Estimate | None) -> str:
    if estimate is None:
        return ABSENT
    bounds = f" [{number(estimate.low)}, {number(estimate.high)}]"
    return number(estimate.median) + bounds * (estimate.count > 1)


def typical(values: ArrayLike) -> str:
    """The median over seeds, with its interval."""
    return interval(summary(values))
