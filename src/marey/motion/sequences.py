"""Models from recordings of points: joint positions with their parents, and vertices with their faces."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import ArrayLike

from marey import limits
from marey.maths.arrays import Floats, as_floats, require_finite
from marey.motion.clip import Clip, recording_rate, recording_times
from marey.motion.skeleton import add_bones
from marey.motion.track import Track, track_for_each
from marey.scene.geometry.geometry import Geometry
from marey.scene.graph.node import Node
from marey.scene.material import Material
from marey.scene.mesh import Mesh

_CLAY = "#d9b8a0"


def as_frames(points: ArrayLike, name: str, *, gaps: bool = False) -> Floats:
    """Points (frames, points, 3) that are finite or `gaps`, as NaN, in single precision if they came so."""
    frames = np.asarray(points) if getattr(points, "dtype", None) == np.float32 else as_floats(points, name)
    if frames.ndim != 3 or frames.shape[2] != 3 or not frames.size:
        raise ValueError(f"{name} must have shape (frames, points, 3), with one or more of each, not {frames.shape}")
    require_finite(np.where(np.isnan(frames), 0, frames) if gaps else frames, name)
    return frames


def skeleton_sequences(
    takes: Sequence[tuple[ArrayLike, ArrayLike]],
    parents: ArrayLike,
    *,
    names: Sequence[str] | None = None,
    bone_size: float = 1.0,
) -> tuple[list[Node], list[Clip]]:
    """The joints of a skeleton, at its first frame, and a clip for each of `takes`: positions and their times.

    A joint is hidden where its position is NaN. Meanwhile it goes straight from where it was lost to where it is found.
    """
    points = [as_frames(frames, "joint positions", gaps=True).astype(float) for frames, _ in takes]
    moments = [recording_times(len(frames), None, times) for frames, (_, times) in zip(points, takes, strict=True)]
    count = points[0].shape[1]
    limits.check("joints", count, limits.NODES)
    above = as_parents(parents, count)
    names = [f"joint_{index}" for index in range(count)] if names is None else [str(name) for name in names]
    if len(names) != count:
        raise ValueError(f"there are {len(names)} names for {count} joints")
    seen = [~np.isnan(frames).any(axis=2) for frames in points]
    offsets = [_offsets(*take, above) for take in zip(points, moments, seen, strict=True)]
    joints = [Node(name, position=offset) for name, offset in zip(names, offsets[0][0], strict=True)]
    for joint, parent in zip(joints, above.tolist(), strict=True):
        if parent >= 0:
            joints[parent].add(joint)
    motions = [
        track_for_each(joints, "position", times, keys.swapaxes(0, 1))
        for times, keys in zip(moments, offsets, strict=True)
    ]
    bones = add_bones(joints, motions, bone_size)
    for motion, times, shown in zip(motions, moments, seen, strict=True):
        motion += bones.hiding(times, dict(zip(joints, shown.T, strict=True)))
    rates = map(recording_rate, moments)
    return joints, [Clip(motion, name="motion", fps=fps) for motion, fps in zip(motions, rates, strict=True)]


def _offsets(points: Floats, times: Floats, seen: np.ndarray, parents: np.ndarray) -> Floats:
    """Each joint's position from its parent's. One that is never seen stays with a joint that is."""
    ever = np.count_nonzero(seen, axis=0).astype(bool)
    if not ever.any():
        raise ValueError("none of the joints is seen in any frame")
    for joint in np.flatnonzero(ever & ~seen.all(axis=0)):
        for column in points[:, joint].T:
            column[:] = np.interp(times, times[seen[:, joint]], column[seen[:, joint]])
    for joint in np.flatnonzero(~ever):
        points[:, joint] = points[:, parents[joint] if parents[joint] >= 0 and ever[parents[joint]] else ever.argmax()]
        ever[joint] = True
    return points - np.where(parents[:, None] < 0, 0.0, points[:, parents])


def vertex_sequence(points: ArrayLike, faces: ArrayLike, *, times: ArrayLike) -> tuple[list[Node], Clip]:
    """A mesh, at its first frame, and the clip that takes its vertices through `points`."""
    frames = as_frames(points, "vertices")
    moments = recording_times(len(frames), None, times)
    geometry = Geometry(frames[0], faces, crease_angle=np.pi)
    mesh = Mesh(geometry, Material(color=_CLAY, roughness=0.6, double_sided=True), name="surface")
    return [mesh], Clip([Track(mesh, "vertices", moments, frames)], name="motion", fps=recording_rate(moments))


def as_parents(parents: ArrayLike, count: int) -> np.ndarray:
    """Each joint's parent, or -1. Data sets mark a root with -1, with None or as its own parent."""
    above = as_floats([-1 if each is None else each for each in np.ravel(parents).tolist()], "parents")
    if len(above) != count:
        raise ValueError(f"there are {len(above)} parents for {count} joints")
    if (wrong := ~np.isin(above, np.arange(-1, count))).any():
        joint = int(wrong.argmax())
        raise ValueError(f"joint {joint} has the parent {above[joint]:g}; parents run from 0 to {count - 1}, or are -1")
    return np.where(above == np.arange(count), -1, above).astype(int)
