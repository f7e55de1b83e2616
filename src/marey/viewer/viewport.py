"""The 3D half of the viewer's picture."""

import math
from itertools import product
from operator import attrgetter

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
from marey.viewer.photo_task import PhotoTask

_SAMPLED_POSES = 13
_MARGIN = 0.06
"""Room round the subject, as a share of its height, which keeps its feet clear of the timeline."""
_PAPER = 235
"""The grey that shows through a transparent background."""
_settings_of = attrgetter(
    "quality", "paths", "seed", "samples", "shadows", "floor", "floor_height", "exposure", "tone_mapping"
)
"""Those of a renderer that change its picture, and that a snapshot does not hold."""


class Viewport:
    """Draws the subject on its floor, with the selection lit up, but only when something about that has changed."""

    picture: Pixels

    def __init__(self, shot: Shot, playback: Playback | None) -> None:
        self._shot, self._subject, self.renderer = shot, shot.subject, shot.renderer
        survey = _survey(shot.subject, playback)
        self.extent = _with_margin(survey)
        """Points round all of the subject's first motion."""
        shot.lay_floor(survey)
        shot.floor = self._floor = shot.floor or Floor.under(bounds_of(self.extent))  # for what may be added later
        self._floor.radius *= 1.4
        self.frame: Frame | None = None
        self._snapshot: Snapshot | None = None
        self._state: tuple[object, ...] = ()
        self._photo_task: PhotoTask | None = None
        self._wants_photo = False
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
        quality = renderer.quality
        view = camera.camera_from_world.tobytes(), camera.intrinsics(renderer.size), camera.near, camera.far
        state = *view, *_settings_of(renderer), self._floor.radius, selection, ratio
        if self.frame and last and state == self._state and _alike(snapshot, last):
            return self.frame
        renderer.outputs = ("color",) if selection is None else ("color", "ids")
        self.abandon_photo()
        renderer.quality = "fast"
        try:
            frame = self._shot.draw(snapshot, camera)
        finally:
            renderer.quality = quality
        self._snapshot, self._state, self._wants_photo = snapshot, state, quality == "photo"
        return self._present(frame, selection, ratio)

    def refresh_photo(self, camera: Camera, selection: Node | None, ratio: float, *, wait: bool) -> Frame:
        """`refresh`, and if the renderer takes photos, start one of this view, or show the one that is ready."""
        frame = self.refresh(camera, selection, ratio)
        if self._wants_photo and self._snapshot:
            self._photo_task = self._photo_task or PhotoTask(self._shot, self._snapshot, camera)
            if wait or self._photo_task.photo.done():
                self._wants_photo = False
                photo = self._photo_task.photo.result()
                return self._present(frame.with_color(photo.rgb, photo.alpha), selection, ratio)
        return frame

    def abandon_photo(self) -> None:
        if self._photo_task:
            self._photo_task.abandon()
            self._photo_task = None

    def _present(self, frame: Frame, selection: Node | None, ratio: float) -> Frame:
        self.frame = frame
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


def extent_over_time(subject: Node, playback: Playback | None) -> Floats:
    """Points round the subject, now and at moments all through its motion."""
    return _with_margin(_survey(subject, playback))


def travels(node: Node, playback: Playback) -> bool:
    """Whether the motion carries a node farther over the floor than half its size."""
    middles = np.mean([node.bounds(), *playback.sample(_SAMPLED_POSES, node.bounds)], axis=1)
    return math.hypot(*np.ptp(middles[:, :2], axis=0)) > math.dist(*node.bounds()) / 2


def corners_of(node: Node) -> Floats:
    """(8, 3). A node that is only a point gets a unit cube."""
    low, high = node.bounds()
    margin = 0.5 * np.array_equal(low, high)
    return np.array(list(product(*zip(low - margin, high + margin, strict=True))))


def _with_margin(survey: Survey) -> Floats:
    """Its points, each grown into a cube. A lone point gets a unit one."""
    is_point = not np.ptp(survey.points, axis=0).any()
    margin = 0.5 if is_point else _MARGIN * np.ptp(survey.spans, axis=1).max()
    return (survey.points[:, None] + list(product((-margin, margin), repeat=3))).reshape(-1, 3)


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
