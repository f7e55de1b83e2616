"""A camera at one instant, for one size of picture."""

import math
from functools import cached_property, lru_cache

import numpy as np

from marey.maths.arrays import Floats, Size
from marey.maths.bulk import moved
from marey.scene.cameras.camera import Camera
from marey.scene.cameras.intrinsics import Intrinsics


class View:
    """Screen space here is (x w, y w, z): pinhole pixels (x, y), the depth z, and w = z, or 1 if orthographic."""

    def __init__(
        self, intrinsics: Intrinsics, camera_from_world: Floats, near: float = 0.0, far: float = math.inf
    ) -> None:
        self.intrinsics = intrinsics
        self.camera_from_world = camera_from_world
        """Rigid, in OpenCV's axes."""
        self.near, self.far = near, far

    @classmethod
    def of(cls, camera: Camera, size: Size) -> "View":
        return cls(camera.intrinsics(size), camera.camera_from_world, camera.near or 0.0, camera.far or math.inf)

    @property
    def forward(self) -> Floats:
        return self.camera_from_world[2, :3]

    @cached_property
    def eye(self) -> Floats:
        return -(self.camera_from_world[:3, 3] @ self.camera_from_world[:3, :3])

    @property
    def screen_from_world(self) -> Floats:
        """(3, 4)."""
        return _matrices(self.intrinsics)[0] @ self.camera_from_world

    @property
    def rays(self) -> Floats:
        """(3, 3), which takes a pinhole pixel (x, y, 1) to the world point behind it, measured from the eye.

        That point lies at a depth of 1, or at a depth of 0 if the view is orthographic.
        """
        return self.camera_from_world[:3, :3].T @ _matrices(self.intrinsics)[1]

    def in_camera(self, points: Floats) -> Floats:
        """World points (N, 3) in the camera's OpenCV axes."""
        return moved(points, self.camera_from_world[:3, :3], before=-self.eye)

    def around(self, x: int, y: int) -> "View":
        """The view of one pixel alone."""
        whole = self.intrinsics
        alone = whole._replace(size=(1, 1), cx=whole.cx - x, cy=whole.cy - y)
        return View(alone, self.camera_from_world, self.near, self.far)


@lru_cache(64)
def _matrices(intrinsics: Intrinsics) -> tuple[Floats, Floats]:
    _, fx, fy, cx, cy, skew, orthographic, _ = intrinsics
    screen_from_camera = np.array([[fx, skew, 0, 0], [0, fy, 0, 0], [0, 0, 1, 0]], float)
    screen_from_camera[:2, 3 if orthographic else 2] = cx, cy
    camera_from_pixel = [
        [1 / fx, -skew / fx / fy, (skew * cy / fy - cx) / fx],
        [0, 1 / fy, -cy / fy],
        [0, 0, not orthographic],
    ]
    return screen_from_camera, np.array(camera_from_pixel, float)
