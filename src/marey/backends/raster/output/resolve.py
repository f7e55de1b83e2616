"""The resolve: from the radiance of a tile's fragments to the bytes of the picture."""

from marey.backends.raster.coverage.samples import corner_of, extent, offset_of
from marey.backends.raster.layout import BLOCKS, FRAGMENT, TEXELS, Tile
from marey.drawlist.draws import DARK
from marey.jit.compiler import inline
from marey.jit.lanes import WIDTH, Floats, Ints, all_lanes, any_lane, minimum, to_float, where
from marey.jit.memory import load, load_many, load_quads, read, store, store_bytes, write
from marey.jit.stages import Stage, call
from marey.jit.vectors import Vector, plus_scaled, saturate, scaled
from marey.shading.srgb import decoded, encode, packed
from marey.shading.tone_mapping import exposed, tone_mapped


@Stage
def accumulate(tile: Tile) -> None:
    """Add each fragment to its pixel. Light past white is cut off first, or a bright edge would stay jagged."""
    for fragment in range(tile.fragment_count):
        red, green, blue = load_many(tile.radiance, fragment * TEXELS, 3)
        _add(tile, fragment, (saturate(red), saturate(green), saturate(blue)))


@Stage
def accumulate_toned(tile: Tile) -> None:
    """The same with the view's `Tone`, of which linear output takes only the gain."""
    view = tile.view_
    for fragment in range(tile.fragment_count):
        color = exposed(load_many(tile.radiance, fragment * TEXELS, 3), view.gain)
        _add(tile, fragment, color if view.linear.size else tone_mapped(color, view.neutral))


@inline
def _add(tile: Tile, fragment: int, color: Vector) -> None:
    alpha = load(tile.radiance, fragment * TEXELS + 3 * WIDTH)
    weight = saturate(alpha * load(tile.fragments, fragment * FRAGMENT + 3 * WIDTH))
    at = read(tile.fragment_blocks, fragment) * TEXELS
    light = load_many(tile.light, at, 4)
    store(tile.light, at, (*plus_scaled(light[0:3], color, weight), light[3] + weight))


@Stage
def resolve(tile: Tile) -> None:
    """Lay the pending blocks over the helper floor and the background, and write the tile in sRGB."""
    _shade_last_layers(tile)
    for index in range(tile.pending_count):
        block = read(tile.pending, index)
        light = load_many(tile.light, block * TEXELS, 4)
        color, alpha = light[0:3], to_float(1)
        if not all_lanes(light[3] > 1 - DARK):
            behind = background_at(tile, block)
            if not any_lane(light[3] > 0):
                store(tile.pixels, block * WIDTH, behind)
                continue
            color, alpha = _over(color, light[3], behind)
        store(tile.pixels, block * WIDTH, packed(encode(color[0]), encode(color[1]), encode(color[2]), 255 * alpha))
    deliver_pixels(tile)


@Stage
def resolve_linear(tile: Tile) -> None:
    """The same, as floats of premultiplied light."""
    _shade_last_layers(tile)
    for block in range(BLOCKS):
        light = load_many(tile.light, block * TEXELS, 4)
        store(tile.light, block * TEXELS, _blended(light[0:3], light[3], background_at(tile, block))[0])
    width, height = extent(tile)
    for y in range(height):
        for x in range(width):
            place, to = offset_of(x, y), 3 * ((tile.y + y) * tile.view_.grid.width + tile.x + x)
            for channel in range(3):
                write(
                    tile.view_.linear,
                    to + channel,
                    read(tile.light, (place >> 4) * TEXELS + channel * WIDTH + (place & 15)),
                )


@inline
def _shade_last_layers(tile: Tile) -> None:
    if tile.view_.floor_radius:
        call(tile.pass_.shade_floor, tile)
    if tile.pass_.shade_backdrop:
        call(tile.pass_.shade_backdrop, tile)


@inline
def background_at(tile: Tile, block: int) -> Ints:
    view, (left, top) = tile.view_, corner_of(block)
    x, y = tile.x + left, tile.y + top
    return load_quads(view.background, y * view.background_stride + (x & view.background_mask), view.background_stride)


@inline
def _blended(color: Vector, coverage: Floats, behind: Ints) -> tuple[Vector, Floats]:
    """Premultiplied light over a background pixel, and their alpha."""
    background, alpha = decoded(behind)
    showing = saturate(1 - coverage) * alpha
    return plus_scaled(color, background, showing), coverage + showing


@inline
def _over(color: Vector, coverage: Floats, behind: Ints) -> tuple[Vector, Floats]:
    """The same as straight colour."""
    color, alpha = _blended(color, coverage, behind)
    color = scaled(color, where(alpha > 0, 1 / alpha, 0))
    return (minimum(color[0], 1), minimum(color[1], 1), minimum(color[2], 1)), minimum(alpha, 1)


@inline
def deliver_pixels(tile: Tile) -> None:
    """Copy `Tile.pixels` into the picture."""
    view = tile.view_
    width, height = extent(tile)
    for y in range(height):
        start = (tile.y + y) * view.grid.width + tile.x
        for x in range(0, width & -WIDTH, WIDTH):
            pixels = load_quads(tile.pixels, offset_of(x, y), WIDTH)
            store_bytes(view.color, 3 * (start + x), pixels, 0, 3)
            if view.alpha.size:
                store_bytes(view.alpha, start + x, pixels, 3, 1)
        for x in range(width & -WIDTH, width):
            pixel = read(tile.pixels, offset_of(x, y))
            for channel in range(3):
                write(view.color, 3 * (start + x) + channel, pixel >> 8 * channel)
            if view.alpha.size:
                write(view.alpha, start + x, pixel >> 24)
