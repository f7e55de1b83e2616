"""The ways in which files lay out joint values, each brought down to labelled columns."""

from contextlib import suppress
from itertools import product
from pathlib import Path

import numpy as np

from marey import limits
from marey.formats.logs.archives import Archive, describe, names_in, numbers_in
from marey.formats.logs.columns import Columns, Vocabulary
from marey.formats.logs.labels import fold, split_unit
from marey.formats.logs.relabelling import NAME_THEM, from_numbers, from_rostopic, what_it_takes
from marey.formats.logs.tables import Table
from marey.formats.logs.timing import is_timing, stored_times
from marey.formats.text import read_text
from marey.motion.model import Model

QUATERNION_ORDERS = ("xyzw", "wxyz")

_Parts = list[tuple[str, np.ndarray]]
"""Columns, each with its label."""


def _keys(*choices: str) -> list[str]:
    """Every way to take one word from each of `choices`, joined by underscores. A dash stands for no word."""
    return [fold("_".join(words)) for words in product(*map(str.split, choices))]


# The keys of an archive, most telling first.
_VALUES = _keys(
    "joint_angles joint_values joint_pos joint_positions dof_pos dof_positions dof qpos q angles"
    " positions position joints values trajectory motion frames data",
    "- rad deg degrees",
)
_NAMES = _keys("joint_names dof_names names columns joints name")
_BASE_POSITIONS = _keys("base root", "pos position positions trans translation trans_offset pos_w")
_BASE_ROTATIONS = _keys("base root", "quat quaternion quaternions rot rotation rotations orientation", "xyzw wxyz -")
_BASE_ROTATIONS += _keys("base root", "quat_w")  # Isaac Lab's w is for "world"
_BODY_POSITIONS = _keys("body_pos_w body_positions")
_BODY_ROTATIONS = _keys("body_quat_w body_rotations")
_POSITION_LABELS = ["base_x", "base_y", "base_z"]
_BASE_COLUMNS = 7


class Layouts:
    """Reads files for one model. `assumed_order` lists the labels that it had to give to columns without names."""

    def __init__(self, model: Model, quaternion_order: str | None) -> None:
        self.vocabulary = Vocabulary(model)
        self.assumed_order: list[str] = []
        self._model = model
        self._quaternion_order = quaternion_order

    def from_table(self, path: Path) -> Columns:
        table = Table(read_text(path), self.vocabulary.knows)
        labels = table.labels or self._labels(len(table.columns))
        labels = from_rostopic(table, labels)
        if not any(meaning[0].kind == "joint" for meaning in filter(None, map(self.vocabulary.meaning, labels))):
            numbered, labels = labels, from_numbers(labels, self._model.joint_names)
            if labels != numbered:
                self.assumed_order = labels
        return Columns(labels, table.read, table)

    def from_archive(self, archive: Archive, key: str | None) -> Columns:
        if stated := archive.find(("quaternion_order", "quat_order")):
            self._quaternion_order = archive.words(stated)[0].lower()
            if self._quaternion_order not in QUATERNION_ORDERS:
                raise ValueError(f"{stated!r} must be 'xyzw' or 'wxyz', not {self._quaternion_order!r}")
        parts = self._base(archive)
        kinds = {each: meaning[0].kind for each in archive.keys if (meaning := self.vocabulary.meaning(each))}
        if key is None and "joint" in kinds.values():
            parts += self._array_for_each_joint(archive, kinds)
        elif self._model.joint_names or not parts:
            parts += self._one_array(archive, key)

        last, frames = parts[-1][0], len(parts[-1][1])
        limits.check("frames", frames, limits.FRAMES)
        for label, values in parts:
            if len(values) != frames:
                raise ValueError(f"{label!r} has {len(values)} frames, but {last!r} has {frames}")
        if (times := stored_times(archive, frames)) is not None:
            parts.append(("time (s)", times))
        return Columns([label for label, _ in parts], lambda index: parts[index][1])

    def _array_for_each_joint(self, archive: Archive, kinds: dict[str, str]) -> _Parts:
        wanted = [key for key, kind in kinds.items() if kind not in ("time", "unused")]
        parts = [(key, np.atleast_1d(archive.numbers(key).squeeze())) for key in wanted]
        for key, values in parts:
            if values.ndim > 1:
                raise ValueError(f"{key!r} must hold one number for each frame, not the shape {values.shape}")
        # Any other array of the same kind is a misspelt joint, which must be reported rather than left at rest.
        shape = archive.array(wanted[0]).shape
        for key in archive.keys:
            with suppress(ValueError):
                if key not in kinds and not is_timing(key) and archive.numbers(key).shape == shape:
                    parts.append((key, parts[0][1]))
        return parts

    def _one_array(self, archive: Archive, key: str | None) -> _Parts:
        if key is None:
            key = archive.keys[0] if len(archive.keys) == 1 else archive.find(_VALUES, holding=numbers_in)
        if key is None:
            raise ValueError(
                f"no array has a usual name for joint values, so choose one with key= (--key); {archive.contents()}"
            )
        values = archive.numbers(key)
        names_key = archive.find(_NAMES, holding=names_in)
        names = archive.words(names_key) if names_key else None
        if values.ndim < 2:  # one pose, or the frames of a single joint
            values = values.reshape(-1, 1) if len(names or self._model.joint_names) == 1 else values.reshape(1, -1)
        if values.ndim > 2:
            raise ValueError(
                f"{describe(key)} has the shape {values.shape}, not (frames, joints); "
                "a file of joint positions or vertices is loaded as a model"
            )
        labels = self._labels(values.shape[1], names)
        if unit := split_unit(key)[1]:
            labels = [f"{label} ({unit})" if self.vocabulary.turns.get(label) else label for label in labels]
        return list(zip(labels, values.T, strict=True))

    def _base(self, archive: Archive) -> _Parts:
        """The base's pose from arrays of its own, or from those that hold the pose of every body."""
        parts: _Parts = []
        for own, of_bodies, width in (_BASE_POSITIONS, _BODY_POSITIONS, 3), (_BASE_ROTATIONS, _BODY_ROTATIONS, 4):
            if key := archive.find(own):
                values = np.atleast_2d(archive.numbers(key))
            elif (key := archive.find(of_bodies)) and (values := archive.numbers(key)).ndim == 3:
                values = values[:, self._base_index(archive, values.shape[1])]
            if key is None:
                continue
            if values.shape[1:] != (width,):
                raise ValueError(f"{key!r} must have the shape (frames, {width}), not {values.shape}")
            labels = _POSITION_LABELS if width == 3 else self._quaternion_labels(repr(key), fold(key)[-4:])
            parts += zip(labels, values.T, strict=True)
        return parts

    def _base_index(self, archive: Archive, bodies: int) -> int:
        names = archive.words(key) if (key := archive.find(("body_names",))) else []
        return names.index(self._model.base.name) if self._model.base.name in names[:bodies] else 0

    def _labels(self, width: int, names: list[str] | None = None) -> list[str]:
        """A label for each of `width` columns: `names` or else the model's joints, after the base's if that fits."""
        joints = list(self._model.joint_names) if names is None else names
        if width == len(joints):
            labels = joints
        elif width == len(joints) + _BASE_COLUMNS:
            labels = [
                *_POSITION_LABELS,
                *self._quaternion_labels(f"the base, in the first 7 of {width} columns,"),
                *joints,
            ]
        elif names is not None:
            raise ValueError(f"it names {len(names)} joints, but its values have {width} columns")
        else:
            raise ValueError(
                f"it has {width} columns without names, but {what_it_takes(joints)}, "
                f"or {len(joints) + _BASE_COLUMNS} with a moving base; {NAME_THEM}. A time needs a label too"
            )
        if names is None:
            self.assumed_order = labels
        return labels

    def _quaternion_labels(self, what: str, stated: str = "") -> list[str]:
        order = stated if stated in QUATERNION_ORDERS else self._quaternion_order
        if order is None:
            raise ValueError(
                f"{what} has a quaternion whose order is not named; give quaternion_order= (--quaternion-order): "
                "'xyzw' as in ROS, PyBullet and Pinocchio, or 'wxyz' as in MuJoCo and Isaac Lab"
            )
        return [f"base_q{part}" for part in order]
