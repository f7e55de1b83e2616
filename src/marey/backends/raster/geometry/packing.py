"""Cutting a geometry into packets: 16 primitives that lie close together, with their corners spelt out in lanes."""

from dataclasses import dataclass, field
from functools import cache
from weakref import WeakKeyDictionary, ref

import numpy as np

from marey.backends.raster.layout import BOUNDS, PACKET, Pack
from marey.drawlist.geometry import BufferGeometry, Connectivity
from marey.jit.compiler import inline, kernel
from marey.jit.lanes import WIDTH, Floats, absolute, highest_lane, lowest_lane, maximum, minimum, rint, sqrt, where
from marey.jit.memory import load_many, read, store, write
from marey.jit.structs import aligned
from marey.jit.vectors import cross, dot, minus, scaled
from marey.maths.arrays import frozen
from marey.scene.geometry.buffers import in_float32

_CELL_BITS, _PLACE_BITS = 10, 20
"""Along each axis: of the cells that the Z-shaped curve visits, and of the finer places that halve its runs."""
_RUN_BITS = 8
"""A run has 256 primitives."""
_CORNERS = {3: (0, 1, 2), 2: (0, 1, 0), 1: (0, 0, 0)}
"""A segment or a point is a triangle that repeats its first vertex."""
_NO_NORMALS = frozen(np.zeros((0, 3), np.float32))
_NO_TANGENTS = np.empty(0, np.float32)
_NO_CONE = 2.0
"""A sine that never lets a packet be culled."""


@dataclass
class _Order:
    """What all geometries with one connectivity share."""

    faces: np.ndarray
    varyings: list[np.ndarray] = field(default_factory=list)
    """Empty until they are needed. Of threads that race to make them, all use the first's, so none is freed in use."""
    latest: Pack | None = None


_orders: WeakKeyDictionary[Connectivity, _Order] = WeakKeyDictionary()
_packs: WeakKeyDictionary[BufferGeometry, ref[Pack]] = WeakKeyDictionary()


def pack_of(geometry: BufferGeometry, mapped: bool) -> Pack:
    """A geometry's pack, with its varyings if it is `mapped`.

    A pack lasts while it is drawn, or is the latest of its kind: frames of a deforming mesh keep their geometries.
    """
    if (order := _orders.get(geometry.connectivity)) is None:
        order = _orders.setdefault(geometry.connectivity, _Order(_clustered(geometry)))
    if geometry not in _packs or (pack := _packs[geometry]()) is None:
        pack = order.latest = _pack(geometry, order.faces)
        _packs[geometry] = ref(pack)
    if mapped:
        if not order.varyings:
            order.varyings.append(_varyings(geometry.connectivity, order.faces))
        pack.varyings, pack.pairs = order.varyings[0], order.varyings[0].shape[1]
        if geometry.tangents is not None and not pack.tangents.size:
            pack.tangents = _in_pairs(np.hsplit(geometry.tangents, 2), geometry.connectivity.indices, order.faces)
    return pack


def _pack(geometry: BufferGeometry, faces: np.ndarray) -> Pack:
    positions, origin = in_float32(geometry.positions, geometry.bounds)
    packets = -(-len(faces) // WIDTH)
    corners, bounds = aligned(packets * PACKET), aligned(-(-packets // WIDTH) * BOUNDS)
    normals = aligned(0 if geometry.normals is None else packets * PACKET, np.int16)
    directions = _NO_NORMALS if geometry.normals is None else geometry.normals
    indices = frozen(geometry.connectivity.indices)
    direction_indices = indices if geometry.normal_indices is None else geometry.normal_indices
    _spell_out(positions, indices, directions, direction_indices, faces, corners, normals)
    _enclose(corners, bounds)
    return Pack(origin=origin, corners=corners, normals=normals, bounds=bounds, faces=faces, tangents=_NO_TANGENTS)


def _clustered(geometry: BufferGeometry) -> np.ndarray:
    """The primitives, in an order in which each packet is compact."""
    indices, (low, high) = geometry.connectivity.indices, geometry.bounds
    if len(indices) <= WIDTH:
        return np.arange(len(indices), dtype=np.int32)
    scale = (2**_PLACE_BITS - 1) / ((high - low).max() or 1) / indices.shape[1]
    middles = np.zeros((3, len(indices)), np.int32)
    for axis in range(3):
        places = ((geometry.positions[:, axis] - low[axis]) * scale).astype(np.int32)
        for corner in indices.T:
            middles[axis] += places.take(corner)
    return _halved(_morton_order(middles >> _PLACE_BITS - _CELL_BITS), middles)


def _morton_order(cells: np.ndarray) -> np.ndarray:
    """The order of some cells (3, N) along a Z-shaped curve."""
    keys = np.arange(cells.shape[1], dtype=np.int64)
    for axis in range(3):
        keys |= (_spread_bits() << 32 + axis).take(cells[axis], mode="clip")
    keys.sort()
    return keys.astype(np.int32)


def _halved(order: np.ndarray, places: np.ndarray) -> np.ndarray:
    """Cut each run of a rough order in two across its longest side, again and again, down to packets.

    The curve leaps about, so its runs of 16 would each reach over several times as many tiles.
    """
    count, size = len(order), 2**_RUN_BITS
    order = np.pad(order, (0, -count % size), "edge")
    places = places.take(order, axis=1)
    while size > WIDTH:
        starts = np.arange(0, len(order), size)
        sides = np.maximum.reduceat(places, starts, axis=1) - np.minimum.reduceat(places, starts, axis=1)
        keys = places.reshape(3, -1, size)[sides.argmax(axis=0), np.arange(len(starts))]
        keys.flat[count:] = 2**_PLACE_BITS  # The padding stays last.
        keys = keys << _RUN_BITS | np.arange(size, dtype=np.int32)
        keys.sort()
        moves = ((keys & size - 1) + starts[:, None]).ravel()
        order, places, size = order.take(moves), places.take(moves, axis=1), size // 2
    return order[:count]


@cache
def _spread_bits() -> np.ndarray:
    numbers = np.arange(2**_CELL_BITS)
    return np.sum([(numbers >> bit & 1) << 3 * bit for bit in range(_CELL_BITS)], axis=0)


def _varyings(connectivity: Connectivity, faces: np.ndarray) -> np.ndarray:
    pairs = list(connectivity.uv_sets)
    if connectivity.colors is not None:
        pairs += np.hsplit(connectivity.colors, 2)
    return _in_pairs(pairs, connectivity.indices, faces)


def _in_pairs(pairs: list[np.ndarray], indices: np.ndarray, faces: np.ndarray) -> np.ndarray:
    """For each packet, a `PAIR` of each of some arrays (V, 2)."""
    packets = -(-len(faces) // WIDTH)
    varyings = aligned(packets * len(pairs) * 6 * WIDTH).reshape(packets, len(pairs), 3, 2, WIDTH)
    padded = np.resize(faces, packets * WIDTH)
    for corner, column in enumerate(_CORNERS[indices.shape[1]]):
        vertices = indices[padded, column]
        for number, pair in enumerate(pairs):
            varyings[:, number, corner] = pair.take(vertices, axis=0).reshape(packets, WIDTH, 2).transpose(0, 2, 1)
    return varyings


@kernel
def _spell_out(
    positions: np.ndarray,
    indices: np.ndarray,
    directions: np.ndarray,
    direction_indices: np.ndarray,
    faces: np.ndarray,
    corners: np.ndarray,
    normals: np.ndarray,
) -> None:
    """The last packet is filled up with triangles of no size."""
    count, arity = indices.shape
    for place in range(corners.size // 9):
        face = read(faces, minimum(place, count - 1))
        for corner in range(3):
            column = corner if corner < arity and place < count else 0
            at = (place >> 4) * PACKET + 3 * corner * WIDTH + (place & 15)
            vertex = 3 * read(indices, arity * face + column)
            for axis in range(3):
                write(corners, at + axis * WIDTH, read(positions, vertex + axis))
            if normals.size:
                vertex = 3 * read(direction_indices, 3 * face + column)
                for axis in range(3):
                    write(normals, at + axis * WIDTH, np.int16(rint(read(directions, vertex + axis) * 32000)))


@kernel
def _enclose(corners: np.ndarray, bounds: np.ndarray) -> None:
    """Give each packet a box, and a cone that holds the normals of all its faces."""
    store(bounds, bounds.size - BOUNDS, (0, 0, 0, 0, 0, 0, 0, 0, 0, 0))
    for packet in range(corners.size // PACKET):
        at = (packet >> 4) * BOUNDS + (packet & 15)
        a = load_many(corners, packet * PACKET, 3)
        b = load_many(corners, packet * PACKET + 3 * WIDTH, 3)
        c = load_many(corners, packet * PACKET + 6 * WIDTH, 3)
        size = np.float32(0)
        for axis in range(3):
            low, high = _range(minimum(minimum(a[axis], b[axis]), c[axis]), maximum(maximum(a[axis], b[axis]), c[axis]))
            write(bounds, at + axis * WIDTH, (high + low) / 2)
            write(bounds, at + (3 + axis) * WIDTH, (high - low) / 2)
            size = maximum(size, high - low)

        normal = cross(scaled(minus(b, a), 1 / size), scaled(minus(c, a), 1 / size))
        length = sqrt(dot(normal, normal))
        has_area = length > 0
        normal = scaled(normal, where(has_area, 1 / length, 0))
        middle = _middle(normal[0], has_area), _middle(normal[1], has_area), _middle(normal[2], has_area)
        length = sqrt(middle[0] * middle[0] + middle[1] * middle[1] + middle[2] * middle[2])
        cosine = lowest_lane(where(has_area, normal[0] * middle[0] + normal[1] * middle[1] + normal[2] * middle[2], 2))
        for axis in range(3):
            write(bounds, at + (6 + axis) * WIDTH, middle[axis] / length)
        cosine /= length
        write(bounds, at + 9 * WIDTH, sqrt(absolute(1 - cosine * cosine)) + 0.01 if 0 < cosine < 1.001 else _NO_CONE)


@inline
def _range(lows: Floats, highs: Floats) -> tuple[float, float]:
    return lowest_lane(lows), highest_lane(highs)


@inline
def _middle(values: Floats, counted: Floats) -> float:
    return lowest_lane(where(counted, values, 1)) + highest_lane(where(counted, values, -1))
