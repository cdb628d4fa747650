"""The picture of a comparison."""

from pathlib import Path

import numpy as np
from matplotlib.figure import Figure

from wbm.fitting.compare import TRIVIAL, Comparison, interval
from wbm.storage import replacing


def draw_comparison(path: Path, comparison: Comparison) -> None:
    names, pick = list(comparison.errors), comparison.pick
    figure = Figure((9, 1.7 + 0.4 * len(names)), layout="constrained")
    levels, differences = figure.subplots(1, 2, sharey=True)
    for row, (name, errors) in enumerate(comparison.errors.items()):
        colour = {pick: "#0072B2", TRIVIAL: "0.55"}.get(name, "#D55E00")
        panels = [(levels, errors)]
        if name not in (pick, TRIVIAL):  # the trivial predictor would dwarf the other differences
            panels.append((differences, errors - comparison.errors[pick]))
        for axes, values in panels:
            mean, _, high = interval(values)
            axes.errorbar(mean, row, xerr=high - mean, fmt="o", color=colour, capsize=3)
            axes.plot(values, np.full(len(values), row + 0.25), "|", color=colour, alpha=0.6)
    differences.axvline(0, color="#0072B2", lw=1)
    levels.set(yticks=range(len(names)), yticklabels=names, ylim=(len(names) - 0.4, -0.5))
    levels.set_xlabel(f"Estimated error, in {comparison.unit}", parse_math=False, wrap=True)
    differences.set_xlabel(f"Paired difference from {pick}")
    figure.suptitle(comparison.recommendation, wrap=True)
    figure.supxlabel("Means with 95% intervals. A tick is one seed.", size="small")
    with replacing(path) as partial:
        figure.savefig(partial, dpi=120)
