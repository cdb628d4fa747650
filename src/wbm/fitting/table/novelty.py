"""Which rows are unlike those that a model was fitted on."""

import numpy as np

from wbm.files.encoding import Encoding
from wbm.files.samples import TableLayout

MARGIN = 0.05  # of an input's range, by which it may leave that range


def warnings(layout: TableLayout, encoding: Encoding, inputs: np.ndarray) -> np.ndarray:
    """For each row, text that names the inputs at fault, or is empty."""
    faults = []
    for number in encoding.numbers:
        name, values = layout.inputs[number.column], inputs[:, number.column]
        low, high = number.knots[0], number.knots[-1]
        room = MARGIN * (high - low)
        faults.append((f"{name} is out of range", (values < low - room) | (values > high + room)))
        if not number.incomplete:
            faults.append((f"{name} is missing", np.isnan(values)))
    for code in encoding.few + encoding.many:
        name, values = layout.inputs[code.column], inputs[:, code.column]
        unseen = ~np.isin(values, code.values) & ~np.isnan(values)
        faults.append((f"{name} is an unseen or rare category", unseen))
        if code.complete and name in layout.levels:
            faults.append((f"{name} is missing", np.isnan(values)))
    marks = np.full(len(inputs), "", object)
    for text, rows in faults:
        marks[rows] = [f"{mark}; {text}" if mark else text for mark in marks[rows]]
    return marks
