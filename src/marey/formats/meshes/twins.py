"""Faces that are listed twice, once each way round, as SketchUp and ShapeNet write a sheet's front and back."""

import numpy as np

from marey.formats.meshes.polygons import Counts

_MIXERS = np.array([0x9E3779B97F4A7C15, 0xC2B2AE3D27D4EB4F, 0xD6E8FEB86659FD93], np.uint64)
"""Odd numbers with well-mixed bits."""


def reversed_twins(positions: np.ndarray, corners: Counts, sizes: Counts) -> Counts:
    """For each polygon, another with the same places in the opposite order, or -1. `sizes` must all be positive."""
    twins = np.full(len(sizes), -1)
    bits = (positions.astype(np.float64) + 0.0).view(np.uint64)  # adding zero turns -0 into 0
    places = _scrambled(_scrambled(bits) @ _MIXERS)[corners]
    starts = np.cumsum(sizes) - sizes
    unordered = np.sort(np.add.reduceat(places, starts))
    if not (unordered[1:] == unordered[:-1]).any():
        return twins

    # A sum over directed edges is the same wherever a polygon starts, and differs when it is reversed.
    following = np.roll(places, -1)
    following[starts + sizes - 1] = places[starts]
    forward = np.add.reduceat(places * _scrambled(following), starts)
    backward = np.add.reduceat(following * _scrambled(places), starts)
    order = np.argsort(forward)
    found = order.take(np.searchsorted(forward[order], backward), mode="clip")
    return np.where((forward[found] == backward) & (forward != backward), found, twins)


def _scrambled(values: np.ndarray) -> np.ndarray:
    values = (values ^ (values >> np.uint64(32))) * _MIXERS[0]
    return values ^ (values >> np.uint64(29))
