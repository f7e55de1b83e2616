"""Lighting a triangle at only 16 points of a patch, where that is sure to give the same picture.

That is so when no shadow can fall on it, and the 16 results lie on a smooth ramp to within a quarter of a level. The
blocks that it wholly covers are then filled from the ramp. Floors, walls and the faces of boxes nearly always pass.
"""

from marey.backends.raster.layout import BLOCKS, COLOR_ONLY, NO_MAPS, TEXELS, Tile
from marey.backends.raster.patches import DONE, add_lattice, block_of, find_candidates, pixels_of, ramp_at, ramp_through
from marey.backends.raster.samples import place_in
from marey.backends.raster.spots import add_spot, look_up
from marey.backends.raster.srgb import encode, packed
from marey.jit.compiler import inline
from marey.jit.lanes import WIDTH, Floats, Mask, all_lanes, lowest_bit, sqrt, to_float, to_int
from marey.jit.memory import load, load_many, read, store, write
from marey.jit.stages import Stage, call
from marey.jit.vectors import Vector, saturate

_TOLERANCE = 0.25
_DIM = 0.125
"""A texel under which even a brightly lit surface stays short of white."""


@Stage
def shade_coarsely(tile: Tile) -> None:
    """Write the pixels of the blocks that pass, and leave the others pending."""
    count, tile.spot_count = find_candidates(tile), 0
    for index in range(count):
        if tile.candidates[index].maps < 0:
            add_lattice(tile, index)
    call(tile.job.shade, tile, NO_MAPS)
    lattice = BLOCKS
    for index in range(count):
        if tile.candidates[index].maps < 0:
            _fill_if_smooth(tile, index, lattice)
            lattice += 1
    if lattice - BLOCKS < count:
        call(tile.job.shade_maps_coarsely, tile, count)

    count = 0
    for block in range(BLOCKS):
        write(tile.pending, count, block)
        count += read(tile.sole_owners, block) != DONE
    tile.pending_count = count


@inline
def _fill_if_smooth(tile: Tile, index: int, lattice: int) -> None:
    light = load_many(tile.light, lattice * TEXELS, 3)
    (red, a), (green, b), (blue, c) = (
        ramp_through(encode(light[0])),
        ramp_through(encode(light[1])),
        ramp_through(encode(light[2])),
    )
    patch, blocks = tile.candidates[index].patch, tile.candidates[index].blocks
    while blocks and all_lanes(a + b + c < 3 * _TOLERANCE):
        place = lowest_bit(blocks)
        blocks &= blocks - 1
        x, y = pixels_of(place)
        _finish(tile, block_of(patch, place), ramp_at(red, x, y), ramp_at(green, x, y), ramp_at(blue, x, y))


@Stage
def shade_maps_coarsely(tile: Tile, count: int) -> None:
    """The same for triangles whose colour varies. Their light is a gain times the texel plus a sheen, and it is those
    two that must be smooth. Lighting a black texel and a dim one tells them apart."""
    job, tile.spot_count = tile.job, 0
    for index in range(count):
        candidate = tile.candidates[index]
        if candidate.maps < 0 or job.maps[candidate.maps].detailed:
            candidate.blocks = 0
        for texel in range(2 * (candidate.blocks != 0)):
            store(tile.texels, tile.spot_count * job.texels, (texel * _DIM, texel * _DIM, texel * _DIM, 1))
            add_lattice(tile, index)
    call(job.shade, tile, COLOR_ONLY)

    lattice = BLOCKS
    for index in range(count):
        if tile.candidates[index].blocks:
            _paint_if_smooth(tile, index, lattice)
            lattice += 2


@inline
def _paint_if_smooth(tile: Tile, index: int, lattice: int) -> None:
    red, green, blue = _split(tile, lattice, 0), _split(tile, lattice, 1), _split(tile, lattice, 2)
    if not all_lanes(red[2] & green[2] & blue[2]):
        return
    candidate, tile.spot_count = tile.candidates[index], 0
    blocks = candidate.blocks
    while blocks:
        block = block_of(candidate.patch, lowest_bit(blocks))
        blocks &= blocks - 1
        x, y = place_in(tile, block, 0.0, 0.0)
        add_spot(tile, block, x, y, to_float(0), to_float(1), to_int(candidate.owner))
    look_up(tile)

    blocks = candidate.blocks
    for spot in range(tile.spot_count):
        texel, (x, y) = load_many(tile.texels, spot * tile.job.texels, 3), pixels_of(lowest_bit(blocks))
        blocks &= blocks - 1
        r, g, b = _lit(red, texel[0], x, y), _lit(green, texel[1], x, y), _lit(blue, texel[2], x, y)
        _finish(tile, read(tile.spot_blocks, spot), r, g, b)


@inline
def _split(tile: Tile, lattice: int, channel: int) -> tuple[Vector, Vector, Mask]:
    """One channel's ramps of gain and of sheen, and where they are close enough."""
    black, dim = (
        load(tile.light, lattice * TEXELS + channel * WIDTH),
        load(tile.light, (lattice + 1) * TEXELS + channel * WIDTH),
    )
    gains = (dim - black) * (1 / _DIM)
    (gain, gain_miss), (sheen, sheen_miss) = ramp_through(gains), ramp_through(black)
    # A level of sRGB is more than 1 / 140 of the root of the light.
    level = _TOLERANCE / 140
    return gain, sheen, (dim < 1) & (gain_miss <= level * sqrt(gains)) & (sheen_miss <= level * sqrt(black + 1e-3))


@inline
def _lit(ramps: Vector, texel: Floats, x: Floats, y: Floats) -> Floats:
    return encode(saturate(texel * ramp_at(ramps[0], x, y) + ramp_at(ramps[1], x, y)))


@inline
def _finish(tile: Tile, block: int, red: Floats, green: Floats, blue: Floats) -> None:
    store(tile.pixels, block * WIDTH, packed(red, green, blue, to_float(255)))
    write(tile.sole_owners, block, DONE)
