"""A table of text, in Markdown, in LaTeX and for a terminal."""

import math
from dataclasses import dataclass
from pathlib import Path

import pandas as pd

from wbm.analysis.statistics import Estimate, median_interval
from wbm.storage import write_text

ABSENT = "–"
LATEX = str.maketrans(
    {character: f"\\{character}" for character in "&%$#_{}"}
    | {"\\": r"\textbackslash{}", "~": r"\textasciitilde{}", "^": r"\textasciicircum{}"}
    | {"σ": r"$\sigma$", "χ": r"$\chi$", "α": r"$\alpha$", "η": r"$\eta$", "θ": r"$\theta$"}
    | {"≤": r"$\leq$", "≥": r"$\geq$", "∞": r"$\infty$", "√": r"$\surd$", "×": r"$\times$"}
    | {"²": "$^2$", "³": "$^3$", "–": "--", "[": "{[}", "<": "$<$", ">": "$>$", "|": "$|$"}
)


@dataclass(frozen=True)
class Table:
    name: str  # of its files
    caption: str
    header: list[str]
    rows: list[list[str]]

    def markdown(self) -> str:
        lines = [self.header, ["---"] * len(self.header), *self.rows]
        cells = (" | ".join(cell.replace("|", r"\|") for cell in line) for line in lines)
        return f"{self.caption}\n\n" + "".join(f"| {line} |\n" for line in cells)

    def latex(self) -> str:
        """For a document that loads booktabs."""
        head, *body = (
            " & ".join(cell.translate(LATEX) for cell in line) + r" \\"
            for line in [self.header, *self.rows]
        )
        widths = [max(map(len, cells)) for cells in zip(self.header, *self.rows, strict=True)]
        columns = "".join("l" if width < 40 else r"p{0.25\linewidth}" for width in widths)
        lines = [r"\begin{table}", r"\centering\small"]
        lines += [rf"\caption{{{self.caption.translate(LATEX)}}}", rf"\label{{tab:{self.name}}}"]
        lines += [rf"\begin{{tabular}}{{{columns}}}", r"\toprule", head, r"\midrule", *body]
        return "\n".join([*lines, r"\bottomrule", r"\end{tabular}", r"\end{table}", ""])

    def text(self) -> str:
        lines = [self.header, *self.rows]
        widths = [max(map(len, cells)) for cells in zip(*lines, strict=True)]
        padded = ("   ".join(map(str.ljust, line, widths)).rstrip() for line in lines)
        return "\n".join([self.caption, "", *(f"  {line}" for line in padded)])

    def save(self, folder: Path) -> None:
        write_text(folder / f"{self.name}.md", self.markdown())
        write_text(folder / f"{self.name}.tex", self.latex())


def number(value: float) -> str:
    if not math.isfinite(value):
        return ABSENT if math.isnan(value) else "∞"
    if 100 <= abs(value) < 1e6:
        return f"{value:.0f}"
    return f"{value:#.3g}" if 1e-3 <= abs(value) < 100 else f"{value:.2g}"


def interval(estimate: Estimate | None) -> str:
    if estimate is None:
        return ABSENT
    bounds = f" [{number(estimate.low)}, {number(estimate.high)}]"
    return number(estimate.median) + bounds * (estimate.count > 1)


def summary(values: pd.Series) -> Estimate | None:
    """The median over seeds, unless one is missing."""
    return median_interval(values) if len(values) and values.notna().all() else None
