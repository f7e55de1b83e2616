"""Named arrays from NPY, NPZ and JSON files, read without pickle and only when they are asked for."""

import io
import json
import math
import zipfile
from collections.abc import Callable, Iterable
from functools import cache, partial
from pathlib import Path
from typing import IO, Any

import numpy as np
from numpy.lib import format as npy

from marey import limits
from marey.formats.errors import reading
from marey.formats.logs.labels import fold
from marey.formats.numerals import USABLE, number, usable
from marey.formats.resources import read_bytes

SUFFIXES = (".npy", ".npz", ".json")
_Sources = dict[str, Callable[[], np.ndarray]]


class Archive:
    """Arrays by key. Keys inside JSON objects are joined by "/", and a file that is one bare array has the key ""."""

    def __init__(self, path: Path) -> None:
        data = read_bytes(path)
        if not data.strip():
            raise ValueError("it is empty")
        if path.suffix.lower() == ".json":
            sources = _json_sources(data)
        else:
            sources = _npz_sources(data) if data.startswith(b"PK") else _npy_sources(data)
        self._sources = {key: cache(source) for key, source in sources.items()}
        self.keys = list(self._sources)
        self._by_name: dict[str, list[str]] = {}
        for key in sorted(self.keys, key=lambda key: key.count("/")):
            for name in {fold(key), fold(key.rpartition("/")[2])}:
                self._by_name.setdefault(name, []).append(key)

    def find(self, names: Iterable[str], *, holding: Callable[[np.ndarray], bool] | None = None) -> str | None:
        """The outermost key that ends in one of `names`, tried in order.

        `holding` settles keys such as "joints", which may hold names or numbers: only the arrays that it passes count.
        """
        for name in names:
            keys = [key for key in self._by_name.get(name, ()) if holding is None or holding(self.array(key))]
            if len(keys) > 1 and keys[0].count("/") == keys[1].count("/"):
                raise ValueError(f"both {keys[0]!r} and {keys[1]!r} could be its {name}; keep one in the file")
            if keys:
                return keys[0]
        return None

    def array(self, key: str) -> np.ndarray:
        if key not in self._sources:
            raise ValueError(f"it has no array {key!r}; {self.contents()}")
        with reading(describe(key)):
            return self._sources[key]()

    def numbers(self, key: str) -> np.ndarray:
        """An array that must hold finite numbers, in the type that the file has."""
        values = self.array(key)
        with reading(describe(key)):
            if values.dtype.kind in "OU":  # JSON's nulls and quoted numbers
                values = np.reshape([number(str(value)) for value in values.flat], values.shape)
            if values.dtype.kind not in "fiu" or values.size == 0:
                raise ValueError(f"it must hold numbers, not {values.dtype if values.size else 'nothing'}")
            finite = usable(values)
            if not finite.all():
                index = list(map(int, np.unravel_index(finite.argmin(), values.shape)))
                raise ValueError(f"the value at {index} is not {USABLE}")
        return values

    def words(self, key: str) -> list[str]:
        """A list of names, which a log may repeat in every record."""
        words = np.atleast_1d(self.array(key))
        if words.ndim == 2 and len(words) and (words == words[0]).all():
            words = words[0]
        if words.ndim != 1:
            raise ValueError(f"{describe(key)} must be one list of names, the same for every frame")
        return [word.decode() if isinstance(word, bytes) else str(word) for word in words.tolist()]

    def contents(self) -> str:
        return f"it holds {', '.join(map(describe, self.keys[:30])) or 'nothing'}" + ", ..." * (len(self.keys) > 30)


def names_in(values: np.ndarray) -> bool:
    """Whether an array is a list of names. Rows of numbers in quotes, as JSON made from a table has, are not."""
    if values.ndim == 0 or values.dtype.kind not in "SU":
        return False
    return values.ndim == 1 or not math.isfinite(number(str(values.flat[0])))


def numbers_in(values: np.ndarray) -> bool:
    """Whether an array should be numbers: it is neither names nor a single value, such as a count."""
    return values.ndim > 0 and not names_in(values)


def describe(key: str) -> str:
    return repr(key) if key else "the array"


def _npy_sources(data: bytes) -> _Sources:
    values = _read_npy(io.BytesIO(data), len(data))
    if values.dtype.names:
        return {name: partial(values.__getitem__, name) for name in values.dtype.names}
    return {"": lambda: values}


def _npz_sources(data: bytes) -> _Sources:
    try:
        archive = zipfile.ZipFile(io.BytesIO(data))
    except zipfile.BadZipFile as error:
        raise ValueError("it is cut short or damaged: its list of arrays cannot be read") from error
    members = [member for member in archive.infolist() if member.filename.endswith(".npy")]
    limits.check("bytes of arrays", sum(member.file_size for member in members), limits.FILE_BYTES)

    def read(member: zipfile.ZipInfo) -> np.ndarray:
        # NumPy writes no other methods, and Python expands those without bound. Deflate shrinks at most 1032 times.
        if member.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED):
            raise ValueError("it is compressed in a way that NumPy does not write")
        with archive.open(member) as stream:
            return _read_npy(stream, min(member.file_size, 1032 * len(data)))

    return {member.filename.removesuffix(".npy"): partial(read, member) for member in members}


def _read_npy(stream: IO[bytes], size: int) -> np.ndarray:
    """Read one array from at most `size` bytes. `numpy.load` would first allocate whatever the header claims."""
    try:
        major, _ = npy.read_magic(stream)
    except ValueError as error:
        raise ValueError("it is not a NumPy array; a pickle is never loaded, since it can run code") from error
    try:
        shape, column_major, dtype = (npy.read_array_header_1_0 if major == 1 else npy.read_array_header_2_0)(stream)
    except (TypeError, IndexError) as error:  # NumPy gives a ValueError for most damage, but not for all.
        raise ValueError("the header of its array is damaged") from error
    if dtype.hasobject:
        raise ValueError(
            "it holds Python objects, which only pickle could load, and pickle can run code; "
            "save plain arrays, as in numpy.savez(path, **arrays)"
        )
    needed = math.prod(shape) * dtype.itemsize
    if needed <= 0 or min(shape, default=1) < 0:
        raise ValueError(f"it is empty: its shape is {shape}")
    if needed > size or len(data := stream.read(needed)) < needed:
        raise ValueError(f"it is cut short: the header claims a shape of {shape}, which takes {needed:,} bytes")
    return np.frombuffer(data, dtype).reshape(shape, order="F" if column_major else "C")


def _json_sources(data: bytes) -> _Sources:
    try:
        document = json.loads(data)
    except json.JSONDecodeError as error:
        raise ValueError(f"line {error.lineno}, column {error.colno}: it is not valid JSON ({error.msg})") from error
    sources: _Sources = {}
    _gather(document, "", sources)
    return sources


def _gather(value: Any, key: str, sources: _Sources) -> None:
    """Find the arrays in a JSON value. A list of records gives one array for each of their keys."""
    if isinstance(value, dict) and value and list(value) == list(map(str, range(len(value)))) and key:
        value = list(value.values())  # a column, as pandas writes it
    if isinstance(value, list) and value and all(isinstance(record, dict) for record in value):
        for name in dict.fromkeys(name for record in value for name in record):
            _gather_field(value, name, f"{key}/{name}".lstrip("/"), sources)
    elif isinstance(value, dict):
        for name, item in value.items():
            _gather(item, f"{key}/{name}".lstrip("/"), sources)
    else:
        sources[key] = partial(_json_array, value)


def _gather_field(records: list[dict[str, Any]], name: str, key: str, sources: _Sources) -> None:
    def refuse() -> np.ndarray:
        raise ValueError(f"record {lacking} does not have it")

    lacking = next((index for index, record in enumerate(records) if name not in record), None)
    if lacking is None:
        _gather([record[name] for record in records], key, sources)
    else:
        sources[key] = refuse


def _json_array(value: Any) -> np.ndarray:
    try:
        return np.array(value)
    except ValueError as error:
        lengths = [len(row) if isinstance(row, list) else 1 for row in value]
        row = next((index for index, length in enumerate(lengths) if length != lengths[0]), None)
        cause = "its rows differ in shape" if row is None else f"row {row} has {lengths[row]} values, not {lengths[0]}"
        raise ValueError(cause) from error
