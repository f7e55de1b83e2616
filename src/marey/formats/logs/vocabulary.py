"""What a label means for one model: a joint, the time, or part of the base's pose."""

import re
from difflib import SequenceMatcher
from typing import NamedTuple

from marey.formats.logs.labels import EPISODE, FRAME, TIME, fold, split_unit
from marey.motion.model import Model

BASE_KINDS = ("position", "quaternion", "angle")

_BASE = re.compile(
    r"(?:(?:base|root)_?(?:link_|joint_)?)?"
    r"(?:(?:(?:p|t|pos|position|trans|translation)_?)?(?P<position>[xyz])"
    r"|(?:q|quat|quaternion|rot|rotation|orientation)_?(?P<quaternion>[xyzw])"
    r"|(?P<angle>roll|pitch|yaw))"
)
_OF_THE_BASE = re.compile(r"(base|root)_")
_NOT_A_POSE = re.compile(
    r"vel|acc|twist|action|cmd|command|target|goal|force|torque|contact|name|_(id|v[xyz]?|w[xyz])$"
)
_PART_OF_A_POSE = re.compile(
    r"(?:(?:body|global|world|pelvis|torso|trunk|robot|odom|floating_base)_)?"
    r"(?:pos|position|pose|trans|transl|translation|xyz?|[xyz]|quat|quaternion|rot|rotation|orn|orient|orientation"
    r"|rpy|euler|yaw|heading)(?:_(?:w|xyzw|wxyz))?|odom|odometry|floating_base|t_world_(?:base|root)|world_t_(?:base|root)"
)
_VALUE = re.compile(r"^(?:q|pos|position|angle)_|_(?:q|pos|position|angle)$")
_DERIVATIVE = re.compile(r"^(?:dq|qd|vel|tau)_|_(?:dq|qd|vel|velocity|acc|acceleration|effort|torque|tau)$")
_COUNTERS = ("index", "idx", "row", "step", "sample", "seq", "unnamed_0", "task_index", "frame_id", *EPISODE)
_SLIPS = 2
"""The letters that a misspelling adds and drops in all."""
_UNITREE = re.compile(r"k((?:[A-Z][a-z]+)+)")
"""Its SDK's kLeftElbow is its URDF's left_elbow_joint."""


class Role(NamedTuple):
    """What a column holds. `kind` is "joint", "time", "frame", "unused" or one of `BASE_KINDS`."""

    kind: str
    name: str = ""
    joint: str | None = None
    """The ball or floating joint that a quaternion turns, in place of the base."""


class Vocabulary:
    """The labels that a motion for one model may have."""

    def __init__(self, model: Model) -> None:
        self.model = model
        self.freedoms = {each.name: each for joint in model.joints.values() for each in joint.freedoms}
        self._roles = {name: Role("joint", name) for name in (*self.freedoms, *model.joints)}
        for joint in model.joints.values():
            if joint.kind in ("ball", "floating"):
                self._roles |= {f"{joint.name}.q{part}": Role("quaternion", part, joint.name) for part in "wxyz"}
        self._spellings: dict[str, list[str]] = {}
        for name in self._roles:
            self._spellings.setdefault(fold(name), []).append(name)

    def knows(self, label: str) -> bool:
        return self.meaning(label) is not None

    def kind(self, label: str) -> str | None:
        """That of its role, but "joint" for any part of a joint."""
        role = (self.meaning(label) or (None,))[0]
        return role and ("joint" if role.joint else role.kind)

    def moves(self, label: str) -> bool:
        """Whether a label names a joint that is not fixed."""
        role = (self.meaning(label) or (None,))[0]
        return role is not None and (role.joint is not None or (role.kind == "joint" and role.name in self.freedoms))

    def meaning(self, label: str) -> tuple[Role, str | None] | None:
        """A label's role and unit. The model's joints come first, so one may be called "time" or "x"."""
        if label in self._roles:
            return self._roles[label], None
        name, unit = split_unit(label)
        readings = [(fold(label), None), (name, unit), (_VALUE.sub("", name), unit)]
        if words := _UNITREE.fullmatch(label.removesuffix(".q")):
            readings.append((fold(re.sub("(?=[A-Z])", "_", words[1])) + "_joint", None))
        for spelling, its_unit in readings:
            if len(joints := self._spellings.get(spelling, [])) == 1 and spelling:
                return self._roles[joints[0]], its_unit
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
        return None if inner is None or (inner[0].kind in BASE_KINDS and not inner[0].joint) else inner

    def may_be_of_the_base(self, label: str, root: str) -> bool:
        """Whether a label is that of a pose, of no part in particular or of the link `root`."""
        name = fold(label).removeprefix(f"{fold(root)}_")
        return self.kind(label) != "joint" and _PART_OF_A_POSE.fullmatch(name) is not None

    def near_miss(self, label: str, joints: list[str]) -> str | None:
        """The one of `joints` that an unknown label seems meant for: misspelt, or with a word more or less."""
        parts = [part for part in label.split("/") if part] or [""]
        name = _VALUE.sub("", split_unit("_".join(parts[-2:] if _VALUE.search(f"_{parts[-1]}") else parts[-1:]))[0])
        for joint in () if _DERIVATIVE.search(name) else joints:
            shorter, longer = sorted((name, fold(joint)), key=len)
            if sorted(shorter) == sorted(longer) or (len(shorter) > 1 and f"_{shorter}_" in f"_{longer}_"):
                return joint
            if len(longer) - len(shorter) <= _SLIPS:
                likeness = SequenceMatcher(None, shorter, longer).ratio()
                if likeness >= 0.65 and round((1 - likeness) * len(shorter + longer)) <= _SLIPS:
                    return joint
        return None


def is_of_the_base(label: str) -> bool:
    """Whether a label claims to say something of where the base is."""
    name = fold(label)
    return _OF_THE_BASE.match(name) is not None and not _NOT_A_POSE.search(name)
