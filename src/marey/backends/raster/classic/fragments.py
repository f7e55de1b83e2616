"""The fragment shader: vertex colours, times a texel, in fog. All is evaluated at pixel centres, as OpenGL does."""

from marey.backends.raster.classic.layout import (
    ALPHAS,
    IN_MIRROR,
    LIGHTMAP,
    LIGHTMAP_ROW,
    MIRRORS,
    ON_GRID,
    SURFACE_NUMBER,
    SURFACES,
    TERMS,
    TEXTURED,
    UNDERCOAT,
    centres_of,
    frame_at,
    scratch_at,
)
from marey.backends.raster.layout import TEXELS, TILE_HEIGHT, TILE_WIDTH, Tile
from marey.jit.compiler import inline
from marey.jit.lanes import WIDTH, Ints, all_lanes, any_lane, float_bits, from_bits, lane, maximum, to_int, where
from marey.jit.memory import gather_rows, gather_squares, load, load_many, read, repeat_row, store, write
from marey.jit.stages import Stage, call
from marey.jit.vectors import either, minus, planes_at, plus_scaled, product, saturate, scaled
from marey.shading.classic_textures import blend_corners, unpacked_texel

_SOLID = 0.99
"""A texel with less alpha takes no light from the terms after the first."""


@Stage
def place_fragments(tile: Tile) -> None:
    """Fill in each fragment's `places` and `traits`, and its alpha if it is to be blended."""
    scratch = scratch_at(tile.own)
    orthographic, blended = tile.view_.orthographic, scratch.mode > UNDERCOAT
    for fragment in range(scratch.count):
        head = gather_rows(tile.attributes, load(scratch.fragments, 2 * WIDTH * fragment), 12)
        x, y = centres_of(read(scratch.blocks, fragment))
        whole, b, c = planes_at(head[0:9], x, y)
        depth = -whole
        if not orthographic:
            depth = 1 / whole
            b, c = b * depth, c * depth
        surface, mirrors = float_bits(head[SURFACE_NUMBER]), float_bits(head[MIRRORS])
        store(scratch.places, 4 * WIDTH * fragment, (depth, b, c, from_bits(surface << 1 | mirrors)))
        write(scratch.traits, fragment, SURFACES * any_lane(surface >= 0) | IN_MIRROR * any_lane(mirrors != 0))
        if blended:
            first, second, third = unpacked_texel(float_bits(head[ALPHAS]))
            store(scratch.colors, fragment * TEXELS + 3 * WIDTH, first + (second - first) * b + (third - first) * c)


@Stage
def shade_term(tile: Tile, term: int) -> int:
    """Write the first term in `colors`. A later one goes in `added`, for the fragments in `lit`: gives their number."""
    frame, scratch, count = frame_at(tile.view_.lighting), scratch_at(tile.own), 0
    out = scratch.added if term else scratch.colors
    for fragment in range(scratch.count):
        a, b, c = _corners(tile, fragment, term)
        store(scratch.corners, 3 * WIDTH * count, (a, b, c))
        write(scratch.lit, count, fragment)
        count += term == 0 or any_lane(a | b | c != 0)

    blended = scratch.mode > UNDERCOAT
    for index in range(count):
        fragment = read(scratch.lit, index)
        depth, b, c = load_many(scratch.places, 4 * WIDTH * fragment, 3)
        color = blend_corners(load_many(scratch.corners, 3 * WIDTH * index, 3), b, c)
        if read(scratch.traits, fragment) & TEXTURED:
            texel, at = load_many(scratch.texels, fragment * TEXELS, 4), fragment * TEXELS + 3 * WIDTH
            color = product(color, texel[0:3])
            if blended:
                store(out, at, load(out, at) * texel[3])
            elif term and any_lane(texel[3] < _SOLID):
                color = either(texel[3] < _SOLID, (0.0, 0.0, 0.0), color)
        color = saturate(color[0]), saturate(color[1]), saturate(color[2])
        if frame.fog.size:
            red, green, blue, end, rate = repeat_row(frame.fog, 0, 5)
            fog = scaled((red, green, blue), 0.0 if term else 1.0)
            color = plus_scaled(fog, minus(color, fog), saturate((end - depth) * rate))
        store(out, index * TEXELS, color)
    return count


@inline
def _corners(tile: Tile, fragment: int, term: int) -> tuple[Ints, ...]:
    """A term's packed colours at the corners of each lane's triangle."""
    scratch, lightmaps = scratch_at(tile.own), frame_at(tile.view_.lighting).lightmaps
    cells = load(scratch.cells, fragment * WIDTH) if read(scratch.traits, fragment) & ON_GRID else to_int(-1)
    corners = cells, cells, cells
    if any_lane(cells < 0):
        own = gather_rows(tile.attributes, load(scratch.fragments, 2 * WIDTH * fragment) + (TERMS + 4 * term), 4)
        corners = float_bits(own[0]), float_bits(own[1]), float_bits(own[2])
    if any_lane(cells >= 0):
        offsets = maximum(cells >> 1, 0) + term * LIGHTMAP
        if all_lanes(offsets == lane(offsets, 0)):
            square = repeat_row(lightmaps, lane(offsets, 0), 2) + repeat_row(
                lightmaps, lane(offsets, 0) + LIGHTMAP_ROW, 2
            )
        else:
            square = gather_squares(lightmaps, offsets, LIGHTMAP_ROW)
        corners = either(cells >= 0, either(cells & 1 != 0, (square[3], square[2], square[1]), square[0:3]), corners)
    return corners


@Stage
def add_reflection(tile: Tile) -> None:
    """Add the picture in the mirror, which is drawn only for the tiles in which the mirror shows."""
    scratch = scratch_at(tile.own)
    mirror = scratch.mirror
    for fragment in range(scratch.count):
        if not read(scratch.traits, fragment) & IN_MIRROR:
            continue
        if not scratch.reflected:
            index = tile.y // TILE_HEIGHT * tile.view_.grid.columns + tile.x // TILE_WIDTH
            call(frame_at(tile.view_.lighting).draw_tiles, mirror, index)
            scratch.reflected = 1
        if not (mirror.winner_count or mirror.deferred_count):
            return
        share = where(float_bits(load(scratch.places, (4 * fragment + 3) * WIDTH)) & 1 != 0, 1.0, 0.0)
        light = load_many(mirror.light, read(scratch.blocks, fragment) * TEXELS, 3)
        store(
            scratch.colors,
            fragment * TEXELS,
            plus_scaled(load_many(scratch.colors, fragment * TEXELS, 3), light, share),
        )
