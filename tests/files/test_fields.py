import h5py
import numpy as np
import pytest

from wbm.errors import InputError
from wbm.files.fields import read_fields
from wbm.files.options import Notation, Roles

BEFORE, AFTER = np.random.default_rng(0).normal(size=(2, 40, 6, 6))


def read(path):
    return read_fields(path, Roles(targets=("after",), inputs=("before",)), Notation())


def test_npz_and_hdf5_give_the_same_samples_without_the_incomplete(tmp_path):
    after = AFTER.copy()
    after[3, 0, 0] = np.nan
    np.savez(tmp_path / "fields.npz", before=BEFORE, after=after)
    with h5py.File(tmp_path / "fields.h5", "w") as file:
        file.update({"Before": BEFORE[:, None], "After": after[:, None]})
    for samples in map(read, tmp_path.iterdir()):
        np.testing.assert_array_equal(samples.inputs[:, 0], np.delete(BEFORE, 3, 0))
        np.testing.assert_array_equal(samples.targets[:, 0], np.delete(AFTER, 3, 0))
        assert samples.notes == ["Left out 1 sample with missing or infinite values: index 3."]


@pytest.mark.parametrize(
    ("arrays", "cause"),
    [
        ({"afterwards": AFTER}, "Did you mean 'afterwards'"),
        ({"after": AFTER[1:]}, "equally many samples"),
        ({"after": AFTER[:, :4, :4]}, "must share a grid"),
        ({"after": AFTER[:, 0]}, r"has the shape \(40, 6\)"),
        ({"after": AFTER.astype(object)}, "not a readable NPZ"),
    ],
)
def test_a_wrong_layout_is_named(tmp_path, arrays, cause):
    np.savez(tmp_path / "fields.npz", before=BEFORE, **arrays)
    with pytest.raises(InputError, match=cause):
        read(tmp_path / "fields.npz")
