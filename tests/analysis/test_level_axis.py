"""The scale of the axis of noise levels."""

import numpy as np
import pytest
from matplotlib.figure import Figure

from wbm.analysis.plots import _level_axis


@pytest.mark.parametrize(
    ("levels", "scale"),
    [([0, 0.15, 0.3, 0.45, 0.6, 0.75, 0.9], "linear"), ([0, 0.004, 0.02, 0.05, 0.5], "symlog")],
)
def test_evenly_spaced_levels_stay_evenly_spaced(levels, scale):
    axes = Figure().subplots()
    _level_axis(axes, np.array(levels))
    assert axes.get_xscale() == scale
