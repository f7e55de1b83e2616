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


def as_frames(points: ArrayLike, name: str) -> Floats:
    """Finite points (frames, points, 3), in single precision if they came so."""
    frames = np.asarray(points) if getattr(points, "dtype", None) == np.float32 else as_floats(points, name)
    if frames.ndim != 3 or frames.shape[2] != 3 or not frames.size:
        raise ValueError(f"{name} must have shape (frames, points, 3), with one or more of each, not {frames.shape}")
    require_finite(frames, name)
    return frames


def skeleton_sequence(
    points: ArrayLike, parents: ArrayLike, *, times: ArrayLike, names: Sequence[str] | None = None
) -> tuple[list[Node], Clip]:
    """The roots of a skeleton, at its first frame, and the clip that takes its joints through `points`."""
    frames = as_frames(points, "joint positions").astype(float)
    moments, count = recording_times(len(frames), None, times), frames.shape[1]
    limits.check("joints", count, limits.NODES)
    above = _as_parents(parents, count)
    names = [f"joint_{index}" for index in range(count)] if names is None else [str(name) for name in names]
    if len(names) != count:
        raise ValueError(f"there are {len(names)} names for {count} joints")
    offsets = frames - np.where(above[:, None] < 0, 0.0, frames[:, above])
    joints = [Node(name, position=offset) for name, offset in zip(names, offsets[0], strict=True)]
    for joint, parent in zip(joints, above.tolist(), strict=True):
        if parent >= 0:
            joints[parent].add(joint)
    tracks = track_for_each(joints, "position", moments, offsets.swapaxes(0, 1))
    clip = Clip([*tracks, *add_bones(joints, tracks)], name="motion", fps=recording_rate(moments))
    return [joint for joint in joints if joint.parent is None], clip


def vertex_sequence(points: ArrayLike, faces: ArrayLike, *, times: ArrayLike) -> tuple[list[Node], Clip]:
    """A mesh, at its first frame, and the clip that takes its vertices through `points`."""
    frames = as_frames(points, "vertices")
    moments = recording_times(len(frames), None, times)
    geometry = Geometry(frames[0], faces, crease_angle=np.pi)
    mesh = Mesh(geometry, Material(color=_CLAY, roughness=0.6, double_sided=True), name="surface")
    return [mesh], Clip([Track(mesh, "vertices", moments, frames)], name="motion", fps=recording_rate(moments))


def _as_parents(parents: ArrayLike, count: int) -> np.ndarray:
    """Each joint's parent, or -1. Data sets mark a root with -1, with None or as its own parent."""
    above = as_floats([-1 if each is None else each for each in np.ravel(parents).tolist()], "parents")
    if len(above) != count:
        raise ValueError(f"there are {len(above)} parents for {count} joints")
    if (wrong := ~np.isin(above, np.arange(-1, count))).any():
        joint = int(wrong.argmax())
        raise ValueError(f"joint {joint} has the parent {above[joint]:g}; parents run from 0 to {count - 1}, or are -1")
    return np.where(above == np.arange(count), -1, above).astype(int)
