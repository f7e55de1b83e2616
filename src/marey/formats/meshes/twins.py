"""Faces that are listed twice, once each way round, as SketchUp and ShapeNet write a sheet's front and back."""

import numpy as np

from marey.formats.meshes.polygons import Counts

_MIXERS = np.array([0x9E3779B97F4A7C15, 0xC2B2AE3D27D4EB4F, 0xD6E8FEB86659FD93], np.uint64)
"""Odd numbers with well-mixed bits."""
_FLAT = 0.9999
"""The cosine between the normals of two halves of one face."""


def reversed_twins(positions: np.ndarray, corners: Counts, sizes: Counts) -> Counts:
    """For each polygon, another that covers it from behind, or -1. `sizes` must all be positive.

    Two polygons in a row also count as one face, since a quad's two sides may be cut along different diagonals.
    """
    count = len(sizes)
    bits = (positions.astype(np.float64) + 0.0).view(np.uint64)  # adding zero turns -0 into 0
    own = _scrambled(_scrambled(bits) @ _MIXERS)
    places, others, starts = own[corners], _scrambled(own)[corners], np.cumsum(sizes) - sizes
    following = np.arange(1, len(corners) + 1)
    following[starts + sizes - 1] = starts
    # An edge's hash changes sign with its direction. So does the sum round an outline, in which inner edges cancel.
    single = np.add.reduceat(places * others[following] - others * places[following], starts).view(np.int64)
    twins = _opposites(single)
    lone = twins < 0
    found = _opposites(np.concatenate([single * lone, (single[:-1] + single[1:]) * (lone[:-1] & lone[1:])]))
    faces = np.flatnonzero(found >= 0)
    halves = np.array([each % count + step for each in (faces, found[faces]) for step in (0, each // count)])
    a, b, c = positions[corners.take(starts[halves] + np.arange(3)[:, None, None], mode="clip")]
    normals = np.cross(b - a, c - a)
    lengths = np.linalg.norm(normals, axis=-1)
    is_flat = (np.abs((normals * normals[0]).sum(axis=-1)) > _FLAT * lengths * lengths[0]).all(axis=0)
    twins[halves[:2, is_flat]] = halves[2, is_flat]
    return twins


def _opposites(hashes: np.ndarray) -> Counts:
    """For each that is not 0, the place of its negative, or -1."""
    unsigned = np.sort(np.abs(hashes[hashes != 0]))
    if not (unsigned[1:] == unsigned[:-1]).any():
        return np.full(len(hashes), -1)
    order = np.argsort(hashes)
    found = order.take(np.searchsorted(hashes[order], -hashes), mode="clip")
    return np.where((hashes[found] == -hashes) & (hashes != 0), found, -1)


def _scrambled(values: np.ndarray) -> np.ndarray:
    values = (values ^ (values >> np.uint64(32))) * _MIXERS[0]
    return values ^ (values >> np.uint64(29))
