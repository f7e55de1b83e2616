"""A 16-lane vector type for kernels: ordinary operators on it compile to SIMD instructions.

LLVM lowers the vectors to AVX-512, AVX2, SSE or NEON, so no code names an instruction set. Lanes hold float32, float64,
int32 or booleans (masks). A scalar beside lanes is cast to their type and repeated, so it never widens the maths.
The functions here take plain scalars too. `marey.jit.memory` loads and stores lanes.
"""

import operator
from collections.abc import Callable
from typing import Any, TypeAlias

from llvmlite import binding, ir
from numba import config, types
from numba.extending import intrinsic, lower_builtin, models, register_model, type_callable

from marey.jit.internals import get_or_insert_function

WIDTH, HALF = 16, 8

# For annotations: lanes exist only inside compiled code.
Floats: TypeAlias = Any
Doubles: TypeAlias = Any
Ints: TypeAlias = Any
Mask: TypeAlias = Any

_FEATURES = binding.get_host_cpu_features().flatten() if config.CPU_FEATURES is None else config.CPU_FEATURES
_MASKS_ARE_BITS = "+avx512f" in _FEATURES
"""Without registers for masks, LLVM would pack each into bytes and unpack it at every use. So there a mask is kept as
comparisons give it: a word of ones or zeros for each lane."""

INT32, INT64 = ir.IntType(32), ir.IntType(64)
_ELEMENTS = {
    types.float32: ir.FloatType(),
    types.float64: ir.DoubleType(),
    types.int32: INT32,
    types.boolean: ir.IntType(1) if _MASKS_ARE_BITS else INT32,
}


class Lanes(types.Type):
    """Numba's name for `WIDTH` values of one type."""

    def __init__(self, dtype: Any) -> None:
        self.dtype = dtype
        super().__init__(f"Lanes({dtype})")


@register_model(Lanes)
class _LanesModel(models.PrimitiveModel):
    def __init__(self, manager: Any, lanes: Lanes) -> None:
        super().__init__(manager, lanes, ir.VectorType(_ELEMENTS[lanes.dtype], WIDTH))


FLOATS, DOUBLES, INTS, MASK = map(Lanes, _ELEMENTS)


def shuffle(builder: Any, first: Any, second: Any, order: Any) -> Any:
    """Emit the vector that picks the elements `order` from two vectors laid end to end."""
    order = list(order)
    return builder.shuffle_vector(first, second, ir.Constant(ir.VectorType(INT32, len(order)), order))


def widen(context: Any, builder: Any, value: Any, given: Any, wanted: Any) -> Any:
    """Emit `value` as the type `wanted`, repeating a scalar if that is lanes."""
    if given == wanted or not isinstance(wanted, Lanes):
        return context.cast(builder, value, given, wanted)
    empty = ir.Constant(context.get_value_type(wanted), ir.Undefined)
    value = context.cast(builder, value, given, wanted.dtype)
    value = builder.sext(value, empty.type.element) if wanted == MASK else value
    first = builder.insert_element(empty, value, INT32(0))
    return builder.shuffle_vector(first, empty, ir.Constant(ir.VectorType(INT32, WIDTH), None))


def opaque(builder: Any, words: Any) -> Any:
    """Emit a copy of int or float lanes, of which the optimiser knows nothing. It costs no instruction."""
    floats = builder.bitcast(words, ir.VectorType(ir.FloatType(), WIDTH))
    return builder.bitcast(_call(builder, "arithmetic.fence", floats.type, floats), words.type)


def _as_mask(builder: Any, bits: Any) -> Any:
    return bits if _MASKS_ARE_BITS else opaque(builder, builder.sext(bits, ir.VectorType(INT32, WIDTH)))


def _as_bits(builder: Any, mask: Any) -> Any:
    return mask if _MASKS_ARE_BITS else builder.icmp_signed("<", mask, mask.type(None))


def _common(*operands: Any) -> Any:
    """The lanes type that these operands share. None if all are scalars, or if they do not go together."""
    kinds = {operand for operand in operands if isinstance(operand, Lanes)}
    if len(kinds) != 1 or not all(isinstance(each, Lanes | types.Number | types.Boolean) for each in operands):
        return None
    kind = kinds.pop()
    return kind if _is_float(kind) or not any(isinstance(each, types.Float) for each in operands) else None


def _is_float(kind: Any) -> bool:
    return kind in (FLOATS, DOUBLES) or isinstance(kind, types.Float)


def _operator(name: str, on_floats: Callable[..., Any] | None, on_ints: Callable[..., Any] | None) -> None:
    """Teach Numba one binary operator and its in-place form. These emit directly, which compiles fastest."""
    compares = not hasattr(operator, f"__i{name}__")

    def result(a: Any, b: Any) -> Any:
        kind = _common(a, b)
        if kind is not None and (on_floats if _is_float(kind) else on_ints):
            return MASK if compares else kind
        return None

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        kind = _common(*signature.args)
        x, y = (widen(context, builder, *given, kind) for given in zip(args, signature.args, strict=True))
        return (on_floats if _is_float(kind) else on_ints)(builder, x, y)  # type: ignore[misc]

    for form in [f"__{name}__"] if compares else [f"__{name}__", f"__i{name}__"]:
        function = getattr(operator, form)
        type_callable(function)(lambda _: result)
        for pair in (Lanes, Lanes), *((Lanes, s) for s in _SCALARS), *((s, Lanes) for s in _SCALARS):
            lower_builtin(function, *pair)(emit)


def _fusable(instruction: Callable[..., Any]) -> Callable[..., Any]:
    """Float32 products may fuse with sums. Float64 is kept for exact work, and rounds as it is written."""
    single = _ELEMENTS[types.float32]
    return lambda builder, x, y: instruction(builder, x, y, flags=("contract",) if x.type.element == single else ())


_SCALARS = types.Number, types.Boolean
_Builder = ir.IRBuilder
_operator("add", _fusable(_Builder.fadd), _Builder.add)
_operator("sub", _fusable(_Builder.fsub), _Builder.sub)
_operator("mul", _fusable(_Builder.fmul), _Builder.mul)
_operator("truediv", _Builder.fdiv, None)
_operator("and", None, _Builder.and_)
_operator("or", None, _Builder.or_)
_operator("xor", None, _Builder.xor)
_operator("lshift", None, _Builder.shl)
_operator("rshift", None, _Builder.ashr)
for _name, _sign in {"lt": "<", "le": "<=", "gt": ">", "ge": ">=", "eq": "==", "ne": "!="}.items():
    _operator(
        _name,
        lambda builder, x, y, sign=_sign: _as_mask(builder, builder.fcmp_ordered(sign, x, y)),  # false beside NaN
        lambda builder, x, y, sign=_sign: _as_mask(builder, builder.icmp_signed(sign, x, y)),
    )
for _function in operator.neg, operator.invert:
    type_callable(_function)(lambda _: lambda x: x if isinstance(x, Lanes) else None)
lower_builtin(operator.invert, Lanes)(lambda context, builder, signature, args: builder.not_(args[0]))
lower_builtin(operator.neg, Lanes)(
    lambda context, builder, signature, args: (builder.neg if signature.args[0] == INTS else builder.fneg)(args[0])
)


@intrinsic
def where(typing: Any, mask: Any, a: Any, b: Any) -> Any:
    """`a` in the lanes where `mask` holds and `b` in the others, without a branch."""
    kind = _common(a, b) or types.unliteral(typing.unify_types(a, b))
    if mask == MASK and not isinstance(kind, Lanes):
        kind = FLOATS if _is_float(kind) else INTS

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        x, y = (widen(context, builder, args[i], signature.args[i], kind) for i in (1, 2))
        chosen = builder.select(_as_bits(builder, args[0]) if mask == MASK else args[0], x, y)
        chosen.set_metadata("unpredictable", builder.module.add_metadata([]))  # or LLVM may bring the branch back
        # Stored over one of its own operands, it would otherwise become a masked store, which is slow in AVX2.
        return opaque(builder, chosen) if mask == MASK and kind != DOUBLES and not _MASKS_ARE_BITS else chosen

    return kind(types.unliteral(mask), a, b), emit


def _extreme(sign: str) -> Any:
    @intrinsic
    def choose(typing: Any, a: Any, b: Any) -> Any:
        kind = _common(a, b) or types.unliteral(typing.unify_types(a, b))

        def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
            x, y = (widen(context, builder, *given, kind) for given in zip(args, signature.args, strict=True))
            return builder.select((builder.fcmp_ordered if _is_float(kind) else builder.icmp_signed)(sign, x, y), x, y)

        return kind(a, b), emit

    return choose


minimum, maximum = _extreme("<"), _extreme(">")
"""`minimum(a, b)` and `maximum(a, b)` give `b` where `a` is NaN, so clamping also removes NaN."""


def _call(builder: Any, name: str, result: Any, *values: Any, flags: tuple[str, ...] = ()) -> Any:
    """Emit a call to one of LLVM's own functions, whose name ends in the type of its arguments."""
    kind = values[0].type
    suffix = f"v{WIDTH}{kind.element.intrinsic_name}" if isinstance(kind, ir.VectorType) else kind.intrinsic_name
    signature = ir.FunctionType(result, [kind] * len(values))
    function = get_or_insert_function(builder.module, signature, f"llvm.{name}.{suffix}")
    return builder.call(function, values, fastmath=flags)


def _elementwise(name: str) -> Any:
    @intrinsic
    def apply(_: Any, x: Any) -> Any:
        return x(x), lambda context, builder, _, args: _call(builder, name, args[0].type, args[0])

    return apply


sqrt, floor, ceil, rint, absolute = map(_elementwise, ("sqrt", "floor", "ceil", "rint", "fabs"))


@intrinsic
def rsqrt(_: Any, x: Any) -> Any:
    """1 / sqrt(x) to about 22 bits, from the processor's estimate where it has one. `x` must be above 0."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        flags = "afn", "arcp", "contract", "reassoc", "ninf", "nsz"
        root = _call(builder, "sqrt", args[0].type, args[0], flags=flags)
        return builder.fdiv(ir.Constant(root.type, [1.0] * WIDTH), root, flags=flags)

    return FLOATS(FLOATS), emit


@intrinsic
def fma(_: Any, a: Any, b: Any, c: Any) -> Any:
    """a * b + c, rounded in the same way wherever it is written. Operators leave that choice to the compiler."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        values = [widen(context, builder, *given, FLOATS) for given in zip(args, signature.args, strict=True)]
        return _call(builder, "fmuladd", values[0].type, *values)

    return FLOATS(a, b, c), emit


def _conversion(target: Lanes, instruction: Callable[..., Any]) -> Any:
    @intrinsic
    def convert(_: Any, x: Any) -> Any:
        def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
            if isinstance(signature.args[0], Lanes):
                # A float that no int32 can hold converts to LLVM's "poison". Lanes in that state are masked out later.
                return instruction(builder, args[0], context.get_value_type(target))
            return widen(context, builder, args[0], signature.args[0], target)

        return target(x), emit

    return convert


to_int = _conversion(INTS, _Builder.fptosi)
"""Int lanes from float lanes, which must be in range and are rounded toward zero, or from a scalar."""
to_float = _conversion(FLOATS, _Builder.sitofp)
"""Float lanes from int lanes, or from a scalar."""
to_double = _conversion(DOUBLES, _Builder.fpext)
to_single = _conversion(FLOATS, _Builder.fptrunc)
"""Float lanes from double lanes."""
float_bits = _conversion(INTS, _Builder.bitcast)
from_bits = _conversion(FLOATS, _Builder.bitcast)


@intrinsic
def iota(_: Any) -> Any:
    """Each lane's number: 0, 1, ... 15."""
    return INTS(), lambda context, *_: ir.Constant(context.get_value_type(INTS), list(range(WIDTH)))


@intrinsic
def lane(_: Any, values: Any, index: Any) -> Any:
    """The value in one lane."""
    return values.dtype(values, types.intp), lambda context, builder, _, args: builder.extract_element(*args)


def halves_of(builder: Any, lanes: Any) -> list[Any]:
    return [shuffle(builder, lanes, lanes, range(first, first + HALF)) for first in (0, HALF)]


def as_integer(builder: Any, mask: Any) -> Any:
    """Emit a mask, or half of one, as the bits of an integer."""
    return builder.zext(builder.bitcast(_as_bits(builder, mask), ir.IntType(mask.type.count)), INT64)


@intrinsic
def lane_bits(_: Any, mask: Any) -> Any:
    """A mask as an integer, lane 0 lowest."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        if _MASKS_ARE_BITS:
            return as_integer(builder, args[0])
        low, high = (as_integer(builder, half) for half in halves_of(builder, args[0]))
        return builder.or_(low, builder.shl(high, high.type(HALF)))

    return types.int64(MASK), emit


def _bits_test(join: Callable[..., Any], sign: str, bit: int) -> Any:
    @intrinsic
    def test(_: Any, mask: Any) -> Any:
        def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
            lanes = args[0] if _MASKS_ARE_BITS else join(builder, *halves_of(builder, args[0]))
            bits = as_integer(builder, lanes)
            return builder.icmp_unsigned(sign, bits, bits.type(bit * (2**lanes.type.count - 1)))

        return types.boolean(MASK), emit

    return test


any_lane, all_lanes = _bits_test(_Builder.or_, "!=", 0), _bits_test(_Builder.and_, "==", 1)


@intrinsic
def rarely(_: Any, condition: Any) -> Any:
    """The condition, and a hint that it seldom holds. The compiler then saves registers for a call only if it does."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        bit = args[0].type
        expect = builder.module.declare_intrinsic("llvm.expect", [bit], ir.FunctionType(bit, [bit, bit]))
        return builder.call(expect, [args[0], bit(0)])

    return types.boolean(types.boolean), emit


def _reduction(on_floats: str, on_ints: str) -> Any:
    @intrinsic
    def reduce(_: Any, x: Any) -> Any:
        name = f"vector.reduce.{on_floats if x == FLOATS else on_ints}"
        flags = ("nnan", "nsz") if x == FLOATS else ()  # Four times as fast.
        return x.dtype(x), lambda _, builder, __, args: _call(builder, name, args[0].type.element, args[0], flags=flags)

    return reduce


lowest_lane, highest_lane = _reduction("fmin", "smin"), _reduction("fmax", "smax")
"""The least and the greatest value among the lanes, none of which may be NaN."""
bits_in_any_lane = _reduction("", "or")
"""The bitwise or of int lanes."""
