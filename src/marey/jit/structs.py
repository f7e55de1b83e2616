"""Named fields that Python fills in and kernels read, passed as one pointer.

A kernel that took its thirty arrays as arguments would spend microseconds on each call, and seconds compiling the
code that unpacks them.

    class Histogram(Struct):
        scale = single()
        counts = array(np.int64)

`Histogram((n,))` is n of them, filled in together: a field takes one value for all, or an array of one for each.
"""

import copy
import math
from typing import Any, ClassVar, NamedTuple, TypeVar

import numba
import numpy as np
from llvmlite import ir
from numba import types
from numba.extending import NativeValue, intrinsic, lower_getattr_generic, models, register_model, unbox

from marey.jit.internals import define_attributes, pack_array
from marey.jit.lanes import FLOATS, INT64, widen
from marey.jit.memory import kept_apart

_CACHE_LINE = 64
_Kind = TypeVar("_Kind", bound="Struct")


class StructType(types.Type):
    """Numba's name for a pointer to one kind of `Struct`. `fields` maps names to their first word and their type."""

    def __init__(self, name: str, fields: dict[str, tuple[int, Any]]) -> None:
        self.fields = fields
        super().__init__(name)


class Struct:
    """A struct keeps alive all that its fields point to. Fields start as zero, or empty."""

    numba_type: ClassVar[StructType]
    _size: ClassVar[int]

    def __init_subclass__(cls) -> None:
        fields, cls._size = {}, 0
        for name, field in vars(cls).items():
            if isinstance(field, _Field):
                field.name, field.word = name, cls._size
                fields[name] = field.word, field.kind
                cls._size += field.words
        cls.numba_type = StructType(f"{cls.__module__}.{cls.__name__}", fields)

    def __init__(self, shape: tuple[int, ...] = (), /, **values: Any) -> None:
        self._allocate(shape)
        self.words.fill(0)
        for name, value in values.items():
            setattr(self, name, value)

    def copy(self: _Kind, shape: tuple[int, ...]) -> _Kind:
        """As many as `shape` says, with the values that this has now."""
        twin = copy.copy(self)
        twin._allocate(shape)
        twin.words[...] = self.words
        return twin

    def reserve(self, **sizes: int) -> None:
        """See that some arrays are at least so long. What they held is lost."""
        for name, size in sizes.items():
            if name not in vars(self) or getattr(self, name).size < size:
                setattr(self, name, aligned(size, vars(type(self))[name].dtype))

    def _allocate(self, shape: tuple[int, ...]) -> None:
        self.shape, self.words = shape, aligned(math.prod(shape) * self._size, np.int64).reshape(*shape, self._size)
        self.singles, self.by_word = self.words.view(np.float32), self.words.T
        self.address: Any = _row_addresses(self.words)


class Slices(NamedTuple):
    """A value for an array field, which gives each of several structs its own part of `array`."""

    array: np.ndarray
    starts: Any
    lengths: Any

    @staticmethod
    def of(array: np.ndarray, ndim: int) -> "np.ndarray | Slices":
        """An item for each struct if `array` has more than `ndim` axes, and otherwise the whole for all."""
        if array.ndim == ndim:
            return array
        return Slices(array, array[0].size * np.arange(len(array)), array[0].size)


def _row_addresses(table: np.ndarray) -> Any:
    first = table.ctypes.data
    return first if table.ndim == 1 else first + table.strides[0] * np.arange(len(table))


def aligned(size: int, dtype: Any = np.float32) -> np.ndarray:
    """An empty array on cache lines of its own, so that no lanes straddle two and no thread shares one."""
    length = size * np.dtype(dtype).itemsize
    memory = np.empty(length + 2 * _CACHE_LINE, np.uint8)
    start = -memory.ctypes.data % _CACHE_LINE
    return memory[start : start + length].view(dtype)


class _Field:
    """Having no `__get__`, it lets Python read the last value assigned straight from the struct's `__dict__`."""

    name: str
    word: int
    words = 1

    def __init__(self, kind: Any) -> None:
        self.kind = kind

    def __set__(self, struct: Struct, value: Any) -> None:
        struct.by_word[self.word] = getattr(value, "address", value)
        struct.__dict__[self.name] = value


class _Single(_Field):
    def __set__(self, struct: Struct, value: float) -> None:
        struct.singles[..., 2 * self.word] = struct.__dict__[self.name] = value


class _Repeated(_Field):
    def __init__(self, count: int) -> None:
        self.count, self.words = count, (count + 1) // 2
        super().__init__(types.UniTuple(FLOATS, count))

    def __set__(self, struct: Struct, value: Any) -> None:
        struct.singles[..., 2 * self.word : 2 * self.word + self.count] = struct.__dict__[self.name] = value


class _Array(_Field):
    words = 2

    def __init__(self, dtype: Any) -> None:
        self.dtype = np.dtype(dtype)
        super().__init__(types.Array(numba.from_dtype(self.dtype), 1, "C"))

    def __set__(self, struct: Struct, value: np.ndarray | Slices) -> None:
        array, starts, lengths = value if isinstance(value, Slices) else (value, 0, value.size)
        if array.dtype != self.dtype or not array.flags.c_contiguous:
            raise TypeError(f"{self.name} must be a contiguous array of {self.dtype}")
        struct.by_word[self.word] = array.ctypes.data + starts * array.itemsize
        struct.by_word[self.word + 1] = lengths
        struct.__dict__[self.name] = value

    def __delete__(self, struct: Struct) -> None:
        """Let go of the array, and leave the field empty."""
        struct.by_word[self.word + 1] = 0
        del struct.__dict__[self.name]


class StructList(NamedTuple):
    """A value for a `structs` field, from a caller that keeps track of the addresses."""

    structs: list[Any]
    addresses: np.ndarray


class _Structs(_Field):
    def __set__(self, struct: Struct, values: list[Struct] | StructList) -> None:
        if isinstance(values, StructList):
            table = values.addresses
        else:
            table = np.ascontiguousarray(np.array([value.address for value in values], np.int64).T)
        struct.by_word[self.word] = _row_addresses(table)
        struct.__dict__.update({self.name: values, f"_{self.name}": table})


def integer() -> Any:
    """An int64. It also takes anything that has an `address`, such as a `Stage` for `call`."""
    return _Field(types.int64)


def single() -> Any:
    return _Single(types.float32)


def repeated(count: int) -> Any:
    """So many float32 numbers. Kernels see a tuple, with each number in all lanes."""
    return _Repeated(count)


def array(dtype: Any) -> Any:
    """A contiguous array of any shape. Kernels see it flat."""
    return _Array(dtype)


def struct(kind: type[Struct]) -> Any:
    return _Field(kind.numba_type)


def structs(kind: type[Struct]) -> Any:
    """A list of structs. Kernels can index it, but do not know its length."""
    return _Structs(types.CPointer(kind.numba_type))


def dereference(kind: type[Struct]) -> Any:
    """A function for kernels, which gives the struct of this kind whose address an `integer` holds."""

    @intrinsic
    def struct_at(_: Any, address: Any) -> Any:
        return kind.numba_type(types.int64), lambda _, builder, __, args: builder.inttoptr(args[0], INT64.as_pointer())

    return struct_at


@register_model(StructType)
class _StructModel(models.PrimitiveModel):
    def __init__(self, manager: Any, kind: StructType) -> None:
        super().__init__(manager, kind, INT64.as_pointer())


@unbox(StructType)
def _unbox(kind: StructType, address: Any, c: Any) -> Any:
    return NativeValue(c.builder.inttoptr(c.pyapi.long_as_longlong(address), INT64.as_pointer()))


def _type_of(kind: StructType, name: str) -> Any:
    return kind.fields[name][1] if name in kind.fields else None


def _pointer(builder: Any, base: Any, word: int, held: Any) -> Any:
    return builder.bitcast(builder.gep(base, [INT64(word)]), held.as_pointer())


@lower_getattr_generic(StructType)
def _get(context: Any, builder: Any, kind: StructType, base: Any, name: str) -> Any:
    # Any kernel that reads a struct is apt to run out of registers. What it spills should not straddle cache lines.
    builder.function.attributes.alignstack = _CACHE_LINE
    (word, field), region = kind.fields[name], f"{kind}.{name}"
    if isinstance(field, types.UniTuple):
        first = _pointer(builder, base, word, ir.FloatType())
        places = (builder.gep(first, [INT64(index)]) for index in range(field.count))
        numbers = (kept_apart(builder, builder.load(place), region) for place in places)
        return context.make_tuple(builder, field, [widen(context, builder, x, types.float32, FLOATS) for x in numbers])
    if not isinstance(field, types.Array):
        return kept_apart(builder, builder.load(_pointer(builder, base, word, context.get_value_type(field))), region)
    element = context.get_data_type(field.dtype)
    data = builder.load(_pointer(builder, base, word, element.as_pointer()))
    size = builder.load(_pointer(builder, base, word + 1, INT64))
    for value in data, size:  # Only Python assigns arrays, so these loads can be lifted out of loops.
        value.set_metadata("invariant.load", builder.module.add_metadata([]))
    item = INT64(context.get_abi_sizeof(element))
    shape, strides = (pack_array(builder, [length]) for length in (size, item))
    model = context.data_model_manager[field]
    result = ir.Constant(model.get_value_type(), None)
    for part, value in {"data": data, "nitems": size, "itemsize": item, "shape": shape, "strides": strides}.items():
        result = model.set(builder, result, value, part)
    return result


def _set(context: Any, builder: Any, signature: Any, args: Any, name: str) -> None:
    word, field = signature.args[0].fields[name]
    value = context.cast(builder, args[1], signature.args[1], field)
    kept_apart(
        builder, builder.store(value, _pointer(builder, args[0], word, value.type)), f"{signature.args[0]}.{name}"
    )


define_attributes(StructType, _type_of, _set)
