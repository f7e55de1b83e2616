"""From labelled columns of numbers to a clip: which column is a joint, the time or part of the base's pose."""

import re
from collections.abc import Callable, Sequence
from contextlib import nullcontext
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from marey.formats.errors import reading
from marey.formats.logs.labels import FRAME, TIME, fold, split_unit, unit_size
from marey.formats.logs.tables import Table
from marey.formats.logs.timing import seconds
from marey.maths.arrays import Floats
from marey.maths.quaternion import Quaternion
from marey.motion.clip import Clip
from marey.motion.model import Model
from marey.motion.names import unknown

_BASE = re.compile(
    r"(?:(?:base|root)_?(?:link_|joint_)?)?"
    r"(?:(?:(?:p|t|pos|position|trans|translation)_?)?(?P<position>[xyz])"
    r"|(?:q|quat|quaternion|rot|rotation|orientation)_?(?P<quaternion>[xyzw])"
    r"|(?P<angle>roll|pitch|yaw))"
)
_VALUE = re.compile(r"^(?:q|pos|position|angle)_|_(?:q|pos|position|angle)$")
_DERIVATIVE = re.compile(r"^(?:dq|qd|vel|tau)_|_(?:dq|qd|vel|velocity|acc|acceleration|effort|torque|tau)$")
_COUNTERS = ("index", "idx", "row", "step", "sample", "seq", "unnamed_0", "episode", "episode_index", "task_index")
_ANGLES = ("roll", "pitch", "yaw")


@dataclass(frozen=True)
class Columns:
    """Equally long columns, each read and checked only if it is used."""

    labels: Sequence[str]
    read: Callable[[int], np.ndarray]
    table: Table | None = None
    """Where they come from, if that is text."""

    def place(self, row: int) -> str:
        return f"frame {row}" if self.table is None else self.table.place(row)


class Role(NamedTuple):
    """What a column holds. `kind` is "joint", "time", "frame", "position", "quaternion", "angle" or "unused"."""

    kind: str
    name: str = ""


class Vocabulary:
    """The labels that a motion for one model may have."""

    def __init__(self, model: Model) -> None:
        self.model = model
        self.turns = {each.name: each.turns for joint in model.joints.values() for each in joint.freedoms}
        self._joints = {*self.turns, *model.joints}
        self._spellings: dict[str, list[str]] = {}
        for name in sorted(self._joints):
            self._spellings.setdefault(fold(name), []).append(name)

    def knows(self, label: str) -> bool:
        return self.meaning(label) is not None

    def meaning(self, label: str) -> tuple[Role, str | None] | None:
        """A label's role and unit. The model's joints come first, so one may be called "time" or "x"."""
        name, unit = split_unit(label)
        if label in self._joints:
            return Role("joint", label), None
        readings = (fold(label), None), (name, unit), (_VALUE.sub("", name), unit)
        for spelling, its_unit in readings:
            if len(joints := self._spellings.get(spelling, [])) == 1 and spelling:
                return Role("joint", joints[0]), its_unit
        if name in TIME or name in FRAME:
            return Role("time" if name in TIME else "frame"), unit
        if base := _BASE.fullmatch(name):
            kind = str(base.lastgroup)
            return Role(kind, base[kind]), unit
        bare = fold(label.partition("(")[0].partition("[")[0])  # a derivative's unit is of no interest
        if name in _COUNTERS or (_DERIVATIVE.search(bare) and _DERIVATIVE.sub("", bare) in self._spellings):
            return Role("unused"), None
        # A path such as "/joint_states/elbow" leads to a joint, but "hand/x" is not the base.
        inner = self.meaning(label.partition("/")[2]) if 0 < label.count("/") < 8 else None
        return None if inner is None or inner[0].kind in _BASE.groupindex else inner


def to_clip(columns: Columns, vocabulary: Vocabulary, *, fps: float, degrees: bool, name: str) -> Clip:
    """The clip that the columns describe, in radians and metres. `fps` counts only if none of them is the time."""
    found = _read_roles(columns, vocabulary, degrees)
    joints = {role.name: values for role, values in found.items() if role.kind == "joint"}
    positions, rotations = _side_by_side(found, "position", "xyz"), _base_rotations(found, columns)
    if not joints and positions is None and rotations is None:
        raise ValueError(
            f"no column names a joint; the model's are {', '.join(vocabulary.model.joint_names) or 'none'}"
        )

    frames = len(next(iter(found.values())))
    times = found.get(Role("time"), found.get(Role("frame"), np.arange(frames)) / fps)
    values = np.array(list(joints.values())).reshape(len(joints), frames).T
    clip = Clip.from_joints(
        list(joints), values, times=times, base_positions=positions, base_rotations=rotations, name=name
    )
    vocabulary.model.check(clip)
    return clip


def _meanings(columns: Columns, vocabulary: Vocabulary) -> list[tuple[Role, str | None]]:
    """Each column's role and unit."""
    meanings, after_joints, table = [], False, columns.table
    with reading(table.header_place) if table and table.header_place else nullcontext():
        for index, label in enumerate(columns.labels):
            meaning = vocabulary.meaning(label)
            if meaning is None and not (table and table.is_remarks(index)):  # which makes it no misspelt joint
                raise unknown("joint", label, vocabulary.model.joint_names)
            meanings.append(meaning or (Role("unused"), None))
            kind = meanings[-1][0].kind
            # Logs put the base before the joints, and where the tool went after them.
            if after_joints and kind in _BASE.groupindex and not fold(label).startswith(("base", "root")):
                raise ValueError(f"{label!r} could be the base's or a tool's: call it 'base_{label}', or leave it out")
            after_joints |= kind == "joint"
    return meanings


def _read_roles(columns: Columns, vocabulary: Vocabulary, degrees: bool) -> dict[Role, Floats]:
    """The values of each column that is used, in seconds, radians or metres."""
    meanings = _meanings(columns, vocabulary)
    roles = [role for role, _ in meanings]

    if columns.table:
        columns.table.check_first_row(index for index, role in enumerate(roles) if role.kind == "joint")

    found: dict[Role, Floats] = {}
    for index, (label, (role, unit)) in enumerate(zip(columns.labels, meanings, strict=True)):
        if role.kind == "unused" or (role.kind == "frame" and Role("time") in roles):
            continue
        if role in found and fold(label).endswith("header_stamp"):  # PlotJuggler writes it after its own time
            continue
        if role in found:
            raise ValueError(f"columns {columns.labels[roles.index(role)]!r} and {label!r} name the same thing")
        values = columns.table.read_times(index) if columns.table and role.kind == "time" else columns.read(index)
        if role.kind in ("time", "frame"):
            found[role] = seconds(label, values, columns.place)
        elif role.kind == "joint" and role.name not in vocabulary.turns and not values.any():
            continue  # simulators list fixed joints too
        elif role.kind == "angle" or (role.kind == "joint" and vocabulary.turns.get(role.name)):
            found[role] = values.astype(float) * unit_size(label, unit or ("deg" if degrees else "rad"), "angle")
        else:
            found[role] = values.astype(float) * unit_size(label, unit or "m", "length")
    return found


def _side_by_side(found: dict[Role, Floats], kind: str, names: Sequence[str]) -> Floats | None:
    """The columns of one kind, with zeros for those that are left out; None if all are."""
    parts = [found.get(Role(kind, name)) for name in names]
    if all(part is None for part in parts):
        return None
    return np.stack(np.broadcast_arrays(*(np.zeros(()) if part is None else part for part in parts)), axis=1)


def _base_rotations(found: dict[Role, Floats], columns: Columns) -> Quaternion | None:
    angles, xyzw = _side_by_side(found, "angle", _ANGLES), _side_by_side(found, "quaternion", "xyzw")
    if xyzw is None:
        return None if angles is None else Quaternion.from_euler("xyz", angles)
    if missing := [f"q{part}" for part in "xyzw" if Role("quaternion", part) not in found]:
        raise ValueError(
            f"the base's quaternion lacks {' and '.join(missing)}; for angles, use base_roll, base_pitch and base_yaw"
        )
    lengths = np.hypot.reduce(xyzw, axis=1)
    # Rounding to one decimal stays within this, and columns that are something else seldom do.
    if (wrong := np.abs(lengths - 1) > 0.1).any():
        row = int(wrong.argmax())
        raise ValueError(f"{columns.place(row)}: the base's quaternion has length {lengths[row]:.3g}, not 1")
    return Quaternion.from_xyzw(xyzw)
