"""The CNO: against the official code, as the problem grows, in bfloat16, and compiled."""

import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import partial
from itertools import pairwise
from typing import Any

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from benchmarks import official
from benchmarks.measure import Settings, Times, Work, peak_memory, peaks, table, time_in_turn
from wbm.models import CNO, AliasFreeActivation
from wbm.objectives import WDRL, GradientPenalty, Objective
from wbm.seeding import seeded, stream

OURS, PLAIN, MATRICES = "Alias-free", "Plain activation", "Alias-free, as dense matrices"
OFFICIAL, SIMPLIFIED = "Official", 'Official "simplified"'


@dataclass(frozen=True)
class Problem:
    name: str
    batch: int
    shape: dict[str, Any]  # the arguments of CNO
    rounds: int

    def data(self, device: str) -> tuple[Tensor, Tensor]:
        size = self.shape["size"]
        inputs, targets = torch.rand(2, self.batch, 1, size, size, generator=stream(0)).to(device)
        return inputs, targets


PAPER = Problem(
    "Paper size, batch 10",
    10,
    {"size": 64, "levels": 3, "width": 32, "res_blocks": 4, "neck_blocks": 6, "lift_channels": 64},
    rounds=5,
)
SMALL = Problem(
    "`cpu` profile, batch 8",
    8,
    {"size": 32, "levels": 2, "width": 16, "res_blocks": 0, "neck_blocks": 3, "lift_channels": 8},
    rounds=45,
)


def build(variant: str, problem: Problem, settings: Settings) -> nn.Module:
    with seeded(0):
        if settings.official and variant in (OFFICIAL, SIMPLIFIED):
            make = official.classic if variant == OFFICIAL else official.simplified
            return make(settings.official, problem.shape).to(settings.device)
        model = CNO(activation="plain" if variant == PLAIN else "alias_free", **problem.shape)
    if variant == MATRICES:
        for layer in model.modules():
            if isinstance(layer, AliasFreeActivation):
                layer.activate = layer.by_matrices  # type: ignore[method-assign]
    return model.to(settings.device)


def forward_backward(
    model: nn.Module, inputs: Tensor, targets: Tensor, bfloat16: bool = False
) -> Tensor:
    model.zero_grad()
    with torch.autocast(inputs.device.type, torch.bfloat16, enabled=bfloat16):
        prediction = model(inputs).float()
    F.mse_loss(prediction, targets).backward()
    return prediction.detach()


def _prepare(variant: str, problem: Problem, settings: Settings) -> Work:
    model = build(variant, problem, settings)
    return partial(forward_backward, model, *problem.data(settings.device))


def _times(variants: list[str], problem: Problem, settings: Settings) -> dict[str, Times]:
    work = {variant: _prepare(variant, problem, settings) for variant in variants}
    return time_in_turn(work, problem.rounds, settings)


def against_others(problem: Problem, settings: Settings) -> str:
    variants = [OURS, PLAIN, MATRICES, *([OFFICIAL, SIMPLIFIED] if settings.official else [])]
    times = _times(variants, problem, settings)
    rows = []
    for name in variants:
        memory = peak_memory(partial(_prepare, name, problem, settings), settings)
        ratios = f"{times[name] / times[OURS]:.2f}", f"{times[name] / times[PLAIN]:.2f}"
        rows.append((name, times[name], *ratios, f"{memory.peak:,.0f}", f"{memory.added:,.0f}"))
    return table((problem.name, "Time", "/ alias-free", "/ plain", "Peak MiB", "Added MiB"), rows)


def _infer(model: nn.Module, inputs: Tensor, _targets: Tensor) -> None:
    with torch.no_grad():
        model.eval()(inputs)


def _descend(objective: Objective, model: nn.Module, inputs: Tensor, targets: Tensor) -> None:
    model.zero_grad()
    objective.to(inputs.device)(model, inputs, targets).backward()


def other_uses(settings: Settings) -> str:
    large = replace(PAPER, shape=PAPER.shape | {"size": 128})
    uses: dict[str, tuple[Problem, Callable[..., None]]] = {
        "Inference, batch 1": (replace(PAPER, batch=1, rounds=25), _infer),
        "Inference, batch 64": (replace(PAPER, batch=64), _infer),
        "Inference, 128 x 128, batch 10": (large, _infer),
        "Gradient penalty, batch 10": (PAPER, partial(_descend, GradientPenalty())),
        "WDRL, batch 10": (PAPER, partial(_descend, WDRL())),
    }
    rows = []
    for name, (problem, use) in uses.items():
        data = problem.data(settings.device)
        work = {v: partial(use, build(v, problem, settings), *data) for v in (OURS, PLAIN)}
        times = time_in_turn(work, problem.rounds, settings)
        rows.append((name, *times.values(), f"{times[OURS] / times[PLAIN]:.2f}"))
    return table(("Paper size", OURS, PLAIN, "/ plain"), rows)


def growth(settings: Settings) -> str:
    problems = (
        PAPER,
        replace(PAPER, name="Batch 100", batch=100),
        replace(PAPER, name="128 x 128", shape=PAPER.shape | {"size": 128}),
    )
    makers = {problem.name: partial(_prepare, OURS, problem, settings) for problem in problems}
    times = time_in_turn({name: make() for name, make in makers.items()}, 3, settings)
    rows = []
    for name, make in makers.items():
        memory = peak_memory(make, settings)
        ratio = f"{times[name] / times[PAPER.name]:.1f}"
        rows.append((name, times[name], ratio, f"{memory.peak:,.0f}", f"{memory.added:,.0f}"))
    return table(("Alias-free CNO", "Time", "/ first row", "Peak MiB", "Added MiB"), rows)


STAGES = (
    "Python, torch and the package",
    "LLVM and the kernels: a pass of a tiny CNO",
    "Making an optimizer",
    "The model, and five steps of AdamW",
)


def _stages(problem: Problem, settings: Settings) -> Iterator[object]:
    yield None
    yield _tiny_pass(settings)
    yield torch.optim.AdamW([torch.zeros(1)])
    model = build(OURS, problem, settings)
    optimizer = torch.optim.AdamW(model.parameters(), fused=True)
    for _ in range(5):
        forward_backward(model, *problem.data(settings.device))
        optimizer.step()
    yield None


def _tiny_pass(settings: Settings) -> object:
    shape = {"size": 8, "levels": 1, "width": 2, "res_blocks": 0, "neck_blocks": 0}
    return _prepare(OURS, Problem("Tiny", settings.threads, shape, rounds=1), settings)()


def memory_by_stage(settings: Settings) -> str:
    """What each stage adds to the peak of a training process. Only the last grows with the work."""
    _tiny_pass(settings)  # fills the cache
    columns = []
    for problem in (SMALL, PAPER):
        found = peaks(partial(_stages, problem, settings), settings)
        added = [after - before for before, after in pairwise([0, *found])]
        columns.append([f"{size:,.0f}" for size in (*added, found[-1])])
    return table(("MiB", SMALL.name, PAPER.name), zip((*STAGES, "Peak"), *columns, strict=True))


def precision(settings: Settings) -> str:
    rows = []
    for problem in (PAPER, SMALL):
        model, data = build(OURS, problem, settings), problem.data(settings.device)
        work = {
            "float32": partial(forward_backward, model, *data),
            "bfloat16": partial(forward_backward, model, *data, bfloat16=True),
        }
        exact, reduced = ((step(), _gradient(model)) for step in work.values())
        errors = (f"{(a - b).norm() / b.norm():.2%}" for a, b in zip(reduced, exact, strict=True))
        times = time_in_turn(work, problem.rounds, settings)
        speed_up = f"{times['float32'] / times['bfloat16']:.2f}"
        rows.append((problem.name, *times.values(), speed_up, *errors))
    header = ("Alias-free CNO", "float32", "bfloat16", "Speed-up", "Output error", "Gradient error")
    return table(header, rows)


def _gradient(model: nn.Module) -> Tensor:
    return torch.cat([p.grad.flatten() for p in model.parameters() if p.grad is not None])


def compiled(settings: Settings) -> str:
    model = build(OURS, SMALL, settings)
    model.compile()
    work = partial(forward_backward, model, *SMALL.data(settings.device))
    started = time.perf_counter()
    work()
    first = f"{time.perf_counter() - started:.0f} s"
    variants: dict[str, Work] = {"eager": _prepare(OURS, SMALL, settings), "compiled": work}
    times = time_in_turn(variants, SMALL.rounds, settings)
    row = (SMALL.name, *times.values(), f"{times['eager'] / times['compiled']:.2f}", first)
    return table(("Alias-free CNO", "Eager", "Compiled", "Speed-up", "First call"), [row])
