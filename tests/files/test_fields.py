import io
import tracemalloc
import zipfile

import h5py
import numpy as np
import pytest
from scipy.io import savemat

from wbm.errors import InputError
from wbm.files.fields import by_key, labelled_fields, read_fields
from wbm.files.options import Notation, Roles
from wbm.files.prepared_fields import is_periodic
from wbm.files.scaling import Scaling, known_median

RANDOM = np.random.default_rng(0)
A, U = RANDOM.normal(size=(2, 40, 6, 10))


def read(path, group=None, **notation):
    return read_fields(
        path, Roles(targets=("u",), inputs=("a",), group=group), Notation(**notation)
    )


@pytest.fixture
def npz(tmp_path):
    def write(**arrays):
        np.savez(tmp_path / "fields.npz", **arrays)
        return tmp_path / "fields.npz"

    return write


def test_every_format_gives_the_same_samples(npz, tmp_path):
    labels = np.arange(40) // 4
    npz(a=A, u=U, g=labels)
    savemat(tmp_path / "old.mat", {"a": A, "u": U, "g": labels}, do_compression=True)
    with h5py.File(tmp_path / "new.mat", "w", userblock_size=512) as file:
        file.update({"a": A.T, "u": U.T, "g": labels[:, None]})
    with h5py.File(tmp_path / "links.h5", "w") as file:
        file.update({"raw/x": A[:, None], "U": U, "g": labels, "lost": h5py.SoftLink("/none")})
        file["a"] = h5py.SoftLink("/raw/x")
    for path in tmp_path.iterdir():
        samples = read(path, group="g")
        np.testing.assert_array_equal(samples.inputs[:, 0], A)
        np.testing.assert_array_equal(samples.targets[:, 0], U)
        np.testing.assert_array_equal(samples.groups, labels)
    with pytest.raises(InputError, match="'lost' is a link to something that does not exist"):
        read(tmp_path / "links.h5", group="lost")


@pytest.mark.parametrize(
    ("a", "u", "axes", "stacked"),
    [
        ((40, 64), (40, 64), None, (40, 1, 1, 64)),
        ((40, 3, 64), (40, 64), None, (40, 3, 1, 64)),
        ((40, 64, 5), (40, 64, 2), None, (40, 5, 1, 64)),
        ((40, 8, 16), (40, 8, 16), None, (40, 1, 8, 16)),
        ((40, 12, 12, 1), (40, 12, 12, 1), None, (40, 1, 12, 12)),
        ((40, 8, 16, 5), (40, 8, 16), None, (40, 5, 8, 16)),
        ((40, 5, 12, 12), (40, 5, 12, 12), None, (40, 5, 12, 12)),
        ((40, 4, 64), (40, 4, 64), "ncx", (40, 4, 1, 64)),
        ((40, 6, 10), (40, 6, 10, 2), "nyxc", (40, 1, 10, 6)),
        ((6, 10, 2, 40), (6, 10, 40), "xycn", (40, 2, 6, 10)),
    ],
)
def test_the_axes_are_found_and_given_back(npz, a, u, axes, stacked):
    target = RANDOM.normal(size=u)
    samples = read(npz(a=RANDOM.normal(size=a), u=target), axes=axes)
    assert samples.inputs.shape == stacked
    np.testing.assert_array_equal(by_key(samples.layout, samples.targets)["u"], target)


def test_channels_last_keeps_each_value_at_its_point(npz):
    samples = read(npz(a=np.stack([A, U], -1), u=U))
    np.testing.assert_array_equal(samples.inputs, np.stack([A, U], 1))


@pytest.mark.parametrize(
    ("shape", "cause"),
    [
        ((40, 4, 8, 16), "--axes ncxy or --axes nxyc"),
        ((40, 4, 64), "--axes ncxy or --axes ncx"),
        ((32, 32, 50), "--axes ncxy or --axes xyn"),
        ((8, 16, 50), "too few samples.*--axes"),
        ((40, 2, 4, 4, 4), "do not hold equally many samples on one grid"),
    ],
)
def test_doubtful_axes_are_not_guessed(npz, shape, cause):
    with pytest.raises(InputError, match=cause):
        read(npz(a=RANDOM.normal(size=shape), u=RANDOM.normal(size=shape)))


@pytest.mark.parametrize(
    ("arrays", "cause"),
    [
        ({"uu": U}, "Did you mean 'uu'"),
        ({"u": U[1:]}, "equally many samples"),
        ({"u": U[:, :4, :4]}, "on one grid"),
        ({"u": U * 1j}, "not real numbers"),
        ({"u": np.where(A[0] > 0, U[0], np.nan) + 0 * U}, "constant"),
        ({"u": np.stack([U, np.nan * U], 1)}, r"'u\[1\]' .* is missing in every sample"),
        ({"u": U.astype(object)}, "not a readable NPZ"),
    ],
)
def test_a_wrong_array_is_named(npz, arrays, cause):
    with pytest.raises(InputError, match=cause):
        read(npz(a=A, **arrays))


@pytest.mark.parametrize("name", ["f.npz", "f.h5", "f.mat"])
@pytest.mark.parametrize("content", [b"a,u\n", b"a,u\n1,2\n" * 50])
def test_another_kind_of_file_is_refused(tmp_path, name, content):
    (tmp_path / name).write_bytes(content)
    with pytest.raises(InputError, match="not a readable"):
        read(tmp_path / name)


def test_only_missing_entries_are_masked_and_only_empty_samples_left_out(npz):
    target = U.astype(np.float16)
    target[3], target[:, 0, 0], target[5, 1, 1], target[6, 2, 2] = np.nan, np.nan, np.inf, -999.9
    samples = read(npz(a=A, u=target), missing=("-999.9",))
    assert samples.places.tolist() == [0, 1, 2, *range(4, 40)]
    assert np.isnan(samples.targets).sum() == 39 + 2
    assert "Masked 41 missing target values." in samples.notes


@pytest.mark.parametrize(("marker", "dtype"), [(-9999, "i2"), (-999.9, "f4"), (9.96921e36, ">f4")])
def test_a_marker_that_nobody_declared_is_masked_and_remembered(npz, marker, dtype):
    land = np.broadcast_to(A[0] > 0.5, A.shape)
    a, u = (np.where(land, marker, 20 * each).astype(dtype) for each in (A, U))
    samples = read(path := npz(a=a, u=u))
    assert "for a marker of missing values" in samples.notes[1]
    for found in (samples, labelled_fields(path, samples.layout, Notation())):
        assert (np.isnan([found.inputs[:, 0], found.targets[:, 0]]) == land).all()
    assert not read(npz(a=1e20 * np.exp(4 * A), u=U)).layout.notation.missing


@pytest.mark.parametrize(("shape", "dtype"), [((40, 8, 8), "S10000000"), ((10**4,) * 2, "u1")])
def test_limits_count_bytes_before_any_is_read(tmp_path, shape, dtype):
    header = io.BytesIO()
    description = {"descr": f"|{dtype}", "fortran_order": False, "shape": shape}
    np.lib.format.write_array_header_1_0(header, description)
    with zipfile.ZipFile(tmp_path / "f.npz", "w") as npz, h5py.File(tmp_path / "f.h5", "w") as h5:
        for key in "au":
            npz.writestr(f"{key}.npy", header.getvalue())
            h5.create_dataset(key, shape, dtype)
    tracemalloc.start()
    for path in tmp_path.iterdir():
        with pytest.raises(InputError, match="the limit is 400 MB"):
            read(path)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 10**7


def test_a_matlab_file_is_measured_unpacked(tmp_path, monkeypatch):
    savemat(tmp_path / "f.mat", {"a": 0 * A, "u": 0 * U}, do_compression=True)
    monkeypatch.setattr("wbm.files.limits.MAX_FIELD_BYTES", 2 * A.nbytes - 1)
    with pytest.raises(InputError, match="the limit is"):
        read(tmp_path / "f.mat")


def test_statistics_ignore_missing_values():
    holed = np.where(A > 1, np.nan, U)
    np.testing.assert_allclose(known_median(holed, np.zeros(())), np.nanmedian(holed, 0))
    wider = np.concatenate([U, np.nan * U], -1)[:, None]
    assert (known_median(wider, np.full((), 7))[..., 10:] == 7).all()
    with_holes, without = Scaling.of_fields(wider), Scaling.of_fields(U[:, None])
    np.testing.assert_allclose(
        [with_holes.centre, with_holes.scale], [without.centre, without.scale]
    )


def test_only_fields_that_wrap_around_every_axis_are_periodic():
    x, phases = np.arange(16) * np.pi / 8, RANDOM.uniform(0, 7, (2, 40, 1, 1, 1))
    along, across = np.sin(x + phases[0]), np.sin(x[:, None] + phases[1])
    assert is_periodic(along) and is_periodic(along + across)
    assert not is_periodic(along * np.sin(x / 2))  # between walls
    assert not is_periodic(along[..., :11]) and not is_periodic((along + across)[:, :, :11])
