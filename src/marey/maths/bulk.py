"""One small matrix on any number of points, about as fast as memory can deliver them."""

from __future__ import annotations

import numpy as np
from numpy.typing import ArrayLike

from marey.maths.arrays import Floats

# This many points stay in the processor's cache between the steps, and are too few for BLAS to start threads.
_BLOCK = 4096


def moved(points: Floats, linear: Floats, *, before: ArrayLike | None = None, after: ArrayLike | None = None) -> Floats:
    """`linear @ (point + before) + after` for each of `points` `(..., n)`."""
    if points.size <= 256:
        turned = np.dot(points if before is None else points + before, linear.T)
        return turned if after is None else turned + after
    rows = points.reshape(-1, points.shape[-1])
    result = np.empty((len(rows), len(linear)))
    across = np.ascontiguousarray(linear.T)
    # NumPy adds two long arrays several times faster than it adds a short one to each row.
    first, last = (None if shift is None else np.tile(shift, (min(len(rows), _BLOCK), 1)) for shift in (before, after))
    for start in range(0, len(rows), _BLOCK):
        block, out = rows[start : start + _BLOCK], result[start : start + _BLOCK]
        np.matmul(block if first is None else block + first[: len(block)], across, out=out)
        if last is not None:
            out += last[: len(block)]
    return result.reshape(*points.shape[:-1], len(linear))
