"""Three-component vectors for kernels: tuples of lanes, or of scalars."""

from typing import Any

from marey.jit.compiler import inline
from marey.jit.lanes import Floats, Mask, maximum, minimum, rsqrt, where

Vector = tuple[Any, ...]

_TINY = 1e-30


@inline
def dot(a: Vector, b: Vector) -> Floats:
    return a[0] * b[0] + a[1] * b[1] + a[2] * b[2]


@inline
def cross(a: Vector, b: Vector) -> Vector:
    return a[1] * b[2] - a[2] * b[1], a[2] * b[0] - a[0] * b[2], a[0] * b[1] - a[1] * b[0]


@inline
def plus(a: Vector, b: Vector) -> Vector:
    return a[0] + b[0], a[1] + b[1], a[2] + b[2]


@inline
def minus(a: Vector, b: Vector) -> Vector:
    return a[0] - b[0], a[1] - b[1], a[2] - b[2]


@inline
def product(a: Vector, b: Vector) -> Vector:
    return a[0] * b[0], a[1] * b[1], a[2] * b[2]


@inline
def scaled(a: Vector, factor: Floats) -> Vector:
    return a[0] * factor, a[1] * factor, a[2] * factor


@inline
def plus_scaled(a: Vector, b: Vector, factor: Floats) -> Vector:
    return a[0] + b[0] * factor, a[1] + b[1] * factor, a[2] + b[2] * factor


@inline
def either(mask: Mask, a: Vector, b: Vector) -> Vector:
    return where(mask, a[0], b[0]), where(mask, a[1], b[1]), where(mask, a[2], b[2])


@inline
def normalised(a: Vector) -> Vector:
    """A zero vector stays zero."""
    x, y, z = a
    factor = rsqrt(x * x + _TINY + y * y + z * z)
    return x * factor, y * factor, z * factor


@inline
def times(matrix: Vector, a: Vector) -> Vector:
    """A 3x3 matrix, row by row, times a vector."""
    x, y, z = a
    return (
        matrix[0] * x + matrix[1] * y + matrix[2] * z,
        matrix[3] * x + matrix[4] * y + matrix[5] * z,
        matrix[6] * x + matrix[7] * y + matrix[8] * z,
    )


@inline
def planes_at(planes: Vector, x: Floats, y: Floats) -> Vector:
    """Three functions a x + b y + c at one point, from their nine coefficients."""
    return (
        planes[0] * x + planes[2] + planes[1] * y,
        planes[3] * x + planes[5] + planes[4] * y,
        planes[6] * x + planes[8] + planes[7] * y,
    )


@inline
def saturate(value: Floats) -> Floats:
    """Clamp to 0..1. NaN becomes 0."""
    return minimum(maximum(value, 0), 1)


@inline
def clamped_weights(second: Floats, third: Floats) -> Vector:
    """Three barycentric weights from the last two, of a point that rounding may have put just outside its triangle."""
    b, c = saturate(second), saturate(third)
    return scaled((maximum(1 - b - c, 0), b, c), 1 / maximum(b + c, 1))
