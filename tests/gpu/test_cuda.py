"""CUDA against the CPU, and against itself. `make test-gpu` runs these."""

import copy
import warnings

import pytest
import torch

from wbm import losses, models, noise, objectives
from wbm.data.base import Split
from wbm.data.cifar import mirror_and_shift
from wbm.objectives import Supervised
from wbm.runs.device import set_arithmetic
from wbm.seeding import seeded, stream
from wbm.training import Recipe, Trainer
from wbm.training.checkpoint import load_checkpoint, save_checkpoint

pytestmark = pytest.mark.gpu

FIELD = {"size": 16, "levels": 1, "width": 8, "res_blocks": 1, "neck_blocks": 1, "lift_channels": 8}
# The model, and the shapes of an input and of a target.
MODELS = {
    "cno": (lambda: models.CNO(**FIELD), (1, 16, 16), (1, 16, 16)),
    "plain": (lambda: models.CNO(activation="plain", **FIELD), (1, 16, 16), (1, 16, 16)),
    "periodic": (
        lambda: models.CNO(periodic=True, centred=True, **FIELD),
        (1, 16, 16),
        (1, 16, 16),
    ),
    "mlp": (lambda: models.MLP([5], [3]), (5,), (3,)),
    "tsmixer": (lambda: models.TSMixer(3, 12, 4, dropout=0), (12, 3), (4, 3)),
    "dropout": (lambda: models.TSMixer(3, 12, 4, dropout=0.5), (12, 3), (4, 3)),
    "wide_resnet": (lambda: models.WideResNet(4, depth=10, width=1), (3, 8, 8), (4,)),
}
OBJECTIVES = {
    "mse": lambda: Supervised(losses.MSELoss(relative=True)),
    "l1": lambda: Supervised(losses.L1Loss()),
    "huber": lambda: Supervised(losses.HuberLoss("auto")),
    "student_t": lambda: Supervised(losses.StudentTLoss()),
    "barron": lambda: Supervised(losses.BarronLoss()),
    "cross_entropy": lambda: Supervised(losses.CrossEntropyLoss(0.01)),
    "cvar": lambda: Supervised(losses.CVaRLoss(epsilon=0.2)),
    "chi_square": lambda: Supervised(losses.ChiSquareLoss()),
    "wbm": lambda: Supervised(losses.WBMLoss()),
    "robust_wbm": lambda: Supervised(losses.RobustWBMLoss()),
    "wdrl": objectives.WDRL,
    "gradient_penalty": objectives.GradientPenalty,
    "mixup": lambda: objectives.Mixup(Supervised(losses.MSELoss())),
}
EVERY_KIND = [("cno", name) for name in OBJECTIVES] + [
    *((name, "wbm") for name in MODELS if name != "cno"),
    ("dropout", "wdrl"),
    ("wide_resnet", "gradient_penalty"),
]


@pytest.fixture(autouse=True)
def exact():
    set_arithmetic(tf32=False, deterministic=True)


def trainer(model, objective, device="cuda", graphs=True, **recipe):
    """Three epochs, each of four full batches and a short one."""
    make, *shapes = MODELS[model]
    data = Split(*(torch.rand(35, *shape, generator=stream(i)) for i, shape in enumerate(shapes)))
    with seeded(0):
        network = make()
    objective = OBJECTIVES[objective]() if isinstance(objective, str) else objective
    recipe = Recipe(3, 8, schedule="cosine", average=0.5, **recipe)
    return Trainer(network, objective, data, recipe, device=device, graphs=graphs)


def test_robust_wbm_is_replayed_while_it_repairs_and_discounts():
    def fitted(graphs):
        inputs = torch.randn(2048, 4, generator=stream(0))
        targets, groups = inputs @ torch.randn(4, 8, generator=stream(1)), torch.arange(2048) // 32
        for corrupt in noise.Mispair(fraction=0.5), noise.Shift(sigma=3):
            targets = corrupt(targets, stream(2), groups)
        with seeded(0):
            model, loss = models.MLP([4], [8], width=16), losses.RobustWBMLoss()
        recipe, data = Recipe(5, 32, 0.01), Split(inputs, targets, groups)
        run = Trainer(model, Supervised(loss), data, recipe, device="cuda", graphs=graphs)
        run.fit()
        assert loss.mispaired_share > 0.2 and loss.junk_share > 0.2
        return state(run)

    torch.testing.assert_close(fitted(graphs=True), fitted(graphs=False), rtol=0, atol=0)


def state(trainer):
    whole = copy.deepcopy(trainer.state_dict())
    del whole["seconds"], whole["optimizer"]["param_groups"]
    return whole


def distance(ours, reference):
    return ((ours.cpu() - reference).norm() / reference.norm()).item()


@pytest.mark.parametrize("tf32", [False, True])
@pytest.mark.parametrize(("n", "m"), [(5, 5), (24, 12), (32, 64), (64, 64), (96, 96)])
def test_the_activation_has_the_values_and_derivatives_of_float64(n, m, tf32):
    set_arithmetic(tf32, deterministic=True)
    activation = models.AliasFreeActivation(3, n, m)
    activation.bias.data.normal_(generator=stream(0))
    inputs = torch.randn(4, 3, n, n, generator=stream(1)).to(memory_format=torch.channels_last)

    def derivatives(*place):
        layer, x = copy.deepcopy(activation).to(*place), inputs.to(*place).requires_grad_()
        y = layer(x)
        first = torch.autograd.grad(y.square().sum(), (x, layer.bias), create_graph=True)
        return y, *first, *torch.autograd.grad(first[0].square().sum(), x)

    value, *slopes = map(distance, derivatives("cuda"), derivatives(torch.float64))
    assert value < (1e-3 if tf32 else 1e-5)
    assert max(slopes) < (1e-2 if tf32 else 1e-3)  # rounding flips the slope of entries near zero


def test_a_nan_reaches_the_output_of_its_own_sample_only():
    set_arithmetic(tf32=True, deterministic=True)
    x = torch.ones(2, 1, 8, 8, device="cuda")
    x[0, 0, 4, 4] = torch.nan
    y = models.AliasFreeActivation(1, 8, 8).cuda()(x)
    assert y.isnan().flatten(1).any(1).tolist() == [True, False]


@pytest.mark.parametrize("objective", OBJECTIVES)
@pytest.mark.parametrize("model", [name for name in MODELS if name != "dropout"])
def test_cuda_gives_the_loss_and_the_gradient_of_the_cpu(model, objective):
    def first_step(device):
        run = trainer(model, objective, device)
        next(run.steps())
        return run.loss_sum, torch.cat([p.grad.flatten() for p in run.model.parameters()])

    loss, gradient = map(distance, first_step("cuda"), first_step("cpu"))
    assert loss < 1e-4 and gradient < 5e-3


@pytest.mark.parametrize(("model", "objective"), EVERY_KIND)
def test_neither_replaying_nor_resuming_changes_a_bit(model, objective, tmp_path):
    set_arithmetic(tf32=True, deterministic=True)
    plain, replayed = trainer(model, objective, graphs=False), trainer(model, objective)
    plain.fit()
    for _ in replayed.steps():
        if replayed.step == 7:
            save_checkpoint(replayed, tmp_path / "checkpoint.pt")
    recorded = model not in ("tsmixer", "dropout") and objective != "mixup"
    assert bool(replayed.descend.recording) == recorded and not plain.descend.recording
    torch.testing.assert_close(state(replayed), state(plain), rtol=0, atol=0)
    for resumed in (trainer(model, objective), replayed):
        load_checkpoint(resumed, tmp_path / "checkpoint.pt")
        resumed.fit()
        torch.testing.assert_close(state(resumed), state(plain), rtol=0, atol=0)


def test_muon_is_replayed_and_follows_the_cpu():
    places = [("cuda", True), ("cuda", False), ("cpu", False)]
    replayed, plain, on_cpu = runs = [trainer("cno", "mse", *p, optimizer="muon") for p in places]
    for run in runs:
        run.fit()
    assert replayed.descend.recording
    torch.testing.assert_close(state(replayed), state(plain), rtol=0, atol=0)
    assert plain.history == [pytest.approx(row, rel=1e-2) for row in on_cpu.history]


@pytest.mark.parametrize("devices", [("cpu", "cuda"), ("cuda", "cpu")])
def test_a_checkpoint_resumes_on_the_other_device(devices, tmp_path):
    first, second = (trainer("cno", "mse", device) for device in devices)
    for _ in first.steps():
        if first.step == 7:
            save_checkpoint(first, tmp_path / "checkpoint.pt")
    load_checkpoint(second, tmp_path / "checkpoint.pt")
    second.fit()
    assert second.history == [pytest.approx(row, rel=1e-3) for row in first.history]


def test_a_loss_with_state_in_python_is_called_at_every_step():
    class Counting(losses.MSELoss):
        calls = 0

        def forward(self, prediction, target):
            self.calls += 1
            return super().forward(prediction, target)

    run = trainer("cno", Supervised(Counting()))
    run.fit()
    assert run.objective.loss.calls == run.step == 15


def test_bfloat16_follows_float32():
    exact, reduced = (trainer("cno", "wbm", precision=name) for name in ("float32", "bfloat16"))
    exact.fit()
    reduced.fit()
    assert reduced.history == [pytest.approx(row, rel=0.05) for row in exact.history]


def waits(work):
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        torch.cuda.set_sync_debug_mode("warn")
        try:
            work()
        finally:
            torch.cuda.set_sync_debug_mode("default")
    return sum("called a synchronizing" in str(warning.message) for warning in caught)


@pytest.mark.parametrize("graphs", [False, True])
@pytest.mark.parametrize("objective", OBJECTIVES)
def test_only_a_matching_waits_for_the_gpu(objective, graphs):
    steps = trainer("cno", objective, graphs=graphs).steps()
    next(steps), next(steps)
    assert waits(steps.__next__) == objective.endswith("wbm")


@pytest.mark.parametrize(
    "change",
    [
        noise.Gaussian(sigma=0.5),
        noise.Cauchy(sigma=0.5, unit="entry"),
        noise.Multiplicative(sigma=0.5),
        noise.Correlated(sigma=0.5),
        noise.SaltPepper(sigma=0.5),
        noise.Mispair(),
        mirror_and_shift,
    ],
)
def test_noise_and_augmentation_are_those_of_the_cpu_and_do_not_wait(change):
    values = torch.rand(10, 3, 8, 8, generator=stream(0))
    moved = values.cuda()
    torch.testing.assert_close(change(moved, stream(1)).cpu(), change(values, stream(1)))
    assert waits(lambda: change(moved, stream(1))) == 0
