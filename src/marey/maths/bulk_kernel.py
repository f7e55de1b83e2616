"""The compiled form of `bulk.moved`, for three dimensions."""

from typing import Any

from llvmlite import ir
from numba import types
from numba.extending import intrinsic

from marey.jit.compiler import kernel
from marey.jit.lanes import shuffle
from marey.jit.memory import pointer_to
from marey.maths.arrays import Floats


@kernel
def move_points(points: Floats, terms: Floats, out: Floats) -> None:
    """The rows of `terms` (5, 4) are the matrix's columns, and the shifts after and before it, each with a spare.

    `out` is flat, with a spare at its end.
    """
    x, y, z = terms[4, 0], terms[4, 1], terms[4, 2]
    for index in range(len(points)):
        _write_product(out, 3 * index, terms, points[index, 0] + x, points[index, 1] + y, points[index, 2] + z)


@intrinsic
def _write_product(_: Any, out: Any, at: Any, terms: Any, x: Any, y: Any, z: Any) -> Any:
    """One point in a vector of four, whatever the strides. It rounds in the order of BLAS, for the very same bits."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> None:
        rows = [
            builder.load(pointer_to(context, builder, terms, args[2], args[1].type(4 * i), 4), align=8)
            for i in range(4)
        ]
        for row in rows:
            row.set_metadata("invariant.load", builder.module.add_metadata([]))
        quad, blank = rows[0].type, ir.Constant(rows[0].type, ir.Undefined)
        firsts = (builder.insert_element(blank, value, args[1].type(0)) for value in args[3:])
        xs, ys, zs = (shuffle(builder, first, blank, [0] * 4) for first in firsts)
        fused = builder.module.declare_intrinsic("llvm.fmuladd.v4f64", fnty=ir.FunctionType(quad, [quad] * 3))
        product = builder.call(fused, [rows[2], zs, builder.call(fused, [rows[1], ys, builder.fmul(rows[0], xs)])])
        builder.store(builder.fadd(product, rows[3]), pointer_to(context, builder, out, args[0], args[1], 4), align=8)

    return types.void(out, types.intp, terms, x, y, z), emit
