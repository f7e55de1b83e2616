"""The coverage rule: which sample points belong to a triangle.

Vertices snap to 1/256 of a pixel, after which every test is exact. A point on an edge belongs to the triangle only if
that is a left edge or a level top one, so triangles that share an edge leave no gap and cover nothing twice.

Nothing is clipped. An edge with an end that is behind the eye, or too far out to snap, stays in homogeneous
coordinates, where the cross product of two vertices is still the line through them (Olano and Greer 1997).

An edge is four ints (a, b, c, f), for the line a x + b y + c + f / 256 = 0 in pixels from a tile's origin. Within the
guard band a and b are under 2^23, so across a tile of 64 pixels an edge's value changes by less than 2^30. With c cut
off at that, no value overflows and every sign is true.
"""

from marey.jit.compiler import inline
from marey.jit.lanes import (
    Floats,
    Ints,
    Mask,
    absolute,
    maximum,
    minimum,
    rint,
    to_float,
    to_int,
    where,
)
from marey.jit.vectors import Vector, scaled

SUBPIXELS = 256
GUARD = 2**14
"""Within this many pixels of the origin, float32 holds snapped coordinates and int32 holds a tile's edge values."""
_FAR = 2**30
"""An edge whose value at a tile's origin is past this does not cross the tile."""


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
    """The edge through two snapped vertices. It is found at the pixel nearest to p, and moved from there."""
    a, b, x, y = (py - qy) * SUBPIXELS, (qx - px) * SUBPIXELS, rint(px), rint(py)
    fraction = to_int(a) * to_int((x - px) * SUBPIXELS) + to_int(b) * to_int((y - py) * SUBPIXELS)
    c = (fraction >> 8) - to_int(a) * to_int(x) - to_int(b) * to_int(y)
    return to_int(a), to_int(b), _unwrapped(c, -(a * px + b * py)), fraction & 255


@inline
def unsnapped_edge(line: Vector) -> Vector:
    """The same from a line of `set_up_precisely`. The line's negative gives precisely the negative."""
    a, b, c = scaled(line, to_float(GUARD * SUBPIXELS))
    c = minimum(maximum(c, -_FAR), _FAR)
    return to_int(rint(a)), to_int(rint(b)), to_int(rint(c)), to_int(rint((c - rint(c)) * SUBPIXELS))


@inline
def turn_between(first: Vector, second: Vector) -> Floats:
    """The determinant of a triangle, from two edges that follow each other. Its sign is exact."""
    estimate = to_float(first[0]) * to_float(second[1]) - to_float(first[1]) * to_float(second[0])
    return to_float(_unwrapped(first[0] * second[1] - first[1] * second[0], estimate))


@inline
def _unwrapped(wrapped: Ints, estimate: Floats) -> Ints:
    """A sum of products, cut off at `_FAR`. Ints that wrap give its low bits, and floats whether it has any others."""
    return where(absolute(estimate) < _FAR, wrapped, to_int(minimum(maximum(estimate, -_FAR), _FAR)))


@inline
def facing_inward(edge: Vector, turn: Floats) -> Vector:
    """An edge made positive inside its triangle, and just negative on the line if that is not the triangle's."""
    a, b, c, fraction = edge
    a, b = where(turn > 0, a, -a), where(turn > 0, b, -b)
    return a, b, where(turn > 0, c, -c), where(turn > 0, fraction, -fraction) - where(is_top_left(a, b), 0, 1)


@inline
def edge_constant(edge: Vector, offset_x: float, offset_y: float) -> Ints:
    """The c for which a x + b y + c >= 0, at whole x and y, says that the sample at that offset is inside."""
    a, b, c, fraction = edge
    return c + (a * int(offset_x * SUBPIXELS) + b * int(offset_y * SUBPIXELS) + fraction >> 8)
