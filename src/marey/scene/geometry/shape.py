"""Frozen snapshots of a triangle mesh: what the renderer reads, and the keys under which it caches its work."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from marey.maths.arrays import frozen
from marey.scene.geometry.buffers import Bounds, Float32s, Frozen, Indices, Positions
from marey.scene.geometry.topology import (
    coincident_pairs,
    collapsed_faces,
    group_normals,
    have_opened,
    have_parted,
    smoothing_groups,
    vertex_groups,
    wire_edges,
)

_STEP = 1 << 14


@dataclass(frozen=True, eq=False, repr=False)
class Topology(Frozen):
    """What stays the same while a mesh's vertices move. Creases are found once, on the `rest` positions."""

    faces: Indices
    uv_sets: tuple[Float32s, ...]
    colors: Float32s | None
    """(V, 4) linear rgba, or None."""
    rest: tuple[Positions, Bounds]
    rest_normals: Float32s | None
    """The normals that were given. They say where the creases are, in place of `crease_angle`."""
    crease_angle: float

    @cached_property
    def smoothing_groups(self) -> tuple[Indices, int]:
        """(F, 3) numbers that are equal for corners which share a normal, and how many there are."""
        if self.rest_normals is None:
            return smoothing_groups(*self.rest, self.faces, self.crease_angle)
        return frozen(self._vertex_groups[self.faces]), int(self._vertex_groups.max(initial=-1)) + 1

    def normal_offsets(self, positions: Positions, bounds: Bounds) -> Float32s:
        """(V, 3): how the surface's own normals change from `rest` to `positions`. It needs `rest_normals`."""
        moved = group_normals(positions, bounds, self.faces, *self.smoothing_groups)
        return (moved - self._resting_normals).take(self._vertex_groups, axis=0)

    @cached_property
    def _vertex_groups(self) -> Indices:
        assert self.rest_normals is not None
        return vertex_groups(*self.rest, self.rest_normals)

    @cached_property
    def _resting_normals(self) -> Float32s:
        return group_normals(*self.rest, self.faces, *self.smoothing_groups)

    def following(self, positions: Positions, bounds: Bounds) -> "Topology":
        """The topology for new positions: this one, unless they open up something that was collapsed at rest.

        Vertices at one place, or a face with no area, say nothing about the creases that they will have when apart.
        """
        pairs, faces = self._collapsed
        if not (have_parted(positions, bounds, pairs) or have_opened(positions, bounds, faces)):
            return self
        low, high = self.rest[1].tolist()  # Normals that were given with a mere point are placeholders too.
        return replace(self, rest=(positions, bounds), rest_normals=None if low == high else self.rest_normals)

    @cached_property
    def _collapsed(self) -> tuple[np.ndarray, Indices]:
        by_angle = self.rest_normals is None
        return coincident_pairs(*self.rest), collapsed_faces(*self.rest, self.faces) if by_angle else self.faces[:0]

    @cached_property
    def used(self) -> np.ndarray | None:
        """(V,): whether some face has each vertex. None if all are used."""
        used = np.zeros(len(self.rest[0]), bool)
        for start in range(0, len(self.faces), _STEP):  # In steps, since NumPy widens indices to 64 bits.
            used[self.faces[start : start + _STEP].astype(np.intp)] = True
        return None if used.all() else used


class Shape(Frozen):
    """A topology with its vertices in one pose. Its arrays are checked, read-only and C-contiguous."""

    def __init__(
        self,
        topology: Topology,
        positions: Positions,
        bounds: Bounds,
        vertex_normals: Float32s | None = None,
        tangents: Float32s | None = None,
    ) -> None:
        self.topology = topology
        self.positions = positions
        self.bounds = bounds
        self.vertex_normals = vertex_normals
        """(V, 3) unit normals that were given, or None if they are to follow from the surface."""
        self.tangents = tangents
        """(V, 4): a direction of any length and a handedness of 1 or -1. None if they are to follow from the UVs."""

    @cached_property
    def normals(self) -> Float32s:
        """(N, 3) unit vectors, or zero where the surface has no area."""
        if self.vertex_normals is not None:
            return self.vertex_normals
        topology = self.topology
        return group_normals(self.positions, self.bounds, topology.faces, *topology.smoothing_groups)

    @cached_property
    def drawn_positions(self) -> Positions:
        """The positions that some face uses. `bounds` holds the others too."""
        used = self.topology.used
        return self.positions if used is None else frozen(self.positions[used])

    @property
    def normal_indices(self) -> Indices:
        """(F, 3): the row of `normals` for each corner of each face."""
        return self.topology.smoothing_groups[0] if self.vertex_normals is None else self.topology.faces

    @cached_property
    def edges(self) -> Indices:
        """(E, 2) vertex indices: each edge once, without the diagonals of faces that are flat in this pose."""
        return wire_edges(self.positions, self.bounds, self.topology.faces)
