"""Triangle set-up: from a packet's corners to each triangle's box, edge functions and plane of nearness.

`small_triangles` and `large_triangles` then find the samples inside. `geometry.precise_setup` takes over where float32
would be wrong.
"""

import math

from marey.backends.raster.coverage.edges import (
    facing_inward,
    snapped,
    snapped_edge,
    snaps,
    turn_between,
    unsnapped_edge,
)
from marey.backends.raster.coverage.large_triangles import cover_large
from marey.backends.raster.coverage.samples import clip_plane, settle_hits
from marey.backends.raster.coverage.small_triangles import SMALL_AREA, SMALL_SIDE, cover_small
from marey.backends.raster.geometry.projection import (
    back_turn,
    from_origin,
    is_steep,
    least_w,
    nearness_of,
    nearness_plane,
    project,
    spread,
    w_of,
)
from marey.backends.raster.layout import (
    EDGES,
    NEARNESS_PLANE,
    NOBODY,
    TILE_HEIGHT,
    TILE_WIDTH,
    TURN,
    Tile,
)
from marey.jit.compiler import inline
from marey.jit.lanes import (
    Mask,
    any_lane,
    maximum,
    minimum,
    rarely,
    to_float,
    where,
)
from marey.jit.memory import load, load_many
from marey.jit.stages import Stage, call
from marey.jit.vectors import Vector, either, minus


@Stage
def cover_triangles(tile: Tile, number: int, packet: int, owner: int) -> int:
    """`cover_packet` for triangles."""
    view = tile.view_
    a, b, c = project(tile, number, packet)
    wa, wb, wc = w_of(view, a), w_of(view, b), w_of(view, c)
    na, nb, nc = nearness_of(view, a[2]), nearness_of(view, b[2]), nearness_of(view, c[2])
    to_a, to_b, to_c = (to_float(1), to_float(1), to_float(1)) if view.orthographic else (na, nb, nc)
    ax, bx, cx = snapped(a[0] * to_a), snapped(b[0] * to_b), snapped(c[0] * to_c)
    ay, by, cy = snapped(a[1] * to_a), snapped(b[1] * to_b), snapped(c[1] * to_c)

    # A triangle that reaches behind the eye can be anywhere, and as near as it likes.
    x, y, least = tile.origin_x, tile.origin_y, least_w(tile, number)
    ahead = minimum(minimum(wa, wb), wc) > least
    left, right = spread(ahead, ax, bx, cx, x)
    top, bottom = spread(ahead, ay, by, cy, y)
    bounds = spread(ahead, na, nb, nc, 0.0)
    live = (left < TILE_WIDTH) & (right > -1) & (top < TILE_HEIGHT) & (bottom > -1)
    live &= maximum(maximum(wa, wb), wc) > 0
    if not any_lane(live):
        return 0

    box = left, top, right, bottom
    plane = _clipped(
        tile, nearness_plane(view, from_origin(tile, a), from_origin(tile, b), from_origin(tile, c)), bounds
    )
    back, layered = back_turn(tile, number), tile.scene.draws[number].flags & tile.pass_.layered != 0
    small = live & (maximum(right - left, bottom - top) < SMALL_SIDE) & ((right - left) * (bottom - top) < SMALL_AREA)
    p, q, r, won = (ax - x, ay - y), (bx - x, by - y), (cx - x, cy - y), 0
    if not layered and owner != NOBODY:
        turn = (bx - ax) * (cy - ay) - (by - ay) * (cx - ax)  # Negative for a front face, unless it is mirrored.
        live, small = live & ~small, small & (turn != 0) & (turn * back <= 0)
        if any_lane(small):
            won = cover_small(tile, small, (*p, *q, *r), turn, box, plane, owner)
    if any_lane(live):
        edges = snapped_edge(*p, *q), snapped_edge(*q, *r), snapped_edge(*r, *p)
        turn = turn_between(edges[0], edges[1])
        p_snaps, q_snaps, r_snaps = snaps(ax, ay, wa, least), snaps(bx, by, wb, least), snaps(cx, cy, wc, least)
        all_snap = p_snaps & q_snaps & r_snaps
        if rarely(any_lane(live & (~all_snap | is_steep(tile, number, wa, wb, wc)))):
            call(tile.pass_.set_up_precisely, tile, number, packet)
            lines = load_many(tile.precise, EDGES, 9)
            edges = (
                _either(p_snaps & q_snaps, edges[0], unsnapped_edge(lines[0:3])),
                _either(q_snaps & r_snaps, edges[1], unsnapped_edge(lines[3:6])),
                _either(r_snaps & p_snaps, edges[2], unsnapped_edge(lines[6:9])),
            )
            turn = where(all_snap, turn, load(tile.precise, TURN))
            plane = _clipped(tile, load_many(tile.precise, NEARNESS_PLANE, 3), spread(all_snap, na, nb, nc, 0.0))
        live &= (turn != 0) & (turn * back <= 0)
        edges = facing_inward(edges[0], turn), facing_inward(edges[1], turn), facing_inward(edges[2], turn)
        settle_hits(tile)
        won |= cover_large(tile, live, edges, box, plane, owner, layered)
    return won


@inline
def _either(mask: Mask, a: Vector, b: Vector) -> Vector:
    return (*either(mask, a[0:3], b[0:3]), where(mask, a[3], b[3]))


@inline
def _clipped(tile: Tile, plane: Vector, bounds: Vector) -> Vector:
    """A plane of nearness and its least and greatest values, measured from the view's clip plane if it has one."""
    if tile.view_.clip.size:
        return *minus(plane, clip_plane(tile)), to_float(-math.inf), to_float(math.inf)
    return plane + bounds
