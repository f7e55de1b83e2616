"""From the flags to what a video adds to its models: footage, ghosts, colours, trails and forces."""

from collections.abc import Callable
from dataclasses import replace
from pathlib import PurePath
from typing import Any

import click

from marey.cli.options import VIEWS, Composition, Looks, Motion, Viewpoint
from marey.cli.staging import LoadedSubject, log_options, one_each, with_motions
from marey.files import expanded
from marey.formats.logs.opening import kind_of
from marey.motion.clip import Clip
from marey.motion.model import Model
from marey.video.footage import Footage, as_footage
from marey.video.forces import Force

_FOOTAGE = "--background VIDEO"
_NEEDS = {
    "--footage-offset": (_FOOTAGE, "--stream", "--beside"),
    "--footage-depth": (_FOOTAGE, "--stream"),
    **dict.fromkeys(("--footage-depth-unit", "--footage-depth-margin"), ("--footage-depth",)),
    **dict.fromkeys(("--ghost-color", "--ghost-opacity"), ("--ghost", "--ghost-key")),
    **dict.fromkeys(("--arrow-scale", "--arrow-local"), ("--arrow",)),
    "--trail-duration": ("--trail",),
}
"""Each of these flags means nothing without one of the others."""


def check_needs(given: list[str], looks: Looks) -> None:
    if "--stream" in given and looks.background is not None:
        raise click.UsageError("--stream and --background both set the background: give only one of them")
    present = {*given, *[_FOOTAGE] * bool(as_footage(looks.background))}
    for name in given:
        if name in _NEEDS and present.isdisjoint(_NEEDS[name]):
            raise click.UsageError(f"{name} needs {' or '.join(_NEEDS[name])}")


def own_motions(loaded: LoadedSubject, motion: Motion) -> dict[Model, Motion]:
    """The flags of each model's motion, with only its own file and episode."""
    count = len(loaded.models)
    sources, episodes = (
        one_each(motion.sources, count, "--motion", None),
        one_each(motion.episodes, count, "--episode", None),
    )
    return {
        model: replace(motion, sources=(source,) if source else (), episodes=(episode,) if episode else ())
        for model, source, episode in zip(loaded.models, sources, episodes, strict=True)
    }


def footage_of(
    motion: Motion, looks: Looks, composition: Composition, fps: float | None
) -> tuple[Footage | None, list[Footage]]:
    """What lies behind one model, and what stands beside it. `--start` cuts both, as it does the motion."""
    offset = (composition.offset or 0) + (motion.start or 0)

    def named(name: str) -> Footage:
        if footage := as_footage(name):
            return replace(footage, offset=offset)
        for log, camera in (name, None), name.rpartition(":")[::2]:
            if log and kind_of(expanded(log)):
                return Footage(log, offset=offset, stream=camera)
        if not motion.sources:
            raise click.UsageError(f"{name} is not a video or a log, so it must be a camera in the log of --motion")
        episode, reading = next(iter(motion.episodes), None), log_options(motion, fps)
        return Footage(motion.sources[0], offset=offset, stream=name, episode=episode, motion_options=reading)

    name = composition.stream or (looks.background if as_footage(looks.background) else None)
    behind = named(name) if name else None
    if behind and composition.measured:
        margin = behind.depth_margin if composition.depth_margin is None else composition.depth_margin
        behind = replace(behind, depth=composition.measured, depth_unit=composition.measured_unit, depth_margin=margin)
    return behind, list(map(named, composition.beside))


def marks_of(
    motions: dict[Model, Motion], composition: Composition, fps: float | None, report: Callable[[str], object]
) -> dict[str, dict[Model, Any]]:
    """The keywords of `record` that differ from model to model."""
    marks: dict[str, dict[Model, Any]] = {}
    for name, values in ("color", composition.colors), ("opacity", composition.opacities):
        each = zip(motions, one_each(values, len(motions), f"--{name}", None), strict=True)
        marks[name] = {model: value for model, value in each if value not in (None, "own")}
    ghosted = motions if composition.ghost or composition.ghost_key else {}
    marks["ghost"] = {model: _ghost(model, motion, composition, fps, report) for model, motion in ghosted.items()}
    marks["forces"] = {
        model: [_force(model, motion, *arrow, composition, fps) for arrow in composition.arrows]
        for model, motion in motions.items()
    }
    return marks


def other_viewpoint(name: str) -> Viewpoint:
    """From what `--also` names: a view, a calibration's file, or a node."""
    if name.lower() in VIEWS:
        return Viewpoint(view=name.lower())
    return Viewpoint(calibration=name) if expanded(name).is_file() else Viewpoint(node=name)


def _ghost(
    model: Model, motion: Motion, composition: Composition, fps: float | None, report: Callable[[str], object]
) -> Clip:
    """A file is read as that of --motion is."""
    name = composition.ghost
    if name and (name in model.clips or not (PurePath(name).suffix or expanded(name).exists())):
        motion = Motion(clips=(name,), start=motion.start, end=motion.end)
    elif name or motion.sources:
        keys = (composition.ghost_key,) if composition.ghost_key else motion.keys
        motion = replace(motion, sources=(name,) if name else motion.sources, clips=(), joints=(), keys=keys)
    else:
        raise click.UsageError("--ghost-key names an array in the file of --ghost or --motion: give one of them")
    return with_motions([model], motion, Viewpoint(), fps, report).clips[model]


def _force(model: Model, motion: Motion, node: str, text: str, composition: Composition, fps: float | None) -> Force:
    """`text` names columns, or an array, in the motion's log or in the file that stands before a colon."""
    from marey.formats.motion_files import read_columns

    file, _, columns = text.rpartition(":")
    if not (file or motion.sources):
        raise click.UsageError(f"--arrow {node}={text} needs --motion, or a file: {node}=FILE:{text}")
    reading = (
        {"fps": motion.rate or fps}
        if file
        else log_options(motion, fps) | {"episode": next(iter(motion.episodes), None)}
    )
    path = file or motion.sources[0]
    times, vectors = read_columns(path, [name.strip() for name in columns.split(",")], model, **reading)
    if vectors.shape[1] != 3:
        raise ValueError(f"{path}: an arrow needs 3 columns, but {columns!r} gives {vectors.shape[1]}")
    return Force(
        model.find(node),
        vectors,
        times=times - (motion.start or 0),
        local=composition.local,
        scale=composition.arrow_scale,
    )
