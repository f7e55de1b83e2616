"""One small matrix on any number of points, about as fast as memory can deliver them."""

from __future__ import annotations

from collections.abc import Callable
from functools import cache

import numpy as np
from numpy.typing import ArrayLike

from marey import forks
from marey.maths.arrays import Floats

# NumPy adds a vector to this many points at once several times faster than to one point after another.
_RUN = 256
# A product of more points than this would wake the threads of OpenBLAS, which on a busy machine costs 50 times as much.
_SLAB = 4096
# A kernel is four times as fast as BLAS, but Numba takes 0.3 s to start. So it is left out until this many points
# have been moved in all.
_WORTH_COMPILING = 1_000_000

_moved_so_far = 0


def moved(points: Floats, linear: Floats, *, before: ArrayLike | None = None, after: ArrayLike | None = None) -> Floats:
    """`linear @ (point + before) + after` for each of `points` `(..., n)`."""
    global _moved_so_far
    if points.size <= 3 * _RUN:
        turned = np.dot(points if before is None else np.add(points, before), linear.T)
        return turned if after is None else np.add(turned, after)
    rows = points.reshape(-1, points.shape[-1])
    _moved_so_far += len(rows)
    is_compiled = _moved_so_far >= _WORTH_COMPILING and linear.shape == (3, 3)
    turned = (by_kernel if is_compiled else by_blas)(rows, linear, before, after)
    return turned.reshape(*points.shape[:-1], len(linear))


def by_kernel(rows: Floats, linear: Floats, before: ArrayLike | None, after: ArrayLike | None) -> Floats:
    terms, turned = np.zeros((5, 4)), np.empty(rows.size + 1)
    terms[:3, :3] = linear.T
    for row, shift in (3, after), (4, before):
        if shift is not None:
            terms[row, :3] = shift
    _kernel()(rows.astype(float, copy=False), terms, turned)
    return turned[:-1].reshape(-1, 3)


@cache
def _kernel() -> Callable[[Floats, Floats, Floats], None]:
    with forks.put_off():
        from marey.maths.bulk_kernel import move_points
    return move_points


def by_blas(rows: Floats, linear: Floats, before: ArrayLike | None, after: ArrayLike | None) -> Floats:
    if before is not None:
        rows = _shifted(rows, before, np.empty(rows.shape))
    turned, whole, matrix = np.empty((len(rows), len(linear))), len(rows) // _SLAB * _SLAB, linear.T.copy()
    np.matmul(rows[:whole].reshape(-1, _SLAB, len(matrix)), matrix, out=turned[:whole].reshape(-1, _SLAB, len(linear)))
    np.matmul(rows[whole:], matrix, out=turned[whole:])
    return turned if after is None else _shifted(turned, after, turned)


def _shifted(rows: Floats, shift: ArrayLike, out: Floats) -> Floats:
    whole, run = len(rows) // _RUN * _RUN, np.tile(shift, _RUN)
    np.add(rows[:whole].reshape(-1, len(run)), run, out=out[:whole].reshape(-1, len(run)))
    np.add(rows[whole:], shift, out=out[whole:])
    return out
