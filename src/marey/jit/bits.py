"""Integers as sets of lanes, such as `lane_bits` gives."""

from typing import Any

from llvmlite import ir
from numba import types
from numba.extending import intrinsic, lower_builtin, models, register_model

from marey.jit.internals import alloca_once, true_bit
from marey.jit.lanes import INT64


class _SetBits(types.SimpleIteratorType):
    def __init__(self) -> None:
        super().__init__("set_bits", types.int64)


@register_model(_SetBits)
class _SetBitsModel(models.PrimitiveModel):
    def __init__(self, manager: Any, kind: _SetBits) -> None:
        super().__init__(manager, kind, INT64.as_pointer())


@intrinsic
def lowest_bit(_: Any, bits: Any) -> Any:
    """The place of the lowest set bit of an integer that is not 0."""
    return types.int64(types.int64), lambda context, builder, _, args: builder.cttz(args[0], true_bit)


@intrinsic
def count_bits(_: Any, bits: Any) -> Any:
    return types.int64(types.int64), lambda context, builder, _, args: builder.ctpop(args[0])


@intrinsic
def set_bits(_: Any, bits: Any) -> Any:
    """For a `for` loop: the place of each set bit, from the lowest."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        remaining = alloca_once(builder, INT64)
        builder.store(args[0], remaining)
        return remaining

    return _SetBits()(types.int64), emit


@lower_builtin("iternext", _SetBits)
def _next(context: Any, builder: Any, signature: Any, args: Any) -> Any:
    bits = builder.load(args[0])
    # Empty assembly keeps LLVM from using BLSR. On Zen 5 that waits for whatever its target register held before,
    # which can chain each turn of a loop to the end of the last.
    below = builder.asm(ir.FunctionType(INT64, [INT64]), "", "=r,0", [builder.sub(bits, INT64(1))], False)
    builder.store(builder.and_(bits, below), args[0])
    pair = ir.Constant(context.get_value_type(signature.return_type), ir.Undefined)
    pair = builder.insert_value(pair, builder.cttz(bits, true_bit), 0)
    return builder.insert_value(pair, builder.icmp_unsigned("!=", bits, INT64(0)), 1)
