"""Covering a tile with a packet of triangles.

Small triangles are tested side by side, one in each lane. A larger one is tested alone, a block of pixels at a time.
"""

import math

from marey.drawlist.parts import DOUBLE_SIDED
from marey.kernels.compiler import inline
from marey.kernels.lanes import (
    WIDTH,
    Floats,
    Ints,
    Mask,
    any_lane,
    bit_length,
    ceil,
    floor,
    iota,
    lane_bits,
    lowest_bit,
    maximum,
    minimum,
    to_double,
    to_float,
    to_int,
    where,
)
from marey.kernels.memory import read, store, write
from marey.kernels.stages import Stage
from marey.kernels.vectors import Vector, dot
from marey.software.edges import SUBPIXELS, edge_between, edge_constant, exact_vertex, is_top_left, snapped
from marey.software.layout import BLOCK, COLUMNS, PIXELS, PLACEMENT, TILE_HEIGHT, TILE_WIDTH, Job, Tile
from marey.software.projection import from_origin, nearness_of, nearness_plane, project, w_of
from marey.software.samples import claim_block, offset_of

_SMALL_WIDTH, _SMALL_HEIGHT = 4, 8
"""Below this size a row of samples fits 64 bits for all lanes, and edge values are exact in float32."""


@Stage
def cover_triangles(tile: Tile, number: int, packet: int, owner: int) -> int:
    """Let a packet of draw `number` claim samples, as `owner` plus each lane. Returns 0 if it won none."""
    job = tile.job
    a, b, c = project(job, number, packet)
    wa, wb, wc = w_of(job, a), w_of(job, b), w_of(job, c)
    na, nb, nc = nearness_of(job, a[2]), nearness_of(job, b[2]), nearness_of(job, c[2])
    to_a, to_b, to_c = (to_float(1), to_float(1), to_float(1)) if job.orthographic else (na, nb, nc)
    ax, bx, cx = snapped(a[0] * to_a), snapped(b[0] * to_b), snapped(c[0] * to_c)
    ay, by, cy = snapped(a[1] * to_a), snapped(b[1] * to_b), snapped(c[1] * to_c)

    # A triangle that reaches behind the eye can be anywhere, and as near as it likes.
    x, y = read(tile.window, 0), read(tile.window, 1)
    ahead = minimum(minimum(wa, wb), wc) > 0
    left, right = _spread(ahead, ax, bx, cx, x)
    top, bottom = _spread(ahead, ay, by, cy, y)
    farthest, nearest = _spread(ahead, na, nb, nc, 0.0)
    live = (left < TILE_WIDTH) & (right > -1) & (top < TILE_HEIGHT) & (bottom > -1)
    live &= maximum(maximum(wa, wb), wc) > 0
    if not any_lane(live):
        return 0

    box = left, top, right, bottom
    plane = (*nearness_plane(job, from_origin(tile, a), from_origin(tile, b), from_origin(tile, c)), farthest, nearest)
    flags = job.draws[number].flags
    back = 0 if job.two_sided or flags & DOUBLE_SIDED else read(job.placements, number * PLACEMENT + 21)
    peeled = flags & job.peeled != 0
    small = live & (right - left < _SMALL_WIDTH) & (bottom - top < _SMALL_HEIGHT)
    won = 0
    if any_lane(small) and not peeled:
        won = _cover_small(tile, small, (ax - x, ay - y, bx - x, by - y, cx - x, cy - y), back, box, plane, owner)
        live &= ~small
    if any_lane(live):
        p, p_snaps = exact_vertex(ax, ay, a, wa)
        q, q_snaps = exact_vertex(bx, by, b, wb)
        r, r_snaps = exact_vertex(cx, cy, c, wc)
        turn = _turn(p, q, r)
        live &= (turn != 0) & (turn * back <= 0)
        side = where(turn > 0, to_double(1), -1)
        edges = (
            edge_between(p, q, p_snaps & q_snaps, side, x, y),
            edge_between(q, r, q_snaps & r_snaps, side, x, y),
            edge_between(r, p, r_snaps & p_snaps, side, x, y),
        )
        won |= _cover_large(tile, live, edges, box, plane, owner, peeled)
    return won


@inline
def _spread(ahead: Mask, a: Floats, b: Floats, c: Floats, origin: float) -> tuple[Floats, Floats]:
    low, high = minimum(minimum(a, b), c) - origin, maximum(maximum(a, b), c) - origin
    return where(ahead, low, -math.inf), where(ahead, high, math.inf)


@inline
def _turn(p: Vector, q: Vector, r: Vector) -> Floats:
    """The determinant of three vertices. With y down, it is negative for a front face that is not mirrored."""
    return dot(p, (q[1] * r[2] - q[2] * r[1], q[2] * r[0] - q[0] * r[2], q[0] * r[1] - q[1] * r[0]))


@inline
def _pixels_inside(job: Job, sample: int, box: Vector) -> tuple[Vector, Mask, float, float]:
    """The first and last column and row whose sample lies in a box, whether there are any, and the sample's offset."""
    dx, dy = read(job.offsets, 2 * sample), read(job.offsets, 2 * sample + 1)
    left, right = maximum(ceil(box[0] - dx), 0), minimum(floor(box[2] - dx), TILE_WIDTH - 1)
    top, bottom = maximum(ceil(box[1] - dy), 0), minimum(floor(box[3] - dy), TILE_HEIGHT - 1)
    return (left, top, right, bottom), (left <= right) & (top <= bottom), dx, dy


@inline
def _cover_small(tile: Tile, live: Mask, points: Vector, back: float, box: Vector, plane: Vector, owner: int) -> int:
    job = tile.job
    ax, ay, bx, by, cx, cy = points
    turn = (bx - ax) * (cy - ay) - (by - ay) * (cx - ax)
    live &= (turn != 0) & (turn * back <= 0)
    side = where(turn > 0, 1.0, -1.0)
    won, step = 0, owner >= 0
    for sample in range(job.samples):
        (left, y, right, bottom), rows, dx, dy = _pixels_inside(job, sample, box)
        rows &= live
        a0, b0, row0 = _small_edge(ax, ay, bx, by, side, left + dx, y + dy)
        a1, b1, row1 = _small_edge(bx, by, cx, cy, side, left + dx, y + dy)
        a2, b2, row2 = _small_edge(cx, cy, ax, ay, side, left + dx, y + dy)
        while any_lane(rows):
            # Walk one row of every triangle, noting which samples are inside and how near they are.
            x, e0, e1, e2, columns = left, row0, row1, row2, rows
            row_nearness = plane[1] * (y + dy) + (plane[0] * dx + plane[2])
            bits = noted = 0
            while any_lane(columns):
                nearness = minimum(maximum(plane[0] * x + row_nearness, plane[3]), plane[4])
                bits |= lane_bits(columns & (minimum(minimum(e0, e1), e2) >= 0) & (nearness <= job.nearest)) << noted
                store(tile.spill, noted, nearness)
                store(tile.spill_ints, noted, offset_of(to_int(x), to_int(y)))
                x, e0, e1, e2, noted = x + 1, e0 + a0, e1 + a1, e2 + a2, noted + WIDTH
                columns &= x <= right
            while bits:
                note = lowest_bit(bits)
                bits &= bits - 1
                at, near = sample * PIXELS + read(tile.spill_ints, note), read(tile.spill, note)
                before = read(tile.nearness, at)
                write(tile.nearness, at, maximum(near, before))
                write(tile.owners, at, where(near > before, owner + step * (note & 15), read(tile.owners, at)))
                won |= near > before
            y, row0, row1, row2 = y + 1, row0 + b0, row1 + b1, row2 + b2
            rows &= y <= bottom
    return won


@inline
def _small_edge(px: Floats, py: Floats, qx: Floats, qy: Floats, side: Floats, x: Floats, y: Floats) -> Vector:
    """An edge's steps in x and y, and a value at (x, y) that is negative if the point is outside."""
    a, b = (py - qy) * side, (qx - px) * side
    return a, b, a * (x - px) + b * (y - py) - where(is_top_left(a, b), 0.0, 1 / SUBPIXELS**2)


@inline
def _cover_large(tile: Tile, live: Mask, edges: Vector, box: Vector, plane: Vector, owner: int, peeled: bool) -> int:
    job, ints, floats = tile.job, tile.spill_ints, tile.spill
    first, second, third = edges
    a, b = (
        (to_int(first[0]), to_int(second[0]), to_int(third[0])),
        (to_int(first[1]), to_int(second[1]), to_int(third[1])),
    )
    store(ints, 0, (a[0], b[0], a[1], b[1], a[2], b[2]))
    won = 0
    for sample in range(job.samples):
        pixels, some, dx, dy = _pixels_inside(job, sample, box)
        c = edge_constant(first, dx, dy), edge_constant(second, dx, dy), edge_constant(third, dx, dy)
        left, top, right, bottom = to_int(pixels[0]), to_int(pixels[1]), to_int(pixels[2]), to_int(pixels[3])
        store(ints, 6 * WIDTH, (c[0], c[1], c[2], left >> 2, top >> 2, right >> 2, bottom >> 2))
        store(floats, 0, (plane[0], plane[1], plane[2] + plane[0] * dx + plane[1] * dy, plane[3], plane[4]))
        bits = lane_bits(live & some)
        while bits:
            lane = lowest_bit(bits)
            bits &= bits - 1
            won |= _fill(tile, lane, sample * PIXELS, owner + lane * (owner >= 0), peeled)
    return won


@inline
def _fill(tile: Tile, lane: int, start: int, owner: int, peeled: bool) -> int:
    """Cover the tile with the triangle in one lane of the spill."""
    ints, floats = tile.spill_ints, tile.spill
    left, top = read(ints, 9 * WIDTH + lane), read(ints, 10 * WIDTH + lane)
    right, bottom = read(ints, 11 * WIDTH + lane), read(ints, 12 * WIDTH + lane)
    columns = (2 << right) - (1 << left)
    x, y = iota() & 3, (iota() >> 2) + BLOCK * top
    across0, down0, row0, best0 = _walker(tile, lane, 0, x, y, top)
    across1, down1, row1, best1 = _walker(tile, lane, 1, x, y, top)
    across2, down2, row2, best2 = _walker(tile, lane, 2, x, y, top)
    slope_x, slope_y = read(floats, lane), read(floats, WIDTH + lane)
    farthest, nearest = read(floats, 3 * WIDTH + lane), read(floats, 4 * WIDTH + lane)
    row_nearness = to_float(x) * slope_x + to_float(y) * slope_y + read(floats, 2 * WIDTH + lane)
    won = 0
    for row in range(top, bottom + 1):
        # The row's 16 blocks are tried at once, each at its corner that is deepest inside each edge.
        touched = lane_bits((best0 | best1 | best2) >= 0) & columns
        if touched:
            first = lowest_bit(touched)
            e0, e1, e2 = row0 + across0 * first, row1 + across1 * first, row2 + across2 * first
            at = start + (row * COLUMNS + first) * WIDTH
            for column in range(first, bit_length(touched)):
                nearness = minimum(maximum(row_nearness + to_float(BLOCK * column) * slope_x, farthest), nearest)
                won |= claim_block(tile, at, (e0 | e1 | e2) >= 0, nearness, owner, peeled)
                e0, e1, e2, at = e0 + across0, e1 + across1, e2 + across2, at + WIDTH
        row0, row1, row2 = row0 + down0, row1 + down1, row2 + down2
        best0, best1, best2 = best0 + down0, best1 + down1, best2 + down2
        row_nearness += to_float(BLOCK) * slope_y
    return won


@inline
def _walker(tile: Tile, lane: int, edge: int, x: Ints, y: Ints, top: int) -> tuple[Ints, Ints, Ints, Ints]:
    """An edge's steps for one block across and down, its values at (x, y), and its best in each block of the row."""
    ints = tile.spill_ints
    a, b = read(ints, 2 * edge * WIDTH + lane), read(ints, (2 * edge + 1) * WIDTH + lane)
    c = read(ints, (6 + edge) * WIDTH + lane)
    best = c + b * BLOCK * top + (BLOCK - 1) * (maximum(a, 0) + maximum(b, 0))
    return to_int(a) << 2, to_int(b) << 2, x * a + y * b + c, (iota() << 2) * a + best
