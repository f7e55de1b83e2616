"""Finding the joint values, the base and the timing among an archive's arrays."""

import math
from collections import Counter
from collections.abc import Sequence
from contextlib import suppress
from functools import partial
from itertools import product

import numpy as np

from marey import limits
from marey.formats.logs.archives import Archive, describe, names_in, numbers_in
from marey.formats.logs.columns import (
    BASE_ANGLES,
    BASE_POSITION,
    UNORDERED,
    Column,
    Columns,
    base_quaternion,
    columns_of,
)
from marey.formats.logs.labels import fold, split_unit
from marey.formats.logs.options import QUATERNION_ORDERS, STILL, LogOptions
from marey.formats.logs.orders import BASE, bare_layouts, root_link
from marey.formats.logs.producers import Producer, matching
from marey.formats.logs.timing import is_timing, refuse_other_timing, stored_fps, stored_stamps
from marey.formats.logs.vocabulary import BASE_KINDS, Vocabulary, is_of_the_base
from marey.motion.names import listed


def _keys(*choices: str) -> list[str]:
    """Every way to take one word from each of `choices`, joined by underscores. A dash stands for no word."""
    return [fold("_".join(words)) for words in product(*map(str.split, choices))]


# The keys of an archive, most telling first.
_VALUES = _keys(
    "joint_angles joint_values joint_pos joint_positions joint_position dof_pos dof_positions dof qpos q angles"
    " joint_states joint_state positions position joints values trajectory motion frames data state",
    "- rad deg degrees",
)
_NAMES = _keys("joint_names dof_names names columns joints name")
_BASE_POSITIONS = _keys("base root", "pos position positions trans translation trans_offset pos_w xyz")
_BASE_ROTATIONS = _keys(
    "base root", "quat quaternion quaternions rot rotation rotations orientation orn ori", "xyzw wxyz -"
)
_BASE_ROTATIONS += _keys("base root", "quat_w")  # Isaac Lab's w is for "world"
_BASE_ANGLES = _keys("base root", "rpy", "- rad deg")
_BASE_POSES = _keys("base root", "pose poses pose_w state states state_w")
_POSE_WIDTHS = (7, 13)
"""A position and a quaternion, and perhaps the two velocities."""
_BODY_POSITIONS = _keys("body_pos_w body_positions")
_BODY_ROTATIONS = _keys("body_quat_w body_rotations")


def usual_values(archive: Archive, producer: Producer) -> str | None:
    """The key of the joint values, if it is the producer's or a usual one."""
    found = matching(producer.values, archive.keys)
    found = [key for key in found if "/robot/" in key] or found
    if len(found) > 1:
        raise ValueError(f"it holds {listed(map(repr, found))}, so choose one with key= (--key)")
    if found or len(archive.keys) == 1:
        return (found or archive.keys)[0]
    return archive.find(_VALUES, holding=numbers_in)


def names_of(archive: Archive, key: str) -> list[str] | None:
    """The names of an array's columns: its own, or else the file's."""
    if (own := f"{key}/names") in archive.keys:
        return archive.words(own)
    shared = archive.part(
        {each: each for each in archive.keys if each.rpartition("/")[0] not in archive.keys or not key}
    )
    found = archive.find([fold(f"{key}/{name}") for name in _NAMES]) or shared.find(_NAMES, holding=names_in, near=key)
    return archive.words(found) if found else None


def rate_of(archive: Archive, producer: Producer) -> float | None:
    steps = [archive.numbers(key).item() for pattern in producer.steps for key in matching(pattern, archive.keys)[:1]]
    return 1 / math.prod(steps) if steps and min(steps) > 0 else stored_fps(archive)


class Layout:
    """One archive, as it is read for one model."""

    def __init__(self, archive: Archive, producer: Producer, vocabulary: Vocabulary, options: LogOptions) -> None:
        self._archive, self._producer, self._vocabulary, self._options = archive, producer, vocabulary, options
        self._frames: dict[str, int] = {}
        """The length of each array that is used."""

    def columns(self) -> Columns:
        archive, keys = self._archive, self._value_keys()
        near = keys[0] if keys else ""
        columns = Columns([each for key in keys for each in self._array(key)], producer=self._producer)
        columns.values += self._gripper(len(columns.values))
        others = self._base(near, columns)
        if not keys and self._is_flat():
            columns.values, columns.is_flat = self._array_for_each_column(), True
        if not self._frames or not (keys or columns.is_flat):
            raise ValueError(
                f"no array has a usual name for joint values, so choose one with key= (--key); {archive.contents()}"
            )
        (first, frames), *rest = self._frames.items()
        limits.check("frames", frames, limits.FRAMES)
        for key, count in rest:
            if count != frames:
                raise ValueError(f"{key!r} has {count} frames, but {describe(first)} has {frames}")

        if stamps := stored_stamps(archive, frames, near):
            others.append(Column(stamps[0], stamps[1].view))
        columns.others, columns.fps = others, rate_of(archive, self._producer)
        if not (stamps or columns.fps or self._options.fps or self._producer.name):
            of_the_base = (key for key in archive.keys if self._vocabulary.kind(key) in BASE_KINDS)
            refuse_other_timing(archive, frames, "--motion-fps", {*self._frames, *of_the_base})
        if stated := archive.find(("quaternion_order", "quat_order")):
            columns.quaternion_order = archive.words(stated)[0].lower()
            if columns.quaternion_order not in QUATERNION_ORDERS:
                raise ValueError(f"{stated!r} must be 'xyzw' or 'wxyz', not {columns.quaternion_order!r}")
        return columns

    def _value_keys(self) -> list[str]:
        """Empty if the file has an array for each column."""
        archive, model = self._archive, self._vocabulary.model
        if self._options.keys:
            found = [self._key(key) for key in self._options.keys]
            if None in found and not any(fold(each).startswith(fold(self._options.keys[0])) for each in archive.keys):
                raise ValueError(f"it has no array {self._options.keys[found.index(None)]!r}; {archive.contents()}")
            return [] if None in found else list(map(str, found))
        if not self._producer.name and any(self._vocabulary.kind(key) == "joint" for key in archive.keys):
            return []
        usual = usual_values(archive, self._producer) if model.joint_names else None
        return [] if usual is None else [usual]

    def _is_flat(self) -> bool:
        """Whether the joints' values can only be in arrays of their own, and not in one of an unusual name."""
        keys = self._archive.keys
        if self._options.keys or not self._vocabulary.model.joint_names or "joint" in map(self._vocabulary.kind, keys):
            return True
        return all(key in self._frames or len(self._archive.shape(key)) < 2 for key in keys)

    def _key(self, given: str) -> str | None:
        """The key that is `given`, perhaps with the groups above it left out, or with its episode's put in."""
        keys, path = self._archive.keys, "/" + given.strip("/")
        if inner := [key for key in keys if key and path.endswith(f"/{key}")]:
            return max(inner, key=len)
        found = [key for key in keys if f"/{key}".endswith(path)]
        if len(found) > 1:
            raise ValueError(f"{given!r} could be {listed(map(repr, found))}")
        return next(iter(found), None)

    def _read(self, key: str) -> np.ndarray:
        values = self._archive.numbers(key, gaps=True)
        while values.ndim > 2 and 1 in values.shape[:2] and values.shape[1:] != (1, 3):  # a batch of one environment
            values = values.squeeze(values.shape.index(1))
        return values

    def _array(self, key: str) -> list[Column]:
        values, names = self._read(key), names_of(self._archive, key)
        if values.ndim < 2:  # one pose, or the frames of a single joint
            is_one_joint = len(self._options.keys) > 1 or len(names or self._vocabulary.model.joint_names) == 1
            values = values.reshape(-1, 1) if is_one_joint else values.reshape(1, -1)
        if values.ndim > 2:
            raise ValueError(
                f"{describe(key)} has the shape {values.shape}, not (frames, joints); "
                "a file of joint positions or vertices is loaded as a model"
            )
        self._frames[key], width, unit = len(values), values.shape[1], split_unit(key)[1]
        if names is not None and width == len(names) + len(BASE):
            names = [*BASE, *names]
        if names is not None and width != len(names):
            if not isinstance(self._options.joints, Sequence):
                raise ValueError(f"it names {len(names)} joints, but {describe(key)} has {width} columns")
            names = None
        return columns_of(names or [""] * width, values, unit=unit)

    def _gripper(self, width: int) -> list[Column]:
        """The producer's array of fingers, if the other values are too few without it."""
        found, given = matching(self._producer.gripper, self._archive.keys), self._options.joints
        if not found or self._options.keys:
            return []

        def suits(count: int) -> bool:
            if isinstance(given, Sequence):
                return len(given) == count
            return bool(bare_layouts(self._vocabulary.model, count, self._options.joint_order))

        return self._array(found[0]) if not suits(width) and suits(width + self._read(found[0]).shape[-1]) else []

    def _array_for_each_column(self) -> list[Column]:
        archive, arrays = self._archive, {}
        for key in archive.keys:
            kind = self._vocabulary.kind(key)
            if key in self._frames or kind == "unused" or (kind != "joint" and is_timing(key)):
                continue
            if kind is not None:
                arrays[key] = np.atleast_1d(self._read(key).squeeze())
                if arrays[key].ndim > 1:
                    raise ValueError(f"{key!r} must hold one number for each frame, not the shape {arrays[key].shape}")
                self._frames[key] = len(arrays[key])
            elif len(archive.shape(key)) == 1:
                with suppress(ValueError):
                    arrays[key] = self._read(key)
        # Any other array as long as those may be a misspelt joint, or one that the caller will name.
        lengths = Counter(self._frames.values() or map(len, arrays.values()))
        arrays = {
            key: each
            for key, each in arrays.items()
            if key in self._frames or len(each) == max(lengths, key=lengths.__getitem__)
        }
        self._frames |= {key: len(values) for key, values in arrays.items()}
        return [Column(key, values.view) for key, values in arrays.items()]

    def _base(self, near: str, columns: Columns) -> list[Column]:
        """The base's pose, from arrays of its own or from those that hold the pose of every body."""
        chosen, folder = self._options.base, near.rpartition("/")[0]
        # Another group's root is that of another robot, or of an object.
        own = [key for key in self._archive.keys if f"{folder}/".startswith(key[: key.rfind("/") + 1]) or not near]
        own += [key for key in self._archive.keys if is_of_the_base(key)]
        find = partial(self._archive.part({key: key for key in own}).find, holding=numbers_in, near=near)
        if chosen == STILL:
            return self._from_bodies(find(_BODY_POSITIONS), find(_BODY_ROTATIONS), columns)
        if chosen and self._key(chosen) is None:
            raise ValueError(f"it has no array {chosen!r} for the base; {self._archive.contents()}")

        base: list[Column] = []
        position, rotation, angles = map(find, (_BASE_POSITIONS, _BASE_ROTATIONS, _BASE_ANGLES))
        if pose := self._key(chosen) if chosen else None if position else find(_BASE_POSES):
            base = self._part(pose, BASE, _POSE_WIDTHS)
        else:
            if position:
                base += self._part(position, BASE_POSITION, (3,))
            if rotation:
                order = fold(rotation)[-4:]
                base += self._part(rotation, base_quaternion(order) if order in QUATERNION_ORDERS else UNORDERED, (4,))
            elif angles:
                base += self._part(angles, BASE_ANGLES, (3,))
        for key in dict.fromkeys(own) if near and not base else ():
            if is_of_the_base(label := key.rpartition("/")[2]) and self._vocabulary.kind(label) in BASE_KINDS:
                base += self._part(key, [label], (1,))

        from_bodies = self._from_bodies(find(_BODY_POSITIONS), find(_BODY_ROTATIONS), columns)
        kinds = {self._base_kind(each.label) for each in base}
        base += [each for each in from_bodies if self._base_kind(each.label) not in kinds]
        if len({self._base_kind(each.label) for each in base}) < 2 and near:
            self._refuse_other_base(own, guess=not (base or self._producer.name))
        return base

    def _refuse_other_base(self, keys: list[str], *, guess: bool) -> None:
        """A robot must not stand still while the file seems to move it. `guess` counts keys that name no base."""
        root = root_link(self._vocabulary.model).name or ""
        for key in keys:
            name, shape = key.rpartition("/")[2], self._archive.shape(key)
            if key in self._frames or not shape:
                continue
            is_one_pose = shape[0] in self._frames.values() and (len(shape) < 3 or shape[1:] in ((3, 3), (4, 4)))
            if is_of_the_base(name) or (guess and is_one_pose and self._vocabulary.may_be_of_the_base(name, root)):
                raise ValueError(
                    f"{key!r} is not a form of the base's pose that is known, such as base_pos, base_quat, "
                    f"base_rpy or base_pose; to leave the base still, give base={STILL!r} (--base {STILL})"
                )

    def _base_kind(self, label: str) -> str:
        return "position" if self._vocabulary.kind(label) == "position" else "rotation"

    def _part(self, key: str, labels: Sequence[str], widths: tuple[int, ...]) -> list[Column]:
        values = self._read(key)
        values = values.reshape(-1, 1) if values.ndim < 2 and widths == (1,) else np.atleast_2d(values)
        values = values[:, 0] if values.ndim == 3 and values.shape[1] == 1 else values
        if values.ndim > 2 or values.shape[1] not in widths:
            raise ValueError(f"{key!r} must have the shape (frames, {widths[0]}), not {values.shape}")
        self._frames[key] = len(values)
        return columns_of(labels, values[:, : len(labels)], unit=split_unit(key)[1])

    def _from_bodies(self, positions: str | None, rotations: str | None, columns: Columns) -> list[Column]:
        """The root's part of the arrays of all bodies. Their positions are kept in `columns`, as evidence."""
        archive, base, root = self._archive, [], 0
        names = archive.words(key) if (key := archive.find(("body_names",), holding=names_in)) else []
        for key, labels in (positions, BASE_POSITION), (rotations, UNORDERED):
            if key is None or (values := archive.numbers(key, gaps=True)).ndim != 3:
                continue
            if values.shape[2] != len(labels):
                raise ValueError(f"{key!r} must have the shape (frames, bodies, {len(labels)}), not {values.shape}")
            if key == positions:  # MuJoCo's first body is the world
                is_world = names[:1] == ["world"] or (
                    not values[:, 0].any() and np.ptp(values[:, 1:2], axis=0).sum() > 0.01
                )
                root = int(is_world and values.shape[1] > 1)
                columns.bodies = values[:, root:]
            if (name := root_link(self._vocabulary.model).name) in names[: values.shape[1]]:
                root = names.index(name)
            self._frames[key] = len(values)
            base += columns_of(labels, values[:, root])
        return base
