"""From a BVH file to a skeleton with bones, and the clip that moves it."""

from pathlib import Path

import numpy as np

from marey.formats.bvh.channels import Keys, keys
from marey.formats.bvh.syntax import Hierarchy, parse
from marey.formats.bvh.upright import up_axis
from marey.formats.contents import Contents
from marey.formats.errors import warn
from marey.formats.text import read_text
from marey.maths.arrays import Floats, frozen
from marey.maths.quaternion import Quaternion
from marey.motion.binding import local_matrices
from marey.motion.clip import Clip
from marey.motion.kinematics import world_matrices
from marey.motion.poses import Pose
from marey.motion.skeleton import add_bones
from marey.motion.track import Track
from marey.scene.group import NodeGroup
from marey.scene.node import Node

# Enough frames to see how a body mostly stands.
_SAMPLES = 16


def read(path: Path) -> Contents:
    """Read a capture. Its skeleton rests in the first frame, since many exporters' offsets alone are no human pose."""
    capture = parse(read_text(path))
    tree, frames = capture.hierarchy, len(capture.rows)
    if frames > capture.declared_frames + 1:  # Rokoko and others count one too few
        warn(path, f"it declares {capture.declared_frames:,} frames but holds {frames:,}, which are all played")
    keyed = keys(capture)

    joints = [Node(name) for name in tree.names]
    for joint, parent in zip(joints, tree.parents, strict=True):
        if parent >= 0:
            joints[parent].add(joint)
    local = local_matrices(_poses(tree, keyed, np.linspace(0, frames - 1, min(frames, _SAMPLES)).astype(int)))
    points = world_matrices(joints, joints, lambda run: [*local[run].swapaxes(0, 1)], len(local))[..., :3, 3]
    posed = slice(min(frames, 1), None)
    up = up_axis(tree, points[0], points[posed])
    NodeGroup(joints).matrices = local[posed][0]

    times = frozen(np.arange(frames) * capture.frame_time)
    tracks = [
        Track(joints[index], channel, times, Quaternion.from_xyzw(values) if channel == "rotation" else values)
        for channel, by_joint in keyed.items()
        for index, values in by_joint.items()
    ]
    tracks += add_bones(joints, tracks)
    clips = [Clip(tracks, name=path.stem, fps=1 / capture.frame_time if frames > 1 else None)] if frames else []
    return Contents([joint for joint in joints if joint.parent is None], clips=clips, up=up)


def _poses(tree: Hierarchy, keyed: Keys, frames: np.ndarray) -> Pose:
    """The pose that the offsets alone give, and then that of each of `frames`."""
    pose: Pose = {}
    for channel, unkeyed in ("position", tree.offsets), ("rotation", [(0, 0, 0, 1)]), ("scale", [(1, 1, 1)]):
        values: Floats = np.full((1 + len(frames), len(tree.names), len(unkeyed[0])), unkeyed, float)
        for joint, own in keyed[channel].items():
            values[1:, joint] = own[frames]
        pose[channel] = values
    return pose
