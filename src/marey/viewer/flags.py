"""The view, as flags for `marey render`."""

import math
import shlex

import numpy as np

from marey.maths.arrays import Floats
from marey.maths.quaternion import Quaternion
from marey.motion.model import Model
from marey.rendering.renderer import Renderer
from marey.scene.graph.node import Node
from marey.viewer.orbit import Orbit
from marey.viewer.overlay import plain
from marey.viewer.player import Player

_MOST_ROLL = 1e-3
"""In radians: under a pixel at the edge of the picture. `--eye` and `--target` make a level camera."""


def render_flags(subject: Node, first_matrix: Floats, player: Player, orbit: Orbit, renderer: Renderer) -> str:
    """The command finds the subject at `first_matrix`, so the camera makes up for any move that it has made since."""
    pose = _pose_flags(subject, player)
    file_from_world = first_matrix @ np.linalg.pinv(subject.world_matrix)
    if isinstance(subject, Model) and "--joint" in pose:  # which leaves the base at rest, wherever a clip took it
        file_from_world = file_from_world @ _rest_from_posed(subject)
    return shlex.join(map(plain, _camera_flags(orbit, renderer, file_from_world) + pose))


def _rest_from_posed(model: Model) -> Floats:
    """The shift and the turn about Z that take the base back to rest. Undoing its lean too would tilt the floor."""
    posed = model.base.world_matrix.copy()
    with model.keeping_pose():
        model.rest()
        rest = model.base.world_matrix.copy()
    turn = rest @ np.linalg.pinv(posed)
    angle = math.atan2(turn[1, 0] - turn[0, 1], turn[0, 0] + turn[1, 1])
    heading = Quaternion.from_axis_angle((0, 0, 1), angle)
    return Node(position=rest[:3, 3] - heading.apply(posed[:3, 3]), rotation=heading).matrix


def _camera_flags(orbit: Orbit, renderer: Renderer, file_from_world: Floats) -> list[str]:
    camera, (width, height) = orbit.camera, renderer.size
    right, up = (file_from_world[:3, :3] @ axis for axis in (camera.right, camera.up))
    if abs(right[2]) > _MOST_ROLL * np.linalg.norm(right) or up[2] < 0:
        raise ValueError("the camera is rolled, and marey render has no flag for that")
    aside = math.dist(camera.position[:2], orbit.pivot[:2])  # from above, this is all that tells the picture's turn
    decimals = max(0, 4 - math.floor(math.log10(min(aside or 1.0, camera.height or math.inf))))
    eye, target = (
        ",".join(_number(value, decimals) for value in (file_from_world @ (*point, 1))[:3])
        for point in (camera.position, orbit.pivot)
    )
    lens = ["--fov", f"{math.degrees(camera.fov_y):.6g}"] if camera.fov_y else ["--view-height", f"{camera.height:.6g}"]
    flags = ["--eye", eye, "--target", target, *lens, "--size", f"{width}x{height}"]
    return flags + ["--style", renderer.style] * (renderer.style != "solid") + ["--no-shadows"] * (not renderer.shadows)


def _pose_flags(subject: Node, player: Player) -> list[str]:
    """The clip and its time or, if the joints have been moved away from that, the joints."""
    clip = next(iter(player.playback.clips), None)
    timing = ["--time", _number(player.time, 4)] if clip else []
    if not isinstance(subject, Model):
        return timing
    names, values = subject.joint_names, subject.joint_values
    if names and not np.allclose(values, subject.joint_trajectory(clip, player.time) if clip else 0):
        moved = np.flatnonzero(values).tolist() or [0]
        return [word for index in moved for word in ("--joint", f"{names[index]}={_number(values[index], 5)}")]
    is_chosen = clip is not subject.default_clip and clip in subject.clips
    return (["--clip", str(subject.clips.index(clip))] if clip and is_chosen else []) + timing


def _number(value: float, decimals: int) -> str:
    return np.format_float_positional(round(value, decimals) + 0.0, trim="-")
