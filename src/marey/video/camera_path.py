"""Where a video's camera is in each frame."""

import math

import numpy as np

from marey.maths.arrays import Floats
from marey.maths.quaternion import Quaternion
from marey.rendering.shot import Shot
from marey.rendering.survey import Survey
from marey.scene.cameras.camera import Camera
from marey.scene.graph.hull import centre_of, outermost
from marey.scene.graph.node import copy_in_place

_STEADYING = 0.35
"""Seconds. A following camera averages over about this long each way, which takes out the bob of a stride."""
_UP = (0, 0, 1)


class CameraPath:
    """A camera that frames a surveyed motion, travels with what is followed, and may go once round."""

    def __init__(self, shot: Shot, survey: Survey, fps: float, frames_in_turn: int | None) -> None:
        self._frames_in_turn = frames_in_turn
        if survey.path is None:
            self._pivots = centre_of(survey.points)[None]
            points = survey.points - self._pivots[0]
        else:
            self._pivots = _steadied(survey.path, _STEADYING * fps)
            points = outermost((survey.around + outermost(survey.path - self._pivots)[:, None]).reshape(-1, 3))
            points = np.concatenate([points, points * (-1, -1, 1)])  # keeps what is followed in the middle
        if frames_in_turn:
            turns = Quaternion.from_axis_angle(_UP, np.linspace(0, math.tau, 48, endpoint=False))
            points = (points @ turns.as_matrix()).reshape(-1, 3)
        self._start = copy_in_place(shot.fit(points + self._pivots[0]))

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


def _steadied(path: Floats, deviation: float) -> Floats:
    """`path` under a Gaussian of `deviation` frames. Turning it about its ends keeps a steady pace up to them."""
    reach = math.ceil(3 * deviation)
    weights = np.exp(-0.5 * (np.arange(-reach, reach + 1) / deviation) ** 2)
    padded = np.pad(path, ((reach, reach), (0, 0)), "reflect", reflect_type="odd")
    return np.column_stack([np.convolve(column, weights / weights.sum(), "valid") for column in padded.T])
