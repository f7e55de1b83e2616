"""From models and the flags to a picture and its sensor images."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

import click
import numpy as np

from marey.cli import flags
from marey.cli.cameras import camera_options
from marey.cli.console import say
from marey.cli.options import Composition, Looks, Motion, Picture, Sensors, VideoFlags, Viewpoint
from marey.cli.staging import LoadedSubject, apply_looks
from marey.files import save_together
from marey.rendering.frame import Frame
from marey.rendering.playback import Playback
from marey.rendering.shot import render
from marey.rendering.survey import CONTACT, Survey
from marey.scene.background import as_background, is_solid, names_a_file, names_a_video
from marey.scene.graph.node import Node
from marey.scene.helpers import Floor

_SAMPLED_POSES = 60


def save_picture(
    frame: Frame, loaded: LoadedSubject, outputs: tuple[str, ...], looks: Looks, viewpoint: Viewpoint, sensors: Sensors
) -> None:
    savers: dict[str, Callable[[Path], object]] = dict.fromkeys(outputs, frame.save)
    if sensors.depth:
        savers[sensors.depth] = partial(frame.save_depth, unit=sensors.depth_unit or 0.001)
    if sensors.ids:
        savers[sensors.ids] = frame.save_ids
    save_together(savers)
    if reason := frame.why_empty():
        say(f"Warning: the picture is empty: {reason}")
    is_placed = viewpoint.eye or viewpoint.node
    if (
        (sensors.depth or any(map(flags.holds_arrays, outputs)))
        and is_placed
        and _has_floor(looks)
        and _share_of_floor(frame, loaded.subject) > 0.5
    ):
        say("Warning: most of the picture is the floor, which shows in colour only: its depth is 0. See --no-floor")
    say(f"Wrote {', '.join(savers)}")


def draw_picture(
    loaded: LoadedSubject,
    motion: Motion,
    looks: Looks,
    viewpoint: Viewpoint,
    composition: Composition,
    picture: Picture,
    sensors: Sensors,
) -> Frame:
    several = picture.poses is not None or picture.times is not None
    if picture.poses is not None and picture.times is not None:
        raise click.UsageError("--poses spaces the moments evenly, and --times chooses them: give only one of them")
    if not several and (needless := [name for name in flags.given(picture) if name != "--time"]):
        raise click.UsageError(f"{needless[0]} needs --poses")
    if several and picture.time is not None:
        raise click.UsageError("--time shows one moment, and --poses shows them all: give only one of them")
    if not loaded.clips and (needless := flags.given(picture)):
        raise click.UsageError(f"{needless[0]} needs a motion, and the model has none of its own: give --motion")
    outputs = ("color", "depth", "ids", *dict.fromkeys(sensors.extras))
    composed = flags.given(composition) + ["footage"] * names_a_video(looks.background)
    if several and (needless := [name for name in composed if name != "--trail"]):
        raise click.UsageError(f"--poses cannot be used with {needless[0]}")
    if composed and not several:
        from marey.cli.videos import frame_of_video, video_options

        video = video_options(loaded, motion, looks, viewpoint, VideoFlags(), composition)
        return frame_of_video(loaded, video, picture.time or 0.0, outputs)
    for model, clip in loaded.clips.items():
        model.pose(clip, picture.time or 0.0)
    options: dict[str, Any] = camera_options(viewpoint, loaded.subject, looks.size)
    captions, looks = looks.captions, replace(looks, captions=()) if picture.strips else looks
    options |= apply_looks(loaded.subject, looks) | {"outputs": outputs}
    if several:
        from marey.rendering.chronophotograph import chronophotograph

        options |= {"trail": composition.trails, "spread": picture.spread, "size": looks.size}
        options |= {
            "times": picture.times,
            "ramp": picture.ramp,
            "fade": picture.fade,
            "ground_path": picture.ground_paths,
        }
        subject = _strips(loaded, captions) if picture.strips else loaded.subject
        return chronophotograph(subject, loaded.clips, picture.poses or 1, **options)
    if picture.time is not None and looks.floor_height is None and _has_floor(looks):
        options["floor_height"] = _floor_height_of_motion(loaded)
    return render(loaded.subject, size=looks.size, **options)


def _strips(loaded: LoadedSubject, captions: tuple[str, ...]) -> dict[str, Node]:
    """Each model under its caption, or else its number and its clip's name."""
    if captions and not len(set(captions)) == len(captions) == len(loaded.models):
        raise click.UsageError(
            f"--strips needs a different --caption for each of the {len(loaded.models)} strips, or none"
        )
    names = (getattr(loaded.clips.get(model), "name", None) or model.name or "" for model in loaded.models)
    return dict(
        zip(captions or [f"{number}. {name}" for number, name in enumerate(names, 1)], loaded.models, strict=True)
    )


def _floor_height_of_motion(loaded: LoadedSubject) -> float | None:
    """Where a video's floor would be, so that a moment of a jump shows a jump. None if the model now stands on it."""
    floor = Survey.of(loaded.subject, Playback(loaded.subject, loaded.clips).sampling(_SAMPLED_POSES)).floor()
    low, high = loaded.subject.bounds()[:, 2]
    return floor.position[2] if floor and abs(floor.position[2] - low) > CONTACT * (high - low) else None


def _has_floor(looks: Looks) -> bool:
    if looks.floor or looks.no_floor or looks.background is None:
        return not looks.no_floor
    return not names_a_file(looks.background) and is_solid(as_background(flags.split_gradient(looks.background)))


def _share_of_floor(frame: Frame, subject: Node) -> float:
    """Roughly, taking the camera for a pinhole: the pixels that have no depth, and whose rays land on the floor."""
    floor, pose = Floor.under(subject.bounds()), np.linalg.inv(frame.camera_from_world)
    y, x = np.nonzero(frame.depth[::8, ::8] == 0)
    rays = np.column_stack([8 * x, 8 * y, np.ones(len(x))]) @ (pose[:3, :3] @ np.linalg.inv(frame.K)).T
    rays, eye = rays[rays[:, 2] < 0], pose[:3, 3] - floor.position
    landed = np.linalg.norm(eye - rays * eye[2] / rays[:, 2:], axis=1) < floor.radius
    return float(landed.sum() * (eye[2] > 0) / frame.depth[::8, ::8].size)
