"""`record`: from a subject in motion to a video."""

import reprlib
import warnings
from collections.abc import Callable, Generator, Iterable, Sequence
from contextlib import closing
from dataclasses import replace
from typing import Any, Unpack, cast

import numpy as np

from marey import limits
from marey.drawlist.snapshot import Snapshot
from marey.files import StrPath
from marey.keywords import spell_checked
from marey.maths.arrays import Floats, Size, as_positive
from marey.motion.clip import DEFAULT_FPS
from marey.rendering.frame import Frame
from marey.rendering.playback import ClipChoice, Playback
from marey.rendering.shot import Shot, ShotOptions
from marey.rendering.survey import Survey
from marey.scene.cameras.camera import Camera
from marey.scene.graph.node import Node, copy_in_place
from marey.scene.scene import Scene
from marey.video.camerawork import Camerawork
from marey.video.result import Video
from marey.video.spool import Spool
from marey.video.writer import VideoWriter, check_video_path, checked_fps

Progress = Callable[[int, int], object]

_TURNTABLE_SECONDS = 6.0
_SMOOTH_FPS = 19.9, 60.1
"""A motion's own rate is the video's if it lies in this range. Files round their frame times, hence the margins."""


class VideoOptions(ShotOptions, total=False):
    """The keywords of `record` that can travel to another process."""

    clip: ClipChoice
    duration: float | None
    fps: float | None
    camera: Camera | Sequence[Camera] | None
    follow: Node | str | bool | None
    turntable: bool
    size: Size | None


@spell_checked
def record(
    subject: Node,
    path: StrPath,
    *,
    clip: ClipChoice = None,
    update: Callable[[float], object] | None = None,
    duration: float | None = None,
    fps: float | None = None,
    camera: Camera | Sequence[Camera] | None = None,
    follow: Node | str | bool = False,
    turntable: bool = False,
    size: Size | None = None,
    progress: Progress | None = None,
    **options: Unpack[ShotOptions],
) -> Video:
    """Write a subject's motion to an MP4, MOV, WebM or GIF file, or to a folder of PNGs.

    Args:
        subject: A model, or any node. Every model in it plays its `default_clip`.
        path: The output, which appears whole or not at all.
        clip: Another clip to play, or its name or number, or a mapping from each model to one.
        update: Called once for each frame, in order, with the time in seconds, after any clip has set the pose. With a
            `duration`, only a clip that is asked for plays.
        duration: Gives round(duration x fps) frames. Without it, the clip plays from 0 to its end, both included.
        fps: The default is the clip's own rate if that is from 20 to 60, or else 30.
        camera: One, or one for each frame. The default frames the whole motion.
        follow: A node or its name, or True for the subject. The camera travels with it.
        turntable: The camera goes once round. If nothing else moves, that takes 6 seconds.
        size: The default is a calibrated camera's own, or else 1280x720.
        progress: Called after each frame with the number done and the number in all.
        **options: Those of `Camera.looking_at`, such as `view` and `zoom`, and of `Renderer`, such as `style`.
    """
    check_video_path(path)
    recording = Recording(
        subject,
        clip=clip,
        update=update,
        duration=duration,
        fps=fps,
        camera=camera,
        follow=follow,
        turntable=turntable,
        size=size,
        **options,
    )
    return recording.write(path, progress=progress)


class Recording:
    """The plan of a video, from the arguments of `record`: each frame's time, its camera, and the floor.

    The same arguments give the same plan, and its frames can be drawn in any order. So processes can share a video.
    The exception is an `update`, which may be a simulation: its frames come once, in order.
    """

    def __init__(
        self,
        subject: Node,
        *,
        clip: ClipChoice = None,
        update: Callable[[float], object] | None = None,
        duration: float | None = None,
        fps: float | None = None,
        camera: Camera | Sequence[Camera] | None = None,
        follow: Node | str | bool | None = False,
        turntable: bool = False,
        size: Size | None = None,
        **options: Unpack[ShotOptions],
    ) -> None:
        self._update = update
        self._playback = Playback(subject, {} if update and duration is not None and clip is None else clip)
        if duration is None and turntable and not self._playback.duration:
            duration = _TURNTABLE_SECONDS
        cameras = _one_for_each_frame(camera, size) if isinstance(camera, Iterable) else None
        self.fps, self.times = _timeline(self._playback, duration, fps, len(cameras or ()))

        options.setdefault("outputs", ("color",))
        self._shot = shot = Shot(subject, cameras[0] if cameras else cast(Camera | None, camera), size, **options)
        self._cameras, self._threads = cameras, options.get("threads")
        self._camerawork: Camerawork | None = None
        self._spool: Spool | None = None

        followed = subject if follow is True else subject.find(follow) if isinstance(follow, str) else follow or None
        is_bare = not isinstance(subject, Scene) or shot.renderer.floor_height is not None
        needs_camera = bool(followed or turntable) or not shot.aim.is_fixed
        if needs_camera and cameras:
            raise ValueError("each frame has its own camera, so leave out follow, turntable, the view and the angles")
        if needs_camera and shot.aim.camera:  # it starts from where it stands now, wherever an update takes it
            shot.aim = replace(shot.aim, camera=copy_in_place(shot.aim.camera))
        if needs_camera or (is_bare and shot.renderer.floor is True):
            survey = Survey.of(subject, self._rehearsal(keep_cameras=not needs_camera), followed)
            shot.lay_floor(survey)
            if needs_camera:
                self._camerawork = Camerawork(shot, survey, self.fps, len(self) if turntable else None)

    def __len__(self) -> int:
        return len(self.times)

    def frames(self, numbers: range | None = None) -> Generator[Frame, None, None]:
        """Draw the frames of these numbers, or all of them."""
        if self._update and numbers is not None:
            raise ValueError("the frames of a recording that has an update cannot be drawn apart")
        captured: Iterable[tuple[int, Snapshot, Any]] = self._spool or (
            (number, self._shot.capture(), self._given_camera(number))
            for number in self._posing(range(len(self)) if numbers is None else numbers)
        )
        for number, snapshot, camera in captured:
            if work := self._camerawork:
                yield self._shot.draw(snapshot, work.camera(number), work.angle(number))
            else:
                yield self._shot.draw(snapshot, camera)

    def write(self, path: StrPath, numbers: range | None = None, *, progress: Progress | None = None) -> Video:
        """Encode the frames of these numbers, or all of them."""
        unchanged: Frame | None = None  # what every frame has shown, if they were all alike
        with VideoWriter(path, fps=self.fps, threads=self._threads) as writer, closing(self.frames(numbers)) as frames:
            for frame in frames:
                writer.write(frame)
                alike = writer.frame_count == 1 or (unchanged and np.array_equal(frame.rgb, unchanged.rgb))
                unchanged = frame if alike else None
                if progress:
                    progress(writer.frame_count, len(numbers or self))
        if unchanged and (reason := unchanged.why_empty()):
            warnings.warn(f"{path} shows nothing: {reason}", stacklevel=4)
        assert writer.video is not None
        return writer.video

    def _given_camera(self, number: int) -> Any:
        return self._cameras[number] if self._cameras else self._shot.aim.camera

    def _rehearsal(self, keep_cameras: bool) -> Generator[int, None, None]:
        """Go through the motion without drawing. An update cannot be run twice, so what it made is kept."""
        self._spool = Spool() if self._update else None
        with closing(self._posing(range(len(self) if self._update or self._playback.duration else 1))) as numbers:
            for number in numbers:
                yield number
                if self._spool:
                    camera = copy_in_place(self._given_camera(number)) if keep_cameras else None
                    self._spool.add((number, self._shot.capture(), camera))

    def _posing(self, numbers: range) -> Generator[int, None, None]:
        """Put the subject in each frame's pose in turn. Afterwards, undo what the clips did."""
        with self._playback.keeping_poses():
            for number in numbers:
                time = self.times.item(number)
                self._playback.pose(time)
                if self._update:
                    self._update(time)
                yield number


def _one_for_each_frame(cameras: Iterable[Camera], size: Size | None) -> list[Camera]:
    listed = list(cameras)
    if not listed or not all(isinstance(camera, Camera) for camera in listed):
        raise TypeError(f"camera must be a Camera, or one for each frame, not {reprlib.repr(cameras)}")
    if size is None and len({camera.size for camera in listed}) > 1:
        raise ValueError("the cameras are not all calibrated for one size of picture: give the video's size")
    return listed


def _timeline(playback: Playback, duration: float | None, fps: float | None, cameras: int) -> tuple[float, Floats]:
    """The video's rate, and the time that each frame shows."""
    if fps is None:
        own = max((clip.fps or 0 for clip in playback.clips), default=0)
        fps = own if _SMOOTH_FPS[0] <= own <= _SMOOTH_FPS[1] else DEFAULT_FPS
    fps = checked_fps(fps)
    if duration is not None:
        count = round(as_positive(duration, "duration") * fps, 0)
        limits.check("frames", count, limits.FRAMES)
        if not count:
            raise ValueError(f"a duration of {duration:g} s holds no frame at {fps:g} fps")
        times = np.arange(count) / fps
    elif cameras and not playback.duration:
        times = np.arange(cameras) / fps
    elif playback.clips:
        times = max(playback.clips, key=lambda clip: clip.duration).frame_times(fps)
    else:
        raise ValueError("the subject has no clip to play: give a clip, a duration, or turntable=True")
    if cameras and cameras != len(times):
        raise ValueError(
            f"there are {cameras} cameras for {len(times)} frames at {fps:g} fps: give one for each,"
            f" or another fps, or duration={cameras / fps:.6g}"
        )
    return fps, times
