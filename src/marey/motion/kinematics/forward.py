"""Forward kinematics: where every body of a tree is, for any number of poses at once."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from marey.maths.arrays import Floats
from marey.motion.kinematics.joint_space import JointSpace

# The matrices of this many bodies and poses together stay in the processor's cache.
_BLOCK = 8192
# With fewer poses than this in a block, Python's loop over the bodies costs more than their products.
_FEWEST_POSES = 128
# With more, BLAS would wake its threads, which cost more than they save.
_MOST_POSES = 1024


@dataclass(frozen=True, eq=False)
class KinematicTree:
    """Rigid bodies, each placed in its parent's frame, and some of them by joints. Parents come first."""

    parents: Sequence[int]
    """A root's is -1."""
    matrices: Floats
    """(bodies, 4, 4): the local matrix of each body that nothing moves."""
    joints: JointSpace
    jointed: Sequence[int]
    """For each of the joint space's bodies, its number in this tree."""

    def forward_kinematics(self, values: Floats, bodies: Sequence[int]) -> Floats:
        """The world matrices (poses, bodies, 4, 4) at joint `values` (poses, joints)."""

        def moved(run: slice) -> dict[int, Floats]:
            return dict(zip(self.jointed, self.joints.matrices(values[run]), strict=True))

        return world_matrices(self.parents, self.matrices, moved, len(values), bodies)

    def lineage(self, body: int) -> list[int]:
        """The bodies from a root down to this one."""
        return _with_ancestors(self.parents, [body])


def world_matrices(
    parents: Sequence[int],
    matrices: Floats,
    moved: Callable[[slice], Mapping[int, Floats]],
    count: int,
    wanted: Sequence[int],
) -> Floats:
    """The world matrices (count, wanted, 4, 4) of some bodies of a tree, in `count` poses.

    For a run of the poses, `moved` gives local matrices (poses, 4, 4) that take the place of some of `matrices`.
    """
    bodies = _with_ancestors(parents, wanted)
    result = np.empty((count, len(wanted), 4, 4))
    size = min(max(_BLOCK // max(len(bodies), 1), _FEWEST_POSES), _MOST_POSES)
    for start in range(0, count, size):
        run = slice(start, start + size)
        local, world = moved(run), {-1: np.eye(4)}
        for body in bodies:
            above = world[parents[body]]
            if body in local:
                world[body] = above @ local[body]
            else:  # One long product is much quicker than many of 4x4.
                world[body] = above.reshape(-1, 4).dot(matrices[body]).reshape(above.shape)
        for place, body in enumerate(wanted):
            result[run, place] = world[body]
    return result


def _with_ancestors(parents: Sequence[int], bodies: Sequence[int]) -> list[int]:
    found = {-1}
    for body in bodies:
        while body not in found:
            found.add(body)
            body = parents[body]
    return sorted(found)[1:]
