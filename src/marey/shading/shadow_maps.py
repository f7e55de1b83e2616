"""How much of a light reaches a point: percentage-closer soft shadows (Fernando 2005), on a pyramid and with no noise.

The levels are tried from the coarsest down. Each keeps the share of the shadow whose casters are far enough off for its
width, and leaves the rest to the next. Every comparison follows the receiver's own plane, so that a wide filter needs
almost no bias, and shadows start at the feet of what casts them.
"""

import math
from typing import Any

from marey.drawlist.shadows import DEPTH_OFFSET, DEPTH_RAMP, LEVEL_RADIUS, NORMAL_OFFSET, STEEPEST
from marey.jit.compiler import inline
from marey.jit.lanes import (
    Floats,
    Mask,
    absolute,
    any_lane,
    floor,
    maximum,
    minimum,
    to_float,
    to_int,
    where,
)
from marey.jit.memory import gather_rows
from marey.jit.vectors import Vector, saturate
from marey.shading.depth_maps import DepthMap, Place, parent_of, place_in, spline, window_at


@inline
def visibility(maps: Any, count: int, position: Vector, normal: Vector, wanted: Mask) -> tuple[Floats, Floats]:
    """From 0 in full shadow to 1: by the first solid map that holds each point, and by the first sheer one.

    It also gives the width of the finest texels that were tried, which no shadow nearby is narrower than.
    """
    lit, finest, waiting, sheer = to_float(1), to_float(math.inf), wanted, False
    for number in range(count):
        map_ = maps[number]
        if map_.opacity.size and not sheer:
            waiting, sheer = wanted, True
        place = place_in(map_, position, normal, NORMAL_OFFSET, waiting)
        texels = to_float(minimum(map_.width, map_.height) >> 2)
        if any_lane(place.held):
            dark, texels = _shadow(map_, place)
            lit = where(place.held, lit * saturate(1 - dark), lit)
            waiting &= ~place.held
        finest = minimum(absolute(place.texel) * texels, finest)
    return lit, finest


@inline
def _shadow(map_: DepthMap, place: Place) -> tuple[Floats, Floats]:
    """How dark it is, and the width in texels of the finest filter that tells."""
    nx, ny, nz = place.normal
    per_facing = -1 / (nx * place.ray[0] + ny * place.ray[1] + nz)
    slopes = _limited(nx * per_facing) * place.texel, _limited(ny * per_facing) * place.texel
    steepness, dark, left = absolute(slopes[0]) + absolute(slopes[1]) + 0.25 * place.texel, to_float(0), to_float(1)
    finest = to_float(math.inf)
    for level in range(map_.levels, 0, -1):
        least = gather_rows(map_.least, parent_of(map_, level, place.x, place.y), 4)[0]  # Lanes mostly share it.
        if not any_lane(place.held & (least > -math.inf)):
            return dark, minimum(finest, 1 << level)
        if not any_lane(place.held & (least >= 0)):  # One plane casts the same at any level, with no edge to filter.
            caster = gather_rows(map_.depth, to_int(place.y) * map_.width + to_int(place.x), 4)[0]
            rise = slopes[0] * (floor(place.x) + 0.5 - place.x) + slopes[1] * (floor(place.y) + 0.5 - place.y)
            return dark + left * _blocking(place.depth + rise - caster, 1 / place.texel), minimum(finest, 1 << level)
        bias, (scale, offset) = steepness * (1 << level), _softness(map_, level, place)
        if any_lane(place.held & (left > 0.002) & ((place.depth + bias - absolute(least)) * scale + offset > 0)):
            blocked, soft = _coarse(map_, level, place, slopes, (1 / bias, scale, offset))
            dark, finest = dark + left * soft, where(left * soft > 0.01, 1 << level, finest)
            left *= 1 - soft / maximum(blocked, 0.004)
    blocked, soft = _fine(map_, place, slopes)
    whole = maximum(dark + left * blocked, blocked - soft)  # A far caster's penumbra does not blur a near one's shadow.
    return whole, where(whole - dark > 0.01, 1, minimum(finest, 2))


@inline
def _coarse(map_: DepthMap, level: int, place: Place, slopes: Vector, ramps: Vector) -> tuple[Floats, Floats]:
    """The share of 3x3 texels that blocks the light, and the share that does so from far enough off for this level."""
    at, stride, right, down = window_at(map_, level, place.x, place.y)
    slope_x, slope_y, across, weights = slopes[0] * (1 << level), slopes[1] * (1 << level), spline(right), spline(down)
    depth, sums = place.depth + slope_x * right + slope_y * (down - 1), (to_float(0), to_float(0))
    for y in range(3):
        row = gather_rows(map_.pyramid, at + y * stride, 12)
        sums = _add_texel(sums, row[0:4], depth - slope_x, across[0] * weights[0], ramps)
        sums = _add_texel(sums, row[4:8], depth, across[1] * weights[0], ramps)
        sums = _add_texel(sums, row[8:12], depth + slope_x, across[2] * weights[0], ramps)
        depth, weights = depth + slope_y, (weights[1], weights[2], weights[0])
    return sums


@inline
def _add_texel(sums: Vector, texel: Vector, depth: Floats, weight: Floats, ramps: Vector) -> Vector:
    (near, far, a, b), (per_bias, scale, offset) = texel, ramps
    a, b = a * saturate((depth - near) * per_bias - 0.5), b * saturate((depth - far) * per_bias - 0.5)
    soft = a * saturate((depth - near) * scale + offset) + b * saturate((depth - far) * scale + offset)
    return sums[0] + (a + b) * weight, sums[1] + soft * weight


@inline
def _fine(map_: DepthMap, place: Place, slopes: Vector) -> tuple[Floats, Floats]:
    """The same of 4x4 texels of level 0, under a bell. They are soft if they are far enough off for level 1."""
    column, row = floor(place.x - 1.5), floor(place.y - 1.5)
    at, left, top = to_int(row) * map_.width + to_int(column), column + 0.5 - place.x, row + 0.5 - place.y
    across, (scale, offset) = (
        (_bell(left), _bell(left + 1), _bell(left + 2), _bell(left + 3)),
        _softness(map_, 1, place),
    )
    depth, per_texel = place.depth + slopes[0] * left + slopes[1] * top, 1 / place.texel
    blocked = soft = total = to_float(0)
    for y in range(4):
        casters, weights, weight = gather_rows(map_.depth, at + y * map_.width, 4), across, _bell(top + y)
        if map_.opacity.size:
            a, b, c, d = gather_rows(map_.opacity, at + y * map_.width, 4)
            weights = a * across[0], b * across[1], c * across[2], d * across[3]
        for x in range(4):
            gap = depth + slopes[0] * x - casters[x]
            share = weights[x] * weight * _blocking(gap, per_texel)
            blocked, soft = blocked + share, soft + share * saturate(gap * scale + offset)
        depth, total = depth + slopes[1], total + weight
    share = 1 / (total * (across[0] + across[1] + across[2] + across[3]))
    return blocked * share, soft * share


@inline
def _blocking(gap: Floats, per_texel: Floats) -> Floats:
    """A caster comes in gradually. Otherwise the other face of a crease would shade this one in steps."""
    return saturate(gap * (per_texel * (1 / DEPTH_RAMP)) - DEPTH_OFFSET / DEPTH_RAMP)


@inline
def _softness(map_: DepthMap, level: int, place: Place) -> tuple[Floats, Floats]:
    """A line that takes a caster's distance to 0 where its penumbra suits the level before, and to 1 for this one."""
    radius = place.texel * (LEVEL_RADIUS * (1 << level))
    if not map_.perspective:
        return 2 * map_.spread / radius, to_float(-1)
    ratio = radius / (map_.spread + 1e-30)  # A caster's penumbra has the radius spread * gap / (depth - gap).
    return (1 + ratio) * (2 / ratio + 1) / place.depth, -1 - ratio


@inline
def _limited(slope: Floats) -> Floats:
    return minimum(maximum(slope, -STEEPEST), STEEPEST)


@inline
def _bell(distance: Floats) -> Floats:
    bell = 4 - distance * distance
    return bell * bell
