"""Traversal of small triangles: side by side, one in each lane, each stepping through the samples of its own box.

A sample that lies inside is a hit. Hits are listed without a branch, and those of many packets then take the depth test
in one loop. So nothing that the processor must guess depends on where the edges fall.
"""

import math

from marey.backends.raster.coverage.edges import SUBPIXELS
from marey.backends.raster.coverage.samples import near_limit, offset_of, patch_at, samples_inside, settle_hits
from marey.backends.raster.coverage.underlay import need_samples
from marey.backends.raster.layout import MOST_HITS, PIXELS, TILE_WIDTH, Tile
from marey.jit.compiler import inline
from marey.jit.lanes import (
    WIDTH,
    Floats,
    Mask,
    bits_in_any_lane,
    highest_lane,
    iota,
    maximum,
    minimum,
    to_float,
    to_int,
    where,
)
from marey.jit.memory import append, load, read, store, write
from marey.jit.stages import Stage
from marey.jit.vectors import Vector, planes_at

SMALL_SIDE, SMALL_AREA = 8, 24
"""Under this side, edge values are exact in float32. Over this area of its box, a triangle is sooner drawn alone."""
HIT_ROOM = MOST_HITS + WIDTH * (SMALL_SIDE**2 + 1)
"""The length of `Tile.hits`: those that wait, all that one more packet can add, and what `append` overwrites."""

_PLACE_BITS = 16
"""A hit's low bits count samples, rows and columns. The others are its owner, from `Tile.first_hit_owner`. They
suffice because each packet that has taken a slot since then has a hit among the `MOST_HITS`."""


@inline
def cover_small(tile: Tile, live: Mask, points: Vector, turn: Floats, box: Vector, plane: Vector, owner: int) -> int:
    """List the hits of the `live` lanes. Returns 0 if there are none."""
    ax, ay, bx, by, cx, cy = points
    side, found = where(turn > 0, 1.0, -1.0), 0
    for sample in range(tile.pass_.samples):
        (left, top, right, bottom), some, dx, dy = samples_inside(tile.pass_, sample, box)
        last_x, last_y = right - left, where(live & some, bottom - top, -1)
        first = _edge(ax, ay, bx, by, side, left + dx, top + dy)
        second = _edge(bx, by, cx, cy, side, left + dx, top + dy)
        third = _edge(cx, cy, ax, ay, side, left + dx, top + dy)
        start = plane[0] * (left + dx) + plane[1] * (top + dy) + plane[2]

        count = tile.hit_count
        tile.first_hit_owner = where(count > 0, tile.first_hit_owner, owner)
        corner = to_int(top * TILE_WIDTH + left) + (iota() << _PLACE_BITS)
        corner += (owner - tile.first_hit_owner << _PLACE_BITS) + sample * PIXELS
        x = y = to_float(0)
        for _ in range(highest_lane(to_int(maximum((last_x + 1) * (last_y + 1), 0)))):
            e0, e1, e2 = planes_at((*first, *second, *third), x, y)
            inside = minimum(minimum(e0, e1), minimum(e2, last_y - y)) >= 0
            nearness = minimum(maximum(plane[0] * x + start + plane[1] * y, plane[3]), plane[4])
            append(tile.hit_nearness, count, inside, nearness)
            count = append(tile.hits, count, inside, corner + to_int(y * TILE_WIDTH + x))
            x, y = where(x < last_x, x + 1, 0), where(x < last_x, y, y + 1)
        found, tile.hit_count = found + count - tile.hit_count, count
        if count >= MOST_HITS:
            settle_hits(tile)
    return found


@inline
def _edge(px: Floats, py: Floats, qx: Floats, qy: Floats, side: Floats, x: Floats, y: Floats) -> Vector:
    """An edge's steps in x and y, and a value at (x, y) that is negative if the point is outside."""
    a, b = (py - qy) * side, (qx - px) * side
    # The sum is `is_top_left`, since the least a outweighs the greatest b.
    return a, b, a * (x - px) + b * (y - py) - where(a * (SMALL_SIDE * SUBPIXELS) + b > 0, 0.0, 1 / SUBPIXELS**2)


@Stage
def depth_test(tile: Tile) -> None:
    """Give each sample to its nearest hit, and of equals to the first."""
    hits, count, first_owner, limit = tile.hits, tile.hit_count, tile.first_hit_owner, near_limit(tile)
    # First, 16 at a time, find where each hit's sample lies in the tile's arrays, and which patches those are in.
    patches = to_int(0)
    for at in range(0, count, WIDTH):
        hit, nearness = load(hits, at), load(tile.hit_nearness, at)
        x, y = hit & TILE_WIDTH - 1, (hit & PIXELS - 1) >> 6
        patches |= where(iota() < count - at, 1 << patch_at(x, y), 0)
        store(hits, at, (hit & -PIXELS) + offset_of(x, y))
        store(tile.hit_nearness, at, where(nearness <= limit, nearness, -math.inf))
    need_samples(tile, bits_in_any_lane(patches))
    for index in range(count):
        hit, nearness = read(hits, index), read(tile.hit_nearness, index)
        at, owner = hit & 2**_PLACE_BITS - 1, first_owner + (hit >> _PLACE_BITS)
        before = read(tile.nearness, at)
        write(tile.nearness, at, maximum(nearness, before))
        write(tile.owners, at, where(nearness > before, owner, read(tile.owners, at)))
    tile.hit_count = 0
