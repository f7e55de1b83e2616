"""Headers that name joints only indirectly. Each function gives the labels that such a header stands for."""

import re
from collections.abc import Sequence

from marey.formats.logs.labels import fold
from marey.formats.logs.tables import Table

_UNUSED = "index"
"""A label whose column is ignored."""

NAME_THEM = "give a column for each, or label the columns with these names, and joints that are left out stay at rest"

_NUMBERED = re.compile(r"(?:q|qpos|j|joint)[ _\[]?(\d{1,9})\]?(.*)", re.IGNORECASE)


def what_it_takes(joints: Sequence[str]) -> str:
    return f"the model takes {len(joints)} ({', '.join(joints)})"


def from_rostopic(table: Table, labels: list[str]) -> list[str]:
    """`rostopic echo -p` of a JointState: column field.position3 is for the joint that column field.name3 names."""
    places = {fold(label): index for index, label in enumerate(labels)}
    if "field_name0" not in places or "field_position0" not in places:
        return labels
    clock = places.get("time", places.get("field_header_stamp"))
    plain = ["time (ns)" if index == clock else _UNUSED for index in range(len(labels))]
    for label, index in places.items():
        if (names_at := places.get(label.replace("field_position", "field_name"), index)) != index:
            names = table.words(names_at)
            if (row := next((row for row, name in enumerate(names) if name != names[0]), None)) is not None:
                raise ValueError(
                    f"{table.place(row)}: {labels[names_at]!r} changes from {names[0]!r} to {names[row]!r}; "
                    "keep the messages of one publisher"
                )
            plain[index] = names[0]
    return plain


def from_numbers(labels: list[str], joints: Sequence[str]) -> list[str]:
    """Columns q0, q1... or q1, q2..., or J1 or Joint 1, with one for each joint. A unit after the number stays."""
    found = {index: parts for index, label in enumerate(labels) if (parts := _NUMBERED.fullmatch(label))}
    numbers = sorted(int(parts[1]) for parts in found.values())
    first = min(*numbers, 1) if numbers else 0
    if not (numbers and joints) or numbers != list(range(first, first + len(numbers))):
        return labels
    if len(numbers) != len(joints):
        ends = f"{labels[min(found)]!r} to {labels[max(found)]!r}"
        raise ValueError(f"it has {len(numbers)} numbered columns, {ends}, but {what_it_takes(joints)}; {NAME_THEM}")
    named = {index: joints[int(parts[1]) - first] + parts[2] for index, parts in found.items()}
    return [named.get(index, label) for index, label in enumerate(labels)]
