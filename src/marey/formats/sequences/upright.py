"""Which way is up in a recording of joints or markers. Their files do not say, so the body has to show it."""

import re
from collections.abc import Sequence

import numpy as np

from marey.maths.arrays import Floats

_AXES = {"y": (0, 1, 0), "z": (0, 0, 1), "-y": (0, -1, 0), "-z": (0, 0, -1), "x": (1, 0, 0), "-x": (-1, 0, 0)}
_LOW = re.compile(r"ank|foot|toe|hee|^[lr]\W?_?(f[tcm]|cal|mt\d)", re.IGNORECASE)
_HIGH = re.compile(
    r"head|[fb]hd|nose|neck|sho|acr|c7|clav|asi|psi|ias|ips|sacr|hip|pelv|^pv|w[at]i?[st]", re.IGNORECASE
)
_CUSTOM = {"y": 0.0, "z": 0.0, "-y": -0.45}
"""How usual each is as the up axis. Pose estimators give a camera's axes, in which Y points down."""
_SAMPLES = 64
_ON_THE_FLOOR = 0.07
"""The lowest point of someone on the floor is this near it, as a share of the body's size."""
_LYING = 0.03
"""The middle of someone who lies on it is at least this high."""


def up_axis(points: Floats, names: Sequence[str], usual: str) -> str:
    """The axis along which the body stands, and on whose zero it rests. Where neither tells, the `usual` one.

    `points` is (frames, points, 3), with NaN for gaps. The floor counts for more, since people also lie and crawl.
    """
    points = points[np.isfinite(points[..., 0]).sum(axis=1) > 1]
    if not len(points):
        return usual
    heights = np.ma.masked_invalid(points[:: len(points) // _SAMPLES + 1] @ np.transpose(list(_AXES.values())))
    sides = heights.max(axis=1) - heights.min(axis=1)
    size = np.ma.median(sides.max(axis=1))
    floor = (np.abs(heights.min(axis=1)) < _ON_THE_FLOOR * size) & (heights.mean(axis=1) > _LYING * size)

    low, high = ([bool(part.search(name.rpartition(":")[2])) for name in names] for part in (_LOW, _HIGH))
    rise = heights[:, high].mean(axis=1) - heights[:, low].mean(axis=1) if any(low) and any(high) else None
    if rise is not None and rise.count():
        stance = rise / np.ma.sqrt((rise**2).sum(axis=1, keepdims=True) / 2)
    else:  # With no anatomy to go by, it is tallest along Y or Z.
        stance = sides / size * np.isin(list(_AXES), ("y", "z"))
    custom = np.array([0.3 if axis == usual else _CUSTOM.get(axis, -0.7) for axis in _AXES])
    is_likely = custom >= 0  # Walls stand at zero too, so a floor alone never speaks for an odd axis.
    scores = stance.mean(axis=0).filled(0) + 1.1 * is_likely * floor.mean(axis=0).filled(0) + custom
    return list(_AXES)[int(scores.argmax())]
