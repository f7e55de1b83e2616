"""Lanes to and from C-contiguous (N, 3) arrays, such as positions and faces, with no need to pad them."""

from typing import Any

from llvmlite import ir
from numba import types
from numba.extending import intrinsic

from marey.jit.internals import get_or_insert_function
from marey.jit.lanes import FLOATS, INT32, INT64, INTS, WIDTH, Lanes, shuffle
from marey.jit.memory import each_offset, pointer_to, quad_of, quads_to_lanes, transpose_quads

_RUN = 3 * WIDTH


def _run_at(context: Any, builder: Any, kind: Any, array: Any, row: Any) -> tuple[Any, Any, str]:
    """Emit the address of sixteen rows and the mask of their elements that exist. Also name their type for LLVM."""
    start = builder.mul(row, INT64(3))
    left = builder.sub(context.make_array(kind)(context, builder, array).nitems, start)
    left = builder.trunc(builder.select(builder.icmp_signed("<", left, INT64(_RUN)), left, INT64(_RUN)), INT32)
    places = ir.Constant(ir.VectorType(INT32, _RUN), list(range(_RUN)))
    ends = shuffle(builder, builder.insert_element(places, left, INT32(0)), places, [0] * _RUN)
    run = ir.VectorType(context.get_data_type(kind.dtype), _RUN)
    pointer = builder.bitcast(pointer_to(context, builder, kind, array, start), run.as_pointer())
    return pointer, builder.icmp_signed("<", places, ends), f"v{_RUN}{run.element.intrinsic_name}.p0"


def _call(builder: Any, name: str, result: Any, *arguments: Any) -> Any:
    kind = ir.FunctionType(result, [argument.type for argument in arguments])
    return builder.call(get_or_insert_function(builder.module, kind, name), arguments)


@intrinsic
def load_triples(_: Any, array: Any, row: Any) -> Any:
    """The three columns of sixteen rows from `row` on. Rows past the array's end read as 0."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        pointer, mask, name = _run_at(context, builder, array, *args)
        zeros = ir.Constant(ir.VectorType(context.get_data_type(array.dtype), _RUN), None)
        run = _call(builder, f"llvm.masked.load.{name}", zeros.type, pointer, INT32(4), mask, zeros)
        columns = [shuffle(builder, run, run, range(column, _RUN, 3)) for column in range(3)]
        return context.make_tuple(builder, signature.return_type, columns)

    return types.UniTuple(Lanes(array.dtype), 3)(array, types.intp), emit


@intrinsic
def store_triples(_: Any, array: Any, row: Any, x: Any, y: Any, z: Any) -> Any:
    """The inverse of `load_triples`. Rows past the array's end are dropped."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> None:
        pointer, mask, name = _run_at(context, builder, array, *args[:2])
        pairs = [shuffle(builder, a, b, range(2 * WIDTH)) for a, b in (args[2:4], args[3:5])]
        order = [start + index for index in range(WIDTH) for start in (0, WIDTH, 3 * WIDTH)]
        run = shuffle(builder, pairs[0], pairs[1], order)
        _call(builder, f"llvm.masked.store.{name}", ir.VoidType(), run, pointer, INT32(4), mask)

    return types.void(array, types.intp, *[Lanes(array.dtype)] * 3), emit


@intrinsic
def gather_triples(_: Any, array: Any, offsets: Any) -> Any:
    """Three consecutive elements for each lane. Unlike `gather_rows`, it never touches a fourth."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        starts = each_offset(builder, args[1])
        rows = [builder.load(pointer_to(context, builder, array, args[0], at, 3), align=4) for at in starts]
        quads = [shuffle(builder, row, row, range(4)) for row in rows]
        columns = quads_to_lanes(builder, quads)
        return context.make_tuple(builder, signature.return_type, columns[:3])

    return types.UniTuple(Lanes(array.dtype), 3)(array, INTS), emit


@intrinsic
def add_triples(_: Any, array: Any, offsets: Any, x: Any, y: Any, z: Any) -> Any:
    """Add each lane's x, y and z to a row of four floats, whose last is spare. Lanes may share a row."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> None:
        rows = transpose_quads(builder, [*args[2:], args[4]])
        for index, start in enumerate(each_offset(builder, args[1])):
            pointer = pointer_to(context, builder, array, args[0], start, 4)
            total = builder.fadd(builder.load(pointer, align=4), quad_of(builder, rows[index % 4], index // 4))
            builder.store(total, pointer, align=4)

    return types.void(array, INTS, FLOATS, FLOATS, FLOATS), emit
