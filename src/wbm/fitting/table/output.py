"""The last step of a table's network, which knows what values a target can take."""

from collections.abc import Sequence

import numpy as np
import torch
from torch import Tensor, nn

SKEWED = 2.0  # the 90% quantile is so many times as far from the median as the 10% quantile
STRAYS = 0.005  # the share of negative values that a target may have, and still count as positive
COMMON, MOST_COMMON = 0.02, 16  # the share of a value that predictions may snap to, and how many
RADII = (0.01, 0.03, 0.1, 0.2, 0.4, 1.0)  # of snapping, in scales
NOWHERE = -1e30  # not infinite, since the loop averages buffers


class Output(nn.Module):
    """Turns a network's values into predictions, of shape ``(batch, targets)``.

    - For a skewed positive target, the network works on a scale that is nearly logarithmic. The
      loss still sees the targets themselves, so what it estimates is unchanged.
    - A target that was never negative gets no negative prediction.
    - A prediction near a common value, such as zero or a grade, becomes that value, if that lowers
      the held-out error. The median of such a target is one of its values.
    """

    zeros: Tensor
    link: Tensor  # for each target: the knee (0 if there is no link), the offset, slope and limit
    floors: Tensor
    common: Tensor
    radii: Tensor

    def __init__(self, zeros: Sequence[float]) -> None:
        super().__init__()
        self.register_buffer("zeros", torch.tensor(zeros, dtype=torch.float32))
        self.register_buffer("link", torch.zeros(4, len(zeros)))
        self.register_buffer("floors", torch.full([len(zeros)], NOWHERE))
        self.register_buffer("common", torch.full([len(zeros), MOST_COMMON], NOWHERE))
        self.register_buffer("radii", torch.zeros(len(zeros)))

    def forward(self, values: Tensor) -> Tensor:
        knee, offset, slope, limit = self.link
        linked = self.zeros + knee * (offset + slope * values.detach()).clamp(-limit, limit).sinh()
        # The gradient skips the link, as in a generalized linear model, or small targets would
        # have no say. That weighs each row by its inputs alone, which moves no minimum.
        prediction = torch.where(knee > 0, linked + (values - values.detach()), values)
        if self.training:
            return prediction
        return self._snapped(prediction.maximum(self.floors), self.radii)

    def fit(self, targets: Tensor) -> None:
        for index, column in enumerate(targets.detach().cpu().double().numpy().T):
            zero = self.zeros[index].item()
            amounts = column - zero
            amounts[np.abs(amounts) <= 1e-6 * abs(zero)] = 0  # what scaling has rounded
            low, middle, high = np.quantile(amounts, [0.1, 0.5, 0.9])
            if low > 0 and high - middle > SKEWED * (middle - low) > 0:
                knee = np.quantile(amounts, 0.002) if amounts.min() > 0 else low
                bent = np.arcsinh(np.array([low, middle, high, amounts.max()]) / knee)
                link = knee, bent[1], (bent[2] - bent[0]) / 2.563, bent[3] + 1
                self.link[:, index] = torch.tensor(link)
            if (amounts < 0).mean() <= STRAYS and amounts.max() > 0:
                self.floors[index] = zero + amounts[amounts >= 0].min() / 2
            values, counts = np.unique(column, return_counts=True)
            order = np.argsort(-counts, kind="stable")[:MOST_COMMON]
            common = values[order[counts[order] >= max(5, COMMON * len(column))]]
            self.common[index, : len(common)] = torch.from_numpy(common)

    def fit_snapping(self, prediction: Tensor, targets: Tensor) -> None:
        """The smallest radius must do no harm, and a larger one clearly better."""
        lowest = 1.0005 * (prediction - targets).abs().clamp(max=2).mean(0)
        for radius in RADII:
            errors = (self._snapped(prediction, radius) - targets).abs().clamp(max=2).mean(0)
            better = (errors < lowest) & (self.common[:, 0] > NOWHERE)
            self.radii[better], lowest[better] = radius, 0.997 * errors[better]

    def _snapped(self, prediction: Tensor, radii: Tensor | float) -> Tensor:
        gaps, nearest = (prediction[..., None] - self.common).abs().min(-1)
        return torch.where(gaps < radii, self.common.T.gather(0, nearest), prediction)
