"""The helper floor: a last layer behind everything, found for each pixel with no geometry."""

from marey.backends.raster.coverage.samples import place_in, steps_in
from marey.backends.raster.fragments.collection import add_fragment
from marey.backends.raster.layout import COLOR_ONLY, FRAGMENT, TEXELS, Tile
from marey.drawlist.draws import DARK
from marey.jit.lanes import WIDTH, absolute, any_lane, to_float, to_int, where
from marey.jit.memory import load, load_many, read, store, store_rows
from marey.jit.stages import Stage, call
from marey.jit.vectors import planes_at, saturate, scaled
from marey.shading.floor import fade, stripes
from marey.shading.srgb import encode


@Stage
def shade_floor(tile: Tile) -> None:
    """Add the floor's light wherever the tile is not yet opaque."""
    scene, view = tile.scene, tile.view_
    # It is shaded like any surface, as the owner of a slot past the last, and with a material past the last.
    owner, zero, (nx, ny, nz) = tile.slots.size * WIDTH, to_float(0), view.floor_normal
    attributes = zero, zero, nx, zero, zero, ny, zero, zero, nz, to_int(scene.draws.size), zero, zero
    store_rows(tile.attributes, owner * scene.attribute_stride, scene.attribute_stride, attributes)

    planes = view.floor_planes
    tile.fragment_count = 0
    for index in range(tile.pending_count):
        block = read(tile.pending, index)
        x, y = place_in(tile, block, 0.0, 0.0)
        column, row = x + tile.origin_x, y + tile.origin_y
        u, v, scale = planes_at(planes[0:9], column, row)
        w = 1 / scale
        u, v = u * w, v * w
        weight = where(scale > 0, fade(u, v, view.floor_radius) * (1 - load(tile.light, block * TEXELS + 3 * WIDTH)), 0)
        if any_lane(weight > DARK):
            a, b, c, d = steps_in(tile, block)
            across, down = (absolute(a) + absolute(c)) * w, (absolute(b) + absolute(d)) * w
            u_width = absolute(planes[0] - u * planes[6]) * across + absolute(planes[1] - u * planes[7]) * down
            v_width = absolute(planes[3] - v * planes[6]) * across + absolute(planes[4] - v * planes[7]) * down
            shade = 1 + view.floor_contrast * stripes(u, u_width) * stripes(v, v_width)
            store(tile.texels, tile.fragment_count * scene.texel_stride, (*scaled(view.floor_color, shade), 1))
            add_fragment(tile, block, x, y, planes[9] * column + planes[10] * row + planes[11], weight, to_int(owner))
    call(tile.pass_.shade, tile, COLOR_ONLY)
    if tile.pass_.catch_shadows:
        call(tile.pass_.catch_shadows, tile)
    call(tile.pass_.accumulate, tile)


@Stage
def catch_shadows(tile: Tile) -> None:
    """Turn the floor's shaded fragments black, and as opaque as the share of their light that they have lost."""
    # Nothing shades a fragment of no weight, so shading again gives the light in the open.
    for fragment in range(tile.fragment_count):
        red, green, blue = load_many(tile.radiance, fragment * TEXELS, 3)
        at = fragment * FRAGMENT + 3 * WIDTH
        store(tile.spare, 2 * WIDTH * fragment, (red + green + blue, load(tile.fragments, at)))
        store(tile.fragments, at, 0)
    call(tile.pass_.shade, tile, COLOR_ONLY)
    for fragment in range(tile.fragment_count):
        red, green, blue = load_many(tile.radiance, fragment * TEXELS, 3)
        shaded, weight = load_many(tile.spare, 2 * WIDTH * fragment, 2)
        kept = 1 - saturate(1 - shaded / (red + green + blue))
        if tile.view_.alpha.size:  # Whatever shows this picture will blend sRGB values, not light.
            kept = where(kept < 1, encode(kept) * (1 / 255), 1)
        store(tile.radiance, fragment * TEXELS, (0, 0, 0, 1 - kept))
        store(tile.fragments, fragment * FRAGMENT + 3 * WIDTH, weight)
