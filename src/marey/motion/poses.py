"""Poses as arrays: what clips work out, before any node is touched.

A pose maps each part to an array (..., slots, width). The parts are "joint", with a slot for each of a model's values;
"position", "rotation" and "scale", with a slot for each node that moves; and (mesh, channel), with one slot. The
leading axes are those of the time, and a part that stands still may lack them.
"""

from __future__ import annotations

from collections.abc import Callable, Hashable, Sequence
from copy import copy
from typing import Any, TypeAlias

import numpy as np

from marey.maths.arrays import Floats
from marey.motion.keyframes import Keyframes, Time, slerp
from marey.motion.track import Track, as_value
from marey.scene.graph.node import Node

Pose: TypeAlias = dict[Hashable, Floats]
Sampler: TypeAlias = Callable[[Time], Pose]
Property: TypeAlias = tuple[Node, str]
"""A node and one of its channels."""

PLACEMENT = ("position", "rotation", "scale")
DEFORMATIONS = ("weights", "vertices")


class Layout:
    """Where in a pose each of some tracks belongs, and what the pose holds where they say nothing.

    `targets` gives each track's node, or its joint's column; a track that is not there is passed over. `rest` gives a
    property's value at rest. `turns` says of each joint whether it turns or slides.
    """

    def __init__(self, targets: dict[Track, Node | int], rest: Callable[[Property], Floats], turns: Any = ()) -> None:
        self._turns = turns
        self.rest: Pose = {"joint": np.zeros((len(turns), 1))}
        self.slots: dict[Node, int] = {}
        """The nodes that are placed."""
        self.deformed: dict[Property, None] = {}
        self.ground: tuple[int, Floats] | None = None
        """The slot of a base that moves, and the matrix that takes the vertical part out of its displacement."""
        self._places: dict[Track, tuple[Hashable, int]] = {}
        for track, target in targets.items():
            if isinstance(target, int):
                self._places[track] = "joint", target
            elif track.channel in PLACEMENT:
                self._places[track] = track.channel, self.slots.setdefault(target, len(self.slots))
            else:
                part = target, track.channel
                self._places[track], self.rest[part], self.deformed[part] = (part, 0), rest(part)[None], None
                _check_width(track, self.rest[part].size)
        if self.slots:
            self.rest |= {channel: np.array([rest((node, channel)) for node in self.slots]) for channel in PLACEMENT}

    def find_ground(self, top: Node | None, base: Node | None = None) -> None:
        """Choose what travels over the XY plane of `top`: `base`, or else the first node whose position is keyed."""
        keyed = [slot for part, slot in self._places.values() if part == "position"]
        if not keyed:
            return
        slot = self.slots[base] if base in self.slots and self.slots[base] in keyed else keyed[0]
        node, top_from_parent = list(self.slots)[slot], np.eye(3)
        while node is not top and node.parent is not None and node.parent is not top:
            node = node.parent
            top_from_parent = node.matrix[:3, :3] @ top_from_parent
        self.ground = slot, np.linalg.pinv(top_from_parent) @ np.diag([1.0, 1.0, 0.0]) @ top_from_parent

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


def clamp(time: Time, start: float, stop: float) -> Time:
    """Keep a time within two others. One time comes back as a float."""
    return min(max(time, start), stop) if isinstance(time, float) else time.clip(start, stop)


def blend(start: Pose, end: Pose, share: Time) -> Pose:
    """The pose that is `share` (...) of the way from one to another."""
    share = np.asarray(share)[..., None, None]
    return {
        part: slerp(values, end[part], share) if part == "rotation" else values + share * (end[part] - values)
        for part, values in start.items()
    }


def read(node: Any, channel: str) -> Floats:
    """A property's present value, as a row of `Track.keys`."""
    if channel == "rotation":
        return node.rotation.as_xyzw()
    if channel in DEFORMATIONS and not hasattr(node, "geometry"):
        raise ValueError(f"a {channel} track needs a Mesh, which {node!r} is not")
    values = node.geometry.positions if channel == "vertices" else getattr(node, channel)
    return np.array(() if values is None else values).ravel()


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
