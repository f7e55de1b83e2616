"""`chronophotograph`: a whole motion in one picture, as Étienne-Jules Marey exposed it on one plate.

The picture is a weighted sum of ordinary ones. The first shows every pose, and each later one leaves out the oldest
that remain, so a pose is as solid as the sum of the exposures that it takes part in. Unlike see-through materials, that
shows only a pose's outer surface, and fades its shadow with it.
"""

import math
from collections.abc import Iterable
from dataclasses import replace
from typing import Any

import numpy as np

from marey import limits
from marey.maths.arrays import Floats, Size
from marey.rendering.aiming import Aim, with_lights_turned
from marey.rendering.frame import Frame
from marey.rendering.playback import ClipChoice, Playback
from marey.rendering.renderer import Renderer
from marey.scene.cameras.camera import Camera
from marey.scene.cameras.framing import DEFAULT_VIEW
from marey.scene.graph.copying import copy_in_place
from marey.scene.graph.hull import Hull, bounds_of, centre_of, outermost
from marey.scene.graph.node import Node
from marey.scene.helpers import Floor, Text, Trail
from marey.scene.lights import Light
from marey.scene.scene import Scene
from marey.scene.upright import YUp

_MOST_POSES = 1000
_MOST_EXPOSURES = 12
_FAINTEST, _BOLDEST = 0.36, 0.8
_TRAIL_STEPS = 400
_THROUGH = 0.65
_WIDTH, _HEIGHTS = 1920, (400, 1080)
_FIELD_OF_VIEW = math.radians(20)
"""Along the longer side. A long lens sees every pose from nearly the same angle."""
_ELEVATION = 7
_ELEVATION_IN_PLACE = 24
"""Poses that share a spot are seen from higher up, where a level sweep shows as an arc."""
_AHEAD_OF_SIDE = 12
"""Degrees by which the camera stands ahead of the side view, so that a figure's two halves do not hide each other."""
_SPREAD_AZIMUTH = -55
"""Degrees from a subject's front, for poses that are moved apart: mostly its side, with some of its face."""


def chronophotograph(
    model: Node,
    clip: ClipChoice = None,
    poses: int = 8,
    *,
    trail: Node | str | Iterable[Node | str] = (),
    spread: bool | None = None,
    camera: Camera | None = None,
    size: Size | None = None,
    **options: Any,
) -> Frame:
    """Draw a motion as a row of poses, evenly spaced in time, from a faint first one to a solid last one.

    Args:
        model: A model, or any node that holds models. It is left as it was: the frame's ids are those of copies.
        clip: A clip, or its name or number, or a mapping from each model to one. The default is each model's first.
        poses: How many to draw, the first and the last included.
        trail: Nodes, or their names, whose paths are drawn.
        spread: Whether to move the poses apart, from left to right. The default does if the motion stays in place and
            there is no trail, which would then not be the true path.
        camera: The default frames every pose, and sees a motion that travels from the side.
        size: The default is 1920 wide, and as high as the row needs.
        **options: Those of `Camera.looking_at`, such as `view` and `zoom`, and of `Renderer`, such as `style`.
    """
    playback = Playback(model, clip)
    if not playback.duration:
        raise ValueError(f"a chronophotograph needs a motion, but {model!r} has no clip that lasts any time")
    if not (isinstance(poses, int | np.integer) and 1 <= poses <= _MOST_POSES):
        raise ValueError(f"poses must be a whole number from 1 to {_MOST_POSES}, not {poses!r}")
    limits.check("nodes", poses * sum(1 for mover in playback.movers for _ in mover.walk()), limits.NODES)
    aim = Aim.taken_from(options, camera)
    paths = _paths(model, playback, trail)
    shares = np.linspace(0, 1, poses) if poses > 1 else np.ones(1)
    movers = [mover for mover in playback.movers if all(node.visible for node in (mover, *mover.ancestors()))]
    if not movers:
        raise ValueError("a chronophotograph needs a motion, but all that the clip moves is hidden")
    outlines, ghosts, hulls = [Hull(mover) for mover in movers], [], []
    with playback.keeping_poses():
        for share in shares:
            playback.pose(share * playback.duration)
            ghosts.append(_ghost(movers, is_last=share == 1))
            hulls.append(outermost(*(outline.points() for outline in outlines)))
        scenery = _scenery(model, movers)

    spread = _stays_in_place(hulls) and not paths if spread is None else spread
    aim = _facing(aim, hulls, _front(movers[0]) if spread else None)
    right = aim.rotation().apply((1, 0, 0))
    sweep = right * _spacing(hulls, right) * (poses - 1) * spread
    for ghost, share in zip(ghosts, shares, strict=True):
        ghost.position = share * sweep
    # In one solid colour: a fading trail looks beaded wherever it overlaps itself.
    trails = [Trail(path + np.linspace(0, sweep, len(path)), width=3) for path in paths]
    seen = [hull + share * sweep for hull, share in zip(hulls, shares, strict=True)]
    seen += [Hull(scenery).points()] if np.ptp(scenery.bounds(), axis=0).any() else []
    points = np.concatenate([*seen, *(each.positions for each in trails)], dtype=np.float64)
    for node in (*ghosts, *trails):
        node.set_parent(scenery)

    size = aim.size(size) if size is not None or camera else _size_for(points, aim)
    aim = aim.with_lens(_FIELD_OF_VIEW * size[1] / max(size))
    renderer = Renderer(size, **options)
    if renderer.floor is True:
        renderer.default_floor = floor = Floor.under(bounds_of(points))
        floor.radius *= 0.4  # it fades out behind the row, and leaves a plain backdrop
    camera = aim.camera_for(points, size)
    frame = _expose(scenery, ghosts, camera, renderer)
    return _showing_through(frame, trails, camera, renderer) if trails else frame


def _ghost(movers: list[Node], is_last: bool) -> Node:
    """A copy of all that moves, where it now is in the world. Only the last keeps its lights and text."""
    ghost = Node()
    ghost.add(*map(copy_in_place, movers))
    for node in ghost.walk():
        node.visible &= is_last or not isinstance(node, Light | Text)
    return ghost


def _scenery(subject: Node, movers: list[Node]) -> Node:
    """A copy of all that does not move."""
    if subject in movers:
        return Node()
    scenery = copy_in_place(subject)
    for node, twin in zip(subject.walk(), scenery.walk(), strict=True):
        twin.visible &= node not in movers
    return scenery


def _paths(subject: Node, playback: Playback, trail: Node | str | Iterable[Node | str]) -> list[Floats]:
    """Where each of some nodes goes in the world."""
    names = [trail] if isinstance(trail, Node | str) else trail
    if not (nodes := [subject.find(name) if isinstance(name, str) else name for name in names]):
        return []
    return list(np.swapaxes(playback.sample(_TRAIL_STEPS, lambda: [node.world_position for node in nodes]), 0, 1))


def _stays_in_place(hulls: list[Floats]) -> bool:
    """Whether some spot lies within every pose's box."""
    low, high = np.transpose([bounds_of(hull) for hull in hulls], (1, 0, 2))
    return bool((low.max(axis=0) <= high.min(axis=0)).all())


def _front(mover: Node) -> Floats:
    """The way that a model faces in the world."""
    return next((child for child in mover.children if isinstance(child, YUp)), mover).forward


def _facing(aim: Aim, hulls: list[Floats], front: Floats | None) -> Aim:
    """Fill in the angles that are not given. A row is seen from low down, with its travel or `front` to the right."""
    if aim.is_fixed or aim.view is not None:
        return aim
    ground = np.array([centre_of(hull)[:2] for hull in hulls])
    x, y = max(ground - ground[0], key=lambda step: step @ step)
    if front is not None:
        azimuth, elevation = math.degrees(math.atan2(front[1], front[0])) + _SPREAD_AZIMUTH, _ELEVATION
    elif math.hypot(x, y) > np.ptp(hulls[0][:, :2], axis=0).max() / 2 and not _stays_in_place(hulls):
        azimuth, elevation = math.degrees(math.atan2(y, x)) - 90 + _AHEAD_OF_SIDE, _ELEVATION
    else:
        azimuth, elevation = DEFAULT_VIEW[0], _ELEVATION_IN_PLACE
    return replace(
        aim,
        azimuth_degrees=azimuth if aim.azimuth_degrees is None else aim.azimuth_degrees,
        elevation_degrees=elevation if aim.elevation_degrees is None else aim.elevation_degrees,
    )


def _spacing(hulls: list[Floats], right: Floats) -> float:
    """The even step along `right` that keeps each pose clear of the next."""
    left_edges, right_edges = np.transpose([bounds_of(hull @ right) for hull in hulls])
    clearances = right_edges[:-1] - left_edges[1:]
    return 1.08 * clearances.max(initial=0)


def _size_for(points: Floats, aim: Aim) -> Size:
    """A size whose shape suits `points`, with some air above and below."""
    width, height, _ = np.ptp(points @ aim.rotation().as_matrix(), axis=0)
    wanted = _WIDTH * 1.3 * height / width if width else math.inf
    return _WIDTH, 8 * round(min(max(wanted, _HEIGHTS[0]), _HEIGHTS[1]) / 8)


def _lit_from_the_front(scenery: Node, camera: Camera, renderer: Renderer) -> Frame:
    """Draw, with the default lights carried round from the default view to this camera's."""
    x, y, _ = camera.right
    angle = math.atan2(y, x) - math.radians(DEFAULT_VIEW[0] + 90)
    return renderer.draw(with_lights_turned(renderer.capture(scenery), angle), camera)


def _expose(scenery: Node, ghosts: list[Node], camera: Camera, renderer: Renderer) -> Frame:
    """Sum the exposures. Depth and ids are those of the first, which holds every pose."""
    first = frame = _lit_from_the_front(scenery, camera, renderer)
    faded = min(len(ghosts), _MOST_EXPOSURES) - 1
    # The last pose stands a clear step above the rest, so that the eye knows where the motion ends.
    opacities = [*np.geomspace(_FAINTEST, _BOLDEST, faded), 1.0]
    color, cover = np.zeros(first.rgb.shape, np.float32), np.zeros((*first.rgb.shape[:2], 1), np.float32)
    for number, weight in enumerate(np.diff(opacities, prepend=0).astype(np.float32)):
        if number:
            for ghost in ghosts[: number * (len(ghosts) - 1) // faded]:
                ghost.visible = False
            frame = _lit_from_the_front(scenery, camera, renderer)
        share = weight if frame.alpha is None else frame.alpha[..., None] * (weight / 255)
        color += frame.rgb * share
        cover += share
    rgb = np.rint(color / np.maximum(cover, 1e-9)).astype(np.uint8)
    return first.with_color(rgb, None if first.alpha is None else np.rint(255 * cover[..., 0]).astype(np.uint8))


def _showing_through(frame: Frame, trails: list[Trail], camera: Camera, like: Renderer) -> Frame:
    """Lay the trails faintly over the picture, since a path mostly runs inside the parts that follow it."""
    renderer = Renderer(like.size, samples=like.samples, backend=like.backend, outputs=["color"], background=None)
    alone = renderer.render(Scene(*map(copy_in_place, trails)), camera).rgba
    seen = alone[..., 3] > 0
    rgb = frame.rgb.copy()
    rgb[seen] = np.rint(rgb[seen] + _THROUGH * alone[seen, 3:] / 255 * (alone[seen, :3].astype(float) - rgb[seen]))
    return frame.with_color(rgb, frame.alpha)
