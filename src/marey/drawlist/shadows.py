"""Shadow maps: where to point each one, and how fine to make it.

Every caster is drawn into every map, and a point that no map sees is lit. So a light's maps must between them see each
point in view that can lie in shadow. They are fitted to the boxes of the draws that are marked `FITTED`: all casters,
unless `leave_out_ground` has shown that one of them needs no map of its own.

The three kernels plan one view, from plain arrays:

- `boxes` (D, 4, 4) take the cube from -1 to 1 onto a world box around each draw.
- `roles` (D,) come from `roles_of`, and `frustum` from `frustum_of`. Neither depends on a pose.
- `camera_from_world` is (4, 4), as in `View`.
- `step` is the width, in texels, of a texel of the pyramid's top level. A map's corners lie on that grid.
- `maps` has room for `MOST_MAPS` of `SHADOW_MAP`, as float64.
"""

import math
from functools import lru_cache
from typing import Any, NamedTuple
from weakref import WeakKeyDictionary

import numpy as np

from marey.drawlist.draws import (
    COLOR_PASS,
    DOUBLE_SIDED,
    SHADOW_PASS,
    SHEER_PASS,
    STROKE,
    TRANSPARENT,
    DrawList,
)
from marey.drawlist.geometry import BufferGeometry
from marey.drawlist.lighting import DEFAULT_ANGLE, PunctualLight
from marey.drawlist.snapshot import Snapshot
from marey.drawlist.view import View
from marey.jit.compiler import inline, kernel
from marey.jit.lanes import absolute, ceil, maximum, minimum, rint, sqrt, where
from marey.jit.memory import read, write
from marey.jit.vectors import Vector, cross, dot
from marey.maths.arrays import Floats
from marey.scene.cameras.intrinsics import Intrinsics

NORMAL_OFFSET, DEPTH_OFFSET, STEEPEST = 0.8, 0.4, 4.0
"""In texels: how far a receiver moves out along its normal and toward the light, and the most that it may slope."""
DEPTH_RAMP = 1.5
"""The texels of depth over which a caster goes from nothing to a full shadow."""
LEVEL_RADIUS = math.sqrt(2)
"""The filter of a level of a map's pyramid has the variance of a disc with this radius, in that level's texels."""
CREASE = 1.0
"""The least bend, as `shading.depth_maps` measures it in texels, by which 4x4 of them are not one plane."""

CASTER, RECEIVER, FITTED = 1, 2, 4
"""The bits of a draw's role."""

SHADOW_MAP = np.dtype(
    [("light_from_world", "f8", (3, 4)), ("size", "f8", 2), ("focal", "f8"), ("centre", "f8", 2), ("far", "f8")]
)
"""A map's view: orthographic for a directional light, and a pinhole for the others. Its near plane is at 0."""
MOST_MAPS = 6
"""Of one light."""

_MAP_LENGTH = SHADOW_MAP.itemsize // 8
_TEXELS_PER_PICTURE = 360
"""Across a picture's height, so that shadows look the same at any size. A texel is never under `_FINEST` pixels."""
_FINEST = 0.5
_MARGIN = 3
"""Steps left empty around the casters, so that the widest filter can fade out."""
_MOST_LEVELS, _LAMP_LEVELS = 6, 5
_CASCADE = 7
"""Each of a light's maps reaches this many times as far from the eye as the one before."""
_MOST_CASCADES, _MOST_TRIES = 4, 12
_WIDEST_CONE = math.radians(80)
"""That one map serves. The rest of a wider cone takes four more, which look sideways. A point light takes a cube."""
_THIN = 10
"""A caster that is this many times as wide as it is thick is worth leaving out."""
_MOST_PAIRS = 1 << 24
"""Of a face and a vertex. A mesh with more is not examined, and is taken to shade itself."""

# The places in a frustum. Its cross-section has a centre and half sides, at a depth of 1 unless it is orthographic.
FRUSTUM_CENTRE, FRUSTUM_HALF = 0, 2
_NEAR, _FAR, _ORTHOGRAPHIC, _DISTORTED, _TEXEL, _MOST_TEXELS = 4, 5, 6, 7, 8, 9


class MapPlan(NamedTuple):
    """A map of depth to draw."""

    view: View
    shown: int
    """The flag of the draws that are in it."""
    levels: int
    """Of its pyramid. Its sides are multiples of 2^levels."""
    spread: float = 0.0
    """The light's radius, or for a directional light the tangent of its angular radius."""
    thickest: float = math.inf
    """As `DepthMap.thickest`."""


class ConvexCaster(NamedTuple):
    """A wide, thin draw that cannot shade its own outside, such as a plane or a slab. That holds in any pose."""

    draw: int
    axis: int
    """Of its box, along which it is thin."""
    hollow: int
    """1 if its inside is drawn, and so shows to a camera that is in it."""


def shadow_plans(snapshot: Snapshot, view: View) -> list[list[MapPlan]]:
    """For each light, the maps of solid casters and then those of sheer ones. A point uses the first of each that fits.

    For N views, each map's view is N too. Its size is 0 for those that need fewer maps.
    """
    lights, draw_list, shape = snapshot.lighting.lights, snapshot.draw_list, view.shape
    plans: list[list[MapPlan]] = [[] for _ in lights]
    if not any(light.shadows for light in lights):
        return plans
    boxes = snapshot.matrices.take(draw_list.draws["node"], -3) @ draw_list.boxes
    first_pose = boxes if boxes.ndim == 3 else boxes[0]
    ground = convex_caster(draw_list, first_pose) if snapshot.floor is None else None  # It would shade a helper floor.
    camera = np.ascontiguousarray(view.camera_from_world)
    frustum = (frustum_of if shape else _known_frustum)(view.intrinsics, view.near, view.far)
    kinds = [kind for kind in (SHADOW_PASS, SHEER_PASS) if draw_list.flags & kind]
    for light, planned in zip(lights, plans, strict=True):
        if not light.shadows:
            continue
        roles, (x, y, z), maps = roles_of(draw_list), light.direction, np.zeros((*shape, MOST_MAPS, _MAP_LENGTH))
        place = (-x, -y, -z, 0.0) if light.position is None else (*light.position, 1.0)
        levels, spread = _softness(light, view.intrinsics.size[1])
        angle = math.pi if light.outer_angle is None else float(light.outer_angle)
        scene = tuple(ground or (-1, 0, 0)), place, light.direction, angle, max(2.0**levels, 4.0)
        if shape:
            each_boxes, frustums = boxes.reshape(-1, *first_pose.shape), frustum.reshape(-1, frustum.shape[-1])
            count = _plan_views(each_boxes, np.tile(roles, (*shape, 1)), *scene, camera, frustums, maps)
        else:
            count = _plan(boxes, roles, *scene, camera, frustum, maps)
        views = [_view_of(maps[..., number, :], light.position is None) for number in range(count)]
        planned += [MapPlan(each, kind, levels, spread) for kind in kinds for each in views]
    return plans


def _softness(light: PunctualLight, height: int) -> tuple[int, float]:
    """A plan's `levels` and `spread`. They serve a caster as far off as the picture is high, or twice that if asked."""
    if light.position is not None:
        return _LAMP_LEVELS * (light.radius > 0), light.radius
    spread = math.tan((DEFAULT_ANGLE if light.angle is None else light.angle) / 2)
    radius = spread * min(height / _FINEST, _TEXELS_PER_PICTURE) * (1 if light.angle is None else 2)
    return min(math.ceil(math.log2(max(radius / LEVEL_RADIUS, 1))), _MOST_LEVELS), spread


def _plan(
    boxes: Floats,
    roles: np.ndarray,
    ground: tuple[int, ...],
    place: Vector,
    direction: Vector,
    angle: float,
    step: float,
    camera_from_world: Floats,
    frustum: Floats,
    maps: Floats,
) -> int:
    """Plan one light's maps for one view. Run as Python, it compiles only the kernels that it comes to."""
    if ground[0] >= 0:
        leave_out_ground(boxes, ground, place, camera_from_world, frustum, roles)
    if place[3]:
        return plan_spot(boxes, roles, direction, place[:3], angle, step, frustum, maps)
    return plan_directional(boxes, roles, direction, step, camera_from_world, frustum, maps)


_compiled_plan = inline(_plan)


@kernel
def _plan_views(
    boxes: Floats,
    roles: np.ndarray,
    ground: tuple[int, ...],
    place: Vector,
    direction: Vector,
    angle: float,
    step: float,
    cameras: Floats,
    frustums: Floats,
    maps: Floats,
) -> int:
    """`_plan` along a leading axis, on which `boxes` and `frustums` may have one item for all. Give the most maps."""
    most = 0
    for view in range(len(maps)):
        own, frustum = boxes[view % len(boxes)], frustums[view % len(frustums)]
        count = _compiled_plan(
            own, roles[view], ground, place, direction, angle, step, cameras[view], frustum, maps[view]
        )
        most = maximum(most, count)
    return most


def roles_of(draw_list: DrawList) -> np.ndarray:
    """A new array of each draw's role. Strokes are not lit, so they receive nothing."""
    flags = draw_list.draws["flags"]
    casts, receives = flags & (SHADOW_PASS | SHEER_PASS) != 0, flags & (COLOR_PASS | STROKE) == COLOR_PASS
    return casts * np.uint8(CASTER | FITTED) | receives * np.uint8(RECEIVER)


def frustum_of(intrinsics: Intrinsics, near: Any, far: Any) -> Floats:
    """What the kernels need to know of a camera, apart from its pose. Arrays among the arguments give a row each."""
    width, height = intrinsics.size
    corners = np.array([(-1, width, -1, width), (-1, -1, height, height), (1, 1, 1, 1)])
    section = View(intrinsics, np.eye(4)).rays[..., :2, :] @ corners
    kind = intrinsics.orthographic, intrinsics.lens is not None
    texel = max(height / _TEXELS_PER_PICTURE, _FINEST) / intrinsics.fy
    most_texels = min(max(2 * width, 2 * height, 640), 2560)
    columns = *section.mean(axis=-1).T, *np.ptp(section, axis=-1).T / 2, near, far, *kind, texel, most_texels
    return np.stack(np.broadcast_arrays(*columns), axis=-1, dtype=float)


_known_frustum = lru_cache(64)(frustum_of)


def convex_caster(draw_list: DrawList, boxes: Floats) -> ConvexCaster | None:
    """The widest caster, if it is thin and convex. Which one is chosen decides how fine the maps are, and no more."""
    squares = np.einsum("dij,dij->dj", boxes[:, :3, :3], boxes[:, :3, :3]) * draw_list.having(SHADOW_PASS)[:, None]
    if not len(squares):
        return None
    draw = int(squares.argmax()) // 3
    axis, flags = int(squares[draw].argmin()), draw_list.draws["flags"][draw]
    if not squares[draw, axis] * _THIN**2 < squares[draw].max():
        return None
    geometry = draw_list.geometries[draw_list.draws["geometry"][draw]]
    if geometry not in _forms:
        _forms[geometry] = _form_of(geometry)
    form = _forms[geometry]
    hollow = form != "flat" and bool(flags & DOUBLE_SIDED)
    if form == "concave" or (hollow and (form == "open" or flags & TRANSPARENT)):
        return None
    return ConvexCaster(draw, axis, int(hollow))


@kernel
def leave_out_ground(
    boxes: Floats, ground: tuple[int, ...], light: Vector, camera_from_world: Floats, frustum: Floats, roles: np.ndarray
) -> None:
    """Fit the maps not to a `ConvexCaster`, which would spread the texels thin, but to what it may shade.

    `light` is homogeneous: (position, 1), or (the way toward it, 0). Casters are `FITTED` already.
    """
    draw, axis, hollow = ground
    x, y, z = cross(_column(boxes, 16 * draw + (axis + 1) % 3), _column(boxes, 16 * draw + (axis + 2) % 3))
    low, high = _span((x, y, z, 0.0), boxes, draw)
    top = (x, y, z, -high) if dot((x, y, z), light) > high * light[3] else (-x, -y, -z, low)
    lit = dot(top, light) + top[3] * light[3] > 0
    if hollow:
        low, high = _seen((x, y, z, 0.0), camera_from_world, frustum, read(frustum, _NEAR))
        inside = _span((x, y, z, 0.0), boxes, draw)
        if low <= inside[1] and high >= inside[0]:
            return
    for number in range(roles.size):
        if read(roles, number) & RECEIVER and not (lit and _span(top, boxes, number)[0] >= 0):
            write(roles, number, read(roles, number) | FITTED)
    write(roles, draw, read(roles, draw) & ~FITTED)


@kernel
def plan_directional(
    boxes: Floats,
    roles: np.ndarray,
    direction: Vector,
    step: float,
    camera_from_world: Floats,
    frustum: Floats,
    maps: Floats,
) -> int:
    """Plan cascades, and return how many: one for all that is seen, and before it finer ones for ever nearer parts."""
    right, down, ahead = _facing(direction, (0.0, 0.0, 0.0))
    depth = (
        read(camera_from_world, 8),
        read(camera_from_world, 9),
        read(camera_from_world, 10),
        read(camera_from_world, 11),
    )
    xs = ys = zs = depths = _NOTHING
    for draw in range(roles.size):
        if read(roles, draw) & FITTED:
            xs, ys = _union(xs, _span(right, boxes, draw)), _union(ys, _span(down, boxes, draw))
            zs = _union(zs, _span(ahead, boxes, draw))
        if read(roles, draw) & RECEIVER:
            depths = _union(depths, _span(depth, boxes, draw))
    sides = xs[1] - xs[0], ys[1] - ys[0], zs[1] - zs[0]
    end = maximum(minimum(depths[1] + 4 * sqrt(dot(sides, sides)), read(frustum, _FAR)), read(frustum, _NEAR))

    count, finest, orthographic = 0, 0.0, read(frustum, _ORTHOGRAPHIC) != 0
    for _ in range(_MOST_TRIES):
        # The first map also serves what lies beyond all the draws: a helper floor, and the rim of a wide lens.
        far = end if count else minimum(1000 * end, read(frustum, _FAR))
        seen_xs, seen_ys = _seen(right, camera_from_world, frustum, far), _seen(down, camera_from_world, frustum, far)
        xs = ys = depths = _NOTHING
        for draw in range(roles.size):
            x, y, z, away = (
                _span(right, boxes, draw),
                _span(down, boxes, draw),
                _span(ahead, boxes, draw),
                _span(depth, boxes, draw),
            )
            if (read(roles, draw) & FITTED != 0) & _overlap(x, seen_xs) & _overlap(y, seen_ys):
                xs, ys = _union(xs, x), _union(ys, y)
                size = maximum(maximum(x[1] - x[0], y[1] - y[0]), z[1] - z[0])
                # Of a thing that is all around the eye, little is nearer than a small share of its size.
                gap = _gap(camera_from_world, boxes, draw)
                front = maximum(away[0], minimum(size / _CASCADE**2, where(gap > 0, gap, math.inf)))
                if (away[1] > 0) & (front < end):
                    depths = _union(depths, (front, away[1]))
        blur = 4 * finest  # or the last map's wider shadows would show around these
        xs, ys = _common(seen_xs, (xs[0] - blur, xs[1] + blur)), _common(seen_ys, (ys[0] - blur, ys[1] + blur))
        side, some = maximum(xs[1] - xs[0], ys[1] - ys[0]), depths[1] > 0
        if not (side > 0) & (side < math.inf):
            break
        back = where(some, minimum(depths[1], end), end)
        front = maximum(minimum(depths[0], back), back / _CASCADE)
        wanted = read(frustum, _TEXEL) * where(orthographic, 1.0, sqrt(front * back))
        texel = maximum(side / read(frustum, _MOST_TEXELS), minimum(side / 64, wanted))
        if (count == 0) | (texel < 0.6 * finest):
            # It goes first. Past the limit, the coarsest but one makes way.
            for at in range(where(count < _MOST_CASCADES, count, count - 2) * _MAP_LENGTH - 1, -1, -1):
                write(maps, at + _MAP_LENGTH, read(maps, at))
            finest = _fit_cascade(boxes, roles, (right, down, ahead), xs, ys, texel, step, maps)
            count = minimum(count + 1, _MOST_CASCADES)
        if orthographic | (not some) | ((texel <= wanted) & (front > back / _CASCADE)):
            break
        end = where(texel <= wanted, back, end) / _CASCADE
    return count


@kernel
def plan_spot(
    boxes: Floats,
    roles: np.ndarray,
    direction: Vector,
    position: Vector,
    angle: float,
    step: float,
    frustum: Floats,
    maps: Floats,
) -> int:
    """Plan the maps of a cone that reaches `angle` from its axis, or pi for a point light, and return how many."""
    x, y, z = _facing(direction, position)
    reach, count = 1.0 if angle == math.pi else math.tan(minimum(angle, _WIDEST_CONE)), 0
    right, down, ahead, seen_xs, seen_ys = x, y, z, (-reach, reach), (-reach, reach)
    for face in range(MOST_MAPS if angle == math.pi else where(angle > _WIDEST_CONE, 5, 1)):
        xs = ys = _NOTHING
        for draw in range(roles.size):
            if read(roles, draw) & FITTED and _span(ahead, boxes, draw)[1] > 0:
                across, upright, away = (
                    _along(right, boxes, draw),
                    _along(down, boxes, draw),
                    _along(ahead, boxes, draw),
                )
                for number in range(8):
                    corner = 2.0 * (number & 1) - 1, (number & 2) - 1.0, (number & 4) / 2 - 1
                    w = dot(away, corner) + away[3]
                    u, v = (dot(across, corner) + across[3]) / w, (dot(upright, corner) + upright[3]) / w
                    xs, ys = _union(xs, (u, u) if w > 0 else seen_xs), _union(ys, (v, v) if w > 0 else seen_ys)
        xs, ys = _common(xs, seen_xs), _common(ys, seen_ys)
        if (xs[1] > xs[0]) & (ys[1] > ys[0]):
            focal = read(frustum, _MOST_TEXELS) / 2.5 / maximum(xs[1] - xs[0], ys[1] - ys[0])
            steps = ceil((xs[1] - xs[0]) * focal / step), ceil((ys[1] - ys[0]) * focal / step)
            size = step * (steps[0] + 2 * _MARGIN), step * (steps[1] + 2 * _MARGIN)
            centre = _MARGIN * step - xs[0] * focal, _MARGIN * step - ys[0] * focal
            _write_map(maps, count, (*right, *down, *ahead, *size, focal, *centre, math.inf))
            count += 1
        # The next map looks sideways, a quarter turn on, and a cube's last looks back.
        x, y = y, (-x[0], -x[1], -x[2], -x[3])
        right, down, ahead, seen_xs, seen_ys = y, z, x, (-1.0, 1.0), (-1.0 * (angle == math.pi), 1 / reach)
        if face == 4:
            right, down, ahead = y, x, (-z[0], -z[1], -z[2], -z[3])
    return count


_NOTHING = math.inf, -math.inf
"""The empty interval. An axis is four numbers: the dot product with the first three, plus the last, is a coordinate."""


@inline
def _fit_cascade(
    boxes: Floats, roles: np.ndarray, axes: Vector, xs: Vector, ys: Vector, texel: float, step: float, maps: Floats
) -> float:
    """Write the first of `maps`, and return its texel.

    A texel size that seldom changes, on a grid fixed in the world, keeps the edges of still shadows still. Its depths
    span only what lies in its window, so that a huge caster does not use up the digits of a float32.
    """
    texel = 2.0 ** (rint(math.log(texel) * (3 / math.log(2))) / 3)
    left, top = step * rint(xs[0] / texel / step - _MARGIN), step * rint(ys[0] / texel / step - _MARGIN)
    width, height = (
        step * rint(xs[1] / texel / step + _MARGIN) - left,
        step * rint(ys[1] / texel / step + _MARGIN) - top,
    )
    right, down, ahead = axes
    middle, half = ((left + width / 2) * texel, (top + height / 2) * texel), (width * texel / 2, height * texel / 2)
    zs = _NOTHING
    for draw in range(roles.size):
        if read(roles, draw) & CASTER:
            x, y, z = _along(right, boxes, draw), _along(down, boxes, draw), _along(ahead, boxes, draw)
            a, b, c, within = (x[0], y[0], z[0]), (x[1], y[1], z[1]), (x[2], y[2], z[2]), _span(ahead, boxes, draw)
            for _ in range(3):  # The box lies between three pairs of planes, and each pair bounds its depth.
                normal = cross(a, b)
                centre = z[3] + (normal[0] * (x[3] - middle[0]) + normal[1] * (y[3] - middle[1])) / normal[2]
                spread = absolute(dot(normal, c)) + absolute(normal[0]) * half[0] + absolute(normal[1]) * half[1]
                spread /= absolute(normal[2])
                a, b, c, within = b, c, a, _common((centre - spread, centre + spread), within)
            if within[0] <= within[1] + texel:
                zs = _union(zs, within)
    if not zs[0] < math.inf:
        zs = 0.0, 0.0
    slack = 0.01 * (zs[1] - zs[0]) + _MARGIN * step * texel
    right, down = (right[0], right[1], right[2], -left * texel), (down[0], down[1], down[2], -top * texel)
    ahead = ahead[0], ahead[1], ahead[2], slack - zs[0]
    _write_map(maps, 0, (*right, *down, *ahead, width, height, 1 / texel, 0.0, 0.0, zs[1] - zs[0] + 2 * slack))
    return texel


@inline
def _write_map(maps: Floats, number: int, values: Vector) -> None:
    for at in range(_MAP_LENGTH):
        write(maps, number * _MAP_LENGTH + at, values[at])


@inline
def _facing(direction: Vector, origin: Vector) -> Vector:
    """The three axes of a frame whose third is the unit vector `direction`.

    The other two are askew to the world's. The shadow of an upright or a level edge then crosses the texels in short
    steps, which the filter smooths away, and not in long ones, which it cannot.
    """
    x, y, z = direction
    level = sqrt(x * x + y * y)
    cos, sin = where(level > 1e-9, x / level, 1.0), where(level > 1e-9, y / level, 0.0)
    right = (-12 * sin - 5 * z * cos) / 13, (12 * cos - 5 * z * sin) / 13, 5 * level / 13
    down = cross(direction, right)
    return (*right, -dot(right, origin)), (*down, -dot(down, origin)), (x, y, z, -dot(direction, origin))


@inline
def _seen(axis: Vector, camera_from_world: Floats, frustum: Floats, far: float) -> Vector:
    """How far what a camera sees, up to a depth, reaches along an axis."""
    x, y, z = (
        dot(axis, _row(camera_from_world, 0)),
        dot(axis, _row(camera_from_world, 4)),
        dot(axis, _row(camera_from_world, 8)),
    )
    eye = axis[3] - dot((x, y, z), _column(camera_from_world, 3))
    if read(frustum, _DISTORTED):
        reach = 2 * far * sqrt(dot(axis, axis))
        return eye - reach, eye + reach
    centre = x * read(frustum, FRUSTUM_CENTRE) + y * read(frustum, FRUSTUM_CENTRE + 1)
    half = absolute(x) * read(frustum, FRUSTUM_HALF) + absolute(y) * read(frustum, FRUSTUM_HALF + 1)
    span = _NOTHING
    for depth in read(frustum, _NEAR), far:
        scale = where(read(frustum, _ORTHOGRAPHIC) != 0, 1.0, depth)
        span = _union(span, (eye + z * depth + (centre - half) * scale, eye + z * depth + (centre + half) * scale))
    return span


@inline
def _gap(camera_from_world: Floats, boxes: Floats, draw: int) -> float:
    """How far the eye is outside a box, along the world axis where that is most."""
    gap = 0.0
    for axis in range(3):
        eye, at = -dot(_column(camera_from_world, axis), _column(camera_from_world, 3)), 16 * draw + 4 * axis
        half = absolute(read(boxes, at)) + absolute(read(boxes, at + 1)) + absolute(read(boxes, at + 2))
        gap = maximum(absolute(eye - read(boxes, at + 3)) - half, gap)
    return gap


@inline
def _along(axis: Vector, boxes: Floats, draw: int) -> Vector:
    """The coordinates of a box's three half sides, and of its centre."""
    at = 16 * draw
    x, y, z = dot(axis, _column(boxes, at)), dot(axis, _column(boxes, at + 1)), dot(axis, _column(boxes, at + 2))
    return x, y, z, dot(axis, _column(boxes, at + 3)) + axis[3]


@inline
def _span(axis: Vector, boxes: Floats, draw: int) -> Vector:
    x, y, z, centre = _along(axis, boxes, draw)
    half = absolute(x) + absolute(y) + absolute(z)
    return centre - half, centre + half


@inline
def _row(matrix: Floats, at: int) -> Vector:
    return read(matrix, at), read(matrix, at + 1), read(matrix, at + 2)


@inline
def _column(matrix: Floats, at: int) -> Vector:
    return read(matrix, at), read(matrix, at + 4), read(matrix, at + 8)


@inline
def _union(a: Vector, b: Vector) -> Vector:
    return minimum(b[0], a[0]), maximum(b[1], a[1])


@inline
def _common(a: Vector, b: Vector) -> Vector:
    """An end of `a` that is NaN sets no bound."""
    return maximum(a[0], b[0]), minimum(a[1], b[1])


@inline
def _overlap(a: Vector, b: Vector) -> bool:
    return (a[0] <= b[1]) & (a[1] >= b[0])


def _view_of(rows: Floats, orthographic: bool) -> View:
    """From one `SHADOW_MAP` or N."""
    width, height, focal, centre_x, centre_y, far = rows[12:].tolist() if rows.ndim == 1 else rows[:, 12:].T
    size: Any = (int(width), int(height)) if rows.ndim == 1 else (width.astype(int), height.astype(int))
    frames = np.zeros((*rows.shape[:-1], 16))
    frames[..., :12], frames[..., 15] = rows[..., :12], 1
    focal, far = focal + (focal == 0), far + (focal == 0)  # A map that is not there divides by no zero.
    intrinsics = Intrinsics(size, focal, focal, centre_x, centre_y, orthographic=orthographic)
    return View(intrinsics, frames.reshape(*rows.shape[:-1], 4, 4), far=far)


_forms: WeakKeyDictionary[BufferGeometry, str] = WeakKeyDictionary()


def _form_of(geometry: BufferGeometry) -> str:
    """One of flat, concave, and for a mesh with no vertex in front of any face, closed and open."""
    (low, high), faces = geometry.bounds, geometry.connectivity.indices
    if (high - low).min() <= 1e-12 * (high - low).max():
        return "flat"
    if len(faces) * len(geometry.positions) > _MOST_PAIRS:
        return "concave"
    points, deepest = (geometry.positions - low) / (high - low), 0.0
    for start in range(0, len(faces), 32):  # The first few faces settle most meshes.
        a, b, c = points[faces[start : start + 32].T]
        normals = np.cross(b - a, c - a)
        normals /= np.linalg.norm(normals, axis=1, keepdims=True) + 1e-30
        heights = points @ normals.T - (a * normals).sum(axis=1)
        if heights.max() > 1e-6:
            return "concave"
        deepest = min(deepest, heights.min())
    if deepest > -1e-6:
        return "flat"
    corners = np.unique(points, axis=0, return_inverse=True)[1].ravel()[faces]
    edges = np.sort(corners * len(points) + np.roll(corners, 1, axis=1), axis=None)
    opposites = np.sort(np.roll(corners, 1, axis=1) * len(points) + corners, axis=None)
    return "closed" if (edges == opposites).all() else "open"
