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
from wbm.losses.robust import MOST_ENTRIES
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


def _pair(batch: int, entries: int, shift: int, seed: int = 0) -> tuple[Tensor, Tensor]:
    """Fair predictions, and their targets, of which half have moved by ``shift`` rows."""
    target, error = torch.randn(2, batch, entries, generator=stream(seed))
    moved = torch.cat([target[: batch // 2].roll(shift, 0), target[batch // 2 :]])
    return (target + 0.1 * error).requires_grad_(), moved


def _settle(loss: Loss, batch: int, shift: int) -> None:
    """Robust WBM is cheaper until its memory is full, which no long training would notice."""
    for seed in range(max(16, 1100 // batch)):
        loss(*_pair(batch, MOST_ENTRIES, shift, seed))


def _forward_backward(loss: Loss, batch: int, shift: int = 0) -> Work:
    prediction, target = _pair(batch, ENTRIES, shift)
    return lambda: torch.autograd.grad(loss(prediction, target), prediction)


def _prepare_wbm(batch: int) -> Work:
    _forward_backward(WBMLoss(), 2)()  # loads the solver, which is no part of a batch's memory
    return _forward_backward(WBMLoss(), batch)


def alone(settings: Settings) -> str:
    settings = replace(settings, device="cpu")
    rows = []
    for batch in BATCHES:
        losses: dict[str, Loss] = {name: make() for name, make in LOSSES.items()}
        losses |= {"The same, re-pairing": RobustWBMLoss(), "POT": pot_loss}
        _settle(losses["Robust WBM"], batch, shift=0)
        _settle(losses["The same, re-pairing"], batch, shift=1)
        work = {
            name: _forward_backward(loss, batch, int("pairing" in name))
            for name, loss in losses.items()
        }
        times = time_in_turn(work, 15, settings)
        added = peak_memory(partial(_prepare_wbm, batch), settings).added
        rows.append((batch, *times.values(), f"{times['POT'] / times['WBM']:.2f}", f"{added:.0f}"))
    return table(
        ("Batch", *LOSSES, "The same, re-pairing", "POT", "POT / WBM", "Added MiB, WBM"), rows
    )


def in_a_step(settings: Settings) -> str:
    rows = []
    for problem, rounds in ((cno.PAPER, 15), (cno.SMALL, 90)):
        work = {name: _training_step(problem, make(), settings) for name, make in LOSSES.items()}
        times = time_in_turn(work, rounds, settings)
        ratios = (f"{times[name] / times['MSE']:.3f}" for name in ("WBM", "Robust WBM"))
        rows.append((problem.name, *times.values(), *ratios))
    return table(("CNO step", *LOSSES, "WBM / MSE", "Robust / MSE"), rows)


def _training_step(problem: cno.Problem, loss: torch.nn.Module, settings: Settings) -> Work:
    if isinstance(loss, RobustWBMLoss):
        _settle(loss, problem.batch, shift=0)
    model, data = cno.build(cno.OURS, problem, settings), Split(*problem.data(settings.device))
    recipe = Recipe(epochs=1000, batch_size=problem.batch)
    return Trainer(model, Supervised(loss), data, recipe, device=settings.device).steps().__next__
