"""The tree of records that both of FBX's encodings hold. Arrays stay packed until they are asked for."""

import re
import struct
import zlib
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from marey import limits
from marey.formats.numerals import numbers
from marey.formats.text import decode

MAGIC = b"Kaydara FBX Binary  \0"
MOST_RECORDS = 20_000_000
MOST_DEPTH = 64

_SCALARS = {ord(code): form for code, form in zip("BZYILFD", "BBhiqfd", strict=True)}
_ARRAYS = {ord(code): form for code, form in zip("bcilfd", ("u1", "u1", "i4", "i8", "f4", "f8"), strict=True)}
_STRING, _BYTES, _LETTER = b"SRC"
_WIDE_OFFSETS = 7500
"""The first version whose records have 64-bit headers."""

# A record's values run on over line ends, up to the next name.
_TOKEN = re.compile(
    r'\s*(?:([\w|-]+)[ \t]*:((?:[^"{};:\n]+|"[^"]*"|\n(?![ \t]*[\w|-]+[ \t]*:))*)|([{}])|;[^\n]*|(\S)|\Z)'
)
_VALUE = re.compile(r'"([^"]*)"|([^,\s]+)')


class _Packed(NamedTuple):
    """A binary array."""

    data: memoryview
    dtype: str
    length: int
    is_deflated: bool

    def unpack(self) -> np.ndarray:
        size = self.length * int(self.dtype[-1])
        try:
            data = zlib.decompressobj().decompress(self.data, size + 1) if self.is_deflated else self.data
        except zlib.error as error:
            raise ValueError("its compressed data is damaged") from error
        if len(data) != size:
            raise ValueError(f"it does not hold the {self.length:,} numbers that it claims")
        return np.frombuffer(data, self.dtype)


class _Written(NamedTuple):
    """An ASCII array."""

    text: str

    def unpack(self) -> np.ndarray:
        return numbers(self.text.replace(",", " "))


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
            array = values[0].unpack() if values and isinstance(values[0], tuple) else np.array(values, float)  # type: ignore[attr-defined]
        except ValueError as error:
            raise ValueError(f"{name}: {error}") from error
        if width and len(array) % width:
            raise ValueError(f"{name} has {len(array):,} numbers, which do not make rows of {width}")
        return array.reshape(-1, width) if width else array

    def indices(self, name: str) -> np.ndarray:
        return self.array(name).astype(np.int64)


def parse(data: bytes) -> Record:
    """A record without a name, whose children are the file's sections."""
    return _parse_binary(data) if data.startswith(MAGIC) else _parse_ascii(decode(data))


def _parse_binary(data: bytes) -> Record:
    order = ">" if data[22:23] == b"\1" else "<"
    scalars = {code: struct.Struct(order + form) for code, form in _SCALARS.items()}
    read_length, read_array = struct.Struct(order + "I").unpack_from, struct.Struct(order + "III").unpack_from
    view, root = memoryview(data), Record("", [])
    siblings: list[Record] = []
    root.children, outer, stop, at, records, unpacked = siblings, [], len(data), 23, 0, 0
    try:
        header = struct.Struct(order + ("QQQB" if read_length(data, at)[0] >= _WIDE_OFFSETS else "IIIB"))
        read_header, header_size, at = header.unpack_from, header.size, at + 4
        while True:
            end, count, size, name_size = read_header(data, at) if at < stop or not outer else (0, 0, 0, 0)
            if not end:  # the end of a list of children
                if not outer:
                    return root
                at, (siblings, stop) = stop, outer.pop()
                continue
            start = at + header_size + name_size
            if not start + size <= end <= stop or count > size:
                raise IndexError
            values: list[Any] = []
            record, at = Record(data[at + header_size : start].decode("latin-1"), values), start
            for _ in range(count):
                code, at = data[at], at + 1
                if code == _STRING:
                    start, at = at + 4, at + 4 + read_length(data, at)[0]
                    values.append(data[start:at].decode("utf-8", "replace"))
                elif code in scalars:
                    scalar = scalars[code]
                    values += scalar.unpack_from(data, at)
                    at += scalar.size
                elif code in _ARRAYS:
                    length, encoding, stored = read_array(data, at)
                    start, at, unpacked = at + 12, at + 12 + stored, unpacked + length * int(_ARRAYS[code][1])
                    values.append(_Packed(view[start:at], order + _ARRAYS[code], length, encoding == 1))
                elif code == _BYTES:
                    start, at = at + 4, at + 4 + read_length(data, at)[0]
                    values.append(view[start:at])
                elif code == _LETTER:  # or a truth value
                    values.append(chr(data[at]) if data[at] > 1 else data[at])
                    at += 1
                else:
                    raise IndexError
            if at > end:
                raise IndexError
            siblings.append(record)
            records += 1
            if at < end:
                outer.append((siblings, stop))
                record.children = siblings = []
                stop = end
            if records > MOST_RECORDS or len(outer) > MOST_DEPTH or unpacked > limits.FILE_BYTES:
                _check_size(records, len(outer))
                limits.check("bytes of arrays", unpacked, limits.FILE_BYTES)
    except (IndexError, struct.error):
        raise ValueError(f"it is cut short or damaged at byte {min(at, len(data)):,}") from None


def _parse_ascii(text: str) -> Record:
    root = Record("", [])
    siblings: list[Record] = []
    root.children = siblings
    outer: list[list[Record]] = []
    for count, token in enumerate(_TOKEN.finditer(text)):
        name, values, brace, stray = token.groups()
        if name == "a" and outer:
            outer[-1][-1].values = [_Written(values)]
        elif name:
            is_array = values.lstrip().startswith("*")
            words = () if is_array else _VALUE.findall(values)
            siblings.append(Record(name, [_word(bare) if bare else _unescaped(quoted) for quoted, bare in words]))
        elif brace == "{" and siblings:
            outer.append(siblings)
            siblings = []
            outer[-1][-1].children = siblings
            _check_size(count, len(outer))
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


def _check_size(records: int, depth: int) -> None:
    limits.check("records", records, MOST_RECORDS)
    limits.check("levels of records", depth, MOST_DEPTH)
