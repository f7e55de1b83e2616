"""The samples of a tile: where they lie, and the depth test by which a primitive claims them."""

import math

import numpy as np

from marey.backends.raster.layout import (
    BLOCK,
    BLOCKS,
    BOXES,
    COLUMNS,
    TILE_HEIGHT,
    TILE_WIDTH,
    PassData,
    Tile,
)
from marey.drawlist.draws import STROKE
from marey.jit.compiler import inline
from marey.jit.lanes import WIDTH, Floats, Ints, Mask, any_lane, ceil, floor, lane_bits, maximum, minimum, where
from marey.jit.memory import load, load_many, read, repeat_row, store, write
from marey.jit.stages import call
from marey.jit.vectors import Vector


@inline
def survivor(tile: Tile, at: int) -> tuple[int, int]:
    """The draw and the packet at a place in `ViewData.survivors`."""
    return read(tile.view_.survivors, at), read(tile.view_.survivors, at + 1)


@inline
def cover_packet(tile: Tile, number: int, packet: int, owner: int) -> int:
    """Let a packet of draw `number` claim samples, as `owner` plus each lane. Returns 0 if it can win none."""
    stage = tile.pass_.cover_strokes if tile.scene.draws[number].flags & STROKE else tile.pass_.cover_triangles
    return call(stage, tile, number, packet, owner)


@inline
def claim_block(tile: Tile, at: int, inside: Mask, nearness: Floats, owner: int, layered: bool) -> int:
    """Give `owner` the samples of one block where it is inside and nearest. Returns 0 if it won none.

    The claim of a see-through primitive is only noted, for `draw_layers` to sort.
    """
    if layered:
        count = tile.claim_count
        store(tile.claims, count * WIDTH, where(inside, nearness, math.nan))
        write(tile.claim_notes, 2 * count, at)
        write(tile.claim_notes, 2 * count + 1, owner)
        tile.claim_count = count + any_lane(inside)
        return 0
    return any_lane(depth_tested(tile, at, inside, nearness, owner))


@inline
def depth_tested(tile: Tile, at: int, inside: Mask, nearness: Floats, owner: int) -> Mask:
    """`claim_block` for what is opaque. Gives the samples that it wins."""
    before = load(tile.nearness, at)
    wins = inside & (nearness > before)
    store(tile.nearness, at, where(wins, nearness, before))
    store(tile.owners, at, where(wins, owner, load(tile.owners, at)))
    return wins


@inline
def settle_hits(tile: Tile) -> None:
    """Give the hits that are waiting their depth test. Whatever claims samples in another way must do this first."""
    if tile.hit_count:
        call(tile.pass_.depth_test, tile)


@inline
def samples_inside(pass_: PassData, sample: int, box: Vector) -> tuple[Vector, Mask, float, float]:
    """The first and last column and row whose sample lies in a box, whether there are any, and the sample's offset."""
    dx, dy = read(pass_.offsets, 2 * sample), read(pass_.offsets, 2 * sample + 1)
    left, right = maximum(ceil(box[0] - dx), 0), minimum(floor(box[2] - dx), TILE_WIDTH - 1)
    top, bottom = maximum(ceil(box[1] - dy), 0), minimum(floor(box[3] - dy), TILE_HEIGHT - 1)
    return (left, top, right, bottom), (left <= right) & (top <= bottom), dx, dy


@inline
def near_limit(tile: Tile) -> float:
    """The greatest nearness at which a sample can be claimed."""
    return np.float32(0) if tile.view_.clip.size else tile.view_.nearest


@inline
def clip_plane(tile: Tile) -> Vector:
    """`ViewData.clip`, from the tile's origin."""
    slope_x, slope_y, constant = repeat_row(tile.view_.clip, 0, 3)
    return slope_x, slope_y, slope_x * tile.origin_x + constant + slope_y * tile.origin_y


@inline
def block_boxes(tile: Tile, row: int) -> Vector:
    """Left, top, right and bottom of each block of a row, or of each row if `row` is `ROWS`."""
    return load_many(tile.view_.grid.boxes, tile.entry * BOXES + 4 * WIDTH * row, 4)


@inline
def touching(boxes: Vector, box: Vector) -> Mask:
    """Which of `boxes` one box touches. Each is left, top, right and bottom."""
    return (boxes[0] <= box[2]) & (boxes[1] <= box[3]) & (boxes[2] >= box[0]) & (boxes[3] >= box[1])


@inline
def overlapping(boxes: Vector, box: Vector) -> int:
    """The same as a bit for each."""
    return lane_bits(touching(boxes, box))


@inline
def steps_in(tile: Tile, block: int) -> Vector:
    """The change in pinhole x and y for a pixel's step right, and then for a step down."""
    return repeat_row(tile.view_.grid.steps, 4 * (tile.entry * BLOCKS + block), 4)


@inline
def place_in(tile: Tile, block: int, dx: Floats, dy: Floats) -> tuple[Floats, Floats]:
    """The pinhole place, from the tile's origin, of the point (dx, dy) from the centre of each pixel of a block."""
    x, y = load_many(tile.view_.grid.centres, 2 * WIDTH * (tile.entry * BLOCKS + block), 2)
    steps = steps_in(tile, block)
    return x + steps[0] * dx + steps[2] * dy, y + steps[1] * dx + steps[3] * dy


@inline
def offset_of(x: Ints, y: Ints) -> Ints:
    """Where a pixel of the tile lies in its scratch arrays."""
    return ((y & -BLOCK) << 6) + ((y & 3) << 2) + ((x & -BLOCK) << 2) + (x & 3)


@inline
def patch_at(x: Ints, y: Ints) -> Ints:
    """The patch that holds a pixel of the tile. Patches are numbered row by row."""
    return (y >> 4 << 2) + (x >> 4)


@inline
def patches_under(left: Ints, top: Ints, right: Ints, bottom: Ints) -> Ints:
    """A bit for each patch that a box of pixels touches: those of its columns, in every row, that are in its rows."""
    columns = (2 << patch_at(right, 0)) - (1 << patch_at(left, 0))
    rows = (2 << patch_at(TILE_WIDTH - 1, bottom)) - (1 << patch_at(0, top))
    return columns * 0b0001_0001_0001_0001 & rows


@inline
def corner_of(block: Ints) -> tuple[Ints, Ints]:
    """The first pixel of a block, from that of the tile."""
    return (block & COLUMNS - 1) * BLOCK, (block >> 4) * BLOCK


@inline
def first_block_of(patch: int) -> int:
    return ((patch >> 2) * COLUMNS + (patch & 3)) * BLOCK


@inline
def block_at(first_block: int, place: int) -> int:
    """The block at one of the 16 places in a patch."""
    return first_block + (place >> 2) * COLUMNS + (place & 3)


@inline
def extent(tile: Tile) -> tuple[int, int]:
    """The width and height of the part of the tile that is in the picture."""
    return minimum(tile.view_.grid.width - tile.x, TILE_WIDTH), minimum(tile.view_.grid.height - tile.y, TILE_HEIGHT)
