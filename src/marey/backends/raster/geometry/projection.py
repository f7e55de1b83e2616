"""From a packet's corners in model space to screen space: (x w, y w, depth), as `drawlist.view.View` defines it."""

import math
from typing import Any

from marey.backends.raster.layout import LEAST_W, MIRROR, PACKET, PLACEMENT, Tile, ViewData
from marey.drawlist.draws import DOUBLE_SIDED
from marey.jit.compiler import inline
from marey.jit.lanes import WIDTH, Floats, Mask, fma, maximum, minimum, to_float, where
from marey.jit.memory import load_many, read, repeat_row
from marey.jit.vectors import Vector, cross, dot, minus, scaled

STEEPEST = 16
"""A triangle that has one corner this many times as far as another is set up in float64."""


@inline
def screen_from_model(view: ViewData, matrix: int, origin: Any) -> Vector:
    """Three rows in float64, for the world matrix at an offset of `view.matrices` and a pack's origin."""
    return _row(view, 0, matrix, origin), _row(view, 4, matrix, origin), _row(view, 8, matrix, origin)


@inline
def column_of(matrices: Any, at: int) -> Vector:
    return read(matrices, at), read(matrices, at + 4), read(matrices, at + 8)


@inline
def _row(view: ViewData, at: int, matrix: int, origin: Any) -> Vector:
    world, screen = view.matrices, view.screen_from_world
    axis = read(screen, at), read(screen, at + 1), read(screen, at + 2)
    row = (
        dot(axis, column_of(world, matrix)),
        dot(axis, column_of(world, matrix + 1)),
        dot(axis, column_of(world, matrix + 2)),
    )
    shift = dot(axis, column_of(world, matrix + 3)) + read(screen, at + 3)
    return *row, shift + dot(row, (read(origin, 0), read(origin, 1), read(origin, 2)))


@inline
def project(tile: Tile, number: int, packet: int) -> tuple[Vector, Vector, Vector]:
    """The three corners of each primitive in a packet of draw `number`."""
    matrix = repeat_row(tile.view_.placements, number * PLACEMENT, 12)
    corners, at = tile.scene.packs[tile.scene.draws[number].geometry].corners, packet * PACKET
    return (
        _moved(matrix, load_many(corners, at, 3)),
        _moved(matrix, load_many(corners, at + 3 * WIDTH, 3)),
        _moved(matrix, load_many(corners, at + 6 * WIDTH, 3)),
    )


@inline
def _moved(m: Vector, point: Vector) -> Vector:
    """Triangles that share a vertex must get the very same bits for it, so the rounding is spelt out."""
    x, y, z = point
    return (
        fma(m[0], x, fma(m[1], y, fma(m[2], z, m[3]))),
        fma(m[4], x, fma(m[5], y, fma(m[6], z, m[7]))),
        fma(m[8], x, fma(m[9], y, fma(m[10], z, m[11]))),
    )


@inline
def w_of(view: ViewData, corner: Vector) -> Floats:
    return to_float(1) if view.orthographic else corner[2]


@inline
def nearness_of(view: ViewData, depth: Floats) -> Floats:
    """It is its own inverse."""
    return -depth if view.orthographic else 1 / depth


@inline
def from_origin(tile: Tile, corner: Vector) -> Vector:
    """A corner measured from the tile's origin, where float32 has digits to spare."""
    w = w_of(tile.view_, corner)
    return fma(w, -tile.origin_x, corner[0]), fma(w, -tile.origin_y, corner[1]), corner[2]


@inline
def nearness_plane(view: ViewData, a: Vector, b: Vector, c: Vector) -> Vector:
    """The coefficients of a triangle's nearness across the screen: slope in x, slope in y, constant."""
    normal = cross(minus(b, a), minus(c, a))
    volume = dot(normal, a)
    scale = 1 / where(view.orthographic != 0, normal[2], volume)
    return normal[0] * scale, normal[1] * scale, where(view.orthographic != 0, -volume, normal[2]) * scale


@inline
def barycentric_planes(a: Vector, b: Vector, c: Vector) -> tuple[Vector, Floats]:
    """From corners (x w, y w, w): the planes of 1 / w and of the last two weights over w, and the determinant."""
    to_b, to_c = minus(b, a), minus(c, a)
    whole = cross(to_b, to_c)
    turn = dot(whole, a)
    scale = 1 / turn
    return (scaled(whole, scale), scaled(cross(to_c, a), scale), scaled(cross(a, to_b), scale)), turn


@inline
def least_w(tile: Tile, number: int) -> float:
    """A vertex of a draw that is nearer than this, or behind the eye, has no place on the screen in float32."""
    return read(tile.view_.placements, number * PLACEMENT + LEAST_W)


@inline
def is_steep(tile: Tile, number: int, wa: Floats, wb: Floats, wc: Floats) -> Mask:
    """Whether a triangle's planes need `set_up_precisely`."""
    least = maximum(maximum(maximum(wa, wb), wc) * (1 / STEEPEST), least_w(tile, number))
    return minimum(minimum(wa, wb), wc) <= least


@inline
def spread(ahead: Mask, a: Floats, b: Floats, c: Floats, origin: float) -> tuple[Floats, Floats]:
    """The range of a value over three corners, from `origin`. It is endless unless all are `ahead` of the eye."""
    low, high = minimum(minimum(a, b), c) - origin, maximum(maximum(a, b), c) - origin
    return where(ahead, low, -math.inf), where(ahead, high, math.inf)


@inline
def back_turn(tile: Tile, number: int) -> float:
    """The sign of the determinant of a face that a draw leaves out, being its back. 0 if it shows both sides."""
    shows_both = tile.pass_.two_sided or tile.scene.draws[number].flags & DOUBLE_SIDED
    return 0 if shows_both else read(tile.view_.placements, number * PLACEMENT + MIRROR)
