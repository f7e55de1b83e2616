"""`record`: from a subject in motion to a video."""

import warnings
from collections import Counter
from collections.abc import Callable, Generator, Iterable, Sequence
from contextlib import ExitStack, closing, nullcontext
from dataclasses import replace
from typing import Any

import numpy as np
from typing_extensions import Unpack

from marey import inputs
from marey.files import StrPath
from marey.keywords import spell_checked
from marey.maths.arrays import Floats, Size, as_size
from marey.rendering.aiming import DEFAULT_SIZE
from marey.rendering.frame import Frame
from marey.rendering.playback import ClipChoice
from marey.rendering.survey import Survey
from marey.scene.cameras.camera import Camera
from marey.scene.graph.hull import NOTHING, outermost
from marey.scene.graph.node import Node
from marey.video.animation import AnimatedSubject
from marey.video.layout import Layout
from marey.video.options import RecordOptions, VideoOptions
from marey.video.panel_setup import set_up_panels
from marey.video.panels import FootagePanel, PanelSnapshot, ShotPanel
from marey.video.plots import DARK, LIGHT, Plots
from marey.video.result import Video
from marey.video.sensors import SensorFolders
from marey.video.spool import Spool
from marey.video.timing import times_of_footage, times_of_motion
from marey.video.writer import VideoWriter, check_video_path

Progress = Callable[[int, int], object]

_TURNTABLE_SECONDS = 6.0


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
    depth: StrPath | None = None,
    depth_unit: float = 0.001,
    ids: StrPath | None = None,
    masks: StrPath | None = None,
    progress: Progress | None = None,
    **options: Unpack[RecordOptions],
) -> Video:
    """Write a subject's motion to an MP4, MOV, WebM or GIF file, or to a folder of PNGs.

    Args:
        subject: A model, or any node. Every model in it plays its `default_clip`.
        path: The output, which appears whole or not at all.
        clip: Another clip to play, or its name or number, or a mapping from each model to one.
        update: Called once for each frame, in order, with the time in seconds, after any clip has set the pose. With a
            `duration`, only a clip that is asked for plays.
        duration: Gives round(duration x fps) frames. Without it, the clip plays from 0 to its end, both included.
        fps: The default is the footage's rate, or the clip's own if that is from 20 to 60, or else 30.
        camera: One, or one for each frame. The default frames the whole motion.
        follow: A node or its name, or True for the subject. The camera travels with it.
        turntable: The camera goes once round. If nothing else moves, that takes 6 seconds.
        size: The default is the footage's, or a calibrated camera's own, or else 1280x720.
        depth, ids, masks: Folders for a PNG of each frame: 16-bit depth in steps of `depth_unit` metres, 16-bit ids,
            and 8-bit masks of all that is drawn.
        progress: Called after each frame with the number done and the number in all.
        **options: Those of `Camera.looking_at`, such as `view` and `zoom`, and of `Renderer`, such as `style`. Here the
            `background` may also be a video's path or `Footage`. For the look of models, `color`, `opacity` and
            `outline`. To add to them, `ghost`, `ghost_color`, `ghost_opacity`, `trail`, `trail_duration` and `forces`.
            For the layout, `panels`, `columns`, `plot`, `caption` and `legend`. For the encoder, `crf`.
    """
    check_video_path(path)
    folders = SensorFolders(path, {"depth": depth, "ids": ids, "masks": masks}, depth_unit)
    with inputs.recording():  # so that no output can replace the footage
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
            sensors=folders.outputs,
            **options,
        )
        return recording.write(path, folders=folders, progress=progress)


class Recording:
    """The plan of a video, from the arguments of `record`: its layout, each frame's time and cameras, and the floor.

    The same arguments give the same plan, and its frames can be drawn in any order. So processes can share a video.
    The exception is an `update`, which may be a simulation: its frames come once, in order.
    """

    def __init__(
        self,
        subject: Node,
        *,
        update: Callable[[float], object] | None = None,
        sensors: Sequence[str] = (),
        **options: Unpack[VideoOptions],
    ) -> None:
        """`sensors` are outputs that the first drawn panel must have."""
        self._update, self._threads, self._crf = update, options.get("threads"), options.get("crf")
        size = None if (asked := options.get("size")) is None else as_size(asked)
        self._panels = set_up_panels(subject, update, options, size, sensors)
        self._shots = [panel for panel in self._panels if isinstance(panel, ShotPanel)]
        self._animations: dict[AnimatedSubject, list[ShotPanel]] = {}
        for panel in self._shots:
            self._animations.setdefault(panel.animation, []).append(panel)
        self._schedule(options.get("duration"), options.get("fps"))
        self._plots = Plots(plot, list(self._animations)) if (plot := options.get("plot")) else None
        self._layout = self._arrange(size, options.get("columns"))
        self._theme = DARK if self._shots[0].is_dark else LIGHT
        self._spool: Spool | None = None
        self._survey()
        if self._plots and self._layout:
            self._plots.lay_out(self._layout.plots.size, self.times, self._theme)

    def __len__(self) -> int:
        return len(self.times)

    def frames(
        self, numbers: range | None = None, show: Callable[[Any], object] | None = None
    ) -> Generator[Frame, None, None]:
        """Draw the frames of these numbers, or all. Each picture goes to `show`, and its first render is given."""
        if self._update and numbers is not None:
            raise ValueError("the frames of a recording that has an update cannot be drawn apart")
        numbers = range(len(self)) if numbers is None else numbers
        page = self._layout.blank(self._theme.paper) if self._layout else None
        with ExitStack() as stack:
            for reader in filter(None, (panel.reader for panel in self._panels)):
                stack.callback(reader.close)
            captured = self._spool or stack.enter_context(closing(self._captures(numbers)))
            for number, captures in zip(numbers, captured, strict=True):
                drawn = {panel: panel.draw(number, each) for panel, each in zip(self._shots, captures, strict=True)}
                pictures = [
                    each.draw(number) if isinstance(each, FootagePanel) else drawn[each][1] for each in self._panels
                ]
                if self._layout and page is not None:
                    self._layout.place(pictures, page)
                    if self._plots:
                        self._layout.plots.of(page)[:] = self._plots.draw(number)
                if show:
                    show(pictures[0] if page is None else page)
                yield drawn[self._shots[0]][0]

    def writer(self, path: StrPath, threads: int | None = None) -> VideoWriter:
        return VideoWriter(path, fps=self.fps, threads=threads or self._threads, crf=self._crf)

    def write(
        self,
        path: StrPath,
        numbers: range | None = None,
        *,
        folders: SensorFolders | None = None,
        progress: Progress | None = None,
    ) -> Video:
        """Encode the frames of these numbers, or all of them."""
        unchanged: Frame | None = None  # what every frame has shown, if they were all alike
        with ExitStack() as stack:
            save = stack.enter_context(folders.writing(self._threads)) if folders else None
            writer = stack.enter_context(self.writer(path))
            for frame in stack.enter_context(closing(self.frames(numbers, writer.write))):
                if save:
                    save(frame)
                alike = writer.frame_count == 1 or (unchanged and _look_alike(frame, unchanged))
                unchanged = frame if alike else None
                if progress:
                    progress(writer.frame_count, len(numbers or self))
        if unchanged and (reason := unchanged.why_empty()):
            warnings.warn(f"{path} shows nothing: {reason}", stacklevel=4)
        assert writer.video is not None
        return writer.video

    def _schedule(self, duration: float | None, fps: float | None) -> None:
        clips = [clip for animation in self._animations for clip in animation.clips]
        if readers := [panel.reader for panel in self._shots if panel.reader]:
            self.fps, self.times = times_of_footage(clips, duration, fps, readers)
        else:
            if (
                duration is None
                and any(each.turns for each in self._shots)
                and not any(each.duration for each in clips)
            ):
                duration = _TURNTABLE_SECONDS
            self.fps, self.times = times_of_motion(clips, duration, fps, max(len(each.cameras) for each in self._shots))
        largest = max(animation.largest_force for animation in self._animations)
        for animation, panels in self._animations.items():
            # Over footage, the pose is that of the instant at which the frame was taken.
            reader = next(filter(None, (panel.reader for panel in panels)), None)
            animation.schedule(reader.times[reader.numbers_at(self.times)] if reader else self.times, largest)
        for panel in self._panels:
            if isinstance(panel, FootagePanel):
                panel.times = self.times
            else:
                panel.schedule(self.fps)

    def _arrange(self, size: Size | None, columns: int | None) -> Layout | None:
        if len(self._panels) == 1 and not self._plots:
            self._shots[0].size = self._shots[0].size_for(size) or DEFAULT_SIZE
            return None
        own_sizes = [panel.size_for(None) for panel in self._panels]
        layout = Layout(own_sizes, size, columns, self._plots.columns if self._plots else 0)
        for panel, box in zip(self._panels, layout.boxes, strict=True):
            panel.size = box.size
        return layout

    def _survey(self) -> None:
        """Go through each motion without drawing, if the cameras, the floor or the plots depend on it."""
        surveys: dict[ShotPanel, Survey] = {}
        for animation, panels in self._animations.items():
            followed: list[Node | None] = list(dict.fromkeys(panel.followed for panel in panels if panel.followed))
            if self._update and len(followed) > 1:
                raise ValueError("an update cannot be run twice, so the panels cannot follow different nodes")
            for node in (followed or [None]) if self._plots or any(panel.needs_survey for panel in panels) else ():
                tips = [NOTHING]
                survey = Survey.of(animation.subject, self._survey_poses(animation, tips), node)
                survey = replace(survey, points=outermost(survey.points, *tips))
                surveys |= {panel: replace(survey, path=None) for panel in panels if not panel.followed}
                surveys |= {panel: survey for panel in panels if node and panel.followed is node}
        for panel, survey in surveys.items():
            if panel.needs_survey:
                name = panel.animation.subject.name
                alike = [each for other, each in surveys.items() if other.animation.subject.name == name]
                panel.frame(_widened(survey, alike) if len(self._animations) > 1 else survey, self.fps)

    def _survey_poses(self, animation: AnimatedSubject, tips: list[Floats]) -> Generator[int, None, None]:
        """`tips` gets the outermost ends of arrows. An update cannot be run twice, so what it made is kept."""
        self._spool = Spool() if self._update else None
        with animation.staged():
            for number in range(len(self) if animation.moves else 1):
                animation.pose(number)
                yield number
                if animation.tips:
                    tips[:] = [outermost(*tips, np.array(animation.tips))]
                if self._plots:
                    self._plots.note(animation, number)
                if self._spool:
                    self._spool.add(tuple(panel.capture(number, for_later=True) for panel in self._shots))

    def _captures(self, numbers: Iterable[int]) -> Generator[list[PanelSnapshot], None, None]:
        """Animations that share a subject have it in turn. Any other stays staged to the end."""
        uses = Counter(animation.subject for animation in self._animations)
        with ExitStack() as stack:
            for animation in self._animations:
                if uses[animation.subject] == 1:
                    stack.enter_context(animation.staged())
            for number in numbers:
                captures: dict[ShotPanel, PanelSnapshot] = {}
                for animation, panels in self._animations.items():
                    with animation.staged() if (is_shared := uses[animation.subject] > 1) else nullcontext():
                        animation.pose(number)
                        captures |= {panel: panel.capture(number, for_later=is_shared) for panel in panels}
                yield [captures[panel] for panel in self._shots]


def _look_alike(frame: Frame, other: Frame) -> bool:
    return np.array_equal(frame.rgb, other.rgb) and np.array_equal(frame.alpha, other.alpha)  # type: ignore[arg-type]


def _widened(survey: Survey, alike: Sequence[Survey]) -> Survey:
    """With room for all the motions of one model, so that they are seen at one scale and over one floor."""
    return replace(
        survey,
        points=outermost(*(each.points for each in alike)),
        spans=np.concatenate([each.spans for each in alike]),
        around=outermost(*(each.around for each in alike)),
    )
