"""A motion as SMPL's parameters, under the names that AMASS, the smplx package and pose estimators give them."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from marey import limits
from marey.formats.logs.archives import Archive, describe, numbers_in
from marey.formats.logs.timing import stored_fps, stored_times
from marey.formats.smpl.joints import BODY, FACE, FAMILIES, LEFT_HAND, RIGHT_HAND, SMPL
from marey.maths.arrays import Floats
from marey.maths.quaternion import Quaternion
from marey.motion.clip import DEFAULT_FPS

_WHOLE = ("poses", "pose_world", "pose", "smpl_poses", "smpl_pose", "fullpose", "full_pose", "pose_aa", "thetas")
_BODY = ("body_pose", "pose_body", "bodypose")
_ROOT = ("global_orient", "root_orient", "root_pose", "global_orientation")
_HANDS = {
    ("left_hand_pose", "lhand_pose", "lefthandpose"): LEFT_HAND,
    ("right_hand_pose", "rhand_pose", "righthandpose"): RIGHT_HAND,
}
_PARTS: dict[tuple[str, ...], Sequence[Sequence[str]]] = {
    _WHOLE: (*FAMILIES.values(), BODY),
    _BODY: (BODY[1:], SMPL[1:], BODY, SMPL),
    _ROOT: (BODY[:1],),
    ("pose_hand", "hand_pose"): ((*LEFT_HAND, *RIGHT_HAND),),
    ("jaw_pose", "pose_jaw"): (FACE[:1],),
    ("pose_eye",): (FACE[1:],),
    ("leye_pose",): (FACE[1:2],),
    ("reye_pose",): (FACE[2:],),
    **{keys: (joints,) for keys, joints in _HANDS.items()},
}
"""The keys of each part of a pose, and the lists of joints that it may hold."""
_TRANSLATION = (
    *("trans_world", "trans", "transl", "translation", "translations", "smpl_trans", "root_trans", "trans_orig"),
    *("root_translation", "bodytranslation"),
)
_SHAPE = ("betas", "beta", "smpl_betas", "shape", "shapes", "shapeparameters")
_EXPRESSION = ("expression", "expressions", "expr", "face_expr")
_ONLY_IN_AMASS = ("dmpls", "surface_model_type")
_AIST_FPS = 60.0

MOST_FRAMES = 1_000_000


@dataclass(frozen=True)
class Parameters:
    times: Floats
    rotations: dict[str, Quaternion]
    """By joint, for each frame. Those that the file leaves out are not turned."""
    hand_components: dict[Sequence[str], Floats]
    """By a hand's joints, if it is given as weights (frames, components) of the model's principal poses."""
    translations: Floats
    betas: Floats
    """(frames, shapes), or one row for all."""
    expressions: Floats
    gender: str
    up: str

    @property
    def family(self) -> str | None:
        """None if the joints are those that all share."""
        if self.expressions.size or FACE[0] in self.rotations:
            return "SMPL-X"
        if self.hand_components or LEFT_HAND[0] in self.rotations:
            return "SMPL-H"
        return "SMPL" if SMPL[-1] in self.rotations else None


def holds_parameters(archive: Archive) -> bool:
    if archive.find(("dof",)):  # Robots' motions borrow SMPL's keys.
        return False
    if archive.find(_BODY):
        return True
    key = archive.find(_WHOLE, holding=numbers_in)
    return key is not None and bool(archive.find(_SHAPE) or _layout(archive.shape(key), _PARTS[_WHOLE]))


def read_parameters(archive: Archive, fps: float | None) -> Parameters:
    """`fps` comes before the file's own rate or times."""
    rotations: dict[str, Quaternion] = {}
    components: dict[Sequence[str], Floats] = {}
    counts: dict[str, int] = {}
    for names, choices in _PARTS.items():
        if (key := archive.find(names, holding=numbers_in)) is None or set(choices[0]) <= rotations.keys():
            continue
        values = archive.numbers(key)
        if names in _HANDS and not _layout(values.shape, choices) and values.shape[-1] < 3 * len(LEFT_HAND):
            components[_HANDS[names]] = _rows(values, key, 1)
            counts[key] = len(components[_HANDS[names]])
        else:
            joints, turns = _rotations(values, key, choices)
            rotations |= {joint: turns[:, index] for index, joint in enumerate(joints)}
            counts[key] = len(turns)
    frames = max(counts.values())

    def optional(names: Sequence[str]) -> Floats:
        if (key := archive.find(names, holding=numbers_in)) is None:
            return np.zeros((1, 0))
        counts[key] = len(rows := _rows(archive.numbers(key), key, 1))
        return rows

    translations, betas, expressions = map(optional, (_TRANSLATION, _SHAPE, _EXPRESSION))
    if wrong := [key for key, count in counts.items() if count not in (1, frames)]:
        raise ValueError(f"{describe(wrong[0])} has {counts[wrong[0]]:,} frames, but its poses have {frames:,}")
    if translations.shape[1] not in (0, 3):
        raise ValueError(f"its translations must have 3 numbers for each frame, not {translations.shape[1]}")
    usual_fps = DEFAULT_FPS
    if scaling := archive.find(("smpl_scaling",)):  # AIST++
        if not (size := float(archive.numbers(scaling).flat[0])) > 0:
            raise ValueError(f"{scaling!r} must be more than 0")
        translations, usual_fps = translations / size, _AIST_FPS
    times = None if fps else stored_times(archive, frames)
    rotations = {joint: turns[np.arange(frames) % len(turns)] for joint, turns in rotations.items()}
    root = rotations.setdefault(BODY[0], Quaternion.identity(frames))
    gender = archive.find(("gender", "genders", "sex"))
    return Parameters(
        np.arange(frames) / (fps or stored_fps(archive) or usual_fps) if times is None else times,
        rotations,
        {joints: np.broadcast_to(rows, (frames, rows.shape[1])) for joints, rows in components.items()},
        np.broadcast_to(translations if translations.size else 0.0, (frames, 3)),
        betas,
        expressions,
        _gender(archive.words(gender)[0] if gender else ""),
        "z" if archive.find(_ONLY_IN_AMASS) else _up_axis(root),
    )


def _layout(shape: tuple[int, ...], choices: Sequence[Sequence[str]]) -> tuple[Sequence[str], tuple[int, ...]] | None:
    """The joints that an array holds, and the shape of one frame: rotation vectors, flat or not, or matrices."""
    for joints in choices:
        count = len(joints)
        one_matrix = [(3, 3)] * (count == 1 and len(shape) > 2)
        for frame in (count, 3, 3), *one_matrix, (count, 3), (3 * count,):
            if shape[-len(frame) :] == frame:
                return joints, frame
    return None


def _rotations(values: np.ndarray, key: str, choices: Sequence[Sequence[str]]) -> tuple[Sequence[str], Quaternion]:
    if (layout := _layout(values.shape, choices)) is None:
        counts = " or ".join(map(str, sorted({len(joints) for joints in choices})))
        raise ValueError(
            f"{describe(key)} has the shape {values.shape}, but SMPL's parameters are a rotation vector or a 3x3 "
            f"matrix for each of {counts} joints"
        )
    joints, frame = layout
    rows = _rows(values, key, len(frame))
    if frame[-2:] == (3, 3):
        return joints, Quaternion.from_matrix(rows.reshape(len(rows), -1, 3, 3))
    return joints, Quaternion.from_rotvec(rows.reshape(len(rows), -1, 3))


def _rows(values: np.ndarray, key: str, frame_axes: int) -> Floats:
    """(frames, numbers), from an array that may have axes of length 1 around its frames."""
    leading = values.shape[:-frame_axes]
    if math.prod(leading) != max(leading, default=1):
        raise ValueError(f"{describe(key)} has the shape {values.shape}, as for several people; save each one's alone")
    limits.check("frames", math.prod(leading), MOST_FRAMES)
    return values.reshape(math.prod(leading), -1).astype(float)


def _gender(word: str) -> str:
    """Some of AMASS's files hold the text "b'female'"."""
    return {"f": "female", "m": "male"}.get(word.lower().removeprefix("b'")[:1], "neutral")


def _up_axis(root: Quaternion) -> str:
    """Where the trunk points, at its most upright and on the whole: Z as in AMASS, Y, or -Y as a camera sees it."""
    trunk = root.apply((0, 1, 0))
    axes = {"z": trunk[:, 2], "y": trunk[:, 1], "-y": -trunk[:, 1]}
    return max(axes, key=lambda axis: axes[axis].max() + axes[axis].mean() + 0.1 * (axis == "z"))
