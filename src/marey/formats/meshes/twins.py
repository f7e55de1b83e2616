"""Faces that are listed twice, once each way round, as SketchUp and ShapeNet write a sheet's front and back."""

import numpy as np

from marey.formats.meshes.polygons import Counts, runs
from marey.maths.components import cross

_MIXERS = np.array([0x9E3779B97F4A7C15, 0xC2B2AE3D27D4EB4F, 0xD6E8FEB86659FD93], np.uint64)
"""Odd numbers with well-mixed bits."""
_FLAT = 0.9999
"""The cosine between the normals of two pieces of one face."""


def reversed_twins(positions: np.ndarray, corners: Counts, sizes: Counts) -> Counts:
    """For each polygon, another that covers it from behind, or -1. `sizes` must all be positive.

    The two sides of a face may be cut differently. So two polygons in a row also count as one face, and then any
    number in a row that lie in one plane.
    """
    bits = (positions.astype(np.float64) + 0.0).view(np.uint64)  # adding zero turns -0 into 0
    own = _scrambled(_scrambled(bits) @ _MIXERS)
    places, others, starts = own[corners], _scrambled(own)[corners], np.cumsum(sizes) - sizes
    following = np.arange(1, len(corners) + 1)
    following[starts + sizes - 1] = starts
    # An edge's hash changes sign with its direction. So does the sum round an outline, in which inner edges cancel.
    single = np.add.reduceat(places * others[following] - others * places[following], starts).view(np.int64)
    twins = _opposites(single)
    normals = _normals(positions, corners, starts)
    _match_pairs(single, normals, twins)
    _match_runs(single, normals, twins)
    return twins


def _normals(positions: np.ndarray, corners: Counts, starts: Counts) -> np.ndarray:
    """(3, polygons): unit vectors, from each one's first three corners, or zeros where those are in line."""
    axes = np.ascontiguousarray(positions.T)
    a, b, c = (axes.take(corners.take(starts + step, mode="clip"), axis=1) for step in range(3))
    normals = np.array(cross(list(b - a), list(c - a)))
    return normals / np.maximum(np.sqrt(_dot(normals, normals)), np.finfo(normals.dtype).tiny)


def _dot(a: np.ndarray, b: np.ndarray) -> np.ndarray:
    return np.einsum("i...,i...->...", a, b)


def _match_pairs(hashes: np.ndarray, normals: np.ndarray, twins: Counts) -> None:
    count, lone = len(twins), twins < 0
    found = _opposites(np.concatenate([hashes * lone, (hashes[:-1] + hashes[1:]) * (lone[:-1] & lone[1:])]))
    faces = np.flatnonzero(found >= 0)
    halves = np.array([each % count + step for each in (faces, found[faces]) for step in (0, each // count)])
    is_flat = (np.abs(_dot(normals[:, halves], normals[:, halves[:1]])) > _FLAT).all(axis=0)
    twins[halves[:2, is_flat]] = halves[2, is_flat]


def _match_runs(hashes: np.ndarray, normals: np.ndarray, twins: Counts) -> None:
    """A polygon's twin is the one that is as far through the opposite run."""
    lone = np.flatnonzero((twins < 0) & normals.any(axis=0))
    if not len(lone):
        return
    normals = normals.take(lone, axis=1)
    starts = np.flatnonzero(np.append(True, _dot(normals[:, :-1], normals[:, 1:]) < _FLAT))
    sizes, found = np.diff(starts, append=len(lone)), _opposites(np.add.reduceat(hashes[lone], starts))
    ours = np.flatnonzero(found >= 0)
    # A curved surface that is cut finely makes runs too, and the halves of a closed one have opposite outlines.
    first, last, theirs = (
        normals[:, each] for each in (starts[ours], starts[ours] + sizes[ours] - 1, starts[found[ours]])
    )
    ours = ours[(_dot(first, last) > _FLAT) & (_dot(first, theirs) < -_FLAT)]
    run, place = np.repeat(ours, sizes[ours]), runs(sizes[ours])
    twins[lone[starts[run] + place]] = lone[starts[found[run]] + place * sizes[found[run]] // sizes[run]]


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
