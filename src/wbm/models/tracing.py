"""Where torch hands a layer a tensor without plain memory, which a kernel of ours cannot read."""

import torch
from torch import Tensor


def is_traced() -> bool:
    """Whether torch records or transforms each operation, and so has to know them all."""
    return (
        torch.jit.is_tracing()
        or torch.compiler.is_exporting()
        or torch._C._are_functorch_transforms_active()  # those of torch.func
    )


def in_memory(tensor: Tensor) -> Tensor:
    """Autograd gives a sign's derivative, as in the second of ``abs``, as zeros without memory."""
    return tensor.clone() if tensor._is_zerotensor() else tensor
