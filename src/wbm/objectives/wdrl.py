"""Wasserstein distributionally robust learning, by descent-ascent on its dual."""

import math

import torch
from torch import Tensor, nn
from torch.func import functional_call

from wbm.errors import require
from wbm.losses.dro import plain_base
from wbm.losses.pointwise import REGRESSION, CrossEntropyLoss, L1Loss, PointwiseLoss
from wbm.objectives.base import Objective
from wbm.replay import replayable


@replayable
class WDRL(Objective):
    """The worst mean loss within a squared Wasserstein distance ``delta`` of the batch.

    ``lambda delta + max_(u, v) [base(f(x + u), y + v) - lambda (mean u^2 + mean v^2)]``, to be
    minimized over the model and lambda (Dakhmouche et al., section 3). The means run over all
    entries, so ``delta`` does not depend on the resolution. Shapes are any ``(batch, ...)``.

    Each call ascends in ``(u, v)``, then runs the model once more for the descent. The optimizer
    must also hold this module's parameter, ``log_lambda``:

    >>> model, inputs, targets = nn.Linear(3, 1), torch.randn(8, 3), torch.randn(8, 1)
    >>> objective = WDRL(delta=1e-3)
    >>> own = {"params": objective.parameters(), "lr": objective.learning_rate}
    >>> optimizer = torch.optim.Adam([{"params": model.parameters()}, own])
    >>> objective(model, inputs, targets).backward()
    >>> optimizer.step()

    Args:
        delta: The adversary's budget. The buffer ``cost`` holds what it spent in the last call.
        steps: Ascent steps per call.
        learning_rate: Adam's rate for ``log_lambda``.
        base: A loss that grows with the size of each residual. The default is L1.
    """

    kinds = REGRESSION
    cost: Tensor

    def __init__(
        self,
        delta: float = 1e-3,
        steps: int = 3,
        learning_rate: float = 0.05,
        base: PointwiseLoss | None = None,
    ) -> None:
        super().__init__()
        require(0 < delta < math.inf, f"delta must be finite and positive, got {delta}")
        require(steps >= 1, f"steps must be at least 1, got {steps}")
        require(
            0 < learning_rate < math.inf,
            f"learning_rate must be finite and positive, got {learning_rate}",
        )
        require(not isinstance(base, CrossEntropyLoss), "WDRL needs a regression loss as its base")
        self.delta = delta
        self.steps = steps
        self.learning_rate = learning_rate
        self.base = plain_base(L1Loss() if base is None else base)
        # Under L1, a model of gain g has the optimum sqrt((1 + g^2) / delta) / 2. Start near it.
        self.log_lambda = nn.Parameter(torch.tensor(-math.log(delta) / 2))
        self.register_buffer("cost", torch.tensor(0.0))

    def forward(self, model: nn.Module, inputs: Tensor, targets: Tensor) -> Tensor:
        input_shift, target_shift = self.ascend(model, inputs, targets)
        prediction = model(inputs + input_shift).to(targets.dtype)
        loss = self.base(prediction, targets + _away_from(prediction, targets, target_shift))
        cost = input_shift.square().mean() + target_shift.square().mean()
        self.cost.copy_(cost)

        log_lambda = self.log_lambda.detach()
        dual = loss + log_lambda.exp() * (self.delta - cost)
        # The dual's slope in lambda is delta - cost. Dividing by delta makes one rate suit every
        # scale, and the clip keeps Adam from freezing after one huge value.
        slope = (1 - cost / self.delta).clamp_min(-1)
        return dual + slope * (self.log_lambda - log_lambda)

    @torch.no_grad()
    def ascend(self, model: nn.Module, inputs: Tensor, targets: Tensor) -> tuple[Tensor, Tensor]:
        """The shifts ``(u, v)`` at the current lambda. The model and the generators are unchanged.

        The adversary faces the function that the model's next call computes: BatchNorm uses the
        batch's statistics, on copies of its buffers, and dropout draws that call's masks.
        """
        state = {name: weight.detach() for name, weight in model.named_parameters()}
        state |= {name: buffer.clone() for name, buffer in model.named_buffers()}
        # A step that is being recorded draws no numbers, and may not touch the GPU's generator.
        drawing = inputs.is_cuda and not torch.cuda.is_current_stream_capturing()
        devices = [inputs.device] if drawing else []
        twice_lambda = 2 * self.log_lambda.exp()
        u, v = torch.zeros_like(inputs), torch.zeros_like(targets)
        for step in range(self.steps):
            x = (inputs + u).requires_grad_()
            with torch.enable_grad(), torch.random.fork_rng(devices):
                prediction = functional_call(model, state, (x,)).to(targets.dtype)
                v = _away_from(prediction, targets, v)
                y = (targets.detach() + v).requires_grad_()
                by_x, by_y = torch.autograd.grad(self.base(prediction, y), (x, y))
            # The first step lands on the maximum for a linear loss. Later ones are shorter, or
            # they would swing across the kinks of a ReLU network.
            share = 2 / (step + 2)
            u = u + share * (u.numel() * by_x / twice_lambda - u)
            v = v + share * (v.numel() * by_y / twice_lambda - v)
        return u, v


def _away_from(prediction: Tensor, targets: Tensor, shift: Tensor) -> Tensor:
    """Turn each entry of the shift to the side where, at the same cost, the loss is larger."""
    return shift.copysign((targets - prediction).detach())
