"""The view, as flags for `marey render`."""

import math
import shlex

import numpy as np

from marey.maths.arrays import Floats
from marey.motion.model import Model
from marey.rendering.renderer import Renderer
from marey.scene.graph.node import Node
from marey.viewer.marks import plain
from marey.viewer.orbit import Orbit
from marey.viewer.player import Player


def camera_flags(orbit: Orbit, renderer: Renderer, file_from_world: Floats) -> list[str]:
    """`file_from_world` undoes the subject's moves, since the command will find it where its file puts it."""
    camera, (width, height) = orbit.camera, renderer.size
    aside = math.dist(camera.position[:2], orbit.pivot[:2])  # from above, this is all that tells the picture's turn
    decimals = max(0, 4 - math.floor(math.log10(min(aside or 1.0, camera.height or math.inf))))
    eye, target = (
        ",".join(_number(value, decimals) for value in (file_from_world @ (*point, 1))[:3])
        for point in (camera.position, orbit.pivot)
    )
    lens = ["--fov", f"{math.degrees(camera.fov_y):.6g}"] if camera.fov_y else ["--view-height", f"{camera.height:.6g}"]
    flags = ["--eye", eye, "--target", target, *lens, "--size", f"{width}x{height}"]
    return flags + ["--style", renderer.style] * (renderer.style != "solid") + ["--no-shadows"] * (not renderer.shadows)


def pose_flags(subject: Node, player: Player) -> list[str]:
    """The clip and its time or, if the joints have been moved away from that, the joints."""
    clip = next(iter(player.playback.clips), None)
    timing = ["--time", _number(player.time, 4)] if clip else []
    if not isinstance(subject, Model):
        return timing
    names, values = subject.joint_names, subject.joint_values
    if names and not np.allclose(values, subject.joint_trajectory(clip, player.time) if clip else 0):
        moved = np.flatnonzero(values).tolist() or [0]
        return [word for index in moved for word in ("--joint", f"{names[index]}={_number(values[index], 5)}")]
    return (["--clip", str(subject.clips.index(clip))] if clip and clip in subject.clips[1:] else []) + timing


def as_command_line(flags: list[str]) -> str:
    return shlex.join(map(plain, flags))


def _number(value: float, decimals: int) -> str:
    return np.format_float_positional(round(value, decimals) + 0.0, trim="-")
