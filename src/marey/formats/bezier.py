"""The cubic Bézier curves of animation keys, whose handles are in time as well as in value."""

import numpy as np

from marey.maths.arrays import Floats

_HALVINGS = 24


def bezier(a: Floats | float, b: Floats, c: Floats, d: Floats | float, t: Floats) -> Floats:
    s = 1 - t
    return s * s * (s * a + 3 * t * b) + t * t * (3 * s * c + t * d)


def parameter_at(a: Floats | float, b: Floats, c: Floats, d: Floats | float, goal: Floats) -> Floats:
    """The parameter, from 0 to 1, at which a rising curve reaches `goal`."""
    t = np.full(b.shape, 0.5)
    for step in 0.5 ** np.arange(2, _HALVINGS + 2):
        t += step * np.sign(goal - bezier(a, b, c, d, t))
    return t
