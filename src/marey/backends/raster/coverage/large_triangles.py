"""Traversal of larger triangles, one at a time: first over patches of 4x4 blocks, and then over the blocks touched.

Blocks lie in a patch as pixels do in a block, so one set of lanes gives an edge's steps at both levels.
"""

from typing import Any, NamedTuple

from marey.backends.raster.coverage.edges import edge_constant
from marey.backends.raster.coverage.samples import claim_block, near_limit, samples_inside
from marey.backends.raster.layout import BLOCK, COLUMNS, PIXELS, Tile
from marey.jit.bits import set_bits
from marey.jit.compiler import inline
from marey.jit.lanes import (
    WIDTH,
    Floats,
    Ints,
    Mask,
    all_lanes,
    iota,
    lane_bits,
    maximum,
    minimum,
    to_float,
    to_int,
    where,
)
from marey.jit.memory import read, read_lane, store
from marey.jit.vectors import Vector

_BATCH = 64
"""Blocks whose bits fit one integer."""
_BOX, _BLOCKS = 15 * WIDTH, 19 * WIDTH
"""Places in the spill, which starts with five lanes for each edge: the blocks that each triangle spans, and then what
one triangle has at the first pixel of each block of a batch."""


class _Edge(NamedTuple):
    """a x + b y + c, how far above and below its value at a block's first pixel the others go, and each one's."""

    a: int
    b: int
    c: int
    rise: int
    fall: int
    within: Ints


@inline
def cover_large(tile: Tile, live: Mask, edges: Vector, box: Vector, plane: Vector, owner: int, layered: bool) -> int:
    """Let the `live` lanes claim samples. Returns 0 if they won none."""
    won = 0
    for sample in range(tile.pass_.samples):
        (left, top, right, bottom), some, dx, dy = samples_inside(tile.pass_, sample, box)
        store(tile.spill_ints, _BOX, (to_int(left) >> 2, to_int(top) >> 2, to_int(right) >> 2, to_int(bottom) >> 2))
        _put_down(tile, 0, edges[0], dx, dy)
        _put_down(tile, 5 * WIDTH, edges[1], dx, dy)
        _put_down(tile, 10 * WIDTH, edges[2], dx, dy)
        store(tile.spill, 0, (*plane[0:2], plane[2] + plane[0] * dx + plane[1] * dy, *plane[3:5]))
        for lane in set_bits(lane_bits(live & some)):
            won |= _fill(tile, lane, sample * PIXELS, owner + lane * (owner >= 0), layered)
    return won


@inline
def _put_down(tile: Tile, at: int, edge: Vector, dx: float, dy: float) -> None:
    a, b = edge[0:2]
    rise, fall = maximum(a, 0) + maximum(b, 0), minimum(a, 0) + minimum(b, 0)
    store(tile.spill_ints, at, (a, b, edge_constant(edge, dx, dy), rise * (BLOCK - 1), fall * (BLOCK - 1)))


@inline
def _picked_up(ints: Any, at: int) -> _Edge:
    a, b, c, rise, fall = read_lane(ints, at, 5)
    return _Edge(a, b, c, rise, fall, (iota() & 3) * a + (iota() >> 2) * b)


@inline
def _in_patch(edge: _Edge, column: int, row: int) -> Ints:
    """An edge's value at the first pixel of each block of a patch."""
    return (edge.within << 2) + (edge.c + BLOCK * (edge.a * column + edge.b * row))


@inline
def _fill(tile: Tile, lane: int, start: int, owner: int, layered: bool) -> int:
    """Cover the tile with the triangle in one lane of the spill."""
    ints, floats, limit = tile.spill_ints, tile.spill, near_limit(tile)
    left, row, right, bottom = read_lane(ints, _BOX + lane, 4)
    p, q, r = _picked_up(ints, lane), _picked_up(ints, 5 * WIDTH + lane), _picked_up(ints, 10 * WIDTH + lane)
    slope_x, slope_y, constant, farthest, nearest = read_lane(floats, lane, 5)
    within = to_float(iota() & 3) * slope_x + to_float(iota() >> 2) * slope_y
    won, column = 0, left
    while row <= bottom:
        touched = noted = 0
        while row <= bottom and noted < _BATCH:
            e0, e1, e2 = _in_patch(p, column, row), _in_patch(q, column, row), _in_patch(r, column, row)
            columns, rows = (iota() & 3) + column, (iota() >> 2) + row
            outside = right - columns | bottom - rows
            origins = to_float(columns << 2) * slope_x + constant + to_float(rows << 2) * slope_y
            store(floats, _BLOCKS + noted, origins)
            if all_lanes((e0 + p.fall | e1 + q.fall | e2 + r.fall | outside) >= 0):
                for block in range(WIDTH):
                    at = start + ((row + (block >> 2)) * COLUMNS + column + (block & 3)) * WIDTH
                    nearness = _clamped(within + read(floats, _BLOCKS + noted + block), farthest, nearest)
                    won |= claim_block(tile, at, nearness <= limit, nearness, owner, layered)
            else:
                store(ints, _BLOCKS + 4 * noted, (e0, e1, e2, start + (rows * COLUMNS + columns << 4)))
                touched |= lane_bits((e0 + p.rise | e1 + q.rise | e2 + r.rise | outside) >= 0) << noted
                noted += WIDTH
            at_end = column + BLOCK > right
            column, row = where(at_end, left, column + BLOCK), where(at_end, row + BLOCK, row)
        for block in set_bits(touched):
            v0, v1, v2, at = read_lane(ints, _BLOCKS + block + 3 * (block & -WIDTH), 4)
            nearness = _clamped(within + read(floats, _BLOCKS + block), farthest, nearest)
            inside = ((p.within + v0 | q.within + v1 | r.within + v2) >= 0) & (nearness <= limit)
            won |= claim_block(tile, at, inside, nearness, owner, layered)
    return won


@inline
def _clamped(nearness: Floats, farthest: float, nearest: float) -> Floats:
    return minimum(maximum(nearness, farthest), nearest)
