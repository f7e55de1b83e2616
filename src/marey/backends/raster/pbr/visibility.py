"""What the depth maps leave to each fragment: of ambient light, and of each light that casts shadows.

Those shares change slowly across most of a picture, and looking them up costs more than lighting does. So probes go
first: sixteen over a band of the tile that one triangle fills, and then the four corners of each block that one
smooth surface fills. Only what they leave in doubt is looked up for every pixel. A probe is a fragment whose weight is
its distance from the next, in pixels. NaN stands for a share that is not known.
"""

import math

from marey.backends.raster.coverage.samples import offset_of
from marey.backends.raster.layout import (
    ALL_MAPS,
    BLOCK,
    COLUMNS,
    DRAW_NUMBER,
    FRAGMENT,
    HEAD,
    NORMAL_PLANES,
    PROBES,
    TILE_WIDTH,
    Tile,
)
from marey.backends.raster.pbr.shade import lights_at
from marey.backends.raster.pbr.surfaces import eye_ray
from marey.jit.bits import count_bits
from marey.jit.compiler import inline
from marey.jit.lanes import (
    WIDTH,
    Floats,
    Ints,
    Mask,
    absolute,
    all_lanes,
    any_lane,
    float_bits,
    iota,
    lane,
    lane_bits,
    maximum,
    minimum,
    to_float,
    where,
)
from marey.jit.memory import append, gather, gather_rows, load, load_many, read, repeat_row, store, write
from marey.jit.stages import Stage, call
from marey.jit.vectors import Vector, dot, normalised, planes_at
from marey.shading.ambient_occlusion import openness
from marey.shading.lights import incident
from marey.shading.shadow_maps import visibility

_WEIGHT, _OWNER = 3 * WIDTH, 4 * WIDTH
_LAST = BLOCK - 1
_BAND = 8 * COLUMNS
"""In blocks."""

_REACH, _CAUTION = 2.0, 64.0
"""Probes may be so many of a filter's texels apart. Half in shadow, where the share bends, it is a quarter of that."""
_CREASE = 0.6
"""Occlusion changes with depth too, so the line where things touch may be this share of a texel wide."""
_MOST_SPREAD = 0.15
"""Between the shares of a block's corners."""
_LEAST_COSINE, _MOST_DENT = 0.99, 0.2
"""In a smooth block: between two normals, and how far nearness strays from a blend of the corners', over its range."""
_MOST_SINE = math.sqrt(1 - _LEAST_COSINE**2)
_FAINT, _FAINT_OCCLUSION = 0.005, 0.04
"""Under these, s (1 - s) says that a share s is the same across a pixel. The second is for each pixel in a texel."""


@Stage
def find_visibility(tile: Tile) -> None:
    """Fill in `Tile.visibility`. Fragments come in the order of their blocks."""
    blocks, start = tile.fragment_blocks, 0
    while start < tile.fragment_count:
        end, last = start + 1, read(blocks, start) | _BAND - 1
        while end < tile.fragment_count and read(blocks, end) <= last:
            end += 1
        _find_in_band(tile, start, end)
        start = end


@inline
def _find_in_band(tile: Tile, start: int, end: int) -> None:
    """The probes take the rows after all the fragments'."""
    lights, count, shares = lights_at(tile.view_.lighting), tile.fragment_count, tile.visibility
    stride, settled = lights.shares * WIDTH, 0
    for at in range(count * stride, (count + 1) * stride, WIDTH):
        store(shares, at, math.nan)
    if end - start == _BAND and _has_one_owner(tile, start):
        _probe_band(tile, start)
        call(lights.look_up, tile, count, 1)
        for at in range(count * stride, (count + 1) * stride, WIDTH):
            is_even = all_lanes(load(shares, at) == read(shares, at))
            store(shares, at, where(is_even, load(shares, at), math.nan))
            settled += is_even

    rows = _probe_blocks(tile, start, end) if settled < lights.shares else 0
    for row in range(count + 1, count + 1 + rows):
        for at in range(0, stride, WIDTH):
            store(shares, row * stride + at, load(shares, count * stride + at))
        call(lights.look_up, tile, row, 1)

    first, queued = -1, 0
    for fragment in range(start, end):
        probe, at = read(tile.probes, fragment) if rows else -1, fragment * stride
        is_idle = load(tile.fragments, fragment * FRAGMENT + _WEIGHT) <= 0
        if first >= 0 and read(tile.fragment_blocks, fragment) == read(tile.fragment_blocks, first):
            lacking = ~is_idle & ~_copy_alike(tile, first, fragment)
        else:
            first, lacking = fragment, iota() < 0
            for kind in range(0, stride, WIDTH):
                share = load(shares, count * stride + kind)
                if probe >= 0:
                    a, b, c, d = repeat_row(shares, (count + 1 + (probe >> 4)) * stride + kind + (probe & 15), 4)
                    share = where(_range_of(a, b, c, d) < _MOST_SPREAD, _blended(a, b, c, d), math.nan)
                store(shares, at + kind, where(is_idle, 1, share))
                lacking |= ~is_idle & ~(share == share)
            if count_bits(lane_bits(lacking)) > WIDTH // 2:
                call(lights.look_up, tile, fragment, 0)
                lacking = iota() < 0
            first = -1 if any_lane(lacking) else first
        if any_lane(lacking):
            queued = append(tile.spill_ints, queued, lacking, iota() + fragment * WIDTH)
        while queued >= (WIDTH if fragment < end - 1 else 1):
            taken = minimum(queued, WIDTH)
            queued -= taken
            _look_up_queued(tile, queued, taken)


@Stage
def look_up(tile: Tile, row: int, is_probe: int) -> None:
    """Find the shares that a row lacks. Those of probes stay unknown where the next probe is too far off."""
    view, lights, shares = tile.view_, lights_at(tile.view_.lighting), tile.visibility
    x, y, nearness, weight, owner = load_many(tile.fragments, row * FRAGMENT, 5)
    (position, to_eye), normal = eye_ray(tile, x, y, nearness), _normal_at(tile, x, y, owner)
    first, wanted, apart = row * lights.shares * WIDTH, weight > 0, to_float(0)
    if is_probe:
        apart = weight * tile.pixel_size / (view.focal * (to_float(1) if view.orthographic else nearness))
    if lights.occluded and _lacks(tile, first):
        share, texel = openness(lights.occluders, position, normal, wanted)
        store(shares, first, _unless_doubtful(share, texel * _CREASE, apart) if is_probe else share)
    for number in range(lights.count):
        light = lights.punctual[number]
        at = first + light.share * WIDTH
        if light.shadow_count and _lacks(tile, at):
            to_light, attenuation = incident(light, position)
            lit = wanted & (attenuation > 0)
            if tile.scene.mapped != ALL_MAPS:  # A normal map may turn any point to the light.
                lit &= dot(normal, to_light) > -_MOST_SINE  # A share may be copied to a point that faces it.
            if any_lane(lit) or not is_probe:
                lit = wanted if is_probe else lit
                share, texel = visibility(light.shadows, light.shadow_count, position, normal, lit)
                if is_probe:
                    share = _unless_doubtful(share, texel * absolute(dot(normal, to_eye)), apart)
                store(shares, at, share)


@inline
def _copy_alike(tile: Tile, first: int, fragment: int) -> Mask:
    """Give a fragment the shares of its block's first. They hold on the same surface, away from shadows' edges."""
    lights, shares = lights_at(tile.view_.lighting), tile.visibility
    x, y, nearness, weight, owner = load_many(tile.fragments, first * FRAGMENT, 5)
    own_x, own_y, own_nearness, _, own = load_many(tile.fragments, fragment * FRAGMENT, 5)
    holds = (weight > 0) & (absolute(own_nearness - nearness) < _pixel_deep(tile, nearness))
    for kind in range(lights.shares):
        share = load(shares, (first * lights.shares + kind) * WIDTH)
        store(shares, (fragment * lights.shares + kind) * WIDTH, share)
        faint = _FAINT_OCCLUSION * tile.view_.focal / lights.occluders.focal if kind < lights.occluded else _FAINT
        holds &= share * (1 - share) < faint
    if any_lane(holds):
        holds &= dot(_normal_at(tile, x, y, owner), _normal_at(tile, own_x, own_y, own)) > _LEAST_COSINE
    return holds


@inline
def _look_up_queued(tile: Tile, start: int, count: int) -> None:
    """Gather lanes of several fragments into one row. Along edges, most fragments have only a few."""
    lights, shares, row = lights_at(tile.view_.lighting), tile.visibility, tile.fragment_count + PROBES - 1
    lanes = where(iota() < count, load(tile.spill_ints, start), read(tile.spill_ints, start))
    stride = lights.shares * WIDTH
    for field in range(0, FRAGMENT, WIDTH):
        store(tile.fragments, row * FRAGMENT + field, _field_of(tile, lanes, field))
    for kind in range(0, stride, WIDTH):
        store(shares, row * stride + kind, math.nan)
    call(lights.look_up, tile, row, 0)
    for number in range(count):
        place = read(tile.spill_ints, start + number)
        for kind in range(0, stride, WIDTH):
            write(shares, (place >> 4) * stride + kind + (place & 15), read(shares, row * stride + kind + number))


@inline
def _lacks(tile: Tile, at: int) -> bool:
    share = load(tile.visibility, at)
    return not all_lanes(share == share)


@inline
def _unless_doubtful(share: Floats, texel: Floats, apart: Floats) -> Floats:
    is_sure = apart * apart * (1 + _CAUTION * share * (1 - share)) < _REACH**2 * texel * texel
    return where(is_sure, share, math.nan)


@inline
def _has_one_owner(tile: Tile, start: int) -> bool:
    owner = float_bits(to_float(read(tile.fragments, start * FRAGMENT + _OWNER)))
    alike = owner == owner
    for fragment in range(start, start + _BAND):
        weight, own = load_many(tile.fragments, fragment * FRAGMENT + _WEIGHT, 2)
        alike &= (weight > 0) & (float_bits(own) == owner)
    return all_lanes(alike)


@inline
def _probe_band(tile: Tile, start: int) -> None:
    """It has one fragment for each block, since it has one owner."""
    across, down = (TILE_WIDTH - 1) // _LAST, 2 * BLOCK * (_BAND // COLUMNS) // _LAST
    pixels = offset_of((iota() & _LAST) * across, (iota() >> 2) * down >> 1) + start * WIDTH
    for field in range(0, FRAGMENT, WIDTH):
        values = _field_of(tile, pixels, field)
        store(tile.fragments, tile.fragment_count * FRAGMENT + field, where(field == _WEIGHT, across, values))


@inline
def _probe_blocks(tile: Tile, start: int, end: int) -> int:
    """Note in `Tile.probes` each fragment's first probe, or -1, and give how many rows they fill."""
    fragments, count = tile.fragments, 0
    for fragment in range(start, end):
        at, probe = fragment * FRAGMENT, -1
        weight, owner = load_many(fragments, at + _WEIGHT, 2)
        is_first = fragment == 0 or read(tile.fragment_blocks, fragment) != read(tile.fragment_blocks, fragment - 1)
        is_one = all_lanes(float_bits(owner) == float_bits(_all(owner, 0)))
        if is_first and all_lanes(weight > 0) and (is_one or _is_smooth(tile, at)):
            probe, to = count, (tile.fragment_count + 1 + (count >> 4)) * FRAGMENT + (count & 15)
            for field in range(0, FRAGMENT, WIDTH):
                if count & 15 == 0:  # Spare lanes are safe to look up.
                    store(fragments, to + field, where(field == _WEIGHT, 0, load(fragments, at + field)))
                for corner in range(4):
                    value = read(fragments, at + field + (corner & 1) * _LAST + (corner >> 1) * _LAST * BLOCK)
                    write(fragments, to + field + corner, where(field == _WEIGHT, _LAST, value))
            count += 4
        write(tile.probes, fragment, probe)
    return (count + WIDTH - 1) >> 4


@inline
def _is_smooth(tile: Tile, at: int) -> bool:
    """Whether the lanes of a fragment lie on one gentle surface."""
    x, y, nearness, _, owner = load_many(tile.fragments, at, 5)
    a, b, c, d = _all(nearness, 0), _all(nearness, _LAST), _all(nearness, _LAST * BLOCK), _all(nearness, WIDTH - 1)
    if any_lane(absolute(nearness - _blended(a, b, c, d)) > _MOST_DENT * _range_of(a, b, c, d) + _pixel_deep(tile, a)):
        return False
    normal, middle = _normal_at(tile, x, y, owner), BLOCK + 1
    axis = _all(normal[0], middle), _all(normal[1], middle), _all(normal[2], middle)
    return all_lanes(dot(normal, axis) > _LEAST_COSINE)


@inline
def _pixel_deep(tile: Tile, nearness: Floats) -> Floats:
    """The change in nearness for a step in depth of one pixel's width."""
    return (to_float(1) if tile.view_.orthographic else nearness) / tile.view_.focal


@inline
def _field_of(tile: Tile, lanes: Ints, field: int) -> Floats:
    """`lanes` count through all the fragments."""
    return gather(tile.fragments, (lanes >> 4) * FRAGMENT + (lanes & 15) + field)


@inline
def _all(values: Floats, number: int) -> Floats:
    """One lane's value in all."""
    return to_float(lane(values, number))


@inline
def _normal_at(tile: Tile, x: Floats, y: Floats, owner: Floats) -> Vector:
    attributes = gather_rows(tile.attributes, float_bits(owner) * tile.scene.attribute_stride, HEAD)
    return normalised(planes_at(attributes[NORMAL_PLANES:DRAW_NUMBER], x, y))


@inline
def _range_of(a: Floats, b: Floats, c: Floats, d: Floats) -> Floats:
    return maximum(maximum(a, b), maximum(c, d)) - minimum(minimum(a, b), minimum(c, d))


@inline
def _blended(a: Floats, b: Floats, c: Floats, d: Floats) -> Floats:
    """Across a block, from its corners."""
    right, down = to_float(iota() & _LAST) * (1 / _LAST), to_float(iota() >> 2) * (1 / _LAST)
    top, bottom = a + (b - a) * right, c + (d - c) * right
    return top + (bottom - top) * down
