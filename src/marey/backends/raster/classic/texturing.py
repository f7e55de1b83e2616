"""Each fragment's texel, and its cell if it lies on a grid.

A look-up goes through four loops: to find its place, its levels, its texels, and their blend. Each is short enough for
the processor to overlap several turns of it, which one loop of all four is not.
"""

from typing import Any

from marey.backends.raster.classic.layout import (
    COORDINATES,
    CUBE,
    GRID,
    LOOKUPS,
    ON_GRID,
    SURFACES,
    TEXTURED,
    ClassicFrame,
    ClassicScratch,
    centres_of,
    frame_at,
    scratch_at,
)
from marey.backends.raster.classic.lightmaps import cell_at
from marey.backends.raster.layout import TEXELS, Tile
from marey.jit.compiler import inline
from marey.jit.lanes import (
    WIDTH,
    Mask,
    absolute,
    any_lane,
    float_bits,
    from_bits,
    highest_lane,
    maximum,
    minimum,
    to_float,
    where,
)
from marey.jit.memory import gather_rows, load, load_many, read, store, write
from marey.jit.stages import Stage
from marey.jit.vectors import Vector, either, planes_at, plus, plus_scaled, product, scaled
from marey.shading.classic_textures import cube_coordinates, flat_coordinates, footprint, has_plain_parts, plain_color
from marey.shading.phong import lanes_of
from marey.shading.textures import bilinear_weights, blend, blend_texels, fetch

_LOOKUP, _FETCH = 4 * WIDTH, 8 * WIDTH


@Stage
def apply_textures(tile: Tile) -> None:
    """Fill in `texels` and `cells`, for the fragments that have `SURFACES`."""
    frame, scratch = frame_at(tile.view_.lighting), scratch_at(tile.own)
    count, number, orthographic = 0, 0, tile.view_.orthographic
    for fragment in range(scratch.count):
        traits = read(scratch.traits, fragment)
        if not traits & SURFACES:
            continue
        rows, (x, y) = load(scratch.fragments, 2 * WIDTH * fragment), centres_of(read(scratch.blocks, fragment))
        row = gather_rows(tile.attributes, rows + COORDINATES, 12)
        w = to_float(1) if orthographic else load(scratch.places, 4 * WIDTH * fragment)
        point, waiting = scaled(planes_at(row[0:9], x, y), w), float_bits(row[11])
        waiting = where(float_bits(load(scratch.places, (4 * fragment + 3) * WIDTH)) < 0, -1, waiting)
        while any_lane(waiting >= 0):
            while not any_lane(waiting == number):  # Checking a guess lets the processor run ahead.
                number = highest_lane(waiting)
            surface, mine = frame.surfaces[number], waiting == number
            waiting = where(mine, -1, waiting)
            if surface.flags & GRID:
                _put_cell(frame, scratch, fragment, surface, point, mine, traits & ON_GRID)
                traits |= ON_GRID
            if surface.texture >= 0:
                right = scaled(plus_scaled((row[0], row[3], row[6]), point, -row[9]), w)
                down = scaled(plus_scaled((row[1], row[4], row[7]), point, -row[10]), w)
                _note_lookup(frame, scratch, count, fragment, surface, (point, right, down), mine, traits & TEXTURED)
                count, traits = count + 1, traits | TEXTURED
        write(scratch.traits, fragment, traits)
        if count >= LOOKUPS:
            _look_up(frame, scratch, count)
            count = 0
    _look_up(frame, scratch, count)


@inline
def _put_cell(
    frame: ClassicFrame, scratch: ClassicScratch, fragment: int, surface: Any, point: Vector, mine: Mask, again: int
) -> None:
    """A cell is two triangles. The weights of the point's own take the place of those of the square's."""
    cell, across, up = cell_at(frame, surface, scratch.mirrored, point[0], point[1])
    at, upper = 4 * WIDTH * fragment + WIDTH, across + up > 1
    b, c = load_many(scratch.places, at, 2)
    b, c = where(mine, where(upper, 1 - across, across), b), where(mine, where(upper, 1 - up, up), c)
    store(scratch.places, at, (b, c))
    others = load(scratch.cells, fragment * WIDTH) if again else cell | -1
    store(scratch.cells, fragment * WIDTH, where(mine, cell << 1 | where(upper, 1, 0), others))


@inline
def _note_lookup(
    frame: ClassicFrame,
    scratch: ClassicScratch,
    index: int,
    fragment: int,
    surface: Any,
    place: Vector,
    mine: Mask,
    again: int,
) -> None:
    sampler, scale = frame.samplers[surface.texture], lanes_of(surface.scale)
    point, right, down = (
        plus(product(place[0], scale), lanes_of(surface.shift)),
        product(place[1], scale),
        product(place[2], scale),
    )
    if surface.flags & CUBE:
        u, v, face, level = cube_coordinates(sampler, point, right, down)
    else:
        u, v, face, level = flat_coordinates(sampler, point, right, down)
    store(
        scratch.lookups, index * _LOOKUP, (u, v, face, where(mine, minimum(maximum(level, 0), sampler.last_level), -1))
    )
    write(scratch.lookup_notes, 2 * index, fragment)
    write(scratch.lookup_notes, 2 * index + 1, surface.texture)
    one = to_float(1)
    texel = load_many(scratch.texels, fragment * TEXELS, 4) if again else (one, one, one, one)
    alpha = where(mine, 0, texel[3]) if sampler.alphas.size else texel[3]
    store(scratch.texels, fragment * TEXELS, (*either(mine, (0.0, 0.0, 0.0), texel[0:3]), alpha))


@inline
def _look_up(frame: ClassicFrame, scratch: ClassicScratch, lookups: int) -> None:
    """Add the trilinear sample of each look-up to its fragment's texel. Lanes that are not its own have level -1."""
    notes, fetches, count, finest = scratch.fetch_notes, scratch.fetches, 0, 0
    for index in range(lookups):
        sampler = frame.samplers[read(scratch.lookup_notes, 2 * index + 1)]
        u, v, face, level = load_many(scratch.lookups, index * _LOOKUP, 4)
        if has_plain_parts(sampler):
            is_plain, color = plain_color(sampler, u, v, level, level >= 0)
            if is_plain:
                at = read(scratch.lookup_notes, 2 * index) * TEXELS
                store(scratch.texels, at, either(level >= 0, color, load_many(scratch.texels, at, 3)))
                continue
        while any_lane((level >= 0) & (level < finest)):
            finest -= 1
        while not any_lane((level >= 0) & (level < finest + 1)):
            finest += 1
        number = finest
        while True:
            offsets, right, down = footprint(sampler, number, u, v, face)
            store(fetches, count * _FETCH, (from_bits(offsets), right, down, maximum(1 - absolute(level - number), 0)))
            write(notes, 2 * count, index)
            write(notes, 2 * count + 1, number)
            count += 1
            if not any_lane(level > number):
                break
            number += 1
    for index in range(count):
        sampler, at = frame.samplers[read(scratch.lookup_notes, 2 * read(notes, 2 * index) + 1)], index * _FETCH
        a, b, c, d = fetch(sampler, sampler.texels, read(notes, 2 * index + 1), float_bits(load(fetches, at)))
        store(fetches, at + 4 * WIDTH, (from_bits(a), from_bits(b), from_bits(c), from_bits(d)))
    for index in range(count):
        note = 2 * read(notes, 2 * index)
        at, sampler = read(scratch.lookup_notes, note) * TEXELS, frame.samplers[read(scratch.lookup_notes, note + 1)]
        offsets, right, down, weight, p, q, r, s = load_many(fetches, index * _FETCH, 8)
        weights, texels = (
            bilinear_weights(right, down, weight),
            (float_bits(p), float_bits(q), float_bits(r), float_bits(s)),
        )
        store(scratch.texels, at, plus(load_many(scratch.texels, at, 3), blend_texels(texels, weights, sampler.srgb)))
        if sampler.alphas.size:
            alphas = fetch(sampler, sampler.alphas, read(notes, 2 * index + 1), float_bits(offsets))
            store(scratch.texels, at + 3 * WIDTH, load(scratch.texels, at + 3 * WIDTH) + blend(alphas, weights))
