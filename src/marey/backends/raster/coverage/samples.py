"""The samples of a tile: where they lie, and the depth test by which a primitive claims them."""

from marey.backends.raster.geometry.projection import DECAL
from marey.backends.raster.layout import BLOCK, BLOCKS, BOXES, TILE_HEIGHT, TILE_WIDTH, Tile
from marey.jit.compiler import inline
from marey.jit.lanes import WIDTH, Floats, Ints, Mask, absolute, lane_bits, minimum, where
from marey.jit.memory import load, load_many, repeat_row, store
from marey.jit.vectors import Vector


@inline
def claim_block(tile: Tile, at: int, inside: Mask, nearness: Floats, owner: int, peeled: bool) -> int:
    """Give `owner` the samples of one block where it is inside and nearest. Returns their bits."""
    if peeled:
        nearness += absolute(nearness) * DECAL * tile.rank
        if tile.layer:
            inside &= nearness < load(tile.ceilings, at)
    before = load(tile.nearness, at)
    wins = inside & (nearness > before)
    store(tile.nearness, at, where(wins, nearness, before))
    store(tile.owners, at, where(wins, owner, load(tile.owners, at)))
    return lane_bits(wins)


@inline
def block_boxes(tile: Tile, row: int) -> Vector:
    """Left, top, right and bottom of each block of a row, or of each row if `row` is `ROWS`."""
    return load_many(tile.view_.grid.boxes, tile.entry * BOXES + 4 * WIDTH * row, 4)


@inline
def overlapping(boxes: Vector, box: Vector) -> int:
    """A bit for each of `boxes` that one box touches."""
    return lane_bits((boxes[0] <= box[2]) & (boxes[1] <= box[3]) & (boxes[2] >= box[0]) & (boxes[3] >= box[1]))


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
def extent(tile: Tile) -> tuple[int, int]:
    """The width and height of the part of the tile that is in the picture."""
    return minimum(tile.view_.grid.width - tile.x, TILE_WIDTH), minimum(tile.view_.grid.height - tile.y, TILE_HEIGHT)
