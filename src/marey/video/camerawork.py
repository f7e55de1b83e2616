"""Where a video's camera is in each frame, and the floor that stays put under it all."""

import math

import numpy as np

from marey.maths.arrays import Floats, Size
from marey.maths.quaternion import Quaternion
from marey.motion.model import Model, model_of
from marey.rendering.aiming import Aim
from marey.scene.cameras.camera import Camera
from marey.scene.graph.copying import copy_in_place
from marey.scene.graph.hull import NOTHING, Hull, bounds_of, centre_of, outermost
from marey.scene.graph.node import Node
from marey.scene.helpers import Floor

_STEADYING = 0.35
"""Seconds. A following camera averages over about this long each way, which takes out the bob of a stride."""
_UP = (0, 0, 1)


class Survey:
    """Watches a motion frame by frame, and keeps only the outermost points and the path of what is followed."""

    def __init__(self, subject: Node, followed: Node | None, frame_count: int) -> None:
        self._hull, self._followed = Hull(subject), followed
        self.whole = NOTHING
        self.path: Floats | None = None
        if followed is not None:
            body = _body_of(followed, subject)
            self._body = self._hull if body is subject else Hull(body)
            self._by_centre = followed is subject or isinstance(followed, Model)  # whose own origin seldom moves
            self.path, self.around = np.empty((frame_count, 3)), NOTHING
            """`around` holds the followed body's points, measured from its place on `path`."""

    def observe(self, number: int) -> None:
        """Take note of the subject as it stands now, which is its pose in frame `number`."""
        points = self._hull.points()
        self.whole = outermost(self.whole, points)
        if self._followed is not None and self.path is not None:
            body = points if self._body is self._hull else self._body.points()
            self.path[number] = centre_of(body) if self._by_centre else self._followed.world_position
            self.around = outermost(self.around, body - self.path[number])

    def floor(self) -> Floor | None:
        """None if there is nothing to stand on one."""
        if not np.ptp(self.whole, axis=0).any():
            return None
        floor = Floor.under(bounds_of(self.whole))
        if self.path is not None:  # the camera is close, however long the way
            floor.tile = Floor.under(bounds_of(self.around)).tile
        return floor


class Camerawork:
    """A camera that frames a surveyed motion, travels with what is followed, and may go once round."""

    def __init__(self, survey: Survey, aim: Aim, size: Size, fps: float, frames_in_turn: int | None) -> None:
        self._frames_in_turn = frames_in_turn
        if survey.path is None:
            self._pivots = centre_of(survey.whole)[None]
            points = survey.whole - self._pivots[0]
        else:
            self._pivots = _steadied(survey.path, _STEADYING * fps)
            points = outermost((survey.around + outermost(survey.path - self._pivots)[:, None]).reshape(-1, 3))
            points = np.concatenate([points, points * (-1, -1, 1)])  # keeps what is followed in the middle
        if frames_in_turn:
            turns = Quaternion.from_axis_angle(_UP, np.linspace(0, math.tau, 48, endpoint=False))
            points = (points @ turns.as_matrix()).reshape(-1, 3)
        self._start = copy_in_place(aim.camera_for(points + self._pivots[0], size))

    def angle(self, number: int) -> float:
        """How far round the camera has gone. The last frame stops one step short, so that the video loops."""
        return math.tau * number / self._frames_in_turn if self._frames_in_turn else 0.0

    def camera(self, number: int) -> Camera:
        if len(self._pivots) == 1 and not self._frames_in_turn:
            return self._start
        camera = self._start.copy()
        if self._frames_in_turn:
            camera.orbit(self._pivots[0], _UP, self.angle(number))
        if len(self._pivots) > 1:
            camera.position += self._pivots[number] - self._pivots[0]
        return camera


def _body_of(followed: Node, subject: Node) -> Node:
    """What stays in view: the model that `followed` is a part of, or else that node, or else the whole subject."""
    return model_of(followed) or (followed if np.ptp(followed.bounds(), axis=0).any() else subject)


def _steadied(path: Floats, deviation: float) -> Floats:
    """`path` under a Gaussian of `deviation` frames. Turning it about its ends keeps a steady pace up to them."""
    reach = math.ceil(3 * deviation)
    weights = np.exp(-0.5 * (np.arange(-reach, reach + 1) / deviation) ** 2)
    padded = np.pad(path, ((reach, reach), (0, 0)), "reflect", reflect_type="odd")
    return np.column_stack([np.convolve(column, weights / weights.sum(), "valid") for column in padded.T])
