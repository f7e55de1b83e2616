"""Looking up textures for each spot, with trilinear filtering.

One loop works out where to look and another looks. Each is short enough for the processor to overlap several turns of
it, which a single loop of both is not.
"""

from marey.backends.raster.layout import (
    COLOR_MAP,
    FETCH,
    GLOW_MAP,
    HEAD,
    NORMAL_MAP,
    OCCLUSION_MAP,
    SPOT,
    TAIL,
    TEXELS,
    UV_SLOPES,
    Sampler,
    Tile,
)
from marey.backends.raster.samples import steps_in
from marey.backends.raster.srgb import decode, unpacked
from marey.jit.compiler import inline
from marey.jit.lanes import (
    WIDTH,
    Floats,
    Ints,
    Mask,
    absolute,
    any_lane,
    float_bits,
    floor,
    from_bits,
    highest_lane,
    maximum,
    minimum,
    rint,
    to_float,
    to_int,
    where,
)
from marey.jit.memory import gather_rows, gather_squares, load, load_many, read, repeat_row, store, write
from marey.jit.stages import Stage
from marey.jit.vectors import Vector, saturate

REPEAT, CLAMP, MIRROR = range(3)

_BATCH = 32
"""Fetches wait until there are this many, and so stay in the first-level cache."""


@Stage
def sample_textures(tile: Tile) -> None:
    """Fill each spot's texels, which are 1 where there is no texture. Only colour has an alpha: the others hold there
    their sampler's strength, or 0."""
    job, number, level, start = tile.job, 0, 0, 0
    kinds = OCCLUSION_MAP + 1 if job.texels > TEXELS else 1
    tile.fetch_count = 0
    for spot in range(tile.spot_count):
        place, first_pair, record, waiting = place_of(tile, spot)
        for kind in range(kinds):
            store(tile.texels, spot * job.texels + kind * TEXELS, (1, 1, 1, kind == COLOR_MAP))

        # Nearly always all lanes have the maps and the level that the last spot had. Checking that guess, where
        # working them out would do, lets the processor run ahead.
        while any_lane(waiting >= 0):
            while not any_lane(waiting == number):
                number = highest_lane(waiting)
            mine = waiting == number
            waiting = where(mine, -1, waiting)
            for kind in range(kinds):
                sampler = job.maps[number].samplers[kind]
                if not sampler.levels.size:
                    continue
                planes = pair_of(tile, record, sampler.pair) if sampler.pair else first_pair
                uv, at = _transformed(sampler, varying(planes, place)), spot * job.texels + kind * TEXELS
                _put(tile, at, mine, (0, 0, 0, 0 if sampler.has_alpha else sampler.strength))
                if kind == NORMAL_MAP:
                    _put(tile, at + (UV_SLOPES - NORMAL_MAP) * TEXELS, mine, uv[2:6])
                level = _plan(tile, sampler, (number, kind, at), _through_lens(tile, spot, uv), mine, level)

        if tile.fetch_count >= _BATCH or spot == tile.spot_count - 1:
            _fetch(tile)
            for at in range(start * job.texels, (spot + 1) * job.texels, job.texels):
                _decode(tile, at + COLOR_MAP * TEXELS)
                if kinds > 1:
                    _decode(tile, at + GLOW_MAP * TEXELS)
            start = spot + 1


@inline
def place_of(tile: Tile, spot: int) -> tuple[Vector, Vector, Ints, Ints]:
    """What `varying` needs to know of a spot, the planes of its first pair, its records, and its maps."""
    job = tile.job
    x, y, _, _, owner = load_many(tile.spots, spot * SPOT, 5)
    record = float_bits(owner) * job.record
    _, _, slope_x, slope_y, a, b, c, d, e, f, constant, maps = gather_rows(tile.records, record + (HEAD - 4), 12)
    if job.orthographic:
        slope_x = slope_y = to_float(0)
    place = x, y, slope_x, slope_y, 1 / (slope_x * x + constant + slope_y * y)
    return place, (a, b, c, d, e, f), record, float_bits(maps)


@inline
def pair_of(tile: Tile, record: Ints, pair: int) -> Vector:
    return gather_rows(tile.records, record + (HEAD + pair * TAIL), 8)[0:6]


@inline
def varying(planes: Vector, place: Vector) -> Vector:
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
def _transformed(sampler: Sampler, uv: Vector) -> Vector:
    if not sampler.transform.size:
        return uv
    a, b, c, d, e, f = repeat_row(sampler.transform, 0, 6)
    u, v, ux, vx, uy, vy = uv
    return a * u + b * v + c, d * u + e * v + f, a * ux + b * vx, d * ux + e * vx, a * uy + b * vy, d * uy + e * vy


@inline
def _through_lens(tile: Tile, spot: int, uv: Vector) -> Vector:
    """From changes for a step across the pinhole picture to those for a step to the next pixel."""
    if not tile.job.grid.bent:
        return uv
    a, b, c, d = steps_in(tile, read(tile.spot_blocks, spot))
    u, v, ux, vx, uy, vy = uv
    return u, v, a * ux + b * uy, a * vx + b * vy, c * ux + d * uy, c * vx + d * vy


@inline
def _plan(tile: Tile, sampler: Sampler, whose: tuple[int, int, int], uv: Vector, mine: Mask, finest: int) -> int:
    """Note a fetch for each level that some lane needs. It corrects, and returns, a guess at the finest of them."""
    sizes = sampler.sizes
    width, height = read(sizes, 0), read(sizes, 1)
    ux, vx, uy, vy = uv[2] * width, uv[3] * height, uv[4] * width, uv[5] * height
    # A float's bits are a fair logarithm. Levels blend only over the middle half of their range, which saves fetches.
    level = to_float(float_bits(maximum(ux * ux + vx * vx, uy * uy + vy * vy))) * (0.5 / 2**23) - 63.5
    level = minimum(maximum(level, 0), sampler.last_level)
    level = floor(level) + saturate(2 * (level - floor(level)) - 0.5)
    u, v = _wrapped(uv[0], sampler.wrap_u), _wrapped(uv[1], sampler.wrap_v)
    while any_lane(mine & (level < finest)):
        finest -= 1
    while not any_lane(mine & (level < finest + 1)):
        finest += 1

    number = finest
    while True:
        nearest = sampler.nearest and number == 0
        column, right = _between(u, read(sizes, 2 * number), sampler.wrap_u, nearest)
        row, down = _between(v, read(sizes, 2 * number + 1), sampler.wrap_v, nearest)
        start, stride = read(sampler.levels, 2 * number), read(sampler.levels, 2 * number + 1)
        share = where(mine, maximum(1 - absolute(level - number), 0) * (1 / 255), 0)
        store(tile.fetches, tile.fetch_count * FETCH, (from_bits(row * stride + column + start), right, down, share))
        at = 4 * tile.fetch_count
        write(tile.fetch_notes, at, whose[0])
        write(tile.fetch_notes, at + 1, whose[1])
        write(tile.fetch_notes, at + 2, whose[2])
        write(tile.fetch_notes, at + 3, stride)
        tile.fetch_count += 1
        if not any_lane(mine & (level > number)):
            return finest
        number += 1


@inline
def _wrapped(u: Floats, wrap: int) -> Floats:
    if wrap == REPEAT:
        u -= floor(u)
    elif wrap == MIRROR:
        u = absolute(u - 2 * rint(u * 0.5))
    return saturate(u)


@inline
def _between(u: Floats, length: float, wrap: int, nearest: bool) -> tuple[Ints, Floats]:
    """The texel before a point, counting the border as 0, and how far the point lies toward the next."""
    place = u * length + 0.5
    if wrap != REPEAT:
        place = minimum(maximum(place, 1), length)
    before = floor(place)
    return to_int(before), where(place - before < 0.5, 0.0, 1.0) if nearest else place - before


@inline
def _fetch(tile: Tile) -> None:
    """Add each waiting fetch's share of a bilinear sample to its texels."""
    notes = tile.fetch_notes
    for index in range(tile.fetch_count):
        sampler = tile.job.maps[read(notes, 4 * index)].samplers[read(notes, 4 * index + 1)]
        at, stride = read(notes, 4 * index + 2), read(notes, 4 * index + 3)
        a, b, c, d = gather_squares(sampler.texels, tile.fetches, index * FETCH, stride)
        right, down, share = load_many(tile.fetches, index * FETCH + WIDTH, 3)
        lower = down * share
        upper = share - lower
        wb, wd = upper * right, lower * right
        wa, wc = upper - wb, lower - wd
        a, b, c, d = unpacked(a), unpacked(b), unpacked(c), unpacked(d)
        red, green, blue = load_many(tile.texels, at, 3)
        red = red + a[0] * wa + b[0] * wb + c[0] * wc + d[0] * wd
        green = green + a[1] * wa + b[1] * wb + c[1] * wc + d[1] * wd
        store(tile.texels, at, (red, green, blue + a[2] * wa + b[2] * wb + c[2] * wc + d[2] * wd))
        if sampler.has_alpha:
            alpha = load(tile.texels, at + 3 * WIDTH)
            store(tile.texels, at + 3 * WIDTH, alpha + a[3] * wa + b[3] * wb + c[3] * wc + d[3] * wd)
    tile.fetch_count = 0


@inline
def _decode(tile: Tile, at: int) -> None:
    red, green, blue = load_many(tile.texels, at, 3)
    store(tile.texels, at, (decode(red), decode(green), decode(blue)))
