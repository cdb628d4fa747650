"""Turns a kernel's Numba loops into object code that runs without Numba."""

from collections.abc import Iterator
from itertools import accumulate, count
from typing import Any

import llvmlite.binding as llvm
import numba
import torch
from llvmlite import ir
from numba import types
from numba.extending import intrinsic

from wbm.models.launching import ENTRY, Kinds, target_machine

C_LIBRARY = {"memcpy", "memmove", "memset"}  # all that the code may need from outside
WORD = ir.IntType(64)
TYPES = {
    bool: types.boolean,
    float: types.float32,
    torch.float32: types.float32,
    torch.uint8: types.uint8,
    torch.uint16: types.uint16,
}


def entry_point(loops: Any, kinds: Kinds) -> Any:
    """A C function of one pointer to 64-bit words, which any number of threads may run at once.

    The words are the shares of the work that are taken, the number of shares, and the arguments:
    a flag as an integer, a float as a double, and a tensor as its address and its shape.
    """
    unpacked = _unpacker(kinds)

    def entry(words: Any) -> None:
        while True:
            share = _take_share(words)
            if share >= words[1]:
                break
            loops(*unpacked(words, share))

    # With NumPy's error model a division raises nothing, which would take Python to report.
    return numba.cfunc(types.void(types.CPointer(types.int64)), error_model="numpy")(entry)


def object_code(compiled: Any) -> bytes | None:
    """The function under the name ``ENTRY``, or None if it calls into Numba or Python."""
    module, machine = llvm.parse_assembly(compiled.inspect_llvm()), target_machine()
    module.get_function(compiled.native_name).name = ENTRY
    for value in (*module.functions, *module.global_variables):
        if not value.is_declaration and value.name != ENTRY:
            value.linkage = "internal"
    # With every caller known, LLVM sees that no array has an owner, and drops Numba's counting.
    # Optimizing it all again would merge the loops into one function, which is slower.
    passes = llvm.create_new_module_pass_manager()
    passes.add_global_dead_code_eliminate_pass()
    passes.add_ipsccp_pass()
    passes.add_simplify_cfg_pass()
    passes.add_global_dead_code_eliminate_pass()
    builder = llvm.create_pass_builder(machine, llvm.create_pipeline_tuning_options(speed_level=3))
    passes.run(module, builder)
    if not _stands_alone(module):  # as for some CPUs, where it takes all the passes
        builder.getModulePassManager().run(module, builder)
    return machine.emit_object(module) if _stands_alone(module) else None


def _stands_alone(module: Any) -> bool:
    needed = {v.name for v in (*module.functions, *module.global_variables) if v.is_declaration}
    return all(name.startswith("llvm.") for name in needed - C_LIBRARY)


def _share_taker(_context: Any, words: Any) -> Any:
    def generate(_context: Any, builder: Any, _signature: Any, arguments: Any) -> Any:
        return builder.atomic_rmw("add", arguments[0], WORD(1), "monotonic")

    return types.int64(words), generate


_take_share: Any = intrinsic(_share_taker)


def _unpacker(kinds: Kinds) -> Any:
    """Makes ``unpacked(words, share)``, which gives the arguments of the loops as a tuple."""
    members = [
        types.Array(TYPES[k[0]], k[1], "C") if isinstance(k, tuple) else TYPES[k] for k in kinds
    ]

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        words = (builder.load(builder.gep(arguments[0], [WORD(i)])) for i in count(2))
        values = [_read(context, builder, member, words) for member in members]
        return context.make_tuple(builder, signature.return_type, [*values, arguments[1]])

    result = types.Tuple([*members, types.int64])
    return intrinsic(lambda _context, words, share: (result(words, share), generate))


def _read(context: Any, builder: Any, kind: Any, words: Iterator[Any]) -> Any:
    if kind == types.boolean:
        return builder.icmp_signed("!=", next(words), WORD(0))
    if kind == types.float32:
        return builder.fptrunc(builder.bitcast(next(words), ir.DoubleType()), ir.FloatType())
    array, size = context.make_array(kind)(context, builder), WORD(kind.dtype.bitwidth // 8)
    data = builder.inttoptr(next(words), array.data.type)
    shape = [next(words) for _ in range(kind.ndim)]
    if kind.ndim == 4:
        shape.append(shape.pop(1))  # the channels are last
    strides = [*accumulate(shape[:0:-1], builder.mul, initial=size)][::-1]
    context.populate_array(
        array, data=data, shape=shape, strides=strides, itemsize=size, meminfo=None
    )
    return array._getvalue()  # the way that Numba's guide to extensions gives
