"""Homogeneous matrices, 3x3 for the plane and 4x4 for space: building, inverting and blending them."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from marey.maths import rotations
from marey.maths.arrays import Floats
from marey.maths.components import Components, dot


def affine(rows: Sequence[Components], offset: Components) -> Floats:
    """The matrix of `rows @ point + offset`."""
    return np.array([*([*row, shift] for row, shift in zip(rows, offset, strict=True)), [0.0] * len(rows) + [1.0]])


def about(rows: Sequence[Components], pivot: Components) -> Floats:
    """The matrix that does what `rows` does, but leaves `pivot` in place instead of the origin."""
    return affine(rows, [part - dot(row, pivot) for row, part in zip(rows, pivot, strict=True)])


def diagonal(entries: Components) -> list[list[float]]:
    """The rows of a diagonal matrix."""
    return [[0.0] * index + [entry] + [0.0] * (len(entries) - index - 1) for index, entry in enumerate(entries)]


def is_affine(matrix: Floats) -> bool:
    *rest, last = matrix[-1].tolist()
    return last == 1 and not any(rest)


def in_3d(matrix: Floats) -> Floats:
    """A 2D matrix as one that leaves Z alone. A 3D one is returned as it is."""
    if len(matrix) == 4:
        return matrix
    (a, b, c), (d, e, f), (g, h, i) = matrix.tolist()
    return np.array([[a, b, 0, c], [d, e, 0, f], [0, 0, 1, 0], [g, h, 0, i]])


def rigid_inverse(matrix: Floats) -> Floats | None:
    """The transposed rotation with the translation turned back, or None if `matrix` does not keep lengths."""
    entries = in_3d(matrix)[:3, :3].ravel().tolist()
    if not is_affine(matrix) or not rotations.matrix_flaws(entries)[1] <= rotations.ORTHONORMAL:
        return None
    *columns, offset = matrix[:-1].T.tolist()
    return affine(columns, [0.0 - dot(column, offset) for column in columns])


def inverse(matrix: Floats) -> Floats | None:
    """The inverse, or None if `matrix` is singular. That of an affine matrix is exactly affine."""
    if (rigid := rigid_inverse(matrix)) is not None:
        return rigid
    if not is_affine(matrix):
        return None if _is_singular(matrix) else np.linalg.inv(matrix).astype(float)
    if _is_singular(matrix[:-1, :-1]):
        return None
    linear = np.linalg.inv(matrix[:-1, :-1])
    return affine(linear.tolist(), (0.0 - linear @ matrix[:-1, -1]).tolist())


def blend(start: Floats, end: Floats, t: float) -> Floats:
    """Share `t` of the way between two matrices. The rotation, the stretch and the translation each go their own way.

    That is Shoemake and Duff's polar decomposition (Graphics Interface, 1992). No rotation leads to a mirror image or
    to a perspective, so those are blended entry by entry.
    """
    blended = (1 - t) * start + t * end
    if not (is_affine(start) and is_affine(end)):
        return blended
    blended[-1] = start[-1]
    (turn, stretch), (end_turn, end_stretch) = _polar(start), _polar(end)
    between = turn.T @ end_turn
    if np.linalg.det(between) > 0 and t not in (0, 1):
        whole = rotations.from_matrix(between.ravel().tolist())
        part = np.reshape(rotations.to_matrix(rotations.slerp((0.0, 0.0, 0.0, 1.0), whole, (t,))), (3, 3))
        size = len(start) - 1
        blended[:size, :size] = (turn @ part @ ((1 - t) * stretch + t * end_stretch))[:size, :size]
    return blended


def _polar(matrix: Floats) -> tuple[Floats, Floats]:
    """The linear part, in 3D, as an orthogonal matrix times a symmetric one."""
    left, lengths, right = np.linalg.svd(in_3d(matrix)[:3, :3])
    return left @ right, right.T * lengths @ right


def _is_singular(matrix: Floats) -> bool:
    """Whether the rank is short once every row and column is of one size, so that the choice of units has no say."""
    for axis in (0, 1):
        sizes = np.abs(matrix).max(axis=axis, keepdims=True)
        if sizes.min() < np.finfo(float).tiny:
            return True
        matrix = matrix / sizes
    return bool(np.linalg.matrix_rank(matrix) < len(matrix))
