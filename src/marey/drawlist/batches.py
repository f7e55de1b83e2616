"""Triangles, segments and points in one form, under identities that back ends can key their uploads on."""

from dataclasses import dataclass
from functools import cached_property
from weakref import WeakKeyDictionary

import numpy as np

from marey.scene.geometry.buffers import Bounds, Float32s, Indices, Positions
from marey.scene.geometry.shape import Shape, Topology
from marey.scene.strokes import Marks


@dataclass(frozen=True, eq=False)
class Connectivity:
    """All that stays the same while a batch's vertices move."""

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
class Batch:
    """Primitives of one kind. Only triangles have normals, and `normal_indices` (N, 3) into them."""

    connectivity: Connectivity
    positions: Positions
    bounds: Bounds
    normals: Float32s | None = None
    normal_indices: Indices | None = None


_faces: WeakKeyDictionary[Topology, Connectivity] = WeakKeyDictionary()
_wires: WeakKeyDictionary[Topology, Connectivity] = WeakKeyDictionary()
_triangles: WeakKeyDictionary[Shape, Batch] = WeakKeyDictionary()
_edges: WeakKeyDictionary[Shape, Batch] = WeakKeyDictionary()
_strokes: WeakKeyDictionary[Marks, Batch] = WeakKeyDictionary()


def triangles_of(shape: Shape) -> Batch:
    if (batch := _triangles.get(shape)) is None:
        topology = shape.topology
        faces = _faces.setdefault(topology, Connectivity(topology.faces, topology.uv_sets, topology.colors))
        batch = _triangles[shape] = Batch(faces, shape.positions, shape.bounds, shape.normals, shape.normal_indices)
    return batch


def edges_of(shape: Shape) -> Batch:
    if (batch := _edges.get(shape)) is None:
        wires = _wires.setdefault(shape.topology, Connectivity(shape.edges, (), shape.topology.colors))
        batch = _edges[shape] = Batch(wires, shape.positions, shape.bounds)
    return batch


def strokes_of(marks: Marks) -> Batch:
    if (batch := _strokes.get(marks)) is None:
        indices = np.arange(len(marks.positions), dtype=np.int32)[:, None] if marks.segments is None else marks.segments
        batch = _strokes[marks] = Batch(Connectivity(indices, (), marks.colors), marks.positions, marks.bounds)
    return batch
