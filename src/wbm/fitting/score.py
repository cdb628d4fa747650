"""Which of two predictions is better, by held-out targets of which some may be junk."""

import math
from dataclasses import dataclass
from typing import Self

import torch
from torch import Tensor, nn

from wbm.fitting.objective import weighted
from wbm.losses import BarronLoss, L1Loss, RobustWBMLoss, StudentTLoss

MEDIAN_LOSSES = (RobustWBMLoss, L1Loss, StudentTLoss, BarronLoss)
KNEE, LEAST_KNEE = 3.0, 0.1  # in median errors, and in scales
PARTS = 32  # of the samples, to get a standard error from a loss that gives only a mean


@dataclass(frozen=True)
class Judge:
    """Charges ``log(1 + error / knee)``: the absolute error, until a target is too far to believe.

    With a ``loss`` it charges that, since the mean or a quantile would lose by absolute errors.
    """

    targets: Tensor
    weights: Tensor | None = None
    loss: nn.Module | None = None

    @classmethod
    def of_training(cls, objective: nn.Module, targets: Tensor, outputs: int | None = None) -> Self:
        """A table's column beyond its ``outputs`` holds the weights."""
        loss = getattr(objective, "loss", None)
        own = isinstance(loss, nn.Module) and not isinstance(loss, MEDIAN_LOSSES)
        weights = targets[:, outputs] if outputs and targets.shape[1] > outputs else None
        return cls(targets[:, :outputs], weights, loss if own else None)

    @property
    def wants_median(self) -> bool:
        return self.loss is None

    @torch.no_grad()
    def behind(self, prediction: Tensor, other: Tensor, by_votes: bool = False) -> float:
        """By how many standard errors ``prediction`` is worse. Below zero, it is better."""
        ours, theirs = self._charges(prediction, other)
        differences = ((ours - theirs).sign() if by_votes else ours - theirs).double()
        error = differences.std(correction=0) / math.sqrt(len(differences))
        return (differences.mean() / (error + 1e-30)).nan_to_num(math.inf).item()

    def _charges(self, *predictions: Tensor) -> list[Tensor]:
        if self.loss is None:
            errors = [(each - self.targets).abs().flatten(1).nanmean(1) for each in predictions]
            knee = max(KNEE * min(each.median().item() for each in errors), LEAST_KNEE)
            weights = 1 if self.weights is None else self.weights
            return [weights * (each / knee).log1p() for each in errors]
        count = len(self.targets)
        parts = torch.arange(count).tensor_split(max(1, min(PARTS, count // 4), count // 256))
        training, loss = self.loss.training, self.loss.eval()
        charges = []
        for each in predictions:
            targets = self.targets.where(~self.targets.isnan(), each)  # a missing one costs nothing
            charged = [weighted(loss, each[rows], targets[rows], self._of(rows)) for rows in parts]
            charges.append(torch.stack(charged))
        loss.train(training)
        return charges

    def _of(self, rows: Tensor) -> Tensor | None:
        return None if self.weights is None else self.weights[rows]
