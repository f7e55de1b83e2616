"""Accessors: typed arrays laid over buffer views."""

import numpy as np

from marey import limits
from marey.formats.errors import reading
from marey.formats.gltf.document import Document
from marey.formats.gltf.element import Element

_UNSIGNED: dict[int, np.dtype] = {5121: np.dtype("u1"), 5123: np.dtype("<u2"), 5125: np.dtype("<u4")}
COMPONENTS: dict[int, np.dtype] = {5120: np.dtype("i1"), 5122: np.dtype("<i2"), **_UNSIGNED, 5126: np.dtype("<f4")}
_WIDTHS = {"SCALAR": 1, "VEC2": 2, "VEC3": 3, "VEC4": 4, "MAT4": 16}
"""Nothing that glTF draws or animates is a MAT2 or a MAT3."""
_MOST_ZEROS = 2**20
"""How many elements an accessor may claim when no data in the file bears that out."""


def read_finite(document: Document, accessor: Element, *types: str, count: int | None = None) -> np.ndarray:
    """An accessor's values (count, width) in float64. It must have one of `types`, and `count` if that is given."""
    values = as_floats(read_stored(document, accessor, *types, count=count), accessor.flag("normalized"))
    if not np.isfinite(values).all():
        raise ValueError(f"{accessor.place} holds numbers that are not finite")
    return values.astype(np.float64)


def read_indices(document: Document, accessor: Element) -> np.ndarray:
    """The unsigned integers (count,) of a scalar accessor."""
    accessor.choice("componentType", _UNSIGNED)
    return read_stored(document, accessor, "SCALAR")[:, 0]


def read_stored(document: Document, accessor: Element, *types: str, count: int | None = None) -> np.ndarray:
    """An accessor's values (count, width) in their stored type: usually a view of the buffer, not to be written."""
    dtype = accessor.choice("componentType", COMPONENTS)
    width = accessor.choice("type", {name: _WIDTHS[name] for name in types})
    claimed = accessor.integer("count")
    if count is not None and claimed != count:
        raise accessor.fault("count", f"is {claimed:,}, where {count:,} elements are needed")
    if "bufferView" in accessor:
        values = _lay_over_view(document, accessor, dtype, claimed, width)
        if "sparse" not in accessor:
            return values
    rows, overrides = _sparse(document, accessor, dtype, width)
    with reading(accessor.place):
        if "bufferView" not in accessor and count is None:
            limits.check("elements without data", claimed - len(rows), _MOST_ZEROS)
        document.reserve(claimed * width * dtype.itemsize)
    values = values.copy() if "bufferView" in accessor else np.zeros((claimed, width), dtype)
    values[rows] = overrides
    return values


def as_floats(stored: np.ndarray, normalized: bool) -> np.ndarray:
    """Stored values as float32. Normalised integers become 0..1, or -1..1 if they are signed."""
    values = stored.astype(np.float32, copy=False)
    if stored.dtype.kind == "f" or not normalized:
        return values
    values /= np.iinfo(stored.dtype).max
    return np.maximum(values, -1, out=values)


def _sparse(document: Document, accessor: Element, dtype: np.dtype, width: int) -> tuple[np.ndarray, np.ndarray]:
    """The rows that an accessor overrides, and their values."""
    if "sparse" not in accessor:
        return np.empty(0, int), np.empty((0, width), dtype)
    sparse = accessor.child("sparse")
    indices, count = sparse.child("indices"), sparse.integer("count")
    rows = _lay_over_view(document, indices, indices.choice("componentType", _UNSIGNED), count, 1)[:, 0]
    if count and int(rows.max()) >= accessor.integer("count"):
        raise sparse.fault("indices", f"holds {rows.max():,}, but there are {accessor.integer('count'):,} elements")
    return rows, _lay_over_view(document, sparse.child("values"), dtype, count, width)


def _lay_over_view(document: Document, owner: Element, dtype: np.dtype, count: int, width: int) -> np.ndarray:
    view = document.one("bufferViews", owner, "bufferView")
    data = document.view_bytes(view)
    size = width * dtype.itemsize
    stride = view.integer("byteStride", 0) or size
    if not size <= stride <= 256:
        raise view.fault("byteStride", f"is {stride}, but must be from {size} to 256 for {owner.place}")
    start = owner.integer("byteOffset", 0)
    stop = start + (count - 1) * stride + size if count else start
    if stop > len(data):
        raise ValueError(
            f"{owner.place} needs {stop:,} bytes for {count:,} elements, but {view.place} has {len(data):,}"
        )
    return np.ndarray((count, width), dtype, data[start:stop], strides=(stride, dtype.itemsize))
