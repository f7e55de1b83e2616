"""The coverage rule: which sample points belong to a triangle.

Vertices snap to 1/256 of a pixel, after which every test is exact. A point on an edge belongs to the triangle only if
that is a left edge or a level top one, so triangles that share an edge leave no gap and cover nothing twice.

Nothing is clipped. An edge with an end that is behind the eye, or too far out to snap, stays in homogeneous
coordinates, where the cross product of two vertices is still the line through them (Olano and Greer 1997).
"""

from marey.jit.compiler import inline
from marey.jit.lanes import (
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
    to_float,
    to_int,
    where,
)
from marey.jit.vectors import Vector, scaled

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
def snaps(x: Floats, y: Floats, w: Floats, least_w: float) -> Mask:
    return (w > least_w) & (absolute(x) < GUARD) & (absolute(y) < GUARD)


@inline
def snapped_edge(px: Floats, py: Floats, qx: Floats, qy: Floats) -> Vector:
    """The line through two snapped vertices, in float64, where it is exact. Its a and b are whole numbers."""
    x, y, to_x, to_y = to_double(px), to_double(py), to_double(qx), to_double(qy)
    return (y - to_y) * SUBPIXELS, (to_x - x) * SUBPIXELS, (x * to_y - y * to_x) * SUBPIXELS


@inline
def unsnapped_edge(line: Vector) -> Vector:
    """The same from a line of `set_up_precisely`."""
    a, b, c = scaled(line, to_float(GUARD * SUBPIXELS))
    return to_double(rint(a)), to_double(rint(b)), to_double(c)


@inline
def edge_constant(edge: Vector, offset_x: float, offset_y: float) -> Ints:
    """The c for which a x + b y + c >= 0, at whole x and y, says that the sample at that offset is inside."""
    a, b, c = edge
    c += a * offset_x + b * offset_y
    return to_int(minimum(maximum(where(is_top_left(a, b), floor(c), ceil(c) - 1), -(2**30)), 2**30))
