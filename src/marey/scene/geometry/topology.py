"""What follows from positions and faces alone: creases, normals and the edges of a wire frame.

Vertices at one place count as one, so a seam in the texture or a file of loose triangles makes no difference.
"""

import math
from collections.abc import Iterator

import numpy as np

from marey import forks
from marey.maths.arrays import frozen
from marey.scene.geometry.buffers import Bounds, Float32s, Indices, Positions, in_float32, size_of

FLAT_ANGLE = math.radians(0.5)
"""Faces that fold less than this lie in one plane: files often keep only four or five digits."""
_WELD_STEPS = 2**21
"""Places that can be told apart along a mesh's longest side."""
_COLLAPSED, _OPEN = 1e-6, 1e-4
"""As shares of a mesh's size: a gap that is only rounding, and one that clearly is not."""
_STEP = 1 << 16
"""The faces whose sides are spelt out at a time."""
_NORMAL_STEPS = 64.0
"""Normals within about a degree of each other count as one."""


def smoothing_groups(positions: Positions, bounds: Bounds, faces: Indices, crease_angle: float) -> tuple[Indices, int]:
    """Number the corners (F, 3) so that those which share a normal share a number. Also gives the count of numbers."""
    if crease_angle == 0:
        return frozen(np.arange(len(faces), dtype=np.int32).repeat(3).reshape(-1, 3)), len(faces)
    with forks.put_off():
        from marey.scene.geometry.topology_kernels import group_corners

    # The front and back of a sheet that is listed both ways round fold by pi, and must never share a normal.
    partners = _Welded(positions, bounds, faces).partners(max(math.cos(crease_angle), -0.999))
    groups = np.full(faces.size, -1, np.int32)
    count = group_corners(partners, groups)
    return frozen(groups).reshape(-1, 3), count


def vertex_groups(positions: Positions, bounds: Bounds, normals: Float32s) -> Indices:
    """Number the vertices so that those with the same place and the same normal share a number."""
    places, _ = _weld(in_float32(positions, bounds)[0], _WELD_STEPS / size_of(bounds))
    ways, count = _weld(normals, _NORMAL_STEPS)
    return np.unique(places.astype(np.int64) * count + ways, return_inverse=True)[1].astype(np.int32)


def group_normals(positions: Positions, bounds: Bounds, faces: Indices, groups: Indices, count: int) -> Float32s:
    """The unit normal of each group of corners. A group with no area, which is never seen, gets zero."""
    with forks.put_off():
        from marey.scene.geometry.topology_kernels import WIDTH, sum_normals

    sums = np.zeros(4 * (count + WIDTH), np.float32)
    normals = sums[: 3 * count].reshape(-1, 3)
    sum_normals(in_float32(positions, bounds)[0], faces, groups, 1024 / size_of(bounds), sums, normals)
    return frozen(normals)


def wire_edges(positions: Positions, bounds: Bounds, faces: Indices) -> Indices:
    """(E, 2) vertex indices: each edge once, without those that only cut a flat polygon into triangles."""
    mesh = _Welded(positions, bounds, faces)
    sides = np.arange(faces.size, dtype=np.int32)
    in_plane = mesh.partners(math.cos(FLAT_ANGLE))
    drawn = (mesh.partners(-2.0) < sides) & (in_plane < 0)
    flat = sides[in_plane > sides]
    across = in_plane[flat]
    del sides, in_plane

    # A flat polygon has no inner vertex, or a lone hub. Inner vertices that touch each other are a grid, such as a
    # cloth at rest: there, leave out only the diagonals, which are the longest side of both their triangles.
    inner = np.ones(mesh.count, bool)
    inner[mesh.places[faces.ravel()[drawn]]] = inner[mesh.places[np.roll(faces, -1, 1).ravel()[drawn]]] = False
    starts, ends = (mesh.places[faces.ravel()[half]] for half in (flat, across))
    between_inner = inner[starts] & inner[ends]
    if between_inner.any():
        in_grid = np.zeros(mesh.count, bool)
        in_grid[starts[between_inner]] = in_grid[ends[between_inner]] = True
        longest = _longest_sides(mesh.positions, faces).ravel()
        drawn[flat[(in_grid[starts] | in_grid[ends]) & ~(longest[flat] & longest[across])]] = True
    return frozen(np.column_stack([faces.ravel()[drawn], np.roll(faces, -1, 1).ravel()[drawn]]))


def sharp_edges(positions: Positions, bounds: Bounds, faces: Indices, angle: float) -> Indices:
    """(E, 2) vertex indices: the borders of a mesh, and the edges at which it bends by more than `angle`."""
    mesh = _Welded(positions, bounds, faces)
    drawn = (mesh.partners(-2.0) < np.arange(faces.size)) & (mesh.partners(math.cos(angle)) < 0)
    return frozen(np.column_stack([faces.ravel()[drawn], np.roll(faces, -1, 1).ravel()[drawn]]))


def coincident_pairs(positions: Positions, bounds: Bounds) -> np.ndarray:
    """(2, P): one vertex stands for each place, and is paired with each of the others that are there."""
    places, count = _weld(in_float32(positions, bounds)[0], _WELD_STEPS / size_of(bounds))
    vertices, standing_for = np.arange(len(places)), np.empty(count, np.intp)
    standing_for[places] = vertices
    partners = standing_for[places]
    others = vertices[partners != vertices]
    return np.array([others, partners[others]])


def have_parted(positions: Positions, bounds: Bounds, pairs: np.ndarray) -> bool:
    if not pairs.size:
        return False
    gaps = positions.take(pairs[0], axis=0) - positions.take(pairs[1], axis=0)
    return bool(abs(gaps).max() > _OPEN * size_of(bounds))


def collapsed_faces(positions: Positions, bounds: Bounds, faces: Indices) -> Indices:
    """Those of `faces` that have no area."""
    return faces[_widths(positions, faces) <= _COLLAPSED * size_of(bounds)]


def have_opened(positions: Positions, bounds: Bounds, faces: Indices) -> bool:
    return bool(len(faces) and _widths(positions, faces).max() > _OPEN * size_of(bounds))


class _Welded:
    """A mesh whose vertices are sorted into `count` distinct `places`."""

    def __init__(self, positions: Positions, bounds: Bounds, faces: Indices) -> None:
        self.positions, self.faces = in_float32(positions, bounds)[0], faces
        self.places, self.count = _weld(self.positions, _WELD_STEPS / size_of(bounds))

    def partners(self, least_cosine: float) -> Indices:
        """See `pair_sides`."""
        with forks.put_off():
            from marey.scene.geometry.topology_kernels import SPREAD, pair_sides

        waiting, partners = np.full(self.count + SPREAD, -1, np.int32), np.empty(self.faces.size, np.int32)
        pair_sides(self.positions, self.faces, self.places, least_cosine, waiting, partners)
        return partners


def _weld(vectors: Float32s, scale: float) -> tuple[Indices, int]:
    with forks.put_off():
        from marey.scene.geometry.topology_kernels import weld

    places, table = np.empty(len(vectors), np.int32), np.full(len(vectors) * 3 // 2 + 1, -1, np.int32)
    return places, weld(vectors, scale, table, places)


def _longest_sides(positions: Float32s, faces: Indices) -> np.ndarray:
    """(F, 3): True for the longest side of each face."""
    longest = np.empty(faces.shape, bool)
    for some, _, squares in _sides(positions, faces):
        longest[some] = squares.argmax(axis=1)[:, None] == (0, 1, 2)
    return longest


def _widths(positions: Positions, faces: Indices) -> np.ndarray:
    """(F,): each face's height over its longest side."""
    widths = np.empty(len(faces))
    for some, sides, squares in _sides(positions, faces):
        longest = np.sqrt(squares.max(axis=1))
        widths[some] = np.linalg.norm(np.cross(sides[:, 0], sides[:, 1]), axis=1) / np.where(longest, longest, 1)
    return widths


def _sides(positions: Positions, faces: Indices) -> Iterator[tuple[slice, np.ndarray, np.ndarray]]:
    """Runs of faces, with their sides as vectors (N, 3, 3), and the squares of the sides' lengths (N, 3)."""
    for start in range(0, len(faces), _STEP):
        corners = positions.take(faces[start : start + _STEP], axis=0).astype(float)
        sides = np.roll(corners, -1, 1) - corners
        yield slice(start, start + _STEP), sides, np.einsum("fki,fki->fk", sides, sides)
