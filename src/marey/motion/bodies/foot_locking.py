"""Keeping planted feet planted, on legs of other proportions than those that made the motion.

The body moves as a whole to keep the feet that bear it still. The legs take up what two feet disagree about.
"""

import numpy as np

from marey.maths.arrays import Floats
from marey.motion.bodies.anatomy import dot
from marey.motion.bodies.source_motion import SourceMotion

_MOST_TURN = np.radians(4)
"""The most that a thigh or a shin may leave the direction that the source gives it."""
_DAMPING = 1e-3
"""As a share of the leg's length squared. It keeps a straight knee from snapping."""
_RELEASE = 0.1
"""Seconds in which a lifted foot goes back to its own path."""


def plant(motion: SourceMotion, scale: float, feet: Floats, clearance: Floats) -> tuple[Floats, Floats]:
    """How far to move the body (frames, 3), and then each foot (frames, side, 3).

    `feet` and `clearance` are those of the body that follows, as `SourceMotion` has them, with its hips on the
    source's path times `scale`.
    """
    planted, steps = motion.planted, np.diff(motion.times, prepend=0.0)
    bearing = planted.max(axis=-1, keepdims=True)

    # Along the ground, undo each frame's slip.
    apart = (feet - scale * motion.feet)[..., :2]
    slips = np.diff(apart, axis=0, prepend=apart[:1])
    slip = (planted[..., None] * slips).sum(axis=2) / np.maximum(planted.sum(axis=2, keepdims=True), 1e-9)
    shared = (bearing * slip).sum(axis=1) / np.maximum(bearing.sum(axis=1), 1)
    own, kept = bearing * (shared[:, None] - slip), np.exp((bearing - 1) * steps[:, None, None] / _RELEASE)
    for frame in range(1, len(own)):
        own[frame] += kept[frame] * own[frame - 1]

    # Upward, give the lower foot its height, and then the other if it stands too.
    wanted, present = scale * motion.clearance.min(axis=-1).clip(0), clearance.min(axis=-1)
    lift = (wanted.min(axis=1) - present.min(axis=1))[:, None]
    own_lift = bearing * (wanted - present - lift)[..., None]
    return np.hstack([-shared.cumsum(axis=0), lift]), np.concatenate([own, own_lift], axis=-1)


def leg_turns(thigh: Floats, shin: Floats, shift: Floats) -> Floats:
    """The least turns (2, frames, 3) of two bones, as rotation vectors, that move the ankle by `shift`.

    It is one step of damped least squares (Wampler 1986), which is enough for so small a move.
    """
    bones = np.stack([thigh, shin])
    squares = dot(bones, bones).sum(axis=0)[..., None]
    yielding = squares * (1 + 2 * _DAMPING) * np.eye(3) - np.einsum("bfi,bfj->fij", bones, bones)
    turns = np.cross(bones, np.linalg.solve(yielding, shift[..., None])[..., 0])
    return turns * _MOST_TURN / np.maximum(np.linalg.norm(turns, axis=-1, keepdims=True).max(axis=0), _MOST_TURN)
