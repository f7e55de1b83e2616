"""Looking up textures and vertex colours for each spot."""

from marey.kernels.compiler import inline
from marey.kernels.lanes import (
    Floats,
    Ints,
    Mask,
    absolute,
    all_lanes,
    any_lane,
    float_bits,
    floor,
    highest_lane,
    lowest_lane,
    maximum,
    minimum,
    rint,
    to_float,
    to_int,
    where,
)
from marey.kernels.memory import gather_rows, gather_squares, load_many, read, repeat_row, store
from marey.kernels.stages import Stage
from marey.kernels.vectors import Vector, saturate
from marey.software.layout import (
    BLOCKS,
    COLOR_MAP,
    HEAD,
    NORMAL_MAP,
    OCCLUSION_MAP,
    SPOT,
    TAIL,
    TEXELS,
    UV_SLOPES,
    MapSet,
    Sampler,
    Tile,
)
from marey.software.srgb import decode, unpacked

REPEAT, CLAMP, MIRROR = range(3)


@Stage
def sample_maps(tile: Tile) -> None:
    """Fill each spot's texels. Where there is no map they are 1, apart from the normal's, which has an alpha of 0."""
    job = tile.job
    for spot in range(tile.spot_count):
        x, y, _, _, owner = load_many(tile.spots, spot * SPOT, 5)
        record, at = float_bits(owner) * job.record, spot * job.texels
        _, _, slope_x, slope_y, a, b, c, d, e, f, constant, maps = gather_rows(tile.records, record + (HEAD - 4), 12)
        if job.orthographic:
            slope_x = slope_y = to_float(0)
        place = x, y, slope_x, slope_y, 1 / (slope_x * x + slope_y * y + constant)
        for start in range(at, at + job.texels, TEXELS):
            store(tile.texels, start, (1, 1, 1, start != at + NORMAL_MAP * TEXELS))

        # Nearly always all lanes have the same maps, and this runs once.
        waiting = float_bits(maps)
        while any_lane(waiting >= 0):
            number = highest_lane(waiting)
            mine = waiting == number
            _apply(tile, job.maps[number], mine, record, (a, b, c, d, e, f), place, spot)
            waiting = where(mine, -1, waiting)


@inline
def _apply(tile: Tile, maps: MapSet, mine: Mask, record: Ints, first_pair: Vector, place: Vector, spot: int) -> None:
    at = spot * tile.job.texels
    for kind in range(OCCLUSION_MAP + 1 if tile.job.texels > TEXELS else 1):
        sampler = maps.samplers[kind]
        red = green = blue = alpha = to_float(1)
        if sampler.levels.size:
            planes = (
                gather_rows(tile.records, record + (HEAD + sampler.pair * TAIL), 8)[0:6] if sampler.pair else first_pair
            )
            uv = _transformed(sampler, _varying(planes, place))
            red, green, blue, alpha = _filtered(sampler, _through_lens(tile, spot, uv), mine)
            if kind == NORMAL_MAP:
                scale = maps.normal_scale
                red, green, blue, alpha = (2 * red - 1) * scale, (2 * green - 1) * scale, 2 * blue - 1, to_float(1)
                _put(tile, at + UV_SLOPES * TEXELS, mine, uv[2:6])
            elif kind == OCCLUSION_MAP:
                red = 1 + (red - 1) * maps.occlusion_strength
        elif kind != COLOR_MAP:
            continue
        if kind == COLOR_MAP:
            if maps.color_pair >= 0:
                start = record + (HEAD + maps.color_pair * TAIL)
                r, g = _varying(gather_rows(tile.records, start, 8)[0:6], place)[0:2]
                b, a = _varying(gather_rows(tile.records, start + TAIL, 8)[0:6], place)[0:2]
                red, green, blue, alpha = (
                    red * saturate(r),
                    green * saturate(g),
                    blue * saturate(b),
                    alpha * saturate(a),
                )
            alpha = alpha * maps.opacity if maps.opacity >= 0 else to_float(1)
            if maps.opacity >= 0 and maps.cutoff >= 0:
                alpha = where(alpha >= maps.cutoff, 1.0, 0.0)
        _put(tile, at + kind * TEXELS, mine, (red, green, blue, alpha))


@inline
def _put(tile: Tile, at: int, mine: Mask, values: Vector) -> None:
    if not all_lanes(mine):
        a, b, c, d = load_many(tile.texels, at, 4)
        values = (
            where(mine, values[0], a),
            where(mine, values[1], b),
            where(mine, values[2], c),
            where(mine, values[3], d),
        )
    store(tile.texels, at, values)


@inline
def _varying(planes: Vector, place: Vector) -> Vector:
    """A pair (u, v), then its change for a step right, and for a step down."""
    x, y, slope_x, slope_y, w = place
    u, v = (planes[0] * x + planes[2] + planes[1] * y) * w, (planes[3] * x + planes[5] + planes[4] * y) * w
    right = (planes[0] - u * slope_x) * w, (planes[3] - v * slope_x) * w
    return u, v, right[0], right[1], (planes[1] - u * slope_y) * w, (planes[4] - v * slope_y) * w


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
    a, b, c, d = repeat_row(tile.job.grid.steps, 4 * (tile.entry * BLOCKS + read(tile.spot_blocks, spot)), 4)
    u, v, ux, vx, uy, vy = uv
    return u, v, a * ux + b * uy, a * vx + b * vy, c * ux + d * uy, c * vx + d * vy


@inline
def _filtered(sampler: Sampler, uv: Vector, mine: Mask) -> Vector:
    """Trilinear filtering: linear colour and alpha from 0 to 1."""
    width, height = read(sampler.levels, 1), read(sampler.levels, 2)
    ux, vx, uy, vy = uv[2] * width, uv[3] * height, uv[4] * width, uv[5] * height
    # A float's bits are a fair logarithm. Levels blend only over the middle half of their range, which halves the work.
    level = to_float(float_bits(maximum(ux * ux + vx * vx, uy * uy + vy * vy))) * (0.5 / 2**23) - 63.5
    level = minimum(maximum(level, 0), sampler.last_level)
    level = floor(level) + saturate(2 * (level - floor(level)) - 0.5)
    u, v = _wrapped(uv[0], sampler.wrap_u), _wrapped(uv[1], sampler.wrap_v)

    red = green = blue = alpha = to_float(0)
    number = lowest_lane(where(mine, to_int(level), 99))
    while True:
        share = maximum(1 - absolute(level - number), 0) * (1 / 255)
        r, g, b, a = _bilinear(sampler, number, u, v)
        red, green, blue, alpha = red + r * share, green + g * share, blue + b * share, alpha + a * share
        if not any_lane(mine & (level > number)):
            break
        number += 1
    return (decode(red), decode(green), decode(blue), alpha) if sampler.srgb else (red, green, blue, alpha)


@inline
def _wrapped(u: Floats, wrap: int) -> Floats:
    if wrap == REPEAT:
        u -= floor(u)
    elif wrap == MIRROR:
        u = absolute(u - 2 * rint(u * 0.5))
    return saturate(u)


@inline
def _bilinear(sampler: Sampler, level: int, u: Floats, v: Floats) -> Vector:
    levels = sampler.levels
    start, width, height = read(levels, 3 * level), read(levels, 3 * level + 1), read(levels, 3 * level + 2)
    nearest = sampler.nearest and level == 0
    column, right = _between(u, width, sampler.wrap_u, nearest)
    row, down = _between(v, height, sampler.wrap_v, nearest)
    a, b, c, d = gather_squares(sampler.texels, row * (width + 2) + column + start, width + 2)
    a, b, c, d = unpacked(a), unpacked(b), unpacked(c), unpacked(d)
    wd = right * down
    wb, wc = right - wd, down - wd
    wa = 1 - right - wc
    return (
        a[0] * wa + b[0] * wb + c[0] * wc + d[0] * wd,
        a[1] * wa + b[1] * wb + c[1] * wc + d[1] * wd,
        a[2] * wa + b[2] * wb + c[2] * wc + d[2] * wd,
        a[3] * wa + b[3] * wb + c[3] * wc + d[3] * wd if sampler.has_alpha else to_float(255),
    )


@inline
def _between(u: Floats, length: int, wrap: int, nearest: bool) -> tuple[Ints, Floats]:
    """The texel before a point, counting the border as 0, and how far the point lies toward the next."""
    place = u * length + 0.5
    if wrap != REPEAT:
        place = minimum(maximum(place, 1), length)
    before = floor(place)
    return to_int(before), where(place - before < 0.5, 0.0, 1.0) if nearest else place - before
