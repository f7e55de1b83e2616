"""Lighting a triangle at only 16 points of a patch, where that is sure to give the same picture.

That is so when no shadow can fall on it, and the 16 results lie on a smooth ramp to within a quarter of a level. The
blocks that it wholly covers are then filled from the ramp. Floors, walls and the faces of boxes nearly always pass.
"""

from marey.backends.raster.coverage.samples import place_in
from marey.backends.raster.fragments.collection import add_fragment, look_up_texels
from marey.backends.raster.layout import (
    BLOCK,
    BLOCKS,
    COLOR_ONLY,
    COLUMNS,
    NO_MAPS,
    NOBODY,
    PIXELS,
    SLOPES,
    TEXELS,
    Tile,
)
from marey.backends.raster.output.srgb import encode, packed
from marey.drawlist.draws import STROKE, TRANSPARENT
from marey.jit.compiler import inline
from marey.jit.lanes import (
    WIDTH,
    Floats,
    Mask,
    absolute,
    all_lanes,
    count_bits,
    iota,
    lane,
    lane_bits,
    lowest_bit,
    sqrt,
    to_float,
    to_int,
    where,
)
from marey.jit.memory import load, load_many, load_quads, read, repeat_row, store, write
from marey.jit.stages import Stage, call
from marey.jit.vectors import Vector, saturate

_DONE = -2
"""The sole owner of a block whose pixels are written."""

_SIDE = BLOCK * BLOCK
_STEP = (_SIDE - 1) // (BLOCK - 1)
_FEWEST_BLOCKS = 3
_TOLERANCE = 0.25
_DIM = 0.125
"""A texel under which even a brightly lit surface stays short of white."""


@Stage
def shade_coarsely(tile: Tile) -> None:
    """Write the pixels of the blocks that pass, and leave the others pending."""
    count, tile.fragment_count = _find_candidates(tile), 0
    for index in range(count):
        if tile.candidates[index].maps < 0:
            _add_lattice(tile, index)
    call(tile.pass_.shade, tile, NO_MAPS)
    lattice = BLOCKS
    for index in range(count):
        if tile.candidates[index].maps < 0:
            _fill_if_smooth(tile, index, lattice)
            lattice += 1
    if lattice - BLOCKS < count:
        call(tile.pass_.shade_maps_coarsely, tile, count)

    count = 0
    for block in range(BLOCKS):
        write(tile.pending, count, block)
        count += read(tile.sole_owners, block) != _DONE
    tile.pending_count = count


@inline
def _fill_if_smooth(tile: Tile, index: int, lattice: int) -> None:
    light = load_many(tile.light, lattice * TEXELS, 3)
    (red, a), (green, b), (blue, c) = (
        _ramp_through(encode(light[0])),
        _ramp_through(encode(light[1])),
        _ramp_through(encode(light[2])),
    )
    patch, blocks = tile.candidates[index].patch, tile.candidates[index].blocks
    while blocks and all_lanes(a + b + c < 3 * _TOLERANCE):
        place = lowest_bit(blocks)
        blocks &= blocks - 1
        x, y = _pixels_of(place)
        _finish(tile, _block_of(patch, place), _ramp_at(red, x, y), _ramp_at(green, x, y), _ramp_at(blue, x, y))


@Stage
def shade_maps_coarsely(tile: Tile, count: int) -> None:
    """The same for triangles whose colour varies. Their light is a gain times the texel plus an offset, and it is those
    two that must be smooth. Lighting a black texel and a dim one tells them apart."""
    scene, tile.fragment_count = tile.scene, 0
    for index in range(count):
        candidate = tile.candidates[index]
        if candidate.maps < 0 or scene.maps[candidate.maps].detailed:
            candidate.blocks = 0
        for texel in range(2 * (candidate.blocks != 0)):
            store(tile.texels, tile.fragment_count * scene.texel_stride, (texel * _DIM, texel * _DIM, texel * _DIM, 1))
            _add_lattice(tile, index)
    call(tile.pass_.shade, tile, COLOR_ONLY)

    lattice = BLOCKS
    for index in range(count):
        if tile.candidates[index].blocks:
            _fill_maps_if_smooth(tile, index, lattice)
            lattice += 2


@inline
def _fill_maps_if_smooth(tile: Tile, index: int, lattice: int) -> None:
    red, green, blue = _split(tile, lattice, 0), _split(tile, lattice, 1), _split(tile, lattice, 2)
    if not all_lanes(red[2] & green[2] & blue[2]):
        return
    candidate, tile.fragment_count = tile.candidates[index], 0
    blocks = candidate.blocks
    while blocks:
        block = _block_of(candidate.patch, lowest_bit(blocks))
        blocks &= blocks - 1
        x, y = place_in(tile, block, 0.0, 0.0)
        add_fragment(tile, block, x, y, to_float(0), to_float(1), to_int(candidate.owner))
    look_up_texels(tile)

    blocks = candidate.blocks
    for fragment in range(tile.fragment_count):
        texel, (x, y) = load_many(tile.texels, fragment * tile.scene.texel_stride, 3), _pixels_of(lowest_bit(blocks))
        blocks &= blocks - 1
        r, g, b = _lit(red, texel[0], x, y), _lit(green, texel[1], x, y), _lit(blue, texel[2], x, y)
        _finish(tile, read(tile.fragment_blocks, fragment), r, g, b)


@inline
def _split(tile: Tile, lattice: int, channel: int) -> tuple[Vector, Vector, Mask]:
    """One channel's ramps of gain and of specular, and where they are close enough."""
    black, dim = (
        load(tile.light, lattice * TEXELS + channel * WIDTH),
        load(tile.light, (lattice + 1) * TEXELS + channel * WIDTH),
    )
    gains = (dim - black) * (1 / _DIM)
    (gain, gain_miss), (specular, specular_miss) = _ramp_through(gains), _ramp_through(black)
    # A level of sRGB is more than 1 / 140 of the root of the light.
    level = _TOLERANCE / 140
    return (
        gain,
        specular,
        (dim < 1) & (gain_miss <= level * sqrt(gains)) & (specular_miss <= level * sqrt(black + 1e-3)),
    )


@inline
def _lit(ramps: Vector, texel: Floats, x: Floats, y: Floats) -> Floats:
    return encode(saturate(texel * _ramp_at(ramps[0], x, y) + _ramp_at(ramps[1], x, y)))


@inline
def _finish(tile: Tile, block: int, red: Floats, green: Floats, blue: Floats) -> None:
    store(tile.pixels, block * WIDTH, packed(red, green, blue, to_float(255)))
    write(tile.sole_owners, block, _DONE)


@inline
def _find_candidates(tile: Tile) -> int:
    """List each opaque triangle that wholly covers a few blocks of a patch: its owner, the patch, and those blocks."""
    _find_sole_owners(tile)
    count = 0
    for patch in range(BLOCKS // WIDTH):
        owners = load_quads(tile.sole_owners, _block_of(patch, 0), COLUMNS)
        waiting = lane_bits(owners != NOBODY)
        while count_bits(waiting) >= _FEWEST_BLOCKS:
            owner = read(tile.sole_owners, _block_of(patch, lowest_bit(waiting)))
            blocks = lane_bits(owners == owner)
            waiting &= ~blocks
            draw = tile.scene.draws[read(tile.winners, 2 * (owner >> 4))]
            if count_bits(blocks) >= _FEWEST_BLOCKS and not draw.flags & (TRANSPARENT | STROKE):
                candidate = tile.candidates[count]
                candidate.owner, candidate.maps, candidate.patch, candidate.blocks = owner, draw.maps, patch, blocks
                count += 1
    return count


@inline
def _find_sole_owners(tile: Tile) -> None:
    for block in range(BLOCKS):
        owner = read(tile.owners, block * WIDTH)
        write(tile.sole_owners, block, where(all_lanes(load(tile.owners, block * WIDTH) == owner), owner, NOBODY))
    for start in range(PIXELS, tile.pass_.samples * PIXELS, PIXELS):
        for block in range(BLOCKS):
            owner = read(tile.sole_owners, block)
            same = all_lanes(load(tile.owners, start + block * WIDTH) == owner)
            write(tile.sole_owners, block, where(same, owner, NOBODY))


@inline
def _block_of(patch: int, place: int) -> int:
    return ((patch >> 2) * BLOCK + (place >> 2)) * COLUMNS + (patch & 3) * BLOCK + (place & 3)


@inline
def _pixels_of(place: int) -> tuple[Floats, Floats]:
    """Where the pixels of one of a patch's blocks lie in it."""
    return to_float((iota() & 3) + BLOCK * (place & 3)), to_float((iota() >> 2) + (place & -BLOCK))


@inline
def _add_lattice(tile: Tile, index: int) -> None:
    """Add a fragment that spans a candidate's patch, on its triangle's plane. Its light goes past the blocks'."""
    pass_, candidate, target = tile.pass_, tile.candidates[index], BLOCKS + tile.fragment_count
    block = _block_of(candidate.patch, lowest_bit(candidate.blocks))
    left, top = (block & (COLUMNS - 1)) * BLOCK, (block >> 4) * BLOCK
    x, y = to_float((iota() & 3) * _STEP + (left & -_SIDE)), to_float((iota() >> 2) * _STEP + (top & -_SIDE))
    slope_x, slope_y = repeat_row(tile.attributes, candidate.owner * tile.scene.attribute_stride + SLOPES, 2)
    change = (x - left - read(pass_.offsets, 0)) * slope_x + (y - top - read(pass_.offsets, 1)) * slope_y
    store(tile.light, target * TEXELS, (0, 0, 0, 0))
    add_fragment(tile, target, x, y, change + read(tile.nearness, block * WIDTH), to_float(1), to_int(candidate.owner))


@inline
def _ramp_through(values: Floats) -> tuple[Vector, Floats]:
    """The coefficients of 1, x, y and x y that meet a lattice's corners, and how far they miss each of its points."""
    a, b = to_float(lane(values, 0)), to_float(lane(values, 3))
    c, d = to_float(lane(values, 12)), to_float(lane(values, 15))
    step = 1 / (_SIDE - 1)
    ramp = a, (b - a) * step, (c - a) * step, (a - b - c + d) * (step * step)
    return ramp, absolute(_ramp_at(ramp, to_float((iota() & 3) * _STEP), to_float((iota() >> 2) * _STEP)) - values)


@inline
def _ramp_at(ramp: Vector, x: Floats, y: Floats) -> Floats:
    return (ramp[3] * y + ramp[1]) * x + (ramp[2] * y + ramp[0])
