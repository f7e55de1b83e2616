"""The underlay: what a tile's samples hold until something claims one. Nothing, or a triangle that fills the tile.

Much of a picture is a floor, a wall or the background. So samples are written a patch at a time, and only once they are
needed. Whatever reads or claims them calls `need_samples` first.
"""

import math

import numpy as np

from marey.backends.raster.coverage.depth_planes import depth_plane, origins_of, over_block
from marey.backends.raster.coverage.samples import block_at, first_block_of, near_limit
from marey.backends.raster.layout import (
    ALL_PATCHES,
    COLUMNS,
    DEPTH_PLANE,
    NOBODY,
    PIXELS,
    ROWS,
    Tile,
)
from marey.jit.bits import set_bits
from marey.jit.compiler import inline
from marey.jit.lanes import WIDTH, all_lanes, iota, to_float, where
from marey.jit.memory import read, store
from marey.jit.stages import Stage, call
from marey.jit.vectors import Vector

_ORIGINS = DEPTH_PLANE
"""The place in `Tile.underlay` for the `origins_of` a patch's blocks."""
UNDERLAY_ROOM = _ORIGINS + WIDTH


@inline
def start_blank(tile: Tile) -> None:
    tile.unwritten, tile.underlay_owner = ALL_PATCHES, NOBODY


@inline
def is_blank(tile: Tile) -> bool:
    return tile.unwritten == ALL_PATCHES and tile.underlay_owner == NOBODY


@inline
def lay_under(tile: Tile, plane: Vector, lane: int, owner: int) -> bool:
    """Make a triangle that covers a blank tile its underlay, unless some of it may be too near or too far."""
    store(tile.underlay, 0, plane)
    tile.underlay_lane = lane
    # Four blocks just outside the tile's corners enclose all its samples.
    columns, rows = where(iota() & 1 > 0, COLUMNS, -1), where(iota() & 2 > 0, ROWS, -1)
    corners = origins_of(depth_plane(tile.underlay, lane, to_float(0), to_float(0)), columns, rows)
    if all_lanes((corners > _blank_nearness(tile)) & (corners <= near_limit(tile))):
        tile.underlay_owner = owner
    return tile.underlay_owner != NOBODY


@inline
def need_samples(tile: Tile, patches: int) -> None:
    """See that the samples of some patches are written. There is a bit for each."""
    if tile.unwritten & patches:
        call(tile.pass_.write_underlay, tile, tile.unwritten & patches)


@Stage
def write_underlay(tile: Tile, patches: int) -> None:
    """Give every sample of some patches to the underlay."""
    pass_, owner, blank = tile.pass_, tile.underlay_owner, to_float(_blank_nearness(tile))
    for sample in range(pass_.samples):
        dx, dy = read(pass_.offsets, 2 * sample), read(pass_.offsets, 2 * sample + 1)
        plane = depth_plane(tile.underlay, tile.underlay_lane, dx, dy)
        for patch in set_bits(patches):
            first = first_block_of(patch)
            store(tile.underlay, _ORIGINS, origins_of(plane, (iota() & 3) + (first & 15), (iota() >> 2) + (first >> 4)))
            for place in range(WIDTH):
                at, origin = sample * PIXELS + block_at(first, place) * WIDTH, read(tile.underlay, _ORIGINS + place)
                store(tile.nearness, at, blank if owner == NOBODY else over_block(plane, origin))
                store(tile.owners, at, owner)
    tile.unwritten &= ~patches


@inline
def _blank_nearness(tile: Tile) -> float:
    return np.float32(-math.inf) if tile.view_.clip.size else tile.view_.farthest
