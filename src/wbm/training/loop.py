"""The one training loop, for every model, objective and device."""

import copy
import math
import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any, Literal

import torch
from torch import Tensor, nn

from wbm.data.base import Split
from wbm.objectives.base import Objective
from wbm.seeding import derive_seed, stream
from wbm.training.batches import batch_order
from wbm.training.descent import Descent, GpuDescent
from wbm.training.muon import Muon
from wbm.training.soap import Soap

# (inputs, targets, step) -> (inputs, targets): augmentation, or noise that is drawn at each step.
Transform = Callable[[Tensor, Tensor, int], tuple[Tensor, Tensor]]
# (model, epoch) -> scores for the history.
Monitor = Callable[[nn.Module, int], dict[str, float]]

WARM_UP = 0.05
OPTIMIZERS = {"adamw": torch.optim.AdamW, "muon": Muon, "soap": Soap}


class Diverged(ArithmeticError):
    """The objective or the predictions stopped being finite."""


def first_cycle(epochs: int) -> int:
    """The epochs of the first of the two cosines of the ``restart`` schedule."""
    return math.ceil(3 * epochs / 8)


@dataclass(frozen=True)
class Recipe:
    epochs: int
    batch_size: int
    learning_rate: float = 1e-3
    weight_decay: float = 0.0
    betas: tuple[float, float] = (0.9, 0.999)
    schedule: Literal["constant", "step", "cosine", "restart"] = "constant"
    average: float = 0.0  # decay of the weight average that is scored; 0 scores the last weights
    precision: Literal["float32", "bfloat16"] = "float32"
    optimizer: Literal["adamw", "muon", "soap"] = "adamw"

    def rate(self, epochs_done: float) -> float:
        if self.schedule == "step":
            return self.learning_rate * 0.98 ** (epochs_done // 10)
        if self.schedule in ("cosine", "restart"):
            first = first_cycle(self.epochs) if self.schedule == "restart" else self.epochs
            start, end = (first, self.epochs) if first <= epochs_done < self.epochs else (0, first)
            progress = (epochs_done - start) / (end - start)
            ramp = min(1.0, progress / WARM_UP)
            return self.learning_rate * ramp * (1 + math.cos(math.pi * progress)) / 2
        return self.learning_rate


class Trainer:
    """Minimizes an objective, and can be saved and resumed after any step.

    The learning rate, the batch order and every random draw are functions of the seed and the
    position in training, so the position is all that a checkpoint needs of them. With ``graphs``,
    a GPU replays the step as CUDA graphs, if the model and the objective are ``replayable``.

    A model may have four methods more. ``fit_statistics(inputs, targets)`` and
    ``adapt(objective, epochs, batches)`` are called before the training, and
    ``review(data, objective, epoch, epochs)`` on the scored model after each epoch. With
    ``validation``, the model that trains then gets ``consult(scored, validation, epoch, epochs)``.

    Example:
        >>> from wbm.losses import MSELoss
        >>> from wbm.objectives import Supervised
        >>> x = torch.linspace(-1, 1, 64)[:, None]
        >>> recipe = Recipe(epochs=40, batch_size=16, learning_rate=0.1, schedule="cosine")
        >>> trainer = Trainer(nn.Linear(1, 1), Supervised(MSELoss()), Split(x, 3 * x), recipe)
        >>> trainer.fit()
        >>> round(trainer.scored_model.weight.item(), 1)
        3.0
    """

    def __init__(
        self,
        model: nn.Module,
        objective: Objective,
        data: Split,
        recipe: Recipe,
        seed: int = 0,
        device: torch.device | str = "cpu",
        transform: Transform | None = None,
        monitor: Monitor | None = None,
        graphs: bool = True,
        validation: Split | None = None,
    ) -> None:
        self.device = torch.device(device)
        if fit_statistics := getattr(model, "fit_statistics", None):
            # As training meets them: where noise is drawn at each step, `data` is still clean.
            samples = data.inputs, data.targets
            fit_statistics(*(transform(*samples, -1) if transform else samples))
        if adapt := getattr(model, "adapt", None):
            adapt(objective, recipe.epochs, math.ceil(len(data) / recipe.batch_size))
        self.model, self.objective = model.to(device), objective.to(device)
        self.scored_model = copy.deepcopy(model) if recipe.average else model
        self.data = Split(data.inputs.to(device), data.targets.to(device), data.groups)
        self.recipe, self.seed, self.transform, self.monitor = recipe, seed, transform, monitor
        self.validation = validation
        own_rate = getattr(objective, "learning_rate", recipe.learning_rate)
        weights = [*model.parameters(), *objective.parameters()]
        self.optimizer = OPTIMIZERS[recipe.optimizer](
            [
                {"params": list(model.parameters()), "weight_decay": recipe.weight_decay},
                {"params": list(objective.parameters()), "weight_decay": 0.0, "lr": own_rate},
            ],
            betas=recipe.betas,
            fused=all(p.is_floating_point() for p in weights),  # it cannot step complex ones
        )
        self.history: list[dict[str, float]] = []  # one row per finished epoch
        self.step = 0
        self.batch = 0  # within the epoch
        self.seconds = 0.0  # spent in steps, without monitoring
        self.loss_sum = torch.zeros((), dtype=torch.float64, device=device)
        self.graphs = graphs and recipe.optimizer != "soap"  # whose steps are not all alike
        self.descend = self._descent()

    def _descent(self) -> Descent | GpuDescent:
        bfloat16 = self.recipe.precision == "bfloat16"
        descent = Descent(self.model, self.objective, self.optimizer, self.loss_sum, bfloat16)
        if self.device.type != "cuda" or not self.optimizer.defaults["fused"]:
            return descent
        return GpuDescent(descent, self.recipe.batch_size if self.graphs else 0)

    @property
    def finished(self) -> bool:
        return len(self.history) >= self.recipe.epochs

    def fit(self) -> None:
        for _ in self.steps():
            pass

    def steps(self) -> Iterator[float]:
        """Train to the end. After each step, yield the epochs done: a moment to save or stop."""
        while not self.finished:
            epoch = len(self.history)
            shuffle = stream(self.seed, "order", epoch)
            order, sizes = batch_order(
                len(self.data), self.recipe.batch_size, shuffle, self.data.groups
            )
            self.model.train()
            self.objective.train()
            for indices in order.to(self.device, non_blocking=True).split(sizes)[self.batch :]:
                started = time.perf_counter()
                position = epoch + (self.batch + 0.5) / len(sizes)
                self._step(indices, self.recipe.rate(position))
                self.step, self.batch = self.step + 1, self.batch + 1
                if self.batch == len(sizes):
                    self.check_finite()
                self.seconds += time.perf_counter() - started
                if self.batch == len(sizes):
                    self._close_epoch()
                yield len(self.history) + self.batch / len(sizes)

    def _step(self, indices: Tensor, rate: float) -> None:
        inputs, targets = self.data.inputs[indices], self.data.targets[indices]
        if self.transform:
            inputs, targets = self.transform(inputs, targets, self.step)
        self._seed_dropout()
        self.descend(inputs, targets, rate)
        if self.recipe.average:
            self._update_average()

    def _seed_dropout(self) -> None:
        seed = derive_seed(self.seed, "step", self.step)
        torch.default_generator.manual_seed(seed)
        if self.device.type == "cuda":
            torch.cuda.manual_seed_all(seed)

    @torch.no_grad()
    def _update_average(self) -> None:
        # Dividing by the weight so far keeps the random initial weights out of a short run's mean.
        decay = self.recipe.average
        weight = (1 - decay) / (1 - decay ** (self.step + 1))
        torch._foreach_lerp_(_floats(self.scored_model), _floats(self.model), weight)

    def check_finite(self) -> None:
        if not self.loss_sum.isfinite():
            raise Diverged(f"the loss became {self.loss_sum:g} in epoch {len(self.history) + 1}")

    def _close_epoch(self) -> None:
        epoch = len(self.history) + 1
        if review := getattr(self.scored_model, "review", None):
            review(self.data, self.objective, epoch, self.recipe.epochs)
        if self.validation and (consult := getattr(self.model, "consult", None)):
            consult(self.scored_model, self.validation, epoch, self.recipe.epochs)
        row = {"epoch": epoch, "train_loss": self.loss_sum.item() / self.batch}
        self.history.append(row | (self.monitor(self.scored_model, epoch) if self.monitor else {}))
        self.batch = 0
        self.loss_sum.zero_()

    def _parts(self) -> dict[str, nn.Module | torch.optim.Optimizer]:
        return {
            "model": self.model,
            "scored_model": self.scored_model,
            "objective": self.objective,
            "optimizer": self.optimizer,
        }

    def state_dict(self) -> dict[str, Any]:
        position = {"step": self.step, "batch": self.batch, "loss_sum": self.loss_sum}
        parts = {name: part.state_dict() for name, part in self._parts().items()}
        return parts | position | {"history": self.history, "seconds": self.seconds}

    def load_state_dict(self, state: dict[str, Any]) -> None:
        for name, part in self._parts().items():
            part.load_state_dict(state[name])
        self.step, self.batch = state["step"], state["batch"]
        self.history, self.seconds = list(state["history"]), state["seconds"]
        self.loss_sum.copy_(state["loss_sum"])
        self.descend = self._descent()  # a recording would step the optimizer's earlier tensors


def _floats(model: nn.Module) -> list[Tensor]:
    state = (*model.parameters(), *model.buffers())
    return [t for t in state if t.is_floating_point() or t.is_complex()]
