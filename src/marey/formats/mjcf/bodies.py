"""A compiled model's bodies as nodes, with their joints and keyframes."""

from collections.abc import Iterator
from itertools import count
from typing import Any, TypeVar

import numpy as np

from marey import limits
from marey.maths.arrays import Floats
from marey.maths.quaternion import Quaternion
from marey.motion.clip import Clip
from marey.motion.joint import Joint
from marey.motion.track import Track
from marey.scene.graph.group import NodeGroup
from marey.scene.graph.node import Node

_FREE, _BALL, _SLIDE, _HINGE = range(4)
_QUATERNION = (".qw", ".qx", ".qy", ".qz")
_QPOS_SUFFIXES = {"floating": (".x", ".y", ".z", *_QUATERNION), "ball": _QUATERNION}

AnyNode = TypeVar("AnyNode", bound=Node)


class Bodies:
    """The tree of an `MjModel`, on which the other parts are hung. A name that a body has goes to nothing else."""

    def __init__(self, model: Any) -> None:
        limits.check("nodes", model.nbody + model.ngeom + model.nsite, limits.NODES)
        self.model = model
        names = _completed([model.body(index).name for index in range(model.nbody)], "body")
        self.nodes = [Node(name) for name in names]
        self.world = self.nodes[0]
        self._taken = set(names)
        matrices = pose_matrices(model.body_pos, model.body_quat)
        matrices[model.jnt_bodyid[model.jnt_type == _FREE]] = np.eye(4)  # that joint's values are the whole pose
        for node, parent in zip(self.nodes[1:], model.body_parentid[1:].tolist(), strict=True):
            self.nodes[parent].add(node)
        NodeGroup(self.nodes).matrices = matrices
        joint_names = _completed([model.joint(index).name for index in range(model.njnt)], "joint")
        self.joints = [self._joint(index, name) for index, name in enumerate(joint_names)]

    def attach(self, node: AnyNode, body: int, kind: str, name: str) -> AnyNode:
        """Hang a geom, site, camera or the like on a body. If its name is taken, `kind` is put after it."""
        while name in self._taken:
            name = f"{name}_{kind}"
        if name:
            self._taken.add(name)
            node.name = name
        self.nodes[body].add(node)
        return node

    def group(self, bodies: Any) -> NodeGroup:
        return NodeGroup(self.nodes[body] for body in bodies)

    def qpos_labels(self) -> tuple[str, ...]:
        return tuple(joint.name + end for joint in self.joints for end in _QPOS_SUFFIXES.get(joint.kind, ("",)))

    def keyframes(self) -> list[Clip]:
        """A clip of one pose for each keyframe."""
        names = _completed([self.model.key(index).name for index in range(self.model.nkey)], "key")
        return [Clip(self._tracks([index], np.zeros(1)), name=name) for index, name in enumerate(names)]

    def all_keyframes(self) -> Clip | None:
        """The keyframes in turn, if there are several: at their own times if those rise, or else a second apart."""
        times = self.model.key_time
        if len(times) < 2:
            return None
        times = times - times[0] if (np.diff(times) > 0).all() else np.arange(len(times), dtype=float)
        return Clip(self._tracks(list(range(len(times))), times), name="keyframes")

    def _joint(self, index: int, name: str) -> Joint:
        model = self.model
        node, kind, start = self.nodes[model.jnt_bodyid[index]], model.jnt_type[index], model.jnt_qposadr[index]
        qpos, anchor = model.qpos0[start:], model.jnt_pos[index]
        if kind == _FREE:
            return Joint(name, node, "floating", rest=[*qpos[:3], *_rotations(qpos[3:7]).as_euler("xyz")])
        if kind == _BALL:
            return Joint(name, node, "ball", anchor=anchor)
        is_limited = model.jnt_limited[index]
        lower, upper = model.jnt_range[index].tolist() if is_limited else (-np.inf, np.inf)
        kind = "prismatic" if kind == _SLIDE else "revolute" if is_limited else "continuous"
        axis = model.jnt_axis[index]
        return Joint(name, node, kind, axis=axis, anchor=anchor, reference=qpos[0], lower=lower, upper=upper)

    def _tracks(self, keys: list[int], times: Floats) -> Iterator[Track]:
        model = self.model
        qpos = model.key_qpos[keys]
        for joint, column in zip(self.joints, model.jnt_qposadr.tolist(), strict=True):
            for offset, end in enumerate(_QPOS_SUFFIXES.get(joint.kind, ("",)), column):
                if end == _QUATERNION[0]:
                    yield Track(joint.name, "joint_rotation", times, _rotations(qpos[:, offset : offset + 4]))
                elif end not in _QUATERNION:
                    yield Track(joint.name + end, "joint", times, qpos[:, offset])
        for body in np.flatnonzero(model.body_mocapid >= 0):
            node, slot = self.nodes[body], model.body_mocapid[body]
            yield Track(node, "position", times, model.key_mpos[keys, 3 * slot : 3 * slot + 3])
            yield Track(node, "rotation", times, _rotations(model.key_mquat[keys, 4 * slot : 4 * slot + 4]))


def pose_matrices(positions: np.ndarray, wxyz: np.ndarray) -> Floats:
    """(..., 4, 4) from MuJoCo's `pos` and `quat`."""
    matrices = np.zeros((*positions.shape[:-1], 4, 4))
    matrices[..., :3, :3], matrices[..., :3, 3], matrices[..., 3, 3] = _rotations(wxyz).as_matrix(), positions, 1
    return matrices


def _rotations(wxyz: np.ndarray) -> Quaternion:
    """To MuJoCo, four zeros are no turn."""
    return Quaternion.from_wxyz(np.where(wxyz.any(axis=-1, keepdims=True), wxyz, (1.0, 0, 0, 0)))


def _completed(names: list[str], kind: str) -> list[str]:
    """What has no name is called by its kind and its id, such as "body3"."""
    taken = set(names)

    def unused(stem: str) -> str:
        return next(name for extra in count() if (name := stem + "_" * extra) not in taken)

    return [name or unused(f"{kind}{index}") for index, name in enumerate(names)]
