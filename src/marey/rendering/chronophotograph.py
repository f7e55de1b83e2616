"""`chronophotograph`: a whole motion in one picture, as Étienne-Jules Marey exposed it on one plate."""

import math
from collections.abc import Iterable
from dataclasses import replace
from typing import Unpack

import numpy as np

from marey import limits
from marey.keywords import spell_checked
from marey.maths.arrays import Floats, Size
from marey.motion.model import Model
from marey.rendering.aiming import Aim
from marey.rendering.frame import Frame
from marey.rendering.ghosts import GhostedSnapshot, copy_without, fixtures_of
from marey.rendering.playback import ClipChoice, Playback
from marey.rendering.renderer import Renderer
from marey.rendering.shot import Shot, ShotOptions
from marey.rendering.survey import Survey
from marey.scene.cameras.camera import Camera
from marey.scene.cameras.framing import DEFAULT_VIEW, ground_of, heading_degrees
from marey.scene.graph.hull import NOTHING, Hull, bounds_of, centre_of, outermost
from marey.scene.graph.node import Node, copy_in_place
from marey.scene.helpers import Trail
from marey.scene.scene import Scene

_MOST_POSES = 1000
_MOST_EXPOSURES = 12
_FEW_POSES = 8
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


@spell_checked
def chronophotograph(
    model: Node,
    clip: ClipChoice = None,
    poses: int = 8,
    *,
    trail: Node | str | Iterable[Node | str] = (),
    spread: bool | None = None,
    camera: Camera | None = None,
    size: Size | None = None,
    **options: Unpack[ShotOptions],
) -> Frame:
    """Draw a motion as a row of poses, evenly spaced in time, from a faint first one to a solid last one.

    Args:
        model: A model, or any node that holds models. It is left as it was: the frame's ids are those of copies.
        clip: A clip, or its name or number, or a mapping from each model to one. The default is each model's own.
        poses: How many to draw, the first and the last included.
        trail: Nodes, or their names, whose paths are drawn.
        spread: Whether to move the poses apart, from left to right. The default does if the motion stays in place, or
            if a few poses of a lone model mostly hide each other, but not with a trail, which would then be untrue.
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
    shot = Shot(model, camera, size, **options)
    paths = _paths(model, playback, trail)
    shares = np.linspace(0, 1, poses) if poses > 1 else np.ones(1)
    movers = [mover for mover in playback.movers if all(node.visible for node in (mover, *mover.ancestors()))]
    if not movers:
        raise ValueError("a chronophotograph needs a motion, but all that the clip moves is hidden")
    ground = [node for node in ground_of(model) if not node.children and node not in movers]
    outlines, ghosts, hulls = [Hull(mover, ground) for mover in movers], [], []
    with playback.keeping_poses():
        for share in shares:
            playback.pose(share * playback.duration)
            hidden = {*ground, *(fixtures_of(model) if share < 1 else ())}
            ghosts.append(Node())
            ghosts[-1].add(*(copy_without(mover, hidden) for mover in movers))
            hulls.append(outermost(*(outline.points() for outline in outlines)))
        scenery = Node() if model in movers else copy_without(model, movers + ground)

    in_place, homing = _stays_in_place(hulls), np.zeros((poses, 3))
    is_alone = model in movers and not ground and not paths and camera is None
    if is_alone and not in_place and (_pile_up(hulls) if spread is None else spread):
        spread, homing = True, np.array([centre_of(hulls[0]) - centre_of(hull) for hull in hulls]) * (1, 1, 0)
        hulls = [hull + shift for hull, shift in zip(hulls, homing, strict=True)]
    spread = in_place and not paths if spread is None else spread
    aim = _facing(shot.aim, hulls, _heading(movers[0]) if spread else None)
    right = aim.rotation().apply((1, 0, 0))
    sweep = right * _spacing(hulls, right) * (poses - 1) * spread
    for ghost, share, shift in zip(ghosts, shares, homing, strict=True):
        ghost.position = share * sweep + shift
    # In one solid colour: a fading trail looks beaded wherever it overlaps itself.
    trails = [Trail(path + np.linspace(0, sweep, len(path)), width=3) for path in paths]
    seen = [hull + share * sweep for hull, share in zip(hulls, shares, strict=True)]
    fixed = [Hull(scenery).points()] if np.ptp(scenery.bounds(), axis=0).any() else []
    spans = np.array([bounds_of(np.concatenate([hull, *fixed]))[:, 2] for hull in hulls])
    points = np.concatenate([*seen, *fixed, *(each.positions for each in trails)], dtype=np.float64)
    slabs = [copy_in_place(node) for node in ground]
    for node in (*ghosts, *trails, *slabs):
        node.set_parent(scenery)

    if size is None and camera is None:
        shot.renderer.size = _size_for(points, aim)
    width, height = shot.renderer.size
    shot.subject, shot.aim = scenery, aim.with_lens(_FIELD_OF_VIEW * height / max(width, height))
    shot.lay_floor(Survey(points, spans, outermost(NOTHING, *(slab.bounds() for slab in slabs))))
    if shot.floor:
        shot.floor.radius *= 0.4  # it fades out behind the row, and leaves a plain backdrop
    camera = shot.fit(points)
    frame = _expose(shot, ghosts, camera)
    return _showing_through(frame, trails, camera, shot.renderer) if trails else frame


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


def _pile_up(hulls: list[Floats]) -> bool:
    """Whether most poses have their middle within another's box. Many poses are meant to overlap, as in a strobe."""
    low, high = np.transpose([bounds_of(hull) for hull in hulls], (1, 0, 2))
    middles = (low + high)[:, None] / 2
    covers = ((low <= middles) & (middles <= high)).all(axis=-1).sum(axis=1)
    return len(hulls) <= _FEW_POSES and bool(np.mean(covers > 1) > 0.5)


def _heading(mover: Node) -> float:
    """The azimuth that a model or a plain node faces, in degrees."""
    x, y, _ = mover.forward
    return heading_degrees(mover) if isinstance(mover, Model) else math.degrees(math.atan2(y, x))


def _facing(aim: Aim, hulls: list[Floats], heading: float | None) -> Aim:
    """Fill in the angles that are not given. A row is seen from low down, with its travel or `heading` to the right."""
    if aim.is_fixed or aim.view is not None:
        return aim
    ground = np.array([centre_of(hull)[:2] for hull in hulls])
    x, y = max(ground - ground[0], key=lambda step: step @ step)
    if heading is not None:
        azimuth, elevation = heading + _SPREAD_AZIMUTH, _ELEVATION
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


def _expose(shot: Shot, ghosts: list[Node], camera: Camera) -> Frame:
    """Fade the poses in, with the default lights carried round from the default view to this camera's."""
    faded = min(len(ghosts), _MOST_EXPOSURES) - 1
    # The last pose stands a clear step above the rest, so that the eye knows where the motion ends.
    opacities = {
        ghost: opacity
        for step, opacity in enumerate(np.geomspace(_FAINTEST, _BOLDEST, faded))
        for ghost in ghosts[step * (len(ghosts) - 1) // faded : (step + 1) * (len(ghosts) - 1) // faded]
    }
    x, y, _ = camera.right
    return GhostedSnapshot.of(shot, opacities).draw(shot, camera, math.atan2(y, x) - math.radians(DEFAULT_VIEW[0] + 90))


def _showing_through(frame: Frame, trails: list[Trail], camera: Camera, like: Renderer) -> Frame:
    """Lay the trails faintly over the picture, since a path mostly runs inside the parts that follow it."""
    renderer = Renderer(
        like.size, samples=like.samples, backend=like.backend, threads=like.threads, outputs=["color"], background=None
    )
    alone = renderer.render(Scene(*map(copy_in_place, trails)), camera).rgba
    seen = alone[..., 3] > 0
    rgb = frame.rgb.copy()
    rgb[seen] = np.rint(rgb[seen] + _THROUGH * alone[seen, 3:] / 255 * (alone[seen, :3].astype(float) - rgb[seen]))
    return frame.with_color(rgb, frame.alpha)
