"""Depth as a light or the eye sees it, with a pyramid of ever coarser levels for filters of any width.

Level 0 is the picture of depths. A texel of each later level stands for 4x4 of the last, weighted 1 3 3 1 each way. A
mean of depths would put a surface where none is, so it keeps two layers: the mean depths of the nearer and the farther
of what it covers, and then the share of its area that each has.
"""

import math
from collections.abc import Iterable
from typing import Any, NamedTuple

import numpy as np

from marey.drawlist.draws import SHEER_PASS
from marey.drawlist.shadows import CREASE, MapPlan
from marey.jit.compiler import inline
from marey.jit.lanes import (
    WIDTH,
    Floats,
    Ints,
    Mask,
    absolute,
    any_lane,
    iota,
    maximum,
    minimum,
    to_float,
    to_int,
    where,
)
from marey.jit.memory import gather_rows, load_many, store, store_rows
from marey.jit.structs import Slices, Struct, array, integer, repeated, single
from marey.jit.vectors import Vector, plus, saturate, times


class DepthMap(Struct):
    depth = array(np.float32)
    """Infinity where nothing is."""
    opacity = array(np.float32)
    """Of all the layers at each texel together, or empty if they are solid."""
    pyramid = array(np.float32)
    """Four numbers for each texel of levels 1 to `levels`, and of one more that is only for `parent_of`."""
    least = array(np.float32)
    """For each of those texels, the least depth under it. Negative if it is plain: empty, or all one plane."""
    width, height, levels = integer(), integer(), integer()
    rotation, translation = repeated(9), repeated(3)
    """From a position to the frame of the map's view."""
    perspective = integer()
    focal, centre_x, centre_y = single(), single(), single()
    """The centre is measured from the map's corner, not from the middle of its first texel."""
    spread = single()
    thickest = single()
    """In a level's texels. A layer that spans more depth than this fades out, and at twice this it is dropped."""


def room_for(plan: MapPlan) -> tuple[Any, ...]:
    """The lengths of a map's `depth`, `opacity`, `pyramid` and `least`."""
    width, height = plan.view.intrinsics.size
    area = width * height
    coarse = (area * 3 // 8 + 2 * WIDTH) * (plan.levels > 0)
    return area, area * (plan.shown == SHEER_PASS), 4 * coarse, coarse


def depth_map(plan: MapPlan, origin: np.ndarray, memory: Iterable[Slices]) -> DepthMap:
    """A map that is yet to be drawn, for positions measured from `origin`."""
    view = plan.view
    camera, rotation = view.intrinsics, view.camera_from_world[..., :3, :3]
    made = DepthMap(view.shape, levels=plan.levels, spread=plan.spread, thickest=plan.thickest)
    made.depth, made.opacity, made.pyramid, made.least = memory
    (made.width, made.height), made.perspective = camera.size, not camera.orthographic
    made.rotation = rotation.reshape(*view.shape, 9)
    made.translation = (rotation @ origin[..., None])[..., 0] + view.camera_from_world[..., :3, 3]
    made.focal, made.centre_x, made.centre_y = camera.fx, camera.cx + 0.5, camera.cy + 0.5
    return made


class Place(NamedTuple):
    """A point on a surface, as a map sees it."""

    x: Floats
    y: Floats
    """In texels from the corner. Lanes that the map does not hold have a place that is safe to read."""
    depth: Floats
    texel: Floats
    """The width of a texel there, in the scene's units."""
    ray: Vector
    """The x and y by which the line of sight moves, for a step of 1 in depth."""
    normal: Vector
    held: Mask


@inline
def place_in(map_: DepthMap, position: Vector, normal: Vector, lift: float, wanted: Mask) -> Place:
    """The point is first lifted some texels off its surface. A map holds it if every level has texels all around it."""
    (x, y, z), normal = plus(times(map_.rotation, position), map_.translation), times(map_.rotation, normal)
    ray, texel, scale = (to_float(0), to_float(0)), to_float(1 / map_.focal), to_float(map_.focal)
    if map_.perspective:
        per_depth = 1 / z
        ray, texel, scale = (x * per_depth, y * per_depth), texel * z, scale * per_depth
    column = x * scale + (normal[0] - ray[0] * normal[2]) * lift + map_.centre_x
    row = y * scale + (normal[1] - ray[1] * normal[2]) * lift + map_.centre_y
    inset = (1 << map_.levels) + 2
    held = wanted & (texel > 0) & (minimum(column, row) >= inset)
    held &= (column < map_.width - inset) & (row < map_.height - inset)
    depth = z + normal[2] * lift * texel
    return Place(where(held, column, inset), where(held, row, inset), depth, texel, ray, normal, held)


@inline
def parent_of(map_: DepthMap, level: int, x: Floats, y: Floats) -> Ints:
    """The number of a texel of the next level, which covers all but the faint rim of `window_at`."""
    return (to_int(y) >> level + 1) * _side(map_.width, level + 1) + (to_int(x) >> level + 1) + _start(map_, level + 1)


@inline
def window_at(map_: DepthMap, level: int, x: Floats, y: Floats) -> tuple[Ints, int, Floats, Floats]:
    """The 3x3 texels of a level around a place.

    Gives the first one's offset in `pyramid`, the step to the next row, and the way to the middle one in its widths.
    """
    column, row, width, scale = (
        to_int(x) >> level,
        to_int(y) >> level,
        map_.width >> level,
        1 / (1 << level),
    )
    right, down = to_float(column) + 0.5 - x * scale, to_float(row) + 0.5 - y * scale
    return (row * width + column + (_start(map_, level) - width - 1)) << 2, 4 * width, right, down


@inline
def spline(to_middle: Floats) -> Vector:
    """The weights of three texels in a row: a quadratic B-spline."""
    before, after = 0.5 + to_middle, 0.5 - to_middle
    return 0.5 * before * before, 0.75 - to_middle * to_middle, 0.5 * after * after


@inline
def halve(map_: DepthMap, level: int, part: int, parts: int, layers: Any) -> None:
    """Make one of some parts of a level from the level before. `layers` is scratch memory."""
    width, below = _side(map_.width, level), _side(map_.width, level - 1)
    count, lowest = width * _side(map_.height, level), _side(map_.height, level - 1) - 4
    groups, finer, own = (count + WIDTH - 1) // WIDTH, _start(map_, level - 1), _start(map_, level)
    for group in range(groups * part // parts, groups * (part + 1) // parts):
        first = group * WIDTH // width
        column = minimum(iota() + group * WIDTH, count - 1) - first * width
        row = to_int((to_float(column) + 0.5) * (1 / width))
        left, top = 2 * (column - row * width) - 1, 2 * (row + first) - 1
        at = minimum(maximum(top, 0), lowest) * below + minimum(maximum(left, 0), below - 4)
        if level == 1:
            plain, least = _list_depths(map_, at, layers)
        else:
            plain, least = iota() >= 0, to_float(math.inf)
            for number in range(16):
                x, y = number & 3, number >> 2
                child = at + (y * below + x + finer)
                (near, far, a, b), under = (
                    gather_rows(map_.pyramid, child << 2, 4),
                    gather_rows(map_.least, child, 4)[0],
                )
                weight = _tent(x) * _tent(y)
                store(layers, 4 * WIDTH * number, (near, a * weight, far, b * weight))
                plain, least = plain & (under < 0), minimum(absolute(under), least)
        texel = to_float(0), to_float(0), to_float(0), to_float(0)
        if any_lane(least < math.inf):
            texel = _two_layers(map_, level, layers, where(level == 1, 16, 32))
        store_rows(map_.pyramid, 4 * (own + WIDTH * group), 4, texel)
        store(map_.least, own + WIDTH * group, where(plain, -least, least))


@inline
def _list_depths(map_: DepthMap, at: Ints, layers: Any) -> tuple[Mask, Floats]:
    """List the depth and the weight of 4x4 texels of level 0, and give whether they are plain and their least."""
    across = down = total = to_float(0)
    least = to_float(math.inf)
    for y in range(4):
        one = to_float(1)
        depths, opacities = gather_rows(map_.depth, at + y * map_.width, 4), (one, one, one, one)
        if map_.opacity.size:
            opacities = gather_rows(map_.opacity, at + y * map_.width, 4)
        for x in range(4):
            weight = where(depths[x] < math.inf, opacities[x] * (_tent(x) * _tent(y)), 0)
            store(layers, 2 * WIDTH * (4 * y + x), (where(weight > 0, depths[x], 0), weight))
            least = minimum(depths[x], least)
            # These two sums are 0 for a plane, and for no step or crease.
            linear = 1 / depths[x] if map_.perspective else depths[x]
            across, down, total = across + linear * _BEND[x], down + linear * _BEND[y], total + weight
    bend = (absolute(across) + absolute(down)) * map_.focal * (depths[0] if map_.perspective else one)
    return (total == 0) | ((total == 1) & (bend < CREASE)), least


_BEND = 2.0, -3.0, 0.0, 1.0


@inline
def _two_layers(map_: DepthMap, level: int, layers: Any, length: int) -> Vector:
    """Part a list of depths and weights halfway between its ends, and give the mean and the weight of each side."""
    least, most = to_float(math.inf), to_float(0)
    for number in range(length):
        depth, weight = load_many(layers, 2 * WIDTH * number, 2)
        least, most = minimum(where(weight > 0, depth, math.inf), least), maximum(depth, most)
    middle = 2 * least * most / (least + most) if map_.perspective else (least + most) * 0.5
    near = far = a = b = to_float(0)
    near_end, far_end = least, most
    for number in range(length):
        depth, weight = load_many(layers, 2 * WIDTH * number, 2)
        behind = where(depth > middle, weight, 0)
        near, far, a, b = near + (weight - behind) * depth, far + behind * depth, a + (weight - behind), b + behind
        near_end = maximum(where(depth > middle, 0, depth), near_end)
        far_end = minimum(where(depth > middle, depth, most), far_end)
    near, far = near / maximum(a, 1e-30), far / maximum(b, 1e-30)
    if map_.thickest < math.inf:
        scale = map_.focal / (map_.thickest * (1 << level)) / (middle if map_.perspective else to_float(1))
        a, b = a * saturate(2 - (near_end - least) * scale), b * saturate(2 - (most - far_end) * scale)
    return near, far, a, b


@inline
def _tent(tap: int) -> float:
    return where((tap + 1) & 2 != 0, 0.375, 0.125)


@inline
def _side(length: int, level: int) -> int:
    return ((length - 1) >> level) + 1


@inline
def _start(map_: DepthMap, level: int) -> int:
    """A map's sides halve evenly `levels` times, so the levels before this one are a geometric series."""
    area = map_.width * map_.height
    return (area - (area >> 2 * maximum(level - 1, 0))) // 3
