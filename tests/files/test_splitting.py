from types import SimpleNamespace

import numpy as np
import pytest

from wbm.files.splitting import split


class Rows(SimpleNamespace):
    def __len__(self):
        return len(self.inputs)


@pytest.mark.parametrize("groups", [None, np.arange(100) // 4])
@pytest.mark.parametrize("shape", [(3,), (2, 32, 32)])
def test_copies_of_a_sample_stay_on_one_side(shape, groups):
    values = np.tile(np.random.default_rng(0).normal(size=(50, *shape)), (2, *[1] * len(shape)))
    sides = split(Rows(inputs=values, targets=values, groups=groups), 0, folds=1)
    assert sorted(np.concatenate([np.unique(side % 50) for side in sides])) == list(range(50))
