import math
from dataclasses import replace

import h5py
import numpy as np
import pytest
import torch

from wbm.data.base import Folders
from wbm.data.pde import NavierStokes, Transport, Wave
from wbm.data.pde.navier_stokes import shear_layer, spectral_viscosity
from wbm.data.pde.spectral import Flow, truncate
from wbm.data.pde.transport import disk
from wbm.data.pde.wave import displacement
from wbm.errors import InputError

FEW = {"size": 16, "train": 12, "validation": 2, "test": 3}
SMALL = [NavierStokes(**FEW, resolution=24, time=0.25), Wave(**FEW), Transport(**FEW)]
PUBLISHED = [
    (NavierStokes, "NavierStokes_64x64_IN.h5", "Sample_{}", 768, 896),
    (Wave, "WaveData_64x64_IN.h5", "Sample_{}_t_5", 1024, 1152),
    (Transport, "DiscTranslation_64x64_IN.h5", "Sample_{}", 512, 768),
]


@pytest.fixture
def folders(tmp_path):
    return Folders(tmp_path, tmp_path / "cache")


@pytest.mark.parametrize("source", SMALL)
def test_splits_are_scaled_by_the_training_samples_whatever_the_seed(source, folders):
    data = source.load(folders, seed=0)
    assert data.facts["source"] == "regenerated"
    assert data.facts["time"] == getattr(source, "time", 5 if isinstance(source, Wave) else 1)
    for fields in (data.train.inputs, data.train.targets):
        assert (fields.shape, fields.dtype) == ((12, 1, 16, 16), torch.float32)
        assert (fields.min(), fields.max()) == (0, 1)

    low, high = data.facts["target_range"]
    raw = source.samples(folders, source.splits["test"][:3])
    torch.testing.assert_close(data.test.targets * (high - low) + low, raw[:, 1:])

    other = replace(source, validation=0, test=1).load(replace(folders, cache=folders.data), seed=1)
    assert len(other.validation) == 0
    assert torch.equal(other.test.targets, data.test.targets[:1])


@pytest.mark.parametrize("source", SMALL)
def test_a_sample_does_not_depend_on_its_batch(source):
    torch.testing.assert_close(source.generate(range(3, 4)), source.generate(range(5))[3:4])


@pytest.mark.parametrize(
    ("source", "recipe", "norms"),
    [
        (SMALL[0], "navier_stokes-v1-n24-t0.25", [13.0478, 12.8726]),
        (SMALL[1], "wave-v1-size16", [0.00934403, 0.00622798]),
        (SMALL[2], "transport-v1-size16", [1.05393, 1.61567]),
    ],
)
def test_a_recipe_keeps_its_meaning(source, recipe, norms, folders):
    # If these values must change, raise the recipe's version, or old caches and runs are reused.
    assert source.fingerprint(folders) == recipe
    sample = source.generate(range(7, 8))[0].flatten(1)
    weights = torch.linspace(0, 1, sample.shape[1])
    assert (sample * weights).norm(dim=1).tolist() == pytest.approx(norms, rel=1e-4)


def test_navier_stokes_shares_its_cache_across_sizes_and_counts(folders):
    SMALL[0].load(folders, 0)
    files = {path: path.stat().st_mtime_ns for path in folders.cache.rglob("*.h5")}
    assert len(files) == 4  # two blocks for training, and one for each other split
    assert replace(SMALL[0], size=8, train=3).load(folders, 0).train.inputs.shape == (3, 1, 8, 8)
    assert {path: path.stat().st_mtime_ns for path in folders.cache.rglob("*.h5")} == files


def test_the_default_time_step_is_accurate():
    flow = Flow(128, lambda k: spectral_viscosity(k, 128), torch.float64)
    reference = truncate(flow.advance(shear_layer(0, 128)[None], 1, 512)[0, 0], 64)
    target = NavierStokes().generate(range(1))[0, 1]
    assert (target - reference).abs().mean() < 1e-4 * reference.abs().mean()


@pytest.mark.slow
def test_navier_stokes_spans_the_published_ranges(folders):
    inputs, targets = NavierStokes().samples(folders, range(128)).unbind(1)
    assert (inputs.min().item(), inputs.max().item()) == pytest.approx((-1.431, 1.431), rel=0.1)
    assert (targets.min().item(), targets.max().item()) == pytest.approx((-2.04, 2.06), rel=0.1)


def test_wave_solves_the_wave_equation_from_rest_with_fixed_edges():
    n, dt = 513, 1e-2
    before, u, after = (displacement(3, n, 5 + step * dt) for step in (-1, 0, 1))
    acceleration = ((before - 2 * u + after) / dt**2)[1:-1, 1:-1]
    neighbours = u[2:, 1:-1] + u[:-2, 1:-1] + u[1:-1, 2:] + u[1:-1, :-2]
    laplacian = (neighbours - 4 * u[1:-1, 1:-1]) * (n - 1) ** 2
    assert (acceleration - 0.1**2 * laplacian).norm() < 5e-3 * acceleration.norm()
    assert max(u[[0, -1]].abs().max(), u[:, [0, -1]].abs().max()) < 1e-15
    torch.testing.assert_close(displacement(3, 16, -dt), displacement(3, 16, dt))


@pytest.mark.parametrize("number", range(5))
def test_the_disk_moves_by_a_fifth_along_each_axis(number):
    start, end = disk(number, 101, 0), disk(number, 101, 1)
    assert torch.equal(start.roll((20, 20), (0, 1)), end)
    assert 0.099 < math.sqrt(start.sum() / 100**2 / math.pi) < 0.201
    assert ((start.nonzero().float().mean(0) - 30).abs() < 10.1).all()


@pytest.mark.parametrize(
    "settings",
    [
        {"size": 0},
        {"size": 128},
        {"size": 32.5},
        {"train": 0},
        {"train": 751},
        {"validation": -1},
        {"test": 129},
        {"time": 0},
        {"time": math.nan},
        {"time": math.inf},
        {"resolution": 32},
        {"source": "zenodo"},
        {"time": 0.5, "source": "published"},
    ],
)
def test_bad_settings_are_named(settings):
    with pytest.raises(InputError, match=f"dataset.{next(iter(settings))}"):
        NavierStokes(**settings)


def write_published(path, group, validation, test):
    """Sample i holds i in its input and -i in its output."""
    with h5py.File(path, "w") as file:
        for i in [*range(12), validation, validation + 1, test, test + 1, test + 2]:
            file[f"{group.format(i)}/input"] = np.full((64, 64), float(i))
            file[f"{group.format(i)}/output"] = np.full((64, 64), -i, np.float32)


@pytest.mark.parametrize("size", [16, 64])
@pytest.mark.parametrize(("kind", "name", "group", "validation", "test"), PUBLISHED)
def test_published_samples_are_read_by_number(kind, name, group, validation, test, size, folders):
    write_published(folders.data / name, group, validation, test)
    data = kind(**FEW | {"size": size}, source="published").load(folders, 0)
    assert data.facts["source"] == "published"
    assert not folders.cache.exists()
    for split, first in [(data.train, 0), (data.validation, validation), (data.test, test)]:
        expected = (first + torch.arange(len(split))) / 11
        expected = expected.view(-1, 1, 1, 1).expand(-1, 1, size, size)
        torch.testing.assert_close(split.inputs, expected)
        torch.testing.assert_close(split.targets, 1 - expected)


@pytest.fixture
def published(folders):
    _, name, *layout = PUBLISHED[0]
    write_published(folders.data / name, *layout)
    return NavierStokes(**FEW, source="published"), folders.data / name


def test_a_published_file_is_identified_by_its_content(published, folders):
    source, path = published
    before = source.fingerprint(folders)
    with h5py.File(path, "a") as file:
        file["Sample_12/input"] = np.zeros((64, 64))
    assert source.fingerprint(folders) != before


@pytest.mark.parametrize(
    "content", [None, np.zeros((32, 32)), np.full((64, 64), np.nan), np.full((64, 64), b"a")]
)
def test_a_wrong_published_array_is_named(content, published, folders):
    source, path = published
    with h5py.File(path, "a") as file:
        del file["Sample_10/output"]
        if content is not None:
            file["Sample_10/output"] = content
    with pytest.raises(InputError, match="Sample_10/output"):
        source.load(folders, 0)


def test_a_cut_off_or_missing_published_file_is_named(published, folders):
    source, path = published
    path.write_bytes(path.read_bytes()[:100_000])
    with pytest.raises(InputError, match="cut off"):
        source.load(folders, 0)
    path.unlink()
    with pytest.raises(InputError, match=rf"{path.name} is missing.*zenodo"):
        source.fingerprint(folders)


def test_a_flow_that_outruns_the_usual_step_is_solved_with_a_shorter_one():
    (pair,) = NavierStokes().generate(range(173, 174))
    flow = Flow(128, lambda k: spectral_viscosity(k, 128))
    start = shear_layer(173, 128).float()[None]
    assert not flow.advance(start, 1, 192).isfinite().all()
    finer = truncate(flow.advance(start, 1, 512)[0, 0], 64)
    assert (pair[1] - finer).abs().mean() < 1e-4 * finer.abs().mean()
