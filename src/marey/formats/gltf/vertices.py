"""A primitive's vertices, and the points, lines or triangles that its mode makes of them."""

from collections.abc import Callable
from itertools import count, takewhile

import numpy as np

from marey.formats.gltf import draco
from marey.formats.gltf.accessors import as_floats, read_indices, read_stored
from marey.formats.gltf.document import Document
from marey.formats.gltf.element import Element

TRIANGLES = 4


class Vertices:
    """Reads the attributes of the vertices that a primitive uses. Many primitives may share one long accessor."""

    def __init__(self, document: Document, primitive: Element) -> None:
        self._document = document
        self._attributes = attributes = primitive.child("attributes")
        self._decoded: dict[str, np.ndarray] = {}
        assemble, indices = primitive.choice("mode", _MODES, TRIANGLES), None
        positions = document.one("accessors", attributes, "POSITION")
        if packed := primitive.extension("KHR_draco_mesh_compression"):
            # Draco splits and merges vertices, so the accessors' counts are only near the truth.
            most = 2 * (positions.integer("count") + index_count(document, primitive))
            self._decoded, indices = draco.decode(document, primitive, packed, most)
        if indices is not None:
            assemble = _MODES[TRIANGLES]
        elif "indices" in primitive:
            indices = read_indices(document, document.one("accessors", primitive, "indices"))
        self._count = len(
            self._decoded["POSITION"] if "POSITION" in self._decoded else read_stored(document, positions, "VEC3")
        )
        self._rows: slice | np.ndarray = slice(None)
        if indices is None:
            indices = np.arange(self._count, dtype=np.int32)
        elif len(indices):
            if indices.max() >= self._count:
                raise primitive.fault("indices", f"holds {indices.max():,}, but there are {self._count:,} vertices")
            self._rows, indices = _used(indices, self._count)
        try:
            self.elements = assemble(indices)
            """Vertex indices: (N, 1) for points, (N, 2) for lines and (N, 3) for triangles."""
        except ValueError:
            raise ValueError(f"{primitive.place} has {len(indices):,} vertices, which is wrong for its mode") from None

    def __contains__(self, name: str) -> bool:
        return name in self._attributes

    def sets(self, prefix: str) -> list[str]:
        """The names of the attributes `prefix`_0, `prefix`_1 and so on."""
        return list(takewhile(self.__contains__, (f"{prefix}_{index}" for index in count())))

    def read(self, name: str, *types: str, fractions: bool = False) -> np.ndarray:
        """An attribute as float32 (V, width). Integers that stand for `fractions` are normalised, flagged or not."""
        accessor = self._document.one("accessors", self._attributes, name)
        if name not in self._decoded:
            stored = read_stored(self._document, accessor, *types, count=self._count)
        elif f"VEC{(stored := self._decoded[name]).shape[-1]}" not in types:
            raise self._attributes.fault(name, f"must be {' or '.join(types)}, but its Draco data is not")
        return as_floats(stored[self._rows], fractions or accessor.flag("normalized"))

    def read_offsets(self, target: Element, name: str) -> np.ndarray:
        """What a morph target adds to an attribute, (V, 3)."""
        accessor = self._document.one("accessors", target, name)
        stored = read_stored(self._document, accessor, "VEC3", count=self._count)
        return as_floats(stored[self._rows], accessor.flag("normalized"))


def index_count(document: Document, primitive: Element) -> int:
    """How many vertices a primitive claims to draw, with repeats."""
    owner, key = (primitive, "indices") if "indices" in primitive else (primitive.child("attributes"), "POSITION")
    return document.one("accessors", owner, key).integer("count")


def _used(indices: np.ndarray, count: int) -> tuple[slice | np.ndarray, np.ndarray]:
    """The rows that `indices` use, in their own order, and the indices into those."""
    if len(indices) < count // 8:
        return np.unique(indices, return_inverse=True)
    is_used = np.zeros(count, bool)
    is_used[indices] = True
    if is_used.all():
        return slice(None), indices
    return np.flatnonzero(is_used), (np.cumsum(is_used, dtype=np.int32) - 1)[indices]


def _strip(indices: np.ndarray) -> np.ndarray:
    faces = np.column_stack([indices[:-2], indices[1:-1], indices[2:]])
    faces[1::2] = faces[1::2, [0, 2, 1]]
    return faces


def _fan(indices: np.ndarray) -> np.ndarray:
    return np.column_stack([indices[1:-1], indices[2:], np.resize(indices[:1], len(indices[2:]))])


_MODES: dict[int, Callable[[np.ndarray], np.ndarray]] = {
    0: lambda indices: indices[:, None],
    1: lambda indices: indices.reshape(-1, 2),
    2: lambda indices: np.column_stack([indices, np.roll(indices, -1)]),
    3: lambda indices: np.column_stack([indices[:-1], indices[1:]]),
    TRIANGLES: lambda indices: indices.reshape(-1, 3),
    5: _strip,
    6: _fan,
}
"""Points; lines, a line loop and a line strip; triangles, a triangle strip and a fan."""
