"""The one planner of pictures, videos, chronophotographs, data sets and the viewer: what draws, from where, on what."""

from collections.abc import Mapping
from dataclasses import replace
from typing import TYPE_CHECKING, Any

from typing_extensions import Unpack

from marey.drawlist.snapshot import Snapshot
from marey.keywords import spell_checked
from marey.maths.arrays import Floats, Size
from marey.rendering.aiming import DEFAULT_SIZE, Aim, AimOptions
from marey.rendering.default_lights import with_default_lights
from marey.rendering.frame import Frame
from marey.rendering.renderer import BACKENDS, Renderer, RenderOptions
from marey.scene.cameras.camera import Camera
from marey.scene.cameras.framing import DEFAULT_VIEW, widest_fov
from marey.scene.edits import one_of
from marey.scene.graph.flattening import FlatTree
from marey.scene.graph.node import Node, require_subject
from marey.scene.helpers import Floor

if TYPE_CHECKING:
    from marey.rendering.survey import Survey


class ShotOptions(AimOptions, RenderOptions, total=False):
    """Those of `Camera.looking_at` and of `Renderer`."""


@spell_checked
def render(
    subject: Node, camera: Camera | None = None, *, size: Size | None = None, **options: Unpack[ShotOptions]
) -> Frame:
    """Draw one picture: at the size of an OpenCV camera, or else at 1280x720.

    `options` are those of `Renderer`, and of `Camera.looking_at` for the automatic camera, such as `view="top"`.
    """
    return Shot(subject, camera, size, **options).still()


def check_choices(options: Mapping[str, Any]) -> None:
    """Refuse now what a `Shot` would refuse later, as far as that is known without opening a file or a device."""
    Aim(**{name: options[name] for name in AimOptions.__annotations__ if name in options})
    one_of(*BACKENDS)(options.get("backend", "software"), "backend")
    renderer = Renderer(options.get("size") or DEFAULT_SIZE)
    for name in RenderOptions.__annotations__:
        if name in options and name not in ("backend", "threads", "background", "environment", "outputs"):
            setattr(renderer, name, options[name])


class Shot:
    """A subject, with the renderer, the aim and the floor that its options ask for.

    For more than a `still`, take a `Survey` of the motion, `lay_floor` under it and `fit` a camera to its points. Then
    `capture` and `draw` each pose.
    """

    floor: Floor | None = None
    """The default floor, which stays put from pose to pose."""

    def __init__(
        self, subject: Node, camera: Camera | None = None, size: Size | None = None, **options: Unpack[ShotOptions]
    ) -> None:
        require_subject(subject)
        drawing: dict[str, Any] = dict(options)
        aiming = {name: drawing.pop(name) for name in AimOptions.__annotations__ if name in drawing}
        self.subject = subject
        self.aim = Aim(camera, **aiming).toward(subject)
        self.renderer = Renderer(self.aim.size(size), **drawing)

    def still(self) -> Frame:
        """The subject as it is now, with a camera and a floor that are fitted to just that."""
        camera = None if self.aim == Aim() else self.aim.camera_for(self.subject, self.renderer.size)
        return self.renderer.render(self.subject, camera)

    def lay_floor(self, survey: "Survey") -> None:
        self.floor = survey.floor()

    def fit(self, points: Floats, size: Size | None = None) -> Camera:
        """The camera that was given, if it is fixed, or else one that frames these points in `size` or the picture."""
        size = size or self.renderer.size
        return self.aim.with_lens(widest_fov(self.subject, size)).camera_for(points, size)

    def fit_ring(self, points: Floats, count: int) -> list[Camera]:
        """Cameras that stand evenly round these points, starting from the aim's azimuth."""
        if count == 1:
            return [self.fit(points)]
        if self.aim.view is not None:
            raise ValueError("a ring of cameras has no one view: give the first one's azimuth, and their elevation")
        first = DEFAULT_VIEW[0] if self.aim.azimuth_degrees is None else self.aim.azimuth_degrees
        aims = (replace(self.aim, azimuth_degrees=first + 360 * number / count) for number in range(count))
        return [aim.camera_for(points, self.renderer.size) for aim in aims]

    def capture(self) -> Snapshot:
        return self.renderer.capture(self.subject)

    def tree_of(self, snapshot: Snapshot) -> FlatTree:
        """The nodes that the rows of a captured snapshot's matrices stand for."""
        return self.renderer._tree_of(snapshot)

    def draw(self, snapshot: Snapshot, camera: Camera, turn: float = 0.0) -> Frame:
        """`turn` carries the default lights round the vertical, in radians, with a camera that has gone round."""
        if turn:
            snapshot = with_default_lights(snapshot, camera.camera_from_world, turn)
        return self.renderer.draw(snapshot, camera, default_floor=self.floor)
