"""The joints between the world and one body as a serial chain, and that body's Jacobian.

All that is constant between two joints is folded into one matrix, chosen as in Denavit and Hartenberg's convention so
that each joint turns about, or slides along, its own frame's Z axis.
"""

import math
from collections.abc import Collection
from functools import lru_cache
from typing import NamedTuple

import numpy as np

from marey.jit.compiler import inline, kernel
from marey.jit.vectors import Vector, cross, dot, plus_scaled, scaled
from marey.maths import rotations
from marey.maths.arrays import Floats, Ints
from marey.motion.kinematics.forward import KinematicTree


class Chain(NamedTuple):
    """Joint j moves by `multipliers[j] * values[columns[j]] + offsets[j]`. The last four arrays have a row for each."""

    links: Floats
    """(joints + 1, 4, 4): from the world to the first joint, from each to the next, and from the last to the tip."""
    turns: np.ndarray
    columns: Ints
    multipliers: Floats
    offsets: Floats

    @staticmethod
    def to(tree: KinematicTree, body: int, tip: Floats) -> "Chain":
        """The chain that ends in a frame that is fixed to `body`, by the matrix `tip`."""
        space, slots = tree.joints, {jointed: slot for slot, jointed in enumerate(tree.jointed)}
        links, steps, link = [], [], np.eye(4)
        for each in tree.lineage(body):
            if each not in slots:
                link = link @ tree.matrices[each]
                continue
            link = link @ space.origins[slots[each]]
            for step in space.steps[slots[each]]:
                body_from_joint, joint_from_body = _joint_frame(tuple(step.freedom.axis), step.freedom.anchor)
                links.append(link @ body_from_joint)
                steps.append(step)
                link = joint_from_body
        return Chain(
            np.array([*links, link @ tip]),
            np.array([step.freedom.turns for step in steps], bool),
            np.array([step.column for step in steps], np.int64),
            np.array([step.multiplier for step in steps], float),
            np.array([step.offset for step in steps], float),
        )

    def among(self, free: Collection[int], values: Floats) -> tuple["Chain", list[int]]:
        """The same chain on a shorter vector: those of its columns that are `free`. The others keep their `values`."""
        kept = sorted({column for column in self.columns.tolist() if column in free})
        places, moves = np.zeros(len(values), np.int64), np.zeros(len(values), bool)
        places[kept], moves[kept] = range(len(kept)), True
        multipliers = self.multipliers * moves[self.columns]
        offsets = self.offsets + (self.multipliers - multipliers) * values[self.columns]
        return Chain(self.links, self.turns, places[self.columns], multipliers, offsets), kept


@lru_cache(256)
def _joint_frame(axis: tuple[float, ...], anchor: tuple[float, ...]) -> tuple[Floats, Floats]:
    """A frame whose Z axis is a joint's, and its inverse."""
    frame = np.eye(4)
    frame[:3, :3], frame[:3, 3] = np.reshape(rotations.to_matrix(rotations.between((0, 0, 1), axis)), (3, 3)), anchor
    return frame, np.linalg.inv(frame).astype(float)


def jacobians(chain: Chain, values: Floats) -> Floats:
    """(poses, 6, values): the tip's velocity and angular velocity, in world axes, for a unit rate of each value."""
    result = np.empty((len(values), 6, values.shape[1]))
    _jacobians(chain, np.array(values, order="C"), np.empty_like(chain.links), result)
    return result


@kernel
def _jacobians(chain: Chain, values: Floats, frames: Floats, result: Floats) -> None:
    for pose in range(len(values)):
        place_frames(chain, values[pose], frames)
        fill_jacobian(chain, frames, result[pose])


@inline
def column(matrix: Floats, index: int) -> Vector:
    return matrix[0, index], matrix[1, index], matrix[2, index]


@inline
def place_frames(chain: Chain, values: Floats, frames: Floats) -> None:
    """Set the top three rows of each joint's world matrix, once it has moved, and last of the tip's."""
    for joint in range(len(frames)):
        link, frame = chain.links[joint], frames[joint]
        for i in range(3):
            for j in range(4):
                frame[i, j] = link[i, j]
                if joint:
                    above = frames[joint - 1, i]
                    frame[i, j] = dot((above[0], above[1], above[2]), column(link, j)) + above[3] * link[3, j]
        if joint < len(chain.turns):
            amount = chain.multipliers[joint] * values[chain.columns[joint]] + chain.offsets[joint]
            cos, sin = math.cos(amount), math.sin(amount)
            for i in range(3):
                if chain.turns[joint]:
                    x, y = frame[i, 0], frame[i, 1]
                    frame[i, 0], frame[i, 1] = cos * x + sin * y, cos * y - sin * x
                else:
                    frame[i, 3] += amount * frame[i, 2]


@inline
def fill_jacobian(chain: Chain, frames: Floats, jacobian: Floats) -> None:
    """Set the geometric Jacobian (6, values) from the chain's frames. Its first rows are exact under any scale."""
    for i in range(6):
        for j in range(jacobian.shape[1]):
            jacobian[i, j] = 0.0
    for joint in range(len(chain.turns)):
        frame = frames[joint]
        x, y, z = column(frame, 0), column(frame, 1), column(frame, 2)
        linear, angular = z, (0.0, 0.0, 0.0)
        if chain.turns[joint]:
            # In the joint's own frame, by Cramer's rule, the tip is at (u, v, w) and its velocity is (-v, u, 0).
            arm, axis = plus_scaled(column(frames[-1], 3), column(frame, 3), -1.0), cross(x, y)
            u, v = dot(arm, cross(y, z)) / dot(axis, z), dot(arm, cross(z, x)) / dot(axis, z)
            linear, angular = plus_scaled(scaled(y, u), x, -v), scaled(axis, 1 / math.sqrt(dot(axis, axis)))
        for i in range(3):
            jacobian[i, chain.columns[joint]] += chain.multipliers[joint] * linear[i]
            jacobian[3 + i, chain.columns[joint]] += chain.multipliers[joint] * angular[i]
