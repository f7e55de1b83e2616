"""Where to point a shadow map, and how fine to make it."""

import math

import numpy as np

from marey.drawlist.draws import COLOR_PASS, SHADOW_PASS, DrawList
from marey.drawlist.lighting import PunctualLight
from marey.drawlist.snapshot import Snapshot, corners_of, spans_of
from marey.drawlist.view import View
from marey.maths.arrays import Floats
from marey.scene.cameras.intrinsics import Intrinsics

REACH = 4
"""The filter spans this many texels each way. One at distance d, along either axis, weighs (1 - (d / REACH)^2)^3."""
MARGIN = 2 * REACH + 1
"""Texels left empty around the casters, so that the filter can fade out."""

NORMAL_OFFSET, DEPTH_OFFSET, STEEPEST = 0.8, 0.4, 4.0
"""In texels: how far a receiver moves out along its normal and toward the light, and the most that it may slope."""

_TEXELS_PER_PICTURE = 360
"""Across a picture's height, so that shadows are as soft at any size. A texel is never under `_FINEST` pixels."""
_FINEST = 0.5
_CASCADE = 7
"""Each of a light's maps reaches this many times as far from the eye as the one before."""
_MOST_MAPS, _MOST_TRIES = 4, 8
_ASKEW = np.array([(12, 5, 0, 0), (-5, 12, 0, 0), (0, 0, 13, 0), (0, 0, 0, 13)]) / 13
_WIDEST_CONE = math.radians(80)


def shadow_views(snapshot: Snapshot, view: View) -> list[list[View]]:
    """For each light, the views from which to draw the casters' depth. A point uses the first of them that sees it."""
    lights = snapshot.lighting.lights
    if not any(light.shadows for light in lights) or not len(boxes := snapshot.boxes(SHADOW_PASS)):
        return [[] for _ in lights]
    if snapshot.floor is None:
        boxes = _without_ground(boxes, snapshot.draw_list)
    return [
        (_parallel if light.position is None else _cone)(light, boxes, snapshot, view) if light.shadows else []
        for light in lights
    ]


def _parallel(light: PunctualLight, boxes: Floats, snapshot: Snapshot, view: View) -> list[View]:
    """One map for all that is seen, and before it finer ones for ever nearer parts, if it is too coarse for them."""
    light_from_world, depth_row = _facing(light.direction), view.camera_from_world[2:3]
    lows, highs = spans_of(light_from_world[:3] @ boxes)
    diagonal = math.dist(lows.min(axis=0), highs.max(axis=0))
    light_from_world[2, 3] = diagonal - lows[:, 2].min()
    fronts, backs = (ends[:, 0] for ends in spans_of(depth_row @ boxes))
    fronts = np.maximum(fronts, (highs - lows).max(axis=1) / _CASCADE**2)  # of a thing that is all around the eye
    end = max(min(spans_of(depth_row @ snapshot.boxes(COLOR_PASS))[1].max() + 4 * diagonal, view.far), view.near)

    maps: list[View] = []
    for _ in range(_MOST_TRIES):
        low, high = _window(view, end, light_from_world[:2, :3])
        casts = ((lows[:, :2] <= high) & (highs[:, :2] >= low)).all(axis=1)
        if not casts.any():
            break
        blur = REACH / maps[0].intrinsics.fx if maps else 0  # or the last map's wider shadows would show around these
        low = np.maximum(low, lows[casts, :2].min(axis=0) - blur)
        high = np.minimum(high, highs[casts, :2].max(axis=0) + blur)
        ahead = casts & (backs > 0) & (fronts < end)
        back = min(backs[ahead].max(), end) if ahead.any() else end
        front = max(fronts.min(where=ahead, initial=back), back / _CASCADE)
        wanted, side = _texel_at(view, math.sqrt(front * back)), (high - low).max()
        if not 0 < side < math.inf:
            break
        texel = max(side / _most_texels(view), min(side / 64, wanted))
        if not maps or texel * maps[0].intrinsics.fx < 0.6:
            maps.insert(0, _gridded(light_from_world, low, high, texel))
        if view.intrinsics.orthographic or not ahead.any() or (texel <= wanted and front > back / _CASCADE):
            break
        end = (back if texel <= wanted else end) / _CASCADE
    return [*maps[:-1][: _MOST_MAPS - 1], *maps[-1:]]


def _texel_at(view: View, depth: float) -> float:
    camera = view.intrinsics
    return (1 if camera.orthographic else depth) / camera.fy * max(camera.size[1] / _TEXELS_PER_PICTURE, _FINEST)


def _gridded(light_from_world: Floats, low: Floats, high: Floats, texel: float) -> View:
    """A texel size that seldom changes, on a grid fixed in the world, keeps the edges of still shadows still."""
    texel = 2 ** (round(3 * math.log2(texel)) / 3)
    left, top = (math.floor(start / texel) - MARGIN for start in low.tolist())
    right, bottom = (math.ceil(stop / texel) + MARGIN for stop in high.tolist())
    frame = light_from_world.copy()
    frame[:2, 3] = -left * texel, -top * texel
    return View(Intrinsics((right - left, bottom - top), 1 / texel, 1 / texel, 0.0, 0.0, orthographic=True), frame)


def _cone(light: PunctualLight, boxes: Floats, snapshot: Snapshot, view: View) -> list[View]:
    light_from_world = _facing(light.direction)
    light_from_world[:3, 3] = -light_from_world[:3, :3] @ np.array(light.position)
    reach = math.tan(min(light.outer_angle or 0.0, _WIDEST_CONE))
    low, high = np.full(2, -reach), np.full(2, reach)
    corners = corners_of(light_from_world[:3] @ boxes)
    if corners[:, 2].min() > 0:
        tangents = corners[:, :2] / corners[:, 2:]
        low, high = np.maximum(low, tangents.min(axis=0)), np.minimum(high, tangents.max(axis=0))
    if not (high > low).all():
        return []
    focal = float(_most_texels(view) / 2.5 / (high - low).max())
    width, height = (np.ceil((high - low) * focal).astype(int) + 2 * MARGIN).tolist()
    return [View(Intrinsics((width, height), focal, focal, *(MARGIN - low * focal).tolist()), light_from_world)]


def _most_texels(view: View) -> int:
    return min(max(2 * max(view.intrinsics.size), 640), 2560)


def _without_ground(boxes: Floats, draw_list: DrawList) -> Floats:
    """Leave out a wide plane or slab under all the rest. It shades nothing, and would spread the texels thin."""
    halves = abs(boxes[:, :3, :3]).sum(axis=2)
    widest = halves[:, :2].max(axis=1).argmax()
    width, height = halves[widest, :2].max(), halves[widest, 2]
    if len(boxes) == 1 or height > width / 10 or boxes[:, 2, 3].min() < boxes[widest, 2, 3] - height:
        return boxes
    faces = draw_list.geometries[
        draw_list.draws["geometry"][draw_list.having(SHADOW_PASS)][widest]
    ].connectivity.indices
    if height > width / 1000 and len(faces) > 12:  # It is no box, so it may have hills.
        return boxes
    return np.delete(boxes, widest, axis=0)


def _facing(direction: tuple[float, ...]) -> Floats:
    """A 4x4 rotation whose third row is the unit vector `direction`.

    Its other axes are askew to the world's. The shadow of an upright or a level edge then crosses the texels in short
    steps, which the filter smooths away, and not in long ones, which it cannot.
    """
    x, y, z = direction
    level = math.hypot(x, y)
    cos, sin = (x / level, y / level) if level > 1e-9 else (1.0, 0.0)
    return _ASKEW @ [(-sin, cos, 0, 0), (-z * cos, -z * sin, level, 0), (x, y, z, 0), (0, 0, 0, 1)]


def _window(view: View, far: float, axes: Floats) -> tuple[Floats, Floats]:
    """How far what a view sees, up to a depth, reaches along some world axes. Shadows past that need no texels."""
    if view.intrinsics.lens is not None:
        return axes @ view.eye - 2 * far, axes @ view.eye + 2 * far
    right, bottom = view.intrinsics.size
    rays = np.array([(-1, -1, 1), (right, -1, 1), (-1, bottom, 1), (right, bottom, 1)]) @ view.rays.T
    depths = np.array([view.near, far])[:, None, None]
    corners = (rays + depths * view.forward if view.intrinsics.orthographic else depths * rays).reshape(-1, 3)
    seen = (corners + view.eye) @ axes.T
    return seen.min(axis=0), seen.max(axis=0)
