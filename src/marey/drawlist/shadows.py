"""Where to point a shadow map, and how fine to make it."""

import math
from collections.abc import Iterator

import numpy as np

from marey.drawlist.lighting import Lamp
from marey.drawlist.parts import CASTS, PAINTED, Parts
from marey.drawlist.snapshot import CUBE, Snapshot, extent_of
from marey.drawlist.view import View
from marey.maths.arrays import Floats
from marey.scene.intrinsics import Intrinsics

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
_ASKEW = np.array([(12, 5, 0, 0), (-5, 12, 0, 0), (0, 0, 13, 0), (0, 0, 0, 13)]) / 13
_WIDEST_CONE = math.radians(80)


def shadow_views(snapshot: Snapshot, view: View) -> list[list[View]]:
    """For each lamp, the views from which to draw the casters' depth. A point uses the first of them that sees it."""
    lamps = snapshot.lighting.lamps
    if not any(lamp.shadows for lamp in lamps) or not len(boxes := snapshot.boxes(CASTS)):
        return [[] for _ in lamps]
    if snapshot.ground is None:
        boxes = _without_ground(boxes, snapshot.parts)
    return [
        [*(_parallel if lamp.position is None else _cone)(lamp, boxes, snapshot, view)] if lamp.shadows else []
        for lamp in lamps
    ]


def _parallel(lamp: Lamp, boxes: Floats, snapshot: Snapshot, view: View) -> Iterator[View]:
    """One map for all that is seen. If casters are both near and far, finer ones for the near parts come first."""
    light_from_world, depth_row = _facing(lamp.direction), view.camera_from_world[2:3]
    low, high = extent_of(light_from_world[:3] @ boxes)
    diagonal = math.dist(low, high)
    light_from_world[2, 3] = diagonal - low[2]
    last = max(min(extent_of(depth_row @ snapshot.boxes(PAINTED))[1].item() + 4 * diagonal, view.far), view.near)
    start, back = (min(max(end.item(), 0), last) for end in extent_of(depth_row @ boxes))
    ends = [] if view.intrinsics.orthographic else [back / _CASCADE**2, back / _CASCADE]
    for end in [*(end for end in ends if end > start), last]:
        seen_low, seen_high = _window(view, end, light_from_world[:2, :3])
        window = np.maximum(low[:2], seen_low), np.minimum(high[:2], seen_high)
        deepest = min(end, back)
        yield from _gridded(light_from_world, *window, view, math.sqrt(max(start, deepest / _CASCADE) * deepest))
        start = end


def _gridded(light_from_world: Floats, low: Floats, high: Floats, view: View, depth: float) -> Iterator[View]:
    """The map of a window, if it has any size, with texels to suit things at `depth`.

    A texel size that seldom changes, on a grid fixed in the world, keeps the edges of still shadows still.
    """
    (left, top), (right, bottom), camera = low.tolist(), high.tolist(), view.intrinsics
    side = max(right - left, bottom - top)
    if left <= right and top <= bottom and 0 < side < math.inf:
        wanted = (1 if camera.orthographic else depth) / camera.fy * max(camera.size[1] / _TEXELS_PER_PICTURE, _FINEST)
        texel = 2 ** (round(3 * math.log2(max(side / _most_texels(view), min(side / 64, wanted)))) / 3)
        left, top = math.floor(left / texel) - MARGIN, math.floor(top / texel) - MARGIN
        size = math.ceil(right / texel) + MARGIN - left, math.ceil(bottom / texel) + MARGIN - top
        frame = light_from_world.copy()
        frame[:2, 3] = -left * texel, -top * texel
        yield View(Intrinsics(size, 1 / texel, 1 / texel, 0.0, 0.0, orthographic=True), frame)


def _cone(lamp: Lamp, boxes: Floats, snapshot: Snapshot, view: View) -> Iterator[View]:
    light_from_world = _facing(lamp.direction)
    light_from_world[:3, 3] = -light_from_world[:3, :3] @ np.array(lamp.position)
    reach = math.tan(min(lamp.outer_angle or 0.0, _WIDEST_CONE))
    low, high = np.full(2, -reach), np.full(2, reach)
    corners = (CUBE @ (light_from_world[:3] @ boxes).transpose(0, 2, 1)).reshape(-1, 3)
    if corners[:, 2].min() > 0:
        tangents = corners[:, :2] / corners[:, 2:]
        low, high = np.maximum(low, tangents.min(axis=0)), np.minimum(high, tangents.max(axis=0))
    if not (high > low).all():
        return
    focal = float(_most_texels(view) / 2.5 / (high - low).max())
    width, height = (np.ceil((high - low) * focal).astype(int) + 2 * MARGIN).tolist()
    yield View(Intrinsics((width, height), focal, focal, *(MARGIN - low * focal).tolist()), light_from_world)


def _most_texels(view: View) -> int:
    return min(max(2 * max(view.intrinsics.size), 640), 2560)


def _without_ground(boxes: Floats, parts: Parts) -> Floats:
    """Leave out a wide plane or slab under all the rest. It shades nothing, and would spread the texels thin."""
    halves = abs(boxes[:, :3, :3]).sum(axis=2)
    widest = halves[:, :2].max(axis=1).argmax()
    width, height = halves[widest, :2].max(), halves[widest, 2]
    if len(boxes) == 1 or height > width / 10 or boxes[:, 2, 3].min() < boxes[widest, 2, 3] - height:
        return boxes
    faces = parts.batches[parts.draws["batch"][parts.having(CASTS)][widest]].connectivity.indices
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
