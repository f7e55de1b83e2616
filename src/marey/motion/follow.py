"""Gliding toward a goal that may change."""

from __future__ import annotations

from numpy.typing import ArrayLike

from marey.maths.arrays import Floats, as_number, as_vector
from marey.maths.quaternion import Quaternion, RotationLike, from_unit_components
from marey.scene.attributes import Guarded
from marey.scene.graph.node import Node, require_nodes
from marey.scene.graph.pose_checks import as_turn

_GAINS_PER_SECOND = 60


class Follow(Guarded):
    """Moves a node toward a position and a rotation in the world, both by the same share of the remaining error.

    Either goal may be assigned at any time. A node as a goal is read anew at each step, and None leaves that half of
    the pose alone. `gain` is the share that goes in 1/60 s, so the curve is the same at any frame rate.

    >>> ball = Node()
    >>> follow = Follow(ball, position=(4, 0, 0), gain=0.5)
    >>> follow.step(2 / 60)
    >>> ball.position
    array([3., 0., 0.])
    """

    node: Node

    def __init__(
        self,
        node: Node,
        *,
        position: ArrayLike | Node | None = None,
        rotation: RotationLike | Node | None = None,
        gain: float = 0.1,
    ) -> None:
        require_nodes([node], "Follow")
        self.node = node
        self.position = position
        self.rotation = rotation
        self.gain = gain

    @property
    def position(self) -> Floats | Node | None:
        """Where the node is going."""
        return self._position

    @position.setter
    def position(self, goal: ArrayLike | Node | None) -> None:
        self._position = goal if goal is None or isinstance(goal, Node) else as_vector(goal, "position")

    @property
    def rotation(self) -> Quaternion | Node | None:
        """What the node is turning to, by the short way round."""
        return self._rotation

    @rotation.setter
    def rotation(self, goal: RotationLike | Node | None) -> None:
        self._rotation = goal if goal is None or isinstance(goal, Node) else from_unit_components(as_turn(goal))

    @property
    def gain(self) -> float:
        """The share of the error that is removed in 1/60 s: 0 stands still, and 1 arrives at once."""
        return self._gain

    @gain.setter
    def gain(self, gain: float) -> None:
        share = as_number(gain, "gain")
        if not 0 <= share <= 1:
            raise ValueError(f"gain is the share of the error removed in 1/60 s, from 0 to 1, not {share:g}")
        self._gain = share

    def step(self, dt: float) -> None:
        """Advance by `dt` seconds."""
        seconds = as_number(dt, "dt")
        if seconds < 0:
            raise ValueError(f"dt must be 0 or more seconds, not {seconds:g}")
        left = (1 - self._gain) ** (seconds * _GAINS_PER_SECOND)
        if left == 1:
            return
        node = self.node
        position = self._position.world_position if isinstance(self._position, Node) else self._position
        rotation = self._rotation.world_rotation if isinstance(self._rotation, Node) else self._rotation
        if position is not None:
            node.world_position = position + left * (node.world_position - position)
        if rotation is not None:
            node.world_rotation = node.world_rotation.slerp(rotation, 1 - left)
