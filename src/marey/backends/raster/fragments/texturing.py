"""Looking up textures for each fragment, with trilinear filtering.

One loop works out where to look, a second fetches, and a third filters. Each is short enough for the processor to
overlap several turns of it, which a single loop of all three is not.
"""

from marey.backends.raster.coverage.samples import steps_in
from marey.backends.raster.layout import FETCH, FRAGMENT, HEAD, TAIL, TEXELS, Tile
from marey.jit.compiler import inline
from marey.jit.lanes import WIDTH, Ints, Mask, any_lane, float_bits, from_bits, highest_lane, minimum, to_float, where
from marey.jit.memory import gather_rows, load, load_many, read, store, write
from marey.jit.stages import Stage
from marey.jit.vectors import Vector, plus, saturate
from marey.shading.maps import COLOR_MAP, NORMAL_MAP
from marey.shading.textures import (
    LEVEL_REACH,
    Sampler,
    bilinear_weights,
    blend,
    blend_texels,
    fetch,
    footprint,
    level_of_detail,
    level_weight,
    transformed,
)

_BATCH = 32
"""Fetches wait until there are this many, and so stay in the first-level cache."""


@Stage
def sample_textures(tile: Tile) -> None:
    """Fill each fragment's texels, with 1 where there is no texture. Only colour has an alpha: the others hold there
    their sampler's strength, or 0."""
    scene, number, level = tile.scene, 0, 0
    kinds = scene.map_kinds
    tile.fetch_count = 0
    for fragment in range(tile.fragment_count):
        place, first_pair, attributes, waiting = _place_of(tile, fragment)
        for kind in range(kinds):
            store(tile.texels, fragment * scene.texel_stride + kind * TEXELS, (1, 1, 1, kind == COLOR_MAP))

        # Nearly always all lanes have the maps and the level that the last fragment had. Checking that guess, where
        # working them out would do, lets the processor run ahead.
        while any_lane(waiting >= 0):
            while not any_lane(waiting == number):
                number = highest_lane(waiting)
            mine = waiting == number
            waiting = where(mine, -1, waiting)
            for kind in range(minimum(kinds, scene.maps[number].kinds)):
                sampler = scene.maps[number].samplers[kind]
                if not sampler.levels.size:
                    continue
                planes = _pair_of(tile, attributes, sampler.uv_set) if sampler.uv_set else first_pair
                uv, at = transformed(sampler, _varying(planes, place)), fragment * scene.texel_stride + kind * TEXELS
                _put(tile, at, mine, (0, 0, 0, 0 if sampler.alphas.size else sampler.strength))
                if kind == NORMAL_MAP:
                    _put(tile, at + (kinds - NORMAL_MAP) * TEXELS, mine, uv[2:6])
                level = _plan(tile, sampler, (number, kind, at), _through_lens(tile, fragment, uv), mine, level)

        if tile.fetch_count >= _BATCH or fragment == tile.fragment_count - 1:
            _fetch(tile)


@inline
def _place_of(tile: Tile, fragment: int) -> tuple[Vector, Vector, Ints, Ints]:
    """What `_varying` needs to know of a fragment, the planes of its first pair, its attributes, and its maps."""
    x, y, _, _, owner = load_many(tile.fragments, fragment * FRAGMENT, 5)
    attributes = float_bits(owner) * tile.scene.attribute_stride
    _, _, slope_x, slope_y, a, b, c, d, e, f, constant, maps = gather_rows(tile.attributes, attributes + (HEAD - 4), 12)
    if tile.view_.orthographic:
        slope_x = slope_y = to_float(0)
    place = x, y, slope_x, slope_y, 1 / (slope_x * x + constant + slope_y * y)
    return place, (a, b, c, d, e, f), attributes, float_bits(maps)


@inline
def _pair_of(tile: Tile, attributes: Ints, pair: int) -> Vector:
    return gather_rows(tile.attributes, attributes + (HEAD + pair * TAIL), 8)[0:6]


@inline
def _varying(planes: Vector, place: Vector) -> Vector:
    """A pair (u, v), then its change for a step right, and for a step down."""
    x, y, slope_x, slope_y, w = place
    u, v = (planes[0] * x + planes[2] + planes[1] * y) * w, (planes[3] * x + planes[5] + planes[4] * y) * w
    right = (planes[0] - u * slope_x) * w, (planes[3] - v * slope_x) * w
    return u, v, right[0], right[1], (planes[1] - u * slope_y) * w, (planes[4] - v * slope_y) * w


@inline
def _put(tile: Tile, at: int, mine: Mask, values: Vector) -> None:
    a, b, c, d = load_many(tile.texels, at, 4)
    store(tile.texels, at, (where(mine, values[0], a), where(mine, values[1], b)))
    store(tile.texels, at + 2 * WIDTH, (where(mine, values[2], c), where(mine, values[3], d)))


@inline
def _through_lens(tile: Tile, fragment: int, uv: Vector) -> Vector:
    """From changes for a step across the pinhole picture to those for a step to the next pixel."""
    if not tile.view_.grid.distorted:
        return uv
    a, b, c, d = steps_in(tile, read(tile.fragment_blocks, fragment))
    u, v, ux, vx, uy, vy = uv
    return u, v, a * ux + b * uy, a * vx + b * vy, c * ux + d * uy, c * vx + d * vy


@inline
def _plan(tile: Tile, sampler: Sampler, whose: tuple[int, int, int], uv: Vector, mine: Mask, finest: int) -> int:
    """Note a fetch for each level that some lane needs. It corrects, and returns, a guess at the finest of them."""
    level = level_of_detail(sampler, uv[2:6])
    while any_lane(mine & (level < finest - (1 - LEVEL_REACH))):
        finest -= 1
    while not any_lane(mine & (level < finest + LEVEL_REACH)):
        finest += 1

    number = finest
    while True:
        offsets, right, down = footprint(sampler, uv[0], uv[1], number)
        weight = where(mine, level_weight(level, number), 0)
        store(tile.fetches, tile.fetch_count * FETCH, (from_bits(offsets), right, down, weight))
        at = 4 * tile.fetch_count
        write(tile.fetch_notes, at, whose[0])
        write(tile.fetch_notes, at + 1, whose[1])
        write(tile.fetch_notes, at + 2, whose[2])
        write(tile.fetch_notes, at + 3, number)
        tile.fetch_count += 1
        if not any_lane(mine & (level > number + (1 - LEVEL_REACH))):
            return finest
        number += 1


@inline
def _fetch(tile: Tile) -> None:
    """Add each waiting fetch's share of a bilinear sample to its texels."""
    notes, maps, fetches = tile.fetch_notes, tile.scene.maps, tile.fetches
    for index in range(tile.fetch_count):
        sampler, at = maps[read(notes, 4 * index)].samplers[read(notes, 4 * index + 1)], index * FETCH
        a, b, c, d = fetch(sampler, sampler.texels, read(notes, 4 * index + 3), float_bits(load(fetches, at)))
        store(fetches, at + 4 * WIDTH, (from_bits(a), from_bits(b), from_bits(c), from_bits(d)))
    for index in range(tile.fetch_count):
        sampler, at = maps[read(notes, 4 * index)].samplers[read(notes, 4 * index + 1)], read(notes, 4 * index + 2)
        offsets, right, down, weight, p, q, r, s = load_many(fetches, index * FETCH, 8)
        weights, texels = (
            bilinear_weights(right, down, weight),
            (float_bits(p), float_bits(q), float_bits(r), float_bits(s)),
        )
        store(tile.texels, at, plus(load_many(tile.texels, at, 3), blend_texels(texels, weights, sampler.srgb)))
        if sampler.alphas.size:
            alphas = fetch(sampler, sampler.alphas, read(notes, 4 * index + 3), float_bits(offsets))
            store(tile.texels, at + 3 * WIDTH, load(tile.texels, at + 3 * WIDTH) + blend(alphas, weights))
    tile.fetch_count = 0


@Stage
def modulate(tile: Tile) -> None:
    """Apply vertex colours, opacity and the alpha cut-off to each fragment's colour texel."""
    scene = tile.scene
    for fragment in range(tile.fragment_count):
        place, _, attributes, waiting = _place_of(tile, fragment)
        red = green = blue = alpha = to_float(1)
        if tile.pass_.sample_textures:
            red, green, blue, alpha = load_many(tile.texels, fragment * scene.texel_stride, 4)
        while any_lane(waiting >= 0):
            number = highest_lane(waiting)
            maps, mine = scene.maps[number], waiting == number
            waiting, mixed = where(mine, -1, waiting), alpha
            if maps.color_pair >= 0:
                r, g = _varying(_pair_of(tile, attributes, maps.color_pair), place)[0:2]
                b, a = _varying(_pair_of(tile, attributes, maps.color_pair + 1), place)[0:2]
                red, green = where(mine, red * saturate(r), red), where(mine, green * saturate(g), green)
                blue, mixed = where(mine, blue * saturate(b), blue), alpha * saturate(a)
            if maps.opacity >= 0:
                mixed *= maps.opacity
                alpha = where(mine, where(mixed >= maps.cutoff, 1.0, 0.0) if maps.cutoff >= 0 else mixed, alpha)
        store(tile.texels, fragment * scene.texel_stride, (red, green, blue, alpha))
