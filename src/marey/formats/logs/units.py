"""From a log's numbers to radians and metres: as the caller or a label says, or else as the joints' limits show."""

import math
from collections.abc import Collection, Mapping
from fnmatch import fnmatchcase

import numpy as np

from marey.formats.errors import note
from marey.formats.logs.labels import UNITS, fold, unit_size
from marey.formats.logs.options import LogOptions, Scale
from marey.formats.logs.roles import Used
from marey.formats.logs.vocabulary import Role, Vocabulary
from marey.maths.arrays import Floats
from marey.motion.kinematics.joint_space import Freedom
from marey.motion.names import listed, unknown

_DEGREE = math.pi / 180
_SLACK = 0.35
"""Radians by which a real joint may pass its limits."""
_DOUBTFUL = math.pi / 2
"""Radians. One or two joints that pass their limits by less were likelier typed carelessly than logged in degrees."""
_FAR = 10
"""A slide that passes its limits by this many times their range is not in metres."""
_FASTEST = 30.0
"""Radians a second. A joint that is usually faster, and yet stays within two turns, is likelier to be in degrees."""
_ADVICE = "give degrees=True (--degrees), or rescale= (--rescale) with a unit, a factor or a range, as in"


def scales_of(used: Mapping[Role, Used], vocabulary: Vocabulary, rescale: Mapping[str, Scale]) -> dict[Role, Scale]:
    """The caller's scale for each column. A name outranks a wildcard, which is for joints unless it starts "base"."""
    names = {role: {_name(role), each.column.label} for role, each in used.items()}
    scales = {}
    for pattern, scale in sorted(rescale.items(), key=lambda item: "*" not in item[0]):
        if "*" in pattern:
            found = [
                role
                for role in used
                if (role.kind == "joint" or (role.kind in ("position", "angle") and pattern.startswith("base")))
                and any(fnmatchcase(name, pattern) for name in names[role])
                and (scale.unit is None or scale.unit in UNITS[_quantity(role, vocabulary)])
            ]
        else:
            found = [role for role in used if fold(pattern) in map(fold, names[role])]
        if not found:
            raise unknown("column to rescale", pattern, map(_name, used))
        scales.update(dict.fromkeys(found, scale))
    return scales


def in_radians_and_metres(
    used: Mapping[Role, Used],
    scales: Mapping[Role, Scale],
    times: Floats | None,
    vocabulary: Vocabulary,
    options: LogOptions,
    *,
    may_be_percent: bool,
) -> dict[Role, Floats]:
    """The values of the columns that are not times. `times` is None for ROS messages, which have times of their own."""
    found, unstated = {}, []
    for role, (column, unit) in used.items():
        if role.kind in ("time", "frame"):
            continue
        values, quantity = column.read().astype(float), _quantity(role, vocabulary)
        scale = scales.get(role, Scale(unit or (column.unit if column.unit in UNITS[quantity] else None)))
        if role not in scales and scale.unit is None:
            if options.degrees and quantity == "angle":
                scale = Scale("deg")
            else:
                unstated.append(role)
        if scale.span:
            freedom = vocabulary.freedoms.get(role.name) if role.kind == "joint" else None
            if freedom is None or not _is_limited(freedom):
                raise ValueError(f"{column.label!r} has no limits for a range to stand for; rescale it by a factor")
            low, high = scale.span
            values = freedom.lower + (values - low) / (high - low) * (freedom.upper - freedom.lower)
        size = unit_size(column.label, scale.unit, quantity) if scale.unit else scale.factor
        found[role] = values * size + scale.offset

    joints = {role.name: found[role] for role in unstated if role.kind == "joint"}
    if _are_degrees(joints, vocabulary.freedoms, times, may_be_percent):
        note(None, "its angles are read as degrees, since only those are within the joints' limits")
        found |= {role: found[role] * _DEGREE for role in unstated if _quantity(role, vocabulary) == "angle"}
    elif times is not None:
        turning = (role for role in found if role.kind == "joint" and vocabulary.freedoms[role.name].turns)
        _refuse_slight_degrees({role.name: found[role] for role in turning}, joints, vocabulary.freedoms)
    return found


def _name(role: Role) -> str:
    if role.kind == "quaternion":
        return f"{role.joint}.q{role.name}" if role.joint else f"base_q{role.name}"
    return f"base_{role.name}" if role.kind in ("position", "angle") else role.name or role.kind


def _quantity(role: Role, vocabulary: Vocabulary) -> str:
    turns = role.kind == "angle" or (role.kind == "joint" and vocabulary.freedoms[role.name].turns)
    return "angle" if turns else "length"


def _is_limited(freedom: Freedom) -> bool:
    return -math.inf < freedom.lower < freedom.upper < math.inf


def _are_degrees(
    joints: dict[str, Floats], freedoms: Mapping[str, Freedom], times: Floats | None, may_be_percent: bool
) -> bool:
    """Whether joints without a unit are in degrees. Raises if they are in neither those nor radians and metres."""
    peaks = {name: float(np.fmax.reduce(np.abs(values))) for name, values in joints.items()}
    limited = [name for name in joints if _is_limited(freedoms[name]) and peaks[name] > 0]
    turning = [name for name in limited if freedoms[name].turns]

    def excess(name: str, size: float = 1.0) -> float:
        return _excess(joints[name] * size, freedoms[name])

    def far(name: str) -> float:
        return math.tau if freedoms[name].turns else _FAR * (freedoms[name].upper - freedoms[name].lower)

    wrong = [name for name in limited if excess(name) > far(name)]
    is_most = 2 * sum(excess(name) > _SLACK for name in turning) > len(turning) and bool(set(wrong) & set(turning))
    fit_as_degrees = is_most and all(excess(name, _DEGREE) <= _SLACK for name in turning)
    if fit_as_degrees and may_be_percent and max(peaks.values()) <= 100:
        raise ValueError(
            f"its values may be degrees or LeRobot's -100 to 100; {_ADVICE} "
            "--rescale '*=-100:100' --rescale gripper=0:100"
        )
    # ROS defines the units, so it is likelier that the limits are wrong, as they often are for wheels.
    if times is None and (not fit_as_degrees or all(freedoms[name].upper - freedoms[name].lower > 6 for name in wrong)):
        if wrong:
            note(None, f"{listed(map(repr, wrong))} went far past the model's limits")
        return False
    if fit_as_degrees and times is not None:
        wrong = [name for name in wrong if name not in turning]
    elif times is not None and not turning:
        wrong += [
            name
            for name in joints
            if freedoms[name].turns and math.tau < peaks[name] <= 720 and _usual_speed(joints[name], times) > _FASTEST
        ]
    if wrong:
        raise _unlikely(wrong[0], joints[wrong[0]], freedoms[wrong[0]])
    return fit_as_degrees


def _refuse_slight_degrees(
    angles: dict[str, Floats], unstated: Collection[str], freedoms: Mapping[str, Freedom]
) -> None:
    """Within a turn of the limits, nothing tells a slight motion in degrees from a wild one in radians."""
    moving = [name for name, values in angles.items() if np.fmax.reduce(np.abs(values)) > 0]
    excess = {name: _excess(angles[name], freedoms[name]) for name in moving if name in unstated}
    passing = [name for name in excess if excess[name] > _SLACK and _is_limited(freedoms[name])]
    if (
        2 * len(passing) > len(moving)
        and (len(passing) >= 3 or max(map(excess.__getitem__, passing)) > _DOUBTFUL)
        and all(_excess(angles[name] * _DEGREE, freedoms[name]) <= _SLACK for name in passing)
        and not all(_is_wrapped(angles[name], freedoms[name]) for name in passing)
    ):
        raise _unlikely(passing[0], angles[passing[0]], freedoms[passing[0]])


def _unlikely(name: str, values: Floats, freedom: Freedom) -> ValueError:
    return ValueError(
        f"{name!r} runs from {np.nanmin(values):.4g} to {np.nanmax(values):.4g}, which is unlikely in "
        f"{'radians' if freedom.turns else 'metres'}; {_ADVICE} --rescale {name}=0:100. "
        f"To play it as it is, --rescale {name}=1"
    )


def _excess(values: Floats, freedom: Freedom) -> float:
    """How far they go past the limits."""
    return max(freedom.lower - np.nanmin(values), np.nanmax(values) - freedom.upper)


def _is_wrapped(values: Floats, freedom: Freedom) -> bool:
    """Whether they are angles within the limits that an encoder reports from 0 to a full turn."""
    signed = np.where(values > math.pi, values - math.tau, values)
    return bool(np.nanmin(values) >= 0 and np.nanmax(values) <= math.tau and _excess(signed, freedom) <= _SLACK)


def _usual_speed(values: Floats, times: Floats) -> float:
    steps, spans = np.abs(np.diff(values)), np.diff(times)
    moving = (steps > 0) & (spans > 0)
    return float(np.median(steps[moving] / spans[moving])) if moving.any() else 0.0
