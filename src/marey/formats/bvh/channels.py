"""What a BVH file's channels mean: each joint's local pose in each frame."""

from collections.abc import Iterator
from functools import lru_cache
from itertools import accumulate
from typing import NamedTuple

import numpy as np

from marey.formats.bvh.syntax import Capture, Hierarchy
from marey.maths.arrays import Floats
from marey.maths.quaternion import Quaternion

# A position channel that stays within this share of its joint's offset cannot be meant to stand in for the offset.
_NEGLIGIBLE = 0.01


class Keys(NamedTuple):
    """The values (joints, frames) that "position", "rotation" or "scale" takes in some joints."""

    joints: list[int]
    channel: str
    values: Floats | Quaternion


def keys(capture: Capture) -> Iterator[Keys]:
    """The keys of all that has channels. Joints with the same channels in the same order are converted together."""
    tree, columns = capture.hierarchy, capture.rows.T
    if not len(capture.rows):
        return
    alike: dict[tuple[str, str], tuple[list[int], list[int]]] = {}
    for joint, (own, start) in enumerate(
        zip(tree.channels, accumulate(map(len, tree.channels), initial=0), strict=False)
    ):
        for kind, axes, places in _by_kind(tuple(own)):
            joints, taken = alike.setdefault((kind, axes), ([], []))
            joints.append(joint)
            taken += [start + place for place in places]
    groups = [
        (joints, kind, axes, columns[taken].reshape(len(joints), len(axes), -1).swapaxes(1, 2))
        for (kind, axes), (joints, taken) in sorted(alike.items())
    ]

    offsets = np.array(tree.offsets)
    adding = _slides_add_to_offsets(
        [(joints, values) for joints, kind, _, values in groups if kind == "position"], tree
    )
    for joints, kind, axes, values in groups:
        if kind == "rotation":  # each joint multiplies its turns in the order of its channels
            yield Keys(joints, kind, Quaternion.from_euler_degrees(axes, values))
            continue
        whole = np.full((*values.shape[:2], 3), offsets[joints, None] if kind == "position" else 1.0)
        keyed = ["XYZ".index(axis) for axis in axes]
        whole[..., keyed] = whole[..., keyed] + values if adding and kind == "position" else values
        yield Keys(joints, kind, whole)


@lru_cache(maxsize=64)
def _by_kind(channels: tuple[str, ...]) -> list[tuple[str, str, list[int]]]:
    """For each kind of channel that a joint has: its axes in the file's order, and their places among the channels."""
    places: dict[str, list[int]] = {}
    for place, channel in enumerate(channels):
        places.setdefault(channel[1:], []).append(place)
    return [(kind, "".join(channels[place][0] for place in own).upper(), own) for kind, own in places.items()]


def _slides_add_to_offsets(slides: list[tuple[list[int], Floats]], tree: Hierarchy) -> bool:
    """Most exporters' position channels replace the offset. MakeHuman's add to it, so they stay near zero."""
    negligible = [
        reach < _NEGLIGIBLE * length
        for joints, values in slides
        for joint, reach in zip(joints, np.abs(values).max(axis=(1, 2)).tolist(), strict=True)
        if tree.parents[joint] >= 0 and (length := max(map(abs, tree.offsets[joint])))
    ]
    return 2 * sum(negligible) > len(negligible)
