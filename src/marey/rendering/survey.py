"""Going through a motion without drawing it, to learn what a camera must frame and where the floor lies."""

from array import array
from collections.abc import Generator
from contextlib import closing
from dataclasses import dataclass, field

import numpy as np

from marey.maths.arrays import Floats
from marey.motion.model import Model, model_of
from marey.scene.cameras.framing import ground_of
from marey.scene.graph.hull import NOTHING, Hull, bounds_of, centre_of, outermost
from marey.scene.graph.node import Node
from marey.scene.helpers import Floor

Poses = Generator[object, None, None]
"""Puts a subject in one pose after another, at least one. Closing it puts the subject back."""

CONTACT = 0.015
"""What is this near a level, as a share of its own height, stands on it."""
_DEEPEST_DIP = 0.25
"""As a share of the subject's height. What goes lower than this has come down to the real floor."""


@dataclass(frozen=True)
class Survey:
    """All that is kept of a motion. Only `spans` and `path` grow with its length."""

    points: Floats
    """(N, 3): the outermost of all poses, apart from the subject's own ground."""
    spans: Floats
    """(poses, 2): the lowest and the highest z of each pose."""
    ground: Floats = field(default_factory=lambda: NOTHING)
    """The outermost points of that ground."""
    path: Floats | None = None
    """(poses, 3): where the followed node is."""
    around: Floats = field(default_factory=lambda: NOTHING)
    """The outermost points of the followed body, measured from its place on `path`."""

    @classmethod
    def of(cls, subject: Node, poses: Poses, followed: Node | None = None) -> "Survey":
        points = around = NOTHING
        spans, path = array("d"), array("d")
        by_centre = followed is subject or isinstance(followed, Model)  # whose own origin seldom moves
        with closing(poses):
            for _ in poses:
                if not spans:  # the first pose may be what builds the subject
                    ground = ground_of(subject)
                    hull, body = Hull(subject, ground), _body_of(followed, subject)
                    body_hull = hull if body is subject else Hull(body, ground)
                now = hull.points()
                points = outermost(points, now)
                spans.extend((now[:, 2].min(), now[:, 2].max()))
                if followed is not None:
                    now = now if body is subject else body_hull.points()
                    path.extend(place := centre_of(now) if by_centre else followed.world_position)
                    around = outermost(around, now - place)
        under = outermost(NOTHING, *(node.bounds() for node in ground))
        return cls(points, np.reshape(spans, (-1, 2)), under, np.reshape(path, (-1, 3)) if path else None, around)

    def floor(self) -> Floor | None:
        """The default floor, or None if there is nothing to stand on one."""
        if not np.ptp(self.points, axis=0).any():
            return None
        bounds = bounds_of(np.concatenate([self.points, self.ground]))
        if not len(self.ground):
            bounds[0, 2] = standing_level(self.spans)
        floor = Floor.under(bounds)
        if self.path is not None:  # the camera is close, however long the way
            floor.tile = Floor.under(bounds_of(self.around)).tile
        return floor


def standing_level(spans: Floats) -> float:
    """The height that a motion stands on, given the lowest and highest z (poses, 2) of each pose.

    That is its lowest point, unless that is only a dip, as where a tracked foot goes through the floor.
    """
    lows, height = np.sort(spans[:, 0]), np.ptp(spans, axis=1).max()
    lowest, usual, near = lows[0], lows[len(lows) // 4], CONTACT * height
    if abs(lowest) <= near or usual - lowest <= 2 * near:
        return float(lowest)
    stays = np.mean(abs(lows - usual) <= near) >= 1 / 4
    if np.mean(abs(lows) <= near) > 1 / 2 or (stays and abs(usual) <= near):
        return 0.0
    return float(usual if stays and usual - lowest <= _DEEPEST_DIP * height else lowest)


def _body_of(followed: Node | None, subject: Node) -> Node:
    """What stays in view: the model that `followed` is a part of, or else that node, or else the whole subject."""
    if followed is None:
        return subject
    return model_of(followed) or (followed if np.ptp(followed.bounds(), axis=0).any() else subject)
