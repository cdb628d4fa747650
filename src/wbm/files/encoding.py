"""From a table's columns to what a network reads."""

import math
from collections.abc import Iterator
from typing import Any, Self

import numpy as np
import pandas as pd
from pydantic import BaseModel

from wbm.files.samples import Samples, TableLayout
from wbm.files.scaling import Scaling
from wbm.files.table import MAX_LEVELS

SOFT_LIMIT = 3.0  # in scales; beyond it, an input grows like a logarithm
QUANTILES = np.linspace(0, 1, 65)
MOST_ONE_HOT = 24  # levels; a category with more gets an embedding
MOST_PLAIN_LEVELS = 256  # of such a category, for a network without embeddings
COLLINEAR = 0.01  # the variance of a direction among standardized inputs
MOST_COLLINEAR_COLUMNS = 128
SAMPLE, CHUNK = 100_000, 2**15  # rows
YEAR = 365.2425


class Number(BaseModel, frozen=True):
    """A column of numbers or dates."""

    column: int
    centre: float
    scale: float
    knots: list[float]  # from the lowest value in training to the highest
    ranks: list[float]  # of the knots, from -1.7 to 1.7, which has a variance near 1
    incomplete: bool  # it was missing somewhere, and so gets a flag
    periods: list[float] = []  # of the calendar, in days


class Code(BaseModel, frozen=True):
    """A column whose values are names: a category, or whole numbers that behave like one."""

    column: int
    values: list[float]  # the commonest first
    complete: bool = False  # it was never missing


class Encoding(BaseModel, frozen=True):
    """Fitted on the training rows. A row becomes, in this order:

    - each number, scaled, and then each number's rank
    - flags for missing numbers, one-hot categories, cycles of the calendar, and the small
      differences between collinear numbers, magnified
    - an index for each category of many levels, which is 0 for an unknown level
    - the row's fold, which is 0 unless the caller sets it
    """

    numbers: list[Number]
    few: list[Code]
    many: list[Code]
    differences: list[list[float]]  # each has a weight for each number, and then an offset

    @classmethod
    def of(cls, samples: Samples) -> Self:
        layout = samples.layout
        assert isinstance(layout, TableLayout)
        some = slice(None, None, math.ceil(len(samples) / SAMPLE))
        target_ranks = pd.DataFrame(samples.targets[some]).rank().to_numpy()
        numbers, codes = [], []
        for index, (name, column) in enumerate(zip(layout.inputs, samples.inputs.T, strict=True)):
            if name in layout.levels:
                codes.append(_code(index, column, column >= 0))
                continue
            numbers.append(_number(index, column, some, name in layout.dates))
            if name not in layout.dates and _behaves_like_a_code(column[some], target_ranks):
                codes.append(_code(index, column, ~np.isnan(column)))
        return cls(
            numbers=numbers,
            few=[code for code in codes if len(code.values) <= MOST_ONE_HOT],
            many=[code for code in codes if len(code.values) > MOST_ONE_HOT],
            differences=_differences(_standardized(numbers, samples.inputs[some])),
        )

    @property
    def sizes(self) -> dict[str, Any]:
        """What a network must know to take a row apart."""
        plain = sum(n.incomplete + 2 * len(n.periods) for n in self.numbers) + len(self.differences)
        return {
            "numbers": len(self.numbers),
            "plain": plain + sum(len(code.values) for code in self.few),
            "levels": [len(code.values) + 1 for code in self.many],
        }

    def apply(self, inputs: np.ndarray) -> np.ndarray:
        sizes = self.sizes
        width = 2 * sizes["numbers"] + sizes["plain"] + len(self.many) + 1
        encoded = np.zeros((len(inputs), width), np.float32)
        for start in range(0, len(inputs), CHUNK):
            parts = list(self._parts(inputs[start : start + CHUNK]))
            encoded[start : start + CHUNK, :-1] = np.column_stack(parts)
        return encoded

    def plain(self, encoded: np.ndarray) -> np.ndarray:
        """For any other model: without ranks and the fold, and with every category one-hot."""
        count, first = len(self.numbers), encoded.shape[1] - len(self.many) - 1
        one_hot = [
            encoded[:, [first + index]]
            == np.arange(1, min(len(code.values), MOST_PLAIN_LEVELS) + 1)
            for index, code in enumerate(self.many)
        ]
        return np.hstack([encoded[:, :count], encoded[:, 2 * count : first], *one_hot])

    def _parts(self, inputs: np.ndarray) -> Iterator[np.ndarray]:
        standardized = _standardized(self.numbers, inputs)
        yield _softened(standardized)
        for number in self.numbers:
            yield np.nan_to_num(np.interp(inputs[:, number.column], number.knots, number.ranks))
        for number in self.numbers:
            values = inputs[:, number.column]
            if number.incomplete:
                yield np.isnan(values)
            for period in number.periods:
                angles = 2 * np.pi * (values / period % 1)
                yield np.nan_to_num(np.column_stack([np.cos(angles), np.sin(angles)]))
        for code in self.few:
            yield inputs[:, [code.column]] == code.values
        if self.differences:
            weights = np.array(self.differences).T
            yield _softened(standardized @ weights[:-1] + weights[-1])
        for code in self.many:
            yield pd.Index(code.values).get_indexer(inputs[:, code.column]) + 1


def _standardized(numbers: list[Number], inputs: np.ndarray) -> np.ndarray:
    centres, scales = [n.centre for n in numbers], [n.scale for n in numbers]
    return ((inputs[:, [n.column for n in numbers]] - centres) / scales).clip(-1e6, 1e6)


def _softened(values: np.ndarray) -> np.ndarray:
    values = np.where(np.isnan(values), 0, values).astype(np.float32)
    return SOFT_LIMIT * np.arcsinh(values / SOFT_LIMIT)


def _number(index: int, column: np.ndarray, some: slice, is_date: bool) -> Number:
    known = column[~np.isnan(column)]
    incomplete, known = len(known) < len(column), known if len(known) else np.zeros(1)
    values = np.sort(known[some])
    knots = np.unique([known.min(), *np.quantile(values, QUANTILES, method="lower"), known.max()])
    places = (values.searchsorted(knots) + values.searchsorted(knots, "right")) / len(values)
    scaling = Scaling.of_columns(values[:, None])
    # A column that is nearly always one value has no spread to speak of in its middle.
    scale = max(scaling.scale.item(), np.ptp(np.quantile(values, [0.02, 0.98])) / 8)
    return Number(
        column=index,
        centre=scaling.centre.item(),
        scale=scale,
        knots=knots.tolist(),
        ranks=(1.7 * (places - 1)).tolist(),
        incomplete=incomplete,
        periods=_periods(values) if is_date else [],
    )


def _periods(days: np.ndarray) -> list[float]:
    """The cycles that the dates are fine enough to show, and long enough to go round."""
    step, span = np.diff(np.unique(days)).min(initial=np.inf), np.ptp(days)
    cycles = {1.0: (1, 2, 3), 7.0: (1, 2, 3), YEAR: (1, 2)}  # with their overtones
    return [
        period / overtone
        for period, overtones in cycles.items()
        if 2 * step <= period <= 1.1 * span
        for overtone in overtones
    ]


def _code(index: int, column: np.ndarray, named: np.ndarray) -> Code:
    values, counts = np.unique(column[named], return_counts=True)
    values = values[np.argsort(-counts, kind="stable")]
    return Code(column=index, values=values.tolist(), complete=not np.isnan(column).any())


def _behaves_like_a_code(column: np.ndarray, target_ranks: np.ndarray) -> bool:
    """Whether whole numbers recur, and the targets jump from each to the next beyond chance."""
    known = ~np.isnan(column)
    if (column[known] % 1).any():
        return False
    _, level, counts = np.unique(column[known], return_inverse=True, return_counts=True)
    if not 3 <= len(counts) <= min(MAX_LEVELS, known.sum() / 2.5):
        return False
    for ranks in target_ranks[known].T:
        means = np.bincount(level, ranks) / counts
        variance = np.square(ranks - means[level]).sum() / (len(ranks) - len(counts))
        by_chance = variance * np.convolve(1 / counts, [1, 4, 1], "valid") + 1e-12
        roughness = np.mean(np.diff(means, 2) ** 2 / by_chance)
        if roughness > 1 + 10 / math.sqrt(len(counts) - 2):  # five standard errors
            return True
    return False


def _differences(standardized: np.ndarray) -> list[list[float]]:
    """The principal directions along which the numbers hardly vary, each at a variance of 1."""
    usual = standardized[(np.abs(standardized) < 10).all(1)]
    rows, columns = usual.shape
    if not 2 <= columns <= min(MOST_COLLINEAR_COLUMNS, rows / 10):
        return []
    variances, directions = np.linalg.eigh(np.cov(usual.T))
    # Below the lower bound, one column is computed from others, and only rounding is left.
    small = (variances < COLLINEAR) & (variances > 1e-11)
    weights = directions[:, small] / np.sqrt(variances[small])
    return np.vstack([weights, -np.median(usual @ weights, 0)]).T.tolist()
