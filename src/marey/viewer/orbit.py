"""Steering a level camera round a point."""

import math

import numpy as np

from marey.maths.arrays import Floats, Size
from marey.motion.interpolation import EASINGS
from marey.scene.cameras.camera import Camera
from marey.scene.graph.hull import centre_of

_UP = (0, 0, 1)
_STEEPEST = math.radians(89.99)
"""Straight down, an eye and a target no longer say which way the picture is turned."""
_ZOOM_RANGE = 1e4
"""How many times nearer or farther than at first the camera may go."""
_GLIDE_TIME = 0.3


class Orbit:
    """Moves `camera`, whose pivot is always `distance` straight ahead. So other code may move the camera too."""

    def __init__(self, seen_from: Camera, points: Floats) -> None:
        """Start with the place and the field of view of another camera, and pivot at the depth of some points."""
        height, fov_y = seen_from.height, seen_from.fov_y
        self.camera = Camera.perspective(fov_y) if fov_y else Camera.orthographic(height or 1.0)
        self.camera.position, self.camera.rotation = seen_from.world_position, seen_from.world_rotation
        self.distance = max(float(self.camera.depth_of(centre_of(points))), 0.1 * math.hypot(*np.ptp(points, axis=0)))
        self._first_span = self._span()
        self._glide: tuple[Floats, Floats, float] | None = None
        self.turn(0.0, 0.0)

    @property
    def pivot(self) -> Floats:
        return self.camera.position + self.distance * self.camera.forward

    @property
    def is_gliding(self) -> bool:
        return self._glide is not None

    def turn(self, round_by: float, up_by: float) -> None:
        """Go round the pivot and rise over it, in radians, but never over the top."""
        camera, pivot = self.camera, self.pivot
        elevation = math.atan2(-camera.forward[2], math.hypot(*camera.forward[:2]))
        camera.orbit(pivot, camera.right, elevation - min(max(elevation + up_by, -_STEEPEST), _STEEPEST))
        camera.orbit(pivot, _UP, round_by)
        self._glide = None

    def pan(self, right: float, down: float) -> None:
        """Slide what lies at the pivot's depth across the picture, by shares of the picture's height."""
        self.camera.translate(np.array([-right, down, 0]) * self._span())
        self._glide = None

    def zoom(self, factor: float, anchor: Floats) -> None:
        """Shrink the view by `factor`. The world point `anchor` keeps its pixel, and the pivot takes its depth."""
        camera = self.camera
        self.distance = depth = float(camera.depth_of(anchor))
        span = self._span() / self._first_span
        factor = min(max(factor, min(1, 1 / (_ZOOM_RANGE * span))), max(1, _ZOOM_RANGE / span))
        camera.position = anchor + factor * (camera.position - anchor)
        if camera.height:
            camera.height *= factor
            camera.translate((0, 0, (1 - factor) * depth))  # coming nearer would show no more, and cut into the model
        else:
            self.distance *= factor
        self._glide = None

    def widen(self, factor: float) -> None:
        """See `factor` times as much from the same place."""
        if factor == 1:
            return
        if self.camera.height:
            self.camera.height *= factor
        elif self.camera.fov_y:
            self.camera.fov_y = 2 * math.atan(factor * math.tan(self.camera.fov_y / 2))

    def glide_to(self, points: Floats, size: Size, fill: float) -> None:
        """Start to move, without turning, to where `points` take up `fill` of a picture of `size`."""
        goal = self.camera.copy()
        goal.frame(points, size, fill=fill)
        end = np.array([*goal.position, goal.depth_of(centre_of(points)), goal.height or 0.0])
        self._glide = np.array([*self.camera.position, self.distance, self.camera.height or 0.0]), end, 0.0

    def advance(self, dt: float) -> None:
        if self._glide is None:
            return
        start, end, share = self._glide
        share = min(1.0, share + dt / _GLIDE_TIME)
        *position, self.distance, height = (start + ease(share) * (end - start)).tolist()
        self.camera.position = position
        if height:
            self.camera.height = height
        self._glide = (start, end, share) if share < 1 else None

    def _span(self) -> float:
        """How tall the picture is at the pivot's depth."""
        return self.camera.height or 2 * self.distance * math.tan((self.camera.fov_y or 0) / 2)


def ease(share: float) -> float:
    """From 0 to 1 as `share` is, but starting and stopping gently."""
    return EASINGS["ease-in-out"](min(share, 1.0))
