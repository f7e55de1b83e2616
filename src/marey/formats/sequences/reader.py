"""Files that hold their own shape: joint positions with parents, and vertex sequences with faces."""

import re
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

import numpy as np

from marey import inputs, limits
from marey.formats.contents import Contents
from marey.formats.errors import note, reading
from marey.formats.logs import archives, tables
from marey.formats.logs.archives import Archive, describe, names_in, numbers_in
from marey.formats.logs.labels import FRAME, TIME, fold, split_unit, unit_size
from marey.formats.logs.opening import NEEDS_A_MODEL
from marey.formats.logs.tables import Table
from marey.formats.logs.timing import refuse_other_timing, seconds, stored_fps, stored_times
from marey.formats.options import LoadOptions
from marey.formats.sequences.figures import Recording, figure
from marey.formats.sequences.generated import generated_key, read_generated
from marey.formats.smpl.parameters import holds_parameters
from marey.formats.smpl.reader import read_archive
from marey.formats.text import read_text
from marey.motion.clip import DEFAULT_FPS
from marey.motion.named_skeletons import SKELETONS, NamedSkeleton, as_skeleton_name, skeleton_for
from marey.motion.sequences import vertex_sequence

# The keys of an archive, most telling first.
_VERTICES = ("vertices", "verts", "pred_vertices", "pred_verts", "v")
_FACES = ("faces", "triangles", "tris", "f")
_JOINTS = (
    *("joint_positions", "joints", "joints3d", "joints_3d", "j3d", "jtr", "keypoints", "keypoints3d", "keypoints_3d"),
    *("pred_joints", "reconstruction", "poses3d", "poses_3d", "positions_3d"),
    *("keypoints2d", "keypoints_2d", "joints2d", "joints_2d", "positions_2d"),
    *("global_positions", "positions", "body_positions", "body_pos_w", "xyz"),
)
_PARENTS = ("parents", "parent", "parent_ids", "parent_indices", "joint_parents", "kintree_table")
_NAMES = ("body_names", "keypoint_names", "joint_names", "names", "joints")
_CONFIDENCES = ("confidence", "confidences", "conf", "keypoint_scores", "scores", "score", "visibility", "likelihood")
_SKELETON = ("layout_name", "skeleton", "convention")
_LEAST_CONFIDENCE = 0.1
_PIXELS = 50
"""Points that reach past this, while their third value stays from 0 to 1, were found in a picture."""

_CONFIDENCE = re.compile(rf"(?P<joint>.*?[^\s_.:/-])[\s_.:/-](?:{'|'.join(_CONFIDENCES)})", re.IGNORECASE)
_COORDINATE = re.compile(
    r"(?P<joint>.*?[^\s_.:/-])[\s_.:/-]?(?P<axis>[xyz])(?:[\s_]*[(\[]?(?P<unit>[mc]?m)[)\]]?)?", re.I
)
_MOST_JOINTS = 1000
"""More points than this, with nothing to join them, are vertices that have lost their faces."""
_NO_PARENT = 2**32 - 1
"""-1, as the SMPL models store it."""


def read(path: Path, options: LoadOptions) -> Contents:
    """Read a sequence of points. What joins them is in the same file, or in a "parents" or "faces" file beside it."""
    if path.suffix.lower() in tables.SUFFIXES:
        return figure(_table_recording(path), options)
    archive = Archive(path)
    if (key := generated_key(archive)) is not None:
        return read_generated(archive, key, path.stem, options)
    wants_joints = options.skeleton or (not options.body and _has_points(path, archive))
    if not wants_joints and holds_parameters(archive):
        return read_archive(path, archive, options)
    key = _points_key(archive, joints_only=options.skeleton is not None)
    names_key = archive.find(_NAMES, holding=names_in)
    names = archive.words(names_key) if names_key else None
    points = _frames_of_points(archive.numbers(key, gaps=True), key)
    faces, parents = (None, None) if options.skeleton else _links(path, archive, key, names)
    times = stored_times(archive, len(points))
    recording = Recording({}, times, stored_fps(archive) if times is None else None, names, parents)
    recording = replace(recording, skeleton=_stated_skeleton(archive, points.shape[1]))
    if times is None and not (recording.fps or options.fps):
        refuse_other_timing(archive, len(points), "--source-fps")
    if faces is not None:
        nodes, clip = vertex_sequence(points, _whole(faces), times=recording.frame_times(len(points), options.fps))
        clip.name = path.stem
        return Contents(nodes, clips=[clip])
    if parents is None and (points.shape[1] > _MOST_JOINTS or _name(key) in _VERTICES):
        raise ValueError(f"its {points.shape[1]:,} vertices need faces, in the file or in faces.npy beside it")
    return figure(_with_keypoints(recording, path.stem, points, _confidences(archive, key, points)), options)


def _stated_skeleton(archive: Archive, count: int) -> NamedSkeleton | None:
    """One that the file names, as VideoPose3D's and MMHuman3D's do, if it is known and has as many joints."""
    key = archive.find(_SKELETON, holding=lambda values: values.size == 1 and values.dtype.kind in "SU")
    with suppress(ValueError):
        return skeleton_for(as_skeleton_name(archive.words(key)[0]), count) if key else None
    return None


def _confidences(archive: Archive, key: str, points: np.ndarray) -> np.ndarray | None:
    def fitting(values: np.ndarray) -> bool:
        return values.dtype.kind == "f" and values.size == points[..., 0].size

    found = archive.find(_CONFIDENCES, holding=fitting, near=key)
    return archive.numbers(found, gaps=True).reshape(points.shape[:2]) if found else None


def _with_keypoints(recording: Recording, name: str, points: np.ndarray, confidences: np.ndarray | None) -> Recording:
    """Leave out the joints in which an estimator has no confidence. That may be each one's last value."""
    last, reach = points[..., -1], np.fmax.reduce(np.abs(points[..., :2]), axis=None)
    if points.shape[2] == 4:
        points, confidences = points[..., :3], last
    elif points.shape[2] == 2:
        note(None, "its points have two coordinates, and are drawn flat")
        up = "-y" if reach > _PIXELS else None
        points, recording = np.dstack([points, 0 * last]), replace(recording, up=up, metres=1)
    elif recording.parents is None and reach > _PIXELS and last.any() and not ((last < 0) | (last > 1.1)).any():
        note(None, "its points are read as pixels with a confidence, and are drawn flat")
        points, confidences, recording = points * (1, 1, 0), last, replace(recording, up="-y", metres=1)
    if confidences is not None and (unsure := ~(confidences >= _LEAST_CONFIDENCE)).any():
        note(None, f"{unsure.sum():,} positions with a confidence under {_LEAST_CONFIDENCE} are hidden")
        points = np.where(unsure[..., None], np.nan, points)
    return replace(recording, takes={name: points})


def _has_points(path: Path, archive: Archive) -> bool:
    """Whether it can be drawn with no body model. Files of SMPL's parameters often hold what the model made of them."""
    kinds = (_VERTICES, _FACES, "faces"), (_JOINTS, _PARENTS, "parents")
    return any(archive.find(points) and (archive.find(links) or _beside(path, name)) for points, links, name in kinds)


def _points_key(archive: Archive, joints_only: bool) -> str:
    """Body models give both vertices and joints: take the surface, unless there are parents and no faces."""
    joints_only = joints_only or bool(archive.find(_PARENTS) and not archive.find(_FACES))
    choices = _JOINTS if joints_only else (*_VERTICES, *_JOINTS)
    if (key := archive.find(choices, holding=numbers_in)) is not None:
        return key
    if archive.find(("betas",)):
        raise ValueError("it holds a body model's 'betas', but no 'poses' or 'body_pose', and no 'vertices'")
    shaped = [key for key in archive.keys if key == "" or _is_frames(archive.array(key).shape)]
    if len(shaped) != 1:
        raise ValueError(f"it has no 'joints' or 'vertices' (frames, points, 3); {archive.contents()}; {NEEDS_A_MODEL}")
    return shaped[0]


def _is_frames(shape: tuple[int, ...]) -> bool:
    return len(shape) == 3 or (len(shape) == 4 and shape[0] == 1)


def _frames_of_points(values: np.ndarray, key: str) -> np.ndarray:
    points = values[0] if values.ndim == 4 and len(values) == 1 else values  # a batch of one
    has_confidence = points.ndim == 3 and points.shape[2] == 4 and not (points[..., 3] < 0).any()
    is_flat = points.shape[2:] == (2,) and any(each.fits(points.shape[1]) for each in SKELETONS.values())
    if not (has_confidence or is_flat) and (points.ndim not in (2, 3) or points.shape[-1] != 3):
        hint = f"; {NEEDS_A_MODEL}" * (points.ndim < 3)
        raise ValueError(f"{describe(key)} has the shape {values.shape}, not (frames, points, 3){hint}")
    points = points.reshape(-1, *points.shape[-2:])
    limits.check("frames", len(points), limits.FRAMES)
    return points


def _links(
    path: Path, archive: Archive, key: str, names: list[str] | None
) -> tuple[np.ndarray | None, np.ndarray | None]:
    """The faces or the parents that go with the points under `key`."""
    may_be_surface = _name(key) not in _JOINTS or not archive.find(_PARENTS)
    if may_be_surface and (faces := archive.find(_FACES)):
        return archive.numbers(faces), None
    if parents := archive.find(_PARENTS):
        return None, _parent_indices(archive, parents, names)
    found = None if _name(key) in _VERTICES else _parents_beside(path, names)
    fits = found is not None and found.size == archive.array(key).shape[-2]
    if not fits and _name(key) not in _JOINTS and (file := _beside(path, "faces")):
        with reading(file.name):
            other = Archive(file)
            return other.numbers(other.find(_FACES) or ""), None
    return None, found


def _parents_beside(path: Path, names: list[str] | None) -> np.ndarray | None:
    if (file := _beside(path, "parents")) is None:
        return None
    with reading(file.name):
        other = Archive(file)
        return _parent_indices(other, other.find(_PARENTS) or "", names)


def _parent_indices(archive: Archive, key: str, names: list[str] | None) -> np.ndarray:
    if archive.array(key).dtype.kind in "OSU":  # null for the root, or parents by name
        places = {str(index): index for index in range(-1, archive.array(key).size)} | {"": -1, "None": -1}
        places |= {name: index for index, name in enumerate(names or ())}
        words = archive.words(key)
        if strangers := [word for word in words if word not in places]:
            raise ValueError(f"the parent {strangers[0]!r:.40} is not one of the joints")
        return np.array([places[word] for word in words])
    parents = archive.numbers(key).astype(float)
    parents = parents[0] if _name(key) == "kintree_table" and parents.ndim == 2 else parents
    return np.where(parents == _NO_PARENT, -1, parents)


def _beside(path: Path, what: str) -> Path | None:
    """The file "walk.parents.npy" or "parents.json", for example, if there is one."""
    stems = f"{path.stem}.{what}", f"{path.stem}_{what}", what
    files = (path.with_name(stem + suffix) for stem in stems for suffix in archives.SUFFIXES)
    return next(filter(inputs.is_file, files), None)


def _name(key: str) -> str:
    return fold(key.rpartition("/")[2])


def _whole(faces: np.ndarray) -> np.ndarray:
    if (np.abs(faces.astype(float)) > limits.VERTICES).any() or (faces != np.floor(faces)).any():
        raise ValueError("its faces must be indices: whole numbers that count from 0")
    return faces.astype(np.int64)


def _table_recording(path: Path) -> Recording:
    """From a table with columns such as "hip_x", "hip_y" and "hip_z"."""
    table = Table(read_text(path), _is_point_label)
    clocks: dict[bool, int] = {}
    names: dict[str, str] = {}
    joints: dict[str, dict[str, tuple[int, float]]] = {}
    scores: dict[str, int] = {}
    for index, label in enumerate(table.labels or ()):
        if (name := split_unit(label)[0]) in (*TIME, *FRAME):
            clocks[name in TIME] = index
            continue
        if parts := _CONFIDENCE.fullmatch(label):
            scores[parts["joint"].casefold()] = index
            continue
        if not (parts := _COORDINATE.fullmatch(label)):
            if table.is_remarks(index):
                continue
            raise ValueError(f"{table.header_place}: {label!r} is not a coordinate such as hip_x; {NEEDS_A_MODEL}")
        axes = joints.setdefault(names.setdefault(parts["joint"].casefold(), parts["joint"]), {})
        if parts["axis"].lower() in axes:
            raise ValueError(f"{table.header_place}: {label!r} is given twice")
        axes[parts["axis"].lower()] = index, unit_size(label, (parts["unit"] or "m").lower(), "length")
    if not joints or table.labels is None:
        raise ValueError(f"it has no header with columns such as hip_x, hip_y and hip_z; {NEEDS_A_MODEL}")
    for name, axes in joints.items():
        if len(axes) < 3:
            raise ValueError(f"{table.header_place}: {name!r} needs x, y and z, but has only {' and '.join(axes)}")

    times = np.arange(len(table)) / DEFAULT_FPS
    if clocks:
        is_time, index = max(clocks.items())
        times = seconds(table.labels[index], table.read_times(index), table.place) / (1 if is_time else DEFAULT_FPS)
    columns = [
        [table.read(index, gaps=True) * unit for _, (index, unit) in sorted(axes.items())] for axes in joints.values()
    ]
    sure = [table.read(scores[name], gaps=True) if name in scores else np.ones(len(table)) for name in names]
    recording = Recording({}, times, names=list(joints), parents=_parents_beside(path, list(joints)))
    return _with_keypoints(recording, path.stem, np.transpose(columns, (2, 0, 1)), np.transpose(sure))


def _is_point_label(label: str) -> bool:
    return split_unit(label)[0] in (*TIME, *FRAME) or any(each.fullmatch(label) for each in (_COORDINATE, _CONFIDENCE))
