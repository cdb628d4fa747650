"""Negative log-likelihoods whose scale and shape are learned with the model.

Give the optimizer the loss's ``parameters()`` too. The project's own loop does.
"""

import math

import torch
from torch import Tensor, nn

from wbm.losses.pointwise import PointwiseLoss, as_points
from wbm.replay import replayable

# Adam moves a parameter by about its rate in each step. At a model's usual rate, a scale would
# need most of a short training to fall a hundredfold, so each parameter counts this many times.
PACE = 10.0


class _Likelihood(PointwiseLoss):
    def __init__(self) -> None:
        super().__init__()
        self.raw_scale, self.raw_shape = (nn.Parameter(torch.zeros(())) for _ in range(2))

    @property
    def scale(self) -> Tensor:
        return (PACE * self.raw_scale).exp() + 1e-8

    def standard(self, z: Tensor) -> Tensor:
        """The negative log-density at scale 1."""
        raise NotImplementedError

    def per_sample(self, prediction: Tensor, target: Tensor) -> Tensor:
        points, targets = as_points(prediction, target)
        return self.standard((points - targets) / self.scale).mean(1) + self.scale.log()


@replayable
class StudentTLoss(_Likelihood):
    """Student's t, with from 0.1 to 100 degrees of freedom. It starts at 3.2, and at scale 1."""

    @property
    def freedom(self) -> Tensor:
        return 0.1 * 1000 ** (PACE / 2 * self.raw_shape).sigmoid()

    def standard(self, z: Tensor) -> Tensor:
        nu = self.freedom
        constant = (nu / 2).lgamma() - ((nu + 1) / 2).lgamma() + (math.pi * nu).log() / 2
        return (nu + 1) / 2 * (z.square() / nu).log1p() + constant


@replayable
class BarronLoss(_Likelihood):
    """``(2 - a) / a ((z^2 / (2 - a) + 1)^(a / 2) - 1)``, plus its logarithmic normalizer.

    The shape ``a`` runs from Cauchy's at 0 to the Gaussian's at 2. It starts at 1, and at scale 1.

    Reference:
        Barron, "A General and Adaptive Robust Loss Function", CVPR 2019.
    """

    @property
    def shape(self) -> Tensor:
        return 0.001 + 1.998 * (PACE * self.raw_shape).sigmoid()

    def standard(self, z: Tensor) -> Tensor:
        a = self.shape

        def penalty(z: Tensor) -> Tensor:
            return (2 - a) / a * (a / 2 * (z.square() / (2 - a)).log1p()).expm1()

        # The trapezoid rule in t, where z = sinh t, is exact to rounding even for Cauchy's tails.
        t = torch.linspace(-16, 16, 257, device=z.device)
        normalizer = (t.cosh().log() - penalty(t.sinh())).logsumexp(0) + math.log(1 / 8)
        return penalty(z) + normalizer
