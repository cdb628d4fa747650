"""The pictures of a forecast and of a backtest."""

from pathlib import Path

import numpy as np
from matplotlib import rc_context
from matplotlib.axes import Axes
from matplotlib.figure import Figure, SubFigure

from wbm.files.samples import Samples
from wbm.files.series.reading import Panel
from wbm.files.series.windows import Windows, windows_of
from wbm.fitting.picture import AS_TEXT, BLUE, MOST_TARGETS, ORANGE, short
from wbm.storage import replacing

MOST_PANELS = 6
DARK = "0.25"


@rc_context(AS_TEXT | {"date.converter": "concise"})
def draw_forecast(
    path: Path, panel: Panel, windows: Windows, values: list[np.ndarray], level: float | None
) -> None:
    """A panel for each of the first series and targets."""
    layout = panel.layout
    pairs = [(row, index) for row in range(len(windows)) for index in range(len(layout.targets))]
    shown, past = (
        pairs[:MOST_PANELS],
        max(3 * layout.horizon, 3 * layout.seasons[0] if layout.seasons else 0, 48),
    )
    figure = Figure((10, 1.4 + 2 * len(shown)), layout="constrained")
    for axes, (row, index) in zip(
        figure.subplots(len(shown), squeeze=False)[:, 0], shown, strict=True
    ):
        origin, own = windows.origins[row], windows.series[row]
        history = np.arange(max(origin - past, windows.firsts[own]), origin)
        times = _times(windows, origin + np.arange(layout.horizon))
        forecast, *ends = (each[row, :, index] for each in values)
        if ends:
            band = f"{level:.0%} interval"
            axes.vlines(times, *ends, color=BLUE, alpha=0.25, lw=6, label=band) if len(
                times
            ) == 1 else axes.fill_between(times, *ends, color=BLUE, alpha=0.2, lw=0, label=band)
        axes.plot(times, forecast, ".-", color=BLUE, markersize=4, label="Forecast")
        _readings(axes, windows, history, index, np.concatenate([forecast, *ends]))
        axes.set_title(short(panel.series[own].name, 60), loc="left", size="medium")
    _legend(figure, figure.axes)
    if len(pairs) > len(shown):
        figure.suptitle(f"The first {len(shown)} of {len(pairs):,} forecasts")
    with replacing(path) as partial:
        figure.savefig(partial, dpi=120)


@rc_context({"date.converter": "concise"})
def draw_backtest(figure: SubFigure, samples: Samples, prediction: np.ndarray) -> None:
    """For each target, the last forecasts of one series, end to end, and the error by distance."""
    windows = windows_of(samples)
    layout, own = windows.layout, windows.series[-1]
    rows, horizon = np.flatnonzero(windows.series == own), layout.horizon
    back = windows.origins[rows[-1]] + 1 - windows.origins[rows]
    rows = rows[(back % min(horizon, back.max()) == 0) & (back <= max(6 * horizon, 120))]
    rows = rows if len(rows) else np.array([len(windows) - 1])
    steps = windows.origins[rows, None] + np.arange(horizon)
    panels = figure.subplots(
        min(len(layout.targets), MOST_TARGETS), 2, squeeze=False, width_ratios=[2.2, 1]
    )
    for index, (left, right) in enumerate(panels):
        forecasts, times = prediction[rows, :, index], _times(windows, steps)
        lines = (times, forecasts) if horizon == 1 else (times.T, forecasts.T)
        left.plot(*lines, color=BLUE, lw=1.3)[0].set_label("Forecasts")
        _readings(left, windows, np.arange(steps.min(), steps.max() + 1), index, forecasts)
        errors = np.ma.masked_invalid(np.abs(prediction - samples.targets)[..., index])
        right.plot(np.arange(1, horizon + 1), errors.mean(0), ".-", color=BLUE, markersize=4)
        right.set(xlabel="Steps ahead", ylabel="MAE", ylim=(0, 1.1 * errors.mean(0).max() or 1))
        right.locator_params("x", integer=True, min_n_ticks=1)
    name = short(samples.source.series[own].name, 30)
    panels[0, 0].set_title(f"The last forecasts{' of ' * bool(name)}{name}")
    panels[0, 1].set_title("All forecasts")
    _legend(figure, list(panels[:, 0]))


def _times(windows: Windows, steps: np.ndarray) -> np.ndarray:
    clock = windows.values[steps, -1]
    dated = isinstance(windows.layout.step, str)
    return (clock * 86_400e3).round().astype("datetime64[ms]") if dated else clock


def _readings(
    axes: Axes, windows: Windows, steps: np.ndarray, index: int, others: np.ndarray
) -> None:
    """A few spikes would flatten all the rest, so they are drawn at the edge."""
    times, values = _times(windows, steps), windows.values[steps, index]
    low, high = np.nanquantile(values, [0.1, 0.9])
    low, high = np.nanmin(others, initial=low), np.nanmax(others, initial=high)
    inside = values.clip(low - (room := high - low or np.inf), high + room)
    far = np.abs(inside - values) > 0
    near = np.where(far, np.nan, values)
    axes.plot(times, near, ".-", color=DARK, lw=0.8, markersize=2.5, label="Readings", zorder=1.9)
    if far.any():
        axes.plot(times[far], inside[far], "x", color=ORANGE, markersize=4, label="Farther out")
    axes.set_ylabel(short(windows.layout.targets[index], 24))


def _legend(figure: Figure | SubFigure, panels: list[Axes]) -> None:
    found = {
        label: handle
        for axes in panels
        for handle, label in zip(*axes.get_legend_handles_labels(), strict=True)
    }
    figure.legend(found.values(), found, loc="outside lower center", ncols=4, frameon=False)
