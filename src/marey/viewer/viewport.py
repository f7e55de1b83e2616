"""The 3D half of the viewer's picture."""

import math
from itertools import product

import numpy as np
from numpy.typing import NDArray

from marey.drawlist.snapshot import Snapshot
from marey.maths.arrays import Floats, Pixels
from marey.rendering.frame import Frame
from marey.rendering.playback import Playback
from marey.rendering.saving import on_paper
from marey.rendering.shot import Shot
from marey.rendering.survey import Poses, Survey
from marey.scene.cameras.camera import Camera
from marey.scene.drawable import Drawable
from marey.scene.graph.hull import bounds_of
from marey.scene.graph.node import Node
from marey.scene.helpers import Floor
from marey.viewer.overlay import highlight
from marey.viewer.parts import pieces_of

_SAMPLED_POSES = 13
_PAPER = 235
"""The grey that shows through a transparent background."""


class Viewport:
    """Draws the subject on its floor, with the selection lit up, but only when something about that has changed."""

    picture: Pixels

    def __init__(self, shot: Shot, playback: Playback | None) -> None:
        self._shot, self._subject, self.renderer = shot, shot.subject, shot.renderer
        survey = _survey(shot.subject, playback)
        self.extent = _box_round(survey.points)
        """Points round all of the subject's first motion."""
        shot.lay_floor(survey)
        shot.floor = self._floor = shot.floor or Floor.under(bounds_of(self.extent))  # for what may be added later
        self._floor.radius *= 1.4
        self.frame: Frame | None = None
        self._snapshot: Snapshot | None = None
        self._state: tuple[object, ...] = ()
        self._highlighted: tuple[tuple[Node | None, int], list[Drawable]] = (None, -1), []

    @property
    def floor_height(self) -> float:
        """That of the scene's own floor, or else that of the one which is or would be put under the subject."""
        if self._snapshot and self._snapshot.floor:
            return np.reshape(self._snapshot.floor.world_from_squares, (4, 4))[2, 3]
        if isinstance(self.renderer.floor, Floor):
            return self.renderer.floor.world_position[2]
        return self._floor.position[2] if (height := self.renderer.floor_height) is None else height

    def spread_floor(self, point: Floats) -> None:
        """Make sure that the floor has not faded away at `point`."""
        self._floor.radius = max(self._floor.radius, 2.5 * math.dist(point[:2], self._floor.position[:2]))

    def refresh(self, camera: Camera, selection: Node | None, ratio: float) -> Frame:
        """Bring `frame` and `picture` up to date. They stay the same objects if they were."""
        renderer, last = self.renderer, self._snapshot
        snapshot = self._shot.capture()
        view = camera.camera_from_world.tobytes(), camera.intrinsics(renderer.size), camera.near, camera.far
        state = *view, renderer.shadows, renderer.floor, renderer.floor_height, self._floor.radius, selection, ratio
        if self.frame and last and state == self._state and _alike(snapshot, last):
            return self.frame
        renderer.outputs = ("color",) if selection is None else ("color", "ids")
        self.frame = frame = self._shot.draw(snapshot, camera)
        self._snapshot, self._state = snapshot, state
        self.picture = frame.rgb if frame.alpha is None else on_paper(frame.rgba, _PAPER)
        if selection is not None:
            self.picture = self.picture.copy()
            highlight(self.picture, self._mask(frame.ids, selection), ratio)
        return frame

    def _mask(self, ids: NDArray[np.int32], selection: Node) -> NDArray[np.bool_]:
        if self._highlighted[0] != (key := (selection, self._subject.revision)):
            self._highlighted = key, pieces_of(selection)
        wanted = {piece.id for piece in self._highlighted[1]} - {0}
        low, high = min(wanted, default=1), max(wanted, default=0)
        mask = (ids >= low) & (ids <= high)
        if len(wanted) <= high - low:  # a part's ids usually run on with no gap
            mask[mask] = np.isin(ids[mask], list(wanted))
        return mask


def corners_over_time(subject: Node, playback: Playback | None) -> Floats:
    """The corners of a box that holds the subject, now and at moments all through its motion."""
    return _box_round(_survey(subject, playback).points)


def travels(node: Node, playback: Playback) -> bool:
    """Whether the motion carries a node farther over the floor than half its size."""
    middles = np.mean([node.bounds(), *playback.sample(_SAMPLED_POSES, node.bounds)], axis=1)
    return math.hypot(*np.ptp(middles[:, :2], axis=0)) > math.dist(*node.bounds()) / 2


def corners_of(node: Node) -> Floats:
    """(8, 3). A node that is only a point gets a unit cube."""
    return _box_round(node.bounds())


def _box_round(points: Floats) -> Floats:
    low, high = bounds_of(points)
    margin = 0.5 * np.array_equal(low, high)
    return np.array(list(product(*zip(low - margin, high + margin, strict=True))))


def _survey(subject: Node, playback: Playback | None) -> Survey:
    def poses() -> Poses:
        yield None
        if playback and playback.duration:
            yield from playback.sampling(_SAMPLED_POSES)

    return Survey.of(subject, poses())


def _alike(one: Snapshot, other: Snapshot) -> bool:
    fixtures = all(getattr(one, name) is getattr(other, name) for name in ("draw_list", "lighting", "background"))
    same = one.floor == other.floor and one.texts == other.texts
    return fixtures and same and one.matrices.tobytes() == other.matrices.tobytes()
