"""Poses as arrays: what clips work out, before any node is touched.

A pose maps each part to an array (..., slots, width). The parts are "joint", with a slot for each of a model's values;
"joint_rotation", with one for each joint that is keyed so; "position", "rotation" and "scale", with one for each node
that moves; and (mesh, channel), with one slot. The leading axes are those of the time, and a part that stands still
may lack them.
"""

from __future__ import annotations

from collections.abc import Callable, Hashable, Sequence
from copy import copy
from typing import Any, NamedTuple, TypeAlias

import numpy as np

from marey.maths.arrays import Floats, Ints
from marey.motion.interpolation import Keyframes, Time, slerp
from marey.motion.kinematics.joint_space import JointSpace
from marey.motion.track import ROTATIONS, Track, as_value
from marey.scene.graph.node import Node

Pose: TypeAlias = dict[Hashable, Floats]
Sampler: TypeAlias = Callable[[Time], Pose]
Property: TypeAlias = tuple[Node, str]
"""A node and one of its channels."""

PLACEMENT = ("position", "rotation", "scale")
DEFORMATIONS = ("weights", "vertices")


_NO_JOINTS = JointSpace((), np.empty((0, 4, 4)))


class Traveller(NamedTuple):
    """Numbers in a pose that carry something over the ground."""

    part: Hashable
    places: Ints
    """(points, coordinates), in the flattened part."""
    level: Floats
    """The matrix that takes the vertical out of a change of those coordinates."""

    @staticmethod
    def along(part: Hashable, places: Any, axes: Floats) -> Traveller:
        """`axes` (3, coordinates) gives the direction of each coordinate, where Z is up."""
        return Traveller(part, np.atleast_2d(places), np.linalg.pinv(axes) @ np.diag([1.0, 1.0, 0.0]) @ axes)


class Layout:
    """Where in a pose each of some tracks belongs, and what the pose holds where they say nothing.

    `targets` gives each track's node, or its joint's slot; a track that is not there is passed over. `rest` gives a
    property's value at rest.
    """

    def __init__(
        self, targets: dict[Track, Node | int], rest: Callable[[Property], Floats], joints: JointSpace = _NO_JOINTS
    ) -> None:
        self._turns = joints.turns
        self.rest: Pose = {"joint": joints.rest[:, None]}
        self.slots: dict[Node, int] = {}
        """The nodes that are placed."""
        self.deformed: dict[Property, None] = {}
        self.travellers: list[Traveller] = []
        self._places: dict[Track, tuple[Hashable, int]] = {}
        for track, target in targets.items():
            if isinstance(target, int):
                self._places[track] = track.channel, target
            elif track.channel in PLACEMENT:
                self._places[track] = track.channel, self.slots.setdefault(target, len(self.slots))
            else:
                part = target, track.channel
                self._places[track], self.rest[part], self.deformed[part] = (part, 0), rest(part)[None], None
                _check_width(track, self.rest[part].size)
        if self.slots:
            self.rest |= {channel: np.array([rest((node, channel)) for node in self.slots]) for channel in PLACEMENT}
        if rotated := {slot for part, slot in self._places.values() if part == "joint_rotation"}:
            self.rest["joint_rotation"] = np.tile([0.0, 0.0, 0.0, 1.0], (len(rotated), 1))

    def find_travellers(self, top: Node | None) -> None:
        """Note what moves over the XY plane of `top`: nodes that no moving node carries, or else meshes' vertices."""
        nodes, moving = list(self.slots), {}
        for track, (part, slot) in self._places.items():
            if part == "position" and (track.keys != self.rest[part][slot]).any():
                moving[nodes[slot]] = slot
        for node, slot in moving.items():
            if moving.keys().isdisjoint(node.ancestors()):
                axes = np.eye(3) if node is top else axes_in(top, node.parent)
                self.travellers.append(Traveller.along("position", 3 * slot + np.arange(3), axes))
        for part in self.deformed:
            if part[1] == "vertices" and moving.keys().isdisjoint((part[0], *part[0].ancestors())):
                places = np.arange(self.rest[part].size).reshape(-1, 3)
                self.travellers.append(Traveller.along(part, places, axes_in(top, part[0])))

    def sampler(self, tracks: Sequence[Track], duration: float) -> Sampler:
        """The function from a time to the pose that `tracks` give."""
        by_place = {self._places[track]: track for track in tracks if track in self._places}
        bundles: dict[tuple[Any, ...], dict[int, Track]] = {}
        for (part, slot), track in by_place.items():
            bundle = bundles.setdefault((part, track.interpolation, track.easing), {})
            bundle[slot] = track.in_radians() if track.degrees and self._turns[slot] else track
        steps = []
        for (part, *_), bundle in bundles.items():
            slots = sorted(bundle)
            is_whole = len(slots) == len(self.rest[part])
            steps.append((part, None if is_whole else np.array(slots), Keyframes([bundle[slot] for slot in slots])))
        rest = self.rest

        def sample(time: Time) -> Pose:
            time, pose = clamp(time, 0.0, duration), dict(rest)
            for part, slots, keyframes in steps:
                values = keyframes(time)
                if slots is None:
                    pose[part] = values
                    continue
                if pose[part] is rest[part]:
                    pose[part] = np.empty(values.shape[:-2] + rest[part].shape)
                    pose[part][...] = rest[part]
                pose[part][..., slots, :] = values
            return pose

        return sample

    def layered(self, layers: Sequence[tuple[Sampler, Sequence[Track]]]) -> Sampler:
        """The sampler that takes each property from the last of some samplers whose tracks key it."""
        keyed = [{part: np.zeros((len(rest), 1), bool) for part, rest in self.rest.items()} for _ in layers]
        for masks, (_, tracks) in zip(keyed, layers, strict=True):
            for part, slot in filter(None, map(self._places.get, tracks)):
                masks[part][slot] = True

        def sample(time: Time) -> Pose:
            pose = self.rest
            for masks, (source, _) in zip(keyed, layers, strict=True):
                pose = {part: np.where(masks[part], values, pose[part]) for part, values in source(time).items()}
            return pose

        return sample


def axes_in(top: Node | None, node: Node | None) -> Floats:
    """The 3x3 matrix from a node's axes to those of `top`, which is above it."""
    axes = np.eye(3)
    while node is not top and node is not None:
        axes, node = node.matrix[:3, :3] @ axes, node.parent
    return axes


def clamp(time: Time, start: float, stop: float) -> Time:
    """Keep a time within two others. One time comes back as a float."""
    return min(max(time, start), stop) if isinstance(time, float) else time.clip(start, stop)


def blend(start: Pose, end: Pose, share: Time) -> Pose:
    """The pose that is `share` (...) of the way from one to another."""
    share = np.asarray(share)[..., None, None]
    return {
        part: slerp(values, end[part], share) if part in ROTATIONS else values + share * (end[part] - values)
        for part, values in start.items()
    }


def read(node: Any, channel: str) -> Floats:
    """A property's present value, as a row of `Track.keys`."""
    if channel == "rotation":
        return node.rotation.as_xyzw()
    if channel in DEFORMATIONS and not hasattr(node, "geometry"):
        raise ValueError(f"a {channel} track needs a Mesh, which {node!r} is not")
    values = node.geometry.positions if channel == "vertices" else getattr(node, channel)
    return np.array(values) if channel == "matrix" else np.array(() if values is None else values).ravel()


def write(node: Any, channel: str, values: Floats) -> None:
    """The opposite of `read`."""
    if channel == "vertices":
        node.geometry.positions = as_value(channel, values)
    else:
        setattr(node, channel, as_value(channel, values))


def unshare(node: Any, channel: str) -> None:
    """Make sure that writing a property changes no other node: meshes may share their geometry."""
    if channel == "vertices":
        node.geometry = copy(node.geometry)


def _check_width(track: Track, wanted: int) -> None:
    each = 3 if track.channel == "vertices" else 1
    if (width := track.keys.shape[1]) != wanted:
        raise ValueError(f"{track} has {width // each} {track.channel}, but its mesh has {wanted // each}")
