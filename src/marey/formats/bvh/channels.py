"""What a BVH file's channels mean: each joint's local pose in each frame."""

import numpy as np

from marey.formats.bvh.syntax import Capture
from marey.maths.arrays import Floats
from marey.maths.quaternion import Quaternion

# A position channel that stays within this share of its joint's offset cannot be meant to stand in for the offset.
_NEGLIGIBLE = 0.1

Keys = dict[str, dict[int, Floats]]
"""Under "position", "rotation" (x, y, z, w) and "scale", the keys (frames, width) of each joint that has channels."""


def keys(capture: Capture) -> Keys:
    """Sort a capture's columns into keys."""
    tree, rows = capture.hierarchy, capture.rows
    if not len(rows):
        return {"position": {}, "rotation": {}, "scale": {}}
    # For each kind of channel and each joint, its axes in the file's order and their columns.
    found: dict[str, dict[int, tuple[list[int], list[int]]]] = {"position": {}, "rotation": {}, "scale": {}}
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
    if _slides_add_to_offsets(slides, capture):
        positions = {joint: slide + tree.offsets[joint] for joint, slide in slides.items()}
    else:
        positions = {joint: spread("position", joint, tree.offsets[joint]) for joint in slides}
    scales = {joint: spread("scale", joint, 1.0) for joint in found["scale"]}
    return {"position": positions, "rotation": _rotations(found["rotation"], rows), "scale": scales}


def _slides_add_to_offsets(slides: dict[int, Floats], capture: Capture) -> bool:
    """Most exporters' position channels replace the offset. MakeHuman's add to it, so they stay near zero."""
    tree = capture.hierarchy
    negligible = [
        np.abs(slide).max() < _NEGLIGIBLE * length
        for joint, slide in slides.items()
        if tree.parents[joint] >= 0 and (length := max(map(abs, tree.offsets[joint])))
    ]
    return 2 * sum(negligible) > len(negligible)


def _rotations(channels: dict[int, tuple[list[int], list[int]]], rows: Floats) -> dict[int, Floats]:
    """Each joint multiplies its turns in the order of its channels. Joints of one order are converted together."""
    by_order: dict[str, list[int]] = {}
    for joint, (axes, _) in channels.items():
        by_order.setdefault("".join("XYZ"[axis] for axis in axes), []).append(joint)
    rotations: dict[int, Floats] = {}
    for order, joints in by_order.items():
        angles = rows.T[[channels[joint][1] for joint in joints]].transpose(0, 2, 1)
        rotations.update(zip(joints, Quaternion.from_euler_degrees(order, angles).as_xyzw(), strict=True))
    return rotations
