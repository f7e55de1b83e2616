"""Cutting polygons and strips into triangles.

The polygons lie one after another in a list of corners. A result is (T, 3) places in that list, so it serves for
whatever the corners carry: positions, normals or texture coordinates.
"""

import numpy as np
from numpy.typing import NDArray

from marey import limits

Counts = NDArray[np.integer]


def triangle_counts(sizes: Counts) -> Counts:
    """A polygon or a strip of n corners always gives n - 2 triangles, so that faces can be counted from the file."""
    return np.maximum(sizes - 2, 0)


def runs(sizes: Counts) -> Counts:
    """0 up to each of `sizes`, joined: (2, 3) gives 0 1 0 1 2."""
    return np.arange(sizes.sum()) - np.repeat(np.cumsum(sizes) - sizes, sizes)


def fans(sizes: Counts) -> Counts:
    """Triangles that share each polygon's first corner."""
    first, step = _steps(sizes)
    return np.column_stack([first, first + step + 1, first + step + 2])


def strips(sizes: Counts) -> Counts:
    """Triangle strips, with every second triangle turned over so that all face one way."""
    first, step = _steps(sizes)
    here, odd = first + step, step & 1
    return np.column_stack([here + odd, here + 1 - odd, here + 2])


def segments(sizes: Counts) -> Counts:
    """(S, 2): the pieces of open lines, of `sizes` corners each."""
    ends = np.flatnonzero(runs(sizes))
    return np.column_stack([ends - 1, ends])


def triangulate(positions: np.ndarray, corners: Counts, sizes: Counts) -> Counts:
    """Triangles that cover each polygon, concave or not. `corners` are rows of `positions`."""
    if (sizes == 3).all():
        return np.arange(len(corners)).reshape(-1, 3)
    triangles, counts = fans(sizes), triangle_counts(sizes)
    if not len(triangles):
        return triangles
    starts, counts = (np.cumsum(counts) - counts)[counts > 0], counts[counts > 0]

    # A fan is right unless one of its triangles faces against the whole polygon.
    with np.errstate(all="ignore"):  # positions that are not finite are refused later, by name
        a, b, c = (positions[corners[column]] for column in triangles.T)
        areas = np.cross(b - a, c - a)
        normals = np.repeat(np.add.reduceat(areas, starts), counts, axis=0)
        folded = np.logical_or.reduceat(np.einsum("ij,ij->i", areas, normals) < 0, starts)
    for start, count in zip(starts[folded].tolist(), counts[folded].tolist(), strict=True):
        first = triangles[start, 0]
        ears = _clip_ears(positions[corners[first : first + count + 2]], [count + 2], normals[start])[:count]
        triangles[start : start + count] = first  # a repeated corner gives no ear, and leaves a triangle of no area
        triangles[start : start + len(ears)] += ears
    return triangles


def triangulate_with_holes(points: np.ndarray, sizes: Counts) -> Counts:
    """Triangles that cover one polygon. `sizes` divides `points` into its outline and then its holes."""
    outline = points[: sizes[0]] - points[:1]
    return _clip_ears(points, np.cumsum(sizes).tolist(), np.cross(outline[:-1], outline[1:]).sum(axis=0))


def _steps(sizes: Counts) -> tuple[Counts, Counts]:
    """For each triangle: its polygon's first corner, and its own number within that polygon."""
    counts = triangle_counts(sizes)
    limits.check("triangles", int(counts.sum()), limits.TRIANGLES)
    return np.repeat(np.cumsum(sizes) - sizes, counts), runs(counts)


def _clip_ears(points: np.ndarray, ring_ends: list[int], normal: np.ndarray) -> Counts:
    from mapbox_earcut import triangulate_float64

    # Earcut's triangles run counter-clockwise, so look at the polygon from its front.
    axis = int(np.abs(normal).argmax())
    across = [(axis + 1) % 3, (axis + 2) % 3][:: 1 if normal[axis] > 0 else -1]
    flat = np.ascontiguousarray(np.nan_to_num(points[:, across]), np.float64)
    return triangulate_float64(flat, np.array(ring_ends, np.uint32)).reshape(-1, 3).astype(np.intp)
