"""Traversal of larger triangles, one at a time: first over patches of 4x4 blocks, and then over the blocks touched.

Blocks lie in a patch as pixels do in a block, so one set of lanes gives an edge's steps at both levels.
"""

from typing import Any, NamedTuple

from marey.backends.raster.coverage.depth_planes import DepthPlane, depth_plane, origins_of, over_block
from marey.backends.raster.coverage.edges import edge_constant
from marey.backends.raster.coverage.samples import (
    block_at,
    claim_block,
    depth_tested,
    near_limit,
    patches_under,
    samples_inside,
)
from marey.backends.raster.coverage.underlay import is_blank, lay_under, need_samples
from marey.backends.raster.layout import BLOCK, COLUMNS, NOBODY, PATCH, PIXELS, TILE_WIDTH, Tile
from marey.jit.bits import lowest_bit, set_bits
from marey.jit.compiler import inline
from marey.jit.lanes import (
    WIDTH,
    Ints,
    Mask,
    all_lanes,
    any_lane,
    bits_in_any_lane,
    iota,
    lane_bits,
    maximum,
    minimum,
    to_int,
    where,
)
from marey.jit.memory import read, read_lane, store
from marey.jit.vectors import Vector

_BATCH = 64
"""Blocks whose bits fit one integer."""
_EDGE = 6 * WIDTH
_BOX, _BLOCKS = 3 * _EDGE, 3 * _EDGE + 4 * WIDTH
"""`Tile.spill_ints` starts with three edges, and `Tile.spill` with the planes of nearness. Then come the blocks that
each triangle spans, and what one triangle has at the first pixel of each block of a batch."""


class _Edge(NamedTuple):
    """One edge of one triangle. Over a block, its value is `within` more than at the first pixel."""

    within: Ints
    rise: int
    fall: int
    """The most and the least of those."""


@inline
def cover_large(tile: Tile, live: Mask, edges: Vector, box: Vector, plane: Vector, owner: int, layered: bool) -> int:
    """Let the `live` lanes claim samples. Returns 0 if they won none."""
    (p_least, p_most), (q_least, q_most), (r_least, r_most) = _range(edges[0]), _range(edges[1]), _range(edges[2])
    live &= (p_most | q_most | r_most) >= 0
    if not any_lane(live):
        return 0
    first, won = lowest_bit(lane_bits(live)), 0
    fills = lane_bits((p_least | q_least | r_least) >= 0) >> first & 1
    if fills and not layered and owner != NOBODY and is_blank(tile) and lay_under(tile, plane, first, owner + first):
        live, won = live & (iota() != first), 1

    store(tile.spill, 0, plane)
    for sample in range(tile.pass_.samples if any_lane(live) else 0):
        pixels, some, dx, dy = samples_inside(tile.pass_, sample, box)
        left, top, right, bottom = to_int(pixels[0]), to_int(pixels[1]), to_int(pixels[2]), to_int(pixels[3])
        if tile.unwritten:
            need_samples(tile, bits_in_any_lane(where(live & some, patches_under(left, top, right, bottom), 0)))
        blocks = left >> 2, top >> 2, right >> 2, bottom >> 2
        store(tile.spill_ints, _BOX, blocks)
        _put_down(tile, 0, edges[0], blocks, dx, dy)
        _put_down(tile, _EDGE, edges[1], blocks, dx, dy)
        _put_down(tile, 2 * _EDGE, edges[2], blocks, dx, dy)
        for lane in set_bits(lane_bits(live & some)):
            depths = depth_plane(tile.spill, lane, dx, dy)
            won |= _fill(tile, lane, depths, sample * PIXELS, owner + lane * (owner >= 0), layered)
    return won


@inline
def _slopes(edge: Vector) -> tuple[Ints, Ints]:
    """How far an edge's value can rise, and fall, in a step right and a step down."""
    return maximum(edge[0], 0) + maximum(edge[1], 0), minimum(edge[0], 0) + minimum(edge[1], 0)


@inline
def _range(edge: Vector) -> tuple[Ints, Ints]:
    """Bounds on an edge's value at the samples of the tile, halved so that they cannot overflow."""
    rise, fall = _slopes(edge)
    middle, margin = edge[2] >> 1, (rise - fall >> 1) + 2
    return middle + fall * (TILE_WIDTH // 2) - margin, middle + rise * (TILE_WIDTH // 2) + margin


@inline
def _put_down(tile: Tile, at: int, edge: Vector, blocks: Vector, dx: float, dy: float) -> None:
    """Spill an edge: its steps to the next patch and to the next row's first, each over 16, and then the rest."""
    (a, b), (left, top, right, _), (rise, fall) = edge[0:2], blocks, _slopes(edge)
    first, next_row = edge_constant(edge, dx, dy) + (a * left + b * top << 2), b - a * (right - left >> 2)
    store(tile.spill_ints, at, (a, next_row, b, first, rise * (BLOCK - 1), fall * (BLOCK - 1)))


@inline
def _picked_up(ints: Any, at: int) -> tuple[_Edge, Ints]:
    """One lane of what `_put_down` left, and its value at the first pixel of each block of the first patch."""
    a, _, b, first, rise, fall = read_lane(ints, at, 6)
    within = (iota() & 3) * a + (iota() >> 2) * b
    return _Edge(within, rise, fall), (within << 2) + first


@inline
def _step(ints: Any, at: int) -> Ints:
    """From one patch to the next."""
    return to_int(read(ints, at)) * PATCH


@inline
def _fill(tile: Tile, lane: int, depths: DepthPlane, start: int, owner: int, layered: bool) -> int:
    """Cover the tile with the triangle in one lane of the spill.

    Its patches start at the corner of its box, so they need not be the tile's own. Those that an edge crosses are noted
    a batch at a time, and then the blocks that they touch are tested.
    """
    ints, floats, limit = tile.spill_ints, tile.spill, near_limit(tile)
    left, row, right, bottom = read_lane(ints, _BOX + lane, 4)
    (p, e0), (q, e1), (r, e2) = (
        _picked_up(ints, lane),
        _picked_up(ints, _EDGE + lane),
        _picked_up(ints, 2 * _EDGE + lane),
    )
    won, column = 0, left
    while row <= bottom:
        touched = noted = 0
        while row <= bottom and noted < _BATCH:
            columns, rows = (iota() & 3) + column, (iota() >> 2) + row
            outside = right - columns | bottom - rows
            store(floats, _BLOCKS + noted, origins_of(depths, columns, rows))
            if all_lanes((e0 + p.fall | e1 + q.fall | e2 + r.fall | outside) >= 0) and not layered:
                won |= _fill_patch(tile, start + (row * COLUMNS + column) * WIDTH, depths, _BLOCKS + noted, owner)
            else:
                store(ints, _BLOCKS + 4 * noted, (e0, e1, e2, start + (rows * COLUMNS + columns << 4)))
                touched |= lane_bits((e0 + p.rise | e1 + q.rise | e2 + r.rise | outside) >= 0) << noted
                noted += WIDTH
            at_end = column + BLOCK > right
            column, row = where(at_end, left, column + BLOCK), where(at_end, row + BLOCK, row)
            step = lane + at_end * WIDTH
            e0, e1, e2 = e0 + _step(ints, step), e1 + _step(ints, _EDGE + step), e2 + _step(ints, 2 * _EDGE + step)
        for block in set_bits(touched):
            v0, v1, v2, at = read_lane(ints, _BLOCKS + block + 3 * (block & -WIDTH), 4)
            nearness = over_block(depths, read(floats, _BLOCKS + block))
            inside = ((p.within + v0 | q.within + v1 | r.within + v2) >= 0) & (nearness <= limit)
            won |= claim_block(tile, at, inside, nearness, owner, layered)
    return won


@inline
def _fill_patch(tile: Tile, first: int, depths: DepthPlane, origins: int, owner: int) -> int:
    """Cover a patch that lies wholly inside."""
    won, limit = iota() < 0, near_limit(tile)
    for place in range(WIDTH):
        nearness = over_block(depths, read(tile.spill, origins + place))
        won |= depth_tested(tile, first + block_at(0, place) * WIDTH, nearness <= limit, nearness, owner)
    return any_lane(won)
