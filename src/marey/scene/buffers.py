"""Checks that turn a user's vertex data into private, read-only arrays that kernels can trust."""

from typing import Any, TypeVar

import numpy as np
from numpy.typing import ArrayLike, NDArray

from marey import limits
from marey.scene.edits import FLOAT32_MAX

Array = TypeVar("Array", bound=np.ndarray)
Positions = NDArray[np.floating]
Float32s = NDArray[np.float32]
Indices = NDArray[np.int32]
Bounds = NDArray[np.float64]


def frozen(array: Array) -> Array:
    array.flags.writeable = False
    return array


class Frozen:
    """A base for snapshots, which keeps their arrays read-only through pickling and deep copying."""

    def __setstate__(self, state: dict[str, Any]) -> None:
        self.__dict__.update(state)
        for value in state.values():
            for item in value if isinstance(value, tuple) else (value,):
                if isinstance(item, np.ndarray):
                    frozen(item)


def numbers(value: ArrayLike, name: str, shape: tuple[int | None, ...]) -> np.ndarray:
    """`value` as an array of `shape`, in which None stands for any length. It may share `value`'s memory."""
    wanted = "(" + ", ".join("N" if length is None else str(length) for length in shape) + ")"
    try:
        array = np.asarray(value)
    except ValueError:
        raise ValueError(f"{name} must be an array of shape {wanted}, but its rows differ in length") from None
    if array.shape == (0,) and not shape[0]:
        array = np.zeros([length or 0 for length in shape], np.int32)
    if array.dtype.kind not in "fiu":
        raise TypeError(f"{name} must be an array of numbers, not of {array.dtype.name}")
    if array.ndim != len(shape) or any(want not in (None, got) for want, got in zip(shape, array.shape, strict=True)):
        raise ValueError(f"{name} must have shape {wanted}, not {array.shape}")
    return array


def as_float32(value: ArrayLike, name: str, shape: tuple[int | None, ...]) -> Float32s:
    """A finite float32 copy."""
    array = numbers(value, name, shape)
    if array.size:
        _check_range(array, name, array.min(), array.max())
    return np.array(array, np.float32, order="C")


def as_positions(value: ArrayLike, count: int | None = None) -> tuple[Positions, Bounds]:
    """A finite, read-only (N, 3) copy and its bounds. float32 stays so; anything else becomes float64."""
    array = numbers(value, "positions", (count, 3))
    limits.check("vertices", len(array), limits.VERTICES)
    single = array.dtype.kind == "f" and array.itemsize <= 4
    positions = frozen(np.array(array, np.float32 if single else np.float64, order="C"))
    return positions, bounds_of(positions)


def bounds_of(positions: Positions) -> Bounds:
    """The (2, 3) box around C-contiguous `positions`, which is zero if there are none. Refuses non-finite values."""
    if not len(positions):
        return frozen(np.zeros((2, 3)))
    # NumPy reduces long rows some twenty times faster than rows of three.
    whole = len(positions) // 128 * 128
    low = high = positions[whole:]
    if whole:
        rows = positions[:whole].reshape(-1, 3 * 128)
        low = np.concatenate([rows.min(axis=0).reshape(-1, 3), low])
        high = np.concatenate([rows.max(axis=0).reshape(-1, 3), high])
    bounds = np.array([low.min(axis=0), high.max(axis=0)], np.float64)
    _check_range(positions, "positions", bounds.min(), bounds.max())
    return frozen(bounds)


def as_indices(value: ArrayLike, name: str, shape: tuple[int | None, ...], count: int, of: str = "vertices") -> Indices:
    """A read-only int32 copy in which every element is from 0 to `count` - 1."""
    array = numbers(value, name, shape)
    if array.size and not (array.min() >= 0 and array.max() < count):
        place = tuple(np.argwhere(~((array >= 0) & (array < count)))[0])
        raise ValueError(f"{name}[{place[0]}] holds the index {array[place]}, but there are {count} {of}")
    indices = np.array(array, np.int32, order="C")
    if array.dtype.kind == "f" and not np.array_equal(indices, array):
        raise ValueError(f"{name} must be whole numbers")
    return frozen(indices)


def _check_range(array: np.ndarray, name: str, low: float, high: float) -> None:
    if not (float(low) >= -FLOAT32_MAX and float(high) <= FLOAT32_MAX):
        place = tuple(np.argwhere(~(np.abs(array, dtype=np.float64) <= FLOAT32_MAX))[0])
        raise ValueError(f"{name} must be finite and fit in float32, but {name}[{place[0]}] holds {array[place]}")
