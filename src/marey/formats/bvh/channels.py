"""What a BVH file's channels mean: each joint's local pose in each frame."""

from collections.abc import Iterator

import numpy as np

from marey.formats.bvh.syntax import Capture
from marey.maths.arrays import Floats
from marey.maths.quaternion import Quaternion

# A position channel that stays within this share of its joint's offset cannot be meant to stand in for the offset.
_NEGLIGIBLE = 0.01

_Channels = dict[int, tuple[list[int], list[int]]]
"""For each joint that has channels of one kind, their axes in the file's order, and their columns."""


def keys(capture: Capture) -> Iterator[tuple[int, str, Floats | Quaternion]]:
    """A joint's index, "position", "rotation" or "scale", and its value in each frame, for all that has channels."""
    tree, rows = capture.hierarchy, capture.rows
    if not len(rows):
        return
    found: dict[str, _Channels] = {"position": {}, "rotation": {}, "scale": {}}
    channels = ((joint, channel) for joint, own in enumerate(tree.channels) for channel in own)
    for column, (joint, channel) in enumerate(channels):
        axes, columns = found[channel[1:]].setdefault(joint, ([], []))
        axes.append("xyz".index(channel[0]))
        columns.append(column)

    def spread(kind: str, joint: int, otherwise: float | list[float]) -> Floats:
        axes, columns = found[kind][joint]
        values = np.full((len(rows), 3), otherwise)
        values[:, axes] = rows[:, columns]
        return values

    slides = {joint: spread("position", joint, 0.0) for joint in found["position"]}
    adding = _slides_add_to_offsets(slides, capture)
    for joint, slide in slides.items():
        offset = tree.offsets[joint]
        yield joint, "position", slide + offset if adding else spread("position", joint, offset)
    for joint, turns in _rotations(found["rotation"], rows):
        yield joint, "rotation", turns
    for joint in found["scale"]:
        yield joint, "scale", spread("scale", joint, 1.0)


def _slides_add_to_offsets(slides: dict[int, Floats], capture: Capture) -> bool:
    """Most exporters' position channels replace the offset. MakeHuman's add to it, so they stay near zero."""
    tree = capture.hierarchy
    negligible = [
        np.abs(slide).max() < _NEGLIGIBLE * length
        for joint, slide in slides.items()
        if tree.parents[joint] >= 0 and (length := max(map(abs, tree.offsets[joint])))
    ]
    return 2 * sum(negligible) > len(negligible)


def _rotations(channels: _Channels, rows: Floats) -> Iterator[tuple[int, Quaternion]]:
    """Each joint multiplies its turns in the order of its channels. Joints of one order are converted together."""
    by_order: dict[str, list[int]] = {}
    for joint, (axes, _) in channels.items():
        by_order.setdefault("".join("XYZ"[axis] for axis in axes), []).append(joint)
    for order, joints in by_order.items():
        angles = rows.T[[channels[joint][1] for joint in joints]].transpose(0, 2, 1)
        yield from zip(joints, Quaternion.from_euler_degrees(order, angles), strict=True)
