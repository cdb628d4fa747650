"""The CNO on a GPU: what each setting gives, and the official CUDA kernel beside ours."""

from collections.abc import Callable
from functools import partial
from typing import NamedTuple

import torch
from torch import nn

from benchmarks import cno
from benchmarks.measure import Settings, Times, Work, table, time_in_turn
from wbm.data.base import Split
from wbm.errors import require
from wbm.losses import MSELoss, RobustWBMLoss, WBMLoss
from wbm.objectives import WDRL, Objective, Supervised
from wbm.replay import Recording, is_replayable, replayable
from wbm.runs.device import set_arithmetic
from wbm.seeding import stream
from wbm.training import Recipe, Trainer

STEPS = 10  # in one timing, so that the host can run ahead of the GPU as it does in training
ROUNDS = 3
OBJECTIVES: dict[str, Callable[[], Objective]] = {
    "mse": lambda: Supervised(MSELoss()),
    "wbm": lambda: Supervised(WBMLoss()),
    "robust_wbm": lambda: Supervised(RobustWBMLoss()),
    "wdrl": WDRL,
}


class Setup(NamedTuple):
    model: str = cno.OURS
    loss: str = "mse"
    graphs: bool = True
    tf32: bool = True
    deterministic: bool = True
    bfloat16: bool = False


SETUPS = {
    "Defaults": Setup(),
    "`cuda_graphs=false`": Setup(graphs=False),
    "`tf32=false`": Setup(tf32=False),
    "`deterministic=false`": Setup(deterministic=False),
    "`precision=bfloat16`": Setup(bfloat16=True),
    **{f"`loss={name}`": Setup(loss=name) for name in ("wbm", "robust_wbm", "wdrl")},
    "`model.activation=plain`": Setup(cno.PLAIN),
    "Without Triton": Setup(cno.MATRICES),
}
OFFICIAL_SETUPS = {
    "Official": Setup(cno.OFFICIAL, graphs=False),
    "Official, in our CUDA graph": Setup(cno.OFFICIAL),
}


def steps(settings: Settings) -> str:
    require(settings.device == "cuda", "the section gpu_step needs --device cuda")
    setups = SETUPS | (OFFICIAL_SETUPS if settings.official else {})
    work = {name: _training(setup, settings) for name, setup in setups.items()}
    return _compare("Training step, paper size, batch 10", work, settings)


def activations(settings: Settings) -> str:
    require(settings.device == "cuda", "the section gpu_activations needs --device cuda")
    set_arithmetic(tf32=True, deterministic=True)
    variants = [cno.OURS, cno.MATRICES, *([cno.OFFICIAL] if settings.official else [])]
    work = {variant: _activations(variant, settings) for variant in variants}
    return _compare("The activations alone, forward and backward", work, settings)


def _compare(heading: str, work: dict[str, Work], settings: Settings) -> str:
    timed = time_in_turn(work, ROUNDS, settings)
    times = {name: Times([t / STEPS for t in each.rounds]) for name, each in timed.items()}
    first = next(iter(times.values()))
    rows = [(name, each, f"{each / first:.2f}") for name, each in times.items()]
    return table((heading, "Time", "/ first row"), rows)


def _training(setup: Setup, settings: Settings) -> Work:
    model = cno.build(setup.model, cno.PAPER, settings)
    for part in model.modules():  # gives the official layers the same chance
        replayable(type(part))
    require(is_replayable(model) or not setup.graphs, f"{setup.model} would not be replayed")
    batch = cno.PAPER.batch
    data = Split(*torch.rand(2, STEPS * batch, 1, 64, 64, generator=stream(0)))
    recipe = Recipe(1000, batch, precision="bfloat16" if setup.bfloat16 else "float32")
    objective = OBJECTIVES[setup.loss]()
    training = Trainer(model, objective, data, recipe, device="cuda", graphs=setup.graphs).steps()

    def epoch() -> None:
        set_arithmetic(setup.tf32, setup.deterministic)
        for _ in range(STEPS):
            next(training)

    return epoch


def _activations(variant: str, settings: Settings) -> Work:
    """Each on the input that it gets in its model, as a CUDA graph, so that kernels alone count."""
    model = cno.build(variant, cno.PAPER, settings)
    calls: list[tuple[nn.Module, torch.Tensor, torch.Tensor]] = []
    hooks = [
        layer.register_forward_hook(
            lambda layer, x, y: calls.append((layer, x[0].clone(), torch.randn_like(y)))
        )
        for layer in model.modules()
        if type(layer).__name__ in ("AliasFreeActivation", "LReLu")
    ]
    with torch.no_grad():
        model(cno.PAPER.data("cuda")[0])
    for hook in hooks:
        hook.remove()

    def once() -> None:
        for layer, x, gradient in calls:
            torch.autograd.grad(layer(x.requires_grad_()), [x, *layer.parameters()], gradient)

    once()
    return partial(_repeat, Recording(once), calls)


def _repeat(recording: Recording, _tensors_that_it_reads: object) -> None:
    for _ in range(STEPS):
        recording.replay()
