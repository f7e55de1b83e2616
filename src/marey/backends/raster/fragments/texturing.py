"""Where in its textures each fragment looks, and what its vertex colours and opacity make of the texels."""

from marey.backends.raster.coverage.samples import steps_in
from marey.backends.raster.fragments.filtering import drain_queues, empty_queues, join_queue, put_texels
from marey.backends.raster.layout import FRAGMENT, HEAD, LOOKUP, QUEUE, TAIL, TEXELS, Tile
from marey.jit.compiler import inline
from marey.jit.lanes import (
    WIDTH,
    Ints,
    all_lanes,
    any_lane,
    float_bits,
    highest_lane,
    minimum,
    rarely,
    to_float,
    where,
)
from marey.jit.memory import gather_rows, load, load_many, read, store, write
from marey.jit.stages import Stage
from marey.jit.vectors import Vector, saturate
from marey.shading.maps import COLOR_MAP, NORMAL_MAP
from marey.shading.textures import level_of_detail, transformed


@Stage
def sample_textures(tile: Tile) -> None:
    """Fill each fragment's texels, with 1 where there is no texture. Only colour has an alpha: the others hold there
    their sampler's strength, or 0."""
    scene, first = tile.scene, 0
    kinds, stride = scene.map_kinds, scene.texel_stride
    empty_queues(tile)
    while first < tile.fragment_count:
        last = _end_of_run(tile, first)
        divisor, first_pair, attributes, waiting = _planes_of(tile, first)
        for kind in range(kinds):
            for fragment in range(first, last):
                store(tile.texels, fragment * stride + kind * TEXELS, (1, 1, 1, kind == COLOR_MAP))
        while any_lane(waiting >= 0):
            number = highest_lane(waiting)
            mine = waiting == number
            waiting = where(mine, -1, waiting)
            for kind in range(minimum(kinds, scene.maps[number].kinds)):
                sampler = scene.maps[number].samplers[kind]
                if not sampler.levels.size:
                    continue
                planes = _pair_of(tile, attributes, sampler.uv_set) if sampler.uv_set else first_pair
                entry = join_queue(tile, number, kind, last - first) - first
                for fragment in range(first, last):
                    uv = transformed(sampler, _varying(tile, fragment, planes, divisor))
                    at = fragment * stride + kind * TEXELS
                    if rarely(kind == NORMAL_MAP):
                        put_texels(tile, at + (kinds - NORMAL_MAP) * TEXELS, mine, uv[2:6])
                    level = level_of_detail(sampler, _through_lens(tile, fragment, uv)[2:6])
                    store(tile.lookups, (entry + fragment) * LOOKUP, (uv[0], uv[1], where(mine, level, -1)))
                    write(tile.lookup_places, entry + fragment, at)
        first = last
    drain_queues(tile)


@inline
def _end_of_run(tile: Tile, first: int) -> int:
    """Fragments that follow one another with the same owners share the work of finding their planes and maps."""
    owners, last, end = _owners(tile, first), first + 1, minimum(first + QUEUE // 2, tile.fragment_count)
    while last < end and all_lanes(_owners(tile, last) == owners):
        last += 1
    return last


@inline
def _owners(tile: Tile, fragment: int) -> Ints:
    return float_bits(load(tile.fragments, fragment * FRAGMENT + 4 * WIDTH))


@inline
def _planes_of(tile: Tile, fragment: int) -> tuple[Vector, Vector, Ints, Ints]:
    """The plane that divides a fragment's varyings, the planes of its first pair, its attributes, and its maps."""
    attributes = _owners(tile, fragment) * tile.scene.attribute_stride
    _, _, slope_x, slope_y, a, b, c, d, e, f, constant, maps = gather_rows(tile.attributes, attributes + (HEAD - 4), 12)
    if tile.view_.orthographic:
        slope_x = slope_y = to_float(0)
    return (slope_x, slope_y, constant), (a, b, c, d, e, f), attributes, float_bits(maps)


@inline
def _pair_of(tile: Tile, attributes: Ints, pair: int) -> Vector:
    return gather_rows(tile.attributes, attributes + (HEAD + pair * TAIL), 8)[0:6]


@inline
def _varying(tile: Tile, fragment: int, planes: Vector, divisor: Vector) -> Vector:
    """A pair (u, v), then its change for a step right, and for a step down."""
    (x, y), (slope_x, slope_y, constant) = load_many(tile.fragments, fragment * FRAGMENT, 2), divisor
    w = 1 / (slope_x * x + constant + slope_y * y)
    u, v = (planes[0] * x + planes[2] + planes[1] * y) * w, (planes[3] * x + planes[5] + planes[4] * y) * w
    right = (planes[0] - u * slope_x) * w, (planes[3] - v * slope_x) * w
    return u, v, right[0], right[1], (planes[1] - u * slope_y) * w, (planes[4] - v * slope_y) * w


@inline
def _through_lens(tile: Tile, fragment: int, uv: Vector) -> Vector:
    """From changes for a step across the pinhole picture to those for a step to the next pixel."""
    if not tile.view_.grid.distorted:
        return uv
    a, b, c, d = steps_in(tile, read(tile.fragment_blocks, fragment))
    u, v, ux, vx, uy, vy = uv
    return u, v, a * ux + b * uy, a * vx + b * vy, c * ux + d * uy, c * vx + d * vy


@Stage
def modulate(tile: Tile) -> None:
    """Apply vertex colours, opacity and the alpha cut-off to each fragment's colour texel."""
    scene = tile.scene
    for fragment in range(tile.fragment_count):
        divisor, _, attributes, waiting = _planes_of(tile, fragment)
        red = green = blue = alpha = to_float(1)
        if tile.pass_.sample_textures:
            red, green, blue, alpha = load_many(tile.texels, fragment * scene.texel_stride, 4)
        while any_lane(waiting >= 0):
            number = highest_lane(waiting)
            maps, mine = scene.maps[number], waiting == number
            waiting, mixed = where(mine, -1, waiting), alpha
            if maps.color_pair >= 0:
                r, g = _varying(tile, fragment, _pair_of(tile, attributes, maps.color_pair), divisor)[0:2]
                b, a = _varying(tile, fragment, _pair_of(tile, attributes, maps.color_pair + 1), divisor)[0:2]
                red, green = where(mine, red * saturate(r), red), where(mine, green * saturate(g), green)
                blue, mixed = where(mine, blue * saturate(b), blue), alpha * saturate(a)
            if maps.opacity >= 0:
                mixed *= maps.opacity
                alpha = where(mine, where(mixed >= maps.cutoff, 1.0, 0.0) if maps.cutoff >= 0 else mixed, alpha)
        store(tile.texels, fragment * scene.texel_stride, (red, green, blue, alpha))
