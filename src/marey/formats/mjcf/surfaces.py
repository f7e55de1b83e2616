"""The surfaces of geoms and sites, with the texture coordinates that MuJoCo gives them."""

from functools import cache
from typing import Any, NamedTuple

import numpy as np

from marey.formats.meshes.indexing import Attribute, build_geometry
from marey.formats.mjcf import shapes
from marey.formats.mjcf.materials import UNCHANGED, UvTransform
from marey.formats.mjcf.textures import cube_mapped, texture_pixels
from marey.maths.arrays import Floats
from marey.scene.geometry.geometry import Geometry

PLANE, HEIGHT_FIELD, SPHERE, CAPSULE, ELLIPSOID, CYLINDER, BOX, MESH, SDF = range(9)
HORIZON = 1000.0
"""How far a plane without a size reaches from its origin."""
_SLICES = 48
_LENGTHS = 2
"""Along a tube. With an edge round its middle, the line that many cube textures have there stays straight."""


class Surface(NamedTuple):
    """All that a surface depends on."""

    kind: int
    size: tuple[float, float, float]
    """Half of each side. A capsule's leaves out its ends, and a plane's is 0 where it has no end."""
    asset: int
    """The mesh or height field."""
    cube: int = -1
    """The cube texture that it wears."""
    is_uniform: bool = False
    """Whether that is looked up by a point of the shape as it is, rather than by one of the unit shape."""

    @classmethod
    def of(cls, kind: int, size: Floats, asset: int = -1) -> "Surface":
        x, y, z = size.tolist()
        sides = {PLANE: (max(x, 0), max(y, 0), 1), SPHERE: (x, x, x), CAPSULE: (x, x, y), CYLINDER: (x, x, y)}
        return cls(int(kind), sides.get(kind, (x, y, z)), int(asset))

    def geometry(self, model: Any) -> Geometry:
        """With coordinates for its `cube`, or else for a 2D texture under `uv_transform`."""
        surface = self._asset(model) if self._is_asset else self._primitive()
        if self.cube < 0:
            return surface
        is_as_drawn = self._is_asset or self.kind == PLANE
        directions = surface.positions if is_as_drawn else _unit_shape(self.kind).positions
        directions = directions * (np.where(self.size, self.size, 1) if self.is_uniform else 1.0)
        triangles = np.hstack([directions, surface.positions, surface.normals])[surface.faces]
        if self._is_asset:  # its normals differ from corner to corner, and can be found again
            triangles = triangles[..., :6]
        triangles, uvs = cube_mapped(triangles, texture_pixels(model, self.cube).shape)
        corners = triangles.reshape(-1, triangles.shape[-1])
        normals = None if self._is_asset else corners[:, 6:]
        return Geometry(
            corners[:, 3:6], np.arange(len(corners)).reshape(-1, 3), normals=normals, uvs=uvs.reshape(-1, 2)
        )

    def uv_transform(self, model: Any, material: int) -> UvTransform:
        """How often a material's texture repeats: across the shape, or across a unit of length if it is uniform."""
        if self.cube >= 0:
            return UNCHANGED
        repeat = np.where(model.mat_texrepeat[material] > 0, model.mat_texrepeat[material], 1.0)
        u, v = (repeat * (self._half_sides if model.mat_texuniform[material] else 1)).tolist()
        shift = -0.5 if (self._is_asset and not self._has_uvs(model)) or (self.kind == PLANE and 0 in self.size) else 0
        return u, 0, shift, 0, v, shift

    @property
    def _is_asset(self) -> bool:
        return self.kind in (HEIGHT_FIELD, MESH, SDF)

    @property
    def _half_sides(self) -> Floats:
        return np.array([side or 1.0 for side in self.size[:2]])

    def _has_uvs(self, model: Any) -> bool:
        return self.kind != HEIGHT_FIELD and model.mesh_texcoordadr[self.asset] >= 0

    def _projected(self, positions: np.ndarray) -> Floats:
        """Texture coordinates from above, with (0, 0) in the middle."""
        return positions[:, :2] / self._half_sides * (0.5, -0.5)

    def _primitive(self) -> Geometry:
        unit = _unit_shape(self.kind)
        size = np.array([side or HORIZON * (self.kind == PLANE) for side in self.size])
        uvs: np.ndarray | None = unit.uvs
        positions, normals = unit.positions * size, unit.normals
        if self.kind == PLANE:
            uvs = self._projected(positions) + 0.5 * np.sign(self.size[:2])
        elif self.kind == CAPSULE:
            along = unit.positions[:, 2].clip(-1, 1)
            positions[:, 2] = along * size[2] + (unit.positions[:, 2] - along) * size[0]
        elif self.kind == ELLIPSOID:
            normals = normals / size
        return Geometry(positions, unit.faces, normals=normals, uvs=uvs)

    def _asset(self, model: Any) -> Geometry:
        if self.kind == HEIGHT_FIELD:
            positions, faces = _indexed(shapes.height_field(model, self.asset).positions)
            return Geometry(positions, faces, uvs=self._projected(positions))
        mesh = self.asset
        positions = model.mesh_vert[model.mesh_vertadr[mesh] :][: model.mesh_vertnum[mesh]]
        own = slice(model.mesh_faceadr[mesh], model.mesh_faceadr[mesh] + model.mesh_facenum[mesh])
        uvs = Attribute(self._projected(positions))
        if self._has_uvs(model):
            values = model.mesh_texcoord[model.mesh_texcoordadr[mesh] :][: model.mesh_texcoordnum[mesh]]
            uvs = Attribute(values, model.mesh_facetexcoord[own])
        attributes = {"uvs": upward(uvs)}
        if (model.mesh_facenormal[own] != model.mesh_face[own]).any():  # else they may be MuJoCo's, which blur edges
            values = model.mesh_normal[model.mesh_normaladr[mesh] :][: model.mesh_normalnum[mesh]]
            attributes["normals"] = Attribute(values, model.mesh_facenormal[own])
        return build_geometry(positions, model.mesh_face[own], attributes)[0]


def upward(uvs: Attribute) -> Attribute:
    """MuJoCo's texture coordinates, as `build_geometry` takes them."""
    return Attribute(uvs.values * (1, -1) + (0, 1), uvs.rows)


@cache
def _unit_shape(kind: int) -> Geometry:
    """From -1 to 1 on each axis, and for a capsule that and its ends."""
    if kind == CAPSULE:
        parts = [shapes.tube(_SLICES, _LENGTHS), *(shapes.cap(side, _SLICES, _SLICES // 2) for side in (1, -1))]
    elif kind in (SPHERE, ELLIPSOID):
        parts = [shapes.sphere(_SLICES, _SLICES // 2)]
    else:
        parts = [
            shapes.cylinder(_SLICES, _LENGTHS)
            if kind == CYLINDER
            else shapes.box(1)
            if kind == BOX
            else shapes.square()
        ]
    vertices, faces = _indexed(np.concatenate(shapes.joined(*parts), axis=-1))
    return Geometry(vertices[:, :3], faces, normals=vertices[:, 3:6], uvs=vertices[:, 6:])


def _indexed(corners: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The distinct rows of `corners` (F, 3, columns), and the faces that they make."""
    rows = np.ascontiguousarray(corners.reshape(-1, corners.shape[-1]))
    _, first, faces = np.unique(rows.view(f"V{rows[0].nbytes}"), return_index=True, return_inverse=True)
    return rows[first], faces.reshape(-1, 3)
