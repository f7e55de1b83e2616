"""Moving lanes to and from arrays.

Arrays must be C-contiguous, and offsets count elements from their start, whatever their shape. Nothing is checked
unless `MAREY_CHECKED=1` is set, which turns every access outside an array into an `IndexError`.
"""

from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic

from marey.kernels.compiler import CHECKED
from marey.kernels.lanes import FLOATS, INT32, INTS, MASK, WIDTH, Lanes, shuffle, widen

_INT64 = ir.IntType(64)


def pointer_to(context: Any, builder: Any, kind: Any, array: Any, offset: Any, count: int = 0) -> Any:
    """Emit the address of one element, or of a vector of `count` elements."""
    fields = context.make_array(kind)(context, builder, array)
    if CHECKED:
        last = builder.sub(fields.nitems, _INT64(max(count, 1)))
        outside = builder.or_(builder.icmp_signed("<", offset, _INT64(0)), builder.icmp_signed(">", offset, last))
        with builder.if_then(outside, likely=False):
            context.call_conv.return_user_exc(builder, IndexError, ("a kernel reached outside an array",))
    element, pointer = context.get_data_type(kind.dtype), builder.gep(fields.data, [offset])
    return builder.bitcast(pointer, ir.VectorType(element, count).as_pointer()) if count else pointer


@intrinsic
def load(_: Any, array: Any, offset: Any) -> Any:
    """Sixteen elements in a row. Those of an int16 array widen to int32."""
    kind = INTS if array.dtype == types.int16 else Lanes(array.dtype)

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        values = builder.load(pointer_to(context, builder, array, *args, WIDTH), align=1)
        return builder.sext(values, context.get_value_type(kind)) if array.dtype == types.int16 else values

    return kind(array, types.intp), emit


@intrinsic
def store(_: Any, array: Any, offset: Any, values: Any) -> Any:
    """Write lanes, or a scalar sixteen times. Int lanes narrow to fit an int16 array."""
    kind = INTS if array.dtype == types.int16 else Lanes(array.dtype)

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> None:
        lanes = widen(context, builder, args[2], signature.args[2], kind)
        if array.dtype == types.int16:
            lanes = builder.trunc(lanes, ir.VectorType(ir.IntType(16), WIDTH))
        builder.store(lanes, pointer_to(context, builder, array, *args[:2], WIDTH), align=1)

    return types.void(array, types.intp, values), emit


@intrinsic
def read(_: Any, array: Any, offset: Any) -> Any:
    """One element. Unlike `array[offset]` it spends nothing on negative offsets."""
    return array.dtype(array, types.intp), lambda context, builder, _, args: builder.load(
        pointer_to(context, builder, array, *args)
    )


@intrinsic
def write(_: Any, array: Any, offset: Any, value: Any) -> Any:
    """Set one element; the counterpart of `read`."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> None:
        builder.store(args[2], pointer_to(context, builder, array, *args[:2]))

    return types.void(array, types.intp, array.dtype), emit


def _each_offset(builder: Any, offsets: Any) -> list[Any]:
    """The lanes as scalars, by way of the stack: loads are cheaper than extracting them from a register."""
    slot = cgutils.alloca_once(builder, offsets.type)
    builder.store(offsets, slot)
    first = builder.bitcast(slot, INT32.as_pointer())
    # An atomic load is the only kind that llvmlite can emit and LLVM will not turn back into an extraction.
    loads = (builder.load_atomic(builder.gep(first, [INT32(i)]), "monotonic", 4, typ=INT32) for i in range(WIDTH))
    return [builder.sext(offset, _INT64) for offset in loads]


@intrinsic
def gather(_: Any, array: Any, offsets: Any) -> Any:
    """One element for each lane."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        result = ir.Constant(context.get_value_type(signature.return_type), ir.Undefined)
        for index, offset in enumerate(_each_offset(builder, args[1])):
            value = builder.load(pointer_to(context, builder, array, args[0], offset))
            result = builder.insert_element(result, value, INT32(index))
        return result

    return Lanes(array.dtype)(array, INTS), emit


def _join(builder: Any, quads: list[Any]) -> Any:
    halves = [shuffle(builder, *quads[i : i + 2], range(8)) for i in (0, 2)]
    return shuffle(builder, halves[0], halves[1], range(WIDTH))


def _quad(builder: Any, lanes: Any, index: int) -> Any:
    return shuffle(builder, lanes, lanes, range(4 * index, 4 * index + 4))


def _transpose(builder: Any, rows: list[Any]) -> list[Any]:
    """Transpose the four 4x4 matrices that lie side by side in four vectors. It is its own inverse."""

    def mix(a: Any, b: Any, pattern: tuple[int, ...]) -> Any:
        return shuffle(builder, a, b, [quad + i for quad in range(0, WIDTH, 4) for i in pattern])

    low = [mix(*rows[i : i + 2], (0, 16, 1, 17)) for i in (0, 2)]  # type: ignore[call-arg]
    high = [mix(*rows[i : i + 2], (2, 18, 3, 19)) for i in (0, 2)]  # type: ignore[call-arg]
    return [mix(a, b, pattern) for a, b in (low, high) for pattern in ((0, 1, 16, 17), (2, 3, 18, 19))]


@intrinsic(prefer_literal=True)
def gather_rows(_: Any, array: Any, offsets: Any, count: Any) -> Any:
    """`count` consecutive elements for each lane, as a tuple of `count` lanes. `count` is a constant multiple of 4.

    This costs about as much for four elements as `gather` does for one.
    """
    if not isinstance(count, types.IntegerLiteral):
        return None

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        starts, columns = _each_offset(builder, args[1]), []
        for column in range(0, count.literal_value, 4):
            places = (builder.add(start, _INT64(column)) for start in starts)
            quads = [builder.load(pointer_to(context, builder, array, args[0], at, 4), align=4) for at in places]
            columns += _transpose(builder, [_join(builder, quads[i::4]) for i in range(4)])
        return context.make_tuple(builder, signature.return_type, columns)

    return types.UniTuple(Lanes(array.dtype), count.literal_value)(array, INTS, count), emit


@intrinsic(prefer_literal=True)
def repeat_row(_: Any, array: Any, offset: Any, count: Any) -> Any:
    """What `gather_rows` gives when all lanes have the one `offset`, for next to nothing."""
    if not isinstance(count, types.IntegerLiteral):
        return None
    kind = Lanes(array.dtype)

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        places = (builder.add(args[1], _INT64(column)) for column in range(count.literal_value))
        values = (builder.load(pointer_to(context, builder, array, args[0], at)) for at in places)
        columns = [widen(context, builder, value, array.dtype, kind) for value in values]
        return context.make_tuple(builder, signature.return_type, columns)

    return types.UniTuple(kind, count.literal_value)(array, types.intp, count), emit


@intrinsic
def append_rows(_: Any, array: Any, offset: Any, stride: Any, mask: Any, columns: Any) -> Any:
    """Write one row for each lane of `mask`, from `offset` on and `stride` apart; the inverse of `gather_rows`.

    `columns` is a tuple of 4, 8, ... lanes, whose bits are copied whatever their type. To avoid branches the other
    lanes are written too, each where the next row will go, so the row after the last one is overwritten.
    """

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> None:
        vector = context.get_value_type(Lanes(array.dtype))
        values = [builder.bitcast(column, vector) for column in cgutils.unpack_tuple(builder, args[4])]
        groups = {i: _transpose(builder, values[i : i + 4]) for i in range(0, len(values), 4)}
        bits, start = builder.zext(builder.bitcast(args[3], ir.IntType(WIDTH)), _INT64), args[1]
        for index in range(WIDTH):
            for column, rows in groups.items():
                pointer = pointer_to(context, builder, array, args[0], builder.add(start, _INT64(column)), 4)
                builder.store(_quad(builder, rows[index % 4], index // 4), pointer, align=4)
            kept = builder.and_(builder.lshr(bits, _INT64(index)), _INT64(1))
            start = builder.add(start, builder.mul(kept, args[2]))

    if len(columns) % 4 or not all(column in (FLOATS, INTS) for column in columns):
        return None
    return types.void(array, types.intp, types.intp, MASK, columns), emit


@intrinsic
def load_quads(_: Any, array: Any, offset: Any, stride: Any) -> Any:
    """Four runs of four elements, `stride` apart: a 4x4 block of an image, or a row across four blocks."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        places = (builder.add(args[1], builder.mul(args[2], _INT64(i))) for i in range(4))
        return _join(builder, [builder.load(pointer_to(context, builder, array, args[0], at, 4), align=4) for at in places])

    return Lanes(array.dtype)(array, types.intp, types.intp), emit


@intrinsic(prefer_literal=True)
def store_bytes(_: Any, array: Any, offset: Any, values: Any, first: Any, count: Any) -> Any:
    """Write `count` bytes of each int lane, from byte `first` up, to a uint8 array. Both numbers are constants."""
    if not isinstance(first, types.IntegerLiteral) or not isinstance(count, types.IntegerLiteral):
        return None
    order = [4 * index + first.literal_value + byte for index in range(WIDTH) for byte in range(count.literal_value)]

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> None:
        every = builder.bitcast(args[2], ir.VectorType(ir.IntType(8), 4 * WIDTH))
        pointer = pointer_to(context, builder, array, *args[:2], len(order))
        builder.store(shuffle(builder, every, every, order), pointer, align=1)

    return types.void(array, types.intp, INTS, first, count), emit


@intrinsic
def array_at(_: Any, address: Any, size: Any, dtype: Any) -> Any:
    """The flat array of `size` elements at `address`. Python must keep its owner alive."""
    kind = types.Array(dtype.instance_type, 1, "C")

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        array = context.make_array(kind)(context, builder)
        item = _INT64(context.get_abi_sizeof(context.get_data_type(kind.dtype)))
        data = builder.inttoptr(args[0], array.data.type)
        context.populate_array(array, data=data, shape=[args[1]], strides=[item], itemsize=item, meminfo=None)
        return array._getvalue()

    return kind(types.intp, types.intp, dtype), emit
