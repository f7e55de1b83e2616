"""`chronophotograph`: a whole motion in one picture, as Étienne-Jules Marey exposed it on one plate."""

import math
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike
from typing_extensions import Unpack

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
from marey.rendering.survey import Survey, standing_level
from marey.scene.cameras.camera import Camera
from marey.scene.cameras.framing import DEFAULT_VIEW, ground_of, heading_degrees
from marey.scene.color import ColorLike, as_opaque
from marey.scene.graph.hull import NOTHING, Hull, bounds_of, centre_of, outermost
from marey.scene.graph.node import Node, copy_in_place
from marey.scene.helpers import Caption, Trail
from marey.scene.material import Material
from marey.scene.mesh import Mesh
from marey.scene.scene import Scene

_MOST_POSES = 1000
_MOST_EXPOSURES = 12
_FEW_POSES = 8
_FAINTEST, _BOLDEST = 0.36, 0.8
_TRAIL_STEPS = 400
_CLEAR_OF_GROUND = 0.002
"""As a share of the poses' height."""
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


Nodes = Node | str | Iterable[Node | str]


class _Strip(NamedTuple):
    """One motion's poses, as copies, and what stands around them. Points are in the world, before any spreading."""

    scenery: Node
    ghosts: list[Node]
    hulls: list[Floats]
    ground: list[Node]
    paths: list[Floats]
    """Those of the trails, and then those that are to lie on the ground."""
    heading: float
    is_alone: bool
    """Whether the poses are all that there is to draw."""


@spell_checked
def chronophotograph(
    model: Node | Mapping[str, Node],
    clip: ClipChoice = None,
    poses: int = 8,
    *,
    times: ArrayLike | None = None,
    ramp: Sequence[ColorLike] | None = None,
    fade: bool | None = None,
    trail: Nodes = (),
    ground_path: Nodes = (),
    spread: bool | None = None,
    camera: Camera | None = None,
    size: Size | None = None,
    **options: Unpack[ShotOptions],
) -> Frame:
    """Draw a motion as a row of poses, by default evenly spaced in time, from a faint first one to a solid last one.

    Args:
        model: A model, or any node that holds models. It is left as it was: the frame's ids are those of copies.
            A mapping from captions to such nodes gives a strip for each, one under another, with the same times and
            camera. The frame's sensor outputs are then those of the first.
        clip: A clip, or its name or number, or a mapping from each model to one. The default is each model's own.
        poses: How many to draw, the first and the last included.
        times: The moments to draw, in seconds, in place of `poses`.
        ramp: Colours to paint the poses in, from the first time to the last.
        fade: Whether earlier poses are fainter. By default they are, unless there is a `ramp`.
        trail: Nodes, or their names, whose paths are drawn.
        ground_path: The same, for paths that are drawn on the floor below them.
        spread: Whether to move the poses apart, from left to right. The default does if the motion stays in place, or
            if a few poses of a lone model mostly hide each other, but not with a path, which would then be untrue.
        camera: The default frames every pose, and sees a motion that travels from the side.
        size: Of each strip. The default is 1920 wide, and as high as the row needs.
        **options: Those of `Camera.looking_at`, such as `view` and `zoom`, and of `Renderer`, such as `style`.
    """
    subjects = dict(model) if isinstance(model, Mapping) else {"": model}
    if not subjects:
        raise ValueError("a chronophotograph needs a model, but the mapping is empty")
    playbacks = [_playback(subject, clip, len(subjects) > 1) for subject in subjects.values()]
    moments = _moments(max(playback.duration for playback in playbacks), poses, times)
    shares = (moments - moments[0]) / np.ptp(moments) if len(moments) > 1 else np.ones(1)
    limits.check("nodes", len(moments) * sum(1 for p in playbacks for m in p.movers for _ in m.walk()), limits.NODES)
    shot = Shot(next(iter(subjects.values())), camera, size, **options)
    trail, ground_path = _listed(trail), _listed(ground_path)
    strips = [_strip(*each, moments, trail + ground_path) for each in zip(subjects.values(), playbacks, strict=True)]
    if ramp is not None:
        for strip in strips:
            _paint(strip.ghosts, shares, ramp)

    first = strips[0]
    spread = _gather(strips, spread, may_move=camera is None)
    aim = _facing(shot.aim, first.hulls, first.heading if spread else None)
    right = aim.rotation().apply((1, 0, 0))
    sweep = right * max(_spacing(strip.hulls, right) for strip in strips) * (len(moments) - 1) * spread
    survey, trails = _lay_out(strips, sweep, moments / max(playback.duration for playback in playbacks))

    if size is None and camera is None:
        shot.renderer.size = _size_for(survey.points, aim)
    width, height = shot.renderer.size
    shot.subject, shot.aim = first.scenery, aim.with_lens(_FIELD_OF_VIEW * height / max(width, height))
    shot.lay_floor(survey)
    if shot.floor and shot.renderer.floor != "shadow":
        shot.floor.radius *= 0.4  # it fades out behind the row, and leaves a plain backdrop
    camera, frames = shot.fit(survey.points), []
    for caption, strip, lines in zip(subjects, strips, trails, strict=True):
        shot.subject = strip.scenery
        _drop(lines[len(trail) :], shot, survey)
        if caption:
            strip.scenery.add(Caption(caption))
        frame = _expose(shot, strip.ghosts if (ramp is None if fade is None else fade) else [], camera)
        frames.append(_showing_through(frame, lines[: len(trail)], camera, shot.renderer) if trail else frame)
    if len(frames) == 1:
        return frames[0]
    alphas = [frame.alpha for frame in frames if frame.alpha is not None]
    return frames[0].with_color(np.vstack([frame.rgb for frame in frames]), np.vstack(alphas) if alphas else None)


def _playback(subject: Node, clip: ClipChoice, among_others: bool) -> Playback:
    if among_others and isinstance(clip, Mapping):
        own = set(subject.walk())
        clip = {model: choice for model, choice in clip.items() if model in own}
    playback = Playback(subject, clip)
    if not playback.duration:
        raise ValueError(f"a chronophotograph needs a motion, but {subject!r} has no clip that lasts any time")
    return playback


def _moments(duration: float, poses: int, times: ArrayLike | None) -> Floats:
    if times is None:
        if not (isinstance(poses, int | np.integer) and 1 <= poses <= _MOST_POSES):
            raise ValueError(f"poses must be a whole number from 1 to {_MOST_POSES}, not {poses!r}")
        return np.linspace(0, duration, poses) if poses > 1 else np.array([duration])
    moments = np.unique(np.asarray(times, float))
    if not 1 <= len(moments) <= _MOST_POSES:
        raise ValueError(f"times must hold from 1 to {_MOST_POSES} moments, not {len(moments)}")
    if len(outside := moments[~((moments >= 0) & (moments <= duration * 1.001))]):
        raise ValueError(f"times must lie within the motion, from 0 to {duration:.4g} s, but one is {outside[0]:g}")
    return moments


def _listed(nodes: Nodes) -> list[Node | str]:
    return [nodes] if isinstance(nodes, Node | str) else list(nodes)


def _strip(model: Node, playback: Playback, moments: Floats, followed: list[Node | str]) -> _Strip:
    paths = _paths(model, playback, followed)
    movers = [mover for mover in playback.movers if all(node.visible for node in (mover, *mover.ancestors()))]
    if not movers:
        raise ValueError("a chronophotograph needs a motion, but all that the clip moves is hidden")
    ground = [node for node in ground_of(model) if not node.children and node not in movers]
    outlines, ghosts, hulls = [Hull(mover, ground) for mover in movers], [], []
    with playback.keeping_poses():
        for moment in moments:
            playback.pose(moment)
            hidden = {*ground, *(fixtures_of(model) if moment < moments[-1] else ())}
            ghosts.append(Node())
            ghosts[-1].add(*(copy_without(mover, hidden) for mover in movers))
            hulls.append(outermost(*(outline.points() for outline in outlines)))
        scenery = Node() if model in movers else copy_without(model, movers + ground)
    slabs, is_alone = [copy_in_place(node) for node in ground], model in movers and not ground and not paths
    return _Strip(scenery, ghosts, hulls, slabs, paths, _heading(movers[0]), is_alone)


def _paint(ghosts: list[Node], shares: Floats, ramp: Sequence[ColorLike]) -> None:
    """Give each pose one colour all over."""
    if isinstance(ramp, str) or not len(ramp):
        raise ValueError(f"ramp must be a list of colours, such as ['lightblue', 'navy'], not {ramp!r}")
    stops = np.array([as_opaque(color, "each colour of ramp")[:3] for color in ramp])
    for ghost, share in zip(ghosts, shares, strict=True):
        color = [np.interp(share, np.linspace(0, 1, len(stops)), channel) for channel in stops.T]
        for node in ghost.walk():
            if isinstance(node, Mesh) and not node.helper:
                node.material = Material(
                    color=color, opacity=node.material.opacity, double_sided=node.material.double_sided
                )


def _gather(strips: list[_Strip], spread: bool | None, may_move: bool) -> bool:
    """Decide whether to spread the poses. If so, those of lone models that travel are first brought to one spot."""
    travelling = [strip for strip in strips if not _stays_in_place(strip.hulls)]
    may_move = may_move and all(strip.is_alone for strip in travelling)
    if spread is None:
        spread = not strips[0].paths and all(may_move and _pile_up(strip.hulls) for strip in travelling)
    for strip in travelling if spread and may_move else ():
        for number, ghost in enumerate(strip.ghosts):
            ghost.position = (centre_of(strip.hulls[0]) - centre_of(strip.hulls[number])) * (1, 1, 0)
            strip.hulls[number] = strip.hulls[number] + ghost.position
    return spread


def _lay_out(strips: list[_Strip], sweep: Floats, shares: Floats) -> tuple[Survey, list[list[Trail]]]:
    """Put the poses, moved along `sweep`, and the paths in each strip's scenery. All start where the first does."""
    points, spans, ground, trails = [], [], NOTHING, []
    steps = np.linspace(0, 1, len(shares)) if len(shares) > 1 else np.ones(1)
    for scenery, ghosts, hulls, slabs, paths, *_ in strips:
        shift = (centre_of(strips[0].hulls[0]) - centre_of(hulls[0])) * (1, 1, 0)
        fixed = [Hull(scenery).points() + shift] if np.ptp(scenery.bounds(), axis=0).any() else []
        along = np.interp(np.linspace(0, 1, _TRAIL_STEPS), shares, steps)[:, None] * sweep
        # In one solid colour: a fading trail looks beaded wherever it overlaps itself.
        trails.append([Trail(path + along, width=3) for path in paths])
        for ghost, step in zip(ghosts, steps, strict=True):
            ghost.position = ghost.position + step * sweep
        for node in (*ghosts, *trails[-1], *slabs):
            node.set_parent(scenery)
        scenery.position = scenery.position + shift
        points += [hull + step * sweep + shift for hull, step in zip(hulls, steps, strict=True)]
        points += [*fixed, *(path + along + shift for path in paths)]
        spans += [bounds_of(np.concatenate([hull, *fixed]))[:, 2] for hull in hulls]
        ground = outermost(ground, *(slab.bounds() for slab in slabs))
    return Survey(np.concatenate(points, dtype=np.float64), np.array(spans), ground), trails


def _drop(trails: list[Trail], shot: Shot, survey: Survey) -> None:
    """Lay paths just above where the poses stand."""
    level = shot.renderer.floor_height
    level = (standing_level(survey.spans) if level is None else level) + _CLEAR_OF_GROUND * np.ptp(survey.spans)
    for trail in trails:
        trail.positions = trail.positions * (1, 1, 0) + (0, 0, level)


def _paths(subject: Node, playback: Playback, names: list[Node | str]) -> list[Floats]:
    """Where each of some nodes goes in the world."""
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
    """Fade some poses in, with the default lights carried round from the default view to this camera's."""
    faded = min(len(ghosts), _MOST_EXPOSURES) - 1 if ghosts else 0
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
