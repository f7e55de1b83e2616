"""Covering a tile with the few huge triangles that fill most of a picture: planes and the sky.

They come after all else that is opaque, and are tried on sixteen blocks at a time, against bounds on each block's
nearness. A block that one of them wins whole keeps only its owner and its plane. Its samples are written if something
comes to need them.
"""

import math

from marey.backends.raster.classic.layout import BY_BLOCKS, ClassicScratch, centres_of, scratch_at
from marey.backends.raster.coverage.samples import claim_block, clip_plane, extent, near_limit, survivor
from marey.backends.raster.geometry.projection import back_turn, from_origin, nearness_plane, project, w_of
from marey.backends.raster.layout import BLOCK, BLOCKS, COLUMNS, NOBODY, PIXELS, TILE_HEIGHT, TILE_WIDTH, Tile
from marey.jit.bits import set_bits
from marey.jit.compiler import inline
from marey.jit.lanes import (
    WIDTH,
    Floats,
    absolute,
    any_lane,
    iota,
    lane_bits,
    lowest_lane,
    maximum,
    minimum,
    to_float,
    where,
)
from marey.jit.memory import load, load_many, read, repeat_row, store, write
from marey.jit.stages import Stage, call
from marey.jit.vectors import Vector, either, minus, planes_at, scaled

_MIDDLE, _REACH = (BLOCK - 1) / 2, 0.48 * BLOCK
"""A block's samples lie less than its reach from its middle."""


@Stage
def cover_backdrops(tile: Tile) -> None:
    """Take them out of `deferred`, and fill in `ClassicScratch.sole_owners`."""
    scratch, left = scratch_at(tile.own), 0
    farthest = -math.inf if tile.view_.clip.size else tile.view_.farthest
    for at in range(0, BLOCKS, WIDTH):
        store(scratch.sole_owners, at, NOBODY)
        store(scratch.block_bounds, 2 * at, (farthest, farthest))
    step = PIXELS if tile.pass_.samples > 1 else 0
    for block in range(BLOCKS if tile.winner_count else 0):
        at, owners = block * WIDTH, tile.owners
        free = load(owners, at) & load(owners, at + step) & load(owners, at + 2 * step) & load(owners, at + 3 * step)
        write(
            scratch.block_bounds, block + (block & -WIDTH) + WIDTH, where(any_lane(free != NOBODY), math.inf, farthest)
        )

    for index in range(tile.deferred_count):
        at = read(tile.deferred, index)
        number, packet = survivor(tile, at)
        if not tile.scene.draws[number].flags & BY_BLOCKS:
            write(tile.deferred, left, at)
            left += 1
        elif _may_show(tile, number, packet) and _cover_packet(
            tile, number, packet, tile.winner_count * WIDTH, farthest
        ):
            write(tile.winners, 2 * tile.winner_count, number)
            write(tile.winners, 2 * tile.winner_count + 1, packet)
            tile.winner_count += 1
    tile.deferred_count = left


@inline
def _may_show(tile: Tile, number: int, packet: int) -> bool:
    """A rough test in float32, which spares most of the sky its set-up in float64."""
    view, bounds, (width, height) = tile.view_, scratch_at(tile.own).block_bounds, extent(tile)
    a, b, c = project(tile, number, packet)
    a, b, c = from_origin(tile, a), from_origin(tile, b), from_origin(tile, c)
    wa, wb, wc = w_of(view, a), w_of(view, b), w_of(view, c)
    live = (a[0] != b[0]) | (a[1] != b[1])
    for axis, length in (0, width), (1, height):
        live &= (a[axis] > -2 * wa) | (b[axis] > -2 * wb) | (c[axis] > -2 * wc)
        live &= (a[axis] < (length + 1) * wa) | (b[axis] < (length + 1) * wb) | (c[axis] < (length + 1) * wc)
    if view.clip.size or not any_lane(live):
        return any_lane(live)
    least = to_float(math.inf)
    for row in range((height + BLOCK - 1) // BLOCK):
        least = minimum(least, load(bounds, 2 * row * COLUMNS))
    nearest = _best(nearness_plane(view, a, b, c))
    return any_lane(
        live & ~(nearest + absolute(nearest) * 0.01 < lowest_lane(where(iota() * BLOCK < width, least, math.inf)))
    )


@inline
def _cover_packet(tile: Tile, number: int, packet: int, owner: int, farthest: float) -> int:
    call(tile.pass_.set_up_precisely, tile, number, packet)
    lines = load_many(tile.precise, 0, 13)
    plane, turn = lines[9:12], lines[12]
    if tile.view_.clip.size:
        plane = minus(plane, clip_plane(tile))
    a, b, c = scaled(lines[0:3], turn), scaled(lines[3:6], turn), scaled(lines[6:9], turn)
    live = (turn != 0) & (turn * back_turn(tile, number) <= 0) & (_best(plane) > farthest)
    lanes, won = lane_bits(live & (_best(a) >= 0) & (_best(b) >= 0) & (_best(c) >= 0)), 0
    store(tile.spill, 0, (*a, *b, *c, *plane))
    for lane in set_bits(lanes):
        won |= _cover_triangle(tile, lane, owner + lane)
    return won


@inline
def _best(plane: Vector) -> Floats:
    """A plane's greatest value in the tile."""
    reach = absolute(plane[0]) * (TILE_WIDTH / 2) + absolute(plane[1]) * (TILE_HEIGHT / 2)
    return plane[0] * ((TILE_WIDTH - 1) / 2) + plane[1] * ((TILE_HEIGHT - 1) / 2) + plane[2] + reach


@inline
def _cover_triangle(tile: Tile, lane: int, owner: int) -> int:
    scratch, limit, won, (width, height) = scratch_at(tile.own), near_limit(tile), 0, extent(tile)
    edges = *_spilt(tile, lane), *_spilt(tile, 3 * WIDTH + lane), *_spilt(tile, 6 * WIDTH + lane)
    plane, x = _spilt(tile, 9 * WIDTH + lane), to_float(iota() * BLOCK) + _MIDDLE
    a, b, c, reach = _reach(edges[0:3]), _reach(edges[3:6]), _reach(edges[6:9]), _reach(plane)
    for row in range((height + BLOCK - 1) // BLOCK):
        first, y = row * COLUMNS, to_float(row * BLOCK + _MIDDLE)
        (p, q, r), nearness = planes_at(edges, x, y), plane[0] * x + plane[2] + plane[1] * y
        least, most = load_many(scratch.block_bounds, 2 * first, 2)
        touched = (p >= -a) & (q >= -b) & (r >= -c) & (nearness + reach > least) & (nearness - reach <= limit)
        touched &= iota() * BLOCK < width
        if not any_lane(touched):
            continue
        inside = touched & (p > a) & (q > b) & (r > c) & (nearness + reach <= limit)
        whole = inside & (nearness - reach > most)
        least, most = (
            maximum(where(inside, nearness - reach, least), least),
            maximum(where(touched, nearness + reach, most), most),
        )
        store(scratch.block_bounds, 2 * first, (least, most))
        store(scratch.sole_owners, first, where(whole, owner, load(scratch.sole_owners, first)))
        store(scratch.block_planes, 3 * first, either(whole, plane, load_many(scratch.block_planes, 3 * first, 3)))
        columns, won = lane_bits(touched & ~whole), won | lane_bits(whole)
        for column in set_bits(columns):
            won |= _cover_samples(tile, scratch, first + column, edges, plane, owner)
    return won


@inline
def _spilt(tile: Tile, at: int) -> Vector:
    spill = tile.spill
    return repeat_row(spill, at, 1)[0], repeat_row(spill, at + WIDTH, 1)[0], repeat_row(spill, at + 2 * WIDTH, 1)[0]


@inline
def _reach(plane: Vector) -> Floats:
    return (absolute(plane[0]) + absolute(plane[1])) * _REACH


@inline
def _cover_samples(tile: Tile, scratch: ClassicScratch, block: int, edges: Vector, plane: Vector, owner: int) -> int:
    """Triangles that share an edge have lines that are each other's negatives, so they leave no gap."""
    pass_, (centre_x, centre_y), won = tile.pass_, centres_of(block), 0
    if read(scratch.sole_owners, block) != NOBODY:
        write_nearness(tile, block, pass_.samples)
        for sample in range(pass_.samples):
            store(tile.owners, sample * PIXELS + block * WIDTH, read(scratch.sole_owners, block))
        write(scratch.sole_owners, block, NOBODY)
    for sample in range(pass_.samples):
        x, y = centre_x + read(pass_.offsets, 2 * sample), centre_y + read(pass_.offsets, 2 * sample + 1)
        (p, q, r), nearness = planes_at(edges, x, y), plane[0] * x + plane[2] + plane[1] * y
        inside = (p >= 0) & (q >= 0) & (r >= 0) & (nearness <= near_limit(tile))
        won |= claim_block(tile, sample * PIXELS + block * WIDTH, inside, nearness, owner, False)
    return won


@inline
def write_nearness(tile: Tile, block: int, samples: int) -> None:
    """Write it for the first so many samples of a block that has a sole owner."""
    planes, offsets, at = scratch_at(tile.own).block_planes, tile.pass_.offsets, block + 2 * (block & -WIDTH)
    slope_x, slope_y, (x, y) = read(planes, at), read(planes, at + WIDTH), centres_of(block)
    centres = x * slope_x + read(planes, at + 2 * WIDTH) + y * slope_y
    for sample in range(samples):
        shift = slope_x * read(offsets, 2 * sample) + slope_y * read(offsets, 2 * sample + 1)
        store(tile.nearness, sample * PIXELS + block * WIDTH, centres + shift)
