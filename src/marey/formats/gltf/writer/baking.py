"""Baking: any motion, whatever drives it, as keys between which straight interpolation gives the same poses."""

from collections.abc import Callable, Sequence
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from marey.maths.arrays import Floats
from marey.motion.interpolation import slerp
from marey.scene.geometry.shape import Shape
from marey.scene.graph.group import NodeGroup
from marey.scene.mesh import Mesh

_TOLERANCE = 2e-4
"""How far the middle of a span may be from the straight line: in a quaternion's parts, or as a share of the largest
value of its kind. A span that is further is halved."""
_MOST_HALVINGS = 10
"""They leave a jump a thousandth of a frame wide."""


class Pose(NamedTuple):
    """Of some nodes, or with a leading axis of keys."""

    translation: Floats
    rotation: Floats
    scale: Floats
    weights: Floats
    """Those of all the meshes, end to end."""

    @staticmethod
    def of(nodes: NodeGroup, meshes: Sequence[Mesh]) -> "Pose":
        weights = np.concatenate([[], *(mesh.weights for mesh in meshes)])
        return Pose(np.array(nodes.positions), nodes.rotations.as_xyzw(), np.array(nodes.scales), weights)


class Baked(NamedTuple):
    times: Floats
    keys: Pose
    frame_times: Floats
    shapes: dict[Mesh, list[Shape]]
    """For each mesh whose own vertices move, their shape at each of `frame_times`."""


def bake(pose: Callable[[float], object], frame_times: Floats, nodes: NodeGroup, meshes: Sequence[Mesh]) -> Baked:
    """Follow `nodes` and `meshes` while `pose` moves them."""

    def sample(time: float) -> Pose:
        pose(time)
        return Pose.of(nodes, meshes)

    shapes: dict[Mesh, list[Shape]] = {mesh: [] for mesh in meshes}
    rest, keys = {mesh: mesh.geometry.positions for mesh in meshes}, {}
    for time in frame_times.tolist():
        keys[time] = sample(time)
        for mesh, frames in shapes.items():
            frames.append(mesh.geometry.shape)
    for mesh, positions in rest.items():
        if all(shape.positions is positions or np.array_equal(shape.positions, positions) for shape in shapes[mesh]):
            del shapes[mesh]

    limits = [
        _TOLERANCE * max(abs(values).max(initial=1e-9) for values in kind) for kind in zip(*keys.values(), strict=True)
    ]
    spans = list(pairwise(keys))
    for _ in range(_MOST_HALVINGS):
        halves = []
        for start, end in spans:
            middle = (start + end) / 2
            if np.float32(start) < np.float32(middle) < np.float32(end):
                actual = sample(middle)
                if any(map(float.__gt__, _errors(keys[start], keys[end], actual), limits)):
                    keys[middle] = actual
                    halves += [(start, middle), (middle, end)]
        spans = halves
    times = sorted(keys)
    return Baked(np.array(times), Pose(*map(np.array, zip(*map(keys.get, times), strict=True))), frame_times, shapes)


def _errors(start: Pose, end: Pose, middle: Pose) -> list[float]:
    turned = slerp(start.rotation, end.rotation, 0.5)
    turned *= np.sign((turned * middle.rotation).sum(axis=-1, keepdims=True))
    straight = Pose(*((a + b) / 2 for a, b in zip(start, end, strict=True)))._replace(rotation=turned)
    return [float(abs(ours - theirs).max(initial=0)) for ours, theirs in zip(middle, straight, strict=True)]
