"""Which way is up in a BVH file. The format does not say, so the skeleton has to show it.

No one sign is enough. A capture may spend all its time lying down, and an exporter may define a skeleton along one axis
and turn it to another in every frame. So each sign scores every axis, and the highest total wins.
"""

import re

import numpy as np

from marey.formats.bvh.syntax import Hierarchy
from marey.maths.arrays import Floats, unit_vectors

_NAMES = ("y", "z", "x", "-y", "-z", "-x")
_AXES = np.array([(0, 1, 0), (0, 0, 1), (1, 0, 0), (0, -1, 0), (0, 0, -1), (-1, 0, 0)], float)
_CUSTOM = np.array([0.25, 0.15, -0.3, -0.1, -0.3, -0.5])
"""A head start for the axes that exporters really use."""

_FOOT = re.compile(r"foot|ankle|toe|paw|hoof", re.IGNORECASE)
_HEAD = re.compile(r"head|neck", re.IGNORECASE)
_CONTROL = re.compile(r"(?<![a-z])ik|IK|[Ss]teps|[Tt]arget|[Pp]ole")
# The lowest joint of someone on the floor is this near it, as a share of the skeleton's size.
_ON_THE_FLOOR = 0.08
# The hips of someone who lies on it are at least this high.
_LYING = 0.02


def up_axis(tree: Hierarchy, unturned: Floats, posed: Floats) -> str:
    """The up axis, from world positions: (joints, 3) by the offsets alone, and (frames, joints, 3) in some frames."""
    parts = [(index, name) for index, name in enumerate(tree.names) if not _CONTROL.search(name)]
    feet, heads = ([index for index, name in parts if pattern.search(name)] for pattern in (_FOOT, _HEAD))
    hips = _common_ancestor(tree.parents, feet) if feet else 0

    def stance(points: Floats) -> Floats:
        """(frames, axes): 1 where the body stands along the axis."""
        if not feet and not heads:  # with no anatomy to go by, it may be tallest along Y or Z
            sides = np.ptp(points, axis=1)
            return 0.5 * unit_vectors(sides) @ (_AXES * (_AXES.sum(axis=1) > 0)[:, None]).T
        # Legs count for more than the spine, which is level in an animal.
        legs = unit_vectors(points[:, hips] - points[:, feet].mean(axis=1)) if feet else 0
        spine = unit_vectors(points[:, heads].mean(axis=1) - points[:, hips]) if heads else 0
        return unit_vectors(legs + 0.7 * spine) @ _AXES.T

    standing = np.maximum(stance(posed), 0)
    size = np.linalg.norm(np.ptp(posed, axis=1), axis=1).max()
    body = posed[:, [index for index, parent in enumerate(tree.parents) if parent >= 0] or [0]]
    on_the_floor = np.abs((body @ _AXES.T).min(axis=1)) < _ON_THE_FLOOR * size
    on_the_floor &= posed[:, hips] @ _AXES.T > _LYING * size  # hips at the origin say nothing about a floor
    scores = (
        0.8 * standing.mean(axis=0)
        + 0.6 * standing.max(axis=0)
        + 0.6 * np.maximum(stance(unturned[None])[0], 0)
        + 0.9 * on_the_floor.mean(axis=0)
        + _CUSTOM
    )
    return _NAMES[int(scores.argmax())]


def _common_ancestor(parents: list[int], joints: list[int]) -> int:
    """The last joint that is above all of `joints`. In file order that is the one above the first and the last."""
    joint = joints[-1]
    while joint >= joints[0] and parents[joint] >= 0:
        joint = parents[joint]
    return joint
