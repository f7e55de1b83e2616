"""The layout of a PLY file: a header, then tables of numbers and of lists, as text or binary."""

import re
import struct
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from marey.formats.errors import reading
from marey.formats.meshes.polygons import runs
from marey.formats.numerals import BadNumber, numbers, per_line, row_of, word_starts
from marey.formats.text import decode

_TYPES = dict(zip(["char", "uchar", "short", "ushort", "int", "uint", "float", "double"], "bBhHiIfd", strict=True))
_TYPES |= {np.dtype(code).name: code for code in "bBhHiIqQefd"}
_ORDERS = {"ascii": "=", "binary_little_endian": "<", "binary_big_endian": ">"}
_END = re.compile(rb"[\r\n][ \t]*end_header[ \t]*(\r\n|\n|\r|\Z)", re.IGNORECASE)


class Lists(NamedTuple):
    """A column of lists: all their items, and how many each row has."""

    items: np.ndarray
    sizes: np.ndarray


class _Property(NamedTuple):
    name: str
    code: str
    size_code: str | None
    """The type of a list's length, or None for a single number."""


@dataclass
class Table:
    """One of the file's elements. `types` are those that the header declares, which a text file's numbers lack."""

    count: int
    properties: list[_Property] = field(default_factory=list)
    columns: dict[str, np.ndarray] = field(default_factory=dict)
    lists: dict[str, Lists] = field(default_factory=dict)

    @property
    def types(self) -> dict[str, np.dtype]:
        return {each.name: np.dtype(each.code) for each in self.properties}


def parse(data: bytes) -> tuple[dict[str, Table], list[str]]:
    """The tables by name, and the header's comments."""
    end = _END.search(data)
    header = decode(data[: end.start() if end else 16]).split("\n")
    if header[0].strip().lower() != "ply":
        raise ValueError("it does not begin with 'ply'")
    if end is None:
        raise ValueError("its header has no 'end_header'")
    form, tables, comments = _read_header(header)
    body = data[end.end() :]
    if form == "ascii":
        body = _as_doubles(decode(body), len(header) + 2)
    offset = 0
    for name, table in tables.items():
        with reading(f"element {name!r}"):
            offset = _Rows(table, body, form).read(offset)
    if form == "ascii" and offset < len(body):
        raise ValueError(f"it holds {(len(body) - offset) // 8:,} more numbers than its header declares")
    return tables, comments


def _read_header(lines: list[str]) -> tuple[str, dict[str, Table], list[str]]:
    form, tables, comments = None, {}, []
    table = None
    for number, line in enumerate(lines, 1):
        match line.lower().split():
            case ["format", name, *_] if name in _ORDERS:
                form = name
            case ["comment", *_]:
                comments.append(line.strip()[len("comment") :].strip())
            case ["element", name, count] if count.isdecimal() and name not in tables:
                table = tables[name] = Table(int(count))
            case ["property", "list", size, kind, name] if table and size in _TYPES and kind in _TYPES:
                table.properties.append(_Property(name, _TYPES[kind], _TYPES[size]))
            case ["property", kind, name] if table and kind in _TYPES:
                table.properties.append(_Property(name, _TYPES[kind], None))
            case ["format" | "element" | "property", *_]:
                raise ValueError(f"line {number}: cannot make sense of {line.strip()[:80]!r}")
    if form is None:
        raise ValueError("its header has no 'format' line")
    return form, tables, comments


def _as_doubles(text: str, first_line: int) -> bytes:
    """A text body as a binary one in which every type is double, so that one reader serves both."""
    try:
        return numbers(text.rstrip("\0\x1a")).tobytes()
    except BadNumber as error:
        raise ValueError(f"line {first_line + row_of(per_line(*word_starts(text)), error.index)}: {error}") from None


class _Rows:
    """Fills a table's columns from the bytes of the body."""

    def __init__(self, table: Table, body: bytes, form: str) -> None:
        def stored(code: str) -> struct.Struct:
            return struct.Struct(_ORDERS[form] + ("d" if form == "ascii" else code))

        self._table, self._body = table, body
        self._layout = [(name, stored(code), stored(size) if size else None) for name, code, size in table.properties]

    def read(self, offset: int) -> int:
        """Read the table that starts at `offset`, and give the offset of the next."""
        count = self._table.count
        if not count or not self._layout:
            return offset
        self._require(offset + count * sum((size or item).size for _, item, size in self._layout))

        # Usually every row is laid out like the first, and the columns are strided views. Otherwise, walk the rows.
        starts, stop = self._walk(offset, 1)
        stride = stop - offset
        end = offset + count * stride
        if end <= len(self._body) and self._read_uniform(starts[0].tolist(), stride):
            return end
        starts, end = self._walk(offset, count)
        for (name, item, size), places in zip(self._layout, starts.T, strict=True):
            if size is None:
                self._table.columns[name] = self._view(item)[places]
            else:
                sizes = self._view(size)[places].astype(np.intp)
                items = self._view(item)[np.repeat(places + size.size, sizes) + runs(sizes) * item.size]
                self._table.lists[name] = Lists(items, sizes)
        return end

    def _read_uniform(self, starts: list[int], stride: int) -> bool:
        count = self._table.count
        for (name, item, size), start in zip(self._layout, starts, strict=True):
            column = self._view(size or item)[start::stride][:count]
            if size is None:
                self._table.columns[name] = column
            elif (column == column[0]).all():
                shape, first = (count, int(column[0])), start + size.size
                items = np.ndarray(shape, item.format, self._body, first, (stride, item.size))
                self._table.lists[name] = Lists(items.ravel(), column.astype(np.intp))
            else:
                return False
        return True

    def _walk(self, offset: int, count: int) -> tuple[np.ndarray, int]:
        """(count, properties) offsets of each property in each row, and the offset after them."""
        body, starts = self._body, []
        for row in range(count):
            for _, item, size in self._layout:
                starts.append(offset)
                if size is None:
                    offset += item.size
                    continue
                self._require(offset + size.size)
                (length,) = size.unpack_from(body, offset)
                if not length >= 0 or length % 1:
                    raise ValueError(f"row {row:,} has a list of {length:g} items")
                offset += size.size + int(length) * item.size
        self._require(offset)
        return np.array(starts).reshape(count, -1), offset

    def _view(self, kind: struct.Struct) -> np.ndarray:
        """The number of this type that starts at each byte of the body."""
        return np.ndarray(max(len(self._body) - kind.size + 1, 0), kind.format, self._body, strides=(1,))

    def _require(self, end: int) -> None:
        if end > len(self._body):
            raise ValueError(f"the file ends before the {self._table.count:,} rows that its header claims")
