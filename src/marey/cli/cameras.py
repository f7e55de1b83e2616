"""From the flags to a camera."""

import math
from typing import Any

import click
import numpy as np

from marey.cli.options import Viewpoint
from marey.maths.arrays import Size
from marey.rendering.shot import render
from marey.scene.cameras.camera import Camera
from marey.scene.cameras.framing import DEFAULT_VIEW, framed_bounds
from marey.scene.graph.node import Node


def camera_options(flags: Viewpoint, subject: Node, size: Size | None) -> dict[str, Any]:
    """The keywords for `render` or `record`. The lens and the place are each given in at most one way."""
    direction = {"view": flags.view, "azimuth_degrees": flags.azimuth, "elevation_degrees": flags.elevation}
    has_direction = any(value is not None for value in direction.values())
    node = None if flags.node is None else _find_camera(subject, flags.node)
    own = node if isinstance(node, Camera) else None
    parallel = flags.orthographic or flags.view_height
    _at_most_one(
        "the lens",
        {"--camera": own, "--calibration": flags.calibration, "--fov": flags.fov, "--orthographic": parallel},
    )
    if flags.target and not (flags.eye or node):
        raise click.UsageError("--target needs --eye or --camera")
    if (flags.eye or node) and flags.orthographic and not flags.view_height:
        raise click.UsageError("an orthographic camera that you place needs --view-height")
    if flags.view_height and not (flags.eye or node):
        raise click.UsageError(
            "--view-height needs --eye or --camera; to frame the model, use --orthographic and --zoom"
        )

    camera, has_extrinsics = (own, False) if own else _lens(flags, size)
    framed = {"--view, --azimuth, --elevation or --zoom": has_direction or flags.zoom}
    placed = {"--eye": flags.eye} if flags.eye else {"--target": flags.target}
    _at_most_one("the place", framed | {"--camera": node})
    _at_most_one("the place", framed | placed | {"--camera": own, "--calibration": has_extrinsics})
    if camera is None and not (node or flags.eye):
        return direction | {"orthographic": flags.orthographic, "zoom": flags.zoom or 1.0}

    camera = camera or Camera.perspective()
    if flags.eye and not node:
        camera.position = flags.eye
        camera.look_at(flags.target or framed_bounds(subject).mean(axis=0))
    elif node and has_extrinsics:
        node.add(camera)
    elif node and not own:
        _hang(camera, node, flags)
        if not flags.eye and _is_blocked(camera, subject):
            raise click.UsageError(
                f"a camera at the origin of {flags.node} is inside the model: move it with --eye X,Y,Z, in that link's "
                "frame, or give --eye 0,0,0 to keep it there"
            )
    elif not (own or has_extrinsics):
        direction = direction if has_direction else {"azimuth_degrees": DEFAULT_VIEW[0]}
        return direction | {"camera": camera, "zoom": flags.zoom or 1.0}
    return {"camera": camera}


def _hang(camera: Camera, link: Node, flags: Viewpoint) -> None:
    """Fix the camera to a link, in whose frame the eye and the target are."""
    is_optical = "optical" in str(link.name).lower()  # as REP 103 names them
    eye = flags.eye or (0, 0, 0)
    if flags.target:
        camera.position = eye
        camera.look_at(flags.target, up=(0, -1, 0) if is_optical else (0, 0, 1))
        link.add(camera)
    else:
        camera.mount(link, axes="optical" if is_optical else "link")
        camera.position = eye


def _is_blocked(camera: Camera, subject: Node) -> bool:
    """Whether much of what the camera sees is all but touching it."""
    depth = render(subject, camera, size=camera.size or (64, 36), outputs="depth", floor=False, threads=1).depth
    near = 0.06 * np.ptp(framed_bounds(subject), axis=0).max()
    return bool(((depth > 0) & (depth < near)).mean() > 0.4)


def _lens(flags: Viewpoint, size: Size | None) -> tuple[Camera | None, bool]:
    """A new camera, if the flags describe one, and whether it comes with a place."""
    if flags.calibration is not None:
        from marey.formats.calibrations.camera_files import read_calibration

        return read_calibration(flags.calibration, camera=flags.calibration_camera, size=size)
    if flags.calibration_camera is not None:
        raise click.UsageError("--calibration-camera needs --calibration")
    if flags.view_height:
        return Camera.orthographic(flags.view_height), False
    if flags.fov and flags.fov >= 180:
        raise click.UsageError(f"--fov must be under 180 degrees, not {flags.fov:g}")
    return Camera.perspective(math.radians(flags.fov)) if flags.fov else None, False


def _find_camera(subject: Node, name: str) -> Node:
    """The node of this name, or the camera that it holds."""
    node = subject.find(name)
    return next((each for each in (node, *node.children) if isinstance(each, Camera)), node)


def _at_most_one(what: str, ways: dict[str, Any]) -> None:
    if len(given := [flag for flag, value in ways.items() if value]) > 1:
        raise click.UsageError(f"{given[0]} and {given[1]} both set {what} of the camera: give only one of them")
