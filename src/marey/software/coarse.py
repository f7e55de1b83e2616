"""Shading a triangle at only 16 points of a 16x16 patch of pixels, where that is sure to give the same picture.

That is so when the triangle is plain, no shadow can fall on it, and the 16 results lie on a smooth ramp to within a
quarter of a level. The blocks that it wholly covers are then filled from the ramp. Floors, walls and the faces of boxes
nearly always pass.
"""

from marey.drawlist.parts import SEE_THROUGH, STROKE
from marey.kernels.compiler import inline
from marey.kernels.lanes import (
    WIDTH,
    Floats,
    absolute,
    all_lanes,
    count_bits,
    iota,
    lane,
    lane_bits,
    lowest_bit,
    to_float,
    to_int,
    where,
)
from marey.kernels.memory import load, load_many, load_quads, read, repeat_row, store, write
from marey.kernels.stages import Stage, call
from marey.kernels.vectors import Vector
from marey.software.layout import BLOCK, BLOCKS, COLUMNS, NO_MAPS, NOBODY, PIXELS, SLOPES, TEXELS, Tile
from marey.software.spots import add_spot
from marey.software.srgb import encode, packed

_SIDE = BLOCK * BLOCK
_STEP = (_SIDE - 1) // (BLOCK - 1)
_PATCHES = BLOCKS // WIDTH
_FEWEST_BLOCKS = 3
_TOLERANCE = 0.25
_DONE = -2


@Stage
def shade_coarsely(tile: Tile) -> None:
    """Write the pixels of the blocks that pass, and leave the others pending."""
    _find_sole_owners(tile)
    tile.spot_count = 0
    for patch in range(_PATCHES):
        owners = load_quads(tile.sole_owners, _block_of(patch, 0), COLUMNS)
        waiting = lane_bits(owners != NOBODY)
        while count_bits(waiting) >= _FEWEST_BLOCKS:
            block = _block_of(patch, lowest_bit(waiting))
            owner = read(tile.sole_owners, block)
            blocks = lane_bits(owners == owner)
            waiting &= ~blocks
            draw = tile.job.draws[read(tile.winners, 2 * (owner >> 4))]
            if count_bits(blocks) >= _FEWEST_BLOCKS and draw.maps < 0 and not draw.flags & (SEE_THROUGH | STROKE):
                write(tile.spill_ints, tile.spot_count, blocks << 8 | patch)
                _add_lattice(tile, block, owner)
    call(tile.job.shade, tile, NO_MAPS)
    for spot in range(tile.spot_count):
        _fill_if_smooth(tile, spot)

    count = 0
    for block in range(BLOCKS):
        write(tile.pending, count, block)
        count += read(tile.sole_owners, block) != _DONE
    tile.pending_count = count


@inline
def _block_of(patch: int, place: int) -> int:
    return ((patch >> 2) * BLOCK + (place >> 2)) * COLUMNS + (patch & 3) * BLOCK + (place & 3)


@inline
def _find_sole_owners(tile: Tile) -> None:
    for block in range(BLOCKS):
        owner = read(tile.owners, block * WIDTH)
        write(tile.sole_owners, block, where(all_lanes(load(tile.owners, block * WIDTH) == owner), owner, NOBODY))
    for start in range(PIXELS, tile.job.samples * PIXELS, PIXELS):
        for block in range(BLOCKS):
            owner = read(tile.sole_owners, block)
            same = all_lanes(load(tile.owners, start + block * WIDTH) == owner)
            write(tile.sole_owners, block, where(same, owner, NOBODY))


@inline
def _add_lattice(tile: Tile, block: int, owner: int) -> None:
    """Add a spot that spans the patch around `block`, on the plane of the triangle that owns that block."""
    job, target = tile.job, BLOCKS + tile.spot_count
    left, top = (block & (COLUMNS - 1)) * BLOCK, (block >> 4) * BLOCK
    x, y = to_float((iota() & 3) * _STEP + (left & -_SIDE)), to_float((iota() >> 2) * _STEP + (top & -_SIDE))
    slope_x, slope_y = repeat_row(tile.records, owner * job.record + SLOPES, 2)
    change = (x - left - read(job.offsets, 0)) * slope_x + (y - top - read(job.offsets, 1)) * slope_y
    store(tile.light, target * TEXELS, (0, 0, 0, 0))
    add_spot(tile, target, x, y, change + read(tile.nearness, block * WIDTH), to_float(1), to_int(owner))


@inline
def _fill_if_smooth(tile: Tile, spot: int) -> None:
    light = load_many(tile.light, (BLOCKS + spot) * TEXELS, 3)
    r, g, b = encode(light[0]), encode(light[1]), encode(light[2])
    red, green, blue = _ramp(r), _ramp(g), _ramp(b)
    column, row = to_float(iota() & 3), to_float(iota() >> 2)
    x, y = column * _STEP, row * _STEP
    error = absolute(_at(red, x, y) - r) + absolute(_at(green, x, y) - g) + absolute(_at(blue, x, y) - b)
    blocks, patch = read(tile.spill_ints, spot) >> 8, read(tile.spill_ints, spot) & 255
    while blocks and all_lanes(error < 3 * _TOLERANCE):
        place = lowest_bit(blocks)
        blocks &= blocks - 1
        x, y = to_float((iota() & 3) + BLOCK * (place & 3)), to_float((iota() >> 2) + (place & -BLOCK))
        pixels = packed(_at(red, x, y), _at(green, x, y), _at(blue, x, y), to_float(255))
        store(tile.pixels, _block_of(patch, place) * WIDTH, pixels)
        write(tile.sole_owners, _block_of(patch, place), _DONE)


@inline
def _ramp(values: Floats) -> Vector:
    """The coefficients of 1, x, y and x y that meet the four corners."""
    a, b = to_float(lane(values, 0)), to_float(lane(values, 3))
    c, d = to_float(lane(values, 12)), to_float(lane(values, 15))
    step = 1 / (_SIDE - 1)
    return a, (b - a) * step, (c - a) * step, (a - b - c + d) * (step * step)


@inline
def _at(ramp: Vector, x: Floats, y: Floats) -> Floats:
    return (ramp[3] * y + ramp[1]) * x + (ramp[2] * y + ramp[0])
