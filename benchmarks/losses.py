"""The matching losses: alone against POT, and as a share of a training step."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial

import torch
from torch import Tensor

from benchmarks import cno
from benchmarks.measure import Settings, Work, peak_memory, table, time_in_turn
from wbm.data.base import Split
from wbm.losses import MSELoss, RobustWBMLoss, WBMLoss
from wbm.objectives.base import Supervised
from wbm.seeding import stream
from wbm.training.loop import Recipe, Trainer

ENTRIES = 4096
BATCHES = (10, 32, 64, 128, 256)
LOSSES = {"MSE": MSELoss, "WBM": WBMLoss, "Robust WBM": RobustWBMLoss}
Loss = Callable[[Tensor, Tensor], Tensor]


def pot_loss(prediction: Tensor, target: Tensor) -> Tensor:
    import ot

    weights = torch.full((len(target),), 1 / len(target))
    return ot.emd2(weights, weights, ot.dist(prediction, target)) / target.shape[1]


def _forward_backward(loss: Loss, batch: int) -> Work:
    prediction, target = torch.randn(2, batch, ENTRIES, generator=stream(0)).unbind()
    prediction = prediction.clone().requires_grad_()
    return lambda: torch.autograd.grad(loss(prediction, target), prediction)


def _prepare_wbm(batch: int) -> Work:
    _forward_backward(WBMLoss(), 2)()  # loads the solver, which is no part of a batch's memory
    return _forward_backward(WBMLoss(), batch)


def alone(settings: Settings) -> str:
    settings = replace(settings, device="cpu")
    rows = []
    for batch in BATCHES:
        losses: dict[str, Loss] = {name: make() for name, make in LOSSES.items()}
        losses["POT"] = pot_loss
        work = {name: _forward_backward(loss, batch) for name, loss in losses.items()}
        times = time_in_turn(work, 15, settings)
        added = peak_memory(partial(_prepare_wbm, batch), settings).added
        rows.append((batch, *times.values(), f"{times['POT'] / times['WBM']:.2f}", f"{added:.0f}"))
    return table(("Batch", *LOSSES, "POT", "POT / WBM", "Added MiB, WBM"), rows)


def in_a_step(settings: Settings) -> str:
    rows = []
    for problem, rounds in ((cno.PAPER, 15), (cno.SMALL, 90)):
        work = {name: _training_step(problem, make(), settings) for name, make in LOSSES.items()}
        times = time_in_turn(work, rounds, settings)
        ratios = (f"{times[name] / times['MSE']:.3f}" for name in ("WBM", "Robust WBM"))
        rows.append((problem.name, *times.values(), *ratios))
    return table(("CNO step", *LOSSES, "WBM / MSE", "Robust / MSE"), rows)


def _training_step(problem: cno.Problem, loss: torch.nn.Module, settings: Settings) -> Work:
    model, data = cno.build(cno.OURS, problem, settings), Split(*problem.data(settings.device))
    recipe = Recipe(epochs=1000, batch_size=problem.batch)
    return Trainer(model, Supervised(loss), data, recipe, device=settings.device).steps().__next__
