"""From a tile's owners to its pixels, a batch of fragments at a time.

With one sample to a pixel, that sample stands for all four.
"""

from marey.backends.raster.classic.backdrops import write_nearness
from marey.backends.raster.classic.layout import (
    BATCH,
    MIRROR_VIEW,
    OPAQUE,
    SHADOW_VIEWS,
    TERMS,
    UNDERCOAT,
    ClassicScratch,
    frame_at,
    scratch_at,
)
from marey.backends.raster.coverage.samples import extent
from marey.backends.raster.coverage.underlay import need_samples
from marey.backends.raster.layout import ALL_PATCHES, BLOCK, BLOCKS, COLUMNS, NOBODY, PIXELS, TEXELS, Tile
from marey.backends.raster.output.resolve import deliver_pixels
from marey.backends.raster.output.sensors import deliver
from marey.jit.bits import lowest_bit
from marey.jit.compiler import inline
from marey.jit.lanes import WIDTH, Ints, all_lanes, any_lane, highest_lane, lane_bits, maximum, minimum, to_float, where
from marey.jit.memory import load, load_many, read, store, write
from marey.jit.stages import Stage, call
from marey.jit.vectors import Vector, plus_scaled, scaled
from marey.shading.srgb import packed

_ALL_SAMPLES = 15 + 4 * 16


@Stage
def prepare(tile: Tile, job: int) -> None:
    """Do one of the jobs that come before the tiles: to cull a slice for a view, or to fill a lightmap."""
    frame, view, pass_ = frame_at(tile.view_.lighting), tile.view_, tile.pass_
    if job < 2 * frame.grid_count:
        call(frame.fill_lightmap, tile, job >> 1, job & 1)
        return
    for number in range(SHADOW_VIEWS + frame.shadow_count):
        if number != MIRROR_VIEW or frame.reflectance:
            tile.view_, tile.pass_ = frame.views[number], frame.passes[number]
            call(frame.cull, tile, job - 2 * frame.grid_count)
    tile.view_, tile.pass_ = view, pass_


@Stage
def paint(tile: Tile) -> None:
    """Finish a tile whose backdrops and see-through packets wait in `deferred`. Its colours go in `Tile.light`."""
    frame, scratch = frame_at(tile.view_.lighting), scratch_at(tile.own)
    if not (tile.winner_count or tile.deferred_count):  # Its samples may not even have been cleared.
        for block in range(0 if scratch.mirrored else BLOCKS):
            store(tile.light, block * TEXELS, (0, 0, 0))
        return
    need_samples(tile, ALL_PATCHES)
    call(frame.cover_backdrops, tile)
    blended, (width, height) = tile.deferred_count, extent(tile)
    for slot in range(0 if scratch.mirrored else tile.winner_count):
        blended |= frame.surfaces[read(tile.winners, 2 * slot)].twin >= 0
    scratch.mode, scratch.reflected = UNDERCOAT if blended else OPAQUE, 0
    scratch.terms = 1 if scratch.mirrored else 1 + frame.shadow_count
    depths = tile.pass_.samples if blended else frame.depth.size > 0 and not scratch.mirrored
    for first in range(0, (height + BLOCK - 1) // BLOCK * COLUMNS, COLUMNS):
        for block in range(first, first + (width + BLOCK - 1) // BLOCK):
            if blended:
                for sample in range(4):
                    store(scratch.undercoat, (4 * block + sample) * TEXELS, (0, 0, 0, 1))
            if scratch.count > BATCH - 4:
                call(frame.shade_batch, tile)
            owner = read(scratch.sole_owners, block)
            if blended or owner == NOBODY:
                store(tile.light, block * TEXELS, (0, 0, 0))
            if owner == NOBODY:
                collect(tile, block)
                continue
            _add_fragment(scratch, block, owner, _ALL_SAMPLES)
            if depths:
                write_nearness(tile, block, depths)
    call(frame.shade_batch, tile)
    if blended:
        call(frame.draw_blended, tile)


@inline
def _add_fragment(scratch: ClassicScratch, block: int, owners: Ints, samples: Ints) -> None:
    store(scratch.fragments, 2 * WIDTH * scratch.count, (owners, samples))
    write(scratch.blocks, scratch.count, block)
    scratch.count += 1


@inline
def collect(tile: Tile, block: int) -> None:
    """Add up to four fragments to the batch: in each round, every pixel's latest owner that is left."""
    scratch, at, step = scratch_at(tile.own), block * WIDTH, PIXELS if tile.pass_.samples > 1 else 0
    a, b = load(tile.owners, at), load(tile.owners, at + step)
    c, d = load(tile.owners, at + 2 * step), load(tile.owners, at + 3 * step)
    owner = maximum(maximum(a, b), maximum(c, d))
    while any_lane(owner != NOBODY):
        # Each sample adds its own bit, and 16 to count it.
        samples = (
            where(a == owner, 17, 0) + where(b == owner, 18, 0) + where(c == owner, 20, 0) + where(d == owner, 24, 0)
        )
        _add_fragment(scratch, block, owner, where(owner == NOBODY, 0, samples))
        a, b = where(a == owner, NOBODY, a), where(b == owner, NOBODY, b)
        c, d = where(c == owner, NOBODY, c), where(d == owner, NOBODY, d)
        owner = maximum(maximum(a, b), maximum(c, d))


@Stage
def shade_batch(tile: Tile) -> None:
    """Shade the fragments that have been collected, and put their colours where `ClassicScratch.mode` says."""
    frame, scratch = frame_at(tile.view_.lighting), scratch_at(tile.own)
    _find_needed(scratch)
    call(frame.light_vertices, tile)
    call(frame.place_fragments, tile)
    call(frame.apply_textures, tile)
    call(frame.shade_term, tile, 0)
    if scratch.hidden:
        for fragment in range(scratch.count):
            store(scratch.colors, fragment * TEXELS, (0, 0, 0))
    elif frame.reflectance and not scratch.mirrored:
        call(frame.add_reflection, tile)
    for term in range(1, scratch.terms):
        call(frame.cast_shadows, tile, term - 1, call(frame.shade_term, tile, term))
    if scratch.mode == OPAQUE:
        for fragment in range(scratch.count):
            block, color = (
                read(scratch.blocks, fragment),
                at_most_white(load_many(scratch.colors, fragment * TEXELS, 3)),
            )
            if read(scratch.sole_owners, block) == NOBODY:
                share = to_float(load(scratch.fragments, (2 * fragment + 1) * WIDTH) >> 4) * 0.25
                color = plus_scaled(load_many(tile.light, block * TEXELS, 3), color, share)
            store(tile.light, block * TEXELS, color)
    else:
        call(frame.blend, tile)
    scratch.count = 0


@inline
def at_most_white(color: Vector) -> Vector:
    return minimum(color[0], 1), minimum(color[1], 1), minimum(color[2], 1)


@inline
def _find_needed(scratch: ClassicScratch) -> None:
    """List the winners that own a fragment, and turn owners into the offsets that their attributes will have."""
    scratch.needed_count, stride = 0, TERMS + 4 * scratch.terms
    for at in range(0, 2 * WIDTH * scratch.count, 2 * WIDTH):
        owner, first = load(scratch.fragments, at), read(scratch.fragments, at)
        if first != NOBODY and all_lanes(owner == first):
            store(scratch.fragments, at, (_place_of(scratch, first >> 4) * WIDTH + (first & 15)) * stride)
            continue
        owner = where(owner == NOBODY, highest_lane(owner), owner)  # Idle lanes borrow an owner.
        slots, places, waiting = owner >> 4, owner, 2**WIDTH - 1
        store(scratch.fragments, at, slots)
        while waiting:
            slot = read(scratch.fragments, at + lowest_bit(waiting))
            places, waiting = (
                where(slots == slot, _place_of(scratch, slot), places),
                waiting & ~lane_bits(slots == slot),
            )
        store(scratch.fragments, at, ((places << 4) + (owner & 15)) * stride)
    for place in range(scratch.needed_count):
        write(scratch.needed_places, read(scratch.needed, place), 0)


@inline
def _place_of(scratch: ClassicScratch, slot: int) -> int:
    if not read(scratch.needed_places, slot):
        write(scratch.needed, scratch.needed_count, slot)
        scratch.needed_count += 1
        write(scratch.needed_places, slot, scratch.needed_count)
    return read(scratch.needed_places, slot) - 1


@Stage
def resolve(tile: Tile) -> None:
    """Write the tile's colours, and the depth of each pixel's first sample."""
    view, frame = tile.view_, frame_at(tile.view_.lighting)
    if view.color.size:
        for block in range(BLOCKS):
            red, green, blue = scaled(load_many(tile.light, block * TEXELS, 3), 255.0)
            store(tile.pixels, block * WIDTH, packed(red, green, blue, to_float(0)))
        deliver_pixels(tile)
    if frame.depth.size:
        for at in range(0, PIXELS, WIDTH):
            store(tile.light, at, (load(tile.nearness, at) - view.farthest) * (1 / (view.nearest - view.farthest)))
        deliver(tile, tile.light, frame.depth)
