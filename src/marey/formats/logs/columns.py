"""What every kind of log is brought down to: columns of numbers, with whatever the file says about them."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from marey.formats.logs.producers import UNKNOWN, Producer
from marey.formats.logs.tables import Table
from marey.maths.arrays import Floats

BASE_POSITION = ("base_x", "base_y", "base_z")
BASE_ANGLES = ("base_roll", "base_pitch", "base_yaw")
UNORDERED = ("base_q#0", "base_q#1", "base_q#2", "base_q#3")
"""The labels of a quaternion whose order is yet to be settled."""


def base_quaternion(order: str) -> tuple[str, ...]:
    return tuple(f"base_q{part}" for part in order)


class Column(NamedTuple):
    label: str
    """Empty if it has no name."""
    read: Callable[[], np.ndarray]
    """Gives NaN for a gap. A column is read, and checked, only if it is used."""
    unit: str | None = None
    """That of its array, which holds if it suits what the column proves to be."""
    times: Floats | None = None
    """Seconds on the clip's clock, if it has rows of its own."""


def columns_of(
    labels: Sequence[str], values: np.ndarray, *, unit: str | None = None, times: Floats | None = None
) -> list[Column]:
    """A column for each label, from `values` (rows, labels)."""
    return [Column(label, each.view, unit, times) for label, each in zip(labels, values.T, strict=True)]


@dataclass
class Columns:
    values: list[Column]
    """Those that may be joints, and that the option `joints` names."""
    others: Sequence[Column] = ()
    """The time and the base, where the file keeps them apart."""
    is_flat: bool = False
    """`values` is all that the file holds, so a key is the stem of some numbered labels."""
    producer: Producer = UNKNOWN
    fps: float | None = None
    quaternion_order: str | None = None
    bodies: Floats | None = None
    """The world positions (rows, bodies, 3) of the robot's links."""
    base_link: str | None = None
    """The link whose pose the base's columns hold, if that is not the root."""
    table: Table | None = None
    """Where `values` come from, if that is text."""
    place: Callable[[int], str] = "frame {}".format
    """Where a row is in the file."""
