"""The coverage rule: which sample points belong to a triangle.

Vertices snap to 1/256 of a pixel, after which every test is exact. A point on an edge belongs to the triangle only if
that is a left edge or a level top one, so triangles that share an edge leave no gap and cover nothing twice.

Nothing is clipped. A vertex that is behind the eye, or too far out to snap, stays in homogeneous coordinates, where
the cross product of two vertices is still the line through them (Olano and Greer 1997).
"""

from marey.jit.compiler import inline
from marey.jit.lanes import (
    Doubles,
    Floats,
    Ints,
    Mask,
    absolute,
    ceil,
    floor,
    maximum,
    minimum,
    rint,
    to_double,
    to_int,
    where,
)
from marey.jit.vectors import Vector, cross, scaled

SUBPIXELS = 256
GUARD = 2**14
"""Within this many pixels of the origin, float32 holds snapped coordinates and int32 holds a tile's edge values."""


@inline
def snapped(coordinate: Floats) -> Floats:
    return rint(coordinate * SUBPIXELS) * (1 / SUBPIXELS)


@inline
def is_top_left(a: Floats, b: Floats) -> Mask:
    """For the edge a x + b y + c, which is positive inside the triangle. y runs down."""
    return (a > 0) | ((a == 0) & (b > 0))


@inline
def exact_vertex(x: Floats, y: Floats, corner: Vector, w: Floats) -> tuple[Vector, Mask]:
    """A vertex in float64, from its snapped place and its screen-space corner, and whether it could be snapped."""
    snaps = (w > 0) & (absolute(x) < GUARD) & (absolute(y) < GUARD)
    vertex = where(snaps, x, corner[0]), where(snaps, y, corner[1]), where(snaps, 1, w)
    return (to_double(vertex[0]), to_double(vertex[1]), to_double(vertex[2])), snaps


@inline
def edge_between(p: Vector, q: Vector, both_snap: Mask, side: Doubles, x: float, y: float) -> Vector:
    """The line through two exact vertices, times `side`, about the origin (x, y). Its a and b are whole numbers.

    Products of float32 values are exact in float64, so swapping `p` and `q` gives precisely the negative.
    """
    a, b, c = cross(p, q)
    scale = where(both_snap, SUBPIXELS, GUARD * SUBPIXELS / maximum(maximum(absolute(a), absolute(b)), 1e-200))
    a, b, c = scaled((a, b, c + a * x + b * y), scale * side)
    return rint(a), rint(b), c


@inline
def edge_constant(edge: Vector, offset_x: float, offset_y: float) -> Ints:
    """The c for which a x + b y + c >= 0, at whole x and y, says that the sample at that offset is inside."""
    a, b, c = edge
    c += a * offset_x + b * offset_y
    return to_int(minimum(maximum(where(is_top_left(a, b), floor(c), ceil(c) - 1), -(2**30)), 2**30))
