"""A subject in one motion, with the colours, the ghost, the trails and the arrows that a video gives it."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager
from typing import Any, NamedTuple, TypeVar

import numpy as np
from typing_extensions import Unpack

from marey.drawlist.styles import luminance
from marey.maths.arrays import Floats, as_positive
from marey.motion.clip import Clip
from marey.motion.model import Model, models_in
from marey.rendering.ghosts import copy_without, fixtures_of
from marey.rendering.playback import ClipChoice, Playback
from marey.scene.cameras.framing import framed_bounds, ground_of
from marey.scene.color import Color, as_opaque
from marey.scene.edits import fraction
from marey.scene.graph.node import Node
from marey.scene.helpers import ACCENT, Arrow, Trail
from marey.scene.material import Material
from marey.scene.mesh import Mesh
from marey.video.options import MarkOptions

T = TypeVar("T")

GHOST_COLOR = ACCENT
_GHOST_OPACITY = 0.42
_TRAIL_FRAMES = 1000
_LONGEST_ARROW, _ARROW_RADIUS = 0.4, 0.0065
"""As shares of the subject's size."""


class Series(NamedTuple):
    """A model, and the colour that stands for it in trails, plots and legends."""

    model: Model
    color: Color
    is_ghost: bool = False


class AnimatedSubject:
    """Within `staged`, the subject wears all of it, and `pose` shows any frame. Afterwards it is as it was."""

    times: Floats
    """Of each frame."""
    tips: list[Floats]
    """Where its arrows now end."""

    def __init__(
        self,
        subject: Node,
        clip: ClipChoice,
        update: Callable[[float], object] | None,
        palette: Sequence[Color],
        **options: Unpack[MarkOptions],
    ) -> None:
        """`palette` has a colour for each model, which stands for it unless it is painted."""
        self.subject, self._update = subject, update
        self._playback = Playback(subject, clip)
        self._marks = Node()
        """Hangs on the subject, and stays at the world's origin."""
        colors = _by_node(subject, options.get("color"), "color", as_opaque)
        self.opacities = _by_node(subject, options.get("opacity"), "opacity", fraction) | {self._marks: 1.0}
        defaults = zip(models_in(subject), palette, strict=True)
        self.series = [Series(model, _inherited(colors, model) or color) for model, color in defaults]

        self._twins: dict[Node, Node] = {}
        ghost, ghost_clips = options.get("ghost"), {}
        for model, planned in () if ghost is None else Playback(subject, ghost).by_model.items():
            twin, ghost_clips[twin] = _twin_of(model, planned)
            self._marks.add(twin)
            self._twins.update(zip(model.walk(), twin.walk(), strict=True))
            colors[twin] = as_opaque(_given(options.get("ghost_color"), GHOST_COLOR), "ghost_color")
            self.opacities[twin] = fraction(_given(options.get("ghost_opacity"), _GHOST_OPACITY), "ghost_opacity")
            self.series.append(Series(twin, colors[twin], is_ghost=True))
        if ghost is not None and not ghost_clips:
            raise ValueError("a ghost is a copy of a Model, so its clip must be for one")
        self._ghosts = Playback(self._marks, ghost_clips)
        self._materials = _tinted(colors)

        trail = options.get("trail", ())
        traced = [node for each in ([trail] if isinstance(trail, Node | str) else trail) for node in self._find(each)]
        by_model: dict[Node, Color] = {each.model: each.color for each in self.series}
        self._trails = {node: Trail(color=_inherited(by_model, node) or ACCENT, width=3) for node in traced}
        ghostly: dict[Node, float] = {each.model: self.opacities[each.model] for each in self.series if each.is_ghost}
        self.opacities |= {trail: _inherited(ghostly, node) or 1.0 for node, trail in self._trails.items()}
        seconds = options.get("trail_duration")
        self._trail_duration = None if seconds is None else as_positive(seconds, "trail_duration")

        forces = options.get("forces", ())
        self._size = np.ptp(framed_bounds(subject), axis=0).max() or 1.0 if forces else 1.0
        self._arrows = [
            (force, self._find(force.node)[0], Arrow(color=force.color, radius=_ARROW_RADIUS * self._size))
            for force in forces
        ]
        self._marks.add(*self._trails.values(), *(arrow for *_, arrow in self._arrows))

    @property
    def clips(self) -> list[Clip]:
        return self._playback.clips + self._ghosts.clips

    @property
    def moves(self) -> bool:
        return bool(self._update or any(clip.duration for clip in self.clips))

    @property
    def largest_force(self) -> float:
        """Of those that have no scale."""
        return max((force.largest for force, *_ in self._arrows if not force.scale), default=0.0)

    def schedule(self, times: Floats, largest_force: float) -> None:
        self.times = times
        self._paths = np.full((len(times), len(self._trails), 3), np.nan)
        self._arrow_scale = _LONGEST_ARROW * self._size / (largest_force or 1.0)
        self._vectors = [force.over(self._playback.duration or times[-1]) for force, *_ in self._arrows]

    @contextmanager
    def staged(self) -> Iterator[None]:
        with self._playback.keeping_poses(), ExitStack() as stack:
            for mesh, material in self._materials.items():
                stack.callback(setattr, mesh, "material", mesh.material)
                mesh.material = material
            if self._marks.children:
                self.subject.add(self._marks)
                stack.callback(self.subject.remove, self._marks)
            yield

    def pose(self, number: int) -> None:
        time = self.times.item(number)
        if self._trails:
            seconds = self._trail_duration
            first = max(number - _TRAIL_FRAMES, 0) if seconds is None else self.times.searchsorted(time - seconds)
            for earlier in first + np.flatnonzero(np.isnan(self._paths[first:number, 0, 0])):
                self._move(int(earlier))
        self._move(number)
        for column, trail in enumerate(self._trails.values()):
            trail.replace(self._paths[first : number + 1, column])
        self.tips = []
        for (force, node, arrow), vector_at in zip(self._arrows, self._vectors, strict=True):
            reach = vector_at(time) * (force.scale or self._arrow_scale)
            start = node.world_position
            arrow.span(start, tip := start + (node.world_rotation.apply(reach) if force.local else reach))
            self.tips.append(tip)

    def _move(self, number: int) -> None:
        time = self.times.item(number)
        self._playback.pose(time)
        if self._update:
            self._update(time)
        if self._marks.children:
            self._marks.world_matrix = np.eye(4)
            self._ghosts.pose(time)
        for column, node in enumerate(self._trails):
            self._paths[number, column] = node.world_position

    def _find(self, node: Node | str) -> list[Node]:
        """A name stands for that node of every model. Their twins in the ghosts come last."""
        found = [node] if isinstance(node, Node) else self.subject.find_all(node) or [self.subject.find(node)]
        return found + [self._twins[each] for each in found if each in self._twins]


def _given(value: T | None, default: T) -> T:
    return default if value is None else value


def _by_node(subject: Node, value: Any, name: str, check: Callable[[Any, str], T]) -> dict[Node, T]:
    given = value if isinstance(value, Mapping) else {} if value is None else {subject: value}
    for node in given:
        if not isinstance(node, Node) or subject not in (node, *node.ancestors()):
            raise ValueError(f"{name} is given for {node!r}, which is not a node in the subject")
    return {node: check(each, name) for node, each in given.items()}


def _inherited(values: Mapping[Node, T], node: Node) -> T | None:
    return next((values[each] for each in (node, *node.ancestors()) if each in values), None)


def _twin_of(model: Model, clip: Clip) -> tuple[Model, Clip]:
    """A copy takes its model's clips along, and points them at its own nodes."""
    model.clips.append(clip)
    try:
        twin = copy_without(model, {*ground_of(model), *fixtures_of(model)})
    finally:
        model.clips.pop()
    return twin, twin.clips[-1]


def _tinted(colors: Mapping[Node, Color]) -> dict[Mesh, Material]:
    """Plain materials. A model's dark parts stay a little darker than the rest, so that it keeps its markings."""
    materials = {}
    for top in sorted(colors, key=lambda node: sum(1 for _ in node.ancestors())):
        ground = ground_of(top)
        meshes = [node for node in top.walk() if isinstance(node, Mesh) and node not in ground]
        shades = [0.6 + 0.4 * luminance(mesh.material.color) for mesh in meshes]
        for mesh, shade in zip(meshes, np.divide(shades, max(shades, default=1)), strict=True):
            old = mesh.material
            color = np.multiply(colors[top], shade)
            materials[mesh] = Material(color=color, opacity=old.frozen.opacity, double_sided=old.double_sided)
    return materials
