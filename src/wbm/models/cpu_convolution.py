"""The CNO's 3 x 3 convolution on a CPU, with zero or circular padding.

oneDNN reorders both operands at every call, and has no circular padding.
"""

from typing import Any

import torch
from torch import Tensor

from wbm.models.launching import LANES, Kernel, empty, per_channel, threads_for


def convolve(x: Tensor, weight: Tensor, bias: Tensor | None, periodic: bool) -> Tensor:
    """For float32 and rows of whole tiles, which is not checked. The result is channels last."""
    return _Convolved.apply(x, weight, bias, bool(periodic), False)


class _Convolved(torch.autograd.Function):
    """A convolution or its transpose. With ``_Correlated``, it has derivatives of any order."""

    @staticmethod
    def forward(
        ctx: Any, x: Tensor, weight: Tensor, bias: Tensor | None, periodic: bool, transposed: bool
    ) -> Tensor:
        ctx.save_for_backward(x, weight)
        ctx.periodic, ctx.transposed = periodic, transposed
        return _convolved(x, weight, bias, periodic, transposed)

    @staticmethod
    def backward(ctx: Any, gradient: Tensor) -> tuple[Tensor | None, ...]:
        x, weight = ctx.saved_tensors
        again = torch.is_grad_enabled()  # otherwise autograd's wrapper would only cost time
        by_x = by_weight = by_bias = None
        if ctx.needs_input_grad[0]:
            convolved = _Convolved.apply if again else _convolved
            by_x = convolved(gradient, weight, None, ctx.periodic, not ctx.transposed)
        if ctx.needs_input_grad[1] and _is_wanted(ctx.next_functions[1][0]):
            inputs, slope = (gradient, x) if ctx.transposed else (x, gradient)
            if again:
                by_weight = _Correlated.apply(inputs, slope, ctx.periodic)
            else:
                by_weight, by_bias = _correlated(inputs, slope, ctx.periodic)
        if ctx.needs_input_grad[2] and by_bias is None:
            by_bias = gradient.sum((0, 2, 3))
        return by_x, by_weight, by_bias if ctx.needs_input_grad[2] else None, None, None


def _is_wanted(node: Any) -> bool:
    """False for a weight while a gradient penalty asks for the gradient of the inputs alone."""
    try:
        return torch._C._will_engine_execute_node(node)
    except RuntimeError:  # how torch answers for a leaf that autograd.grad is to return
        return True


class _Correlated(torch.autograd.Function):
    """The gradient of a convolution's weight, from its input and the gradient of its output."""

    @staticmethod
    def forward(ctx: Any, x: Tensor, slope: Tensor, periodic: bool) -> Tensor:
        ctx.save_for_backward(x, slope)
        ctx.periodic = periodic
        return _correlated(x, slope, periodic)[0]

    @staticmethod
    def backward(ctx: Any, gradient: Tensor) -> tuple[Tensor | None, ...]:
        x, slope = ctx.saved_tensors
        by_x = _Convolved.apply(slope, gradient, None, ctx.periodic, True)
        return by_x, _Convolved.apply(x, gradient, None, ctx.periodic, False), None


def _convolved(
    x: Tensor, weight: Tensor, bias: Tensor | None, periodic: bool, transposed: bool
) -> Tensor:
    (batch, inputs, rows, columns), outputs = x.shape, weight.shape[1 if transposed else 0]
    y = empty(batch, outputs, rows, columns)
    _convolve_all(
        x,
        weight.flatten(2),
        per_channel(bias, outputs),
        y,
        periodic,
        transposed,
        threads=threads_for(batch),
        scratch=LANES + _blocks(outputs) * inputs * 9 * LANES + _padded_size(x),
    )
    return y


def _correlated(x: Tensor, slope: Tensor, periodic: bool) -> tuple[Tensor, Tensor]:
    """The gradients of the weight and of the bias."""
    (batch, inputs, _, _), outputs = x.shape, slope.shape[1]
    threads = threads_for(batch)
    by_weight, by_bias = empty(threads, outputs, inputs, 3, 3), empty(threads, outputs)
    floats = LANES + _blocks(outputs) * inputs * 9 * LANES + _padded_size(x) + _padded_size(slope)
    _correlate_all(x, slope, by_weight, by_bias, periodic, threads=threads, scratch=floats)
    return _total(by_weight), _total(by_bias)


def _total(shares: Tensor) -> Tensor:
    total = shares[0]
    for thread in range(1, shares.shape[0]):  # in order, which torch's sum does not promise
        total = total + shares[thread]
    return total


def _blocks(channels: int) -> int:
    return -(-channels // LANES)


def _padded_size(x: Tensor) -> int:
    _, channels, rows, columns = x.shape
    return _blocks(channels) * (rows + 2) * (columns + 2) * LANES


@Kernel
def _convolve_all() -> Any:
    from wbm.models.convolution_loops import convolve

    return convolve


@Kernel
def _correlate_all() -> Any:
    from wbm.models.convolution_loops import correlate

    return correlate
