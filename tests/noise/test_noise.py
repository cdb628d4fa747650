import pytest
import torch
from scipy import stats

from wbm import noise
from wbm.errors import InputError
from wbm.seeding import stream

ENTRYWISE = [noise.Gaussian, noise.Cauchy, noise.Multiplicative, noise.Correlated, noise.Quantize]
ENTRYWISE += [noise.Shift, noise.Stuck, noise.Slip]


def values(*shape):
    return 1 + torch.rand(shape, generator=stream(0, "values"))


@pytest.mark.parametrize("kind", ENTRYWISE)
def test_hits_its_share_of_whole_samples_from_its_own_stream(kind):
    clean, state = values(50, 2, 3), torch.get_rng_state()
    noisy = kind(sigma=0.5, fraction=0.3)(clean, stream(1))
    changed = (noisy != clean).flatten(1).sum(1)
    assert sorted(changed.tolist()) == [0] * 35 + [6] * 15
    assert clean.equal(values(50, 2, 3)) and state.equal(torch.get_rng_state())
    assert noisy.equal(kind(sigma=0.5, fraction=0.3)(clean, stream(1)))
    assert kind(sigma=0)(clean, stream(1)).equal(clean)


def test_single_entries_are_hit_in_every_sample():
    clean = values(20, 1000)
    hit = noise.Gaussian(sigma=1, fraction=0.3, unit="entry")(clean, stream(1)) != clean
    assert (hit.float().mean(1) - 0.3).abs().max() < 0.06


@pytest.mark.parametrize(
    ("kind", "law", "unit"),
    [(noise.Gaussian, "norm", 1), (noise.Cauchy, "cauchy", 1), (noise.Multiplicative, "norm", 3)],
)
def test_follows_its_law(kind, law, unit):
    noisy = kind(sigma=0.5, fraction=1)(torch.full((20_000, 1), 3.0), stream(1))
    assert stats.kstest((noisy[:, 0] - 3) / (0.5 * unit), law).pvalue > 0.01


def test_alpha_adds_to_every_covariance():
    def covariance(alpha):
        kind = noise.Correlated(sigma=2, fraction=1, alpha=alpha)
        return kind(torch.zeros(50_000, 6), stream(1)).T.cov() / 4

    assert covariance(0).diagonal().mean().item() == pytest.approx(1, abs=0.03)
    torch.testing.assert_close(
        covariance(2) - covariance(0), 2 * torch.ones(6, 6), atol=0.1, rtol=0
    )


def test_quantization_rounds_to_the_nearest_step():
    noisy = noise.Quantize(sigma=0.5, fraction=1)(torch.tensor([0.2, 0.3, -1.1]), stream(1))
    assert noisy.tolist() == [0, 0.5, -1]


def test_salt_and_pepper_are_equally_likely():
    noisy = noise.SaltPepper(sigma=0.2, fraction=1)(torch.zeros(100, 1000), stream(1))
    levels, counts = noisy.unique(return_counts=True)
    assert levels.tolist() == [-1, 0, 1]
    assert (counts / 1e5).tolist() == pytest.approx([0.1, 0.8, 0.1], abs=0.005)


@pytest.mark.parametrize("scope", ["group", "set"])
def test_mispairing_moves_its_share_and_loses_no_target(scope):
    rows, groups = torch.arange(64), noise.random_groups(64, 8, stream(0))
    source = noise.Mispair(fraction=0.75, scope=scope)(rows, stream(1), groups)
    assert source.sort().values.equal(rows) and (source != rows).sum() == 48
    assert groups[source].equal(groups) == (scope == "group")


def test_mispairing_that_would_move_nothing_is_refused():
    with pytest.raises(InputError, match="two targets"):
        noise.Mispair(fraction=0.1)(torch.arange(8), stream(0))


def test_the_one_sided_faults():
    clean = values(20_000, 1)
    shifted = noise.Shift(sigma=0.5, fraction=1)(clean, stream(1))
    assert stats.kstest((shifted - clean)[:, 0] / 0.5 - 1, "halfnorm").pvalue > 0.01
    (level,) = noise.Stuck(sigma=1.5, fraction=1)(clean, stream(1)).unique()
    assert level.item() == pytest.approx(1.5 - 1.5 / 12**0.5, abs=0.01)
    torch.testing.assert_close(noise.Slip(sigma=1, fraction=1)(clean, stream(1)), 10 * clean)
