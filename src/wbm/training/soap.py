"""SOAP (Vyas et al., 2024): Adam in the eigenbases of a weight matrix's gradients."""

import math
from typing import Any

import torch
from torch import Tensor

NARROWEST = 8  # a matrix with fewer rows or columns is left to AdamW
WIDEST = 320  # a longer side is not rotated, since that costs its cube
MEMORY = 0.95  # of the gradients' covariances, which take in every second step
FIRST_BASES, BASES_EVERY = 10, 40  # steps


class Soap(torch.optim.AdamW):
    """For matrices and stacks of matrices; other weights get AdamW's step.

    Rotating removes the correlations between a layer's inputs, which slow Adam down. Until the
    first bases are computed, the step is AdamW's.
    """

    @torch.no_grad()
    def step(self, closure: Any = None) -> Any:
        with torch.enable_grad():
            loss = closure() if closure else None
        for group in self.param_groups:
            for weight in filter(_is_matrix, group["params"]):
                self._step_matrix(weight, group)
        super().step()
        return loss

    def _step_matrix(self, weight: Tensor, group: dict[str, Any]) -> None:
        gradient, weight.grad = weight.grad, None  # so that AdamW passes over it
        assert gradient is not None
        if not (state := self.state[weight]):
            state["step"] = torch.zeros(())
            state["mean"], state["square"] = torch.zeros_like(weight), torch.zeros_like(weight)
        state["step"] += 1
        step = int(state["step"])
        for side, rows in (("left", gradient), ("right", gradient.mT)):
            if rows.shape[-2] <= WIDEST and step % 2:
                covariance = state.get(f"{side}_covariance", 0)
                state[f"{side}_covariance"] = (rows @ rows.mT).add_(covariance, alpha=MEMORY)
            if rows.shape[-2] <= WIDEST and step % BASES_EVERY == FIRST_BASES:
                _renew_basis(state, side)

        left, right = state.get("left"), state.get("right")
        gradient = gradient if left is None else left.mT @ gradient
        gradient = gradient if right is None else gradient @ right
        first, second = group["betas"]
        state["mean"].lerp_(gradient, 1 - first)
        state["square"].mul_(second).addcmul_(gradient, gradient, value=1 - second)
        bias = math.sqrt(1 - second**step)
        update = state["mean"] / state["square"].sqrt().add_(group["eps"] * bias)
        update = update if left is None else left @ update
        update = update if right is None else update @ right.mT
        rate = float(group["lr"])
        weight.mul_(1 - rate * group["weight_decay"])
        weight.sub_(update, alpha=rate * bias / (1 - first**step))


def _renew_basis(state: dict[str, Tensor], side: str) -> None:
    """After the first time by one step of the QR algorithm. Adam's moments move along."""
    covariance = state[f"{side}_covariance"].nan_to_num()  # the loop reports a divergence
    size = covariance.diagonal(dim1=-2, dim2=-1).amax(-1)[..., None, None]
    ridge = 1e-7 * torch.eye(covariance.shape[-1], device=covariance.device)
    covariance = covariance / (size + 1e-30) + ridge
    if side in state:
        basis = torch.linalg.qr(covariance @ state[side]).Q
        change = basis.mT @ state[side]
    else:
        basis = torch.linalg.eigh(covariance.double()).eigenvectors.flip(-1).to(covariance)
        change = basis.mT
    state[side] = basis.contiguous()
    for name, matrix in (("mean", change), ("square", change.square())):
        state[name] = matrix @ state[name] if side == "left" else state[name] @ matrix.mT


def _is_matrix(weight: Tensor) -> bool:
    real = weight.ndim in (2, 3) and weight.is_floating_point()
    return real and weight.grad is not None and min(weight.shape[-2:]) >= NARROWEST
