"""Vertex normals from an OBJ file's smoothing groups."""

import numpy as np

from marey.formats.meshes.polygons import Counts, triangle_counts
from marey.maths.arrays import unit_vectors


@np.errstate(all="ignore")  # positions that are too large are refused later, by name
def smoothed_normals(
    positions: np.ndarray, corners: Counts, sizes: Counts, triangles: Counts, groups: Counts, twinned: np.ndarray
) -> tuple[np.ndarray, Counts]:
    """A table of normals, and the row of it for each of `corners`. The normals are not of unit length.

    Polygons that are in the same one of `groups` share a normal where they share a vertex. Group 0 is flat.
    `triangles` are places in `corners`, and `twinned` marks the polygons that have a reversed twin.
    """
    polygon = np.repeat(np.arange(len(sizes)), sizes)
    points = positions[corners[triangles]]
    sides = np.roll(points, -1, axis=1) - points
    areas = np.cross(sides[:, 0], sides[:, 1])
    faces = unit_vectors(_sums(np.repeat(np.arange(len(sizes)), triangle_counts(sizes)), areas, len(sizes)))

    # Each face counts by its angle at the vertex, so the result does not depend on how the surface was cut up
    # (Thürmer and Wüthrich 1998, "Computing Vertex Normals from Polygonal Facets").
    cosines = -np.einsum("tki,tki->tk", sides, np.roll(sides, 1, axis=1))
    angles = np.arctan2(np.linalg.norm(areas, axis=1, keepdims=True), cosines)
    weighted = faces[polygon] * np.bincount(triangles.ravel(), angles.ravel(), len(corners))[:, None]

    flat = groups[polygon] == 0
    keys = np.where(flat, -1 - polygon, groups[polygon] * len(positions) + corners)
    if twinned.any():  # a sheet's front and back would cancel
        _, first, rows = np.unique(keys, return_index=True, return_inverse=True)
        keys = 2 * keys + (twinned[polygon] & (np.einsum("ij,ij->i", weighted, weighted[first][rows]) < 0))
    distinct, rows = np.unique(keys, return_inverse=True)
    return _sums(rows, weighted, len(distinct)), rows


def _sums(rows: Counts, vectors: np.ndarray, count: int) -> np.ndarray:
    return np.column_stack([np.bincount(rows, column, count) for column in vectors.T]).astype(float)
