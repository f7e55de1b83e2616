"""Baking: any motion, whatever drives it, as keys between which straight interpolation gives the same poses."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np

from marey.maths.arrays import Floats
from marey.maths.components import evaluate, split
from marey.motion.interpolation import slerp
from marey.scene.geometry.shape import Shape
from marey.scene.graph.factors import ROTATION, SCALE, decompose
from marey.scene.graph.group import NodeGroup
from marey.scene.mesh import Mesh

_TOLERANCE = 2e-4
"""How far the middle of a span may be from the straight line: in a quaternion's parts, or as a share of the largest
value of its kind. A span that is further is halved."""
_MOST_HALVINGS = 10
"""They leave a jump a thousandth of a frame wide."""
_RUN = 512
"""Poses whose matrices are factored together."""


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

    @staticmethod
    def joined(runs: Sequence["Pose"]) -> "Pose":
        return Pose(*map(np.concatenate, zip(*runs, strict=True)))

    def at(self, keys: np.ndarray) -> "Pose":
        return Pose(*(values[keys] for values in self))


class Baked(NamedTuple):
    times: Floats
    keys: Pose
    frame_times: Floats
    shapes: dict[Mesh, list[Shape]]
    """For each mesh whose own vertices move, their shape at each of `frame_times`."""


def bake(pose: Callable[[float], object], frame_times: Floats, nodes: NodeGroup, meshes: Sequence[Mesh]) -> Baked:
    """Follow `nodes` and `meshes` while `pose` moves them."""
    shapes: dict[Mesh, list[Shape]] = {mesh: [] for mesh in meshes}
    rest, sampler = {mesh: mesh.geometry.positions for mesh in meshes}, _Sampler(nodes, meshes)

    def pose_and_note_shapes(time: float) -> None:
        pose(time)
        for mesh, frames in shapes.items():
            frames.append(mesh.geometry.shape)

    keys = sampler.sample(pose_and_note_shapes, frame_times)
    for mesh, positions in rest.items():
        if all(shape.positions is positions or np.array_equal(shape.positions, positions) for shape in shapes[mesh]):
            del shapes[mesh]

    limits = [_TOLERANCE * abs(values).max(initial=1e-9) for values in keys]
    times, starts, ends = frame_times, np.arange(len(frame_times) - 1), np.arange(1, len(frame_times))
    for _ in range(_MOST_HALVINGS):
        middles = (times[starts] + times[ends]) / 2
        is_wide = (np.diff(np.array([times[starts], middles, times[ends]], np.float32), axis=0) > 0).all(axis=0)
        starts, middles, ends = starts[is_wide], middles[is_wide], ends[is_wide]
        if not len(middles):
            break
        actual = sampler.sample(pose, middles)
        bent = np.flatnonzero((_errors(keys.at(starts), keys.at(ends), actual) > limits).any(axis=1))
        added = len(times) + np.arange(len(bent))
        times, keys = np.append(times, middles[bent]), Pose.joined([keys, actual.at(bent)])
        starts, ends = np.append(starts[bent], added), np.append(added, ends[bent])
    order = times.argsort()
    return Baked(times[order], keys.at(order), frame_times, shapes)


class _Sampler:
    """Factoring one pose's matrices takes ten times as long as taking the pose, so it is done for many at once."""

    def __init__(self, nodes: NodeGroup, meshes: Sequence[Mesh]) -> None:
        self._nodes, self._morphed = nodes, [mesh for mesh in meshes if len(mesh.weights)]
        self._rest, self._resting = Pose.of(nodes, meshes), np.asarray(nodes.matrices)[:, :3, :3]

    def sample(self, pose: Callable[[float], object], times: Floats) -> Pose:
        return Pose.joined([self._run(pose, times[start : start + _RUN]) for start in range(0, len(times), _RUN)])

    def _run(self, pose: Callable[[float], object], times: Floats) -> Pose:
        keys = Pose(*(np.repeat(values[None], len(times), axis=0) for values in self._rest))
        matrices = np.empty((len(times), len(self._nodes), 4, 4))
        for key, time in enumerate(times.tolist()):
            pose(time)
            matrices[key] = self._nodes.matrices
            if self._morphed:
                keys.weights[key] = np.concatenate([mesh.weights for mesh in self._morphed])
        keys.translation[:], linear = matrices[..., :3, 3], matrices[..., :3, :3]
        if (changed := (linear != self._resting).any(axis=(2, 3))).any():
            factors = evaluate(decompose, split(linear[changed].reshape(-1, 9)), packed=True)
            keys.rotation[changed], keys.scale[changed] = factors[:, ROTATION], factors[:, SCALE]
        return keys


def _errors(start: Pose, end: Pose, middle: Pose) -> Floats:
    """For each span and each kind of value, how far `middle` is from halfway."""
    turned = slerp(start.rotation, end.rotation, 0.5)
    turned *= np.sign((turned * middle.rotation).sum(axis=-1, keepdims=True))
    straight = Pose(*((a + b) / 2 for a, b in zip(start, end, strict=True)))._replace(rotation=turned)
    gaps = (abs(ours - theirs) for ours, theirs in zip(middle, straight, strict=True))
    return np.transpose([gap.max(axis=tuple(range(1, gap.ndim)), initial=0) for gap in gaps])
