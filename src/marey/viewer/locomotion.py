"""Sending a model to a spot on the floor."""

import math

import numpy as np

from marey.maths.arrays import Floats
from marey.maths.quaternion import Quaternion
from marey.motion.follow import Follow
from marey.motion.gait import WALK_SPEED
from marey.motion.model import Model
from marey.scene.graph.node import Node
from marey.viewer.orbit import ease

STRIDE = "walk_in_place"
"""A model that has this clip walks, as the built-in figure does. Any other glides."""

_MOVE_GAIN, _TURN_GAIN = 0.07, 0.12
_LAG = -1 / (60 * math.log(1 - _MOVE_GAIN))
"""In seconds. A goal that stays this far ahead in time draws `Follow` on at a steady speed."""
_NEAR_ENOUGH = 2e-3
"""Of the model's size, and of a radian."""
_FADE_IN_TIME = 0.3
_TURNING_CIRCLE = 0.2
"""How far the legs walk for each radian turned on the spot, in metres."""


class Glide:
    """Turns a node's front toward `goal`, and slides it there over the floor.

    What arrives is the node's body, which a clip or a file may have put far from its origin. So `Follow` moves a
    carrier that starts under the body, and the node rides on that.
    """

    def __init__(self, node: Node, goal: Floats) -> None:
        self.node, self.goal = node, goal
        bounds = node.bounds()
        self._size = math.dist(*bounds) or 1.0
        body = node.base.world_position if isinstance(node, Model) and node.joints else bounds.mean(axis=0)
        self._carrier = Node(position=(*body[:2], goal[2]), rotation=_heading(_front(node)))
        self._carrier_from_node = np.linalg.inv(self._carrier.matrix) @ node.world_matrix
        way = goal - self._carrier.position
        self._facing = _heading(way if self._distance() > _NEAR_ENOUGH * self._size else _front(node))
        self._moving = Follow(self._carrier, position=goal, gain=_MOVE_GAIN)
        self._turning = Follow(self._carrier, rotation=self._facing, gain=_TURN_GAIN)

    def advance(self, dt: float) -> bool:
        """Go on for `dt` seconds, and say whether it has arrived."""
        self._moving.step(dt)
        self._turning.step(dt)
        if arrived := max(self._distance() / self._size, self._angle_left()) < _NEAR_ENOUGH:
            self._carrier.position, self._carrier.rotation = self.goal, self._facing
        self.node.world_matrix = self._carrier.matrix @ self._carrier_from_node
        return arrived

    def _distance(self) -> float:
        return math.dist(self.goal, self._carrier.position)

    def _angle_left(self) -> float:
        """The angle that is still to turn."""
        return math.acos(np.clip(self._carrier.forward @ self._facing.apply((1, 0, 0)), -1, 1))


class Walk(Glide):
    """Holds a glide to a walking pace. The stride advances with the ground that is covered, so no foot slides."""

    node: Model

    def __init__(self, model: Model, goal: Floats) -> None:
        # A clip may have carried the base away from the model's origin, where the stride would put it back.
        away = model.base.position * (1, 1, 0)
        model.world_position = model.to_world(away)
        model.base.position = model.base.position - away
        super().__init__(model, goal)
        self._first = _pose_of(model)
        with model.keeping_pose():
            model.rest()
            self._rest = _pose_of(model)
        self._stride_speed = WALK_SPEED * abs(model.world_scale[0])
        self._lead = _LAG * min(max(self._distance() / 2.5, 1.25 * self._stride_speed), 3 * self._stride_speed)
        self._elapsed = self._phase = 0.0

    def advance(self, dt: float) -> bool:
        model, position, distance, angle_left = self.node, self._carrier.position, self._distance(), self._angle_left()
        self._elapsed += dt
        fade_in = ease(self._elapsed / _FADE_IN_TIME)
        lead = self._lead * fade_in * max(math.cos(angle_left), 0.0)
        self._moving.position = position + (self.goal - position) * (lead / distance if lead < distance else 1.0)
        if super().advance(dt):
            model.rest()
            return True
        self._phase += (distance - self._distance()) / self._stride_speed
        self._phase += (angle_left - self._angle_left()) * _TURNING_CIRCLE / WALK_SPEED
        model.pose(STRIDE, self._phase % (model.clips[STRIDE].duration or 1.0))
        fade_out = ease(max(self._distance() / self._lead, self._angle_left()))
        pose = self._rest + fade_out * (_pose_of(model) - self._rest)
        pose = self._first + fade_in * (pose - self._first)
        model.base.position, model.base.rotation = pose[:3], Quaternion.from_xyzw(pose[3:7] / np.linalg.norm(pose[3:7]))
        model.set_joints(pose[7:])
        return False


def trip_for(node: Node, goal: Floats) -> Glide:
    if isinstance(node, Model) and STRIDE in node.clips and node.base is not node:
        return Walk(node, goal)
    return Glide(node, goal)


def _front(node: Node) -> Floats:
    return node.world_rotation.apply(node.front) if isinstance(node, Model) else node.forward


def _heading(direction: Floats) -> Quaternion:
    return Quaternion.from_axis_angle((0, 0, 1), math.atan2(direction[1], direction[0]))


def _pose_of(model: Model) -> Floats:
    """The base's position and rotation, and the joints, as one vector that can be blended."""
    turn = model.base.rotation.as_xyzw()
    return np.concatenate([model.base.position, turn * math.copysign(1, turn[3]), model.joint_values])
