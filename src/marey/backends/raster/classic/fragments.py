"""The fragment shader: vertex colours, times a texel, in fog. All is evaluated at pixel centres, as OpenGL does."""

from typing import Any

from marey.backends.raster.classic.layout import (
    ALPHAS,
    COORDINATES,
    CUBE,
    GRID,
    LIGHTMAP,
    LIGHTMAP_ROW,
    MIRRORS,
    SURFACE_NUMBER,
    TERMS,
    UNDERCOAT,
    Canvas,
    canvas_at,
    look_at,
)
from marey.backends.raster.classic.lightmaps import cell_at
from marey.backends.raster.layout import BLOCK, COLUMNS, TEXELS, TILE_HEIGHT, TILE_WIDTH, Tile
from marey.jit.compiler import inline
from marey.jit.lanes import (
    WIDTH,
    Floats,
    Ints,
    all_lanes,
    any_lane,
    float_bits,
    from_bits,
    highest_lane,
    iota,
    maximum,
    to_float,
    to_int,
    where,
)
from marey.jit.memory import gather_rows, gather_squares, load, load_many, read, repeat_row, store
from marey.jit.stages import Stage, call
from marey.jit.vectors import Vector, either, minus, planes_at, plus, plus_scaled, product, saturate, scaled
from marey.shading.classic_textures import cube_coordinates, filtered, flat_coordinates, unpacked_texel
from marey.shading.phong import lanes_of

_SOLID = 0.99
"""A texel with less alpha takes no light from the terms after the first."""


@inline
def centres_of(block: int) -> tuple[Floats, Floats]:
    """The pixels of a block, from the tile's origin."""
    return to_float((iota() & 3) + BLOCK * (block & (COLUMNS - 1))), to_float((iota() >> 2) + BLOCK * (block >> 4))


@inline
def colors_of(canvas: Canvas, fragment: int) -> int:
    """Where a fragment's alpha and depth are in `Canvas.colors`. Its terms follow."""
    return fragment * (2 + 3 * canvas.terms) * WIDTH


@Stage
def apply_textures(tile: Tile) -> None:
    """Fill in each fragment's `texels` and `cells`."""
    look, canvas, number = look_at(tile.view_.lighting), canvas_at(tile.own), 0
    for fragment in range(canvas.count):
        rows, samples = load_many(canvas.fragments, 2 * WIDTH * fragment, 2)
        waiting = float_bits(gather_rows(tile.attributes, rows + (SURFACE_NUMBER - 1), 4)[1])
        color, alpha = (to_float(1), to_float(1), to_float(1)), to_float(1)
        cell, across, up = to_int(-1), to_float(0), to_float(0)
        if any_lane(waiting >= 0):
            x, y = centres_of(read(canvas.blocks, fragment))
            divisor = gather_rows(tile.attributes, rows, 4)[0:3]
            if tile.view_.orthographic:
                divisor = to_float(0), to_float(0), to_float(1)
            planes = gather_rows(tile.attributes, rows + COORDINATES, 12)[0:9]
            w = 1 / (divisor[0] * x + divisor[2] + divisor[1] * y)
            point = scaled(planes_at(planes, x, y), w)
            right = scaled(plus_scaled((planes[0], planes[3], planes[6]), point, -divisor[0]), w)
            down = scaled(plus_scaled((planes[1], planes[4], planes[7]), point, -divisor[1]), w)
            while any_lane(waiting >= 0):
                if not any_lane(waiting == number):  # Checking a guess lets the processor run ahead.
                    number = highest_lane(waiting)
                surface, mine = look.surfaces[number], waiting == number
                waiting = where(mine, -1, waiting)
                if surface.flags & GRID:
                    found = cell_at(look, surface, canvas.mirrored, point[0], point[1])
                    cell, across, up = either(mine, found, (cell, across, up))
                if surface.texture >= 0:
                    texel = _texel(look.samplers[surface.texture], surface, point, right, down, mine & (samples > 0))
                    color, alpha = either(mine, texel[0:3], color), where(mine, texel[3], alpha)
        store(canvas.texels, fragment * TEXELS, (*color, alpha))
        store(canvas.cells, 3 * WIDTH * fragment, (from_bits(cell), across, up))


@inline
def _texel(sampler: Any, surface: Any, point: Vector, right: Vector, down: Vector, wanted: Any) -> Vector:
    scale = lanes_of(surface.scale)
    point, right, down = (
        plus(product(point, scale), lanes_of(surface.shift)),
        product(right, scale),
        product(down, scale),
    )
    if surface.flags & CUBE:
        u, v, face, level = cube_coordinates(sampler, point, right, down)
    else:
        u, v, face, level = flat_coordinates(sampler, point, right, down)
    return filtered(sampler, u, v, face, level, wanted)


@Stage
def interpolate(tile: Tile) -> None:
    """Fill in each fragment's `colors`."""
    view, look, canvas = tile.view_, look_at(tile.view_.lighting), canvas_at(tile.own)
    for fragment in range(canvas.count):
        rows, block, at = (
            load(canvas.fragments, 2 * WIDTH * fragment),
            read(canvas.blocks, fragment),
            colors_of(canvas, fragment),
        )
        head, (x, y) = gather_rows(tile.attributes, rows, 12), centres_of(block)
        whole, b, c = planes_at(head[0:9], x, y)
        depth = -whole
        if not view.orthographic:
            depth = 1 / whole
            b, c = b * depth, c * depth
        texel, alpha = load_many(canvas.texels, fragment * TEXELS, 4), to_float(1)
        if canvas.mode > UNDERCOAT:
            first, second, third = unpacked_texel(float_bits(head[ALPHAS]))
            alpha = saturate((first + (second - first) * b + (third - first) * c) * texel[3])
        store(canvas.colors, at, (alpha, depth))

        # On a grid, the triangle is one half of a cell.
        bits, across, up = load_many(canvas.cells, 3 * WIDTH * fragment, 3)
        cell, upper = float_bits(bits), across + up > 1
        on_grid = cell >= 0
        b, c = where(on_grid, where(upper, 1 - across, across), b), where(on_grid, where(upper, 1 - up, up), c)
        for term in range(canvas.terms):
            corners = rows, rows, rows
            if not all_lanes(on_grid):
                own = gather_rows(tile.attributes, rows + (TERMS + 4 * term), 4)
                corners = float_bits(own[0]), float_bits(own[1]), float_bits(own[2])
            if any_lane(on_grid):
                square = gather_squares(look.lightmaps, maximum(cell, 0) + term * LIGHTMAP, LIGHTMAP_ROW)
                corners = either(on_grid, either(upper, (square[3], square[2], square[1]), square[0:3]), corners)
            color = _clamped(product(_blended(corners, b, c), texel[0:3]))
            if look.fog.size:
                red, green, blue, end, rate = repeat_row(look.fog, 0, 5)
                fog = scaled((red, green, blue), 0.0 if term else 1.0)
                color = plus_scaled(fog, minus(color, fog), saturate((end - depth) * rate))
            if term:
                color = scaled(color, where(texel[3] >= _SOLID, 1.0, 0.0))
            elif any_lane(float_bits(head[MIRRORS]) != 0):
                color = either(float_bits(head[MIRRORS]) != 0, plus(color, _reflection(tile, block)), color)
            store(canvas.colors, at + (2 + 3 * term) * WIDTH, color)


@inline
def _blended(corners: tuple[Ints, ...], b: Floats, c: Floats) -> Vector:
    return plus_scaled(
        plus_scaled(scaled(unpacked_texel(corners[0]), 1 - b - c), unpacked_texel(corners[1]), b),
        unpacked_texel(corners[2]),
        c,
    )


@inline
def _clamped(color: Vector) -> Vector:
    return saturate(color[0]), saturate(color[1]), saturate(color[2])


@inline
def _reflection(tile: Tile, block: int) -> Vector:
    """A block of the picture in the mirror, which is drawn for the tiles in which the mirror shows."""
    canvas = canvas_at(tile.own)
    mirror = canvas.mirror
    if not canvas.reflected:
        index = tile.y // TILE_HEIGHT * tile.view_.grid.columns + tile.x // TILE_WIDTH
        call(look_at(tile.view_.lighting).draw_tiles, mirror, index)
        canvas.reflected = 1
    if mirror.winner_count or mirror.deferred_count:
        return load_many(mirror.light, block * TEXELS, 3)
    return to_float(0), to_float(0), to_float(0)
