"""Predictions as named columns, for a CSV file or a DataFrame."""

from typing import Any

import numpy as np

from wbm.files.writing import rounded
from wbm.fitting.model import Model


def predicted_columns(model: Model, *arrays: np.ndarray) -> list[tuple[str, Any]]:
    """For predictions ``(rows, targets)``, and perhaps the low and the high ends of intervals."""
    return [
        (name + suffix, rounded(values[:, index], model.targets.scale[index]))
        for index, name in enumerate(model.layout.targets)
        for suffix, values in zip(("", " low", " high"), arrays, strict=False)
    ]
