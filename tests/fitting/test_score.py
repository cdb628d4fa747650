import numpy as np
import pytest
import torch

from wbm.fitting.score import HeldOut, mispaired_share
from wbm.noise import Cauchy, Mispair
from wbm.seeding import stream

TRUTH, ERRORS = torch.randn(2, 8000, 1, generator=stream(0))


def estimates(targets, *predictions):
    held_out = HeldOut(targets.numpy(), None, exchangeable=True)
    evidence = [held_out.weigh(prediction) for prediction in predictions]
    share = mispaired_share(e.likelihood for e in evidence)
    return [e.errors(share).mean().item() for e in evidence]


@pytest.mark.parametrize("share", [0, 0.3, 0.6])
def test_estimates_the_clean_error_from_mispaired_targets(share):
    predictions = TRUTH + 0.2 * ERRORS, 0.6 * TRUTH, 1.5 * TRUTH
    clean = [(prediction - TRUTH).abs().mean().item() for prediction in predictions]
    targets = Mispair(fraction=share)(TRUTH, stream(1))
    held_out = HeldOut(targets.numpy(), None, exchangeable=True)
    evidence = [held_out.weigh(prediction) for prediction in predictions]
    assert [e.errors(share).mean().item() for e in evidence] == pytest.approx(clean, abs=0.06)
    assert mispaired_share(e.likelihood for e in evidence) == pytest.approx(share, abs=0.15)
    assert np.argsort(estimates(targets, *predictions)).tolist() == np.argsort(clean).tolist()


@pytest.mark.parametrize("seed", range(3))
def test_spikes_do_not_change_the_ranking(seed):
    targets = Cauchy(sigma=5)(TRUTH, stream(seed, "spikes"))
    errors = estimates(targets, *(TRUTH + size * ERRORS for size in (0.2, 0.25, 0.3)))
    assert (np.diff(errors) > 0).all()
