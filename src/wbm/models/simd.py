"""Vectors of 16 floats, for Numba.

Numba vectorizes a loop only where it can prove that this is safe and pays, which fails for short
filters. These functions say it outright. LLVM maps a vector to the registers that the CPU has: one
of AVX-512, two of AVX2, or four of NEON. A mask has one bit for each lane. No index is checked.
"""

from collections.abc import Callable
from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic, models, register_model

LANES = 16
FLOATS, BITS = ir.VectorType(ir.FloatType(), LANES), ir.VectorType(ir.IntType(1), LANES)
INT32, MASK = ir.IntType(32), ir.IntType(LANES)
FUSED = ("contract",)  # a product and a sum may be one instruction, and nothing else may change


class Vector(types.Type):
    pass


@register_model(Vector)
class _VectorModel(models.PrimitiveModel):
    def __init__(self, manager: Any, numba_type: Vector) -> None:
        super().__init__(manager, numba_type, FLOATS)


vector = Vector("vector")


def _instruction(returns: types.Type) -> Callable[[Callable[..., Any]], Any]:
    """Make ``emit(builder, *arguments)`` callable in Numba. An array arrives as its address."""

    def define(emit: Callable[..., Any]) -> Any:
        def generate(context: Any, builder: Any, signature: Any, packed: Any) -> Any:
            arguments = [
                context.make_array(kind)(context, builder, value).data
                if isinstance(kind, types.Array)
                else value
                for kind, value in zip(
                    signature.args[0], cgutils.unpack_tuple(builder, packed[0]), strict=True
                )
            ]
            result = emit(builder, *arguments)
            return context.get_dummy_value() if returns is types.none else result

        def declare(_context: Any, *kinds: Any) -> Any:
            return returns(types.StarArgTuple.from_types(kinds)), generate

        return intrinsic(declare)

    return define


def _address(builder: Any, array: Any, index: Any) -> Any:
    return builder.bitcast(builder.gep(array, [index]), FLOATS.as_pointer())


def _repeated(builder: Any, number: Any) -> Any:
    first = builder.insert_element(FLOATS(None), number, INT32(0))
    return builder.shuffle_vector(first, first, ir.VectorType(INT32, LANES)(None))


def _lanes(builder: Any, mask: Any) -> Any:
    return builder.bitcast(builder.trunc(mask, MASK), BITS)


def _call(builder: Any, name: str, returns: Any, *arguments: Any) -> Any:
    signature = ir.FunctionType(returns, [argument.type for argument in arguments])
    function = cgutils.get_or_insert_function(builder.module, signature, f"llvm.{name}.v16f32.p0")
    return builder.call(function, arguments)


@_instruction(vector)
def load(builder: Any, array: Any, index: Any) -> Any:
    return builder.load(_address(builder, array, index), align=4)


@_instruction(types.none)
def store(builder: Any, array: Any, index: Any, values: Any) -> Any:
    return builder.store(values, _address(builder, array, index), align=4)


@_instruction(vector)
def load_some(builder: Any, array: Any, index: Any, mask: Any, others: Any) -> Any:
    """The lanes in ``mask`` from the array, and the rest from ``others``."""
    place = _address(builder, array, index)
    return _call(builder, "masked.load", FLOATS, place, INT32(4), _lanes(builder, mask), others)


@_instruction(types.none)
def store_some(builder: Any, array: Any, index: Any, mask: Any, values: Any) -> Any:
    place, lanes = _address(builder, array, index), _lanes(builder, mask)
    return _call(builder, "masked.store", ir.VoidType(), values, place, INT32(4), lanes)


@_instruction(vector)
def add(builder: Any, first: Any, second: Any) -> Any:
    return builder.fadd(first, second)


@_instruction(vector)
def times(builder: Any, values: Any, factor: Any) -> Any:
    return builder.fmul(values, _repeated(builder, factor))


@_instruction(vector)
def select(builder: Any, mask: Any, chosen: Any, others: Any) -> Any:
    return builder.select(_lanes(builder, mask), chosen, others)


@_instruction(types.uint16)
def positive(builder: Any, values: Any) -> Any:
    return builder.bitcast(builder.fcmp_ordered(">", values, FLOATS(None)), MASK)


@_instruction(vector)
def weighted_sum(builder: Any, array: Any, index: Any, step: Any, weights: Any) -> Any:
    """``sum_k weights[k] * load(array, index + k * step)``, for a tuple of weights."""
    total = None
    for weight in cgutils.unpack_tuple(builder, weights):
        values = builder.load(_address(builder, array, index), align=4)
        term = builder.fmul(values, _repeated(builder, weight), flags=FUSED)
        total = term if total is None else builder.fadd(total, term, flags=FUSED)
        index = builder.add(index, step)
    return total
