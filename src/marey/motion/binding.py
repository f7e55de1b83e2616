"""A clip, bound to one model's nodes and joints."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator
from functools import cached_property
from typing import NamedTuple

import numpy as np

from marey.maths import rotations
from marey.maths.arrays import Floats
from marey.maths.quaternion import Quaternion
from marey.motion.clip import Clip
from marey.motion.interpolation import Time
from marey.motion.joint import Joint
from marey.motion.kinematics.joint_space import JointSpace
from marey.motion.names import unknown
from marey.motion.poses import Layout, Pose, Property, Traveller, axes_in, write
from marey.motion.rigs import RETARGET, require_same_rig
from marey.motion.track import JOINT_CHANNELS, Track
from marey.scene.graph.group import NodeGroup
from marey.scene.graph.node import Node


class Footprint(NamedTuple):
    """What a clip moves besides joints, with its local matrices and other values at rest."""

    nodes: NodeGroup
    matrices: Floats
    deformed: dict[Property, Floats]

    def restore(self) -> None:
        self.nodes.matrices = self.matrices
        for (node, channel), values in self.deformed.items():
            write(node, channel, values)

    def among(self, copies: dict[Node, Node]) -> Footprint:
        """The same for the copies of its nodes."""
        kept = [index for index, node in enumerate(self.nodes) if node in copies]
        deformed = {(copies[node], channel): rest for (node, channel), rest in self.deformed.items() if node in copies}
        return Footprint(NodeGroup(copies[self.nodes[index]] for index in kept), self.matrices[kept], deformed)


class Binding:
    """It gives the clip's poses, and puts the nodes in one. It keeps no reference to the clip."""

    def __init__(
        self,
        clip: Clip,
        model: Node,
        base: Node,
        joints: Iterable[Joint],
        space: JointSpace,
        rest: Callable[[Property], Floats],
        resting: Callable[[Node], Floats],
    ) -> None:
        """`rest` gives a property of the model's at rest, and `resting` the local matrix of any node at rest."""
        finder = _Finder(model)
        keyed_joints = {str(track.target) for track in clip._tracks if track.channel == "joint"}
        rotated: dict[str, int] = {}
        targets: dict[Track, Node | int] = {}
        for track in clip._tracks:
            if track.channel not in JOINT_CHANNELS:
                targets[track] = base if track.target is None else finder.node(track, track.target)
            elif track.channel == "joint_rotation":
                targets[track] = rotated.setdefault(str(track.target), len(rotated))
            elif (column := space.column(str(track.target), keyed_joints)) is not None:
                targets[track] = column
        require_same_rig(targets, resting, type(model))
        self._rotated = np.array([space.rotation_columns(name) for name in rotated], int)
        for name in (space.names[column] for column in self._rotated.flat):
            if name in keyed_joints:
                raise ValueError(f"the clip keys {name!r} both by itself and in its joint's rotation")
            keyed_joints.add(name)
        self._revision = model.revision
        self._by_name = {
            track.target: node
            for track, node in targets.items()
            if isinstance(track.target, str) and isinstance(node, Node)
        }
        layout = Layout(targets, rest, space)
        keyed = [joint for joint in joints if any(each.name in keyed_joints for each in joint.freedoms)]
        for joint in keyed:
            if joint.node in layout.slots:
                raise ValueError(
                    f"the clip moves {joint.node!r} both by joint {joint.name!r} and by a track of its own"
                )
        layout.find_travellers(model)
        layout.travellers = layout.travellers or list(_sliding_travellers(model, keyed, space))
        self._sample = clip._sampler(layout)
        matrices = np.array([rest((node, "matrix")) for node in layout.slots]).reshape(-1, 4, 4)
        self.footprint = Footprint(NodeGroup(layout.slots), matrices, {part: rest(part) for part in layout.deformed})

    def sample(self, time: Time) -> Pose:
        """The pose at one time or many, with every joint's rotation among its values."""
        pose = self._sample(time)
        if not len(self._rotated):
            return pose
        angles, others = Quaternion.from_xyzw(pose["joint_rotation"]).as_euler("xyz"), pose["joint"]
        values = np.array(np.broadcast_to(others, np.shape(time) + others.shape[-2:]))
        values[..., self._rotated, 0] = angles
        return pose | {"joint": values}

    def is_current(self, model: Node) -> bool:
        """False once a node that the clip names has left the model, and another has taken its name."""
        if self._by_name and self._revision != model.revision:
            finder = _Finder(model)
            if any(node not in finder.nodes and name in finder.named for name, node in self._by_name.items()):
                return False
            self._revision = model.revision
        return True

    def show(self, pose: Pose) -> None:
        """Write all of a pose but its joints."""
        if "position" in pose:
            self.footprint.nodes.matrices = local_matrices(pose)
        for part in self.footprint.deformed:
            write(*part, pose[part][0])


def _sliding_travellers(model: Node, joints: list[Joint], space: JointSpace) -> Iterator[Traveller]:
    """A base that moves by its joints: the slides without limits of each node that no other such node carries."""
    slides: dict[Node, dict[int, Floats]] = {}
    for joint in joints:
        for each in () if joint.mimic else joint.freedoms:
            if not each.turns and each.upper - each.lower == np.inf:
                slides.setdefault(joint.node, {})[space.names.index(each.name)] = joint.origin[:3, :3] @ each.axis
    for node, axes in slides.items():
        if slides.keys().isdisjoint(node.ancestors()):
            yield Traveller.along("joint", list(axes), axes_in(model, node.parent) @ np.transpose(list(axes.values())))


def local_matrices(pose: Pose) -> Floats:
    """T @ R @ S, (..., slots, 4, 4). Each entry of R is a constant plus a sum of products of the quaternion's parts."""
    positions, xyzw, scales = pose["position"], pose["rotation"], pose["scale"]
    # A product for each pose is too small to wake BLAS's threads, which cost more than they save.
    products = (xyzw[..., :, None] * xyzw[..., None, :]).reshape(*xyzw.shape[:-1], 16)
    turns = (products @ _ROTATION_TERMS + _IDENTITY).reshape(*xyzw.shape[:-1], 3, 3)
    matrices = np.zeros((*max(positions.shape, xyzw.shape, scales.shape, key=len)[:-1], 4, 4))
    matrices[..., :3, :3] = turns * scales[..., None, :]
    matrices[..., :3, 3] = positions
    matrices[..., 3, 3] = 1.0
    return matrices


def _rotation_terms() -> Floats:
    """The quadratic form (16, 9) behind `rotations.to_matrix`, by the polarisation identity."""
    parts = np.eye(4)

    def quadratic(xyzw: Floats) -> Floats:
        return np.stack(rotations.to_matrix(list(xyzw.reshape(16, 4).T)), axis=1)

    return (quadratic(parts[:, None] + parts) - quadratic(parts[:, None] - parts)) / 4


_IDENTITY = np.eye(3).ravel()
_ROTATION_TERMS = _rotation_terms()


class _Finder:
    """Finds tracks' nodes in a model. Another model's node stands for its twin in a copy, or else for its namesake."""

    def __init__(self, model: Node) -> None:
        self._model = model
        self.nodes = dict.fromkeys(model.walk())
        self._twins: dict[Node, Node] = {}

    def node(self, track: Track, target: Node | str) -> Node:
        if isinstance(target, Node):
            if target in self.nodes:
                return target
            if twin := self._twin(target):
                return twin
            if target.name is None:
                raise ValueError(f"{track} is for a node outside the model; Clip.apply moves any node")
            target = target.name
        if target in self.named:
            return self.named[target]
        if "/" in target:
            return self._model.find(target)
        error = unknown("node", target, self.named)
        raise type(error)(f"{error} ({RETARGET})") if isinstance(track.target, Node) else error

    @cached_property
    def named(self) -> dict[str, Node]:
        below = list(self.nodes)[:0:-1]
        return {node.name: node for node in (self._model, *below) if node.name is not None}

    def _twin(self, node: Node) -> Node | None:
        if node not in self._twins:
            owner = next((each for each in (node, *node.ancestors()) if isinstance(each, type(self._model))), None)
            pairs: list[tuple[Node, Node]] = [] if owner is None else [(owner, self._model)]
            self._twins |= pairs
            for theirs, ours in pairs:
                matches = zip(theirs.children, ours.children, strict=False)
                children = [(a, b) for a, b in matches if a.name == b.name and type(a) is type(b)]
                self._twins |= children
                pairs += children
        return self._twins.get(node)
