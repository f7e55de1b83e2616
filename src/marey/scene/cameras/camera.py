"""A point of view, and the way between the world and its pixels."""

from __future__ import annotations

import math
from collections.abc import Mapping
from typing import Any, ClassVar, Literal

import numpy as np
from numpy.typing import ArrayLike
from typing_extensions import Self

from marey.keywords import spell_checked
from marey.maths import rotations
from marey.maths.arrays import Floats, Size, as_field_of_view, as_number, as_points, as_positive, as_size, frozen
from marey.maths.bulk import moved
from marey.maths.projection import require_near_before_far
from marey.maths.quaternion import Quaternion, RotationLike
from marey.maths.ray import Ray
from marey.scene.cameras import framing
from marey.scene.cameras.extrinsics import OPTICAL_FROM_CAMERA, Extrinsics, as_camera_pose
from marey.scene.cameras.intrinsics import Intrinsics
from marey.scene.cameras.lens import Lens
from marey.scene.graph.node import Node

_DEFAULT_FOV = math.radians(45)

_MOUNTINGS = {
    "link": Quaternion.look_rotation((1, 0, 0), forward_axis=(0, 0, -1), up_axis=(0, 1, 0)),
    "optical": OPTICAL_FROM_CAMERA,
}


class Camera(Node):
    """A node that looks along its -Z, with +Y up. It need not be in the scene, and no scale changes what it sees.

    Make one with `perspective`, `orthographic`, `from_opencv` or `looking_at`. Pixels are (x, y), y down, with whole
    numbers at their centres.

    >>> camera = Camera.perspective(np.pi / 2, position=(0, 0, 2))
    >>> camera.project((1, 0, 0), (400, 300)).round(6)
    array([274.5, 149.5])
    """

    _forward_axis = (0, 0, -1)
    _up_axis = (0, 1, 0)

    _fov_y = _DEFAULT_FOV
    _height: float | None = None
    _calibration: Intrinsics | None = None
    _near: float | None = None
    _far: float | None = None
    _refused: ClassVar[Mapping[str, str]] = {
        "K fx fy cx cy focal_length camera_matrix": "make one with Camera.from_opencv(K, size)",
        "distortion dist_coeffs fisheye lens": "make one with Camera.from_opencv(K, size, distortion=...)",
        "fov fovy yfov fov_x fov_degrees fov_y_degrees zoom": "assign fov_y, in radians",
        "aspect aspect_ratio width resolution": "the picture's shape is the Renderer's size",
        "znear zfar": "assign near and far",
        "extrinsics rvec tvec view_matrix": "assign camera_from_world",
        "target lookat direction": "call look_at(...), or assign forward",
        "view azimuth azimuth_degrees elevation elevation_degrees distance": "make one with Camera.looking_at",
        "color opacity": "a camera is not drawn: add a Frustum to see it",
    }

    @classmethod
    def perspective(
        cls,
        fov_y: float = _DEFAULT_FOV,
        *,
        near: float | None = None,
        far: float | None = None,
        name: str | None = None,
        position: ArrayLike | None = None,
        rotation: RotationLike | None = None,
    ) -> Self:
        """A pinhole camera that sees `fov_y` radians from the top of the picture to the bottom."""
        camera = cls(name, position=position, rotation=rotation)
        camera.fov_y, camera.near, camera.far = fov_y, near, far
        return camera

    @classmethod
    def orthographic(
        cls,
        height: float,
        *,
        near: float | None = None,
        far: float | None = None,
        name: str | None = None,
        position: ArrayLike | None = None,
        rotation: RotationLike | None = None,
    ) -> Self:
        """A camera with parallel rays, whose picture is `height` scene units tall."""
        camera = cls(name, position=position, rotation=rotation)
        camera._height = as_positive(height, "height")
        camera.near, camera.far = near, far
        return camera

    @classmethod
    def from_opencv(
        cls,
        K: ArrayLike,
        size: Size,
        *,
        camera_from_world: Extrinsics | None = None,
        distortion: ArrayLike | None = None,
        fisheye: bool = False,
        near: float | None = None,
        far: float | None = None,
        name: str | None = None,
    ) -> Self:
        """A calibrated camera, from OpenCV's numbers as they are.

        `camera_from_world` is a 4x4 or 3x4 matrix, a `Transform`, or the pair `(rvec, tvec)`; left out, it is the
        identity. If the camera is then added to a node, that node's frame is the "world" of the calibration.
        """
        intrinsics = Intrinsics.from_opencv(K, size, Lens.from_opencv(distortion, fisheye=fisheye))
        camera = cls.from_intrinsics(intrinsics, near=near, far=far, name=name)
        if camera_from_world is not None:
            camera.camera_from_world = camera_from_world
        return camera

    @classmethod
    def from_intrinsics(
        cls, intrinsics: Intrinsics, *, near: float | None = None, far: float | None = None, name: str | None = None
    ) -> Self:
        """A calibrated camera with the `intrinsics` of another, even an orthographic one, and identity extrinsics."""
        if intrinsics.orthographic and intrinsics.lens:
            raise ValueError("an orthographic camera cannot have distortion")
        camera = cls(name, rotation=OPTICAL_FROM_CAMERA)
        camera._calibration = intrinsics
        camera._height = intrinsics.size[1] / intrinsics.fy if intrinsics.orthographic else None
        camera.near, camera.far = near, far
        return camera

    @classmethod
    @spell_checked
    def looking_at(
        cls,
        subject: Node | ArrayLike,
        *,
        size: Size | None = None,
        view: str | None = None,
        azimuth_degrees: float | None = None,
        elevation_degrees: float | None = None,
        orthographic: bool = False,
        zoom: float = 1.0,
    ) -> Self:
        """A level camera in which a node, or some points `(..., 3)`, fill a picture of `size`. See `frame`.

        It looks down from the front right, or from a `view`: front, back, left, right, top, bottom or iso. The azimuth
        runs from +X toward +Y, and either angle overrides the view's. `zoom` magnifies without moving.
        """
        zoom = as_positive(zoom, "zoom")
        rotation = framing.view_rotation(view, azimuth_degrees, elevation_degrees, subject)
        camera = cls.orthographic(1.0, rotation=rotation) if orthographic else cls(rotation=rotation)
        outline, size = camera._outline(framing.without_ground(subject)), as_size((1, 1) if size is None else size)
        if orthographic:
            camera._fit(outline, size, framing.FILL * zoom)
        else:
            camera.fov_y = fov_y = min(outline.automatic_fov(size), framing.widest_fov(subject, size))
            camera._fit(outline, size, framing.FILL)
            camera.fov_y = 2 * math.atan(math.tan(fov_y / 2) / zoom)
        return camera

    # What it sees

    @property
    def is_orthographic(self) -> bool:
        return self._height is not None

    @property
    def fov_y(self) -> float | None:
        """The angle from the top of the picture to the bottom, before any distortion. None if orthographic."""
        if (known := self._calibration) is not None and not known.orthographic:
            return math.atan2(known.cy + 0.5, known.fy) + math.atan2(known.size[1] - 0.5 - known.cy, known.fy)
        return None if self.is_orthographic else self._fov_y

    @fov_y.setter
    def fov_y(self, fov_y: float) -> None:
        if self.is_orthographic or self._calibration is not None:
            instead = "is orthographic: set its height" if self.is_orthographic else "is calibrated: its K fixes that"
            raise ValueError(f"cannot set the fov_y of {self._label}, which {instead}")
        self._fov_y = as_field_of_view(fov_y)

    @property
    def height(self) -> float | None:
        """How tall an orthographic camera's picture is, in scene units. None for other cameras."""
        return self._height

    @height.setter
    def height(self, height: float) -> None:
        if not self.is_orthographic:
            raise ValueError(f"cannot set the height of the view of {self._label}, which is not orthographic")
        self._height = as_positive(height, "height")
        if (known := self._calibration) is not None:
            gain = known.size[1] / self._height / known.fy
            self._calibration = known._replace(fx=known.fx * gain, fy=known.fy * gain, skew=known.skew * gain)

    @property
    def near(self) -> float | None:
        """The least depth that is drawn, or None to fit the scene."""
        return self._near

    @near.setter
    def near(self, near: float | None) -> None:
        if near is not None:
            near = as_number(near, "near") if self.is_orthographic else as_positive(near, "near")
            if near < 0:
                raise ValueError(f"near cannot be {near:g}: depth starts at the camera, so move the camera back")
        require_near_before_far(near, self._far)
        self._near = near

    @property
    def far(self) -> float | None:
        """The greatest depth that is drawn, or None for no limit."""
        return self._far

    @far.setter
    def far(self, far: float | None) -> None:
        far = None if far is None or far == math.inf else as_positive(far, "far")
        require_near_before_far(self._near, far)
        self._far = far

    @property
    def size(self) -> Size | None:
        """The (width, height) that an OpenCV camera was calibrated for. None for other cameras."""
        return None if self._calibration is None else self._calibration.size

    def intrinsics(self, size: Size | None = None) -> Intrinsics:
        """The focal lengths, principal point and lens for a picture of `size`. Its `matrix` is OpenCV's K."""
        if self._calibration is not None:
            return self._calibration if size is None else self._calibration.resized(as_size(size))
        if size is None:
            raise ValueError("give the picture's size, as (width, height): only a camera from_opencv has its own")
        view_height = self._height or 2 * math.tan(self._fov_y / 2)
        return Intrinsics.centred(as_size(size), view_height, orthographic=self.is_orthographic)

    # Where it is

    @property
    def camera_from_world(self) -> Floats:
        """OpenCV's extrinsics, (4, 4) and rigid: +X right, +Y down, +Z forward. Takes what `from_opencv` takes."""
        axes, (x, y, z) = self._optical_frame()
        return frozen(np.array([*([a, b, c, -(a * x + b * y + c * z)] for a, b, c in axes), [0.0, 0.0, 0.0, 1.0]]))

    @camera_from_world.setter
    def camera_from_world(self, extrinsics: Extrinsics) -> None:
        self.world_rotation, self.world_position = as_camera_pose(extrinsics)

    def mount(self, node: Node, *, axes: Literal["link", "optical"]) -> None:
        """Hang at the origin of `node`, and move with it.

        With "link" axes the camera looks along the node's +X, with +Z up. With "optical" axes, as in a ROS
        `*_optical_frame`, it looks along +Z, with +Y down.
        """
        if isinstance(node, str):
            raise TypeError(f"mount takes a Node, not its name: use model.find({node!r})")
        if axes not in _MOUNTINGS:
            raise ValueError(f'axes must be "link" (+X forward) or "optical" (+Z forward), not {axes!r}')
        self.set_parent(node, keep_world=False)
        self.position, self.rotation = (0, 0, 0), _MOUNTINGS[axes]

    def frame(self, node: Node | ArrayLike, size: Size | None = None, *, fill: float = framing.FILL) -> None:
        """Move, without turning, until a node or some points `(..., 3)` are centred and take up `fill` of the picture.

        An orthographic camera also sets its height. With no size, the subject fits a square, and so any wider picture.
        """
        self._fit(self._outline(node), (self.size or (1, 1)) if size is None else size, as_positive(fill, "fill"))

    # Between the world and pixels

    def project(self, points: ArrayLike, size: Size | None = None) -> Floats:
        """The pixels `(..., 2)` of world points `(..., 3)`. NaN for those behind a camera that is not orthographic."""
        return self.intrinsics(size).project(self._seen(points))

    def depth_of(self, points: ArrayLike) -> Any:
        """How far world points `(..., 3)` lie along the optical axis: what a depth image holds."""
        return self._seen(points)[..., 2][()]

    def unproject(self, pixels: ArrayLike, depth: ArrayLike, size: Size | None = None) -> Floats:
        """The world points `(..., 3)` behind `pixels` `(..., 2)`, at `depth` `(...)` along the optical axis."""
        axes, origin = self._optical_frame()
        return moved(self.intrinsics(size).unproject(pixels, depth), np.array(axes).T, after=origin)

    def ray(self, pixel: ArrayLike, size: Size | None = None) -> Ray:
        """The ray, in the world, through one pixel or through each of `(..., 2)`. It starts at a depth of 0."""
        seen = self.intrinsics(size).unproject(pixel, 0.0 if self.is_orthographic else 1.0)
        if seen.ndim == 1 and math.isnan(seen[0]):
            raise ValueError(f"no ray from in front of {self._label} reaches the pixel {np.asarray(pixel).tolist()}")
        axes, origin = self._optical_frame()
        return Ray(seen @ axes + origin, axes[2]) if self.is_orthographic else Ray(origin, seen @ axes)

    def _outline(self, subject: Node | ArrayLike) -> framing.Outline:
        return framing.Outline(subject, np.array(self._optical_frame()[0]))

    def _fit(self, outline: framing.Outline, size: Size, fill: float) -> None:
        intrinsics, near = self.intrinsics(size), self._near or 0.0
        if self.is_orthographic:
            self.world_position, self.height = outline.fit_orthographic(intrinsics.size, fill, near)
        else:
            self.world_position = outline.fit_perspective(intrinsics, fill, near)

    def _seen(self, points: ArrayLike) -> Floats:
        """World points in OpenCV's axes. Subtracting first loses no digits far from the world's origin."""
        axes, origin = self._optical_frame()
        return moved(as_points(points), np.array(axes), before=[-part for part in origin])

    def _optical_frame(self) -> tuple[list[list[float]], list[float]]:
        """The unit vectors right, down and ahead, and the position, in the world."""
        (a, b, c, x), (d, e, f, y), (g, h, i, z), _ = self._world_matrix().tolist()
        determinant, error = rotations.matrix_flaws((a, b, c, d, e, f, g, h, i))
        if determinant < 0 or error > rotations.ORTHONORMAL:
            (a, b, c), (d, e, f), (g, h, i) = self.world_rotation.as_matrix().tolist()
        return [[a, d, g], [-b, -e, -h], [-c, -f, -i]], [x, y, z]
