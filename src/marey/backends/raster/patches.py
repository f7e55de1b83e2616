"""Patches of 16x16 pixels, and the lattice of 16 points at which coarse shading tries one."""

from marey.backends.raster.layout import BLOCK, BLOCKS, COLUMNS, NOBODY, PIXELS, SLOPES, TEXELS, Tile
from marey.backends.raster.spots import add_spot
from marey.drawlist.parts import SEE_THROUGH, STROKE
from marey.jit.compiler import inline
from marey.jit.lanes import (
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
from marey.jit.memory import load, load_quads, read, repeat_row, store, write
from marey.jit.vectors import Vector

DONE = -2
"""The sole owner of a block whose pixels are written."""

_SIDE = BLOCK * BLOCK
_STEP = (_SIDE - 1) // (BLOCK - 1)
_FEWEST_BLOCKS = 3


@inline
def find_candidates(tile: Tile) -> int:
    """List each opaque triangle that wholly covers a few blocks of a patch: its owner, the patch, and those blocks."""
    _find_sole_owners(tile)
    count = 0
    for patch in range(BLOCKS // WIDTH):
        owners = load_quads(tile.sole_owners, block_of(patch, 0), COLUMNS)
        waiting = lane_bits(owners != NOBODY)
        while count_bits(waiting) >= _FEWEST_BLOCKS:
            owner = read(tile.sole_owners, block_of(patch, lowest_bit(waiting)))
            blocks = lane_bits(owners == owner)
            waiting &= ~blocks
            draw = tile.job.draws[read(tile.winners, 2 * (owner >> 4))]
            if count_bits(blocks) >= _FEWEST_BLOCKS and not draw.flags & (SEE_THROUGH | STROKE):
                candidate = tile.candidates[count]
                candidate.owner, candidate.maps, candidate.patch, candidate.blocks = owner, draw.maps, patch, blocks
                count += 1
    return count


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
def block_of(patch: int, place: int) -> int:
    return ((patch >> 2) * BLOCK + (place >> 2)) * COLUMNS + (patch & 3) * BLOCK + (place & 3)


@inline
def pixels_of(place: int) -> tuple[Floats, Floats]:
    """Where the pixels of one of a patch's blocks lie in it."""
    return to_float((iota() & 3) + BLOCK * (place & 3)), to_float((iota() >> 2) + (place & -BLOCK))


@inline
def add_lattice(tile: Tile, index: int) -> None:
    """Add a spot that spans a candidate's patch, on its triangle's plane. Its light goes past that of the blocks."""
    job, candidate, target = tile.job, tile.candidates[index], BLOCKS + tile.spot_count
    block = block_of(candidate.patch, lowest_bit(candidate.blocks))
    left, top = (block & (COLUMNS - 1)) * BLOCK, (block >> 4) * BLOCK
    x, y = to_float((iota() & 3) * _STEP + (left & -_SIDE)), to_float((iota() >> 2) * _STEP + (top & -_SIDE))
    slope_x, slope_y = repeat_row(tile.records, candidate.owner * job.record + SLOPES, 2)
    change = (x - left - read(job.offsets, 0)) * slope_x + (y - top - read(job.offsets, 1)) * slope_y
    store(tile.light, target * TEXELS, (0, 0, 0, 0))
    add_spot(tile, target, x, y, change + read(tile.nearness, block * WIDTH), to_float(1), to_int(candidate.owner))


@inline
def ramp_through(values: Floats) -> tuple[Vector, Floats]:
    """The coefficients of 1, x, y and x y that meet a lattice's corners, and how far they miss each of its points."""
    a, b = to_float(lane(values, 0)), to_float(lane(values, 3))
    c, d = to_float(lane(values, 12)), to_float(lane(values, 15))
    step = 1 / (_SIDE - 1)
    ramp = a, (b - a) * step, (c - a) * step, (a - b - c + d) * (step * step)
    return ramp, absolute(ramp_at(ramp, to_float((iota() & 3) * _STEP), to_float((iota() >> 2) * _STEP)) - values)


@inline
def ramp_at(ramp: Vector, x: Floats, y: Floats) -> Floats:
    return (ramp[3] * y + ramp[1]) * x + (ramp[2] * y + ramp[0])
