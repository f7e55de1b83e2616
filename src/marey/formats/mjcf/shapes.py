"""MuJoCo's shapes as its classic renderer tessellates them. It lights vertices, so where they lie is part of its look.

Primitives span -1 to 1. Where two triangles make a quadrilateral, its diagonal joins the first and last corner of each.
"""

from typing import Any, NamedTuple

import numpy as np

from marey.maths.arrays import Floats

_HALVES = [[3, 0, 1], [1, 2, 3]]
_SMOOTH = 0.8
"""A vertex normal at a smaller cosine to its face gives way to the face's."""


class Triangles(NamedTuple):
    """Each array has a row for each triangle, and in that a row for each corner."""

    positions: Floats
    normals: Floats
    uvs: Floats
    """With v = 0 at the first row of a texture."""


def joined(*parts: Triangles) -> Triangles:
    return Triangles(*map(np.concatenate, zip(*parts, strict=True)))


def sphere(slices: int, stacks: int) -> Triangles:
    rise = np.linspace(0, 1, max(stacks // 2, 1) + 1)
    return joined(*(_dome(side, slices, rise, 0, 0.5 - side * rise * (stacks // 2 / stacks)) for side in (-1, 1)))


def cap(side: int, slices: int, stacks: int) -> Triangles:
    """The half of a sphere that closes a `tube` at z = `side`."""
    rise = np.linspace(0, 1, max(stacks // 2, 1) + 1)
    return _dome(side, slices, rise, side, 1 - rise if side > 0 else rise)


def tube(slices: int, stacks: int) -> Triangles:
    z = np.linspace(-1, 1, stacks + 1)
    return _sheet(_revolved(slices, 1, z, 1, 0, (1 - z) / 2))


def cylinder(slices: int, stacks: int) -> Triangles:
    rings = max(stacks // 2, 1)
    return joined(disc(-1, -1, slices, rings), tube(slices, stacks), disc(1, 1, slices, rings))


def cone(slices: int, stacks: int) -> Triangles:
    """From its base at z = 0 to its tip at z = 1."""
    radius = np.linspace(1, 0, stacks + 1)
    return joined(_fan(_revolved(slices, radius, 1 - radius, 1, 1, radius)), disc(-1, 0, slices, stacks))


def disc(side: int, z: float, slices: int, rings: int, hole: float = 0.0) -> Triangles:
    """One that faces along z if `side` is 1, or the other way if it is -1."""
    vertices = _revolved(slices, np.linspace(1, hole, rings + 1), z, 0, side, 0)
    vertices[..., 6:] = 0.5 + 0.5 * vertices[..., :2]
    return _sheet(vertices, side) if hole else _fan(vertices, side)


def square(side: int = 1, cells: int = 1) -> Triangles:
    """At z = 0, with its normals along z. If `side` is -1, it is wound to be seen from below."""
    x, y = np.meshgrid(*[np.linspace(-1, 1, cells + 1)] * 2)
    return _sheet(_vertices(x, y, 0, 0, 0, 1, (1 + x) / 2, (1 - y) / 2), side)


def box(cells: int) -> Triangles:
    faces = []
    for axes, outward in ([0, 1, 2], 1), ([2, 0, 1], 1), ([0, 2, 1], -1):
        for side in 1, -1:
            positions, normals, uvs = square(side, cells)
            normals = normals * (side * outward)
            faces.append(Triangles((positions + normals)[..., axes], normals[..., axes], uvs))
    return joined(*faces)


def wedge() -> Triangles:
    """The one triangle between the origin and the ends of the x and y axes."""
    x, y = np.array([[0, 1, 0]]), np.array([[0, 0, 1]])
    return _split(_vertices(x, y, 0, 0, 0, 1, x, 1 - y))


def haze(slices: int, thickness: float) -> Triangles:
    """A band that leans out from a floor at z = 0 to the horizon at z = 1. Its u is its opacity."""
    z = np.array([0, thickness / (1 + thickness), 1])
    vertices = _revolved(slices, 1 - thickness * (1 - z), z, 0, 1, 0)
    vertices[..., 6] = [[0], [1], [0]]
    return _sheet(vertices, -1)


def height_field(model: Any, number: int) -> Triangles:
    """One of a model's height fields, with its sides and its base."""
    rows, columns, start = model.hfield_nrow[number], model.hfield_ncol[number], model.hfield_adr[number]
    half_x, half_y, height, base = model.hfield_size[number]
    x, y = np.meshgrid(np.linspace(-half_x, half_x, columns), np.linspace(-half_y, half_y, rows))
    z = model.hfield_data[start : start + rows * columns].reshape(rows, columns) * height
    top = _vertices(x, y, z, 0, 0, 1, (1 + x / half_x) / 2, (1 - y / half_y) / 2)
    parts = [_sheet(np.rot90(top))]
    for rim in top[0], top[:, -1], top[-1, ::-1], top[::-1, 0]:
        wall = np.stack([rim, rim])
        wall[0, :, 2] = -base
        parts.append(_sheet(wall))
    bottom = square(-1, model.vis.quality.numquads)
    parts.append(bottom._replace(positions=bottom.positions * (half_x, half_y, 0) - (0, 0, base)))
    return _faceted(joined(*parts))


def mesh(model: Any, number: int) -> Triangles:
    faces = slice(model.mesh_faceadr[number], model.mesh_faceadr[number] + model.mesh_facenum[number])
    positions = model.mesh_vert[model.mesh_vertadr[number] :].take(model.mesh_face[faces], axis=0)
    normals = model.mesh_normal[model.mesh_normaladr[number] :].take(model.mesh_facenormal[faces], axis=0)
    triangles = Triangles(positions, normals, _mesh_uvs(model, number, model.mesh_facetexcoord[faces]))
    if model.mesh_texcoordadr[number] >= 0:
        return triangles
    flat = _faceted(triangles).normals
    return triangles._replace(
        normals=np.where(np.einsum("tck,tck->tc", normals, flat)[..., None] < _SMOOTH, flat, normals)
    )


def convex_hull(model: Any, number: int) -> Triangles:
    """That of a mesh, which is empty unless the mesh can collide."""
    faces = np.empty((0, 3), int)
    if model.mesh_graphadr[number] >= 0:
        graph = model.mesh_graph[model.mesh_graphadr[number] :]
        faces = graph[2 + 3 * graph[0] + 3 * graph[1] :][: 3 * graph[1]].reshape(-1, 3)
    positions = model.mesh_vert[model.mesh_vertadr[number] :].take(faces, axis=0)
    return _faceted(Triangles(positions, positions, _mesh_uvs(model, number, faces)))


def _mesh_uvs(model: Any, number: int, indices: np.ndarray) -> Floats:
    if (start := model.mesh_texcoordadr[number]) < 0:
        return np.zeros((len(indices), 3, 2), np.float32)
    return model.mesh_texcoord[start:].take(indices, axis=0, mode="clip")


def _faceted(triangles: Triangles) -> Triangles:
    a, b, c = triangles.positions.swapaxes(0, 1)
    normals = np.cross(b - a, c - a)
    lengths = np.linalg.norm(normals, axis=1, keepdims=True)
    normals = np.where(lengths < 1e-10, np.array([0, 0, 1], normals.dtype), normals / np.maximum(lengths, 1e-10))
    return triangles._replace(normals=normals[:, None].repeat(3, axis=1))


def _vertices(*columns: Any) -> Floats:
    """Rows of a position, a normal and a uv."""
    return np.stack(np.broadcast_arrays(*columns), axis=-1).astype(float)


def _revolved(slices: int, *profile: Any) -> Floats:
    """Rings of vertices, from each ring's radius and z, its normal's parts outward and along z, and its v."""
    radius, z, outward, up, v = (np.reshape(values, (-1, 1)) for values in profile)
    angles = np.arange(slices + 1) % slices * (2 * np.pi / slices)
    cos, sin = np.cos(angles), np.sin(angles)
    return _vertices(radius * cos, radius * sin, z, outward * cos, outward * sin, up, np.linspace(0, 1, slices + 1), v)


def _dome(side: int, slices: int, rise: Floats, z: float, v: Floats) -> Triangles:
    radius, height = np.sin((1 - rise) * np.pi / 2), side * np.sin(rise * np.pi / 2)
    return _fan(_revolved(slices, radius, z + height, radius, height, v), side)


def _sheet(grid: Floats, side: int = 1) -> Triangles:
    quads = np.stack([grid[:-1, :-1], grid[:-1, 1:], grid[1:, 1:], grid[1:, :-1]][::side], axis=2)
    return _split(quads[:, :, _HALVES].reshape(-1, 3, 8))


def _fan(rings: Floats, side: int = 1) -> Triangles:
    """A sheet whose last ring is one point."""
    corners = [rings[-2, :-1], rings[-2, 1:], (rings[-1, :-1] + rings[-1, 1:]) / 2]
    return joined(_split(np.stack(corners[::side], axis=1)), _sheet(rings[:-1], side))


def _split(corners: Floats) -> Triangles:
    positions, normals, uvs = np.split(corners, [3, 6], axis=-1)
    return Triangles(positions, normals / np.linalg.norm(normals, axis=-1, keepdims=True), uvs)
