"""Moving lanes to and from arrays.

Arrays must be C-contiguous, and offsets count elements from their start, whatever their shape. Nothing is checked
unless `MAREY_CHECKED=1` is set, which turns every access outside an array into an `IndexError`.
"""

from typing import Any

from llvmlite import ir
from numba import types
from numba.extending import intrinsic

from marey.jit.compiler import CHECKED
from marey.jit.internals import alloca_once, emit_raise, get_or_insert_function, unpack_tuple
from marey.jit.lanes import (
    FLOATS,
    HALF,
    INT32,
    INT64,
    INTS,
    MASK,
    WIDTH,
    Lanes,
    as_integer,
    halves_of,
    opaque,
    shuffle,
    widen,
)

_PAIR = ir.DoubleType()


def pointer_to(context: Any, builder: Any, kind: Any, array: Any, offset: Any, count: int = 0) -> Any:
    """Emit the address of one element, or of a vector of `count` elements."""
    fields = context.data_model_manager[kind]
    if CHECKED:
        last = builder.sub(fields.get(builder, array, "nitems"), INT64(max(count, 1)))
        outside = builder.or_(builder.icmp_signed("<", offset, INT64(0)), builder.icmp_signed(">", offset, last))
        with builder.if_then(outside, likely=False):
            emit_raise(context, builder, IndexError, "a kernel reached outside an array")
    element, pointer = context.get_data_type(kind.dtype), builder.gep(fields.get(builder, array, "data"), [offset])
    return builder.bitcast(pointer, ir.VectorType(element, count).as_pointer()) if count else pointer


def kept_apart(builder: Any, access: Any, region: str) -> Any:
    """Tell the optimiser that a load or a store touches nothing that is reached as another region.

    It can then lift a struct's fields out of a loop that writes to arrays.
    """
    node, zero = builder.module.add_metadata, INT64(0)
    kind = node([region, node(["regions"]), zero])
    access.set_metadata("tbaa", node([kind, kind, zero]))
    return access


def _store(builder: Any, values: Any, pointer: Any, align: int | None = None) -> None:
    kept_apart(builder, builder.store(values, pointer, align), "arrays")


def _load(context: Any, builder: Any, kind: Any, array: Any, offset: Any) -> Any:
    values = builder.load(pointer_to(context, builder, kind, array, offset, WIDTH), align=1)
    return builder.sitofp(values, context.get_value_type(FLOATS)) if kind.dtype == types.int16 else values


def _lanes_of(array: Any) -> Lanes:
    return FLOATS if array.dtype == types.int16 else Lanes(array.dtype)


@intrinsic
def load(_: Any, array: Any, offset: Any) -> Any:
    """Sixteen elements in a row. Those of an int16 array become floats."""
    return _lanes_of(array)(array, types.intp), lambda context, builder, _, args: _load(context, builder, array, *args)


@intrinsic(prefer_literal=True)
def load_many(_: Any, array: Any, offset: Any, count: Any) -> Any:
    """A tuple of `count` lanes that follow one another. `count` is a constant."""
    if not isinstance(count, types.IntegerLiteral):
        return None

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        places = (builder.add(args[1], INT64(WIDTH * index)) for index in range(count.literal_value))
        values = [_load(context, builder, array, args[0], at) for at in places]
        return context.make_tuple(builder, signature.return_type, values)

    return types.UniTuple(_lanes_of(array), count.literal_value)(array, types.intp, count), emit


@intrinsic
def store(_: Any, array: Any, offset: Any, values: Any) -> Any:
    """Write lanes, a scalar sixteen times, or a tuple of those one after another."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> None:
        kind, each = signature.args[2], [(args[2], signature.args[2])]
        if isinstance(kind, types.BaseTuple):
            each = list(zip(unpack_tuple(builder, args[2]), kind, strict=True))
        for index, given in enumerate(each):
            pointer = pointer_to(context, builder, array, args[0], builder.add(args[1], INT64(WIDTH * index)), WIDTH)
            _store(builder, widen(context, builder, *given, Lanes(array.dtype)), pointer, align=1)

    return types.void(array, types.intp, values), emit


@intrinsic
def append(_: Any, array: Any, offset: Any, mask: Any, values: Any) -> Any:
    """Write the lanes where `mask` holds, one after another, and give the offset after the last.

    Up to 16 elements are overwritten. Unlike a loop over the mask's bits, it has no branch to mispredict.
    """

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        end = args[1]
        for chosen, half in zip(halves_of(builder, args[2]), halves_of(builder, args[3]), strict=True):
            bits = as_integer(builder, chosen)
            order = builder.load(builder.gep(_set_bits(builder.module), [INT32(0), bits]), align=1)
            order, packed = builder.zext(order, ir.VectorType(INT32, HALF)), half
            for index in map(INT32, range(HALF)):  # LLVM makes one permutation of this.
                value = builder.extract_element(half, builder.extract_element(order, index))
                packed = builder.insert_element(packed, value, index)
            _store(builder, packed, pointer_to(context, builder, array, args[0], end, HALF), align=1)
            end = builder.add(end, builder.ctpop(bits))
        return end

    return types.intp(array, types.intp, MASK, Lanes(array.dtype)), emit


def _set_bits(module: Any) -> Any:
    """A table of the places of the set bits of each byte."""
    if "set_bits" not in module.globals:
        row = ir.VectorType(ir.IntType(8), HALF)
        places = (sorted(range(HALF), key=lambda place: not byte >> place & 1) for byte in range(2**HALF))
        table = ir.GlobalVariable(module, ir.ArrayType(row, 2**HALF), "set_bits")
        table.initializer = table.value_type([row(each) for each in places])
        table.global_constant, table.linkage = True, "linkonce_odr"
    return module.globals["set_bits"]


@intrinsic
def read(_: Any, array: Any, offset: Any) -> Any:
    """One element. Unlike `array[offset]` it spends nothing on negative offsets."""
    return array.dtype(array, types.intp), lambda context, builder, _, args: builder.load(
        pointer_to(context, builder, array, *args)
    )


@intrinsic(prefer_literal=True)
def read_lane(_: Any, array: Any, offset: Any, count: Any) -> Any:
    """One lane of each of `count` lanes that were stored one after another. `offset` is that of the first value."""
    if not isinstance(count, types.IntegerLiteral):
        return None

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        places = (builder.add(args[1], INT64(WIDTH * index)) for index in range(count.literal_value))
        values = [builder.load(pointer_to(context, builder, array, args[0], at)) for at in places]
        return context.make_tuple(builder, signature.return_type, values)

    return types.UniTuple(array.dtype, count.literal_value)(array, types.intp, count), emit


@intrinsic
def write(_: Any, array: Any, offset: Any, value: Any) -> Any:
    """Set one element; the counterpart of `read`."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> None:
        _store(builder, args[2], pointer_to(context, builder, array, *args[:2]))

    return types.void(array, types.intp, array.dtype), emit


@intrinsic(prefer_literal=True)
def prefetch(_: Any, array: Any, offset: Any, count: Any) -> Any:
    """Start fetching `count` elements into the cache. `count` is a constant."""
    if not isinstance(count, types.IntegerLiteral):
        return None

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> None:
        first = builder.bitcast(pointer_to(context, builder, array, *args[:2]), ir.IntType(8).as_pointer())
        kind = ir.FunctionType(ir.VoidType(), [first.type, INT32, INT32, INT32])
        function = get_or_insert_function(builder.module, kind, "llvm.prefetch.p0")
        for byte in range(0, count.literal_value * array.dtype.bitwidth // 8, 64):
            builder.call(function, [builder.gep(first, [INT64(byte)]), INT32(0), INT32(3), INT32(1)])

    return types.void(array, types.intp, count), emit


def each_offset(builder: Any, offsets: Any) -> list[Any]:
    """The lanes as scalars."""
    first = _spilled(builder, offsets)
    return [offset for index in range(0, WIDTH, 2) for offset in _two_offsets(builder, first, index)]


def _two_offsets(builder: Any, spilled: Any, index: int) -> list[Any]:
    """Gathering is bound by its loads, so one serves two lanes."""
    both = builder.load(builder.bitcast(builder.gep(spilled, [INT32(index)]), INT64.as_pointer()))
    return [builder.sext(builder.trunc(both, INT32), INT64), builder.ashr(both, INT64(32))]


def _spilled(builder: Any, offsets: Any) -> Any:
    """The address of a copy on the stack: loading lanes one by one is cheaper than extracting them from a register."""
    slot = alloca_once(builder, offsets.type)
    builder.store(offsets, slot)
    # Empty assembly hides where the pointer came from, or LLVM would turn the loads back into extractions.
    pointer = INT32.as_pointer()
    return builder.asm(ir.FunctionType(pointer, [pointer]), "", "=r,0", [builder.bitcast(slot, pointer)], False)


@intrinsic
def gather(_: Any, array: Any, offsets: Any) -> Any:
    """One element for each lane."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        result = ir.Constant(context.get_value_type(signature.return_type), ir.Undefined)
        for index, offset in enumerate(each_offset(builder, args[1])):
            value = builder.load(pointer_to(context, builder, array, args[0], offset))
            result = builder.insert_element(result, value, INT32(index))
        return result

    return Lanes(array.dtype)(array, INTS), emit


def _join(builder: Any, quads: list[Any]) -> Any:
    halves = [shuffle(builder, quads[i], quads[i + 1], range(8)) for i in (0, 2)]
    return shuffle(builder, halves[0], halves[1], range(WIDTH))


def quad_of(builder: Any, lanes: Any, index: int) -> Any:
    return shuffle(builder, lanes, lanes, range(4 * index, 4 * index + 4))


def transpose_quads(builder: Any, rows: list[Any]) -> list[Any]:
    """Transpose the four 4x4 matrices that lie side by side in four vectors. It is its own inverse."""

    def mix(a: Any, b: Any, pattern: tuple[int, ...]) -> Any:
        return shuffle(builder, a, b, [quad + i for quad in range(0, WIDTH, 4) for i in pattern])

    low = [mix(rows[i], rows[i + 1], (0, 16, 1, 17)) for i in (0, 2)]
    high = [mix(rows[i], rows[i + 1], (2, 18, 3, 19)) for i in (0, 2)]
    return [mix(a, b, pattern) for a, b in (low, high) for pattern in ((0, 1, 16, 17), (2, 3, 18, 19))]


def quads_to_lanes(builder: Any, quads: list[Any]) -> list[Any]:
    """Turn four elements for each lane into four lanes."""
    return transpose_quads(builder, [_join(builder, quads[i::4]) for i in range(4)])


def _halves_to_lanes(builder: Any, rows: list[Any]) -> list[Any]:
    """The same for eight elements, which takes fewer loads than two fours."""
    pairs = [opaque(builder, shuffle(builder, rows[i], rows[i + 4], range(WIDTH))) for i in (*range(4), *range(8, 12))]
    columns = []
    for first in 0, 4:
        order = [row + first + element for row in range(0, 2 * WIDTH, HALF) for element in range(4)]
        columns += transpose_quads(builder, [shuffle(builder, pairs[i], pairs[i + 4], order) for i in range(4)])
    return columns


def _repeated(context: Any, builder: Any, kind: Any, array: Any, offset: Any, count: int) -> list[Any]:
    places = (builder.add(offset, INT64(column)) for column in range(count))
    values = (builder.load(pointer_to(context, builder, kind, array, at)) for at in places)
    return [widen(context, builder, value, kind.dtype, Lanes(kind.dtype)) for value in values]


@intrinsic(prefer_literal=True)
def gather_rows(_: Any, array: Any, offsets: Any, count: Any) -> Any:
    """`count` consecutive elements for each lane, as a tuple of `count` lanes. `count` is a constant multiple of 4.

    This costs about as much for four elements as `gather` does for one, and next to nothing if all offsets are equal.
    """
    if not isinstance(count, types.IntegerLiteral):
        return None

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        equal = builder.icmp_signed("==", args[1], shuffle(builder, args[1], args[1], [0] * WIDTH))
        bits, results = builder.bitcast(equal, ir.IntType(WIDTH)), []
        with builder.if_else(builder.icmp_signed("==", bits, bits.type(-1))) as (one_row, many_rows):
            with one_row:
                first = builder.sext(builder.extract_element(args[1], INT32(0)), INT64)
                results.append((_repeated(context, builder, array, args[0], first, count.literal_value), builder.block))
            with many_rows:
                starts, columns = each_offset(builder, args[1]), list[Any]()
                while left := count.literal_value - len(columns):
                    places = (builder.add(start, INT64(len(columns))) for start in starts)
                    pointers = (pointer_to(context, builder, array, args[0], at, min(left, HALF)) for at in places)
                    rows = [builder.load(pointer, align=4) for pointer in pointers]
                    columns += _halves_to_lanes(builder, rows) if left >= HALF else quads_to_lanes(builder, rows)
                results.append((columns, builder.block))
        merged = [builder.phi(column.type) for column in columns]
        for values, block in results:
            for column, value in zip(merged, values, strict=True):
                column.add_incoming(value, block)
        return context.make_tuple(builder, signature.return_type, merged)

    return types.UniTuple(Lanes(array.dtype), count.literal_value)(array, INTS, count), emit


def _side_by_side(builder: Any, pairs: list[Any]) -> Any:
    """As a double, a pair of elements loads straight into its place in a register."""
    kind = ir.VectorType(_PAIR, HALF)
    joined = ir.Constant(kind, ir.Undefined)
    for index, pair in enumerate(pairs):
        joined = builder.insert_element(joined, pair, INT32(index))
    return opaque(builder, builder.bitcast(joined, ir.VectorType(INT32, WIDTH)))


@intrinsic
def gather_squares(_: Any, image: Any, offsets: Any, stride: Any) -> Any:
    """The 2x2 elements of an image from each lane's offset on: top left, top right, bottom left, bottom right."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        tops, pairs = _spilled(builder, args[1]), (list[Any](), list[Any]())
        rows = [pointer_to(context, builder, image, args[0], row) for row in (INT64(0), args[2])]
        # Of each four lanes, the pairs of the first two go side by side in one vector, and the others in a second.
        for first in 0, 2:
            loaded: list[list[Any]] = [[], []]
            for top in (top for quad in range(0, WIDTH, 4) for top in _two_offsets(builder, tops, quad + first)):
                if CHECKED:
                    pointer_to(context, builder, image, args[0], top, 2)
                    pointer_to(context, builder, image, args[0], builder.add(top, args[2]), 2)
                for row, each in zip(rows, loaded, strict=True):
                    each.append(builder.load(builder.bitcast(builder.gep(row, [top]), _PAIR.as_pointer()), align=4))
            for row_pairs, each in zip(pairs, loaded, strict=True):
                row_pairs.append(
                    builder.bitcast(_side_by_side(builder, each), context.get_value_type(Lanes(image.dtype)))
                )
        order = [quad + index for quad in range(0, WIDTH, 4) for index in (0, 2, WIDTH, WIDTH + 2)]
        squares = [shuffle(builder, a, b, (index + right for index in order)) for a, b in pairs for right in (0, 1)]
        return context.make_tuple(builder, signature.return_type, squares)

    return types.UniTuple(Lanes(image.dtype), 4)(image, INTS, types.intp), emit


@intrinsic(prefer_literal=True)
def repeat_row(_: Any, array: Any, offset: Any, count: Any) -> Any:
    """`count` consecutive elements, each repeated in all lanes. `count` is a constant."""
    if not isinstance(count, types.IntegerLiteral):
        return None

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        columns = _repeated(context, builder, array, args[0], args[1], count.literal_value)
        return context.make_tuple(builder, signature.return_type, columns)

    return types.UniTuple(Lanes(array.dtype), count.literal_value)(array, types.intp, count), emit


@intrinsic
def store_rows(_: Any, array: Any, offset: Any, stride: Any, columns: Any) -> Any:
    """Write one row for each lane, from `offset` on and `stride` apart; the inverse of `gather_rows`.

    `columns` is a tuple of 4, 8, ... lanes, whose bits are copied whatever their type.
    """

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> None:
        vector = context.get_value_type(Lanes(array.dtype))
        values = [builder.bitcast(column, vector) for column in unpack_tuple(builder, args[3])]
        groups = {i: transpose_quads(builder, values[i : i + 4]) for i in range(0, len(values), 4)}
        for index in range(WIDTH):
            start = builder.add(args[1], builder.mul(args[2], INT64(index)))
            for column, rows in groups.items():
                pointer = pointer_to(context, builder, array, args[0], builder.add(start, INT64(column)), 4)
                _store(builder, quad_of(builder, rows[index % 4], index // 4), pointer, align=4)

    if len(columns) % 4 or not all(column in (FLOATS, INTS) for column in columns):
        return None
    return types.void(array, types.intp, types.intp, columns), emit


@intrinsic
def load_quads(_: Any, array: Any, offset: Any, stride: Any) -> Any:
    """Four runs of four elements, `stride` apart: a 4x4 block of an image, or a row across four blocks."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        places = (builder.add(args[1], builder.mul(args[2], INT64(i))) for i in range(4))
        return _join(
            builder, [builder.load(pointer_to(context, builder, array, args[0], at, 4), align=4) for at in places]
        )

    return Lanes(array.dtype)(array, types.intp, types.intp), emit


@intrinsic(prefer_literal=True)
def store_bytes(_: Any, array: Any, offset: Any, values: Any, first: Any, count: Any) -> Any:
    """Write `count` bytes of each int lane, from byte `first` up, to a uint8 array. Both numbers are constants."""
    if not isinstance(first, types.IntegerLiteral) or not isinstance(count, types.IntegerLiteral):
        return None
    order = [4 * index + first.literal_value + byte for index in range(WIDTH) for byte in range(count.literal_value)]

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> None:
        every = builder.bitcast(args[2], ir.VectorType(ir.IntType(8), 4 * WIDTH))
        pointer = pointer_to(context, builder, array, args[0], args[1], len(order))
        _store(builder, shuffle(builder, every, every, order), pointer, align=1)

    return types.void(array, types.intp, INTS, first, count), emit
