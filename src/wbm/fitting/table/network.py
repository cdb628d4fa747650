"""The network for tables: a few MLPs on learned periodic features, trained side by side.

It follows RealMLP (Holzmueller et al., 2024) in the periodic features and the learned scale of each
input, and TabM (Gorishniy et al., 2025) in training all members as one model.
"""

import math
from collections.abc import Sequence
from itertools import pairwise

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from wbm.data.base import Split
from wbm.errors import require
from wbm.fitting.score import Judge
from wbm.fitting.table.output import Output
from wbm.losses import RobustWBMLoss

WAVES, MOST_WAVES = 6, 120  # for each number, and for all together
FREQUENCY = 3.0  # the spread of the first frequencies, in radians for each unit of rank
# Adam moves every weight alike, so these multiply the weights that must move faster or slower.
FREQUENCY_PACE, AMPLITUDE_PACE, SCALE_PACE = 10.0, 0.3, 6.0
EMBEDDING = 8  # entries for a category of many levels
PATIENCE = 28  # epochs, or a quarter of the training; later, a member knows junk by heart
CHECKS = 25
FEWEST_CHECKED, MOST_CHECKED = 30, 20_000  # rows
CHUNK = 1024  # rows for each member; so many stay in the cache


class TableEnsemble(nn.Module):
    """``(batch, columns) -> (batch, targets)``, for rows as ``wbm.files.encoding`` gives them.

    Member ``k`` never trains on fold ``k``. In training, each row goes to one member, so a loss
    sees an ordinary batch. In evaluation, the members are averaged, without the two outermost.

    Args:
        numbers, plain, levels: The ``sizes`` of the encoding.
        zeros: For each target, where its zero lies after scaling.
        apart: Each target has networks of its own, so that a noisy one cannot spoil a precise one.
    """

    first_level: Tensor
    last_level: Tensor

    def __init__(
        self,
        numbers: int,
        plain: int,
        levels: Sequence[int],
        zeros: Sequence[float],
        members: int = 5,
        width: int = 96,
        depth: int = 3,
        apart: bool = False,
    ) -> None:
        super().__init__()
        require(members >= 3, f"an ensemble needs at least 3 members, got {members}")
        require(width >= 1, f"the width must be at least 1, got {width}")
        require(depth >= 0, f"the depth must be zero or more, got {depth}")
        self.members, self.parts = members, [numbers, numbers, plain, len(levels)]
        self.towers = len(zeros) if apart else 1
        networks, outputs = self.towers * members, len(zeros) // self.towers
        waves = (networks, 1, min(WAVES, MOST_WAVES // max(numbers, 1)), numbers)
        self.frequencies = nn.Parameter(torch.randn(waves) * FREQUENCY / FREQUENCY_PACE)
        self.phases = nn.Parameter(torch.rand(waves) * 2 * math.pi)
        self.amplitudes = nn.Parameter(torch.zeros(waves))  # so that smooth functions come first
        self.scales = nn.Parameter(torch.zeros(networks, 1, numbers))
        self.embeddings = nn.Parameter(torch.zeros(networks * sum(levels), 1, EMBEDDING))
        ends = torch.tensor(levels, dtype=torch.long).repeat(networks)
        self.register_buffer("last_level", ends[: len(levels)] - 1, persistent=False)
        starts = (ends.cumsum(0) - ends).view(networks, 1, len(levels))
        self.register_buffer("first_level", starts, persistent=False)

        features = numbers * (2 + waves[2]) + plain + EMBEDDING * len(levels)
        self.weights, self.biases = nn.ParameterList(), nn.ParameterList()
        sizes = [features, *[width] * depth]
        for before, after in pairwise(sizes):
            self.weights.append(torch.randn(networks, before, after) / math.sqrt(before))
            self.biases.append(0.3 * torch.randn(networks, 1, after))
        self.weights.append(torch.zeros(networks, sizes[-1], outputs))
        self.biases.append(torch.zeros(networks, 1, outputs))
        self.output = Output(zeros)
        self.best: dict[str, Tensor] = {}  # during training: weights, and their predictions

    def forward(self, rows: Tensor) -> Tensor:
        if self.training:
            fold = self._fold(rows)
            turn = fold.argsort(stable=True).argsort() % (self.members - 1)  # evens out the loads
            return self.output(self._by(rows, (fold + 1 + turn) % self.members))
        each = self._members(rows[None])
        return self.output((each.sum(0) - each.amin(0) - each.amax(0)) / (self.members - 2))

    @torch.no_grad()
    def held_out(self, rows: Tensor) -> Tensor:
        """For training rows: the prediction of the one member that has not seen each."""
        parts = (part.to(self.scales.device) for part in rows.split(CHUNK * self.members))
        self.eval()
        return torch.cat([self.output(self._by(part, self._fold(part))) for part in parts])

    def _fold(self, rows: Tensor) -> Tensor:
        return rows[:, -1].long() % self.members

    def _by(self, rows: Tensor, member: Tensor) -> Tensor:
        counts = F.one_hot(member, self.members).cumsum(0)
        slot = counts.gather(1, member[:, None])[:, 0] - 1
        dealt = rows.new_zeros(self.members, int(counts[-1].max()), rows.shape[1])
        dealt[member, slot] = rows
        return self._members(dealt)[member, slot]

    def _members(self, rows: Tensor) -> Tensor:
        """``(members or 1, batch, columns) -> (members, batch, targets)``."""
        rows = rows.repeat(self.towers, 1, 1) if len(rows) > 1 else rows
        numbers, ranks, plain, codes = rows[..., :-1].split(self.parts, -1)
        scales = 1 + SCALE_PACE * self.scales
        angles = torch.addcmul(self.phases, ranks[:, :, None], FREQUENCY_PACE * self.frequencies)
        waves = angles.cos() * (AMPLITUDE_PACE * self.amplitudes * scales[:, :, None])
        features = [
            numbers * scales / 2,
            ranks * scales / 2,
            waves.flatten(2),
            plain.expand(len(scales), -1, -1),
        ]
        if self.parts[-1]:
            levels = codes.long().clamp(min=0).minimum(self.last_level) + self.first_level
            features.append(F.embedding(levels, self.embeddings[:, 0]).flatten(2))
        values = torch.cat(features, -1)
        for layer, (weight, bias) in enumerate(zip(self.weights, self.biases, strict=True)):
            values = F.silu(values, inplace=not values.requires_grad) if layer else values
            values = torch.baddbmm(bias, values, weight)
        return torch.cat(values.split(self.members), -1)

    def fit_statistics(self, inputs: Tensor, targets: Tensor) -> None:
        self.output.fit(targets[:, : len(self.output.zeros)])

    def adapt(self, objective: nn.Module, epochs: int, batches: int) -> None:
        """How long robust WBM may wait goes by the epochs, which it cannot see."""
        loss = getattr(objective, "loss", None)
        if isinstance(loss, RobustWBMLoss) and loss.patience is None:
            loss.patience = round(batches * min(PATIENCE, epochs / 4))

    @torch.no_grad()
    def review(self, data: Split, objective: nn.Module, epoch: int, epochs: int) -> None:
        """Remember the weights that do best on the held-out folds, and end with those."""
        if len(data) < FEWEST_CHECKED or CHECKS * epoch // epochs == CHECKS * (epoch - 1) // epochs:
            return
        some = slice(None, None, math.ceil(len(data) / MOST_CHECKED))
        prediction = self.held_out(data.inputs[some])
        judge = Judge.of_training(objective, data.targets[some], prediction.shape[1])
        weights = torch.cat([weight.view(self.towers, -1) for weight in self.parameters()], 1)
        best = self.best or {"weights": weights, "prediction": prediction, "lowest": prediction}
        self.best = best = {name: value.to(weights, copy=True) for name, value in best.items()}
        for tower in range(self.towers):
            own = slice(tower, tower + 1) if self.towers > 1 else slice(None)
            tried = best["lowest"].clone()
            tried[:, own] = prediction[:, own]
            behind = judge.behind(tried, best["lowest"])
            if behind <= 0:
                best["lowest"] = tried
            if behind <= 1:  # in doubt the later ones, whose errors cancel better between members
                best["weights"][tower], best["prediction"][:, own] = weights[tower], tried[:, own]
        if epoch == epochs:
            sizes = [weight.numel() // self.towers for weight in self.parameters()]
            kept = best["weights"].split(sizes, 1)
            for weight, values in zip(self.parameters(), kept, strict=True):
                weight.copy_(values.reshape(weight.shape))
            if judge.wants_median:
                self.output.fit_snapping(best["prediction"], judge.targets)
            self.best = {}

    def get_extra_state(self) -> dict[str, Tensor]:
        """Not buffers, which the loop would average with those of the model that it steps."""
        return dict(self.best)

    def set_extra_state(self, state: dict[str, Tensor]) -> None:
        self.best = dict(state)
