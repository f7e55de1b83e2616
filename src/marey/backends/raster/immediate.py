"""The kernels of a `Framebuffer`: triangles and lines in screen space, painted in order, with no depth.

Each takes `corners` (N, K, 2), `colors` (N or 1, K or 1, 3) from 0 to 255, and `pixels` (H, W, 3), top row first.
Screen space has y up and the coverage rule has y down, so the triangle code works with -y.
"""

import numpy as np

from marey.backends.raster.coverage.edges import GUARD, SUBPIXELS, is_top_left, snapped, snaps
from marey.jit.compiler import inline, kernel
from marey.jit.lanes import (
    WIDTH,
    Doubles,
    Ints,
    absolute,
    ceil,
    floor,
    iota,
    lane,
    maximum,
    minimum,
    rint,
    to_double,
    to_float,
    to_int,
    where,
)
from marey.jit.memory import store_bytes, write
from marey.jit.vectors import Vector, cross, dot, plus_scaled, scaled

_HUGE, _SHRINK = 1e150, 2.0**-512
"""Products of larger coordinates would overflow, so those vertices shrink, w and all."""


@kernel
def fill_triangles(corners: np.ndarray, colors: np.ndarray, pixels: np.ndarray) -> None:
    height, width, _ = pixels.shape
    for index in range(len(corners)):
        (p, p_snaps), (q, q_snaps) = _vertex(corners, index, 0), _vertex(corners, index, 1)
        r, r_snaps = _vertex(corners, index, 2)
        turn = dot(p, cross(q, r))
        if lane(turn, 0) == 0:
            continue
        side = where(turn > 0, to_double(1), -1)
        edges = (
            _edge(p, q, p_snaps, q_snaps, side),
            _edge(q, r, q_snaps, r_snaps, side),
            _edge(r, p, r_snaps, p_snaps, side),
        )
        # A corner's weight is a plane that is 1 there and 0 along the opposite edge.
        weights = scaled(cross(r, p), q[2] / turn), scaled(cross(p, q), r[2] / turn)
        red, green = _channel_plane(colors, index, 0, weights), _channel_plane(colors, index, 1, weights)
        planes = red, green, _channel_plane(colors, index, 2, weights)

        ys = corners[index, 0, 1], corners[index, 1, 1], corners[index, 2, 1]
        bottom, top = _on_screen(ceil(snapped(min(ys))), floor(snapped(max(ys))), height)
        for start in range(bottom, top + 1, WIDTH):
            span = to_int(0), to_int(width - 1)
            for edge in edges:
                span = _narrowed(span, edge, -to_double(to_float(iota() + start)), width)
            for y in range(start, min(start + WIDTH, top + 1)):
                _fill_row(planes, lane(span[0], y - start), lane(span[1], y - start), y, pixels)


@inline
def _vertex(corners: np.ndarray, index: int, corner: int) -> tuple[Vector, bool]:
    x, y = corners[index, corner, 0], -corners[index, corner, 1]
    w = 1.0 if max(absolute(x), absolute(y)) < _HUGE else _SHRINK
    near = snaps(snapped(x), snapped(y), w, 0.0)
    return (to_double(snapped(x) if near else x * w), to_double(snapped(y) if near else y * w), to_double(w)), near


@inline
def _edge(p: Vector, q: Vector, p_snaps: bool, q_snaps: bool, side: Doubles) -> Vector:
    """The slope of an edge to a far vertex is rounded. It is made about its other end, so as to stay on that."""
    x, y = where(p_snaps, p[0], where(q_snaps, q[0], 0)), where(p_snaps, p[1], where(q_snaps, q[1], 0))
    p, q = (p[0] - x * p[2], p[1] - y * p[2], p[2]), (q[0] - x * q[2], q[1] - y * q[2], q[2])
    a, b, c = cross(p, q)
    scale = where(
        p_snaps and q_snaps, SUBPIXELS, GUARD * SUBPIXELS / maximum(maximum(absolute(a), absolute(b)), 1e-200)
    )
    a, b, c = scaled((a, b, c), scale * side)
    return rint(a), rint(b), c - rint(a) * x - rint(b) * y


@inline
def _color_at(colors: np.ndarray, index: int, corner: int, channel: int) -> float:
    return colors[min(index, colors.shape[0] - 1), min(corner, colors.shape[1] - 1), channel]


@inline
def _channel_plane(colors: np.ndarray, index: int, channel: int, weights: Vector) -> Vector:
    first = _color_at(colors, index, 0, channel)
    plane = to_double(0), to_double(0), to_double(first)
    for corner in range(1, colors.shape[1]):
        plane = plus_scaled(plane, weights[corner - 1], _color_at(colors, index, corner, channel) - first)
    return lane(plane[0], 0), lane(plane[1], 0), lane(plane[2], 0)


@inline
def _on_screen(first: float, last: float, count: int) -> tuple[int, int]:
    """The part of a range of whole numbers that lies within 0 to `count` - 1."""
    return int(min(max(first, 0.0), float(count))), int(max(min(last, count - 1.0), -1.0))


@inline
def _narrowed(span: Vector, edge: Vector, y: Doubles, width: int) -> tuple[Ints, Ints]:
    """Cut the first and last column of 16 rows down to the inside of an edge.

    Only the pixel nearest to where the edge crosses a row is in doubt, and the coverage rule decides it.
    """
    a, b, c = edge
    x = minimum(maximum(rint(-(b * y + c) / a), -1), width)
    value = c + (a * x + b * y)
    inside = (value > 0) | ((value == 0) & is_top_left(a, b))
    column, outward = to_int(x), where(inside, 0, 1)
    first = where(a > 0, column + outward, where((a < 0) | inside, 0, width))
    last = where(a < 0, column - outward, width)
    return maximum(first, span[0]), minimum(last, span[1])


@inline
def _fill_row(planes: Vector, first: int, last: int, y: int, pixels: np.ndarray) -> None:
    height, width, _ = pixels.shape
    for x in range(first, last + 1, WIDTH):
        packed = _levels(planes[0], x, y) | _levels(planes[1], x, y) << 8 | _levels(planes[2], x, y) << 16
        at = 3 * ((height - 1 - y) * width + x)
        if x + WIDTH <= last + 1:
            store_bytes(pixels, at, packed, 0, 3)
        else:
            for step in range(last + 1 - x):
                for channel in range(3):
                    write(pixels, at + 3 * step + channel, np.uint8(lane(packed, step) >> 8 * channel))


@inline
def _levels(plane: Vector, x: int, y: int) -> Ints:
    """One channel of 16 pixels in a row."""
    a, b, c = plane
    return to_int(rint(minimum(maximum(to_float(iota()) * a + (a * x - b * y + c), 0), 255)))


@kernel
def draw_lines(corners: np.ndarray, colors: np.ndarray, pixels: np.ndarray) -> None:
    """One pixel for each step along u, the axis that a line travels most, between the pixels nearest to its ends."""
    height, width, _ = pixels.shape
    for index in range(len(corners)):
        u0, v0 = floor(corners[index, 0, 0] + 0.5), floor(corners[index, 0, 1] + 0.5)
        u1, v1 = floor(corners[index, 1, 0] + 0.5), floor(corners[index, 1, 1] + 0.5)
        # Differences are taken between halves, where they cannot overflow.
        steep = absolute(v1 / 2 - v0 / 2) > absolute(u1 / 2 - u0 / 2)
        if steep:
            u0, v0, u1, v1 = v0, u0, v1, u1
        # Measure from the end that is nearer the screen, which has more digits to spare, whichever was given first.
        near = 0
        if absolute(u1 + 0.25) < absolute(u0 + 0.25):
            u0, v0, u1, v1, near = u1, v1, u0, v0, 1
        half_run = 0.5 if u0 == u1 else u1 / 2 - u0 / 2
        slope = (v1 / 2 - v0 / 2) / half_run
        intercept = v0 - u0 * slope
        first, last = _on_screen(min(u0, u1), max(u0, u1), height if steep else width)
        for u in range(first, last + 1):
            v = floor(intercept + u * slope + 0.5)
            if 0 <= v < (width if steep else height):
                x, y = (int(v), u) if steep else (u, int(v))
                share = (u - u0) / 2 / half_run
                for channel in range(3):
                    start, end = _color_at(colors, index, near, channel), _color_at(colors, index, 1 - near, channel)
                    write(
                        pixels,
                        3 * ((height - 1 - y) * width + x) + channel,
                        np.uint8(rint(start + (end - start) * share)),
                    )
