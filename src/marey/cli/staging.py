"""From the flags to the subject: models loaded, given their motions and lined up."""

import math
from collections.abc import Callable, Collection, Sequence
from dataclasses import asdict, dataclass, replace
from typing import Any, TypeVar

import click
import numpy as np

from marey.cli import flags
from marey.cli.console import say
from marey.cli.options import Composition, Loading, Looks, Motion, Viewpoint
from marey.files import expanded
from marey.formats.loading import load
from marey.formats.registry import identify
from marey.motion.clip import Clip, chosen_clip
from marey.motion.joint import doubt_of_radians
from marey.motion.model import Model
from marey.rendering.lineup import Row, side_by_side
from marey.rendering.renderer import RenderOptions
from marey.scene import helpers
from marey.scene.background import as_background
from marey.scene.cameras.framing import framed_bounds
from marey.scene.graph.node import Node

Value = TypeVar("Value")


@dataclass(frozen=True)
class LoadedSubject:
    """What a command draws, and the clip that each model in it plays."""

    subject: Node
    clips: dict[Model, Clip]
    models: list[Model]


def load_models(files: tuple[str, ...], loading: Loading, load: Callable[..., Model] = load) -> list[Model]:
    ups, scales = one_each(loading.up, len(files), "--up", None), one_each(loading.scale, len(files), "--scale", 1.0)
    return [
        load(
            file,
            up=up,
            scale=scale,
            packages=dict(own.packages),
            arguments=dict(own.arguments),
            collision=own.collision,
            mesh_up=own.mesh_up,
            fps=own.source_fps,
            skeleton=own.skeleton,
            bone_size=own.bone_size or 1.0,
            body=own.body,
        )
        for file, up, scale, own in zip(files, ups, scales, share_out(loading, files), strict=True)
    ]


def share_out(loading: Loading, files: Collection[str]) -> list[Loading]:
    """Each file's flags. One that only some of the files take, such as --package, goes to those alone."""
    names = asdict(loading).keys()

    def refused_by(file: str) -> set[str]:
        try:
            kind = identify(expanded(file))
        except (OSError, ValueError):  # loading it will say so
            return set()
        return {name for name in names if not kind.takes(name.removeprefix("source_"))}

    refused = list(map(refused_by, files))
    by_all = set(names).intersection(*refused)
    return [replace(loading, **{name: getattr(Loading(), name) for name in own - by_all}) for own in refused]


def with_motions(
    models: list[Model],
    motion: Motion,
    viewpoint: Viewpoint,
    fps: float | None,
    report: Callable[[str], object] = say,
    arrange: str | None = None,
) -> LoadedSubject:
    """Give each model its motion. One model with several motions plays them side by side, or else in one place."""
    if sum(map(bool, (motion.sources, motion.clips, motion.joints))) > 1:
        raise click.UsageError("--motion, --clip and --joint each set the pose: give only one of them")
    usable = ("--clip", "--start", "--end", *(("--joint", "--degrees") if motion.joints else ()))
    if not motion.sources and (needless := [name for name in flags.given(motion) if name not in usable]):
        raise click.UsageError(f"{needless[0]} says how to read a motion's file, so it needs --motion")
    if len(models) == 1:
        models = models + [models[0].copy() for _ in max(motion.sources, motion.episodes, motion.clips, key=len)[1:]]
    files = one_each(motion.sources, len(models), "--motion", None)
    names = one_each(motion.clips, len(models), "--clip", None)
    episodes = one_each(motion.episodes, len(models), "--episode", None)
    clips = {}
    for model, file, name, episode in zip(models, files, names, episodes, strict=True):
        if motion.joints:
            model.set_joints(dict(motion.joints), degrees=motion.degrees)
            if not motion.degrees and (doubt := doubt_of_radians(model.joints, dict(motion.joints))):
                raise click.UsageError(doubt)
        elif file is not None:
            from marey.formats.captures import may_be_capture
            from marey.formats.logs.options import LogOptions
            from marey.formats.motion_files import load_motion

            # A person's motion has a rate of its own, which the video's must not replace.
            options = log_options(motion, None if may_be_capture(file, model, LogOptions()) else fps)
            clips[model] = load_motion(file, model, episode=episode, report=report, **options)
        elif name is not None or model.clips:
            clips[model] = _own_clip(model, name)
    if motion.start is not None or motion.end is not None:
        clips = _trimmed(clips, motion.start or 0.0, motion.end)
    if len(models) == 1:
        return LoadedSubject(models[0], clips, models)
    if arrange not in (None, "row"):
        (group := Node()).add(*models)
        return LoadedSubject(group, clips, models)
    return LoadedSubject(
        side_by_side(*models, clip=clips, view=viewpoint.view, azimuth_degrees=viewpoint.azimuth), clips, models
    )


def without_forces(motion: Motion, composition: Composition) -> Motion:
    """The columns that --arrow takes from the motion's own log are not joints."""
    labels = [
        label.strip() for _, text in composition.arrows if "," in text and ":" not in text for label in text.split(",")
    ]
    if not (labels and motion.sources) or isinstance(motion.column_names, Sequence):
        return motion
    return replace(motion, column_names=dict.fromkeys(labels) | dict(motion.column_names or {}))


def log_options(motion: Motion, fps: float | None) -> dict[str, Any]:
    """The keywords of `load_motion` that the flags give to every log."""
    return {
        "topic": motion.topics,
        "key": motion.keys,
        "joints": motion.column_names,
        "joint_order": motion.joint_order,
        "fps": motion.rate or fps,
        "degrees": motion.degrees,
        "rescale": dict(motion.rescale),
        "quaternion_order": motion.quaternion_order,
        "base": motion.base,
        "clock": motion.clock,
    }


def apply_looks(subject: Node, looks: Looks, clips: dict[Model, Clip] | None = None) -> dict[str, Any]:
    """Add the helpers that `looks` asks for to `subject`, and give the rest as options for a `Renderer`.

    Captions for the models of a row stay clear of the `clips` that are to play.
    """
    for pattern in looks.axes:
        length = 0.12 * (np.ptp(framed_bounds(subject), axis=0).max() or 1.0)
        for node in subject.find_all(pattern) or [subject.find(pattern)]:
            node.add(helpers.Axes(length / (np.abs(node.world_scale).max() or 1.0)))
    if isinstance(subject, Row) and len(looks.captions) == len(subject.children):
        subject.label(looks.captions, clips or {})
    else:
        subject.add(*map(helpers.Caption, looks.captions))
    if looks.no_floor and (looks.floor or looks.floor_height is not None):
        needless = "--floor" if looks.floor else "--floor-height"
        raise click.UsageError(f"--no-floor leaves no floor for {needless}: give only one of them")
    options = {
        name: value for name in RenderOptions.__annotations__ if (value := getattr(looks, name, None)) is not None
    }
    options |= {"floor": looks.floor or not looks.no_floor} | ({"shadows": False} if looks.no_shadows else {})
    if looks.background is not None:
        options["background"] = as_background(flags.split_gradient(looks.background), "--background")
    return options


def _trimmed(clips: dict[Model, Clip], start: float, end: float | None) -> dict[Model, Clip]:
    """A clip that is over before `start` holds its last pose, if another goes on."""
    if not clips:
        raise click.UsageError("--start and --end need a motion: give --motion")
    if not 0 <= start < (end or math.inf):
        raise click.UsageError(f"--start must be 0 or more, and before --end, not {start:g}")
    if start > (longest := max(clip.duration for clip in clips.values())):
        raise ValueError(f"--start is {start:g} s, but the motion ends at {longest:g} s")
    return {model: clip.trim(min(start, clip.duration), end) for model, clip in clips.items()}


def _own_clip(model: Model, name: str | None) -> Clip:
    return (model.default_clip or model.clips[0]) if name is None else chosen_clip(model.clips, name, model.name)


def one_each(values: tuple[Value, ...], count: int, flag: str, default: Any) -> list[Any]:
    if len(values) not in (0, 1, count):
        raise click.UsageError(f"give {flag} once, or once for each model: not {len(values)} times for {count}")
    return list(values) if len(values) == count else [values[0] if values else default] * count
