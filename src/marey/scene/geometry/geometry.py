"""Triangle meshes as users build and edit them."""

import math
from collections.abc import Iterable, Mapping
from typing import Any, ClassVar

import numpy as np
from numpy.typing import ArrayLike

from marey import limits
from marey.maths.arrays import frozen
from marey.scene.attributes import Guarded
from marey.scene.color import linear_colors, srgb_colors
from marey.scene.edits import between, note_edit
from marey.scene.geometry import topology
from marey.scene.geometry.buffers import (
    Bounds,
    Float32s,
    Indices,
    Positions,
    as_float32,
    as_indices,
    as_positions,
    numbers,
)
from marey.scene.geometry.shape import Shape, Topology

CREASE_ANGLE = math.radians(40)

_fold = between(0, math.pi, "an angle from 0 to pi radians")


class Geometry(Guarded):
    """Triangles that any number of meshes can share. It keeps read-only copies of its arrays.

    `positions` is (V, 3). `faces` is (F, 3) indices, counter-clockwise seen from the front. The rest have a row for
    each vertex: `normals`, `uvs` ((0, 0) is a texture's top left), `extra_uvs` (for textures whose `uv_set` is 1, 2...)
    and sRGB `colors` (0 to 1, or uint8).

    Without `normals` the surface is smooth, but for folds sharper than `crease_angle`: 0 shows every facet, pi none.
    `tangents` (V, 4) orient a normal map as in glTF: red tilts along xyz, and green along w times normal x xyz.
    Without them, or where they are zero, the map follows the texture coordinates.
    """

    __slots__ = ("__weakref__", "_shape")
    _refused: ClassVar[Mapping[str, str]] = {"vertices points": "assign positions"}

    def __init__(
        self,
        positions: ArrayLike,
        faces: ArrayLike,
        *,
        normals: ArrayLike | None = None,
        tangents: ArrayLike | None = None,
        uvs: ArrayLike | None = None,
        colors: ArrayLike | None = None,
        extra_uvs: Iterable[ArrayLike] = (),
        crease_angle: float = CREASE_ANGLE,
    ) -> None:
        faces = numbers(faces, "faces", (None, 3))
        limits.check("triangles", len(faces), limits.TRIANGLES)
        rest = as_positions(positions)
        count = len(rest[0])
        uv_sets = list(extra_uvs)
        if uvs is not None:
            uv_sets.insert(0, uvs)
        elif uv_sets:
            raise ValueError("extra_uvs follow the first set of texture coordinates: give uvs too")
        if tangents is not None and normals is None:
            raise ValueError("tangents make a frame with the normals: give normals too")
        indices = as_indices(faces, "faces", (None, 3), count)
        topology = Topology(
            indices,
            tuple(frozen(as_float32(uv_set, "uvs", (count, 2))) for uv_set in uv_sets),
            None if colors is None else frozen(linear_colors(colors, count)),
            rest,
            None if normals is None else _unit_normals(normals, *rest, indices),
            _fold(crease_angle, "crease_angle"),
        )
        self._shape = Shape(
            topology, *rest, topology.rest_normals, None if tangents is None else _tangents(tangents, count)
        )

    @classmethod
    def from_trimesh(cls, mesh: Any) -> "Geometry":
        """Copy a `trimesh.Trimesh`, with its texture coordinates and its vertex or face colours.

        Vertices keep their order, unless faces have colours: then each face gets three vertices of its own.
        """
        if not hasattr(mesh, "faces"):
            raise TypeError(f"expected a trimesh.Trimesh, not a {type(mesh).__name__}; marey.load takes a whole scene")
        visual = mesh.visual
        kind = getattr(visual, "kind", None)
        if kind == "face":
            corners = np.asarray(mesh.faces).ravel()
            faces = np.arange(len(corners)).reshape(-1, 3)
            return cls(mesh.vertices[corners], faces, colors=np.repeat(visual.face_colors, 3, axis=0))
        uvs = getattr(visual, "uv", None)
        return cls(
            mesh.vertices,
            mesh.faces,
            uvs=None if uvs is None else np.asarray(uvs)[:, :2] * (1, -1) + (0, 1),  # trimesh's v runs upward
            colors=visual.vertex_colors if kind == "vertex" else None,
        )

    @property
    def shape(self) -> Shape:
        """A frozen snapshot, which is the same object until the next edit."""
        return self._shape

    @property
    def positions(self) -> Positions:
        """(V, 3). Assign as many new ones to deform the surface: it is fast, and the normals follow."""
        return self._shape.positions

    @positions.setter
    def positions(self, value: ArrayLike) -> None:
        positions, bounds = as_positions(value, len(self.positions))
        self._shape = Shape(self._shape.topology.following(positions, bounds), positions, bounds)
        note_edit(self)

    @property
    def faces(self) -> Indices:
        return self._shape.topology.faces

    @property
    def normals(self) -> Float32s:
        """(V, 3) unit vectors. A vertex on a crease is drawn with several normals, and reads as their blend here."""
        shape = self._shape
        if shape.vertex_normals is not None:
            return shape.vertex_normals
        return topology.group_normals(shape.positions, shape.bounds, self.faces, self.faces, len(self.positions))

    @property
    def tangents(self) -> Float32s | None:
        """(V, 4), or None. New `positions` discard them, as they do the normals that were given."""
        return self._shape.tangents

    @property
    def uvs(self) -> Float32s | None:
        return next(iter(self._shape.topology.uv_sets), None)

    @property
    def extra_uvs(self) -> tuple[Float32s, ...]:
        return self._shape.topology.uv_sets[1:]

    @property
    def colors(self) -> Float32s | None:
        """(V, 4) sRGB and alpha from 0 to 1, or None."""
        linear = self._shape.topology.colors
        return None if linear is None else frozen(srgb_colors(linear))

    def __repr__(self) -> str:
        return f"<Geometry of {len(self.positions):,} vertices and {len(self.faces):,} triangles>"


def _tangents(value: ArrayLike, count: int) -> Float32s:
    tangents = as_float32(value, "tangents", (count, 4))
    tangents[:, 3] = np.where(tangents[:, 3] < 0, -1, 1)
    return frozen(tangents)


def _unit_normals(value: ArrayLike, positions: Positions, bounds: Bounds, faces: Indices) -> Float32s:
    """Normalise the given normals. Those of zero length, which files often hold, are taken from the surface."""
    normals = as_float32(value, "normals", (len(positions), 3))
    lengths = np.sqrt(np.einsum("ij,ij->i", normals, normals, dtype=np.float64))
    missing = lengths == 0
    lengths[missing] = 1
    normals /= lengths[:, None]
    if missing.any():
        normals[missing] = topology.group_normals(positions, bounds, faces, faces, len(normals))[missing]
    return frozen(normals)
