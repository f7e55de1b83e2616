"""Triangles, segments and points in one form, under identities that back ends can key their uploads on."""

import math
from dataclasses import dataclass
from functools import cached_property
from typing import Any
from weakref import WeakKeyDictionary, ref

import numpy as np

from marey.scene.geometry.buffers import Bounds, Float32s, Indices, Positions
from marey.scene.geometry.shape import Shape, Topology
from marey.scene.geometry.topology import sharp_edges
from marey.scene.strokes import FrozenStroke


@dataclass(frozen=True, eq=False)
class Connectivity:
    """All that stays the same while a geometry's vertices move."""

    indices: Indices
    """(N, 3) for triangles, (N, 2) for segments, (N, 1) for points."""
    uv_sets: tuple[Float32s, ...]
    colors: Float32s | None
    """(V, 4) linear rgba."""

    @cached_property
    def fades(self) -> bool:
        """Whether some vertex's alpha is under 1."""
        return self.colors is not None and bool(self.colors[:, 3].min(initial=1) < 1)


@dataclass(frozen=True, eq=False)
class BufferGeometry:
    """Primitives of one kind. Only triangles have normals, and `normal_indices` (N, 3) into them."""

    connectivity: Connectivity
    positions: Positions
    bounds: Bounds
    normals: Float32s | None = None
    normal_indices: Indices | None = None
    tangents: Float32s | None = None
    """(V, 4), as in `Shape`."""


_DENSE = 1500
"""Triangles."""
_SHARP = math.radians(35)
_LAMP = np.array([0.48, -0.36, 0.8])

_faces: WeakKeyDictionary[Topology, Connectivity] = WeakKeyDictionary()
_wires: WeakKeyDictionary[Topology, Connectivity] = WeakKeyDictionary()
_triangles: WeakKeyDictionary[Shape, BufferGeometry] = WeakKeyDictionary()
_edges: WeakKeyDictionary[Shape, BufferGeometry] = WeakKeyDictionary()
_sharp_wires: WeakKeyDictionary[Topology, Connectivity] = WeakKeyDictionary()
_creases: WeakKeyDictionary[Shape, BufferGeometry] = WeakKeyDictionary()
_strokes: WeakKeyDictionary[FrozenStroke, BufferGeometry] = WeakKeyDictionary()
_sources: WeakKeyDictionary[BufferGeometry, ref[Shape | FrozenStroke]] = WeakKeyDictionary()


def triangles_of(shape: Shape) -> BufferGeometry:
    if (geometry := _triangles.get(shape)) is None:
        topology = shape.topology
        faces = _faces.setdefault(topology, Connectivity(topology.faces, topology.uv_sets, topology.colors))
        geometry = _triangles[shape] = _made_from(shape, faces, shape.normals, shape.normal_indices, shape.tangents)
    return geometry


def is_dense(shape: Shape) -> bool:
    """Whether its wires would run together into a blot, where it is a part of a picture."""
    return len(shape.topology.faces) > _DENSE


def edges_of(shape: Shape) -> BufferGeometry:
    if (geometry := _edges.get(shape)) is None:
        topology, wires = shape.topology, _wires.get(shape.topology)
        if wires is None or not np.array_equal(wires.indices, shape.edges):
            colors = wires.colors if wires else _shaded(topology) if is_dense(shape) else topology.colors
            wires = _wires[topology] = Connectivity(shape.edges, (), colors)
        geometry = _edges[shape] = _made_from(shape, wires)
    return geometry


def creases_of(shape: Shape) -> BufferGeometry:
    """Its borders, and the edges that are sharp when it is at rest."""
    if (geometry := _creases.get(shape)) is None:
        if (wires := _sharp_wires.get(topology := shape.topology)) is None:
            edges = sharp_edges(*topology.rest, topology.faces, _SHARP)
            wires = _sharp_wires[topology] = Connectivity(edges, (), topology.colors)
        geometry = _creases[shape] = _made_from(shape, wires)
    return geometry


def _shaded(topology: Topology) -> Float32s:
    """Vertex colours that darken where the mesh at rest turns from a lamp, so that merged wires still show its form."""
    (positions, _), faces = topology.rest, topology.faces
    a, b, c = positions[faces.T].astype(float)
    normals = np.cross(b - a, c - a)
    facing = normals @ _LAMP / np.maximum(np.linalg.norm(normals, axis=1), 1e-300)
    sums, counts = (np.bincount(faces.ravel(), each, len(positions)) for each in (facing.repeat(3), None))
    colors = np.ones((len(positions), 4), np.float32) if topology.colors is None else topology.colors.copy()
    colors[:, :3] *= (0.7 + 0.3 * sums / np.maximum(counts, 1))[:, None] ** 2
    return colors


def strokes_of(stroke: FrozenStroke) -> BufferGeometry:
    if (geometry := _strokes.get(stroke)) is None:
        if (indices := stroke.segments) is None:
            indices = np.arange(len(stroke.positions), dtype=np.int32)[:, None]
        geometry = _strokes[stroke] = _made_from(stroke, Connectivity(indices, (), stroke.colors))
    return geometry


def superseded_bytes(geometry: BufferGeometry) -> int:
    """The size of a geometry's vertices once its node has moved on to others, and until then 0."""
    if (source := _sources.get(geometry)) is None or source() is not None:
        return 0
    return sum(array.nbytes for array in (geometry.positions, geometry.normals, geometry.tangents) if array is not None)


def _made_from(source: Shape | FrozenStroke, connectivity: Connectivity, *directions: Any) -> BufferGeometry:
    geometry = BufferGeometry(connectivity, source.positions, source.bounds, *directions)
    _sources[geometry] = ref(source)
    return geometry
