"""Getting back the memory of trees that have been dropped.

A node keeps its parent alive, so that its world pose never changes behind its back, and a parent keeps its children.
Only Python's cycle collector can free such a tree, and that counts objects, not bytes: it would let hundreds of dropped
models pile up, each a few nodes and many megabytes. So large arrays are counted here, and the collector is run whenever
their total has doubled. Arrays that are freed in the ordinary way never cause that.
"""

import gc
import weakref
from typing import Any

from numpy.typing import NDArray

_LARGE = 1 << 15
"""Bytes. The objects around smaller arrays are enough to rouse the collector."""
_SLACK = 1 << 25
"""Bytes that may lie unreclaimed, so that a collection costs little beside the work that filled them."""

_total = 0
_threshold = _SLACK


def tracked(array: NDArray[Any]) -> NDArray[Any]:
    """Count a new array that a tree may come to hold, and return it."""
    global _total, _threshold
    if array.nbytes < _LARGE:
        return array
    _total += array.nbytes
    weakref.finalize(array, _release, array.nbytes)
    if _total > _threshold and gc.isenabled():
        gc.collect()
        _threshold = 2 * _total + _SLACK
    return array


def _release(size: int) -> None:
    global _total, _threshold
    _total -= size
    _threshold = min(_threshold, 2 * _total + _SLACK)
