"""Euler angles to and from quaternions, on components, in all 24 orders."""

from __future__ import annotations

import math
from functools import cache
from itertools import pairwise
from typing import NamedTuple

from marey.maths.components import Component, Components, functions_for, length
from marey.maths.rotations import multiply

# Within about this many radians of gimbal lock, the split between the first and third angles is rounding noise.
_LOCKED = 1e-12


class Order(NamedTuple):
    """The axes of a sequence of turns, as 0, 1 and 2, and whether they move with the body."""

    axes: tuple[int, ...]
    intrinsic: bool

    def to_quaternion(self, angles: Components) -> Components:
        turns = [_turn(axis, angle) for axis, angle in zip(self.axes, angles, strict=True)]
        total = turns[0]
        for turn in turns[1:]:
            total = multiply(total, turn) if self.intrinsic else multiply(turn, total)
        return total

    def to_angles(self, q: Components) -> Components:
        """The direct method of Bernardes and Viollet (PLoS ONE, 2022), which is stated for fixed axes."""
        i, j, last = self.axes[::-1] if self.intrinsic else self.axes
        k = 3 - i - j
        handedness = 1.0 if (j - i) % 3 == 1 else -1.0
        a, b, c, d = q[3], q[i], q[j], q[k] * handedness
        three_axes = last != i
        if three_axes:  # A quarter turn about the middle axis makes the first and last axes the same.
            a, b, c, d = a - c, b + d, c + a, d - b
        on = functions_for(a)
        cosine, sine = length((a, b)), length((c, d))
        half_sum, half_gap = on.arctan2(b, a), on.arctan2(d, c)

        # In gimbal lock only one of those two halves means anything. Choose the other to zero the last angle given.
        sign = 1.0 if self.intrinsic else -1.0
        half_gap = on.where(sine < _LOCKED, sign * half_sum, half_gap)
        half_sum = on.where(cosine < _LOCKED, sign * half_gap, half_sum)

        first, middle, third = half_sum - half_gap, 2.0 * on.arctan2(sine, cosine), half_sum + half_gap
        if three_axes:
            middle, third = middle - math.pi / 2, third * handedness
        first, third = _wrapped(first), _wrapped(third)
        return (third, middle, first) if self.intrinsic else (first, middle, third)


def as_order(letters: str) -> Order:
    """Read one to three of SciPy's axis letters."""
    if not isinstance(letters, str):
        raise TypeError(
            f"the order of Euler angles comes first, as letters such as 'xyz' or 'ZYX', not {letters!r:.80}"
        )
    return _parse(letters)


@cache
def _parse(letters: str) -> Order:
    if not 1 <= len(letters) <= 3 or not (set(letters) <= set("xyz") or set(letters) <= set("XYZ")):
        raise ValueError(
            "the order of Euler angles must be one to three letters, all from 'XYZ' (intrinsic: the axes move)"
            f" or all from 'xyz' (extrinsic: the axes stay), not {letters!r}"
        )
    if any(a == b for a, b in pairwise(letters)):
        raise ValueError(f"the order of Euler angles cannot have the same axis twice in a row, as {letters!r} does")
    return Order(tuple("xyz".index(letter) for letter in letters.lower()), letters.isupper())


def _turn(axis: int, angle: Component) -> Components:
    on = functions_for(angle)
    turn = [0.0, 0.0, 0.0, on.cos(0.5 * angle)]
    turn[axis] = on.sin(0.5 * angle)
    return turn


def _wrapped(angle: Component) -> Component:
    """From [-2 pi, 2 pi] into [-pi, pi]."""
    return angle - math.tau * (angle > math.pi) + math.tau * (angle < -math.pi)
