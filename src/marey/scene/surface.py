"""What follows from positions and faces alone: welded vertices, creases, normals and the edges of a wire frame."""

import math

import numpy as np

from marey.scene.buffers import Bounds, Float32s, Indices, Positions, frozen

CREASE_ANGLE = math.radians(40)
FLAT_ANGLE = math.radians(0.5)
"""Faces that fold less than this lie in one plane: files often keep only four or five digits."""


def smoothing_groups(positions: Positions, bounds: Bounds, faces: Indices) -> tuple[Indices, int]:
    """Number the corners (F, 3) so that those which share a normal share a number. Also gives the count of numbers."""
    from marey.scene.surface_kernels import group_corners

    vertices = _weld(positions, bounds)[faces]
    earlier = _match(_sides(vertices), latest=True)
    normals = _face_normals(positions, bounds, faces)
    groups = np.arange(faces.size, dtype=np.int32)
    count = group_corners(vertices.ravel(), earlier, normals, math.cos(CREASE_ANGLE), groups)
    return frozen(groups).reshape(-1, 3), count


def group_normals(positions: Positions, bounds: Bounds, faces: Indices, groups: Indices, count: int) -> Float32s:
    """The unit normal of each group of corners. A group with no area, which is never seen, gets zero."""
    from marey.scene.surface_kernels import sum_normals

    # One signature serves every mesh. Centred, float32 keeps the detail of a mesh that is far from its origin.
    single = positions if positions.dtype == np.float32 else frozen(_centred(positions, bounds))
    normals = np.zeros((count, 3), np.float32)
    sum_normals(single, faces, groups, 1 / _size(bounds), normals)
    return normals


def wire_edges(positions: Positions, bounds: Bounds, faces: Indices) -> Indices:
    """(E, 2) vertex indices: each edge once, without those that only cut a flat polygon into triangles."""
    vertices = _weld(positions, bounds)[faces]
    ends = _sides(vertices)
    first = _match(ends, latest=False)
    normals = _face_normals(positions, bounds, faces)
    is_first = first == np.arange(len(first), dtype=np.int32)

    # An edge is flat if just two faces share it, and they lie in one plane.
    second = np.flatnonzero(~is_first)
    second = second[np.bincount(first[second], minlength=len(first))[first[second]] == 1]
    second = second[np.einsum("ij,ij->i", normals[second // 3], normals[first[second] // 3]) > math.cos(FLAT_ANGLE)]
    flat = first[second]
    drawn = is_first & (ends[:, 0] != ends[:, 1])
    drawn[flat] = False

    # A flat polygon has no inner vertex, or a lone hub. Inner vertices that touch each other are a grid, such as a
    # cloth at rest: there, leave out only the diagonals, which are the longest side of both their triangles.
    inner = np.ones(len(positions), bool)
    inner[ends[drawn]] = False
    flat_ends = ends[flat]
    in_grid = np.zeros(len(positions), bool)
    in_grid[flat_ends[inner[flat_ends].all(axis=1)]] = True
    if in_grid.any():
        longest = _longest_sides(positions, bounds, faces)
        diagonal = (longest[flat // 3] == flat % 3) & (longest[second // 3] == second % 3)
        drawn[flat[in_grid[flat_ends].any(axis=1) & ~diagonal]] = True
    return frozen(ends[drawn])


def _size(bounds: Bounds) -> float:
    return float((bounds[1] - bounds[0]).max()) or 1.0


def _centred(positions: Positions, bounds: Bounds) -> Float32s:
    return np.subtract(positions, (bounds[0] + bounds[1]) / 2, out=np.empty(positions.shape, np.float32))


def _weld(positions: Positions, bounds: Bounds) -> Indices:
    """For each vertex, the first one at the same place, to within a four-millionth of the mesh's size."""
    keys = _centred(positions, bounds)
    np.multiply(keys, 1 / _size(bounds), out=keys, dtype=np.float64)
    keys += 3  # From 2 to 4, float32 values are evenly spaced, so this rounds to a grid.
    return _match(keys.view(np.int32), latest=False)


def _sides(vertices: Indices) -> Indices:
    """(3 F, 2): the two vertices of each side of each face, the lower first."""
    ends = np.empty((len(vertices), 3, 2), np.int32)
    for k in range(3):
        np.minimum(vertices[:, k], vertices[:, (k + 1) % 3], out=ends[:, k, 0])
        np.maximum(vertices[:, k], vertices[:, (k + 1) % 3], out=ends[:, k, 1])
    return ends.reshape(-1, 2)


def _match(rows: Indices, *, latest: bool) -> Indices:
    from marey.scene.surface_kernels import match_rows

    matches = np.empty(len(rows), np.int32)
    match_rows(rows, latest, np.full(len(rows) * 3 // 2 + 1, -1, np.int32), matches)
    return matches


def _face_normals(positions: Positions, bounds: Bounds, faces: Indices) -> Float32s:
    own_face = np.repeat(np.arange(len(faces), dtype=np.int32), 3).reshape(-1, 3)
    return group_normals(positions, bounds, faces, frozen(own_face), len(faces))


def _longest_sides(positions: Positions, bounds: Bounds, faces: Indices) -> np.ndarray:
    unit = _centred(positions, bounds) / np.float32(_size(bounds))
    squares = np.empty(faces.shape, np.float32)
    for k in range(3):
        side = unit.take(faces[:, k], axis=0) - unit.take(faces[:, (k + 1) % 3], axis=0)
        squares[:, k] = np.einsum("ij,ij->i", side, side)
    return squares.argmax(axis=1)
