"""From models and the flags to a video, or to one frame of it."""

from collections.abc import Callable, Iterator
from dataclasses import replace
from itertools import chain, repeat
from pathlib import Path
from typing import Any

import click

from marey.cli import flags
from marey.cli.cameras import camera_options
from marey.cli.composition import check_needs, footage_of, marks_of, other_viewpoint, own_motions
from marey.cli.console import counted, printable, say
from marey.cli.options import Composition, Looks, Motion, Sensors, VideoFlags, Viewpoint
from marey.cli.staging import LoadedSubject, apply_looks
from marey.formats.calibrations.camera_files import read_rig
from marey.maths.arrays import Size
from marey.motion.clip import Clip
from marey.motion.model import Model
from marey.progress import progress_bar
from marey.rendering.frame import Frame
from marey.scene.graph.node import Node
from marey.video.recording import Recording
from marey.video.sensors import SensorFolders


def video_options(
    loaded: LoadedSubject,
    motion: Motion,
    looks: Looks,
    viewpoint: Viewpoint,
    video: VideoFlags,
    composition: Composition,
    report: Callable[[str], object] = say,
) -> dict[str, Any]:
    """The keywords for a `Recording` of the subject."""
    if composition.camera_path and (others := flags.given(viewpoint)):
        raise click.UsageError(f"--camera-path and {others[0]} both set the camera: give only one of them")
    check_needs(flags.given(composition), looks)
    motions = own_motions(loaded, motion)
    marks = marks_of(motions, composition, video.fps, report)
    marks |= _looped({"clip": loaded.clips, "ghost": marks["ghost"]}, video)
    subjects: dict[Node, list[Model]] = {loaded.subject: loaded.models}
    if composition.arrange == "grid":
        subjects = {model: [model] for model in loaded.models}
    across = 1 + len(composition.also) + len(composition.beside)
    count = len(subjects) * across
    captions, legend, looks = _share_captions(looks, count, len(loaded.models) + len(marks["ghost"]), composition)

    panels: list[Any] = []
    whole = _for_the_whole(looks, video, composition)
    for subject, models in subjects.items():
        animation = _animation_of(models, marks)
        footage, beside = footage_of(motions[models[0]], looks, composition, video.fps)
        views = _views(subject, viewpoint, video, composition, looks.size if count == 1 else None)
        if footage:
            views[0]["background"] = footage
        elif not (loaded.clips or animation["ghost"] or composition.camera_path or beside):
            views[0]["turntable"] = True
        played = {model: clip.trim(0, video.duration) for model, clip in animation["clip"].items()}
        shared = apply_looks(subject, replace(looks, background=None) if footage else looks, played)
        if len(subjects) > 1:
            shared |= animation | {"subject": subject}
        else:
            whole |= animation
        panels += [shared | view | {"caption": next(captions)} for view in views]
        panels += [replace(each, caption=next(captions)) for each in beside]
    panels[0]["legend"] = legend
    whole["columns"] = composition.columns or (across if count > across > 1 else None)
    return whole | (panels[0] if count == 1 else {"panels": panels})


def save_video(loaded: LoadedSubject, output: str, options: dict[str, Any], sensors: Sensors) -> None:
    paths = {"depth": sensors.depth, "ids": sensors.ids, "masks": sensors.masks}
    folders = SensorFolders(output, paths, sensors.depth_unit or 0.001)
    with progress_bar(printable(Path(output).name)) as progress:
        recording = Recording(loaded.subject, sensors=folders.outputs, **options)
        result = recording.write(output, folders=folders, progress=progress)
    width, height = result.size
    say(f"Wrote {output}: {counted(result.frame_count, 'frame')} of {width}x{height} at {result.fps:.4g} fps")


def frame_of_video(loaded: LoadedSubject, options: dict[str, Any], time: float, outputs: tuple[str, ...]) -> Frame:
    """The frame that is nearest to a time of the motion, with the sensor outputs of its first panel."""
    if not (loaded.clips or options.get("duration")):
        options = options | {"fps": 1, "duration": 1, "turntable": False}
    recording, pictures = Recording(loaded.subject, sensors=outputs, **options), list[Any]()
    number = int(abs(recording.times - time).argmin())
    (frame,) = recording.frames(range(number, number + 1), pictures.append)
    return frame if pictures[0] is frame else frame.with_color(getattr(pictures[0], "rgb", pictures[0]))


def _for_the_whole(looks: Looks, video: VideoFlags, composition: Composition) -> dict[str, Any]:
    return {
        "duration": video.duration,
        "fps": video.fps,
        "size": looks.size,
        "crf": video.crf,
        "plot": composition.plots,
        "outline": composition.outline,
        "trail": composition.trails,
        "trail_duration": composition.trail_duration,
        "ghost_color": composition.ghost_color,
        "ghost_opacity": composition.ghost_opacity,
        **({"threads": looks.threads} if looks.threads else {}),
    }


def _looped(motions: dict[str, dict[Model, Clip]], video: VideoFlags) -> dict[str, dict[Model, Clip]]:
    longest = max((clip.duration for clips in motions.values() for clip in clips.values()), default=0.0)
    if not (video.loop and longest):
        return motions
    length = video.duration or longest
    return {key: {model: clip.loop(duration=length) for model, clip in clips.items()} for key, clips in motions.items()}


def _animation_of(models: list[Model], marks: dict[str, dict[Model, Any]]) -> dict[str, Any]:
    own = {key: {model: each[model] for model in models if model in each} for key, each in marks.items()}
    optional = {key: own[key] or None for key in ("ghost", "color", "opacity")}
    return optional | {"clip": own["clip"], "forces": list(chain.from_iterable(own["forces"].values()))}


def _share_captions(
    looks: Looks, panels: int, series: int, composition: Composition
) -> tuple[Iterator[str | None], tuple[str, ...], Looks]:
    """A caption for each panel, a legend for models that overlap, and the looks with any captions that are left."""
    given, without = looks.captions, replace(looks, captions=())
    if len(given) == panels > 1:
        return iter(given), (), without
    overlap = composition.ghost or composition.ghost_key or composition.arrange == "together"
    if overlap and len(given) == series and composition.arrange != "grid":
        return repeat(None), given, without
    if panels > 1:
        return chain(["\n".join(given)], repeat(None)), (), without
    return repeat(None), (), looks


def _views(
    subject: Node, viewpoint: Viewpoint, video: VideoFlags, composition: Composition, size: Size | None
) -> list[dict[str, Any]]:
    """The camera of each panel of one subject. Of those of --also, only a named view follows or turns."""
    moves = {"follow": video.follow, "turntable": video.turntable}
    path = composition.camera_path
    first = {"camera": read_rig(path, size=size)} if path else camera_options(viewpoint, subject, size)
    others = map(other_viewpoint, composition.also)
    return [first | moves, *(camera_options(each, subject, None) | (moves if each.view else {}) for each in others)]
