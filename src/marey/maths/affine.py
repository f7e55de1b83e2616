"""The transforms that keep parallel lines parallel. A vector's length, 2 or 3, decides between the plane and space."""

from __future__ import annotations

from numpy.typing import ArrayLike

from marey.maths.arrays import as_direction, as_finite, as_number, as_vector
from marey.maths.components import Components, unit
from marey.maths.steps import Reflection, Scaling, Translation, Turn
from marey.maths.transform import Transform, from_step


def translate(offset: ArrayLike) -> Transform:
    """Move by `offset`."""
    return from_step(Translation(as_finite(offset, "offset", (2,), (3,)).tolist()))


def scale(factors: ArrayLike, *, pivot: ArrayLike | None = None) -> Transform:
    """Stretch each axis by its factor, away from the origin or from `pivot`. One number scales all three."""
    values = as_finite(factors, "factors", (), (2,), (3,))
    each = values.tolist() if values.ndim else [float(values)] * 3
    return from_step(Scaling(each, _or_origin(pivot, "pivot", len(each))))


def rotate(axis: ArrayLike, angle: float, *, pivot: ArrayLike | None = None) -> Transform:
    """Turn about the line along `axis` through the origin or `pivot`: counter-clockwise, seen from the axis's tip."""
    return from_step(
        Turn(as_direction(axis, "axis").tolist(), as_number(angle, "angle"), _or_origin(pivot, "pivot", 3))
    )


def rotate_2d(angle: float, *, pivot: ArrayLike | None = None) -> Transform:
    """Turn the plane from +X toward +Y, about the origin or `pivot`."""
    return from_step(Turn(None, as_number(angle, "angle"), _or_origin(pivot, "pivot", 2)))


def reflect(normal: ArrayLike, *, point: ArrayLike | None = None) -> Transform:
    """Mirror in the plane (in 2D, the line) that is square to `normal` and passes through the origin or `point`."""
    direction = unit(as_finite(normal, "normal", (2,), (3,)).tolist(), "normal")
    return from_step(Reflection(direction, _or_origin(point, "point", len(direction))))


def _or_origin(point: ArrayLike | None, name: str, size: int) -> Components:
    return [0.0] * size if point is None else as_vector(point, name, size).tolist()
