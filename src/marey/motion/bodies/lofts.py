"""Smooth closed surfaces through a row of cross-sections."""

import numpy as np
from numpy.typing import ArrayLike

from marey.maths.arrays import Floats, Ints


def loft(sections: ArrayLike, axis: int, *, around: int = 32, squareness: float = 2.0) -> tuple[Floats, Ints]:
    """The vertices and faces of a surface that runs up one axis, and is rounded off at both ends.

    A section is its place on `axis`, and then the least and the greatest coordinate on each other axis, in their order.
    The sections are the control points of a cubic B-spline. Each is a superellipse, with the exponent `squareness`.
    """
    rows = np.asarray(sections, float)
    low, high = rows[:, 1::2], rows[:, 2::2]
    controls = np.column_stack([rows[:, 0], (low + high) / 2, (high - low) / 2])
    poles = controls[[0, -1]] * (1, 1, 1, 0, 0)
    rings = _subdivided(_subdivided(np.vstack([poles[0], controls, poles[1]])))

    angles = 2 * np.pi * np.arange(around) / around
    circle = np.column_stack([np.cos(angles), np.sin(angles)])
    outline = circle / np.linalg.norm(circle, squareness, axis=1, keepdims=True)
    level = rings[:, None, 1:3] + rings[:, None, 3:] * outline
    vertices = np.insert(level, axis, rings[:, :1], axis=2).reshape(-1, 3)[around - 1 : 1 - around]

    # The first ring and the last are each one vertex.
    grid = (np.arange(len(rings) * around).reshape(-1, around) - around + 1).clip(0, len(vertices) - 1)
    beside = np.roll(grid, -1, axis=1)
    lower = np.stack([grid[1:-1], beside[1:-1], beside[2:]], axis=-1)
    upper = np.stack([grid[:-2], beside[1:-1], grid[1:-1]], axis=-1)
    faces = np.concatenate([lower, upper]).reshape(-1, 3)
    return vertices, faces[:, ::-1] if axis == 1 else faces


def _subdivided(points: Floats) -> Floats:
    """Twice as many control points for the same curve, which keeps its ends."""
    finer = np.empty((2 * len(points) - 1, points.shape[1]))
    finer[::2], finer[1::2] = points, (points[:-1] + points[1:]) / 2
    finer[2:-1:2] = (points[:-2] + 6 * points[1:-1] + points[2:]) / 8
    return finer
