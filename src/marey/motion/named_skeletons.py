"""The skeletons of well-known data sets and pose estimators, and the bones that the usual names of joints imply."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from marey.maths.arrays import Floats, Ints
from marey.motion.names import side_of


def _pairs(parts: str) -> str:
    return " ".join(f"left_{part} right_{part}" for part in parts.split())


def _limb(side: str, parts: str) -> str:
    return " ".join(f"{side}_{part}" for part in parts.split())


_ARM, _LEG = "shoulder elbow wrist", "hip knee ankle"
_FINGERS = [f"{finger}{joint}" for finger in ("index", "middle", "pinky", "ring", "thumb") for joint in "123"]
_SMPL_BODY = tuple(
    f"pelvis {_pairs('hip')} spine1 {_pairs('knee')} spine2 {_pairs('ankle')} spine3 {_pairs('foot')} neck "
    f"{_pairs('collar')} head {_pairs(_ARM)}".split()
)
"""What all models of the SMPL family share."""
_SMPL_FACE = ("jaw", "left_eye_smplhf", "right_eye_smplhf")
_LEFT_HAND, _RIGHT_HAND = (tuple(f"{side}_{finger}" for finger in _FINGERS) for side in ("left", "right"))


@dataclass(frozen=True)
class NamedSkeleton:
    name: str
    joints: tuple[str, ...]
    fps: float | None = None
    """The rate of the data set that it comes from."""
    with_landmarks: tuple[int, ...] = ()
    """How many points there are when the `smplx` package has added its landmarks to the joints."""

    def fits(self, count: int) -> bool:
        return count in (len(self.joints), *self.with_landmarks)


def _words(*parts: str) -> tuple[str, ...]:
    return tuple(" ".join(parts).split())


SKELETONS = {
    each.name: each
    for each in (
        NamedSkeleton("humanml3d", _SMPL_BODY, fps=20),
        NamedSkeleton("smpl", (*_SMPL_BODY, "left_hand", "right_hand"), with_landmarks=(45,)),
        NamedSkeleton("smplh", (*_SMPL_BODY, *_LEFT_HAND, *_RIGHT_HAND), with_landmarks=(73,)),
        NamedSkeleton("smplx", (*_SMPL_BODY, *_SMPL_FACE, *_LEFT_HAND, *_RIGHT_HAND), with_landmarks=(127, 144)),
        NamedSkeleton(
            "kit",
            _words(
                "pelvis spine1 spine2 neck head",
                *(_limb(side, parts) for parts in (_ARM, f"{_LEG} foot toe") for side in ("right", "left")),
            ),
            fps=12.5,
        ),
        NamedSkeleton("coco", _words("nose", _pairs(f"eye ear {_ARM} {_LEG}"))),
        NamedSkeleton(
            "h36m",
            _words(
                *("pelvis", _limb("right", _LEG), _limb("left", _LEG)),
                *("spine thorax neck head", _limb("left", _ARM), _limb("right", _ARM)),
            ),
        ),
        NamedSkeleton(
            "body25",
            _words(
                *("nose neck", _limb("right", _ARM), _limb("left", _ARM)),
                *("pelvis", _limb("right", _LEG), _limb("left", _LEG), "right_eye left_eye right_ear left_ear"),
                *(_limb(side, "big_toe small_toe heel") for side in ("left", "right")),
            ),
        ),
        NamedSkeleton(
            "mediapipe",
            _words(
                *("nose", *(_limb(side, "eye_inner eye eye_outer") for side in ("left", "right"))),
                _pairs(f"ear mouth {_ARM} pinky index thumb {_LEG} heel foot_index"),
            ),
        ),
    )
}
_ALIASES = {"human36m": "h36m", "kitml": "kit", "openpose": "body25", "humanml": "humanml3d"}
_SMPL_FAMILY = ("humanml3d", "smpl", "smplh", "smplx")

_SPINE = ("neck", "thorax", "spine3", "spine2", "spine1", "spine", "pelvis")
_HANGS_FROM: dict[str, Sequence[str]] = {
    **{part: _SPINE[index + 1 :] for index, part in enumerate(_SPINE)},
    "head": _SPINE,
    "collar": _SPINE[1:],
    "shoulder": ("collar", "thorax", "neck"),
    "nose": ("head", "neck"),
    "ear": ("eye", "head", "nose"),
    "hip": ("pelvis",),
    "knee": ("hip",),
    "ankle": ("knee",),
    "elbow": ("shoulder",),
    "wrist": ("elbow",),
    **dict.fromkeys(("eye", "eyeinner", "eyeouter", "eyesmplhf", "mouth", "jaw"), ("nose", "head")),
    **dict.fromkeys(("foot", "heel"), ("ankle",)),
    **dict.fromkeys(("toe", "bigtoe", "smalltoe", "footindex"), ("foot", "ankle")),
    **dict.fromkeys(("hand", "pinky", "index", "thumb"), ("wrist",)),
    **{finger: (f"{finger[:-1]}{int(finger[-1]) - 1}", "wrist") for finger in _FINGERS},
}
"""For each part, those that may be its parent, the nearest first."""
_SIDE = re.compile(r"left|right|^[lr]|[lr]$")
_MIDDLES = {"hip": "pelvis", "hips": "pelvis", "midhip": "pelvis", "chip": "pelvis", "chest": "thorax"}
_BETWEEN = {"pelvis": "hip", "neck": "shoulder"}
Part = tuple[str | None, str]
"""A side, or None for the middle, and a key of `_HANGS_FROM`."""


def as_skeleton_name(name: str) -> str:
    folded = re.sub(r"[\W_]", "", str(name).lower())
    if (found := _ALIASES.get(folded, folded)) not in SKELETONS:
        raise ValueError(f"skeleton must be one of {', '.join(SKELETONS)}, not {name!r}")
    return found


def skeleton_for(name: str, count: int) -> NamedSkeleton:
    """The skeleton of that name, which must have `count` points. People call any of SMPL's family by another's name."""
    for each in (name, *(_SMPL_FAMILY if name in _SMPL_FAMILY else ())):
        if SKELETONS[each].fits(count):
            return SKELETONS[each]
    others = " or ".join(repr(each.name) for each in SKELETONS.values() if each.fits(count))
    hint = f", as {others} has" if others else ""
    raise ValueError(f"the skeleton {name!r} has {len(SKELETONS[name].joints)} joints, but there are {count}{hint}")


def are_joints(names: Sequence[str]) -> bool:
    """Whether most are the usual names of a body's joints, legs included, and not those of markers on its skin."""
    parts = set(map(_part, names))
    legs = {(side, part) for side in ("left", "right") for part in _LEG.split()}
    return legs <= parts and sum(part in _HANGS_FROM for _, part in parts) >= 0.8 * len(names)


def joined(points: Floats, names: Sequence[str]) -> tuple[Floats, list[str], Ints]:
    """The points (frames, joints, 3), names and parents of a skeleton, from the names of its joints.

    One that lacks a pelvis or a neck, as COCO does, gains it at the end: midway between the hips or the shoulders.
    """
    names, parts = list(names), list(map(_part, names))
    for middle, part in _BETWEEN.items():
        if (None, middle) not in parts and {("left", part), ("right", part)} <= set(parts):
            ends = [parts.index((side, part)) for side in ("left", "right")]
            points = np.concatenate([points, points[:, ends].mean(axis=1, keepdims=True)], axis=1)
            names, parts = [*names, middle], [*parts, (None, middle)]
    places = {part: index for index, part in enumerate(parts)}

    def parent(side: str | None, part: str) -> int:
        choices = ((each, above) for above in _HANGS_FROM.get(part, ()) for each in (side, None))
        return next((places[choice] for choice in choices if choice in places), -1)

    return points, names, np.array([parent(*part) for part in parts])


def misfit(points: Floats, names: Sequence[str]) -> float:
    """How unlike a body the points are, with these names: by how much bones change, and differ from left to right.

    It is a share of their length: a few hundredths for a pose estimate, and tenths for the wrong names.
    """
    points, names, parents = joined(points, names)
    places = {_part(name): index for index, name in enumerate(names)}
    limbs = [(places["left", part], places["right", part]) for part in ("hip", "knee", "ankle", "elbow", "wrist")]
    tips = np.array(limbs)
    lengths = np.ma.masked_invalid(np.linalg.norm(points[:, tips] - points[:, parents[tips]], axis=-1))
    usual = np.ma.median(lengths, axis=0)
    changes = np.ma.median(np.abs(lengths - usual), axis=0) / usual
    differences = np.abs(usual[:, 0] - usual[:, 1]) / usual.sum(axis=1)
    # A thigh is about as long as a shin, an upper arm as a forearm, and a leg is longer than an arm.
    _, thigh, shin, upper_arm, forearm = usual.sum(axis=1)
    ratios = np.ma.array([thigh / shin, upper_arm / forearm, (thigh + shin) / (upper_arm + forearm) / 1.45])
    oddity = (np.abs(np.ma.log(ratios)) - 0.4).clip(0)
    return float(np.ma.filled(changes.mean() + 2 * differences.mean() + oddity.sum(), np.inf))


def _part(name: str) -> Part:
    side, letters = side_of(name), re.sub(r"[\W_]", "", name.rpartition(":")[2].lower())
    if side is None:
        return None, _MIDDLES.get(letters, letters)
    stripped = (letters[: found.start()] + letters[found.end() :] for found in _SIDE.finditer(letters))
    return side, next((part for part in stripped if part in _HANGS_FROM), letters)
