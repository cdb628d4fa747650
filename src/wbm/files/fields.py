"""Paired fields from a file of arrays, stacked as ``(samples, channels, rows, columns)``."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np

from wbm.errors import require
from wbm.files.arrays import read_arrays
from wbm.files.axes import find_axes, spelling, stack, stacked_shape, unstack
from wbm.files.limits import MIN_SAMPLES
from wbm.files.numbers import is_marker
from wbm.files.oddities import undeclared_markers
from wbm.files.options import Names, Notation, Roles, numeric_markers
from wbm.files.samples import FieldLayout, Samples
from wbm.files.wording import counted, listed

Arrays = Mapping[str, np.ndarray]

MOST_STRETCH = 1.3  # of one axis against the other, on a grid that covers the same domain
MOST_SEARCHED = 2**18  # values of each key, for markers
FEWEST_MARKED = 3  # of those


def read_fields(path: Path, roles: Roles, notation: Notation) -> Samples:
    """For fitting. A missing value is NaN."""
    require(bool(roles.inputs), f"Name the input fields of {path} with --input KEY")
    require(
        not (roles.time or roles.drop or roles.categorical),
        "--time, --drop and --categorical apply to tables, not to fields",
    )
    keys = roles.inputs + roles.targets
    named = [*keys, *filter(None, [roles.group])]
    require(len(set(named)) == len(named), f"A key is named twice: {listed(named)}")
    arrays = read_arrays(path, named)
    axes = find_axes(path, {key: arrays[key].shape for key in keys}, notation.axes)
    shapes = {key: _without_samples(arrays[key].shape, axes) for key in keys}
    markers = _undeclared({key: arrays[key] for key in keys}, notation)
    notation = replace(notation, axes=axes, missing=notation.missing + tuple(map(repr, markers)))
    layout = FieldLayout(
        inputs=roles.inputs, targets=roles.targets, shapes=shapes, notation=notation
    )
    samples = _paired(path, arrays, layout, notation)
    require(
        len(samples) >= MIN_SAMPLES,
        f"{path} has too few samples with a target: {len(samples)} of {MIN_SAMPLES} needed. If "
        f"its axes are not {axes}, with n for the samples, give their order with --axes",
    )
    for key, values in _split(layout, samples.targets).items():
        require(
            bool((np.fmax.reduce(values) > np.fmin.reduce(values)).any()),
            f"The target {key!r} of {path} is constant or missing, so there is nothing to learn",
        )
    _check_channels(path, layout, samples.targets)
    samples.notes[:0] = [
        f"Took {marker:.7g} for a marker of missing values, as it lies far from all others."
        for marker in markers
    ]
    read_as = (f"{key} as {spelling(axes, len(shapes[key]) + 1)}" for key in keys)
    samples.notes.insert(0, f"The grid has {points(grid_of(layout))}. Read {listed(read_as)}.")
    if not roles.group:
        return samples
    labels = arrays[roles.group].squeeze()  # MATLAB's vectors have two axes
    require(
        labels.shape == (len(stack(arrays[keys[0]], axes)),),
        f"{path}: {roles.group!r} needs one label for each sample, not the shape {labels.shape}",
    )
    return replace(samples, groups=np.unique(labels[samples.places], return_inverse=True)[1])


def labelled_fields(path: Path, layout: FieldLayout, notation: Notation) -> Samples:
    """Another file with a model's inputs and targets, on any grid."""
    arrays = read_arrays(path, layout.inputs + layout.targets)
    notation = as_fitted(layout, notation)
    find_axes(path, {key: array.shape for key, array in arrays.items()}, notation.axes)
    samples = _paired(path, arrays, layout, notation)
    require(len(samples) > 0, f"{path} has no sample with both an input and a target")
    _check_channels(path, layout, samples.targets)
    return samples


def as_fitted(layout: FieldLayout, notation: Notation) -> Notation:
    """What is not said about a new file is as in the file that was fitted."""
    return replace(
        notation,
        missing=layout.remembered.missing + notation.missing,
        axes=notation.axes or layout.axes,
    )


def stacked(
    owner: object, arrays: Arrays, keys: Names, layout: FieldLayout, notation: Notation
) -> np.ndarray:
    """The channels of these keys, with NaN where a value is missing."""
    axes = find_axes(owner, {key: arrays[key].shape for key in keys}, notation.axes)
    parts = []
    for key in keys:
        array, wanted = stack(arrays[key], axes), _fitted_shape(layout, key)[1]
        require(
            array.dtype.kind in "fiub", f"{owner}: {key!r} holds {array.dtype}, not real numbers"
        )
        require(
            array.shape[1] == wanted,
            f"{owner}: read as {axes}, {key!r} has {counted(array.shape[1], 'channel')}, and the "
            f"model was fitted on {wanted}. --axes gives another order",
        )
        part = array.astype(np.result_type(array.dtype, np.float32), order="C")
        part[is_masked(array, notation)] = np.nan
        parts.append(part)
    check_grid(layout, parts[0].shape[2:], owner)
    return parts[0] if len(parts) == 1 else np.concatenate(parts, axis=1)


def is_masked(array: np.ndarray, notation: Notation) -> np.ndarray:
    return is_marker(array, numeric_markers(notation.missing)) | np.isinf(array)


def check_grid(layout: FieldLayout, grid: Sequence[int], owner: object) -> None:
    fitted = grid_of(layout)
    rows, columns = np.divide(grid, fitted)
    same_shape = max(rows / columns, columns / rows) <= MOST_STRETCH
    require(
        grid[0] == 1 if fitted[0] == 1 else grid[0] > 1 and same_shape,
        f"{owner} has fields of {points(grid)}, and the model was fitted on {points(fitted)}. "
        "Another resolution must have the same proportions",
    )


def by_key(layout: FieldLayout, targets: np.ndarray) -> dict[str, np.ndarray]:
    """Stacked targets, as the file that was fitted had them."""
    return {
        key: unstack(part, layout.axes, len(layout.shapes[key]) + 1)
        for key, part in _split(layout, targets).items()
    }


def grid_of(layout: FieldLayout) -> tuple[int, int]:
    _, _, rows, columns = _fitted_shape(layout, layout.inputs[0])
    return rows, columns


def channel_names(layout: FieldLayout, keys: Names) -> Names:
    counts = {key: _fitted_shape(layout, key)[1] for key in keys}
    return tuple(f"{k}[{i}]" if n > 1 else k for k, n in counts.items() for i in range(n))


def points(grid: Sequence[int]) -> str:
    return " x ".join(str(size) for size in grid if size > 1) + " points"


def _paired(path: Path, arrays: Arrays, layout: FieldLayout, notation: Notation) -> Samples:
    inputs, targets = (
        stacked(path, arrays, keys, layout, notation) for keys in (layout.inputs, layout.targets)
    )
    missing = {"input": np.isnan(inputs), "target": np.isnan(targets)}
    empty = missing["input"].all((1, 2, 3)) | missing["target"].all((1, 2, 3))
    notes = [
        f"Left out {counted(empty.sum(), 'sample')} with no input or no target: "
        f"index {listed(np.flatnonzero(empty))}."
    ] * bool(empty.any())
    for side, holes in missing.items():
        if count := holes[~empty].sum():
            notes.append(f"Masked {counted(count, f'missing {side} value')}.")
    samples = Samples(layout, inputs, targets, np.arange(len(inputs)), notes=notes)
    return samples[np.flatnonzero(~empty)] if empty.any() else samples


def _undeclared(arrays: Arrays, notation: Notation) -> list[float]:
    """Such as -9999 on land. A few large values are left to the loss."""
    searched = {}
    for key, array in arrays.items():
        if array.dtype.kind in "fiu":
            count = min(array.size, MOST_SEARCHED)
            some = array.flat[np.random.default_rng(0).choice(array.size, count, replace=False)]
            searched[key] = some[~is_masked(some, notation)].astype(float)
    found = undeclared_markers(searched).items()
    return sorted(
        {m for key, own in found for m in own if (searched[key] == m).sum() >= FEWEST_MARKED}
    )


def _check_channels(path: Path, layout: FieldLayout, targets: np.ndarray) -> None:
    empty = np.isnan(targets).all((0, 2, 3))
    name = channel_names(layout, layout.targets)[empty.argmax()]
    require(not empty.any(), f"The target {name!r} of {path} is missing in every sample")


def _split(layout: FieldLayout, targets: np.ndarray) -> dict[str, np.ndarray]:
    ends = np.cumsum([_fitted_shape(layout, key)[1] for key in layout.targets])
    return dict(zip(layout.targets, np.split(targets, ends[:-1], axis=1), strict=True))


def _without_samples(shape: tuple[int, ...], axes: str) -> tuple[int, ...]:
    letters = spelling(axes, len(shape))
    return tuple(size for size, letter in zip(shape, letters, strict=True) if letter != "n")


def _fitted_shape(layout: FieldLayout, key: str) -> tuple[int, ...]:
    """Of one stacked sample."""
    shape = stacked_shape((1, *layout.shapes[key]), "n" + layout.axes.replace("n", ""))
    assert shape is not None
    return shape
