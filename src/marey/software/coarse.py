"""Shading a patch of 16x16 pixels at only 16 points, where that is sure to give the same picture.

That is so when one plain triangle covers the patch, no shadow can fall on it, and the 16 results lie on a smooth ramp
to within a quarter of a level. Floors, walls and the faces of boxes nearly always pass.
"""

from marey.drawlist.parts import SEE_THROUGH, STROKE
from marey.kernels.compiler import inline
from marey.kernels.lanes import WIDTH, Floats, absolute, all_lanes, iota, lane, to_float, to_int
from marey.kernels.memory import load_many, read, store
from marey.kernels.stages import Stage, call
from marey.kernels.vectors import Vector
from marey.software.layout import BLOCK, BLOCKS, COLUMNS, NOBODY, PATCHES, PIXELS, TEXELS, Tile
from marey.software.spots import add_spot
from marey.software.srgb import encode, packed

_SIDE = BLOCK * BLOCK
_STEP = (_SIDE - 1) // (BLOCK - 1)
_TOLERANCE = 0.25


@Stage
def shade_coarsely(tile: Tile) -> None:
    """Write the pixels of the patches that pass, and mark them finished."""
    job = tile.job
    column, row = to_float(iota() & 3), to_float(iota() >> 2)
    tile.spot_count = 0
    for patch in range(PATCHES):
        first = _first_block(patch) * WIDTH
        owner = read(tile.owners, first)
        if owner == NOBODY:
            continue
        draw = job.draws[read(tile.winners, 2 * (owner >> 4))]
        if draw.maps < 0 and not draw.flags & (SEE_THROUGH | STROKE) and _has_one_owner(tile, first, owner):
            slope_x, slope_y = read(tile.records, owner * job.record + 10), read(tile.records, owner * job.record + 11)
            x, y = column * _STEP, row * _STEP
            nearness = (x - read(job.offsets, 0)) * slope_x + (y - read(job.offsets, 1)) * slope_y
            x, y = x + (patch & 3) * _SIDE, y + (patch >> 2) * _SIDE
            store(tile.light, (BLOCKS + patch) * TEXELS, (0, 0, 0, 0))
            add_spot(tile, BLOCKS + patch, x, y, nearness + read(tile.nearness, first), to_float(1), to_int(owner))
    call(job.shade, tile, 0)

    for spot in range(tile.spot_count):
        patch = read(tile.spot_blocks, spot) - BLOCKS
        light = load_many(tile.light, (BLOCKS + patch) * TEXELS, 3)
        r, g, b = encode(light[0]), encode(light[1]), encode(light[2])
        red, green, blue = _ramp(r), _ramp(g), _ramp(b)
        x, y = column * _STEP, row * _STEP
        error = absolute(_at(red, x, y) - r) + absolute(_at(green, x, y) - g) + absolute(_at(blue, x, y) - b)
        if all_lanes(error < 3 * _TOLERANCE):
            tile.finished |= 1 << patch
            for down in range(BLOCK):
                for across in range(BLOCK):
                    x, y = column + BLOCK * across, row + BLOCK * down
                    pixels = packed(_at(red, x, y), _at(green, x, y), _at(blue, x, y), to_float(255))
                    store(tile.pixels, (_first_block(patch) + down * COLUMNS + across) * WIDTH, pixels)


@inline
def _first_block(patch: int) -> int:
    return (patch >> 2) * BLOCK * COLUMNS + (patch & 3) * BLOCK


@inline
def _has_one_owner(tile: Tile, first: int, owner: int) -> bool:
    for start in range(first, tile.job.samples * PIXELS, PIXELS):
        for row in range(BLOCK):
            a, b, c, d = load_many(tile.owners, start + row * COLUMNS * WIDTH, 4)
            if not all_lanes((a == owner) & (b == owner) & (c == owner) & (d == owner)):
                return False
    return True


@inline
def _ramp(values: Floats) -> Vector:
    """The coefficients of 1, x, y and x y that meet the four corners."""
    a, b, c, d = (
        to_float(lane(values, 0)),
        to_float(lane(values, 3)),
        to_float(lane(values, 12)),
        to_float(lane(values, 15)),
    )
    step = 1 / (_SIDE - 1)
    return a, (b - a) * step, (c - a) * step, (a - b - c + d) * (step * step)


@inline
def _at(ramp: Vector, x: Floats, y: Floats) -> Floats:
    return (ramp[3] * y + ramp[1]) * x + (ramp[2] * y + ramp[0])
