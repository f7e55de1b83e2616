"""Pickles and joblib files of arrays and plain containers, read so that no file can run code.

A pickle is a program that calls what it names. Here a name is looked up in a short table, never imported, and no entry
of that table is NumPy's own: its constructors and `__setstate__` would take a file's bytes for pointers.
"""

import bz2
import io
import lzma
import math
import pickle
import re
import zlib
from collections.abc import Callable, Collection
from typing import IO, Any, ClassVar

import numpy as np

from marey import limits

_PLAIN_TYPE = re.compile(r"[biufcSUO]\d{1,9}")
_DECOMPRESSORS: dict[bytes, Callable[[], Any]] = {
    b"\x78": zlib.decompressobj,
    b"\x1f\x8b": lambda: zlib.decompressobj(wbits=31),
    b"BZh": bz2.BZ2Decompressor,
    b"\xfd7zXZ": lzma.LZMADecompressor,
    b"\x5d\0\0": lzma.LZMADecompressor,
}
"""By the first bytes of what `joblib.dump(compress=...)` writes."""


def unpickle(data: bytes, *, records: Collection[str] = ()) -> Any:
    """The dictionaries, lists, numbers, text and NumPy arrays in a pickle. Anything else raises `ValueError`.

    An object of a class that `records` names, such as "scipy.sparse._csc.csc_matrix", loads as a `Record`.
    """
    try:
        return _Unpickler(io.BytesIO(_decompressed(data)), records).load()
    except (ValueError, MemoryError, RecursionError):
        raise
    except Exception as error:  # a damaged program can fail in any way
        raise ValueError("its pickle is cut short or damaged") from error


class Record(dict[str, Any]):
    """The attributes of a pickled object, whose class was never loaded."""


class _DataType:
    """A dtype, which learns its byte order only after it is made."""

    def __init__(self, code: str, *_: object) -> None:
        if not _PLAIN_TYPE.fullmatch(code):
            raise ValueError(f"it holds an array of the type {code!r:.20}, not of plain numbers or text")
        self.dtype = np.dtype("O" if code[0] == "O" else code)


class _JoblibArray:
    """Describes an array, whose bytes follow it in the file."""


def _bytes(data: str | bytes | bytearray = b"", _encoding: str = "latin1") -> bytes:
    """Python 2 had no other type for bytes than text."""
    return data.encode("latin1") if isinstance(data, str) else bytes(memoryview(data))


def _array(data: Any, kind: _DataType, shape: tuple[int, ...], order: str = "C", axes: Any = None) -> np.ndarray:
    dtype, count = kind.dtype, math.prod(map(int, shape))
    if dtype.hasobject:
        flat, order = np.fromiter(data, object), "C"
    else:
        flat = np.frombuffer(_bytes(data), dtype) if count and dtype.itemsize else np.empty(0, dtype)
    if flat.size != count:
        raise ValueError(f"its pickle is cut short or damaged: an array of shape {shape} has {flat.size:,} values")
    values = flat.reshape(shape, order="F" if order == "F" else "C")
    return (values if axes is None else values.transpose(axes)).copy()


def _instance(kind: type, *_: object) -> Record:
    if kind is not Record:
        raise ValueError("its pickle holds an object that is not plain data")
    return Record()


_ALLOWED: dict[str, Any] = {
    "numpy.dtype": _DataType,
    "numpy.ndarray": None,  # only ever an argument, like "object"
    "numpy.core.multiarray._reconstruct": lambda *_: np.empty(0),
    "numpy.core.multiarray.scalar": lambda kind, data: _array(data, kind, ())[()],
    "numpy.core.numeric._frombuffer": _array,
    "joblib.numpy_pickle.NumpyArrayWrapper": _JoblibArray,
    "_codecs.encode": _bytes,
    "copyreg._reconstructor": _instance,
    "collections.OrderedDict": dict,
    "collections.defaultdict": lambda *_: {},
    "builtins.object": None,
    "builtins.bytes": _bytes,
    **{f"builtins.{kind.__name__}": kind for kind in (dict, list, tuple, set, frozenset)},
}
_RENAMED = {"numpy._core.": "numpy.core.", "__builtin__.": "builtins.", "copy_reg.": "copyreg."}


class _Unpickler(pickle._Unpickler):
    """The unpickler that is written in Python, as joblib uses it: only that one lets an instruction be replaced."""

    stack: list[Any]
    read: Callable[[int], bytes]

    def __init__(self, stream: IO[bytes], records: Collection[str]) -> None:
        super().__init__(stream, encoding="latin1")
        self._stream, self._records = stream, records

    def find_class(self, module: str, name: str) -> Any:
        known = written = f"{module}.{name}"
        for old, new in _RENAMED.items():
            known = known.replace(old, new)
        if known in self._records:
            return Record
        if known not in _ALLOWED:
            raise ValueError(
                f"its pickle asks for {written!r:.80}, and only plain containers and NumPy arrays are loaded, since "
                "anything else can run code; save plain arrays, as in numpy.savez(path, **arrays)"
            )
        return _ALLOWED[known]

    def _build(self) -> None:
        state, target = self.stack.pop(), self.stack[-1]
        if type(target) is _DataType:
            target.dtype = target.dtype.newbyteorder(state[1])
        elif type(target) is np.ndarray and not target.size:
            shape, kind, column_major, data = state[-4:]
            # It is filled in place, since the file may refer to it again. The state is that of a checked array.
            reduced: Any = _array(data, kind, shape, "F" if column_major else "C").__reduce__()
            target.__setstate__(reduced[2])
        elif type(target) is _JoblibArray:
            self.stack[-1] = self._joblib_array(state)
        elif type(target) is Record:
            target.update(state)
        elif type(target) is not dict:  # an OrderedDict may have attributes
            raise ValueError("its pickle changes an object that is not plain data")

    def _joblib_array(self, state: dict[str, Any]) -> np.ndarray:
        kind, shape = state["dtype"], state["shape"]
        if kind.dtype.hasobject:
            return _Unpickler(self._stream, self._records).load()
        if state.get("numpy_array_alignment_bytes") is not None:
            self._stream.read(self._stream.read(1)[0])
        return _array(self._stream.read(math.prod(map(int, shape)) * kind.dtype.itemsize), kind, shape, state["order"])

    def _byte_array(self) -> None:
        """Python's own would first allocate whatever size the file claims."""
        self.stack.append(self.read(int.from_bytes(self.read(8), "little")))

    dispatch: ClassVar[dict[int, Any]] = pickle._Unpickler.dispatch | {
        pickle.BUILD[0]: _build,
        pickle.BYTEARRAY8[0]: _byte_array,
    }


def _decompressed(data: bytes) -> bytes:
    for magic, decompressor in _DECOMPRESSORS.items():
        if data.startswith(magic):
            data = decompressor().decompress(data, limits.FILE_BYTES + 1)
            limits.check("bytes", len(data), limits.FILE_BYTES)
            break
    return data
