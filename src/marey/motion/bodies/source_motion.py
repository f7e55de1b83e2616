"""What a body does in a clip, in terms that any other body can follow: the axes of its parts, and its footfalls."""

from itertools import pairwise

import numpy as np

from marey.maths.arrays import Floats
from marey.maths.quaternion import Quaternion
from marey.motion.bodies.anatomy import (
    BodyAxes,
    Stance,
    Z,
    across,
    aimed,
    axes_from_points,
    dot,
    leg_length,
    middle,
    ramp,
)
from marey.motion.bodies.humanoid import Humanoid
from marey.motion.clip import Clip
from marey.scene.graph.node import Node

_GLANCE = 1 / 30
"""Seconds before and after a frame over which a foot's speed is taken, so that jitter does not count."""


class SourceMotion:
    """Each array has a row for each of `times`."""

    axes: dict[Node, Quaternion]
    """As `anatomy` defines them. Bones about which the clip tells nothing are left out."""
    feet: Floats
    """(frames, side, ankle or ball, 3)."""
    clearance: Floats
    """(frames, side, ankle or ball): how far each is above where it is when it is on the ground."""
    planted: Floats
    """The same shape: 1 where it stands still on the ground, falling to 0 where it does not."""

    def __init__(self, body: Humanoid, clip: Clip) -> None:
        self.body, self.times, self.stance = body, clip.frame_times(), Stance(body)
        # Of the bones that make up a thigh or an upper arm, the last has all of its twist.
        self._turners = {limb.upper: limb.lower.parent for limb in (*body.arms, *body.legs) if limb.lower.parent}
        knuckles = [bone for arm in body.arms for bone in body.knuckles(arm)]
        matrices = body.during(clip, self.times, dict.fromkeys([*self.stance.axes, *self._turners.values(), *knuckles]))
        self.points = {bone: poses[:, :3, 3] for bone, poses in matrices.items()}
        self.hips = middle(self.points, [leg.upper for leg in body.legs])
        self.leg_length = leg_length(body, self.points)
        self._find_footfalls()
        first = matrices[body.spine[0]][0, :3, :3]
        only_points = all(np.allclose(poses[:, :3, :3], first) for poses in matrices.values())
        self.pelvis, self.chest, self.axes = (
            axes_from_points(body, self.points) if only_points else self._from_turns(matrices)
        )
        self._level_feet()

    def _from_turns(self, matrices: dict[Node, Floats]) -> BodyAxes:
        axes = {}
        for bone, neutral in self.stance.axes.items():
            turner = self._turners.get(bone, bone)
            turns = matrices[turner][:, :3, :3] @ np.linalg.pinv(self.stance.matrices[turner][:3, :3])
            turns[np.linalg.det(turns) <= 0] = np.eye(3)  # A scale of zero hides a part.
            axes[bone] = Quaternion.from_matrix(turns) @ neutral
        for limb in (*self.body.arms, *self.body.legs):
            for start, end in pairwise(limb):
                axes[start] = aimed(axes[start], self.points[end] - self.points[start])
        # The thighs may hang from another bone than the spine does.
        pelvis = self.body.spine[0]
        level = self.stance.axes[pelvis].inverse().apply(across(self.stance.points, self.body.legs))
        return aimed(axes[pelvis], across(self.points, self.body.legs), level), axes[self.body.spine[-1]], axes

    def _find_footfalls(self) -> None:
        body, times = self.body, self.times
        joints = [(leg.end, toe or leg.end) for leg, toe in zip(body.legs, body.toes, strict=True)]
        self.feet = np.array([[self.points[joint] for joint in foot] for foot in joints]).transpose(2, 0, 1, 3)
        self.clearance = self.feet[..., 2] - np.percentile(self.feet[..., 2].min(axis=1), 5, axis=0)
        frames = np.arange(len(times))
        reach = max(round(_GLANCE * (len(times) - 1) / (times[-1] or 1)), 1)
        before, after = (frames - reach).clip(0), (frames + reach).clip(max=frames[-1])
        spans = np.maximum(times[after] - times[before], 1e-9)[:, None, None]
        speeds = np.linalg.norm(self.feet[after] - self.feet[before], axis=-1) / spans
        is_lowest = ramp((self.clearance - self.clearance.min(axis=(1, 2), keepdims=True)) / self.leg_length, 0.4, 0.25)
        self.planted = ramp(speeds / self.leg_length, 0.7, 0.3) * is_lowest

    def _level_feet(self) -> None:
        """A foot that stands with its heel down is flat, however its bone is tilted in the neutral pose."""
        for side, (leg, toe) in enumerate(zip(self.body.legs, self.body.toes, strict=True)):
            up = self.axes[leg.end].inverse().apply(Z)
            is_down = ramp(self.clearance[:, side].max(axis=-1) / self.leg_length, 0.04, 0.015)
            is_flat = self.planted[:, side].min(axis=-1) * is_down * (dot(up, Z)[:, 0] > 0.8)
            if is_flat.any():
                tilt = Quaternion.between(Z, is_flat @ up)
                self.axes |= {bone: self.axes[bone] @ tilt for bone in (leg.end, toe) if bone in self.axes}
