"""Where a camera must stand to see a subject, and which way it faces for a named view.

All that framing asks of a subject is how far it reaches along a direction. A node answers that exactly without looking
at most of its vertices.
"""

from __future__ import annotations

import math
from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from marey.maths.arrays import Floats, Size, as_number, as_points
from marey.maths.quaternion import Quaternion
from marey.scene.cameras.intrinsics import Intrinsics
from marey.scene.graph.contents import support_function, world_boxes
from marey.scene.graph.hull import Hull, bounds_of
from marey.scene.graph.node import Node
from marey.scene.mesh import Ground

VIEWS = {
    "front": (0, 0),
    "back": (180, 0),
    "left": (90, 0),
    "right": (-90, 0),
    "top": (-90, 90),
    "bottom": (-90, -90),
    "iso": (-45, math.degrees(math.atan(0.5**0.5))),
}
"""Azimuth and elevation in degrees. The sides are the subject's own, and the top is a map: +X right and +Y up."""
SIDES = ("front", "back", "left", "right")
"""The views whose azimuths count from the way that the subject faces."""
DEFAULT_VIEW = (-40, 18)

FILL = 0.86
"""The share of the picture's width or height that the subject takes up."""

_PORTRAIT_FOV = math.radians(30)
# An automatic camera stands about this many times the subject's depth from its middle, or farther.
_STAND_BACK = 2.0
# The camera stays this share of the subject's size in front of it, however thin it looks end on.
_CLEARANCE = 0.05
# A subject whose size is less than this share of its distance from the origin is one point and some rounding.
_POINT = 1e-12
# Ground is this many times as wide as it is thick, and as all that stands on it is across.
_VAST = 10
_BOTH_WAYS = np.concatenate([np.eye(3), -np.eye(3)])
_UNIT_CUBE = np.indices((2, 2, 2)).reshape(3, 8) - 0.5


def view_rotation(
    view: str | None, azimuth_degrees: float | None, elevation_degrees: float | None, subject: object = None
) -> Quaternion:
    """The rotation of a level camera that stands at an azimuth (from +X toward +Y) and an elevation, looking in."""
    azimuth, elevation = view_angles(view, subject)
    roll = 90 - as_number(elevation if elevation_degrees is None else elevation_degrees, "elevation_degrees")
    yaw = 90 + as_number(azimuth if azimuth_degrees is None else azimuth_degrees, "azimuth_degrees")
    return Quaternion.from_euler("xz", (math.radians(roll), math.radians(yaw)))


def view_angles(view: str | None, subject: object = None) -> tuple[float, float]:
    """The azimuth and elevation in degrees of a named view of `subject`, or of the default view."""
    if view is None:
        return DEFAULT_VIEW
    if (name := str(view).lower()) not in VIEWS:
        raise ValueError(f"view must be one of {', '.join(VIEWS)}, not {view!r}")
    azimuth, elevation = VIEWS[name]
    return azimuth + (heading_degrees(subject) if name in SIDES and isinstance(subject, Node) else 0), elevation


def heading_degrees(subject: Node) -> float:
    """The azimuth of the `front` of the model that `subject` is part of, or of the models that it holds.

    It is 0 if there is no model, or if they face different ways.
    """
    fronts, pending = [], [next((node for node in (subject, *subject.ancestors()) if hasattr(node, "front")), subject)]
    while pending:
        node = pending.pop()
        if (front := getattr(node, "front", None)) is not None:
            fronts.append(node.world_rotation.apply(front)[:2])
        else:
            pending += [child for child in node.children if child.visible]
    if not fronts or np.ptp(fronts, axis=0).max() > 1e-3 or math.hypot(*fronts[0]) < 1e-3:
        return 0.0
    return round(math.degrees(math.atan2(fronts[0][1], fronts[0][0])), 9)


def ground_of(subject: Node) -> list[Node]:
    """What the rest of `subject` stands on: each `Ground`, and the level slabs that are vast beside it."""
    nodes, boxes = world_boxes(subject)
    others = [place for place, node in enumerate(nodes) if not isinstance(node, Ground)]
    if not others:
        return []
    marked = [node for node in nodes if isinstance(node, Ground)]
    return marked + _vast_slabs([nodes[place] for place in others], boxes[others])


def _vast_slabs(nodes: list[Node], boxes: Floats) -> list[Node]:
    """The level slabs that are so much wider than the other nodes that to frame them would be to lose those."""
    sides = boxes[:, 1] - boxes[:, 0]
    narrow, long = np.sort(sides[:, :2]).T
    slabs = np.flatnonzero(narrow > _VAST * sides[:, 2])
    widths = np.maximum(narrow, long / _VAST)  # a running track is vast by its length alone
    if not len(slabs) or widths[slabs].max() < _VAST * np.linalg.norm(sides, axis=1).min():
        return []
    # With the slabs first, widest first, try each place to cut the list in two.
    slabs = slabs[np.argsort(-widths[slabs])]
    order = np.concatenate([slabs, np.setdiff1d(np.arange(len(nodes)), slabs)])
    low, high = np.minimum.accumulate(boxes[order[::-1], 0])[::-1], np.maximum.accumulate(boxes[order[::-1], 1])[::-1]
    cuts = np.arange(1, min(len(slabs) + 1, len(nodes)))
    across, last = np.linalg.norm(high[cuts] - low[cuts], axis=1), order[cuts - 1]
    fits = (across > 0) & (widths[last] > _VAST * across) & (high[cuts, 2] > boxes[last, 0, 2])
    return [nodes[each] for each in order[: cuts[fits.argmax()]]] if fits.any() else []


def without_ground(subject: Node | ArrayLike) -> Node | ArrayLike:
    """What an automatic camera frames: the subject, or the outermost points of what stands on its ground."""
    return Hull(subject, ground).points() if isinstance(subject, Node) and (ground := ground_of(subject)) else subject


def framed_bounds(subject: Node) -> Floats:
    """The (2, 3) box of what an automatic camera frames."""
    return bounds_of(Hull(subject, ground).points()) if (ground := ground_of(subject)) else subject.bounds()


def widest_fov(subject: Node | ArrayLike, size: Size) -> float:
    """The widest vertical field of view for an automatic camera. A node may ask for a long lens."""
    return getattr(subject, "field_of_view", math.inf) * size[1] / max(size)


class Outline:
    """A node or some points, seen along the rows of `axes`: right, down and ahead.

    Points that are not finite, like the gaps in a motion capture, are left out. A tree with no vertices is its nodes'
    origins, and a lone point is a cube of side 1.
    """

    def __init__(self, subject: Node | ArrayLike, axes: Floats) -> None:
        self._axes = axes
        self._reach: Callable[[Floats], Any]
        if isinstance(subject, Node) and (box := (reach := support_function(subject))(_BOTH_WAYS @ axes)) is not None:
            self._reach = reach
        else:
            points = [node.world_position for node in subject.walk()] if isinstance(subject, Node) else subject
            self._reach = partial(_reach_of_columns, _finite_columns(points))
            box = self._reach(_BOTH_WAYS @ axes)
        assert box is not None
        self._centre, self._size = (box[:3] - box[3:]) / 2, box[:3] + box[3:]
        if self._size.max() <= _POINT * np.abs(self._centre).max():
            self._reach = partial(_reach_of_columns, (self._centre @ axes)[:, None] + _UNIT_CUBE)
            self._size = np.abs(axes).sum(axis=1)

    def fit_perspective(self, intrinsics: Intrinsics, fill: float, near: float) -> Floats:
        """The nearest place in the world from which the subject is centred and takes up `fill` of the picture."""
        middle, spread = _slopes(intrinsics, fill)
        # Slide the frustum's four planes in until each touches the subject. Each pair meets at some distance.
        above, below = self._touching(middle, spread)
        clearance = max(_CLEARANCE * self._size.max(), 1.01 * near)
        distance = max(*((above + below) / (2 * spread)), self._size[2] / 2 + clearance)
        # From there a pair may have room to spare. Close it like scissors, so that its margins come out equal.
        for _ in range(6):
            spare = spread - (above + below) / (2 * distance)
            if spare.max() < 2e-3 * spread.max():
                break
            spread = spread - spare
            above, below = self._touching(middle, spread)
        return (self._centre + np.append((above - below) / 2 - middle * distance, -distance)) @ self._axes

    def fit_orthographic(self, size: Size, fill: float, near: float) -> tuple[Floats, float]:
        """A place in front of the subject, and the height of view at which it takes up `fill` of the picture."""
        place = self._centre - (0, 0, self._size[2] / 2 + near + 2 * self._size.max())
        return place @ self._axes, self._height(size) / fill

    def automatic_fov(self, size: Size) -> float:
        """A portrait lens, or a longer one where the near end of a deep subject would loom and hide the rest."""
        return min(_PORTRAIT_FOV, 2 * math.atan2(self._height(size) / FILL / 2, _STAND_BACK * self._size[2]))

    def _height(self, size: Size) -> float:
        """How tall a picture of this shape must be to hold the subject. End on, a line is given its length."""
        width, height, depth = self._size.tolist()
        seen = max(width * size[1] / size[0], height)
        return seen if seen > 1e-9 * depth else depth

    def _touching(self, middle: Floats, spread: Floats) -> Floats:
        """How far from the centre, each way in x and y, lie the tangent planes of slopes `middle` +- `spread`."""
        normals = _BOTH_WAYS[[0, 1, 3, 4]]
        normals[:, 2] = np.concatenate([-middle - spread, middle - spread])
        return (self._reach(normals @ self._axes) - normals @ self._centre).reshape(2, 2)


def _finite_columns(value: ArrayLike) -> Floats:
    points = as_points(value, "the subject, if it is not a node,").reshape(-1, 3)
    if not np.isfinite(points).all():
        points = points[np.isfinite(points).all(axis=1)]
    if not len(points):
        raise ValueError("there is no finite point to frame")
    return points.T


def _reach_of_columns(columns: Floats, directions: Floats) -> Floats:
    step = 8192  # These products stay in the processor's cache.
    return np.max([(directions @ columns[:, i : i + step]).max(axis=1) for i in range(0, columns.shape[1], step)], 0)


def _slopes(intrinsics: Intrinsics, fill: float) -> tuple[Floats, Floats]:
    """The middle and half sides, in x / z and y / z, of a rectangle of rays that lands within `fill` of the picture."""
    half = np.array(intrinsics.size) / 2
    focal = np.array([intrinsics.fx, intrinsics.fy])
    middle, spread = (half - 0.5 - (intrinsics.cx, intrinsics.cy)) / focal, fill * half / focal
    if intrinsics.lens is not None or intrinsics.skew:
        # Straight edges bend, so try a grid of rays at shrinking scales and keep the first that fits.
        scales = np.geomspace(2, 0.02, 200)
        grid = np.indices((5, 5)).reshape(2, -1).T / 2 - 1
        rays = middle + scales[:, None, None] * spread * grid
        pixels = intrinsics.project(np.dstack([rays, np.ones(rays.shape[:2])]))
        fits = intrinsics.contains(pixels, fill).all(axis=1)
        spread = spread * scales[fits.argmax() if fits.any() else -1]
    return middle, spread
