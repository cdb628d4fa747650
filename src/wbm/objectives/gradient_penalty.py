"""The gradient penalty of Kwon et al. (2020), a surrogate for Wasserstein robust risk."""

import math

import torch
from torch import Tensor, nn

from wbm.errors import require
from wbm.losses.dro import plain_base
from wbm.losses.pointwise import MSELoss, PointwiseLoss
from wbm.objectives.base import Objective
from wbm.replay import replayable


@replayable
class GradientPenalty(Objective):
    """The mean of ``base`` (default MSE), plus a penalty on its gradients ``g_i`` by the data.

    - ``form="squared"``, from the authors' code: ``weight * mean_i |g_i|^2``.
    - ``form="norm"``, from their theorem: ``weight * (mean_i |g_i|^q)^(1/q)``, with
      ``1/order + 1/q = 1``. To first order in ``weight``, the sum is the worst mean loss within
      Wasserstein distance ``weight`` of the batch.

    ``g_i`` is the gradient of the batch's summed loss by the input ``x_i``, or by ``(x_i, y_i)``
    with ``include_targets``. For a model that treats samples apart, that is the gradient of
    sample i's own loss. BatchNorm in training mode adds the effect of ``x_i`` on the other
    losses. That effect is kept, since an adversary who moves ``x_i`` gains it too.

    The model must be twice differentiable by autograd.
    """

    def __init__(
        self,
        weight: float = 0.004,
        form: str = "squared",
        order: float = 2.0,
        include_targets: bool = False,
        base: PointwiseLoss | None = None,
    ) -> None:
        super().__init__()
        require(0 <= weight < math.inf, f"weight must be finite and at least 0, got {weight}")
        require(form in ("squared", "norm"), f"form must be squared or norm, got {form}")
        require(order >= 1, f"order must be at least 1, got {order}")
        require(form == "norm" or order == 2, "order applies to form=norm only")
        self.weight = weight
        self.form = form
        self.order = order
        self.include_targets = include_targets
        self.base = plain_base(MSELoss() if base is None else base)

    def forward(self, model: nn.Module, inputs: Tensor, targets: Tensor) -> Tensor:
        training = torch.is_grad_enabled()
        with torch.enable_grad():
            inputs = inputs.detach().requires_grad_()
            targets = targets.detach().requires_grad_(self.include_targets)
            losses = self.base.per_sample(model(inputs).to(targets.dtype), targets)
            moved = (inputs, targets) if self.include_targets else (inputs,)
            gradients = torch.autograd.grad(losses.sum(), moved, create_graph=training)
        rows = torch.cat([gradient.reshape(len(inputs), -1) for gradient in gradients], dim=1)
        return losses.mean() + self.weight * self._penalty(rows)

    def _penalty(self, gradients: Tensor) -> Tensor:
        if self.form == "squared":
            return gradients.square().sum(1).mean()
        # Unlike a root of a sum, vector_norm has a finite gradient at zero.
        q = math.inf if self.order == 1 else 1 / (1 - 1 / self.order)
        norms = torch.linalg.vector_norm(gradients, dim=1)
        return torch.linalg.vector_norm(norms, q) / len(norms) ** (1 / q)
