"""How much of a light reaches a point, by percentage-closer filtering of its shadow maps (Reeves et al. 1987)."""

import math
from typing import Any

import numpy as np

from marey.drawlist.shadows import DEPTH_OFFSET, NORMAL_OFFSET, REACH, STEEPEST
from marey.drawlist.view import View
from marey.jit.compiler import inline
from marey.jit.lanes import (
    WIDTH,
    Floats,
    Mask,
    absolute,
    any_lane,
    floor,
    highest_lane,
    iota,
    lane,
    lane_bits,
    lowest_bit,
    lowest_lane,
    maximum,
    minimum,
    to_float,
    to_int,
    where,
)
from marey.jit.memory import gather_rows, load
from marey.jit.structs import Slices, Struct, array, integer, repeated, single
from marey.jit.vectors import Vector, dot, plus, plus_scaled, times

_NORMALISER = (35 / 32 / REACH) ** 2
"""The weights sum to the integral of their bell, to within a thousandth."""
_ROUNDING = 1e-6
"""The share of a depth by which two ways of working it out in float32 may differ."""


class ShadowMap(Struct):
    depth = array(np.float32)
    """From the light, or infinity."""
    width, height = integer(), integer()
    rotation, translation = repeated(9), repeated(3)
    """From a position to the frame of the map's view."""
    perspective = integer()
    focal, centre_x, centre_y = single(), single(), single()


def shadow_map(view: View, origin: np.ndarray, depth: Slices) -> ShadowMap:
    """A map that is yet to be drawn from `view` into `depth`, for positions measured from `origin`."""
    camera, rotation = view.intrinsics, view.camera_from_world[..., :3, :3]
    width, height = camera.size
    shadow = ShadowMap(view.shape, depth=depth, width=width, height=height, perspective=not camera.orthographic)
    shadow.rotation = rotation.reshape(*view.shape, 9)
    shadow.translation = (rotation @ origin[..., None])[..., 0] + view.camera_from_world[..., :3, 3]
    shadow.focal, shadow.centre_x, shadow.centre_y = camera.fx, camera.cx, camera.cy
    return shadow


@inline
def visibility(maps: Any, count: int, position: Vector, normal: Vector, wanted: Mask) -> Floats:
    """From 0 in full shadow to 1, by the first of a light's maps that holds each point."""
    lit = to_float(1)
    for number in range(count):
        shadow = maps[number]
        point, turned = plus(times(shadow.rotation, position), shadow.translation), times(shadow.rotation, normal)
        texel = (point[2] if shadow.perspective else to_float(1)) / shadow.focal
        x, y, depth = plus_scaled(point, turned, texel * NORMAL_OFFSET)
        column, row = x / texel + (shadow.centre_x - (REACH - 1)), y / texel + (shadow.centre_y - (REACH - 1))
        inside = wanted & (texel > 0) & (column >= 0) & (row >= 0)
        inside &= (column < shadow.width - (2 * REACH - 1)) & (row < shadow.height - (2 * REACH - 1))
        if any_lane(inside):
            facing = dot(turned, point) / point[2] if shadow.perspective else turned[2]
            plane = _slope(turned[0], facing) * texel, _slope(turned[1], facing) * texel, depth - texel * DEPTH_OFFSET
            share = to_float(_unanimous(shadow, column, row, plane, inside))
            if any_lane(share < 0):
                share = _filtered(shadow, where(inside, column, 0), where(inside, row, 0), plane)
            lit = where(inside, share, lit)
            wanted &= ~inside
    return lit


@inline
def _unanimous(shadow: ShadowMap, column: Floats, row: Floats, plane: Vector, wanted: Mask) -> int:
    """1 if every comparison of `_filtered` would find light, 0 if none would, and -1 if that is not certain.

    Neighbouring points read nearly the same texels. Here each is read once, and held against two parallel planes that
    enclose the planes of all the points.
    """
    left, top = floor(lowest_lane(where(wanted, column, math.inf))), floor(lowest_lane(where(wanted, row, math.inf)))
    right, down = column - left, row - top
    if any_lane(wanted & ((right >= WIDTH - (2 * REACH - 1)) | (down >= WIDTH))) or left + WIDTH > shadow.width:
        return -1
    first = lowest_bit(lane_bits(wanted))
    slope_x, slope_y = to_float(lane(plane[0], first)), to_float(lane(plane[1], first))
    depth = plane[2] - slope_x * (right + (REACH - 1)) - slope_y * (down + (REACH - 1))
    margin = (absolute(plane[0] - slope_x) + absolute(plane[1] - slope_y)) * REACH + absolute(depth) * _ROUNDING
    across = to_float(iota()) * slope_x
    farthest = across + highest_lane(where(wanted, depth + margin, -math.inf))
    nearest = across + lowest_lane(where(wanted, depth - margin, math.inf))

    needed = lit = dark = iota() < int(highest_lane(where(wanted, right, 0))) + 2 * REACH
    at = int(top) * shadow.width + int(left)
    for line in range(int(highest_lane(where(wanted, down, 0))) + 2 * REACH):
        found = load(shadow.depth, at + line * shadow.width) - slope_y * line
        lit, dark = lit & (found > farthest), dark & (found < nearest)
    return 1 if lane_bits(lit) == lane_bits(needed) else 0 if lane_bits(dark) == lane_bits(needed) else -1


@inline
def _filtered(shadow: ShadowMap, column: Floats, row: Floats, plane: Vector) -> Floats:
    """A bell-shaped mean of depth comparisons, over the square of texels whose first is at (column, row).

    Each comparison follows the receiver's own plane, so a wide filter needs almost no bias, and shadows start at the
    feet of what casts them.
    """
    left, top = floor(column) - column - (REACH - 1), floor(row) - row - (REACH - 1)
    slope_x, slope_y, depth = plane
    at, lit = to_int(row) * shadow.width + to_int(column), to_float(0)
    for side in range(0, 2 * REACH, 4):
        x = left + side
        across = _weight(x), _weight(x + 1), _weight(x + 2), _weight(x + 3)
        for line in range(2 * REACH):
            a, b, c, d = gather_rows(shadow.depth, at + (line * shadow.width + side), 4)
            first = depth + slope_x * x + slope_y * (top + line)
            near = where(a > first, across[0], 0) + where(b > first + slope_x, across[1], 0)
            far = where(c > first + 2 * slope_x, across[2], 0) + where(d > first + 3 * slope_x, across[3], 0)
            lit += (near + far) * _weight(top + line)
    return lit * _NORMALISER


@inline
def _slope(sideways: Floats, facing: Floats) -> Floats:
    return minimum(maximum(-sideways / facing, -STEEPEST), STEEPEST)


@inline
def _weight(distance: Floats) -> Floats:
    bell = 1 - distance * distance * (1 / REACH**2)
    return bell * bell * bell
