"""Muon (Jordan et al., 2024), which gives every direction of a weight matrix the same step."""

import math
from collections import defaultdict
from typing import Any

import torch
from torch import Tensor

MOMENTUM = 0.9
NARROWEST = 4  # a matrix with fewer rows or columns is an input or an output layer
ADAM_SIZE = 0.2  # the root mean square of a typical AdamW step, so that one rate suits both


class Muon(torch.optim.AdamW):
    """Orthogonalized momentum for the hidden matrices and convolutions, and AdamW for the rest.

    torch's own Muon takes neither convolutions nor the rest, and works in bfloat16, which is slow
    on most CPUs.
    """

    @torch.no_grad()
    def step(self, closure: Any = None) -> Any:
        with torch.enable_grad():
            loss = closure() if closure else None
        for group in self.param_groups:
            # Matrices of one shape share their products, which are small.
            alike: dict[tuple[int, ...], list[Tensor]] = defaultdict(list)
            for weight in filter(_is_hidden, group["params"]):
                alike[weight.shape].append(weight)
            for weights in alike.values():
                updates = orthogonalized(torch.stack([self._direction(w) for w in weights]))
                updates *= ADAM_SIZE * math.sqrt(max(updates.shape[1:])) * group["lr"]
                for weight, update in zip(weights, updates, strict=True):
                    weight.mul_(1 - group["lr"] * group["weight_decay"])
                    weight.sub_(update.view(weight.shape))
        super().step()
        return loss

    def _direction(self, weight: Tensor) -> Tensor:
        """Nesterov's momentum as a matrix. It takes the gradient, so that AdamW passes over it."""
        gradient, weight.grad = weight.grad, None
        assert gradient is not None
        if not (state := self.state[weight]):  # AdamW expects every state to have a step
            state.update(step=torch.zeros(()), momentum=torch.zeros_like(weight))
        return gradient.lerp(state["momentum"].lerp_(gradient, 1 - MOMENTUM), MOMENTUM).flatten(1)


def _is_hidden(weight: Tensor) -> bool:
    real_matrix = weight.ndim >= 2 and weight.is_floating_point()
    return real_matrix and weight.grad is not None and min(weight.shape[:2]) >= NARROWEST


def orthogonalized(matrices: Tensor) -> Tensor:
    """``(count, rows, columns)``, with the same singular vectors and singular values near 1.

    Five steps of a Newton-Schulz iteration, whose coefficients favour speed over exactness.
    """
    if matrices.shape[1] > matrices.shape[2]:
        return orthogonalized(matrices.mT).mT.contiguous()
    x = matrices / matrices.norm(dim=(1, 2), keepdim=True).clamp(min=1e-20)
    for _ in range(5):
        gram = x @ x.mT
        polynomial = torch.baddbmm(gram, gram, gram, beta=-4.775, alpha=2.0315)
        x = torch.baddbmm(x, polynomial, x, beta=3.4445)
    return x
