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
            # Matrices with the same shorter side share their products, which are small.
            alike: dict[tuple[int, torch.dtype, torch.device], list[Tensor]] = defaultdict(list)
            for weight in filter(_is_hidden, group["params"]):
                alike[min(_sides(weight)), weight.dtype, weight.device].append(weight)
            for (side, _, _), weights in alike.items():
                self._step_alike(weights, side, group["lr"], group["weight_decay"])
        super().step()
        return loss

    def _step_alike(self, weights: list[Tensor], side: int, rate: Any, decay: float) -> None:
        lengths = [max(_sides(weight)) for weight in weights]
        matrices = weights[0].new_zeros(len(weights), side, max(lengths))  # zeros change nothing
        places = [_place(*pair) for pair in zip(weights, matrices.unbind(), strict=True)]
        for weight, place in zip(weights, places, strict=True):
            gradient, weight.grad = weight.grad, None  # so that AdamW passes over it
            assert gradient is not None
            if not (state := self.state[weight]):  # AdamW expects every state to have a step
                state.update(step=torch.zeros(()), momentum=torch.zeros_like(weight))
            momentum = state["momentum"].lerp_(gradient, 1 - MOMENTUM)
            torch.lerp(gradient, momentum, MOMENTUM, out=place)  # Nesterov's
        torch.mul(orthogonalized(matrices), rate, out=matrices)
        kept = 1 - rate * decay
        for weight, place, length in zip(weights, places, lengths, strict=True):
            weight.mul_(kept).sub_(place, alpha=ADAM_SIZE * math.sqrt(length))


def _sides(weight: Tensor) -> tuple[int, int]:
    return weight.shape[0], weight.numel() // weight.shape[0]


def _place(weight: Tensor, matrix: Tensor) -> Tensor:
    """The first columns of a wide matrix, as a view in the weight's shape."""
    rows, columns = _sides(weight)
    return (matrix[:, :columns] if rows <= columns else matrix[:, :rows].T).view(weight.shape)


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
    # A step multiplies by a polynomial of the Gram matrix, so all five can be taken on that small
    # matrix. This squares the condition number, and diverges with less precision than float32's.
    at_once = x.shape[2] >= 2 * x.shape[1] and _has_full_products(x)
    for steps in [5] if at_once else [1] * 5:
        gram = x.bmm(x.mT)
        factor = polynomial = _polynomial(gram)
        for _ in range(steps - 1):
            gram = polynomial.bmm(gram).bmm(polynomial)
            polynomial = _polynomial(gram)
            factor = polynomial.bmm(factor)
        x = factor.bmm(x)
    return x


def _has_full_products(x: Tensor) -> bool:
    """A GPU may multiply in TF32, and so may a CPU, or in bfloat16, if torch is told to."""
    products = torch.backends.mkldnn.matmul  # type: ignore[attr-defined]
    lowered = products.fp32_precision in ("bf16", "tf32")
    return x.is_cpu and x.itemsize >= 4 and not lowered and not torch.is_autocast_enabled("cpu")


def _polynomial(gram: Tensor) -> Tensor:
    result = torch.baddbmm(gram, gram, gram, beta=-4.775, alpha=2.0315)
    result.diagonal(0, 1, 2).add_(3.4445)
    return result
