"""How the box robot moves. Its feet and torso are choreographed, and its legs follow by inverse kinematics."""

from collections.abc import Mapping
from typing import Any

import numpy as np
from numpy import cos, pi, radians, sin

from marey.maths.arrays import Floats
from marey.maths.quaternion import Quaternion
from marey.motion.clip import Clip
from marey.motion.track import Track

SIDES = {"left": 1, "right": -1}

# The frame, in metres. The torso's origin is the waist.
THIGH = SHIN = 0.27
ANKLE_HEIGHT = 0.095
HIP_SPREAD, HIP_DROP = 0.1, 0.115
WAIST_HEIGHT = ANKLE_HEIGHT + SHIN + THIGH + HIP_DROP
HEEL, TOE, SOLE_ROUNDING = -0.085, 0.165, 0.016

WALK_SPEED = 0.8
"""Metres per second along +X. Move the model at this speed during "walk_in_place", and its feet do not slide."""

_STRIDE_TIME = 1.0
_STANCE = 0.6
"""The share of a stride for which a foot is on the ground."""
_KEY_RATE = 120
"""Between keys at this rate, a planted foot strays by under 0.1 mm."""
_STRAIGHTEST = 0.997
"""The share of its length that a walking leg reaches. A knee that locks would snap."""


def choreograph() -> list[Clip]:
    """The robot's clips. They name what they move, so every robot can share them."""
    walk = _stride("walk", travel=True).loop(4, travel=True)
    return [walk, _wave(), _stride("walk_in_place", travel=False)]


def _stride(name: str, *, travel: bool) -> Clip:
    """Two steps, from one strike of the left heel to the next."""
    times = _key_times(_STRIDE_TIME)
    phase = times / _STRIDE_TIME

    def swing(peak: float, beats: int = 1) -> Floats:
        return cos(2 * pi * beats * (phase - peak))

    # The body vaults over each planted foot, and leans onto it. The shoulders turn against the hips.
    waist = np.column_stack([WALK_SPEED * times, 0.02 * swing(0.3), 0.008 * swing(0.27, 2)])
    lean = radians([5 * swing(0.02), 3.5 + 0.8 * swing(0.12, 2), -1.8 * swing(0.3)])
    torso = Quaternion.from_euler("ZYX", lean.T)
    joints = {"waist": radians(-6 * swing(0)) - lean[0]}
    joints |= {"neck_yaw": -0.75 * lean[0], "neck_pitch": radians(-4 + 1.2 * swing(0.16, 2))}
    joints["antenna"] = radians(8 * swing(0.24, 2))
    feet = {}
    for side, sign in SIDES.items():
        feet[side] = _stepping_foot(phase + (1 - sign) / 4, sign)
        feet[side][0][:, 0] -= (1 - sign) / 4 * WALK_SPEED * _STRIDE_TIME
        # An arm swings against its own leg, and each part trails the one that carries it.
        joints[f"{side}_shoulder_pitch"] = radians(-6 - 26 * sign * swing(0.02))
        joints[f"{side}_shoulder_roll"] = radians(7 + 1.5 * swing(0.1, 2))
        joints[f"{side}_shoulder_yaw"] = radians(-4 + 5 * sign * swing(0.05))
        joints[f"{side}_elbow"] = radians(28 - 17 * sign * swing(0.08))

    # Carry the waist as high as the legs allow.
    gaps = [_hip(waist, torso, joints["waist"], sign)[0] - feet[side][0] for side, sign in SIDES.items()]
    forward, sideways, up = np.concatenate(gaps).T
    waist[:, 2] += (np.sqrt((_STRAIGHTEST * (THIGH + SHIN)) ** 2 - forward**2 - sideways**2) - up).min()
    joints |= _legs(waist, torso, joints["waist"], feet)
    if not travel:
        waist[:, 0] -= WALK_SPEED * times
    return Clip(_tracks(times, waist, torso, joints), name=name)


def _stepping_foot(phase: Floats, sign: int) -> tuple[Floats, Floats]:
    """An ankle's positions and its foot's pitch. The heel strikes at each whole `phase`."""
    strides, phase = np.divmod(phase, 1.0)
    pitch = radians(_eased(phase, {0: -18, 0.13: 0, 0.38: 0, 0.7: 41, 1: -18}))
    aloft = ((phase - _STANCE) / (1 - _STANCE)).clip(0, 1)
    footprint = WALK_SPEED * _STRIDE_TIME * (strides + 0.235 + (1 - cos(pi * aloft)) / 2)

    # The sole rolls, without slipping, on its rounded heel or its rounded toe, whichever is lower.
    heel, toe, rise = HEEL + SOLE_ROUNDING, TOE - SOLE_ROUNDING, ANKLE_HEIGHT - SOLE_ROUNDING
    pivot = np.where(pitch > 0, toe, heel)
    x = footprint + SOLE_ROUNDING * pitch + pivot * (1 - cos(pitch)) + rise * sin(pitch)
    # In the air, a smooth maximum of the two heights lifts the foot clear and takes the corner out of its path.
    clearance = np.hypot((toe - heel) / 2 * sin(pitch), 0.03 * sin(pi * aloft) ** 2) + 0.016 * sin(pi * aloft) ** 1.2
    z = SOLE_ROUNDING + rise * cos(pitch) + (toe + heel) / 2 * sin(pitch) + clearance
    return np.column_stack([x, np.full_like(x, 0.92 * sign * HIP_SPREAD), z]), pitch


def _wave() -> Clip:
    """Shift onto the left foot, wave the right hand, blink, and settle."""
    times = _key_times(3.0)

    def held(start: float, stop: float, ramp: float = 0.55) -> Floats:
        return _eased(times, {start: 0, start + ramp: 1, stop - ramp: 1, stop: 0})

    def flap(delay: float = 0.0) -> Floats:
        return held(0.45, 2.55, 0.35) * sin(2 * pi * 2 * (times - 0.6 - delay))

    shifted, raised, looking = held(0, 3, 0.7), held(0.1, 2.9, 0.6), held(0, 2.8, 0.5)
    waist = np.column_stack([0 * times, 0.03 * shifted, WAIST_HEIGHT - 0.003 - 0.011 * shifted])
    lean = radians([-9 * shifted, -2 * shifted, -3.5 * shifted + 0.6 * flap(0.05)])
    torso = Quaternion.from_euler("ZYX", lean.T)
    degrees = {
        "waist": 6 * shifted,
        "neck_yaw": -12 * looking,
        "neck_pitch": -7 * looking,
        "antenna": 7 * flap(0.15),
        "right_shoulder_pitch": 16 * raised,
        "right_shoulder_roll": 5 + 106 * raised + 6 * flap(),
        "right_shoulder_yaw": 82 * raised,
        "right_elbow": 10 + 50 * held(0, 3, 0.45) + 22 * flap(0.05),
        "left_shoulder_pitch": -7 * shifted,
        "left_shoulder_roll": 5 + 8 * shifted,
        "left_elbow": 10 + 12 * shifted,
    }
    joints = {name: radians(values) for name, values in degrees.items()}
    feet = {side: (np.array([0, sign * HIP_SPREAD, ANKLE_HEIGHT]), 0 * times) for side, sign in SIDES.items()}
    joints |= _legs(waist, torso, joints["waist"], feet)
    blink = Track("eyes", "scale", [2.24, 2.32, 2.44], [(1, 1, 1), (1, 1, 0.12), (1, 1, 1)], easing="ease-in-out")
    return Clip([*_tracks(times, waist, torso, joints), blink], name="wave")


def _hip(waist: Floats, torso: Quaternion, twist: Floats, sign: int) -> tuple[Floats, Quaternion]:
    """Where one hip is, and how the pelvis is turned."""
    pelvis = torso @ Quaternion.from_axis_angle((0, 0, 1), twist)
    return waist + pelvis.apply((0, sign * HIP_SPREAD, -HIP_DROP)), pelvis


def _legs(waist: Floats, torso: Quaternion, twist: Floats, feet: Mapping[str, Any]) -> dict[str, Floats]:
    """The joint values that put each ankle at its positions and each foot at its pitch.

    Seen from the foot, the hip's place settles the knee and the ankle. The hip's three axes take up the rest.
    """
    joints: dict[str, Floats] = {}
    for side, (ankle, pitch) in feet.items():
        hip, pelvis = _hip(waist, torso, twist, SIDES[side])
        foot = Quaternion.from_axis_angle((0, 1, 0), pitch)
        x, y, z = foot.inverse().apply(hip - ankle).T
        knee = np.arccos((x * x + y * y + z * z - THIGH**2 - SHIN**2) / (2 * THIGH * SHIN))
        ankle_roll = np.arctan2(y, z)
        ankle_pitch = -np.arctan2(x, np.hypot(y, z)) - np.arctan2(THIGH * sin(knee), SHIN + THIGH * cos(knee))
        below_hip = Quaternion.from_euler("YXZ", np.column_stack([knee + ankle_pitch, ankle_roll, 0 * knee]))
        angles = (*(pelvis.inverse() @ foot @ below_hip.inverse()).as_euler("ZXY").T, knee, ankle_pitch, ankle_roll)
        names = ("hip_yaw", "hip_roll", "hip_pitch", "knee", "ankle_pitch", "ankle_roll")
        joints |= {f"{side}_{name}": values for name, values in zip(names, angles, strict=True)}
    return joints


def _key_times(duration: float) -> Floats:
    return np.linspace(0, duration, round(duration * _KEY_RATE) + 1)


def _eased(times: Floats, keys: dict[float, float]) -> Floats:
    return Track("curve", "joint", list(keys), list(keys.values()), easing="ease-in-out").sample(times)


def _tracks(times: Floats, waist: Floats, torso: Quaternion, joints: dict[str, Floats]) -> list[Track]:
    base = [Track(None, "position", times, waist), Track(None, "rotation", times, torso)]
    return base + [Track(name, "joint", times, values) for name, values in joints.items()]
