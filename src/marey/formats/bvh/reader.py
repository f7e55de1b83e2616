"""From a BVH file to a skeleton with bones, and the clip that moves it."""

from pathlib import Path

import numpy as np

from marey.formats.bvh.channels import keys
from marey.formats.bvh.syntax import Hierarchy, parse
from marey.formats.bvh.upright import up_axis
from marey.formats.contents import Contents
from marey.formats.errors import note
from marey.formats.options import LoadOptions
from marey.formats.text import read_text
from marey.maths.arrays import Ints, frozen
from marey.maths.quaternion import Quaternion
from marey.motion.binding import local_matrices
from marey.motion.clip import Clip
from marey.motion.kinematics.forward import world_matrices
from marey.motion.poses import Pose
from marey.motion.skeleton import add_bones, leftward
from marey.motion.track import Track, track_for_each
from marey.scene.graph.group import NodeGroup
from marey.scene.graph.node import Node

# Enough frames to see how a body mostly stands.
_SAMPLES = 16


def read(path: Path, options: LoadOptions) -> Contents:
    """Read a capture. Its skeleton rests in the first frame, since many exporters' offsets alone are no human pose."""
    capture = parse(read_text(path))
    tree, frames = capture.hierarchy, len(capture.rows)
    if frames > capture.declared_frames + 1:  # Rokoko and others count one too few
        note(path, f"it declares {capture.declared_frames:,} frames but holds {frames:,}, which are all played")

    joints = [Node(name) for name in tree.names]
    for joint, parent in zip(joints, tree.parents, strict=True):
        if parent >= 0:
            joints[parent].add(joint)
    times = frozen(np.arange(frames) * capture.frame_time)
    keyed = [
        pair
        for indices, channel, values in keys(capture)
        for pair in zip(indices, track_for_each([joints[i] for i in indices], channel, times, values), strict=True)
    ]
    keyed.sort(key=lambda pair: pair[0])

    poses = _poses(tree, keyed, np.linspace(0, frames - 1, min(frames, _SAMPLES)).astype(int))
    local = local_matrices(poses)
    points = world_matrices(
        tree.parents, local[0], lambda run: dict(enumerate(local[run].swapaxes(0, 1))), len(local), range(len(joints))
    )[..., :3, 3]
    first = min(frames, 1)
    group = NodeGroup(joints)
    group.positions, group.rotations = poses["position"][first], Quaternion.from_xyzw(poses["rotation"][first])
    if (poses["scale"][first] != 1).any():
        group.scales = poses["scale"][first]

    tracks = [track for _, track in keyed]
    add_bones(joints, [tracks], options.bone_size)
    clips = [Clip(tracks, name=path.stem, fps=1 / capture.frame_time if frames > 1 else None)] if frames else []
    roots = [joint for joint in joints if joint.parent is None]
    return Contents(roots, clips=clips, up=up_axis(tree, points[0], points[first:]), left=leftward(joints))


def _poses(tree: Hierarchy, keyed: list[tuple[int, Track]], frames: Ints) -> Pose:
    """The pose that the offsets alone give, and then that of each of `frames`."""
    unkeyed = {"position": tree.offsets, "rotation": [[0.0, 0.0, 0.0, 1.0]], "scale": [[1.0, 1.0, 1.0]]}
    shape = 1 + len(frames), len(tree.names)
    poses: Pose = {channel: np.full((*shape, len(rows[0])), rows) for channel, rows in unkeyed.items()}
    for index, track in keyed:
        poses[track.channel][1:, index] = track.keys[frames]
    return poses
