"""`record`: from a subject in motion to a video."""

import warnings
from collections.abc import Callable, Generator, Iterable, Iterator
from contextlib import closing
from dataclasses import replace
from typing import Any

import numpy as np

from marey import limits
from marey.drawlist.snapshot import Snapshot
from marey.files import StrPath
from marey.maths.arrays import Floats, Size, as_positive
from marey.motion.clip import DEFAULT_FPS
from marey.rendering.aiming import Aim, with_lights_turned
from marey.rendering.frame import Frame
from marey.rendering.playback import ClipChoice, Playback
from marey.rendering.renderer import Renderer
from marey.scene.cameras.camera import Camera
from marey.scene.cameras.framing import widest_fov
from marey.scene.graph.copying import copy_in_place
from marey.scene.graph.node import Node
from marey.scene.scene import Scene
from marey.video.camerawork import Camerawork, Survey
from marey.video.result import Video
from marey.video.spool import Spool
from marey.video.writer import VideoWriter, check_video_path, checked_fps

Progress = Callable[[int, int], object]

_TURNTABLE_SECONDS = 6.0
_SMOOTH_FPS = 19.9, 60.1
"""A motion's own rate is the video's if it lies in this range. Files round their frame times, hence the margins."""


def record(
    subject: Node,
    path: StrPath,
    *,
    clip: ClipChoice = None,
    update: Callable[[float], object] | None = None,
    duration: float | None = None,
    fps: float | None = None,
    camera: Camera | None = None,
    follow: Node | str | bool = False,
    turntable: bool = False,
    progress: Progress | None = None,
    **options: Any,
) -> Video:
    """Write a subject's motion to an MP4, MOV, WebM or GIF file, or to a folder of PNGs.

    Args:
        subject: A model, or any node. Every model in it plays its first clip.
        path: The output, which appears whole or not at all.
        clip: Another clip to play, or its name or number, or a mapping from each model to one.
        update: Called once for each frame, in order, with the time in seconds, after any clip has set the pose. With a
            `duration`, only a clip that is asked for plays.
        duration: Gives round(duration x fps) frames. Without it, the clip plays from 0 to its end, both included.
        fps: The default is the clip's own rate if that is from 20 to 60, or else 30.
        camera: The default frames the whole motion.
        follow: A node or its name, or True for the subject. The camera travels with it.
        turntable: The camera goes once round. If nothing else moves, that takes 6 seconds.
        progress: Called after each frame with the number done and the number in all.
        **options: Those of `Camera.looking_at`, such as `view` and `zoom`, and of `Renderer`, such as `size`.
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
        camera: Camera | None = None,
        follow: Node | str | bool | None = False,
        turntable: bool = False,
        size: Size | None = None,
        **options: Any,
    ) -> None:
        self._subject, self._update = subject, update
        self._playback = Playback(subject, {} if update and duration is not None and clip is None else clip)
        if duration is None and turntable and not self._playback.duration:
            duration = _TURNTABLE_SECONDS
        self.fps, self.times = _timeline(self._playback, duration, fps)

        self._aim = Aim.taken_from(options, camera)
        self.size = self._aim.size(size)
        self._aim = self._aim.with_lens(widest_fov(subject, self.size))
        options.setdefault("outputs", ("color",))
        self._renderer = Renderer(self.size, **options)
        self._threads = options.get("threads")
        self._camerawork: Camerawork | None = None
        self._spool: Spool | None = None

        followed = subject if follow is True else subject.find(follow) if isinstance(follow, str) else follow or None
        needs_floor = self._renderer.floor is True and not isinstance(subject, Scene)
        needs_camera = bool(followed or turntable) or not self._aim.is_fixed
        if needs_camera and camera:  # it starts from where it stands now, wherever an update takes it
            self._aim = replace(self._aim, camera=copy_in_place(camera))
        if needs_floor or needs_camera:
            survey = self._survey(followed, keep_camera=not needs_camera)
            if needs_floor:
                self._renderer.default_floor = survey.floor()
            if needs_camera:
                self._camerawork = Camerawork(survey, self._aim, self.size, self.fps, len(self) if turntable else None)

    def __len__(self) -> int:
        return len(self.times)

    def frames(self, numbers: range | None = None) -> Generator[Frame, None, None]:
        """Draw the frames of these numbers, or all of them."""
        if self._update and numbers is not None:
            raise ValueError("the frames of a recording that has an update cannot be drawn apart")
        captured: Iterable[tuple[int, Snapshot, Any]] = self._spool or (
            (number, self._renderer.capture(self._subject), self._aim.camera)
            for number in self._posing(range(len(self)) if numbers is None else numbers)
        )
        for number, snapshot, camera in captured:
            if work := self._camerawork:
                yield self._renderer.draw(with_lights_turned(snapshot, work.angle(number)), work.camera(number))
            else:
                yield self._renderer.draw(snapshot, camera)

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
            warnings.warn(f"{path} shows nothing: {reason}", stacklevel=3)
        assert writer.video is not None
        return writer.video

    def _survey(self, followed: Node | None, keep_camera: bool) -> Survey:
        """Go through the motion without drawing. An update cannot be run twice, so what it made is kept."""
        count = len(self) if self._update or self._playback.duration else 1
        survey = Survey(self._subject, followed, count)
        self._spool = Spool() if self._update else None
        for number in self._posing(range(count)):
            survey.observe(number)
            if self._spool:
                camera = copy_in_place(self._aim.camera) if keep_camera and self._aim.camera else None
                self._spool.add((number, self._renderer.capture(self._subject), camera))
        return survey

    def _posing(self, numbers: range) -> Iterator[int]:
        """Put the subject in each frame's pose in turn. Afterwards, undo what the clips did."""
        with self._playback.keeping_poses():
            for number in numbers:
                time = self.times.item(number)
                self._playback.pose(time)
                if self._update:
                    self._update(time)
                yield number


def _timeline(playback: Playback, duration: float | None, fps: float | None) -> tuple[float, Floats]:
    """The video's rate, and the time that each frame shows."""
    if fps is None:
        own = max((clip.fps or 0 for clip in playback.clips), default=0)
        fps = own if _SMOOTH_FPS[0] <= own <= _SMOOTH_FPS[1] else DEFAULT_FPS
    fps = checked_fps(fps)
    if duration is None:
        if not playback.clips:
            raise ValueError("the subject has no clip to play: give a clip, a duration, or turntable=True")
        return fps, max(playback.clips, key=lambda clip: clip.duration).frame_times(fps)
    count = round(as_positive(duration, "duration") * fps, 0)
    limits.check("frames", count, limits.FRAMES)
    if not count:
        raise ValueError(f"a duration of {duration:g} s holds no frame at {fps:g} fps")
    return fps, np.arange(count) / fps
