"""The tree of records that both of FBX's encodings hold. Arrays stay packed until they are asked for."""

import re
import struct
import zlib
from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

import numpy as np

from marey import limits
from marey.formats.numerals import numbers
from marey.formats.text import decode

MAGIC = b"Kaydara FBX Binary  \0"
MOST_RECORDS = 20_000_000
MOST_DEPTH = 64
_TOO_MANY = f"it has more records than the limit of {MOST_RECORDS:,}"

_SCALARS = {ord(code): form for code, form in zip("BZYILFD", "BBhiqfd", strict=True)}
_ARRAYS = {ord(code): form for code, form in zip("bcilfd", ("u1", "u1", "i4", "i8", "f4", "f8"), strict=True)}
_STRING, _BYTES, _LETTER = b"SRC"
_MEMORABLE = 4096
"""Records of up to this many bytes mostly repeat, as settings and the times of keys do, and are read only once."""
_WIDE_OFFSETS = 7500
"""The first version whose records have 64-bit headers."""

# A record's values run on over line ends, up to the next name.
_TOKEN = re.compile(
    r'\s*(?:([\w|-]+)[ \t]*:((?:[^"{};:\n]+|"[^"]*"|\n(?![ \t]*[\w|-]+[ \t]*:))*)|([{}])|;[^\n]*|(\S)|\Z)'
)
_VALUE = re.compile(r'"([^"]*)"|([^,\s]+)')


class _Array:
    """Numbers that are decoded when they are first needed."""

    __slots__ = ("_decode", "_numbers")

    def __init__(self, decode: Callable[[], np.ndarray]) -> None:
        self._decode = decode
        self._numbers: np.ndarray | None = None

    def numbers(self) -> np.ndarray:
        if self._numbers is None:
            self._numbers = self._decode()
        return self._numbers


def _unpacked(data: bytes | memoryview, dtype: str, length: int, is_deflated: bool) -> np.ndarray:
    size = length * int(dtype[-1])
    try:
        data = zlib.decompressobj().decompress(data, size + 1) if is_deflated else data
    except zlib.error as error:
        raise ValueError("its compressed data is damaged") from error
    if len(data) != size:
        raise ValueError(f"it does not hold the {length:,} numbers that it claims")
    return np.frombuffer(data, dtype)


def _written(text: str) -> np.ndarray:
    return numbers(text.replace(",", " "))


class Record:
    __slots__ = ("children", "name", "values")

    def __init__(self, name: str, values: list[Any]) -> None:
        self.name, self.values = name, values
        self.children: Sequence[Record] = ()

    def all(self, name: str) -> list["Record"]:
        return [child for child in self.children if child.name == name]

    def child(self, name: str) -> "Record":
        """The first child of that name, or else an empty record."""
        for child in self.children:
            if child.name == name:
                return child
        return Record(name, [])

    def value(self, name: str, default: Any = None) -> Any:
        """The first value of a child."""
        values = self.child(name).values
        return values[0] if values else default

    def array(self, name: str, width: int | None = None) -> np.ndarray:
        """A child's numbers, in rows of `width` if that is given. Version 6 writes them one by one."""
        values = self.child(name).values
        try:
            array = values[0].numbers() if values and isinstance(values[0], _Array) else np.array(values, float)
        except ValueError as error:
            raise ValueError(f"{name}: {error}") from error
        if width and len(array) % width:
            raise ValueError(f"{name} has {len(array):,} numbers, which do not make rows of {width}")
        return array.reshape(-1, width) if width else array

    def indices(self, name: str) -> np.ndarray:
        return self.array(name).astype(np.int64, copy=False)


def parse(data: bytes) -> Record:
    """A record without a name, whose children are the file's sections."""
    if data.startswith(MAGIC[:-1]) and not data.startswith(MAGIC):
        raise ValueError("it is binary, but was saved or sent as text, which damaged it")
    return _parse_binary(data) if data.startswith(MAGIC) else _parse_ascii(decode(data))


def _parse_binary(data: bytes) -> Record:
    root, read = Record("", []), _BinaryValues(data)
    siblings: list[Record] = []
    outer: list[tuple[list[Record], int]] = []
    known: dict[bytes, Record] = {}
    root.children, stop, at = siblings, len(data), 23
    try:
        header = struct.Struct(read.order + ("QQQB" if read.length(data, at)[0] >= _WIDE_OFFSETS else "IIIB"))
        read_header, header_size, at = header.unpack_from, header.size, at + 4
        for _ in range(MOST_RECORDS):
            end, count, size, name_size = read_header(data, at) if at < stop or not outer else (0, 0, 0, 0)
            if not end:  # the end of a list of children
                if not outer:
                    return root
                at, (siblings, stop) = stop, outer.pop()
                continue
            start = at + header_size
            middle = start + name_size
            after = middle + size
            if not after <= end <= stop:
                raise IndexError
            key = data[start:end] if after == end and size <= _MEMORABLE else b""
            if (record := known.get(key)) is None:
                record = Record(data[start:middle].decode("latin-1"), read(middle, after, count))
                if key:
                    known[key] = record
            siblings.append(record)
            at = after
            if at < end:
                outer.append((siblings, stop))
                record.children = siblings = []
                stop = end
                limits.check("levels of records", len(outer), MOST_DEPTH)
    except (IndexError, struct.error):
        raise ValueError(f"it is cut short or damaged at byte {min(at, len(data)):,}") from None
    raise ValueError(_TOO_MANY)


class _BinaryValues:
    """Reads the values of one record after another. Damage raises `IndexError` or `struct.error`."""

    def __init__(self, data: bytes) -> None:
        self.order = ">" if data[22:23] == b"\1" else "<"
        self.length = struct.Struct(self.order + "I").unpack_from
        self._array_header = struct.Struct(self.order + "III").unpack_from
        self._scalars = {code: struct.Struct(self.order + form) for code, form in _SCALARS.items()}
        self._data, self._view, self._array_bytes = data, memoryview(data), 0

    def __call__(self, at: int, stop: int, count: int) -> list[Any]:
        data = self._data
        values: list[Any] = []
        for _ in range(count):
            code, at = data[at], at + 1
            if code in (_STRING, _BYTES):
                start, at = at + 4, at + 4 + self.length(data, at)[0]
                values.append(data[start:at].decode("utf-8", "replace") if code == _STRING else self._view[start:at])
            elif scalar := self._scalars.get(code):
                values += scalar.unpack_from(data, at)
                at += scalar.size
            elif dtype := _ARRAYS.get(code):
                length, encoding, stored = self._array_header(data, at)
                start, at = at + 12, at + 12 + stored
                self._array_bytes += length * int(dtype[1])
                limits.check("bytes of arrays", self._array_bytes, limits.FILE_BYTES)
                values.append(
                    _Array(partial(_unpacked, self._view[start:at], self.order + dtype, length, encoding == 1))
                )
            elif code == _LETTER:  # or a truth value
                values.append(chr(data[at]) if data[at] > 1 else data[at])
                at += 1
            else:
                raise IndexError
            if at > stop:
                raise IndexError
        return values


def _parse_ascii(text: str) -> Record:
    root = Record("", [])
    siblings: list[Record] = []
    root.children = siblings
    outer: list[list[Record]] = []
    for count, token in enumerate(_TOKEN.finditer(text)):
        name, values, brace, stray = token.groups()
        if count > MOST_RECORDS:
            raise ValueError(_TOO_MANY)
        if name == "a" and outer:
            outer[-1][-1].values = [_Array(partial(_written, values))]
        elif name:
            is_array = values.lstrip().startswith("*")
            words = () if is_array else _VALUE.findall(values)
            siblings.append(Record(name, [_word(bare) if bare else _unescaped(quoted) for quoted, bare in words]))
        elif brace == "{" and siblings:
            outer.append(siblings)
            siblings = []
            outer[-1][-1].children = siblings
            limits.check("levels of records", len(outer), MOST_DEPTH)
        elif brace == "}" and outer:
            siblings = outer.pop()
        elif brace or stray:
            line = text.count("\n", 0, token.end()) + 1
            raise ValueError(f"line {line}: {brace or stray!r} is out of place in an FBX file")
    if outer:
        raise ValueError(f"it is cut short inside {outer[-1][-1].name}")
    return root


def _word(word: str) -> int | float | str:
    try:
        return int(word) if word.lstrip("-").isdecimal() else float(word)
    except ValueError:
        return word


def _unescaped(text: str) -> str:
    return text.replace("&quot;", '"')
