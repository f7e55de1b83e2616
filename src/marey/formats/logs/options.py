"""The options of `load_motion`, as the one value that every reader of logs receives."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import partial
from numbers import Integral
from typing import Any, NamedTuple

from marey.formats.logs.labels import is_unit
from marey.formats.numerals import number
from marey.maths.arrays import as_positive

QUATERNION_ORDERS = ("xyzw", "wxyz")
JOINT_ORDERS = ("file", "depth-first", "breadth-first")
CLOCKS = ("header", "receipt")
STILL = "none"
"""The `base` that leaves the base where it is."""

ScaleLike = str | float | tuple[float, float]
Names = Sequence[str | None] | Mapping[str, str | None]


class Scale(NamedTuple):
    """How to read a column: in a `unit`, or with a `span` that stands for a joint's limits, or else linearly."""

    unit: str | None = None
    span: tuple[float, float] | None = None
    factor: float = 1.0
    offset: float = 0.0


@dataclass(frozen=True)
class LogOptions:
    """What the caller says of a log, already checked. `load_motion` describes each field."""

    fps: float | None = None
    degrees: bool = False
    quaternion_order: str | None = None
    episode: int | str | None = None
    keys: tuple[str, ...] = ()
    topics: tuple[str, ...] = ()
    joints: Names | None = None
    joint_order: str | None = None
    rescale: Mapping[str, Scale] = field(default_factory=dict)
    base: str | None = None
    clock: str | None = None

    @classmethod
    def of(cls, **keywords: Any) -> "LogOptions":
        """Check keywords of `load_motion`."""
        given = {name: value for name, value in keywords.items() if value is not None}
        for name, choices in ("quaternion_order", QUATERNION_ORDERS), ("joint_order", JOINT_ORDERS), ("clock", CLOCKS):
            if given.get(name) not in (None, *choices):
                raise ValueError(f"{name} must be {' or '.join(map(repr, choices))}, not {given[name]!r}")
        for name, kind, wanted in (
            ("episode", Integral | str, "a number or a name"),
            ("rescale", Mapping, "a dictionary by the names of columns"),
            ("base", str, "'tf', 'odom', 'none', a topic or a key"),
        ):
            if name in given and not isinstance(given[name], kind):
                raise TypeError(f"{name} must be {wanted}, not {given[name]!r}")
        for name, tidy in ("joints", _as_names), ("degrees", bool), ("fps", partial(as_positive, name="fps")):
            if name in given:
                given[name] = tidy(given[name])
        given["rescale"] = {name: as_scale(scale) for name, scale in given.get("rescale", {}).items()}
        keys, topics = (given.pop(name, ()) for name in ("key", "topic"))
        return cls(keys=_one_or_more(keys), topics=_one_or_more(topics), **given)


def _one_or_more(names: str | Sequence[str]) -> tuple[str, ...]:
    return (names,) if isinstance(names, str) else tuple(names)


def _as_names(joints: Names) -> Names:
    names = list(joints.values() if isinstance(joints, Mapping) else joints)
    if isinstance(joints, str) or not all(isinstance(each, str | None) for each in names):
        raise TypeError(f"joints must be a list of names, or a dictionary of them, not {joints!r}")
    return joints if isinstance(joints, Mapping) else names


def as_scale(given: ScaleLike) -> Scale:
    """From a unit, "LOW:HIGH", a factor, or a factor and an offset. The numbers may be text, as in "0.01,-3.14"."""
    text = ",".join(map(str, given)) if isinstance(given, tuple | list) else str(given).strip()
    if is_unit(text):
        return Scale(unit=text.casefold())
    numbers = [number(part) for part in text.split(":" if ":" in text else ",")]
    if all(map(math.isfinite, numbers)) and len(numbers) <= 2:
        if ":" not in text:
            return Scale(None, None, *numbers)
        if numbers[0] != numbers[1]:
            return Scale(span=(numbers[0], numbers[1]))
    raise ValueError(
        f"cannot rescale by {given!r}: give a unit such as deg, mm or ms, a factor, a factor and an offset, "
        "or the LOW:HIGH that stands for a joint's limits"
    )
