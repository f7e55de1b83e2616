"""A camera at one instant, for one size of picture, or N of them."""

import math
from collections.abc import Sequence
from functools import cached_property, lru_cache
from typing import Any, ClassVar

import numpy as np

from marey.maths.arrays import Floats, Size
from marey.maths.bulk import moved
from marey.scene.cameras.camera import Camera
from marey.scene.cameras.intrinsics import Intrinsics


class View:
    """Screen space here is (x w, y w, z): pinhole pixels (x, y), the depth z, and w = z, or 1 if orthographic.

    For N views, `camera_from_world` and all that follows from it have a leading axis. `near`, `far` and the numbers in
    `intrinsics` may then be arrays (N,), unless there is a lens.
    """

    _latest: ClassVar[tuple[object, "View | None"]] = None, None
    """A camera that stands still gives the same view again, so that a back end can keep what it made of it."""

    def __init__(self, intrinsics: Intrinsics, camera_from_world: Floats, near: Any = 0.0, far: Any = math.inf) -> None:
        self.intrinsics = intrinsics
        self.camera_from_world = camera_from_world
        """Rigid, in OpenCV's axes."""
        self.near, self.far = near, far

    @classmethod
    def of(cls, camera: Camera, size: Size) -> "View":
        if not isinstance(camera, Camera):
            raise TypeError(f"camera must be a Camera, not {type(camera).__name__}")
        intrinsics, near, far = camera.intrinsics(size), camera.near or 0.0, camera.far or math.inf
        state, (known, view) = (intrinsics, near, far, camera.world_matrix.tobytes()), View._latest
        if view is None or state != known:
            View._latest = state, (view := cls(intrinsics, camera.camera_from_world, near, far))
        return view

    @classmethod
    def stack(cls, views: Sequence["View"], camera_from_world: Floats) -> "View":
        """Views of one `kind`, in new places (N, 4, 4). One may stand for all."""
        intrinsics, near, far = views[0].intrinsics, views[0].near, views[0].far
        if any(view.intrinsics != intrinsics for view in views):
            fx, fy, cx, cy, skew = np.transpose([view.intrinsics[1:6] for view in views])
            intrinsics = intrinsics._replace(fx=fx, fy=fy, cx=cx, cy=cy, skew=skew)
        if any((view.near, view.far) != (near, far) for view in views):
            near, far = np.transpose([(view.near, view.far) for view in views])
        return cls(intrinsics, camera_from_world, near, far)

    def __getitem__(self, index: tuple[int, ...]) -> "View":
        """One of the views of a stack. The empty index gives a single view itself."""
        if not index:
            return self
        numbers = *self.intrinsics[1:6], self.near, self.far
        fx, fy, cx, cy, skew, near, far = (np.broadcast_to(each, self.shape).item(index) for each in numbers)
        intrinsics = self.intrinsics._replace(fx=fx, fy=fy, cx=cx, cy=cy, skew=skew)
        return View(intrinsics, self.camera_from_world[index], near, far)

    @property
    def kind(self) -> object:
        """What views must share, to be stacked."""
        return self.intrinsics if self.intrinsics.lens is not None else self.intrinsics.orthographic

    @property
    def shape(self) -> tuple[int, ...]:
        """() or (N,)."""
        return self.camera_from_world.shape[:-2]

    @property
    def forward(self) -> Floats:
        return self.camera_from_world[..., 2, :3]

    @cached_property
    def eye(self) -> Floats:
        return -(self.camera_from_world[..., None, :3, 3] @ self.camera_from_world[..., :3, :3])[..., 0, :]

    @property
    def screen_from_world(self) -> Floats:
        """(3, 4)."""
        return self._projections[0] @ self.camera_from_world

    @property
    def rays(self) -> Floats:
        """(3, 3), which takes a pinhole pixel (x, y, 1) to the world point behind it, measured from the eye.

        That point lies at a depth of 1, or at a depth of 0 if the view is orthographic.
        """
        return self.camera_from_world[..., :3, :3].swapaxes(-1, -2) @ self._projections[1]

    def in_camera(self, points: Floats) -> Floats:
        """World points (N, 3) in the camera's OpenCV axes."""
        return moved(points, self.camera_from_world[:3, :3], before=-self.eye)

    def around(self, x: int, y: int, size: Size = (1, 1)) -> "View":
        """The view of one pixel alone, or of a window whose first pixel it is."""
        whole = self.intrinsics
        alone = whole._replace(size=size, cx=whole.cx - x, cy=whole.cy - y)
        return View(alone, self.camera_from_world, self.near, self.far)

    @cached_property
    def _projections(self) -> tuple[Floats, Floats]:
        return (_projections if isinstance(self.intrinsics.fx, np.ndarray) else _known_projections)(self.intrinsics)


def _projections(intrinsics: Intrinsics) -> tuple[Floats, Floats]:
    """Screen from camera (..., 3, 4), and camera from pixel (..., 3, 3)."""
    _, fx, fy, cx, cy, skew, orthographic, _ = intrinsics
    zero = 0.0 * fx
    one, (x, y, u, v) = zero + 1, (zero, zero, cx, cy) if orthographic else (cx, cy, zero, zero)
    screen_from_camera = [fx, skew + zero, x, u], [zero, fy, y, v], [zero, zero, one, zero]
    camera_from_pixel = (
        [1 / fx, -skew / fx / fy, (skew * cy / fy - cx) / fx],
        [zero, 1 / fy, -cy / fy],
        [zero, zero, zero if orthographic else one],
    )
    return np.array(screen_from_camera).T.swapaxes(-1, -2), np.array(camera_from_pixel).T.swapaxes(-1, -2)


_known_projections = lru_cache(64)(_projections)
