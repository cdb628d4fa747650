"""What ``wbm propositions`` measured, and the claims and figures that are made of it."""

import json
from pathlib import Path
from typing import Any, Self

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from wbm.analysis.findings import Claim, Finding
from wbm.analysis.pictures import Picture
from wbm.analysis.statistics import median_interval, summary
from wbm.analysis.verdict import Region, Verdict, judge
from wbm.errors import InputError

OTHER = "#AA4499"  # the colour of a curve that is no method


class Measured(dict[str, np.ndarray]):
    """Arrays under ``check.quantity``, with the seeds on the first axis. NaN if not measured."""

    @classmethod
    def read(cls, path: Path) -> Self:
        try:
            found = json.loads(path.read_bytes()) if path.exists() else {}
            return cls({name: np.array(values) for name, values in found.items()})
        except ValueError as error:
            raise InputError(f"{path} is damaged ({error}); run `wbm propositions` again") from None

    def __missing__(self, name: str) -> np.ndarray:
        return np.full((1, 1), np.nan)

    def at(self, name: str, axis: str, value: float) -> np.ndarray:
        return self[name][self[f"{name.partition('.')[0]}.{axis}"] == value]

    def band(self, axes: Axes, name: str, axis: str, label: str = "", **style: Any) -> None:
        """Draw the median size of a quantity, with its interval."""
        x = self[f"{name.partition('.')[0]}.{axis}"][0]
        estimates = [median_interval(seeds) for seeds in abs(self[name]).T]
        median, low, high = np.transpose([(e.median, e.low, e.high) for e in estimates])
        style.setdefault("marker", "o")
        (line,) = axes.plot(x, median, label=label, **style)
        axes.fill_between(x, low, high, color=line.get_color(), alpha=0.18, lw=0)
        axes.grid(True, axis="y")

    def picture(self, name: str, figure: Figure, heading: str) -> Picture:
        seeds = median_interval(np.ones(len(next(iter(self.values())))))
        small_print = f"{seeds.count} seeds: medians with intervals of {seeds.confidence:.0%}."
        return Picture(name, figure, heading, small_print)


def checked(
    key: str,
    source: str,
    claim: str,
    ratio: str,
    region: Region,
    values: np.ndarray,
    variants: dict[str, np.ndarray] | None = None,
) -> Claim:
    """The claim that ``values``, one for each seed, lie in the region."""

    def find(values: np.ndarray) -> Finding:
        if effect := summary(values):
            return Finding(judge(effect, region), effect, list(range(effect.count)))
        return Finding(Verdict.NOT_RUN, missing=["wbm propositions"])

    others = {name: find(other) for name, other in (variants or {}).items()}
    return Claim(key, source, claim, ratio, region, find(values), others, "theory")
