"""Where a shot's camera is: where it was put, or wherever it must stand to frame the subject."""

import math
from dataclasses import dataclass, fields, replace
from typing import TypedDict

from typing_extensions import Self

from marey.maths.arrays import Floats, Size, as_positive, as_size
from marey.maths.quaternion import Quaternion
from marey.scene.cameras import framing
from marey.scene.cameras.camera import Camera
from marey.scene.graph.node import Node, copy_in_place

DEFAULT_SIZE = (1280, 720)


class AimOptions(TypedDict, total=False):
    """The keywords of `Camera.looking_at`."""

    view: str | None
    azimuth_degrees: float | None
    elevation_degrees: float | None
    orthographic: bool
    zoom: float


@dataclass(frozen=True)
class Aim:
    """A camera that is given, or the arguments of `Camera.looking_at` for one that is to frame the subject.

    A camera that comes with a view or an angle only lends its lens: a copy of it is placed.
    """

    camera: Camera | None = None
    view: str | None = None
    azimuth_degrees: float | None = None
    elevation_degrees: float | None = None
    orthographic: bool = False
    zoom: float = 1.0

    def __post_init__(self) -> None:
        if not isinstance(self.camera, Camera | None):
            raise TypeError(f"camera must be a Camera, not {type(self.camera).__name__}")
        if self.camera is not None and (self.orthographic or (self.zoom != 1 and self.is_fixed)):
            raise ValueError("orthographic and zoom are for the automatic camera: leave them out, or the camera")
        as_positive(self.zoom, "zoom")
        self.rotation()

    @property
    def has_direction(self) -> bool:
        return (self.view, self.azimuth_degrees, self.elevation_degrees) != (None, None, None)

    @property
    def is_fixed(self) -> bool:
        """Whether the given camera is to be used where it stands."""
        return self.camera is not None and not self.has_direction

    def rotation(self) -> Quaternion:
        if self.camera is not None and self.is_fixed:
            return self.camera.world_rotation
        return framing.view_rotation(self.view, self.azimuth_degrees, self.elevation_degrees)

    def size(self, size: Size | None) -> Size:
        """The size that is asked for, or else a calibrated camera's own, or else the default."""
        return ((self.camera and self.camera.size) or DEFAULT_SIZE) if size is None else as_size(size)

    def toward(self, subject: Node) -> Self:
        """This aim, with the azimuth of its named view of `subject`, so that it can frame bare points."""
        if self.view is None or self.azimuth_degrees is not None:
            return self
        return replace(self, azimuth_degrees=framing.view_angles(self.view, subject)[0])

    def with_lens(self, fov_y: float) -> Self:
        """This aim, with a field of view for the automatic camera. An infinite one leaves the choice open."""
        if self.camera or self.orthographic or math.isinf(fov_y):
            return self
        azimuth = self.azimuth_degrees if self.has_direction else framing.DEFAULT_VIEW[0]
        return replace(self, camera=Camera.perspective(fov_y), azimuth_degrees=azimuth)

    def camera_for(self, subject: Node | Floats, size: Size) -> Camera:
        if self.camera is None:
            options = {field.name: getattr(self, field.name) for field in fields(self)[1:]}
            return Camera.looking_at(subject, size=size, **options)
        if self.is_fixed:
            return self.camera
        camera = copy_in_place(self.camera)
        camera.rotation = self.rotation()
        camera.frame(framing.without_ground(subject), size, fill=framing.FILL * self.zoom)
        return camera
