"""Covering a tile with triangles when a lens has moved its samples off the grid."""

from marey.backends.raster.coverage.edges import is_top_left, snaps
from marey.backends.raster.coverage.samples import block_boxes, claim_block, overlapping, place_in
from marey.backends.raster.geometry.projection import (
    STEEPEST,
    back_turn,
    from_origin,
    least_w,
    nearness_plane,
    project,
    spread,
)
from marey.backends.raster.layout import COLUMNS, EDGES, NEARNESS_PLANE, PIXELS, ROWS, TURN, Tile
from marey.jit.bits import set_bits
from marey.jit.compiler import inline
from marey.jit.lanes import WIDTH, Floats, Mask, all_lanes, fma, lane_bits, maximum, minimum, rarely, to_float, where
from marey.jit.memory import load, load_many, read, read_lane, store
from marey.jit.stages import Stage, call
from marey.jit.vectors import Vector, cross, dot, either, minus, scaled


@Stage
def cover_distorted_triangles(tile: Tile, number: int, packet: int, owner: int) -> int:
    """Like `cover_triangles`. A view with a lens is never orthographic."""
    a, b, c = project(tile, number, packet)
    na, nb, nc, least = 1 / a[2], 1 / b[2], 1 / c[2], least_w(tile, number)
    a_snaps, b_snaps = snaps(a[0] * na, a[1] * na, a[2], least), snaps(b[0] * nb, b[1] * nb, b[2], least)
    c_snaps = snaps(c[0] * nc, c[1] * nc, c[2], least)
    a, b, c = from_origin(tile, a), from_origin(tile, b), from_origin(tile, c)
    turn, plane = dot(cross(minus(b, a), minus(c, a)), a), nearness_plane(tile.view_, a, b, c)
    first, second, third = _edge(a, b), _edge(b, c), _edge(c, a)
    a_b, b_c, c_a = (
        _is_plain(a_snaps & b_snaps, na, nb),
        _is_plain(b_snaps & c_snaps, nb, nc),
        _is_plain(c_snaps & a_snaps, nc, na),
    )
    if rarely(not all_lanes(a_b & b_c & c_a)):
        call(tile.pass_.set_up_precisely, tile, number, packet)
        lines = load_many(tile.precise, EDGES, 9)
        first, second, third = (
            either(a_b, first, lines[0:3]),
            either(b_c, second, lines[3:6]),
            either(c_a, third, lines[6:9]),
        )
        turn, plane = where(a_b & b_c & c_a, turn, load(tile.precise, TURN)), load_many(tile.precise, NEARNESS_PLANE, 3)

    side, ahead = where(turn > 0, 1.0, -1.0), minimum(minimum(a[2], b[2]), c[2]) > least
    left, right = spread(ahead, a[0] * na, b[0] * nb, c[0] * nc, 0.0)
    top, bottom = spread(ahead, a[1] * na, b[1] * nb, c[1] * nc, 0.0)
    edges = *scaled(first, side), *scaled(second, side), *scaled(third, side)
    store(
        tile.spill, 0, (left, top, right, bottom, *edges, *plane, *spread(a_snaps & b_snaps & c_snaps, na, nb, nc, 0.0))
    )

    won, layered = 0, tile.scene.draws[number].flags & tile.pass_.layered != 0
    for lane in set_bits(lane_bits((turn != 0) & (turn * back_turn(tile, number) <= 0))):
        box, triangle = read_lane(tile.spill, lane, 4), read_lane(tile.spill, 4 * WIDTH + lane, 14)
        for row in set_bits(overlapping(block_boxes(tile, ROWS), box)):
            for column in set_bits(overlapping(block_boxes(tile, row), box)):
                block = row * COLUMNS + column
                won |= _cover_block(tile, block, triangle, owner + lane * (owner >= 0), layered)
    return won


@inline
def _is_plain(both_snap: Mask, p: Floats, q: Floats) -> Mask:
    """Whether float32 serves for an edge, from the nearness of its ends. Both its triangles come to the same answer."""
    return both_snap & (maximum(p, q) < minimum(p, q) * STEEPEST)


@inline
def _edge(p: Vector, q: Vector) -> Vector:
    """The line through two corners. Both triangles work from the same end, so each gets the other's negative."""
    x, y, z = either((p[0] > q[0]) | ((p[0] == q[0]) & ((p[1] > q[1]) | ((p[1] == q[1]) & (p[2] > q[2])))), q, p)
    dx, dy, dz = minus(q, p)
    return fma(y, dz, -(z * dy)), fma(z, dx, -(x * dz)), fma(x, dy, -(y * dx))


@inline
def _cover_block(tile: Tile, block: int, triangle: Vector, owner: int, layered: bool) -> int:
    pass_, won = tile.pass_, 0
    slope_x, slope_y, constant, farthest, nearest = triangle[9:14]
    for sample in range(pass_.samples):
        x, y = place_in(tile, block, read(pass_.offsets, 2 * sample), read(pass_.offsets, 2 * sample + 1))
        nearness = minimum(maximum(x * slope_x + y * slope_y + constant, farthest), nearest)
        inside = _inside(triangle[0:3], x, y) & _inside(triangle[3:6], x, y) & _inside(triangle[6:9], x, y)
        inside &= nearness <= tile.view_.nearest
        won |= claim_block(tile, sample * PIXELS + block * WIDTH, inside, nearness, owner, layered)
    return won


@inline
def _inside(edge: Vector, x: Floats, y: Floats) -> Mask:
    a, b = to_float(edge[0]), to_float(edge[1])
    value = fma(a, x, fma(b, y, edge[2]))
    return (value > 0) | ((value == 0) & is_top_left(a, b))
