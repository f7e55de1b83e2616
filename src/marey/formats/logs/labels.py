"""What the label of a column or an array says: a name in any spelling, and perhaps a unit."""

import math
import re

UNITS = {
    "time": dict.fromkeys(("s", "sec", "secs", "seconds"), 1.0)
    | {"ms": 1e-3, "msec": 1e-3, "us": 1e-6, "μs": 1e-6, "ns": 1e-9},
    "angle": {"rad": 1.0, "radians": 1.0, **dict.fromkeys(("deg", "degree", "degrees", "°"), math.pi / 180)},
    "length": {"m": 1.0, "metres": 1.0, "meters": 1.0, "cm": 1e-2, "mm": 1e-3},
}
"""For each quantity, a unit's size in seconds, radians or metres."""

TIME = (
    *("time", "t", "times", "timestamp", "timestamps", "stamp", "time_stamp", "time_from_start", "seconds"),
    *("sim_time", "elapsed_time", "elapsed", "time_stamps", "stamps"),
)
FRAME = ("frame", "frames", "frame_index", "frame_number")
"""Labels of a count that says when a row happens."""
EPISODE = ("episode_index", "episode")

_BRACKETED = re.compile(r"(.*)[(\[]([^()\[\]]+)[)\]]")


def fold(label: str) -> str:
    """The form in which labels are compared, so that "Left Knee", "left-knee" and "left_knee" are equal."""
    return re.sub(r"[\W_]+", "_", label.casefold().replace("°", "_deg")).strip("_")


def is_unit(text: str) -> bool:
    return any(text.casefold() in units for units in UNITS.values())


def split_unit(label: str) -> tuple[str, str | None]:
    """Part "elbow (deg)", "elbow [deg]" or "elbow_deg" into the folded name and the unit."""
    bracketed = _BRACKETED.fullmatch(label.strip())
    name, unit = bracketed.groups() if bracketed else fold(label).rpartition("_")[::2]
    return (fold(name), unit.strip().casefold()) if name and is_unit(unit.strip()) else (fold(label), None)


def unit_size(label: str, unit: str, quantity: str) -> float:
    """The size of `unit`, which must measure `quantity`."""
    if unit not in UNITS[quantity]:
        raise ValueError(f"{label!r} is in {unit}, which is not a unit of {quantity}")
    return UNITS[quantity][unit]
