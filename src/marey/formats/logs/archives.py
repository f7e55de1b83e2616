"""Named arrays, from NPY, NPZ, JSON and pickle files or from another reader, read only when they are asked for."""

import io
import json
import math
import zipfile
from collections.abc import Callable, Iterable, Mapping
from contextlib import suppress
from functools import cache, partial
from itertools import takewhile
from pathlib import Path
from typing import IO, Any

import numpy as np
from numpy.lib import format as npy

from marey import limits
from marey.formats.errors import reading
from marey.formats.logs.labels import fold
from marey.formats.numerals import USABLE, number, usable
from marey.formats.pickles import unpickle
from marey.formats.resources import read_bytes

SUFFIXES = (".npy", ".npz", ".json")
PICKLES = (".pkl", ".pickle", ".joblib")
Sources = dict[str, Callable[[], np.ndarray]]


class Archive:
    """Arrays by key. Keys inside JSON objects are joined by "/", and a file that is one bare array has the key "".

    `shapes` are those that are known without reading the array.
    """

    def __init__(self, source: Path | Sources, shapes: Mapping[str, tuple[int, ...]] | None = None) -> None:
        sources = _file_sources(source) if isinstance(source, Path) else source
        self._shapes = shapes or {}
        self._sources = {key: cache(source) for key, source in sources.items()}
        self.keys = list(self._sources)
        self._by_name: dict[str, list[str]] = {}
        for key in self.keys:
            for name in {fold(key), fold(key.rpartition("/")[2])}:
                self._by_name.setdefault(name, []).append(key)

    def find(
        self, names: Iterable[str], *, holding: Callable[[np.ndarray], bool] | None = None, near: str = ""
    ) -> str | None:
        """The outermost key that ends in one of `names`, tried in order, of those that are nearest to the key `near`.

        `holding` settles keys such as "joints", which may hold names or numbers: only the arrays that it passes count.
        """

        def distance(key: str) -> tuple[int, int]:
            shared = takewhile(lambda pair: pair[0] == pair[1], zip(key.split("/")[:-1], near.split("/"), strict=False))
            return -len(list(shared)), key.count("/")

        for name in names:
            keys = [key for key in self._by_name.get(name, ()) if holding is None or holding(self.array(key))]
            keys.sort(key=distance)
            if len(keys) > 1 and distance(keys[0]) == distance(keys[1]):
                raise ValueError(
                    f"both {keys[0]!r} and {keys[1]!r} could be its {name}; keep one in the file, or choose a "
                    "motion's joint values with key= (--key)"
                )
            if keys:
                return keys[0]
        return None

    def array(self, key: str) -> np.ndarray:
        if key not in self._sources:
            raise ValueError(f"it has no array {key!r}; {self.contents()}")
        with reading(describe(key)):
            return self._sources[key]()

    def shape(self, key: str) -> tuple[int, ...]:
        """Empty for a single value, and for an array that cannot be read."""
        try:
            return self._shapes[key] if key in self._shapes else self.array(key).shape
        except ValueError:
            return ()

    def part(self, keys: Mapping[str, str], rows: np.ndarray | None = None) -> "Archive":
        """Some of the arrays, each under a new key. `rows` is a mask for those that are as long as it is."""

        def read(key: str) -> np.ndarray:
            values = self._sources[key]()
            return values[rows] if rows is not None and values.shape[:1] == rows.shape else values

        shapes = {new: self._shapes[old] for old, new in keys.items() if old in self._shapes and rows is None}
        return Archive({new: partial(read, old) for old, new in keys.items()}, shapes)

    def numbers(self, key: str, *, gaps: bool = False) -> np.ndarray:
        """An array that must hold finite numbers, or `gaps` as NaN, in the type that the file has."""
        values = self.array(key)
        with reading(describe(key)):
            if values.dtype.kind in "OU":  # JSON's nulls and quoted numbers
                values = np.reshape([_number(str(value)) for value in values.flat], values.shape)
            elif values.dtype.kind in "Mm" and values.size:  # dates and durations
                values = (values - values.flat[0]) / np.timedelta64(1, "s")
            if values.dtype.kind not in "fiu" or values.size == 0:
                raise ValueError(f"it must hold numbers, not {values.dtype if values.size else 'nothing'}")
            finite = usable(values) | (gaps and np.isnan(values))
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
        keys = sorted(self.keys, key=lambda key: not self._shapes.get(key))  # an HDF5 file's arrays, then its settings
        return f"it holds {', '.join(map(describe, keys[:30])) or 'nothing'}" + ", ..." * (len(keys) > 30)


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


def sources_in(document: Any, key: str = "") -> Sources:
    """The arrays in nested dictionaries and lists, such as JSON gives."""
    sources: Sources = {}
    _gather(document, key, sources)
    return sources


def _number(word: str) -> float:
    """NaN for a gap, and infinity, which no reader accepts, for any other word."""
    value = number(word)
    return math.inf if math.isnan(value) and word.casefold() not in ("none", "nan", "") else value


def _file_sources(path: Path) -> Sources:
    data = read_bytes(path)
    if not data.strip():
        raise ValueError("it is empty")
    if path.suffix.lower() == ".json":
        return _json_sources(data)
    if data.startswith(b"PK"):
        return _npz_sources(data)
    return sources_in(unpickle(data) if path.suffix.lower() in PICKLES else _read_npy(io.BytesIO(data), len(data)))


def _npz_sources(data: bytes) -> Sources:
    try:
        archive = zipfile.ZipFile(io.BytesIO(data))
    except zipfile.BadZipFile as error:
        raise ValueError("it is cut short or damaged: its list of arrays cannot be read") from error
    members = [member for member in archive.infolist() if member.filename.endswith(".npy")]
    if not members and any(name.endswith("data.pkl") for name in archive.namelist()):
        raise ValueError("it is PyTorch's own format; save plain arrays, as in numpy.savez(path, **arrays)")
    limits.check("bytes of arrays", sum(member.file_size for member in members), limits.FILE_BYTES)

    def read(member: zipfile.ZipInfo, reader: Callable[[IO[bytes], int], Any] = _read_npy) -> Any:
        # NumPy writes no other methods, and Python expands those without bound. Deflate shrinks at most 1032 times.
        if member.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED):
            raise ValueError("it is compressed in a way that NumPy does not write")
        with archive.open(member) as stream:
            return reader(stream, min(member.file_size, 1032 * len(data)))

    def array(member: zipfile.ZipInfo) -> np.ndarray:
        return _as_array(read(member))

    def sources_of(member: zipfile.ZipInfo) -> Sources:
        key = member.filename.removesuffix(".npy")
        with suppress(ValueError), reading(key):  # A member that cannot be read is a fault only if it is needed.
            if isinstance(inner := read(member, _lone_object), dict):
                return sources_in(inner, key)
        return {key: partial(array, member)}

    if [member.filename for member in members] == ["arr_0.npy"]:  # which may be a list of records
        return sources_in(read(members[0]), "arr_0")
    return {key: source for member in members for key, source in sources_of(member).items()}


def _lone_object(stream: IO[bytes], size: int) -> Any:
    """What `numpy.savez` wrapped because it was not an array, such as a dictionary, or else None."""
    shape, _, dtype = _header(stream)
    return _objects(stream, size) if dtype.hasobject and not shape else None


def _read_npy(stream: IO[bytes], size: int) -> Any:
    """Read one array, or the objects in one, from at most `size` bytes.

    `numpy.load` would first allocate whatever the header claims.
    """
    shape, column_major, dtype = _header(stream)
    if dtype.hasobject:
        return _objects(stream, size)
    needed = math.prod(shape) * dtype.itemsize
    if needed <= 0 or min(shape, default=1) < 0:
        raise ValueError(f"it is empty: its shape is {shape}")
    if needed > size or len(data := stream.read(needed)) < needed:
        raise ValueError(f"it is cut short: the header claims a shape of {shape}, which takes {needed:,} bytes")
    return np.frombuffer(data, dtype).reshape(shape, order="F" if column_major else "C")


def _header(stream: IO[bytes]) -> tuple[tuple[int, ...], bool, np.dtype]:
    try:
        major, _ = npy.read_magic(stream)
    except ValueError as error:
        raise ValueError("it is not a NumPy array") from error
    try:
        return (npy.read_array_header_1_0 if major == 1 else npy.read_array_header_2_0)(stream)
    except (TypeError, IndexError) as error:  # NumPy gives a ValueError for most damage, but not for all.
        raise ValueError("the header of its array is damaged") from error


def _objects(stream: IO[bytes], size: int) -> Any:
    objects = unpickle(stream.read(size))
    return objects.tolist() if isinstance(objects, np.ndarray) else objects


def _json_sources(data: bytes) -> Sources:
    try:
        document = json.loads(data)
    except json.JSONDecodeError as error:
        raise ValueError(f"line {error.lineno}, column {error.colno}: it is not valid JSON ({error.msg})") from error
    return sources_in(document)


def _gather(value: Any, key: str, sources: Sources) -> None:
    """A list of records gives one array for each of their keys."""
    limits.check("arrays", len(sources), limits.NODES)
    if isinstance(value, np.ndarray) and value.dtype.names:
        value = {name: value[name] for name in value.dtype.names}
    if isinstance(value, dict) and value and list(value) == list(map(str, range(len(value)))) and key:
        value = list(value.values())  # a column, as pandas writes it
    if isinstance(value, list) and value and all(isinstance(record, dict) for record in value):
        for name in dict.fromkeys(name for record in value for name in record):
            _gather_field(value, name, f"{key}/{name}".lstrip("/"), sources)
    elif isinstance(value, dict):
        for name, item in value.items():
            _gather(item, f"{key}/{name}".lstrip("/"), sources)
    else:
        sources[key] = partial(_as_array, value)


def _gather_field(records: list[dict[str, Any]], name: str, key: str, sources: Sources) -> None:
    def refuse() -> np.ndarray:
        raise ValueError(f"record {lacking} does not have it")

    lacking = next((index for index, record in enumerate(records) if name not in record), None)
    if lacking is None:
        _gather([record[name] for record in records], key, sources)
    else:
        sources[key] = refuse


def _as_array(value: Any) -> np.ndarray:
    try:
        return np.asarray(value)
    except ValueError as error:
        lengths = [len(row) if isinstance(row, list | np.ndarray) else 1 for row in value]
        row = next((index for index, length in enumerate(lengths) if length != lengths[0]), None)
        cause = "its rows differ in shape" if row is None else f"row {row} has {lengths[row]} values, not {lengths[0]}"
        raise ValueError(cause) from error
