"""The pictures that make up a video: what a camera sees of an animation, perhaps over footage, or footage alone."""

import reprlib
from collections.abc import Iterable, Sequence
from dataclasses import replace
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from marey import forks
from marey.drawlist.builder import SUBJECTS_OWN
from marey.drawlist.snapshot import Snapshot
from marey.drawlist.styles import luminance
from marey.maths.arrays import Floats, Pixels, Size
from marey.motion.model import models_in
from marey.rendering.frame import Frame
from marey.rendering.ghosts import GhostedSnapshot
from marey.rendering.shot import Shot, ShotOptions
from marey.rendering.survey import Survey
from marey.rendering.text import write_over
from marey.scene.background import STUDIO, Gradient
from marey.scene.cameras.camera import Camera
from marey.scene.color import INK, WHITE, Color, as_opaque
from marey.scene.graph.node import Node, copy_in_place
from marey.scene.helpers import Caption, Floor, FrozenText
from marey.scene.lights import Light
from marey.scene.scene import Scene
from marey.video.animation import AnimatedSubject
from marey.video.camera_path import CameraPath
from marey.video.footage import Footage, as_footage
from marey.video.options import PanelOptions

if TYPE_CHECKING:
    from marey.video.decoding.footage_reader import FootageReader

_OUTLINE_COLOR = (0.15, 0.95, 0.85)
"""Few things in a laboratory are of this colour."""


class PanelSnapshot(NamedTuple):
    ghosted: GhostedSnapshot
    camera: Camera | None


class FootagePanel:
    """Footage alone. Before and after it, its ends are held."""

    times: Floats
    size: Size

    def __init__(self, footage: Footage, subject: Node, threads: int | None) -> None:
        self.reader = _open(footage, subject, threads)

    def size_for(self, wanted: Size | None) -> Size:
        return self.reader.size_for(wanted)

    def draw(self, number: int) -> Pixels:
        shown = self.reader.frame(self.times.item(number), self.size)
        if not self.reader.footage.caption:
            return shown.rgb
        rgb = np.array(shown.rgb)
        write_over(rgb, None, [Caption(self.reader.footage.caption).frozen], (0, 0))
        return rgb


class ShotPanel:
    """One camera's view of an animation. Before it draws, give it a `size`, and `frame` it if it `needs_survey`."""

    def __init__(
        self,
        animation: AnimatedSubject,
        options: PanelOptions,
        size: Size | None,
        sensors: Iterable[str],
        is_keyed: bool,
    ) -> None:
        """With `is_keyed`, its caption has the colour of its curves."""
        self.animation, subject = animation, animation.subject
        drawing: Any = {name: value for name, value in options.items() if name in ShotOptions.__annotations__}
        footage, outline = as_footage(options.get("background")), options.get("outline", False)
        self.reader = _open(footage, subject, options.get("threads")) if footage else None
        self._outline = (
            None if outline is False else as_opaque(_OUTLINE_COLOR if outline is True else outline, "outline")
        )
        if footage:
            drawing = {"shadows": _is_staged(subject, drawing), **drawing, "background": None}
        if self._outline or (footage and footage.depth is not None):
            sensors = (*sensors, "depth", "ids")
        outputs = options.get("outputs", "color")
        drawing["outputs"] = (*([outputs] if isinstance(outputs, str) else outputs), *sensors)
        is_hollow = footage and self._outline and options.get("opacity") is None
        self._opacities = {subject: 0.0} | animation.opacities if is_hollow else animation.opacities
        self._captions = _captions(animation, options.get("caption"), options.get("legend", ()), is_keyed)

        camera, follow = options.get("camera"), options.get("follow")
        self.cameras = _one_for_each_frame(camera, size) if isinstance(camera, Iterable) else []
        self._shot = shot = Shot(subject, self.cameras[0] if isinstance(camera, Iterable) else camera, None, **drawing)
        self.followed = (
            subject if follow is True else subject.find(follow) if isinstance(follow, str) else follow or None
        )
        self.turns = options.get("turntable", False)
        self._is_framed = bool(self.followed or self.turns) or not shot.aim.is_fixed
        self._camera_path: CameraPath | None = None
        if self._is_framed and self.cameras:
            raise ValueError("each frame has its own camera, so leave out follow, turntable, the view and the angles")
        if self._is_framed and shot.aim.camera:  # it starts from where it stands now, wherever an update takes it
            shot.aim = replace(shot.aim, camera=copy_in_place(shot.aim.camera))
        floor, is_bare = shot.renderer.floor, not (isinstance(subject, Scene) or footage)
        is_bare |= shot.renderer.floor_height is not None
        self.needs_survey = self._is_framed or (is_bare and floor is True) or isinstance(floor, str)

    @property
    def size(self) -> Size:
        return self._shot.renderer.size

    @size.setter
    def size(self, size: Size) -> None:
        self._shot.renderer.size = size

    @property
    def is_dark(self) -> bool:
        """Whether what stands beside it should be dark too."""
        background, subject = self._shot.renderer.background, self.animation.subject
        if background is SUBJECTS_OWN:
            background = subject.background if isinstance(subject, Scene) else STUDIO
        return isinstance(background, Gradient) and luminance(background.top) + luminance(background.bottom) < 0.8

    def size_for(self, wanted: Size | None) -> Size | None:
        """`wanted`, or else the size of its footage or its calibration, if it has either."""
        calibrated = self._shot.aim.camera.size if self._shot.aim.camera else None
        return self.reader.size_for(wanted, calibrated) if self.reader else wanted or calibrated

    def schedule(self, fps: float) -> None:
        """Match its cameras to the frames of its animation."""
        times, count = self.animation.times, len(self.cameras)
        if self.reader and count == len(self.reader.times):
            self.cameras = [self.cameras[number] for number in self.reader.numbers_at(times)]
        elif self.reader and count and count != len(times):
            raise ValueError(
                f"there are {count} cameras for the {len(self.reader.times)} frames of {self.reader.footage.path}:"
                " give one for each"
            )
        elif count and count != len(times):
            raise ValueError(
                f"there are {count} cameras for {len(times)} frames at {fps:g} fps: give one for each,"
                f" or another fps, or duration={count / fps:.6g}"
            )

    def frame(self, survey: Survey, fps: float) -> None:
        self._shot.lay_floor(survey)
        if self._is_framed:
            self._camera_path = CameraPath(self._shot, survey, fps, len(self.animation.times) if self.turns else None)

    def capture(self, number: int, for_later: bool) -> PanelSnapshot:
        camera = None if self._is_framed else self.cameras[number] if self.cameras else self._shot.aim.camera
        return PanelSnapshot(
            GhostedSnapshot.of(self._shot, self._opacities), copy_in_place(camera) if camera and for_later else camera
        )

    def draw(self, number: int, capture: PanelSnapshot) -> tuple[Frame, Any]:
        """The render, and the picture to show: the same, or footage that holds it."""
        (snapshot, opacities), camera, turn = *capture, 0.0
        if path := self._camera_path:
            camera, turn = path.camera(number), path.angle(number)
        assert camera is not None
        bare = replace(snapshot, texts=()) if snapshot.texts else snapshot  # texts are neither faded nor outlined
        frame = GhostedSnapshot(bare, opacities).draw(self._shot, camera, turn)
        if "color" not in self._shot.renderer.outputs:
            return frame, frame
        time = self.animation.times.item(number)
        hiding = self.reader.depth(time, self.size) if self.reader else None
        if hiding is not None or self._outline:
            with forks.put_off():
                from marey.video import postprocessing
            if self.reader and hiding is not None:
                postprocessing.hide_behind(frame, hiding, self.reader.footage.depth_margin)
            if self._outline:
                postprocessing.outline(frame, self._outline)
        self._write(frame, snapshot, camera)
        return frame, self.reader.frame(time, self.size, frame) if self.reader else frame

    def _write(self, frame: Frame, snapshot: Snapshot, camera: Camera) -> None:
        if texts := [*self._captions, *snapshot.texts]:
            items, rows = zip(*texts, strict=True)
            write_over(frame.rgb, frame.alpha, items, camera.project(snapshot.matrices[rows, :3, 3], self.size))


def _open(footage: Footage, subject: Node, threads: int | None) -> "FootageReader":
    with forks.put_off():
        from marey.video.decoding.footage_reader import FootageReader
    return FootageReader(footage, next(iter(models_in(subject)), None), threads)


def _is_staged(subject: Node, options: dict[str, Any]) -> bool:
    """Whether its user chose a light or a floor. The default lights' shadows would only contradict the footage's."""
    chosen = options.get("environment") is not None or options.get("floor_height") is not None
    chosen |= options.get("quality") == "photo" or not isinstance(options.get("floor", True), bool)
    return chosen or any(isinstance(node, Light | Floor) for node in subject.walk(visible_only=True))


def _captions(
    animation: AnimatedSubject, caption: str | None, legend: Sequence[str], is_keyed: bool
) -> list[tuple[FrozenText, int]]:
    """In the form of a snapshot's texts."""
    if isinstance(legend, str) or len(legend) not in (0, len(animation.series)):
        raise ValueError(
            f"legend must have a name for each of the {len(animation.series)} models and ghosts, not {legend!r}"
        )
    named = [_chip(name, series.color) for name, series in zip(legend, animation.series, strict=False)]
    if caption:
        named.insert(
            0,
            _chip(caption, animation.series[0].color)
            if is_keyed and animation.series and not legend
            else Caption(caption),
        )
    return [(each.frozen, 0) for each in named]


def _chip(text: str, color: Color) -> Caption:
    return Caption(text, color=INK if luminance(color) > 0.62 else WHITE, background=color)


def _one_for_each_frame(cameras: Iterable[Camera], size: Size | None) -> list[Camera]:
    listed = list(cameras)
    if not listed or not all(isinstance(camera, Camera) for camera in listed):
        raise TypeError(f"camera must be a Camera, or one for each frame, not {reprlib.repr(cameras)}")
    if size is None and len({camera.size for camera in listed}) > 1:
        raise ValueError("the cameras are not all calibrated for one size of picture: give the video's size")
    return listed
