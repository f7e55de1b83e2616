"""One small matrix on any number of points, about as fast as memory can deliver them."""

from __future__ import annotations

import numpy as np
from numpy.typing import ArrayLike

from marey.maths.arrays import Floats

# NumPy adds a vector to this many points at once several times faster than to one point after another.
_RUN = 256
# A product of more points than this would wake the threads of OpenBLAS, which on a busy machine costs 50 times as much.
_SLAB = 4096


def moved(points: Floats, linear: Floats, *, before: ArrayLike | None = None, after: ArrayLike | None = None) -> Floats:
    """`linear @ (point + before) + after` for each of `points` `(..., n)`."""
    if points.size <= _RUN:
        turned = np.dot(points if before is None else np.add(points, before), linear.T)
        return turned if after is None else np.add(turned, after)
    rows = points.reshape(-1, points.shape[-1])
    if before is not None:
        rows = _shifted(rows, before, np.empty(rows.shape))
    turned, whole, matrix = np.empty((len(rows), len(linear))), len(rows) // _SLAB * _SLAB, linear.T.copy()
    np.matmul(rows[:whole].reshape(-1, _SLAB, len(matrix)), matrix, out=turned[:whole].reshape(-1, _SLAB, len(linear)))
    np.matmul(rows[whole:], matrix, out=turned[whole:])
    if after is not None:
        _shifted(turned, after, turned)
    return turned.reshape(*points.shape[:-1], len(linear))


def _shifted(rows: Floats, shift: ArrayLike, out: Floats) -> Floats:
    whole, run = len(rows) // _RUN * _RUN, np.tile(shift, _RUN)
    np.add(rows[:whole].reshape(-1, len(run)), run, out=out[:whole].reshape(-1, len(run)))
    np.add(rows[whole:], shift, out=out[whole:])
    return out
