"""A video's rate, and the moment of the motion that each of its frames shows."""

from collections.abc import Sequence
from typing import TYPE_CHECKING

import numpy as np

from marey import limits
from marey.maths.arrays import Floats, as_positive
from marey.motion.clip import DEFAULT_FPS, Clip
from marey.video.writer import checked_fps

if TYPE_CHECKING:
    from marey.video.decoding.footage_reader import FootageReader

_SMOOTH_FPS = 19.9, 60.1
"""A motion's own rate is the video's if it lies in this range. Files round their frame times, hence the margins."""


def times_of_motion(
    clips: Sequence[Clip], duration: float | None, fps: float | None, cameras: int
) -> tuple[float, Floats]:
    if fps is None:
        own = max((clip.fps or 0 for clip in clips), default=0)
        fps = own if _SMOOTH_FPS[0] <= own <= _SMOOTH_FPS[1] else DEFAULT_FPS
    fps = checked_fps(fps)
    if duration is not None:
        return fps, np.arange(_frames_in(duration, fps)) / fps
    if cameras and not any(clip.duration for clip in clips):
        return fps, np.arange(cameras) / fps
    if not clips:
        raise ValueError("the subject has no clip to play: give a clip, a duration, or turntable=True")
    return fps, max(clips, key=lambda clip: clip.duration).frame_times(fps)


def times_of_footage(
    clips: Sequence[Clip], duration: float | None, fps: float | None, readers: Sequence["FootageReader"]
) -> tuple[float, Floats]:
    """The video lasts while there is both motion and footage, and keeps to the clock of the first footage."""
    clock = readers[0]
    own = clock.fps or DEFAULT_FPS
    fps = checked_fps(own if fps is None else fps)
    motion = max((clip.duration for clip in clips), default=0.0)
    start, end = 0.0, motion if motion and duration is None else np.inf
    for reader in readers:
        start, end = max(start, reader.times[0]), min(end, reader.times[-1])
        stamps = clock.times[slice(*clock.times.searchsorted([start - 0.5 / own, end + 0.5 / own]))]
        if not len(stamps):
            raise ValueError(
                f"{reader.footage.path} runs from {reader.times[0]:.6g} s to {reader.times[-1]:.6g} s of the"
                f" motion's time, which {f'ends at {motion:.6g} s' if motion else 'starts at 0'}: check its offset"
            )
    count = round((stamps[-1] - stamps[0]) * fps) + 1
    limits.check("frames", count, limits.FRAMES)
    times = stamps if count == len(stamps) and fps == own and clock.is_even else stamps[0] + np.arange(count) / fps
    if duration is not None and _frames_in(duration, fps) > count:
        raise ValueError(f"the duration is {duration:g} s, but the footage ends after {count / fps:.6g} s")
    return fps, times if duration is None else times[: _frames_in(duration, fps)]


def _frames_in(duration: float, fps: float) -> int:
    count = round(as_positive(duration, "duration") * fps, 0)
    limits.check("frames", count, limits.FRAMES)
    if not count:
        raise ValueError(f"a duration of {duration:g} s holds no frame at {fps:g} fps")
    return int(count)
