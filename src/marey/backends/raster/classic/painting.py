"""From a tile's owners to its pixels, a batch of fragments at a time.

With one sample to a pixel, that sample stands for all four.
"""

from marey.backends.raster.classic.fragments import colors_of
from marey.backends.raster.classic.layout import (
    BATCH,
    MIRROR_VIEW,
    OPAQUE,
    SHADOW_VIEWS,
    TERMS,
    UNDERCOAT,
    Canvas,
    canvas_at,
    look_at,
)
from marey.backends.raster.coverage.samples import extent
from marey.backends.raster.layout import BLOCK, BLOCKS, COLUMNS, NOBODY, PIXELS, TEXELS, Tile
from marey.backends.raster.output.resolve import deliver_pixels
from marey.backends.raster.output.sensors import deliver
from marey.jit.compiler import inline
from marey.jit.lanes import WIDTH, all_lanes, any_lane, highest_lane, lane, maximum, minimum, to_float, where
from marey.jit.memory import load, load_many, read, store, write
from marey.jit.stages import Stage, call
from marey.jit.vectors import Vector, plus_scaled, scaled
from marey.shading.srgb import packed


@Stage
def prepare(tile: Tile, job: int) -> None:
    """Do one of the jobs that come before the tiles: to cull a slice for a view, or to fill a lightmap."""
    look, view, pass_ = look_at(tile.view_.lighting), tile.view_, tile.pass_
    if job < 2 * look.grid_count:
        call(look.fill_lightmap, tile, job >> 1, job & 1)
        return
    for number in range(SHADOW_VIEWS + look.shadow_count):
        if number != MIRROR_VIEW or look.reflectance:
            tile.view_, tile.pass_ = look.views[number], look.passes[number]
            call(look.cull, tile, job - 2 * look.grid_count)
    tile.view_, tile.pass_ = view, pass_


@Stage
def paint(tile: Tile) -> None:
    """Shade what is opaque: into `Tile.light`, or into the undercoat if something is to be blended over it."""
    look, canvas = look_at(tile.view_.lighting), canvas_at(tile.own)
    if canvas.mirrored and not (tile.winner_count or tile.deferred_count):
        return
    canvas.mode, canvas.reflected = UNDERCOAT if tile.deferred_count else OPAQUE, 0
    canvas.terms = 1 if canvas.mirrored else 1 + look.shadow_count
    width, height = extent(tile)
    for top in range(0, height, BLOCK):
        for block in range(top // BLOCK * COLUMNS, top // BLOCK * COLUMNS + (width + BLOCK - 1) // BLOCK):
            store(tile.light, block * TEXELS, (0, 0, 0))
            if tile.deferred_count:
                for sample in range(4):
                    store(canvas.undercoat, (4 * block + sample) * TEXELS, (0, 0, 0, 1))
            collect(tile, block)
    call(look.shade_batch, tile)


@inline
def collect(tile: Tile, block: int) -> None:
    """Add a block's fragments to the batch: in each round, every pixel's latest owner that is left."""
    canvas, at, step = canvas_at(tile.own), block * WIDTH, PIXELS if tile.pass_.samples > 1 else 0
    if canvas.count > BATCH - 4:
        call(look_at(tile.view_.lighting).shade_batch, tile)
    a, b = load(tile.owners, at), load(tile.owners, at + step)
    c, d = load(tile.owners, at + 2 * step), load(tile.owners, at + 3 * step)
    owner = maximum(maximum(a, b), maximum(c, d))
    while any_lane(owner != NOBODY):
        samples = (
            where(a == owner, 17, 0) + where(b == owner, 18, 0) + where(c == owner, 20, 0) + where(d == owner, 24, 0)
        )
        store(canvas.fragments, 2 * WIDTH * canvas.count, (owner, where(owner == NOBODY, 0, samples)))
        write(canvas.blocks, canvas.count, block)
        canvas.count += 1
        a, b = where(a == owner, NOBODY, a), where(b == owner, NOBODY, b)
        c, d = where(c == owner, NOBODY, c), where(d == owner, NOBODY, d)
        owner = maximum(maximum(a, b), maximum(c, d))


@Stage
def shade_batch(tile: Tile) -> None:
    """Shade the fragments that have been collected, and put their colours where `Canvas.mode` says."""
    look, canvas = look_at(tile.view_.lighting), canvas_at(tile.own)
    _find_needed(canvas)
    call(look.light_vertices, tile)
    call(look.apply_textures, tile)
    call(look.interpolate, tile)
    for light in range(canvas.terms - 1):
        call(look.cast_shadows, tile, light)
    if canvas.mode == OPAQUE:
        for fragment in range(canvas.count):
            at, samples = read(canvas.blocks, fragment) * TEXELS, load(canvas.fragments, (2 * fragment + 1) * WIDTH)
            color = at_most_white(load_many(canvas.colors, colors_of(canvas, fragment) + 2 * WIDTH, 3))
            store(tile.light, at, plus_scaled(load_many(tile.light, at, 3), color, to_float(samples >> 4) * 0.25))
    else:
        call(look.blend, tile)
    canvas.count = 0


@inline
def at_most_white(color: Vector) -> Vector:
    return minimum(color[0], 1), minimum(color[1], 1), minimum(color[2], 1)


@inline
def _find_needed(canvas: Canvas) -> None:
    """List the winners that own a fragment, and turn owners into the offsets that their attributes will have."""
    canvas.needed_count, stride = 0, TERMS + 4 * canvas.terms
    for at in range(0, 2 * WIDTH * canvas.count, 2 * WIDTH):
        owner = load(canvas.fragments, at)
        if not all_lanes(owner != NOBODY):  # Idle lanes borrow an owner.
            owner = where(owner == NOBODY, highest_lane(owner), owner)
        slots, places = owner >> 4, owner
        slot = lane(slots, 0)
        while slot >= 0:
            if not read(canvas.places, slot):
                write(canvas.needed, canvas.needed_count, slot)
                canvas.needed_count += 1
                write(canvas.places, slot, canvas.needed_count)
            places, slots = where(slots == slot, read(canvas.places, slot) - 1, places), where(slots == slot, -1, slots)
            slot = highest_lane(slots) if any_lane(slots >= 0) else -1
        store(canvas.fragments, at, ((places << 4) + (owner & 15)) * stride)
    for place in range(canvas.needed_count):
        write(canvas.places, read(canvas.needed, place), 0)


@Stage
def resolve(tile: Tile) -> None:
    """Write the tile's colours, and the depth of each pixel's first sample."""
    view, look = tile.view_, look_at(tile.view_.lighting)
    if view.color.size:
        for block in range(BLOCKS):
            red, green, blue = scaled(load_many(tile.light, block * TEXELS, 3), 255.0)
            store(tile.pixels, block * WIDTH, packed(red, green, blue, to_float(0)))
        deliver_pixels(tile)
    if look.depth.size:
        for at in range(0, PIXELS, WIDTH):
            store(tile.light, at, (load(tile.nearness, at) - view.farthest) * (1 / (view.nearest - view.farthest)))
        deliver(tile, tile.light, look.depth)
