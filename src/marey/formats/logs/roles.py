"""What each labelled column holds, and which of the others may safely be skipped."""

from typing import NamedTuple

from marey.formats.errors import note
from marey.formats.logs.columns import Column, Columns
from marey.formats.logs.labels import fold
from marey.formats.logs.naming import NAME_THEM
from marey.formats.logs.options import STILL, LogOptions
from marey.formats.logs.timing import runs_like_a_clock, tells_time
from marey.formats.logs.vocabulary import BASE_KINDS, Role, Vocabulary, is_of_the_base
from marey.motion.names import listed

_RENAME = "joints={{{0!r}: NAME}} (--joints '{0}=NAME') renames it, and None (-) in place of NAME skips it"


class Used(NamedTuple):
    column: Column
    unit: str | None
    """The one that its label names."""


def roles_of(labelled: list[Column], columns: Columns, vocabulary: Vocabulary, options: LogOptions) -> dict[Role, Used]:
    """The columns that are used. One note names those that are skipped."""
    used: dict[Role, Used] = {}
    strangers, fixed, after_joints = [], [], False
    for column in labelled:
        label = column.label
        role, unit = vocabulary.meaning(label) or (None, None)
        if role and role.kind in BASE_KINDS and not role.joint and not fold(label).startswith(("base", "root")):
            if column.times is not None or columns.producer.may_be_percent:  # a joint's name, or the tool's pose
                role = None
            elif after_joints:  # Logs put the base before the joints, and where the tool went after them.
                raise ValueError(
                    f"{label!r} could be the base's or a tool's: call it 'base_{label}', or else leave it out with "
                    f"base={STILL!r} (--base {STILL})"
                )
        if role is None:
            strangers.append(column)
        elif role.kind == "joint" and role.name not in vocabulary.freedoms:
            fixed.append(column)
        elif role.kind == "unused" or (role in used and fold(label).endswith("header_stamp")):
            continue
        elif role in used:
            first = used[role].column.label
            raise ValueError(f"columns {first!r} and {label!r} name the same thing; {_RENAME.format(label)}")
        else:
            used[role] = Used(column, unit)
            after_joints |= role.kind == "joint"

    table = columns.table
    if table and table.labels:
        places = {column.read: index for index, column in enumerate(columns.values)}
        strangers = [each for each in strangers if not table.is_remarks(places[each.read])]
    labels = [column.label for column in strangers]
    is_timed = any(each.times is not None for each in labelled)
    _check_strangers(labels, used, vocabulary, options, is_timed=is_timed)
    for column in strangers if not is_timed and Role("time") not in used and options.fps is None else ():
        # A joint that the model lacks may turn steadily too, but it is not what a log starts with.
        label, is_first = column.label, column is labelled[0] and not (columns.fps or columns.others)
        if tells_time(label) or (is_first and runs_like_a_clock(label, column.read())):
            raise ValueError(f"{label!r} may be the time, which is called 'time'; {_RENAME.format(label)}")
    if skipped := labels + [each.label for each in fixed if each.read().any()]:  # simulators list fixed joints, at 0
        note(None, f"skipped {listed(map(repr, skipped))}, for which the model has no joint that moves")
    return used


def _check_strangers(
    labels: list[str], used: dict[Role, Used], vocabulary: Vocabulary, options: LogOptions, *, is_timed: bool
) -> None:
    """Refuse unknown labels that could not be skipped without changing the picture."""
    model, kinds = vocabulary.model, {"joint" if role.joint else role.kind for role in used}
    idle = [name for name in model.joint_names if Role("joint", name) not in used]
    for label in labels:
        if joint := vocabulary.near_miss(label, idle):
            raise ValueError(f"there is no joint named {label!r}; did you mean {joint!r}? {_RENAME.format(label)}")
    if not kinds & {"joint", *BASE_KINDS} or (labels and idle and "joint" not in kinds):
        raise ValueError(
            f"no column names a joint: {f'it has {listed(labels)}, and ' if labels else ''}"
            f"the model's are {listed(model.joint_names) or 'none'}; {NAME_THEM}"
        )
    has_base = "position" in kinds and bool(kinds & {"quaternion", "angle"})
    for label in () if is_timed else labels:
        if is_of_the_base(label) and not has_base and options.base != STILL and "joint" not in fold(label):
            raise ValueError(
                f"{label!r} is not a part of the base, such as base_x or base_yaw; {_RENAME.format(label)}"
            )
