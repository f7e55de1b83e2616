"""Frozen snapshots of a triangle mesh: what the renderer reads, and the keys under which it caches its work."""

from functools import cached_property

from marey.scene import surface
from marey.scene.buffers import Bounds, Float32s, Frozen, Indices, Positions, frozen


class Topology(Frozen):
    """What stays the same while a mesh's vertices move. Creases and edges are found once, on the `rest` positions."""

    def __init__(
        self, faces: Indices, uv_sets: tuple[Float32s, ...], colors: Float32s | None, rest: tuple[Positions, Bounds]
    ) -> None:
        self.faces = faces
        self.uv_sets = uv_sets
        self.colors = colors
        """(V, 4) linear rgba, or None."""
        self.rest = rest

    @cached_property
    def smoothing_groups(self) -> tuple[Indices, int]:
        return surface.smoothing_groups(*self.rest, self.faces)

    @cached_property
    def edges(self) -> Indices:
        return surface.wire_edges(*self.rest, self.faces)


class Shape(Frozen):
    """A topology with its vertices in one pose. Its arrays are checked, read-only and C-contiguous."""

    def __init__(
        self, topology: Topology, positions: Positions, bounds: Bounds, vertex_normals: Float32s | None = None
    ) -> None:
        self.topology = topology
        self.positions = positions
        self.bounds = bounds
        self.vertex_normals = vertex_normals
        """(V, 3) unit normals that were given, or None if they are to follow from the surface."""

    @cached_property
    def normals(self) -> Float32s:
        """(N, 3) unit vectors, or zero where the surface has no area."""
        if self.vertex_normals is not None:
            return self.vertex_normals
        topology = self.topology
        return frozen(surface.group_normals(self.positions, self.bounds, topology.faces, *topology.smoothing_groups))

    @property
    def normal_indices(self) -> Indices:
        """(F, 3): the row of `normals` for each corner of each face."""
        return self.topology.smoothing_groups[0] if self.vertex_normals is None else self.topology.faces

    @property
    def edges(self) -> Indices:
        """(E, 2) vertex indices: each edge once, without the diagonals of flat faces."""
        return self.topology.edges
