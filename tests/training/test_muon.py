import pytest
import torch
from torch import nn

from wbm.seeding import seeded, stream
from wbm.training.muon import Muon, orthogonalized


@pytest.mark.parametrize("shape", [(8, 72), (40, 6), (6, 11)])
def test_keeps_the_singular_vectors_and_brings_the_values_near_one(shape):
    matrices = torch.randn(3, *shape, generator=stream(0)) * torch.logspace(-9, 9, 3)[:, None, None]
    left, _, right = torch.linalg.svd(matrices, full_matrices=False)
    middle = left.mT @ orthogonalized(matrices) @ right.mT
    values = middle.diagonal(0, 1, 2)
    torch.testing.assert_close(middle, values.diag_embed(), atol=1e-3, rtol=0)
    assert values.min() > 0.65 and values.max() < 1.25


@pytest.mark.parametrize("rank", [0, 1, 5])
def test_a_long_matrix_of_low_rank_gets_the_iterations_singular_values(rank):
    left, right = (torch.randn(1, n, rank, generator=stream(n)) for n in (64, 5000))
    matrix = left @ right.mT
    u, values, v = torch.linalg.svd(matrix.double(), full_matrices=False)
    values /= values.norm().clamp(min=1e-20)
    for _ in range(5):
        values = 3.4445 * values - 4.775 * values**3 + 2.0315 * values**5
    exact = u * values @ v
    assert (orthogonalized(matrix) - exact).norm() <= 2e-3 * exact.norm()


def ill_conditioned():
    left, right, noise = (
        torch.randn(1, *shape, generator=stream(*shape)) for shape in ((32, 1), (1, 288), (32, 288))
    )
    return left * right + 0.01 * noise


def test_autocast_leaves_the_singular_values_bounded():
    with torch.autocast("cpu", torch.bfloat16):
        result = orthogonalized(ill_conditioned())
    assert torch.linalg.svdvals(result.float()).max() < 1.25


def test_products_in_bfloat16_leave_the_singular_values_bounded(monkeypatch):
    # What set_float32_matmul_precision("medium") does, on a CPU with bfloat16 units.
    monkeypatch.setattr(torch.Tensor, "bmm", lambda a, b: (a.bfloat16() @ b.bfloat16()).float())
    products = torch.backends.mkldnn.matmul
    before, products.fp32_precision = products.fp32_precision, "bf16"
    try:
        result = orthogonalized(ill_conditioned())
    finally:
        products.fp32_precision = before
    assert torch.linalg.svdvals(result).max() < 1.25


def test_steps_hidden_weights_as_torchs_muon_and_the_rest_as_adamw():
    with seeded(0):
        ours = nn.Sequential(
            nn.Conv2d(6, 8, 3), nn.Conv2d(4, 8, 3), nn.Conv2d(8, 20, 1), nn.Linear(8, 1)
        )
    starts = [p.detach().clone() for p in ours.parameters()]
    twins = [nn.Parameter(p.flatten(1).clone() if p.ndim == 4 else p.clone()) for p in starts]
    options = {"lr": 0.01, "weight_decay": 0.1}
    hidden = twins[:6:2]
    optimizers = [
        Muon(ours.parameters(), **options),
        torch.optim.Muon(hidden, momentum=0.9, adjust_lr_fn="match_rms_adamw", **options),
        torch.optim.AdamW([twins[1], twins[3], *twins[5:]], **options),
    ]
    for step in range(4):
        for index, (weight, twin) in enumerate(zip(ours.parameters(), twins, strict=True)):
            weight.grad = torch.randn(weight.shape, generator=stream(step, index))
            twin.grad = weight.grad.view_as(twin).clone()
        for optimizer in optimizers:
            optimizer.step()
    for weight, twin, start in zip(ours.parameters(), twins, starts, strict=True):
        gap = (weight - twin.view_as(weight)).norm() / (weight - start).norm()
        assert gap < (0.05 if weight.ndim == 4 else 1e-5)  # torch's works in bfloat16


def test_a_closure_gives_the_gradient_and_the_result():
    weight = nn.Parameter(torch.eye(4))

    def closure():
        (loss := weight.trace()).backward()
        return loss

    assert Muon([weight], weight_decay=0).step(closure) == 4
    assert weight.trace() < 4
