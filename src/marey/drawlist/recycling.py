"""Arrays for outputs, without asking the system for new pages every frame.

Touching fresh memory costs about as much as drawing into it. So an array is used again once nothing else refers to it.
"""

import sys
from typing import Any

import numpy as np

_WORTH_KEEPING = range(1 << 17, 1 << 27)
"""Bytes. Smaller arrays are cheap to make, and larger ones too costly to hold on to."""
_KEPT = 3
"""Of each output: the frame that the caller holds, the one being drawn, and one on its way to an encoder."""


class Recycler:
    def __init__(self) -> None:
        self._arrays: dict[str, list[np.ndarray]] = {}

    def empty(self, name: str, shape: tuple[int, ...], dtype: Any) -> np.ndarray:
        """An array that is the caller's alone. A view of an array refers to it, so views are safe too."""
        arrays = self._arrays.setdefault(name, [])
        for index in range(len(arrays)):
            if _references(arrays, index) == _UNUSED:
                array = arrays[index]
                if array.shape == shape and array.dtype == dtype and array.flags.carray:
                    return array
        array = np.empty(shape, dtype)
        if array.nbytes in _WORTH_KEEPING:
            arrays[:] = [array, *arrays[: _KEPT - 1]]
        return array


def _references(arrays: list[np.ndarray], index: int) -> int:
    return sys.getrefcount(arrays[index])


_UNUSED = _references([np.empty(0)], 0)
