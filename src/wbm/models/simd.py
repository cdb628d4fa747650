"""Vectors of floats, for Numba: 16 with AVX-512, and 8 on any other CPU.

Numba vectorizes a loop only where it can prove that this is safe and pays, which fails for short
filters. These functions say it outright. LLVM maps a vector to the registers that the CPU has: one
of AVX-512 or AVX2, or two of NEON. A mask has one bit for each lane. No index is checked.
"""

from collections.abc import Callable
from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic, models, register_model

from wbm.models.convolution import TILE
from wbm.models.launching import LANES

Array = np.ndarray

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
    first = builder.insert_element(ir.VectorType(number.type, LANES)(None), number, INT32(0))
    return builder.shuffle_vector(first, first, ir.VectorType(INT32, LANES)(None))


def _lanes(builder: Any, mask: Any) -> Any:
    return builder.bitcast(builder.trunc(mask, MASK), BITS)


def _call(builder: Any, name: str, returns: Any, *arguments: Any) -> Any:
    signature = ir.FunctionType(returns, [argument.type for argument in arguments])
    name = f"llvm.{name}.v{LANES}f32.p0"
    return builder.call(cgutils.get_or_insert_function(builder.module, signature, name), arguments)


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
    with builder.if_else(builder.icmp_signed("==", mask, mask.type(2**LANES - 1))) as (whole, part):
        with whole:  # a masked store is far slower on AMD's CPUs
            builder.store(values, place, align=4)
        with part:
            _call(builder, "masked.store", ir.VoidType(), values, place, INT32(4), lanes)


@_instruction(vector)
def add(builder: Any, first: Any, second: Any) -> Any:
    return builder.fadd(first, second)


@_instruction(vector)
def times(builder: Any, values: Any, factor: Any) -> Any:
    return builder.fmul(values, _repeated(builder, factor))


@_instruction(vector)
def select(builder: Any, mask: Any, chosen: Any, others: Any) -> Any:
    # In lanes as wide as a float's, which AVX2 need not pack and unpack.
    whole = ir.VectorType(INT32, LANES)
    bits = _repeated(builder, builder.zext(mask, INT32))
    own = builder.and_(bits, whole([1 << lane for lane in range(LANES)]))
    return builder.select(builder.icmp_unsigned("==", own, whole(None)), others, chosen)


@_instruction(vector)
def larger(builder: Any, first: Any, second: Any) -> Any:
    return builder.select(builder.fcmp_ordered(">", first, second), first, second)


@_instruction(types.Integer(f"uint{LANES}"))
def positive(builder: Any, values: Any) -> Any:
    return builder.bitcast(builder.fcmp_ordered(">", values, FLOATS(None)), MASK)


def _reloaded(_context: Any, numbers: Any) -> Any:
    """The same numbers, read anew, so that each loop has the registers to itself.

    LLVM would load the taps of all loops ahead of the outermost, and then spill them in each.
    """

    def generate(_context: Any, builder: Any, _signature: Any, arguments: Any) -> Any:
        place = cgutils.alloca_once_value(builder, arguments[0])
        places = [cgutils.gep_inbounds(builder, place, 0, i) for i in range(len(numbers))]
        return cgutils.pack_array(builder, [builder.load_atomic(p, "monotonic", 4) for p in places])

    return numbers(numbers), generate


reloaded: Any = intrinsic(_reloaded)


def _at(builder: Any, array: Any, index: Any, step: Any, count: int) -> Any:
    place = builder.add(index, builder.mul(step, step.type(count)))
    return builder.load(_address(builder, array, place), align=4)


def _add_product(builder: Any, total: Any, first: Any, second: Any) -> Any:
    term = builder.fmul(first, second, flags=FUSED)
    return term if total is None else builder.fadd(total, term, flags=FUSED)


@_instruction(vector)
def weighted_sum(builder: Any, array: Any, index: Any, step: Any, weights: Any) -> Any:
    """``sum_k weights[k] * load(array, index + k * step)``, for a tuple of weights."""
    total = None
    for k, weight in enumerate(cgutils.unpack_tuple(builder, weights)):
        values = _at(builder, array, index, step, k)
        total = _add_product(builder, total, values, _repeated(builder, weight))
    return total


@_instruction(vector)
def symmetric_sum(builder: Any, array: Any, index: Any, step: Any, half: Any) -> Any:
    """``weighted_sum`` with the weights ``half + half[::-1]``, in half as many products."""
    weights, total = cgutils.unpack_tuple(builder, half), None
    for k, weight in enumerate(weights):
        pair = (_at(builder, array, index, step, i) for i in (k, 2 * len(weights) - 1 - k))
        total = _add_product(builder, total, builder.fadd(*pair), _repeated(builder, weight))
    return total


def _pixel(builder: Any, array: Any, index: Any, count: int) -> Any:
    """In every lane, the number that lies ``count`` vectors after ``index``."""
    place = builder.gep(builder.gep(array, [index]), [index.type(count * LANES)])
    return _repeated(builder, builder.load(place))


@_instruction(types.UniTuple(vector, TILE))
def add_filtered(builder: Any, sums: Any, x: Any, index: Any, w: Any, first: Any) -> Any:
    """``sums[j] + sum_k x[index + (j + k) * LANES] * load(w, first + k * LANES)``, for k < 3."""
    totals = cgutils.unpack_tuple(builder, sums)
    weights = [_at(builder, w, first, first.type(LANES), k) for k in range(3)]
    for j in range(TILE + 2):
        pixel = _pixel(builder, x, index, j)
        for k in range(max(0, j - TILE + 1), min(3, j + 1)):
            totals[j - k] = _add_product(builder, totals[j - k], pixel, weights[k])
    return cgutils.pack_array(builder, totals)


@_instruction(types.UniTuple(vector, 9))
def add_correlated(
    builder: Any, sums: Any, x: Any, index: Any, row: Any, g: Any, first: Any
) -> Any:
    """``sums[3 i + k] + sum_j x[index + i * row + (j + k) * LANES] * load(g, first + j * LANES)``.

    For i < 3, k < 3 and j < TILE.
    """
    totals = cgutils.unpack_tuple(builder, sums)
    starts, slopes = [builder.add(index, builder.mul(row, row.type(i))) for i in range(3)], []
    for j in range(TILE + 2):
        if j < TILE:
            slopes.append(_at(builder, g, first, first.type(LANES), j))
        for i, start in enumerate(starts):
            pixel = _pixel(builder, x, start, j)
            for k in range(max(0, j - TILE + 1), min(3, j + 1)):
                totals[3 * i + k] = _add_product(builder, totals[3 * i + k], pixel, slopes[j - k])
    return cgutils.pack_array(builder, totals)
