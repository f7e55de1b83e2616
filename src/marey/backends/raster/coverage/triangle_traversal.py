"""Triangle traversal: finding the samples of a tile that lie inside triangles which have been set up.

Small triangles are tested side by side, one in each lane. A larger one is tested alone, a block of pixels at a time.
"""

from typing import Any

from marey.backends.raster.coverage.edges import (
    SUBPIXELS,
    edge_constant,
    is_top_left,
)
from marey.backends.raster.coverage.samples import claim_block, near_limit, offset_of
from marey.backends.raster.layout import (
    BLOCK,
    COLUMNS,
    PIXELS,
    TILE_HEIGHT,
    TILE_WIDTH,
    PassData,
    Tile,
)
from marey.jit.compiler import inline
from marey.jit.lanes import (
    WIDTH,
    Floats,
    Ints,
    Mask,
    any_lane,
    ceil,
    floor,
    iota,
    lane_bits,
    lowest_bit,
    maximum,
    minimum,
    to_float,
    to_int,
    where,
)
from marey.jit.memory import read, read_lane, store, write
from marey.jit.vectors import Vector, planes_at

_STEPS = 4
"""As many as have a bit for each lane in one integer."""

_BATCH = 64
"""Blocks whose bits fit one integer."""
_ROWS, _BLOCKS = 12 * WIDTH, 15 * WIDTH
"""Places in the spill, which starts with each edge's a, b, best value and slack: the rows and columns of blocks that
each triangle spans, and then the values of one triangle in a batch of blocks."""


@inline
def _pixels_inside(pass_: PassData, sample: int, box: Vector) -> tuple[Vector, Mask, float, float]:
    """The first and last column and row whose sample lies in a box, whether there are any, and the sample's offset."""
    dx, dy = read(pass_.offsets, 2 * sample), read(pass_.offsets, 2 * sample + 1)
    left, right = maximum(ceil(box[0] - dx), 0), minimum(floor(box[2] - dx), TILE_WIDTH - 1)
    top, bottom = maximum(ceil(box[1] - dy), 0), minimum(floor(box[3] - dy), TILE_HEIGHT - 1)
    return (left, top, right, bottom), (left <= right) & (top <= bottom), dx, dy


@inline
def cover_small(tile: Tile, live: Mask, points: Vector, back: float, box: Vector, plane: Vector, owner: int) -> int:
    pass_ = tile.pass_
    ax, ay, bx, by, cx, cy = points
    turn = (bx - ax) * (cy - ay) - (by - ay) * (cx - ax)
    live &= (turn != 0) & (turn * back <= 0)
    side = where(turn > 0, 1.0, -1.0)
    won, step, limit = 0, owner >= 0, near_limit(tile)
    for sample in range(pass_.samples):
        (left, top, right, bottom), walking, dx, dy = _pixels_inside(pass_, sample, box)
        walking &= live
        if not any_lane(walking):
            continue
        first = _small_edge(ax, ay, bx, by, side, left + dx, top + dy)
        second = _small_edge(bx, by, cx, cy, side, left + dx, top + dy)
        third = _small_edge(cx, cy, ax, ay, side, left + dx, top + dy)
        start = plane[0] * (left + dx) + plane[1] * (top + dy) + plane[2]
        x = y = to_float(0)
        while any_lane(walking):
            # Each lane takes a few steps through its own box, noting which samples are inside and how near they are.
            bits = 0
            for noted in range(0, _STEPS * WIDTH, WIDTH):
                e0, e1, e2 = planes_at((*first, *second, *third), x, y)
                nearness = minimum(maximum(plane[0] * x + start + plane[1] * y, plane[3]), plane[4])
                bits |= lane_bits(walking & (minimum(minimum(e0, e1), e2) >= 0) & (nearness <= limit)) << noted
                store(tile.spill, noted, nearness)
                store(tile.spill_ints, noted, offset_of(to_int(left + x), to_int(top + y)))
                at_end = x >= right - left
                x, y = where(at_end, 0, x + 1), where(at_end, y + 1, y)
                walking &= y <= bottom - top
                if not any_lane(walking):
                    break
            while bits:
                note = lowest_bit(bits)
                bits &= bits - 1
                at, near = sample * PIXELS + read(tile.spill_ints, note), read(tile.spill, note)
                before = read(tile.nearness, at)
                write(tile.nearness, at, maximum(near, before))
                write(tile.owners, at, where(near > before, owner + step * (note & 15), read(tile.owners, at)))
                won |= near > before
    return won


@inline
def _small_edge(px: Floats, py: Floats, qx: Floats, qy: Floats, side: Floats, x: Floats, y: Floats) -> Vector:
    """An edge's steps in x and y, and a value at (x, y) that is negative if the point is outside."""
    a, b = (py - qy) * side, (qx - px) * side
    return a, b, a * (x - px) + b * (y - py) - where(is_top_left(a, b), 0.0, 1 / SUBPIXELS**2)


@inline
def cover_large(tile: Tile, live: Mask, edges: Vector, box: Vector, plane: Vector, owner: int, layered: bool) -> int:
    pass_, won = tile.pass_, 0
    for sample in range(pass_.samples):
        pixels, some, dx, dy = _pixels_inside(pass_, sample, box)
        left, top, right, bottom = to_int(pixels[0]), to_int(pixels[1]), to_int(pixels[2]), to_int(pixels[3])
        columns = (2 << (right >> 2)) - (1 << (left >> 2))
        store(tile.spill_ints, _ROWS, (top >> 2, bottom >> 2, columns))
        top &= -BLOCK
        for edge in range(3):
            a, b = to_int(edges[edge][0]), to_int(edges[edge][1])
            slack = (maximum(a, 0) + maximum(b, 0)) * (BLOCK - 1)
            best = edge_constant(edges[edge], dx, dy) + b * top + slack
            store(tile.spill_ints, 4 * WIDTH * edge, (a, b, best, slack))
        store(tile.spill, 0, (*plane[0:2], plane[2] + plane[0] * dx + plane[1] * (to_float(top) + dy), *plane[3:5]))
        bits = lane_bits(live & some)
        while bits:
            lane = lowest_bit(bits)
            bits &= bits - 1
            won |= _fill(tile, lane, sample * PIXELS, owner + lane * (owner >= 0), layered)
    return won


@inline
def _fill(tile: Tile, lane: int, start: int, owner: int, layered: bool) -> int:
    """Cover the tile with the triangle in one lane of the spill."""
    ints, floats, limit = tile.spill_ints, tile.spill, near_limit(tile)
    top, bottom, columns = read_lane(ints, _ROWS + lane, 3)
    best0, down0, within0 = _walker(ints, lane)
    best1, down1, within1 = _walker(ints, 4 * WIDTH + lane)
    best2, down2, within2 = _walker(ints, 8 * WIDTH + lane)
    slope_x, slope_y, constant, farthest, nearest = read_lane(floats, lane, 5)
    origins = to_float(iota() << 2) * slope_x + constant
    within = to_float(iota() & 3) * slope_x + to_float(iota() >> 2) * slope_y
    won = 0
    while top <= bottom:
        # Up to four rows of 16 blocks are tried at once, each block at its corner that is deepest inside each edge.
        first, touched, block = start + top * COLUMNS * WIDTH, 0, 0
        while top <= bottom and block < _BATCH:
            touched |= (lane_bits((best0 | best1 | best2) >= 0) & columns) << block
            store(ints, _BLOCKS + block, best0)
            store(ints, _BLOCKS + _BATCH + block, best1)
            store(ints, _BLOCKS + 2 * _BATCH + block, best2)
            store(floats, _BLOCKS + block, origins)
            best0, best1, best2 = best0 + down0, best1 + down1, best2 + down2
            origins, top, block = origins + to_float(BLOCK) * slope_y, top + 1, block + COLUMNS
        while touched:
            block = lowest_bit(touched)
            touched &= touched - 1
            e0, e1 = within0 + read(ints, _BLOCKS + block), within1 + read(ints, _BLOCKS + _BATCH + block)
            inside = (e0 | e1 | within2 + read(ints, _BLOCKS + 2 * _BATCH + block)) >= 0
            nearness = minimum(maximum(within + read(floats, _BLOCKS + block), farthest), nearest)
            won |= claim_block(tile, first + block * WIDTH, inside & (nearness <= limit), nearness, owner, layered)
    return won


@inline
def _walker(ints: Any, at: int) -> tuple[Ints, Ints, Ints]:
    """An edge's best value in each block of the first row, its step to the next row, and each pixel's shortfall."""
    a, b, best, slack = read_lane(ints, at, 4)
    return (iota() << 2) * a + best, to_int(b) << 2, (iota() & 3) * a + (iota() >> 2) * b - slack
