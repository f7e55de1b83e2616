"""Gizmos: marks at places in the world. They keep their size in the picture, and the scene is never touched."""

import numpy as np

from marey.maths.arrays import Floats, Size
from marey.scene.cameras.camera import Camera
from marey.scene.helpers import AXIS_COLORS
from marey.viewer.overlay import ACCENT, Mark, Polygon, Rect, RoundedRect

_AXIS_RGBA = [(round(255 * red), round(255 * green), round(255 * blue), 255) for red, green, blue in AXIS_COLORS]
_CIRCLE = np.array([(np.cos(angle), np.sin(angle), 0) for angle in np.linspace(0, 2 * np.pi, 33)])


class Gizmos:
    """Makes groups of marks for one view. A place that is out of the picture gets none."""

    def __init__(self, camera: Camera, size: Size, ratio: float) -> None:
        self._camera, self._size, self._ratio = camera, size, ratio
        self.groups: list[list[Mark]] = []

    def dot(self, point: Floats) -> None:
        if place := self._place(point):
            rim, middle = Rect.around(*place, 4.5), Rect.around(*place, 2.5)
            self.groups.append([RoundedRect(rim, 5, (255, 255, 255, 255)), RoundedRect(middle, 3, ACCENT)])

    def ring(self, point: Floats) -> None:
        """A circle that lies on the floor."""
        if place := self._place(point):
            self.groups.append([Polygon(*place, self._offsets(point, 22 * _CIRCLE), ACCENT, 2.5)])

    def axes(self, matrix: Floats, length: float) -> None:
        """A frame's X, Y and Z, the farthest first."""
        if place := self._place(origin := matrix[:3, 3]):
            directions = matrix[:3, :3].T / np.maximum(np.linalg.norm(matrix[:3, :3], axis=0), 1e-30)[:, None]
            tips, order = self._offsets(origin, length * directions), np.argsort(-directions @ self._camera.forward)
            self.groups.append([Polygon(*place, ((0, 0), tips[axis]), _AXIS_RGBA[axis], 2) for axis in order])

    def _place(self, point: Floats) -> tuple[float, float] | None:
        x, y = (self._camera.project(point, self._size) + 0.5).tolist()
        inside = 0 <= x <= self._size[0] and 0 <= y <= self._size[1] and self._camera.depth_of(point) > 0
        return (x / self._ratio, y / self._ratio) if inside else None

    def _offsets(self, point: Floats, arms: Floats) -> tuple[tuple[float, float], ...]:
        """How vectors from `point` look, if each unit of theirs that faces the camera is one point long."""
        seen = arms @ self._camera.camera_from_world[:3, :3].T
        flat = seen[:, :2]
        if not self._camera.is_orthographic:
            x, y, z, _ = self._camera.camera_from_world @ (*point, 1)
            flat = flat - seen[:, 2:] * (x / z, y / z)
        return tuple(map(tuple, flat.round(1).tolist()))
